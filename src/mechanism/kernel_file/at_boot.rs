//! Who sets a kernel file at boot: the command line, modprobe.d or sysctl.d, then tmpfiles.d, the replay and TuneD.

use super::paths::{is_idle_switch, module_parameter, path_of_key, sysctl_key};
use super::{modprobe_d, sysctl_d, table};
use crate::base::glob;
use crate::base::refusal::Refusal;
use crate::boot::Cmdline;
use crate::mechanism::shared::boot_setters::tuned::{self, ProfileOption};
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, sysfs};
use crate::mechanism::shared::spelling;
use crate::mechanism::{HostState, Setting};
use crate::script::probe::{Query, Snapshot};

/// What `setters` reads for any file, apart from the bootloader's files.
pub fn all_queries() -> Vec<Query> {
    let tuned = vec![tuned::query()];
    [sysctl_d::queries(), sysctl_d::module_queries(), sysfs::queries(), modprobe_d::queries(), tuned].concat()
}

/// What `setters` reads for the files of a pattern. `snapshot` holds the running command line.
pub fn queries(pattern: &str, snapshot: &Snapshot) -> Vec<Query> {
    let mut queries = if pattern.starts_with("/proc/") { sysctl_d::queries() } else { sysfs::queries() };
    queries.extend(modprobe_d::queries_for(pattern));
    queries.push(tuned::query());
    if table::row(pattern).module.is_some() {
        queries.extend(sysctl_d::module_queries());
    }
    // Reading the bootloader's files is slow, and matters only if the command line sets this file.
    let running = snapshot.value("/proc/cmdline").unwrap_or_default().replace('-', "_");
    if table::boot_parameters(pattern)
        .iter()
        .any(|key| running.contains(&format!("{}=", key.replace('-', "_"))))
    {
        queries.extend(crate::boot::queries());
    }
    queries
}

pub fn setters(
    path: &str,
    setting: &Setting,
    replayed: Option<&str>,
    host: &HostState,
) -> Result<BootSetters, Refusal> {
    let mut setters = BootSetters::default();
    let sysctl = path.strip_prefix("/proc/sys/").map(sysctl_key);
    if sysctl.is_some() {
        setters.before = from_cmdline(path, host);
        sysctl_d::add_to(&mut setters, path, setting, host)?;
    } else {
        modprobe_d::add_to(&mut setters, path, from_cmdline(path, host), host)?;
        if !matches!(setting, Setting::Module(_)) || modprobe_d::is_live(path, host.snapshot) {
            // The replay runs after modules are loaded, whatever gave them their options.
            let before = sysfs::setter(path, host)?.or(setters.winner().cloned());
            setters = BootSetters { before, ..BootSetters::replaying(replayed) };
        }
    }
    if is_idle_switch(path)
        && let Some(profile) = tuned::active_profile(host).as_ref()
        && let Some(limit) = profile.options.iter().rfind(|option| option.key == "force_latency")
    {
        let (by, limit) = (&profile.title, &limit.value);
        setters.warnings.push(format!("{by} also limits idle states, with force_latency={limit}."));
    }
    tuned::add_to(&mut setters, sysctl.as_deref(), host, |option| tuned_value(option, path));
    Ok(setters)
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

fn from_cmdline(path: &str, host: &HostState) -> Option<Setter> {
    let keys = table::boot_parameters(path);
    let value = |cmdline: &Cmdline| keys.iter().find_map(|key| cmdline.last(key).map(str::to_owned));
    if keys.is_empty() || (module_parameter(path).is_none() && value(host.running_cmdline().ok()?).is_none())
    {
        return None;
    }
    let next = host.next_cmdline().ok()?;
    Some(Setter { value: value(&next.cmdline)?, by: next.file.clone() })
}
