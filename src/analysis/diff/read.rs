//! From a snapshot to its profile.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::devices::{self, Roles};
use super::{Area, Entry, Key, Place, Profile, State, Table, left_out};
use crate::facts::{Facts, FactsUsed};
use crate::mechanism::kernel_file::{self, module, sysctl_key};
use crate::mechanism::nic::{self, ethtool};
use crate::mechanism::want::steering::CpuSet;
use crate::mechanism::want::{DesiredValue, NicGroup, Setting};
use crate::mechanism::{HostState, Knob, next_boot};
use crate::plan::records::full_snapshot;
use crate::script::probe::{Reading, Snapshot};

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

const PER_NIC: &[&str] = &["gro_flush_timeout", "mtu", "napi_defer_hard_irqs", "threaded", "tx_queue_len"];
/// Not xps_cpus: drivers spread it over however many CPUs there are.
const PER_QUEUE: &[&str] = &["rps_cpus", "rps_flow_cnt"];
/// The rest of a queue's files describe the device.
const PER_DISK: &str = "scheduler add_random iostats max_sectors_kb nomerges nr_requests read_ahead_kb rotational rq_affinity wbt_lat_usec";

impl Profile {
    pub fn of(snapshot: &Snapshot) -> Self {
        let (host, facts) = (HostState::new(snapshot), Facts::of(snapshot, &FactsUsed::everything()));
        let nics = devices::nics(&host);
        let mut reader = Reader { host: &host, snapshot, facts: &facts, areas: BTreeMap::new() };
        reader.kernel();
        reader.cmdline();
        reader.iommu();
        reader.cpus_and_memory();
        reader.nics(&nics);
        reader.disks();
        reader.sysctls(&nics);
        reader.modules();

        let model = facts.cpu_model.map(|model| format!("model {}/{model}", facts.cpu_family.unwrap_or(0)));
        let processor = facts.machine.clone().or_else(|| words([facts.cpu_vendor.clone(), model], " "));
        let cpus = facts.cpus.map(|cpus| format!("{cpus} CPU{}", if cpus == 1 { "" } else { "s" }));
        let hardware = words([facts.arch.clone(), processor, facts.virt.clone(), cpus], ", ");
        let memory = facts.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
        Self {
            areas: reader.areas.into_iter().map(|(area, table)| (area, Arc::new(table))).collect(),
            memory_bytes: facts.memory_bytes,
            description: words([distro(&facts), hardware.clone(), memory], ", ").unwrap_or_default(),
            hardware: hardware.unwrap_or_else(|| "unknown hardware".into()),
        }
    }
}

fn words<const N: usize>(words: [Option<String>; N], gap: &str) -> Option<String> {
    Some(words.into_iter().flatten().collect::<Vec<_>>().join(gap)).filter(|text| !text.is_empty())
}

fn distro(facts: &Facts) -> Option<String> {
    words([facts.distro.clone(), facts.distro_version.clone()], " ")
}

fn component(path: &str, index: usize) -> &str {
    path.split('/').nth(index + 1).unwrap_or_default()
}

fn last_component(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

struct Reader<'r, 's> {
    host: &'r HostState<'s>,
    snapshot: &'s Snapshot,
    facts: &'r Facts,
    areas: BTreeMap<Area, Table>,
}

impl<'s> Reader<'_, 's> {
    fn add(&mut self, area: Area, key: Key, state: State, place: Place) {
        self.areas
            .entry(area)
            .or_default()
            .entries
            .insert(key, Entry { state, place, follows_memory: false });
    }

    fn add_unknown(&mut self, area: Area, scope: Key, why: String) {
        self.areas.entry(area).or_default().unknown.entry(scope).or_insert(why);
    }

    fn add_devices(&mut self, area: Area, roles: &Roles) {
        for (name, role) in roles {
            self.add(area, Key::new(role, ""), State::Value("present".into()), Place::Device(name.clone()));
        }
    }

    /// The matching files that count. If there may be others, what the area lacks is not known to be absent.
    fn list(&mut self, area: Area, pattern: &str) -> Vec<&'s str> {
        let snapshot = self.snapshot;
        let mut paths = snapshot.paths(pattern).unwrap_or_else(|why| {
            self.add_unknown(area, Key::default(), why);
            snapshot.seen(pattern)
        });
        paths.retain(|&path| {
            let is_setting = !snapshot.read_only.contains(path) || left_out::counts_though_read_only(path);
            is_setting && !snapshot.names.contains(path) && !left_out::is_left_out(path)
        });
        paths
    }

    fn file(&mut self, area: Area, key: Key, path: &str) {
        let follows_memory = left_out::is_sized_by_memory(path) && !self.is_set_at_boot(path);
        if let Some(entry) = self.fold(None, &[path], |_| None) {
            self.areas.entry(area).or_default().entries.insert(key, Entry { follows_memory, ..entry });
        }
    }

    /// One setting for all the files of a pattern. Component `instance` of their paths tells them apart.
    fn files(&mut self, area: Area, key: Key, pattern: &str, paths: &[&str], instance: Option<usize>) {
        if let Some(entry) = self.fold(Some(pattern), paths, |path| Some(component(path, instance?))) {
            self.areas.entry(area).or_default().entries.insert(key, entry);
        }
    }

    /// `performance`, or where they differ, `performance (cpu0 cpu1), powersave (cpu2)`.
    fn fold(
        &self,
        pattern: Option<&str>,
        paths: &[&str],
        label: impl Fn(&str) -> Option<&str>,
    ) -> Option<Entry> {
        let entry = |state, place| Some(Entry { state, place, follows_memory: false });
        let (mut labels, mut each) = (BTreeMap::<String, Vec<&str>>::new(), vec![]);
        for &path in paths {
            match kernel_file::read(path, self.snapshot).known() {
                Ok(Some(value)) => {
                    labels.entry(self.shown(path, &value.text)).or_default().extend(label(path));
                    each.push((path.to_owned(), value.text));
                }
                Ok(None) => {}
                Err(why) => return entry(State::Unreadable(why), Place::Fixed),
            }
        }
        let is_uniform = labels.len() == 1;
        let part = |(value, labels): (String, Vec<&str>)| match is_uniform || labels.is_empty() {
            true => Some(value),
            false => Some(format!("{value} ({})", labels.join(" "))),
        };
        let text = labels.into_iter().filter_map(part).reduce(|text, part| format!("{text}, {part}"))?;
        entry(State::Value(text), Place::Files { pattern: pattern.map(Into::into), each })
    }

    /// A value in terms that do not depend on how many CPUs there are.
    fn shown(&self, path: &str, value: &str) -> String {
        let cpus = self.facts.cpus.unwrap_or(0) as usize;
        let mask = || CpuSet::from_mask(value).map(|set| set.0);
        let has_all = |mask: BTreeSet<u16>| (0..).zip(mask).take_while(|(at, cpu)| at == cpu).count() >= cpus;
        match last_component(path) {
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
            _ => Knob::File(path.into()).shown(value).into(),
        }
    }

    fn is_set_at_boot(&self, path: &str) -> bool {
        let Some(key) = path.strip_prefix("/proc/sys/") else { return false };
        let setting = Setting::Sysctl { path: key.into(), value: DesiredValue::Exactly(String::new()) };
        next_boot::order(&Knob::File(path.into()), &setting, None, self.host)
            .is_ok_and(|order| order.winner().is_some())
    }

    fn kernel(&mut self) {
        let facts = self.facts;
        for (name, value) in
            [("release", facts.kernel.clone()), ("arch", facts.arch.clone()), ("distro", distro(facts))]
        {
            let state = value.map_or_else(|| State::Unreadable("the host did not tell".into()), State::Value);
            self.add(Area::Kernel, Key::new("", name), state, Place::Fixed);
        }
        let Some(options) = &facts.kconfig else {
            let why =
                facts.kconfig_problem.clone().unwrap_or_else(|| "the kernel's config was not found".into());
            return self.add_unknown(Area::Kconfig, Key::default(), why);
        };
        for (option, value) in options.iter().filter(|(_, value)| *value != "n") {
            self.add(Area::Kconfig, Key::new("", option), State::Value(value.clone()), Place::Fixed);
        }
    }

    fn cmdline(&mut self) {
        let cmdline = match self.host.running_cmdline() {
            Ok(cmdline) => cmdline,
            Err(why) => return self.add_unknown(Area::Cmdline, Key::default(), why),
        };
        let mut keys = BTreeMap::<&str, (Vec<&str>, Vec<String>)>::new();
        for token in cmdline.tokens().iter().filter(|token| !left_out::is_host_specific(token)) {
            // A count of huge pages goes with the size before it.
            let (values, tokens) = keys.entry(token.family()).or_default();
            values.push(token.value().unwrap_or("set"));
            tokens.push(token.text().into());
        }
        for (key, (mut values, mut tokens)) in keys {
            values.dedup();
            tokens.dedup();
            self.add(Area::Cmdline, Key::new("", key), State::Value(values.join(" ")), Place::Tokens(tokens));
        }
    }

    fn iommu(&mut self) {
        let mut groups = BTreeMap::<&str, Vec<&str>>::new();
        for path in self.list(Area::Iommu, "/sys/bus/pci/drivers/*/*/iommu_group/type") {
            groups.entry(component(path, 4)).or_default().push(path);
        }
        groups.insert("all groups", self.list(Area::Iommu, "/sys/kernel/iommu_groups/*/type"));
        for (name, paths) in groups {
            if let Some(entry) = self.fold(None, &paths, |_| None) {
                self.add(Area::Iommu, Key::new("", name), entry.state, Place::Fixed);
            }
        }
    }

    fn cpus_and_memory(&mut self) {
        for &(area, prefix, patterns) in PLAIN {
            for pattern in patterns.split(' ') {
                for path in self.list(area, &format!("{prefix}{pattern}")) {
                    self.file(area, Key::new("", path.trim_start_matches(prefix)), path);
                }
            }
        }
        for &(area, file) in PER_CPU {
            let pattern = format!("{CPUS}/{file}");
            let paths = self.list(area, &pattern);
            self.files(area, Key::new("", last_component(file)), &pattern, &paths, Some(4));
        }
        let drivers = "/sys/devices/system/cpu/cpufreq/policy*/scaling_driver";
        let paths = self.list(Area::Cpu, drivers);
        self.files(Area::Cpu, Key::new("", "scaling_driver"), drivers, &paths, None);

        let switches = format!("{CPUS}/cpuidle/state[0-9]*/disable");
        let mut states = BTreeMap::<&str, Vec<&str>>::new();
        for path in self.list(Area::Idle, &switches) {
            let name = kernel_file::idle_state_name(path, self.snapshot);
            states.entry(name.unwrap_or(component(path, 6))).or_default().push(path);
        }
        for (name, paths) in states {
            self.files(Area::Idle, Key::new("", &format!("state {name}")), &switches, &paths, Some(4));
        }
    }

    fn nics(&mut self, roles: &Roles) {
        self.list(Area::Nic, "/sys/class/net/*/address");
        self.add_devices(Area::Nic, roles);
        for file in PER_NIC {
            for path in self.list(Area::Nic, &format!("/sys/class/net/*/{file}")) {
                if let Some(role) = roles.get(component(path, 3)) {
                    self.file(Area::Nic, Key::new(role, file), path);
                }
            }
        }
        for (name, role) in roles {
            for file in PER_QUEUE {
                let pattern = format!("/sys/class/net/{name}/queues/rx-*/{file}");
                let paths = self.list(Area::Nic, &pattern);
                self.files(Area::Nic, Key::new(role, file), &pattern, &paths, Some(5));
            }
            for group in ethtool::GROUPS {
                self.ethtool(name, role, group);
            }
        }
    }

    fn ethtool(&mut self, name: &str, role: &str, group: NicGroup) {
        let noun = ethtool::noun(group);
        let entries = match nic::entries(name, group, self.snapshot) {
            Reading::Value(entries) => entries,
            Reading::Unreadable(why) => return self.add_unknown(Area::Nic, Key::new(role, noun), why),
            Reading::Unset | Reading::Unsupported => return,
        };
        for entry in &entries {
            // Setting a group of features would also set the members that differ from it.
            let is_group = entries.iter().any(|other| other.parent.as_ref() == Some(&entry.key));
            let place = if entry.fixed || is_group {
                Place::Fixed
            } else {
                Place::Ethtool { group, key: entry.key.clone() }
            };
            self.add(
                Area::Nic,
                Key::new(role, &format!("{noun} {}", entry.key)),
                State::Value(entry.value.clone()),
                place,
            );
        }
    }

    fn disks(&mut self) {
        let roles = devices::disks(self.snapshot);
        self.add_devices(Area::Disk, &roles);
        for file in PER_DISK.split(' ') {
            for path in self.list(Area::Disk, &format!("/sys/block/*/queue/{file}")) {
                if let Some(role) = roles.get(component(path, 2)) {
                    self.file(Area::Disk, Key::new(role, file), path);
                }
            }
        }
    }

    fn sysctls(&mut self, nics: &Roles) {
        for pattern in full_snapshot::sysctl_patterns() {
            for path in self.list(Area::Sysctl, pattern) {
                let key = path.trim_start_matches("/proc/sys/");
                match key.split('/').collect::<Vec<_>>()[..] {
                    ["net", family, table @ ("conf" | "neigh"), nic, name]
                        if !["all", "default"].contains(&nic) =>
                    {
                        if let Some(role) = nics.get(nic) {
                            self.file(
                                Area::Nic,
                                Key::new(role, &format!("net.{family}.{table}.*.{name}")),
                                path,
                            );
                        }
                    }
                    _ => self.file(Area::Sysctl, Key::new("", &sysctl_key(key)), path),
                }
            }
        }
    }

    fn modules(&mut self) {
        let parameters = self.list(Area::Modules, "/sys/module/*/parameters/*");
        for path in self.snapshot.seen("/sys/module/*/initstate").into_iter().chain(parameters) {
            self.add(
                Area::Modules,
                Key::new(component(path, 2), ""),
                State::Value("present".into()),
                Place::Fixed,
            );
            if let Some((module, parameter)) = module::parameter_of(path) {
                self.file(Area::Modules, Key::new(module, parameter), path);
            }
        }
    }
}
