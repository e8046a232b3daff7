//! What is known of each boot parameter: its values, its kernels, how its effect shows, and whether it can stop a boot.
//!
//! Sources are paths in Linux 6.12. The build options that parameters need are in kconfig/ineffective.rs.

use Values::{Any, Cpus, Flags, Isolation, ModuleSwitch, Number, OneOf, PageSize, Pool, Switch};

use crate::base::glob::matches_any;

/// What a parameter takes. A list holds shell patterns, with spaces between them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    /// Any value, or none.
    Any,
    OneOf(&'static str),
    /// Some of these, with commas between them.
    Flags(&'static str),
    /// What `kstrtobool` takes.
    Switch,
    /// The same, or no value for "on".
    ModuleSwitch,
    /// A whole number, from the first to the second.
    Number(i64, i64),
    Cpus,
    /// Flags, then CPUs.
    Isolation,
    PageSize,
    /// A size of huge pages, a count, or both.
    Pool,
}

/// Where the running kernel shows a parameter's effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// The file lists the parameter's CPUs.
    CpuFile(&'static str),
    /// The file matches one of the patterns, in which `{}` stands for the value.
    Fixed(&'static str, &'static str),
    /// The same, of a file that can be written later. A mismatch there does not prove a rejection.
    Changeable(&'static str, &'static str),
    /// Of the IOMMU groups whose type is one of these, at least one has the type for "on", or that for "off".
    Domains { files: &'static str, among: &'static str, on: &'static str, off: &'static str },
    /// With this among its flags, there are IOMMU groups.
    Groups { flag: &'static str },
    /// With this among its flags, at least one of the IOMMU groups that the kernel drives is not translated.
    Passthrough { flag: &'static str },
}

/// The facts about some keys.
#[derive(Clone, Copy)]
pub struct Parameter {
    /// Patterns, with `-` as `_`.
    pub keys: &'static str,
    pub values: Values,
    /// A pattern for `uname -m`.
    pub arch: &'static str,
    pub since: (u32, u32),
    /// The first kernel on which it does nothing, and what to do there.
    pub gone: Option<((u32, u32), &'static str)>,
    /// The values that cannot stop a boot or cut a host off, and why.
    pub harmless: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "the reference page shows it"))]
    pub why_harmless: &'static str,
    /// The values that no host needs in order to boot.
    pub removable: &'static str,
    /// Whether the kernel's list of unknown parameters may name it although all is well: early code reads it
    /// without declaring it, or it turns off what a kernel may lack.
    pub may_be_unknown: bool,
    /// Patterns for the lines by which the kernel's log rejects it. `{}` stands for the value.
    pub complaints: &'static [&'static str],
    pub effect: Option<Effect>,
    #[cfg_attr(not(test), expect(dead_code, reason = "the reference page shows it"))]
    pub source: &'static str,
}

const fn row(keys: &'static str, values: Values, source: &'static str) -> Parameter {
    Parameter {
        keys,
        values,
        arch: "*",
        since: (0, 0),
        gone: None,
        harmless: "",
        why_harmless: "",
        removable: "",
        may_be_unknown: false,
        complaints: &[],
        effect: None,
        source,
    }
}

/// A parameter that does nothing from `version` on.
const fn gone(
    keys: &'static str,
    version: (u32, u32),
    advice: &'static str,
    source: &'static str,
) -> Parameter {
    Parameter { gone: Some((version, advice)), may_be_unknown: true, ..row(keys, Any, source) }
}

impl Parameter {
    const fn on(self, arch: &'static str) -> Self {
        Self { arch, ..self }
    }

    const fn since(self, major: u32, minor: u32) -> Self {
        Self { since: (major, minor), ..self }
    }

    /// Every valid value is harmless, and so is none.
    const fn harmless(self, why: &'static str) -> Self {
        self.harmless_as("*", why)
    }

    const fn harmless_as(self, values: &'static str, why: &'static str) -> Self {
        Self { harmless: values, why_harmless: why, removable: "*", ..self }
    }

    const fn removable(self, values: &'static str) -> Self {
        Self { removable: values, ..self }
    }

    const fn may_be_unknown(self) -> Self {
        Self { may_be_unknown: true, ..self }
    }

    const fn complaints(self, complaints: &'static [&'static str]) -> Self {
        Self { complaints, ..self }
    }

    const fn effect(self, effect: Effect) -> Self {
        Self { effect: Some(effect), ..self }
    }
}

pub const X86: &str = "[xi]*86*";
const POWER: &str = "ppc*";
const Z: &str = "s390*";
const COUNT: Values = Number(0, i32::MAX as i64);
pub const OFF: &str = "0 [nNfF]* [oO][fF]*";
pub const ON: &str = "1 [yYtT]* [oO][nN]";

const TIMING: &str = "it changes only when or where work runs";
const POLICY: &str = "it picks among policies that stock kernels ship";
const POWER_USE: &str = "it trades power for latency";
const REPORTING: &str = "it changes only what is counted or printed";
const HARDENING: &str = "it trades speed for hardening";
const HOUSEKEEPING: &str = "if CPU 0, which is always online, is left for the kernel's own work";
const AMPLE: &str = "a quarter of memory, and 512 MiB at least, is left";
const FLUSHING: &str = "devices get the same mappings, which are only flushed at another time";

pub const DOMAIN_TYPES: &str = "DMA DMA-FQ identity";
pub const GROUPS: &str = "/sys/kernel/iommu_groups/*/type";
/// ISM functions are always strict.
const Z_GROUPS: &str = "/sys/bus/pci/drivers/[!i]*/*/iommu_group/type";
const SMT: Effect = Effect::Changeable("/sys/devices/system/cpu/smt/control", "*off not*");

const fn strictness(files: &'static str) -> Parameter {
    row("iommu.strict", Switch, "drivers/iommu/iommu.c").harmless(FLUSHING).effect(Effect::Domains {
        files,
        among: "DMA DMA-FQ",
        on: "DMA",
        off: "DMA-FQ",
    })
}

const PASSTHROUGH: Parameter = row("iommu.passthrough", Switch, "drivers/iommu/iommu.c")
    .effect(Effect::Domains { files: GROUPS, among: DOMAIN_TYPES, on: "identity", off: "DMA*" });

const fn mitigation(keys: &'static str, values: Values) -> Parameter {
    row(keys, values, "arch/x86/kernel/cpu/bugs.c")
        .harmless_as("off on auto* full* prctl seccomp", HARDENING)
        .may_be_unknown()
}

/// The first row for a key and the host's architecture is used.
#[rustfmt::skip]
pub const TABLE: &[Parameter] = &[
    row("isolcpus", Isolation, "kernel/sched/isolation.c").harmless(HOUSEKEEPING)
        .complaints(&["isolcpus: *flag*", "Housekeeping: must include*"])
        .effect(Effect::CpuFile("/sys/devices/system/cpu/isolated")),
    row("nohz_full", Cpus, "kernel/sched/isolation.c").harmless(HOUSEKEEPING)
        .complaints(&["Housekeeping: nohz unsupported*", "NO_HZ: Can't run full dynticks*"])
        .effect(Effect::CpuFile("/sys/devices/system/cpu/nohz_full")),
    row("rcu_nocbs", Cpus, "kernel/rcu/tree_nocb.h").harmless(TIMING).complaints(&["rcu_nocbs= bad CPU range*"]),
    row("irqaffinity", Cpus, "kernel/irq/irqdesc.c").harmless("the kernel always adds the boot CPU"),
    row("systemd.cpu_affinity", Cpus, "systemd 252, src/core/main.c").may_be_unknown()
        .harmless("systemd goes on with the CPUs that it has if the list fails"),
    row("workqueue.unbound_cpus", Cpus, "kernel/workqueue.c").since(6, 6).harmless(TIMING)
        .complaints(&["workqueue.unbound_cpus: incorrect*"]),
    row("rcu_nocb_poll", Any, "kernel/rcu/tree_nocb.h").harmless(TIMING).may_be_unknown(),
    row("rcupdate.rcu_normal rcupdate.rcu_normal_after_boot rcupdate.rcu_expedited rcupdate.rcu_cpu_stall_suppress \
         rcupdate.rcu_cpu_stall_timeout", COUNT, "kernel/rcu/update.c").harmless(TIMING),
    row("rcutree.kthread_prio", Number(0, 99), "kernel/rcu/tree.c").harmless(TIMING),
    row("rcutree.enable_rcu_lazy rcutree.use_softirq", ModuleSwitch, "kernel/rcu/tree.c").harmless(TIMING),
    row("workqueue.power_efficient", ModuleSwitch, "kernel/workqueue.c").harmless(TIMING),
    // A kernel that is fixed to the wanted model does not know the key.
    row("preempt", OneOf("none voluntary full lazy"), "kernel/sched/core.c").harmless(POLICY).may_be_unknown()
        .complaints(&["Dynamic Preempt: unsupported mode: {}"])
        .effect(Effect::Changeable("/sys/kernel/debug/sched/preempt", "*[(]{}[)]*")),
    row("nohz highres", Switch, "kernel/time/").harmless(TIMING),
    row("skew_tick", COUNT, "kernel/time/tick-sched.c").harmless(TIMING),
    row("threadirqs", Any, "kernel/irq/manage.c").removable("*"),
    row("nosmt", Any, "kernel/cpu.c").on(POWER).since(6, 6).harmless("each core keeps one thread").effect(SMT),
    row("nosmt", Any, "kernel/cpu.c").harmless("each core keeps one thread").may_be_unknown().effect(SMT),
    row("smt", Number(1, 8), "arch/s390/kernel/smp.c").on(Z).harmless("each core keeps one thread"),
    row("smt_enabled", OneOf("on off [1-8]"), "arch/powerpc/kernel/setup_64.c").on(POWER).harmless("each core keeps one thread"),

    row("hugepages", Pool, "mm/hugetlb.c").harmless(AMPLE),
    row("default_hugepagesz", PageSize, "mm/hugetlb.c").harmless(AMPLE).complaints(&["HugeTLB: unsupported default_hugepagesz={}"]),
    row("hugetlb_free_vmemmap", Switch, "mm/hugetlb_vmemmap.c").since(5, 14).harmless(POLICY),
    row("transparent_hugepage", OneOf("always madvise never"), "mm/huge_memory.c").harmless(POLICY)
        .complaints(&["transparent_hugepage= cannot parse*"])
        .effect(Effect::Changeable("/sys/kernel/mm/transparent_hugepage/enabled", "*[[]{}]*")),
    row("transparent_hugepage_shmem", OneOf("always within_size advise never deny force"), "mm/shmem.c in 6.13")
        .since(6, 13).harmless(POLICY),
    row("transparent_hugepage_tmpfs", OneOf("always within_size advise never"), "mm/shmem.c in 6.14").since(6, 14).harmless(POLICY),
    row("thp_anon", OneOf("*:*"), "mm/huge_memory.c").since(6, 12).harmless(POLICY).complaints(&["thp_anon={}: error parsing*"]),
    row("numa_balancing", OneOf("enable disable"), "mm/mempolicy.c").harmless(POLICY),
    row("zswap.enabled zswap.shrinker_enabled", ModuleSwitch, "mm/zswap.c").harmless(POLICY),
    row("zswap.max_pool_percent zswap.accept_threshold_percent", Number(0, 100), "mm/zswap.c").harmless(POLICY),
    row("zswap.compressor", Any, "mm/zswap.c").harmless("zswap falls back to its default")
        .complaints(&["zswap: compressor {} not available*"]),
    row("memhp_default_state", OneOf("offline online online_kernel online_movable"), "mm/memory_hotplug.c")
        .harmless_as("offline online online_kernel", POLICY).may_be_unknown(),
    row("slab_nomerge slub_nomerge", Any, "mm/slab_common.c").harmless(HARDENING),
    row("slab_merge slub_merge", Any, "mm/slab_common.c").since(5, 13).harmless(HARDENING),
    row("init_on_alloc init_on_free", Switch, "mm/mm_init.c").since(5, 3).harmless(HARDENING),
    row("randomize_kstack_offset", Switch, "init/main.c").since(5, 13).harmless(HARDENING),
    row("page_alloc.shuffle", ModuleSwitch, "mm/shuffle.c").harmless(HARDENING),
    row("debug_pagealloc page_poison", Switch, "mm/").harmless_as(OFF, "it turns a debugging aid off"),

    strictness(Z_GROUPS).on(Z),
    strictness(GROUPS),
    PASSTHROUGH.on(Z).harmless_as(OFF, "IBM Z translates by default"),
    PASSTHROUGH.harmless_as(ON, "devices reach memory as they do with no IOMMU").removable(OFF),
    row("iommu", Flags("off force noforce biomerge panic nopanic merge nomerge forcesac allowdac nodac usedac soft pt nopt \
                        fullflush nofullflush noagp noaperture allowed memaper* [0-9]*"), "arch/x86/kernel/pci-dma.c")
        .on(X86).may_be_unknown().harmless_as("pt", "devices reach memory as they do with no IOMMU").removable("nopt")
        .effect(Effect::Passthrough { flag: "pt" }),
    row("iommu", Flags("off force vmerge novmerge nobypass"), "arch/powerpc/").on(POWER).may_be_unknown(),
    row("intel_iommu", Flags("on off igfx_off intgpu_off forcedac strict sp_off sm_on sm_off tboot_noforce ecs_off pasid28 nobounce"),
        "drivers/iommu/intel/iommu.c").on(X86).harmless_as("strict", FLUSHING).removable("strict")
        .effect(Effect::Groups { flag: "on" }),
    row("amd_iommu", Flags("off fullflush force_enable force_isolation pgtbl_v1 pgtbl_v2 irtcachedis nohugepages v2_pgsizes_only"),
        "drivers/iommu/amd/init.c").on(X86).harmless_as("fullflush", FLUSHING).removable("fullflush"),
    row("s390_iommu", OneOf("strict"), "drivers/iommu/s390-iommu.c").on(Z).harmless(FLUSHING),
    row("disable_ddw", Any, "arch/powerpc/platforms/pseries/iommu.c").on(POWER).harmless("devices keep their default DMA window"),

    row("idle", OneOf("poll halt nomwait"), "arch/x86/kernel/process.c").on(X86).harmless(POWER_USE),
    row("intel_idle.max_cstate intel_idle.states_off processor.max_cstate", COUNT, "drivers/idle/, drivers/acpi/").harmless(POWER_USE),
    row("cpuidle.off", COUNT, "drivers/cpuidle/cpuidle.c").harmless(POWER_USE),
    row("cpuidle.governor", OneOf("menu teo ladder haltpoll"), "drivers/cpuidle/governor.c").harmless(POWER_USE),
    row("cpuidle_haltpoll.force haltpoll.guest_halt_poll_*", Any, "drivers/cpuidle/").harmless(POWER_USE),
    row("powersave", OneOf("off"), "arch/powerpc/kernel/idle.c").on(POWER).harmless(POWER_USE),
    row("cpufreq.default_governor", OneOf("performance powersave userspace ondemand conservative schedutil"), "drivers/cpufreq/cpufreq.c")
        .since(5, 9).harmless(POWER_USE),
    row("intel_pstate", OneOf("disable active passive no_hwp no_cas force hwp_only per_cpu_perf_limits support_acpi_ppc"),
        "drivers/cpufreq/intel_pstate.c").on(X86).harmless(POWER_USE),
    row("amd_pstate", OneOf("disable passive active guided"), "drivers/cpufreq/amd-pstate.c").on(X86).harmless(POWER_USE),
    // Some disks and NICs drop off the bus unless these keep them awake, so neither is removable.
    row("pcie_aspm", OneOf("off force"), "drivers/pci/pcie/aspm.c").harmless_as("off", "links stay as the firmware set them").removable("force"),
    row("nvme_core.default_ps_max_latency_us", COUNT, "drivers/nvme/host/core.c").harmless_as("0", "disks stay awake").removable(""),
    row("pcie_aspm.policy", OneOf("default performance powersave powersupersave"), "drivers/pci/pcie/aspm.c")
        .harmless_as("default performance", "links sleep no more than the firmware lets them").removable("default powers*"),
    row("kvm.* kvm_intel.* kvm_amd.*", Any, "arch/x86/kvm/").harmless("a host boots without KVM"),

    row("tsc", OneOf("reliable unstable noirqtime nowatchdog watchdog recalibrate"), "arch/x86/kernel/tsc.c").on(X86)
        .harmless("it changes only which clock is trusted"),
    row("clocksource", OneOf("?*"), "kernel/time/clocksource.c").harmless_as("tsc hpet acpi_pm kvm-clock", "the kernel passes over a clock that it lacks")
        .effect(Effect::Fixed("/sys/devices/system/clocksource/clocksource0/available_clocksource", "*{}*")),
    row("nowatchdog nosoftlockup", Any, "kernel/watchdog.c").harmless(REPORTING).may_be_unknown(),
    row("nmi_watchdog", Flags("0 1 panic nopanic r*"), "kernel/watchdog.c").harmless_as("0 1 nopanic", REPORTING),
    row("softlockup_panic hung_task_panic", COUNT, "kernel/").harmless_as("0", REPORTING).may_be_unknown(),
    row("panic", Number(i32::MIN as i64, i32::MAX as i64), "kernel/panic.c").harmless("it acts only after a panic"),
    row("mce", Any, "arch/x86/kernel/cpu/mce/core.c").on(X86).may_be_unknown()
        .harmless_as("ignore_ce no_cmci dont_log_ce", REPORTING).removable("ignore_ce no_cmci dont_log_ce")
        .complaints(&["mce argument {} ignored*"]),
    row("psi", Switch, "kernel/sched/psi.c").harmless(REPORTING),
    row("schedstats", OneOf("enable disable"), "kernel/sched/core.c").harmless(REPORTING),
    row("delayacct", Any, "kernel/delayacct.c").harmless(REPORTING).may_be_unknown(),
    row("audit", OneOf("0 1 on off On Off ON OFF"), "kernel/audit.c").harmless(REPORTING),
    row("audit_backlog_limit", COUNT, "kernel/audit.c").harmless(REPORTING).complaints(&["audit: audit_backlog_limit: *unable to parse*"]),
    row("loglevel consoleblank", COUNT, "init/main.c, drivers/tty/vt/vt.c").harmless(REPORTING).may_be_unknown(),
    row("printk.time", ModuleSwitch, "kernel/printk/printk.c").harmless(REPORTING),
    row("quiet splash rhgb", Any, "init/main.c, plymouth(8)").harmless(REPORTING).may_be_unknown(),

    row("mitigations", OneOf("off auto auto,nosmt auto,*no_* ,*no_*"), "kernel/cpu.c").harmless(HARDENING)
        .complaints(&["Unsupported mitigations={},*", "Kernel compiled without mitigations*"]),
    mitigation("nopti nospectre_v1 nospectre_v2 nospectre_bhb nospec_store_bypass_disable", Any).harmless(HARDENING),
    mitigation("pti", OneOf("on off auto")),
    mitigation("tsx", OneOf("on off auto")).on(X86),
    mitigation("mds tsx_async_abort mmio_stale_data", OneOf("off full full,nosmt")),
    mitigation("l1tf", OneOf("off flush flush,nowarn flush,nosmt full full,force")),
    mitigation("spec_store_bypass_disable", OneOf("on off auto prctl seccomp")),
    mitigation("srbds reg_file_data_sampling", OneOf("on off")),
    mitigation("gather_data_sampling", OneOf("off force")),
    mitigation("spectre_v2 spectre_v2_user spectre_bhi retbleed spec_rstack_overflow", OneOf("?*"))
        .complaints(&["nknown *option ({})*"]),
    row("nokaslr", Any, "arch/x86/boot/compressed/kaslr.c").harmless(HARDENING).may_be_unknown(),
    row("split_lock_detect", OneOf("off warn fatal ratelimit:*"), "arch/x86/kernel/cpu/intel.c").on(X86).may_be_unknown()
        .harmless_as("off warn", REPORTING),

    gone("elevator", (5, 0), "set `disk.scheduler` instead", "block/elevator.c").harmless(POLICY),
    gone("cede_offline", (5, 9), "set `idle.states` to keep idle CPUs out of CEDE", "commit 48f6e7f6d948").on(POWER).harmless(POWER_USE),
    gone("workqueue.disable_numa", (6, 6), "use workqueue.default_affinity_scope=system", "kernel/workqueue.c").harmless(TIMING),
    gone("sched_debug", (5, 13), "use sched_verbose", "kernel/sched/topology.c").harmless(REPORTING),
    gone("noirqbalance", (3, 0), "stop the irqbalance service instead", "arch/x86/kernel/").harmless(TIMING),
    gone("scsi_mod.use_blk_mq dm_mod.use_blk_mq", (5, 0), "every disk uses blk-mq", "drivers/scsi/, drivers/md/"),
    gone("eagerfpu", (4, 10), "the FPU is always switched eagerly", "arch/x86/kernel/fpu/"),
    gone("cpu0_hotplug", (6, 5), "CPU 0 cannot go offline", "arch/x86/kernel/"),
    gone("noexec", (5, 19), "NX is always used", "arch/x86/kernel/setup.c"),
];

/// The row for `key` on this architecture, or else its first.
pub fn find(key: &str, arch: &str) -> Option<&'static Parameter> {
    let mut rows = TABLE.iter().filter(|row| matches_any(row.keys, key));
    rows.clone().find(|row| row.is_on(arch)).or_else(|| rows.next())
}

impl Parameter {
    /// Also true if the architecture is unknown.
    pub fn is_on(&self, arch: &str) -> bool {
        arch.is_empty() || matches_any(self.arch, arch)
    }
}
