//! What a playbook asks of one host, with templates rendered and sections lowered to settings.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Origin;
use crate::mechanism::Setting;
use crate::playbook::harm::{BadValue, Harm};

/// All that one playbook requires of one host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Desired {
    /// The top playbook's name.
    pub owner: String,
    /// Its earlier names, whose settings it takes over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formerly: Vec<String>,
    /// The tunings that apply to this host, in document order.
    pub tunings: Vec<Arc<Tuning>>,
}

impl Desired {
    /// A playbook of this name that asks for nothing.
    pub fn nothing_of(owner: &str) -> Self {
        Self { owner: owner.into(), ..Self::default() }
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.tunings.iter().flat_map(|tuning| &tuning.requirements)
    }
}

/// One item of a playbook's `tunings`, rendered for one host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuning {
    pub name: String,
    pub origin: Origin,
    pub why: Option<String>,
    pub tradeoff: Option<String>,
    pub effect: Option<String>,
    pub advice: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harm: Option<Harm>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bad_values: Vec<BadValue>,
    pub optional: bool,
    pub overrides: bool,
    #[serde(rename = "wants")]
    pub requirements: Vec<Requirement>,
    pub expects: Vec<Expect>,
}

impl Tuning {
    /// What a report says of it, without its settings.
    pub fn prose(&self) -> Self {
        let [why, tradeoff, effect, advice] =
            [&self.why, &self.tradeoff, &self.effect, &self.advice].map(Clone::clone);
        Self {
            name: self.name.clone(),
            origin: self.origin.clone(),
            why,
            tradeoff,
            effect,
            advice,
            ..Self::default()
        }
    }
}

impl Hash for Tuning {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, self.origin.line, &self.why, &self.tradeoff, &self.effect, &self.advice).hash(state);
    }
}

/// One setting of a tuning, with the line of the playbook that asks for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requirement {
    /// The playbook key that asked for it: `idle`.
    pub section: String,
    /// What the playbook calls it: `vm.swappiness`, `gro`, `governor`, `nvme.poll_queues`.
    pub label: String,
    pub setting: Setting,
    pub origin: Origin,
}

/// One item of a tuning's `expect`: what some files must read once its settings are live.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expect {
    pub file: String,
    pub equals: String,
    pub except: Vec<String>,
    pub if_present: bool,
    pub origin: Origin,
}

/// How changes are paced and guarded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rollout {
    pub canary: Amount,
    /// The size of each wave after `leading_batches`.
    pub batch: Amount,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leading_batches: Vec<Amount>,
    /// The playbook gives `batch`, which then paces live changes too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub batches_all: bool,
    /// Another playbook of the run gives none, so the limits of a rollout without `batch` hold as well.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_default_pace: bool,
    /// An inventory variable, and how many hosts with one value of it may change at once.
    pub per: Vec<(String, usize)>,
    pub max_failures: Amount,
    pub confirm_within: Duration,
    pub reboot_timeout: Duration,
    /// `trial: off`
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skips_trial: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub soak: Option<Duration>,
    pub drain: Option<Hook>,
    pub health: Option<Hook>,
    pub undrain: Option<Hook>,
}

impl Rollout {
    pub fn without_hooks(&self) -> Self {
        Self { drain: None, health: None, undrain: None, ..self.clone() }
    }

    /// The most hosts in the wave with this index, counted after the canaries.
    pub fn batch_size(&self, wave: usize, fleet: usize) -> usize {
        self.leading_batches.get(wave).unwrap_or(&self.batch).of(fleet).max(1)
    }

    /// The rollout of a run of several playbooks, which keeps to the limits of all. Its hooks only show which kinds the
    /// run has.
    pub fn strictest<'r>(all: impl Iterator<Item = &'r Self>, fleet: usize) -> Self {
        all.cloned().reduce(|one, other| one.stricter(other, fleet)).unwrap_or_default()
    }

    fn stricter(self, other: Self, fleet: usize) -> Self {
        let given = Vec::from_iter([&self, &other].into_iter().filter(|rollout| rollout.batches_all));
        let size =
            |wave| given.iter().map(|rollout| rollout.batch_size(wave, fleet)).min().map(Amount::Hosts);
        let leading = given.iter().map(|rollout| rollout.leading_batches.len()).max().unwrap_or(0);
        let size_of =
            |amount: &Amount| (amount.of(fleet), !matches!(amount, Amount::Hosts(0) | Amount::Percent(0)));
        Self {
            canary: std::cmp::max_by_key(self.canary, other.canary, size_of),
            batch: size(leading).unwrap_or(self.batch),
            leading_batches: (0..leading).filter_map(size).collect(),
            batches_all: !given.is_empty(),
            keeps_default_pace: given.len() == 1 || self.keeps_default_pace || other.keeps_default_pace,
            max_failures: std::cmp::min_by_key(self.max_failures, other.max_failures, size_of),
            confirm_within: self.confirm_within.max(other.confirm_within),
            reboot_timeout: self.reboot_timeout.max(other.reboot_timeout),
            skips_trial: self.skips_trial && other.skips_trial,
            soak: self.soak.max(other.soak),
            per: [self.per, other.per].concat(),
            drain: self.drain.or(other.drain),
            health: self.health.or(other.health),
            undrain: self.undrain.or(other.undrain),
        }
    }
}

impl Default for Rollout {
    fn default() -> Self {
        Self {
            canary: Amount::Hosts(1),
            batch: Amount::Percent(10),
            leading_batches: vec![],
            batches_all: false,
            keeps_default_pace: false,
            soak: None,
            per: vec![],
            max_failures: Amount::Hosts(0),
            confirm_within: Duration::from_secs(60),
            reboot_timeout: Duration::from_secs(600),
            skips_trial: false,
            drain: None,
            health: None,
            undrain: None,
        }
    }
}

/// A number of hosts, or a percentage of those selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    Hosts(usize),
    Percent(usize),
}

impl Amount {
    pub fn of(self, fleet: usize) -> usize {
        match self {
            Self::Hosts(count) => count,
            Self::Percent(percent) => fleet.saturating_mul(percent) / 100,
        }
    }
}

/// A command that is still a template: it is rendered for each host just before it runs, and may then hold
/// secrets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hook {
    pub on_controller: bool,
    pub template: String,
    pub origin: Origin,
}
