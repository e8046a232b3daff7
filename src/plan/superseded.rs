//! Refuses to take back a run whose settings a newer run has changed, since the newer one's rollback would bring
//! them back.

use std::collections::BTreeSet;

use super::builder::PlanBuilder;
use super::records::history::{History, RecordedRun};
use super::records::journal::Header;
use super::records::ledger::Claim;
use super::records::retention::KEPT_RUNS;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::{HostState, Knob};

/// The runs in force whose journals are compared with that of `run`, newest first.
pub fn newer_runs<'h>(run: &str, history: &'h History) -> impl Iterator<Item = &'h RecordedRun> {
    let sequence = history.find(run).map_or(u64::MAX, |run| run.sequence);
    history.in_force().rev().take_while(move |newer| newer.sequence > sequence).take(KEPT_RUNS)
}

fn knobs_of(claim: &Claim, host: &HostState) -> impl Iterator<Item = Knob> + use<> {
    claim.setting.resolve(host).unwrap_or_default().into_iter().map(|resolved| resolved.id)
}

pub fn refuse(run: &Header, history: &History, builder: &PlanBuilder) -> Result<(), Refusal> {
    let host = builder.host;
    let claims = Vec::from_iter(run.changed_claims().map(|(_, claim)| claim));
    let mut knobs = BTreeSet::from_iter(run.changes.iter().map(|change| change.knob.identity(host)));
    knobs.extend(claims.iter().flat_map(|claim| knobs_of(claim, host)));
    let is_same_subject = |other: &Claim| {
        let other = other.setting.demand();
        claims
            .iter()
            .map(|claim| claim.setting.demand())
            .any(|it| it.subject == other.subject && it.devices == other.devices)
    };
    let superseded = |by: String, what: &str, way_out: String| {
        Err(ReasonCode::Overtaken.because(format!("{by} has changed {what} since. {way_out}")))
    };
    let whole_playbook = "`--playbook NAME` takes back all that a playbook owns";

    for newer in newer_runs(&run.run.id, history) {
        let Ok(header) = History::journal(&newer.stamp.id, host.snapshot) else { continue };
        let standing = Vec::from_iter(history.standing_playbooks(newer));
        let is_whole = standing.len() == newer.stamp.playbooks().count();
        let changed = header.changed_claims().filter(|(owner, _)| is_whole || standing.contains(owner));
        let mut claims = changed.map(|(_, claim)| claim);
        let claim = claims
            .find(|claim| is_same_subject(claim) || knobs_of(claim, host).any(|it| knobs.contains(&it)));
        let mut moved = header.changes.iter().map(|change| &change.knob).filter(|_| is_whole);
        let knob = moved.find(|knob| knobs.contains(&knob.identity(host)));
        if let Some(what) = claim.map(|claim| claim.label.clone()).or(knob.map(Knob::to_string)) {
            let way_out =
                format!("Take that back first, with `--run {}`; or {whole_playbook}", newer.stamp.id);
            return superseded(format!("the newer {}", newer.stamp.describe()) + ",", &what, way_out);
        }
    }
    // The newer run's journal may be pruned or damaged, and then only the ledger shows its work.
    let is_unknown = |(owner, claim): &(&str, &Claim)| {
        let mut known = run.claims_before.of(owner).iter().chain(run.claims_after.of(owner));
        known.all(|it| it.setting != claim.setting) && is_same_subject(claim)
    };
    match builder.before.claims.iter().find(is_unknown) {
        Some((owner, claim)) => {
            superseded(format!("a newer run of {owner}"), &claim.label, whole_playbook.into())
        }
        None => Ok(()),
    }
}
