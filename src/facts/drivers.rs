//! The drivers that run a host's CPUs, clocks and devices, and what they offer.

use super::nic::{NET, nic_queries, nics};
use super::virt::CLOCKS;
use crate::script::probe::{Query, Snapshot};

pub const CPUFREQ_DRIVER: &str = "/sys/devices/system/cpu/cpufreq/policy0/scaling_driver";
/// Only a module that was loaded has this file; one that is built in does not.
pub const MODULES: &str = "/sys/module/*/initstate";
pub const ZONED: &str = "/sys/block/*/queue/zoned";
const IOMMU_GROUPS: &str = "/sys/kernel/iommu_groups/*/type";
const CMDLINE: &str = super::local_choices::CMDLINE;

pub fn clocksources(snapshot: &Snapshot) -> Option<Vec<String>> {
    Some(snapshot.value(CLOCKS)?.split_whitespace().map(Into::into).collect())
}

pub fn modules(snapshot: &Snapshot) -> Option<Vec<String>> {
    Some(snapshot.paths(MODULES).ok()?.into_iter().filter_map(third_component).collect())
}

pub fn zoned_disks(snapshot: &Snapshot) -> Option<Vec<String>> {
    let queues = snapshot.paths(ZONED).ok()?.into_iter();
    Some(queues.filter(|path| snapshot.value(path) != Some("none")).filter_map(third_component).collect())
}

/// `zfs` of `/sys/module/zfs/initstate`
fn third_component(path: &str) -> Option<String> {
    path.split('/').nth(3).map(Into::into)
}

pub fn iommu_queries() -> Vec<Query> {
    [IOMMU_GROUPS, CMDLINE].map(Query::read).into()
}

/// Strict and lazy groups both count as translated, so that a tuning which switches between them keeps its `when`.
pub fn iommu(snapshot: &Snapshot) -> Option<&'static str> {
    let mut words = snapshot.value(CMDLINE).unwrap_or_default().split_whitespace();
    let is_asked_for = words.any(|word| matches!(word, "iommu.passthrough=1" | "iommu=pt"));
    let types =
        Vec::from_iter(snapshot.seen(IOMMU_GROUPS).into_iter().filter_map(|path| snapshot.value(path)));
    if !is_asked_for && types.iter().any(|kind| kind.starts_with("DMA")) {
        return Some("translated");
    }
    (is_asked_for || types.contains(&"identity")).then_some("passthrough")
}

pub fn multiqueue_queries() -> Vec<Query> {
    [nic_queries(), vec![Query::list(format!("{NET}/*/queues/tx-*"))]].concat()
}

pub fn multiqueue_nics(snapshot: &Snapshot) -> Option<Vec<String>> {
    snapshot.paths(&format!("{NET}/*/queues/tx-*")).ok()?;
    let pci_nics = nics(snapshot).into_iter().filter(|nic| nic.pci_address.is_some()).map(|nic| nic.name);
    Some(pci_nics.filter(|name| snapshot.exists(&format!("{NET}/{name}/queues/tx-1"))).collect())
}
