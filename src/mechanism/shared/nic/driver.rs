//! A NIC's driver. `kt_has_driver` in select.sh applies the same rule on a host.

use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::facts::Nic;
use crate::mechanism::shared::host::HostState;
use crate::script::probe::{Snapshot, not_in_snapshot};

/// A driver has up to two names, and either selects it. Sysfs gives `igb` or `bond`, which `facts` prints.
/// `ethtool -i` gives `igb` or `bonding`, and also names what sysfs does not, such as `veth`.
#[derive(Clone, Copy)]
pub struct Driver<'h> {
    nic: &'h Nic,
    snapshot: &'h Snapshot,
}

impl<'h> Driver<'h> {
    pub fn of(nic: &'h Nic, snapshot: &'h Snapshot) -> Self {
        Self { nic, snapshot }
    }

    /// The name that tables of drivers' quirks go by: sysfs's, or else ethtool's.
    pub fn name(self) -> Option<&'h str> {
        self.names().next()
    }

    /// Whether the NIC is a device on a bus, rather than a veth, a bridge or the like.
    pub fn is_on_a_bus(self) -> bool {
        self.snapshot.link(&format!("/sys/class/net/{}/device/driver", self.nic.name)).is_some()
    }

    pub fn has_name(self, pattern: &str) -> bool {
        self.names().any(|name| glob::matches(pattern, name))
    }

    /// Whether one of `patterns` selects the driver. Fails if only ethtool could tell, and it did not answer.
    pub fn is_among(self, patterns: &[String], host: &HostState) -> Result<bool, Refusal> {
        if patterns.iter().any(|pattern| self.has_name(pattern)) {
            return Ok(true);
        }
        let Err(why) = self.name_in_ethtool() else { return Ok(false) };
        // ethtool is not needed if sysfs names this NIC's driver, or if each pattern is the driver of a device on a
        // bus: such a driver has no virtual interfaces.
        let drivers = host.nics().iter().map(|nic| Driver::of(nic, self.snapshot));
        let is_bus_driver =
            |name: &String| drivers.clone().any(|it| it.is_on_a_bus() && it.name() == Some(name));
        if self.is_on_a_bus() || patterns.iter().all(is_bus_driver) {
            return Ok(false);
        }
        Err(ReasonCode::Unreadable.because(format!("cannot tell the driver of {}: {why}", self.nic.name)))
    }

    pub fn names(self) -> impl Iterator<Item = &'h str> {
        let in_ethtool = std::iter::once_with(move || self.name_in_ethtool().ok().flatten()).flatten();
        self.nic.driver.as_deref().into_iter().chain(in_ethtool)
    }

    fn name_in_ethtool(self) -> Result<Option<&'h str>, String> {
        let command = format!("ethtool -i {}", self.nic.name);
        let output =
            self.snapshot.output(&command).ok_or_else(|| not_in_snapshot(&format!("`{command}`")))?;
        match output.status {
            0 => Ok(output.text.lines().find_map(|line| line.strip_prefix("driver: ")?.split(' ').next())),
            127 => Err("ethtool is not installed".into()),
            // The loopback device has no driver, and a container's veth may be gone by the time it is asked.
            _ if ["not supported", "No such device"].iter().any(|error| output.text.contains(error)) => {
                Ok(None)
            }
            _ => Err(format!("`{command}` failed: {}", output.text.trim())),
        }
    }
}
