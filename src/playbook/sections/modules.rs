//! `modules`: parameters of kernel modules.

use super::shape::{Map, Text, section};
use super::{Lowering, Section, checked_name};
use crate::base::diagnostic::Diagnostic;
use crate::mechanism::Setting;
use crate::mechanism::kernel_file::ModuleRule;

section! {
    /// Kernel modules, each with its parameters and their values: `nvme: {poll_queues: 2}`. A module may be
    /// loadable or built in.
    pub struct Modules(Map<Map<Text>>);
}

impl Section for Modules {
    fn lower(self, lowering: &mut Lowering) {
        for (module, parameters) in self.0.0 {
            if let Some(module) = lowering.check(checked_name(&module, "a module's name", "_-")) {
                lower_parameters(&module.replace('-', "_"), parameters.0, lowering);
            }
        }
    }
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
