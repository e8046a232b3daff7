//! Knobs that a change to another one resets, brings or takes away. Sources are paths in Linux 6.12.

use std::collections::{BTreeMap, BTreeSet};

use super::kernel_file::{self, beside, hardware};
use super::{Change, HostState, Knob, Resolved, Value, nic};
use crate::mechanism::want::{NicGroup, Setting};
use crate::script::probe::{Query, Reading};

const SMT: &str = "/sys/devices/system/cpu/smt/control";
const FIRST_CPU: &str = "/sys/devices/system/cpu/cpu0/";
const ONLINE: &str = "/sys/devices/system/cpu/cpu*/online";
const GOVERNOR: &str = "scaling_governor";
const PREFERENCE: &str = "energy_performance_preference";

/// A file, and the one beside it whose change resets it.
const FOLLOWERS: &[(&str, &str)] = &[
    // drivers/cpufreq/intel_pstate.c, intel_pstate_hwp_set
    (PREFERENCE, GOVERNOR),
    // block/blk-mq-sched.c, blk_mq_init_sched; block/bfq-iosched.c, bfq_init_queue
    ("nr_requests", "scheduler"),
    ("wbt_lat_usec", "scheduler"),
];

/// The file whose change resets this one.
pub fn leader(path: &str) -> Option<String> {
    let (_, name) = path.rsplit_once('/')?;
    FOLLOWERS.iter().find(|(follower, _)| *follower == name).map(|(_, leader)| beside(path, leader))
}

pub fn queries(pattern: &str) -> Vec<Query> {
    leader(pattern).into_iter().chain((pattern == SMT).then(|| ONLINE.into())).map(Query::Read).collect()
}

/// Tells whether `moves` may reset a knob.
pub fn resets(changes: &[Change]) -> impl Fn(&Knob) -> bool {
    let (mut files, mut nics, mut groups) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for change in changes {
        match &change.knob {
            Knob::File(path) => files.insert(path),
            Knob::Nic { name, group, key } => {
                groups.extend(nic::order::resets(*group, key).map(|reset| (name, reset)));
                nics.insert(name)
            }
            Knob::Steering { .. } => false,
        };
    }
    move |knob| match knob {
        Knob::File(path) => leader(path).is_some_and(|leader| files.contains(&leader)),
        Knob::Steering { name, .. } => nics.contains(name),
        Knob::Nic { name, group, key } => {
            groups.contains(&(name, *group)) && nic::order::resets(*group, key).is_none()
        }
    }
}

/// SMT decides which CPUs the other moves find.
pub fn goes_first(knob: &Knob) -> bool {
    matches!(knob, Knob::File(path) if path == SMT)
}

/// The moves that keep `settings` true once `moves` are made: what is right now but will be reset, and the
/// CPUs that SMT brings, which cannot be read yet and are taken to be like the first.
pub fn follow_ups<'s>(
    changes: &[Change],
    settings: impl Iterator<Item = &'s Setting>,
    host: &HostState,
) -> Vec<Change> {
    if changes.is_empty() {
        return vec![];
    }
    let mut kept = BTreeMap::new();
    for instance in settings.flat_map(|setting| super::resolve(setting, host).unwrap_or_default()) {
        if let (Some(from), None) = (instance.live.value(), instance.problem) {
            let to = Value::plain(if instance.live_is_right && is_file(&instance.knob) {
                &from.text
            } else {
                &instance.target
            });
            kept.insert(instance.knob.clone(), Change { knob: instance.knob, from, to });
        }
    }
    for change in changes {
        kept.remove(&change.knob);
    }
    let is_reset = resets(changes);
    let mut follow_ups: Vec<_> = kept.values().filter(|change| is_reset(&change.knob)).cloned().collect();
    if changes.iter().any(|change| goes_first(&change.knob) && change.to.text != "off") {
        let offline =
            host.snapshot.seen(ONLINE).into_iter().filter(|path| host.snapshot.value(path) == Some("0"));
        for online in offline {
            for change in changes.iter().chain(kept.values()) {
                if let Knob::File(path) = &change.knob
                    && let Some(file) = path.strip_prefix(FIRST_CPU)
                {
                    follow_ups.push(Change { knob: Knob::File(beside(online, file)), ..change.clone() });
                }
            }
        }
    }
    follow_ups
}

fn is_file(knob: &Knob) -> bool {
    matches!(knob, Knob::File(_))
}

/// Blocks settings that can each be had, but not together.
pub fn refuse_clashes(resolved: &mut [Result<Vec<Resolved>, String>], host: &HostState) {
    refuse_counterparts(resolved);
    refuse_preferences(resolved, host);
    refuse_group_members(resolved, host);
    refuse_overruled(resolved, host);
    refuse_huge_pages(resolved, host);
}

/// Setting a group of features sets all its members.
fn refuse_group_members(resolved: &mut [Result<Vec<Resolved>, String>], host: &HostState) {
    let mut features = BTreeMap::<String, BTreeMap<String, String>>::new();
    for instance in resolved.iter().flatten().flatten() {
        if let Knob::Nic { name, group: NicGroup::Features, key } = &instance.knob {
            features.entry(name.clone()).or_default().insert(key.clone(), instance.target.clone());
        }
    }
    let mut problems = BTreeMap::new();
    for (name, wanted) in features.iter().filter(|(_, wanted)| wanted.len() > 1) {
        for (key, group) in nic::group_members(name, host.snapshot) {
            if let Some(value) = wanted.get(&group).filter(|value| Some(*value) != wanted.get(&key)) {
                let why =
                    format!("its group {group} is wanted {value}, which sets it too; name only members");
                problems.insert(Knob::Nic { name: name.clone(), group: NicGroup::Features, key }, why);
            }
        }
    }
    for instance in resolved.iter_mut().flatten().flatten() {
        if let Some(why) = problems.get(&instance.knob) {
            instance.problem = Some(why.clone());
        }
    }
}

/// A value that the driver chooses by itself can be set only once it has been told to stop.
fn refuse_overruled(resolved: &mut [Result<Vec<Resolved>, String>], host: &HostState) {
    let is_switched_off =
        |instance: &&Resolved| matches!(instance.knob, Knob::Nic { .. }) && instance.target == "off";
    let off: BTreeSet<_> =
        resolved.iter().flatten().flatten().filter(is_switched_off).map(|it| it.knob.clone()).collect();
    for instance in resolved.iter_mut().flatten().flatten() {
        if let Knob::Nic { name, group, key } = &instance.knob
            && !instance.live_is_right
            && let Some(switch) = nic::overruled_by(name, *group, key, host)
            && !off.contains(&Knob::Nic { name: name.clone(), group: *group, key: switch.into() })
        {
            let why = format!("its driver chooses the value while {switch} is on; add `{switch}: off`");
            instance.problem.get_or_insert(why);
        }
    }
}

/// Each size and node may fit into memory although all of them do not.
fn refuse_huge_pages(resolved: &mut [Result<Vec<Resolved>, String>], host: &HostState) {
    let growth = |instance: &Resolved| match (&instance.knob, &instance.live, &instance.problem) {
        (Knob::File(path), Reading::Value(live), None) => {
            hardware::growth_kb(path, &live.text, &instance.target)
        }
        _ => None,
    };
    let instances = resolved.iter().flatten().flatten();
    let by_knob: BTreeMap<_, _> = instances.filter_map(|it| Some((&it.knob, growth(it)?))).collect();
    if let Some(why) =
        hardware::unavailable(by_knob.into_values().fold(0, u64::saturating_add), host.snapshot)
    {
        for instance in resolved.iter_mut().flatten().flatten().filter(|it| growth(it) > Some(0)) {
            instance.problem = Some(format!("with the other huge pages, {why}"));
        }
    }
}

fn refuse_counterparts(resolved: &mut [Result<Vec<Resolved>, String>]) {
    let mut zeroed = vec![];
    for instance in resolved.iter_mut().flatten().flatten().filter(|instance| instance.target != "0") {
        let Knob::File(path) = &instance.knob else { continue };
        let Some(other) = kernel_file::lore::counterpart(path) else { continue };
        if zeroed.contains(&path.as_str()) {
            instance.problem = Some(format!("it and {other} zero each other, so only one can be set"));
        }
        zeroed.push(other);
    }
}

/// Under the performance governor, intel_pstate and amd-pstate refuse any other energy preference.
fn refuse_preferences(resolved: &mut [Result<Vec<Resolved>, String>], host: &HostState) {
    let mut governors = BTreeMap::new();
    for instance in resolved.iter().flatten().flatten() {
        if let Knob::File(path) = &instance.knob
            && path.ends_with(GOVERNOR)
            && instance.problem.is_none()
        {
            governors.insert(path.clone(), instance.target.clone());
        }
    }
    for instance in resolved.iter_mut().flatten().flatten() {
        let Knob::File(path) = &instance.knob else { continue };
        if !path.ends_with(PREFERENCE) || ["performance", "0"].contains(&instance.target.as_str()) {
            continue;
        }
        let file = beside(path, GOVERNOR);
        let governor = governors.get(&file).map(String::as_str).or_else(|| host.snapshot.value(&file));
        if governor == Some("performance") && hardware::picks_frequencies(&file, host.snapshot) {
            let why = "the performance governor allows no other preference; set the governor to powersave";
            instance.problem = Some(why.into());
        }
    }
}
