//! What is read from a host for all kinds of steering.

use super::STEER;
use crate::base::cpu_set::CpuSet;
use crate::mechanism::shared::nic::SELECTION_PROBE;
use crate::script::probe::Snapshot;
use crate::script::shell::Library;

pub static STEERING_PROBE: Library =
    Library { source: include_str!("probe.sh"), needs: &[&SELECTION_PROBE, &STEER] };

pub const ONLINE: &str = "/sys/devices/system/cpu/online";
/// The CPUs of `isolcpus=` and of `nohz_full=`.
pub const ISOLATED: [&str; 2] = ["/sys/devices/system/cpu/isolated", "/sys/devices/system/cpu/nohz_full"];

pub fn online_cpus(snapshot: &Snapshot) -> Option<CpuSet> {
    CpuSet::from_list(snapshot.value(ONLINE)?)
}

pub fn isolated_cpus(snapshot: &Snapshot) -> CpuSet {
    let lists = ISOLATED.iter().filter_map(|path| CpuSet::from_list(snapshot.value(path)?));
    CpuSet(lists.flat_map(|cpus| cpus.0).collect())
}
