//! A playbook of what a host runs with. A setting that the planner would refuse is left out.

mod defaults;
mod document;
mod items;
mod overwrites;

use std::collections::BTreeMap;

use defaults::KernelDefaults;
use document::CapturedSetting;
use overwrites::Overwrites;

use super::{Area, Difference, Observed, Profile, differences};
use crate::base::diagnostic::Diagnostic;
use crate::mechanism::HostState;
use crate::mechanism::shared::observation::SettingKey;
use crate::plan::{self, Goal, HostPlan, Row};
use crate::playbook::Playbook;
use crate::playbook::desired::Desired;
use crate::script::probe::Snapshot;

/// The result of `capture`.
pub struct Captured {
    pub playbook: String,
    /// The settings that were left out, by the reason.
    pub left_out: BTreeMap<String, Vec<String>>,
    /// The settings for which the playbook has only the nearest that can be set.
    pub approximate: Vec<String>,
    /// The settings that were left out because the kernel sizes them by memory, although they may have been set.
    pub sized_by_memory: Vec<String>,
    /// How many settings were left out as defaults.
    pub defaults: usize,
    /// Why the defaults of most settings are not known on this host.
    pub why_no_defaults: Option<String>,
}

/// What is not known to be a default on `source`. With `against`, what would make that host like it.
pub fn capture(name: &str, source: &Snapshot, against: Option<&Snapshot>) -> Result<Captured, Diagnostic> {
    capture_with(name, (source, against), against.is_some(), lasting)
}

/// Every value of `source` that can be set.
pub fn capture_all(name: &str, source: &Snapshot) -> Result<Captured, Diagnostic> {
    capture_with(name, (source, None), true, lasting)
}

/// What would make `against` like `source` for a while, whoever sets it at boot.
pub fn capture_to_try(name: &str, source: &Snapshot, against: &Snapshot) -> Result<Captured, Diagnostic> {
    capture_with(name, (source, Some(against)), true, |desired| Goal::to_try(desired, true))
}

fn lasting(desired: Desired) -> Goal {
    Goal::to_have(desired, false)
}

fn capture_with(
    name: &str,
    (source, against): (&Snapshot, Option<&Snapshot>),
    keeps_defaults: bool,
    goal: fn(Desired) -> Goal,
) -> Result<Captured, Diagnostic> {
    let (profile, other) = (Profile::of(source), against.map(Profile::of));
    let chooser = items::Chooser { profile: &profile, host: HostState::new(source), other: other.as_ref() };
    let mut left_out = BTreeMap::<String, Vec<String>>::new();
    let mut items = vec![];
    // A host against itself differs only in what could not be read.
    for difference in differences(&profile, other.as_ref().unwrap_or(&profile)) {
        if difference.is_of_facts {
            continue;
        }
        let key = SettingKey::new(difference.device.as_deref().unwrap_or_default(), &difference.name);
        match items_for(&chooser, &difference, &key) {
            Ok(more) => items.extend(more),
            Err(why) => left_out.entry(why.into()).or_default().push(chooser.subject(difference.area, &key)),
        }
    }
    let known = (!keeps_defaults).then(|| KernelDefaults::of(&profile, &chooser.host));
    let overwrites = Overwrites::of(&profile, other.as_ref());
    let mut sized_by_memory = vec![];
    for (area, key) in profile.keys() {
        let is_overwritten = overwrites.would_change(area, key);
        if let Some(other) = &other {
            // One that differs is among the items already.
            if is_overwritten && other.state(area, key) == profile.state(area, key) {
                items.extend(chooser.items(area, key));
            }
        } else if is_overwritten || !chooser.comes_by_itself(area, key) {
            let is_default = !is_overwritten && known.as_ref().is_some_and(|known| known.holds(area, key));
            items.extend(
                chooser.items(area, key).into_iter().map(|item| CapturedSetting { is_default, ..item }),
            );
        } else if profile.entry(area, key).is_some_and(|entry| entry.follows_memory)
            && !chooser.items(area, key).is_empty()
        {
            sized_by_memory.push(defaults::full_name(area, key));
        }
    }
    for item in items.extract_if(.., |item| item.has_template_in_key()).filter(|item| !item.is_default) {
        left_out.entry("a playbook would read its name as a template".into()).or_default().push(item.subject);
    }
    items.sort_by_cached_key(CapturedSetting::rank);

    let mut refused = refusals(name, &items, (source, against), goal)?;
    let mut defaults = 0;
    for (index, item) in std::mem::take(&mut items).into_iter().enumerate() {
        match refused.remove(&index) {
            refusal if item.is_default => defaults += usize::from(refusal.is_none()),
            Some(why) => left_out.entry(why).or_default().push(item.subject),
            None => items.push(item),
        }
    }
    let approximate =
        items.iter().filter(|item| item.is_approximate).map(|item| item.subject.clone()).collect();
    let why_no_defaults = known.filter(|known| !known.knows_the_release()).map(|_| {
        let [(major, minor), .., (last_major, last_minor)] = defaults::SERIES;
        format!("they are known for Linux {major}.{minor} to {last_major}.{last_minor}")
    });
    Ok(Captured {
        playbook: document::playbook(name, &items)?,
        left_out,
        approximate,
        sized_by_memory,
        defaults,
        why_no_defaults,
    })
}

fn items_for(
    chooser: &items::Chooser,
    difference: &Difference,
    key: &SettingKey,
) -> Result<Vec<CapturedSetting>, &'static str> {
    if difference.is_unread() {
        return Err("it could not be read");
    }
    match chooser.items(difference.area, key) {
        items if !items.is_empty() => Ok(items),
        _ if difference.area == Area::Modules && key.name.is_empty() => {
            Err("only one of the two has the module, and no file in /etc says so")
        }
        _ if [&difference.a, &difference.b].contains(&&Observed::Absent) => Err("only one of the two has it"),
        _ => Err("it cannot be set, or follows from another setting"),
    }
}

/// Plans each item as a tuning of its own, and returns why some will not do, by their index.
fn refusals(
    name: &str,
    items: &[CapturedSetting],
    (source, against): (&Snapshot, Option<&Snapshot>),
    goal: fn(Desired) -> Goal,
) -> Result<BTreeMap<usize, String>, Diagnostic> {
    let mut refused = BTreeMap::new();
    let mut desired = Desired::nothing_of(name);
    let mut batches = vec![(0, items)];
    // An error spoils a whole playbook, so a batch that has one is halved until it is found.
    while let Some((first, batch)) = batches.pop() {
        match Playbook::desired_of_text("capture", &document::one_tuning_each(first, batch)?) {
            Ok(more) => desired.tunings.extend(more.tunings),
            Err(why) if batch.len() <= 1 => drop(refused.insert(first, why)),
            Err(_) => {
                let (early, late) = batch.split_at(batch.len() / 2);
                batches.extend([(first + early.len(), late), (first, early)]);
            }
        }
    }
    let goal = goal(desired);
    let mut judge = |plan: HostPlan, why: fn(&Row, &CapturedSetting) -> Option<String>| {
        for row in &plan.rows {
            let Some(index) = row.tuning.as_ref().and_then(|tuning| tuning.name.parse::<usize>().ok()) else {
                continue;
            };
            if let Some(why) = items.get(index).and_then(|item| why(row, item)) {
                refused.entry(index).or_insert(why);
            }
        }
    };
    judge(plan::plan(&goal, source), |row, item| {
        if item.is_approximate {
            return None;
        }
        let changes = row.impact.map(|_| "it would not read back the same".into());
        changes.or_else(|| row.reason.clone().map(String::from).filter(|_| row.state == plan::State::Blocked))
    });
    if let Some(against) = against {
        judge(plan::plan(&goal, against), |row, _| {
            Some(format!("the other host cannot take it: {}", row.reason.as_ref()?))
        });
    }
    Ok(refused)
}
