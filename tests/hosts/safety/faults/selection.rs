//! Which faults to inject, from `KERNTUNE_FAULTS`.

use std::collections::BTreeSet;

use super::draw::CAMPAIGN;

/// How many faults stand for a campaign that has passed whole.
const SAMPLE_AFTERWARDS: usize = 600;

#[derive(Debug, PartialEq)]
pub enum Selection {
    /// Unset or empty.
    Campaign,
    /// `100`: the first so many. The log is neither read nor written.
    Sample(usize),
    /// `2000..3000`
    Range(std::ops::Range<usize>),
    /// `@17,2040`: these, whether or not they have passed.
    Named(Vec<usize>),
}

impl Selection {
    pub fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| text.parse().ok().filter(|number| *number <= CAMPAIGN);
        Some(if text.is_empty() {
            Self::Campaign
        } else if let Some(list) = text.strip_prefix('@') {
            Self::Named(list.split(',').map(number).collect::<Option<_>>()?)
        } else if let Some((start, end)) = text.split_once("..") {
            Self::Range(Some(number(start)?..number(end)?).filter(|range| !range.is_empty())?)
        } else {
            Self::Sample(number(text).filter(|size| *size > 0)?)
        })
    }

    /// A campaign that has passed whole gives way to a sample.
    pub fn given(self, passed: &BTreeSet<usize>) -> Self {
        let is_done = self == Self::Campaign && (0..CAMPAIGN).all(|number| passed.contains(&number));
        if is_done { Self::Sample(SAMPLE_AFTERWARDS) } else { self }
    }

    pub fn numbers(&self) -> Vec<usize> {
        match self {
            Self::Campaign => (0..CAMPAIGN).collect(),
            Self::Sample(size) => (0..*size).collect(),
            Self::Range(range) => range.clone().collect(),
            Self::Named(numbers) => numbers.clone(),
        }
    }

    /// Whether it passes over the faults that have passed before.
    pub fn resumes(&self) -> bool {
        matches!(self, Self::Campaign | Self::Range(_))
    }
}

#[test]
fn a_selection_is_a_sample_a_range_or_a_list() {
    let numbers = |text| Selection::parse(text).map(|it| (it.numbers(), it.resumes()));
    assert_eq!(numbers("2"), Some((vec![0, 1], false)));
    assert_eq!(numbers("7..9"), Some((vec![7, 8], true)));
    assert_eq!(numbers("@9,4"), Some((vec![9, 4], false)));
    assert_eq!(["0", "9..7", "@", "all", "10001"].map(numbers), [const { None }; 5]);

    assert_eq!(Selection::Campaign.given(&(1..CAMPAIGN).collect()), Selection::Campaign);
    assert_eq!(Selection::Campaign.given(&(0..CAMPAIGN).collect()), Selection::Sample(SAMPLE_AFTERWARDS));
}
