//! Drivers that cannot be had, given the others that are wanted or there.

use std::collections::{BTreeMap, BTreeSet};

use super::drivers::{is_vfio, leaves_group_free};
use super::knob::NO_DRIVER;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::shared::pci_devices::departures::{self, is_changing};
use crate::mechanism::shared::pci_devices::{PciDevice, PciDevices};
use crate::mechanism::{HostState, Knob, Resolved};

/// The wanted driver of each device that has one.
type Targets = BTreeMap<String, String>;

pub fn refuse(resolutions: &mut Resolutions, host: &HostState) {
    let targets: Targets = resolutions.all().filter(|it| it.refusal.is_none()).filter_map(target).collect();
    let Some(all) = PciDevices::of(host).ok().filter(|_| !targets.is_empty()) else { return };
    let emptied = resolutions.wanted.iter().filter(|it| it.target == "0").filter_map(|it| match &it.knob {
        Knob::Vfs(knob) => Some(knob.physical_function(&all)?.address.as_str()),
        _ => None,
    });
    let emptied = BTreeSet::from_iter(emptied);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for device in all.devices.values() {
        device.iommu_group.iter().for_each(|group| groups.entry(group).or_default().push(device));
    }

    let mut leaving = BTreeSet::new();
    for resolved in resolutions.wanted.iter_mut().filter(|it| it.refusal.is_none()) {
        let Some(device) = target(resolved).and_then(|(address, _)| all.devices.get(&address)) else {
            continue;
        };
        let members = device.iommu_group.as_ref().and_then(|group| groups.get(group));
        let shared = shared_group(device, members.map_or(&[], Vec::as_slice), &targets);
        if !is_changing(resolved) {
            resolved.notes.extend(shared.map(|why| format!("It cannot be used yet: {why}.")));
            continue;
        }
        resolved.refuse(shared);
        let count = device.sriov.as_ref().map_or(0, |sriov| sriov.count);
        if count != 0 && !emptied.contains(device.address.as_str()) {
            let why = format!("{} has {count} virtual functions: set its `vfs` to 0 first", device.address);
            resolved.refuse(ReasonCode::Unsafe.because(why));
        }
        if resolved.refusal.is_none() {
            leaving.extend(device.nics.iter().map(String::as_str));
        }
    }
    departures::drop_changes(&leaving, resolutions, host);
}

fn target(resolved: &Resolved) -> Option<(String, String)> {
    let Knob::Pci(knob) = &resolved.knob else { return None };
    Some((knob.address.clone(), resolved.target.clone()))
}

/// vfio gives out whole IOMMU groups, so none may also have a device that the host drives.
fn shared_group(device: &PciDevice, members: &[&PciDevice], targets: &Targets) -> Option<Refusal> {
    let (own, group) = (targets.get(&device.address)?, device.iommu_group.as_ref()?);
    let is_hosts = |driver: &str| driver != NO_DRIVER && !leaves_group_free(driver);
    let others = members.iter().filter(|member| member.address != device.address);
    let clashing = others.filter_map(|member| {
        let wanted = targets.get(&member.address);
        let driver = wanted.or(member.driver.as_ref())?;
        let clashes =
            (is_vfio(own) && is_hosts(driver)) || (is_hosts(own) && wanted.is_some_and(|it| is_vfio(it)));
        clashes.then(|| format!("{} ({driver})", member.address))
    });
    let clashing = Vec::from_iter(clashing).join(", ");
    let why = format!(
        "{} shares IOMMU group {group} with {clashing}, and vfio needs the whole group",
        device.address
    );
    (!clashing.is_empty()).then(|| ReasonCode::Conflict.because(why))
}
