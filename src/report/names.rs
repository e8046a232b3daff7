//! Shortens lists of names with Ansible's ranges.

use std::collections::BTreeSet;

/// Writes names as ranges: `web[01:44], db7`. Names past the first `most` ranges are only counted.
pub fn compress<'n>(names: impl IntoIterator<Item = &'n str>, most: usize) -> String {
    let names: BTreeSet<_> = names.into_iter().map(Numbered::new).collect();
    let mut ranges: Vec<(Numbered, Numbered, usize)> = vec![];
    for name in names {
        match ranges.last_mut().filter(|(first, last, _)| name.continues(first, last)) {
            Some((_, last, length)) => (*last, *length) = (name, *length + 1),
            None => ranges.push((name, name, 1)),
        }
    }
    let text = |(first, last, length): &(Numbered, Numbered, usize)| match length {
        1 => [first.prefix, first.digits, first.suffix].concat(),
        2 => format!("{0}{1}{3}, {0}{2}{3}", first.prefix, first.digits, last.digits, first.suffix),
        _ => format!("{}[{}:{}]{}", first.prefix, first.digits, last.digits, first.suffix),
    };
    let shown = ranges.iter().take(most).map(text).collect::<Vec<_>>().join(", ");
    match ranges.iter().skip(most).map(|(.., length)| length).sum::<usize>() {
        0 => shown,
        hidden => format!("{shown} and {hidden} more"),
    }
}

/// The first `most` items, and how many more `-v` would show.
pub fn first_few(items: &[String], most: usize) -> String {
    let (shown, hidden) = items.split_at(items.len().min(most));
    let more = if hidden.is_empty() { String::new() } else { format!(" and {} more (-v)", hidden.len()) };
    shown.join(", ") + &more
}

/// As `compress`, with as many of the first `most` ranges as fit into `room` bytes, and at least one.
pub fn compress_into(names: &[&str], most: usize, room: usize) -> String {
    let compressed = |most| compress(names.iter().copied(), most);
    if most == usize::MAX {
        return compressed(most);
    }
    (2..=most).rev().map(compressed).find(|text| text.len() <= room).unwrap_or_else(|| compressed(1))
}

/// A name, split around its last number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Numbered<'n> {
    prefix: &'n str,
    suffix: &'n str,
    number: Option<u64>,
    digits: &'n str,
}

impl<'n> Numbered<'n> {
    fn new(name: &'n str) -> Self {
        // Take the number from the first label of a name such as `web7.dc1.example.org`, and from the last
        // part of an IPv4 address.
        let is_address = name.chars().all(|c| c.is_ascii_digit() || c == '.');
        let label = if is_address { name } else { name.split('.').next().unwrap_or(name) };
        let end = label.rfind(|c: char| c.is_ascii_digit()).map_or(name.len(), |at| at + 1);
        let prefix = if label.contains(|c: char| c.is_ascii_digit()) {
            name[..end].trim_end_matches(|c: char| c.is_ascii_digit())
        } else {
            name
        };
        let digits = &name[prefix.len()..end];
        Self { prefix, suffix: &name[end..], number: digits.parse().ok(), digits }
    }

    fn continues(&self, first: &Self, last: &Self) -> bool {
        let width = if first.digits.starts_with('0') { first.digits.len() } else { 0 };
        let next = last.number.and_then(|number| number.checked_add(1));
        (self.prefix, self.suffix) == (last.prefix, last.suffix)
            && next.is_some_and(|next| format!("{next:0width$}") == self.digits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_names_become_ranges() {
        for (names, most, expected) in [
            ("z03 z01 z02 z05 db", 9, "db, z[01:03], z05"),
            ("h9 h10 h11 h1 h2", 9, "h1, h2, h[9:11]"),
            ("a1.dc2 a2.dc2 a3.dc2 10.0.0.1 10.0.0.2 10.0.0.3", 9, "10.0.0.[1:3], a[1:3].dc2"),
            ("a b c1 c2 c3", 2, "a, b and 3 more"),
            ("www.dc1 é1", 9, "www.dc1, é1"),
        ] {
            assert_eq!(compress(names.split(' '), most), expected);
        }
    }
}
