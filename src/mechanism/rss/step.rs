//! The step that sets a NIC's RSS, in order with its channels.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::knob::RssKey;
use super::spread::Spread;
use crate::mechanism::shared::nic::{RESET, reset_time};
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{HostState, KernelAction, Knob, LiveStep};
use crate::script::shell::{Call, Library};

/// `kt_write_rss`, which the replay script uses too.
pub static WRITE_RSS: Library = Library { source: include_str!("set.sh"), needs: &[] };
static STEP: Library = Library { source: include_str!("step.sh"), needs: &[&WRITE_RSS, &RESET] };

/// Sets a NIC's table, or the fields that it hashes for one kind of flow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetRss {
    nic: String,
    key: RssKey,
    set: String,
    undo: String,
}

impl SetRss {
    fn call(&self, value: &str) -> Call {
        STEP.call("kt_set_rss", [self.nic.clone()].into_iter().chain(self.key.arguments(value)))
    }
}

impl KernelAction for SetRss {
    fn command(&self) -> Call {
        self.call(&self.set)
    }

    fn undo(&self) -> Option<Call> {
        Some(self.call(&self.undo))
    }

    fn time_limit(&self, host: &HostState) -> Duration {
        reset_time(&self.nic, host)
    }
}

/// A table must fit both the old channels and the new. So where channels change, it is the default in between, both
/// forwards and in the undo: the run's first step, which holds the undo, clears it, and a step after the channels sets it.
pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |Scheduled { change, needs_undo }: &Scheduled| {
        let Knob::Rss(knob) = &change.knob else { return None };
        let is_first_step = knob.key == RssKey::Queues && *needs_undo && change.from == change.to;
        let default = || Spread::All(0).to_string();
        let set = if is_first_step { default() } else { change.to.text.clone() };
        let undo = if *needs_undo { change.from.text.clone() } else { default() };
        Some(LiveStep::SetRss(SetRss { nic: knob.name.clone(), key: knob.key, set, undo }))
    };
    scheduled.iter().filter_map(step).collect()
}
