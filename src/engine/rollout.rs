//! Takes a fleet through its waves, within one budget of failures.

use std::collections::{BTreeSet, VecDeque};
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::ScopedJoinHandle;

use super::canary_hold::CanaryHold;
use super::converge::converge;
use super::planning::{Approval, QueuedHost};
use super::soak::{Participant, Soak};
use super::{Engine, Event, parallel};
use crate::base::refusal::ReasonCode;
use crate::plan::outcome::{HostResult, Outcome};
use crate::plan::records::journal::Stamp;
use crate::plan::waves::{Candidate, Wave, WaveKind, schedule};
use crate::playbook::desired::Rollout;

/// A soaking host takes a thread, so a larger wave soaks in parts.
const MOST_SOAKING: usize = 2000;

/// A host whose plan has been shown and approved.
pub struct Approved<'e> {
    pub queued: QueuedHost<'e>,
    pub plan: Approval,
    pub candidate: Candidate,
}

/// `fleet` is the number of hosts selected. The results keep the hosts' order.
pub fn roll_out<'e>(
    engine: &'e Engine,
    hosts: Vec<Approved<'e>>,
    rollout: &Rollout,
    fleet: usize,
    stamp: &Stamp,
) -> Vec<HostResult> {
    engine.tell(Event::Begin { title: "Applying", hosts: hosts.len() });
    let candidates: Vec<_> = hosts.iter().map(|host| host.candidate.clone()).collect();
    let names: Vec<_> = hosts.iter().map(|host| host.queued.machine.host.name.as_str()).collect();
    let machines: Vec<_> = hosts.iter().map(|host| host.queued.machine).collect();
    let playbooks = BTreeSet::from_iter(hosts.iter().flat_map(|host| host.plan.goal.operation.owners()));
    let mut hold = CanaryHold::new(engine, &stamp.id, playbooks.into_iter().map(String::from).collect());
    // One host is held by its lock alone.
    let may_begin = |wave: &[usize]| machines.len() < 2 || hold.renew(machines[wave[0]]);
    let hosts: Vec<_> = hosts.into_iter().map(|host| std::sync::Mutex::new(Some(host))).collect();
    let work = |index: usize, soak: Option<&Participant>| {
        let Approved { queued, plan, .. } = hosts[index].lock().ok()?.take()?;
        let result = converge(engine, queued, &plan, (stamp, rollout), soak);
        engine.tell(Event::Done {
            host: result.name.clone(),
            ending: Some(result.outcome.words_for(stamp.kind).into()),
            has_failed: !result.outcome.is_success(),
        });
        Some(result)
    };
    // A soaking host keeps its connection, and needs a second one for the check.
    let most_soaking =
        (engine.dialer.max_connections().saturating_sub(engine.forks) / 2).clamp(1, MOST_SOAKING);
    let pace = Pace { candidates: &candidates, rollout, fleet, forks: engine.forks, most_soaking };
    let results = pace.run(|| engine.is_interrupted(), may_begin, work);
    engine.clear_progress();
    let named = |(result, name): (Result<HostResult, &str>, &str)| {
        result.unwrap_or_else(|why| HostResult::new(name, Outcome::NotStarted, vec![why.into()]))
    };
    results.into_iter().zip(names).map(named).collect()
}

/// Gives each item a thread of its own, for work that waits for the other items.
fn all_at_once<I: Send, T: Send>(items: Vec<I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(items.into_iter().map(|item| scope.spawn(|| work(item))));
        let join = |thread: ScopedJoinHandle<T>| thread.join().unwrap_or_else(|panic| resume_unwind(panic));
        threads.into_iter().map(join).collect()
    })
}

struct Pace<'a> {
    candidates: &'a [Candidate],
    rollout: &'a Rollout,
    fleet: usize,
    forks: usize,
    most_soaking: usize,
}

impl Pace<'_> {
    /// For each host its result, or why it was not started.
    fn run(
        &self,
        is_interrupted: impl Fn() -> bool + Sync,
        mut may_begin: impl FnMut(&[usize]) -> bool,
        work: impl Fn(usize, Option<&Participant>) -> Option<HostResult> + Sync,
    ) -> Vec<Result<HostResult, &'static str>> {
        let budget = self.rollout.max_failures.of(self.fleet);
        let failures = AtomicUsize::new(0);
        let mut results: Vec<_> = self.candidates.iter().map(|_| Err("")).collect();
        let (mut proven, mut down) = (BTreeSet::new(), vec![]);
        let mut waves = self.waves((0..self.candidates.len()).collect(), &proven);
        while let Some(Wave { stage, hosts }) = waves.pop_front() {
            let is_stopped = is_interrupted() || failures.load(Ordering::SeqCst) > budget;
            if !is_stopped && !may_begin(&hosts) {
                let rest = hosts.iter().chain(waves.iter().flat_map(|wave| &wave.hosts));
                rest.for_each(|&host| results[host] = Err("another run has taken a canary"));
                break;
            }
            let mut disrupted = down.clone();
            let admitted = hosts.iter().map(|&host| (host, self.admit(host, &mut disrupted))).collect();
            let soak = self.rollout.soak.map(|time| Soak::new(time, hosts.len(), self.forks));
            let start = |(host, has_room): (usize, bool), soak: Option<&Participant>| {
                if is_interrupted() {
                    return Err("the run was interrupted");
                } else if failures.load(Ordering::SeqCst) > budget {
                    return Err("more hosts failed than max_failures allows");
                } else if !has_room {
                    return Err("a host that failed is still down, and `per` allows no more");
                }
                let result = work(host, soak).ok_or("it was scheduled twice")?;
                failures.fetch_add(result.outcome.is_failure().into(), Ordering::SeqCst);
                Ok(result)
            };
            let ended = match &soak {
                Some(soak) => all_at_once(admitted, |host| start(host, Some(&soak.join()))),
                None => parallel(admitted, self.forks, |host| start(host, None)),
            };
            let (mut has_failure, mut has_untouched, mut is_contested) = (false, false, false);
            for (host, result) in hosts.into_iter().zip(ended) {
                let outcome = result.as_ref().map_or(Outcome::NotStarted, |result| result.outcome);
                let mut codes = result.iter().flat_map(|result| &result.reason_codes);
                is_contested |= codes.any(|code| matches!(code, ReasonCode::Locked | ReasonCode::Overtaken));
                results[host] = result;
                has_failure |= outcome.is_failure();
                has_untouched |= matches!(outcome, Outcome::Blocked | Outcome::Unreachable);
                if outcome.is_success() {
                    proven
                        .extend(self.candidates[host].changes.union(&self.candidates[host].values).cloned());
                } else if outcome >= Outcome::Failed {
                    down.push(host);
                }
            }
            let stop = match stage {
                _ if is_interrupted() => Some("the run was interrupted"),
                _ if soak.is_some_and(|soak| soak.has_failed()) => Some("an earlier wave failed its soak"),
                WaveKind::Canary if has_failure => Some("a canary failed"),
                WaveKind::Canary if is_contested => Some("another run has taken a canary"),
                _ => None,
            };
            if let Some(why) = stop {
                waves.iter().flat_map(|wave| &wave.hosts).for_each(|&host| results[host] = Err(why));
                break;
            } else if stage == WaveKind::Canary && has_untouched {
                // A canary that was never changed has proved nothing, so another takes its place.
                waves = self.waves(waves.into_iter().flat_map(|wave| wave.hosts).collect(), &proven);
            }
        }
        results
    }

    fn waves(&self, hosts: Vec<usize>, proven: &BTreeSet<std::sync::Arc<str>>) -> VecDeque<Wave> {
        let candidates: Vec<_> = hosts.iter().map(|&host| self.candidates[host].clone()).collect();
        let waves = schedule(&candidates, self.rollout, self.fleet, proven).into_iter();
        let most = if self.rollout.soak.is_some() { self.most_soaking } else { usize::MAX };
        let parts = |wave: Wave| {
            let part = |part: &[usize]| Wave {
                stage: wave.stage,
                hosts: part.iter().map(|&at| hosts[at]).collect(),
            };
            Vec::from_iter(wave.hosts.chunks(most).map(part))
        };
        waves.flat_map(parts).collect()
    }

    /// Whether `per` allows changing this host too. Hosts that failed and are still down count against the limit.
    fn admit(&self, host: usize, disrupted: &mut Vec<usize>) -> bool {
        let places = &self.candidates[host].places;
        let has_room = |(variable, (_, limit)): (usize, &(String, usize))| {
            disrupted
                .iter()
                .filter(|&&other| self.candidates[other].places.get(variable) == places.get(variable))
                .count()
                < *limit
        };
        let is_admitted = self.rollout.per.iter().enumerate().all(has_room);
        if is_admitted {
            disrupted.push(host);
        }
        is_admitted
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::playbook::desired::Amount;

    /// The hosts that were started, in order, when each ends as `fates` says.
    fn started(fates: &[Outcome], disrupts: bool, rollout: &Rollout) -> Vec<usize> {
        let candidate = |host: usize| Candidate {
            disrupts,
            places: vec![Some((host % 3).to_string())],
            changes: crate::plan::waves::change_names(["x".into()]),
            ..Candidate::default()
        };
        let candidates: Vec<_> = (0..fates.len()).map(candidate).collect();
        let order = Mutex::new(vec![]);
        let results =
            Pace { candidates: &candidates, rollout, fleet: fates.len(), forks: 1, most_soaking: 1 }.run(
                || false,
                |_| true,
                |host, _| {
                    order.lock().unwrap().push(host);
                    Some(HostResult::new("", fates[host], vec![]))
                },
            );
        let order = order.into_inner().unwrap();
        assert_eq!(results.iter().filter(|result| result.is_ok()).count(), order.len());
        order
    }

    fn fates() -> impl Strategy<Value = Vec<Outcome>> {
        use Outcome::*;
        let all = vec![Changed, Changed, Changed, Changed, Blocked, Unreachable, RolledBack, Failed, Lost];
        proptest::collection::vec(proptest::sample::select(all), 1..25)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_failed_or_lost_canary_stops_the_rest_whatever_the_budget(fates in fates(), disrupts: bool, budget in 0..30usize) {
            let order = started(&fates, disrupts, &Rollout { max_failures: Amount::Hosts(budget), ..Rollout::default() });
            let canary = order.iter().position(|&host| !matches!(fates[host], Outcome::Blocked | Outcome::Unreachable));
            let failures = order.iter().filter(|&&host| fates[host].is_failure()).count();
            match canary {
                Some(at) if fates[order[at]].is_failure() => prop_assert_eq!(order.len(), at + 1),
                _ if failures <= budget => prop_assert_eq!(order.len(), fates.len()),
                _ => prop_assert!(failures == budget + 1 && fates[order[order.len() - 1]].is_failure()),
            }
        }

        #[test]
        fn a_rack_with_a_host_down_loses_no_other(fates in fates()) {
            let rollout = Rollout { max_failures: Amount::Percent(100), per: vec![("rack".into(), 1)], ..Rollout::default() };
            let order = started(&fates, true, &rollout);
            for (at, &host) in order.iter().enumerate().filter(|&(_, &host)| fates[host] >= Outcome::Failed) {
                prop_assert!(order[at + 1..].iter().all(|later| later % 3 != host % 3));
            }
        }
    }
}
