//! From text to values that keep each scalar's place and spelling.

mod emit;
mod parse;
mod var;

pub use emit::{literal, scalar, to_string};
pub use parse::parse;
pub use var::Var;

use crate::base::diagnostic::Origin;

/// A YAML value and its place in the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub origin: Origin,
    pub content: Content,
}

/// What a node holds. Aliases are already expanded and `<<` merges applied. Every key is a scalar.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// `plain` is false if it was quoted or a block. `tag` is as written: `!vault`, `!unsafe`, `!!str`.
    Scalar {
        text: String,
        plain: bool,
        tag: Option<String>,
    },
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    /// A scalar's spelling.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// A scalar's text, if it holds a template and is not tagged `!unsafe`.
    pub fn template(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, tag, .. } if is_template(text) && tag.as_deref() != Some("!unsafe") => {
                Some(text)
            }
            _ => None,
        }
    }

    /// Whether the value is empty, `~` or `null`.
    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, plain: true, tag: None }
            if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    /// A mapping's keys and values, in document order. Anything else has none.
    pub fn entries(&self) -> &[(Node, Node)] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items. Null is an empty list, and anything else is a list of itself.
    pub fn items(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The value of a mapping's key, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let (_, value) = self.entries().iter().find(|(name, _)| name.text() == Some(key))?;
        (!value.is_null()).then_some(value)
    }
}

pub fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%")
}

/// What to do about a key that a mapping has twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duplicates {
    Refuse,
    LastWins,
}
