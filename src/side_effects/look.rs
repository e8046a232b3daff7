//! The values in a neighbourhood at one moment.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::neighbour::{INTERFACES, Neighbour, file_value};
use super::routing::Routing;
use crate::mechanism::ethtool::listing;
use crate::mechanism::kernel_file::resets::{self, InterfaceKey};
use crate::mechanism::kernel_file::{FileKnob, table};
use crate::mechanism::shared::spelling;
use crate::mechanism::{HostState, Knob};
use crate::script::probe::Snapshot;

/// A neighbour's value.
#[derive(Clone)]
pub struct Sighting {
    pub value: String,
    /// The line that `kt_look` in watch.sh prints for as long as it has that value.
    pub line: String,
    /// The feature group that it is a member of.
    pub group: Option<Knob>,
}

pub struct Look {
    /// All that could be put back, in a good order for that.
    pub seen: IndexMap<Neighbour, Sighting>,
    pub interfaces: BTreeSet<String>,
    has_routing: bool,
}

impl Look {
    /// `snapshot` holds a neighbourhood's queries, and nothing else.
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut seen = IndexMap::new();
        let mut add = |neighbour, value, line: &str, group| {
            let line = format!("<{}>", line.replace('\t', " ").trim_end_matches(' '));
            seen.insert(neighbour, Sighting { value, line, group });
        };
        let host = HostState::new(snapshot);
        for setting in listing::listed_nics(snapshot).flat_map(|nic| listing::settings(nic, &host)) {
            let group = setting.parent.map(|parent| Knob::Nic(setting.knob.sibling(&parent)));
            add(Neighbour::Knob(Knob::Nic(setting.knob)), setting.value, &setting.line, group);
        }
        let mut files =
            Vec::from_iter(snapshot.files.iter().filter(|(path, text)| is_setting(path, text, snapshot)));
        // A write for all interfaces overwrites each one's own value, so it goes first.
        files.sort_by_cached_key(|(path, _)| {
            (resets::of(path, "").is_empty(), InterfaceKey::of(path).is_some())
        });
        for (path, text) in files {
            let value = file_value(path, text);
            let knob = spelling::knob_spelt_as(path).unwrap_or_else(|| FileKnob::at(path));
            add(Neighbour::Knob(knob), value.clone(), &format!("{path}:{value}"), None);
        }
        let routing = Routing::of(&HostState::new(snapshot));
        for entry in routing
            .iter()
            .flat_map(|routing| &routing.entries)
            .filter(|it| it.is_static && it.can_be_made_again())
        {
            add(Neighbour::Ip(entry.object.clone()), entry.attributes.clone(), &entry.line, None);
        }
        let interfaces = snapshot.seen(INTERFACES).into_iter().filter_map(|path| path.rsplit('/').nth(1));
        Self { seen, interfaces: interfaces.map(Into::into).collect(), has_routing: routing.is_some() }
    }

    pub fn value(&self, neighbour: &Neighbour) -> Option<&str> {
        self.seen.get(neighbour).map(|sighting| sighting.value.as_str())
    }

    /// Whether a neighbour's absence from this look says that it was removed, rather than its interface.
    pub fn would_show(&self, neighbour: &Neighbour) -> bool {
        (self.has_routing || neighbour.knob().is_some())
            && neighbour.interface().is_none_or(|interface| self.interfaces.contains(interface))
    }

    /// The neighbours of this look that a later one has with another value, or has lost.
    pub fn moved_by<'l>(&'l self, later: &'l Self) -> impl Iterator<Item = &'l Neighbour> {
        let has_moved = |it: &&Neighbour| self.value(it) != later.value(it) && later.would_show(it);
        self.seen.keys().filter(has_moved)
    }

    /// The neighbours that only a later look has, on the interfaces of this one.
    pub fn gained_by<'l>(&'l self, later: &'l Self) -> impl Iterator<Item = &'l Neighbour> {
        later.seen.keys().filter(|it| !self.seen.contains_key(*it) && self.would_show(it))
    }
}

/// An MTU counts even on a read-only /sys, since `ip` can set it.
fn is_setting(path: &str, text: &str, snapshot: &Snapshot) -> bool {
    let is_writable = !snapshot.read_only.contains(path) && !snapshot.refused.contains(path);
    (is_writable || spelling::knob_spelt_as(path).is_some())
        && text.lines().count() == 1
        && !path.contains(':')
        && table::canonical(path) == path
        && resets::can_be_put_back(path)
}
