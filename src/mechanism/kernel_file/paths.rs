//! Builds and takes apart the paths of kernel files.

use crate::mechanism::Knob;
use crate::mechanism::shared::boot_setters::drop_ins;
use crate::script::probe::Snapshot;

/// The path of a knob that is a kernel file, and otherwise the empty one.
pub fn knob_path(knob: &Knob) -> &str {
    if let Knob::File(file) = knob { &file.0 } else { "" }
}

pub fn sysctl_path(path: &str) -> String {
    ["/proc/sys/", path].concat()
}

/// A path below /proc/sys as sysctl spells it: dots and slashes swap.
pub fn sysctl_key(path: &str) -> String {
    swapped("", path)
}

fn swapped(start: &str, rest: &str) -> String {
    let swap = |byte| match byte {
        b'/' => b'.',
        b'.' => b'/',
        other => other,
    };
    String::from_utf8(start.bytes().chain(rest.bytes().map(swap)).collect()).unwrap_or_default()
}

/// The file that a key in sysctl.d names. If the key's first separator is a dot, dots and slashes swap.
pub fn path_of_key(key: &str) -> String {
    let is_dotted = key.find(['.', '/']).is_some_and(|at| key[at..].starts_with('.'));
    if is_dotted { swapped("/proc/sys/", key) } else { sysctl_path(key.trim_start_matches('/')) }
}

/// The file of this name in the same directory as `path`.
pub fn beside(path: &str, name: &str) -> String {
    [path.rsplit_once('/').map_or("", |(directory, _)| directory), "/", name].concat()
}

pub fn file_name(path: &str) -> &str {
    drop_ins::name(path)
}

pub fn parameter_path(module: &str, parameter: &str) -> String {
    format!("/sys/module/{module}/parameters/{parameter}")
}

/// A parameter as the command line names it. sysfs files the kernel's own under a module called `kernel`.
pub fn parameter_key(module: &str, parameter: &str) -> String {
    if module == "kernel" { parameter.into() } else { format!("{module}.{parameter}") }
}

/// The module and the parameter that a file stands for.
pub fn module_parameter(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix("/sys/module/")?.split_once("/parameters/")
}

pub fn is_idle_switch(path: &str) -> bool {
    path.ends_with("/disable") && path.contains("/cpuidle/state")
}

pub fn idle_state_name<'s>(path: &str, snapshot: &'s Snapshot) -> Option<&'s str> {
    is_idle_switch(path).then(|| snapshot.value(&beside(path, "name")))?
}

/// The size of the huge pages that a pool's file counts.
pub fn page_size_kb(path: &str) -> Option<u64> {
    path.strip_suffix("_mempolicy")
        .unwrap_or(path)
        .strip_suffix("kB/nr_hugepages")?
        .rsplit_once("/hugepages-")?
        .1
        .parse()
        .ok()
}

/// The meminfo of the NUMA node that a pool's file belongs to.
pub fn node_meminfo(path: &str) -> Option<String> {
    let (node, _) = path.split_once("/hugepages/")?;
    node.starts_with("/sys/devices/system/node/").then(|| format!("{node}/meminfo"))
}
