//! Chooses the section and key under which `capture` writes each value.

use super::document::{CapturedSetting, PlaybookPath};
use crate::analysis::diff::Profile;
use crate::base::glob::{self, matches_any};
use crate::boot::Edit;
use crate::mechanism::HostState;
use crate::mechanism::kernel_file::{idle_state_name, module_parameter, sysctl_key, table};
use crate::mechanism::shared::nic::Driver;
use crate::mechanism::shared::observation::{Area, HARDWARE_LIMIT, Observation, Observed, Place, SettingKey};

/// Writable files that a playbook should not set: locks that do not open again, and shares of a captured total.
const UNSETTABLE: &str = "/proc/sys/kernel/usermodehelper/* /proc/sys/net/vsock/child_ns_mode /sys/module/apparmor/* \
    /sys/module/module/*/sig_enforce /sys/devices/system/node/* /sys/block/*/rotational /sys/kernel/security/*";
/// The files of a disk's queue that the `disk` section has keys for.
const DISK_KEYS: &str =
    "scheduler add_random iostats max_sectors_kb nomerges nr_requests read_ahead_kb rq_affinity wbt_lat_usec";
/// Those that are set by their paths. The rest tell the kernel what the device can do, as `write_cache` does, and
/// another device's answer could cost data.
const OTHER_DISK_FILES: &str = "io_timeout iostats_passthrough";
/// What the kernel shows where nothing can be set.
const NO_VALUE: [&str; 4] = ["(null)", "notsupported", "notimplemented", "n/a"];
/// Boot parameters that say where a host's console and crash dumps are. Those that booting depends on are left out too.
const OWN_BOOT_KEYS: &str = "console earlycon earlyprintk crashkernel fadump memmap video vga";

/// Chooses the playbook's key for each of a host's settings.
pub struct Chooser<'a> {
    pub profile: &'a Profile,
    pub host: HostState<'a>,
    /// The host that the playbook is for, if that is known. Devices go by its names.
    pub other: Option<&'a Profile>,
}

impl Chooser<'_> {
    pub fn subject(&self, area: Area, key: &SettingKey) -> String {
        let device = self.profile.device_name(area, &key.device).unwrap_or(&key.device);
        let words = [&area.word(), device, &key.name];
        words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// Whether a whole capture can do without it: a new host would come to the same value by itself.
    pub fn comes_by_itself(&self, area: Area, key: &SettingKey) -> bool {
        let Some(entry) = self.profile.entry(area, key) else { return true };
        let for_new_nics = SettingKey::new("", &key.name.replace(".*.", ".default."));
        let inherited = self.profile.entry(Area::Sysctl, &for_new_nics).filter(|_| area == Area::Nic);
        // Another processor has other limits.
        let is_unlimited = matches!(&entry.state, Observed::Value(value) if value == HARDWARE_LIMIT);
        entry.follows_memory || is_unlimited || inherited.is_some_and(|default| default.state == entry.state)
    }

    /// The playbook's entries for one setting. Empty if no playbook should set it.
    pub fn items(&self, area: Area, key: &SettingKey) -> Vec<CapturedSetting> {
        let own_name = self.profile.device_name(area, &key.device);
        let name = self.other.and_then(|other| other.device_name(area, &key.device)).or(own_name);
        let entry = self.profile.entry(area, key);
        let (place, is_approximate) = match entry.map(|entry| &entry.place) {
            // It is worth having only where the other host is known to be further off.
            Some(Place::Nearest(place)) if self.other.is_some() => (Some(&**place), true),
            place => (place, false),
        };
        let targets = match place {
            _ if area == Area::Cmdline => self.boot_targets(key, entry),
            Some(Place::Item { section, item }) => vec![(PlaybookPath::List(vec![section]), item.clone())],
            _ if self.other.is_some_and(|other| other.entry(area, key).is_none()) => vec![],
            Some(Place::Keys { keys, value }) => vec![(PlaybookPath::keys(keys), value.clone())],
            Some(Place::Word { path, word }) => vec![(PlaybookPath::Word(vec!["sysfs", path]), word.clone())],
            Some(Place::DeviceRule { section, keys, value }) => {
                let name = name.unwrap_or_default().into();
                vec![(PlaybookPath::Device { section, name, keys: keys.clone() }, value.clone())]
            }
            Some(Place::Files { pattern, each }) => {
                self.file_targets(pattern.as_deref(), each, own_name.zip(name))
            }
            _ => vec![],
        };
        // Another host may have no device of this name, and so may the source if the name is the other's.
        let is_optional = name.is_some() && (self.other.is_none() || name != own_name);
        let tuning = match name {
            Some(name) if area == Area::Disk || self.is_hardware(own_name.unwrap_or(name)) => {
                format!("{} {name} ({})", area.word(), key.device)
            }
            Some(name) => format!("{} {name}", area.word()),
            None => area.word(),
        };
        let subject = self.subject(area, key);
        let item = |(target, value)| CapturedSetting {
            area,
            tuning: tuning.clone(),
            is_optional,
            subject: subject.clone(),
            target,
            value,
            is_approximate,
            is_default: false,
        };
        targets.into_iter().map(item).collect()
    }

    fn is_hardware(&self, nic: &str) -> bool {
        self.host.nic(nic).is_some_and(|nic| Driver::of(nic, self.host.snapshot).is_on_a_bus())
    }

    fn boot_targets(&self, key: &SettingKey, own: Option<&Observation>) -> Vec<(PlaybookPath, String)> {
        if matches_any(OWN_BOOT_KEYS, &key.name) || Edit::Present(key.name.clone()).is_critical() {
            return vec![];
        }
        let tokens = |entry: Option<&Observation>| match entry.map(|entry| &entry.place) {
            Some(Place::Tokens(tokens)) => tokens.clone(),
            _ => vec![],
        };
        let (present, mut absent) =
            (tokens(own), tokens(self.other.and_then(|it| it.entry(Area::Cmdline, key))));
        // A bare key would drop every value, and a count of huge pages goes with its size.
        let is_replaced = |token: &str| !token.contains('=') || token.starts_with("hugepages=");
        absent.retain(|token| present.is_empty() || !(present.contains(token) || is_replaced(token)));
        let lists =
            [("present", present), ("absent", absent)].into_iter().filter(|(_, tokens)| !tokens.is_empty());
        lists.map(|(list, tokens)| (PlaybookPath::List(vec!["cmdline", list]), tokens.join(" "))).collect()
    }

    /// The playbook's entries for kernel files. `names` are a device's name on this host and its name in the
    /// playbook.
    fn file_targets(
        &self,
        pattern: Option<&str>,
        each: &[(String, String)],
        names: Option<(&str, &str)>,
    ) -> Vec<(PlaybookPath, String)> {
        let is_root = self.host.was_read_as_root();
        let is_unsettable = |(path, value): &(String, String)| {
            self.host.snapshot.read_only.contains(path)
                || (is_root && self.host.snapshot.refused.contains(path))
                || table::is_one_way(path, value)
                || (table::row(path).zeroes.is_some() && value == "0")
                || NO_VALUE.contains(&value.as_str())
                || matches_any(UNSETTABLE, path)
                || queue_file(path).is_some_and(|(_, file)| {
                    !matches_any(DISK_KEYS, file) && !matches_any(OTHER_DISK_FILES, file)
                })
        };
        let Some((first, value)) = each.first().filter(|_| !each.iter().any(is_unsettable)) else {
            return vec![];
        };
        let renamed = |path: &str| match names {
            Some((own, name)) => path.replacen(&format!("/{own}/"), &format!("/{name}/"), 1),
            None => path.into(),
        };
        if each.iter().any(|(_, other)| other != value) {
            return each.iter().map(|(path, value)| (file_target(&renamed(path)), value.clone())).collect();
        }
        match idle_state_name(first, self.host.snapshot) {
            Some(state) => vec![(
                PlaybookPath::keys(&["idle", "states", state]),
                if value == "0" { "on" } else { "off" }.into(),
            )],
            None => vec![(file_target(&renamed(pattern.unwrap_or(first))), value.clone())],
        }
    }
}

/// The disk and the name of a file that is directly in a disk's queue.
fn queue_file(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix("/sys/block/")?.split_once("/queue/").filter(|(_, file)| !file.contains('/'))
}

fn file_target(path: &str) -> PlaybookPath {
    // A section's key sets the file of every CPU, so it cannot stand for that of one.
    let is_for_all = glob::is_pattern(path) || !glob::is_pattern(table::row(path).pattern);
    if let Some(key) = path.strip_prefix("/proc/sys/") {
        PlaybookPath::keys(&["sysctl", &sysctl_key(key)])
    } else if let Some((module, parameter)) = module_parameter(path) {
        PlaybookPath::keys(&["modules", module, parameter])
    } else if let Some((name, key)) = queue_file(path).filter(|(_, file)| matches_any(DISK_KEYS, file)) {
        PlaybookPath::Device { section: "disk", name: name.into(), keys: vec![key.into()] }
    } else if let Some(keys) = table::row(path).playbook_key.filter(|_| is_for_all) {
        PlaybookPath::keys(&keys)
    } else {
        PlaybookPath::keys(&["sysfs", path])
    }
}
