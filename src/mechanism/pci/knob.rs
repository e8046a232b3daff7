//! The driver of one PCI device.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{MECHANISM, drivers, other_owners};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::nic::NicSelector;
use crate::mechanism::shared::pci_devices::departures::is_changing;
use crate::mechanism::shared::pci_devices::{self, OVERRIDE, PciDevice, PciDevices};
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading};

/// The value of a device that has no driver.
pub const NO_DRIVER: &str = "none";
const NO_IOMMU_MODE: &str = "/sys/module/vfio/parameters/enable_unsafe_noiommu_mode";

/// The one part of its value is the device's override, if it has one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PciKnob {
    pub address: String,
}

impl fmt::Display for PciKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} driver", self.address)
    }
}

/// What every knob reads.
pub fn queries() -> Vec<Query> {
    let own = vec![Query::read(NO_IOMMU_MODE)];
    [own, pci_devices::queries(), NicSelector::default().queries(), other_owners::queries()].concat()
}

/// Why `driver` would not take the device, which need not exist yet.
pub fn refusal_to_bind(device: &PciDevice, driver: &str, host: &HostState) -> Option<Refusal> {
    let address = &device.address;
    let needs_iommu = drivers::is_vfio(driver) && host.snapshot.value(NO_IOMMU_MODE) != Some("Y");
    if device.class.starts_with("0604") {
        Some(ReasonCode::Unsafe.because(format!("{address} is a bridge to other devices")))
    } else if needs_iommu && device.iommu_group.is_none() {
        let why = format!(
            "{address} is behind no IOMMU, which {driver} needs: turn it on in the firmware and on the command \
             line, as with `intel_iommu=on`, and reboot first"
        );
        Some(ReasonCode::Unsupported.because(why).caused_by("no IOMMU"))
    } else if device.is_read_only && host.was_read_as_root() {
        let why = format!("the {OVERRIDE} of {address} is on a read-only mount, as in a container");
        Some(ReasonCode::NotWritable.because(why))
    } else {
        None
    }
}

fn notes(device: &PciDevice, driver: &str, host: &HostState) -> Vec<String> {
    let gone = |nic| format!("{nic} goes away, and loses what was set on it by hand.");
    let mut notes = Vec::from_iter(device.nics.iter().map(gone));
    if device.driver.is_some() && !device.has_known_holders(host) {
        notes.push("Whether a process has it open is checked when the plan is applied.".into());
    }
    if !drivers::is_generic(driver) {
        notes.push(format!("If {driver} does not know this device, the run is undone."));
    }
    notes
}

impl Tunable for PciKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, _: &HostState) -> Knob {
        Knob::Pci(self.clone())
    }

    fn sysfs_path(&self) -> Option<String> {
        None
    }

    fn queries(&self) -> Vec<Query> {
        [queries(), vec![pci_devices::holders_query("", &self.address)]].concat()
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        let all = match PciDevices::of(host) {
            Ok(all) => all,
            Err(why) => return Reading::Unreadable(why),
        };
        all.devices.get(&self.address).map_or(Reading::Unset, |device| {
            Reading::Value(Value {
                text: device.driver.as_deref().unwrap_or(NO_DRIVER).into(),
                parts: device
                    .driver_override
                    .iter()
                    .map(|driver| (OVERRIDE.into(), driver.clone()))
                    .collect(),
            })
        })
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let mut resolved = Resolved::new(Knob::Pci(self.clone()), wanted.clone(), host);
        let all = PciDevices::of(host).unwrap_or_default();
        if let Some(device) = all.devices.get(&self.address).filter(|_| is_changing(&resolved)) {
            let driver = resolved.target.clone();
            resolved.refuse(self.obstacle(host).or_else(|| refusal_to_bind(device, &driver, host)));
            resolved.notes = notes(device, &driver, host);
        }
        resolved
    }

    /// A driver that lets go of a device removes its virtual functions.
    fn obstacle(&self, host: &HostState) -> Option<Refusal> {
        let all = PciDevices::of(host).ok()?;
        let device = all.devices.get(&self.address)?;
        device.refusal_to_take(host).or_else(|| all.refusal_to_remove_vfs(device, host))
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        matches!(wanted, DesiredValue::Exactly(driver) if driver == value)
    }

    fn impact(&self, _: &str, _: &str, host: &HostState) -> Impact {
        let is_nic = |all: &PciDevices| all.devices.get(&self.address).is_some_and(PciDevice::is_nic);
        if PciDevices::of(host).is_ok_and(|all| is_nic(&all)) {
            Impact::LinkReset
        } else {
            Impact::Disruptive
        }
    }

    fn stage(&self, change: &Change) -> Stage {
        if change.is_restore { Stage::BindingRestored } else { Stage::Binding }
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        vec![]
    }

    /// The step that makes virtual functions anew gives them their drivers back.
    fn reset_by(&self) -> Option<Disturbance> {
        None
    }

    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    fn boot_setters(
        &self,
        setting: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        match PciDevices::of(host)?.devices.get(&self.address) {
            Some(device) => other_owners::setters(device, &setting.wanted(), replayed, host),
            None => Ok(BootSetters::replaying(replayed)),
        }
    }

    fn device(&self, _: &HostState) -> Option<String> {
        Some(self.address.clone())
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        value
    }
}
