//! Estimates the ratio of the results with and without the playbook, and its confidence interval.
//!
//! The effect comes from a least-squares fit of `ln(value) = level + drift * time + effect * variant`. Logarithms
//! make it a ratio, and the drift term keeps a steady trend out of it. The interval inverts a randomisation test: it
//! holds each effect under which the order that was drawn does not stand out among those that might have been. That
//! assumes nothing about the noise.

use fastrand::Rng;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Sample, Variant, random_order};
use crate::playbook::benchmark::Better;

/// How often an interval may miss the true ratio. It is under the 5% that reports state, because the other orders are
/// only sampled where they are many.
pub const RISK: f64 = 0.04;

/// Added at each end of the interval, so that a rounding error never counts as a difference.
const LEAST_MARGIN: f64 = 1e-9;

/// Up to this many runs every order is tried, and beyond it `SAMPLED_ORDERS` of them.
const MOST_RUNS_FOR_ALL_ORDERS: usize = 12;
const SAMPLED_ORDERS: usize = 1999;

/// The playbook's effect on the benchmark.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct Estimate {
    /// The typical value without the playbook, half way through the runs.
    pub without: f64,
    /// The typical value with the playbook.
    pub with: f64,
    /// `with` over `without`.
    pub ratio: f64,
    /// The lower end of the ratio's 95% confidence interval.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

/// What the confidence interval shows of the playbook.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Verdict")]
pub enum BenchmarkVerdict {
    Better,
    Worse,
    /// The interval includes a ratio of 1.
    NoDifferenceShown,
}

impl Estimate {
    /// `samples` were run in a `random_order`, and are above zero. `None` if there are too few.
    pub fn of(samples: &[Sample]) -> Option<Self> {
        Self::pooled(&[samples], RISK)
    }

    /// One effect for several series, each with its own order, level and trend.
    pub fn pooled(series: &[&[Sample]], risk: f64) -> Option<Self> {
        let series = Vec::from_iter(series.iter().map(|samples| Series::of(samples)));
        let drawn = Projection::sum(series.iter().map(|it| it.project(it.sides.iter().copied())));
        let effect = drawn.logs / drawn.sides;
        let (mut lows, mut highs): (Vec<_>, Vec<_>) =
            other_orders(&series, drawn).into_iter().map(|other| other.rivals(drawn)).unzip();
        lows.sort_by(f64::total_cmp);
        highs.sort_by(|a, b| b.total_cmp(a));
        let excused = (risk * lows.len() as f64) as usize;
        let (low, high) = (lows.get(excused)? - LEAST_MARGIN, highs.get(excused)? + LEAST_MARGIN);
        let middle = series.iter().map(|it| it.mean).sum::<f64>() / series.len() as f64;
        (high - low + effect).is_finite().then(|| Self {
            without: (middle - effect / 2.0).exp(),
            with: (middle + effect / 2.0).exp(),
            ratio: effect.exp(),
            low: low.exp(),
            high: high.exp().min(f64::MAX),
        })
    }

    pub fn verdict(&self, better: Better) -> BenchmarkVerdict {
        match self.raises() {
            None => BenchmarkVerdict::NoDifferenceShown,
            Some(raises) if raises == (better == Better::Higher) => BenchmarkVerdict::Better,
            Some(_) => BenchmarkVerdict::Worse,
        }
    }

    /// Whether the ratio is above 1. `None` if the interval includes 1.
    pub fn raises(&self) -> Option<bool> {
        (self.low > 1.0 || self.high < 1.0).then_some(self.ratio > 1.0)
    }
}

/// One series of runs, less its level and trend.
struct Series {
    sides: Vec<bool>,
    mean: f64,
    log_rest: Vec<f64>,
    side_rest: Vec<f64>,
}

impl Series {
    fn of(samples: &[Sample]) -> Self {
        let logs = Vec::from_iter(samples.iter().map(|sample| sample.value.ln()));
        let sides = Vec::from_iter(samples.iter().map(|sample| sample.side == Variant::With));
        let side_rest = without_trend(&Vec::from_iter(sides.iter().copied().map(f64::from)));
        Self { sides, mean: mean(&logs), log_rest: without_trend(&logs), side_rest }
    }

    /// `order` says which runs would have been with the playbook. That is half of them.
    fn project(&self, order: impl Iterator<Item = bool>) -> Projection {
        let runs = self.sides.len() as f64;
        let (mut logs, mut sides, mut time) = (0.0, 0.0, 0.0);
        for (run, _) in order.enumerate().filter(|(_, is_with)| *is_with) {
            logs += self.log_rest[run];
            sides += self.side_rest[run];
            time += run as f64 - (runs - 1.0) / 2.0;
        }
        let length = (runs / 4.0 - time * time * 12.0 / (runs * (runs * runs - 1.0))).sqrt();
        Projection { logs: logs / length, sides: sides / length }
    }
}

/// How far the results, and the order that was drawn, point along some order.
#[derive(Clone, Copy)]
struct Projection {
    logs: f64,
    sides: f64,
}

impl Projection {
    fn sum(all: impl Iterator<Item = Self>) -> Self {
        let add = |a: Self, b: Self| Self { logs: a.logs + b.logs, sides: a.sides + b.sides };
        all.fold(Self { logs: 0.0, sides: 0.0 }, add)
    }

    /// The range of effects under which this order fits what is left of the results at least as well as `drawn` does.
    fn rivals(self, drawn: Self) -> (f64, f64) {
        if drawn.sides - self.sides.abs() < LEAST_MARGIN {
            return (f64::NEG_INFINITY, f64::INFINITY);
        }
        let ends =
            [-1.0, 1.0].map(|sign| (drawn.logs + sign * self.logs) / (drawn.sides + sign * self.sides));
        (ends[0].min(ends[1]), ends[0].max(ends[1]))
    }
}

/// The orders that might have been drawn, the drawn one among them.
fn other_orders(series: &[Series], drawn: Projection) -> Vec<Projection> {
    if let [only] = series
        && let runs @ ..=MOST_RUNS_FOR_ALL_ORDERS = only.sides.len()
    {
        let orders = (0..1_u32 << runs).filter(|bits| bits.count_ones() as usize == runs / 2);
        return orders.map(|bits| only.project((0..runs).map(|run| bits >> run & 1 == 1))).collect();
    }
    // A fixed seed gives the same runs the same interval.
    let mut rng = Rng::with_seed(1);
    let mut draw = |it: &Series| {
        it.project(random_order(it.sides.len() / 2, &mut rng).into_iter().map(|side| side == Variant::With))
    };
    (0..SAMPLED_ORDERS).map(|_| Projection::sum(series.iter().map(&mut draw))).chain([drawn]).collect()
}

/// Subtracts the best-fitting straight line from a series.
fn without_trend(series: &[f64]) -> Vec<f64> {
    let middle = (series.len() as f64 - 1.0) / 2.0;
    let times: Vec<_> = (0..series.len()).map(|time| time as f64 - middle).collect();
    let (mean, slope) = (mean(series), dot(&times, series) / dot(&times, &times));
    series.iter().zip(times).map(|(value, time)| value - mean - slope * time).collect()
}

pub fn centred(series: &[f64]) -> Vec<f64> {
    let mean = mean(series);
    series.iter().map(|value| value - mean).collect()
}

fn mean(series: &[f64]) -> f64 {
    series.iter().sum::<f64>() / series.len() as f64
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::super::simulation::{STEADY, WEATHERS, Weather};
    use super::*;

    const TRIALS: usize = 2000;

    fn simulate(rng: &mut Rng, rounds: usize, weather: Weather, ratio: f64) -> Vec<Sample> {
        let sample = |(side, log): (Variant, f64)| Sample {
            side,
            value: 1e4 * log.exp() * if side == Variant::With { ratio } else { 1.0 },
        };
        random_order(rounds, rng).into_iter().zip(weather(rng, 2 * rounds)).map(sample).collect()
    }

    /// The share of `trials` that pass.
    fn share(trials: usize, mut passes: impl FnMut(&mut Rng) -> bool) -> f64 {
        let mut rng = Rng::with_seed(6);
        (0..trials).filter(|_| passes(&mut rng)).count() as f64 / trials as f64
    }

    fn verdict(samples: &[Sample]) -> BenchmarkVerdict {
        Estimate::of(samples).unwrap().verdict(Better::Higher)
    }

    #[test]
    fn no_effect_is_called_better_or_worse_at_most_5_percent_of_the_time() {
        for (name, weather) in WEATHERS {
            for rounds in [4, 5] {
                let share = share(TRIALS, |rng| {
                    verdict(&simulate(rng, rounds, weather, 1.0)) != BenchmarkVerdict::NoDifferenceShown
                });
                println!("{name}, {rounds} rounds: {share}");
                assert!(share <= 0.05, "{name}, {rounds} rounds: {share}");
            }
        }
    }

    #[test]
    fn a_true_gain_is_found() {
        for (name, weather) in WEATHERS {
            let found =
                share(300, |rng| verdict(&simulate(rng, 5, weather, 1.2)) == BenchmarkVerdict::Better);
            println!("{name}: {found}");
            assert!(found >= 0.95, "{name}: {found}");
        }
    }

    #[test]
    fn the_interval_holds_the_true_ratio_95_times_in_100_under_drift() {
        let share = share(TRIALS, |rng| {
            let estimate = Estimate::of(&simulate(rng, 5, WEATHERS[1].1, 1.05)).unwrap();
            (estimate.low..estimate.high).contains(&1.05)
        });
        assert!((0.95..0.975).contains(&share), "{share}");
    }

    /// The pooled verdict of hosts whose levels differ widely, and whose weathers differ too.
    fn pooled(rng: &mut Rng, hosts: usize, weathers: &[(&str, Weather)], ratio: f64) -> BenchmarkVerdict {
        let host = |host: usize| {
            let samples = simulate(rng, 4, weathers[host % weathers.len()].1, ratio).into_iter();
            Vec::from_iter(samples.map(|it| Sample { value: it.value * (host + 1) as f64, ..it }))
        };
        let hosts = Vec::from_iter((0..hosts).map(host));
        Estimate::pooled(&Vec::from_iter(hosts.iter().map(Vec::as_slice)), RISK)
            .unwrap()
            .verdict(Better::Higher)
    }

    #[test]
    fn forty_hosts_on_which_nothing_changes_are_seldom_called_better() {
        let share = share(60, |rng| pooled(rng, 40, &WEATHERS, 1.0) == BenchmarkVerdict::Better);
        assert!(share <= 0.05, "{share}");
    }

    #[test]
    fn pooled_hosts_show_a_gain_that_is_too_small_for_one() {
        let alone = share(100, |rng| pooled(rng, 1, &[STEADY], 1.02) == BenchmarkVerdict::Better);
        let together = share(20, |rng| pooled(rng, 10, &[STEADY], 1.02) == BenchmarkVerdict::Better);
        assert!(alone < 0.3 && together > 0.85, "{alone} alone, {together} together");
    }

    #[test]
    fn a_benchmark_without_noise_gets_the_verdict_that_it_shows() {
        let mut rng = Rng::with_seed(6);
        let doubling: Weather = |_, runs| (0..runs).map(|run| run as f64 * 2_f64.ln()).collect();
        for rounds in [4, 5, 12].repeat(20) {
            assert_eq!(
                verdict(&simulate(&mut rng, rounds, doubling, 1.0)),
                BenchmarkVerdict::NoDifferenceShown
            );
            let halved = Estimate::of(&simulate(&mut rng, rounds, |_, runs| vec![0.0; runs], 0.5)).unwrap();
            assert!((halved.with - 5e3).abs() < 1e-6 && (halved.high - 0.5).abs() < 1e-6, "{halved:?}");
            assert_eq!(halved.verdict(Better::Lower), BenchmarkVerdict::Better);
            assert_eq!(halved.verdict(Better::Higher), BenchmarkVerdict::Worse);
        }
        assert!(Estimate::of(&simulate(&mut rng, 3, doubling, 2.0)).is_none());
        assert!(Estimate::of(&[]).is_none());
    }
}
