//! Whether one module is in the running kernel.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::probe::{self, ModprobeAnswer};
use super::{BUILT_IN, LOADED, Loading, MECHANISM, NOT_LOADED, blacklists, checks};
use crate::base::refusal::Refusal;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter};
use crate::mechanism::shared::persist::{MODPROBE_FILE, MODULES_FILE};
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading};

/// A module, by its name with `_` for `-`. While it is not loaded, the parts of its value are the modules that
/// loading it would bring.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ModuleKnob(pub String);

impl fmt::Display for ModuleKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "module {}", self.0)
    }
}

impl Tunable for ModuleKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, _: &HostState) -> Knob {
        Knob::Module(self.clone())
    }

    fn sysfs_path(&self) -> Option<String> {
        None
    }

    fn queries(&self) -> Vec<Query> {
        probe::queries(&self.0)
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        let (module, snapshot) = (&self.0, host.snapshot);
        let is_built_in = || {
            snapshot.exists(&format!("/sys/module/{module}"))
                || probe::resolution(module, snapshot) == Some(ModprobeAnswer::BuiltIn)
        };
        Reading::Value(match probe::is_loaded(module, snapshot) {
            Err(why) => return Reading::Unreadable(why),
            Ok(true) => Value::plain(LOADED),
            Ok(false) if is_built_in() => Value::plain(BUILT_IN),
            Ok(false) => {
                let brought = probe::brought_by(module, snapshot).into_iter();
                Value { text: NOT_LOADED.into(), parts: brought.map(|it| (it, NOT_LOADED.into())).collect() }
            }
        })
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let mut resolved = Resolved::new(Knob::Module(self.clone()), wanted.clone(), host);
        match resolved.target.as_str() {
            LOADED => checks::can_load(&self.0, &mut resolved, host),
            _ => checks::can_do_without(&self.0, &mut resolved, host),
        }
        resolved
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        (wanted.to_string() == NOT_LOADED) == (value == NOT_LOADED)
    }

    /// A module can be in use with no count to show it, so only the undo of the run that loaded it unloads it.
    fn impact(&self, _: &str, to: &str, _: &HostState) -> Impact {
        if to == NOT_LOADED { Impact::Reboot } else { Impact::Live }
    }

    fn stage(&self, _: &Change) -> Stage {
        Stage::Modules
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        vec![]
    }

    fn reset_by(&self) -> Option<Disturbance> {
        None
    }

    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    /// systemd-modules-load passes over a module that is blacklisted, so a blacklist beats a list.
    fn boot_setters(
        &self,
        setting: &Setting,
        _: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        let (module, mut setters) = (&self.0, BootSetters::default());
        let naming = |all: Vec<(String, &str)>, value| -> Vec<Setter> {
            all.iter().filter(|(name, _)| name == module).map(|(_, file)| Setter::new(value, file)).collect()
        };
        // The parameter has a row of its own, which says whether it is stored.
        if matches!(setting, Setting::Load(rule) if rule.loading == Loading::BlacklistOnCmdline) {
            return Ok(BootSetters {
                before: Some(Setter::new(NOT_LOADED, blacklists::BY_MODPROBE)),
                ..setters
            });
        }
        let mut blacklists = naming(blacklists::blacklisted(host.snapshot)?, NOT_LOADED);
        let keeping = match setting.wanted().as_str() {
            NOT_LOADED => blacklists,
            _ => {
                blacklists.retain(|setter| setter.by != MODPROBE_FILE);
                let is_built_in = self.read(host).value().is_some_and(|it| it.text == BUILT_IN);
                setters.after = blacklists.pop().filter(|_| !is_built_in);
                naming(blacklists::listed(host.snapshot)?, LOADED)
            }
        };
        for setter in keeping {
            let is_ours = [MODPROBE_FILE, MODULES_FILE].contains(&setter.by.as_str());
            *(if is_ours { &mut setters.ours } else { &mut setters.before }) = Some(setter);
        }
        Ok(setters)
    }

    fn device(&self, _: &HostState) -> Option<String> {
        None
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        value
    }
}
