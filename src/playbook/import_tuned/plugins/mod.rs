//! What each plugin's options become. tuned/plugins/

mod bootloader;
mod hardware;
mod isolation;
mod kernel;
mod pairs;
mod power;
mod script;

use serde_json::{Value, json};

pub use isolation::ImportedIsolation;
pub use pairs::Pairs;

use super::conditions;
use super::host_cpus::{in_words, with_templates};
use super::tunings::Item;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::secret;
use crate::playbook::{Contents, imported};
use crate::tuned::values::unquoted;
use crate::tuned::{Devices, TunedOption, TunedVariables, Unit};

/// What an option becomes, or why it is left out.
type Converted = Result<Vec<Item>, String>;

const NO_EQUIVALENT: &str = "kerntune has no such setting";

/// Reads a profile's file. Gives `None` if it does not exist.
pub type ReadTunedFile<'a> = &'a dyn Fn(&std::path::Path) -> Result<Option<Contents>, Diagnostic>;

/// What a section's options mean together with the other sections.
pub struct WholeProfile<'a> {
    pub units: &'a [Unit],
    pub variables: &'a TunedVariables,
    pub pairs: Pairs<'a>,
    pub isolation: Result<Option<ImportedIsolation<'a>>, String>,
    pub read: ReadTunedFile<'a>,
}

/// Converts the options of one section of a profile.
pub struct Converter<'a> {
    pub unit: &'a Unit,
    pub profile: &'a WholeProfile<'a>,
    /// TuneD applies the host's sysctl files after this section.
    pub host_wins: bool,
    pub notes: &'a mut Diagnostics,
    pub items: Vec<Item>,
}

impl<'a> Converter<'a> {
    pub fn convert(&mut self, devices: &Devices) {
        let unit = self.unit;
        match unit.plugin() {
            "bootloader" => return bootloader::convert(self),
            "audio" => self.items.extend(power::audio_defaults(unit, devices)),
            "sysctl" | "sysfs" | "vm" | "modules" => {}
            plugin if unit.options.is_empty() => {
                let why = match plugin {
                    "rtentsk" => "it keeps a socket with timestamps open, which takes a daemon",
                    _ => "what TuneD does with no options needs its daemon",
                };
                self.notes
                    .push(Diagnostic::warning(format!("left out [{}]: {why}", unit.name)).at(&unit.origin));
            }
            _ => {}
        }
        for (key, setting) in &unit.options {
            let mut changes = vec![];
            match self.option(key, setting, devices, &mut changes) {
                Ok(items) => {
                    let key = if key.starts_with("script of ") { "script" } else { key };
                    changes.iter().for_each(|change| self.note("changed", key, setting, change));
                    self.add(items, key, setting);
                }
                Err(why) => self.leave_out(key, setting, &why),
            }
        }
    }

    fn isolation(&self) -> Option<&'a ImportedIsolation<'a>> {
        self.profile.isolation.as_ref().ok()?.as_ref()
    }

    fn option(
        &mut self,
        key: &str,
        setting: &TunedOption,
        devices: &Devices,
        changes: &mut Vec<String>,
    ) -> Converted {
        let (plugin, WholeProfile { units, variables, pairs, isolation, .. }) =
            (self.unit.plugin(), self.profile);
        if ["script_pre", "script_post"].contains(&key) {
            return Err(script::NOT_RUN.into());
        } else if plugin == "script" {
            return script::convert(self, setting, changes);
        } else if !pairs.is_needed(setting)? {
            return Ok(vec![]);
        }
        let value =
            || variables.expand_with_host_cpus(&setting.text).map(|text| unquoted(&text).replace('\n', " "));
        let of_isolation = self.isolation().zip(value().ok());
        if let Some(converted) =
            of_isolation.and_then(|(it, value)| it.option(plugin, key, setting, &value, changes))
        {
            return converted;
        }
        match plugin {
            "sysctl" => kernel::sysctl(key, &value()?, changes),
            "sysfs" => kernel::sysfs(&variables.expand(key)?, &value()?),
            "vm" => kernel::vm(key, &value()?, bootloader::sets_thp(units, variables)),
            "acpi" if key == "platform_profile" => hardware::platform_profile(&value()?, changes),
            "scheduler" if key == "isolated_cores" => {
                isolation.as_ref().map(|_| vec![]).map_err(Clone::clone)
            }
            "scheduler" => kernel::scheduler(key, value),
            "selinux" if key == "avc_cache_threshold" => {
                kernel::sysfs("/sys/fs/selinux/avc/cache_threshold", &value()?)
            }
            "modules" => kernel::modules(&variables.expand(key)?, &value()?, changes),
            "cpu" => hardware::cpu(key, &value()?, devices, changes),
            "disk" => hardware::disk(key, &value()?, devices),
            "net" => hardware::net(key, &value()?, devices),
            "audio" | "scsi_host" | "uncore" | "usb" | "video" => {
                power::option(plugin, key, &value()?, devices, changes)
            }
            "systemd" | "irqbalance" => Err("it carries over only as part of an `isolation`".into()),
            plugin => Err(format!("kerntune has nothing like the {plugin} plugin")),
        }
    }

    /// Adds the items that are valid in a playbook, and notes the others as left out.
    fn add(&mut self, items: Vec<Item>, what: &str, setting: &TunedOption) {
        for Item { mut when, sections } in items {
            let sections = with_templates(sections);
            if let Some(sysctls) = sections["sysctl"].as_object().filter(|_| self.host_wins) {
                when.extend(sysctls.keys().flat_map(|key| conditions::host_does_not_set(key)));
            }
            match imported::check(&sections) {
                _ if imported::has_secret(&sections) => {
                    self.leave_out(&secret::mask(what), setting, "it is a secret: set it from a vault");
                }
                Ok(()) => self.items.push(Item { when, sections }),
                Err(why) => self.leave_out(what, setting, &why),
            }
        }
    }

    pub fn leave_out(&mut self, what: &str, setting: &TunedOption, why: &str) {
        self.note("left out", what, setting, why);
    }

    fn note(&mut self, verb: &str, what: &str, setting: &TunedOption, why: &str) {
        let note = format!("{verb} [{}] {}: {}", self.unit.name, in_words(what), in_words(why));
        self.notes.push(Diagnostic::warning(note).at(&setting.origin));
    }
}

fn always(sections: Value) -> Item {
    Item { when: vec![], sections }
}

/// `>N` only raises a value, and `<N` only lowers it. base.py, _process_assignment_modifiers
fn bounded(value: &str) -> Value {
    match value.split_at_checked(1) {
        Some((">", bound)) => json!({ "at_least": bound.trim() }),
        Some(("<", bound)) => json!({ "at_most": bound.trim() }),
        _ => value.into(),
    }
}
