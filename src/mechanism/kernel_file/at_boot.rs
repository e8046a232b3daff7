//! Who sets a kernel file at boot: the command line, modprobe.d or sysctl.d, then tmpfiles.d, udev and the replay,
//! and last the services for CPUs, network managers and TuneD.

use super::paths::module_parameter;
use super::{by_cpu_services, by_network_managers, by_tuned, modprobe_d, sysctl_d, table};
use crate::base::refusal::Refusal;
use crate::boot::Cmdline;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, suspects, sysfs, tuned, udev};
use crate::mechanism::{HostState, Setting};
use crate::script::probe::{Query, Snapshot};

/// What `setters` reads for any file, apart from the bootloader's files.
pub fn all_queries() -> Vec<Query> {
    let files = [sysctl_d::queries(), sysctl_d::module_queries(), sysfs::queries(), modprobe_d::queries()];
    let others = vec![udev::query(), by_cpu_services::query(), tuned::query(), suspects::query()];
    [files.concat(), by_network_managers::all_queries(), others].concat()
}

/// What `setters` reads for the files of a pattern. `snapshot` holds the running command line.
pub fn queries(pattern: &str, snapshot: &Snapshot) -> Vec<Query> {
    let mut queries = if pattern.starts_with("/proc/") { sysctl_d::queries() } else { sysfs::queries() };
    queries.extend(modprobe_d::queries_for(pattern));
    queries.extend(
        [udev::queries, by_cpu_services::queries, by_network_managers::queries]
            .iter()
            .flat_map(|of| of(pattern)),
    );
    queries.extend([tuned::query(), suspects::query()]);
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
    if path.starts_with("/proc/sys/") {
        setters.before = from_cmdline(path, host);
        sysctl_d::add_to(&mut setters, path, setting, host)?;
        by_network_managers::add_to(&mut setters, path, host);
    } else {
        modprobe_d::add_to(&mut setters, path, from_cmdline(path, host), host)?;
        if !matches!(setting, Setting::Module(_)) || modprobe_d::is_live(path, host.snapshot) {
            // The replay runs after modules are loaded, whatever gave them their options.
            setters = BootSetters { before: setters.winner().cloned(), ..BootSetters::replaying(replayed) };
            udev::add_to(&mut setters, path, host);
            setters.before = sysfs::setter(path, host)?.or(setters.before);
            by_cpu_services::add_to(&mut setters, path, host);
        }
    }
    by_tuned::add_to(&mut setters, path, setting, host);
    let names: Vec<_> = table::other_names(path).map(suspects::naming).collect();
    let own_name = suspects::naming(path);
    suspects::add_to(&mut setters, host, |mention| {
        own_name(mention) || names.iter().any(|other| other(mention))
    });
    Ok(setters)
}

fn from_cmdline(path: &str, host: &HostState) -> Option<Setter> {
    let has_only_its_key = path.starts_with("/proc/sys/") && table::row(path).boot_parameter.is_none();
    if has_only_its_key && !host.snapshot.value("/proc/cmdline")?.contains("sysctl") {
        return None;
    }
    let keys = table::boot_parameters(path);
    let value = |cmdline: &Cmdline| keys.iter().find_map(|key| cmdline.last(key).map(str::to_owned));
    if keys.is_empty() || (module_parameter(path).is_none() && value(host.running_cmdline().ok()?).is_none())
    {
        return None;
    }
    let next = host.next_cmdline().ok()?;
    Some(Setter { value: value(&next.cmdline)?, by: next.file.clone() })
}
