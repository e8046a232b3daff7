//! The rule for a module's parameter, which is set by a write, by modprobe.d or on the command line.

use serde::{Deserialize, Serialize};

use super::knob::FileKnob;
use super::paths::parameter_path;
use super::{MECHANISM, at_boot, checks, modprobe_d, table};
use crate::base::diagnostic::did_you_mean;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::boot::Edit;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext, ParameterProof, Substitute};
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
        [at_boot::queries(&path, snapshot), FileKnob(path).queries(), HostState::boot_queries()].concat()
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
        let edit = Edit::present(&format!("{name}.{}", self.assignment())).unwrap_or_default().pop();
        let (Ok(resolved), Some(edit), false) =
            (self.assess(host), edit, modprobe_d::is_live(&path, host.snapshot))
        else {
            return substitute;
        };
        let is_on_cmdline =
            |owned: &&Setting| matches!(owned, Setting::Boot(owned) if owned.key() == edit.key());
        let may_load_early = !resolved.live_is_right || context.owned.iter().any(is_on_cmdline);
        if modprobe_d::is_built_in(name, host.snapshot) || (may_load_early && host.boot().is_ok()) {
            substitute.setting = Setting::Boot(edit);
            if host.snapshot.exists(&path) {
                substitute.proof = ParameterProof::Knob(Box::new(resolved));
            }
        } else if may_load_early {
            substitute.note =
                Some(format!("If {name} loads from the initramfs, rebuild that before the reboot."));
        } else if !host.snapshot.exists(&path) {
            substitute.note =
                Some(format!("It takes effect when {name} is next loaded, and cannot be read back now."));
        }
        substitute
    }

    fn assess(&self, host: &HostState) -> Result<Resolved, Refusal> {
        let path = self.path();
        let mut resolved = FileKnob(path.clone()).assess(&DesiredValue::Exactly(self.value.clone()), host);
        match &resolved.live {
            Reading::Value(live) if !modprobe_d::is_live(&path, host.snapshot) => {
                resolved.impact = Impact::Reboot;
                resolved.refusal = checks::word_for_number(&path, &self.value, &live.text);
            }
            Reading::Value(_) | Reading::Unreadable(_) => {}
            Reading::Unset | Reading::Unsupported => {
                self.check_exists(host.snapshot).map_err(|why| ReasonCode::Unsupported.because(why))?;
                (resolved.live, resolved.live_is_right, resolved.refusal) = (Reading::Unset, true, None);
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
        let known =
            text.lines().filter_map(|line| line.strip_prefix("parm:")?.trim().split([':', ' ']).next());
        if known.clone().any(|name| name.replace('-', "_") == parameter.replace('-', "_")) {
            return Ok(());
        }
        Err(format!("the module {module} has no such parameter{}", did_you_mean(parameter, known)))
    }
}
