//! The rule for a module's parameter, which is set by a write, by modprobe.d or on the command line.

use serde::{Deserialize, Serialize};

use super::knob::FileKnob;
use super::paths::{parameter_key, parameter_path};
use super::{MECHANISM, actions, at_boot, checks, live_parameters, modprobe_d, table};
use crate::base::diagnostic::did_you_mean;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::boot::Edit;
use crate::mechanism::modules;
use crate::mechanism::shared::boot_setters::{BootSetters, sysfs};
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext, ParameterProof, Substitute};
use crate::mechanism::shared::persist;
use crate::mechanism::{DesiredValue, HostState, Impact, Mechanism, Resolved, Rule, Setting, Tunable};
use crate::script::probe::{Query, Reading, Snapshot};

/// A value for one parameter of a module, which may be loadable or built in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ModuleRule {
    /// With `_` for `-`.
    pub module: String,
    pub parameter: String,
    pub value: String,
}

impl Rule for ModuleRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        let path = parameter_path(&self.module, &self.parameter.replace('-', "_"));
        let value = DemandedValue::exactly(table::syntax(&path), &self.value);
        Demand { subject: table::canonical(&path).into(), devices: DeviceFilter::NONE, value }
    }

    fn wanted(&self) -> String {
        self.value.clone()
    }

    fn queries(&self, snapshot: &Snapshot) -> Vec<Query> {
        let path = self.path();
        let on_cmdline = Edit::Present(parameter_key(&self.module, &self.assignment()));
        let loaded_with = vec![modules::options_query(&self.module)];
        [
            at_boot::queries(&path, snapshot),
            FileKnob(path).queries(),
            on_cmdline.queries(snapshot),
            loaded_with,
        ]
        .concat()
    }

    fn expand(&self, context: &ExpansionContext) -> Expansion {
        Expansion::Into(vec![self.substitute(context)])
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        self.assess(host).map(|resolved| vec![resolved])
    }

    fn awaits_devices(&self) -> Option<String> {
        None
    }
}

impl ModuleRule {
    pub fn path(&self) -> String {
        parameter_path(&self.module, &self.parameter)
    }

    /// `parameter=value`, quoted as the kernel takes it.
    pub fn assignment(&self) -> String {
        let quote = if self.value.contains(char::is_whitespace) { "\"" } else { "" };
        format!("{}={quote}{}{quote}", self.parameter, self.value)
    }

    /// The rule itself, or a boot parameter. Only the command line reaches a module that is built in, or that is
    /// loaded from the initramfs.
    pub fn substitute(&self, context: &ExpansionContext) -> Substitute {
        let (host, name, path) = (context.host, &self.module, self.path());
        let mut substitute = Substitute::new(Setting::Module(self.clone()));
        let edit = Edit::present(&parameter_key(name, &self.assignment())).unwrap_or_default().pop();
        let (Ok(resolved), Some(edit), false) =
            (self.assess(host), edit, modprobe_d::is_live(&path, host.snapshot))
        else {
            return substitute;
        };
        let is_on_cmdline =
            |owned: &&Setting| matches!(owned, Setting::Boot(owned) if owned.key() == edit.key());
        let was_on_cmdline = host.running_cmdline().is_ok_and(|running| running.has(&edit.key()));
        let may_load_early =
            !resolved.live_is_right || was_on_cmdline || context.owned.iter().any(is_on_cmdline);
        let (has_file, mut notes) = (host.snapshot.exists(&path), vec![]);
        if !resolved.live_is_right && has_file && !host.snapshot.read_only.contains(&path) {
            notes.push(match resolved.live_text().is_some_and(|live| resolved.accepts(live)) {
                true => {
                    format!("Its file reads right, but nothing shows that {name} was loaded with that value.")
                }
                false => {
                    format!("Its file can be written, but {name} is not known to read that while it runs.")
                }
            });
        } else if !resolved.live_is_right && !has_file {
            notes.push(format!("{name} is loaded, and does not show this parameter."));
        }
        if modprobe_d::is_built_in(name, host.snapshot) || (may_load_early && self.may_go_on_cmdline(host)) {
            substitute.setting = Setting::Boot(edit);
            if has_file {
                substitute.proof = ParameterProof::Knob(Box::new(resolved));
            }
        } else if may_load_early && host.boot().is_ok() {
            notes.push(format!(
                "A secret stays off the command line, so {name} must not load from the initramfs."
            ));
        } else if may_load_early {
            notes.push(format!("If {name} loads from the initramfs, rebuild that before the reboot."));
        } else if modules::will_load(name, context) {
            notes.push(format!("{name} is loaded with it, and it is read back then."));
        } else if !has_file && !self.is_loaded(host.snapshot) {
            notes.push(format!("It takes effect when {name} is next loaded, and cannot be read back now."));
        }
        substitute.note = (!notes.is_empty()).then(|| notes.join(" "));
        substitute
    }

    /// Every user can read /proc/cmdline.
    fn may_go_on_cmdline(&self, host: &HostState) -> bool {
        host.boot().is_ok() && !crate::base::secret::is_secret_key(&self.parameter)
    }

    fn is_loaded(&self, snapshot: &Snapshot) -> bool {
        snapshot.exists(&format!("/sys/module/{}", self.module))
    }

    /// Whether the module got the value when it was loaded. A writable file does not tell, as it also reads right
    /// after a write that the module ignores.
    fn was_loaded_with(&self, resolved: &Resolved, host: &HostState) -> bool {
        let (path, snapshot) = (self.path(), host.snapshot);
        let key = parameter_key(&self.module, &self.parameter);
        if let Some(given) = host.running_cmdline().ok().and_then(|running| running.last(&key)) {
            return resolved.accepts(given);
        }
        if modules::was_loaded_with(&self.module, &self.assignment(), snapshot) {
            return true;
        }
        let mut setters = BootSetters::default();
        let is_read = modprobe_d::add_to(&mut setters, &path, None, host).is_ok();
        let Some(setter) = setters.winner().filter(|it| is_read && resolved.accepts(&it.value)) else {
            return false;
        };
        let was_there_at_boot = !modprobe_d::is_newer_than_boot(&setter.by, snapshot);
        if !snapshot.exists(&path) {
            // An initramfs may lack the option, so it counts only where no command line can be edited instead.
            // A module that kerntune loads is in none.
            let mut ours = snapshot.value(persist::MODULES_FILE).unwrap_or_default().lines();
            let is_loaded_by_us = setter.by == persist::MODPROBE_FILE && ours.any(|name| name == self.module);
            return was_there_at_boot && (is_loaded_by_us || !self.may_go_on_cmdline(host));
        }
        let is_written_at_boot = sysfs::setter(&path, host).is_ok_and(|setter| setter.is_some())
            || snapshot.value(persist::REPLAY_SCRIPT).is_some_and(|script| script.contains(&path));
        // With a bootloader, kerntune stores an option only while its module is not loaded, or has it already.
        let was_stored_in_time = setter.by == persist::MODPROBE_FILE && self.may_go_on_cmdline(host);
        !is_written_at_boot && (was_there_at_boot || was_stored_in_time)
    }

    fn assess(&self, host: &HostState) -> Result<Resolved, Refusal> {
        let path = self.path();
        actions::known(&path).map_or(Ok(()), Err)?;
        let mut resolved = FileKnob(path.clone()).assess(&DesiredValue::Exactly(self.value.clone()), host);
        match &resolved.live {
            Reading::Value(live) if !modprobe_d::is_live(&path, host.snapshot) => {
                resolved.impact = Impact::Reboot;
                resolved.refusal = checks::word_for_number(&path, &self.value, &live.text);
                resolved.live_is_right &=
                    host.snapshot.read_only.contains(&path) || self.was_loaded_with(&resolved, host);
            }
            Reading::Value(_) | Reading::Unreadable(_) => {}
            Reading::Unset | Reading::Unsupported => {
                self.check_exists(host.snapshot).map_err(|why| ReasonCode::Unsupported.because(why))?;
                (resolved.live, resolved.refusal, resolved.impact) = (Reading::Unset, None, Impact::Reboot);
                resolved.live_is_right =
                    !self.is_loaded(host.snapshot) || self.was_loaded_with(&resolved, host);
            }
        }
        Ok(resolved)
    }

    fn check_exists(&self, snapshot: &Snapshot) -> Result<(), String> {
        let Self { module, parameter, .. } = self;
        let Some(text) = modprobe_d::modinfo(module, snapshot) else { return Ok(()) };
        if text.trim().is_empty() && !snapshot.exists(&format!("/sys/module/{module}")) {
            return Err(format!("this kernel has no module {module}"));
        }
        if live_parameters::is_listed(module, parameter) {
            return Ok(());
        }
        let known =
            text.lines().filter_map(|line| line.strip_prefix("parm:")?.trim().split([':', ' ']).next());
        if known.clone().any(|name| name.replace('-', "_") == parameter.replace('-', "_")) {
            return Ok(());
        }
        Err(format!("the module {module} has no such parameter{}", did_you_mean(parameter, known)))
    }
}
