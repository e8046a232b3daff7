//! The mechanisms that settings lower to: how each is read, compared, changed and made to last.

mod host;
pub mod interplay;
pub mod kconfig;
pub mod kernel_file;
pub mod next_boot;
pub mod nic;
pub mod persist;
pub mod steering;
pub mod want;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use host::HostState;

use crate::mechanism::want::steering::SteeringKind;
use crate::mechanism::want::{DesiredValue, NicGroup, Setting};
use crate::script::probe::{Query, Reading, Snapshot};
use crate::script::step::{Pair, Step};

/// One value in a running kernel. Boot parameters are judged as a whole line instead.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Knob {
    File(String),
    Nic { name: String, group: NicGroup, key: String },
    Steering { name: String, work: SteeringKind },
}

impl std::fmt::Display for Knob {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::File(path) => f.write_str(path),
            Self::Nic { name, key, .. } => write!(f, "{name} {key}"),
            Self::Steering { name, work } => write!(f, "{name} {}", work.key()),
        }
    }
}

/// What a change costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Impact {
    /// Takes effect at once, and disturbs nothing.
    Live,
    /// Takes effect at once, and only a reboot takes it back.
    OneWay,
    /// The driver restarts its queues, and the link may drop for a moment.
    LinkReset,
    /// Takes effect at the next boot.
    Reboot,
}

/// A knob's value, with the way back to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    pub text: String,
    /// What to set instead, where setting the knob to `text` would not do: a feature group's members, say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Pair>,
}

impl Value {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), parts: vec![] }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub knob: Knob,
    pub from: Value,
    pub to: Value,
}

/// A setting at one of the knobs that it selects today.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub knob: Knob,
    pub live: Reading<Value>,
    /// With `max` worked out.
    pub wanted: DesiredValue,
    /// What to write: for bounds, the live value moved no further than it must be.
    pub target: String,
    /// Also true if there is nothing to set yet, as for a module that is not loaded.
    pub live_is_right: bool,
    pub impact: Impact,
    /// Why the host cannot take it.
    pub problem: Option<String>,
}

impl Resolved {
    pub fn accepts(&self, value: &str) -> bool {
        self.knob.accepts(&self.wanted, value)
    }
}

impl Knob {
    pub fn queries(&self) -> Vec<Query> {
        match self {
            Self::File(path) => kernel_file::queries(path, &[]),
            Self::Nic { name, group, .. } => nic::queries_for_one(name, *group),
            Self::Steering { name, work } => steering::queries_for_one(name, *work),
        }
    }

    pub fn read(&self, host: &HostState) -> Reading<Value> {
        match self {
            Self::File(path) => kernel_file::read(path, host.snapshot),
            Self::Nic { name, group, key } => nic::read(name, *group, key, host.snapshot),
            Self::Steering { name, work } => steering::read(name, *work, host.snapshot),
        }
    }

    pub fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        match (self, wanted) {
            (Self::File(path), _) => kernel_file::accepts(path, wanted, value),
            (Self::Nic { .. }, DesiredValue::Exactly(wanted)) => wanted == value,
            (Self::Steering { work, .. }, DesiredValue::Exactly(wanted)) => {
                steering::accepts(*work, wanted, value)
            }
            (Self::Nic { .. } | Self::Steering { .. }, _) => false,
        }
    }

    pub fn same(&self, wanted: &str, value: &str) -> bool {
        wanted == value || self.accepts(&DesiredValue::Exactly(wanted.into()), value)
    }

    pub fn impact(&self, from: &str, to: &str, host: &HostState) -> Impact {
        match self {
            Self::File(path) => kernel_file::impact(path, from, to),
            Self::Nic { name, group, key } => nic::impact(name, *group, key, host),
            Self::Steering { .. } => Impact::Live,
        }
    }

    /// The device that a plan names beside the setting.
    pub fn device(&self, host: &HostState) -> Option<String> {
        match self {
            Self::File(path) => kernel_file::device(path, host.snapshot).map(Into::into),
            Self::Nic { name, .. } | Self::Steering { name, .. } => Some(name.clone()),
        }
    }

    /// A value in the playbook's terms.
    pub fn shown<'v>(&self, value: &'v str) -> &'v str {
        match (self, value) {
            (Self::File(path), "0") if kernel_file::is_idle_switch(path) => "on",
            (Self::File(path), "1") if kernel_file::is_idle_switch(path) => "off",
            (Self::File(path), _) => kernel_file::hardware::boost_state(path, value).unwrap_or(value),
            (Self::Steering { .. }, _) => steering::shown(value),
            _ => value,
        }
    }
}

/// What `resolve` and `next_boot` read for a setting. `snapshot` holds the running command line.
pub fn queries(setting: &Setting, snapshot: &Snapshot) -> Vec<Query> {
    let mut queries = match setting {
        Setting::Sysctl { path, .. } => kernel_file::queries(&kernel_file::sysctl_path(path), &[]),
        Setting::File(rule) => kernel_file::queries(&rule.pattern, &rule.guards),
        Setting::Module { module, parameter, .. } => kernel_file::module::queries(module, parameter),
        Setting::Nic(rule) => nic::queries(&rule.selector, rule.group),
        Setting::Steering(rule) => steering::queries(&rule.selector, rule.work),
        Setting::Boot(_) | Setting::Kconfig { .. } => return vec![],
    };
    queries.extend(next_boot::queries(setting, snapshot));
    queries
}

/// The knobs that a setting selects, or why the host cannot take it at all.
pub fn resolve(setting: &Setting, host: &HostState) -> Result<Vec<Resolved>, String> {
    match setting {
        Setting::Sysctl { path, value } => kernel_file::resolve_sysctl(path, value, host),
        Setting::File(rule) => kernel_file::resolve(rule, host),
        Setting::Module { module, parameter, value } => {
            kernel_file::module::resolve(module, parameter, value, host).map(|instance| vec![instance])
        }
        Setting::Nic(rule) => nic::resolve(rule, host),
        Setting::Steering(rule) => steering::resolve(rule, host),
        Setting::Boot(_) | Setting::Kconfig { .. } => Ok(vec![]),
    }
}

/// Whether a setting may come to select knobs that are not there today.
pub fn is_open_ended(setting: &Setting) -> bool {
    match setting {
        Setting::Sysctl { path, .. } => crate::base::glob::is_pattern(path),
        Setting::File(rule) => crate::base::glob::is_pattern(&rule.pattern),
        Setting::Nic(rule) => !nic::names_only(&rule.selector),
        // A link that is down may have no interrupts yet.
        Setting::Steering(_) => true,
        Setting::Module { .. } | Setting::Boot(_) | Setting::Kconfig { .. } => false,
    }
}

/// Kernel files keep their order, since one write can decide whether the next is allowed. What cannot be
/// undone goes last, after all else has succeeded.
pub fn steps(changes: &[Change]) -> Vec<Step> {
    let is_reset = interplay::resets(changes);
    let (followers, mut leaders): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| is_reset(&change.knob));
    leaders.sort_by_key(|change| !interplay::goes_first(&change.knob));
    let (undoable, one_way): (Vec<_>, Vec<_>) =
        leaders.into_iter().filter_map(step).partition(|step| step.backward().is_some());
    // What another move resets must be set after that one, and undone after it too. Undoing runs backwards,
    // so its undo stands first, on a step that changes nothing.
    let held =
        Vec::from_iter(followers.iter().map(|&change| Change { to: change.from.clone(), ..change.clone() }));
    let undo_only = held.iter().filter_map(step).chain(nic::order::steps(&held));
    let set_only = followers.iter().filter_map(|change| step(change)).map(Step::without_undo);
    undo_only.chain(undoable).chain(nic::order::steps(changes)).chain(set_only).chain(one_way).collect()
}

/// `None` for ethtool's settings, which go in groups.
fn step(change: &Change) -> Option<Step> {
    let Knob::Steering { name, work } = &change.knob else { return kernel_file::step(change) };
    let (set, undo) = (change.to.text.clone(), Some(change.from.text.clone()));
    Some(Step::Steer { nic: name.clone(), work: work.key().into(), set, undo })
}
