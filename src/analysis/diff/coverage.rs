//! Fails when kerntune reads or sets something that `diff` neither compares nor leaves out for a reason given here.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Area, Profile, differences};
use crate::base::glob::{self, matches_any};
use crate::engine::snapshot_files;
use crate::plan::needs::everything;
use crate::script::probe::{Output, Query, Snapshot};

/// Each reason, with the patterns and the probe functions that it leaves out.
const NOT_COMPARED: &[(&str, &str)] = &[
    (
        "tells what the next boot will do, or who will set a value then; `diff` compares the values that run",
        "/boot/* /efi/* /run/systemd/network/* /etc/* /lib/* /usr/* /run/zipl/* /vmlinu* /dev/disk/* /sys/firmware/reipl/* \
         /sys/firmware/shutdown_actions/* /sys/kernel/kexec_loaded kt_probe_boot kt_probe_cpu_services kt_probe_hooks \
         kt_probe_initramfs* kt_probe_ipv6_options kt_probe_irqbalance_unit kt_probe_link_managers kt_probe_mentions* \
         kt_probe_network kt_probe_network_managers kt_probe_option_times kt_probe_queue_commands kt_probe_udev_rules \
         kt_probe_this_boot* *netplan*",
    ),
    ("is one of kerntune's own records", "*/kerntune* kt_probe_journal_count kt_probe_presences"),
    (
        "tells whether a change is possible or safe",
        "kt_probe_algorithms kt_probe_boot_log kt_probe_confining_tools kt_probe_file_systems kt_probe_mtu_ranges \
         kt_probe_ping kt_probe_selection* *kt_is_root *kt_ethtool_h* *kt_list_vital_devices *kt_list_ssh_path \
         /proc/1/comm /run/initramfs /sbin/kexec /run/systemd/system /run/ostree-booted /sys/module/*/refcnt \
         /sys/module/*/holders/* /sys/module/*/drivers/* /sys/class/net/*/device/features /sys/class/net/*/type \
         /sys/class/net/*/upper_* /sys/class/net/*/device/ice* /sys/block/*/nr_tags /sys/bus/pci/devices/*/class \
         /sys/*available* /sys/*/cpu/possible /sys/*/latency",
    ),
    (
        "is an address or a route",
        "/proc/net/if_inet6 /sys/*/perm_hwaddr *kt_list_routing *kt_list_floating_addresses *kt_list_learnt_routes",
    ),
    (
        "moves by itself",
        "kt_facts_split_locks /proc/loadavg /proc/sys/kernel/random/boot_id /sys/devices/system/node/node*/meminfo",
    ),
    (
        "is another way to a value that is compared",
        "/sys/*/../* /sys/class/net/*/device/iommu_group/type /sys/bus/pci/devices/*/iommu_group/type \
         /sys/devices/system/cpu/cpufreq/policy* /sys/devices/system/cpu/cpu*/online /sys/class/net/*/xps_cpus \
         /sys/class/net/*/queues/tx-* /sys/bus/pci/devices/*/sriov_numvfs kt_probe_steering*rps kt_probe_qdiscs \
         kt_facts_arch",
    ),
    (
        "goes into a fact, or into the name of a device or a state, and those are compared",
        "/.dockerenv /run/.containerenv /run/host/* /run/systemd/container /proc/device-tree/* /proc/sysinfo /proc/xen/* \
         /sys/class/dmi/* /sys/hypervisor/type /sys/firmware/efi /sys/firmware/opal /sys/class/net/*/address \
         /sys/class/net/*/uevent /sys/class/net/*/device/driver /sys/*/cpuinfo_m*_freq \
         /proc/version_signature /proc/sys/kernel/version /proc/fs/nfsfs/volumes /sys/class/bdi/0:*",
    ),
];

/// For each probe function that is compared: an output that it records, and an edit of that which must show.
#[rustfmt::skip]
const OUTPUTS: &[(&str, &str, [&str; 2])] = &[
    ("kt_facts_cpuinfo", "cpuinfo", ["107", "108"]),
    ("kt_facts_cpuinfo_text", "cpuinfo text", ["0x1000065", "0x1000066"]),
    ("kt_facts_kconfig", "kconfig", ["HZ=250", "HZ=100"]),
    ("kt_probe_daemon*irqbalance", "daemon irqbalance", ["", "running"]),
    ("kt_probe_daemon*tuned kt_probe_tuned", "daemon tuned", ["", "running"]),
    ("kt_probe_flow_hash*", "ethtool -n enp0s6 rx-flow-hash udp4", ["IP DA", ""]),
    ("kt_probe_interrupt_cpus", "CPUs of interrupts", ["", "0-1"]),
    ("kt_probe_irqbalance", "irqbalance", ["", "irqbalance"]),
    ("kt_probe_link_details", "link details", ["gso_max_size 65536", "gso_max_size 8000"]),
    ("kt_probe_nics*--show-priv-flags", "ethtool --show-priv-flags enp0s6", ["off", "on"]),
    ("kt_probe_nics*-a", "ethtool -a enp0s6", ["\ton", "\toff"]),
    ("kt_probe_nics*-c", "ethtool -c enp0s6", ["3", "50"]),
    ("kt_probe_nics*-g", "ethtool -g enp0s6", ["256", "512"]),
    ("kt_probe_nics*-i", "ethtool -i enp0s6", ["firmware-version: ", "firmware-version: 9"]),
    ("kt_probe_nics*-k", "ethtool -k enp0s6", ["receive-offload: on", "receive-offload: off"]),
    ("kt_probe_nics*-l", "ethtool -l enp0s6", ["\t2", "\t1"]),
    ("kt_probe_nics*-x", "ethtool -x enp0s6", ["0     0     0     0", "0     1     1     1"]),
    ("kt_probe_qdisc_trees", "qdisc trees", ["10240", "99"]),
    ("kt_probe_service_cpus", "CPUs of services", ["0-1", "0"]),
    ("kt_probe_steering*irqs", "steering irqs enp0s2", ["0-1", "0"]),
    ("kt_probe_steering*xps", "steering xps enp0s6", ["0", "1"]),
    ("*kt_list_pci_devices", "PCI devices", ["\tigb\t-", "\tvfio-pci\t-"]),
];

/// Two values for the files that take more than a digit.
const VALUES: [(&str, [&str; 2]); 4] = [
    ("/proc/meminfo", ["MemTotal: 1000000 kB", "MemTotal: 2000000 kB"]),
    ("/proc/cmdline", ["quiet", "nosmt"]),
    ("*/cpulist */cpu/present */cpu/online */node/online", ["0", "0-1"]),
    ("*/flags", ["0x1002", "0x1003"]),
];

/// The keys of a tuning that go by another name in a diff, or for which the sample has no device: the area, and a
/// pattern for the name of a line that stands for them. Any other key must be a line's last word.
#[rustfmt::skip]
const KEYS: &[(&str, Area, &str)] = &[
    ("cmdline*", Area::Cmdline, "*"),
    ("kconfig", Area::Kconfig, "*"),
    ("sysctl*", Area::Sysctl, "*"),
    ("sysfs*", Area::Sysfs, "/sys/*"),
    ("modules* idle.haltpoll idle.kvm", Area::Modules, "*"),
    ("take_over", Area::Daemons, "tuned"),
    ("ethtool.private_flags", Area::Nic, "private?flags?*"),
    ("ethtool.features", Area::Nic, "features?*"),
    ("ethtool.rings.*", Area::Nic, "rings?*"),
    ("ethtool.channels.*", Area::Nic, "channels?*"),
    ("ethtool.coalesce.*", Area::Nic, "coalesc*"),
    ("ethtool.steering.rps", Area::Nic, "rps_cpus"),
    ("link.txqueuelen", Area::Nic, "tx_queue_len"),
    ("link.qdisc*", Area::Nic, "qdisc"),
    ("link.vfs", Area::Nic, "sriov_numvfs"),
    ("isolation.cpus isolation.housekeeping*", Area::Cpu, "CPUs?of?services"),
    ("isolation.no_load_balancing", Area::Cpu, "isolated?CPUs"),
    ("idle.states idle.max_latency_us", Area::Idle, "state?*"),
    ("idle.governor", Area::Idle, "current_governor"),
    ("cpu.smt", Area::Cpu, "smt/control"),
    ("cpu.governor", Area::Cpu, "scaling_governor"),
    ("cpu.energy_preference", Area::Cpu, "energy_performance_preference"),
    ("cpu.boost", Area::Cpu, "cpufreq/boost"),
    ("memory.thp", Area::Memory, "transparent_hugepage/enabled"),
    ("memory.thp_defrag", Area::Memory, "transparent_hugepage/defrag"),
    ("memory.hugepages.*", Area::Memory, "*/nr_hugepages"),
];
/// The keys that explain, select or check, and set nothing.
const SET_NOTHING: &str = "name harm bad_values why tradeoff effect advice hosts when optional override expect* *.match* idle.cpus cpu.cpus link.peer";

/// A real guest's snapshot, with the files of hardware that cannot be emulated.
fn sample() -> Snapshot {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/site/snapshots/web1.example.json");
    let mut sample =
        snapshot_files::read(file.as_ref()).unwrap().with_output("cpuinfo text", 0, "microcode: 0x1000065");
    let details = "enp0s2 numtxqueues 1 gso_max_size 65536 gro_max_size 65536 gso_ipv4_max_size 65536 gro_ipv4_max_size 65536";
    sample = sample.with_output("link details", 0, details);
    for file in
        ["cpu0/cpufreq/scaling_governor", "cpu0/cpufreq/energy_performance_preference", "cpufreq/boost"]
    {
        sample.files.insert(&format!("/sys/devices/system/cpu/{file}"), "1");
    }
    sample.files.insert("/proc/irq/default_smp_affinity", "1");
    sample = sample.with_output("CPUs of interrupts", 0, "0");
    sample.files.insert("/sys/kernel/rcu_expedited", "1");
    // The test compares it some hundred times, so it keeps one file of each large directory.
    let mut directories = BTreeSet::new();
    sample.files.retain(|path| {
        let bulk = ["/sys/module/", "/proc/sys/net/"].into_iter().find(|bulk| path.starts_with(bulk));
        let depth = path.matches('/').count();
        bulk.is_none_or(|bulk| directories.insert((bulk, depth, path.contains("/ipv6/conf/all/"))))
    });
    sample = sample.with_output("kconfig", 0, "CONFIG_HZ=250");
    everything().iter().for_each(|query| sample.mark_answered(query));
    sample
}

fn differ(a: &Snapshot, b: &Snapshot) -> bool {
    differences(&Profile::of(a), &Profile::of(b)).iter().any(|difference| !difference.is_unread())
}

/// A setting that the pattern matches: one of the sample's, or else a new one.
fn path_for(pattern: &str, sample: &Snapshot) -> String {
    let is_setting = |path: &&str| {
        sample.files.contains_key(path) && !sample.read_only.contains(path) && !path.contains("/lo/")
    };
    let seen = sample.seen(pattern);
    if let Some(path) = seen.iter().copied().find(is_setting).or(seen.first().copied()) {
        return path.into();
    }
    let named = pattern.replace("/net/*/", "/net/enp0s6/").replace("/block/*/", "/block/vda/");
    let path = named.replace("m??", "max").replace('*', "0");
    assert!(glob::matches_path(pattern, &path), "give `path_for` a path for {pattern}");
    path
}

fn is_compared(query: &Query, sample: &Snapshot) -> bool {
    let (mut a, mut b) = (sample.clone(), sample.clone());
    match query {
        Query::Read(pattern) => {
            let path = path_for(pattern, sample);
            let values =
                VALUES.iter().find(|(paths, _)| matches_any(paths, &path)).map_or(["1", "2"], |it| it.1);
            a.files.insert(&path, values[0]);
            b.files.insert(&path, values[1]);
        }
        Query::List(pattern) | Query::Links(pattern) => {
            let path = pattern.replace("/net/*/", "/net/enp0s6/").replace('*', "new");
            a.links.insert(path.clone(), "../new".into());
            a.names.insert(&path);
        }
        Query::Call(call) => {
            let row = OUTPUTS.iter().find(|(calls, ..)| matches_any(calls, &call.to_string()));
            let Some(&(_, key, [old, new])) = row else { return false };
            let before = sample.output(key).map_or("", |output| &output.text);
            let text = if old.is_empty() { new.into() } else { before.replace(old, new) };
            b.outputs.insert(key.into(), Output { status: 0, text });
        }
    }
    differ(&a, &b)
}

#[test]
fn all_that_a_snapshot_holds_is_compared_or_left_out_for_a_reason() {
    let sample = sample();
    assert!(!differ(&sample, &sample));
    let mut missed = BTreeSet::new();
    for query in indexmap::IndexSet::<_>::from_iter(everything()) {
        let name = match &query {
            Query::Read(pattern) | Query::List(pattern) | Query::Links(pattern) => pattern.clone(),
            Query::Call(call) => call.to_string(),
        };
        if !NOT_COMPARED.iter().any(|(_, names)| matches_any(names, &name)) && !is_compared(&query, &sample) {
            missed.insert(name);
        }
    }
    assert!(missed.is_empty(), "compare these in `diff`, or give NOT_COMPARED the reason: {missed:#?}");
}

/// The paths of a schema's keys that have no keys below them.
fn leaves(schema: &Value, path: &str, found: &mut BTreeSet<String>) {
    fn properties<'v>(schema: &'v Value, all: &mut Vec<(&'v String, &'v Value)>) {
        all.extend(schema["properties"].as_object().into_iter().flatten());
        let variants = ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
        let inner = ["items", "then", "else"].iter().filter_map(|key| schema.get(key));
        variants.chain(inner).for_each(|inner| properties(inner, all));
    }
    let mut below = vec![];
    properties(schema, &mut below);
    below.retain(|(key, _)| !["at_least", "at_most"].contains(&key.as_str()));
    if below.is_empty() {
        found.insert(path.into());
    }
    for (key, inner) in below {
        leaves(inner, format!("{path}.{key}").trim_start_matches('.'), found);
    }
}

#[test]
fn every_key_of_a_playbook_has_a_line_in_a_diff() {
    let profile = Profile::of(&sample());
    let mut keys = BTreeSet::new();
    leaves(&crate::playbook::schema()["properties"]["tunings"], "", &mut keys);
    assert!(keys.contains("ethtool.rss.hash.udp4") && keys.contains("disk.nomerges"), "{keys:?}");
    keys.retain(|key| {
        let (section, own_name) = (key.split('.').next().unwrap(), key.rsplit('.').next().unwrap());
        let stands_for_it = |area: Area, name: &str| match KEYS.iter().find(|row| matches_any(row.0, key)) {
            Some(&(_, own_area, names)) => area == own_area && glob::matches(names, name),
            None => {
                (area.word() == section || area == Area::Nic) && name.rsplit(' ').next() == Some(own_name)
            }
        };
        !matches_any(SET_NOTHING, key) && !profile.keys().any(|(area, it)| stands_for_it(area, &it.name))
    });
    assert!(keys.is_empty(), "no line of a diff stands for {keys:#?}");
}
