//! The step that replaces a NIC's qdiscs.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::layout::OUR_HANDLE;
use super::spec::Qdisc;
use crate::mechanism::link::details;
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{HostState, KernelAction, Knob, LiveStep, Value};
use crate::script::shell::{Call, Library};

/// The functions that replace qdiscs, which the replay script uses too.
pub static SET_QDISCS: Library = Library { source: include_str!("set.sh"), needs: &[&details::READ_DETAIL] };

/// Replaces everything at and below a NIC's root qdisc.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetQdisc {
    nic: String,
    set: QdiscTarget,
    undo: QdiscTarget,
}

/// Qdiscs, in tc's words.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum QdiscTarget {
    OnEachQueue(String),
    /// Each with its place, from the root down. With none, the kernel attaches its default.
    Placed(Vec<String>),
}

impl QdiscTarget {
    fn of(value: &Value) -> Self {
        match Qdisc::parse(&value.text).filter(|_| value.parts.is_empty()) {
            Some(qdisc) => Self::OnEachQueue(qdisc.tc_arguments()),
            None => {
                Self::Placed(value.parts.iter().map(|(place, qdisc)| format!("{place} {qdisc}")).collect())
            }
        }
    }

    fn call(&self, nic: &String) -> Call {
        match self {
            Self::OnEachQueue(qdisc) => SET_QDISCS.call("kt_set_qdiscs", [nic.as_str(), OUR_HANDLE, qdisc]),
            Self::Placed(qdiscs) => SET_QDISCS.call("kt_restore_qdiscs", [nic].into_iter().chain(qdiscs)),
        }
    }
}

impl KernelAction for SetQdisc {
    fn command(&self) -> Call {
        self.set.call(&self.nic)
    }

    /// A step that changes nothing holds the undo that follows a reset of the NIC's queues.
    fn undo(&self) -> Option<Call> {
        Some(match &self.undo {
            QdiscTarget::Placed(qdiscs) if qdiscs.is_empty() && self.set == self.undo => {
                SET_QDISCS.call("kt_renew_default_qdiscs", [self.nic.as_str(), OUR_HANDLE])
            }
            target => target.call(&self.nic),
        })
    }

    /// For each queue, the kernel waits until the device has stopped sending.
    fn time_limit(&self, host: &HostState) -> Duration {
        Duration::from_millis(100) * details::number(&self.nic, "numtxqueues", host).value().unwrap_or(1)
    }
}

pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |Scheduled { change, .. }: &Scheduled| {
        let Knob::Qdisc(knob) = &change.knob else { return None };
        let (set, undo) = (QdiscTarget::of(&change.to), QdiscTarget::of(&change.from));
        Some(LiveStep::SetQdisc(SetQdisc { nic: knob.name.clone(), set, undo }))
    };
    scheduled.iter().filter_map(step).collect()
}
