//! The order of a rollout. A wave ends before the next begins.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::playbook::desired::{Amount, Rollout};

/// A host that has something to do.
#[derive(Clone, Debug, Default)]
pub struct Candidate {
    /// A link is reset, or the host reboots.
    pub disrupts: bool,
    /// Its value of each of the rollout's `per` variables. Hosts that lack one count as sharing a value.
    pub places: Vec<Option<String>>,
    /// Names for its changes, so that each can be tried on a canary first.
    pub changes: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Stage")]
pub enum WaveKind {
    /// The first hosts to get a change. If one fails or is lost, no other host starts.
    Canary,
    /// Hosts that nothing disrupts.
    Together,
    Batch,
}

/// Hosts that a rollout changes at the same time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wave {
    pub stage: WaveKind,
    /// Indices of candidates.
    pub hosts: Vec<usize>,
}

impl Amount {
    pub fn of(self, fleet: usize) -> usize {
        match self {
            Self::Hosts(count) => count,
            Self::Percent(percent) => fleet.saturating_mul(percent) / 100,
        }
    }
}

/// `fleet` is the number of hosts selected, which percentages are of. `proven` holds the changes that a canary
/// has already taken.
pub fn schedule(
    candidates: &[Candidate],
    rollout: &Rollout,
    fleet: usize,
    proven: &BTreeSet<String>,
) -> Vec<Wave> {
    let batch = rollout.batch.of(fleet).max(1);
    let canaries = match rollout.canary {
        Amount::Hosts(0) | Amount::Percent(0) => 0,
        amount => amount.of(fleet).max(1),
    };
    let mut waiting: Vec<usize> = (0..candidates.len()).collect();
    let mut waves = vec![];
    let mut tried = proven.clone();
    loop {
        let mut untried = waiting.clone();
        untried.retain(|&host| !candidates[host].changes.is_subset(&tried));
        // Start with the hosts that have the most untried changes, so that fewer canaries are needed.
        untried.sort_by_cached_key(|&host| {
            std::cmp::Reverse(candidates[host].changes.difference(&tried).count())
        });
        untried.truncate(canaries);
        if untried.is_empty() {
            break;
        }
        tried.extend(untried.iter().flat_map(|&host| candidates[host].changes.iter().cloned()));
        waiting.retain(|host| !untried.contains(host));
        waves.extend(pack(&untried, candidates, rollout, batch, WaveKind::Canary));
    }
    let (disruptive, quiet): (Vec<_>, Vec<_>) =
        waiting.into_iter().partition(|&host| candidates[host].disrupts);
    waves.extend(pack(&quiet, candidates, rollout, batch, WaveKind::Together));
    waves.extend(pack(&disruptive, candidates, rollout, batch, WaveKind::Batch));
    waves
}

/// Puts each host in the first wave that has room for it.
fn pack(
    hosts: &[usize],
    candidates: &[Candidate],
    rollout: &Rollout,
    batch: usize,
    stage: WaveKind,
) -> Vec<Wave> {
    #[derive(Default)]
    struct Load<'c> {
        hosts: Vec<usize>,
        disrupted: usize,
        places: BTreeMap<(usize, &'c Option<String>), usize>,
    }
    let mut loads: Vec<Load> = vec![];
    for &host in hosts {
        let candidate = &candidates[host];
        let places = || candidate.places.iter().enumerate().zip(&rollout.per);
        let has_room = |load: &Load| {
            let is_below =
                |(place, (_, limit)): (_, &(String, usize))| load.places.get(&place).unwrap_or(&0) < limit;
            !candidate.disrupts || (load.disrupted < batch && places().all(is_below))
        };
        let wave = loads.iter().position(has_room).unwrap_or_else(|| {
            loads.push(Load::default());
            loads.len() - 1
        });
        loads[wave].hosts.push(host);
        if candidate.disrupts {
            loads[wave].disrupted += 1;
            places().for_each(|(place, _)| *loads[wave].places.entry(place).or_default() += 1);
        }
    }
    loads.into_iter().map(|load| Wave { stage, hosts: load.hosts }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn candidate() -> impl Strategy<Value = Candidate> {
        let place = || proptest::option::weighted(0.9, "[a-d]");
        (any::<bool>(), place(), place(), proptest::collection::btree_set("[x-z]", 1..3)).prop_map(
            |(disrupts, rack, room, changes)| Candidate { disrupts, places: vec![rack, room], changes },
        )
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_schedule_breaks_a_limit_or_lets_a_change_pass_the_canary(
            candidates in proptest::collection::vec(candidate(), 0..60),
            (canary, batch, per_rack, per_room) in (1..4usize, 1..8usize, 1..3usize, 1..5usize),
        ) {
            let per = vec![("rack".into(), per_rack), ("room".into(), per_room)];
            let rollout = Rollout { canary: Amount::Hosts(canary), batch: Amount::Hosts(batch), per, ..Rollout::default() };
            let waves = schedule(&candidates, &rollout, candidates.len(), &BTreeSet::new());

            let mut scheduled: Vec<_> = waves.iter().flat_map(|wave| wave.hosts.clone()).collect();
            scheduled.sort_unstable();
            prop_assert_eq!(scheduled, (0..candidates.len()).collect::<Vec<_>>());

            let mut tried = BTreeSet::new();
            for wave in &waves {
                let hosts = || wave.hosts.iter().map(|&host| &candidates[host]);
                let disrupted: Vec<_> = hosts().filter(|host| host.disrupts).collect();
                prop_assert!(disrupted.len() <= batch);
                for (variable, limit) in [per_rack, per_room].into_iter().enumerate() {
                    for host in &disrupted {
                        let alike = disrupted.iter().filter(|other| other.places[variable] == host.places[variable]);
                        prop_assert!(alike.count() <= limit);
                    }
                }
                if wave.stage == WaveKind::Canary {
                    prop_assert!(wave.hosts.len() <= canary);
                    tried.extend(hosts().flat_map(|host| host.changes.clone()));
                } else {
                    prop_assert!(hosts().all(|host| host.changes.is_subset(&tried)));
                }
            }
            prop_assert!(waves.iter().filter(|wave| wave.stage == WaveKind::Together).count() <= 1);
        }
    }
}
