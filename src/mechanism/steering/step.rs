//! The step that steers a NIC.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cpus::{self, SteeringKind};
use crate::mechanism::shared::nic::IS_UP;
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{HostState, KernelAction, Knob, LiveStep};
use crate::script::shell::{Call, Library};

static INTERRUPTS: Library = Library { source: include_str!("interrupts.sh"), needs: &[&IS_UP] };
/// `kt_steer`, and the functions that find the files which it writes.
pub static STEER: Library = Library { source: include_str!("steer.sh"), needs: &[&INTERRUPTS] };

/// Sets the CPUs of all of a NIC's interrupts, or of all its queues.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steer {
    nic: String,
    #[serde(rename = "work")]
    kind: SteeringKind,
    set: String,
    undo: Option<String>,
}

impl Steer {
    fn call(&self, value: &str) -> Call {
        STEER.call("kt_steer", [&self.nic, self.kind.key()].into_iter().chain(cpus::arguments(value)))
    }
}

impl KernelAction for Steer {
    fn command(&self) -> Call {
        self.call(&self.set)
    }

    fn undo(&self) -> Option<Call> {
        self.undo.as_ref().map(|cpus| self.call(cpus))
    }

    fn time_limit(&self, _: &HostState) -> Duration {
        Duration::ZERO
    }
}

pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |Scheduled { change, needs_undo }: &Scheduled| {
        let Knob::Steering(knob) = &change.knob else { return None };
        let (set, undo) = (change.to.text.clone(), needs_undo.then(|| change.from.text.clone()));
        Some(LiveStep::Steer(Steer { nic: knob.name.clone(), kind: knob.kind, set, undo }))
    };
    scheduled.iter().filter_map(step).collect()
}
