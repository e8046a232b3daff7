//! Sysctls that zero each other, like dirty_bytes and dirty_ratio. The kernel keeps the last that is not zero.

use crate::mechanism::kernel_file::{sysctl_key, sysctl_path, table};
use crate::tuned::values::vm_sysctl;
use crate::tuned::{TunedOption, Unit};

struct SysctlWrite<'p> {
    unit: &'p Unit,
    setting: &'p TunedOption,
    key: String,
    path: String,
}

/// A profile's writes to such sysctls, in TuneD's order.
pub struct Pairs<'p>(Vec<SysctlWrite<'p>>);

impl<'p> Pairs<'p> {
    pub fn of(units: &'p [Unit]) -> Self {
        let write = |unit: &'p Unit, key: &String, setting: &'p TunedOption| {
            let key = match unit.plugin() {
                "sysctl" => key.clone(),
                "vm" => vm_sysctl(key, &setting.text)?,
                _ => return None,
            };
            let path = sysctl_path(&sysctl_key(&key));
            table::row(&path).zeroes.map(|_| SysctlWrite { unit, setting, key, path })
        };
        let writes =
            |unit: &'p Unit| unit.options.iter().filter_map(move |(key, setting)| write(unit, key, setting));
        Self(units.iter().flat_map(writes).collect())
    }

    /// Whether a write needs converting. A zero does not if the other sysctl of its pair zeroes it anyway.
    /// Fails if a later write to the other cancels it.
    pub fn is_needed(&self, setting: &TunedOption) -> Result<bool, String> {
        let Some(at) = self.0.iter().position(|write| std::ptr::eq(write.setting, setting)) else {
            return Ok(true);
        };
        let own = &self.0[at];
        let is_rival = |other: &&SysctlWrite| {
            table::row(&own.path).zeroes == Some(&other.path)
                && other.setting.text != "0"
                && (std::ptr::eq(other.unit, own.unit) || !other.unit.is_conditional())
        };
        if setting.text == "0" {
            return Ok(!self.0.iter().any(|other| is_rival(&other)));
        }
        let later = self.0[at..].iter().find(is_rival);
        later.map_or(Ok(true), |later| Err(format!("{} comes later, and cancels it", later.key)))
    }
}
