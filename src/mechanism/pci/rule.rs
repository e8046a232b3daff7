//! The rule for PCI devices' driver, and its calls in the replay script.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::knob::{self, NO_DRIVER, PciKnob, refusal_to_bind};
use super::{MECHANISM, drivers};
use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext, Substitute};
use crate::mechanism::shared::nic::{SELECTION_REPLAY, address};
use crate::mechanism::shared::pci_devices::{self, CHANGE_DEVICES, PciDevice, PciDevices, departures};
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::mechanism::shared::spelling::counts_vfs;
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::shared::traits::AWAITS_A_DEVICE;
use crate::mechanism::shared::vital_devices;
use crate::mechanism::{
    DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Rule, Running, Setting, Tunable,
};
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Library;

static REPLAY_PCI: Library =
    Library { source: include_str!("replay.sh"), needs: &[&SELECTION_REPLAY, &CHANGE_DEVICES] };

/// The subject of `kt_failed`.
const SUBJECT: &str = "pci driver";

/// Which devices a rule is for. All is in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PciSelector {
    /// Patterns of which one must match, if there are any.
    pub pci_id: Vec<String>,
    /// An address that must exist, or a pattern.
    pub pci_address: String,
}

/// A driver for every device that the selector matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PciRule {
    pub selector: PciSelector,
    pub driver: String,
    /// The MAC addresses of the NICs that SSH has come by, which a boot must leave alone even if they come to match.
    /// It has no routes yet to tell them by. With `None`, it takes only virtual functions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spared: Option<BTreeSet<String>>,
}

impl PciSelector {
    fn matches(&self, device: &PciDevice) -> bool {
        glob::matches(&self.pci_address, &device.address)
            && (self.pci_id.is_empty() || self.pci_id.iter().any(|id| glob::matches(id, &device.id)))
    }

    fn fixed_address(&self) -> Option<&String> {
        Some(&self.pci_address).filter(|address| !glob::is_pattern(address))
    }

    fn arguments(&self) -> [String; 2] {
        [self.pci_id.join(" "), self.pci_address.clone()]
    }
}

/// The virtual functions that the playbook's counts add, and the addresses of those that they remove.
fn changing_vfs(all: &PciDevices, context: &ExpansionContext) -> (Vec<PciDevice>, BTreeSet<String>) {
    let counts = context.requested.iter().filter(|setting| match setting {
        Setting::File(rule) => counts_vfs(&rule.pattern),
        other => matches!(other, Setting::Vfs(_)),
    });
    let (mut coming, mut leaving) = (vec![], BTreeSet::new());
    for resolved in counts.flat_map(|setting| setting.resolve(context.host).unwrap_or_default()) {
        let (Knob::Vfs(knob), Ok(count)) = (&resolved.knob, resolved.target.parse()) else { continue };
        coming.extend(knob.physical_function(all).into_iter().flat_map(|device| device.coming_vfs(count)));
        leaving.extend(knob.leaving_vfs(&resolved.target, all).iter().map(|vf| vf.address.clone()));
    }
    (coming, leaving)
}

impl PciRule {
    /// The same rule, with the NICs that it spared so far and those that SSH needs now.
    fn sparing_ssh(&self, selected: &[&PciDevice], context: &ExpansionContext) -> Self {
        let host = context.host;
        let earlier = context.owned.iter().filter_map(|setting| match setting {
            Setting::Pci(rule) if rule.selector == self.selector => rule.spared.clone(),
            _ => None,
        });
        let mut spared = BTreeSet::from_iter(earlier.flatten());
        let mac_of = |name: &str| {
            let nic = host.nic(name).filter(|nic| nic.pci_address.is_some())?;
            address::own(nic, host.snapshot)
        };
        for mac in selected.iter().flat_map(|device| &device.nics).filter_map(|nic| mac_of(nic)) {
            spared.remove(&mac);
        }
        let vital = vital_devices::of(host).unwrap_or_default();
        spared.extend(vital.iter().filter_map(|device| mac_of(device.path.rsplit_once("/net/")?.1)));
        Self { spared: Some(spared), ..self.clone() }
    }
}

impl Rule for PciRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        Demand {
            subject: format!("{SUBJECT} {}", self.selector.arguments().join(" ")),
            devices: DeviceFilter::NONE,
            value: DemandedValue::exactly(ValueSyntax::Text, &self.driver),
        }
    }

    fn wanted(&self) -> String {
        self.driver.clone()
    }

    fn queries(&self, snapshot: &Snapshot) -> Vec<Query> {
        let [ids, address] = self.selector.arguments();
        [
            knob::queries(),
            drivers::queries(&self.driver, snapshot),
            vec![pci_devices::holders_query(&ids, &address)],
        ]
        .concat()
    }

    fn expand(&self, context: &ExpansionContext) -> Expansion {
        let Ok(all) = PciDevices::of(context.host) else { return Expansion::Unchanged };
        let selected = Vec::from_iter(all.devices.values().filter(|device| self.selector.matches(device)));
        let (mut coming, leaving) = changing_vfs(&all, context);
        coming.retain(|vf| self.selector.matches(vf));
        let wrong = Vec::from_iter(selected.iter().filter(|it| it.driver.as_ref() != Some(&self.driver)));

        let removed = self.selector.fixed_address().filter(|address| leaving.contains(*address));
        let refusal = removed
            .map(|vf| ReasonCode::Conflict.because(format!("the playbook's `vfs` removes {vf}")))
            .or_else(|| drivers::refusal(&self.driver, &all, context))
            .or_else(|| departures::refusal_of_named(wrong.iter().flat_map(|device| &device.nics), context))
            .or_else(|| coming.iter().find_map(|vf| refusal_to_bind(vf, &self.driver, context.host)));
        if let Some(refusal) = refusal {
            let shown = wrong.first().copied().or(selected.first());
            let live = shown.map(|device| device.driver.as_deref().unwrap_or(NO_DRIVER).into());
            let running = if live.is_some() { Running::of(wrong.is_empty()) } else { Running::Lacking };
            return Expansion::Refused { refusal, live, running };
        }

        let is_for_vfs = selected.iter().all(|device| device.is_virtual);
        match &coming[..] {
            [first, more @ ..] if is_for_vfs => {
                let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
                let note =
                    format!("It is for {}{more}, which `vfs` makes earlier in the run.", first.address);
                Expansion::Later { note, impact: Impact::LinkReset }
            }
            _ if is_for_vfs && !selected.is_empty() => Expansion::Unchanged,
            _ => Expansion::Into(vec![Substitute::new(Setting::Pci(self.sparing_ssh(&selected, context)))]),
        }
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        let (wanted, all) = (DesiredValue::Exactly(self.wanted()), PciDevices::of(host)?);
        if let Some(missing) = self.selector.fixed_address().filter(|it| !all.devices.contains_key(*it)) {
            return Err(ReasonCode::Unsupported.because(format!("this host has no PCI device {missing}")));
        }
        let selected = all.devices.values().filter(|device| self.selector.matches(device));
        Ok(selected.map(|device| PciKnob { address: device.address.clone() }.assess(&wanted, host)).collect())
    }

    fn awaits_devices(&self) -> Option<String> {
        let is_fixed = self.selector.fixed_address().is_some() && self.selector.pci_id.is_empty();
        (!is_fixed).then(|| AWAITS_A_DEVICE.into())
    }
}

/// The last rule for a device wins, so the calls go backwards and each device is bound once.
pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    let mut calls = vec![];
    for owned in owned.iter().rev() {
        let Setting::Pci(PciRule { selector, driver, spared }) = owned.setting else { continue };
        files.name_subject(owned, SUBJECT);
        let forced = if drivers::is_generic(driver) { driver.as_str() } else { "" };
        let spared = spared.as_ref().map_or("all".into(), |macs| Vec::from_iter(macs.clone()).join(" "));
        let arguments = selector.arguments().into_iter().chain([driver.clone(), forced.into(), spared]);
        calls.push(REPLAY_PCI.call("kt_bind_matching", arguments));
    }
    let begin = (!calls.is_empty()).then(|| REPLAY_PCI.call_bare("kt_begin_binding"));
    files.replay("pci", begin.into_iter().chain(calls));
}
