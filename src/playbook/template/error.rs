//! Why a template has no result, and where to say so.

use std::sync::Arc;

use minijinja::{Error, ErrorKind};

use super::filters::MandatoryMessage;
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::secret::mask_values;
use crate::inventory::VaultError;

/// The kinds of `TemplateError`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TemplateFault {
    /// The template reads a host's facts or variables, and there is no host.
    NeedsHost,
    Undefined(Arc<str>),
    /// The name is undefined here, and Ansible may have a value for it, so no `default` can stand in.
    AnsibleFact(Arc<str>),
    /// This variable is encrypted, and cannot be opened.
    Vault(Arc<(String, VaultError)>),
    Invalid,
}

/// Why a template has no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateError {
    pub fault: TemplateFault,
    pub message: String,
    pub help: Option<String>,
    /// Other lines that may be at fault.
    pub related: Arc<[(Origin, String)]>,
    /// Whether the error was traced to the variable that is at fault.
    is_traced: bool,
    /// The line of that variable.
    defined_at: Option<Arc<Origin>>,
}

impl TemplateError {
    fn new(fault: TemplateFault, message: String) -> Self {
        Self { fault, message, help: None, related: Arc::default(), is_traced: false, defined_at: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(TemplateFault::Invalid, message.into())
    }

    pub fn needs_host() -> Self {
        Self::new(TemplateFault::NeedsHost, "facts and a host's own variables are not known here".into())
    }

    pub fn undefined(name: &str) -> Self {
        Self::new(TemplateFault::Undefined(name.into()), format!("`{name}` is undefined"))
    }

    pub fn ansible_fact(name: &str) -> Self {
        let message = format!("`{name}` is undefined: kerntune has neither Ansible's facts nor its plays");
        Self::new(TemplateFault::AnsibleFact(name.into()), message)
    }

    pub fn vault(name: &str, why: VaultError) -> Self {
        let Diagnostic { message, help, .. } = why.about(&format!("the variable `{name}`"));
        Self { help, ..Self::new(TemplateFault::Vault((name.into(), why).into()), message) }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Blames the variable `name`, unless one that it refers to is blamed already.
    pub fn in_variable(mut self, name: &str, origin: Option<&Arc<Origin>>) -> Self {
        if self.is_traced {
            return self;
        }
        if self.fault == TemplateFault::Invalid {
            self.message = format!("in the variable `{name}`: {}", self.message);
        }
        Self { is_traced: true, defined_at: origin.cloned(), ..self }
    }

    /// The same error without its words, which may quote a decrypted variable's text.
    pub fn concealed(self, name: &str) -> Self {
        let message = format!("the encrypted variable `{name}` has a template that cannot be rendered");
        match self.fault {
            _ if self.is_traced => self,
            TemplateFault::NeedsHost | TemplateFault::Vault(_) => self,
            _ => Self { message, help: Some("if it is no template, tag it `!unsafe`".into()), ..self },
        }
    }

    pub fn is_traced(&self) -> bool {
        self.is_traced
    }

    fn narrowed(&self, origin: &Origin) -> Origin {
        match &self.fault {
            TemplateFault::Undefined(name) | TemplateFault::AnsibleFact(name) => word_in(origin, name),
            _ => origin.clone(),
        }
    }

    pub fn diagnostic(&self) -> Diagnostic {
        let origin = self.defined_at.as_ref().map(|origin| self.narrowed(origin));
        Diagnostic {
            help: self.help.clone(),
            origin,
            related: self.related.to_vec(),
            ..Diagnostic::error(&self.message)
        }
    }

    /// `origin` is the template of the playbook. The error is there unless it is in a variable.
    pub fn at(&self, origin: &Origin) -> Diagnostic {
        match self.defined_at {
            Some(_) => self.diagnostic().also(origin, "needed here"),
            None => self.diagnostic().at(&self.narrowed(origin)),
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

/// The cause of an error of the engine. `missing` has the names that were undefined, each with its reason.
pub fn explain(
    error: &Error,
    mut missing: Vec<(Arc<str>, TemplateError)>,
    secrets: &[String],
) -> TemplateError {
    let detail = error.detail().unwrap_or_default();
    let masked = |text: &str| if secrets.is_empty() { text.into() } else { mask_values(text, secrets) };
    let mandatory = std::error::Error::source(error).and_then(|source| source.downcast_ref());
    if let (Some(MandatoryMessage(message)), Some((_, cause))) = (mandatory, missing.last()) {
        return cause.clone().help(masked(message));
    }
    let is_named = |name: &str| detail.contains(&format!("`{name}` is undefined"));
    let cause = match missing.iter().position(|(name, _)| is_named(name)) {
        Some(index) => Some(missing.swap_remove(index)),
        None if error.kind() == ErrorKind::UndefinedError => {
            missing.pop().filter(|(_, cause)| detail.is_empty() || cause.is_traced())
        }
        None => None,
    };
    match (cause, error.kind()) {
        (Some((_, cause)), _) => cause,
        (None, ErrorKind::OutOfFuel) => {
            TemplateError::invalid("this template does more work than the limit allows")
        }
        (None, kind) if detail.is_empty() => {
            TemplateError::invalid(format!("cannot render this template: {kind}"))
        }
        (None, _) => TemplateError::invalid(masked(detail)),
    }
}
