//! Who else sets a link's attributes at boot. .link files and tmpfiles.d come before kerntune's udev rule. Network
//! managers and scripts come after it, and so win.

mod assignment;
mod netplan;
mod network_manager;
mod networkd;
mod scripts;

use std::collections::BTreeMap;

use super::attribute::LinkAttribute;
use crate::base::refusal::Refusal;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, sysfs};
use crate::mechanism::shared::nic::{link_file, network_manager_is_off};
use assignment::{Applies, bytes};

/// What the probe found in each manager's files.
struct ManagerFiles {
    networks: Vec<networkd::Network>,
    profiles: ConfigLines,
    scripts: ConfigLines,
    netplan: BTreeMap<String, netplan::NetplanDevice>,
    unreadable: Option<String>,
}

impl ManagerFiles {
    /// `None` for a snapshot from before kerntune read them.
    fn read(host: &HostState) -> Option<Self> {
        let lines =
            |manager| Some(ConfigLines::parse(&host.snapshot.output(&format!("links in {manager}"))?.text));
        let (networks, scripts, netplan) = (lines("networkd")?, lines("scripts")?, lines("netplan")?);
        let profiles =
            if network_manager_is_off(host) { ConfigLines::default() } else { lines("NetworkManager")? };
        Some(Self {
            unreadable: [&networks, &profiles, &scripts, &netplan]
                .iter()
                .find_map(|it| it.unreadable.clone()),
            networks: networkd::networks(&networks, host.snapshot),
            netplan: netplan::devices(&netplan),
            profiles,
            scripts,
        })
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
    let link_file = link_file::setter(nic, attribute.systemd_key(), host.snapshot);
    setters.before =
        sysfs::setter(&path, host)?.or(link_file.map(|it| Setter { value: bytes(&it.value), ..it }));

    if let Some(files) = host.parsed(|| ManagerFiles::read(host)).as_ref() {
        setters.warnings.extend(
            files.unreadable.iter().map(|why| format!("This may differ at boot: cannot read {why}.")),
        );
        let is_mtu = attribute == LinkAttribute::Mtu;
        let assignments = [
            if is_mtu { networkd::mtus(&files.networks, nic, host.snapshot) } else { vec![] },
            network_manager::assignments(&files.profiles, nic, attribute),
            scripts::assignments(&files.scripts, nic, attribute),
            if is_mtu { netplan::mtus(&files.netplan, nic, host.snapshot) } else { vec![] },
        ];
        for (applies, setter) in assignments.into_iter().flatten() {
            let uncertain = match applies {
                Applies::Surely => {
                    setters.after.replace(setter.clone()).filter(|earlier| earlier.value != setter.value)
                }
                Applies::Perhaps => Some(setter),
            };
            setters
                .warnings
                .extend(uncertain.map(|it| format!("{} may set it to {} at boot.", it.by, it.value)));
        }
    } else {
        setters
            .warnings
            .push("Network managers were not checked: their files are not in the snapshot.".into());
    }
    setters.tuned = super::by_tuned::writes(name, attribute, host);
    Ok(setters)
}
