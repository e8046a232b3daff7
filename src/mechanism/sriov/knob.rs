//! The count of one device's virtual functions.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{MECHANISM, managers};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::ethtool::RSS_TABLE;
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::shared::nic::NicSelector;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::mechanism::shared::pci_devices::departures::{self, is_changing};
use crate::mechanism::shared::pci_devices::{self, DEVICES, PciDevice, PciDevices};
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading};

pub const FILE: &str = "sriov_numvfs";

/// The parts of its value are the drivers that virtual functions were given by `driver_override`, by their indices.
/// A new count loses those.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct VfsKnob {
    /// An interface's name. From a `sysfs` setting, it may be a PCI address or a name like `infiniband/mlx5_0`.
    pub name: String,
}

impl fmt::Display for VfsKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} vfs", self.name)
    }
}

/// What the knobs of the devices with this name read. It may be a pattern.
pub fn queries(name: &str) -> Vec<Query> {
    let files = [name, "*", "*:*"].map(|name| Query::Read(VfsKnob { name: name.into() }.path()));
    let nics = NicSelector::default().queries_with_drivers();
    [files.into(), nics, pci_devices::queries(), managers::queries()].concat()
}

impl VfsKnob {
    pub fn of(name: &str) -> Knob {
        Knob::Vfs(Self { name: name.into() })
    }

    /// No interface's name can hold a colon or a slash.
    pub fn path(&self) -> String {
        match &self.name {
            alias if alias.contains('/') => format!("/sys/class/{alias}/device/{FILE}"),
            address if address.contains(':') => format!("{DEVICES}/{address}/{FILE}"),
            nic => format!("/sys/class/net/{nic}/device/{FILE}"),
        }
    }

    pub fn physical_function<'d>(&self, all: &'d PciDevices) -> Option<&'d PciDevice> {
        let is_named = |device: &&PciDevice| {
            let has_name = |names: &[String]| names.contains(&self.name);
            device.sriov.as_ref().is_some_and(|sriov| has_name(&device.nics) || has_name(&sriov.aliases))
        };
        all.devices.get(&self.name).or_else(|| all.devices.values().find(is_named))
    }

    /// The virtual functions that it would lose for good by having `count`.
    pub fn leaving_vfs<'d>(&self, count: &str, all: &'d PciDevices) -> Vec<&'d PciDevice> {
        let is_leaving = |index: u32| count.parse().is_ok_and(|count: u32| index >= count);
        let vfs = self.physical_function(all).into_iter().flat_map(|device| all.vfs_of(device));
        vfs.filter(|(index, _)| is_leaving(*index)).map(|(_, vf)| vf).collect()
    }

    fn check(&self, resolved: &mut Resolved, host: &HostState) -> Result<(), Refusal> {
        let (name, target) = (&self.name, &resolved.target);
        let Some(now) = resolved.live_text() else {
            let why =
                format!("{name} has no SR-IOV: its hardware lacks it, or its firmware has it turned off");
            return Err(ReasonCode::Unsupported.because(why).caused_by("no SR-IOV"));
        };
        let count: u32 =
            target.parse().map_err(|_| ReasonCode::InvalidValue.because("it takes a whole number"))?;
        let all = PciDevices::of(host)?;
        let device = self.physical_function(&all);
        let Some((device, sriov)) = device.and_then(|it| Some((it, it.sriov.as_ref()?))) else {
            return Err(ReasonCode::Unreadable.because(format!("{name} is not among the PCI devices")));
        };
        if count > sriov.total {
            let why = format!("{name} can have at most {} virtual functions", sriov.total);
            return Err(ReasonCode::OutOfRange.because(why));
        }
        if device.driver.is_none() {
            return Err(ReasonCode::Unsupported.because(format!("{name} has no driver to make them")));
        }
        if host.was_read_as_root() && host.snapshot.refused.contains(&self.path()) {
            let why = format!("{} is on a read-only mount, as in a container", self.path());
            return Err(ReasonCode::NotWritable.because(why));
        }
        self.obstacle(host).map_or(Ok(()), Err)?;
        if now != "0" {
            resolved.notes.push(
                "The virtual functions are removed and made anew. Those that stay keep their drivers, and lose \
                 what was set on them by hand."
                    .into(),
            );
            let unchecked = "Whether a guest has one was not checked: that takes root.";
            resolved.notes.extend((!host.was_read_as_root()).then(|| unchecked.into()));
        }
        if count > sriov.count {
            resolved
                .notes
                .push("Rules that match the new virtual functions are applied in the same run.".into());
        }
        Ok(())
    }
}

impl Tunable for VfsKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    /// A function with several ports goes by the first.
    fn identity(&self, host: &HostState) -> Knob {
        let all = PciDevices::of(host).ok();
        let device = all.as_ref().and_then(|all| self.physical_function(all));
        Self::of(device.map_or(&self.name, |device| device.nics.first().unwrap_or(&device.address)))
    }

    fn sysfs_path(&self) -> Option<String> {
        Some(self.path())
    }

    fn queries(&self) -> Vec<Query> {
        queries(&self.name)
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        let all = PciDevices::of(host).unwrap_or_default();
        let vfs = self.physical_function(&all).into_iter().flat_map(|device| all.vfs_of(device));
        let chosen = vfs.filter(|(_, vf)| vf.driver == vf.driver_override);
        let parts = chosen.filter_map(|(index, vf)| Some((index.to_string(), vf.driver.clone()?))).collect();
        host.snapshot.file(&self.path()).map(|text| Value { text: text.trim().into(), parts })
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let mut resolved = Resolved::new(Knob::Vfs(self.clone()), wanted.clone(), host);
        if is_changing(&resolved) {
            let refusal = self.check(&mut resolved, host).err();
            resolved.refuse(refusal);
        }
        resolved
    }

    fn obstacle(&self, host: &HostState) -> Option<Refusal> {
        match PciDevices::of(host) {
            Ok(all) => all.refusal_to_remove_vfs(self.physical_function(&all)?, host),
            Err(why) => Some(why),
        }
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        ValueSyntax::Numbers.accepts(wanted, value)
    }

    /// Drivers share their queues out anew, as igb_sriov_reinit does.
    fn impact(&self, _: &str, _: &str, _: &HostState) -> Impact {
        Impact::LinkReset
    }

    fn stage(&self, change: &Change) -> Stage {
        let count = |value: &Value| value.text.parse::<u32>().ok();
        let takes_away = change.is_restore && count(&change.to) < count(&change.from);
        if takes_away { Stage::TopologyRestored } else { Stage::Topology }
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        let table = Disturbance::DriverGroup { nic: self.name.clone(), group: RSS_TABLE };
        vec![Disturbance::Queues(self.name.clone()), Disturbance::Functions(self.name.clone()), table]
    }

    fn reset_by(&self) -> Option<Disturbance> {
        None
    }

    /// The run plans the new functions once it has read them.
    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    fn boot_setters(
        &self,
        _: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        let all = PciDevices::of(host).unwrap_or_default();
        let device = self.physical_function(&all);
        let mut names = BTreeSet::from([&self.name]);
        names.extend(device.iter().flat_map(|device| device.nics.iter().chain([&device.address])));
        let paths = Vec::from_iter(names.iter().map(|&name| Self { name: name.clone() }.path()));
        managers::setters(names.iter().filter_map(|name| host.nic(name)), &paths, replayed, host)
    }

    fn device(&self, _: &HostState) -> Option<String> {
        Some(self.name.clone())
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        value
    }
}

/// A virtual function whose driver another playbook owns must stay. This playbook's changes to one are dropped.
pub fn refuse_clashes(resolutions: &mut Resolutions, host: &HostState) {
    let Ok(all) = PciDevices::of(host) else { return };
    let mut leaving = BTreeSet::new();
    for resolved in resolutions.wanted.iter_mut().filter(|it| is_changing(it)) {
        let Knob::Vfs(knob) = &resolved.knob else { continue };
        let vfs = knob.leaving_vfs(&resolved.target, &all);
        let owned = resolutions.owned_by_others.iter().find_map(|(owner, other)| match &other.knob {
            Knob::Pci(pci) => vfs.iter().any(|vf| vf.address == pci.address).then_some((owner, &pci.address)),
            _ => None,
        });
        match owned {
            Some((owner, vf)) => resolved.refuse(
                ReasonCode::Conflict
                    .because(format!("it removes {vf}, whose driver the playbook {owner} owns")),
            ),
            None => leaving
                .extend(vfs.iter().flat_map(|vf| vf.nics.iter().chain([&vf.address])).map(String::as_str)),
        }
    }
    departures::drop_changes(&leaving, resolutions, host);
}

pub fn observe(observer: &mut Observer) {
    let is_on_pci = |name: &String| observer.host.nic(name).is_some_and(|nic| nic.pci_address.is_some());
    for (name, role) in Vec::from_iter(observer.nics.iter().filter(|(name, _)| is_on_pci(name))) {
        match (VfsKnob { name: name.clone() }).read(observer.host) {
            Reading::Value(Value { text, .. }) => {
                let place =
                    Place::DeviceRule { section: "link", keys: vec!["vfs".into()], value: text.clone() };
                observer.add(Area::Nic, SettingKey::new(role, FILE), Observed::Value(text), place);
            }
            Reading::Unreadable(why) => observer.add_unknown(Area::Nic, SettingKey::new("", FILE), why),
            Reading::Unset | Reading::Unsupported => {}
        }
    }
}
