//! The course of a search: show that the suspects matter, locate one, confirm it, and go on with the rest.
//!
//! Only comparisons in a random order are evidence. The runs that locate a suspect choose it, and so count for nothing.

use fastrand::Rng;

use super::locate::Locator;
use super::{Bench, Question, RunRequest, SearchResult, Selection, SuspectEvidence, Switching};
use crate::analysis::measure::{Estimate, Sample, Variant, random_order};

/// A comparison is looked at after each series of runs, and may be wrong this often there. They add up to 5%.
const RISK_AT_EACH_LOOK: [f64; 3] = [0.032, 0.009, 0.009];
/// A comparison gets another series only if chance would give less of a difference at least 7 times in 10.
const WORTH_MORE_RUNS: f64 = 0.3;
/// The chance at which a suspect is taken to be located.
const LOCATED: f64 = 0.97;
/// No run that reboots is made while the live suspects have more than this chance.
const LIVE_RULED_OUT: f64 = 0.02;
/// How often locating starts afresh after a suspect was not confirmed.
const MOST_ATTEMPTS: usize = 3;
/// The usual cost of locating, for the estimate of runs left, and the most that it may take.
const RUNS_PER_HALVING: f64 = 2.0;
const MOST_RUNS_PER_HALVING: usize = 8;
/// About how many standard errors an interval spans.
const ERRORS_PER_INTERVAL: f64 = 4.8;

/// Finds the causes among `switches`. A comparison has `rounds` runs on each side, or a multiple.
pub fn search<B: Bench>(
    bench: &mut B,
    (switches, rounds): (&[Switching], usize),
    rng: &mut Rng,
    findings: &mut SearchResult,
) -> Result<(), B::Error> {
    let mut search = Searcher { bench, switches, rounds, rng, findings, raises: None, in_company: vec![] };
    let (live, rebooting): (Vec<_>, Vec<_>) = (0..switches.len()).partition(|&it| !search.reboots(it));
    // While live suspects are tried, the others stay as they were found.
    let held = (0..switches.len()).filter(|&it| switches[it] == Switching::Reboot { is_on: true });
    let held = Selection::from_iter(held);
    search.explain(held.clone(), live.clone())?;
    if !rebooting.is_empty() {
        let lasting = live.into_iter().filter(|&it| switches[it] == Switching::Live);
        let causes = search.findings.selection();
        let (base, others): (Vec<_>, Vec<_>) = lasting.partition(|it| causes.contains(it));
        search.explain(Selection::from_iter(base), [others, rebooting].concat())?;
    }
    search.conclude(&held)
}

struct Searcher<'s, B> {
    bench: &'s mut B,
    switches: &'s [Switching],
    rounds: usize,
    rng: &'s mut Rng,
    findings: &'s mut SearchResult,
    /// The direction of the first difference that was shown. Only causes that share it are looked for.
    raises: Option<bool>,
    /// Suspects that matter beside others which are not known yet. They are causes once those are.
    in_company: Vec<Vec<usize>>,
}

/// Evidence, with its runs in their order.
struct Comparison {
    evidence: SuspectEvidence,
    samples: Vec<Sample>,
}

impl<B: Bench> Searcher<'_, B> {
    fn reboots(&self, suspect: usize) -> bool {
        matches!(self.switches[suspect], Switching::Reboot { .. })
    }

    /// Finds what makes the difference between `base`, and `base` with `suspects`.
    fn explain(&mut self, mut base: Selection, mut suspects: Vec<usize>) -> Result<(), B::Error> {
        let mut question = Question::Whole;
        while !suspects.is_empty() {
            let Some(gap) = self.compare(question, &base, &suspects)? else {
                self.findings.untried.extend(suspects);
                break;
            };
            self.findings.wholes.extend((question == Question::Whole).then(|| gap.evidence.clone()));
            let Some(raises) = gap.evidence.raises() else { break };
            let is_same_way = *self.raises.get_or_insert(raises) == raises;
            let Some(cause) = is_same_way.then(|| self.find(&base, &suspects, &gap)).transpose()?.flatten()
            else {
                self.findings.unexplained.push(gap.evidence);
                break;
            };
            base.extend(&cause.suspects);
            suspects.retain(|it| !base.contains(it));
            if cause.question == Question::ConfirmInCompany {
                self.in_company.push(cause.suspects);
            } else {
                let is_all = accounts_for(&cause.estimate, &gap.evidence.estimate);
                self.findings.causes.push(cause);
                if is_all {
                    break;
                }
            }
            question = Question::Rest;
        }
        Ok(())
    }

    /// The confirmation of one cause of `gap`.
    fn find(
        &mut self,
        base: &Selection,
        suspects: &[usize],
        gap: &Comparison,
    ) -> Result<Option<SuspectEvidence>, B::Error> {
        let (mut acquitted, mut fresh) = (vec![], None);
        for attempt in 0..MOST_ATTEMPTS {
            // The first comparison's runs are old by now, and may be what misled.
            if attempt > 0 {
                fresh = self.compare(gap.evidence.question, base, suspects)?;
            }
            let place = self.locate(base, suspects, fresh.as_ref().unwrap_or(gap))?;
            if acquitted.contains(&place) {
                break;
            }
            let company = with(base, &suspects[..place.start]);
            let alone = self.with_prerequisites(base, &suspects[..place.start], &suspects[place.clone()]);
            let tests = [
                (Question::Confirm, base, &alone[..]),
                (Question::ConfirmInCompany, &company, &suspects[place.clone()]),
            ];
            for (question, beside, accused) in
                tests.into_iter().take(if alone.len() == place.end { 1 } else { 2 })
            {
                let comparison = self.compare(question, beside, accused)?;
                if let Some(confirmed) = comparison.filter(|it| it.evidence.raises() == self.raises) {
                    return Ok(Some(confirmed.evidence));
                }
            }
            acquitted.push(place);
        }
        Ok(None)
    }

    /// `accused`, with those of the `earlier` suspects that the host cannot have it without.
    fn with_prerequisites(&self, base: &Selection, earlier: &[usize], accused: &[usize]) -> Vec<usize> {
        if self.bench.can_run(&with(base, accused)) {
            return accused.into();
        }
        let mut needed = [earlier, accused].concat();
        for suspect in earlier.iter().rev() {
            let others = Vec::from_iter(needed.iter().copied().filter(|it| it != suspect));
            if self.bench.can_run(&with(base, &others)) {
                needed = others;
            }
        }
        needed
    }

    fn locate(
        &mut self,
        base: &Selection,
        suspects: &[usize],
        gap: &Comparison,
    ) -> Result<std::ops::Range<usize>, B::Error> {
        let mut locator = Locator::new(suspects.len(), self.raises == Some(true));
        for Sample { side, value } in &gap.samples {
            locator.add(if *side == Variant::With { suspects.len() } else { 0 }, *value);
        }
        let live = suspects.iter().take_while(|&&it| !self.reboots(it)).count();
        let last_run = self.findings.runs + MOST_RUNS_PER_HALVING * (suspects.len().ilog2() as usize + 2);
        loop {
            let belief = locator.belief();
            let (place, chance) = belief.likeliest();
            let live_cut = belief.best_cut(live).filter(|_| belief.chance_before(live) > LIVE_RULED_OUT);
            let cut = live_cut.or_else(|| belief.best_cut(suspects.len()));
            let Some(cut) = cut.filter(|_| chance < LOCATED && self.findings.runs < last_run) else {
                return Ok(place);
            };
            let (selection, runs_left) = (with(base, &suspects[..cut]), self.runs_to_find(belief.bits()));
            if self.bench.can_run(&selection) {
                locator.add(cut, self.run(&selection, false, Question::Locate, runs_left)?);
                locator.narrow(cut);
            } else {
                locator.forbid(cut);
            }
        }
    }

    /// Confirms the suspects that needed company beside the causes alone, and measures all causes at once.
    fn conclude(&mut self, held: &Selection) -> Result<(), B::Error> {
        let pending = std::mem::take(&mut self.in_company);
        let all = with(&(held | &self.findings.selection()), &pending.concat());
        for suspects in pending {
            let others = Selection::from_iter(all.iter().copied().filter(|it| !suspects.contains(it)));
            match self.compare(Question::Confirm, &others, &suspects)? {
                Some(it) if it.evidence.raises() == self.raises => self.findings.causes.push(it.evidence),
                _ if self.findings.unexplained.is_empty() => {
                    let shown = self.findings.wholes.iter().filter(|it| it.raises().is_some());
                    self.findings.unexplained.extend(shown.take(1).cloned());
                }
                _ => {}
            }
        }
        if self.findings.causes.len() > 1 {
            let causes = self.findings.selection();
            let together = self.compare(Question::Together, &(held - &causes), &Vec::from_iter(causes))?;
            self.findings.together = together.map(|it| it.evidence);
        }
        Ok(())
    }

    /// Compares `base` with `base` and `suspects`. `None` if the host cannot have one of the two.
    fn compare(
        &mut self,
        question: Question,
        base: &Selection,
        suspects: &[usize],
    ) -> Result<Option<Comparison>, B::Error> {
        let (both, own_boot) = (with(base, suspects), suspects.iter().any(|&it| self.reboots(it)));
        if !self.bench.can_run(base) || !self.bench.can_run(&both) {
            return Ok(None);
        }
        let afterwards = match question {
            Question::Whole | Question::Rest => self.runs_to_find((suspects.len() as f64).log2()),
            _ => 0,
        };
        let (mut samples, mut estimate) = (vec![], None);
        for risk in RISK_AT_EACH_LOOK {
            for (left, side) in random_order(self.rounds, self.rng).into_iter().enumerate().rev() {
                let selection = if side == Variant::With { &both } else { base };
                samples.push(Sample {
                    side,
                    value: self.run(selection, own_boot, question, left + afterwards)?,
                });
            }
            let series = Vec::from_iter(samples.chunks(2 * self.rounds));
            let is_shown = |estimate: Option<Estimate>| estimate.is_some_and(|it| it.raises().is_some());
            estimate = Estimate::pooled(&series, risk);
            if is_shown(estimate) || !is_shown(Estimate::pooled(&series, WORTH_MORE_RUNS)) {
                break;
            }
        }
        let evidence = estimate.map(|estimate| SuspectEvidence {
            question,
            suspects: suspects.into(),
            estimate,
            runs: samples.len(),
        });
        evidence.iter().for_each(|evidence| self.bench.report(evidence));
        Ok(evidence.map(|evidence| Comparison { evidence, samples }))
    }

    fn run(
        &mut self,
        selection: &Selection,
        own_boot: bool,
        question: Question,
        runs_left: usize,
    ) -> Result<f64, B::Error> {
        let number = self.findings.runs + 1;
        let value = self.bench.run(RunRequest { selection, own_boot, question, number, runs_left })?;
        self.findings.runs = number;
        Ok(value)
    }

    fn runs_to_find(&self, halvings: f64) -> usize {
        (halvings * RUNS_PER_HALVING).round() as usize + 2 * self.rounds
    }
}

fn with(base: &Selection, more: &[usize]) -> Selection {
    base.iter().chain(more).copied().collect()
}

/// Whether `cause` falls short of `gap` by less than a standard error, so that the rest is not worth runs.
fn accounts_for(cause: &Estimate, gap: &Estimate) -> bool {
    let error = |estimate: &Estimate| (estimate.high / estimate.low).ln() / ERRORS_PER_INTERVAL;
    gap.ratio.ln().abs() - cause.ratio.ln().abs() < error(cause).hypot(error(gap))
}
