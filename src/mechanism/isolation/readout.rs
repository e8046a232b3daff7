//! Reads which CPUs interrupts and services may use, and who else has a say in that.

use super::CONFINE;
use super::partition::{ONLINE, cpus_in};
use crate::base::cpu_set::CpuSet;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::{Setter, drop_ins};
use crate::mechanism::steering::irqbalance::{self, Irqbalance};
use crate::script::probe::{PROBE, Query, Snapshot, not_in_snapshot};
use crate::script::shell::Library;

static ISOLATION_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&PROBE, &CONFINE] };

pub const DEFAULT_AFFINITY: &str = "/proc/irq/default_smp_affinity";
const SYSTEM_CONF: &str = "/etc/systemd/system.conf";
const SYSTEM_DROP_INS: &str = "systemd/system.conf.d/*.conf";

pub fn interrupt_queries() -> Vec<Query> {
    [common_queries("kt_probe_interrupt_cpus"), vec![Query::read(DEFAULT_AFFINITY)], irqbalance::queries()]
        .concat()
}

pub fn service_queries() -> Vec<Query> {
    [
        common_queries("kt_probe_service_cpus"),
        vec![Query::read(SYSTEM_CONF)],
        drop_ins::queries(SYSTEM_DROP_INS),
    ]
    .concat()
}

fn common_queries(function: &'static str) -> Vec<Query> {
    let calls = [function, "kt_probe_confining_tools"].map(|it| Query::Call(ISOLATION_PROBE.call_bare(it)));
    calls.into_iter().chain([Query::read(ONLINE)]).collect()
}

fn lines<'s>(key: &str, snapshot: &'s Snapshot) -> Result<std::str::Lines<'s>, Refusal> {
    let output = snapshot.output(key).ok_or_else(|| not_in_snapshot(&format!("the list of the {key}")))?;
    match snapshot.success("awk and taskset") {
        Some(_) => Ok(output.text.trim().lines()),
        None => {
            Err(ReasonCode::Unreadable.because("it takes awk and taskset, and the host lacks one of them"))
        }
    }
}

fn parsed(list: &str) -> Result<CpuSet, Refusal> {
    CpuSet::from_list(list)
        .ok_or_else(|| ReasonCode::Unreadable.because(format!("`{list:.80}` is no list of CPUs")))
}

/// The online CPUs that a movable interrupt has, that a new one would get, or that irqbalance may give one.
pub fn interrupt_cpus(host: &HostState) -> Result<CpuSet, Refusal> {
    let (snapshot, online) = (host.snapshot, cpus_in(ONLINE, host.snapshot)?.0);
    let default = snapshot.file(DEFAULT_AFFINITY).known()?.and_then(CpuSet::from_mask);
    let mut cpus = default
        .ok_or_else(|| ReasonCode::Unsupported.because("this kernel has one CPU for all interrupts"))?
        .0;
    for list in lines("CPUs of interrupts", snapshot)? {
        cpus.extend(parsed(list)?.0);
    }
    if let Some(irqbalance) = Irqbalance::running(snapshot) {
        cpus.extend(&online - &irqbalance.banned_cpus(snapshot).0);
    }
    Ok(CpuSet(&cpus & &online))
}

/// The CPUs of PID 1, which each service starts with.
pub fn service_cpus(snapshot: &Snapshot) -> Result<CpuSet, Refusal> {
    let own = lines("CPUs of services", snapshot)?.find(|line| !line.contains(' '));
    Ok(CpuSet(&parsed(own.unwrap_or_default())?.0 & &cpus_in(ONLINE, snapshot)?.0))
}

/// The services with a process that has CPUs of its own, some of which are not among `housekeeping`.
pub fn services_outside<'s>(housekeeping: &CpuSet, snapshot: &'s Snapshot) -> Vec<&'s str> {
    let online = cpus_in(ONLINE, snapshot).unwrap_or_default().0;
    let is_outside = |list| parsed(list).is_ok_and(|cpus| !(&cpus.0 & &online).is_subset(&housekeeping.0));
    let units =
        lines("CPUs of services", snapshot).into_iter().flatten().filter_map(|line| line.split_once(' '));
    let mut units = Vec::from_iter(units.filter(|(_, list)| is_outside(list)).map(|(unit, _)| unit));
    units.dedup();
    units
}

/// The `CPUAffinity` of systemd's own settings, where lines add up and an empty one starts anew. systemd-system.conf(5)
pub fn configured_affinity(snapshot: &Snapshot) -> Result<Option<(CpuSet, Setter)>, Refusal> {
    let main = snapshot.file(SYSTEM_CONF).known()?.map(|text| (SYSTEM_CONF, text));
    let (mut cpus, mut by) = (CpuSet::default(), "");
    for (file, text) in main.into_iter().chain(drop_ins::read(SYSTEM_DROP_INS, snapshot)?) {
        for (_, _, value) in drop_ins::ini(text).filter(|(_, key, _)| *key == "CPUAffinity") {
            let lists = value.split([' ', ',']).filter_map(CpuSet::from_list);
            cpus.0.retain(|_| !value.is_empty());
            cpus.0.extend(lists.flat_map(|list| list.0));
            by = file;
        }
    }
    let setter = Setter::new(&cpus.to_string(), by);
    Ok((!cpus.0.is_empty()).then_some((cpus, setter)))
}
