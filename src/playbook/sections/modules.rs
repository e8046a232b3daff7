//! `modules`, `modules_load` and `modules_blacklist`: the parameters of kernel modules, and which are loaded.

use super::shape::{List, Map, Text, section};
use super::{Lowering, Section, checked_name};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Severity};
use crate::base::yaml::{Content, Node};
use crate::mechanism::Setting;
use crate::mechanism::kernel_file::ModuleRule;
use crate::mechanism::modules::{LoadRule, Loading};

section! {
    /// Kernel modules, each with its parameters and their values: `nvme: {poll_queues: 2}`. A module may be
    /// loadable or built in.
    pub struct Modules(Map<Map<Text>>);
}

impl Section for Modules {
    fn lower(self, lowering: &mut Lowering) {
        for (module, parameters) in self.0.0 {
            if let Some(name) = lowering.check(module_name(&module)) {
                lower_parameters(&name, parameters.0, lowering);
            }
        }
    }
}

/// Refuses a module that is written with no parameter, as if that loaded it. A template may still give none.
pub fn check_empty_modules(tuning: &Node, diagnostics: &mut Diagnostics) {
    for (key, parameters) in tuning.get("modules").map(Node::entries).unwrap_or_default() {
        let is_empty = parameters.is_null() || parameters.content == Content::Map(vec![]);
        if let Some(module) = key.text().filter(|_| is_empty) {
            let error =
                Diagnostic::error(format!("`{module}` has no parameter, and `modules` loads nothing"));
            // A key whose lines are all commented out may be no mistake.
            let severity = if parameters.is_null() { Severity::Warning } else { Severity::Error };
            diagnostics.push(
                Diagnostic { severity, ..error }
                    .at(&key.origin)
                    .help(format!("to load it, write `modules_load: [{module}]`")),
            );
        }
    }
}

section! {
    /// Modules to load now and at each boot, with the parameters that `modules` gives them. Settings that appear
    /// only then are made in the same run.
    pub struct ModulesLoad(List<Text>);
}

impl Section for ModulesLoad {
    fn lower(self, lowering: &mut Lowering) {
        lower_list(self.0, Loading::Load, lowering);
    }
}

section! {
    /// Modules that a boot is not to load for their devices. One that is loaded stays until then.
    pub struct ModulesBlacklist(List<Text>);
}

impl Section for ModulesBlacklist {
    fn lower(self, lowering: &mut Lowering) {
        lower_list(self.0, Loading::Blacklist, lowering);
    }
}

fn lower_list(names: List<Text>, loading: Loading, lowering: &mut Lowering) {
    for name in names.0 {
        if let Some(module) = lowering.check(module_name(&name)) {
            lowering.require(module.clone(), &name.origin, Setting::Load(LoadRule { module, loading }));
        }
    }
}

fn module_name(written: &Text) -> Result<String, Diagnostic> {
    Ok(checked_name(written, "a module's name", "_-")?.replace('-', "_"))
}

pub(super) fn lower_parameters(module: &str, parameters: Vec<(Text, Text)>, lowering: &mut Lowering) {
    for (key, value) in parameters {
        let name = lowering.check(checked_name(&key, "a parameter's name", "_-."));
        if let (Some(name), Some(value)) = (name, lowering.check(checked_value(&value))) {
            let setting = Setting::Module(ModuleRule {
                module: module.into(),
                parameter: name.into(),
                value: value.into(),
            });
            lowering.require(format!("{module}.{name}"), &key.origin, setting);
        }
    }
}

/// The kernel's parser of parameters has no escapes, and modprobe.d joins lines at a backslash.
fn checked_value(value: &Text) -> Result<&str, Diagnostic> {
    match value.line()? {
        text if text.contains(['"', '\\']) => Err(value.error("a module parameter cannot hold `\"` or `\\`")),
        text => Ok(text),
    }
}
