//! Finds settings that cannot both hold on any host. Those that only meet at some device are left to the planner.

use super::desired_value::DesiredValue;
use super::guard::Guard;
use super::nic::NicSelector;
use super::syntax::ValueSyntax;
use crate::boot::Edit;
use crate::mechanism::Setting;

/// What a rule asks for, in terms that are the same for every spelling of it.
pub struct Demand<'r> {
    /// What is set: a kernel file's canonical path or pattern, or a key. Different subjects never conflict.
    pub subject: String,
    pub devices: DeviceFilter<'r>,
    pub value: DemandedValue<'r>,
}

/// What narrows a demand to some devices, besides its subject.
#[derive(PartialEq)]
pub enum DeviceFilter<'r> {
    Guards(&'r [Guard]),
    Nics(&'r NicSelector),
}

impl DeviceFilter<'_> {
    pub const NONE: Self = Self::Guards(&[]);
}

/// A demand's value, with the way to compare it.
pub enum DemandedValue<'r> {
    Plain(ValueSyntax, DesiredValue),
    /// The command line has its own rules for repeated keys.
    Parameter(&'r Edit),
}

impl DemandedValue<'_> {
    pub fn exactly(syntax: ValueSyntax, text: &str) -> Self {
        Self::Plain(syntax, DesiredValue::Exactly(text.into()))
    }
}

impl Demand<'_> {
    /// True if both are about the same knobs, and no value satisfies both.
    pub fn conflicts_with(&self, other: &Demand) -> bool {
        self.subject == other.subject
            && self.devices == other.devices
            && match (&self.value, &other.value) {
                (DemandedValue::Plain(syntax, a), DemandedValue::Plain(_, b)) => syntax.excludes(a, b),
                (DemandedValue::Parameter(a), DemandedValue::Parameter(b)) => a.conflicts_with(b),
                (DemandedValue::Plain(..), DemandedValue::Parameter(_))
                | (DemandedValue::Parameter(_), DemandedValue::Plain(..)) => false,
            }
    }
}

pub fn disagree(a: &Setting, b: &Setting) -> bool {
    match (a, b) {
        // Every pair of rules for one key is compared, so those for other NICs are told apart without building demands.
        (Setting::Nic(a), Setting::Nic(b)) if a.selector != b.selector => false,
        _ => a.demand().conflicts_with(&b.demand()),
    }
}

/// Only settings that share a subject need comparing.
pub fn subject(setting: &Setting) -> String {
    setting.demand().subject
}
