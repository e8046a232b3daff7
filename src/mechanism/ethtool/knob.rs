//! One ethtool setting of one NIC.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::group::NicGroup;
use super::output::{self, Field};
use super::{MECHANISM, at_boot, drivers};
use crate::base::diagnostic::did_you_mean;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::nic::{Driver, NicSelector};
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
        let fields = match output::fields_of(&self.name, self.group, host.snapshot) {
            Reading::Value(fields) => fields,
            other => return other.map(|_| Value::plain("")),
        };
        let Some(field) = fields.iter().find(|field| field.key == self.key) else {
            return Reading::Unsupported;
        };
        // Turning a feature group back on would also turn on the members that were off.
        let asked_for = |member: &Field| member.requested.clone().unwrap_or_else(|| member.value.clone());
        let parts =
            self.members(&fields).filter(|member| !member.fixed).map(|it| (it.key.clone(), asked_for(it)));
        Reading::Value(Value { text: field.value.clone(), parts: parts.collect() })
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let written = wanted.to_string();
        let target = self.target(&written, host);
        let wanted = DesiredValue::Exactly(target.clone().unwrap_or(written));
        let mut resolved = Resolved::new(Knob::Nic(self.clone()), wanted, host);
        resolved.shows_target = true;
        resolved.refuse(target.err());
        resolved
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
        let reset = drivers::resets(self.group, &self.key).map(|group| self.defaults_of(group));
        [Disturbance::Queues(self.name.clone())].into_iter().chain(reset).collect()
    }

    fn reset_by(&self) -> Option<Disturbance> {
        drivers::resets(self.group, &self.key).is_none().then(|| self.defaults_of(self.group))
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
        host.nic(&self.name).and_then(|nic| Driver::of(nic, host.snapshot).name()).unwrap_or_default()
    }

    fn defaults_of(&self, group: NicGroup) -> Disturbance {
        Disturbance::DriverGroup { nic: self.name.clone(), group: group.playbook_key() }
    }

    fn members<'f>(&'f self, fields: &'f [Field]) -> impl Iterator<Item = &'f Field> {
        fields.iter().filter(|field| field.parent.as_ref() == Some(&self.key))
    }

    /// The value to set, with `max` worked out, or why the device cannot take it.
    fn target(&self, written: &str, host: &HostState) -> Result<String, Refusal> {
        let (key, noun) = (&self.key, self.group.noun());
        let fields = output::fields_of(&self.name, self.group, host.snapshot).known()?;
        let fields = fields
            .ok_or_else(|| ReasonCode::Unsupported.because(format!("its driver does not support {noun}")))?;
        let Some(field) = fields.iter().find(|field| field.key == *key) else {
            let hint = did_you_mean(key, fields.iter().map(|field| field.key.as_str()));
            return Err(
                ReasonCode::Unsupported.because(format!("its driver lists no {key} under {noun}{hint}"))
            );
        };
        let value = match (written, field.maximum) {
            ("max", Some(maximum)) => maximum.to_string(),
            ("max", None) => return Err(ReasonCode::OutOfRange.because("its driver states no maximum")),
            (value, _) => value.to_owned(),
        };
        let mut members = self.members(&fields).peekable();
        let is_fixed = match (members.peek(), value.as_str()) {
            (None, _) => field.fixed,
            (Some(_), "on") => members.all(|member| member.fixed),
            (Some(_), _) => members.any(|member| member.fixed && member.value == "on"),
        };
        let why = match (value.parse::<u64>().ok(), field.maximum) {
            _ if value == field.value => None,
            _ if is_fixed => Some(format!("it is fixed at {} on this device", field.value)),
            (Some(number), Some(maximum)) if number > maximum => {
                Some(format!("the device's maximum is {maximum}"))
            }
            _ => drivers::refusal(self.driver(host), self.group, key, &value),
        };
        why.map_or(Ok(value), |why| Err(ReasonCode::OutOfRange.because(why)))
    }
}
