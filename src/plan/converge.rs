//! Compares the live, next-boot and wanted values of every knob that a playbook selects.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::builder::{PlanBuilder, owned_by};
use super::records::ledger::{Claim, Original};
use super::refused;
use super::request::SettingRequest;
use super::row::{Row, State, collapse};
use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::boot_setters::{BootSetters, Setter};
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::shared::nic::near_miss;
use crate::mechanism::shared::persist::{BootFiles, OwnedRule, this_boot};
use crate::mechanism::{Change, DesiredValue, Impact, Knob, Resolved, Running, Setting};
use crate::script::probe::Reading;
use crate::side_effects::forecast::{self, BootForecast};

/// What one request resolves to.
type Resolution = Result<Vec<Resolved>, Refusal>;

/// Returns the claims that the requests make, by their position, and the identities of the knobs that those cover.
pub fn converge(
    owner: &str,
    requests: &[SettingRequest],
    builder: &mut PlanBuilder,
) -> (Vec<(usize, Claim)>, BTreeSet<Knob>) {
    let host = builder.host;
    let mut resolutions: Vec<Resolution> =
        requests.iter().map(|request| request.setting.resolve(host)).collect();
    let (own, others): (Vec<_>, Vec<_>) =
        builder.owned.values().flatten().partition(|holder| holder.owner == owner);
    let mut together = Resolutions {
        wanted: resolutions.iter_mut().flatten().flatten().collect(),
        owned_by_others: others.into_iter().map(|holder| (holder.owner, &holder.resolved)).collect(),
        owned: own.into_iter().map(|holder| &holder.resolved).collect(),
    };
    together.refuse_clashes(host);
    let at_boot = forecast::foresee(&mut together, host);
    let optional = requests.iter().zip(&mut resolutions).filter(|(request, _)| request.tuning.optional);
    refused::skip(owner, optional.flat_map(|(_, resolution)| resolution.iter_mut().flatten()), builder);

    let winners = winners(requests, &resolutions, builder);
    let mut comparer = KnobComparer {
        owner,
        is_replayed: BootFiles::of(&builder.before.claims.rules()).is_replayed(host),
        has_original: builder.originals.iter().map(|original| original.knob.identity(host)).collect(),
        at_boot,
        covered: BTreeSet::new(),
        builder,
    };
    let mut claims = vec![];
    for (index, (request, resolution)) in requests.iter().zip(&resolutions).enumerate() {
        let all = resolution.as_deref().unwrap_or_default();
        // Other playbooks' claims are checked knob by knob. A request that selects none is checked as a whole.
        let rival =
            || all.is_empty().then(|| comparer.builder.rival_claim(owner, &request.setting)).flatten();
        if let Some(refusal) = resolution.as_ref().err().cloned().or_else(rival) {
            comparer.builder.add(request.position, [request.refused(refusal)]);
            continue;
        }
        let is_winner = |resolved: &&Resolved| {
            winners
                .get(&resolved.id)
                .is_some_and(|&(by, winner)| by == index && std::ptr::eq(winner, *resolved))
        };
        let won: Vec<_> = all.iter().filter(is_winner).collect();
        claims.extend(comparer.compare(request, &won, all.is_empty()).map(|claim| (request.position, claim)));
    }
    (claims, comparer.covered)
}

fn is_sysctl_pattern(request: &SettingRequest) -> bool {
    matches!(&*request.setting, Setting::Sysctl(rule) if glob::is_pattern(&rule.path))
}

/// For each knob, the request whose value it gets. Different selectors and spellings can meet at one knob.
fn winners<'r>(
    requests: &[SettingRequest],
    resolutions: &'r [Resolution],
    builder: &mut PlanBuilder,
) -> BTreeMap<&'r Knob, (usize, &'r Resolved)> {
    let mut winners = BTreeMap::<&Knob, (usize, &Resolved)>::new();
    let mut clashes = BTreeSet::new();
    for (index, resolution) in resolutions.iter().enumerate() {
        for resolved in resolution.iter().flatten() {
            let (held_by, held) = *winners.entry(&resolved.id).or_insert((index, resolved));
            let overrides = requests[index].tuning.overrides;
            let is_exact = matches!(resolved.wanted, DesiredValue::Exactly(_));
            // An earlier request that agrees keeps the knob if it has a peer to prove the change with.
            // So does a sysctl's own key against a pattern, as it does in sysctl.d.
            let gives_way = !is_exact
                || (held.peer.is_some() && resolved.peer.is_none())
                || (is_sysctl_pattern(&requests[index]) && !is_sysctl_pattern(&requests[held_by]));
            if held_by == index || (resolved.accepts(&held.target) && !overrides && gives_way) {
                continue;
            }
            if !overrides && !held.accepts(&resolved.target) {
                clashes.insert((index, held_by));
            }
            winners.insert(&resolved.id, (index, resolved));
        }
    }
    builder
        .conflicts
        .extend(clashes.into_iter().map(|(later, earlier)| requests[later].conflict(&requests[earlier])));
    winners
}

/// Adds a row for each request, and the changes and originals of the knobs that it takes.
struct KnobComparer<'c, 'a, 's> {
    owner: &'c str,
    builder: &'c mut PlanBuilder<'a, 's>,
    /// Whether the host's replay script restores what the ledger owns.
    is_replayed: bool,
    has_original: BTreeSet<Knob>,
    at_boot: BootForecast,
    covered: BTreeSet<Knob>,
}

impl KnobComparer<'_, '_, '_> {
    /// Adds a request's rows and returns its claim. There is none if the host's own files already keep the setting
    /// right, now and at boot.
    fn compare(
        &mut self,
        request: &SettingRequest,
        knobs: &[&Resolved],
        selects_nothing: bool,
    ) -> Option<Claim> {
        let setting = &*request.setting;
        let mut rows: Vec<_> = knobs.iter().map(|resolved| self.row(request, resolved)).collect();
        let is_taken = |row: &Row| !matches!(row.state, State::Blocked | State::Skipped);
        let taken: Vec<_> = knobs.iter().zip(&rows).filter(|(_, row)| is_taken(row)).collect();
        let is_needed = |(resolved, row): &(&&Resolved, &Row)| {
            !matches!(row.state, State::InSync | State::AwaitingReboot)
                || self.builder.owned.contains_key(&resolved.id)
        };
        let waiting_note = setting.awaits_devices();
        let is_claimed =
            taken.iter().any(is_needed) || (waiting_note.is_some() && (rows.is_empty() || !taken.is_empty()));
        let pinned = self.pin(setting, knobs.first().copied().zip(rows.first()));
        for (resolved, _) in taken.into_iter().filter(|_| is_claimed) {
            self.take(request, resolved);
        }
        // The replay script holds the selector, so at boot it would make the change that is skipped here.
        for row in rows.iter_mut().filter(|row| is_claimed && row.reason_code == Some(ReasonCode::Unsafe)) {
            if std::mem::replace(&mut row.state, State::Blocked) == State::Skipped {
                row.notes.push(
                    "It cannot be skipped, since a boot would set it with the rest. Narrow the match.".into(),
                );
            }
        }
        let waiting = waiting_note.filter(|_| selects_nothing).map(|note| self.waiting(request, note));
        self.builder.add(request.position, collapse(rows).into_iter().chain(waiting));
        is_claimed.then(|| request.claim(pinned))
    }

    /// The row of a setting that matches no device yet.
    fn waiting(&self, request: &SettingRequest, note: String) -> Row {
        let setting = &*request.setting;
        let is_stored = self.is_replayed || !BootFiles::of(&[OwnedRule::of(setting)]).needs_replay();
        let is_kept = is_stored && self.builder.before.claims.has(setting);
        let mut row = request.row(if is_kept { State::InSync } else { State::ToPersist });
        row.running = Running::Lacking;
        row.notes.push(note);
        row.notes.extend(near_miss::suggestion(setting, self.builder.host));
        row
    }

    /// The value that sysctl.d gets for a sysctl with bounds. It is the next boot's value if that is within them,
    /// since kerntune's line replaces that one. An earlier choice stays, so that a second apply writes nothing.
    fn pin(&self, setting: &Setting, first: Option<(&Resolved, &Row)>) -> Option<String> {
        if !matches!(setting, Setting::Sysctl(rule) if matches!(rule.value, DesiredValue::Between { .. })) {
            return None;
        }
        let mut claims = self.builder.before.claims.iter().map(|(_, claim)| claim);
        let earlier = claims.find(|claim| claim.setting == *setting).and_then(|claim| claim.pinned.clone());
        earlier.or_else(|| {
            let (resolved, row) = first?;
            Some(
                row.next_boot
                    .iter()
                    .find(|value| resolved.accepts(value))
                    .unwrap_or(&resolved.target)
                    .clone(),
            )
        })
    }

    fn take(&mut self, request: &SettingRequest, resolved: &Resolved) {
        self.covered.insert(resolved.id.clone());
        let Reading::Value(live) = &resolved.live else { return };
        if resolved.impact == Impact::Reboot {
            return;
        }
        // A device that appeared after the apply got its value from the replay, so that value is not its original.
        let is_from_replay = resolved.live_is_right && self.builder.owned.contains_key(&resolved.id);
        if !is_from_replay && self.has_original.insert(resolved.id.clone()) {
            let (section, label) = (request.requirement.section.clone(), request.label.to_string());
            self.builder.originals.push(Original {
                section,
                label,
                knob: resolved.knob.clone(),
                value: live.clone(),
            });
        }
        let is_due = !resolved.live_is_right || self.unproved_peer(request, resolved).is_some();
        let change = resolved.change().filter(|_| is_due);
        self.builder
            .changes
            .extend(change.map(|change| Change { is_optional: request.tuning.optional, ..change }));
    }

    /// The peer of a value that is right already. It must still answer once, before the setting is first owned.
    fn unproved_peer<'r>(&self, request: &SettingRequest, resolved: &'r Resolved) -> Option<&'r String> {
        resolved
            .peer
            .as_ref()
            .filter(|_| resolved.live_is_right && !self.builder.before.claims.has(&request.setting))
    }

    fn row(&self, request: &SettingRequest, resolved: &Resolved) -> Row {
        let (host, knob) = (self.builder.host, &resolved.knob);
        let holders = self.builder.owned.get(&resolved.id).map_or(&[][..], Vec::as_slice);
        let replayed =
            holders.last().filter(|_| self.is_replayed).map(|holder| holder.resolved.target.as_str());
        let setters = knob.boot_setters(&request.setting, replayed, host);
        let setters = setters.map(|setters| setters.after_tuned(&resolved.target, |it| resolved.accepts(it)));
        let winner = setters.as_ref().ok().and_then(|it| it.decider(|value| resolved.accepts(value)));
        let next_is_right = winner.is_some_and(|winner| resolved.accepts(&winner.value));

        let is_kept = next_is_right && (!holders.is_empty() || !self.at_boot.reset.contains(&resolved.id));
        let mut row = request.row(State::of(resolved.live_is_right, is_kept, resolved.impact));
        if let Some(peer) = self.unproved_peer(request, resolved) {
            row.state = State::ToPersist;
            row.notes.push(format!(
                "It has the value already, and is stored only if {peer} answers a full-size ping."
            ));
        }
        row.running = resolved.running();
        row.devices.extend(knob.device(host));
        row.live.extend(resolved.live_text().map(|live| knob.shown(live).into()));
        row.next_boot.extend(winner.map(|winner| knob.shown(&winner.value).into()));
        row.next_boot_by = winner.map(|winner| winner.by.clone());
        row.impact = (!resolved.live_is_right).then_some(resolved.impact);
        if resolved.shows_target {
            row.wanted = vec![resolved.target.clone()];
        }

        let rival =
            holders.iter().find(|it| it.owner != self.owner && !it.resolved.accepts(&resolved.target));
        let overridden = setters.as_ref().ok().and_then(|setters| {
            let later = setters.defeater(|value| resolved.accepts(value))?;
            let (by, value) = (&later.by, knob.shown(&later.value));
            Some(ReasonCode::Overridden.because(if setters.after.as_ref() == Some(later) {
                format!("{by} sets {value} after us at boot")
            } else {
                format!("{by} sets {value} at boot, and kerntune does not run after it")
            }))
        });
        let refusal = (resolved.refusal.clone())
            .or_else(|| self.at_boot.refusals.get(&resolved.id).filter(|_| !is_kept).cloned())
            .or_else(|| rival.map(|rival| owned_by(rival.owner, rival.claim)))
            .or_else(|| setters.as_ref().err().cloned())
            .or(overridden);
        match refusal {
            Some(refusal) => row.refuse(refusal),
            None => row.notes.extend(notes(resolved, setters.unwrap_or_default())),
        }
        if row.state == State::Drifted {
            row.notes.extend(this_boot::why_drifted(knob, row.next_boot_by.as_deref(), host));
        }
        row
    }
}

fn notes(resolved: &Resolved, setters: BootSetters) -> Vec<String> {
    let mut notes = setters.warnings;
    if let Some(rival) = setters.on_reload.filter(|rival| !resolved.accepts(&rival.value)) {
        notes.push(format!(
            "{} sets {}, which wins when someone runs `sysctl --system`.",
            rival.by, rival.value
        ));
    }
    let differing = |setters: Vec<Setter>| setters.into_iter().filter(|it| !resolved.accepts(&it.value));
    let possible =
        differing(setters.possible).map(|it| format!("{} may set it to {} at boot.", it.by, it.value));
    let outrun = differing(setters.outrun)
        .map(|it| format!("{} sets {}, and kerntune's udev rule then sets it again.", it.by, it.value));
    notes.extend(possible.chain(outrun).collect::<IndexSet<_>>());
    notes.extend(setters.after.map(|after| format!("{} sets it too, after us at boot.", after.by)));
    notes.extend_from_slice(&resolved.notes);
    notes
}
