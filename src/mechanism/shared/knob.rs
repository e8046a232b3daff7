//! A knob's value, a change to it, and what a rule finds when it is resolved on a host.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::desired_value::DesiredValue;
use super::host::HostState;
use super::stored_knob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret;
use crate::mechanism::{Knob, MECHANISMS};
use crate::script::probe::Reading;

/// What a change costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Impact {
    /// Takes effect at once, and disturbs nothing.
    Live,
    /// Takes effect at once, and only a reboot takes it back.
    OneWay,
    /// Takes effect at once, and disturbs the services that run. It is paced and drained as a link reset is.
    Disruptive,
    /// The driver restarts its queues, and the link may drop for a moment.
    LinkReset,
    /// Takes effect at the next boot.
    Reboot,
}

impl Impact {
    /// Whether the host must be out of service while its running kernel is changed.
    pub fn needs_drain(self) -> bool {
        matches!(self, Self::Disruptive | Self::LinkReset)
    }
}

/// A name and a value: a kernel file and its contents, or two of ethtool's arguments.
pub type Pair = (String, String);

/// A knob's value, with all that restoring it takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    pub text: String,
    /// Other values that a change to the knob overwrites, such as the members of a feature group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Pair>,
}

impl Value {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), parts: vec![] }
    }
}

/// One knob going from one value to another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    #[serde(with = "stored_knob")]
    pub knob: Knob,
    pub from: Value,
    pub to: Value,
    /// An address that must answer over the changed device, or else the run is undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    /// Whether it takes the knob back to an earlier value, in a rollback or because no playbook owns it any more.
    #[serde(skip)]
    pub is_restore: bool,
    /// Whether the device is to get the most that it takes once earlier changes are made, which `to` only foretells.
    #[serde(skip)]
    pub is_maximum: bool,
    /// The playbooks for which the run goes on if the kernel refuses it.
    #[serde(skip)]
    pub optional_for: Vec<String>,
}

impl Change {
    pub fn new(knob: Knob, from: Value, to: Value) -> Self {
        Self { knob, from, to, peer: None, is_restore: false, is_maximum: false, optional_for: vec![] }
    }

    pub fn is_optional(&self) -> bool {
        !self.optional_for.is_empty()
    }
}

impl fmt::Display for Knob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl Knob {
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::File(file) if secret::is_secret_key(&file.0))
    }

    /// Its name in a row that lists its device.
    pub fn name_on_device(&self, host: &HostState) -> String {
        let name = self.to_string();
        let short = self.device(host).and_then(|device| name.strip_prefix(&format!("{device} ")));
        short.unwrap_or(&name).into()
    }

    /// Whether `value` is `wanted`, as this knob reads values.
    pub fn same(&self, wanted: &str, value: &str) -> bool {
        wanted == value || self.accepts(&DesiredValue::Exactly(wanted.into()), value)
    }

    /// Whether the knob, now at `live`, is back at a value that was read from it earlier.
    pub fn is_back_at(&self, earlier: &Value, live: &Value) -> bool {
        match self {
            Self::Nic(knob) => knob.is_back_at(earlier, live),
            Self::Steering(knob) => knob.is_back_at(earlier, live),
            _ => self.same(&earlier.text, &live.text),
        }
    }
}

/// A rule at one of the knobs that it selects today.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub knob: Knob,
    /// The knob's identity, by which conflicts and owners are found.
    pub id: Knob,
    pub live: Reading<Value>,
    /// The rule's value for this device, with `max` and lists of choices worked out.
    pub wanted: DesiredValue,
    /// The rule's list of choices, if it has one, for when another setting changes which of them the device takes.
    pub choices: Vec<String>,
    /// What to write. For bounds, it is the live value moved no further than it must be.
    pub target: String,
    /// Whether a plan shows `target` as the wanted value, because the rule's own depends on the device.
    pub shows_target: bool,
    /// See `Change::is_maximum`.
    pub is_maximum: bool,
    /// Also true if there is nothing to set yet, as for a module that is not loaded.
    pub live_is_right: bool,
    pub impact: Impact,
    /// Why the host cannot take it.
    pub refusal: Option<Refusal>,
    /// What the plan says about the change: its hazards, and the checks that could not be made.
    pub notes: Vec<String>,
    /// See `Change::peer`.
    pub peer: Option<String>,
}

impl Resolved {
    /// Reads and compares the knob. Its mechanism then adds refusals and notes.
    pub fn new(knob: Knob, wanted: DesiredValue, host: &HostState) -> Self {
        let live = knob.read(host);
        let now = if let Reading::Value(value) = &live { Some(value.text.as_str()) } else { None };
        let target = wanted.nearest(now.unwrap_or_default());
        let refusal =
            match (&live, &target) {
                (Reading::Unreadable(why), _) => Some(why.clone()),
                (_, None) => Some(ReasonCode::InvalidValue.because(format!(
                    "the bounds do not fit its value, which is `{}`",
                    now.unwrap_or_default()
                ))),
                (_, Some(_)) => None,
            };
        let target = target.unwrap_or_default();
        Self {
            id: knob.identity(host),
            live_is_right: now.is_some_and(|now| knob.accepts(&wanted, now)),
            impact: knob.impact(now.unwrap_or_default(), &target, host),
            knob,
            live,
            wanted,
            target,
            shows_target: false,
            is_maximum: false,
            choices: vec![],
            refusal,
            notes: vec![],
            peer: None,
        }
    }

    pub fn accepts(&self, value: &str) -> bool {
        self.knob.accepts(&self.wanted, value)
    }

    pub fn live_text(&self) -> Option<&str> {
        if let Reading::Value(value) = &self.live { Some(&value.text) } else { None }
    }

    /// Adds a refusal, unless there is an earlier one.
    pub fn refuse(&mut self, refusal: impl Into<Option<Refusal>>) {
        self.refusal = self.refusal.take().or(refusal.into());
    }

    /// The change that gives the knob its target. `None` if there is no live value to go back to.
    pub fn change(&self) -> Option<Change> {
        let change = Change::new(self.knob.clone(), self.live.clone().value()?, Value::plain(&self.target));
        Some(Change { peer: self.peer.clone(), is_maximum: self.is_maximum, ..change })
    }

    pub fn running(&self) -> Running {
        match (&self.live, self.refusal.as_ref().map(|refusal| refusal.code)) {
            (Reading::Unreadable(_), _) => Running::Unreadable,
            (Reading::Unset | Reading::Unsupported, _) | (_, Some(ReasonCode::OutOfRange)) => {
                Running::Lacking
            }
            (Reading::Value(_), _) => Running::of(self.live_is_right),
        }
    }
}

/// The value that satisfies all the demands on one knob: an exact one, or else the live value moved into all bounds.
pub fn common_value(demands: &[&Resolved]) -> Option<String> {
    match demands.iter().find(|it| !matches!(it.wanted, DesiredValue::Between { .. })) {
        Some(exact) => demands.iter().all(|it| it.accepts(&exact.target)).then(|| exact.target.clone()),
        None => within_bounds(demands, demands.first()?.live_text()?),
    }
}

/// The value nearest to `start` that all demands accept.
pub fn within_bounds(demands: &[&Resolved], start: &str) -> Option<String> {
    let value = demands.iter().try_fold(start.to_owned(), |value, demand| demand.wanted.nearest(&value))?;
    demands.iter().all(|demand| demand.accepts(&value)).then_some(value)
}

/// Every knob that a plan is about.
pub struct Resolutions<'r> {
    /// Those that the playbook selects.
    pub wanted: Vec<&'r mut Resolved>,
    /// Those that other playbooks own on the host, each with that playbook's name.
    pub owned_by_others: Vec<(&'r str, &'r Resolved)>,
    /// Those that the playbook owns on the host so far.
    pub owned: Vec<&'r Resolved>,
}

impl Resolutions<'_> {
    /// Has each mechanism refuse the wanted knobs that cannot hold together with the rest.
    pub fn refuse_clashes(&mut self, host: &HostState) {
        MECHANISMS.iter().for_each(|mechanism| (mechanism.refuse_clashes)(self, host));
    }

    /// The knobs that will be kept right once the plan is applied.
    pub fn all(&self) -> impl Iterator<Item = &Resolved> {
        self.owned_by_others
            .iter()
            .map(|(_, resolved)| *resolved)
            .chain(self.wanted.iter().map(|resolved| &**resolved))
    }
}

/// What the running kernel has, which the state of a blocked or skipped setting does not tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Running {
    Right,
    Wrong,
    /// The host has no such setting, or its hardware cannot have the wanted value.
    Lacking,
    Unreadable,
}

impl Running {
    pub fn of(is_right: bool) -> Self {
        if is_right { Self::Right } else { Self::Wrong }
    }
}
