//! What must be read from a host before it can be planned.

use std::collections::BTreeSet;

use super::goal::{Goal, Operation, RollbackScope};
use super::records::history::{self, History};
use super::records::ledger::{self, Ledger};
use super::records::recovery;
use super::{boot_trial, superseded, until_reboot};
use crate::base::glob;
use crate::boot::DROP_IN;
use crate::facts::{self, FactsUsed};
use crate::mechanism::shared::boot_setters::suspects;
use crate::mechanism::shared::{conflict, persist};
use crate::mechanism::{HostState, Knob, MECHANISMS, Setting};
use crate::playbook::desired::Desired;
use crate::script::probe::{Query, Snapshot};
use crate::script::step::PENDING_REFRESH;
use crate::script::step::presence::Presence;
use crate::script::step::run::{DRAINED, HOLDER, SEQUENCE};
use crate::script::step::waiting::{JUDGE_LINK, TRIAL_HOME, TRIAL_STATE, WITHDRAWN};
use crate::side_effects::forecast;

/// What every plan reads.
pub fn basics() -> Vec<Query> {
    let records = [
        ledger::PATH,
        HOLDER,
        SEQUENCE,
        TRIAL_STATE,
        WITHDRAWN,
        DRAINED,
        DROP_IN,
        until_reboot::PATH,
        &format!("{PENDING_REFRESH}*"),
    ]
    .map(Query::read);
    let trial = [TRIAL_HOME, JUDGE_LINK].map(Query::list);
    [
        HostState::queries(),
        facts::queries(&FactsUsed::default()),
        persist::queries(),
        records.into(),
        trial.into(),
        vec![history::count_query(), Presence::query()],
    ]
    .concat()
}

/// What a saved snapshot holds: enough to plan any playbook, and all that `diff` compares.
pub fn everything() -> Vec<Query> {
    let mechanisms = MECHANISMS.iter().flat_map(|mechanism| (mechanism.snapshot_queries)());
    basics()
        .into_iter()
        .chain(facts::queries(&FactsUsed::everything()))
        .chain(mechanisms)
        .chain(forecast::snapshot_queries())
        .collect()
}

/// What checking a run reads: `needs`, less the search for suspects, which is slow and decides nothing.
pub fn to_verify(goal: &Goal, snapshot: &Snapshot) -> Vec<Query> {
    let search = suspects::query();
    needs(goal, snapshot).into_iter().filter(|query| *query != search).collect()
}

/// An empty snapshot, for a plan that has been shown already: reading into it leaves the search for suspects out.
pub fn without_suspects() -> Snapshot {
    let mut snapshot = Snapshot::default();
    snapshot.mark_answered(&suspects::query());
    snapshot
}

/// The most rounds of reading: the basics, the journals or a ledger's copy, and what those name.
pub const MOST_ROUNDS: usize = 3;

/// Whether `needs` may name more once its queries are answered, even though the basics were known.
pub fn reads_records(queries: &[Query]) -> bool {
    queries.contains(&History::query())
}

/// The runs whose journals a rollback reads.
fn journals<'h>(scope: &'h RollbackScope, history: &'h History) -> Vec<&'h str> {
    let RollbackScope::Run(id) = scope else {
        return scope
            .runs(history)
            .filter(|run| run.ending.is_failed_undo())
            .map(|run| run.stamp.id.as_str())
            .collect();
    };
    let runs =
        scope.runs(history).flat_map(|run| [run].into_iter().chain(superseded::newer_runs(id, history)));
    runs.map(|run| run.stamp.id.as_str()).collect()
}

/// Everything that planning `goal` reads, as far as `snapshot` lets that be known. Once the basics are in the
/// snapshot the list is complete, unless it `reads_records`.
pub fn needs(goal: &Goal, snapshot: &Snapshot) -> Vec<Query> {
    let mut queries = basics();
    let host = HostState::new(snapshot);
    let ledger = Ledger::read(&host);
    queries.extend(recovery::queries(&ledger, snapshot));
    queries.extend(History::sequence_query(snapshot));
    let ledger = ledger.unwrap_or_default();
    let mut settings: Vec<&Setting> = ledger.claims.iter().map(|(_, claim)| &claim.setting).collect();
    let (booted, withdrawn) =
        (ledger.booted_claims(), boot_trial::withdrawn_claims(&host).unwrap_or_default());
    settings.extend(booted.iter().chain(withdrawn.iter()).map(|(_, claim)| &claim.setting));
    let mut knobs: Vec<&Knob> = ledger.originals.iter().map(|original| &original.knob).collect();
    let mut moved = Vec::from_iter(&ledger.side_effects.moved);
    let (mut wanted, mut is_releasing, mut runs) = (BTreeSet::new(), true, vec![]);
    match &goal.operation {
        Operation::Converge(playbooks) => {
            wanted.extend(playbooks.iter().flat_map(Desired::requirements).map(|it| &it.setting));
            settings.extend(&wanted);
            let mut claims = goal.operation.owners().flat_map(|owner| ledger.claims.of(owner));
            is_releasing = claims.any(|claim| !wanted.contains(&claim.setting));
            let tunings = playbooks.iter().flat_map(|desired| &desired.tunings);
            queries
                .extend(tunings.flat_map(|tuning| &tuning.expects).map(|expect| Query::read(&expect.file)));
        }
        Operation::Rollback(scope) => {
            queries.push(History::query());
            let history = History::read(snapshot).unwrap_or_default();
            for id in journals(scope, &history) {
                queries.push(History::journal_query(id));
                runs.extend(History::journal(id, snapshot));
            }
        }
    }
    for run in &runs {
        settings.extend(run.changed_claims().map(|(_, claim)| &claim.setting));
        knobs.extend(run.changes.iter().map(|change| &change.knob));
        moved.extend(&run.side_effects.moved);
    }

    settings.sort();
    settings.dedup();
    queries.extend(settings.iter().flat_map(|setting| setting.queries(snapshot)));
    if wanted
        .iter()
        .any(|setting| matches!(setting, Setting::Boot(_) | Setting::Kconfig(_) | Setting::Isolation(_)))
    {
        queries.extend(host.next_kernel_queries());
    }
    // Skip knobs that a setting already reads; otherwise the probe would list one path for each CPU.
    let resolved =
        ledger.claims.iter().flat_map(|(_, claim)| claim.setting.resolve(&host).unwrap_or_default());
    let selected: BTreeSet<_> = resolved.map(|resolved| resolved.knob).collect();
    let mut patterns: Vec<_> = settings.iter().map(|setting| conflict::subject(setting)).collect();
    patterns.retain(|subject| glob::is_pattern(subject));
    let has_pattern = |name: String| patterns.iter().any(|pattern| glob::matches_path(pattern, &name));
    knobs.retain(|knob| !selected.contains(knob) && !has_pattern(knob.to_string()));
    queries.extend(knobs.iter().flat_map(|knob| knob.queries()));

    // Side effects matter only for what may change, and reading them for the rest would cost each plan a round trip.
    is_releasing |= !knobs.is_empty();
    let changing = settings.iter().filter(|setting| is_releasing || wanted.contains(*setting));
    queries.extend(changing.flat_map(|setting| forecast::queries(&conflict::subject(setting))));
    queries.extend(moved.into_iter().filter(|_| is_releasing).flat_map(|moved| moved.neighbour.queries()));
    queries
}
