//! Interfaces that are stacked on others: VLANs and macvlans on their parents, bonds and bridges on their members.

use indexmap::IndexSet;

use crate::script::probe::Snapshot;

/// The interfaces directly above this one.
pub fn direct_uppers<'s>(nic: &str, snapshot: &'s Snapshot) -> Vec<&'s str> {
    let links = snapshot.seen(&format!("/sys/class/net/{nic}/upper_*"));
    links.into_iter().filter_map(|link| link.rsplit('/').next()?.strip_prefix("upper_")).collect()
}

/// Every interface above this one, the nearest first.
pub fn uppers<'s>(nic: &str, snapshot: &'s Snapshot) -> IndexSet<&'s str> {
    let mut found = IndexSet::from_iter(direct_uppers(nic, snapshot));
    let mut next = 0;
    while let Some(&upper) = found.get_index(next) {
        found.extend(direct_uppers(upper, snapshot));
        next += 1;
    }
    found
}
