//! A host with a playbook and without it, whether or not the playbook is applied there today.

use indexmap::IndexMap;

use super::Variant;
use super::switching::{GROUNDWORK, is_groundwork, live_changes, why_no_switch, why_no_trial};
use crate::mechanism::ethtool::MAX;
use crate::mechanism::{Change, DesiredValue, HostState, Impact, Knob, Value};
use crate::plan::records::ledger::{Ledger, RefusedWrite};
use crate::plan::{Goal, HostPlan, Row, Verdict, plan_from};
use crate::playbook::desired::Desired;
use crate::script::probe::Snapshot;

/// The plans that take a host to each variant.
pub struct Variants {
    with: (Goal, HostPlan),
    /// The playbook owns nothing, so its settings have the values from before kerntune.
    without: (Goal, HostPlan),
    /// Each knob that either variant changes, in the order in which the playbook sets them.
    knobs: IndexMap<Knob, KnobValues>,
    /// The variant that the running kernel is on. A playbook that is applied in part is on neither.
    pub found: Option<Variant>,
}

struct KnobValues {
    found: Value,
    with: Value,
    without: Value,
    /// The address that must answer once the knob has the playbook's value.
    peer: Option<String>,
    /// Whether `with` is a `max`, which the other changes may move.
    is_maximum: bool,
    /// The playbooks for which the kernel may refuse `with`.
    optional_for: Vec<String>,
}

impl KnobValues {
    fn on(&self, variant: Option<Variant>) -> &Value {
        match variant {
            None => &self.found,
            Some(Variant::With) => &self.with,
            Some(Variant::Without) => &self.without,
        }
    }
}

/// A setting that is not the same on the two variants.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize, schemars::JsonSchema)]
pub struct Contrast {
    /// Its section, devices and name.
    pub setting: String,
    /// Several values if devices differ, and none if it is unset.
    pub without: Vec<String>,
    pub with: Vec<String>,
    pub impact: Option<Impact>,
}

impl Variants {
    /// `snapshot` holds all that planning `desired` reads. `refused` are writes that its ledger does not know to fail.
    /// Fails with the reasons not to measure this host.
    pub fn of(
        desired: &Desired,
        may_reboot: bool,
        snapshot: &Snapshot,
        refused: &[RefusedWrite],
    ) -> Result<Self, Vec<String>> {
        let variant = |desired| {
            let (goal, host) = (Goal::to_have(desired, may_reboot), HostState::new(snapshot));
            let mut ledger = Ledger::read(&host);
            ledger.iter_mut().for_each(|ledger| ledger.refused.extend_from_slice(refused));
            let plan = plan_from(ledger, &goal, &host);
            (goal, plan)
        };
        let (with, without) =
            (variant(desired.clone()), variant(Desired { tunings: vec![], ..desired.clone() }));
        if let Some((_, blocked)) =
            [&with, &without].iter().find(|variant| variant.1.verdict() == Verdict::Blocked)
        {
            return Err(blocked.reasons());
        }

        let mut knobs = IndexMap::new();
        let as_found = |from: &Value| KnobValues {
            found: from.clone(),
            with: from.clone(),
            without: from.clone(),
            peer: None,
            is_maximum: false,
            optional_for: vec![],
        };
        for Change { knob, from, to, .. } in without.1.actions.changes.iter().rev() {
            knobs.entry(knob.clone()).or_insert_with(|| as_found(from)).without = to.clone();
        }
        for Change { knob, from, to, peer, is_maximum, optional_for, .. } in &with.1.actions.changes {
            let values = knobs.entry(knob.clone()).or_insert_with(|| as_found(from));
            (values.with, values.peer, values.is_maximum) = (to.clone(), peer.clone(), *is_maximum);
            values.optional_for.clone_from(optional_for);
        }
        let is_live = |plan: &HostPlan| live_changes(plan).next().is_none();
        let found = [(Variant::Without, &without), (Variant::With, &with)]
            .into_iter()
            .find(|(_, variant)| is_live(&variant.1));
        let variants = Self { found: found.map(|(variant, _)| variant), with, without, knobs };
        let refusals = variants.refusals(may_reboot);
        if refusals.is_empty() { Ok(variants) } else { Err(refusals) }
    }

    pub fn goal(&self, variant: Variant) -> &Goal {
        if variant == Variant::With { &self.with.0 } else { &self.without.0 }
    }

    /// The plan that takes the host, as it was found, to `variant`.
    pub fn plan(&self, variant: Variant) -> &HostPlan {
        if variant == Variant::With { &self.with.1 } else { &self.without.1 }
    }

    pub fn needs_reboot(&self) -> bool {
        self.with.1.actions.needs_reboot || self.without.1.actions.needs_reboot
    }

    pub fn disrupts(&self) -> bool {
        self.with.1.disrupts() || self.without.1.disrupts()
    }

    /// The changes from one variant to another. `from` is `None` for the host as it was found.
    pub fn changes(&self, from: Option<Variant>, to: Variant) -> Vec<Change> {
        let (mut changes, is_restore) = (vec![], to == Variant::Without);
        for (knob, values) in &self.knobs {
            let peer = values.peer.as_ref().filter(|_| to == Variant::With);
            let is_maximum = values.is_maximum && to == Variant::With;
            let optional_for = if to == Variant::With { values.optional_for.clone() } else { vec![] };
            let (from, to) = (values.on(from).clone(), values.on(Some(to)).clone());
            if values.is_maximum || !knob.is_back_at(&to, &from) {
                changes.push(Change {
                    peer: peer.cloned(),
                    is_restore,
                    is_maximum,
                    optional_for,
                    ..Change::new(knob.clone(), from, to)
                });
            }
        }
        if to == Variant::Without {
            changes.reverse();
        }
        changes
    }

    /// The knobs that do not read as they should in `variant`, in words.
    pub fn mismatches(&self, variant: Variant, snapshot: &Snapshot) -> Vec<String> {
        let host = HostState::new(snapshot);
        let mut mismatches = vec![];
        for (knob, values) in &self.knobs {
            let value = values.on(Some(variant));
            let expected = &value.text;
            let is_at_maximum = || knob.assess(&DesiredValue::Exactly(MAX.into()), &host).live_is_right;
            match knob.read(&host).value() {
                Some(_) if values.is_maximum && variant == Variant::With && is_at_maximum() => {}
                Some(now) if knob.same(expected, &now.text) || knob.is_back_at(value, &now) => {}
                Some(now) => mismatches.push(format!("{knob} reads back as {}, not {expected}", now.text)),
                None => mismatches.push(format!("{knob} can no longer be read")),
            }
        }
        mismatches
    }

    pub fn contrasts(&self) -> Vec<Contrast> {
        let mut contrasts = IndexMap::<_, Contrast>::new();
        for variant in [Variant::With, Variant::Without] {
            for row in live_changes(self.plan(variant)) {
                let contrast = contrasts.entry(row.subject()).or_insert_with(|| Contrast {
                    setting: row.subject(),
                    without: row.live.clone(),
                    with: row.live.clone(),
                    impact: row.impact,
                });
                let values =
                    if variant == Variant::With { &mut contrast.with } else { &mut contrast.without };
                values.clone_from(&row.wanted);
            }
        }
        contrasts.into_values().filter(|contrast| contrast.with != contrast.without).collect()
    }

    /// Whether the host has some version of the playbook applied, which `rollback` would take back.
    pub fn is_applied(&self) -> bool {
        live_changes(self.plan(Variant::Without)).next().is_some()
    }

    fn refusals(&self, may_reboot: bool) -> Vec<String> {
        let refusal = |row: &Row| Some(format!("{}: {}", row.subject(), why_no_switch(row, may_reboot)?));
        let mut refusals =
            Vec::from_iter(self.with.1.rows.iter().chain(&self.without.1.rows).filter_map(refusal));
        let changes = self.with.1.actions.changes.iter().map(|change| &change.knob);
        refusals
            .extend(changes.filter(|knob| is_groundwork(knob)).map(|knob| format!("{knob}: {GROUNDWORK}")));
        if refusals.is_empty() && self.needs_reboot() {
            refusals.extend(match self.found {
                Some(found) => why_no_trial(self.plan(found.other())),
                None => Some("it has a part of the playbook: apply it or roll it back first".into()),
            });
        }
        if refusals.is_empty() && self.contrasts().is_empty() {
            refusals.push(
                "there is nothing to compare: it runs the same settings with the playbook and without".into(),
            );
        }
        refusals
    }
}
