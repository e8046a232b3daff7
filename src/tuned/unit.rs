//! A section of a profile, and how a later one of its name is merged into it. tuned/profiles/{unit,merger}.py

use indexmap::IndexMap;

use crate::base::diagnostic::Origin;

/// The options that say how a section is used, whatever its plugin.
const CONTROLS: [&str; 10] = [
    "type",
    "enabled",
    "replace",
    "drop",
    "prepend",
    "priority",
    "devices",
    "devices_udev_regex",
    "cpuinfo_regex",
    "uname_regex",
];

/// The value of one option in a profile, and its place in the file.
pub struct TunedOption {
    pub text: String,
    pub origin: Origin,
    /// An include that cannot be followed comes after it, and may change it.
    pub may_be_overridden: bool,
}

/// A section: one use of a plugin.
pub struct Unit {
    pub name: String,
    pub origin: Origin,
    pub options: IndexMap<String, TunedOption>,
    controls: IndexMap<String, TunedOption>,
}

impl Unit {
    pub(super) fn new(
        name: String,
        origin: Origin,
        all: impl Iterator<Item = (String, TunedOption)>,
    ) -> Self {
        let (controls, options) = all.partition(|(key, _)| CONTROLS.contains(&key.as_str()));
        Self { name, origin, options, controls }
    }

    pub fn control(&self, key: &str) -> Option<&TunedOption> {
        self.controls.get(key)
    }

    pub fn plugin(&self) -> &str {
        self.control("type").map_or(&self.name, |plugin| &plugin.text)
    }

    pub fn is_conditional(&self) -> bool {
        self.control("cpuinfo_regex").or(self.control("uname_regex")).is_some()
    }

    pub(super) fn flag(&self, key: &str) -> Option<bool> {
        self.control(key).map(|flag| ["True", "true", "1"].contains(&flag.text.as_str()))
    }

    pub(super) fn merge(&mut self, mut newer: Self) {
        if newer.flag("replace") == Some(true) {
            *self = newer;
            return;
        }
        for key in newer.control("drop").iter().flat_map(|keys| keys.text.split([',', ';'])) {
            self.options.shift_remove(key.trim());
        }
        // These go back to their defaults if the newer section does not repeat them.
        self.controls.retain(|key, _| !["type", "enabled", "devices"].contains(&key.as_str()));
        // New variables go first. One that is defined again keeps its place.
        if newer.flag("prepend") == Some(true) && newer.plugin() == "variables" {
            let (known, new) = newer.options.into_iter().partition(|(key, _)| self.options.contains_key(key));
            let older = std::mem::replace(&mut self.options, new);
            self.options.extend(older);
            newer.options = known;
        }
        // TuneD runs the script of every included profile, so keep the older one under another key.
        if let Some(script) = self.options.get("script").filter(|_| newer.options.contains_key("script")) {
            let key = format!("script of {}", script.origin.file);
            let script = self.options.shift_remove("script");
            self.options.extend(script.map(|script| (key, script)));
        }
        self.controls.extend(newer.controls);
        self.options.extend(newer.options);
    }
}
