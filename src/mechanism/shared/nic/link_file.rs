//! systemd's .link files, which udev applies to a NIC before it runs kerntune's rule. systemd.link(5)

use super::address;
use super::driver::Driver;
use crate::base::glob;
use crate::facts::Nic;
use crate::mechanism::shared::boot_setters::{Setter, drop_ins};
use crate::script::probe::{Query, Snapshot};

const LINK_FILES: &str = "systemd/network/*.link";

pub fn queries() -> Vec<Query> {
    drop_ins::queries(LINK_FILES)
}

/// The value that `key` has for this NIC. Only the first file that matches applies, and a file with a condition
/// that cannot be tested is passed over.
pub fn setter(nic: &Nic, key: &str, snapshot: &Snapshot) -> Option<Setter> {
    let holds = |(_, condition, patterns): (&str, &str, &str)| {
        patterns.split_whitespace().any(|pattern| matches(condition, pattern, nic, snapshot) == Some(true))
    };
    let applies = |text| drop_ins::ini(text).filter(|(section, ..)| *section == "Match").all(holds);
    let (file, text) =
        drop_ins::read(LINK_FILES, snapshot).ok()?.into_iter().find(|(_, text)| applies(text))?;
    let (.., value) =
        drop_ins::ini(text).filter(|&(section, name, _)| (section, name) == ("Link", key)).last()?;
    Some(Setter::new(value, file))
}

/// Whether a pattern in a `[Match]` section fits the NIC. `None` for a condition that cannot be tested.
pub fn matches(condition: &str, pattern: &str, nic: &Nic, snapshot: &Snapshot) -> Option<bool> {
    match condition {
        "Name" | "OriginalName" => Some(glob::matches(pattern, &nic.name)),
        "Driver" => {
            let driver = Driver::of(nic, snapshot);
            driver.name().map(|_| driver.has_name(pattern))
        }
        "MACAddress" | "PermanentMACAddress" => {
            Some(address::own(nic, snapshot) == Some(pattern.to_ascii_lowercase()))
        }
        _ => None,
    }
}
