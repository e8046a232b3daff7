//! The rule for one attribute of links, and its calls in the replay script.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::attribute::LinkAttribute;
use super::checks::IPV6_LEAST_MTU;
use super::knob::LinkKnob;
use super::step::WRITE_LINK;
use super::{MECHANISM, probe};
use crate::base::refusal::Refusal;
use crate::mechanism::kernel_file::replay_file;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext};
use crate::mechanism::shared::nic::{NicSelector, Precedence};
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::mechanism::shared::spelling::knobs_spelt_as;
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::shared::traits::AWAITS_A_DEVICE;
use crate::mechanism::{DesiredValue, HostState, Knob, Mechanism, Resolved, Rule, Setting};
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Call;

/// A value for one attribute, on every interface that the selector matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LinkRule {
    pub selector: NicSelector,
    pub attribute: LinkAttribute,
    pub value: u32,
    /// For an MTU, the IP address that must answer a full-size ping.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
}

impl Rule for LinkRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    /// A rule for one interface by name asks the same as that interface's file under `sysfs`.
    fn demand(&self) -> Demand<'_> {
        let value = DemandedValue::exactly(ValueSyntax::Numbers, &self.wanted());
        match self.selector.name.first() {
            Some(name) if self.selector.has_fixed_names() && self.selector == NicSelector::named(name) => {
                Demand { subject: self.attribute.path(name), devices: DeviceFilter::NONE, value }
            }
            _ => {
                let subject = format!("link {}", self.attribute.key());
                Demand { subject, devices: DeviceFilter::Nics(&self.selector), value }
            }
        }
    }

    fn wanted(&self) -> String {
        self.value.to_string()
    }

    fn queries(&self, _: &Snapshot) -> Vec<Query> {
        let ping = Vec::from_iter(self.peer.as_ref().map(|_| probe::ping_query()));
        let ipv6 = Vec::from_iter((self.value < IPV6_LEAST_MTU).then(probe::ipv6_query));
        [probe::queries(&self.selector, self.attribute), ping, ipv6].concat()
    }

    fn expand(&self, _: &ExpansionContext) -> Expansion {
        Expansion::Unchanged
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        let (wanted, peer) = (DesiredValue::Exactly(self.wanted()), self.peer.as_deref());
        let knob = |name: &str| LinkKnob { name: name.into(), attribute: self.attribute };
        Ok(self
            .selector
            .select(host)?
            .into_iter()
            .map(|nic| knob(&nic.name).assess_with(&wanted, peer, host))
            .collect())
    }

    fn awaits_devices(&self) -> Option<String> {
        (!self.selector.has_fixed_names()).then(|| AWAITS_A_DEVICE.into())
    }
}

/// The replay writes `sysfs` settings first. So one that overrides a rule of this section is written again after it.
pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    for owned in owned {
        if let Setting::Link(rule) = owned.setting {
            files.name_subject(owned, rule.attribute.key());
        }
    }
    let mut settings =
        Vec::from_iter(owned.iter().map(|it| it.setting).skip_while(|it| !matches!(it, Setting::Link(_))));
    // The IPv4 sizes go last, since the others may overwrite them.
    let is_for_ipv4 = |attribute| LinkAttribute::ALL.iter().any(|other| other.for_ipv4() == Some(attribute));
    settings.sort_by_key(|setting| matches!(setting, Setting::Link(rule) if is_for_ipv4(rule.attribute)));
    let mut rules = settings.iter().copied();
    let (mut has_rules, mut claimed) = (false, share_out(owned, files));
    while let Some(setting) = rules.next() {
        match setting {
            Setting::Link(rule) => {
                let claim = claimed.get_mut(rule.attribute.key()).and_then(Iterator::next);
                let is_listed = |later: &&Setting| claim.is_none() || !matches!(later, Setting::Link(_));
                let overriding: Vec<_> =
                    rules.clone().filter(is_listed).filter_map(|later| rule.overridden_by(later)).collect();
                let mut selection = rule.selector.replay_calls(overriding.iter());
                selection.splice(..usize::from(claim.is_some()), claim);
                files.replay("net", selection);
                let arguments =
                    [rule.attribute.file(), rule.attribute.key(), &rule.wanted()].map(String::from);
                files.replay("net", [WRITE_LINK.call("kt_write_selected_links", arguments)]);
                has_rules = true;
            }
            Setting::File(rule)
                if knobs_spelt_as(&rule.pattern).any(|knob| matches!(knob, Knob::Link(_))) =>
            {
                replay_file(rule, files);
            }
            _ => {}
        }
    }
    files.replay("net", has_rules.then(|| WRITE_LINK.call_bare("kt_retry_links")));
}

/// For each attribute with many rules, the call that takes the place of each one's `kt_select`.
fn share_out(
    owned: &[OwnedRule],
    files: &mut BootFiles,
) -> BTreeMap<&'static str, impl Iterator<Item = Call> + use<>> {
    let mut rivals = BTreeMap::<_, Vec<_>>::new();
    for owned in owned {
        if let Setting::Link(rule) = owned.setting {
            rivals.entry(rule.attribute.key()).or_default().push(&rule.selector);
        }
    }
    rivals.retain(|_, selectors| Precedence::is_long(selectors.len()));
    let mut precedence = Precedence::new("link");
    rivals
        .into_iter()
        .map(|(key, selectors)| (key, precedence.share_out(&selectors, files).into_iter()))
        .collect()
}

impl LinkRule {
    /// The interfaces to which a later setting gives another value, so that their links are not reset twice.
    fn overridden_by(&self, later: &Setting) -> Option<NicSelector> {
        match later {
            Setting::Link(later) if later.attribute == self.attribute && later.value != self.value => {
                Some(later.selector.clone())
            }
            Setting::File(later) if matches!(later.value, DesiredValue::Exactly(_)) => {
                let name =
                    later.pattern.split('/').nth(4).filter(|name| later.pattern == self.attribute.path(name));
                name.map(NicSelector::named)
            }
            _ => None,
        }
    }
}
