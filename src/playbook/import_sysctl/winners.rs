//! Which lines count once all are read, as systemd-sysctl and the kernel decide. sysctl.d(5)

use std::collections::{BTreeSet, HashMap};

use super::assignment::Assignment;
use super::lines::Line;
use crate::base::diagnostic::Diagnostics;
use crate::base::glob;
use crate::mechanism::kernel_file::{resets, table};

/// The most names that one pattern can spare. Each takes several patterns in its place.
const MAX_EXEMPT: usize = 8;

/// Keeps one assignment for each value, in order. The last wins, but not if it set nothing as it was written.
pub fn last_of_each<'l>(all: Vec<Assignment<'l>>, notes: &mut Diagnostics) -> Vec<Assignment<'l>> {
    let subject = |it: &Assignment| table::canonical(&it.file()).into_owned();
    let mut winners = HashMap::<_, usize>::new();
    for (at, assignment) in all.iter().enumerate() {
        let winner = winners.entry(subject(assignment)).or_insert(at);
        if !assignment.is_repaired || all[*winner].is_repaired {
            *winner = at;
        }
    }
    // Of dirty_bytes and dirty_ratio, the kernel keeps the last that is not zero.
    let canceller = |at: usize| {
        let rival = *winners.get(table::row(&all[at].file()).zeroes?)?;
        // Any write to one of the background pair zeroes the other. mm/page-writeback.c
        let always_zeroes = all[rival].file().contains("background") && all[at].value != "0";
        let cancels = all[rival].value != "0" && (rival > at || all[at].value == "0");
        (cancels || (always_zeroes && rival > at)).then_some(rival)
    };
    let resets = |(by, it): (usize, &Assignment)| {
        Vec::from_iter(resets::at_boot(&it.file(), &it.value).map(|(pattern, value)| (by, pattern, value)))
    };
    let is_winner = |(at, it): &(usize, &Assignment)| winners.get(&subject(it)) == Some(at);
    let resets = Vec::from_iter(all.iter().enumerate().filter(is_winner).flat_map(resets));
    let resetter = |at: usize| {
        let file = Some(all[at].file()).filter(|file| file.contains("/conf/") && !all[at].is_pattern())?;
        let mut later = resets.iter().filter(|(by, _, value)| *by > at && *value != all[at].value);
        later.find(|(_, pattern, _)| glob::matches_path(pattern, &file)).map(|(by, ..)| *by)
    };
    let mut kept = vec![];
    for (at, assignment) in all.iter().enumerate() {
        let winner = winners.get(&subject(assignment)).copied().unwrap_or(at);
        let (other, why) = match canceller(at) {
            _ if winner != at && all[winner].value == assignment.value => (winner, "sets the same"),
            _ if winner != at => (winner, "sets it too, and wins"),
            Some(rival) => (rival, "sets its counterpart, which zeroes it"),
            None if resetter(at).is_some() => (resetter(at).unwrap_or(at), "comes later, and resets it"),
            None => {
                kept.push(assignment.clone());
                continue;
            }
        };
        let (own, other) = (&assignment.line.origin, &all[other].line.origin);
        let name = other.file.rsplit('/').next().filter(|_| other.file != own.file);
        let place = name.map(|name| format!(" of {name}")).unwrap_or_default();
        assignment.line.leave_out(&format!("line {}{place} {why}", other.line), notes);
    }
    kept
}

/// Replaces each pattern by some that spare the keys of `-key` lines, which a playbook has no word for.
pub fn spare_exempt<'l>(
    all: Vec<Assignment<'l>>,
    lines: &[Line],
    notes: &mut Diagnostics,
) -> Vec<Assignment<'l>> {
    let assigned = BTreeSet::from_iter(all.iter().map(|it| it.path.clone()));
    let exempt = lines.iter().filter(|line| line.value.is_none()).map(Line::path);
    let exempt = BTreeSet::from_iter(exempt.filter(|path| !assigned.contains(path)));
    let mut spared = vec![];
    for mut assignment in all {
        let is_reached =
            |path: &&String| assignment.is_pattern() && glob::matches_path(&assignment.path, path);
        let reached = Vec::from_iter(exempt.iter().filter(is_reached).map(String::as_str));
        if reached.is_empty() {
            spared.push(assignment);
        } else if let Some(patterns) = all_but(&assignment.path, &reached) {
            let why = "a `-key` line exempts a key from it, so it became patterns that match all the others";
            assignment.changes.push(why.into());
            spared.extend(patterns.into_iter().map(|path| Assignment { path, ..assignment.clone() }));
        } else {
            assignment
                .line
                .leave_out("a playbook cannot spare the keys that `-key` lines exempt from it", notes);
        }
    }
    spared
}

/// Patterns that together match what `pattern` does, less `paths`. Its only wildcard must be a whole `*`.
fn all_but(pattern: &str, paths: &[&str]) -> Option<Vec<String>> {
    let (before, after) = pattern.split_once("/*/").filter(|_| paths.len() <= MAX_EXEMPT)?;
    let is_plain =
        |name: &&str| name.len() < 16 && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let name = |path| {
        str::strip_prefix(path, before)?.strip_suffix(after).map(|it| it.trim_matches('/')).filter(is_plain)
    };
    let names = paths.iter().copied().map(name).collect::<Option<Vec<&str>>>()?;
    let prefixes =
        BTreeSet::from_iter(names.iter().flat_map(|name| (0..=name.len()).map(|end| &name[..end])));
    let mut patterns = vec![];
    for prefix in prefixes {
        let next =
            BTreeSet::from_iter(names.iter().filter_map(|name| name.strip_prefix(prefix)?.chars().next()));
        // `-` sorts first, where it is no range.
        let next = String::from_iter(next);
        patterns.push(if next.is_empty() { format!("{prefix}?*") } else { format!("{prefix}[!{next}]*") });
        // The brackets keep it a pattern, which may match nothing.
        if let Some((start, last)) = prefix.len().checked_sub(1).map(|end| prefix.split_at(end)) {
            patterns.extend((!names.contains(&prefix)).then(|| format!("{start}[{last}]")));
        }
    }
    Some(patterns.into_iter().map(|name| format!("{before}/{name}/{after}")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_one_pattern_matches_each_name_that_is_not_exempt() {
        let exempt = ["c/all/k", "c/br-a/k", "c/br0/k", "c/br01/k"];
        let patterns = all_but("c/*/k", &exempt).unwrap();
        for name in
            "all br-a br0 br01 a al allx alx b br br- br-b br1 br00 br012 br. default eth0.7".split(' ')
        {
            let path = format!("c/{name}/k");
            let matching = patterns.iter().filter(|pattern| glob::matches_path(pattern, &path)).count();
            assert_eq!(matching, usize::from(!exempt.contains(&path.as_str())), "{name}");
        }
        assert_eq!(all_but("c/e*/k", &["c/eth0/k"]), None);
        assert_eq!(all_but("c/*/*", &["c/all/k"]), None);
    }
}
