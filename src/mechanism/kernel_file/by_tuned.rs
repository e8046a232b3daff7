//! What a running TuneD does to a kernel file.

use super::paths::{is_idle_switch, path_of_key, sysctl_key};
use super::table;
use crate::base::glob;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::boot_setters::tuned::{self, ProfileOption};
use crate::mechanism::shared::spelling;

pub fn add_to(setters: &mut BootSetters, path: &str, host: &HostState) {
    let sysctl = path.strip_prefix("/proc/sys/").map(sysctl_key);
    if is_idle_switch(path)
        && let Some(profile) = tuned::active_profile(host).as_ref()
        && let Some(limit) = profile.options.iter().rfind(|option| option.key == "force_latency")
    {
        let (by, limit) = (&profile.title, &limit.value);
        setters.warnings.push(format!("{by} also limits idle states, with force_latency={limit}."));
    }
    tuned::add_to(setters, sysctl.as_deref(), host, |option| tuned_value(option, path));
}

/// The value that a TuneD option gives this file. tuned/plugins/plugin_{sysctl,sysfs,vm,cpu,disk}.py
fn tuned_value<'o>(
    ProfileOption { plugin, key, value, .. }: &'o ProfileOption,
    path: &str,
) -> Option<&'o str> {
    let names_it = |pattern: &str| {
        let is_other_name = || table::other_names(path).any(|name| name == pattern);
        glob::matches(pattern, path) || spelling::names(pattern, path) || is_other_name()
    };
    let sets_it = match plugin.as_str() {
        "sysctl" => names_it(&path_of_key(key)),
        "sysfs" => names_it(key),
        _ => table::row(path).tuned.is_some_and(|(own, keys)| own == plugin && keys.contains(&key.as_str())),
    };
    // `boost` is written to `no_turbo`.
    let inverse = if tuned::is_on(value) { "0" } else { "1" };
    sets_it.then_some(if key == "boost" { inverse } else { value })
}
