//! The rule for one ethtool setting.

use serde::{Deserialize, Serialize};

use super::group::NicGroup;
use super::knob::EthtoolKnob;
use super::{MECHANISM, at_boot, dependencies, lro, maximum, output, prerequisites};
use crate::base::refusal::Refusal;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext};
use crate::mechanism::shared::nic::NicSelector;
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::shared::traits::AWAITS_A_DEVICE;
use crate::mechanism::{DesiredValue, HostState, Mechanism, Resolved, Rule, Tunable};
use crate::script::probe::{Query, Snapshot};

/// A value for one ethtool key, on every NIC that the selector matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EthtoolRule {
    pub selector: NicSelector,
    pub group: NicGroup,
    /// As `ethtool` takes it on its command line. A feature may go by any of its names.
    pub key: String,
    /// `on`, `off`, a decimal number, or `max` for rings and channels.
    pub value: String,
}

impl EthtoolRule {
    pub fn canonical_key(&self) -> &str {
        self.group.canonical(&self.key)
    }
}

impl Rule for EthtoolRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        Demand {
            subject: format!("ethtool {} {}", self.group.playbook_key(), self.canonical_key()),
            devices: DeviceFilter::Nics(&self.selector),
            value: DemandedValue::exactly(ValueSyntax::Text, &self.value),
        }
    }

    fn wanted(&self) -> String {
        self.value.clone()
    }

    fn queries(&self, _: &Snapshot) -> Vec<Query> {
        let (selector, group, key) = (&self.selector, self.group, self.canonical_key());
        let mut queries = output::queries(selector, group);
        queries
            .extend(dependencies::linked_group(group, key).map(|it| output::query(selector, it.flags()[0])));
        if (group, key, self.value.as_str()) == (NicGroup::Features, "lro", "on") {
            queries.extend(lro::queries(selector));
        }
        if group == NicGroup::Channels {
            queries.extend(output::table_queries(selector));
        }
        queries.extend(maximum::queries(group));
        queries.extend(prerequisites::queries(group, key));
        queries.extend(at_boot::queries());
        queries
    }

    fn expand(&self, _: &ExpansionContext) -> Expansion {
        Expansion::Unchanged
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        let wanted = DesiredValue::Exactly(self.value.clone());
        let knob = |name: &str| EthtoolKnob {
            name: name.into(),
            group: self.group,
            key: self.canonical_key().into(),
        };
        Ok(self.selector.select(host)?.into_iter().map(|nic| knob(&nic.name).assess(&wanted, host)).collect())
    }

    fn awaits_devices(&self) -> Option<String> {
        (!self.selector.has_fixed_names()).then(|| AWAITS_A_DEVICE.into())
    }
}
