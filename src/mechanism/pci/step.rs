//! The step that gives a PCI device another driver.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::drivers::is_generic;
use super::knob::NO_DRIVER;
use crate::mechanism::shared::pci_devices::{CHANGE_DEVICES, OVERRIDE, SETTLE_SECONDS};
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{HostState, KernelAction, Knob, LiveStep, Value};
use crate::script::shell::{Call, Library};
use crate::script::step::FILES;

static STEP: Library = Library { source: include_str!("step.sh"), needs: &[&CHANGE_DEVICES, &FILES] };

/// How long one driver may take to let go, and the next to start the device's firmware.
const BINDING_SECONDS: u64 = 30;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BindDriver {
    address: String,
    from: Value,
    to: Value,
    /// Whether `to` is a value that the device had, with its override.
    is_restore: bool,
}

impl BindDriver {
    fn restore(&self, earlier: &Value) -> Call {
        let driver_override =
            earlier.parts.iter().find(|(name, _)| name == OVERRIDE).map_or("", |(_, it)| it);
        let driver = if earlier.text == NO_DRIVER { "-" } else { &earlier.text };
        let forced = if is_generic(driver) || driver == driver_override { driver } else { "" };
        STEP.call("kt_restore_driver", [self.address.as_str(), driver, forced, driver_override])
    }
}

impl KernelAction for BindDriver {
    fn command(&self) -> Call {
        if self.is_restore {
            return self.restore(&self.to);
        }
        let driver = self.to.text.as_str();
        STEP.call(
            "kt_bind_driver",
            [self.address.as_str(), driver, if is_generic(driver) { driver } else { "" }, driver],
        )
    }

    fn undo(&self) -> Option<Call> {
        Some(self.restore(&self.from))
    }

    fn time_limit(&self, _: &HostState) -> Duration {
        Duration::from_secs(2 * SETTLE_SECONDS + BINDING_SECONDS)
    }
}

pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |Scheduled { change, .. }: &Scheduled| {
        let Knob::Pci(knob) = &change.knob else { return None };
        let (address, from, to) = (knob.address.clone(), change.from.clone(), change.to.clone());
        Some(LiveStep::BindDriver(BindDriver { address, from, to, is_restore: change.is_restore }))
    };
    scheduled.iter().filter_map(step).collect()
}
