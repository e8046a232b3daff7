//! Tells a value that the kernel would have by itself from one that someone may have set.

mod from_source;
#[cfg(test)]
mod generate;
mod stock;

pub use stock::SERIES;

use crate::analysis::diff::Profile;
use crate::base::glob::matches_any;
use crate::mechanism::HostState;
use crate::mechanism::kconfig::Kernel;
use crate::mechanism::shared::observation::{Area, Observed, SettingKey};
use stock::StockValues;

/// Settings of a NIC that follow another one. They are defaults only while that one is.
const OVERWRITTEN_BY: [(&str, &str); 3] = [
    ("gso_ipv4_max_size", "gso_max_size"),
    ("gro_ipv4_max_size", "gro_max_size"),
    ("rps_cpus", "net.core.rps_default_mask"),
];

/// Defaults that follow build options. A stock kernel's value counts only for a kernel that agrees with it on those.
#[rustfmt::skip]
const BY_BUILD: &[(&str, &str)] = &[
    ("net.core.netdev_budget_usecs net.ipv4.route.error_* net.ipv4.route.redirect_[ls]*", "HZ"),
    ("rcutree.jiffies_till_* rcupdate.rcu_task_stall_*", "HZ"),
    ("net.ipv4.tcp_congestion_control", "DEFAULT_TCP_CONG"),
    ("net.core.default_qdisc", "DEFAULT_NET_SCH"),
    ("net.core.bpf_jit_enable net.core.bpf_jit_kallsyms", "BPF_JIT_DEFAULT_ON"),
    ("net.core.max_skb_frags", "MAX_SKB_FRAGS"),
    ("preempt", "PREEMPT_NONE PREEMPT_VOLUNTARY PREEMPT PREEMPT_LAZY"),
    ("*nr_migrate feature?TTWU_QUEUE feature?RT_PUSH_IPI vm.compact_unevictable_allowed", "PREEMPT_RT"),
    ("feature?HRTICK* debug.exception-trace net.core.bpf_jit_limit */khugepaged/*_ptes_* */pages_to_scan", "X86_64"),
    ("lru_gen/enabled", "LRU_GEN_ENABLED"),
    ("memory/auto_online_blocks", "MEMORY_HOTPLUG_DEFAULT_ONLINE MHP_DEFAULT_ONLINE_TYPE_ONLINE_AUTO"),
    ("transparent_hugepage/shmem_enabled", "TRANSPARENT_HUGEPAGE_SHMEM_HUGE_NEVER"),
    ("vm.hugetlb_optimize_vmemmap", "HUGETLB_PAGE_OPTIMIZE_VMEMMAP_DEFAULT_ON"),
    ("vm.mmap_min_addr", "DEFAULT_MMAP_MIN_ADDR"),
    ("vm.mmap_rnd_*", "ARCH_MMAP_RND_BITS ARCH_MMAP_RND_COMPAT_BITS"),
    ("kernel.randomize_va_space", "COMPAT_BRK"),
    ("kernel.dmesg_restrict", "SECURITY_DMESG_RESTRICT"),
    ("kernel.unprivileged_bpf_disabled", "BPF_UNPRIV_DEFAULT_OFF"),
    ("kernel.sysrq", "MAGIC_SYSRQ_DEFAULT_ENABLE"),
    ("kernel.panic", "PANIC_TIMEOUT"),
    ("kernel.panic_on_oops", "PANIC_ON_OOPS"),
    ("kernel.hung_task_timeout_secs", "DEFAULT_HUNG_TASK_TIMEOUT"),
    ("kernel.hung_task_panic", "BOOTPARAM_HUNG_TASK_PANIC"),
    ("kernel.softlockup_panic", "BOOTPARAM_SOFTLOCKUP_PANIC"),
    ("kernel.hardlockup_panic", "BOOTPARAM_HARDLOCKUP_PANIC"),
    ("kernel.printk", "CONSOLE_LOGLEVEL_DEFAULT MESSAGE_LOGLEVEL_DEFAULT"),
    ("kernel.modprobe", "MODPROBE_PATH"),
    ("kernel.io_delay_type", "IO_DELAY_0X80"),
    ("dev.tty.ldisc_autoload", "LDISC_AUTOLOAD"),
    ("dev.tty.legacy_tiocsti", "LEGACY_TIOCSTI"),
    ("printk.time", "PRINTK_TIME"),
    ("pcie_aspm.policy", "PCIEASPM_DEFAULT"),
    ("rcupdate.rcu_cpu_stall_timeout", "RCU_CPU_STALL_TIMEOUT"),
    ("rcupdate.rcu_exp_cpu_stall_timeout", "RCU_EXP_CPU_STALL_TIMEOUT"),
    ("rcupdate.rcu_cpu_stall_cputime", "RCU_CPU_STALL_CPUTIME"),
    ("zswap.enabled", "ZSWAP_DEFAULT_ON"),
    ("zswap.compressor", "ZSWAP_COMPRESSOR_DEFAULT"),
    ("zswap.zpool", "ZSWAP_ZPOOL_DEFAULT"),
    ("zswap.shrinker_enabled", "ZSWAP_SHRINKER_DEFAULT_ON"),
    ("kfence.sample_interval", "KFENCE_SAMPLE_INTERVAL"),
    ("scsi_mod.scan", "SCSI_SCAN_ASYNC"),
    ("usbcore.autosuspend", "USB_AUTOSUSPEND_DELAY"),
    ("usbcore.authorized_default", "USB_DEFAULT_AUTHORIZATION_MODE"),
    ("hibernate.compressor", "HIBERNATION_DEF_COMP"),
    ("damon_stat.enabled", "DAMON_STAT_ENABLED_DEFAULT"),
    ("overlay.*", "OVERLAY_FS_INDEX OVERLAY_FS_METACOPY OVERLAY_FS_REDIRECT_DIR OVERLAY_FS_XINO_AUTO"),
];

/// Defaults that Debian's patches change. Other kernels, even those made from Debian's, may not have the same.
const OF_DEBIAN: &str = "fs.protected_*links kernel.perf_event_paranoid kernel.unprivileged_userns_clone \
    kernel.yama.ptrace_scope kernel.sched_autogroup_enabled";

/// The name by which the tables above know a setting.
pub fn full_name(area: Area, key: &SettingKey) -> String {
    if area == Area::Modules { format!("{}.{}", key.device, key.name) } else { key.name.clone() }
}

/// The kind and model in a device's role, without its number among those.
fn model(role: &str) -> &str {
    role.split(" #").next().unwrap_or(role)
}

/// The defaults of one host's kernel, as far as they are known.
pub struct KernelDefaults<'a, 's> {
    profile: &'a Profile,
    host: &'a HostState<'s>,
    stock: StockValues,
}

impl<'a, 's> KernelDefaults<'a, 's> {
    pub fn of(profile: &'a Profile, host: &'a HostState<'s>) -> Self {
        Self { profile, host, stock: StockValues::around(Kernel::of(host.facts())) }
    }

    /// False for a release that is older or newer than every stock kernel that was read.
    pub fn knows_the_release(&self) -> bool {
        self.stock.has_any()
    }

    /// Whether the setting is known to be at its default.
    pub fn holds(&self, area: Area, key: &SettingKey) -> bool {
        let Some(Observed::Value(value)) = self.profile.state(area, key) else { return false };
        if self.overwriters(area, key).iter().any(|(area, other)| !self.holds(*area, other)) {
            return false;
        }
        let stock = || self.stock.value(area, model(&key.device), &key.name);
        let for_new_nics = || self.stock.value(Area::Sysctl, "", &key.name.replace(".*.", ".default."));
        match stock().or_else(|| for_new_nics().filter(|_| area == Area::Nic)) {
            Some(stock) => stock == value && self.is_built_alike(&full_name(area, key)),
            None => self.is_so_by_source(area, key, &value),
        }
    }

    fn overwriters(&self, area: Area, key: &SettingKey) -> Vec<(Area, SettingKey)> {
        let named =
            OVERWRITTEN_BY.iter().filter(|(name, _)| *name == key.name).map(|(_, by)| (*by).to_owned());
        let for_new_nics = key.name.contains(".*.").then(|| key.name.replace(".*.", ".default."));
        let placed = |name: String| match name.starts_with("net.") {
            true => (Area::Sysctl, SettingKey::new("", &name)),
            false => (area, SettingKey::new(&key.device, &name)),
        };
        let all = named.chain(for_new_nics).map(placed);
        all.filter(|(area, key)| self.profile.entry(*area, key).is_some()).collect()
    }

    fn is_built_alike(&self, name: &str) -> bool {
        let kernel = Kernel::of(self.host.facts());
        if matches_any(OF_DEBIAN, name) {
            // Only those patches bring this option.
            return self.host.facts().distro.as_deref() == Some("debian")
                && kernel.has("SECURITY_PERF_EVENTS_RESTRICT", "y");
        }
        let rows = BY_BUILD.iter().filter(|(names, _)| matches_any(names, name));
        rows.flat_map(|(_, options)| options.split(' ')).all(|option| {
            kernel.value(option).is_some_and(|own| self.stock.value(Area::Kconfig, "", option) == Some(own))
        })
    }
}
