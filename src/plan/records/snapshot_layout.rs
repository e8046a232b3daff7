//! The `state` of a snapshot's file in format 2: JSON with a value to a line, and each directory named once.
//!
//! A text of one whole line is a string without its newline, or a number. Any other is a list of the parts between its
//! newlines. A long one that repeats an earlier one is `{"same_as": PATH}`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::base::text::MAX_BYTES;
use crate::base::text_map::{TextMap, TextMapBuilder, TextSet};
use crate::script::probe::{Output, Snapshot};

/// A text of this many bytes is written once. A shorter one is a value, which is read best in its place.
const LONG: usize = 100;
/// The most digits that any program reads from JSON exactly.
const MOST_DIGITS: usize = 15;

type ByDirectory<'s, T> = BTreeMap<&'s str, Vec<(&'s str, T)>>;

pub fn write(state: &Snapshot) -> String {
    let (mut writable, mut read_only, mut refused) = (vec![], vec![], vec![]);
    for file @ (path, _) in state.files.iter() {
        match path {
            _ if state.read_only.contains(path) => read_only.push(file),
            _ if state.refused.contains(path) => refused.push(file),
            _ => writable.push(file),
        }
    }
    let is_unread = |path: &&str| !state.files.contains_key(path);
    let other_refused = state.refused.iter().filter(|path| is_unread(path) || state.read_only.contains(path));
    let mut outputs = BTreeMap::<_, Vec<_>>::new();
    for (key, Output { status, text }) in &state.outputs {
        outputs.entry(format!("exit {status}: ")).or_default().push((key.as_str(), text.as_str()));
    }
    let strings = |set: &BTreeSet<String>| list(set.iter().map(|text| quoted(text)));
    let pairs = |map: &BTreeMap<String, String>| object(map.iter().map(|(key, it)| (&**key, quoted(it))));
    let parts = [
        ("read", strings(&state.read)),
        ("listed", strings(&state.listed)),
        ("called", strings(&state.called)),
        ("files", texts(by_directory(writable))),
        ("read_only_files", texts(by_directory(read_only))),
        ("refused_files", texts(by_directory(refused))),
        ("names", names(state.names.iter())),
        ("links", pairs(&state.links)),
        ("read_only", names(state.read_only.iter().filter(is_unread))),
        ("refused", names(other_refused)),
        ("private", strings(&state.private)),
        ("unreadable", pairs(&state.unreadable)),
        ("outputs", texts(outputs.iter().map(|(status, all)| (&**status, all.clone())).collect())),
    ];
    object(parts.into_iter())
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

fn block([open, close]: [char; 2], items: impl Iterator<Item = String>) -> String {
    match Vec::from_iter(items).join(",\n") {
        body if body.is_empty() => format!("{open}{close}"),
        body => format!("{open}\n{body}\n{close}"),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    block(['[', ']'], items)
}

fn object<'k>(entries: impl Iterator<Item = (&'k str, String)>) -> String {
    block(['{', '}'], entries.map(|(key, value)| format!("{}:{value}", quoted(key))))
}

fn by_directory<'s, T>(paths: impl IntoIterator<Item = (&'s str, T)>) -> ByDirectory<'s, T> {
    let mut directories = ByDirectory::new();
    for (path, value) in paths {
        let (directory, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
        directories.entry(directory).or_default().push((name, value));
    }
    directories
}

fn names<'s>(paths: impl Iterator<Item = &'s str>) -> String {
    let directories = by_directory(paths.map(|path| (path, ()))).into_iter();
    object(directories.map(|(directory, all)| (directory, list(all.iter().map(|(name, ())| quoted(name))))))
}

fn texts<'s>(directories: ByDirectory<'s, &'s str>) -> String {
    let mut first_paths = HashMap::new();
    object(directories.into_iter().map(|(directory, files)| {
        let file = |(name, text): (&'s str, &'s str)| match first_paths.get(text) {
            Some(path) => (name, format!("{{\"same_as\":{path}}}")),
            None => {
                first_paths.extend((text.len() >= LONG).then(|| (text, quoted(&[directory, name].concat()))));
                (name, lines(text))
            }
        };
        (directory, object(files.into_iter().map(file)))
    }))
}

fn lines(text: &str) -> String {
    let is_number = |line: &str| line.parse::<u64>().is_ok_and(|number| number.to_string() == line);
    match text.strip_suffix('\n').filter(|line| !line.contains('\n')) {
        Some(line) if line.len() <= MOST_DIGITS && is_number(line) => line.into(),
        Some(line) => quoted(line),
        None => list(text.split('\n').filter(|_| !text.is_empty()).map(quoted)),
    }
}

/// A snapshot that was read from this layout.
#[derive(Deserialize)]
#[serde(try_from = "StateParts")]
pub struct LaidOutState(pub Snapshot);

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateParts {
    read: Vec<String>,
    listed: Vec<String>,
    called: Vec<String>,
    files: StoredTexts,
    read_only_files: StoredTexts,
    refused_files: StoredTexts,
    names: StoredNames,
    links: BTreeMap<String, String>,
    /// These two hold only what the parts of files do not say.
    read_only: StoredNames,
    refused: StoredNames,
    private: BTreeSet<String>,
    unreadable: BTreeMap<String, String>,
    outputs: StoredTexts,
}

impl TryFrom<StateParts> for LaidOutState {
    type Error = String;

    fn try_from(parts: StateParts) -> Result<Self, String> {
        let output = |(name, text): (&str, &str)| {
            let (status, key) = name.strip_prefix("exit ")?.split_once(": ")?;
            Some((key.to_owned(), Output { status: status.parse().ok()?, text: text.into() }))
        };
        let outputs = parts.outputs.0.iter();
        let outputs = outputs.map(|it| output(it).ok_or_else(|| format!("`{}` has no exit status", it.0)));
        let (mut files, read_only, refused) = (parts.files.0, parts.read_only_files.0, parts.refused_files.0);
        files.merge(&refused);
        files.merge(&read_only);
        let paths = |files: TextMap, others: StoredNames| {
            let mut paths = TextSet::of_keys(files);
            paths.extend(others.0.keys());
            paths
        };
        Ok(Self(Snapshot {
            read: parts.read.into_iter().collect(),
            listed: parts.listed.into_iter().collect(),
            called: parts.called.into_iter().collect(),
            files,
            names: TextSet::of_keys(parts.names.0),
            links: parts.links,
            read_only: paths(read_only, parts.read_only),
            refused: paths(refused, parts.refused),
            private: parts.private,
            unreadable: parts.unreadable,
            outputs: outputs.collect::<Result<_, _>>()?,
        }))
    }
}

#[derive(Default)]
struct StoredTexts(TextMap);

#[derive(Default)]
struct StoredNames(TextMap);

impl<'de> Deserialize<'de> for StoredTexts {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(TreeReader::default()).map(Self)
    }
}

impl<'de> Deserialize<'de> for StoredNames {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(TreeReader { has_only_names: true, ..TreeReader::default() }).map(Self)
    }
}

/// Reads directories straight into a map's buffer.
#[derive(Default)]
struct TreeReader {
    has_only_names: bool,
    builder: TextMapBuilder,
    directory: String,
    /// Each path whose text is another's, with that one.
    repeats: Vec<(String, String)>,
}

impl<'de> Visitor<'de> for TreeReader {
    type Value = TextMap;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("directories")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut directories: A) -> Result<TextMap, A::Error> {
        while directories.next_key_seed(TreeCursor(&mut self, TreePart::Directory))?.is_some() {
            let contents = if self.has_only_names { TreePart::Names } else { TreePart::Files };
            directories.next_value_seed(TreeCursor(&mut self, contents))?;
            self.builder.end_directory();
        }
        let (mut map, mut room) = (self.builder.finish(), MAX_BYTES);
        for (path, other) in self.repeats {
            let lacks =
                || Error::custom(format!("{path} is the same as {other}, which has no text of its own"));
            let text = map.get(&other).filter(|text| !text.is_empty()).ok_or_else(lacks)?.to_owned();
            room = room.checked_sub(text.len()).ok_or_else(|| Error::custom("it repeats too much text"))?;
            map.insert(&path, &text);
        }
        Ok(map)
    }
}

/// What comes next in a tree.
#[derive(Clone, Copy, PartialEq, Eq)]
enum TreePart {
    Directory,
    Files,
    Names,
    Name,
    Text,
    FirstLine,
    LaterLine,
}

struct TreeCursor<'r>(&'r mut TreeReader, TreePart);

impl<'de> DeserializeSeed<'de> for TreeCursor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        match self.1 {
            TreePart::Files => from.deserialize_map(self),
            TreePart::Names => from.deserialize_seq(self),
            TreePart::Text => from.deserialize_any(self),
            _ => from.deserialize_str(self),
        }
    }
}

impl<'de> Visitor<'de> for TreeCursor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.1 {
            TreePart::Files => "files and their texts",
            TreePart::Names => "a list of names",
            TreePart::Text => "a line, a whole number or a list of lines",
            _ => "text",
        })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        let Self(TreeReader { builder, directory, .. }, part) = self;
        match part {
            TreePart::Directory => text.clone_into(directory),
            TreePart::Name => builder.add_key(directory, text),
            TreePart::FirstLine => builder.add_text(text),
            TreePart::LaterLine => ["\n", text].into_iter().for_each(|text| builder.add_text(text)),
            _ => [text, "\n"].into_iter().for_each(|text| builder.add_text(text)),
        }
        Ok(())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        self.visit_str(itoa::Buffer::new().format(number))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut next = if self.1 == TreePart::Names { TreePart::Name } else { TreePart::FirstLine };
        while items.next_element_seed(TreeCursor(self.0, next))?.is_some() {
            next = if next == TreePart::Name { next } else { TreePart::LaterLine };
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let Self(reader, part) = self;
        if part == TreePart::Text {
            let other = entries.next_entry::<String, String>()?.filter(|(key, _)| key == "same_as");
            let (_, other) = other.ok_or_else(|| Error::missing_field("same_as"))?;
            reader.repeats.push((reader.builder.last_key().into(), other));
            return Ok(());
        }
        while entries.next_key_seed(TreeCursor(reader, TreePart::Name))?.is_some() {
            entries.next_value_seed(TreeCursor(reader, TreePart::Text))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Snapshot, String> {
        serde_json::from_str(text).map(|LaidOutState(state)| state).map_err(|error| error.to_string())
    }

    #[test]
    fn any_state_comes_back_whole() {
        let long = "a long line\n".repeat(10);
        let pieces = ["/", "/", "a", "0", "7", "-", "\n", "\n", "\"", "é", ": ", "99999999999999999", &long];
        let mut random = fastrand::Rng::with_seed(1);
        let mut text =
            || String::from_iter((0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]));
        for round in 0..100 {
            let mut some = || Vec::from_iter((0..round).map(|_| text()));
            let output = |(status, text)| Output { status, text };
            let state = Snapshot {
                read: some().into_iter().collect(),
                listed: some().into_iter().collect(),
                called: some().into_iter().collect(),
                files: some().into_iter().zip(some()).collect(),
                names: some().into_iter().collect(),
                links: some().into_iter().zip(some()).collect(),
                read_only: some().into_iter().collect(),
                refused: some().into_iter().collect(),
                private: some().into_iter().collect(),
                unreadable: some().into_iter().zip(some()).collect(),
                outputs: some().into_iter().zip((-1..2).cycle().zip(some()).map(output)).collect(),
            };
            assert_eq!(read(&write(&state)), Ok(state));
        }
    }

    #[test]
    fn a_changed_value_or_line_changes_one_line_of_the_file() {
        let host = |swappiness: &str, pid_max: &str| {
            let stored = format!("# Ours\nkernel.pid_max = {pid_max}\nvm.dirty_ratio = 5\n");
            let files = [("/proc/sys/vm/swappiness", swappiness), ("/etc/sysctl.conf", &stored)];
            write(&Snapshot::of_files(files))
        };
        let (before, after) = (host("60\n", "1"), host("10\n", "2"));
        let changed = before.lines().zip(after.lines()).filter(|(before, after)| before != after);
        assert_eq!(
            Vec::from_iter(changed.map(|(_, after)| after)),
            [r#""kernel.pid_max = 2","#, r#""swappiness":10"#]
        );
    }

    #[test]
    fn a_damaged_state_is_refused() {
        let repeats =
            String::from_iter((0..=MAX_BYTES >> 20).map(|it| format!(r#","{it}":{{"same_as":"/a"}}"#)));
        let bomb = format!(r#"{{"files":{{"/":{{"a":"{}"{repeats}}}}}}}"#, "x".repeat(1 << 20));
        for (text, why) in [
            (r#"{"files":{"/":{"a":{"same_as":"/b"}}}}"#, "/a is the same as /b"),
            (r#"{"files":{"/":{"a":{"same_as":"/a"}}}}"#, "no text of its own"),
            (r#"{"files":{"/":{"a":1.5}}}"#, "expected a line"),
            (r#"{"files":{"/a":"1"}}"#, "expected files"),
            (r#"{"outputs":{"":{"a":1}}}"#, "no exit status"),
            (&bomb, "too much text"),
        ] {
            assert!(read(text).unwrap_err().contains(why), "{why}");
        }
    }
}
