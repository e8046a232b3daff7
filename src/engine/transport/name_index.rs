//! Finds the entries of a file that may be for a host, so that a fleet does not go through the whole file for each host.

use std::collections::HashMap;

/// Whether a pattern of ssh's stands for one name, and no other.
fn is_literal(pattern: &str) -> bool {
    !pattern.contains(['*', '?', '!'])
}

/// Entries in the order of their file, each with the host patterns that it is for.
pub struct NameIndex<T> {
    entries: Vec<T>,
    by_name: HashMap<String, Vec<usize>>,
    /// The entries that may be for any host.
    general: Vec<usize>,
}

impl<T> Default for NameIndex<T> {
    fn default() -> Self {
        Self { entries: vec![], by_name: HashMap::new(), general: vec![] }
    }
}

impl<T> NameIndex<T> {
    /// Adds an entry that is only for hosts which match each of these lists of patterns.
    pub fn push<'p>(&mut self, lists: impl IntoIterator<Item = &'p [String]>, entry: T) {
        let at = self.entries.len();
        match lists.into_iter().find(|list| list.iter().all(|pattern| is_literal(pattern))) {
            Some(names) => {
                names.iter().for_each(|name| self.by_name.entry(name.clone()).or_default().push(at))
            }
            None => self.general.push(at),
        }
        self.entries.push(entry);
    }

    /// In order, the entries that name `host`, and those that only the caller can rule out.
    pub fn candidates(&self, host: &str) -> impl Iterator<Item = &T> {
        let mut places = [self.by_name.get(host).map_or(&[][..], Vec::as_slice), &self.general].concat();
        places.sort();
        places.dedup();
        places.into_iter().map(|at| &self.entries[at])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_meets_its_own_entries_and_the_general_ones_in_order() {
        let mut index = NameIndex::default();
        let mut push = |entry: &str| {
            let patterns = |list: &str| Vec::from_iter(list.split(' ').map(String::from));
            let lists = Vec::from_iter(entry.split_terminator(';').map(patterns));
            index.push(lists.iter().map(Vec::as_slice), entry.to_owned());
        };
        ["h*", "h7 h7", "", "h8 !h9", "h?;h8", "h?;h7"].into_iter().for_each(&mut push);
        (1..=10_000).for_each(|number| push(&format!("h{number}")));
        assert_eq!(Vec::from_iter(index.candidates("h7")), ["h*", "h7 h7", "", "h8 !h9", "h?;h7", "h7"]);
    }
}
