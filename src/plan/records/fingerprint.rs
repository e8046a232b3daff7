//! The digest by which `apply` tells that a host's plan is still the one that was approved.

use super::full_snapshot::needed_lines;
use super::ledger::{Claim, Ledger};
use super::versioned::digest;
use crate::boot::drop_in_of_format_1;
use crate::mechanism::shared::persist::initramfs::HOOKS;
use crate::mechanism::shared::persist::{CALLS, REPLAY_SCRIPT, UDEV_FILE, udev};
use crate::script::step::{BootRefresh, FileEdit, Refresh, Step};

/// A saved plan of format 1 has a digest that also covers the functions of that format's replay script.
const FORMAT_1_HEAD: &str = include_str!("format_1/head.txt");
const FORMAT_1_REPLAY: &str = include_str!("format_1/replay_functions.txt");
const FORMAT_1_STEERING: &str = include_str!("format_1/steering_functions.txt");
const FORMAT_1_STEER: &str = include_str!("format_1/steer_functions.txt");

/// The first call's line, counted from the end of the replay script's functions.
const FIRST_CALL: usize = 2;

/// Which functions a digest takes the replay script to have.
#[derive(Clone, Copy)]
pub enum ReplayFunctions {
    /// No functions, so that a saved plan stays valid when a release changes only those.
    LeftOut,
    /// The functions that 0.1.0 wrote, with its udev rules.
    OfFormat1,
}

impl ReplayFunctions {
    /// A plan's file steps and its new ledger, as they would be with these functions. The initramfs hooks are left
    /// out: they set nothing, and an older snapshot does not show that they are needed.
    pub fn substitute(self, files: &[Step], after: &Ledger) -> (Vec<Step>, Ledger) {
        let (mut files, mut after) = (files.to_vec(), after.clone());
        files.retain(|step| !matches!(step, Step::File(edit) if HOOKS.contains(&edit.path.as_str())));
        after.written.retain(|path, _| !HOOKS.contains(&path.as_str()));
        for step in &mut files {
            let Step::File(FileEdit { path, after: Some(text), .. }) = step else { continue };
            *text = match (self, path.as_str(), text.rfind(CALLS).map(|at| &text[at..])) {
                (Self::LeftOut, REPLAY_SCRIPT, Some(calls)) => calls.into(),
                (Self::OfFormat1, REPLAY_SCRIPT, Some(calls)) => format_1_script(calls),
                (Self::OfFormat1, UDEV_FILE, _) => udev::as_in_format_1(text),
                _ => continue,
            };
            after.written.insert(path.clone(), digest(text));
        }
        drop_idle_steps(&mut files);
        if matches!(self, Self::OfFormat1) {
            forget_optional(&mut after);
        }
        (files, after)
    }

    /// A plan's boot steps, less what format 1 did not have: the check of a new grub.cfg, and the part of the drop-in
    /// that spares recovery entries.
    pub fn substitute_boot(self, mut steps: Vec<Step>) -> Vec<Step> {
        for step in &mut steps {
            match step {
                // A plan from a snapshot has seen only these lines of a file that is private.
                Step::File(FileEdit { path, before, after }) if matches!(self, Self::LeftOut) => {
                    before.iter_mut().chain(after).for_each(|text| *text = needed_lines(path, text));
                }
                _ if matches!(self, Self::LeftOut) => {}
                Step::File(FileEdit { after: Some(text), .. }) => *text = drop_in_of_format_1(text),
                Step::MarkRefreshPending(Refresh::Boot(BootRefresh::Grub { expected, .. }))
                | Step::Refresh(Refresh::Boot(BootRefresh::Grub { expected, .. })) => *expected = None,
                _ => {}
            }
        }
        steps
    }
}

/// Drops the steps that only bring a file up to date, with udev's refresh if its rules are one of them.
fn drop_idle_steps(files: &mut Vec<Step>) {
    let is_idle = |step: &Step| matches!(step, Step::File(edit) if edit.before == edit.after);
    let keeps_rules =
        files.iter().any(|step| is_idle(step) && matches!(step, Step::File(edit) if edit.path == UDEV_FILE));
    let is_refresh =
        |step: &Step| matches!(step, Step::MarkRefreshPending(Refresh::Udev) | Step::Refresh(Refresh::Udev));
    files.retain(|step| !(is_idle(step) || keeps_rules && is_refresh(step)));
}

fn forget_optional(ledger: &mut Ledger) {
    for owner in Vec::from_iter(ledger.claims.owners().map(String::from)) {
        let claims = ledger.claims.of(&owner).iter().map(|claim| Claim { optional: false, ..claim.clone() });
        ledger.claims.set(&owner, claims.collect());
    }
}

/// The libraries stand in the order in which the calls first need them.
fn format_1_script(calls: &str) -> String {
    let calls =
        String::from_iter(calls.split_inclusive('\n').filter(|call| !call.starts_with("kt_optional ")));
    let libraries: &[&str] = match calls.lines().position(|call| call == "kt_await_link") {
        None => &[FORMAT_1_REPLAY],
        Some(FIRST_CALL) => &[FORMAT_1_STEERING, FORMAT_1_REPLAY, FORMAT_1_STEER],
        Some(_) => &[FORMAT_1_REPLAY, FORMAT_1_STEERING, FORMAT_1_STEER],
    };
    [FORMAT_1_HEAD, &libraries.concat(), &calls].concat()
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
