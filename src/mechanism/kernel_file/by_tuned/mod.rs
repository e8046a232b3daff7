//! What a running TuneD does to a kernel file. Sources are paths in TuneD 2.28.

mod idle;
mod options;
mod sysctls;

use super::choices::is_refused;
use super::paths::is_idle_switch;
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::boot_setters::tuned::{self, TunedEffect};
use crate::mechanism::shared::spelling;
use crate::mechanism::{HostState, Setting};
use sysctls::SysctlNames;

pub fn add_to(setters: &mut BootSetters, path: &str, setting: &Setting, host: &HostState) {
    let profile = tuned::active_profile(host);
    let Some(profile) = profile.as_ref() else { return };
    if is_idle_switch(path) {
        setters.warnings.extend(idle::warning(path, setting, profile, host.snapshot));
    }
    let names = SysctlNames::of(path, host);
    let names_it = |pattern: &str| names.all().any(|name| spelling::names(pattern, name));
    setters.tuned = profile.writes(|section| {
        let mut writes = match section.plugin.as_str() {
            "sysfs" => section.sysfs_writes(names_it, TunedEffect::set),
            "sysctl" => {
                let again = sysctls::reapplied(&names, setting, setters, section, profile, host);
                [sysctls::writes(&names, section), again].concat()
            }
            _ => [
                options::writes(path, &names, section, profile, host),
                Vec::from_iter(options::scheduler_reset(path, section, profile, host)),
                sysctls::dirty_limits(&names, section),
            ]
            .concat(),
        };
        // TuneD logs a write that the kernel refuses, and goes on.
        writes.retain(
            |write| !matches!(&write.effect, TunedEffect::Set(value) if is_refused(path, value, host)),
        );
        writes
    });
}
