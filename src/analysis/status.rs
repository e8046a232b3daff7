//! A host's state against its own ledger. The ledger's claims are planned as if they were its playbooks.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret::mask_recorded;
use crate::mechanism::HostState;
use crate::mechanism::shared::persist::this_boot;
use crate::plan::drained::Drained;
use crate::plan::host_report::HostReport;
use crate::plan::records::history::{History, RunStatus};
use crate::plan::records::journal::{RunKind, Stamp};
use crate::plan::records::ledger::{Claim, Ledger};
use crate::plan::{FailedTrial, Goal, HostPlan, Operation, Row, RowKind, State, until_reboot};
use crate::playbook::desired::{Desired, Requirement, Rollout, Tuning};
use crate::script::probe::Snapshot;

/// The first of these that is true of a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HostCondition {
    Unreachable,
    /// Its records, or a setting, could not be read, or a run is changing it.
    Unknown,
    /// A setting that it owns is wrong, now or at the next boot.
    Drifted,
    /// Its settings hold, but it has orphans, a failed trial or replay, or was left drained.
    NeedsAttention,
    AwaitingReboot,
    InSync,
}

/// Why no playbook accounts for an owner's settings on a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Orphaned {
    /// None of the given playbooks has its name.
    Gone,
    /// Its playbook no longer selects the host.
    NotSelected,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Owner {
    pub playbook: String,
    /// How many settings it owns on the host.
    pub settings: usize,
    /// Only set if playbooks were given.
    pub orphaned: Option<Orphaned>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct LastRun {
    #[serde(flatten)]
    pub stamp: Stamp,
    pub outcome: RunStatus,
    /// Why it was undone.
    pub detail: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct HostStatus {
    pub name: String,
    /// Set if its settings could not be judged.
    #[serde(skip)]
    unread: Option<HostCondition>,
    /// Why it is unreachable or unknown, or why no apply could mend it.
    pub reasons: Vec<String>,
    /// The same without the host's own name and address, for a group of hosts.
    #[serde(skip)]
    pub common_reasons: Vec<String>,
    pub owners: Vec<Owner>,
    /// Each setting that it owns, and what else an apply would put right.
    pub settings: Vec<Arc<Row>>,
    pub reboot_required: bool,
    /// The last apply or rollback. Only root can read it.
    pub last_run: Option<LastRun>,
    pub failed_trial: Option<FailedTrial>,
    /// What the replay has failed to set in this boot.
    pub failed_replay: Vec<String>,
    /// The run that drained it and never undrained it.
    pub left_drained_by: Option<String>,
    /// kerntune's files hold settings that no playbook is known to own. `notes` names them.
    pub has_unowned_lines: bool,
    #[serde(skip)]
    pub lacks_root: bool,
    pub notes: Vec<String>,
}

/// The goal of keeping all that a ledger claims.
pub fn goal(ledger: &Ledger) -> Goal {
    let tuning = |claim: &Claim| {
        let Claim { section, label, setting, optional, .. } = claim.clone();
        let requirements = vec![Requirement { section, label, setting, origin: Default::default() }];
        Arc::new(Tuning { optional, overrides: true, requirements, ..Tuning::default() })
    };
    let desired = |owner| Desired {
        tunings: ledger.claims.of(owner).iter().map(tuning).collect(),
        ..Desired::nothing_of(owner)
    };
    Goal::new(Operation::Converge(ledger.claims.owners().map(desired).collect()), false, &Rollout::default())
}

impl HostStatus {
    pub fn unread(name: &str, why: &Refusal) -> Self {
        let condition = if why.code == ReasonCode::Unreachable {
            HostCondition::Unreachable
        } else {
            HostCondition::Unknown
        };
        let plan = HostPlan { blockers: vec![why.clone()], ..HostPlan::default() };
        Self { unread: Some(condition), notes: vec![], ..Self::of(name, plan, &Snapshot::default()) }
    }

    pub fn of(name: &str, mut plan: HostPlan, snapshot: &Snapshot) -> Self {
        let (host, claims) = (HostState::new(snapshot), std::mem::take(&mut plan.actions.before.claims));
        let is_claimed = |section: &str, name: &str| {
            claims.iter().any(|(_, it)| it.section == section && it.label == name)
        };
        let is_listed =
            |section: &str, name: &str| plan.rows.iter().any(|it| it.section == section && it.name == name);
        let lingering =
            until_reboot::rows(&host, |section, name| is_claimed(section, name) || is_listed(section, name));
        plan.rows.extend(lingering);
        plan.rows.iter_mut().for_each(|row| (row.source, row.tuning) = (None, None));
        let (has_unowned_lines, is_locked) = (plan.has_unowned_lines, plan.actions.is_locked);
        let HostReport {
            mut reasons,
            mut common_reasons,
            reason_codes,
            mut settings,
            mut notes,
            failed_trial,
            ..
        } = HostReport::of(name, String::new(), plan);

        let has_unread = reason_codes
            .iter()
            .chain(settings.iter().flat_map(|row| &row.reason_code))
            .copied()
            .any(ReasonCode::is_unread);
        for row in settings.extract_if(.., |row| matches!(row.kind, RowKind::Lock | RowKind::Upgrade)) {
            match row.kind {
                RowKind::Lock => [&mut reasons, &mut common_reasons]
                    .into_iter()
                    .for_each(|reasons| reasons.push(format!("{} has not ended", row.name))),
                _ => notes.extend(row.notes.iter().map(|note| format!("{}: {note}", row.name))),
            }
        }
        // A run in progress has changed values that the ledger does not have yet.
        if is_locked {
            (settings, notes) = (vec![], vec![]);
        }
        let history = History::read(snapshot);
        let lacks_root = history.as_ref().is_err_and(|why| why.code == ReasonCode::NeedsRoot);
        if lacks_root {
            notes.push("Only root can read its last run: add -b.".into());
        }
        let history = history.unwrap_or_default();
        notes.extend(history.damaged.iter().map(|run| format!("{}.", run.describe())));
        let owner =
            |name: &str| Owner { playbook: name.into(), settings: claims.of(name).len(), orphaned: None };
        Self {
            name: name.into(),
            unread: (has_unread || is_locked).then_some(HostCondition::Unknown),
            reasons,
            common_reasons,
            owners: claims.owners().map(owner).collect(),
            reboot_required: settings.iter().any(|row| row.state == State::AwaitingReboot),
            settings,
            last_run: last_run(&history),
            failed_trial,
            failed_replay: this_boot::replay_failures(&host).iter().map(|line| mask_recorded(line)).collect(),
            left_drained_by: Drained::read(snapshot).map(|drained| drained.run.into()),
            has_unowned_lines: has_unowned_lines && !is_locked,
            lacks_root,
            notes,
        }
    }

    pub fn condition(&self) -> HostCondition {
        let is_wrong = |row: &Arc<Row>| row.state.is_change() || row.state == State::Blocked;
        let needs_attention = self.failed_trial.is_some()
            || !self.failed_replay.is_empty()
            || self.left_drained_by.is_some()
            || self.has_unowned_lines
            || self.owners.iter().any(|owner| owner.orphaned.is_some());
        match self.unread {
            Some(condition) => condition,
            None if !self.reasons.is_empty() || self.settings.iter().any(is_wrong) => HostCondition::Drifted,
            None if needs_attention => HostCondition::NeedsAttention,
            None if self.reboot_required => HostCondition::AwaitingReboot,
            None => HostCondition::InSync,
        }
    }
}

fn last_run(history: &History) -> Option<LastRun> {
    let run =
        history.entries.iter().rfind(|run| matches!(run.stamp.kind, RunKind::Apply | RunKind::Rollback))?;
    let (outcome, detail) = RunStatus::of(run, history);
    let mut unreadable = history.damaged.iter().map(|damaged| &damaged.id).chain(&history.last_torn);
    let is_last = unreadable.all(|id| *id < run.stamp.id) && !history.has_gap_after(run);
    is_last.then(|| LastRun { stamp: run.stamp.clone(), outcome, detail })
}
