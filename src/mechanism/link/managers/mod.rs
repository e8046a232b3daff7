//! Who else sets a link's attributes at boot. .link files and tmpfiles.d come before kerntune's udev rule. Network
//! managers and scripts come after it, and so win.

mod daemons;
mod scripts;

use std::collections::BTreeMap;

use super::attribute::LinkAttribute;
use crate::base::refusal::Refusal;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::nic_command::NicCommand;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, suspects, sysfs, udev};
use crate::mechanism::shared::network_config::hooks::NetworkHooks;
use crate::mechanism::shared::network_config::netplan;
use crate::mechanism::shared::network_config::network_manager::Profiles;
use crate::mechanism::shared::network_config::networkd::{Networks, bytes};
use crate::mechanism::shared::nic::link_file;

/// What the probe found in the files that only links are looked up in.
struct ManagerFiles {
    scripts: ConfigLines,
    netplan: BTreeMap<String, netplan::NetplanDevice>,
    unreadable: Option<String>,
}

impl ManagerFiles {
    /// `None` for a snapshot from before kerntune read them.
    fn read(host: &HostState) -> Option<Self> {
        let lines =
            |manager| Some(ConfigLines::parse(&host.snapshot.output(&format!("links in {manager}"))?.text));
        let (scripts, netplan) = (lines("scripts")?, lines("netplan")?);
        let (networks, profiles, hooks) = (Networks::of(host), Profiles::of(host), NetworkHooks::of(host));
        let shared = [&networks.unreadable, &profiles.0.unreadable, &hooks.unreadable];
        let unreadable =
            shared.into_iter().chain([&scripts.unreadable, &netplan.unreadable]).find_map(Clone::clone);
        Some(Self { unreadable, netplan: netplan::devices(&netplan), scripts })
    }
}

pub fn setters(
    name: &str,
    attribute: LinkAttribute,
    replayed: Option<&str>,
    host: &HostState,
) -> Result<BootSetters, Refusal> {
    let (mut setters, path) = (BootSetters::replaying(replayed), attribute.path(name));
    let Some(nic) = host.nic(name) else { return Ok(setters) };
    let link_file = attribute.systemd_key().and_then(|key| link_file::setter(nic, key, host.snapshot));
    setters.before = link_file.map(|it| Setter { value: bytes(&it.value), ..it });
    udev::add_to(&mut setters, &path, host);
    setters.before = sysfs::setter(&path, host)?.or(setters.before);

    let hooks = NetworkHooks::of(host);
    let files = host.parsed(|| ManagerFiles::read(host));
    if let Some(files) = files.as_ref() {
        setters.warnings.extend(
            files.unreadable.iter().map(|why| format!("This may differ at boot: cannot read {why}.")),
        );
        let is_mtu = attribute == LinkAttribute::Mtu;
        let assignments = [
            if is_mtu { daemons::networkd_mtus(nic, host) } else { vec![] },
            daemons::from_profiles(nic, attribute, host),
            scripts::assignments(&files.scripts, nic, attribute),
            if is_mtu { netplan::assignments("mtu", &files.netplan, nic, host.snapshot) } else { vec![] },
            scripts::from_hooks(&hooks, nic, attribute),
        ];
        assignments.into_iter().flatten().for_each(|(applies, setter)| setters.add_later(applies, setter));
    } else {
        setters
            .warnings
            .push("Network managers were not checked: their files are not in the snapshot.".into());
    }
    setters.tuned = super::by_tuned::writes(name, attribute, host);
    let is_parsed = |file: &str, command: &NicCommand| {
        hooks.accounts_for(file, command, name)
            || files.iter().any(|files| files.scripts.files.contains_key(file))
    };
    let keywords = scripts::keywords(attribute);
    let names_file = suspects::naming(&path);
    suspects::add_to(&mut setters, host, |mention| match mention.command_for(name, is_parsed) {
        Some(command) => command.flag.is_none() && command.keys().any(|key| keywords.contains(&key)),
        None => names_file(mention),
    });
    Ok(setters)
}
