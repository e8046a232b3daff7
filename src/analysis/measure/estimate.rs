//! Estimates the ratio of the results with and without the playbook, and its confidence interval.
//!
//! A least-squares fit of `ln(value) = level + drift * time + effect * variant`, with Student's interval for
//! the effect. Logarithms make the effect a ratio. The drift term keeps a steady trend out of both the effect
//! and the noise.

use schemars::JsonSchema;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use super::{Sample, Variant};
use crate::playbook::benchmark::Better;

/// Added to the interval's half-width, so that a rounding error never counts as a difference.
const LEAST_MARGIN: f64 = 1e-9;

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
    /// `samples` are in the order of their runs, and above zero. `None` if there are too few.
    pub fn of(samples: &[Sample]) -> Option<Self> {
        let student = StudentsT::new(0.0, 1.0, samples.len() as f64 - 3.0).ok()?;
        let logs: Vec<_> = samples.iter().map(|sample| sample.value.ln()).collect();
        let variants: Vec<_> = samples.iter().map(|sample| f64::from(sample.side == Variant::With)).collect();
        let (log_rest, side_rest) = (without_trend(&logs), without_trend(&variants));

        let spread = dot(&side_rest, &side_rest);
        let effect = dot(&side_rest, &log_rest) / spread;
        let residuals: Vec<_> =
            log_rest.iter().zip(&side_rest).map(|(log, side)| log - effect * side).collect();
        let error = (dot(&residuals, &residuals) / student.freedom() / spread).sqrt();
        let margin = student.inverse_cdf(0.975) * error + LEAST_MARGIN;
        let level = logs.mean() - effect * variants.mean();
        margin.is_finite().then(|| Self {
            without: level.exp(),
            with: (level + effect).exp(),
            ratio: effect.exp(),
            low: (effect - margin).exp(),
            high: (effect + margin).exp().min(f64::MAX),
        })
    }

    pub fn verdict(&self, better: Better) -> BenchmarkVerdict {
        if self.low <= 1.0 && 1.0 <= self.high {
            BenchmarkVerdict::NoDifferenceShown
        } else if (self.ratio > 1.0) == (better == Better::Higher) {
            BenchmarkVerdict::Better
        } else {
            BenchmarkVerdict::Worse
        }
    }
}

/// Subtracts the best-fitting straight line from a series.
fn without_trend(series: &[f64]) -> Vec<f64> {
    let middle = (series.len() as f64 - 1.0) / 2.0;
    let times: Vec<_> = (0..series.len()).map(|time| time as f64 - middle).collect();
    let (mean, slope) = (series.mean(), dot(&times, series) / dot(&times, &times));
    series.iter().zip(times).map(|(value, time)| value - mean - slope * time).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::super::{live_order, reboot_order};
    use super::*;

    const TRIALS: usize = 2000;

    /// A host's effect on each run of its benchmark, as a logarithm.
    type Weather = fn(&mut Rng, usize) -> Vec<f64>;

    fn normal(rng: &mut Rng) -> f64 {
        (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
    }

    /// Noise of 2%, on top of `drift`.
    fn noisy(rng: &mut Rng, runs: usize, mut drift: impl FnMut(&mut Rng, f64) -> f64) -> Vec<f64> {
        (0..runs).map(|run| drift(rng, run as f64) + 0.02 * normal(rng)).collect()
    }

    const WEATHERS: [(&str, Weather); 7] = [
        ("steady", |rng, runs| noisy(rng, runs, |_, _| 0.0)),
        ("speeding up", |rng, runs| noisy(rng, runs, |_, run| 0.03 * run)),
        ("slowing down", |rng, runs| noisy(rng, runs, |_, run| -0.03 * run)),
        ("a cache that fills", |rng, runs| noisy(rng, runs, |_, run| -0.1 * (-run / 3.0).exp())),
        ("a neighbour that arrives", |rng, runs| {
            let arrival = rng.usize(..runs) as f64;
            noisy(rng, runs, |_, run| if run > arrival { -0.08 } else { 0.0 })
        }),
        ("wandering", |rng, runs| {
            let mut level = 0.0;
            noisy(rng, runs, |rng, _| {
                level += 0.02 * normal(rng);
                level
            })
        }),
        ("stalls", |rng, runs| noisy(rng, runs, |rng, _| if rng.f64() < 0.05 { -0.15 } else { 0.0 })),
    ];

    /// The share of simulated measurements of a true `ratio` whose estimate passes `test`.
    fn share(order: &[Variant], weather: Weather, ratio: f64, test: impl Fn(Estimate) -> bool) -> f64 {
        let mut rng = Rng::with_seed(6);
        let mut passed = 0;
        for _ in 0..TRIALS {
            let runs = order.iter().zip(weather(&mut rng, order.len()));
            let sample = |(&side, log): (&Variant, f64)| Sample {
                side,
                value: 1e4 * log.exp() * if side == Variant::With { ratio } else { 1.0 },
            };
            passed += usize::from(test(Estimate::of(&runs.map(sample).collect::<Vec<_>>()).unwrap()));
        }
        passed as f64 / TRIALS as f64
    }

    fn is_gain(estimate: Estimate) -> bool {
        estimate.verdict(Better::Higher) == BenchmarkVerdict::Better
    }

    #[test]
    fn no_effect_is_called_a_gain_at_most_5_percent_of_the_time() {
        for (name, weather) in WEATHERS {
            for (first, rounds) in
                [(Variant::Without, 2), (Variant::With, 3), (Variant::Without, 5), (Variant::With, 5)]
            {
                for order in [live_order(first, rounds), reboot_order(first, rounds)] {
                    let share = share(&order, weather, 1.0, is_gain);
                    assert!(share <= 0.05, "{name}, {order:?}: {share}");
                }
            }
        }
    }

    #[test]
    fn a_true_gain_is_found() {
        for (name, weather) in WEATHERS {
            let share = share(&live_order(Variant::Without, 5), weather, 1.2, is_gain);
            assert!(share >= 0.95, "{name}: {share}");
        }
    }

    #[test]
    fn the_interval_holds_the_true_ratio_95_times_in_100_under_drift() {
        let holds = |estimate: Estimate| (estimate.low..estimate.high).contains(&1.05);
        let share = share(&live_order(Variant::Without, 5), WEATHERS[1].1, 1.05, holds);
        assert!((0.935..0.965).contains(&share), "{share}");
    }

    fn estimate(values: &[f64]) -> Option<Estimate> {
        let variants = live_order(Variant::Without, values.len());
        Estimate::of(
            &variants
                .into_iter()
                .zip(values)
                .map(|(side, &value)| Sample { side, value })
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_benchmark_without_noise_gets_the_verdict_that_it_shows() {
        let verdict = |values: &[f64], better| estimate(values).unwrap().verdict(better);
        assert_eq!(verdict(&[0.3; 10], Better::Higher), BenchmarkVerdict::NoDifferenceShown);
        assert_eq!(
            verdict(&[1.0, 2.0, 4.0, 8.0, 16.0, 32.0], Better::Higher),
            BenchmarkVerdict::NoDifferenceShown
        );
        assert_eq!(verdict(&[2.0, 1.0, 1.0, 2.0], Better::Lower), BenchmarkVerdict::Better);
        assert_eq!(verdict(&[2.0, 1.0, 1.0, 2.0], Better::Higher), BenchmarkVerdict::Worse);
        assert!(estimate(&[1.0, 2.0, 2.0]).is_none());
    }
}
