//! What a host is, as opposed to how it is tuned.

mod config;
mod cpu;
mod drivers;
mod hardware;
mod local_choices;
mod machine;
mod nic;
mod stable;
mod system;
mod topology;
mod virt;
mod workload;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

#[cfg(test)]
pub use config::parse as parse_kconfig;
pub use config::{installed_query as installed_kconfig_query, is_output as is_kconfig_output};
pub use nic::{Nic, nic_queries, nics};
pub use stable::Backports;
use topology::CpuGroup;
pub use workload::split_lock_problem;

use crate::boot::{self, Boot};
use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::shell::Library;

pub static FACTS: Library = Library { source: include_str!("facts.sh"), needs: &[&PROBE] };

/// Every name that `facts.` can be followed by.
pub const NAMES: &[&str] = &[
    "arch",
    "kernel",
    "next_kernel",
    "stable_kernel",
    "backports",
    "distro",
    "distro_version",
    "virt",
    "kvm_host",
    "machine",
    "z_generation",
    "power_generation",
    "cpu_vendor",
    "cpu_family",
    "cpu_model",
    "cpu_flags",
    "cpuinfo",
    "soc_id",
    "cpus",
    "memory_bytes",
    "numa_nodes",
    "nodes",
    "sockets",
    "cores",
    "irqbalance",
    "local_sysctls",
    "boot_thp",
    "thp",
    "hugetlb_bytes",
    "databases",
    "nfs_read_ahead_kb",
    "split_locks",
    "cpufreq_driver",
    "clocksources",
    "iommu",
    "modules",
    "zoned_disks",
    "multiqueue_nics",
    "bootloader",
    "kconfig",
    "nics",
];

const MACHINE: &[&str] = &["machine", "z_generation", "power_generation"];
const STABLE: &[&str] = &["stable_kernel", "backports"];
const CPU: &[&str] = &["cpu_vendor", "cpu_family", "cpu_model", "cpu_flags"];

/// Which facts a playbook reads, so that nothing else is probed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FactsUsed {
    pub all: bool,
    pub names: BTreeSet<String>,
}

impl FactsUsed {
    pub fn everything() -> Self {
        Self { all: true, ..Self::default() }
    }

    pub fn named(names: &[&str]) -> Self {
        Self { all: false, names: names.iter().map(|&name| name.to_owned()).collect() }
    }

    fn read<T>(&self, name: &str, read: impl FnOnce() -> Option<T>) -> Option<T> {
        self.any_of(&[name]).then(read).flatten()
    }

    fn any_of(&self, names: &[&str]) -> bool {
        self.all || names.iter().any(|&name| self.names.contains(name))
    }
}

/// What a host is. A fact is none where it does not apply or could not be read.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Facts {
    /// The architecture as `uname -m` prints it: `x86_64`, `aarch64`, `s390x`, `ppc64le`.
    pub arch: Option<String>,
    /// The running kernel's release as `uname -r` prints it: `6.8.0-31-generic`.
    pub kernel: Option<String>,
    /// The release of the kernel that the default boot entry starts. The running one where that is not known.
    pub next_kernel: Option<String>,
    /// The newest upstream release whose fixes the running kernel is known to have: `6.8.1` for Ubuntu's `6.8.0-31`.
    pub stable_kernel: Option<String>,
    /// What the running kernel may have besides `stable_kernel`.
    pub backports: Option<Backports>,
    /// `ID` in os-release: `debian`, `ubuntu`, `rhel`, `sles`.
    pub distro: Option<String>,
    /// `VERSION_ID` in os-release: `24.04`. None on a rolling release.
    #[serde(serialize_with = "serialize_version")]
    pub distro_version: Option<String>,
    /// What the host runs in: `container`, `kvm`, `qemu` (emulated), `vmware`, `hyperv`, `xen`, `virtualbox`,
    /// `zvm`, `lpar` (IBM Z), `powervm` or `other`. None on bare metal.
    pub virt: Option<String>,
    /// Whether KVM is loaded, so that the host can run guests. It may be a guest itself.
    pub kvm_host: Option<bool>,
    /// The IBM Z machine or POWER processor: `z14`, `POWER10`.
    pub machine: Option<String>,
    /// The IBM Z generation: 12 for a zEC12, 14 for a z14 or a LinuxONE II.
    pub z_generation: Option<u32>,
    /// The POWER generation, whatever compatibility mode the partition runs in: 10 for POWER10.
    pub power_generation: Option<u32>,
    /// Who designed the processor: `intel`, `amd`, `hygon`, `ibm`, `arm`, `ampere`, `hisilicon` and others.
    pub cpu_vendor: Option<String>,
    /// The x86 family: 25 for AMD's Zen 3 and Zen 4.
    pub cpu_family: Option<u32>,
    /// The x86 model number, or the arm64 part number: 143 for Sapphire Rapids, 0xd4f for Neoverse V2.
    pub cpu_model: Option<u32>,
    /// The processor's features as /proc/cpuinfo names them, on x86 and arm64: `avx512f`, `atomics`.
    pub cpu_flags: Option<Vec<String>>,
    /// The text of /proc/cpuinfo, without clock rates and serial numbers. On x86, only the first processor.
    pub cpuinfo: Option<String>,
    /// The system on a chip, where its firmware names it: `jep106:036b:0241` for NVIDIA Grace.
    pub soc_id: Option<String>,
    /// How many logical CPUs are present, online or not.
    pub cpus: Option<u32>,
    /// The memory that the kernel can use: `MemTotal`, in bytes.
    pub memory_bytes: Option<u64>,
    /// How many NUMA nodes are online. None if the kernel is built without NUMA.
    pub numa_nodes: Option<u32>,
    /// The online NUMA nodes, each with its CPUs. None if the kernel is built without NUMA.
    pub nodes: Option<Vec<CpuGroup>>,
    /// The sockets, each with its CPUs.
    pub sockets: Option<Vec<CpuGroup>>,
    /// The online CPUs of each core, which are SMT siblings: `[[0, 4], [1, 5], [2, 6], [3, 7]]`.
    pub cores: Option<Vec<Vec<u16>>>,
    /// Whether irqbalance is enabled as a service of systemd. It moves interrupts, whatever they were set to.
    pub irqbalance: bool,
    /// The keys that /etc/sysctl.conf and /etc/sysctl.d set, with dots. kerntune's own file does not count.
    pub local_sysctls: Option<Vec<String>>,
    /// The value of `transparent_hugepage=` on the running kernel's command line.
    pub boot_thp: Option<String>,
    /// Which programs get transparent huge pages now: `always`, `madvise` or `never`.
    pub thp: Option<String>,
    /// The memory that is reserved as huge pages of any size, in bytes.
    pub hugetlb_bytes: Option<u64>,
    /// Which of `mariadb`, `mysql` and `postgresql` are enabled as services of systemd.
    pub databases: Option<Vec<String>>,
    /// The least read-ahead of any NFS mount, in kibibytes. None without a mount.
    pub nfs_read_ahead_kb: Option<u32>,
    /// How many split locks the kernel's log shows. None unless the kernel slows their programs down.
    pub split_locks: Option<u32>,
    /// The driver that sets the CPUs' frequency: `intel_pstate`, `acpi-cpufreq`.
    pub cpufreq_driver: Option<String>,
    /// The clocks that the kernel could keep time with: `tsc`, `hpet`, `kvm-clock`.
    pub clocksources: Option<Vec<String>>,
    /// `translated` if an IOMMU maps the devices' DMA, strictly or lazily, or `passthrough`. None without one.
    pub iommu: Option<String>,
    /// The modules that are loaded, and not built in.
    pub modules: Option<Vec<String>>,
    /// The names of the disks that have zones.
    pub zoned_disks: Option<Vec<String>>,
    /// The names of the PCI NICs that use several queues.
    pub multiqueue_nics: Option<Vec<String>>,
    /// The loader that boots the host.
    pub bootloader: Option<String>,
    /// The running kernel's build options, without `CONFIG_`. One that is not set has the value `n`.
    #[serde(serialize_with = "config::serialize")]
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub kconfig: Option<Arc<BTreeMap<String, String>>>,
    /// Why `kconfig` is none although it was asked for.
    #[serde(skip)]
    pub kconfig_problem: Option<String>,
    /// The release that `kconfig` is of, where that is not the running kernel.
    #[serde(skip)]
    pub kconfig_of: Option<String>,
    /// Every network interface, `lo` too, by name.
    pub nics: Vec<Nic>,
}

/// Makes text that a template may also compare with a number: `250`, `12`. It is marked as a safe string, a
/// flag that kerntune has no other use for and that leaves the value text for every filter.
fn text_or_number(text: &str) -> minijinja::Value {
    minijinja::Value::from_safe_string(text.into())
}

fn serialize_version<S: serde::Serializer>(
    version: &Option<String>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    version.as_deref().map(text_or_number).serialize(serializer)
}

/// The queries that `Facts::of` needs for these facts. They always cover the architecture, the kernel, the
/// distribution and whether the host is a container.
pub fn queries(used: &FactsUsed) -> Vec<Query> {
    let mut queries = system::identity_queries();
    queries.extend(virt::container_queries());
    let mut add = |names: &[&str], more: fn() -> Vec<Query>| {
        if used.any_of(names) {
            queries.extend(more());
        }
    };
    add(STABLE, stable::queries);
    add(&["virt"], virt::queries);
    add(&["kvm_host"], virt::kvm_queries);
    add(MACHINE, machine::queries);
    add(CPU, || vec![cpu::query()]);
    add(&["cpuinfo"], || vec![cpu::text_query()]);
    add(&["soc_id"], || vec![Query::read(system::SOC_ID)]);
    add(&["cpus"], || vec![Query::read(system::CPUS)]);
    add(&["memory_bytes", "hugetlb_bytes"], || vec![Query::read(system::MEMORY)]);
    add(&["numa_nodes"], || vec![Query::read(system::NODES)]);
    add(&["nodes"], || vec![Query::read(topology::NODES)]);
    add(&["sockets"], || vec![Query::read(topology::SOCKETS)]);
    add(&["cores"], || vec![Query::read(topology::SIBLINGS)]);
    add(&["local_sysctls"], local_choices::sysctl_queries);
    add(&["boot_thp"], || vec![Query::read(local_choices::CMDLINE)]);
    add(&["thp"], || vec![Query::read(workload::THP)]);
    add(&["databases"], workload::database_queries);
    add(&["nfs_read_ahead_kb"], workload::nfs_queries);
    add(&["split_locks"], || vec![workload::split_lock_query()]);
    add(&["cpufreq_driver"], || vec![Query::read(drivers::CPUFREQ_DRIVER)]);
    add(&["clocksources"], || vec![Query::read(virt::CLOCKS)]);
    add(&["iommu"], drivers::iommu_queries);
    add(&["modules"], || vec![Query::list(drivers::MODULES)]);
    add(&["zoned_disks"], || vec![Query::read(drivers::ZONED)]);
    add(&["multiqueue_nics"], drivers::multiqueue_queries);
    add(&["irqbalance"], || vec![Query::list(system::IRQBALANCE)]);
    add(&["bootloader", "next_kernel"], boot::queries);
    add(&["kconfig"], || vec![config::query()]);
    add(&["nics"], nic_queries);
    queries
}

impl Facts {
    /// Works out the facts in `used`, and the ones that are always probed.
    pub fn of(snapshot: &Snapshot, used: &FactsUsed) -> Self {
        let mut facts = Self {
            arch: system::arch(snapshot),
            kernel: system::kernel(snapshot),
            distro: system::os_release(snapshot, "ID"),
            distro_version: system::os_release(snapshot, "VERSION_ID"),
            ..Self::default()
        };
        let arch = facts.arch.as_deref().unwrap_or_default();
        let cpuinfo = cpu::CpuInfo::of(snapshot);
        if virt::is_container(snapshot) {
            facts.virt = Some(virt::CONTAINER.into());
        } else if used.any_of(&["virt"]) {
            facts.virt = virt::guest_type(snapshot, arch, cpuinfo).map(Into::into);
        }
        if used.any_of(STABLE) {
            let level = facts.kernel.as_deref().and_then(|release| stable::level(release, snapshot));
            (facts.stable_kernel, facts.backports) = level.unzip();
        }
        if used.any_of(&["kvm_host"]) {
            facts.kvm_host = virt::is_kvm_host(snapshot, arch);
        }
        if used.any_of(MACHINE) {
            let (z, power) = (machine::z(snapshot), machine::power(cpuinfo));
            facts.machine = z.or(power).map(|machine| machine.name.into());
            facts.z_generation = z.map(|machine| machine.generation);
            facts.power_generation = power.map(|machine| machine.generation);
        }
        if used.any_of(CPU) {
            facts.cpu_vendor = cpuinfo.vendor(arch).map(Into::into);
            facts.cpu_family = cpuinfo.family();
            facts.cpu_model = cpuinfo.model();
            facts.cpu_flags = cpuinfo.flags().map(|flags| flags.map(Into::into).collect());
        }
        if used.any_of(&["soc_id"]) {
            facts.soc_id = system::soc_id(snapshot);
        }
        if used.any_of(&["cpus"]) {
            facts.cpus = snapshot.value(system::CPUS).and_then(system::count_list);
        }
        if used.any_of(&["memory_bytes"]) {
            facts.memory_bytes = system::memory_bytes(snapshot);
        }
        if used.any_of(&["numa_nodes"]) {
            facts.numa_nodes = snapshot.value(system::NODES).and_then(system::count_list);
        }
        facts.cpuinfo = used.read("cpuinfo", || cpu::text(snapshot));
        facts.nodes = used.read("nodes", || topology::nodes(snapshot));
        facts.sockets = used.read("sockets", || topology::sockets(snapshot));
        facts.cores = used.read("cores", || topology::cores(snapshot));
        facts.local_sysctls = used.read("local_sysctls", || local_choices::sysctls(snapshot));
        facts.boot_thp = used.read("boot_thp", || local_choices::thp(snapshot));
        facts.thp = used.read("thp", || workload::thp(snapshot));
        facts.hugetlb_bytes = used.read("hugetlb_bytes", || workload::hugetlb_bytes(snapshot));
        facts.databases = used.read("databases", || workload::databases(snapshot));
        facts.nfs_read_ahead_kb = used.read("nfs_read_ahead_kb", || workload::nfs_read_ahead_kb(snapshot));
        facts.split_locks = used.read("split_locks", || workload::split_locks(snapshot));
        facts.cpufreq_driver =
            used.read("cpufreq_driver", || snapshot.value(drivers::CPUFREQ_DRIVER).map(Into::into));
        facts.clocksources = used.read("clocksources", || drivers::clocksources(snapshot));
        facts.iommu = used.read("iommu", || drivers::iommu(snapshot).map(Into::into));
        facts.modules = used.read("modules", || drivers::modules(snapshot));
        facts.zoned_disks = used.read("zoned_disks", || drivers::zoned_disks(snapshot));
        facts.multiqueue_nics = used.read("multiqueue_nics", || drivers::multiqueue_nics(snapshot));
        facts.irqbalance = used.any_of(&["irqbalance"]) && snapshot.exists(system::IRQBALANCE);
        if used.any_of(&["bootloader"]) {
            facts.bootloader = Boot::name_of(snapshot).map(Into::into);
        }
        if used.any_of(&["next_kernel"]) {
            let next = Boot::detect(snapshot).ok().and_then(|boot| boot.next_kernel());
            facts.next_kernel = next.or_else(|| facts.kernel.clone());
        }
        if used.any_of(&["kconfig"]) {
            match config::read(snapshot, facts.kernel.as_deref()) {
                Ok(config) => facts.kconfig = Some(config),
                Err(why) => facts.kconfig_problem = Some(why),
            }
        }
        if used.any_of(&["nics"]) {
            facts.nics = nics(snapshot);
        }
        facts
    }

    /// The facts as they will be once `release` has booted. If its config was not read, the running kernel's stands in.
    pub fn under_kernel(&self, release: &str, snapshot: &Snapshot) -> Self {
        let mut facts = Self { kernel: Some(release.into()), ..self.clone() };
        if let Some(config) = config::read_installed(snapshot, release) {
            (facts.kconfig, facts.kconfig_problem, facts.kconfig_of) =
                (Some(config), None, Some(release.into()));
        }
        facts
    }

    /// Whether the host is a container, which shares its kernel, command line and boot id. This fact is
    /// always probed.
    pub fn is_container(&self) -> bool {
        self.virt.as_deref() == Some(virt::CONTAINER)
    }
}

/// The value of the first `name : value` line, as in /proc/cpuinfo, /proc/sysinfo and /proc/meminfo.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}
