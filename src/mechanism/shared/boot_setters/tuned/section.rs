//! A section of the active profile, with its variables expanded for the host.

use super::devices::DeviceChoice;
use super::writes::{TunedEffect, TunedWrite};
use crate::base::diagnostic::printable;
use crate::base::glob;
use crate::script::probe::Snapshot;
use crate::tuned::values::{normal_path, unquoted};
use crate::tuned::{TunedOption, TunedVariables, Unit};

/// TuneD's own profiles that have a script. At boot, none of these sets what kerntune can. profiles/*/script.sh
const SHIPPED: &str =
    "cpu-partitioning laptop-ac-powersave powersave realtime realtime-virtual-* spindown-disk";

/// One option of a section.
pub struct ActiveOption {
    pub key: String,
    /// `None` if it cannot be worked out.
    pub value: Option<String>,
    /// The file and line. A warning gives these and not the text, which may hold a command.
    place: String,
}

/// A section that applies on the host, or may.
pub struct ActiveSection {
    pub plugin: String,
    pub options: Vec<ActiveOption>,
    /// False if its `uname_regex` or `cpuinfo_regex` cannot be tried.
    pub is_certain: bool,
    /// `TuneD's profile NAME`
    pub title: String,
    pub(super) devices: DeviceChoice,
    /// The paths of the scripts that it runs, other than TuneD's own.
    pub(super) scripts: Vec<String>,
}

impl ActiveSection {
    pub(super) fn of(
        unit: &Unit,
        is_certain: bool,
        title: &str,
        variables: &TunedVariables,
        snapshot: &Snapshot,
    ) -> Self {
        let plugin = unit.plugin();
        let (mut options, mut scripts) = (vec![], vec![]);
        for (key, TunedOption { text, origin, may_be_overridden }) in &unit.options {
            if plugin == "script" || ["script_pre", "script_post"].contains(&key.as_str()) {
                let directory = origin.file.rsplit_once('/').map_or("", |(directory, _)| directory);
                let path = if text.starts_with('/') { text.clone() } else { format!("{directory}/{text}") };
                let path = printable(&normal_path(path.split_whitespace().next().unwrap_or_default()));
                scripts.extend(Some(path).filter(|path| !is_shipped(path)));
                continue;
            }
            let text = if plugin == "sysctl" { unquoted(text) } else { text };
            options.push(ActiveOption {
                key: if plugin == "sysfs" { normal_path(key) } else { key.clone() },
                value: variables.expand_defined(text).ok().filter(|_| !may_be_overridden),
                place: format!("{}:{}", origin.file, origin.line),
            });
        }
        let devices = DeviceChoice::of(unit, variables, snapshot);
        Self { plugin: plugin.into(), options, is_certain, title: title.into(), devices, scripts }
    }

    pub fn option(&self, key: &str) -> Option<&ActiveOption> {
        self.options.iter().find(|option| option.key == key)
    }

    /// What an option does to a knob. `reaches` is whether the section gets the knob's device, if that is known.
    /// `effect` reads the option's value, and gives `None` for one that leaves the knob alone.
    pub fn write(
        &self,
        option: &ActiveOption,
        reaches: Option<bool>,
        effect: impl FnOnce(&str) -> Option<TunedEffect>,
    ) -> Option<TunedWrite> {
        let effect = match &option.value {
            _ if reaches == Some(false) => return None,
            // TuneD writes a variable that is not defined as it stands, and the kernel refuses that.
            Some(value) if value.contains("${") => return None,
            Some(value) => effect(value)?,
            None => option.unknown(),
        };
        Some(TunedWrite { effect, by: self.title.clone(), is_certain: self.is_certain && reaches.is_some() })
    }

    /// The writes of a `[sysfs]` section to one file. tuned/plugins/plugin_sysfs.py
    pub fn sysfs_writes(
        &self,
        names_it: impl Fn(&str) -> bool,
        effect: impl Fn(&str) -> Option<TunedEffect>,
    ) -> Vec<TunedWrite> {
        let options = self.options.iter().filter(|option| self.plugin == "sysfs" && names_it(&option.key));
        options.filter_map(|option| self.write(option, Some(true), &effect)).collect()
    }
}

fn is_shipped(script: &str) -> bool {
    glob::matches("/usr/lib/tuned/*/script.sh", script)
        && script.rsplit('/').nth(1).is_some_and(|profile| glob::matches_any(SHIPPED, profile))
}

impl ActiveOption {
    pub fn unknown(&self) -> TunedEffect {
        TunedEffect::Unknown { place: self.place.clone() }
    }
}
