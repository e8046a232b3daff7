//! TuneD, which applies its active profile late in the boot.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::tuned_conf::Conf;
use super::{BootSetters, Setter};
use crate::base::glob;
use crate::mechanism::shared::host::HostState;
use crate::mechanism::shared::syntax::current;
use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::shell::Library;

static TUNED: Library = Library { source: include_str!("tuned.sh"), needs: &[&PROBE] };

/// In order of priority. The `profiles` level came with TuneD 2.23.
pub const DIRECTORIES: [&str; 4] =
    ["/etc/tuned/profiles", "/etc/tuned", "/usr/lib/tuned/profiles", "/usr/lib/tuned"];

/// One option of a profile.
pub struct ProfileOption {
    pub plugin: String,
    pub key: String,
    pub value: String,
    /// Its section picks devices or machines, so it may not apply.
    is_conditional: bool,
}

/// The profile that TuneD runs with, and all that it includes.
pub struct ActiveProfile {
    /// `TuneD's profile NAME`
    pub title: String,
    /// Later ones win.
    pub options: Vec<ProfileOption>,
    /// TuneD applies sysctl.d again after its own sysctls, which lets kerntune's file win.
    reapplies_sysctl: bool,
    /// Patterns of the keys that it does not apply again.
    not_reapplied: Vec<String>,
}

pub fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "y", "t"].contains(&value.to_ascii_lowercase().as_str())
}

pub fn query() -> Query {
    Query::Call(TUNED.call_bare("kt_probe_tuned"))
}

impl ActiveProfile {
    fn read(snapshot: &Snapshot) -> Option<Self> {
        let name = snapshot.value("/etc/tuned/active_profile")?;
        let main = Conf::parse(snapshot.value("/etc/tuned/tuned-main.conf").unwrap_or_default());
        let excluded = main.get("", "reapply_sysctl_exclude").unwrap_or_default().split([',', ';']);
        let mut active = Self {
            title: format!("TuneD's profile {name}"),
            options: vec![],
            reapplies_sysctl: main.get("", "reapply_sysctl").is_none_or(is_on),
            not_reapplied: excluded.map(|key| key.trim().replace('/', ".")).collect(),
        };
        let mut loaded = BTreeSet::new();
        name.split_whitespace().for_each(|profile| active.load(profile, snapshot, &mut loaded));
        Some(active)
    }

    /// Whether TuneD applies sysctl.d again for this key. tuned/plugins/plugin_sysctl.py, _apply_system_sysctl
    fn reapplies(&self, key: &str) -> bool {
        self.reapplies_sysctl
            && !self.not_reapplied.iter().any(|pattern| glob::matches(pattern, key))
            && self.options.iter().any(|option| option.plugin == "sysctl")
    }

    /// Loads a profile after its includes. Each file is loaded once, since a profile may include the one that it
    /// masks.
    fn load(&mut self, profile: &str, snapshot: &Snapshot, loaded: &mut BTreeSet<String>) {
        let mut paths = DIRECTORIES.iter().map(|directory| format!("{directory}/{profile}/tuned.conf"));
        let path = paths.find(|path| snapshot.exists(path) && loaded.insert(path.clone()));
        let Some(text) = path.and_then(|path| snapshot.value(&path)) else { return };
        let conf = Conf::parse(text);
        let option = |section: &str, key: &str| conf.get(section, key);
        for included in option("main", "include").unwrap_or_default().split([',', ';']) {
            self.load(included.trim().trim_start_matches('-'), snapshot, loaded);
        }
        for (section, key, value) in conf.options() {
            let conditions = ["devices", "devices_udev_regex", "cpuinfo_regex", "uname_regex"];
            self.options.push(ProfileOption {
                plugin: option(section, "type").unwrap_or(section).into(),
                key: key.into(),
                value: value.trim_matches(['"', '\'']).into(),
                is_conditional: conditions.iter().any(|condition| option(section, condition).is_some()),
            });
        }
    }
}

pub fn active_profile(host: &HostState) -> Rc<Option<ActiveProfile>> {
    host.parsed(|| ActiveProfile::read(host.snapshot))
}

/// Adds TuneD to a knob's setters. `value_of` gives the value that an option sets the knob to, if it does, and
/// `sysctl` is the knob's key if it has one.
pub fn add_to(
    setters: &mut BootSetters,
    sysctl: Option<&str>,
    host: &HostState,
    value_of: impl Fn(&ProfileOption) -> Option<&str>,
) {
    let profile = active_profile(host);
    let Some(profile) = profile.as_ref() else { return };
    let (by, reapplies) = (&profile.title, sysctl.is_some_and(|key| profile.reapplies(key)));
    if let Some(last) = setters.on_reload.take_if(|_| reapplies) {
        setters.after = Some(Setter::new(&last.value, &format!("{}, which TuneD applies,", last.by)));
    }
    let found = profile.options.iter().rev().find_map(|option| Some((option, value_of(option)?)));
    let Some((option, value)) = found else { return };
    let setter = Setter::new(&current(value), by);
    if option.is_conditional || value.contains(['$', '|', '>', '<', '%']) {
        setters.warnings.push(format!("{by} may set it too, to {value}."));
    } else if option.plugin == "sysctl" && reapplies {
        setters.warnings.push(format!("{by} sets it to {value}, then applies sysctl.d again, which wins."));
        setters.before.get_or_insert(setter);
    } else {
        setters.after = Some(setter);
    }
}
