//! What a run has seen around its changes, as the script that puts it back in the run's undo.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::look::{Look, Sighting};
use super::neighbour::Neighbour;
use super::neighbourhood::Neighbourhood;
use super::record::Moved;
use super::routing::ROUTING;
use crate::mechanism::Knob;
use crate::mechanism::ethtool::NicGroup;
use crate::mechanism::shared::schedule;
use crate::script::probe::PROBE;
use crate::script::shell::{Call, Library, Script};
use crate::script::step::Undoable;

static WATCH: Library = Library { source: include_str!("watch.sh"), needs: &[&PROBE] };

/// ASCII's unit separator, which no value of a kernel or of ethtool holds.
const SEPARATOR: &str = "\x1f";

#[derive(Default)]
pub struct Watch {
    neighbourhood: Neighbourhood,
    /// Each neighbour as it was before the run first moved it, or else at the last look before a stage.
    found: IndexMap<Neighbour, Sighting>,
    moved: BTreeSet<Neighbour>,
    /// The neighbours that appeared during a stage, and whether an undo removes them.
    gained: BTreeMap<Neighbour, bool>,
}

impl Watch {
    pub(super) fn begin_stage(&mut self, neighbourhood: &Neighbourhood, before: &Look) {
        self.found
            .retain(|neighbour, _| self.moved.contains(neighbour) || !neighbourhood.contains(neighbour));
        let is_untouched =
            |neighbour: &Neighbour| !self.moved.contains(neighbour) && !self.gained.contains_key(neighbour);
        let untouched = before.seen.iter().filter(|(neighbour, _)| is_untouched(neighbour));
        self.found.extend(untouched.map(|(neighbour, sighting)| (neighbour.clone(), sighting.clone())));
        self.neighbourhood.absorb(neighbourhood.clone());
    }

    pub(super) fn note(&mut self, before: &Look, now: &Look, put_backs: &[Moved]) {
        self.moved.extend(before.moved_by(now).cloned());
        let put_back = BTreeSet::from_iter(put_backs.iter().map(|it| &it.neighbour));
        for neighbour in before.gained_by(now).filter(|neighbour| !self.found.contains_key(*neighbour)) {
            self.gained.insert(neighbour.clone(), neighbour.may_be_added() || put_back.contains(neighbour));
        }
    }

    /// The script for the host. watch.sh says how it is used.
    pub fn script(&self) -> Script {
        let patterns = Vec::from_iter(self.neighbourhood.files.iter().map(String::as_str)).join(" ");
        let mut readers = self.neighbourhood.nic_calls("kt_number_lines");
        readers.push(WATCH.call("kt_print_files", [patterns]));
        readers.extend(self.neighbourhood.has_routing.then(|| ROUTING.call_bare("kt_list_routing")));

        let fixes =
            Vec::from_iter(self.found.iter().map(|(neighbour, sighting)| self.fix(neighbour, sighting)));
        let records = self.found.iter().zip(&fixes).map(|((neighbour, sighting), fix)| match fix {
            Some(fix) => record(neighbour, fix, &sighting.line),
            None => sighting.line.clone(),
        });
        let records = Vec::from_iter(records.chain(["<end>".into()])).join("\n");
        let commands = Vec::from_iter(readers.iter().map(|reader| reader.words().join(SEPARATOR))).join("\n");
        let call = WATCH.call("kt_neighbours", [SEPARATOR.into(), commands, records]);
        Script::from_iter([call.with_libraries_of(readers.iter().chain(fixes.iter().flatten()))])
    }

    /// The lines that the run has moved, and the records that remove what it has added.
    pub fn moved_text(&self) -> String {
        let moved = self.moved.iter().filter_map(|neighbour| Some(self.found.get(neighbour)?.line.clone()));
        let added = self.gained.iter().filter_map(|(neighbour, is_removed)| match neighbour {
            Neighbour::Ip(object) if *is_removed => {
                Some(format!("!{}", record(neighbour, &object.call(None), "<>")))
            }
            _ => None,
        });
        Vec::from_iter(added.chain(moved).chain(["<end>".into()])).join("\n")
    }

    /// The command that puts a neighbour back. A kernel file needs none.
    fn fix(&self, neighbour: &Neighbour, sighting: &Sighting) -> Option<Call> {
        let together = match neighbour {
            Neighbour::Ip(object) => return Some(object.call(Some(&sighting.value))),
            Neighbour::Knob(Knob::File(_)) => return None,
            // A driver takes its channels only as a whole.
            Neighbour::Knob(Knob::Nic(knob)) if knob.group == NicGroup::Channels => {
                ["rx", "tx", "other", "combined"]
                    .map(|key| Neighbour::Knob(Knob::Nic(knob.sibling(key))))
                    .into()
            }
            Neighbour::Knob(_) => vec![neighbour.clone()],
        };
        let changes = together.iter().filter_map(|it| it.change("", &self.found.get(it)?.value));
        schedule::steps(&Vec::from_iter(changes)).last().map(Undoable::forward)
    }
}

fn record(neighbour: &Neighbour, fix: &Call, line: &str) -> String {
    let device = format!("/sys/class/net/{}", neighbour.interface().unwrap_or_default());
    [vec![device.as_str()], fix.words(), vec![line]].concat().join(SEPARATOR)
}
