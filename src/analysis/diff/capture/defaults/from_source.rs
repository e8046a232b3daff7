//! Defaults that a stock kernel cannot show, as they hold for any device or follow a rule. Sources are paths in
//! Linux 6.12, unless a release is named.

use super::{KernelDefaults, model};
use crate::base::glob::matches_any;
use crate::mechanism::kconfig::Kernel;
use crate::mechanism::shared::nic::Driver;
use crate::mechanism::shared::observation::{Area, HARDWARE_LIMIT, SettingKey};

/// What the kernel's core gives a device, whatever its driver.
#[rustfmt::skip]
const OF_ANY_DEVICE: &[(Area, &str, &str, &str)] = &[
    (Area::Nic, "gso_max_size gro_max_size gso_ipv4_max_size gro_ipv4_max_size", "65536", "net/core/dev.c, alloc_netdev_mqs"),
    (Area::Nic, "gro_flush_timeout napi_defer_hard_irqs rps_cpus rps_flow_cnt", "0", "net/core/net-sysfs.c"),
    (Area::Nic, "features?gro features?gso", "on", "net/core/dev.c, register_netdevice"),
    (Area::Nic, "features?tx-nocache-copy features?rx-gro-list features?rx-udp-gro-forwarding", "off", "net/core/dev.c, register_netdevice"),
    (Area::Nic, "rss?queues", "all", "include/linux/ethtool.h, ethtool_rxfh_indir_default"),
    (Area::Nic, "sriov_numvfs", "0", "drivers/pci/iov.c"),
    (Area::Memory, "*/nr_hugepages */nr_overcommit_hugepages", "0", "mm/hugetlb.c"),
    (Area::Disk, "nomerges", "0", "block/blk-sysfs.c"),
    (Area::Idle, "state?*", "on", "drivers/cpuidle/cpuidle.c, __cpuidle_register_device"),
    (Area::Idle, "pm_qos_resume_latency_us", "0", "drivers/base/cpu.c, register_cpu"),
    (Area::Cpu, "scaling_m??_freq", HARDWARE_LIMIT, "drivers/cpufreq/cpufreq.c, cpufreq_online"),
];
/// net/ethernet/eth.c, ether_setup
const OF_ETHERNET: [(&str, &str); 2] = [("mtu", "1500"), ("tx_queue_len", "1000")];

/// The scheduler's times for one CPU. They grow with the logarithm of up to 8. kernel/sched/fair.c in Linux 6.1
const TIMES_OF_ONE_CPU: [(&str, u32); 3] = [
    ("latency_ns kernel.sched_latency_ns", 6_000_000),
    ("min_granularity_ns kernel.sched_min_granularity_ns", 750_000),
    ("wakeup_granularity_ns kernel.sched_wakeup_granularity_ns", 1_000_000),
];

/// The first state of transparent huge pages, with the option that gives it. mm/huge_memory.c, transparent_hugepage_flags
const HUGE_PAGES: [(&str, &str, &str); 5] = [
    ("enabled", "always", "TRANSPARENT_HUGEPAGE_ALWAYS"),
    ("enabled", "madvise", "TRANSPARENT_HUGEPAGE_MADVISE"),
    ("defrag", "madvise", "TRANSPARENT_HUGEPAGE"),
    ("khugepaged/defrag", "1", "TRANSPARENT_HUGEPAGE"),
    ("use_zero_page", "1", "TRANSPARENT_HUGEPAGE"),
];
/// With less memory, hugepage_init turns all of those off.
const LEAST_FOR_HUGE_PAGES: u64 = 512 << 20;

impl KernelDefaults<'_, '_> {
    pub(super) fn is_so_by_source(&self, area: Area, key: &SettingKey, value: &str) -> bool {
        self.is_so_on_any_device(area, key, value)
            || (self.knows_the_release() && self.follows_its_rule(key, value))
    }

    fn follows_its_rule(&self, key: &SettingKey, value: &str) -> bool {
        let cpus = self.profile.cpus.unwrap_or(1).max(1);
        if let Some((_, time)) = TIMES_OF_ONE_CPU.iter().find(|(names, _)| matches_any(names, &key.name)) {
            return value == (time * (1 + cpus.min(8).ilog2())).to_string();
        }
        if let Some(file) = key.name.strip_prefix("transparent_hugepage/") {
            let is_built_so = |option| Kernel::of(self.host.facts()).has(option, "y");
            return self.profile.memory_bytes >= Some(LEAST_FOR_HUGE_PAGES)
                && HUGE_PAGES.iter().any(|row| (row.0, row.1) == (file, value) && is_built_so(row.2));
        }
        // These take a queue for each CPU, if they have so many. igb_init_queue_configuration, vmxnet3_probe_device,
        // virtnet_probe
        key.name == "channels combined"
            && matches_any("igb?????:* vmxnet3?* virtio_net*", model(&key.device))
            && [1, 2, 4, 8].contains(&cpus)
            && value == cpus.to_string()
    }

    fn is_so_on_any_device(&self, area: Area, key: &SettingKey, value: &str) -> bool {
        const ARPHRD_ETHER: &str = "1";
        let name = self.profile.device_name(Area::Nic, &key.device).unwrap_or_default();
        // A veth turns GRO off again once it is registered.
        let is_on_a_bus =
            || self.host.nic(name).is_some_and(|nic| Driver::of(nic, self.host.snapshot).is_on_a_bus());
        if key.name == "features gro" && !is_on_a_bus() {
            return false;
        }
        let is_ethernet =
            || self.host.snapshot.value(&format!("/sys/class/net/{name}/type")) == Some(ARPHRD_ETHER);
        OF_ANY_DEVICE.iter().any(|row| row.0 == area && row.2 == value && matches_any(row.1, &key.name))
            || (area == Area::Nic && OF_ETHERNET.contains(&(&key.name, value)) && is_ethernet())
    }
}
