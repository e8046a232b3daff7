//! The labels that stand before a report's texts.

/// What a labelled text is. Each format decides by it whether the text is prose, code or perhaps a link.
#[derive(Clone, Copy)]
pub enum Caption {
    /// A tuning's `why`, in a plan.
    Why,
    /// A tuning's `why`, in an audit.
    Source,
    /// The line that a playbook needs to include a catalog entry.
    Fix,
    /// The name of a catalog entry that has no fix.
    Entry,
    /// Prose, under this label.
    Prose(&'static str),
}

impl Caption {
    pub fn label(self) -> &'static str {
        match self {
            Self::Why => "Why",
            Self::Source => "Source",
            Self::Fix => "Fix",
            Self::Entry => "Entry",
            Self::Prose(label) => label,
        }
    }
}

impl From<&'static str> for Caption {
    fn from(label: &'static str) -> Self {
        Self::Prose(label)
    }
}
