//! The value that a rule asks for: an exact one, bounds, or a list of choices.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::kernel_value::integers;

/// What a knob must hold to be in sync.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DesiredValue {
    /// As it was typed.
    Exactly(String),
    /// Bounds on each of a value's numbers. An empty list is no bound.
    Between { at_least: Vec<i64>, at_most: Vec<i64> },
    /// The first of these that the file offers.
    FirstOf(Vec<String>),
}

impl DesiredValue {
    /// The value closest to `value` that will do. `None` if the bounds have another count of numbers than it has.
    pub fn nearest(&self, value: &str) -> Option<String> {
        let (at_least, at_most) = match self {
            Self::Exactly(wanted) => return Some(wanted.clone()),
            Self::FirstOf(choices) => return choices.first().cloned(),
            Self::Between { at_least, at_most } => (at_least, at_most),
        };
        let numbers = integers(value)?;
        if [at_least, at_most].iter().any(|bounds| !bounds.is_empty() && bounds.len() != numbers.len()) {
            return None;
        }
        let clamp = |(index, number): (usize, i128)| {
            let raised = at_least.get(index).map_or(number, |&bound| number.max(bound.into()));
            at_most.get(index).map_or(raised, |&bound| raised.min(bound.into())).to_string()
        };
        Some(numbers.into_iter().enumerate().map(clamp).collect::<Vec<_>>().join(" "))
    }
}

impl fmt::Display for DesiredValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let list = |bounds: &[i64]| bounds.iter().map(i64::to_string).collect::<Vec<_>>().join(" ");
        match self {
            Self::Exactly(value) => f.write_str(value),
            Self::FirstOf(choices) => f.write_str(&choices.join(" or ")),
            Self::Between { at_least, at_most } if at_most.is_empty() => write!(f, ">= {}", list(at_least)),
            Self::Between { at_least, at_most } if at_least.is_empty() => write!(f, "<= {}", list(at_most)),
            Self::Between { at_least, at_most } => write!(f, "{} to {}", list(at_least), list(at_most)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_move_each_number_no_further_than_needed() {
        let wanted = DesiredValue::Between { at_least: vec![10, 10, 10], at_most: vec![20, 20, 20] };
        assert_eq!(wanted.nearest("5 15 25").as_deref(), Some("10 15 20"));
        assert_eq!(wanted.nearest("15"), None);
    }
}
