//! NetworkManager's connection profiles. nm-settings-keyfile(5)

use super::assignment::{Applies, LinkAssignment};
use crate::base::glob;
use crate::facts::Nic;
use crate::mechanism::link::attribute::LinkAttribute;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::{Setter, drop_ins};

pub fn assignments(lines: &ConfigLines, nic: &Nic, attribute: LinkAttribute) -> Vec<LinkAssignment> {
    lines.files.iter().filter_map(|(path, text)| assignment(path, text, nic, attribute)).collect()
}

fn assignment(path: &str, text: &str, nic: &Nic, attribute: LinkAttribute) -> Option<LinkAssignment> {
    let (mut value, mut conditions) = (None, vec![]);
    for line in drop_ins::ini(text) {
        match (line, attribute) {
            (("connection", "autoconnect", "false"), _) => return None,
            (("connection", "interface-name", name), _) => conditions.push(Some(name == nic.name)),
            (("match", "interface-name", patterns), _) if !patterns.contains(['!', '&', '|']) => {
                conditions.push(Some(patterns.split(';').any(|pattern| glob::matches(pattern, &nic.name))));
            }
            ((_, "mac-address", mac), _) => conditions.push(Some(nic.mac == Some(mac.to_ascii_lowercase()))),
            // The MTU under `ipv6` is the protocol's own. 0 and -1 leave the link's value as it is.
            (("ipv6", ..) | (_, "mtu", "0") | (_, "tx-queue-length", "-1"), _) => {}
            ((_, "mtu", number), LinkAttribute::Mtu)
            | ((_, "tx-queue-length", number), LinkAttribute::Txqueuelen) => {
                value = Some(number);
            }
            _ => {}
        }
    }
    let applies = if conditions.is_empty() { Applies::Perhaps } else { Applies::given(conditions)? };
    Some((applies, Setter::new(value?, &format!("NetworkManager's profile {path}"))))
}
