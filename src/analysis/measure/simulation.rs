//! The noise of simulated hosts, for the tests of `measure` and `bisect`.

use std::f64::consts::TAU;

use fastrand::Rng;

/// A host's effect on each of so many runs of its benchmark, as a logarithm.
pub type Weather = fn(&mut Rng, usize) -> Vec<f64>;

pub fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

/// Noise of 2%, on top of `drift`.
fn noisy(rng: &mut Rng, runs: usize, mut drift: impl FnMut(&mut Rng, f64) -> f64) -> Vec<f64> {
    (0..runs).map(|run| drift(rng, run as f64) + 0.02 * normal(rng)).collect()
}

pub const STEADY: (&str, Weather) = ("steady", |rng, runs| noisy(rng, runs, |_, _| 0.0));

pub const WEATHERS: [(&str, Weather); 10] = [
    STEADY,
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
    ("two slow runs in every four, and no other noise", |rng, runs| {
        let phase = rng.usize(..4);
        (0..runs).map(|run| if (run + phase) % 4 < 2 { -0.1 } else { 0.0 }).collect()
    }),
    ("every other run slow", |rng, runs| noisy(rng, runs, |_, run| -0.1 * (run % 2.0))),
    ("a wave of any length", |rng, runs| {
        let (period, phase) = (2.0 + 10.0 * rng.f64(), TAU * rng.f64());
        noisy(rng, runs, |_, run| 0.05 * (TAU * run / period + phase).sin())
    }),
];
