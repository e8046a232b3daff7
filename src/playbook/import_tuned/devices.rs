//! Which devices a section gets. Each device goes to the first section of a plugin that matches it, and to no
//! other. Source: tuned/plugins/base.py, assign_free_devices.

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::glob;
use crate::tuned::{Devices, TunedVariables, Unit};

pub const PLUGINS: [&str; 8] = ["audio", "cpu", "disk", "net", "scsi_host", "uncore", "usb", "video"];
const MAX_PATTERNS: usize = 1024;

impl Devices {
    /// These devices without those that `earlier` takes. `None` if no patterns can express that.
    fn less(mut self, earlier: &Self) -> Option<Self> {
        let is_spared = |name: &String| covers_any(&earlier.except, name);
        if self.names.iter().all(|name| is_spared(name) || !overlaps_any(&earlier.names, name)) {
            return Some(self);
        }
        if earlier.except.is_empty() {
            self.except.extend(earlier.names.iter().cloned());
        } else if earlier.names == ["*"] && earlier.except.iter().all(|name| covers_any(&self.names, name)) {
            self.names = earlier.except.clone();
        } else {
            return None;
        }
        Some(self)
    }

    fn simplified(mut self) -> Self {
        self.names.retain(|name| !covers_any(&self.except, name));
        self.except.retain(|name| overlaps_any(&self.names, name));
        self
    }
}

fn covers_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| glob::covers(pattern, name))
}

/// Whether some device might match both `name` and one of `patterns`. In doubt, true.
fn overlaps_any(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| match (glob::is_pattern(pattern), glob::is_pattern(name)) {
        (_, false) => glob::matches(pattern, name),
        (false, _) => glob::matches(name, pattern),
        _ => {
            let (a, b) = (glob::literal_prefix(pattern), glob::literal_prefix(name));
            a.starts_with(b) || b.starts_with(a)
        }
    })
}

/// The sections so far, each with its devices if those are the same on every host.
#[derive(Default)]
pub struct DeviceAssignments<'u>(Vec<(&'u Unit, Option<Devices>)>);

impl<'u> DeviceAssignments<'u> {
    /// The devices that a section gets. `is_certain` is false for a section that only some hosts use.
    pub fn assign(
        &mut self,
        unit: &'u Unit,
        is_certain: bool,
        variables: &TunedVariables,
        notes: &mut Diagnostics,
    ) -> Result<Devices, String> {
        if !PLUGINS.contains(&unit.plugin()) {
            return Ok(Devices::parse("*"));
        }
        let asked = asked_for(unit, variables);
        let assigned = asked.clone().and_then(|devices| self.left_of(devices, unit, notes));
        self.0.push((unit, asked.ok().filter(|_| is_certain)));
        assigned
    }

    fn left_of(&self, mut devices: Devices, unit: &Unit, notes: &mut Diagnostics) -> Result<Devices, String> {
        for (earlier, taken) in self.0.iter().filter(|(earlier, _)| earlier.plugin() == unit.plugin()) {
            let (name, earlier) = (&unit.name, &earlier.name);
            let Some(taken) = taken else {
                let note = format!(
                    "TuneD skips [{name}] for the devices that [{earlier}] gets; the playbook does not"
                );
                notes.push(Diagnostic::warning(note).at(&unit.origin));
                continue;
            };
            let unclear = || format!("no pattern names the devices that [{earlier}] leaves for it");
            devices = devices.less(taken).ok_or_else(unclear)?.simplified();
            if devices.names.is_empty() {
                return Err(format!("TuneD does not apply it either, as [{earlier}] takes all its devices"));
            }
        }
        Ok(devices)
    }
}

fn asked_for(unit: &Unit, variables: &TunedVariables) -> Result<Devices, String> {
    if unit.control("devices_udev_regex").is_some() {
        return Err("its section picks devices with `devices_udev_regex`".into());
    }
    let devices = Devices::parse(&variables.expand(unit.control("devices").map_or("*", |list| &list.text))?);
    if devices.names.len() + devices.except.len() > MAX_PATTERNS {
        return Err(format!("its section lists more devices than the limit of {MAX_PATTERNS}"));
    }
    Some(devices.simplified())
        .filter(|left| !left.names.is_empty())
        .ok_or("its section excludes every device".into())
}
