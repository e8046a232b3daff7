//! The step that changes a count of virtual functions.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::VfsKnob;
use crate::mechanism::shared::nic::{RESET, reset_time};
use crate::mechanism::shared::pci_devices::{CHANGE_DEVICES, SETTLE_SECONDS};
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{HostState, KernelAction, Knob, LiveStep, Tunable, Value};
use crate::script::shell::{Call, Library};

static STEP: Library = Library { source: include_str!("step.sh"), needs: &[&CHANGE_DEVICES, &RESET] };

/// How long a driver may take to remove one virtual function, or to make and probe one.
const SECONDS_EACH: u64 = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetVfs {
    knob: VfsKnob,
    from: Value,
    to: Value,
}

impl SetVfs {
    fn call(&self, function: &'static str, value: &Value) -> Call {
        let drivers = value.parts.iter().flat_map(|(index, driver)| [index.clone(), driver.clone()]);
        STEP.call(function, [self.knob.path(), value.text.clone()].into_iter().chain(drivers))
    }
}

impl KernelAction for SetVfs {
    fn command(&self) -> Call {
        self.call("kt_change_vfs", &self.to)
    }

    fn undo(&self) -> Option<Call> {
        Some(self.call("kt_set_vfs", &self.from))
    }

    fn time_limit(&self, host: &HostState) -> Duration {
        let functions: u64 =
            [&self.from, &self.to].iter().filter_map(|it| it.text.parse::<u16>().ok()).map(u64::from).sum();
        let nic = self.knob.identity(host).device(host).unwrap_or_default();
        reset_time(&nic, host) + Duration::from_secs(3 * SETTLE_SECONDS + SECONDS_EACH * functions)
    }
}

pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |Scheduled { change, .. }: &Scheduled| {
        let Knob::Vfs(knob) = &change.knob else { return None };
        Some(LiveStep::SetVfs(SetVfs {
            knob: knob.clone(),
            from: change.from.clone(),
            to: change.to.clone(),
        }))
    };
    scheduled.iter().filter_map(step).collect()
}
