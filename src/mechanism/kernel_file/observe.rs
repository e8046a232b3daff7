//! The kernel files that `diff` compares.

mod others;
mod scheduler;

use std::collections::{BTreeMap, BTreeSet};

use super::knob::FileKnob;
use super::paths::{beside, file_name, idle_state_name, module_parameter, sysctl_key};
use super::rules::SysctlRule;
use super::snapshot::TUNABLES;
use super::{at_boot, left_out};
use crate::base::cpu_set::CpuSet;
use crate::mechanism::shared::observation::devices::{self, Roles};
use crate::mechanism::shared::observation::{
    Area, HARDWARE_LIMIT, Observation, Observed, Observer, Place, SettingKey,
};
use crate::mechanism::{DesiredValue, Setting, Tunable};
use crate::script::probe::Snapshot;

/// Files that are each a setting, named by what follows the prefix.
const PLAIN: &[(Area, &str, &str)] = &[
    (Area::Idle, "/sys/devices/system/cpu/cpuidle/", "current_driver current_governor"),
    (Area::Cpu, "/sys/devices/system/cpu/", "cpufreq/boost smt/control *_pstate/*"),
    (Area::Cpu, "/sys/devices/system/clocksource/clocksource0/", "current_clocksource"),
    (Area::Cpu, "/sys/devices/virtual/", "workqueue/cpumask"),
    (Area::Memory, "/sys/kernel/mm/", "[!p]*/* [!p]*/*/*"),
    (Area::Memory, "/sys/devices/system/", "memory/auto_online_blocks node/node*/hugepages/*/nr_hugepages"),
];

const CPUS: &str = "/sys/devices/system/cpu/cpu[0-9]*";
const PER_CPU: &[(Area, &str)] = &[
    (Area::Cpu, "cpufreq/scaling_governor"),
    (Area::Cpu, "cpufreq/energy_performance_preference"),
    (Area::Cpu, "power/energy_perf_bias"),
    (Area::Idle, "power/pm_qos_resume_latency_us"),
];

const FREQUENCY_LIMITS: [&str; 2] = ["scaling_min_freq", "scaling_max_freq"];
const NAMED_WORKQUEUES: &str = "/sys/devices/virtual/workqueue/*/cpumask";

const PER_NIC: &[&str] = &["gro_flush_timeout", "napi_defer_hard_irqs", "threaded"];
/// xps_cpus depends on the number of CPUs, so the steering mechanism reports it.
const PER_QUEUE: &[&str] = &["rps_cpus", "rps_flow_cnt"];

pub fn observe(observer: &mut Observer) {
    let nics = observer.nics;
    let mut files = FileObserver { snapshot: observer.host.snapshot, observer, listed: BTreeSet::new() };
    files.iommu();
    files.cpus_and_memory();
    files.scheduler();
    files.nics(nics);
    files.disks();
    files.sysctls(nics);
    files.modules();
    files.other_files();
}

fn component(path: &str, index: usize) -> &str {
    path.split('/').nth(index + 1).unwrap_or_default()
}

struct FileObserver<'f, 'o, 's> {
    observer: &'f mut Observer<'o, 's>,
    snapshot: &'s Snapshot,
    /// The files that have had their turn.
    listed: BTreeSet<&'s str>,
}

impl<'s> FileObserver<'_, '_, 's> {
    /// The matching files that are settings. If the list is incomplete, the area is marked as partly unknown.
    fn list(&mut self, area: Area, pattern: &str) -> Vec<&'s str> {
        self.list_within(area, "", pattern)
    }

    /// As `list`, where only the settings whose names start with `scope` would be unknown.
    fn list_within(&mut self, area: Area, scope: &str, pattern: &str) -> Vec<&'s str> {
        let snapshot = self.snapshot;
        let mut paths = snapshot.paths(pattern).unwrap_or_else(|why| {
            self.observer.add_unknown(area, SettingKey::new("", scope), why);
            snapshot.seen(pattern)
        });
        self.listed.extend(&paths);
        paths.retain(|&path| {
            let is_setting = !snapshot.read_only.contains(path) || left_out::counts_though_read_only(path);
            is_setting && !snapshot.names.contains(path) && !left_out::is_left_out(path)
        });
        paths
    }

    fn file(&mut self, area: Area, key: SettingKey, path: &str) {
        let follows_memory = left_out::is_sized_by_memory(path) && !self.is_set_at_boot(path);
        if let Some(entry) = self.fold(None, &[path], |_| None) {
            self.observer.insert(area, key, Observation { follows_memory, ..entry });
        }
    }

    /// One setting for all the files of a pattern. Component `label_at` of their paths tells them apart.
    fn files(&mut self, area: Area, key: SettingKey, pattern: &str, paths: &[&str], label_at: Option<usize>) {
        if let Some(entry) = self.fold(Some(pattern), paths, |path| Some(component(path, label_at?))) {
            self.observer.insert(area, key, entry);
        }
    }

    /// `performance`, or where they differ, `performance (cpu0 cpu1), powersave (cpu2)`.
    fn fold(
        &self,
        pattern: Option<&str>,
        paths: &[&str],
        label: impl Fn(&str) -> Option<&str>,
    ) -> Option<Observation> {
        let entry = |state, place| Some(Observation { state, place, follows_memory: false });
        let (mut labels, mut each) = (BTreeMap::<String, Vec<&str>>::new(), vec![]);
        for &path in paths {
            match FileKnob(path.into()).read(self.observer.host).known() {
                Ok(Some(value)) => {
                    labels.entry(self.shown(path, &value.text)).or_default().extend(label(path));
                    each.push((path.to_owned(), value.text));
                }
                Ok(None) => {}
                Err(why) => return entry(Observed::Unreadable(why.into()), Place::Fixed),
            }
        }
        let is_uniform = labels.len() == 1;
        let part = |(value, labels): (String, Vec<&str>)| match is_uniform || labels.is_empty() {
            true => Some(value),
            false => Some(format!("{value} ({})", labels.join(" "))),
        };
        let text = labels.into_iter().filter_map(part).reduce(|text, part| format!("{text}, {part}"))?;
        entry(Observed::Value(text), Place::Files { pattern: pattern.map(Into::into), each })
    }

    /// A value in terms that do not depend on how many CPUs there are.
    fn shown(&self, path: &str, value: &str) -> String {
        let cpus = self.observer.facts.cpus.unwrap_or(0) as usize;
        let mask = || CpuSet::from_mask(value).map(|set| set.0);
        let has_all = |mask: BTreeSet<u16>| (0..).zip(mask).take_while(|(at, cpu)| at == cpu).count() >= cpus;
        let hardware_limit =
            |name: &str| self.snapshot.value(&beside(path, &name.replace("scaling", "cpuinfo")));
        match file_name(path) {
            name if FREQUENCY_LIMITS.contains(&name) && hardware_limit(name) == Some(value) => {
                HARDWARE_LIMIT.into()
            }
            "watchdog_cpumask"
                if value == self.snapshot.value("/sys/devices/system/cpu/present").unwrap_or("") =>
            {
                "all".into()
            }
            // A mask also has bits for CPUs that could be added.
            "cpumask" if cpus > 0 && mask().is_some_and(has_all) => "all".into(),
            "rps_cpus" | "rps_default_mask" | "flow_limit_cpu_bitmap"
                if mask().is_some_and(|mask| mask.is_empty()) =>
            {
                "0".into()
            }
            _ => FileKnob(path.into()).shown(value).into(),
        }
    }

    fn is_set_at_boot(&self, path: &str) -> bool {
        let Some(key) = path.strip_prefix("/proc/sys/") else { return false };
        let setting =
            Setting::Sysctl(SysctlRule { path: key.into(), value: DesiredValue::Exactly(String::new()) });
        at_boot::setters(path, &setting, None, self.observer.host)
            .is_ok_and(|setters| setters.after_tuned("", |_| false).winner().is_some())
    }

    fn iommu(&mut self) {
        let mut groups = BTreeMap::<&str, Vec<&str>>::new();
        for path in self.list(Area::Iommu, "/sys/bus/pci/drivers/*/*/iommu_group/type") {
            groups.entry(component(path, 4)).or_default().push(path);
        }
        groups.insert("all groups", self.list(Area::Iommu, "/sys/kernel/iommu_groups/*/type"));
        for (name, paths) in groups {
            if let Some(entry) = self.fold(None, &paths, |_| None) {
                self.observer.add(Area::Iommu, SettingKey::new("", name), entry.state, Place::Fixed);
            }
        }
    }

    fn cpus_and_memory(&mut self) {
        for &(area, prefix, patterns) in PLAIN {
            for pattern in patterns.split(' ') {
                for path in self.list(area, &format!("{prefix}{pattern}")) {
                    self.file(area, SettingKey::new("", path.trim_start_matches(prefix)), path);
                }
            }
        }
        for &(area, file) in PER_CPU {
            let pattern = format!("{CPUS}/{file}");
            let paths = self.list(area, &pattern);
            self.files(area, SettingKey::new("", file_name(file)), &pattern, &paths, Some(4));
        }
        for file in FREQUENCY_LIMITS.into_iter().chain(["boost"]) {
            let pattern = format!("{CPUS}/cpufreq/{file}");
            // A host without cpufreq has none of them, whatever an older snapshot left out.
            if !self.snapshot.seen(&format!("{CPUS}/cpufreq/scaling_governor")).is_empty() {
                let paths = self.list_within(Area::Cpu, file, &pattern);
                self.files(Area::Cpu, SettingKey::new("", file), &pattern, &paths, Some(4));
            }
        }
        let name = "workqueue/*/cpumask";
        let paths = self.list_within(Area::Cpu, name, NAMED_WORKQUEUES);
        self.files(Area::Cpu, SettingKey::new("", name), NAMED_WORKQUEUES, &paths, Some(4));
        let drivers = "/sys/devices/system/cpu/cpufreq/policy*/scaling_driver";
        let paths = self.list(Area::Cpu, drivers);
        self.files(Area::Cpu, SettingKey::new("", "scaling_driver"), drivers, &paths, None);

        let switches = format!("{CPUS}/cpuidle/state[0-9]*/disable");
        let mut states = BTreeMap::<&str, Vec<&str>>::new();
        for path in self.list(Area::Idle, &switches) {
            let name = idle_state_name(path, self.snapshot);
            states.entry(name.unwrap_or(component(path, 6))).or_default().push(path);
        }
        for (name, paths) in states {
            self.files(Area::Idle, SettingKey::new("", &format!("state {name}")), &switches, &paths, Some(4));
        }
    }

    fn nics(&mut self, roles: &Roles) {
        self.list(Area::Nic, "/sys/class/net/*/address");
        for file in PER_NIC {
            for path in self.list(Area::Nic, &format!("/sys/class/net/*/{file}")) {
                if let Some(role) = roles.get(component(path, 3)) {
                    self.file(Area::Nic, SettingKey::new(role, file), path);
                }
            }
        }
        for (name, role) in roles {
            for file in PER_QUEUE {
                let pattern = format!("/sys/class/net/{name}/queues/rx-*/{file}");
                let paths = self.list(Area::Nic, &pattern);
                self.files(Area::Nic, SettingKey::new(role, file), &pattern, &paths, Some(5));
            }
        }
    }

    fn disks(&mut self) {
        let roles = devices::disks(self.snapshot);
        self.observer.add_devices(Area::Disk, &roles);
        let pattern = "/sys/block/*/queue/*";
        let settings = BTreeSet::from_iter(self.list(Area::Disk, pattern));
        for path in self.snapshot.seen(pattern) {
            let Some(role) = roles.get(component(path, 2)) else { continue };
            let key = SettingKey::new(role, file_name(path));
            match self.snapshot.value(path) {
                // The kernel refuses to show these for a disk that has no use for them.
                None if self.snapshot.unreadable.get(path).is_some_and(|why| why == "Invalid argument") => {}
                _ if settings.contains(path) => self.file(Area::Disk, key, path),
                Some(value) => self.observer.add_fact(Area::Disk, key, value),
                None => {}
            }
        }
        for path in self.list_within(Area::Disk, "iosched", "/sys/block/*/queue/iosched/*") {
            if let Some(role) = roles.get(component(path, 2)) {
                self.file(Area::Disk, SettingKey::new(role, &format!("iosched/{}", file_name(path))), path);
            }
        }
    }

    fn sysctls(&mut self, nics: &Roles) {
        for pattern in TUNABLES.iter().filter(|pattern| pattern.starts_with("/proc/sys/")) {
            for path in self.list(Area::Sysctl, pattern) {
                let key = path.trim_start_matches("/proc/sys/");
                match key.split('/').collect::<Vec<_>>()[..] {
                    ["net", family, table @ ("conf" | "neigh"), nic, name]
                        if !["all", "default"].contains(&nic) =>
                    {
                        if let Some(role) = nics.get(nic) {
                            self.file(
                                Area::Nic,
                                SettingKey::new(role, &format!("net.{family}.{table}.*.{name}")),
                                path,
                            );
                        }
                    }
                    _ => self.file(Area::Sysctl, SettingKey::new("", &sysctl_key(key)), path),
                }
            }
        }
    }

    /// The modules mechanism has said which modules are loaded. One with parameters may also be built in.
    fn modules(&mut self) {
        for path in self.list(Area::Modules, "/sys/module/*/parameters/*") {
            let Some((module, parameter)) = module_parameter(path) else { continue };
            let key = SettingKey::new(module, "");
            if self.observer.areas.get(&Area::Modules).is_none_or(|it| !it.entries.contains_key(&key)) {
                self.observer.add(Area::Modules, key, Observed::Value("present".into()), Place::Fixed);
            }
            self.file(Area::Modules, SettingKey::new(module, parameter), path);
        }
    }
}
