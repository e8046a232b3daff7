//! Which modules the kernel has loaded: those that a playbook loads, and those that it keeps out.

mod blacklists;
mod checks;
mod knob;
mod observe;
mod probe;
mod rule;
mod step;

pub use knob::ModuleKnob;
pub use rule::{LoadRule, Loading, about_to_load, will_load};
pub use step::{LoadModule, give_parameters, options_query, was_loaded_with};

use super::Mechanism;

/// The values of a `ModuleKnob`.
const LOADED: &str = "loaded";
const BUILT_IN: &str = "built in";
const NOT_LOADED: &str = "not loaded";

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
