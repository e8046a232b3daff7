//! Module parameters.

use super::compare::word_for_number;
use super::lore;
use crate::base::diagnostic::closest;
use crate::mechanism::want::DesiredValue;
use crate::mechanism::{HostState, Impact, Resolved};
use crate::script::probe::{PROBE, Query, Reading, Snapshot};
use crate::script::shell::Library;

static MODULE: Library = Library { source: include_str!("module.sh"), needs: &[&PROBE] };

pub fn path(module: &str, parameter: &str) -> String {
    format!("/sys/module/{module}/parameters/{parameter}")
}

pub fn parameter_of(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix("/sys/module/")?.split_once("/parameters/")
}

pub fn queries(module: &str, parameter: &str) -> Vec<Query> {
    let mut queries = super::queries(&path(module, parameter), &[]);
    queries.push(Query::List(format!("/sys/module/{module}")));
    queries.push(Query::List(format!("/sys/module/{module}/initstate")));
    queries.push(Query::Call(MODULE.call("kt_probe_module", [module, parameter])));
    queries
}

fn modinfo<'s>(module: &str, snapshot: &'s Snapshot) -> Option<&'s str> {
    snapshot.output(&format!("modinfo {module}")).map(|output| output.text.as_str())
}

/// A built-in module never sees modprobe.d.
pub fn is_built_in(module: &str, snapshot: &Snapshot) -> bool {
    let has = |name: &str| snapshot.exists(&format!("/sys/module/{module}{name}"));
    (has("") && !has("/initstate"))
        || modinfo(module, snapshot).is_some_and(|text| text.contains("(builtin)"))
}

/// Whether a write to the running module takes effect.
pub fn is_live(path: &str, snapshot: &Snapshot) -> bool {
    snapshot.exists(path) && !snapshot.read_only.contains(path) && !lore::is_read_at_probe(path)
}

pub fn resolve(module: &str, parameter: &str, value: &str, host: &HostState) -> Result<Resolved, String> {
    let (snapshot, path) = (host.snapshot, path(module, parameter));
    let mut instance = super::instance(&path, &DesiredValue::Exactly(value.into()), host);
    match &instance.live {
        Reading::Value(live) if !is_live(&path, snapshot) => {
            (instance.impact, instance.problem) = (Impact::Reboot, word_for_number(&path, value, &live.text))
        }
        Reading::Value(_) | Reading::Unreadable(_) => {}
        Reading::Unset | Reading::Unsupported => {
            check_exists(module, parameter, snapshot)?;
            (instance.live, instance.live_is_right, instance.problem) = (Reading::Unset, true, None);
        }
    }
    Ok(instance)
}

fn check_exists(module: &str, parameter: &str, snapshot: &Snapshot) -> Result<(), String> {
    let Some(text) = modinfo(module, snapshot) else { return Ok(()) };
    if text.trim().is_empty() && !snapshot.exists(&format!("/sys/module/{module}")) {
        return Err(format!("this kernel has no module {module}"));
    }
    let known = text.lines().filter_map(|line| line.strip_prefix("parm:")?.trim().split([':', ' ']).next());
    if known.clone().any(|name| name.replace('-', "_") == parameter.replace('-', "_")) {
        return Ok(());
    }
    let hint = closest(parameter, known).map(|name| format!("; did you mean {name}?")).unwrap_or_default();
    Err(format!("the module {module} has no such parameter{hint}"))
}
