//! What a tuning tells `audit` about the loss that it fixes: how bad it is, and which values show it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Diagnostic;
use crate::base::glob;
use crate::base::yaml::Node;
use crate::playbook::sections::shape::{Shape, Text, schema, spelled};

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

/// A [`Harm`] as a playbook spells it.
pub struct HarmWord(pub Harm);

schema!(HarmWord, |_| spelled("high|medium|low", "high, medium or low"));

impl Shape for HarmWord {
    fn read(node: &Node) -> Option<Self> {
        [Harm::High, Harm::Medium, Harm::Low].into_iter().find(|it| node.text() == Some(it.word())).map(Self)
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
    pub fn parse(item: &Text) -> Result<Self, Diagnostic> {
        let text = item.line()?;
        let Some(bound) = text.strip_prefix('<') else { return Ok(Self::Matching(text.into())) };
        bound.trim().parse().map(Self::Below).map_err(|_| item.error("a whole number must follow `<`"))
    }

    pub fn matches(&self, live: &str) -> bool {
        match self {
            Self::Matching(pattern) => glob::matches(pattern, live),
            Self::Below(bound) => live.parse::<i64>().is_ok_and(|number| number < *bound),
        }
    }
}
