//! How sure it is that a value in another program's file is for the device in question.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Applies {
    Surely,
    /// The file chooses its devices in a way that cannot be followed.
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
