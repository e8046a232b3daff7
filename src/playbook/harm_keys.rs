//! How a playbook spells `harm` and `bad_values`.

use crate::base::diagnostic::Diagnostic;
use crate::base::yaml::Node;
use crate::playbook::harm::{BadValue, Harm};
use crate::playbook::sections::shape::{Shape, Text, schema, spelled};

/// A [`Harm`] as a playbook spells it.
pub struct HarmWord(pub Harm);

schema!(HarmWord, |_| spelled("high|medium|low", "high, medium or low"));

impl Shape for HarmWord {
    fn read(node: &Node) -> Option<Self> {
        [Harm::High, Harm::Medium, Harm::Low].into_iter().find(|it| node.text() == Some(it.word())).map(Self)
    }
}

impl BadValue {
    pub fn parse(item: &Text) -> Result<Self, Diagnostic> {
        let text = item.line()?;
        let Some(bound) = text.strip_prefix('<') else { return Ok(Self::Matching(text.into())) };
        bound.trim().parse().map(Self::Below).map_err(|_| item.error("a whole number must follow `<`"))
    }
}
