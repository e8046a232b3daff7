//! Encrypted files and values that could not be read, and the errors about them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::VaultError;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, printable};

/// An encrypted file or value that could not be read.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unopened {
    Shut { name: String, why: VaultError },
    Invalid(Vec<Diagnostic>),
}

impl Unopened {
    /// An inline value in the variable `name`.
    pub fn value(name: &str, origin: Option<&Origin>, why: VaultError) -> Arc<Self> {
        let place = origin.map(|origin| format!(" at {origin}")).unwrap_or_default();
        Arc::new(Self::Shut { name: format!("`{name}`{place}"), why })
    }

    /// Whether it fails although a password was given, or would fail with any.
    pub fn is_wrong_or_damaged(&self) -> bool {
        !matches!(self, Self::Shut { why: VaultError::NoPassword { .. }, .. })
    }

    /// One error for all that stay shut for the same reason.
    pub fn report<'a>(files: impl IntoIterator<Item = &'a Arc<Self>>) -> Diagnostics {
        let (mut problems, mut shut) = (Diagnostics::default(), BTreeMap::<_, Vec<_>>::new());
        for file in BTreeSet::from_iter(files) {
            match &**file {
                Self::Shut { name, why } => shut.entry(why).or_default().push(printable(name)),
                Self::Invalid(errors) => problems.0.extend(errors.iter().cloned()),
            }
        }
        problems.0.extend(shut.into_iter().map(|(why, names)| match names.len() {
            1 | 2 => why.about(&names.join(" and ")),
            count => why.about(&format!("{} and {} more", names[0], count - 1)),
        }));
        problems
    }
}
