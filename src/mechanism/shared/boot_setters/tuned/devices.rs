//! The devices that TuneD's plugins see, and how a section picks among them.

use std::collections::BTreeSet;

use crate::script::probe::Snapshot;
use crate::tuned::{Devices, TunedVariables, Unit, python_regex};

/// The buses whose disks TuneD tunes. tuned/plugins/plugin_disk.py, _device_is_supported
const DISK_BUSES: [&str; 5] = ["scsi", "virtio", "xen", "nvme", "mmc"];

/// The devices that a section asks for.
pub enum DeviceChoice {
    Named(Devices),
    /// Those that its `devices_udev_regex` matches, which then counts instead of `devices`.
    ByUdev(BTreeSet<String>),
    Unknown,
}

impl DeviceChoice {
    pub fn of(unit: &Unit, variables: &TunedVariables, snapshot: &Snapshot) -> Self {
        match unit.control("devices_udev_regex") {
            Some(regex) => by_udev(unit.plugin(), &regex.text, snapshot).map_or(Self::Unknown, Self::ByUdev),
            None => {
                let list = variables.expand_defined(unit.control("devices").map_or("*", |list| &list.text));
                list.map_or(Self::Unknown, |list| Self::Named(Devices::parse(&list)))
            }
        }
    }

    pub fn has(&self, device: &str) -> Option<bool> {
        match self {
            Self::Named(devices) => Some(devices.has(device)),
            Self::ByUdev(names) => Some(names.contains(device)),
            Self::Unknown => None,
        }
    }
}

/// The expression is tried on a device's sorted properties, one a line. tuned/hardware/device_matcher_udev.py
fn by_udev(plugin: &str, regex: &str, snapshot: &Snapshot) -> Option<BTreeSet<String>> {
    let subsystem = match plugin {
        "disk" => "block",
        "cpu" | "net" => plugin,
        _ => return None,
    };
    let regex = python_regex(regex)?;
    let mut names = BTreeSet::new();
    for device in snapshot.success("TuneD udev")?.split("\n\n") {
        let mut properties: Vec<_> = device.lines().filter_map(|line| line.split_once('=')).collect();
        properties.sort_unstable();
        let text: String = properties.iter().flat_map(|(key, value)| [*key, "=", *value, "\n"]).collect();
        if properties.contains(&("SUBSYSTEM", subsystem)) && regex.is_match(&text) {
            let path = properties.iter().find(|(key, _)| *key == "DEVPATH");
            names.extend(path.and_then(|(_, path)| path.rsplit('/').next()).map(String::from));
        }
    }
    Some(names)
}

/// Whether the plugin tunes this device at all.
pub fn is_supported(plugin: &str, device: &str, snapshot: &Snapshot) -> bool {
    match plugin {
        "disk" => {
            let bus = snapshot.link_name(&format!("/sys/block/{device}/device/subsystem"));
            snapshot.value(&format!("/sys/block/{device}/removable")) != Some("1")
                && bus.is_none_or(|bus| DISK_BUSES.contains(&bus))
        }
        // Virtual interfaces are left alone. tuned/plugins/plugin_net.py, _device_is_supported
        "net" => snapshot.link(&format!("/sys/class/net/{device}/device/driver")).is_some(),
        _ => true,
    }
}

pub fn nics(snapshot: &Snapshot) -> Vec<String> {
    let drivers = snapshot.seen("/sys/class/net/*/device/driver");
    drivers.iter().filter_map(|path| path.rsplit('/').nth(2)).map(Into::into).collect()
}
