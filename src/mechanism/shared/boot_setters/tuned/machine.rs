//! A snapshot's answers to what a profile asks about the machine.

use std::collections::BTreeMap;

use crate::base::cpu_set::CpuSet;
use crate::facts::{Facts, FactsUsed};
use crate::script::probe::Snapshot;
use crate::tuned::{Conf, TunedMachine};

const CPUS: &str = "/sys/devices/system/cpu";

pub fn read(snapshot: &Snapshot) -> TunedMachine {
    let cpus = |file: &str| CpuSet::from_list(snapshot.value(&format!("{CPUS}/{file}"))?);
    let cpuinfo = snapshot.value("/proc/cpuinfo").or_else(|| snapshot.success("TuneD cpuinfo"));
    TunedMachine {
        // TuneD asks virt-what, for which a container and an IBM partition are guests too.
        is_guest: Some(Facts::of(snapshot, &FactsUsed::named(&["virt"])).virt.is_some()),
        cpuinfo: cpuinfo.map(Into::into),
        lscpu: snapshot.success("TuneD lscpu").map(Into::into),
        present: cpus("present"),
        online: cpus("online"),
        packages: Some(packages(snapshot)).filter(|packages| !packages.is_empty()),
    }
}

fn packages(snapshot: &Snapshot) -> BTreeMap<u32, CpuSet> {
    let mut packages = BTreeMap::<_, CpuSet>::new();
    for path in snapshot.seen(&format!("{CPUS}/cpu*/topology/physical_package_id")) {
        let cpu = path.rsplit('/').nth(2).and_then(|name| name.strip_prefix("cpu")?.parse().ok());
        if let Some(package) = snapshot.value(path).and_then(|id| id.parse().ok()) {
            packages.entry(package).or_default().0.extend::<Option<u16>>(cpu);
        }
    }
    packages
}

/// What `uname_regex` is tried on. tuned/units/manager.py, _unit_matches_uname
pub fn uname(snapshot: &Snapshot) -> Option<String> {
    let Facts { kernel, arch, .. } = Facts::of(snapshot, &FactsUsed::default());
    let field = |name: &str| snapshot.value(&format!("/proc/sys/kernel/{name}"));
    Some(format!("Linux {} {} {} {}", field("hostname")?, kernel?, field("version")?, arch?))
}

/// Whether the host's TuneD is known to be from before 2.`minor`.
pub fn is_older_than(minor: u32, snapshot: &Snapshot) -> bool {
    let version = |path| {
        let file = Conf::parse(snapshot.value(path)?);
        let part = |name| file.get("", name)?.parse::<u32>().ok();
        Some((part("TUNED_VERSION_MAJOR")?, part("TUNED_VERSION_MINOR")?))
    };
    let versions =
        snapshot.seen("/usr/lib/python*/*-packages/tuned/version.py").into_iter().filter_map(version);
    versions.max().is_some_and(|version| version < (2, minor))
}
