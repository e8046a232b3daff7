//! The digest by which `apply` tells that a host's plan is still the one that was approved.

use super::ledger::Ledger;
use super::versioned::digest;
use crate::mechanism::shared::persist::REPLAY_SCRIPT;
use crate::script::step::{FileEdit, Step};

/// A saved plan of format 1 has a digest that also covers the functions of that format's replay script.
const FORMAT_1_HEAD: &str = include_str!("format_1/head.txt");
const FORMAT_1_REPLAY: &str = include_str!("format_1/replay_functions.txt");
const FORMAT_1_STEERING: &str = include_str!("format_1/steering_functions.txt");
const FORMAT_1_STEER: &str = include_str!("format_1/steer_functions.txt");

/// Where the replay script's functions end and its calls begin.
const CALLS: &str = "kt_main() {\n";
/// The first call's line, counted from there.
const FIRST_CALL: usize = 2;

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
                    Self::OfFormat1 => format_1_script(calls),
                };
                after.written.insert(REPLAY_SCRIPT.into(), digest(script));
            }
        }
        (files, after)
    }
}

/// The libraries stand in the order in which the calls first need them.
fn format_1_script(calls: &str) -> String {
    let libraries: &[&str] = match calls.lines().position(|call| call == "kt_await_link") {
        None => &[FORMAT_1_REPLAY],
        Some(FIRST_CALL) => &[FORMAT_1_STEERING, FORMAT_1_REPLAY, FORMAT_1_STEER],
        Some(_) => &[FORMAT_1_REPLAY, FORMAT_1_STEERING, FORMAT_1_STEER],
    };
    [FORMAT_1_HEAD, &libraries.concat(), calls].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each digest is from the ledger of a host to which release 0.1.0 applied the setting alone.
    #[test]
    fn the_scripts_of_format_1_are_rebuilt_to_the_byte() {
        for (calls, released) in [
            ("kt_await_link\nkt_steer_matching 'zz*' '' '' '' '' rps 0", "8f9aa3b195f07f79"),
            ("kt_select 'zz*' '' '' '' ''\nkt_tune -k -K gro off", "db8bf05fb3484891"),
        ] {
            let script = format_1_script(&format!("{CALLS}:\n{calls}\nkt_replay_end\n}}\n{{ kt_main; }}\n"));
            assert_eq!(digest(&script), released, "{calls}");
        }
    }
}
