//! The rule for one RSS setting, and its calls in the replay script.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::MECHANISM;
use super::knob::{RssKey, RssKnob};
use super::step::WRITE_RSS;
use crate::base::refusal::Refusal;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext};
use crate::mechanism::shared::network_config::queue_commands;
use crate::mechanism::shared::nic::{AWAIT_LINK, NicSelector, Precedence};
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::shared::traits::AWAITS_A_DEVICE;
use crate::mechanism::{DesiredValue, HostState, Mechanism, Resolved, Rule, Setting, Tunable};
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Library;

static RSS_REPLAY: Library = Library { source: include_str!("replay.sh"), needs: &[&AWAIT_LINK, &WRITE_RSS] };

/// A value for one RSS key, on every NIC that the selector matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RssRule {
    pub selector: NicSelector,
    pub key: RssKey,
    /// A number of queues, or the letters of the hash fields in ethtool's order.
    pub value: String,
}

impl Rule for RssRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        Demand {
            subject: format!("rss {}", self.key.word()),
            devices: DeviceFilter::Nics(&self.selector),
            value: DemandedValue::exactly(ValueSyntax::Text, &self.value),
        }
    }

    fn wanted(&self) -> String {
        self.value.clone()
    }

    fn queries(&self, _: &Snapshot) -> Vec<Query> {
        [self.key.queries(&self.selector), queue_commands::queries()].concat()
    }

    fn expand(&self, _: &ExpansionContext) -> Expansion {
        Expansion::Unchanged
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        let wanted = DesiredValue::Exactly(self.wanted());
        let knob = |name: &str| RssKnob { name: name.into(), key: self.key };
        Ok(self.selector.select(host)?.into_iter().map(|nic| knob(&nic.name).assess(&wanted, host)).collect())
    }

    fn awaits_devices(&self) -> Option<String> {
        (!self.selector.has_fixed_names()).then(|| AWAITS_A_DEVICE.into())
    }
}

/// The replay has set the channels by now, on a table that is still the default.
pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    let mut by_key = BTreeMap::<RssKey, Vec<&RssRule>>::new();
    for owned in owned {
        if let Setting::Rss(rule) = owned.setting {
            files.name_subject(owned, &rule.demand().subject);
            by_key.entry(rule.key).or_default().push(rule);
        }
    }
    if by_key.is_empty() {
        return;
    }
    files.replay("net", ["kt_await_link", "kt_begin_rss"].map(|function| RSS_REPLAY.call_bare(function)));
    let mut precedence = Precedence::new("rss");
    for rivals in by_key.into_values() {
        let selectors = Vec::from_iter(rivals.iter().map(|rule| &rule.selector));
        for (selection, rule) in precedence.selections(&selectors, files).into_iter().zip(rivals) {
            files.replay("net", selection);
            files.replay("net", [RSS_REPLAY.call("kt_set_selected_rss", rule.key.arguments(&rule.value))]);
        }
    }
    files.replay("net", [RSS_REPLAY.call_bare("kt_end_rss")]);
}
