//! Splits a playbook into the settings that can be switched one by one on a host.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::footprint::Footprint;
use super::{Selection, Switching};
use crate::analysis::measure::switching::{
    GROUNDWORK, changed_values, dropped, is_groundwork, why_no_switch, why_no_trial,
};
use crate::analysis::measure::variants::Contrast;
use crate::base::diagnostic::Diagnostic;
use crate::mechanism::{Impact, Knob, Setting};
use crate::plan::{Goal, HostPlan, Row, State, Verdict, plan};
use crate::playbook::desired::{Desired, Requirement, Tuning};
use crate::script::probe::Snapshot;

/// The most settings that a playbook may have. Each is planned against all the others.
pub const MOST_SETTINGS: usize = 500;

/// One setting of the playbook, as a tuning of its own.
type SingleSetting = Arc<Tuning>;

/// A setting that makes a difference to the running kernel, and can be taken back.
pub struct Suspect {
    part: usize,
    pub switch: Switching,
    pub contrast: Contrast,
    /// Why it can only be tried: another playbook or file on the host wants another value.
    pub obstacle: Option<String>,
}

/// A setting that the playbook of the causes must have.
pub struct NeededSetting {
    /// Which of the playbook's tunings it is from.
    pub tuning: usize,
    pub setting: Setting,
    /// `None` for a setting that only limits a cause.
    pub suspect: Option<usize>,
}

/// A playbook's settings, sorted by what a search can do with them on one host.
pub struct Suspects {
    nothing: Desired,
    parts: Vec<SingleSetting>,
    /// Which of the playbook's tunings each part is from.
    tunings: Vec<usize>,
    /// The parts that every run has: the guards, and those that are applied and cannot be taken back.
    pinned: Selection,
    /// The parts that change nothing, but keep another part off a device or its side effects off a value.
    guards: Selection,
    /// The values that knobs get with all suspects or with none. No run gives a knob any other.
    known_values: BTreeSet<(Knob, String)>,
    /// The settings of an applied version that this one lacks, and so every run.
    pub dropped: Vec<String>,
    pub all: Vec<Suspect>,
    /// The settings that cannot be tried, by the reason.
    pub set_aside: IndexMap<String, Vec<String>>,
    /// Errors in the playbook that only this host brings out.
    pub conflicts: Vec<Diagnostic>,
}

impl Suspects {
    /// `snapshot` holds all that planning `desired` reads. Fails with the reasons that block the whole host.
    pub fn of(desired: &Desired, may_reboot: bool, snapshot: &Snapshot) -> Result<Self, Vec<String>> {
        let (mut parts, mut tunings) = (vec![], vec![]);
        for (index, tuning) in desired.tunings.iter().enumerate() {
            let empty = Tuning { requirements: vec![], expects: vec![], ..Tuning::clone(tuning) };
            for requirement in &tuning.requirements {
                parts.push(Arc::new(Tuning { requirements: vec![requirement.clone()], ..empty.clone() }));
                tunings.push(index);
            }
        }
        if parts.len() > MOST_SETTINGS {
            return Err(vec![format!("{} settings are more than the limit of {MOST_SETTINGS}", parts.len())]);
        }
        let nothing = Desired { tunings: vec![], ..desired.clone() };
        let conflicts = plan(&Goal::to_try(desired.clone(), may_reboot), snapshot).conflicts;
        let (pinned, guards, known_values, dropped_settings, all, set_aside) = Default::default();
        let mut suspects = Self {
            nothing,
            parts,
            tunings,
            pinned,
            guards,
            known_values,
            dropped: dropped_settings,
            all,
            set_aside,
            conflicts,
        };
        let usable = suspects.set_aside_what_cannot_be_set(may_reboot, snapshot)?;
        suspects.keep_what_differs(usable, may_reboot, snapshot);
        let extremes = [suspects.everything(), Selection::new()].map(|it| suspects.plan(&it, snapshot));
        suspects.known_values = extremes.iter().flat_map(|plan| Footprint::of(plan).values).collect();
        suspects.dropped = dropped(&extremes[0]);
        match obstacles(&extremes[1], may_reboot) {
            reasons if reasons.is_empty() => Ok(suspects),
            reasons => Err(reasons),
        }
    }

    /// Returns the other parts.
    fn set_aside_what_cannot_be_set(
        &mut self,
        may_reboot: bool,
        snapshot: &Snapshot,
    ) -> Result<Selection, Vec<String>> {
        let mut usable = Selection::from_iter(0..self.parts.len());
        // One setting may need another, so this goes on until no more drop out.
        loop {
            let whole = plan(&Goal::to_try(self.desired(&usable), may_reboot), snapshot);
            let mut unusable = BTreeMap::new();
            for row in &whole.rows {
                if let Some(part) = usable.iter().copied().find(|&part| self.is_row_of(part, row)) {
                    unusable
                        .extend(self.why_unusable(part, row, may_reboot, snapshot).map(|why| (part, why)));
                }
            }
            if unusable.is_empty() {
                return if whole.verdict() == Verdict::Blocked { Err(whole.reasons()) } else { Ok(usable) };
            }
            for (part, why) in unusable {
                usable.remove(&part);
                self.put_aside(part, why);
            }
        }
    }

    fn why_unusable(&self, part: usize, row: &Row, may_reboot: bool, snapshot: &Snapshot) -> Option<String> {
        if row.state == State::Blocked || row.state == State::Skipped && self.changes_nothing(part, snapshot)
        {
            return Some(row.clone().masked().reason.map(String::from).unwrap_or_default());
        }
        let is_groundwork = matches!(self.requirement(part).setting, Setting::Load(_) | Setting::TakeOver(_));
        match (why_no_switch(row, may_reboot), row.impact) {
            (Some(why), _) => Some(why.into()),
            (None, Some(_)) if is_groundwork => Some(GROUNDWORK.into()),
            (None, Some(Impact::Reboot)) => why_no_trial(&self.plan_parts(&[part].into(), snapshot)),
            _ => None,
        }
    }

    /// An optional setting may be skipped on one device, and still be set on another.
    fn changes_nothing(&self, part: usize, snapshot: &Snapshot) -> bool {
        let rows = self.plan_parts(&[part].into(), snapshot).rows;
        rows.iter().all(|row| row.tuning.is_none() || row.state == State::Skipped)
    }

    /// Leaves each part out in turn. One that is not missed is overridden, repeated, or what the host has anyway.
    fn keep_what_differs(&mut self, mut kept: Selection, may_reboot: bool, snapshot: &Snapshot) {
        let whole = self.plan_parts(&kept, snapshot);
        let (with, footprint) = (changed_values(&whole), Footprint::of(&whole));
        let bare = Footprint::of(&self.plan_parts(&Selection::new(), snapshot));
        let lasting = plan(&Goal::to_have(self.desired(&kept), true), snapshot);
        for part in kept.clone() {
            kept.remove(&part);
            let rest = self.plan_parts(&kept, snapshot);
            let is_blocked = rest.verdict() == Verdict::Blocked;
            let obstacle = obstacles(&rest, may_reboot).into_iter().next().filter(|_| !is_blocked);
            if Footprint::of(&rest) == footprint && !is_blocked && obstacle.is_none() {
                continue;
            }
            kept.insert(part);
            let own = Vec::from_iter(self.rows_of(part, &whole).map(|row| row.clone().masked()));
            if let Some(why) = obstacle.filter(|_| own.iter().all(|row| row.impact.is_none())) {
                self.pinned.insert(part);
                self.put_aside(part, why);
                continue;
            }
            let alone = self.plan_parts(&[part].into(), snapshot);
            if alone.verdict() != Verdict::Blocked && Footprint::of(&alone).changes_the_same(&bare) {
                self.guards.insert(part);
                continue;
            }
            let is_new = |row: &&Row| row.impact.is_some() && !with.contains_key(&row.subject());
            let restored = Vec::from_iter(rest.rows.iter().filter(is_new).map(|row| row.clone().masked()));
            let contrast = self.contrast(part, &own, &restored);
            let obstacle = self.why_it_cannot_last(part, &lasting);
            let switch = match contrast.impact {
                Some(Impact::Reboot) => {
                    Switching::Reboot { is_on: own.iter().all(|row| row.impact.is_none()) }
                }
                _ if obstacle.is_none() => Switching::Live,
                _ => Switching::LiveOnly,
            };
            self.all.push(Suspect { part, switch, contrast, obstacle });
        }
        self.pinned.extend(&self.guards);
    }

    /// `own` are the part's rows, and `restored` those that leaving it out adds.
    fn contrast(&self, part: usize, own: &[Row], restored: &[Row]) -> Contrast {
        let changed = own.iter().find(|row| row.impact.is_some());
        let without = changed.map(|row| &row.live).or(restored.first().map(|row| &row.wanted));
        let shown = changed.or(own.first());
        Contrast {
            setting: shown.map_or_else(|| self.name(part), Row::subject),
            without: without.cloned().unwrap_or_default(),
            with: shown.map(|row| row.wanted.clone()).unwrap_or_default(),
            impact: own.iter().chain(restored).filter_map(|row| row.impact).max(),
        }
    }

    fn why_it_cannot_last(&self, part: usize, lasting: &HostPlan) -> Option<String> {
        let mut refusals = self.rows_of(part, lasting).filter_map(|row| row.clone().masked().reason);
        refusals.find(|it| it.code.is_conflict() || it.code.is_unread()).map(String::from)
    }

    fn rows_of<'p>(&self, part: usize, plan: &'p HostPlan) -> impl Iterator<Item = &'p Row> {
        plan.rows.iter().filter(move |row| self.is_row_of(part, row))
    }

    fn is_row_of(&self, part: usize, row: &Row) -> bool {
        row.tuning.as_ref().is_some_and(|it| Arc::ptr_eq(it, &self.parts[part]))
    }

    fn put_aside(&mut self, part: usize, why: String) {
        let name = self.name(part);
        self.set_aside.entry(why).or_default().push(name);
    }

    fn requirement(&self, part: usize) -> &Requirement {
        &self.parts[part].requirements[0]
    }

    fn name(&self, part: usize) -> String {
        format!("{} {}", self.requirement(part).section, self.requirement(part).label)
    }

    fn desired(&self, parts: &Selection) -> Desired {
        let tunings = parts.union(&self.pinned).map(|&part| self.parts[part].clone()).collect();
        Desired { tunings, ..self.nothing.clone() }
    }

    fn plan_parts(&self, parts: &Selection, snapshot: &Snapshot) -> HostPlan {
        plan(&Goal::to_try(self.desired(parts), true), snapshot)
    }

    fn parts_of(&self, selection: &Selection) -> Selection {
        selection.iter().map(|&suspect| self.all[suspect].part).collect()
    }

    pub fn reboots(&self) -> bool {
        self.all.iter().any(|suspect| matches!(suspect.switch, Switching::Reboot { .. }))
    }

    pub fn everything(&self) -> Selection {
        (0..self.all.len()).collect()
    }

    /// The goal of a run with these suspects on. One that reboots must also hold against the boot's other setters.
    pub fn goal(&self, selection: &Selection) -> Goal {
        let reboots = self.all.iter().enumerate().any(|(index, suspect)| {
            suspect.switch == Switching::Reboot { is_on: !selection.contains(&index) }
        });
        let desired = self.desired(&self.parts_of(selection));
        if reboots { Goal::to_have(desired, true) } else { Goal::to_try(desired, false) }
    }

    /// The goal with these suspects on, whatever a boot would make of them.
    pub fn temporary_goal(&self, selection: &Selection) -> Goal {
        Goal::to_try(self.desired(&self.parts_of(selection)), true)
    }

    pub fn plan(&self, selection: &Selection, snapshot: &Snapshot) -> HostPlan {
        self.plan_parts(&self.parts_of(selection), snapshot)
    }

    /// Whether the host can have these suspects on, and the others off, for one run.
    pub fn can_run(&self, selection: &Selection, snapshot: &Snapshot) -> bool {
        let plan = plan(&self.goal(selection), snapshot);
        let is_taken = |&suspect: &usize| {
            let states = Vec::from_iter(self.rows_of(self.all[suspect].part, &plan).map(|row| row.state));
            states.is_empty() || states.iter().any(|state| *state != State::Skipped)
        };
        obstacles(&plan, true).is_empty()
            && selection.iter().all(is_taken)
            && Footprint::of(&plan).values.is_subset(&self.known_values)
    }

    /// What a playbook must say to do what a run with `selection` did, in the playbook's order.
    pub fn settings_for(&self, selection: &Selection, snapshot: &Snapshot) -> Vec<NeededSetting> {
        let footprint = |parts: &Selection| {
            let tunings = parts.iter().map(|&part| self.parts[part].clone()).collect();
            Footprint::of(&plan(&Goal::to_try(Desired { tunings, ..self.nothing.clone() }, true), snapshot))
        };
        let mut parts = &self.parts_of(selection) | &self.guards;
        let guarded = footprint(&parts);
        for guard in &self.guards {
            parts.remove(guard);
            parts.extend((footprint(&parts) != guarded).then_some(guard));
        }
        let needed = |part: usize| NeededSetting {
            tuning: self.tunings[part],
            setting: self.requirement(part).setting.clone(),
            suspect: self.all.iter().position(|suspect| suspect.part == part),
        };
        parts.into_iter().map(needed).collect()
    }
}

/// Why `plan` cannot be carried out for one run and then taken back.
fn obstacles(plan: &HostPlan, may_reboot: bool) -> Vec<String> {
    let mut reasons = plan.reasons();
    reasons.extend(plan.rows.iter().filter_map(|row| why_no_switch(row, may_reboot)).map(String::from));
    let changes = plan.actions.changes.iter().filter(|change| is_groundwork(&change.knob));
    reasons.extend(changes.map(|_| GROUNDWORK.to_owned()));
    if reasons.is_empty() && plan.actions.needs_reboot {
        reasons.extend(why_no_trial(plan));
    }
    reasons
}
