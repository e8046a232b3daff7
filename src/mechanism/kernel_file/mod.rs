//! Files under /proc/sys and /sys.

mod compare;
pub mod hardware;
mod hazards;
pub mod lore;
pub mod module;

pub use compare::{accepts, current};
pub use hazards::hazard;

use super::{Change, HostState, Impact, Knob, Resolved, Value};
use crate::base::diagnostic::closest;
use crate::base::glob;
use crate::mechanism::want::{DesiredValue, FileRule, Guard, Test};
use crate::script::probe::{Query, Reading, Snapshot};
use crate::script::step::Step;

pub fn sysctl_path(path: &str) -> String {
    format!("/proc/sys/{path}")
}

/// A path below /proc/sys as sysctl spells it: dots and slashes swap.
pub fn sysctl_key(path: &str) -> String {
    let swap = |c| match c {
        '/' => '.',
        '.' => '/',
        other => other,
    };
    path.chars().map(swap).collect()
}

pub(super) fn beside(path: &str, name: &str) -> String {
    format!("{}/{name}", path.rsplit_once('/').map_or("", |(directory, _)| directory))
}

pub fn is_idle_switch(path: &str) -> bool {
    path.ends_with("/disable") && path.contains("/cpuidle/state")
}

pub fn idle_state_name<'s>(path: &str, snapshot: &'s Snapshot) -> Option<&'s str> {
    is_idle_switch(path).then(|| snapshot.value(&beside(path, "name")))?
}

/// The idle state or the disk that a file belongs to.
pub fn device<'a>(path: &'a str, snapshot: &'a Snapshot) -> Option<&'a str> {
    idle_state_name(path, snapshot)
        .or_else(|| Some(path.strip_prefix("/sys/block/")?.split_once("/queue/")?.0))
}

pub fn queries(pattern: &str, guards: &[Guard]) -> Vec<Query> {
    let mut paths = vec![pattern.to_owned()];
    paths.extend(guards.iter().map(|guard| beside(pattern, &guard.sibling)));
    paths.extend(is_idle_switch(pattern).then(|| beside(pattern, "name")));
    paths.extend(lore::counterpart(pattern).map(Into::into));
    paths.extend(lore::MENUS.iter().filter(|(file, _)| *file == pattern).map(|(_, menu)| (*menu).into()));
    let others = [hazards::queries(pattern), hardware::queries(pattern), super::interplay::queries(pattern)];
    paths.into_iter().map(Query::Read).chain(others.concat()).collect()
}

pub fn read(path: &str, snapshot: &Snapshot) -> Reading<Value> {
    let reading = snapshot.file(path).map(|text| {
        let text = current(text);
        let counterpart = lore::counterpart(path).filter(|_| text == "0");
        let in_force = counterpart.and_then(|other| Some((other.into(), snapshot.value(other)?.to_owned())));
        Value { text, parts: in_force.into_iter().filter(|(_, value)| value != "0").collect() }
    });
    if reading == Reading::Unset || hardware::is_offline(path, snapshot) {
        Reading::Unsupported
    } else {
        reading
    }
}

pub fn impact(path: &str, from: &str, to: &str) -> Impact {
    if lore::is_one_way(path, to) {
        Impact::OneWay
    } else if lore::is_one_way(path, from) {
        Impact::Reboot
    } else {
        Impact::Live
    }
}

pub fn step(change: &Change) -> Option<Step> {
    let Knob::File(path) = &change.knob else { return None };
    let write =
        |value: &Value| value.parts.first().cloned().unwrap_or_else(|| (path.clone(), value.text.clone()));
    let undo = (!lore::is_one_way(path, &change.to.text)).then(|| write(&change.from));
    Some(Step::Write { set: write(&change.to), undo })
}

pub fn resolve_sysctl(path: &str, value: &DesiredValue, host: &HostState) -> Result<Vec<Resolved>, String> {
    let pattern = sysctl_path(path);
    let paths = host.snapshot.paths(&pattern)?;
    if paths.is_empty() && !glob::is_pattern(path) {
        return Err(match lore::providing_module(&pattern) {
            Some(module) => {
                format!("this key exists only while the module {module} is loaded, and it is not")
            }
            None => format!("this kernel has no such key{}", suggestion(&pattern, host.snapshot)),
        });
    }
    Ok(paths.into_iter().map(|path| instance(path, value, host)).collect())
}

pub fn resolve(rule: &FileRule, host: &HostState) -> Result<Vec<Resolved>, String> {
    let snapshot = host.snapshot;
    if let Some(inverse) = hardware::inverse(rule).filter(|inverse| snapshot.exists(&inverse.pattern)) {
        return resolve(&inverse, host);
    }
    let mut candidates = snapshot.paths(&rule.pattern)?;
    candidates.retain(|path| !hardware::is_offline(path, snapshot));
    let mut instances = vec![];
    for path in &candidates {
        if rule
            .guards
            .iter()
            .try_fold(true, |all, guard| passes(path, guard, snapshot).map(|one| all && one))?
        {
            instances.push(instance(path, &hardware::choose(path, &rule.value, snapshot), host));
        }
    }
    if !instances.is_empty() || !rule.must_match {
        return Ok(instances);
    }
    if let Some(why) = hardware::absence(&rule.pattern) {
        return Err(why);
    }
    if !is_idle_switch(&rule.pattern) {
        return Err(format!("this host has no {}{}", rule.pattern, suggestion(&rule.pattern, snapshot)));
    }
    let names: indexmap::IndexSet<_> =
        candidates.iter().filter_map(|path| idle_state_name(path, snapshot)).collect();
    Err(match Vec::from_iter(names).join(", ") {
        names if names.is_empty() => "this host has no idle states: no cpuidle driver is active".into(),
        names => format!("no idle state has such a name; this host has {names}"),
    })
}

/// Lists the neighbours of a file that is missing, so that `suggestion` has names to offer.
pub fn neighbour_query(path: &str) -> Query {
    Query::List(beside(path, "*"))
}

fn suggestion(path: &str, snapshot: &Snapshot) -> String {
    let name = |path| str::rsplit(path, '/').next().unwrap_or_default();
    let known = snapshot.seen(&beside(path, "*"));
    closest(name(path), known.into_iter().map(name))
        .map(|name| format!("; did you mean {name}?"))
        .unwrap_or_default()
}

fn passes(path: &str, guard: &Guard, snapshot: &Snapshot) -> Result<bool, String> {
    let sibling = beside(path, &guard.sibling);
    let text = || snapshot.file(&sibling).map(|text| text.trim().to_ascii_lowercase()).known();
    Ok(match &guard.test {
        Test::Matches(pattern) => {
            text()?.is_some_and(|text| glob::matches(&pattern.to_ascii_lowercase(), &text))
        }
        Test::Above(limit) => {
            text()?.is_some_and(|text| text.parse().is_ok_and(|number: u64| number > *limit))
        }
        Test::Exists => snapshot.exists(&sibling) || text()?.is_some(),
        Test::PathIsNot(pattern) => !glob::matches(pattern, &sibling),
    })
}

fn instance(path: &str, wanted: &DesiredValue, host: &HostState) -> Resolved {
    let snapshot = host.snapshot;
    let live = read(path, snapshot);
    let now = if let Reading::Value(value) = &live { value.text.as_str() } else { "" };
    let target = compare::nearest(wanted, now);
    let live_is_right = matches!(live, Reading::Value(_)) && accepts(path, wanted, now);
    let problem = match (&live, &target) {
        _ if lore::is_action(path) => Some(format!("a write to {path} is an action, not a setting")),
        _ if snapshot.names.contains(path) => Some(format!("{path} is a directory")),
        (Reading::Unreadable(why), _) => Some(why.clone()),
        (_, None) => Some(format!("the bounds do not fit its value, which is `{now}`")),
        (_, Some(target)) => compare::word_for_number(path, target, now)
            .or_else(|| (!live_is_right).then(|| refusal(path, now, target, host))?),
    };
    let target = target.unwrap_or_default();
    let impact = impact(path, now, &target);
    Resolved {
        knob: Knob::File(path.into()),
        live,
        wanted: wanted.clone(),
        target,
        live_is_right,
        impact,
        problem,
    }
}

/// Why the kernel is sure to refuse a write.
fn refusal(path: &str, now: &str, target: &str, host: &HostState) -> Option<String> {
    let snapshot = host.snapshot;
    let menu = lore::MENUS.iter().find(|(file, _)| *file == path).and_then(|(_, menu)| snapshot.value(menu));
    let choices = menu
        .map(|menu| menu.split_whitespace().collect())
        .or_else(|| compare::choices(snapshot.value(path)?));
    let numeric = compare::numbers(now).filter(|_| path.starts_with("/proc/sys/") && !lore::is_text(path));
    if snapshot.read_only.contains(path) {
        Some(format!("{path} is read-only"))
    } else if snapshot.refused.contains(path) && host.was_read_as_root() {
        Some(format!("{path} is on a read-only mount, as in a container"))
    } else if lore::is_one_way(path, now) {
        Some(format!("{now} cannot be taken back before a reboot"))
    } else if let Some(why) = hardware::refusal(path, now, target, snapshot) {
        Some(why)
    } else if let Some(choices) =
        choices.filter(|all| !all.contains(&target) && !lore::loads_on_demand(path, target))
    {
        Some(format!("it takes one of: {}", choices.join(", ")))
    } else {
        let count = numeric?.len();
        let fits = compare::numbers(target).is_some_and(|numbers| numbers.len() <= count);
        (!fits).then(|| {
            if count == 1 { "it takes a whole number".into() } else { format!("it takes {count} numbers") }
        })
    }
}
