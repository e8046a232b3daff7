//! NetworkManager's connection profiles. nm-settings-keyfile(5)

use std::rc::Rc;

use crate::base::glob;
use crate::facts::Nic;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::{Setter, drop_ins};
use crate::mechanism::shared::host::HostState;
use crate::mechanism::shared::nic::network_manager_is_off;

/// The lines of a host's profiles. There are none if NetworkManager does not start.
pub struct Profiles(pub ConfigLines);

#[derive(Clone, Copy)]
pub struct ConnectionProfile<'l> {
    path: &'l str,
    text: &'l str,
}

/// Whether NetworkManager passes over this file. nm-keyfile.c, nm_keyfile_utils_ignore_filename
pub fn is_ignored(path: &str) -> bool {
    let is_temporary =
        |(_, ending): (_, &str)| ending.len() == 6 && ending.bytes().all(|b| b.is_ascii_alphanumeric());
    path.ends_with('~') || path.rsplit_once('.').is_some_and(is_temporary)
}

impl Profiles {
    pub fn of(host: &HostState) -> Rc<Self> {
        host.parsed(|| {
            let output =
                host.snapshot.output("links in NetworkManager").filter(|_| !network_manager_is_off(host));
            Self(ConfigLines::parse(output.map_or("", |output| &output.text)))
        })
    }

    /// The profiles that may be activated on this NIC at boot.
    pub fn of_nic(&self, nic: &Nic) -> impl Iterator<Item = (Applies, ConnectionProfile<'_>)> {
        let files = self.0.files.iter().filter(|(path, _)| !is_ignored(path));
        let profiles = files.map(|(path, text)| ConnectionProfile { path, text });
        profiles.filter_map(move |profile| Some((profile.applies(nic)?, profile)))
    }
}

impl<'l> ConnectionProfile<'l> {
    /// The section, key and value of each line.
    pub fn lines(self) -> impl Iterator<Item = (&'l str, &'l str, &'l str)> {
        drop_ins::ini(self.text)
    }

    pub fn get(self, section: &str, key: &str) -> Option<&'l str> {
        self.lines().filter(|line| (line.0, line.1) == (section, key)).map(|(.., value)| value).last()
    }

    pub fn has_section(self, name: &str) -> bool {
        self.text.lines().any(|line| line.trim() == format!("[{name}]"))
    }

    pub fn setter(self, value: &str) -> Setter {
        Setter::new(value, &format!("NetworkManager's profile {}", self.path))
    }

    fn applies(self, nic: &Nic) -> Option<Applies> {
        let mut conditions = vec![];
        for line in self.lines() {
            match line {
                ("connection", "autoconnect", "false") => return None,
                ("connection", "interface-name", name) => conditions.push(Some(name == nic.name)),
                ("match", "interface-name", patterns) if !patterns.contains(['!', '&', '|']) => {
                    conditions
                        .push(Some(patterns.split(';').any(|pattern| glob::matches(pattern, &nic.name))));
                }
                (_, "mac-address", mac) => conditions.push(Some(nic.mac == Some(mac.to_ascii_lowercase()))),
                _ => {}
            }
        }
        // Of the profiles in /run, only netplan's are sure to be made again at the next boot.
        let is_temporary = self.path.starts_with("/run/") && !self.path.contains("/netplan-");
        if conditions.is_empty() || is_temporary {
            conditions.push(None);
        }
        Applies::given(conditions)
    }
}
