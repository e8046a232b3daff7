//! Steering as `diff` compares it, in terms that do not depend on how many CPUs, queues or interrupts a host has.

use super::cpus::{BALANCED, NO_FILE, SPREAD, SteeringKind, by_queue};
use super::knob::{self, SteeringKnob};
use super::probe::online_cpus;
use crate::base::cpu_set::CpuSet;
use crate::mechanism::Tunable;
use crate::mechanism::shared::nic::NicSelector;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::script::probe::{Query, Reading, Snapshot};

pub fn snapshot_queries() -> Vec<Query> {
    SteeringKind::ALL.into_iter().flat_map(|kind| knob::queries(&NicSelector::named("*"), kind)).collect()
}

pub fn observe(observer: &mut Observer) {
    // No wildcard selects the loopback device, so a snapshot holds none of its steering.
    for (name, role) in observer.nics.iter().filter(|(name, _)| *name != "lo") {
        observe_local_cpus(name, role, observer);
        for kind in SteeringKind::ALL {
            let key = SettingKey::new(role, &format!("steering {}", kind.key()));
            match (SteeringKnob { name: name.clone(), kind }.read(observer.host), kind) {
                // The kernel_file mechanism compares RPS queue by queue.
                (Reading::Value(live), SteeringKind::Rps) => {
                    if let Some(cpus) = as_in_playbook(kind, &live.text) {
                        observer.capture_as(Area::Nic, &SettingKey::new(role, "rps_cpus"), rule(kind, cpus));
                    }
                }
                (_, SteeringKind::Rps) | (Reading::Unset | Reading::Unsupported, _) => {}
                (Reading::Value(live), _) if by_queue(&live.text) == NO_FILE => {}
                (Reading::Value(live), _) => {
                    let (shown, place) = describe(kind, &live.text, observer.host.snapshot);
                    observer.add(Area::Nic, key, Observed::Value(shown), place);
                }
                (Reading::Unreadable(why), _) => observer.add_unknown(Area::Nic, key, why),
            }
        }
    }
}

fn observe_local_cpus(name: &str, role: &str, observer: &mut Observer) {
    let snapshot = observer.host.snapshot;
    let local = snapshot.success(&format!("local CPUs {name}")).and_then(CpuSet::from_list);
    if let Some((local, online)) = local.zip(online_cpus(snapshot)) {
        let shown = if online.0.is_subset(&local.0) { "all".into() } else { local.to_string() };
        observer.add_fact(Area::Nic, SettingKey::new(role, "local CPUs"), shown);
    }
}

fn rule(kind: SteeringKind, cpus: CpuSet) -> Place {
    Place::DeviceRule {
        section: "ethtool",
        keys: vec!["steering".into(), kind.key().into()],
        value: cpus.to_string(),
    }
}

/// Every CPU that some file holds.
fn union(live: &str) -> CpuSet {
    CpuSet(by_queue(live).split([' ', '/']).filter_map(CpuSet::from_list).flat_map(|cpus| cpus.0).collect())
}

/// The CPUs with which a playbook would give the files their values, if there are any.
fn as_in_playbook(kind: SteeringKind, live: &str) -> Option<CpuSet> {
    let cpus = union(live);
    let is_shared_out = kind != SteeringKind::Rps && !cpus.0.is_empty();
    let wanted = if is_shared_out { format!("{SPREAD} {cpus}") } else { cpus.to_string() };
    kind.accepts(&wanted, live).then_some(cpus)
}

fn describe(kind: SteeringKind, live: &str, snapshot: &Snapshot) -> (String, Place) {
    let has_all = |cpus: &CpuSet| online_cpus(snapshot).is_some_and(|online| online.0.is_subset(&cpus.0));
    let cpus = as_in_playbook(kind, live);
    let shown = match &cpus {
        _ if live == BALANCED => {
            return ("set by irqbalance".into(), Place::Fixed);
        }
        _ if by_queue(live).split(' ').all(|list| has_all(&union(list))) => "any CPU".into(),
        _ if has_all(&union(live)) => "spread over all CPUs".into(),
        Some(cpus) if cpus.0.len() > 1 => format!("{SPREAD} {cpus}"),
        Some(cpus) => cpus.to_string(),
        None => by_queue(live).into(),
    };
    // A playbook gives each queue its own CPUs. Sharing out those that are in use comes nearest to any other layout.
    let mut used = union(live);
    used.0.retain(|cpu| online_cpus(snapshot).is_none_or(|online| online.0.contains(cpu)));
    (shown, cpus.map_or_else(|| Place::Nearest(rule(kind, used).into()), |cpus| rule(kind, cpus)))
}
