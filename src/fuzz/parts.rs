//! One input as several files of a host. A line `>>> NAME` starts each.

use crate::script::probe::{Output, Snapshot};

const MARK: &str = ">>> ";

pub fn part(name: &str, text: &str) -> String {
    format!("{MARK}{name}\n{text}")
}

pub fn parts(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split(MARK).filter_map(|part| part.split_once('\n'))
}

/// `/PATH` is a file, `@/PATH` a link, and `$KEY` or `!KEY` the output of a command that worked or failed.
pub fn add(text: &str, snapshot: &mut Snapshot) {
    for (name, text) in parts(text) {
        let text = text.to_owned();
        if name.starts_with('/') {
            snapshot.names.extend(name.match_indices('/').map(|(at, _)| name[..at].to_owned()));
            snapshot.files.insert(name, &text);
        } else if let Some(path) = name.strip_prefix('@') {
            snapshot.names.insert(path);
            snapshot.links.insert(path.into(), text.trim().into());
        } else if let Some(key) = name.strip_prefix(['$', '!']) {
            snapshot.outputs.insert(key.into(), Output { status: name.starts_with('!').into(), text });
        }
    }
}

/// A host that has these parts and nothing else.
pub fn snapshot(text: &str) -> Snapshot {
    let mut snapshot = Snapshot::of_files::<&str, &str>([]);
    add(text, &mut snapshot);
    snapshot
}
