//! What the mechanisms for NICs share: selecting them, their drivers, and waiting for their links.

pub mod address;
mod driver;
pub mod link_file;
pub mod near_miss;
mod precedence;
mod selector;

use std::time::Duration;

pub use driver::Driver;
pub use precedence::Precedence;
pub use selector::{NicSelector, SELECT, SELECTION_PROBE, SELECTION_REPLAY};

use super::host::HostState;
use crate::base::kernel_value::integer;
use crate::mechanism::Setting;
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Library;
use crate::script::step::FILES;

/// `kt_resetting`, which runs a command and then waits for a bond's member to get its link back.
pub static RESET: Library = Library { source: include_str!("reset.sh"), needs: &[&FILES] };
/// `kt_is_up`
pub static IS_UP: Library = Library { source: include_str!("is_up.sh"), needs: &[] };
/// `kt_await_link` and `kt_replay_once_up`, by which the replay script runs again when a link comes up.
pub static AWAIT_LINK: Library =
    Library { source: include_str!("await_link.sh"), needs: &[&SELECTION_REPLAY, &IS_UP] };

const NETWORK_MANAGER: &str = "/etc/systemd/system/multi-user.target.wants/NetworkManager.service";

/// The `match` of a rule for NICs.
pub fn selector_of(setting: &Setting) -> Option<&NicSelector> {
    Some(match setting {
        Setting::Nic(rule) => &rule.selector,
        Setting::Link(rule) => &rule.selector,
        Setting::Qdisc(rule) => &rule.selector,
        Setting::Rss(rule) => &rule.selector,
        Setting::Vfs(rule) => &rule.selector,
        Setting::Steering(rule) => &rule.selector,
        _ => return None,
    })
}

/// How long `kt_resetting` may take: 5 s for the driver, and 30 s more for a bond's member.
pub fn reset_time(name: &str, host: &HostState) -> Duration {
    Duration::from_secs(if host.nic(name).is_some_and(|nic| nic.master.is_some()) { 35 } else { 5 })
}

/// What `is_down` reads.
pub fn flags_query() -> Query {
    Query::read("/sys/class/net/*/flags")
}

/// True only if the interface is known to be administratively down.
pub fn is_down(name: &str, snapshot: &Snapshot) -> bool {
    const IFF_UP: i128 = 1;
    snapshot
        .value(&format!("/sys/class/net/{name}/flags"))
        .and_then(integer)
        .is_some_and(|flags| flags & IFF_UP == 0)
}

/// What `network_manager_is_off` reads.
pub fn network_manager_query() -> Query {
    Query::list(NETWORK_MANAGER)
}

/// True only if NetworkManager is known not to start at boot.
pub fn network_manager_is_off(host: &HostState) -> bool {
    host.runs_systemd() && !host.snapshot.exists(NETWORK_MANAGER)
}
