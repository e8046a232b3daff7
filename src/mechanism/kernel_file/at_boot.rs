//! Who sets a kernel file at boot: the command line, modprobe.d or sysctl.d, then tmpfiles.d, the replay and TuneD.

use super::paths::{module_parameter, sysctl_key};
use super::{by_tuned, modprobe_d, sysctl_d, table};
use crate::base::refusal::Refusal;
use crate::boot::Cmdline;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, sysfs, tuned};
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
    by_tuned::add_to(&mut setters, path, setting, host);
    Ok(setters)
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
