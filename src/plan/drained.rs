//! A host that a run drained and never undrained, as when its controller was killed.

use super::builder::{LAST, PlanBuilder};
use super::records::journal::Stamp;
use super::row::{Row, RowKind, State};
use crate::script::probe::Snapshot;
use crate::script::step::presence::Presence;
use crate::script::step::run::{DRAINED, HOLDER};

/// The record that a host keeps from just before a run's `drain` hook until its `undrain` hook has succeeded.
pub struct Drained<'s> {
    pub run: &'s str,
    /// The playbooks whose hooks drained it, with `, ` between them.
    pub playbooks: &'s str,
}

impl<'s> Drained<'s> {
    /// `None` too while that run is still at work.
    pub fn read(snapshot: &'s Snapshot) -> Option<Self> {
        let (run, playbooks) = snapshot.value(DRAINED)?.split_once(' ')?;
        let is_going = Presence::undraining(snapshot).is_some()
            || snapshot.value(HOLDER).is_some_and(|it| it.starts_with(run));
        (!is_going).then_some(Self { run, playbooks })
    }

    pub fn line(run: &str, playbooks: &[String]) -> String {
        format!("{run} {}", playbooks.join(Stamp::BETWEEN_NAMES))
    }

    pub fn summary(&self) -> String {
        format!("Run {} left it drained. An apply of {} undrains it.", self.run, self.playbooks)
    }
}

/// Shows a host that was left drained, and returns whether this run is to undrain it. Only the hooks of the playbook
/// that drained it are known to do that.
pub fn plan(builder: &mut PlanBuilder) -> bool {
    let (goal, Some(drained)) = (builder.goal, Drained::read(builder.host.snapshot)) else { return false };
    let is_ours = |name: &str| goal.hooks_of.iter().any(|playbook| playbook == name);
    let undrains = goal.can_undrain && drained.playbooks.split(Stamp::BETWEEN_NAMES).any(is_ours);
    if undrains {
        let note = "It is undrained once it has all its settings, and `health` passes.";
        let name = format!("left drained by run {}", drained.run);
        builder.add(
            LAST,
            [Row { notes: vec![note.into()], ..Row::of_kind(RowKind::Drain, &name, State::ToRestore) }],
        );
    } else {
        builder.notes.push(drained.summary());
    }
    undrains
}
