//! Finds the sysctls that a playbook must name, default or not, because its write to another would change them.

use crate::analysis::diff::Profile;
use crate::base::glob;
use crate::mechanism::kernel_file::{path_of_key, resets, table};
use crate::mechanism::shared::observation::{Area, Observed, SettingKey};

/// The patterns of the files that a write to this sysctl sets, each with the value that they get.
pub fn of_sysctl(name: &str, value: &str) -> Vec<(String, String)> {
    let path = path_of_key(name);
    let path = table::canonical(&path);
    // Of two files that zero each other, only the one in force is captured.
    if table::row(&path).zeroes.is_some() {
        return vec![];
    }
    resets::of(&path, value).into_iter().filter_map(|reset| Some((reset.pattern, reset.value?))).collect()
}

/// What writing a host's own sysctls would do to its others.
pub struct Overwrites<'a> {
    profile: &'a Profile,
    resets: Vec<(String, String)>,
}

impl<'a> Overwrites<'a> {
    /// With `other`, only the sysctls that differ from that host's are written.
    pub fn of(profile: &'a Profile, other: Option<&Profile>) -> Self {
        let mut resets = vec![];
        for (area, key) in profile.keys().filter(|(area, _)| *area == Area::Sysctl) {
            let state = profile.state(area, key);
            if let Some(Observed::Value(value)) = &state
                && other.is_none_or(|other| other.state(area, key) != state)
            {
                resets.extend(of_sysctl(&key.name, value));
            }
        }
        Self { profile, resets }
    }

    /// Whether those writes would give the setting another value than it has.
    pub fn would_change(&self, area: Area, key: &SettingKey) -> bool {
        if !matches!(area, Area::Sysctl | Area::Nic) {
            return false;
        }
        let Some(Observed::Value(own)) = self.profile.state(area, key) else { return false };
        // A NIC's key has `*` for its name, which only a pattern for every interface matches.
        let path = path_of_key(&key.name);
        self.resets.iter().any(|(pattern, value)| *value != own && glob::matches_path(pattern, &path))
    }
}
