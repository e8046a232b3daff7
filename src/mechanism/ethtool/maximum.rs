//! `max`: the most that a driver gives of a ring or of channels.

use super::group::NicGroup;
use crate::base::cpu_set::CpuSet;
use crate::mechanism::HostState;
use crate::mechanism::link::LinkAttribute;
use crate::script::probe::Query;
use crate::script::shell::Library;

/// `kt_set_nic`, which works `max` out on the host.
pub static SET_NIC: Library = Library { source: include_str!("maximum.sh"), needs: &[] };

/// The value that asks for the most.
pub const MAX: &str = "max";

const ONLINE_CPUS: &str = "/sys/devices/system/cpu/online";

pub fn queries(group: NicGroup) -> Option<Query> {
    match group {
        NicGroup::Channels => Some(Query::read(ONLINE_CPUS)),
        NicGroup::Rings => Some(Query::read(LinkAttribute::Mtu.path("*"))),
        _ => None,
    }
}

/// The most that the driver gives as the NIC is now.
pub fn given(driver: &str, group: NicGroup, key: &str, reported: u64, host: &HostState) -> u64 {
    // i40e_reconfig_rss_queues makes no more channels than there are CPUs online.
    let is_by_cpus = (driver, group, key) == ("i40e", NicGroup::Channels, "combined");
    let online = is_by_cpus.then(|| CpuSet::from_list(host.snapshot.value(ONLINE_CPUS)?)).flatten();
    online.map_or(reported, |cpus| reported.min(cpus.0.len() as u64))
}
