//! What a tuning tells `audit` about the loss that it fixes: how bad it is, and which values show it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::glob;

/// How much a known loss is likely to cost a host that has it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Harm {
    // The worst sorts first.
    High,
    #[default]
    Medium,
    Low,
}

impl Harm {
    pub fn word(self) -> &'static str {
        match self {
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
        }
    }
}

/// One item of a tuning's `bad_values`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BadValue {
    Matching(String),
    Below(i64),
}

impl BadValue {
    pub fn matches(&self, live: &str) -> bool {
        match self {
            Self::Matching(pattern) => glob::matches(pattern, live),
            Self::Below(bound) => live.parse::<i64>().is_ok_and(|number| number < *bound),
        }
    }
}
