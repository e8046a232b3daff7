//! The drivers that `diff` compares and `capture` writes.

use std::collections::BTreeMap;

use super::drivers::is_generic;
use super::knob::NO_DRIVER;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::mechanism::shared::pci_devices::{PciDevice, PciDevices};

/// The classes of devices that are commonly handed to a guest: storage, network, display, co-processor, accelerator.
const CLASSES: [&str; 5] = ["01", "02", "03", "0b40", "12"];

/// Whether someone chose its driver, and not the kernel.
fn is_chosen(device: &PciDevice) -> bool {
    device
        .driver
        .as_deref()
        .is_some_and(|driver| is_generic(driver) || device.driver_override == device.driver)
}

/// Two hosts' devices are paired by their id, and by their order among those of that id.
pub fn observe(observer: &mut Observer) {
    let all = match PciDevices::of(observer.host) {
        Ok(all) => all,
        Err(why) => return observer.add_unknown(Area::Pci, SettingKey::default(), why),
    };
    let mut counts = BTreeMap::<&str, usize>::new();
    for device in all.devices.values() {
        let count = counts.entry(&device.id).and_modify(|count| *count += 1).or_insert(1);
        let role = if *count == 1 { device.id.clone() } else { format!("{} #{count}", device.id) };
        if !is_chosen(device) && !CLASSES.iter().any(|class| device.class.starts_with(class)) {
            continue;
        }
        let driver = device.driver.as_deref().unwrap_or(NO_DRIVER);
        let place = match is_chosen(device) {
            true => Place::DeviceRule { section: "pci", keys: vec!["driver".into()], value: driver.into() },
            false => Place::Fixed,
        };
        observer.add(Area::Pci, SettingKey::new(&role, "driver"), Observed::Value(driver.into()), place);
        // A NIC's virtual functions are compared with its other settings.
        let functions =
            observer.host.snapshot.value(&format!("/sys/bus/pci/devices/{}/sriov_numvfs", device.address));
        if let Some(count) = functions.filter(|_| !device.class.starts_with("02")) {
            observer.add(
                Area::Pci,
                SettingKey::new(&role, "sriov_numvfs"),
                Observed::Value(count.into()),
                Place::Fixed,
            );
        }
        observer.add_devices(Area::Pci, &[(device.address.clone(), role)].into());
    }
}
