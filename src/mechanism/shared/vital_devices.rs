//! The devices that a host cannot do without: those under SSH, under a mounted file system and under swap.
//!
//! The host walks sysfs itself, since the replay script needs the same answer and has no planner.

use super::host::HostState;
use super::ssh_connection::SSH_CONNECTION;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::script::probe::{PROBE, Query, not_in_snapshot};
use crate::script::shell::Library;

/// `kt_list_vital_devices`.
pub static VITAL_DEVICES: Library =
    Library { source: include_str!("vital_devices.sh"), needs: &[&SSH_CONNECTION] };

const KEY: &str = "vital devices";

/// A device that SSH or storage depends on, itself or as an ancestor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VitalDevice {
    /// Its directory under /sys/devices, with no links in it.
    pub path: String,
    pub driver: Option<String>,
    /// The driver's module. A driver that is built in may name one too.
    pub module: Option<String>,
    /// What depends on it, such as `SSH's NIC eth0` or `the disk of /`. Of several, it is the first.
    pub role: String,
}

pub fn queries() -> Vec<Query> {
    vec![Query::Call(PROBE.call("kt_record", [KEY]).around(VITAL_DEVICES.call_bare("kt_list_vital_devices")))]
}

/// Every vital device, or why they are not known.
pub fn of(host: &HostState) -> Result<Vec<VitalDevice>, Refusal> {
    let output = host.snapshot.output(KEY);
    let output =
        output.ok_or_else(|| not_in_snapshot("the list of the devices that SSH and the mounts need"))?;
    let parsed = if output.status == 0 { parse(&output.text) } else { Err("the listing failed") };
    parsed.map_err(|why| {
        ReasonCode::Unreadable.because(format!("cannot tell which devices SSH and the mounts need: {why}"))
    })
}

fn parse(listing: &str) -> Result<Vec<VitalDevice>, &str> {
    let (mut devices, mut role) = (vec![], "");
    let name = |word: &str| (word != "-").then(|| word.to_owned());
    for line in listing.lines() {
        match line.split_once(' ') {
            Some(("role", words)) => role = words,
            Some(("device", fields)) => {
                let [driver, module, path] = Vec::from_iter(fields.splitn(3, ' '))[..] else {
                    return Err(line);
                };
                let (driver, module) = (name(driver), name(module));
                devices.push(VitalDevice { path: path.into(), driver, module, role: role.into() });
            }
            Some(("unknown", why)) => return Err(why),
            // A tool's complaint means that a part of the walk is missing.
            _ => return Err(line),
        }
    }
    Ok(devices)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::probe::Snapshot;

    fn listed(listing: &str) -> Result<Vec<VitalDevice>, Refusal> {
        of(&HostState::new(&Snapshot::default().with_output(KEY, 0, listing)))
    }

    #[test]
    fn a_device_has_the_role_that_stands_before_it() {
        let listing =
            "role SSH's NIC eth0\nrole the disk of /\ndevice ahci - /sys/devices/pci0000:00/0000:00:1f.2\n";
        let path = "/sys/devices/pci0000:00/0000:00:1f.2".into();
        let controller =
            VitalDevice { path, driver: Some("ahci".into()), module: None, role: "the disk of /".into() };
        assert_eq!(listed(listing), Ok(vec![controller]));
    }

    #[test]
    fn a_list_with_a_gap_is_no_list() {
        for listing in ["unknown it has no ip command", "role the disk of /\nsh: sort: not found"] {
            assert_eq!(listed(listing).unwrap_err().code, ReasonCode::Unreadable);
        }
        assert_eq!(of(&HostState::new(&Snapshot::default())).unwrap_err().code, ReasonCode::Unreadable);
    }
}
