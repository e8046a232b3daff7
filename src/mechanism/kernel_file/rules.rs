//! The rules that name kernel files by a path or a pattern.

use serde::{Deserialize, Serialize};

use super::knob::{FileKnob, is_offline};
use super::module::ModuleRule;
use super::paths::{
    beside, file_name, idle_state_name, is_idle_switch, module_parameter, node_meminfo, page_size_kb,
    sysctl_path,
};
use super::{
    MECHANISM, actions, at_boot, checks, cpufreq, live_parameters, loadable, modprobe_d, sched_features,
    table,
};
use crate::base::diagnostic::did_you_mean;
use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::modules;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext, Substitute};
use crate::mechanism::shared::guard::{Guard, Test};
use crate::mechanism::shared::spelling;
use crate::mechanism::shared::traits::AWAITS_A_DEVICE;
use crate::mechanism::{DesiredValue, HostState, Mechanism, Resolved, Rule, Setting, Tunable};
use crate::script::probe::{Query, Snapshot};

/// A value for the sysctls that match a key. sysctl.d restores it at boot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SysctlRule {
    /// Relative to /proc/sys, with slashes. It may be a pattern.
    pub path: String,
    pub value: DesiredValue,
}

/// A value for every file under /sys that matches a pattern and passes the guards. The replay script restores it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileRule {
    pub pattern: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<Guard>,
    pub value: DesiredValue,
    /// Matching nothing blocks the host. Otherwise the rule waits for a device that appears later.
    #[serde(default)]
    pub must_match: bool,
}

impl Rule for SysctlRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        demand(&sysctl_path(&self.path), &[], &self.value)
    }

    fn wanted(&self) -> String {
        self.value.to_string()
    }

    fn queries(&self, snapshot: &Snapshot) -> Vec<Query> {
        queries(&sysctl_path(&self.path), snapshot)
    }

    fn expand(&self, context: &ExpansionContext) -> Expansion {
        after_loading(&sysctl_path(&self.path), context.host)
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        let pattern = sysctl_path(&self.path);
        actions::known(&pattern).map_or(Ok(()), Err)?;
        let paths = host.snapshot.paths(&pattern)?;
        if paths.is_empty() && !glob::is_pattern(&pattern) {
            return Err(ReasonCode::Unsupported.because(match table::row(&pattern).module {
                Some(module) => {
                    format!("this key exists only while the module {module} is loaded: add `modules_load: [{module}]`")
                }
                None => format!("this kernel has no such key{}", suggestion(&pattern, host.snapshot)),
            }));
        }
        Ok(paths.into_iter().map(|path| FileKnob(path.into()).assess(&self.value, host)).collect())
    }

    fn awaits_devices(&self) -> Option<String> {
        glob::is_pattern(&self.path).then(|| AWAITS_A_DEVICE.into())
    }
}

impl Rule for FileRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        let demand = demand(&self.pattern, &self.guards, &self.value);
        match self.feature_knobs().as_slice() {
            [] => demand,
            knobs => Demand { subject: knobs.join(" "), ..demand },
        }
    }

    fn wanted(&self) -> String {
        FileKnob(self.pattern.clone()).shown(&self.value.to_string()).into()
    }

    fn queries(&self, snapshot: &Snapshot) -> Vec<Query> {
        let mut queries = queries(&self.pattern, snapshot);
        queries.extend(self.guards.iter().map(|guard| Query::Read(beside(&self.pattern, &guard.sibling))));
        queries.extend(cpufreq::queries(&self.pattern, &self.value));
        queries.extend(spelling::knobs_spelt_as(&self.pattern).flat_map(|knob| knob.queries()));
        queries.extend(self.as_module_rule().into_iter().flat_map(|rule| rule.queries(snapshot)));
        queries
    }

    /// A module's parameter that a write does not put into effect is planned as it is under `modules`. Each of
    /// the scheduler's features gets a rule of its own.
    fn expand(&self, context: &ExpansionContext) -> Expansion {
        if self.feature_knobs().len() > 1 {
            let one = |word: &str| Self { value: DesiredValue::Exactly(word.into()), ..self.clone() };
            let words = self.value.to_string();
            return Expansion::Into(
                words.split_whitespace().map(|word| Substitute::new(Setting::File(one(word)))).collect(),
            );
        }
        let snapshot = context.host.snapshot;
        let needs_loading = snapshot.exists(&self.pattern) && !modprobe_d::is_live(&self.pattern, snapshot);
        match self.as_module_rule().filter(|_| needs_loading) {
            Some(rule) => Expansion::Into(vec![rule.substitute(context)]),
            None if self.must_match && self.inverse().is_none_or(|it| !snapshot.exists(&it.pattern)) => {
                after_loading(&self.pattern, context.host)
            }
            None => Expansion::Unchanged,
        }
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        let snapshot = host.snapshot;
        actions::known(&self.pattern).map_or(Ok(()), Err)?;
        if let Some(inverse) = self.inverse().filter(|inverse| snapshot.exists(&inverse.pattern)) {
            return inverse.resolve(host);
        }
        let mut candidates = snapshot.paths(&self.pattern)?;
        candidates.retain(|path| !is_offline(path, snapshot));
        let mut resolved = vec![];
        for path in &candidates {
            let passes = |all, guard| passes(path, guard, snapshot).map(|one| all && one);
            if self.guards.iter().try_fold(true, passes)? {
                resolved.push(self.assess(path, host));
            }
        }
        if resolved.is_empty() && self.must_match {
            return Err(ReasonCode::Unsupported.because(why_missing(&self.pattern, &candidates, snapshot)));
        }
        Ok(resolved)
    }

    fn awaits_devices(&self) -> Option<String> {
        glob::is_pattern(&self.pattern).then(|| match self.guards.as_slice() {
            [Guard { sibling, test: Test::Above(limit) }] if sibling == "latency" => {
                format!("No idle state is slower to leave than {limit} us. It is kept for one that is.")
            }
            _ => AWAITS_A_DEVICE.into(),
        })
    }
}

impl FileRule {
    /// The same rule for the file that a host may have instead, as intel_pstate has `no_turbo` for `boost`.
    pub fn inverse(&self) -> Option<Self> {
        let value = match &self.value {
            DesiredValue::Exactly(value) if value == "0" => "1",
            DesiredValue::Exactly(value) if value == "1" => "0",
            _ => return None,
        };
        let pattern = table::row(&self.pattern).inverse?.into();
        Some(Self { pattern, value: DesiredValue::Exactly(value.into()), ..self.clone() })
    }

    /// The knobs of the scheduler's features that the rule names. Empty for any other file.
    fn feature_knobs(&self) -> Vec<String> {
        if !sched_features::is_their_file(&self.pattern) {
            return vec![];
        }
        let words = self.value.to_string();
        words.split_whitespace().map(|word| sched_features::knob_name(&self.pattern, word)).collect()
    }

    fn as_module_rule(&self) -> Option<ModuleRule> {
        let (module, parameter) =
            module_parameter(&self.pattern).filter(|_| !glob::is_pattern(&self.pattern))?;
        let DesiredValue::Exactly(value) = &self.value else { return None };
        // Neither modprobe.d nor the command line can hold these.
        let is_plain = !value.contains(['"', '\\']);
        is_plain.then(|| ModuleRule {
            module: module.into(),
            parameter: parameter.into(),
            value: value.clone(),
        })
    }

    fn assess(&self, path: &str, host: &HostState) -> Resolved {
        let Some(knob) = spelling::knob_spelt_as(path) else { return self.assess_file(path, host) };
        let mut resolved = knob.assess(&self.value, host);
        // The replay script will write this path, whichever way the knob's own mechanism sets it.
        if !resolved.live_is_right {
            resolved.refuse(checks::unwritable(path, host));
        }
        resolved
    }

    fn assess_file(&self, path: &str, host: &HostState) -> Resolved {
        let knob = FileKnob(sched_features::knob_name(path, &self.value.to_string()));
        let mut resolved = knob.assess(&self.value, host);
        if let (Some((_, feature)), None) = (sched_features::split(&knob.0), resolved.live_text()) {
            resolved.refuse(host.snapshot.value(path).map(|text| sched_features::unknown(feature, text)));
        }
        let is_shown_right = resolved.live_is_right && host.snapshot.read_only.contains(path);
        if !live_parameters::is_read_at_run_time(path) && !is_shown_right {
            let why = "its module may read it only when it is loaded; give it one value under `modules`";
            resolved.refuse(ReasonCode::NeedsReboot.because(why));
        }
        resolved
    }
}

/// A file that is missing may come with a module that the run loads. Where its module is not known, any may bring it,
/// unless its name looks like a slip.
fn after_loading(pattern: &str, host: &HostState) -> Expansion {
    if host.groundwork().is_empty() || !host.snapshot.paths(pattern).is_ok_and(|paths| paths.is_empty()) {
        return Expansion::Unchanged;
    }
    let coming = modules::about_to_load(host);
    let note = match table::row(pattern).module.or(module_parameter(pattern).map(|(module, _)| module)) {
        Some(module) if coming.iter().any(|name| name == module) => {
            format!("It appears once {module} is loaded, and is read and checked then.")
        }
        None if !coming.is_empty()
            && !glob::is_pattern(pattern)
            && suggestion(pattern, host.snapshot).is_empty() =>
        {
            "The host lacks it now. It is looked for again once the playbook's modules are loaded.".into()
        }
        _ => return Expansion::Unchanged,
    };
    Expansion::Later { note, impact: FileKnob(pattern.into()).impact("", "", host) }
}

fn demand<'r>(pattern: &str, guards: &'r [Guard], value: &DesiredValue) -> Demand<'r> {
    // Two patterns can have one canonical spelling and still match different devices.
    let subject = if glob::is_pattern(pattern) { pattern.into() } else { table::canonical(pattern).into() };
    let value = DemandedValue::Plain(table::syntax(pattern), value.clone());
    Demand { subject, devices: DeviceFilter::Guards(guards), value }
}

fn queries(pattern: &str, snapshot: &Snapshot) -> Vec<Query> {
    let mut queries = [FileKnob(pattern.into()).queries(), at_boot::queries(pattern, snapshot)].concat();
    queries.extend(loadable::family(pattern).map(|_| loadable::query()));
    // The neighbours of a missing file are the names that `suggestion` can offer.
    if !glob::is_pattern(pattern) && snapshot.paths(pattern).is_ok_and(|paths| paths.is_empty()) {
        queries.push(Query::List(beside(pattern, "*")));
    }
    queries
}

fn suggestion(path: &str, snapshot: &Snapshot) -> String {
    did_you_mean(file_name(path), snapshot.seen(&beside(path, "*")).into_iter().map(file_name))
}

/// `candidates` are the files that match the pattern, and fail its guards.
fn why_missing(pattern: &str, candidates: &[&str], snapshot: &Snapshot) -> String {
    if let Some(why) = table::row(pattern).if_missing {
        return why.into();
    }
    if let Some(size) = page_size_kb(pattern) {
        let place = if node_meminfo(pattern).is_some() { "on such a NUMA node" } else { "on this host" };
        return format!("there are no huge pages of {size} kB {place}");
    }
    if !is_idle_switch(pattern) {
        return format!("this host has no {pattern}{}", suggestion(pattern, snapshot));
    }
    let names: indexmap::IndexSet<_> =
        candidates.iter().filter_map(|path| idle_state_name(path, snapshot)).collect();
    match Vec::from_iter(names).join(", ") {
        names if names.is_empty() => "this host has no idle states: no cpuidle driver is active".into(),
        names => format!("no idle state has such a name; this host has {names}"),
    }
}

fn passes(path: &str, guard: &Guard, snapshot: &Snapshot) -> Result<bool, Refusal> {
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
