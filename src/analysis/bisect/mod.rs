//! The pure half of `bisect`: which settings are suspects, and the search among them.

mod footprint;
mod locate;
mod search;
pub mod suspects;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use search::search;

use super::measure::Estimate;

/// The suspects that have their wanted value in a run, by their index.
pub type Selection = BTreeSet<usize>;

/// What the search must know of a suspect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Switching {
    Live,
    /// Live, but a boot would undo it, so it cannot be tried together with one that reboots.
    LiveOnly,
    /// `is_on` as the host was found.
    Reboot {
        is_on: bool,
    },
}

/// Runs the benchmark for a search.
pub trait Bench {
    type Error;

    /// False if the host cannot have these without some of the others.
    fn can_run(&self, selection: &Selection) -> bool;

    fn run(&mut self, run: RunRequest) -> Result<f64, Self::Error>;

    fn report(&mut self, evidence: &SuspectEvidence);
}

/// One run that the search asks for.
pub struct RunRequest<'s> {
    pub selection: &'s Selection,
    /// It is compared with runs on other command lines, and so must not share its boot.
    pub own_boot: bool,
    pub question: Question,
    /// Counted from 1.
    pub number: usize,
    /// An estimate, if nothing surprising turns up.
    pub runs_left: usize,
}

/// The question that runs answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// Do these suspects matter at all?
    Whole,
    /// Which of them is it?
    Locate,
    /// Does it matter, beside the causes found so far and nothing else?
    Confirm,
    /// Does it matter beside the suspects that come before it?
    ConfirmInCompany,
    /// Do the other suspects still add something?
    Rest,
    /// What do the causes do together?
    Together,
}

/// The result of comparing runs with some suspects and without them.
#[derive(Clone, Debug)]
pub struct SuspectEvidence {
    pub question: Question,
    pub suspects: Vec<usize>,
    pub estimate: Estimate,
    pub runs: usize,
}

impl SuspectEvidence {
    /// Whether the suspects raise the result. `None` if no difference is shown.
    pub fn raises(&self) -> Option<bool> {
        self.estimate.raises()
    }
}

/// What a search has established. It is filled in as it goes, so that a failure loses none of it.
#[derive(Default)]
pub struct SearchResult {
    /// For the live suspects, and then for those with the ones that reboot.
    pub wholes: Vec<SuspectEvidence>,
    /// Each is one suspect, or a few that the host cannot have apart.
    pub causes: Vec<SuspectEvidence>,
    /// Differences that were shown, and that no cause accounts for.
    pub unexplained: Vec<SuspectEvidence>,
    /// The suspects that the host could not take in the company in which they were to be tried.
    pub untried: Vec<usize>,
    /// The effect of all causes at once, if there are several.
    pub together: Option<SuspectEvidence>,
    pub runs: usize,
}

impl SearchResult {
    pub fn selection(&self) -> Selection {
        self.causes.iter().flat_map(|cause| cause.suspects.iter().copied()).collect()
    }
}
