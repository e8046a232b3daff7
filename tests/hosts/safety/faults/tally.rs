//! What a campaign has hit, and how that ended.

use std::fmt::Write;

use super::draw::{Action, Kind};
use super::log::{Entry, Fate};

/// A row for each command and kind, and for each mechanism.
pub fn table(entries: &[Entry]) -> String {
    let mut table = format!("{:30}", "");
    Fate::ALL.iter().for_each(|fate| write!(table, "{:>10}", format!("{fate:?}")).unwrap());
    for (name, fates) in rows(entries) {
        write!(table, "\n{name:30}").unwrap();
        for fate in Fate::ALL {
            write!(table, "{:10}", fates.iter().filter(|it| **it == fate).count()).unwrap();
        }
    }
    table
}

/// The rows of the table that no fault has hit.
pub fn missed(entries: &[Entry]) -> Vec<String> {
    rows(entries).into_iter().filter(|(_, fates)| fates.is_empty()).map(|(name, _)| name).collect()
}

fn rows(entries: &[Entry]) -> Vec<(String, Vec<Fate>)> {
    let fates = |counts: &dyn Fn(&&Entry) -> bool| entries.iter().filter(counts).map(|it| it.fate).collect();
    let mut rows = vec![];
    for (action, kind) in Action::ALL.into_iter().flat_map(|action| Kind::ALL.map(|kind| (action, kind))) {
        rows.push((format!("{action:?}, {kind:?}"), fates(&|it| (it.action, it.kind) == (action, kind))));
    }
    for name in kerntune::mechanism_names() {
        rows.push((name.into(), fates(&|it| it.mechanisms.iter().any(|hit| hit == name))));
    }
    rows.push(("all".into(), fates(&|_| true)));
    rows
}
