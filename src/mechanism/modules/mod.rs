//! Which modules the kernel has loaded: those that a playbook loads, and those that it keeps out.

mod blacklists;
mod checks;
mod knob;
mod observe;
mod probe;
mod rule;
mod step;

pub use knob::ModuleKnob;
pub use rule::{LoadRule, about_to_load, will_load};
pub use step::{LoadModule, give_parameters, options_query, was_loaded_with};

use serde::{Deserialize, Serialize};

use super::Mechanism;

/// What is asked of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loading {
    Load,
    Blacklist,
    /// A blacklist that the command line alone stores, so that a trial which fails takes all of it back.
    BlacklistOnCmdline,
}

/// The values of a `ModuleKnob`.
const LOADED: &str = "loaded";
const BUILT_IN: &str = "built in";
const NOT_LOADED: &str = "absent";

pub static MECHANISM: Mechanism = Mechanism {
    name: "modules",
    record_format: 2,
    snapshot_queries: probe::snapshot_queries,
    observe: observe::observe,
    refuse_clashes: checks::refuse_clashes,
    steps: step::steps,
    persist: rule::persist,
    sysfs_files: &[],
};
