//! Finds where, along a row of suspects, the benchmark's result takes a step.
//!
//! Each run has the first so many suspects on. Every place for the step is weighed by how well two levels
//! then fit all runs, and the next run halves that weight (probabilistic bisection: Horstein, 1963). A run that
//! misleads is outvoted by later ones. Of several steps, one is found.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::analysis::measure::{centred, dot};

/// Keeps the weights of a benchmark without noise finite.
const LEAST_NOISE: f64 = 1e-9;
/// How many standard errors make a drift or a step plain.
const PLAIN: f64 = 3.0;
/// The share of the whole rise below which a step may be an outlier.
const LEAST_SHARE: f64 = 0.3;

/// The runs so far, and what they say of the step.
pub struct Locator {
    /// How many suspects a run may have on, ascending, from none to all. The step lies between two neighbours.
    cuts: Vec<usize>,
    /// Each run's cut, and the logarithm of its result, negated if the step goes down.
    runs: Vec<(usize, f64)>,
    raises: bool,
}

impl Locator {
    pub fn new(suspects: usize, raises: bool) -> Self {
        Self { cuts: (0..=suspects).collect(), runs: vec![], raises }
    }

    pub fn add(&mut self, cut: usize, value: f64) {
        self.runs.push((cut, if self.raises { value.ln() } else { -value.ln() }));
    }

    /// Keeps the suspects on both sides of `cut` together.
    pub fn forbid(&mut self, cut: usize) {
        self.cuts.retain(|&other| other != cut);
    }

    /// If the results at `cut` are plainly between those at the two ends, there is a step on each side, and no
    /// further run would choose between them. Then only the first is looked for.
    pub fn narrow(&mut self, cut: usize) {
        let (noise, last) = (Noise::of(&self.runs), self.cuts[self.cuts.len() - 1]);
        let levels = self.levels(&noise);
        let [low, middle, high] = [0, cut, last].map(|cut| Level::of(&levels, cut..cut + 1));
        let rises = |from: Level, to: Level| {
            let is_plain = from.step_to(to) > PLAIN.powi(2) * noise.squares / noise.freedom;
            is_plain && to.mean - from.mean > (high.mean - low.mean) * LEAST_SHARE
        };
        if rises(low, middle) && rises(middle, high) {
            self.cuts.retain(|&other| other <= cut);
        }
    }

    /// The results at each cut, less the drift.
    fn levels(&self, noise: &Noise) -> BTreeMap<usize, Vec<f64>> {
        let mut levels = BTreeMap::<_, Vec<_>>::new();
        for (time, (cut, log)) in self.runs.iter().enumerate() {
            levels.entry(*cut).or_default().push(log - noise.drift * time as f64);
        }
        levels
    }

    pub fn belief(&self) -> Belief<'_> {
        let noise @ Noise { squares, freedom, .. } = Noise::of(&self.runs);
        let (levels, last) = (self.levels(&noise), self.cuts[self.cuts.len() - 1]);
        let explained = |&end: &usize| Level::of(&levels, 0..end).step_to(Level::of(&levels, end..last + 1));
        let explained = Vec::from_iter(self.cuts.iter().skip(1).map(explained));
        let most = explained.iter().copied().fold(0.0, f64::max);
        let weight = |it: &f64| (1.0 + (most - it) / squares.max(LEAST_NOISE)).powf(-(freedom + 1.0) / 2.0);
        let total: f64 = explained.iter().map(weight).sum();
        Belief { cuts: &self.cuts, chances: explained.iter().map(|it| weight(it) / total).collect() }
    }
}

/// The results at some neighbouring cuts.
#[derive(Clone, Copy)]
struct Level {
    runs: f64,
    mean: f64,
}

impl Level {
    fn of(levels: &BTreeMap<usize, Vec<f64>>, cuts: Range<usize>) -> Self {
        let logs = levels.range(cuts).flat_map(|(_, logs)| logs);
        let (runs, sum) = logs.fold((0.0, 0.0), |(runs, sum), log| (runs + 1.0, sum + log));
        Self { runs, mean: sum / runs }
    }

    /// The sum of squares that a step up from this level to the next explains.
    fn step_to(self, next: Self) -> f64 {
        (next.mean - self.mean).max(0.0).powi(2) * self.runs * next.runs / (self.runs + next.runs)
    }
}

/// What runs at the same cut show of the benchmark itself, however many steps there are.
#[derive(Clone, Copy)]
struct Noise {
    /// By run. Zero unless it is plain, since a guess would grow with every run.
    drift: f64,
    /// The sum of the squares of what is left, and its degrees of freedom.
    squares: f64,
    freedom: f64,
}

impl Noise {
    fn of(runs: &[(usize, f64)]) -> Self {
        let mut at_cut = BTreeMap::<_, (Vec<f64>, Vec<f64>)>::new();
        for (time, (cut, log)) in runs.iter().enumerate() {
            at_cut.entry(cut).or_default().extend([(time as f64, *log)]);
        }
        let times = Vec::from_iter(at_cut.values().flat_map(|(times, _)| centred(times)));
        let logs = Vec::from_iter(at_cut.values().flat_map(|(_, logs)| centred(logs)));
        let (squares, freedom) = (dot(&logs, &logs), (runs.len() - at_cut.len()) as f64);
        let drift = dot(&times, &logs) / dot(&times, &times);
        let by_drift = drift * dot(&times, &logs);
        match by_drift > PLAIN.powi(2) * (squares - by_drift) / (freedom - 1.0) {
            true => Self { drift, squares: squares - by_drift, freedom: freedom - 1.0 },
            false => Self { drift: 0.0, squares, freedom },
        }
    }
}

/// The chance that the step is between each cut and the next.
pub struct Belief<'l> {
    cuts: &'l [usize],
    chances: Vec<f64>,
}

impl Belief<'_> {
    /// The suspects at which the step most likely is, and that chance.
    pub fn likeliest(&self) -> (Range<usize>, f64) {
        let places = self.cuts.windows(2).map(|pair| pair[0]..pair[1]).zip(self.chances.iter().copied());
        places.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    pub fn chance_before(&self, cut: usize) -> f64 {
        self.cuts.iter().skip(1).zip(&self.chances).filter(|(end, _)| **end <= cut).map(|(_, it)| it).sum()
    }

    /// The cut whose result is hardest to foretell, of those up to `most`. `None` if there is nothing to split.
    pub fn best_cut(&self, most: usize) -> Option<usize> {
        let mut before = 0.0;
        let inner = self.cuts.get(1..self.cuts.len() - 1)?.iter().take_while(|&&cut| cut <= most);
        let imbalances = inner.zip(&self.chances).map(|(&cut, chance)| {
            before += chance;
            (cut, (before - 0.5_f64).abs())
        });
        imbalances.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(cut, _)| cut)
    }

    /// How many halvings are still to be done.
    pub fn bits(&self) -> f64 {
        -self.chances.iter().filter(|&&chance| chance > 0.0).map(|chance| chance * chance.log2()).sum::<f64>()
    }
}
