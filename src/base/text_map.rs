//! Sorted maps and sets of text that take two allocations each. A snapshot has thousands of paths and short values,
//! and a `String` for each would cost more than planning from them does.

use std::cmp::Ordering;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

/// Where a key and its value are in the buffer.
#[derive(Clone, Copy)]
struct TextEntry {
    start: usize,
    middle: usize,
    end: usize,
}

/// A map from text to text, in the order of its keys. Adding one entry moves the later ones, so add many with `extend`.
#[derive(Clone, Default)]
pub struct TextMap {
    buffer: String,
    entries: Vec<TextEntry>,
}

impl TextEntry {
    fn key(self, buffer: &str) -> &[u8] {
        &buffer.as_bytes()[self.start..self.middle]
    }

    fn pair(self, buffer: &str) -> (&str, &str) {
        (&buffer[self.start..self.middle], &buffer[self.middle..self.end])
    }
}

impl TextMap {
    fn position(&self, key: &str) -> Result<usize, usize> {
        self.entries.binary_search_by(|entry| entry.key(&self.buffer).cmp(key.as_bytes()))
    }

    fn store(&mut self, [start_of_key, rest_of_key]: [&str; 2], value: &str) -> TextEntry {
        let start = self.buffer.len();
        self.buffer += start_of_key;
        self.buffer += rest_of_key;
        self.buffer += value;
        TextEntry { start, middle: self.buffer.len() - value.len(), end: self.buffer.len() }
    }

    /// Of the entries with one key, the last stays.
    fn sort(&mut self) {
        let Self { buffer, entries } = self;
        if !entries.is_sorted_by(|a, b| a.key(buffer) < b.key(buffer)) {
            entries.sort_by(|a, b| a.key(buffer).cmp(b.key(buffer)));
            entries.dedup_by(|later, kept| {
                let is_repeat = later.key(buffer) == kept.key(buffer);
                *kept = if is_repeat { *later } else { *kept };
                is_repeat
            });
        }
    }

    pub fn get_key_value(&self, key: &str) -> Option<(&str, &str)> {
        Some(self.entries[self.position(key).ok()?].pair(&self.buffer))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.get_key_value(key).map(|(_, value)| value)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.position(key).is_ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        self.entries.iter().map(|entry| entry.pair(&self.buffer))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn keys_starting_with(&self, prefix: &str) -> impl Iterator<Item = &str> {
        let (Ok(first) | Err(first)) = self.position(prefix);
        let keys = self.entries[first..].iter().map(|entry| entry.pair(&self.buffer).0);
        keys.take_while(move |key| key.starts_with(prefix))
    }

    pub fn insert(&mut self, key: &str, value: &str) {
        let entry = self.store(["", key], value);
        match self.position(key) {
            Ok(at) => self.entries[at] = entry,
            Err(at) => self.entries.insert(at, entry),
        }
    }

    #[cfg(any(fuzzing, test))]
    pub fn remove(&mut self, key: &str) -> Option<String> {
        Some(self.entries.remove(self.position(key).ok()?).pair(&self.buffer).1.into())
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.entries.retain(|entry| keep(entry.pair(&self.buffer).0));
    }

    /// Adds another map's entries, which replace those with the same keys.
    pub fn merge(&mut self, other: &Self) {
        let shift = self.buffer.len();
        self.buffer += &other.buffer;
        let mut merged = Vec::with_capacity(self.entries.len() + other.entries.len());
        let mut own = self.entries.as_slice();
        for TextEntry { start, middle, end } in &other.entries {
            let new = TextEntry { start: start + shift, middle: middle + shift, end: end + shift };
            while let [first, rest @ ..] = own {
                match first.key(&self.buffer).cmp(new.key(&self.buffer)) {
                    Ordering::Less => merged.push(*first),
                    Ordering::Equal => {}
                    Ordering::Greater => break,
                }
                own = rest;
            }
            merged.push(new);
        }
        merged.extend_from_slice(own);
        self.entries = merged;
    }
}

impl<K: AsRef<str>, V: AsRef<str>> Extend<(K, V)> for TextMap {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        self.merge(&pairs.into_iter().collect());
    }
}

impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for TextMap {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = Self::default();
        for (key, value) in pairs {
            let entry = map.store(["", key.as_ref()], value.as_ref());
            map.entries.push(entry);
        }
        map.sort();
        map
    }
}

impl PartialEq for TextMap {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for TextMap {}

impl fmt::Debug for TextMap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl<'de> Deserialize<'de> for TextMap {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct TextPairs;
        impl<'de> Visitor<'de> for TextPairs {
            type Value = TextMap;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("names and their texts")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<TextMap, A::Error> {
                std::iter::from_fn(|| map.next_entry::<String, String>().transpose()).collect()
            }
        }
        from.deserialize_map(TextPairs)
    }
}

/// Builds a map of paths a directory at a time. If the directories and their names come in order, it needs no sort.
#[derive(Default)]
pub struct TextMapBuilder {
    map: TextMap,
    directory: Vec<TextEntry>,
    /// The entries that a subdirectory's may still come before, the first of them last.
    waiting: Vec<TextEntry>,
}

impl TextMapBuilder {
    /// Adds an entry whose value is empty so far.
    pub fn add_key(&mut self, directory: &str, name: &str) {
        self.directory.push(self.map.store([directory, name], ""));
    }

    pub fn last_key(&self) -> &str {
        self.directory.last().map_or("", |entry| entry.pair(&self.map.buffer).0)
    }

    /// Appends to the last entry's value.
    pub fn add_text(&mut self, text: &str) {
        if let Some(entry) = self.directory.last_mut() {
            self.map.buffer += text;
            entry.end = self.map.buffer.len();
        }
    }

    pub fn end_directory(&mut self) {
        let TextMap { buffer, entries } = &mut self.map;
        if let Some(first) = self.directory.first() {
            let later = self.waiting.partition_point(|entry| entry.key(buffer) > first.key(buffer));
            entries.extend(self.waiting.drain(later..).rev());
        }
        self.waiting.extend(self.directory.drain(..).rev());
    }

    pub fn finish(mut self) -> TextMap {
        self.end_directory();
        self.map.entries.extend(self.waiting.into_iter().rev());
        self.map.sort();
        self.map
    }
}

/// The keys of a `TextMap`, whose values do not count.
#[derive(Clone, Default)]
pub struct TextSet(TextMap);

impl TextSet {
    pub fn of_keys(map: TextMap) -> Self {
        Self(map)
    }

    pub fn contains(&self, text: &str) -> bool {
        self.0.contains_key(text)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.keys()
    }

    pub fn starting_with(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.0.keys_starting_with(prefix)
    }

    #[cfg(any(fuzzing, test))]
    pub fn insert(&mut self, text: &str) {
        self.0.insert(text, "");
    }

    pub fn retain(&mut self, keep: impl FnMut(&str) -> bool) {
        self.0.retain(keep);
    }
}

impl<T: AsRef<str>> Extend<T> for TextSet {
    fn extend<I: IntoIterator<Item = T>>(&mut self, texts: I) {
        self.0.extend(texts.into_iter().map(|text| (text, "")));
    }
}

impl<T: AsRef<str>> FromIterator<T> for TextSet {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        Self(texts.into_iter().map(|text| (text, "")).collect())
    }
}

impl PartialEq for TextSet {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for TextSet {}

impl fmt::Debug for TextSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl<'de> Deserialize<'de> for TextSet {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Vec::<String>::deserialize(from).map(Self::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_holds_what_a_btree_map_would() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text =
            || String::from_iter((0..random.usize(..4)).map(|_| ['a', '/', 'é'][random.usize(..3)]));
        let (mut map, mut model) = (TextMap::default(), BTreeMap::new());
        for round in 0..300 {
            let pairs = Vec::from_iter((0..round % 7).map(|_| (text(), text())));
            match round % 3 {
                0 => pairs.iter().for_each(|(key, value)| map.insert(key, value)),
                1 => map.extend(pairs.clone()),
                _ => map.merge(&TextMap::from_iter(pairs.clone())),
            }
            model.extend(pairs);
            let (gone, prefix) = (text(), text());
            assert_eq!(map.remove(&gone), model.remove(&gone));
            assert!(map.iter().eq(model.iter().map(|(key, value)| (&**key, &**value))));
            assert!(map.keys_starting_with(&prefix).eq(model.keys().filter(|key| key.starts_with(&prefix))));
        }
    }

    #[test]
    fn directories_in_any_order_give_one_map() {
        let directories = [("/", "a a.d z"), ("/a/", "a z"), ("/a/m/", "x"), ("/b/", "")];
        for order in [[0, 1, 2, 3], [2, 3, 1, 0], [1, 0, 3, 2]] {
            let mut builder = TextMapBuilder::default();
            for (directory, names) in order.map(|at| directories[at]) {
                for name in names.split_whitespace() {
                    builder.add_key(directory, name);
                    builder.add_text(name);
                }
                builder.end_directory();
            }
            let map = builder.finish();
            assert_eq!(Vec::from_iter(map.keys()), ["/a", "/a.d", "/a/a", "/a/m/x", "/a/z", "/z"]);
            assert_eq!(map.get("/a/m/x"), Some("x"));
        }
    }
}
