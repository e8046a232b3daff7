//! Compares the three values of every setting that is a kernel file or a NIC's.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::PlanBuilder;
use super::entry::{Entry, wanted_text};
use super::records::ledger::{Claim, Original};
use super::row::{Row, Running, State, collapse};
use crate::mechanism::next_boot::{self, Order};
use crate::mechanism::want::conflict::disagree;
use crate::mechanism::want::{DesiredValue, Guard, Setting, Test};
use crate::mechanism::{self, Change, Impact, Knob, Resolved, Value, kernel_file, persist};
use crate::script::probe::Reading;

/// The claims that the entries make, by their position, and the knobs that those cover.
pub fn converge(
    owner: &str,
    entries: &[Entry],
    builder: &mut PlanBuilder,
) -> (Vec<(usize, Claim)>, BTreeSet<Knob>) {
    let mut resolved: Vec<_> =
        entries.iter().map(|entry| mechanism::resolve(&entry.setting, builder.host)).collect();
    mechanism::interplay::refuse_clashes(&mut resolved, builder.host);
    let winners = winners(entries, &resolved, builder);
    let mut judge = Judge {
        owner,
        is_replayed: persist::is_replayed(&builder.before.claims.kept(), builder.host),
        has_original: builder.originals.iter().map(|original| original.knob.clone()).collect(),
        covered: BTreeSet::new(),
        builder,
    };
    let mut claims = vec![];
    for (index, (entry, instances)) in entries.iter().zip(&resolved).enumerate() {
        let won = instances.iter().flatten().filter(|instance| winners.get(&instance.knob) == Some(&index));
        match instances.as_ref().err().cloned().or_else(|| rival_claim(owner, entry, judge.builder)) {
            Some(reason) if instances.as_ref().map_or(true, Vec::is_empty) => {
                judge.builder.add(entry.position, [entry.refused(reason)]);
            }
            _ => {
                let selects_nothing = instances.as_ref().is_ok_and(Vec::is_empty);
                claims.extend(
                    judge
                        .entry(entry, &won.collect::<Vec<_>>(), selects_nothing)
                        .map(|claim| (entry.position, claim)),
                );
            }
        }
    }
    (claims, judge.covered)
}

/// Another playbook's claim that contradicts this entry, whatever the two select.
pub fn rival_claim(owner: &str, entry: &Entry, builder: &PlanBuilder) -> Option<String> {
    let mut others = builder.before.claims.iter().filter(|(other, _)| *other != owner);
    others
        .find(|(_, claim)| disagree(&claim.setting, &entry.setting))
        .map(|(other, claim)| owned_by(other, claim))
}

fn owned_by(other: &str, claim: &Claim) -> String {
    format!("the playbook {other} owns it, and wants {}", wanted_text(&claim.setting))
}

/// For each knob, the entry whose value it gets. Different selectors can meet at one knob.
fn winners<'r>(
    entries: &[Entry],
    resolved: &'r [Result<Vec<Resolved>, String>],
    builder: &mut PlanBuilder,
) -> BTreeMap<&'r Knob, usize> {
    let mut winners = BTreeMap::<&Knob, (usize, &Resolved)>::new();
    let mut clashes = BTreeSet::new();
    for (index, instances) in resolved.iter().enumerate() {
        for instance in instances.iter().flatten() {
            let (held_by, held) = *winners.entry(&instance.knob).or_insert((index, instance));
            let overrides = entries[index].tuning.overrides;
            let is_exact = matches!(instance.wanted, DesiredValue::Exactly(_));
            if held_by == index || (instance.accepts(&held.target) && !overrides && !is_exact) {
                continue;
            }
            if !overrides && !held.accepts(&instance.target) {
                clashes.insert((index, held_by));
            }
            winners.insert(&instance.knob, (index, instance));
        }
    }
    builder
        .conflicts
        .extend(clashes.into_iter().map(|(later, earlier)| entries[later].conflict(&entries[earlier])));
    winners.into_iter().map(|(knob, (index, _))| (knob, index)).collect()
}

struct Judge<'j, 'a, 's> {
    owner: &'j str,
    builder: &'j mut PlanBuilder<'a, 's>,
    is_replayed: bool,
    has_original: BTreeSet<Knob>,
    covered: BTreeSet<Knob>,
}

impl Judge<'_, '_, '_> {
    /// What others already keep right, now and at boot, is left to them and not claimed.
    fn entry(&mut self, entry: &Entry, instances: &[&Resolved], selects_nothing: bool) -> Option<Claim> {
        let setting = &*entry.setting;
        let rows: Vec<_> = instances.iter().map(|instance| self.row(entry, instance)).collect();
        let is_taken = |row: &Row| !matches!(row.state, State::Blocked | State::Skipped);
        let taken: Vec<_> = instances.iter().zip(&rows).filter(|(_, row)| is_taken(row)).collect();
        let is_needed = |(instance, row): &(&&Resolved, &Row)| {
            !matches!(row.state, State::InSync | State::AwaitingReboot)
                || self.builder.owned.contains_key(&instance.knob)
        };
        let is_claimed = taken.iter().any(is_needed)
            || (mechanism::is_open_ended(setting) && (rows.is_empty() || !taken.is_empty()));
        let pinned = self.pin(setting, instances.first().copied().zip(rows.first()));
        for (instance, _) in taken.into_iter().filter(|_| is_claimed) {
            self.take(entry, instance);
        }
        let waiting = (selects_nothing && is_claimed).then(|| self.waiting(entry));
        self.builder.add(entry.position, collapse(rows).into_iter().chain(waiting));
        is_claimed.then(|| entry.claim(pinned))
    }

    fn waiting(&self, entry: &Entry) -> Row {
        let is_stored = self.is_replayed || matches!(*entry.setting, Setting::Sysctl { .. });
        let is_kept = is_stored && self.builder.before.claims.has(&entry.setting);
        let mut row = entry.row(if is_kept { State::InSync } else { State::ToPersist });
        row.running = Running::Lacking;
        let guards = if let Setting::File(rule) = &*entry.setting { rule.guards.as_slice() } else { &[] };
        row.notes.push(match guards {
            [Guard { sibling, test: Test::Above(limit) }] if sibling == "latency" => {
                format!("No idle state is slower to leave than {limit} us. It is kept for one that is.")
            }
            _ => "Nothing matches it now. It is kept for a device that appears later.".into(),
        });
        row
    }

    /// A value within a sysctl's bounds: the next boot's if that will do, since ours replaces it. Once chosen
    /// it stays, so that a second apply writes nothing.
    fn pin(&self, setting: &Setting, first: Option<(&Resolved, &Row)>) -> Option<String> {
        let Setting::Sysctl { value: DesiredValue::Between { .. }, .. } = setting else { return None };
        let mut claims = self.builder.before.claims.iter().map(|(_, claim)| claim);
        let earlier = claims.find(|claim| claim.setting == *setting).and_then(|claim| claim.pinned.clone());
        earlier.or_else(|| {
            let (instance, row) = first?;
            Some(
                row.next_boot
                    .iter()
                    .find(|value| instance.accepts(value))
                    .unwrap_or(&instance.target)
                    .clone(),
            )
        })
    }

    fn take(&mut self, entry: &Entry, instance: &Resolved) {
        let knob = &instance.knob;
        self.covered.insert(knob.clone());
        let Reading::Value(live) = &instance.live else { return };
        if instance.impact == Impact::Reboot {
            return;
        }
        // A device that came later got our value from the replay, so what it has is not its original.
        let is_ours = instance.live_is_right && self.builder.owned.contains_key(knob);
        if !is_ours && self.has_original.insert(knob.clone()) {
            let (section, label) = (entry.requirement.section.clone(), entry.label.to_string());
            self.builder.originals.push(Original { section, label, knob: knob.clone(), value: live.clone() });
        }
        if !instance.live_is_right {
            self.builder.changes.push(Change {
                knob: knob.clone(),
                from: live.clone(),
                to: Value::plain(&instance.target),
            });
        }
    }

    fn row(&self, entry: &Entry, instance: &Resolved) -> Row {
        let (host, knob) = (self.builder.host, &instance.knob);
        let holders = self.builder.owned.get(knob).map_or(&[][..], Vec::as_slice);
        let replayed =
            holders.last().filter(|_| self.is_replayed).map(|holder| holder.instance.target.as_str());
        let order = next_boot::order(knob, &entry.setting, replayed, host);
        let winner = order.as_ref().ok().and_then(Order::winner);
        let next_is_right = winner.is_some_and(|winner| instance.accepts(&winner.value));

        let mut row = entry.row(State::of(instance.live_is_right, next_is_right, instance.impact));
        row.running = Running::at(instance);
        row.devices.extend(knob.device(host));
        row.live.extend(instance.live.clone().value().map(|live| knob.shown(&live.text).into()));
        row.next_boot.extend(winner.map(|winner| knob.shown(&winner.value).into()));
        row.next_boot_by = winner.map(|winner| winner.by.clone());
        row.impact = (!instance.live_is_right).then_some(instance.impact);
        let is_list =
            matches!(&*entry.setting, Setting::File(rule) if matches!(rule.value, DesiredValue::FirstOf(_)));
        if is_list || !matches!(knob, Knob::File(_)) {
            row.wanted = vec![instance.target.clone()];
        }

        let rival = holders
            .iter()
            .find(|holder| holder.owner != self.owner && !holder.instance.accepts(&instance.target));
        let later = order.as_ref().ok().and_then(|order| order.after.as_ref()).filter(|_| !next_is_right);
        let problem = (instance.problem.clone())
            .or_else(|| rival.map(|rival| owned_by(rival.owner, rival.claim)))
            .or_else(|| order.as_ref().err().cloned())
            .or_else(|| later.map(|later| format!("{} sets {} after us at boot", later.by, later.value)));
        match (problem, order) {
            (Some(problem), _) => row.refuse(problem),
            (None, order) => row.notes.extend(self.warnings(instance, order.unwrap_or_default())),
        }
        row
    }

    fn warnings(&self, instance: &Resolved, order: Order) -> Vec<String> {
        let mut warnings = order.warnings;
        if let Some(rival) = order.on_reload.filter(|rival| !instance.accepts(&rival.value)) {
            warnings.push(format!(
                "{} sets {}, which wins when someone runs `sysctl --system`.",
                rival.by, rival.value
            ));
        }
        warnings.extend(order.after.map(|after| format!("{} sets it too, after us at boot.", after.by)));
        if let (Knob::File(path), false) = (&instance.knob, instance.live_is_right) {
            warnings.extend(kernel_file::hazard(path, &instance.target, self.builder.host.snapshot));
            warnings.extend(kernel_file::hardware::hazard(
                path,
                &instance.target,
                self.builder.host.snapshot,
            ));
        }
        warnings
    }
}
