//! `kconfig`: kernel build options.

use super::shape::{Map, Switch, Text, section};
use super::{Lowering, Section, checked_name};
use crate::mechanism::Setting;
use crate::mechanism::kconfig::KconfigRule;

section! {
    /// Kernel build options and their values: `y`, `m`, `n`, a number or text. The `CONFIG_` prefix is
    /// optional. An option is met by the running kernel, or by an equivalent boot parameter or sysctl, or it
    /// needs a rebuild and blocks the host.
    pub struct Kconfig(Map<Text>);
}

impl Section for Kconfig {
    fn lower(self, lowering: &mut Lowering) {
        for (key, value) in self.0.0 {
            let name = checked_name(&key, "a kernel option", "_").and_then(|name| {
                match name.strip_prefix("CONFIG_").unwrap_or(name) {
                    "" => Err(key.error("the option's name is missing after `CONFIG_`")),
                    // A few real options have a small letter or two: `SCSI_DC395x`.
                    name if name.contains(char::is_lowercase) && !name.contains(char::is_uppercase) => {
                        Err(key
                            .error("kernel options are written in capitals")
                            .help(format!("did you mean `{}`?", key.text.to_uppercase())))
                    }
                    name => Ok(name),
                }
            });
            if let (Some(option), Some(value)) = (lowering.check(name), lowering.check(value.line())) {
                let setting = Setting::Kconfig(KconfigRule {
                    option: option.into(),
                    value: as_in_config(value).into(),
                });
                lowering.require(option, &key.origin, setting);
            }
        }
    }
}

fn as_in_config(value: &str) -> &str {
    match (value, Switch::parse(value)) {
        ("0" | "1", _) => value,
        ("M", _) => "m",
        (_, Some(Switch(true))) => "y",
        (_, Some(Switch(false))) => "n",
        _ => value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(value),
    }
}
