//! A plan while it is being made.

use std::collections::BTreeMap;

use super::drain_of_runs::DrainOfRuns;
use super::goal::{Goal, Operation, RollbackScope};
use super::records::ledger::{Claim, Claims, Ledger, Original, RefusedWrite};
use super::row::{Row, State};
use crate::base::diagnostic::Diagnostic;
use crate::base::refusal::ReasonCode;
use crate::boot::Cmdline;
use crate::mechanism::shared::knob::common_value;
use crate::mechanism::{Change, HostState, Knob, Resolved};
use crate::side_effects::SideEffects;

/// A claim in the ledger, at a knob that it selects today.
pub struct Owned<'a> {
    pub owner: &'a str,
    pub claim: &'a Claim,
    pub resolved: Resolved,
}

/// Who owns each knob, by its identity. Of one playbook's claims, the last wins.
pub fn ownership<'a>(claims: &'a Claims, host: &HostState) -> BTreeMap<Knob, Vec<Owned<'a>>> {
    let mut owned = BTreeMap::<_, Vec<Owned>>::new();
    for (owner, claim) in claims.iter() {
        for resolved in claim.setting.resolve(host).unwrap_or_default() {
            let holders = owned.entry(resolved.id.clone()).or_default();
            holders.retain(|earlier| earlier.owner != owner);
            holders.push(Owned { owner, claim, resolved });
        }
    }
    for holders in owned.values_mut().filter(|holders| holders.len() > 1) {
        if let Some(value) = common_value(&Vec::from_iter(holders.iter().map(|holder| &holder.resolved))) {
            holders.iter_mut().for_each(|holder| holder.resolved.target.clone_from(&value));
        }
    }
    owned
}

/// The state that the planner's stages share.
pub struct PlanBuilder<'a, 's> {
    pub host: &'a HostState<'s>,
    pub before: &'a Ledger,
    pub owned: BTreeMap<Knob, Vec<Owned<'a>>>,
    pub goal: &'a Goal,
    /// A new command line goes straight into the default entry, whatever the risk.
    pub stores_directly: bool,
    /// The line that the next boot gets, or that this one is being judged on, in place of the default entry's.
    pub line_on_trial: Option<Cmdline>,
    /// A rollback leaves alone what someone else has changed since.
    pub is_rollback: bool,
    pub claims: Claims,
    pub originals: Vec<Original>,
    pub changes: Vec<Change>,
    pub conflicts: Vec<Diagnostic>,
    pub undoes: Vec<String>,
    pub drain_of_runs: DrainOfRuns,
    /// The one run that a rollback takes back made claims that the ledger does not have.
    pub lacks_claims_of_run: bool,
    pub notes: Vec<String>,
    pub has_unowned_lines: bool,
    /// The side effects of the one run that a rollback takes back.
    pub undone_effects: SideEffects,
    pub refused: Vec<RefusedWrite>,
    /// The ledger's, and those of the failed undos that a rollback takes up.
    pub unrestored: Vec<Change>,
    /// What failed undos have left, and this rollback cannot restore.
    pub left_by_undos: Vec<String>,
    /// Each row with its position in the playbook.
    pub rows: Vec<(usize, Row)>,
}

/// The position of a row that belongs to no line of the playbook, and so comes last.
pub const LAST: usize = usize::MAX;

impl<'a, 's> PlanBuilder<'a, 's> {
    pub fn new(host: &'a HostState<'s>, before: &'a Ledger, goal: &'a Goal) -> Self {
        Self {
            host,
            before,
            owned: ownership(&before.claims, host),
            goal,
            stores_directly: false,
            line_on_trial: None,
            is_rollback: matches!(goal.operation, Operation::Rollback(_)),
            claims: before.claims.clone(),
            originals: before.originals.clone(),
            changes: vec![],
            conflicts: vec![],
            undoes: vec![],
            drain_of_runs: DrainOfRuns::HadNone,
            lacks_claims_of_run: false,
            notes: vec![],
            has_unowned_lines: false,
            undone_effects: SideEffects::default(),
            refused: before.refused.clone(),
            unrestored: before.unrestored.clone(),
            left_by_undos: vec![],
            rows: vec![],
        }
    }

    pub fn add(&mut self, position: usize, rows: impl IntoIterator<Item = Row>) {
        self.rows.extend(rows.into_iter().map(|row| (position, row)));
    }

    /// Whether the run decides this playbook's claims anew.
    pub fn applies(&self, owner: &str) -> bool {
        self.goal.operation.owners().any(|name| name == owner)
    }

    /// A host on which a rollback has nothing to take back is left as it is.
    pub fn is_idle_rollback(&self) -> bool {
        self.is_rollback
            && self.undoes.is_empty()
            && self.changes.is_empty()
            && self.claims == self.before.claims
    }

    pub fn takes_back_one_run(&self) -> bool {
        matches!(self.goal.operation, Operation::Rollback(RollbackScope::Run(_)))
    }

    /// The claims in `claims` that the run is about: its playbooks', or all in a rollback.
    pub fn at_stake<'c>(&self, claims: &'c Claims) -> impl Iterator<Item = &'c Claim> {
        claims.iter().filter(|(owner, _)| self.is_rollback || self.applies(owner)).map(|(_, claim)| claim)
    }

    /// The claim whose value a knob gets: the last one that selects it.
    pub fn last_owner(&self, knob: &Knob) -> Option<&Owned<'a>> {
        self.owned.get(&knob.identity(self.host))?.last()
    }

    /// Blocks optional settings that are owned and could not be read. Skipping one would give it up, and a failed
    /// read is no reason for that.
    pub fn block_unreadable_claims(&mut self) {
        let claims = Vec::from_iter(self.at_stake(&self.before.claims));
        for (_, row) in self.rows.iter_mut().filter(|(_, row)| row.state == State::Skipped) {
            let is_owned = claims.iter().any(|claim| claim.section == row.section && claim.label == row.name);
            if is_owned && matches!(row.reason_code, Some(ReasonCode::Unreadable | ReasonCode::Bootloader)) {
                row.state = State::Blocked;
            }
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.rows.iter().any(|(_, row)| row.state == State::Blocked)
    }
}
