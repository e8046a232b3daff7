//! What particular kernel files cost, how they read, and how they relate. A file with no row is a plain variable.
//! Actions, limits and modules' parameters have tables of their own.
//!
//! A pattern is matched against a file's canonical path, and its `*` also spans slashes. The first row that matches
//! counts. Sources are paths in Linux 6.12.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use super::paths::{file_name, module_parameter, parameter_key};
use crate::base::glob;
use crate::mechanism::shared::spelling;
use crate::mechanism::shared::syntax::ValueSyntax;

pub const SMT: &str = "/sys/devices/system/cpu/smt/control";
pub const BOOST: &str = "/sys/devices/system/cpu/cpufreq/boost";
pub const NO_TURBO: &str = "/sys/devices/system/cpu/intel_pstate/no_turbo";

/// What a write to a file costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    Live,
    LinkReset,
    /// Live, but only a reboot takes this value back.
    OneWayAt(&'static str),
    /// Live, but only a reboot brings this value back.
    OneWayFrom(&'static str),
}

/// A check of a new value that takes code. checks.rs has each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueCheck {
    Smt,
    Governor,
    EnergyPreference,
    Scheduler,
    /// The MTU of another interface, reached through a link such as `master`.
    IndirectMtu,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct KernelFile {
    pub pattern: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for the reader, and a test requires it"))]
    pub source: &'static str,
    pub cost: Cost,
    /// `None` is the default of the file's tree: numbers under /proc/sys, and any scalar under /sys.
    pub syntax: Option<ValueSyntax>,
    /// The file beside it that lists the values which it takes.
    pub choices: Option<&'static str>,
    /// The values that it takes, where no file lists them.
    pub takes: &'static [&'static str],
    /// The file beside it whose change resets it.
    pub reset_by: Option<&'static str>,
    /// The file that a write to this one zeroes. A zero cannot be written back, so an undo writes that file.
    pub zeroes: Option<&'static str>,
    /// Another name of the same value. `{size}` stands for the default size of huge pages, in kB.
    pub same_as: Option<&'static str>,
    /// The file that a host may have instead, and that works the other way round.
    pub inverse: Option<&'static str>,
    /// For a file of 0 or 1 that a playbook calls on or off: the value that means on.
    pub on_is: Option<&'static str>,
    /// The module that provides the file. At boot, a module is loaded after sysctl.d is read, unless it is listed.
    pub module: Option<&'static str>,
    /// The boot parameter that gives the file its first value.
    pub boot_parameter: Option<&'static str>,
    /// The section and key that set it, which `capture` prefers to a path.
    pub playbook_key: Option<[&'static str; 2]>,
    /// Why a host may lack it.
    pub if_missing: Option<&'static str>,
    pub check: Option<ValueCheck>,
}

const fn file(pattern: &'static str, source: &'static str) -> KernelFile {
    KernelFile {
        pattern,
        source,
        cost: Cost::Live,
        syntax: None,
        choices: None,
        takes: &[],
        reset_by: None,
        zeroes: None,
        same_as: None,
        inverse: None,
        on_is: None,
        module: None,
        boot_parameter: None,
        playbook_key: None,
        if_missing: None,
        check: None,
    }
}

/// Builds the table: `PATTERN, SOURCE, { column: value }` for each row. An optional column needs no `Some`.
macro_rules! rows {
    ($($pattern:expr, $source:expr, { $($column:ident: $value:expr),* };)+) => {
        vec![$(KernelFile { $($column: $value.into(),)* ..file($pattern, $source) }),+]
    };
}

const fn list(names: &'static [&'static str]) -> &'static [&'static str] {
    names
}

const KERNEL: &str = "Documentation/admin-guide/sysctl/kernel.rst";
const VM: &str = "Documentation/admin-guide/sysctl/vm.rst";
const NET: &str = "Documentation/ABI/testing/sysfs-class-net";
const IP: &str = "Documentation/networking/ip-sysctl.rst";
const CONNTRACK: &str = "net/netfilter/nf_conntrack_standalone.c";
const CPUFREQ: &str = "Documentation/admin-guide/pm/cpufreq.rst";
const CPUIDLE: &str = "Documentation/admin-guide/pm/cpuidle.rst";
const THP: &str = "Documentation/admin-guide/mm/transhuge.rst";
const HUGETLB: &str = "Documentation/admin-guide/mm/hugetlbpage.rst";
const BLOCK: &str = "Documentation/ABI/stable/sysfs-block";
const BONDING: &str = "drivers/net/bonding/bond_options.c";
const SCALING: &str = "Documentation/networking/scaling.rst";

#[rustfmt::skip]
static TABLE: LazyLock<Vec<KernelFile>> = LazyLock::new(|| rows! {
    // CPUs
    SMT, "kernel/cpu.c", {
        cost: Cost::OneWayAt("forceoff"), syntax: ValueSyntax::SmtState, playbook_key: ["cpu", "smt"], check: ValueCheck::Smt
    };
    BOOST, CPUFREQ, {
        inverse: NO_TURBO, on_is: "1", playbook_key: ["cpu", "boost"],
        if_missing: "its cpufreq driver, if it has one, cannot switch boost"
    };
    NO_TURBO, "Documentation/admin-guide/pm/intel_pstate.rst", {
        on_is: "0"
    };
    "/sys/devices/system/cpu/*/scaling_governor", CPUFREQ, {
        choices: "scaling_available_governors",
        playbook_key: ["cpu", "governor"], check: ValueCheck::Governor,
        if_missing: "no cpufreq driver is active, as in most virtual machines"
    };
    "/sys/devices/system/cpu/*/energy_performance_preference", "drivers/cpufreq/intel_pstate.c", {
        choices: "energy_performance_available_preferences", reset_by: "scaling_governor",
        playbook_key: ["cpu", "energy_preference"],
        check: ValueCheck::EnergyPreference, if_missing: "its cpufreq driver, if it has one, takes no energy preference"
    };
    "/sys/firmware/acpi/platform_profile", "drivers/acpi/platform_profile.c", { choices: "platform_profile_choices" };
    "/sys/devices/system/cpu/cpuidle/current_governor", CPUIDLE, {
        choices: "available_governors", boot_parameter: "cpuidle.governor", playbook_key: ["idle", "governor"]
    };
    "/sys/devices/system/cpu/intel_pstate/status", "drivers/cpufreq/intel_pstate.c", {
        takes: list(&["active", "passive", "off"])
    };
    "/sys/devices/system/cpu/amd_pstate/status", "drivers/cpufreq/amd-pstate.c", {
        takes: list(&["active", "passive", "guided", "disable"])
    };
    "/sys/*/current_clocksource", "kernel/time/clocksource.c", { choices: "available_clocksource" };
    "/sys/*/devfreq/*/governor", "drivers/devfreq/devfreq.c", { choices: "available_governors" };
    "/sys/*/thermal_zone*/policy", "drivers/thermal/thermal_sysfs.c", { choices: "available_policies" };
    "/sys/devices/system/cpu/*/cpuidle/state*/disable", CPUIDLE, { on_is: "0" };

    // Memory
    "/sys/kernel/mm/transparent_hugepage/enabled", THP, {
        boot_parameter: "transparent_hugepage", playbook_key: ["memory", "thp"]
    };
    "/sys/kernel/mm/transparent_hugepage/defrag", THP, {
        playbook_key: ["memory", "thp_defrag"]
    };
    "/proc/sys/vm/nr_hugepages", HUGETLB, {
        same_as: "/sys/kernel/mm/hugepages/hugepages-{size}kB/nr_hugepages"
    };
    "/proc/sys/vm/nr_hugepages_mempolicy", HUGETLB, {
        same_as: "/sys/kernel/mm/hugepages/hugepages-{size}kB/nr_hugepages"
    };
    "/proc/sys/vm/nr_overcommit_hugepages", HUGETLB, {
        same_as: "/sys/kernel/mm/hugepages/hugepages-{size}kB/nr_overcommit_hugepages"
    };
    "/sys/devices/system/memory/auto_online_blocks", "drivers/base/memory.c", {
        takes: list(&["offline", "online", "online_kernel", "online_movable"])
    };
    "/sys/kernel/mm/lru_gen/enabled", "Documentation/admin-guide/mm/multigen_lru.rst", { syntax: ValueSyntax::FeatureMask };
    "/proc/sys/vm/dirty_bytes", VM, { zeroes: "/proc/sys/vm/dirty_ratio" };
    "/proc/sys/vm/dirty_ratio", VM, { zeroes: "/proc/sys/vm/dirty_bytes" };
    "/proc/sys/vm/dirty_background_bytes", VM, {
        zeroes: "/proc/sys/vm/dirty_background_ratio"
    };
    "/proc/sys/vm/dirty_background_ratio", VM, {
        zeroes: "/proc/sys/vm/dirty_background_bytes"
    };
    "/proc/sys/vm/overcommit_kbytes", VM, { zeroes: "/proc/sys/vm/overcommit_ratio" };
    "/proc/sys/vm/overcommit_ratio", VM, { zeroes: "/proc/sys/vm/overcommit_kbytes" };

    // Disks
    "/sys/block/*/queue/scheduler", "block/elevator.c", {
        syntax: ValueSyntax::Scheduler, check: ValueCheck::Scheduler
    };
    "/sys/block/*/queue/write_cache", BLOCK, { takes: list(&["write back", "write through"]) };
    "/sys/block/*/queue/nr_requests", "block/blk-mq-sched.c", { reset_by: "scheduler" };
    "/sys/block/*/queue/wbt_lat_usec", "block/bfq-iosched.c", { reset_by: "scheduler" };
    "/sys/block/*/queue/read_ahead_kb", BLOCK, {};

    // Any device
    "/sys/*/power/control", "drivers/base/power/sysfs.c", { takes: list(&["auto", "on"]) };
    "/sys/*/driver_override", "drivers/base/driver.c", { syntax: ValueSyntax::Text };
    "/sys/*/rng_current", "drivers/char/hw_random/core.c", { choices: "rng_available" };

    // The IOMMU. Every change but DMA to DMA-FQ needs the driver unbound.
    "*/iommu_group/type", "drivers/iommu/iommu.c", { cost: Cost::OneWayAt("DMA-FQ") };
    "/sys/kernel/iommu_groups/*/type", "drivers/iommu/iommu.c", { cost: Cost::OneWayAt("DMA-FQ") };

    // NICs. Any other file of a NIC reaches its driver, and is taken to reset the link.
    "/sys/class/net/*/bonding/*", BONDING, { cost: Cost::LinkReset, syntax: ValueSyntax::NameAndNumber };
    "/sys/class/net/*/queues/*_cpus", SCALING, { syntax: ValueSyntax::CpuMask };
    "/sys/class/net/*/queues/*", SCALING, {};
    "/sys/class/net/*/gro_flush_timeout", NET, {};
    "/sys/class/net/*/napi_defer_hard_irqs", NET, {};
    "/sys/class/net/*/threaded", NET, {};
    "/sys/class/net/*/ifalias", NET, { syntax: ValueSyntax::Text };
    "/sys/class/net/*/*/mtu", NET, { cost: Cost::LinkReset, check: ValueCheck::IndirectMtu };
    "/sys/class/net/*", NET, { cost: Cost::LinkReset };
    "*/sriov_numvfs", "drivers/pci/iov.c", { cost: Cost::LinkReset };

    // Networking
    "/proc/sys/net/ipv4/conf/all/forwarding", "net/ipv4/devinet.c", { same_as: "/proc/sys/net/ipv4/ip_forward" };
    // Zeros stand for no key, and the kernel makes a random one on demand. Written back, they would be the key.
    "/proc/sys/net/ipv4/tcp_fastopen_key", "net/ipv4/tcp_fastopen.c", {
        cost: Cost::OneWayFrom("00000000-00000000-00000000-00000000")
    };
    "/proc/sys/net/ipv4/tcp_congestion_control", IP, { choices: "tcp_available_congestion_control" };
    "/proc/sys/net/ipv4/tcp_allowed_congestion_control", IP, {
        syntax: ValueSyntax::Words, choices: "tcp_available_congestion_control"
    };
    "/proc/sys/net/mptcp/scheduler", "net/mptcp/ctrl.c", { choices: "available_schedulers" };
    "/proc/sys/net/*_ports", IP, { syntax: ValueSyntax::List };
    "/proc/sys/net/core/rps_default_mask", "Documentation/admin-guide/sysctl/net.rst", { syntax: ValueSyntax::CpuMask };
    "/proc/sys/net/nf_conntrack_max", CONNTRACK, {
        module: "nf_conntrack", same_as: "/proc/sys/net/netfilter/nf_conntrack_max"
    };
    "/sys/module/nf_conntrack/parameters/hashsize", "net/netfilter/nf_conntrack_core.c", {
        same_as: "/proc/sys/net/netfilter/nf_conntrack_buckets"
    };
    "/proc/sys/net/netfilter/nf_conntrack_*", CONNTRACK, { module: "nf_conntrack" };
    "/proc/sys/net/bridge/bridge-nf-*", "net/bridge/br_netfilter_hooks.c", { module: "br_netfilter" };
    "/proc/sys/net/ipv4/vs/*", "net/netfilter/ipvs/ip_vs_ctl.c", { module: "ip_vs" };
    "/proc/sys/net/sctp/*", "net/sctp/sysctl.c", { module: "sctp" };
    "/proc/sys/net/mpls/*", "net/mpls/af_mpls.c", { module: "mpls_router" };
    "/proc/sys/sunrpc/*", "net/sunrpc/sysctl.c", { module: "sunrpc" };
    "/proc/sys/fs/xfs/*", "fs/xfs/xfs_sysctl.c", { module: "xfs" };

    // The kernel's core
    "/proc/sys/kernel/kexec_load_disabled", KERNEL, { cost: Cost::OneWayAt("1") };
    "/proc/sys/kernel/modules_disabled", KERNEL, { cost: Cost::OneWayAt("1") };
    "/proc/sys/kernel/unprivileged_bpf_disabled", KERNEL, { cost: Cost::OneWayAt("1") };
    "/proc/sys/kernel/yama/ptrace_scope", "Documentation/admin-guide/LSM/Yama.rst", { cost: Cost::OneWayAt("3") };
    "/proc/sys/kernel/panic", KERNEL, { boot_parameter: "panic" };
    "/sys/module/kernel/parameters/panic", "kernel/panic.c", { same_as: "/proc/sys/kernel/panic" };
    "/proc/sys/kernel/printk_devkmsg", KERNEL, { takes: list(&["on", "off", "ratelimit"]) };
    "/proc/sys/kernel/seccomp/actions_logged", "kernel/seccomp.c", { syntax: ValueSyntax::Words, choices: "actions_avail" };
    "/sys/kernel/*/current_tracer", "kernel/trace/trace.c", { choices: "available_tracers" };
    "/proc/sys/kernel/hostname", KERNEL, { syntax: ValueSyntax::Text };
    "/proc/sys/kernel/domainname", KERNEL, { syntax: ValueSyntax::Text };
    "/proc/sys/kernel/core_pattern", KERNEL, { syntax: ValueSyntax::Text };
    "/proc/sys/kernel/watchdog_cpumask", KERNEL, { syntax: ValueSyntax::List };

    // Masks of CPUs, wherever they are
    "*_cpus", SCALING, { syntax: ValueSyntax::CpuMask };
    "*cpumask", "Documentation/core-api/workqueue.rst", { syntax: ValueSyntax::CpuMask };
    "*cpu_bitmap", SCALING, { syntax: ValueSyntax::CpuMask };
});

static PLAIN: KernelFile = file("*", "");

/// The rows that can match each file name, and under the empty name those that can match any other. A plan looks
/// up every file of every CPU, so it must not try every row.
static BY_NAME: LazyLock<HashMap<&str, Vec<&KernelFile>>> = LazyLock::new(|| {
    let name_of = |row: &KernelFile| Some(file_name(row.pattern)).filter(|name| !glob::is_pattern(name));
    let rows_for = |name| TABLE.iter().filter(|row| name_of(row).is_none_or(|own| own == name)).collect();
    TABLE.iter().filter_map(name_of).chain([""]).map(|name| (name, rows_for(name))).collect()
});

/// The row for a file, or for all the files of a pattern.
pub fn row(path: &str) -> &'static KernelFile {
    const SLOTS: usize = 1021;
    thread_local! {
        /// A plan asks for a file's row some thirty times, and for the same files on each host. A path's slot is
        /// picked by its end.
        static RECENT: RefCell<Vec<(String, &'static KernelFile)>> = RefCell::new(vec![(String::new(), &PLAIN); SLOTS]);
    }
    let end = path.as_bytes().last_chunk().map_or(0, |end| u128::from_le_bytes(*end));
    let slot = ((end as u64 ^ (end >> 64) as u64) as usize ^ path.len()) % SLOTS;
    RECENT.with_borrow_mut(|recent| {
        let (last_path, row) = &mut recent[slot];
        if last_path != path {
            path.clone_into(last_path);
            *row = find_row(path);
        }
        *row
    })
}

fn find_row(path: &str) -> &'static KernelFile {
    let path = spelling::canonical(path);
    let rows = BY_NAME.get(file_name(&path)).or_else(|| BY_NAME.get(""));
    rows.into_iter().flatten().copied().find(|row| glob::matches(row.pattern, &path)).unwrap_or(&PLAIN)
}

pub fn syntax(path: &str) -> ValueSyntax {
    row(path).syntax.unwrap_or(if path.starts_with("/proc/sys/") {
        ValueSyntax::Numbers
    } else {
        ValueSyntax::Scalar
    })
}

pub fn is_one_way(path: &str, value: &str) -> bool {
    matches!(row(path).cost, Cost::OneWayAt(last) if last == value)
}

pub fn is_one_way_change(path: &str, from: &str, to: &str) -> bool {
    is_one_way(path, to) || matches!(row(path).cost, Cost::OneWayFrom(first) if first == from)
}

/// One spelling for all the names of a value, as far as that can be told without a host.
pub fn canonical(path: &str) -> Cow<'_, str> {
    let same_as = row(path).same_as.filter(|other| !other.contains("{size}"));
    same_as.map_or_else(|| spelling::canonical(path), Cow::Borrowed)
}

/// The other names that the table has for this file's value.
pub fn other_names(path: &str) -> impl Iterator<Item = &'static str> {
    static ALIASES: LazyLock<Vec<&KernelFile>> =
        LazyLock::new(|| TABLE.iter().filter(|row| row.same_as.is_some()).collect());
    let aliases = ALIASES.iter().filter(move |row| row.same_as == Some(path)).map(|row| row.pattern);
    aliases.chain(row(path).same_as)
}

/// The keys on a command line that set this file.
pub fn boot_parameters(path: &str) -> Vec<String> {
    let sysctl = path.strip_prefix("/proc/sys/").map(|key| ["sysctl.", &key.replace('/', ".")].concat());
    let module = module_parameter(path).map(|(module, parameter)| parameter_key(module, parameter));
    row(path).boot_parameter.map(String::from).into_iter().chain(sysctl).chain(module).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mechanism::DesiredValue;
    use crate::mechanism::shared::syntax::current;

    #[test]
    fn every_row_has_a_source_and_is_hidden_by_no_earlier_one() {
        for listed in TABLE.iter() {
            let path = listed.pattern.replace('*', "x");
            assert_eq!(row(&path).pattern, listed.pattern);
            assert!(listed.source.contains('/'), "{path}");
        }
    }

    #[test]
    fn a_nics_file_that_is_not_known_is_taken_to_reset_the_link() {
        assert_eq!(row("/sys/devices/virtual/net/bond0/bonding/mode").cost, Cost::LinkReset);
        assert_eq!(row("/sys/class/net/eth0/queues/rx-0/rps_flow_cnt").cost, Cost::Live);
        assert!(is_one_way("/sys/class/net/eth0/device/iommu_group/type", "DMA-FQ"));
    }

    #[test]
    fn values_compare_as_the_kernel_reads_them() {
        for (path, wanted, read, equal) in [
            ("/proc/sys/net/ipv4/tcp_rmem", "4096 8192 65536", "4096\t8192\t65536\n", true),
            ("/proc/sys/net/ipv4/tcp_rmem", "4096 8192 65536", "4096\t8192\t65537\n", false),
            ("/proc/sys/kernel/printk", "4", "4\t4\t1\t7", true),
            ("/proc/sys/vm/swappiness", "0x10", "16", true),
            ("/proc/sys/vm/swappiness", "0010", "8", true),
            ("/proc/sys/vm/swappiness", "0010", "10", false),
            ("/proc/sys/net/ipv4/ip_local_reserved_ports", "80,81,82,90", "80-82,90", true),
            ("/proc/sys/net/ipv4/ip_local_reserved_ports", "9-65535,0-20,65535", "0-65535", true),
            ("/proc/sys/net/ipv4/ip_local_reserved_ports", "80,82", "80-82", false),
            ("/proc/sys/kernel/watchdog_cpumask", "3-1", "7-5", false),
            ("/proc/sys/kernel/watchdog_cpumask", "0-4294967295", "0-3", false),
            ("/sys/kernel/mm/transparent_hugepage/enabled", "never", "always madvise [never]", true),
            ("/sys/kernel/mm/transparent_hugepage/enabled", "always", "always madvise [never]", false),
            ("/proc/sys/kernel/core_pattern", "|/bin/save [%p]", "|/bin/save [%p]\n", true),
            ("/sys/module/zswap/parameters/enabled", "1", "Y", true),
            ("/sys/module/zswap/parameters/enabled", "off", "Y", false),
            ("/sys/class/net/eth0/queues/rx-0/rps_cpus", "F0", "00000000,000000f0", true),
            ("/sys/class/net/eth0/queues/rx-0/rps_cpus", "1,0", "01,00000000", true),
            ("/sys/class/net/eth0/queues/rx-0/rps_cpus", "10", "0a", false),
            ("/sys/bus/pci/devices/0000:00:06.0/driver_override", "", "(null)\n", true),
            ("/sys/class/net/bond0/bonding/mode", "802.3ad", "802.3ad 4", true),
            ("/sys/class/net/bond0/bonding/mode", "1", "802.3ad 4", false),
            ("/sys/block/sda/queue/scheduler", "deadline", "none [mq-deadline]", true),
            ("/proc/sys/net/ipv4/tcp_allowed_congestion_control", "cubic reno", "reno cubic", true),
            ("/sys/kernel/mm/lru_gen/enabled", "y", "0x0007", true),
            ("/sys/kernel/mm/lru_gen/enabled", "y", "0x0000", false),
            ("/sys/kernel/mm/lru_gen/enabled", "1", "0x0007", false),
        ] {
            assert_eq!(
                syntax(path).accepts(&DesiredValue::Exactly(wanted.into()), &current(read)),
                equal,
                "{wanted} {read}"
            );
        }
    }
}
