//! A rule's `match`. The planner resolves it from a snapshot, and the replay script does so on the host.

use serde::{Deserialize, Serialize};

use super::address;
use super::driver::Driver;
use crate::base::diagnostic::did_you_mean;
use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::facts::{self, Nic};
use crate::mechanism::shared::host::HostState;
use crate::mechanism::shared::persist::REPLAY;
use crate::script::probe::{PROBE, Query};
use crate::script::shell::{Call, Library};

/// `kt_is_among`
pub static SELECT: Library = Library { source: include_str!("select.sh"), needs: &[] };
/// `kt_probe_selection`
pub static SELECTION_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&PROBE, &SELECT] };
/// `kt_fits`, `kt_select` and `kt_except`
pub static SELECTION_REPLAY: Library =
    Library { source: include_str!("replay.sh"), needs: &[&REPLAY, &SELECT] };

/// Which NICs a rule is for. Each list holds patterns, of which one must match, and an empty list matches all.
/// All but names and drivers are in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct NicSelector {
    pub name: Vec<String>,
    pub driver: Vec<String>,
    pub pci_id: Vec<String>,
    pub pci_address: Vec<String>,
    pub mac: Vec<String>,
}

impl NicSelector {
    pub fn named(name: &str) -> Self {
        Self { name: vec![name.into()], ..Self::default() }
    }

    /// Whether it lists literal names, and so cannot match a NIC of another name later.
    pub fn has_fixed_names(&self) -> bool {
        !self.name.is_empty() && !self.name.iter().any(|name| glob::is_pattern(name))
    }

    /// What `select` reads.
    pub fn queries(&self) -> Vec<Query> {
        let drivers = SELECTION_PROBE.call("kt_probe_selection", self.probe_arguments());
        let mut queries = facts::nic_queries();
        queries.push(address::query());
        queries.extend((!self.driver.is_empty()).then_some(Query::Call(drivers)));
        queries
    }

    /// As `queries`, and asks ethtool for the driver of every NIC that may be selected.
    pub fn queries_with_drivers(&self) -> Vec<Query> {
        let driver = if self.driver.is_empty() { vec!["*".into()] } else { self.driver.clone() };
        Self { driver, ..self.clone() }.queries()
    }

    /// The arguments of `kt_probe_selection`.
    pub fn probe_arguments(&self) -> [String; 2] {
        [self.name.join(" "), self.driver.join(" ")]
    }

    /// The arguments of `kt_fits`, after the NIC's name.
    pub fn replay_arguments(&self) -> [String; 5] {
        let Self { name, driver, pci_id, pci_address, mac } = self;
        [name, driver, pci_id, pci_address, mac].map(|patterns| patterns.join(" "))
    }

    /// The replay's calls that choose this selector's NICs, less those that `overriding` rules select.
    pub fn replay_calls<'s>(&self, overriding: impl Iterator<Item = &'s Self>) -> Vec<Call> {
        let exceptions = overriding.map(|later| SELECTION_REPLAY.call("kt_except", later.replay_arguments()));
        [SELECTION_REPLAY.call("kt_select", self.replay_arguments())].into_iter().chain(exceptions).collect()
    }

    /// The NICs that match today.
    pub fn select<'h>(&self, host: &'h HostState) -> Result<Vec<&'h Nic>, Refusal> {
        host.snapshot.paths("/sys/class/net/*/address")?;
        let mut literal = self.name.iter().filter(|name| !glob::is_pattern(name));
        if let Some(missing) = literal.find(|name| host.nic(name).is_none()) {
            let hint = did_you_mean(missing, host.nics().iter().map(|nic| nic.name.as_str()));
            return Err(
                ReasonCode::Unsupported.because(format!("this host has no NIC named {missing}{hint}"))
            );
        }
        let mut selected = vec![];
        for nic in host.nics().iter().filter(|nic| self.matches_place(nic)) {
            if !self.mac.is_empty() && !among(&self.mac, address::selectable(nic, host)?.as_deref()) {
                continue;
            }
            if self.driver.is_empty() || Driver::of(nic, host.snapshot).is_among(&self.driver, host)? {
                selected.push(nic);
            }
        }
        Ok(selected)
    }

    /// Tests the NIC's name and its PCI function.
    fn matches_place(&self, nic: &Nic) -> bool {
        (nic.name != "lo" || self.name.iter().any(|name| name == "lo"))
            && among(&self.name, Some(&nic.name))
            && among(&self.pci_id, nic.pci_id.as_deref())
            && among(&self.pci_address, nic.pci_address.as_deref())
    }
}

fn among(patterns: &[String], text: Option<&str>) -> bool {
    patterns.is_empty()
        || text.is_some_and(|text| patterns.iter().any(|pattern| glob::matches(pattern, text)))
}
