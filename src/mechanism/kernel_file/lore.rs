//! Kernel files that do not behave like plain variables. Sources are paths in Linux 6.12.

use crate::base::glob;

/// A file, and a value that cannot be taken back before a reboot.
const ONE_WAY: &[(&str, &str)] = &[
    // drivers/iommu/iommu.c: every change but DMA to DMA-FQ needs the driver unbound.
    ("*/iommu_group/type", "DMA-FQ"),
    ("/sys/kernel/iommu_groups/*/type", "DMA-FQ"),
    // Documentation/admin-guide/sysctl/kernel.rst
    ("/proc/sys/kernel/kexec_load_disabled", "1"),
    ("/proc/sys/kernel/modules_disabled", "1"),
    ("/proc/sys/kernel/unprivileged_bpf_disabled", "1"),
    // Documentation/admin-guide/LSM/Yama.rst
    ("/proc/sys/kernel/yama/ptrace_scope", "3"),
    // Documentation/admin-guide/hw-vuln/l1tf.rst
    ("/sys/devices/system/cpu/smt/control", "forceoff"),
];

pub fn is_one_way(path: &str, value: &str) -> bool {
    ONE_WAY.iter().any(|(pattern, last)| *last == value && glob::matches(pattern, path))
}

/// Writing one of a pair zeroes the other, and a zero cannot be written back.
/// Documentation/admin-guide/sysctl/vm.rst
const COUNTERPARTS: &[[&str; 2]] = &[
    ["/proc/sys/vm/dirty_bytes", "/proc/sys/vm/dirty_ratio"],
    ["/proc/sys/vm/dirty_background_bytes", "/proc/sys/vm/dirty_background_ratio"],
    ["/proc/sys/vm/overcommit_kbytes", "/proc/sys/vm/overcommit_ratio"],
];

pub fn counterpart(path: &str) -> Option<&'static str> {
    COUNTERPARTS.iter().find(|pair| pair.contains(&path))?.iter().copied().find(|other| *other != path)
}

/// Files that can be read, but where a write does something rather than stores something.
/// Documentation/ABI/testing/sysfs-power, sysfs-bus-pci and sysfs-class-net
const ACTIONS: &[&str] =
    &["/sys/power/state", "/sys/power/resume", "/sys/class/net/bonding_masters", "/proc/sys/vm/stat_refresh"];

pub fn is_action(path: &str) -> bool {
    ACTIONS.contains(&path)
}

/// A file, and the one beside it that lists all it can take. Documentation/admin-guide/pm/cpuidle.rst
pub const MENUS: &[(&str, &str)] = &[(
    "/sys/devices/system/cpu/cpuidle/current_governor",
    "/sys/devices/system/cpu/cpuidle/available_governors",
)];

/// Writing a choice that is not listed loads its module. block/elevator.c
pub fn loads_on_demand(path: &str, choice: &str) -> bool {
    path.ends_with("/queue/scheduler") && ["bfq", "kyber", "mq-deadline"].contains(&choice)
}

/// Sysctls that hold text, which may happen to be digits. kernel/utsname_sysctl.c, fs/coredump.c
pub fn is_text(path: &str) -> bool {
    ["/hostname", "/domainname", "/core_pattern", "_ports", "cpumask", "cpu_bitmap", "_affinity"]
        .iter()
        .any(|suffix| path.ends_with(suffix))
}

/// Sysctls that exist only once a module is loaded, which at boot is after sysctl.d is read. sysctl.d(5)
const MODULES: &[(&str, &str)] = &[
    ("/proc/sys/net/netfilter/nf_conntrack_", "nf_conntrack"),
    ("/proc/sys/net/nf_conntrack_max", "nf_conntrack"),
    ("/proc/sys/net/bridge/bridge-nf-", "br_netfilter"),
    ("/proc/sys/net/ipv4/vs/", "ip_vs"),
    ("/proc/sys/net/sctp/", "sctp"),
    ("/proc/sys/net/mpls/", "mpls_router"),
    ("/proc/sys/sunrpc/", "sunrpc"),
    ("/proc/sys/fs/xfs/", "xfs"),
];

pub fn providing_module(path: &str) -> Option<&'static str> {
    MODULES.iter().find(|(prefix, _)| path.starts_with(prefix)).map(|(_, module)| *module)
}

/// Module parameters that can be written, but that the driver reads only when it sets a device up.
const READ_AT_PROBE: &[&str] = &[
    // drivers/nvme/host/pci.c, nvme_pci_alloc_dev and nvme_setup_io_queues
    "/sys/module/nvme/parameters/poll_queues",
    "/sys/module/nvme/parameters/write_queues",
    "/sys/module/nvme/parameters/io_queue_depth",
];

pub fn is_read_at_probe(path: &str) -> bool {
    READ_AT_PROBE.contains(&path)
}

/// Files whose first value a boot parameter gives. Documentation/admin-guide/kernel-parameters.txt
const BOOT_PARAMETERS: &[(&str, &str)] = &[
    ("/sys/kernel/mm/transparent_hugepage/enabled", "transparent_hugepage"),
    ("/sys/devices/system/cpu/cpuidle/current_governor", "cpuidle.governor"),
    ("/proc/sys/kernel/panic", "panic"),
];

/// The keys on a command line that set this file.
pub fn boot_parameters(path: &str) -> Vec<String> {
    let listed = BOOT_PARAMETERS.iter().filter(|(file, _)| *file == path).map(|(_, key)| (*key).into());
    let sysctl = path.strip_prefix("/proc/sys/").map(|key| format!("sysctl.{}", key.replace('/', ".")));
    let module = super::module::parameter_of(path).map(|(module, parameter)| format!("{module}.{parameter}"));
    listed.chain(sysctl).chain(module).collect()
}
