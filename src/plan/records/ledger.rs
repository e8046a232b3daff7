//! A host's record of who owns which setting, and of what was there before.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::versioned;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::boot::{Cmdline, Edit, OriginalLines, Update};
use crate::mechanism::shared::persist::OwnedRule;
use crate::mechanism::shared::stored_knob;
use crate::mechanism::{Change, HostState, Knob, Setting, Value};
use crate::script::step::waiting::{TrialStage, TrialState};
use crate::script::step::{FileEdit, Step};
use crate::side_effects::SideEffects;

pub const PATH: &str = "/var/lib/kerntune/ledger.json";

/// A setting that a playbook owns. It has no line number, so that moving a line in a playbook changes nothing on a host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub section: String,
    pub label: String,
    pub setting: Setting,
    /// The value stored for a sysctl that has only bounds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned: Option<String>,
    /// Whether the replay script sets it, and may pass over a device that refuses it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

impl Claim {
    pub fn rule(&self) -> OwnedRule<'_> {
        OwnedRule { setting: &self.setting, pinned: self.pinned.as_deref(), is_optional: self.optional }
    }

    pub fn edit(&self) -> Option<&Edit> {
        if let Setting::Boot(edit) = &self.setting { Some(edit) } else { None }
    }
}

/// Each playbook's claims, in its own order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claims(BTreeMap<String, Vec<Claim>>);

impl Claims {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Claim)> {
        self.0.iter().flat_map(|(owner, claims)| claims.iter().map(move |claim| (owner.as_str(), claim)))
    }

    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn of(&self, owner: &str) -> &[Claim] {
        self.0.get(owner).map_or(&[], Vec::as_slice)
    }

    pub fn set(&mut self, owner: &str, claims: Vec<Claim>) {
        if claims.is_empty() {
            self.0.remove(owner)
        } else {
            self.0.insert(owner.into(), claims)
        };
    }

    pub fn has(&self, setting: &Setting) -> bool {
        self.iter().any(|(_, claim)| claim.setting == *setting)
    }

    pub fn edits(&self) -> Vec<&Edit> {
        let mut seen = std::collections::BTreeSet::new();
        self.iter().filter_map(|(_, claim)| claim.edit()).filter(|edit| seen.insert(*edit)).collect()
    }

    /// The record format that each claim needs.
    pub fn formats(&self) -> impl Iterator<Item = u32> {
        self.iter().map(|(_, claim)| claim.setting.mechanism().record_format)
    }

    pub fn rules(&self) -> Vec<OwnedRule<'_>> {
        self.iter().map(|(_, claim)| claim.rule()).collect()
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Claim) -> bool) {
        self.0.values_mut().for_each(|claims| claims.retain(&is_kept));
        self.0.retain(|_, claims| !claims.is_empty());
    }

    pub fn boot_only(&self) -> Self {
        Self::default().with_boot_of(self)
    }

    /// These claims, with those on the command line replaced by `other`'s.
    pub fn with_boot_of(&self, other: &Self) -> Self {
        let mut claims = Self::default();
        let own = self.iter().filter(|(_, claim)| claim.edit().is_none());
        for (owner, claim) in own.chain(other.iter().filter(|(_, claim)| claim.edit().is_some())) {
            claims.0.entry(owner.into()).or_default().push(claim.clone());
        }
        claims
    }
}

/// A knob's value from before kerntune first changed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Original {
    pub section: String,
    pub label: String,
    #[serde(with = "stored_knob")]
    pub knob: Knob,
    pub value: Value,
}

impl Original {
    /// The record format that it needs.
    pub fn format(&self) -> u32 {
        stored_knob::record_format(&self.knob, !self.value.parts.is_empty())
    }
}

/// The command line has been changed for the next boot, and that has not been tried.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staged {
    pub boot_id: String,
    /// The claims on the command line that this boot began with.
    pub booted: Claims,
}

/// The claims on the command line are on trial, and the default entry has none of their changes. The host records
/// its verdict in a file of its own, so that a run which rewrites the ledger meanwhile cannot lose it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineOnTrial {
    pub run: String,
    /// The claims on the command line that the default entry has.
    pub stored: Claims,
    /// The ledger's `boot`, once the line is kept.
    originals: OriginalLines,
    line_digest: String,
}

impl LineOnTrial {
    /// A release that knows no such trial would take its claims for stored.
    const RECORD_FORMAT: u32 = 2;

    pub fn new(run: &str, stored: Claims, update: &Update) -> Self {
        let line_digest = Self::digest(&update.result);
        Self { run: run.into(), stored, originals: update.originals.clone(), line_digest }
    }

    pub fn is_of(&self, line: &Cmdline) -> bool {
        self.line_digest == Self::digest(line)
    }

    /// The order does not count, since a new kernel's entry may have the same parameters in another.
    fn digest(line: &Cmdline) -> String {
        let text = line.to_string();
        let mut words = Vec::from_iter(text.split(' '));
        words.sort_unstable();
        versioned::digest(&words.join(" "))
    }
}

/// A write for an optional setting that the kernel refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusedWrite {
    pub owner: String,
    pub knob: Knob,
    pub value: String,
    /// The release of the kernel that refused it.
    pub kernel: Option<String>,
}

/// The contents of a host's ledger.json.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    pub claims: Claims,
    /// In the order in which they were first changed.
    pub originals: Vec<Original>,
    pub boot: OriginalLines,
    pub staged: Option<Staged>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<LineOnTrial>,
    /// A digest of kerntune's own lines in each of its boot files, by which someone else's edit is noticed.
    pub written: BTreeMap<String, String>,
    /// What the changes to the knobs in `originals` have moved besides.
    #[serde(default, skip_serializing_if = "SideEffects::is_empty")]
    pub side_effects: SideEffects,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<RefusedWrite>,
    /// The restores that a rollback has failed at, each from the value at which it left the knob.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unrestored: Vec<Change>,
    /// The run whose journal it was rebuilt from, if its own file is lost or damaged.
    #[serde(skip)]
    pub rebuilt_from: Option<String>,
}

impl Ledger {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        versioned::parse(PATH, text, versioned::newest_format())
            .map_err(|why| ReasonCode::BadRecord.because(why))
    }

    /// This ledger after the reboots since it was written, and after the verdict of `trial`.
    pub(super) fn brought_up_to_date(mut self, trial: Option<TrialState>, host: &HostState) -> Self {
        self.staged.take_if(|staged| Some(staged.boot_id.as_str()) != host.boot_id());
        if let Some(state) = trial
            && let Some(trial) = self.trial.take_if(|trial| trial.run == state.run && state.stage.is_over())
        {
            match state.stage {
                TrialStage::Kept => self.boot = trial.originals,
                _ => self.claims = self.claims.with_boot_of(&trial.stored),
            }
        }
        self
    }

    /// This ledger once `update` has put a line that has booted into the default entry.
    pub fn with_line_of(&self, update: &Update) -> Self {
        Self { boot: update.originals.clone(), staged: None, trial: None, rebuilt_from: None, ..self.clone() }
    }

    pub fn has_unbooted_line(&self) -> bool {
        self.staged.is_some() || self.trial.is_some()
    }

    /// The claims on the command line from before any change that is staged or on trial.
    pub fn booted_claims(&self) -> Claims {
        let staged = self.staged.as_ref().map(|staged| &staged.booted);
        staged.or(self.trial.as_ref().map(|trial| &trial.stored)).unwrap_or(&self.claims).boot_only()
    }

    /// `None` if there is nothing to record.
    pub fn text(&self) -> Option<String> {
        let knobs = self.originals.iter().map(Original::format);
        let trial = self.trial.as_ref().map(|_| LineOnTrial::RECORD_FORMAT);
        let format = versioned::oldest_format_for(self.claims.formats().chain(knobs).chain(trial));
        (*self != Self::default()).then(|| versioned::pretty(self, format))
    }

    /// Replaces a ledger whose text is `before`.
    pub fn step(&self, before: Option<&str>) -> Step {
        Step::File(FileEdit { path: PATH.into(), before: before.map(Into::into), after: self.text() })
    }
}
