//! Jinja templates over variables that keep both their spelling and their type.

mod compile;
mod context;
mod engine;
mod filters;
mod library;
mod value;

pub use compile::{Template, TemplateMode};
pub use context::{Context, HOST_NAMES, KnownFacts};
pub use library::VALUE_MARK;
pub use value::spelling;

use crate::base::diagnostic::{Diagnostic, Origin};

/// Why a template has no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TemplateError {
    /// The template reads a host's facts or variables, and there is no host.
    NeedsHost,
    Undefined {
        name: String,
        help: Option<String>,
    },
    Invalid {
        message: String,
        help: Option<String>,
        /// Whether the message already says which variable is at fault.
        names_variable: bool,
    },
}

impl TemplateError {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid { message: message.into(), help: None, names_variable: false }
    }

    pub fn with_help(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Invalid { message: message.into(), help: Some(help.into()), names_variable: false }
    }

    /// `message` names the variable that is at fault.
    pub fn of_variable(message: String, help: Option<String>) -> Self {
        Self::Invalid { message, help, names_variable: true }
    }

    pub fn vault(name: &str) -> Self {
        Self::of_variable(
            format!("the variable `{name}` is encrypted with ansible-vault, which kerntune cannot read"),
            Some("give its value with -e".into()),
        )
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let (message, help) = match self {
            Self::NeedsHost => ("facts and a host's own variables are not known here".into(), None),
            Self::Undefined { name, help } => (format!("`{name}` is undefined"), help.clone()),
            Self::Invalid { message, help, .. } => (message.clone(), help.clone()),
        };
        Diagnostic { help, ..Diagnostic::error(message) }
    }

    pub fn at(&self, origin: &Origin) -> Diagnostic {
        match self {
            Self::Undefined { name, .. } => self.diagnostic().at(&word_in(origin, name)),
            _ => self.diagnostic().at(origin),
        }
    }
}

/// The place of `word` within a scalar, if it is on the scalar's first line.
pub fn word_in(origin: &Origin, word: &str) -> Origin {
    let scalar: String =
        origin.text.chars().skip(origin.column.saturating_sub(1)).take(origin.width).collect();
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |&(at, _): &(usize, &str)| {
        !scalar[..at].ends_with(is_name) && !scalar[at + word.len()..].starts_with(is_name)
    };
    match scalar.match_indices(word).find(stands_alone) {
        Some((at, _)) => {
            let column = origin.column + scalar[..at].chars().count();
            Origin { column, width: word.chars().count(), ..origin.clone() }
        }
        None => origin.clone(),
    }
}
