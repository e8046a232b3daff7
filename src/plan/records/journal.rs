//! A run's journal is a header line, then a line of steps for each phase that began.
//! A phase that follows a new plan has a line with its changes too, and a live phase is followed by its side effects.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ledger::{Claim, Claims, Original};
use super::versioned;
use crate::mechanism::Change;
use crate::mechanism::shared::stored_knob;
use crate::playbook::desired::Rollout;
use crate::side_effects::SideEffects;

/// What a run was started for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Kind")]
pub enum RunKind {
    Apply,
    Rollback,
    /// Puts the booted command line back, so that a staged one can be tried first.
    Unstage,
    /// Switches settings for a benchmark, and is always undone.
    Measure,
}

impl RunKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Apply => "apply",
            Self::Rollback => "rollback",
            Self::Unstage => "unstage",
            Self::Measure => "measure",
        }
    }
}

/// The part of a run's record that is the same on every host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Stamp {
    /// Starts with the time in UTC, so that ids sort by age.
    pub id: String,
    pub kind: RunKind,
    /// RFC 3339, by the controller's clock.
    pub started: String,
    /// `user@controller`
    pub operator: String,
    /// The playbook's name. Several have `, ` between them.
    pub playbook: Option<String>,
    /// The git commit of the playbook, with `-dirty` if it had changes.
    pub commit: Option<String>,
    /// Each former name that a playbook of the run had in `formerly`, with its new name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed: BTreeMap<String, String>,
    /// Whether it had a `drain` hook. Missing in a run of 0.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drains: Option<bool>,
}

impl Stamp {
    /// Whether both runs belong to one `measure` or `bisect`.
    pub fn is_measured_with(&self, other: &Self) -> bool {
        let command = |stamp: &Self| (stamp.kind, stamp.started.clone(), stamp.operator.clone());
        self.kind == RunKind::Measure && command(self) == command(other)
    }

    /// No playbook's name can hold a comma.
    pub const BETWEEN_NAMES: &str = ", ";

    pub fn playbooks(&self) -> impl Iterator<Item = &str> {
        self.playbook.iter().flat_map(|names| names.split(Self::BETWEEN_NAMES))
    }

    /// `run ID of site, started 2026-01-31 09:00 UTC by ops@desk`
    pub fn describe(&self) -> String {
        let Self { id, started, operator, playbook, commit, .. } = self;
        let minute = started.get(..16).unwrap_or(started).replace('T', " ");
        let at = commit.as_ref().map(|commit| format!(" at {commit}")).unwrap_or_default();
        let of = playbook.as_ref().map(|name| format!(" of {name}{at}")).unwrap_or_default();
        format!("run {id}{of}, started {minute} UTC by {operator}")
    }
}

/// A journal's first line: what the run set out to do on this host. history.sh relies on the order of the fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub run: Stamp,
    /// Counts this host's runs, whichever controller made them.
    pub sequence: u64,
    /// For people: a line for each change.
    #[serde(rename = "changes")]
    pub summary: Vec<String>,
    /// The runs that this one takes back.
    pub undoes: Vec<String>,
    #[serde(rename = "moves")]
    pub changes: Vec<Change>,
    pub claims_before: Claims,
    pub claims_after: Claims,
    /// The originals that this run restored and so took out of the ledger.
    pub released: Vec<Original>,
    /// The ledger's failed restores, as the run found them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unrestored: Vec<Change>,
    /// How the run was paced, for its rollback. It has no hooks: a host never gives the controller a command.
    pub pacing: Rollout,
    /// From the journal's later lines.
    #[serde(skip)]
    pub side_effects: SideEffects,
}

/// What a live phase moved besides its own knobs.
#[derive(Serialize, Deserialize)]
pub struct Surveyed {
    pub side_effects: SideEffects,
}

impl Surveyed {
    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// The changes of a phase that was planned after the header was written. They replace the header's for the same knobs.
#[derive(Serialize, Deserialize)]
pub struct Replanned {
    pub replanned: Vec<Change>,
    /// What the run comes to own, if that was planned anew too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<Claims>,
}

impl Replanned {
    pub fn line(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl Header {
    /// The claims that the run added or removed, each with its playbook.
    pub fn changed_claims(&self) -> impl Iterator<Item = (&str, &Claim)> {
        let (before, after) = (&self.claims_before, &self.claims_after);
        [(before, after), (after, before)].into_iter().flat_map(|(one, other)| {
            one.iter().filter(|(owner, claim)| other.of(owner).iter().all(|it| it.setting != claim.setting))
        })
    }

    pub fn line(&self) -> String {
        let format = |Change { knob, from, to, .. }: &Change| {
            stored_knob::record_format(knob, !from.parts.is_empty() || !to.parts.is_empty())
        };
        let knobs = self.changes.iter().map(format).chain(self.released.iter().map(Original::format));
        let claims = self.claims_before.formats().chain(self.claims_after.formats());
        versioned::compact(self, versioned::oldest_format_for(claims.chain(knobs)))
    }

    pub fn parse(file: &str, journal: &str) -> Result<Self, String> {
        let mut header: Self =
            versioned::parse(file, journal.lines().next().unwrap_or_default(), versioned::newest_format())?;
        // Skip a line that a reset has cut short: its phase never began.
        let later = journal.lines().skip(1).filter(|line| line.starts_with('{'));
        for Replanned { replanned, claims } in
            later.clone().filter_map(|line| serde_json::from_str(line).ok())
        {
            let knobs: BTreeSet<_> = replanned.iter().map(|change| &change.knob).collect();
            header.changes.retain(|change| !knobs.contains(&change.knob));
            header.changes.extend(replanned);
            header.claims_after = claims.unwrap_or(header.claims_after);
        }
        for Surveyed { side_effects } in later.filter_map(|line| serde_json::from_str(line).ok()) {
            header.side_effects.append(side_effects);
        }
        Ok(Self { pacing: header.pacing.without_hooks(), ..header })
    }
}
