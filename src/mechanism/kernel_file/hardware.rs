//! What CPUs, huge pages and disks will take. Sources are paths in Linux 6.12.

use super::beside;
use crate::mechanism::want::{DesiredValue, FileRule};
use crate::script::probe::{Query, Snapshot};

const BOOST: &str = "/sys/devices/system/cpu/cpufreq/boost";
pub const NO_TURBO: &str = "/sys/devices/system/cpu/intel_pstate/no_turbo";
const SMT: &str = "/sys/devices/system/cpu/smt/control";
const MEMINFO: &str = "/proc/meminfo";

/// A file's name, and the file beside it that lists what it can take. Documentation/admin-guide/pm/cpufreq.rst
const MENUS: &[(&str, &str)] = &[
    ("scaling_governor", "scaling_available_governors"),
    ("energy_performance_preference", "energy_performance_available_preferences"),
];

pub fn menu(path: &str) -> Option<&'static str> {
    MENUS.iter().find(|(name, _)| path.rsplit('/').next() == Some(name)).map(|(_, menu)| *menu)
}

fn offered<'s>(path: &str, snapshot: &'s Snapshot) -> Option<Vec<&'s str>> {
    Some(snapshot.value(&beside(path, menu(path)?))?.split_whitespace().collect())
}

pub fn queries(pattern: &str) -> Vec<Query> {
    let mut paths: Vec<_> = menu(pattern).map(|menu| beside(pattern, menu)).into_iter().collect();
    paths.extend(pattern.ends_with("_preference").then(|| beside(pattern, MENUS[0].1)));
    paths.extend((pattern == BOOST).then(|| NO_TURBO.into()));
    if page_size_kb(pattern).is_some() {
        paths.extend([MEMINFO.into()].into_iter().chain(node_meminfo(pattern)));
    }
    paths.into_iter().map(Query::Read).collect()
}

/// intel_pstate has no `boost`, and a switch of its own that works the other way round.
pub fn inverse(rule: &FileRule) -> Option<FileRule> {
    let value = match &rule.value {
        DesiredValue::Exactly(value) if rule.pattern == BOOST && value == "0" => "1",
        DesiredValue::Exactly(value) if rule.pattern == BOOST && value == "1" => "0",
        _ => return None,
    };
    Some(FileRule { pattern: NO_TURBO.into(), value: DesiredValue::Exactly(value.into()), ..rule.clone() })
}

/// Either file's value, as a state of boost.
pub fn boost_state(path: &str, value: &str) -> Option<&'static str> {
    match (path, value) {
        (BOOST, "1") | (NO_TURBO, "0") => Some("on"),
        (BOOST, "0") | (NO_TURBO, "1") => Some("off"),
        _ => None,
    }
}

/// An offline CPU keeps its policy's files, and reading one gives EBUSY. drivers/cpufreq/cpufreq.c, show
pub fn is_offline(path: &str, snapshot: &Snapshot) -> bool {
    path.contains("/cpufreq/") && snapshot.unreadable.get(path).is_some_and(|why| why.ends_with("busy"))
}

/// The first of a list that this file offers. If it offers none, the first, so that the refusal says why.
pub fn choose(path: &str, wanted: &DesiredValue, snapshot: &Snapshot) -> DesiredValue {
    let DesiredValue::FirstOf(choices) = wanted else { return wanted.clone() };
    let offered = offered(path, snapshot).unwrap_or_default();
    let choice = choices.iter().find(|choice| offered.contains(&choice.as_str())).or(choices.first());
    DesiredValue::Exactly(choice.cloned().unwrap_or_default())
}

/// Whether the driver sets frequencies itself. It then lists these two, whatever governors the kernel has.
pub fn picks_frequencies(governor: &str, snapshot: &Snapshot) -> bool {
    offered(governor, snapshot).is_some_and(|offered| offered == ["performance", "powersave"])
}

/// A machine with one thread for each core is as SMT off would make it. kernel/cpu.c, smt_states
pub fn is_smt_off(path: &str, wanted: &str, value: &str) -> bool {
    path == SMT && wanted == "off" && ["forceoff", "notsupported"].contains(&value)
}

/// Why nothing matches, where that can be said better than with a path.
pub fn absence(pattern: &str) -> Option<String> {
    let why = match pattern.rsplit('/').next()? {
        "scaling_governor" => "no cpufreq driver is active, as in most virtual machines",
        "energy_performance_preference" => "its cpufreq driver, if it has one, takes no energy preference",
        "boost" => "its cpufreq driver, if it has one, cannot switch boost",
        _ => {
            let place = if node_meminfo(pattern).is_some() { "on such a NUMA node" } else { "on this host" };
            return Some(format!("there are no huge pages of {} kB {place}", page_size_kb(pattern)?));
        }
    };
    Some(why.into())
}

/// Why the kernel is sure to refuse a write, or not to honour it.
pub fn refusal(path: &str, now: &str, target: &str, snapshot: &Snapshot) -> Option<String> {
    let unlisted = |is_taken_anyway: bool| {
        let offered = offered(path, snapshot).filter(|all| !is_taken_anyway && !all.contains(&target))?;
        Some(format!("it takes one of: {}", offered.join(", ")))
    };
    match path.rsplit('/').next()? {
        // cpufreq_parse_governor loads a governor's module.
        "scaling_governor" => unlisted(
            ["conservative", "ondemand", "powersave", "userspace"].contains(&target)
                && !picks_frequencies(path, snapshot),
        ),
        // amd-pstate lists only `performance` under that governor, and intel_pstate also takes a number.
        "energy_performance_preference" => {
            unlisted(offered(path, snapshot)? == ["performance"] || target.parse::<u8>().is_ok())
        }
        "control" if path == SMT && now.starts_with("not") => {
            Some("this machine or its kernel cannot switch SMT".into())
        }
        // block/elevator.c, elv_iosched_show
        "scheduler" if snapshot.value(path)? == "none" => {
            Some("this device has no scheduler; set that of the disks below it".into())
        }
        "nr_hugepages" => lack_of_memory(path, now, target, snapshot),
        _ => None,
    }
}

pub fn hazard(path: &str, value: &str, snapshot: &Snapshot) -> Option<String> {
    page_size_kb(path)?;
    (value.parse::<u64>().ok()? > snapshot.value(path)?.parse().ok()?).then(|| {
        "The kernel grants only as many as it finds unbroken memory for. If that is fewer, the run is undone.".into()
    })
}

fn page_size_kb(path: &str) -> Option<u64> {
    path.strip_suffix("kB/nr_hugepages")?.rsplit_once("/hugepages-")?.1.parse().ok()
}

fn node_meminfo(path: &str) -> Option<String> {
    let (node, _) = path.split_once("/hugepages/")?;
    node.starts_with("/sys/devices/system/node/").then(|| format!("{node}/meminfo"))
}

/// How much more memory a number of huge pages takes.
pub fn growth_kb(path: &str, now: &str, target: &str) -> Option<u64> {
    Some(page_size_kb(path)?.saturating_mul(target.parse::<u64>().ok()?.saturating_sub(now.parse().ok()?)))
}

fn has_less(file: &str, field: &str, needed_kb: u64, snapshot: &Snapshot) -> bool {
    let mut words = snapshot.value(file).unwrap_or_default().split_whitespace();
    let kb = words.find(|word| *word == field).and_then(|_| words.next()?.parse::<u64>().ok());
    kb.is_some_and(|kb| kb < needed_kb)
}

/// The kernel would take all that there is, and leave programs none.
pub fn unavailable(needed_kb: u64, snapshot: &Snapshot) -> Option<String> {
    has_less(MEMINFO, "MemAvailable:", needed_kb, snapshot)
        .then(|| "that is more memory than the host has available".into())
}

fn lack_of_memory(path: &str, now: &str, target: &str, snapshot: &Snapshot) -> Option<String> {
    let total = growth_kb(path, "0", target)?;
    if node_meminfo(path).is_some_and(|file| has_less(&file, "MemTotal:", total, snapshot)) {
        return Some("that is more memory than the NUMA node has".into());
    }
    unavailable(growth_kb(path, now, target)?, snapshot)
}
