//! One ethtool setting of one NIC.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::group::NicGroup;
use super::output::{self, Field};
use super::{MECHANISM, at_boot, drivers, features, limits, maximum, prerequisites};
use crate::base::diagnostic::did_you_mean;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::knob::Pair;
use crate::mechanism::shared::nic::NicSelector;
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading};

/// A key in one of a NIC's groups, by its canonical name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EthtoolKnob {
    pub name: String,
    pub group: NicGroup,
    pub key: String,
}

impl fmt::Display for EthtoolKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.name, self.key)
    }
}

impl Tunable for EthtoolKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, _: &HostState) -> Knob {
        Knob::Nic(self.clone())
    }

    fn sysfs_path(&self) -> Option<String> {
        None
    }

    fn queries(&self) -> Vec<Query> {
        output::queries(&NicSelector::named(&self.name), self.group)
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        let fields = match output::fields_of(&self.name, self.group, host) {
            Reading::Value(fields) => fields,
            other => return other.map(|_| Value::plain("")),
        };
        let Some(field) = fields.iter().find(|field| field.key == self.key) else {
            return Reading::Unsupported;
        };
        Reading::Value(features::restorable(field, &fields))
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        self.assess_up_to(&wanted.to_string(), None, host)
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        ValueSyntax::Text.accepts(wanted, value)
    }

    fn impact(&self, _: &str, _: &str, host: &HostState) -> Impact {
        drivers::impact(self.driver(host), self.group, &self.key)
    }

    fn stage(&self, _: &Change) -> Stage {
        Stage::Driver
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        let reset = drivers::resets(self.group, &self.key).into_iter().map(|keys| self.reset_of(keys));
        reset.chain([Disturbance::Queues(self.name.clone())]).collect()
    }

    fn reset_by(&self) -> Option<Disturbance> {
        drivers::reset_with(self.group, &self.key).map(|keys| self.reset_of(keys))
    }

    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    fn boot_setters(
        &self,
        _: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        Ok(at_boot::setters(&self.name, self.group, &self.key, replayed, host))
    }

    fn device(&self, _: &HostState) -> Option<String> {
        Some(self.name.clone())
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        value
    }
}

impl EthtoolKnob {
    /// Another key of the same NIC and group.
    pub fn sibling(&self, key: &str) -> Self {
        Self { key: key.into(), ..self.clone() }
    }

    /// Empty if the driver is not known.
    pub fn driver<'h>(&self, host: &'h HostState) -> &'h str {
        drivers::name_of(&self.name, host)
    }

    pub fn field(&self, host: &HostState) -> Option<Field> {
        output::fields_of(&self.name, self.group, host).value()?.iter().find(|it| it.key == self.key).cloned()
    }

    /// The group of features that this is a member of.
    pub fn its_group(&self, host: &HostState) -> Option<Self> {
        let field = (self.group == NicGroup::Features).then(|| self.field(host))??;
        Some(self.sibling(&field.parent?))
    }

    /// What the kernel is asked for to give the knob a value: the value itself, or that of each member.
    pub fn requests(&self, value: &Value) -> Vec<Pair> {
        if value.parts.is_empty() {
            vec![(self.key.clone(), value.text.clone())]
        } else {
            value.parts.clone()
        }
    }

    /// The reverse of `requests`.
    pub fn value_of(&self, requests: Vec<Pair>) -> Value {
        match requests.as_slice() {
            [(key, asked)] if *key == self.key => Value::plain(asked),
            [(_, first), rest @ ..] if rest.iter().all(|(_, asked)| asked == first) => {
                Value { text: first.clone(), parts: requests }
            }
            _ => Value { text: features::PARTLY_ON.into(), parts: requests },
        }
    }

    /// Whether the knob is back at an earlier value. A feature is if the kernel has been asked for the same again.
    pub fn is_back_at(&self, earlier: &Value, live: &Value) -> bool {
        let asked = self.requests(live);
        let is_unchanged = |(key, was): &Pair| asked.iter().find(|it| it.0 == *key).map(|it| it.1 == *was);
        let known: Vec<_> = self.requests(earlier).iter().filter_map(is_unchanged).collect();
        if known.is_empty() { earlier.text == live.text } else { !known.contains(&false) }
    }

    /// `assess`, with a maximum to go by in place of the one that the driver reports now.
    pub(super) fn assess_up_to(&self, written: &str, most: Option<u64>, host: &HostState) -> Resolved {
        let target = self.target(written, most, host);
        let wanted = DesiredValue::Exactly(target.clone().unwrap_or_else(|_| written.into()));
        let mut resolved = Resolved::new(Knob::Nic(self.clone()), wanted, host);
        resolved.shows_target = true;
        resolved.is_maximum = written == maximum::MAX;
        resolved.refuse(target.err());
        resolved
    }

    fn reset_of(&self, keys: &'static str) -> Disturbance {
        Disturbance::DriverGroup { nic: self.name.clone(), group: keys }
    }

    /// The value to set, with `max` worked out, or why the device cannot take it.
    fn target(&self, written: &str, most: Option<u64>, host: &HostState) -> Result<String, Refusal> {
        let (key, noun) = (&self.key, self.group.noun());
        let fields = output::fields_of(&self.name, self.group, host).known()?;
        let fields = fields
            .ok_or_else(|| ReasonCode::Unsupported.because(format!("its driver does not support {noun}")))?;
        let Some(field) = fields.iter().find(|field| field.key == *key) else {
            let hint = did_you_mean(key, fields.iter().map(|field| field.key.as_str()));
            return Err(
                ReasonCode::Unsupported.because(format!("its driver lists no {key} under {noun}{hint}"))
            );
        };
        let is_moved = most.is_some();
        let most =
            most.or_else(|| Some(maximum::given(self.driver(host), self.group, key, field.maximum?, host)));
        let live = features::state(field, &fields);
        let value = match (written, most) {
            (maximum::MAX, Some(most)) => most.to_string(),
            (maximum::MAX, None) => {
                return Err(ReasonCode::OutOfRange.because("its driver states no maximum"));
            }
            (value, _) => value.to_owned(),
        };
        let mut members = features::members(key, &fields).peekable();
        let is_fixed = match (members.peek(), value.as_str()) {
            (None, _) => field.fixed,
            (Some(_), "on") => members.all(|member| member.fixed),
            (Some(_), _) => members.any(|member| member.fixed && member.value == "on"),
        };
        let why = match (value.parse::<u64>().ok(), most) {
            _ if value == live && !is_moved => return Ok(value),
            _ if is_fixed => Some(format!("it is fixed at {} on this device", field.value)),
            (Some(number), Some(most)) if number > most => Some(format!("the device's maximum is {most}")),
            _ if value == live => return Ok(value),
            _ => limits::refusal(self.driver(host), self.group, key, &value, most),
        };
        let refusal = why.map(|why| ReasonCode::OutOfRange.because(why));
        refusal
            .or_else(|| prerequisites::refusal(&self.name, self.group, key, [live, &value], host))
            .map_or(Ok(value), Err)
    }
}
