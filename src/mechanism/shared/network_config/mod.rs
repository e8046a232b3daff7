//! What the programs that configure the network will do at boot: networkd, NetworkManager, ifupdown, and their hooks.
//! They all act after udev has run kerntune's rule.

pub mod hooks;
pub mod netplan;
pub mod network_manager;
pub mod networkd;
pub mod queue_commands;
mod shell_flow;

use super::boot_setters::OUTLINE;
use super::boot_setters::config_lines::CONFIG_LINES;
use super::nic;
use crate::script::probe::Query;
use crate::script::shell::Library;

/// `kt_grep_interfaces` and `kt_grep_netplan`, for the probes of the mechanisms.
pub static NETWORK_CONFIG: Library =
    Library { source: include_str!("probe.sh"), needs: &[&OUTLINE, &CONFIG_LINES] };

/// What `networkd` and `network_manager` read.
pub fn manager_queries() -> Vec<Query> {
    let lines = Query::Call(NETWORK_CONFIG.call_bare("kt_probe_network_managers"));
    networkd::file_patterns().map(Query::List).chain([lines, nic::network_manager_query()]).collect()
}

/// Whether this is an ifcfg file that nothing will act on at boot: a copy that an editor or a package manager left,
/// or one for an interface that is not started. NetworkManager's nms-ifcfg-rh-utils.c
pub fn is_unused_ifcfg(path: &str, text: &str) -> bool {
    const ENDINGS: [&str; 10] =
        ["~", ".bak", ".old", ".orig", ".rej", ".rpmnew", ".rpmorig", ".rpmsave", ".augnew", ".augtmp"];
    let is_off = |line: &str| {
        let line = line.trim().replace(['"', '\''], "");
        ["ONBOOT=no", "STARTMODE=off", "STARTMODE=manual"].contains(&line.as_str())
    };
    path.contains("/ifcfg-") && (ENDINGS.iter().any(|it| path.ends_with(it)) || text.lines().any(is_off))
}
