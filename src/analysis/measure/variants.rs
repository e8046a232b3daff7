//! A host with a playbook and without it, whether or not the playbook is applied there today.

use indexmap::IndexMap;

use crate::analysis::measure::Side;
use crate::mechanism::{Host, Impact, Knob, Move, Value};
use crate::plan::{Aim, Goal, HostPlan, Row, State, Verdict, plan};
use crate::playbook::desired::Desired;
use crate::script::probe::Snapshot;

pub struct Sides {
    with: (Goal, HostPlan),
    /// The playbook owns nothing, so its settings have the values from before kerntune.
    without: (Goal, HostPlan),
    /// Each knob that either side moves, in the order in which the playbook sets them.
    knobs: IndexMap<Knob, Values>,
    /// The side that the running kernel is on. A playbook that is applied in part is on neither.
    pub found: Option<Side>,
}

struct Values {
    found: Value,
    with: Value,
    without: Value,
}

impl Values {
    fn on(&self, side: Option<Side>) -> &Value {
        match side {
            None => &self.found,
            Some(Side::With) => &self.with,
            Some(Side::Without) => &self.without,
        }
    }
}

/// A setting that is not the same on the two sides.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize, schemars::JsonSchema)]
pub struct Contrast {
    /// Its section, devices and name.
    pub setting: String,
    /// Several values if devices differ, and none if it is unset.
    pub without: Vec<String>,
    pub with: Vec<String>,
    pub impact: Option<Impact>,
}

impl Sides {
    /// `snapshot` holds all that planning `desired` reads. Fails with the reasons not to measure this host.
    pub fn of(desired: &Desired, may_reboot: bool, snapshot: &Snapshot) -> Result<Self, Vec<String>> {
        let side = |desired| {
            let goal = Goal { aim: Aim::Converge(desired), may_reboot };
            let plan = plan(&goal, snapshot);
            (goal, plan)
        };
        let (with, without) =
            (side(desired.clone()), side(Desired { owner: desired.owner.clone(), tunings: vec![] }));
        if let Some((_, blocked)) = [&with, &without].iter().find(|side| side.1.verdict() == Verdict::Blocked)
        {
            return Err(blocked.reasons());
        }

        let mut knobs = IndexMap::new();
        let as_found =
            |from: &Value| Values { found: from.clone(), with: from.clone(), without: from.clone() };
        for Move { knob, from, to } in without.1.work.moves.iter().rev() {
            knobs.entry(knob.clone()).or_insert_with(|| as_found(from)).without = to.clone();
        }
        for Move { knob, from, to } in &with.1.work.moves {
            knobs.entry(knob.clone()).or_insert_with(|| as_found(from)).with = to.clone();
        }
        let is_live = |plan: &HostPlan| live_changes(plan).next().is_none();
        let found =
            [(Side::Without, &without), (Side::With, &with)].into_iter().find(|(_, side)| is_live(&side.1));
        let sides = Self { found: found.map(|(side, _)| side), with, without, knobs };
        let refusals = sides.refusals(may_reboot);
        if refusals.is_empty() { Ok(sides) } else { Err(refusals) }
    }

    pub fn goal(&self, side: Side) -> &Goal {
        if side == Side::With { &self.with.0 } else { &self.without.0 }
    }

    /// From the host as it was found.
    pub fn plan(&self, side: Side) -> &HostPlan {
        if side == Side::With { &self.with.1 } else { &self.without.1 }
    }

    pub fn needs_reboot(&self) -> bool {
        self.with.1.work.needs_reboot || self.without.1.work.needs_reboot
    }

    pub fn resets_links(&self) -> bool {
        self.with.1.resets_links() || self.without.1.resets_links()
    }

    /// `from` is `None` for the host as it was found.
    pub fn moves(&self, from: Option<Side>, to: Side) -> Vec<Move> {
        let mut moves = vec![];
        for (knob, values) in &self.knobs {
            let (from, to) = (values.on(from).clone(), values.on(Some(to)).clone());
            if !knob.same(&to.text, &from.text) {
                moves.push(Move { knob: knob.clone(), from, to });
            }
        }
        if to == Side::Without {
            moves.reverse();
        }
        moves
    }

    /// The knobs that do not read as they should on `side`, in words.
    pub fn strays(&self, side: Side, snapshot: &Snapshot) -> Vec<String> {
        let host = Host::new(snapshot);
        let mut strays = vec![];
        for (knob, values) in &self.knobs {
            let expected = &values.on(Some(side)).text;
            match knob.read(&host).value() {
                Some(now) if knob.same(expected, &now.text) => {}
                Some(now) => strays.push(format!("{knob} reads back as {}, not {expected}", now.text)),
                None => strays.push(format!("{knob} can no longer be read")),
            }
        }
        strays
    }

    pub fn contrasts(&self) -> Vec<Contrast> {
        let mut contrasts = IndexMap::<_, Contrast>::new();
        for side in [Side::With, Side::Without] {
            for row in live_changes(self.plan(side)) {
                let contrast = contrasts.entry(row.subject()).or_insert_with(|| Contrast {
                    setting: row.subject(),
                    without: row.live.clone(),
                    with: row.live.clone(),
                    impact: row.impact,
                });
                let values = if side == Side::With { &mut contrast.with } else { &mut contrast.without };
                values.clone_from(&row.wanted);
            }
        }
        contrasts.into_values().filter(|contrast| contrast.with != contrast.without).collect()
    }

    fn refusals(&self, may_reboot: bool) -> Vec<String> {
        let mut refusals = vec![];
        for row in self.with.1.rows.iter().chain(&self.without.1.rows) {
            let why = match row.impact {
                Some(Impact::OneWay) => "it is one-way, so it could not be undone",
                Some(Impact::Reboot) if row.state == State::AwaitingReboot => {
                    "it is awaiting a reboot: reboot the host or roll it back first"
                }
                Some(Impact::Reboot) if !may_reboot => "each switch takes a reboot: add --reboot",
                // The planner notes what it gives up without being able to restore it.
                None if row.state == State::ToRestore && !row.notes.is_empty() => {
                    "it is applied, and the running kernel cannot take it back"
                }
                _ => continue,
            };
            refusals.push(format!("{}: {why}", row.subject()));
        }
        if refusals.is_empty() && self.needs_reboot() {
            refusals.extend(self.why_no_trial());
        }
        if refusals.is_empty() && self.contrasts().is_empty() {
            refusals.push(
                "there is nothing to compare: it runs the same settings with the playbook and without".into(),
            );
        }
        refusals
    }

    /// The other side is only ever booted on trial, so that the host finds its way back by itself.
    fn why_no_trial(&self) -> Option<String> {
        let Some(found) = self.found else {
            return Some("it has a part of the playbook: apply it or roll it back first".into());
        };
        let plan = self.plan(found.other());
        if plan.work.before.staged.is_some() {
            return Some(
                "a command line is staged for its next boot: reboot it or roll that back first".into(),
            );
        }
        let outlook = plan.boot.as_ref().filter(|outlook| !outlook.trial)?;
        Some(match plan.work.after.staged {
            None => "only a command line can be booted on trial: give the setting under `cmdline`".into(),
            Some(_) => format!(
                "it cannot boot a command line on trial: {}",
                outlook.limit.as_deref().unwrap_or_default()
            ),
        })
    }
}

fn live_changes(plan: &HostPlan) -> impl Iterator<Item = &Row> {
    plan.rows.iter().filter(|row| row.impact.is_some())
}
