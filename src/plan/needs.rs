//! What must be read from a host before it can be planned.

use super::records::journal::History;
use super::records::ledger::{self, Ledger};
use super::{Goal, Operation};
use crate::facts::{self, FactsUsed};
use crate::mechanism::kconfig;
use crate::mechanism::want::Setting;
use crate::mechanism::{self, HostState, Knob, kernel_file, persist};
use crate::script::probe::{Query, Snapshot};
use crate::script::step::OWED;
use crate::script::step::run::{HOLDER, SEQUENCE};

/// What every plan reads.
pub fn basics() -> Vec<Query> {
    let records = [ledger::PATH, HOLDER, SEQUENCE, &format!("{OWED}*")].map(Query::read);
    [HostState::queries(), facts::queries(&FactsUsed::default()), persist::queries(), records.into()].concat()
}

/// Everything that planning `goal` reads, as far as `snapshot` lets that be known. Once the basics are in
/// the snapshot the list is complete, so two round trips always do.
pub fn needs(goal: &Goal, snapshot: &Snapshot) -> Vec<Query> {
    let mut queries = basics();
    let ledger = snapshot.value(ledger::PATH).and_then(|text| Ledger::parse(text).ok()).unwrap_or_default();
    let mut settings: Vec<&Setting> = ledger.claims.iter().map(|(_, claim)| &claim.setting).collect();
    settings.extend(
        ledger.staged.iter().flat_map(|staged| staged.booted.iter()).map(|(_, claim)| &claim.setting),
    );
    let mut knobs: Vec<&Knob> = ledger.originals.iter().map(|original| &original.knob).collect();
    let history =
        matches!(goal.operation, Operation::Rollback(_)).then(|| History::read(snapshot).ok()).flatten();
    match &goal.operation {
        Operation::Converge(desired) => {
            settings.extend(
                desired
                    .tunings
                    .iter()
                    .flat_map(|tuning| &tuning.requirements)
                    .map(|requirement| &requirement.setting),
            );
            let expects = desired.tunings.iter().flat_map(|tuning| &tuning.expects);
            queries.extend(expects.map(|expect| Query::read(&expect.file)));
        }
        Operation::Rollback(_) => queries.push(History::query()),
    }
    for run in history.iter().flat_map(History::in_force) {
        settings
            .extend(run.claims_before.iter().chain(run.claims_after.iter()).map(|(_, claim)| &claim.setting));
        knobs.extend(run.changes.iter().map(|change| &change.knob));
    }

    settings.sort();
    settings.dedup();
    for setting in &settings {
        queries.extend(for_setting(setting, snapshot));
    }
    // A knob that a setting selects is read with it, and naming each of 1,024 CPUs again would be dear.
    let host = HostState::new(snapshot);
    let selected: std::collections::BTreeSet<_> = ledger
        .claims
        .iter()
        .flat_map(|(_, claim)| mechanism::resolve(&claim.setting, &host).unwrap_or_default())
        .map(|instance| instance.knob)
        .collect();
    let patterns: Vec<_> = settings.iter().filter_map(|setting| file_pattern(setting)).collect();
    knobs.retain(|knob| match knob {
        Knob::File(path) => !patterns.iter().any(|pattern| crate::base::glob::matches_path(pattern, path)),
        Knob::Nic { .. } | Knob::Steering { .. } => !selected.contains(knob),
    });
    queries.extend(knobs.into_iter().flat_map(Knob::queries));
    queries
}

fn file_pattern(setting: &Setting) -> Option<String> {
    match setting {
        Setting::Sysctl { path, .. } => Some(kernel_file::sysctl_path(path)),
        Setting::File(rule) => Some(rule.pattern.clone()),
        _ => None,
    }
}

fn for_setting(setting: &Setting, snapshot: &Snapshot) -> Vec<Query> {
    match setting {
        Setting::Boot(_) => HostState::boot_queries(),
        Setting::Kconfig { option, value } => {
            let equivalents = kconfig::possible_equivalents(option, value);
            equivalents
                .iter()
                .flat_map(|setting| mechanism::queries(setting, snapshot))
                .chain(HostState::boot_queries())
                .collect()
        }
        _ => {
            let missing =
                file_pattern(setting).filter(|path| snapshot.paths(path).is_ok_and(|paths| paths.is_empty()));
            let neighbours = missing
                .filter(|path| !crate::base::glob::is_pattern(path))
                .map(|path| kernel_file::neighbour_query(&path));
            mechanism::queries(setting, snapshot).into_iter().chain(neighbours).collect()
        }
    }
}
