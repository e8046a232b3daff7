//! One RSS setting of one NIC.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::MECHANISM;
use super::hash::{FlowKind, NO_FIELDS, canonical_fields};
use super::spread::{Spread, Table};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::ethtool::{RSS_TABLE, driver_of, table_queries};
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::boot_setters::nic_command::{SETS_HASH, SETS_TABLE, TABLE};
use crate::mechanism::shared::network_config::queue_commands;
use crate::mechanism::shared::nic::{NicSelector, SELECTION_PROBE, is_down};
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading};
use crate::script::shell::Library;

static HASH_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&SELECTION_PROBE] };

/// The drivers whose `set_rxfh` and `set_rxnfc` leave the device running. Others, such as bnxt_en and mlx4_en, restart it.
const LIVE_DRIVERS: &[&str] =
    &["ena", "i40e", "iavf", "ice", "igb", "igc", "ixgbe", "mlx5_core", "virtio_net", "vmxnet3"];

/// What is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RssKey {
    Queues,
    Hash(FlowKind),
}

impl RssKey {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Queues].into_iter().chain(FlowKind::ALL.map(Self::Hash))
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Queues => "queues",
            Self::Hash(flow) => flow.key(),
        }
    }

    /// The keys that lead to it in an `ethtool` rule.
    pub fn playbook_keys(self) -> Vec<&'static str> {
        if self == Self::Queues { vec!["rss", self.word()] } else { vec!["rss", "hash", self.word()] }
    }

    pub fn queries(self, selector: &NicSelector) -> Vec<Query> {
        let mut queries = [selector.queries_with_drivers(), table_queries(selector)].concat();
        if let Self::Hash(flow) = self {
            let arguments = selector.probe_arguments().into_iter().chain([flow.key().into()]);
            queries.push(Query::Call(HASH_PROBE.call("kt_probe_flow_hash", arguments)));
        }
        queries
    }

    /// The arguments of `kt_write_rss`, after the NIC's name.
    pub fn arguments(self, value: &str) -> Vec<String> {
        let spread = Spread::parse(value).filter(|_| self == Self::Queues);
        [vec![self.word().into()], spread.map_or_else(|| vec![value.into()], |it| it.arguments())].concat()
    }
}

/// A NIC's indirection table, or the fields that it hashes for one kind of flow.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RssKnob {
    pub name: String,
    pub key: RssKey,
}

impl fmt::Display for RssKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} rss {}", self.name, self.key.word())
    }
}

impl RssKnob {
    fn check_hash(&self, flow: FlowKind, resolved: &mut Resolved, host: &HostState) {
        let driver = driver_of(&self.name, host);
        if let Some(choices) = flow.choices(driver).filter(|it| !it.contains(&resolved.target.as_str())) {
            resolved.refuse(
                ReasonCode::OutOfRange.because(format!("{driver} takes only {}", choices.join(" or "))),
            );
        }
        if flow.is_udp() && resolved.target.contains(['f', 'n']) {
            resolved
                .notes
                .push("Fragments have no ports, so a flow that has some may arrive out of order.".into());
        }
    }
}

impl Tunable for RssKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, _: &HostState) -> Knob {
        Knob::Rss(self.clone())
    }

    fn sysfs_path(&self) -> Option<String> {
        None
    }

    fn queries(&self) -> Vec<Query> {
        self.key.queries(&NicSelector::named(&self.name))
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        let table = || Table::read(&self.name, host);
        let RssKey::Hash(flow) = self.key else {
            return table().map(|it| Value::plain(it.spread.to_string()));
        };
        match flow.read(&self.name, host) {
            // e1000e and virtio_net answer so when they have no RSS at all.
            Reading::Value(fields) if fields == NO_FIELDS && table().value().is_none() => {
                Reading::Unsupported
            }
            fields => fields.map(Value::plain),
        }
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    /// `clashes` checks the number of queues, since that depends on the channels that the NIC will have.
    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let mut resolved = Resolved::new(Knob::Rss(self.clone()), wanted.clone(), host);
        if resolved.live_text().is_none() {
            let what = if self.key == RssKey::Queues { "an RSS table" } else { "these hash fields" };
            resolved.refuse(ReasonCode::Unsupported.because(format!("its driver does not support {what}")));
        }
        match self.key {
            RssKey::Queues if is_down(&self.name, host.snapshot) => resolved.notes.push(format!(
                "{} is down, and some drivers fill the table anew when it comes up. Apply again then; a boot waits for that.",
                self.name
            )),
            RssKey::Hash(flow) if !resolved.live_is_right => self.check_hash(flow, &mut resolved, host),
            _ => {}
        }
        resolved
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        let DesiredValue::Exactly(wanted) = wanted else { return false };
        match self.key {
            RssKey::Queues => {
                Spread::parse(wanted).zip(Spread::parse(value)).is_some_and(|(a, b)| a.is_met_by(&b))
            }
            RssKey::Hash(_) => wanted == value || canonical_fields(value).as_ref() == Some(wanted),
        }
    }

    fn impact(&self, _: &str, _: &str, host: &HostState) -> Impact {
        if LIVE_DRIVERS.contains(&driver_of(&self.name, host)) { Impact::Live } else { Impact::LinkReset }
    }

    fn stage(&self, _: &Change) -> Stage {
        Stage::Dependents
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        vec![]
    }

    fn reset_by(&self) -> Option<Disturbance> {
        (self.key == RssKey::Queues)
            .then(|| Disturbance::DriverGroup { nic: self.name.clone(), group: RSS_TABLE })
    }

    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    /// No network manager has a key for RSS, so only scripts set it.
    fn boot_setters(
        &self,
        _: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        let mut setters = BootSetters::replaying(replayed);
        let (flags, key) = match self.key {
            RssKey::Queues => (SETS_TABLE, TABLE),
            RssKey::Hash(flow) => (SETS_HASH, flow.key()),
        };
        queue_commands::add_to(&mut setters, &self.name, host, |flag| flags.contains(&flag), key);
        Ok(setters)
    }

    fn device(&self, _: &HostState) -> Option<String> {
        Some(self.name.clone())
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        value
    }
}

pub fn snapshot_queries() -> Vec<Query> {
    RssKey::all()
        .flat_map(|key| key.queries(&NicSelector::named("*")))
        .chain(queue_commands::queries())
        .collect()
}

pub fn observe(observer: &mut Observer) {
    // No wildcard selects the loopback device, so a snapshot holds nothing of it.
    for (name, role) in observer.nics.iter().filter(|(name, _)| *name != "lo") {
        let table = observer.host.snapshot.success(&format!("ethtool -x {name}")).unwrap_or_default();
        let mut functions = table.lines().skip_while(|line| *line != "RSS hash function:");
        if let Some(function) = functions.find_map(|line| line.trim().strip_suffix(": on")) {
            observer.add(
                Area::Nic,
                SettingKey::new(role, "rss function"),
                Observed::Value(function.into()),
                Place::Fixed,
            );
        }
        for key in RssKey::all() {
            let live = match (RssKnob { name: name.clone(), key }).read(observer.host) {
                Reading::Value(live) => live.text,
                Reading::Unreadable(why) => {
                    observer.add_unknown(Area::Nic, SettingKey::new(role, "rss"), why);
                    continue;
                }
                Reading::Unset | Reading::Unsupported => continue,
            };
            // Hosts with different numbers of queues are alike if each uses all of its own.
            let (shown, value) = match Spread::parse(&live) {
                Some(Spread::All(_) | Spread::Unfilled) => ("all".into(), Some("all".into())),
                Some(Spread::First(count)) => (live, Some(count.to_string())),
                _ => (live.clone(), canonical_fields(&live)),
            };
            let keys = key.playbook_keys().into_iter().map(String::from).collect();
            let place =
                value.map_or(Place::Fixed, |value| Place::DeviceRule { section: "ethtool", keys, value });
            let name = format!("rss {}", key.word());
            observer.add(Area::Nic, SettingKey::new(role, &name), Observed::Value(shown), place);
        }
    }
}
