//! The order of a rollout. A wave ends before the next begins.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::sharing::SharedValues;
use crate::playbook::desired::{Amount, Rollout};

/// Names of changes. Hosts share the names, and whole sets that are equal.
pub type ChangeNames = Arc<BTreeSet<Arc<str>>>;

pub fn change_names(names: impl IntoIterator<Item = String>) -> ChangeNames {
    static NAMES: SharedValues<str> = SharedValues::new();
    static SETS: SharedValues<BTreeSet<Arc<str>>> = SharedValues::new();
    SETS.share(BTreeSet::from_iter(names.into_iter().map(|name| NAMES.share(name))))
}

/// A host that has something to do.
#[derive(Clone, Debug, Default)]
pub struct Candidate {
    /// A link is reset, or the host reboots.
    pub disrupts: bool,
    /// An earlier run left it drained. It goes first, so that no neighbour is taken out of service beside it.
    pub is_drained: bool,
    /// Its value of each of the rollout's `per` variables. Hosts that lack one count as sharing a value.
    pub places: Vec<Option<String>>,
    /// Names for its changes, so that each can be tried on a canary first.
    pub changes: ChangeNames,
    /// The same with their values.
    pub values: ChangeNames,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Stage")]
pub enum WaveKind {
    /// The first hosts to get a change. If one fails or is lost, no other host starts.
    Canary,
    /// Hosts that nothing disrupts, in a rollout that gives no `batch`.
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

/// How many hosts may go first only to try a value, once each setting has been tried with some value.
const MOST_VALUE_CANARIES: usize = 4;
/// With no `batch`, a wave of live changes has at most this many hosts, or `WIDENING` times those changed before it.
const FIRST_STEP: usize = 8;
const WIDENING: usize = 4;

/// `fleet` is the number of hosts selected, which percentages are of. `proven` holds the changes and values that a
/// canary has already taken.
pub fn schedule(
    candidates: &[Candidate],
    rollout: &Rollout,
    fleet: usize,
    proven: &BTreeSet<Arc<str>>,
) -> Vec<Wave> {
    let packer = Packer { candidates, rollout };
    let mut waiting: Vec<usize> = (0..candidates.len()).collect();
    let mut waves = vec![];
    let is_paced =
        |host: &usize| (rollout.batches_all && !rollout.keeps_default_pace) || candidates[*host].disrupts;
    let given = |wave| if rollout.batches_all { rollout.batch_size(wave, fleet) } else { usize::MAX };
    let default =
        if rollout.keeps_default_pace { Rollout::default().batch_size(0, fleet) } else { usize::MAX };
    let paced_size = |wave| rollout.batch_size(wave, fleet).min(default);
    for canaries in pick_canaries(candidates, rollout.canary, fleet, proven) {
        waiting.retain(|host| !canaries.contains(host));
        let size = if canaries.iter().any(is_paced) { paced_size(0) } else { given(0) };
        waves.extend(packer.pack(&canaries, |_| size, WaveKind::Canary));
    }

    let changed = candidates.len() - waiting.len();
    let (paced, live): (Vec<_>, Vec<_>) = waiting.into_iter().partition(is_paced);
    let widened = |wave| {
        let step = |before: usize| before.saturating_mul(WIDENING).max(FIRST_STEP);
        step((0..wave).fold(changed, |before, _| before.saturating_add(step(before))))
    };
    // As in Ansible's `serial`, a list's first item is the first wave, if the canaries have filled it.
    let filled = usize::from(changed >= rollout.batch_size(0, fleet));
    waves.extend(packer.pack(&live, |wave| widened(wave).min(given(wave + filled)), WaveKind::Together));
    waves.extend(packer.pack(&paced, |wave| paced_size(wave + filled), WaveKind::Batch));
    waves
}

/// Picks canaries, `amount` at a time, until each change has been tried. A few more then try other values.
fn pick_canaries(
    candidates: &[Candidate],
    amount: Amount,
    fleet: usize,
    proven: &BTreeSet<Arc<str>>,
) -> Vec<Vec<usize>> {
    let (drained, mut waiting): (Vec<_>, Vec<_>) =
        (0..candidates.len()).partition(|&host| candidates[host].is_drained);
    let mut rounds = Vec::from_iter(drained.chunks(amount.of(fleet).max(1)).map(Vec::from));
    if matches!(amount, Amount::Hosts(0) | Amount::Percent(0)) {
        return rounds;
    }
    let mut takers = BTreeMap::<&Arc<str>, usize>::new();
    candidates.iter().flat_map(|host| &*host.values).for_each(|value| *takers.entry(value).or_default() += 1);
    let mut tried = BTreeSet::from_iter(proven);
    tried.extend(drained.iter().flat_map(|&host| candidates[host].changes.union(&candidates[host].values)));
    let mut value_canaries = 0;
    loop {
        // The hosts with the most untried changes go first, and of those the ones whose values the most hosts get.
        let worth = |host: usize, tried: &BTreeSet<&Arc<str>>| {
            let Candidate { changes, values, .. } = &candidates[host];
            let untried = values.iter().filter(|value| !tried.contains(value));
            (
                changes.iter().filter(|it| !tried.contains(it)).count(),
                untried.map(|it| takers[it]).sum::<usize>(),
            )
        };
        let mut round: Vec<usize> = vec![];
        let mut ranked = Vec::from_iter(waiting.iter().map(|&host| (Reverse(worth(host, &tried)), host)));
        ranked.retain(|(Reverse(worth), _)| *worth != (0, 0));
        ranked.sort_unstable();
        let Some(&(Reverse((changes, _)), _)) = ranked.first() else { return rounds };
        let mut size = amount.of(fleet).max(1);
        if changes == 0 {
            size = size.min(MOST_VALUE_CANARIES - value_canaries);
        }
        // Hosts that try something which the round does not try yet come before those that only repeat it.
        let mut repeats = vec![];
        for (_, host) in ranked {
            if round.len() == size {
                break;
            } else if worth(host, &tried) == (0, 0) {
                repeats.push(host);
            } else {
                tried.extend(candidates[host].changes.iter().chain(&*candidates[host].values));
                round.push(host);
            }
        }
        round.extend(repeats.into_iter().take(size - round.len()));
        if round.is_empty() {
            return rounds;
        }
        value_canaries += if changes == 0 { round.len() } else { 0 };
        waiting.retain(|host| !round.contains(host));
        rounds.push(round);
    }
}

struct Packer<'p> {
    candidates: &'p [Candidate],
    rollout: &'p Rollout,
}

impl Packer<'_> {
    /// Puts each host in the first wave that has room for it. `size` gives the most hosts for a wave's index.
    fn pack(&self, hosts: &[usize], size: impl Fn(usize) -> usize, stage: WaveKind) -> Vec<Wave> {
        struct Load<'c> {
            hosts: Vec<usize>,
            size: usize,
            places: BTreeMap<(usize, &'c Option<String>), usize>,
        }
        let (mut loads, mut full): (Vec<Load>, _) = (vec![], 0);
        for &host in hosts {
            let places = || self.candidates[host].places.iter().enumerate().zip(&self.rollout.per);
            let has_room = |load: &Load| {
                let is_below = |(place, (_, limit)): (_, &(String, usize))| {
                    load.places.get(&place).unwrap_or(&0) < limit
                };
                load.hosts.len() < load.size && places().all(is_below)
            };
            let wave = loads[full..].iter().position(has_room).map(|at| full + at).unwrap_or_else(|| {
                loads.push(Load { hosts: vec![], size: size(loads.len()), places: BTreeMap::new() });
                loads.len() - 1
            });
            loads[wave].hosts.push(host);
            places().for_each(|(place, _)| *loads[wave].places.entry(place).or_default() += 1);
            full += loads[full..].iter().take_while(|load| load.hosts.len() >= load.size).count();
        }
        loads.into_iter().map(|load| Wave { stage, hosts: load.hosts }).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn candidate() -> impl Strategy<Value = Candidate> {
        let place = || proptest::option::weighted(0.9, "[a-d]");
        (any::<bool>(), place(), place(), proptest::collection::btree_set("[x-z]", 1..3)).prop_map(
            |(disrupts, rack, room, changes)| Candidate {
                disrupts,
                places: vec![rack, room],
                changes: change_names(changes),
                ..Candidate::default()
            },
        )
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_schedule_breaks_a_limit_or_lets_a_change_pass_the_canary(
            candidates in proptest::collection::vec(candidate(), 0..60),
            batches_all: bool,
            (canary, batch, per_rack, per_room) in (1..4usize, 1..8usize, 1..3usize, 1..5usize),
        ) {
            let per = vec![("rack".into(), per_rack), ("room".into(), per_room)];
            let rollout = Rollout { canary: Amount::Hosts(canary), batch: Amount::Hosts(batch), batches_all, per, ..Rollout::default() };
            let waves = schedule(&candidates, &rollout, candidates.len(), &BTreeSet::new());

            let mut scheduled: Vec<_> = waves.iter().flat_map(|wave| wave.hosts.clone()).collect();
            scheduled.sort_unstable();
            prop_assert_eq!(scheduled, (0..candidates.len()).collect::<Vec<_>>());

            let mut tried = BTreeSet::new();
            for wave in &waves {
                let hosts = || wave.hosts.iter().map(|&host| &candidates[host]);
                prop_assert!(hosts().filter(|host| batches_all || host.disrupts).count() <= batch);
                for (variable, limit) in [per_rack, per_room].into_iter().enumerate() {
                    for host in hosts() {
                        let alike = hosts().filter(|other| other.places[variable] == host.places[variable]);
                        prop_assert!(alike.count() <= limit);
                    }
                }
                if wave.stage == WaveKind::Canary {
                    prop_assert!(wave.hosts.len() <= canary);
                    tried.extend(hosts().flat_map(|host| host.changes.iter().cloned()));
                } else {
                    prop_assert!(hosts().all(|host| host.changes.is_subset(&tried)));
                }
            }
        }
    }

    /// The sizes of the waves for hosts that change one setting, each to `value` of its index.
    fn sizes(hosts: usize, rollout: &Rollout, value: fn(usize) -> usize) -> Vec<usize> {
        let candidate = |host| Candidate {
            changes: change_names(["x".into()]),
            values: change_names([format!("x {}", value(host))]),
            ..Candidate::default()
        };
        let waves = schedule(&Vec::from_iter((0..hosts).map(candidate)), rollout, hosts, &BTreeSet::new());
        waves.iter().map(|wave| wave.hosts.len()).collect()
    }

    #[test]
    fn live_changes_widen_in_steps_unless_a_batch_is_given() {
        assert_eq!(sizes(9, &Rollout::default(), |_| 0), [1, 8]);
        assert_eq!(sizes(500, &Rollout::default(), |_| 0), [1, 8, 36, 180, 275]);
        let given = |leading: &[Amount], batch| Rollout {
            leading_batches: leading.into(),
            batch,
            batches_all: true,
            ..Rollout::default()
        };
        assert_eq!(sizes(6, &given(&[], Amount::Hosts(2)), |_| 0), [1, 2, 2, 1]);
        let serial = given(&[Amount::Hosts(1), Amount::Percent(10)], Amount::Percent(50));
        assert_eq!(sizes(20, &serial, |_| 0), [1, 2, 10, 7]);
        assert_eq!(sizes(20, &given(&[Amount::Hosts(5)], Amount::Percent(50)), |_| 0), [1, 5, 10, 4]);
    }

    #[test]
    fn another_playbooks_batch_does_not_loosen_the_default_pace() {
        let wide = Rollout { batch: Amount::Percent(100), batches_all: true, ..Rollout::default() };
        let both = Rollout::strictest([&Rollout::default(), &wide].into_iter(), 20);
        assert_eq!(sizes(20, &both, |_| 0), [1, 8, 11]);
        let reset = Candidate { disrupts: true, changes: change_names(["x".into()]), ..Candidate::default() };
        assert!(
            schedule(&vec![reset; 20], &both, 20, &BTreeSet::new()).iter().all(|wave| wave.hosts.len() <= 2)
        );
    }

    #[test]
    fn a_host_that_was_left_drained_goes_before_any_other() {
        let reset = Candidate { disrupts: true, changes: change_names(["x".into()]), ..Candidate::default() };
        let hosts = [reset.clone(), reset, Candidate { is_drained: true, ..Candidate::default() }];
        let waves = schedule(&hosts, &Rollout::default(), 3, &BTreeSet::new());
        assert_eq!(Vec::from_iter(waves.into_iter().map(|wave| wave.hosts)), [[2], [0], [1]]);
    }

    #[test]
    fn canaries_try_each_value_as_far_as_a_few_hosts_can() {
        assert_eq!(sizes(12, &Rollout::default(), |host| host % 3), [1, 1, 1, 9]);
        assert_eq!(sizes(20, &Rollout::default(), |host| host), [1, 1, 1, 1, 1, 15]);
        let three = Rollout { canary: Amount::Hosts(3), ..Rollout::default() };
        assert_eq!(sizes(12, &three, |host| host / 4), [3, 9]);
    }
}
