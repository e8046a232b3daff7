//! The step that moves interrupts or services.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::CONFINE;
use super::knob::HousekeepingKnob;
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{HostState, KernelAction, Knob, LiveStep};
use crate::script::shell::Call;

/// Moves one kind of work from some CPUs to others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confine {
    work: HousekeepingKnob,
    from: String,
    to: String,
    needs_undo: bool,
}

impl KernelAction for Confine {
    fn command(&self) -> Call {
        let function = match self.work {
            HousekeepingKnob::Interrupts => "kt_confine_interrupts",
            HousekeepingKnob::Services => "kt_confine_services",
        };
        CONFINE.call(function, [&self.from, &self.to])
    }

    fn undo(&self) -> Option<Call> {
        self.needs_undo.then(|| CONFINE.call("kt_unconfine", [self.work.name(), &self.to, &self.from]))
    }

    /// Each thread takes a fork, and irqbalance a restart.
    fn time_limit(&self, _: &HostState) -> Duration {
        Duration::from_secs(120)
    }
}

pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |&Scheduled { change, needs_undo }: &Scheduled| {
        let Knob::Housekeeping(work) = change.knob else { return None };
        Some(Confine { work, from: change.from.text.clone(), to: change.to.text.clone(), needs_undo })
    };
    // Telling irqbalance may make systemd read its settings again, and take the CPUs that it booted with.
    let mut steps = Vec::from_iter(scheduled.iter().filter_map(step));
    steps.sort_by_key(|step| step.work);
    steps.into_iter().map(LiveStep::Confine).collect()
}
