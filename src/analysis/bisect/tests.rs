//! Searches on simulated hosts, whose causes are known.

use std::convert::Infallible;

use fastrand::Rng;

use super::*;
use crate::analysis::measure::simulation::{WEATHERS, Weather, normal};

const SUSPECTS: usize = 64;
const EFFECT: f64 = 1.15;
const NOISY: Weather = |rng, runs| (0..runs).map(|_| 0.05 * normal(rng)).collect();
const CALM: Weather = |_, runs| vec![0.0; runs];

/// The true ratio of a selection, given the causes.
type Response = fn(&[usize], &Selection) -> f64;

const EACH_ADDS: Response =
    |causes, on| EFFECT.powi(causes.iter().filter(|it| on.contains(it)).count() as i32);
const ALL_NEEDED: Response = |causes, on| if causes.iter().all(|it| on.contains(it)) { EFFECT } else { 1.0 };

struct Simulated {
    causes: Vec<usize>,
    response: Response,
    weather: Vec<f64>,
    can_run: fn(&Selection) -> bool,
    runs: Vec<(Selection, bool)>,
}

impl Bench for Simulated {
    type Error = Infallible;

    fn can_run(&self, selection: &Selection) -> bool {
        (self.can_run)(selection)
    }

    fn run(&mut self, run: RunRequest) -> Result<f64, Infallible> {
        assert!(self.can_run(run.selection));
        self.runs.push((run.selection.clone(), run.own_boot));
        Ok(1e4 * self.weather[run.number].exp() * (self.response)(&self.causes, run.selection))
    }

    fn report(&mut self, _: &SuspectEvidence) {}
}

impl Simulated {
    fn new(rng: &mut Rng, causes: &[usize], response: Response, weather: Weather) -> Self {
        Self { causes: causes.into(), response, weather: weather(rng, 1000), can_run: |_| true, runs: vec![] }
    }

    fn search(&mut self, rng: &mut Rng, switches: &[Switching]) -> SearchResult {
        let mut findings = SearchResult::default();
        let Ok(()) = search(self, (switches, 5), rng, &mut findings);
        findings
    }
}

/// The share of searches that name exactly the causes, the share that name an innocent suspect, and the median of
/// their runs.
fn trials(trials: usize, causes: usize, response: Response, weather: Weather) -> (f64, f64, usize) {
    let mut rng = Rng::with_seed(18);
    let (mut right, mut wrong, mut runs) = (0.0, 0.0, vec![]);
    for _ in 0..trials {
        let causes = rng.choose_multiple(0..SUSPECTS, causes);
        let findings = Simulated::new(&mut rng, &causes, response, weather)
            .search(&mut rng, &[Switching::Live; SUSPECTS]);
        let (named, causes) = (findings.selection(), Selection::from_iter(causes));
        right += f64::from(named == causes);
        wrong += f64::from(!named.is_subset(&causes));
        runs.push(findings.runs);
    }
    runs.sort_unstable();
    let result = (right / trials as f64, wrong / trials as f64, runs[trials / 2]);
    println!("right, wrong and runs: {result:?}");
    result
}

#[test]
fn one_cause_among_64_is_found_95_times_in_100_in_a_median_of_40_runs() {
    let (right, _, runs) = trials(500, 1, EACH_ADDS, NOISY);
    assert!(right >= 0.95 && runs <= 40, "{right} in {runs} runs");
}

#[test]
fn with_no_cause_one_is_named_at_most_5_times_in_100() {
    assert!(trials(500, 0, EACH_ADDS, NOISY).1 <= 0.05);
    for (name, weather) in WEATHERS {
        assert!(trials(60, 0, EACH_ADDS, weather).1 <= 0.05, "{name}");
    }
}

#[test]
fn drift_and_periodic_noise_seldom_hide_a_cause_or_blame_another() {
    for (name, weather) in WEATHERS {
        let (right, wrong, _) = trials(40, 1, EACH_ADDS, weather);
        assert!(right >= 0.9 && wrong <= 0.05, "{name}: {right} right, {wrong} wrong");
    }
}

#[test]
fn several_causes_are_all_found() {
    assert!(trials(40, 2, EACH_ADDS, NOISY).0 >= 0.9);
    assert!(trials(20, 3, EACH_ADDS, NOISY).0 >= 0.85);
    assert_eq!(trials(20, 4, EACH_ADDS, CALM).0, 1.0);
}

#[test]
fn causes_that_only_work_together_are_all_found() {
    assert!(trials(20, 2, ALL_NEEDED, NOISY).0 >= 0.9);
    assert_eq!(trials(5, 3, ALL_NEEDED, CALM).0, 1.0);
}

#[test]
fn a_cause_of_a_loss_is_found_too() {
    assert!(trials(40, 1, |causes, on| 1.0 / EACH_ADDS(causes, on), NOISY).0 >= 0.95);
}

#[test]
fn many_small_effects_are_left_unexplained_and_none_is_blamed() {
    let mut rng = Rng::with_seed(18);
    let tiny: Response = |_, on| 1.005_f64.powi(on.len() as i32);
    let findings = Simulated::new(&mut rng, &[], tiny, NOISY).search(&mut rng, &[Switching::Live; SUSPECTS]);
    assert!(findings.causes.is_empty());
    assert_eq!(findings.unexplained[0].suspects.len(), SUSPECTS);
}

#[test]
fn suspects_that_the_host_cannot_have_apart_are_named_together() {
    let mut rng = Rng::with_seed(18);
    let mut host = Simulated::new(&mut rng, &[4], EACH_ADDS, CALM);
    host.can_run = |on| on.contains(&4) == on.contains(&5);
    assert_eq!(host.search(&mut rng, &[Switching::Live; 9]).selection(), [4, 5].into());
    host.can_run = |on| !on.contains(&4) || on.contains(&1);
    assert_eq!(host.search(&mut rng, &[Switching::Live; 9]).selection(), [1, 4].into());
}

#[test]
fn live_suspects_are_settled_before_the_first_reboot() {
    let mut rng = Rng::with_seed(18);
    let mut switches = [Switching::Live; 12];
    switches[0] = Switching::Reboot { is_on: false };
    switches[1] = Switching::Reboot { is_on: true };
    switches[2] = Switching::LiveOnly;
    let mut host = Simulated::new(&mut rng, &[0, 7], EACH_ADDS, CALM);
    let findings = host.search(&mut rng, &switches);
    assert_eq!(Vec::from_iter(findings.causes.iter().map(|it| it.suspects.as_slice())), [[7], [0]]);

    let is_booted_as_found = |on: &Selection| !on.contains(&0) && on.contains(&1);
    let first_reboot = host.runs.iter().position(|(on, _)| !is_booted_as_found(on)).unwrap();
    assert!(first_reboot >= findings.wholes[0].runs + findings.causes[0].runs);
    assert!(host.runs[..first_reboot].iter().all(|(_, own_boot)| !own_boot));
    assert!(host.runs[first_reboot].1);
    assert!(host.runs[first_reboot..].iter().all(|(on, _)| !on.contains(&2)));
}
