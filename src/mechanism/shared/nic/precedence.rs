//! Where several rules give one key a value, the replay script sets each NIC once, by the last rule that selects it.

use indexmap::IndexSet;

use super::selector::{NicSelector, SELECTION_REPLAY};
use crate::mechanism::shared::persist::BootFiles;
use crate::script::shell::{Call, Library};

static CLAIMS: Library = Library { source: include_str!("precedence.sh"), needs: &[&SELECTION_REPLAY] };

/// Up to this many rules each list the later ones, which reads best but grows with the square of their number.
const MOST_LISTED: usize = 16;

/// The lists of rivals whose NICs the script has shared out so far.
pub struct Precedence<'s> {
    /// Keeps one mechanism's lists apart from another's.
    name: &'static str,
    lists: IndexSet<Vec<&'s NicSelector>>,
}

impl<'s> Precedence<'s> {
    pub fn new(name: &'static str) -> Self {
        Self { name, lists: IndexSet::new() }
    }

    /// Whether so many rules for one key need `share_out`.
    pub fn is_long(rivals: usize) -> bool {
        rivals > MOST_LISTED
    }

    /// For each of `rivals`, the calls that choose the NICs which it selects and no later one does.
    pub fn selections(&mut self, rivals: &[&'s NicSelector], files: &mut BootFiles) -> Vec<Vec<Call>> {
        if Self::is_long(rivals.len()) {
            return self.share_out(rivals, files).into_iter().map(|call| vec![call]).collect();
        }
        let listing =
            |(at, rival): (usize, &&NicSelector)| rival.replay_calls(rivals[at + 1..].iter().copied());
        rivals.iter().enumerate().map(listing).collect()
    }

    /// Has the script give each NIC to the last of `rivals` that selects it, and returns the call that chooses each
    /// one's NICs. Keys with the same rivals get the same calls, so that they can still be set together.
    pub fn share_out(&mut self, rivals: &[&'s NicSelector], files: &mut BootFiles) -> Vec<Call> {
        let (number, is_new) = self.lists.insert_full(rivals.to_vec());
        let call =
            |function, at: usize| CLAIMS.call(function, [format!("{}{number}", self.name), at.to_string()]);
        for (at, rival) in rivals.iter().enumerate().rev().filter(|_| is_new) {
            files.replay(
                "net",
                rival.replay_calls(std::iter::empty()).into_iter().chain([call("kt_claim", at)]),
            );
        }
        (0..rivals.len()).map(|at| call("kt_select_claimed", at)).collect()
    }
}
