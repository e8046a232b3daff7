//! What each plugin's options become. tuned/plugins/

mod bootloader;
mod hardware;
mod kernel;
mod pairs;

use serde_json::{Value, json};

pub use pairs::Pairs;

use super::playbook::{self, Item};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::tuned::values::unquoted;
use crate::tuned::{Devices, TunedOption, TunedVariables, Unit};

/// What an option becomes, or why it is left out.
type Converted = Result<Vec<Item>, String>;

const NO_EQUIVALENT: &str = "kerntune has no such setting";

/// Converts the options of one section of a profile.
pub struct Converter<'a> {
    pub unit: &'a Unit,
    /// All the sections of the profile.
    pub units: &'a [Unit],
    pub variables: &'a TunedVariables,
    pub pairs: &'a Pairs<'a>,
    pub notes: &'a mut Diagnostics,
    pub items: Vec<Item>,
}

impl Converter<'_> {
    pub fn convert(&mut self, devices: &Devices) {
        let unit = self.unit;
        if unit.options.is_empty()
            && !["sysctl", "sysfs", "vm", "modules", "bootloader"].contains(&unit.plugin())
        {
            let note = format!("left out [{}]: what TuneD does with no options needs its daemon", unit.name);
            self.notes.push(Diagnostic::warning(note).at(&unit.origin));
        }
        if unit.plugin() == "bootloader" {
            return bootloader::convert(self);
        }
        for (key, setting) in &unit.options {
            match self.option(key, setting, devices) {
                Ok(items) => self.add(items, key, setting),
                Err(why) => self.leave_out(key, setting, &why),
            }
        }
    }

    fn option(&mut self, key: &str, setting: &TunedOption, devices: &Devices) -> Converted {
        if self.unit.plugin() == "script" || ["script_pre", "script_post"].contains(&key) {
            return Err("kerntune runs no script; read it for settings to add".into());
        }
        if !self.pairs.is_needed(setting)? {
            return Ok(vec![]);
        }
        let (variables, mut changes) = (self.variables, vec![]);
        let value = || variables.expand(&setting.text).map(|text| unquoted(&text).replace('\n', " "));
        let converted = match self.unit.plugin() {
            "sysctl" => kernel::sysctl(key, &value()?, &mut changes),
            "sysfs" => kernel::sysfs(&variables.expand(key)?, &value()?),
            "vm" => kernel::vm(key, &value()?, bootloader::sets_thp(self.units, variables), &mut changes),
            "acpi" if key == "platform_profile" => hardware::platform_profile(&value()?, &mut changes),
            "scheduler" => kernel::scheduler(key, value),
            "selinux" if key == "avc_cache_threshold" => {
                kernel::sysfs("/sys/fs/selinux/avc/cache_threshold", &value()?)
            }
            "modules" => kernel::modules(&variables.expand(key)?, &value()?, &mut changes),
            "cpu" => hardware::cpu(key, &value()?, devices, &mut changes),
            "disk" => hardware::disk(key, &value()?, devices),
            "net" => hardware::net(key, &value()?, devices),
            plugin => Err(format!("kerntune has nothing like the {plugin} plugin")),
        };
        for change in changes.into_iter().filter(|_| converted.is_ok()) {
            let note = format!("changed [{}] {key}: {change}", self.unit.name);
            self.notes.push(Diagnostic::warning(note).at(&setting.origin));
        }
        converted
    }

    /// Adds the items that are valid in a playbook, and notes the others as left out.
    fn add(&mut self, items: Vec<Item>, what: &str, setting: &TunedOption) {
        for item in items {
            match playbook::check(&item.sections) {
                Ok(()) => self.items.push(item),
                Err(why) => self.leave_out(what, setting, &why),
            }
        }
    }

    pub fn leave_out(&mut self, what: &str, setting: &TunedOption, why: &str) {
        let note = format!("left out [{}] {what}: {why}", self.unit.name);
        self.notes.push(Diagnostic::warning(note).at(&setting.origin));
    }
}

fn always(sections: Value) -> Item {
    Item { when: None, sections }
}

/// `>N` only raises a value, and `<N` only lowers it. base.py, _process_assignment_modifiers
fn bounded(value: &str) -> Value {
    match value.split_at_checked(1) {
        Some((">", bound)) => json!({ "at_least": bound.trim() }),
        Some(("<", bound)) => json!({ "at_most": bound.trim() }),
        _ => value.into(),
    }
}
