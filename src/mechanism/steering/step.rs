//! The step that steers a NIC.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cpus::{self, BALANCED, SPREAD, SteeringKind};
use super::placement::{RESERVED, is_placed_as};
use crate::mechanism::shared::nic::IS_UP;
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{HostState, KernelAction, Knob, LiveStep};
use crate::script::shell::{Call, Library};

static INTERRUPTS: Library = Library { source: include_str!("interrupts.sh"), needs: &[&IS_UP] };
static IRQBALANCE: Library = Library { source: include_str!("irqbalance.sh"), needs: &[] };
/// `kt_steer`, and the functions that find the files which it writes.
pub static STEER: Library = Library { source: include_str!("steer.sh"), needs: &[&INTERRUPTS, &IRQBALANCE] };

/// Sets the CPUs of all of a NIC's interrupts, or of all its queues.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steer {
    nic: String,
    #[serde(rename = "work")]
    kind: SteeringKind,
    set: String,
    undo: Option<String>,
    /// Whether the NIC's interrupts are kept from irqbalance after the step, and after its undo.
    #[serde(skip)]
    is_reserved: [bool; 2],
}

impl Steer {
    fn call(&self, value: &str, is_reserved: bool) -> Call {
        if self.kind == SteeringKind::Irqs {
            let cpus = cpus::arguments(value).filter(|_| value != BALANCED);
            let head = [self.nic.as_str(), if is_reserved { "yes" } else { "no" }];
            return STEER.call("kt_steer_interrupts", head.into_iter().chain(cpus));
        }
        STEER.call("kt_steer", [&self.nic, self.kind.key()].into_iter().chain(cpus::arguments(value)))
    }
}

impl KernelAction for Steer {
    fn command(&self) -> Call {
        self.call(&self.set, self.is_reserved[0])
    }

    fn undo(&self) -> Option<Call> {
        self.undo.as_ref().map(|cpus| self.call(cpus, self.is_reserved[1]))
    }

    /// irqbalance may have to be restarted.
    fn time_limit(&self, _: &HostState) -> Duration {
        Duration::from_secs(if self.kind == SteeringKind::Irqs { 10 } else { 0 })
    }
}

pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |Scheduled { change, needs_undo }: &Scheduled| {
        let Knob::Steering(knob) = &change.knob else { return None };
        let (set, undo) = (change.to.text.clone(), needs_undo.then(|| change.from.text.clone()));
        let is_reserved =
            [&change.to, &change.from].map(|it| it.text.starts_with(SPREAD) || is_placed_as(RESERVED, it));
        Some(LiveStep::Steer(Steer { nic: knob.name.clone(), kind: knob.kind, set, undo, is_reserved }))
    };
    scheduled.iter().filter_map(step).collect()
}
