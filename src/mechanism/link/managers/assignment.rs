//! The values found in a manager's files.

use crate::mechanism::shared::boot_setters::Setter;

/// Whether a value in a manager's file is for the interface in question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Applies {
    Surely,
    /// The file chooses its interfaces in a way that cannot be followed.
    Perhaps,
}

impl Applies {
    /// From conditions that must all hold, of which `None` cannot be tested. Returns `None` if one does not hold.
    pub fn given(conditions: impl IntoIterator<Item = Option<bool>>) -> Option<Self> {
        conditions.into_iter().try_fold(Self::Surely, |so_far, condition| match condition {
            Some(holds) => holds.then_some(so_far),
            None => Some(Self::Perhaps),
        })
    }
}

/// A value that a manager may give an interface.
pub type LinkAssignment = (Applies, Setter);

/// A size as systemd reads it: `9K` is 9216.
pub fn bytes(size: &str) -> String {
    let kibibytes = size.strip_suffix('K').and_then(|number| number.trim().parse::<u32>().ok());
    kibibytes.map_or_else(|| size.into(), |number| (u64::from(number) << 10).to_string())
}
