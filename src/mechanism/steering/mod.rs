//! A NIC's IRQ affinity, RPS and XPS. Documentation/networking/scaling.rst
//!
//! One knob stands for all of a NIC's files of one sort, in order, since their numbers and even their count change
//! when a driver restarts. A value is the arguments of `kt_steer`: `[spread] [numa-local] LIST...`.

use super::nic::{self, SELECT};
use super::persist::REPLAY;
use super::{HostState, Impact, Knob, Resolved, Value};
use crate::mechanism::want::steering::{CpuSet, NUMA_LOCAL, SteeringKind, SteeringRule};
use crate::mechanism::want::{DesiredValue, NicSelector};
use crate::script::probe::{PROBE, Query, Reading, Snapshot};
use crate::script::shell::{Call, Library};
use crate::script::step::STEER;

static STEERING_PROBE: Library =
    Library { source: include_str!("probe.sh"), needs: &[&PROBE, &SELECT, &STEER] };
static STEERING_REPLAY: Library = Library { source: include_str!("replay.sh"), needs: &[&REPLAY, &STEER] };

const ONLINE: &str = "/sys/devices/system/cpu/online";
const IRQBALANCE_AT_BOOT: &str = "/etc/systemd/system/multi-user.target.wants/irqbalance.service";
const SPREAD: &str = "spread";

pub fn queries(selector: &NicSelector, work: SteeringKind) -> Vec<Query> {
    let arguments = [selector.name.join(" "), selector.driver.join(" "), work.key().into()];
    let mut queries = nic::selection_queries(selector);
    queries.push(Query::Call(STEERING_PROBE.call("kt_probe_steering", arguments)));
    queries.extend([ONLINE, "/sys/class/net/*/flags"].map(Query::read));
    if work == SteeringKind::Irqs {
        queries.push(Query::Call(STEERING_PROBE.call_bare("kt_probe_irqbalance")));
        queries.push(Query::list(IRQBALANCE_AT_BOOT));
    }
    queries
}

pub fn queries_for_one(name: &str, work: SteeringKind) -> Vec<Query> {
    queries(&NicSelector { name: vec![name.into()], ..NicSelector::default() }, work)
}

pub fn all_queries() -> Vec<Query> {
    SteeringKind::ALL.into_iter().flat_map(|work| queries_for_one("*", work)).collect()
}

pub fn read(name: &str, work: SteeringKind, snapshot: &Snapshot) -> Reading<Value> {
    let Some(output) = snapshot.output(&format!("steering {} {name}", work.key())) else {
        if snapshot.seen(&format!("/sys/class/net/{name}/address")).is_empty() {
            return Reading::Unset;
        }
        return Reading::Unreadable(format!("the steering of {name} is not in the snapshot"));
    };
    let text = output.text.trim();
    // A device with one transmit queue has the file, and fails a read of it.
    if text.is_empty() || text.contains("No such file") {
        return Reading::Unsupported;
    }
    let parse = if work == SteeringKind::Irqs { CpuSet::from_list } else { CpuSet::from_mask };
    let lists: Option<Vec<_>> = text.lines().map(|line| Some(parse(line)?.to_string())).collect();
    match lists {
        Some(lists) => Reading::Value(Value::plain(lists.join(" "))),
        None => Reading::Unreadable(format!("cannot read the steering of {name}: {text}")),
    }
}

/// What `kt_steer` gives each of `count` files.
fn dealt(work: SteeringKind, value: &str, count: usize) -> Option<Vec<CpuSet>> {
    let lists = value.split(' ').filter(|word| ![SPREAD, NUMA_LOCAL].contains(word));
    let mut hands: Vec<_> = lists.map(CpuSet::from_list).collect::<Option<_>>()?;
    if value.starts_with(SPREAD) {
        let cpus = hands.pop()?.0;
        let size = if work == SteeringKind::Irqs { cpus.len() } else { count.min(cpus.len()) };
        hands =
            (0..size).map(|hand| CpuSet(cpus.iter().copied().skip(hand).step_by(size).collect())).collect();
    }
    Some(hands.into_iter().cycle().take(count).collect())
}

pub fn accepts(work: SteeringKind, wanted: &str, value: &str) -> bool {
    let count = value.split(' ').count();
    wanted == value
        || dealt(work, wanted, count).is_some_and(|hands| Some(hands) == dealt(work, value, count))
}

/// A list that every file holds is shown once.
pub fn shown(value: &str) -> &str {
    let first = value.split(' ').next().unwrap_or(value);
    if value.split(' ').all(|list| list == first) { first } else { value }
}

/// The rule's value on any NIC.
pub fn wanted(rule: &SteeringRule) -> String {
    if rule.work == SteeringKind::Rps || rule.cpus == "none" {
        rule.cpus.clone()
    } else {
        format!("{SPREAD} {}", rule.cpus)
    }
}

pub fn resolve(rule: &SteeringRule, host: &HostState) -> Result<Vec<Resolved>, String> {
    let nics = nic::selected(&rule.selector, host)?;
    Ok(nics.into_iter().filter_map(|nic| instance(rule, &nic.name, host.snapshot)).collect())
}

/// `None` for a link that is down and has no interrupts yet.
fn instance(rule: &SteeringRule, name: &str, snapshot: &Snapshot) -> Option<Resolved> {
    let live = read(name, rule.work, snapshot);
    if live == Reading::Unsupported && rule.work == SteeringKind::Irqs && is_down(name, snapshot) {
        return None;
    }
    let target = target(rule, name, snapshot);
    let problem = match (&live, rule.work) {
        (Reading::Unreadable(why), _) => Some(why.clone()),
        (Reading::Value(_), SteeringKind::Irqs) => {
            target.clone().err().or_else(|| irqbalance_undoes(snapshot))
        }
        (Reading::Value(_), _) => target.clone().err(),
        (_, SteeringKind::Irqs) => Some("it has no interrupts of its own".into()),
        (_, SteeringKind::Rps) => Some("this kernel has no RPS".into()),
        (_, SteeringKind::Xps) => {
            Some("XPS needs several transmit queues, and a kernel that is built with it".into())
        }
    };
    let target = target.unwrap_or_else(|_| wanted(rule));
    Some(Resolved {
        knob: Knob::Steering { name: name.into(), work: rule.work },
        live_is_right: matches!(&live, Reading::Value(value) if accepts(rule.work, &target, &value.text)),
        live,
        wanted: DesiredValue::Exactly(target.clone()),
        target,
        impact: Impact::Live,
        problem,
    })
}

fn is_down(name: &str, snapshot: &Snapshot) -> bool {
    const IFF_UP: u32 = 1;
    let flags = snapshot.value(&format!("/sys/class/net/{name}/flags")).unwrap_or_default();
    u32::from_str_radix(flags.trim_start_matches("0x"), 16).is_ok_and(|flags| flags & IFF_UP == 0)
}

fn target(rule: &SteeringRule, name: &str, snapshot: &Snapshot) -> Result<String, String> {
    if rule.cpus == NUMA_LOCAL {
        let local = snapshot.success(&format!("local CPUs {name}")).and_then(CpuSet::from_list);
        let local = local.ok_or("no CPUs are local to it: it is not a PCI device, or its node has none")?;
        return Ok(format!("{} {local}", wanted(rule)));
    }
    match (CpuSet::from_list(&rule.cpus), snapshot.value(ONLINE).and_then(CpuSet::from_list)) {
        (Some(cpus), Some(online)) if !cpus.0.is_subset(&online.0) => {
            Err(format!("only these CPUs are online: {online}"))
        }
        _ => Ok(wanted(rule)),
    }
}

/// With one of these it may leave a device alone, and its plan cannot be told. irqbalance(1)
fn is_restrained(arguments: &str) -> bool {
    let options = ["--banirq", "--banmod", "--policyscript", "-i", "-m", "-l"];
    arguments.split(' ').any(|word| options.iter().any(|option| word.starts_with(option)))
}

fn irqbalance_undoes(snapshot: &Snapshot) -> Option<String> {
    let arguments = snapshot.success("irqbalance")?;
    (!is_restrained(arguments)).then(|| {
        "irqbalance is running and would undo it; disable that, or give it `--banirq` or `--policyscript`"
            .into()
    })
}

pub fn warning(work: SteeringKind, snapshot: &Snapshot) -> Option<String> {
    let warning = match snapshot.success("irqbalance") {
        _ if work != SteeringKind::Irqs => return None,
        Some(_) => "irqbalance is running, and undoes it unless its options ban this NIC's interrupts.",
        None if snapshot.exists(IRQBALANCE_AT_BOOT) => "irqbalance is enabled, and may undo it after a boot.",
        None => return None,
    };
    Some(warning.into())
}

/// The end of the replay script: channels and rings come before it, since they remake the queues.
pub fn replay(rules: &[&SteeringRule]) -> Vec<Call> {
    let steer = |rule: &&SteeringRule| {
        let NicSelector { name, driver, pci_id, pci_address, mac } = &rule.selector;
        let selector = [name, driver, pci_id, pci_address, mac].map(|patterns| patterns.join(" "));
        STEERING_REPLAY
            .call("kt_steer_matching", selector.into_iter().chain([rule.work.key().into(), wanted(rule)]))
    };
    let wait = (!rules.is_empty()).then(|| STEERING_REPLAY.call_bare("kt_await_link"));
    wait.into_iter().chain(rules.iter().map(steer)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpus_are_dealt_to_interrupts_and_queues() {
        for (work, wanted, live, right) in [
            (SteeringKind::Irqs, "spread 2-3", "2 3 2", true),
            (SteeringKind::Irqs, "spread numa-local 0-7", "0 1 2", true),
            (SteeringKind::Irqs, "spread 2-3", "2-3 2-3", false),
            (SteeringKind::Xps, "spread 0-4", "0,2,4 1,3", true),
            (SteeringKind::Xps, "spread 4-5", "4 5 4", true),
            (SteeringKind::Xps, "none", "none 1", false),
            (SteeringKind::Rps, "0-3", "0-3 0-3", true),
            (SteeringKind::Irqs, "0-7 0-7", "0-7 0-7 0-7", true),
        ] {
            assert_eq!(accepts(work, wanted, live), right, "{wanted} against {live}");
        }
    }
}
