//! One host's plan: the rows to show, and the actions that an apply takes.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::own_files::StillStored;
use super::records::fingerprint::ReplayFunctions;
use super::records::journal::{Header, Stamp};
use super::records::ledger::Ledger;
use super::records::versioned;
use super::row::{Row, RowKind, State};
use crate::base::diagnostic::Diagnostic;
use crate::base::refusal::Refusal;
use crate::base::secret;
use crate::boot::Update;
use crate::mechanism::ethtool::PARTLY_ON;
use crate::mechanism::{Change, Impact};
use crate::playbook::desired::{Rollout, Tuning};
use crate::script::step::waiting::WaitingStep;
use crate::script::step::{Refresh, Step};
use crate::side_effects::{Aim, SideEffects};

/// What a plan comes to for a host as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    ToChange,
    AwaitingReboot,
    Blocked,
    InSync,
}

/// The planner's result for one host.
#[derive(Clone, Debug, Default)]
pub struct HostPlan {
    pub rows: Vec<Row>,
    /// What blocks the host as a whole, rather than one setting.
    pub blockers: Vec<Refusal>,
    pub notes: Vec<String>,
    /// The tunings that apply and have advice.
    pub advice: Vec<Arc<Tuning>>,
    pub boot: Option<BootPlan>,
    pub failed_trial: Option<FailedTrial>,
    /// kerntune's files hold settings that no playbook is known to own.
    pub has_unowned_lines: bool,
    /// Errors in the playbook that only this host brings out.
    pub conflicts: Vec<Diagnostic>,
    pub actions: Actions,
}

/// What an apply does, in order: the changes to the running kernel, then the files, the loader's files and the ledger.
#[derive(Clone, Debug, Default)]
pub struct Actions {
    pub changes: Vec<Change>,
    /// What to do about their neighbours. The engine adds the held knobs, which a plan has no use for.
    pub aim: Aim,
    pub files: Vec<Step>,
    pub boot: Option<Update>,
    /// `boot` and its part of `after` are left to the host, which tries the line at its next boot.
    pub waits: bool,
    /// Takes an earlier trial away.
    pub retire: Option<WaitingStep>,
    /// Gives daemons back, after the loader's files are written.
    pub releases: Vec<Step>,
    pub ledger_text: Option<String>,
    pub before: Ledger,
    pub after: Ledger,
    pub undoes: Vec<String>,
    pub sequence: u64,
    pub needs_reboot: bool,
    /// Another run is pending on the host.
    pub is_locked: bool,
    /// An earlier run left the host drained, and this one undrains it.
    pub undrains: bool,
    pub still_stored: StillStored,
}

impl HostPlan {
    pub fn verdict(&self) -> Verdict {
        let any = |test: fn(&Row) -> bool| self.rows.iter().any(test);
        if !self.blockers.is_empty() || any(|row| row.state == State::Blocked) {
            Verdict::Blocked
        } else if any(|row| row.state.is_change()) {
            Verdict::ToChange
        } else if self.actions.needs_reboot {
            Verdict::AwaitingReboot
        } else {
            Verdict::InSync
        }
    }

    /// Why the host is blocked.
    pub fn reasons(&self) -> Vec<String> {
        let rows = self.rows.iter().filter(|row| row.state == State::Blocked);
        self.blockers.iter().map(Refusal::to_string).chain(rows.map(Row::summary)).collect()
    }

    pub fn disrupts(&self) -> bool {
        self.rows.iter().any(|row| row.impact.is_some_and(Impact::needs_drain))
    }

    /// Equal for two plans that would do the same to the same values. Line numbers in the playbook do not count, nor
    /// do other runs that have come and gone.
    pub fn fingerprint(&self) -> String {
        self.fingerprint_with(ReplayFunctions::LeftOut)
    }

    /// Whether a saved plan's fingerprint, from any release, is of this plan.
    pub fn has_fingerprint(&self, saved: &str) -> bool {
        [ReplayFunctions::LeftOut, ReplayFunctions::OfFormat1]
            .into_iter()
            .any(|it| self.fingerprint_with(it) == saved)
    }

    fn fingerprint_with(&self, functions: ReplayFunctions) -> String {
        let Actions { changes, files, before, after, .. } = &self.actions;
        let (files, after) = functions.substitute(files, after);
        let rows = self.rows.iter().filter(|row| !matches!(row.kind, RowKind::Upgrade | RowKind::Drain));
        let masks = matches!(functions, ReplayFunctions::LeftOut);
        let shown = |row: &Row| if masks { row.clone().masked() } else { row.clone() };
        let seen = Vec::from_iter(rows.map(shown).map(|row| (row.state, row.live, row.next_boot)));
        let all = (seen, changes, files, functions.substitute_boot(self.actions.boot_steps()), before, after);
        versioned::digest(&match functions {
            // A snapshot and a saved plan hold no secret, so the digest must not depend on one.
            ReplayFunctions::LeftOut => {
                let mut all = serde_json::to_value(&all).unwrap_or_default();
                secret::mask_record(&mut all);
                all.to_string() + self.boot.as_ref().and_then(|boot| boot.kernel.as_deref()).unwrap_or("")
            }
            // Format 1 calls a group of features on if any member is.
            ReplayFunctions::OfFormat1 => {
                serde_json::to_string(&all).unwrap_or_default().replace(&format!("\"{PARTLY_ON}\""), "\"on\"")
            }
        })
    }

    pub fn journal_header(&self, run: Stamp, rollout: &Rollout) -> Header {
        let Actions { changes, before, after, undoes, sequence, .. } = &self.actions;
        let kept: std::collections::BTreeSet<_> =
            after.originals.iter().map(|original| &original.knob).collect();
        Header {
            run,
            sequence: *sequence,
            summary: self
                .rows
                .iter()
                .filter(|row| row.state.is_change() || row.impact.is_some())
                .map(Row::summary)
                .collect(),
            undoes: undoes.clone(),
            pacing: rollout.without_hooks(),
            side_effects: SideEffects::default(),
            changes: changes.clone(),
            unrestored: before.unrestored.clone(),
            claims_before: before.claims.clone(),
            claims_after: after.claims.clone(),
            released: before
                .originals
                .iter()
                .filter(|original| !kept.contains(&original.knob))
                .cloned()
                .collect(),
        }
    }
}

impl Actions {
    pub fn boot_steps(&self) -> Vec<Step> {
        let retire = self.retire.clone().map(Step::Waiting);
        retire.into_iter().chain(self.boot.iter().flat_map(boot_steps)).chain(self.releases.clone()).collect()
    }

    /// Whether `ledger` must be written. One that names a retired trial must, even if it means the same.
    pub fn must_write(&self, ledger: &Ledger) -> bool {
        *ledger != self.before || self.retire.is_some()
    }

    /// Everything that outlasts a reboot, with the ledger last.
    pub fn stored_steps(&self) -> Vec<Step> {
        let ledger = self.must_write(&self.after).then(|| self.after.step(self.ledger_text.as_deref()));
        self.files.iter().cloned().chain(self.boot_steps()).chain(ledger).collect()
    }

    /// Whether it changes the running kernel.
    pub fn is_live(&self) -> bool {
        !self.changes.is_empty() || !self.aim.put_backs.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.is_live()
            && self.stored_steps().is_empty()
            && self.undoes.is_empty()
            && !self.is_locked
            && !self.undrains
    }
}

pub fn boot_steps(update: &Update) -> Vec<Step> {
    Step::refreshing(update.files.iter().cloned().map(Step::File), update.refresh.clone().map(Refresh::Boot))
}

/// How far a host can rescue itself from a trial boot that fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Rescue")]
pub enum FallbackLevel {
    Full,
    Partial,
    None,
}

/// How a new command line will come to be booted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[schemars(rename = "Outlook")]
pub struct BootPlan {
    /// True if it boots once as a trial. Otherwise it is stored with no fall-back.
    pub trial: bool,
    /// True if that trial waits for the next boot, whoever starts it, and the host judges it by itself.
    pub unattended: bool,
    /// How far the host can rescue itself from a trial that fails.
    pub fallback: FallbackLevel,
    /// What the fall-back does not cover.
    pub limit: Option<String>,
    /// The kernel of the next boot, if it is not the running one.
    pub kernel: Option<String>,
}

impl BootPlan {
    pub fn is_attended_trial(&self) -> bool {
        self.trial && !self.unattended
    }
}

/// An unattended trial whose command line was not kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct FailedTrial {
    /// The run that left the trial.
    pub run: String,
    pub why: String,
}

impl FailedTrial {
    pub fn summary(&self) -> String {
        format!("The last trial failed, and its command line is withdrawn (run {}): {}.", self.run, self.why)
    }
}
