//! The several paths that lead to one file under /sys, and the files that are another mechanism's knob.

use std::borrow::Cow;

use crate::base::glob;
use crate::mechanism::{Knob, MECHANISMS};

const POLICIES: &str = "/sys/devices/system/cpu/cpufreq/policy";
const VF_COUNT: &str = "/sriov_numvfs";

/// A path, or a pattern, with sysfs's symbolic links to NICs, disks and CPUs followed to one fixed spelling.
pub fn canonical(path: &str) -> Cow<'_, str> {
    respelt(path).map_or(Cow::Borrowed(path), Cow::Owned)
}

fn respelt(path: &str) -> Option<String> {
    const SYSTEM: &str = "/sys/devices/system";
    if let Some(rest) = path.strip_prefix(POLICIES) {
        // A policy has the number of one of its CPUs. drivers/cpufreq/cpufreq.c, cpufreq_policy_alloc
        let (cpu, file) = rest.split_once('/')?;
        return Some(format!("{SYSTEM}/cpu/cpu{cpu}/cpufreq/{file}"));
    }
    let (root, below) = path.strip_prefix("/sys/")?.split_once('/')?;
    if !["class", "devices", "bus"].contains(&root) || below.starts_with("system/") {
        return None;
    }
    if let Some((bus @ ("cpu" | "node"), rest)) = below.split_once("/devices/") {
        Some(format!("{SYSTEM}/{bus}/{rest}"))
    } else if let Some((_, rest)) = path.rsplit_once("/net/") {
        Some(format!("/sys/class/net/{rest}"))
    } else if let Some(directory) = path.strip_suffix(VF_COUNT) {
        let address = directory.rsplit('/').next().filter(|name| name.contains([':', '*']))?;
        Some(format!("/sys/bus/pci/devices/{address}{VF_COUNT}"))
    } else {
        let (device, file) = path.rsplit_once("/queue/")?;
        Some(format!("/sys/block/{}/queue/{file}", device.rsplit('/').next()?))
    }
}

/// Whether a pattern in another program's file names this file, by any spelling. A wildcard below a device's own
/// directory stands for that device alone, so such a pattern is not respelt.
pub fn names(pattern: &str, path: &str) -> bool {
    let keeps_its_devices = !glob::is_pattern(pattern) || pattern.starts_with(POLICIES);
    let pattern = if keeps_its_devices { canonical(pattern) } else { pattern.into() };
    glob::matches_path(&pattern, path) || glob::matches_path(&pattern, &canonical(path))
}

/// The knobs of other mechanisms that files matching `pattern` would be. A device's name may still be a pattern.
pub fn knobs_spelt_as(pattern: &str) -> impl Iterator<Item = Knob> {
    let pattern = canonical(pattern);
    MECHANISMS.iter().flat_map(|mechanism| mechanism.sysfs_files).filter_map(move |file| {
        let (mut own, mut device) = (pattern.split('/'), None);
        for component in file.pattern.split('/') {
            match own.next()? {
                name if component == "*" => device = Some(name),
                name if glob::matches(name, component) => {}
                _ => return None,
            }
        }
        device.filter(|_| own.next().is_none()).map(file.knob_of)
    })
}

/// The knob of another mechanism that this file is, if any.
pub fn knob_spelt_as(path: &str) -> Option<Knob> {
    knobs_spelt_as(path).next()
}

/// Whether each file of the pattern is a count of virtual functions, which the replay script cannot just write.
pub fn counts_vfs(pattern: &str) -> bool {
    pattern.ends_with(VF_COUNT) && knob_spelt_as(pattern).is_some()
}

#[cfg(test)]
mod tests {
    use super::{canonical, names};

    #[test]
    fn a_wildcard_below_one_device_names_no_other() {
        let eth0 = "/sys/class/net/eth0/mtu";
        assert!(names("/sys/devices/virtual/net/eth0/mtu", eth0));
        assert!(names("/sys/class/net/*/mtu", "/sys/devices/virtual/net/eth0/mtu"));
        assert!(!names("/sys/devices/pci0000:00/0000:00:06.0/net/*/mtu", eth0));
        assert!(names("/sys/devices/system/cpu/cpufreq/policy*/a", "/sys/devices/system/cpu/cpu1/cpufreq/a"));
    }

    #[test]
    fn every_path_to_a_device_gives_one_spelling() {
        for (expected, spellings) in [
            (
                "/sys/class/net/eth0/mtu",
                "/sys/class/net/eth0/device/net/eth0/mtu /sys/devices/virtual/net/eth0/mtu \
                 /sys/bus/pci/devices/0000:00:06.0/net/eth0/mtu",
            ),
            (
                "/sys/block/nvme0n1/queue/scheduler",
                "/sys/class/block/nvme0n1/queue/scheduler /sys/devices/pci0000:00/nvme/nvme0/nvme0n1/queue/scheduler",
            ),
            (
                "/sys/devices/system/cpu/cpu3/cpufreq/scaling_governor",
                "/sys/devices/system/cpu/cpufreq/policy3/scaling_governor \
                 /sys/bus/cpu/devices/cpu3/cpufreq/scaling_governor",
            ),
            (
                "/sys/bus/pci/devices/0000:3b:00.0/sriov_numvfs",
                "/sys/devices/pci0000:3a/0000:3a:00.0/0000:3b:00.0/sriov_numvfs \
                 /sys/bus/pci/drivers/ice/0000:3b:00.0/sriov_numvfs",
            ),
            ("/sys/kernel/debug/net/a/b", ""),
            ("/proc/sys/net/core/somaxconn", ""),
        ] {
            for path in spellings.split_whitespace().chain([expected]) {
                assert_eq!(canonical(path), expected);
            }
        }
    }
}
