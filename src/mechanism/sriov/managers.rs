//! Who else sets a count of virtual functions at boot. A .link file comes before kerntune's udev rule, and
//! NetworkManager and netplan come after it.

use crate::base::refusal::Refusal;
use crate::facts::Nic;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::tuned::{self, TunedEffect};
use crate::mechanism::shared::boot_setters::{BootSetters, suspects, sysfs, udev};
use crate::mechanism::shared::network_config::network_manager::Profiles;
use crate::mechanism::shared::network_config::{NETWORK_CONFIG, manager_queries, netplan};
use crate::mechanism::shared::nic::link_file;
use crate::mechanism::shared::spelling;
use crate::script::probe::{PROBE, Query};

const NETPLAN: &str = "virtual functions in netplan";
const NETPLAN_KEY: &str = "virtual-function-count";

pub fn queries() -> Vec<Query> {
    let netplan =
        PROBE.call("kt_record", [NETPLAN]).around(NETWORK_CONFIG.call("kt_grep_netplan", [NETPLAN_KEY]));
    let single = vec![Query::Call(netplan), udev::query(), tuned::query(), suspects::query()];
    [single, manager_queries(), link_file::queries(), sysfs::queries()].concat()
}

/// `nics` are the device's interfaces, and `paths` the spellings of its file.
pub fn setters<'n>(
    nics: impl Iterator<Item = &'n Nic>,
    paths: &[String],
    replayed: Option<&str>,
    host: &HostState,
) -> Result<BootSetters, Refusal> {
    let mut setters = BootSetters::replaying(replayed);
    let netplan = host.snapshot.output(NETPLAN).map(|output| ConfigLines::parse(&output.text));
    if netplan.is_none() {
        setters
            .warnings
            .push("Network managers were not checked: their files are not in the snapshot.".into());
    }
    let (netplan, profiles) = (netplan.unwrap_or_default(), Profiles::of(host));
    let unreadable = netplan.unreadable.iter().chain(&profiles.0.unreadable);
    setters.warnings.extend(unreadable.map(|why| format!("This may differ at boot: cannot read {why}.")));

    let definitions = netplan::devices(&netplan);
    for nic in nics {
        setters.before = link_file::setter(nic, "SR-IOVVirtualFunctions", host.snapshot).or(setters.before);
        // A profile that has no count leaves the device's as it is. nm-settings-nmcli(5), sriov.total-vfs
        let by_profiles = profiles.of_nic(nic).filter_map(|(applies, profile)| {
            Some((applies, profile.setter(profile.get("sriov", "total-vfs")?)))
        });
        for (applies, setter) in
            by_profiles.chain(netplan::assignments(NETPLAN_KEY, &definitions, nic, host.snapshot))
        {
            setters.add_later(applies, setter);
        }
    }
    for path in paths {
        udev::add_to(&mut setters, path, host);
        setters.before = sysfs::setter(path, host)?.or(setters.before);
    }
    if let Some(profile) = tuned::active_profile(host).as_ref() {
        let names_it = |pattern: &str| paths.iter().any(|path| spelling::names(pattern, path));
        setters.tuned = profile.writes(|section| section.sysfs_writes(names_it, TunedEffect::set));
    }
    let spellings = Vec::from_iter(paths.iter().map(|path| suspects::naming(path)));
    suspects::add_to(&mut setters, host, |mention| spellings.iter().any(|names| names(mention)));
    Ok(setters)
}
