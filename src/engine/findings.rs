//! What a run learns about its host while it changes it, and the ledger that follows from that.

use std::collections::{BTreeMap, BTreeSet};

use crate::mechanism::{Change, HostState, Knob, Value};
use crate::plan::outcome::SideEffect;
use crate::plan::records::ledger::{Ledger, Original, RefusedWrite};
use crate::plan::{Actions, put_back};
use crate::side_effects::{Neighbour, Settled, SideEffects};

#[derive(Default)]
pub struct Findings {
    /// The originals of knobs that appeared during the run.
    originals: Vec<Original>,
    /// The originals of the daemons and modules that the run began with. A later plan takes them as it finds them.
    groundwork: Vec<Original>,
    /// The changes of the approved plan, once a later one has taken its place.
    pub approved_changes: Option<Vec<Change>>,
    /// Each changed knob's value before the run.
    found: BTreeMap<Knob, String>,
    side_effects: SideEffects,
    /// The neighbours that a rollback could not set, each with the words for that.
    pub unmet: Vec<(Neighbour, String)>,
    pub refused: Vec<RefusedWrite>,
    /// The value that a rollback has written to each knob.
    restored: BTreeMap<Knob, Value>,
    unrestored: Vec<Change>,
    /// The parts of changed knobs that the kernel would not set, and that the plan could not know of.
    pub immovable: BTreeSet<String>,
}

impl Findings {
    pub fn add_stage(&mut self, changes: &[Change], settled: Settled) {
        for change in changes {
            self.found.entry(change.knob.clone()).or_insert_with(|| change.from.text.clone());
        }
        self.side_effects.append(settled.side_effects);
        self.unmet.extend(settled.unmet);
    }

    pub fn has_changed(&self, knob: &Knob) -> bool {
        self.found.contains_key(knob)
    }

    /// Keeps what `actions` know of the knobs that have been changed, before a later plan replaces them.
    pub fn keep_groundwork(&mut self, actions: &Actions) {
        self.approved_changes.get_or_insert_with(|| actions.changes.clone());
        let is_new = |it: &&Original| {
            self.has_changed(&it.knob) && self.groundwork.iter().all(|kept| kept.knob != it.knob)
        };
        let new = Vec::from_iter(actions.after.originals.iter().filter(is_new).cloned());
        self.groundwork.extend(new);
    }

    pub fn add_immovable(&mut self, changes: &[Change], before: &HostState, after: &HostState) {
        let newly_found = |Change { knob, .. }: &Change| {
            knob.immovable_parts(after).filter(|parts| knob.immovable_parts(before).as_ref() != Some(parts))
        };
        self.immovable.extend(changes.iter().filter_map(newly_found));
    }

    /// Adds the originals that a later plan has, and the approved one lacks.
    pub fn add_originals(&mut self, later: &Actions, approved: &Actions) {
        let known = approved.after.originals.iter().chain(&self.originals);
        let known = BTreeSet::from_iter(known.map(|original| original.knob.clone()));
        self.originals.extend(later.after.originals.iter().filter(|it| !known.contains(&it.knob)).cloned());
    }

    /// Notes the optional `changes` that have left their knobs on `host` as they were, and returns those.
    pub fn add_refusals<'c>(&mut self, changes: &'c [Change], host: &HostState) -> Vec<&'c Change> {
        let is_refused = |change @ Change { knob, from, to, .. }: &&Change| {
            let is_unmoved = |now: Value| now.text == from.text && !knob.same(&to.text, &now.text);
            change.is_optional() && knob.read(host).value().is_some_and(is_unmoved)
        };
        let refused = Vec::from_iter(changes.iter().filter(is_refused));
        for change in &refused {
            self.refused
                .extend(change.optional_for.iter().map(|owner| RefusedWrite::new(owner, change, host)));
        }
        refused
    }

    /// Compares a rollback's `changes`, and those of its earlier stages, with what `host` now has.
    pub fn read_back_restores(&mut self, changes: &[Change], host: &HostState) {
        let restores = changes.iter().filter(|change| change.is_restore);
        self.restored.extend(restores.map(|change| (change.knob.clone(), change.to.clone())));
        let unrestored = |(knob, written): (&Knob, &Value)| {
            let now = knob.read(host).value().filter(|now| !knob.is_back_at(written, now))?;
            Some(Change::new(knob.clone(), now, written.clone()))
        };
        self.unrestored = self.restored.iter().filter_map(unrestored).collect();
    }

    pub fn with_failed_writes(&self, mut ledger: Ledger) -> Ledger {
        ledger.unrestored.extend_from_slice(&self.unrestored);
        let new =
            Vec::from_iter(self.refused.iter().filter(|write| !ledger.refused.contains(write)).cloned());
        ledger.refused.extend(new);
        ledger
    }

    /// The ledger to write. It keeps the side effects that a rollback could not put back, for the next one.
    pub fn ledger(&self, actions: &Actions, host: &HostState) -> Ledger {
        let mut ledger = self.with_failed_writes(actions.after.clone());
        ledger.originals.extend_from_slice(&self.originals);
        for kept in &self.groundwork {
            ledger.originals.iter_mut().filter(|it| it.knob == kept.knob).for_each(|it| it.clone_from(kept));
        }
        let was_found =
            |it: &&Original| self.found.get(&it.knob).is_some_and(|found| *found == it.value.text);
        let left_original =
            ledger.originals.iter().filter(was_found).map(|it| it.knob.identity(host)).collect();
        put_back::record(&self.side_effects, &left_original, &mut ledger);

        let unmet = BTreeSet::from_iter(self.unmet.iter().map(|(neighbour, _)| neighbour));
        let left = actions.before.side_effects.moved.iter().filter(|moved| unmet.contains(&moved.neighbour));
        let left = Vec::from_iter(left.filter(|moved| !ledger.side_effects.moved.contains(moved)).cloned());
        ledger.side_effects.moved.extend(left);
        ledger
    }

    /// The side effects to report: all but those that the plan showed going back.
    pub fn unplanned(&self, actions: &Actions) -> Vec<SideEffect> {
        let planned = BTreeSet::from_iter(actions.aim.put_backs.iter().map(|moved| &moved.neighbour));
        let moved = self.side_effects.moved.iter().filter(|moved| !planned.contains(&moved.neighbour));
        moved.filter_map(SideEffect::of).collect()
    }
}
