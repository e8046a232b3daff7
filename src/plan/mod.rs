//! The centre: from a goal and a snapshot to a plan. Verifying is planning again.

mod boot_params;
mod builder;
mod converge;
mod entry;
pub mod expect;
mod needs;
pub mod records;
mod release;
mod rollback;
mod row;
pub mod waves;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

pub use boot_params::{BootPlan, FallbackLevel};
pub use needs::{basics, needs};
pub use rollback::RollbackScope;
pub use row::{Row, Running, State};

use crate::base::diagnostic::Diagnostic;
use crate::boot::Update;
use crate::mechanism::{Change, HostState, Impact};
use crate::playbook::desired::{Desired, Rollout, Tuning};
use crate::script::probe::Snapshot;
use crate::script::step::{Refresh, Step};
use builder::PlanBuilder;
use records::journal::{Header, History, Stamp};
use records::ledger::Ledger;
use records::versioned;

#[derive(Clone, Debug)]
pub struct Goal {
    pub operation: Operation,
    /// `--reboot`: a new command line is tried before it is kept.
    pub may_reboot: bool,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Converge(Desired),
    Rollback(RollbackScope),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    ToChange,
    AwaitingReboot,
    Blocked,
    InSync,
}

#[derive(Clone, Debug, Default)]
pub struct HostPlan {
    pub rows: Vec<Row>,
    /// What blocks the host and is about no one setting.
    pub blockers: Vec<String>,
    pub notes: Vec<String>,
    /// The tunings that apply and have advice.
    pub advice: Vec<Arc<Tuning>>,
    pub boot: Option<BootPlan>,
    /// Errors in the playbook that only this host brings out.
    pub conflicts: Vec<Diagnostic>,
    pub actions: Actions,
}

/// What an apply does, in order: the moves, then the files, the loader's files and the ledger.
#[derive(Clone, Debug, Default)]
pub struct Actions {
    pub changes: Vec<Change>,
    pub files: Vec<Step>,
    pub boot: Option<Update>,
    pub ledger_text: Option<String>,
    pub before: Ledger,
    pub after: Ledger,
    pub undoes: Vec<String>,
    pub sequence: u64,
    pub needs_reboot: bool,
    /// Another run is pending on the host.
    pub is_locked: bool,
}

pub fn plan(goal: &Goal, snapshot: &Snapshot) -> HostPlan {
    let host = HostState::new(snapshot);
    plan_from(Ledger::read(&host), goal, &host)
}

/// `plan`, with the ledger given.
pub fn plan_from(ledger: Result<Ledger, String>, goal: &Goal, host: &HostState) -> HostPlan {
    ledger
        .and_then(|ledger| try_plan(ledger, goal, host))
        .unwrap_or_else(|why| HostPlan { blockers: vec![why], ..HostPlan::default() })
}

fn try_plan(before: Ledger, goal: &Goal, host: &HostState) -> Result<HostPlan, String> {
    let mut builder = PlanBuilder::new(host, &before, goal.may_reboot);
    let desired = match &goal.operation {
        Operation::Converge(desired) => desired,
        Operation::Rollback(scope) => {
            rollback::plan(scope, &History::read(host.snapshot)?, &mut builder);
            return Ok(builder.finish(None));
        }
    };
    let owner = desired.owner.as_str();
    let entries = entry::entries(desired, &mut builder);
    let (mut claims, mut covered) = converge::converge(owner, &entries, &mut builder);
    claims.extend(boot_params::converge(owner, &entries, &mut builder));
    builder.claims.set(owner, claims.into_iter().map(|(_, claim)| claim).collect());
    let is_shared = |holders: &[builder::Owned]| holders.iter().any(|holder| holder.owner != owner);
    covered
        .extend(builder.owned.iter().filter(|(_, holders)| is_shared(holders)).map(|(knob, _)| knob.clone()));
    builder.block_unreadable_claims(owner);
    // A blocked setting makes no claim, and must not look as if it had left the playbook.
    if builder.is_blocked() {
        builder.claims = before.claims.clone();
    } else {
        release::release(&covered, &mut builder);
    }

    let mut plan = builder.finish(Some(owner));
    plan.rows.extend(expect::failures(desired, &plan.rows, host.snapshot));
    plan.advice = desired.tunings.iter().filter(|tuning| tuning.advice.is_some()).cloned().collect();
    Ok(plan)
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
        self.blockers.iter().cloned().chain(rows.map(Row::summary)).collect()
    }

    pub fn resets_links(&self) -> bool {
        self.rows.iter().any(|row| row.impact == Some(Impact::LinkReset))
    }

    /// Equal for two plans that would do the same to the same values. Where lines are in a playbook, and what
    /// other runs have come and gone, do not count.
    pub fn fingerprint(&self) -> String {
        let Actions { changes, files, before, after, .. } = &self.actions;
        let seen: Vec<_> = self.rows.iter().map(|row| (row.state, &row.live, &row.next_boot)).collect();
        let all = (seen, changes, files, self.actions.boot_steps(), before, after);
        versioned::digest(&serde_json::to_string(&all).unwrap_or_default())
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
            changes: changes.clone(),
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
    pub fn live_steps(&self) -> Vec<Step> {
        crate::mechanism::steps(&self.changes)
    }

    pub fn boot_steps(&self) -> Vec<Step> {
        self.boot.as_ref().map(boot_steps).unwrap_or_default()
    }

    /// Everything that outlasts a reboot, with the ledger last.
    pub fn stored_steps(&self) -> Vec<Step> {
        let ledger = (self.before != self.after).then(|| self.after.step(self.ledger_text.as_deref()));
        self.files.iter().cloned().chain(self.boot_steps()).chain(ledger).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.stored_steps().is_empty() && self.undoes.is_empty() && !self.is_locked
    }
}

pub fn boot_steps(update: &Update) -> Vec<Step> {
    Step::refreshing(update.files.iter().cloned().map(Step::File), update.refresh.clone().map(Refresh::Boot))
}
