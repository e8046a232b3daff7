//! The digest by which `apply` tells that a host's plan is still the one that was approved.

use super::ledger::Ledger;
use super::versioned::digest;
use crate::mechanism::shared::persist::REPLAY_SCRIPT;
use crate::script::step::{FileEdit, Step};

/// A saved plan of format 1 has a digest that also covers the functions of that format's replay script.
const FORMAT_1_FUNCTIONS: &str = include_str!("format_1/replay_functions.txt");
const FORMAT_1_STEERING: &str = include_str!("format_1/steering_functions.txt");

/// Where the replay script's functions end and its calls begin.
const CALLS: &str = "kt_main() {\n";

/// Which functions a digest takes the replay script to have.
#[derive(Clone, Copy)]
pub enum ReplayFunctions {
    /// No functions, so that a saved plan stays valid when a release changes only those.
    LeftOut,
    /// The functions that 0.1.0 wrote.
    OfFormat1,
}

impl ReplayFunctions {
    /// A plan's file steps and its new ledger, as they would be with these functions.
    pub fn substitute(self, files: &[Step], after: &Ledger) -> (Vec<Step>, Ledger) {
        let (mut files, mut after) = (files.to_vec(), after.clone());
        for step in &mut files {
            if let Step::File(FileEdit { path, after: Some(script), .. }) = step
                && path == REPLAY_SCRIPT
                && let Some(calls) = script.rfind(CALLS).map(|at| &script[at..])
            {
                *script = match self {
                    Self::LeftOut => calls.into(),
                    Self::OfFormat1 if calls.contains("\nkt_steer_matching ") => {
                        [FORMAT_1_FUNCTIONS, FORMAT_1_STEERING, calls].concat()
                    }
                    Self::OfFormat1 => [FORMAT_1_FUNCTIONS, calls].concat(),
                };
                after.written.insert(REPLAY_SCRIPT.into(), digest(script));
            }
        }
        (files, after)
    }
}
