//! Compares the live, next-boot and wanted values of every knob that a playbook selects.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::builder::{Owned, PlanBuilder};
use super::records::ledger::{Claim, Original};
use super::refused;
use super::request::SettingRequest;
use super::row::{Row, State, collapse};
use super::sharing::{self, CoOwner};
use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret::MASK;
use crate::mechanism::modules;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter};
use crate::mechanism::shared::knob::{Resolutions, common_value, within_bounds};
use crate::mechanism::shared::nic::near_miss;
use crate::mechanism::shared::persist::{
    BootFiles, MODPROBE_FILE, MODULES_FILE, OwnedRule, SYSCTL_FILE, this_boot,
};
use crate::mechanism::{DesiredValue, Impact, Knob, Resolved, Running, Setting};
use crate::script::probe::Reading;
use crate::side_effects::forecast::{self, BootForecast};

/// What one request resolves to.
type Resolution = Result<Vec<Resolved>, Refusal>;

/// For each knob, the request of each playbook whose value it gets.
type Winners<'r> = BTreeMap<&'r Knob, Vec<(usize, &'r Resolved)>>;

/// Returns the claims that the requests make, each with its playbook, and the identities of the knobs that those cover.
pub fn converge<'q>(
    requests: &'q [SettingRequest],
    builder: &mut PlanBuilder,
) -> (Vec<(&'q str, Claim)>, BTreeSet<Knob>) {
    let host = builder.host;
    let resolve = |request: &SettingRequest| match request.setting.resolve(host) {
        Err(_) if request.later.is_some() => Ok(vec![]),
        resolution => resolution,
    };
    let mut resolutions: Vec<Resolution> = requests.iter().map(resolve).collect();
    let at_boot = check_together(&mut resolutions, builder);
    let optional = requests.iter().zip(&mut resolutions).filter(|(request, _)| request.tuning.optional);
    let optional =
        optional.flat_map(|(request, all)| all.iter_mut().flatten().map(|it| (&*request.owner, it)));
    refused::skip(optional, builder);

    let winners = winners(requests, &resolutions, builder);
    let mut comparer = KnobComparer {
        requests,
        winners: &winners,
        is_replayed: BootFiles::of(&builder.before.claims.rules()).is_replayed(host),
        has_original: builder.originals.iter().map(|original| original.knob.identity(host)).collect(),
        at_boot,
        covered: BTreeSet::new(),
        changed: BTreeMap::new(),
        builder,
    };
    let mut claims = vec![];
    for (index, (request, resolution)) in requests.iter().zip(&resolutions).enumerate() {
        let all = resolution.as_deref().unwrap_or_default();
        // Other playbooks' claims are checked knob by knob. A request that selects none is checked as a whole;
        // `boot_params` does that for the command line.
        let is_whole = all.is_empty() && !matches!(*request.setting, Setting::Boot(_));
        let rival = || is_whole.then(|| sharing::rival_of(request, requests, comparer.builder)).flatten();
        if let Some(refusal) = resolution.as_ref().err().cloned().or_else(rival) {
            comparer.builder.add(request.position, [request.refused(refusal)]);
            continue;
        }
        let is_winner = |resolved: &&Resolved| {
            let mut winners = winners.get(&resolved.id).into_iter().flatten();
            winners.any(|&(by, winner)| by == index && std::ptr::eq(winner, *resolved))
        };
        let won =
            Vec::from_iter(all.iter().filter(is_winner).map(|it| comparer.with_common_target(request, it)));
        let won = Vec::from_iter(won.iter().map(|resolved| &**resolved));
        claims.extend(comparer.compare(request, &won, all.is_empty()).map(|claim| (&*request.owner, claim)));
    }
    (claims, comparer.covered)
}

/// Refuses the knobs that cannot hold together with the rest, and forecasts the boot. A refusal that only another
/// playbook's claims bring about gets the way out.
fn check_together(resolutions: &mut [Resolution], builder: &PlanBuilder) -> BootForecast {
    let (own, others): (Vec<_>, Vec<_>) =
        builder.owned.values().flatten().partition(|holder| builder.applies(holder.owner));
    let check = |resolutions: &mut [Resolution], others: &[&Owned]| {
        let mut together = Resolutions {
            wanted: resolutions.iter_mut().flatten().flatten().collect(),
            owned_by_others: others.iter().map(|holder| (holder.owner, &holder.resolved)).collect(),
            owned: own.iter().map(|holder| &holder.resolved).collect(),
        };
        together.refuse_clashes(builder.host);
        forecast::foresee(&mut together, builder.host)
    };
    let unchecked = (!others.is_empty()).then(|| resolutions.to_vec());
    let at_boot = check(resolutions, &others);
    let has_refusal = resolutions.iter().flatten().flatten().any(|resolved| resolved.refusal.is_some());
    let Some(unchecked) = unchecked.filter(|_| has_refusal) else { return at_boot };
    for name in BTreeSet::from_iter(others.iter().map(|holder| holder.owner)) {
        let mut without = unchecked.clone();
        check(&mut without, &Vec::from_iter(others.iter().copied().filter(|holder| holder.owner != name)));
        for (resolved, alone) in
            resolutions.iter_mut().flatten().flatten().zip(without.iter().flatten().flatten())
        {
            if let (Some(refusal), None) = (&mut resolved.refusal, &alone.refusal) {
                refusal.message += &format!(". {}", sharing::way_out(name));
            }
        }
    }
    at_boot
}

fn is_sysctl_pattern(request: &SettingRequest) -> bool {
    matches!(&*request.setting, Setting::Sysctl(rule) if glob::is_pattern(&rule.path))
}

/// Different selectors and spellings of one playbook can meet at one knob.
fn winners<'r>(
    requests: &[SettingRequest],
    resolutions: &'r [Resolution],
    builder: &mut PlanBuilder,
) -> Winners<'r> {
    let mut winners = Winners::new();
    let mut clashes = BTreeSet::new();
    for (index, resolution) in resolutions.iter().enumerate() {
        for resolved in resolution.iter().flatten() {
            let of_knob = winners.entry(&resolved.id).or_default();
            let Some(winner) =
                of_knob.iter_mut().find(|(by, _)| requests[*by].owner == requests[index].owner)
            else {
                of_knob.push((index, resolved));
                continue;
            };
            let (held_by, held) = *winner;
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
            *winner = (index, resolved);
        }
    }
    builder
        .conflicts
        .extend(clashes.into_iter().map(|(later, earlier)| requests[later].conflict(&requests[earlier])));
    winners
}

/// Adds a row for each request, and the changes and originals of the knobs that it takes.
struct KnobComparer<'c, 'a, 's> {
    requests: &'c [SettingRequest<'c>],
    winners: &'c Winners<'c>,
    builder: &'c mut PlanBuilder<'a, 's>,
    /// Whether the host's replay script restores what the ledger owns.
    is_replayed: bool,
    has_original: BTreeSet<Knob>,
    at_boot: BootForecast,
    covered: BTreeSet<Knob>,
    /// Where each knob's change is among the plan's, since several playbooks may ask for it.
    changed: BTreeMap<Knob, usize>,
}

impl KnobComparer<'_, '_, '_> {
    fn co_owners(&self, request: &SettingRequest, knob: &Knob) -> Vec<CoOwner<'_>> {
        let holders = self.builder.owned.get(knob).into_iter().flatten();
        let claimed = holders.filter(|holder| !self.builder.applies(holder.owner)).map(|holder| CoOwner {
            name: holder.owner,
            label: &holder.claim.label,
            setting: &holder.claim.setting,
            resolved: &holder.resolved,
        });
        let winners = self.winners.get(knob).into_iter().flatten().map(|&(by, it)| (&self.requests[by], it));
        let requested = winners.filter(|(other, it)| other.owner != request.owner && it.refusal.is_none());
        let requested = requested.map(|(other, resolved)| CoOwner {
            name: &other.owner,
            label: &other.label,
            setting: &other.setting,
            resolved,
        });
        claimed.chain(requested).collect()
    }

    /// Bounds aim at the value that the knob's other owners accept too.
    fn with_common_target<'r>(&self, request: &SettingRequest, resolved: &'r Resolved) -> Cow<'r, Resolved> {
        let others = self.co_owners(request, &resolved.id).into_iter().map(|other| other.resolved);
        let demands = Vec::from_iter([resolved].into_iter().chain(others));
        if demands.len() == 1 {
            return Cow::Borrowed(resolved);
        }
        // The stored value is the one nearest to the original, so a live value that must move goes there too.
        let original = self.builder.originals.iter().find(|original| original.knob == resolved.knob);
        let has_only_bounds = demands.iter().all(|it| matches!(it.wanted, DesiredValue::Between { .. }));
        let start = original.filter(|_| has_only_bounds && !resolved.live_is_right);
        match start.and_then(|it| within_bounds(&demands, &it.value.text)).or_else(|| common_value(&demands))
        {
            Some(target) if target != resolved.target => Cow::Owned(Resolved { target, ..resolved.clone() }),
            _ => Cow::Borrowed(resolved),
        }
    }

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
                || is_stored_by_kerntune(row)
                || self.co_owners(request, &resolved.id).iter().any(|other| !other.resolved.live_is_right)
        };
        let waiting_note = setting.awaits_devices().filter(|_| request.later.is_none());
        let is_claimed = request.later.is_some()
            || taken.iter().any(is_needed)
            || (waiting_note.is_some() && (rows.is_empty() || !taken.is_empty()));
        let pinned = self.pin(request, knobs.first().copied().zip(rows.first()));
        for (resolved, row) in taken.into_iter().filter(|_| is_claimed) {
            self.take(request, resolved, row);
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
        let later = request.later.map(|it| Row { impact: Some(it), ..request.row(State::ToChange) });
        self.builder.add(request.position, collapse(rows).into_iter().chain(waiting).chain(later));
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
        let may_reset = matches!(
            setting,
            Setting::Link(_) | Setting::Nic(_) | Setting::Rss(_) | Setting::Vfs(_) | Setting::Pci(_)
        );
        if may_reset && !modules::about_to_load(self.builder.host).is_empty() {
            (row.state, row.impact) = (State::ToChange, Some(Impact::LinkReset));
            row.notes
                .push("A module that the run loads may bring such a device, which is then set too.".into());
        }
        row.notes.extend(near_miss::suggestion(setting, self.builder.host));
        row
    }

    /// The value that sysctl.d gets for a sysctl with bounds. It is the next boot's value if that is within them,
    /// since kerntune's line replaces that one. An earlier choice stays, so that a second apply writes nothing.
    fn pin(&self, request: &SettingRequest, first: Option<(&Resolved, &Row)>) -> Option<String> {
        let setting = &*request.setting;
        if !matches!(setting, Setting::Sysctl(rule) if matches!(rule.value, DesiredValue::Between { .. })) {
            return None;
        }
        let mut claims = self.builder.before.claims.iter().map(|(_, claim)| claim);
        let earlier = claims.find(|claim| claim.setting == *setting).and_then(|claim| claim.pinned.clone());
        earlier.or_else(|| {
            let (resolved, row) = first?;
            // What another owner has made of the knob must go with that owner.
            if !self.co_owners(request, &resolved.id).is_empty() {
                let original = self.builder.originals.iter().find(|original| original.knob == resolved.knob);
                return resolved.wanted.nearest(original.map(|it| &*it.value.text).or(resolved.live_text())?);
            }
            Some(
                row.next_boot
                    .iter()
                    .find(|value| resolved.accepts(value))
                    .unwrap_or(&resolved.target)
                    .clone(),
            )
        })
    }

    fn take(&mut self, request: &SettingRequest, resolved: &Resolved, row: &Row) {
        self.covered.insert(resolved.id.clone());
        let Reading::Value(live) = &resolved.live else { return };
        if resolved.impact == Impact::Reboot {
            return;
        }
        // A device that appeared after the apply got its value from the replay, so that value is not its original.
        // Nor is one that kerntune's files hold while the ledger is lost.
        let is_from_kerntune = resolved.live_is_right
            && (self.builder.owned.contains_key(&resolved.id) || is_stored_by_kerntune(row));
        if !is_from_kerntune && self.has_original.insert(resolved.id.clone()) {
            let (section, label) = (request.requirement.section.clone(), request.label.to_string());
            self.builder.originals.push(Original {
                section,
                label,
                knob: resolved.knob.clone(),
                value: live.clone(),
            });
        }
        let is_due = !resolved.live_is_right || self.unproved_peer(request, resolved).is_some();
        let Some(change) = resolved.change().filter(|_| is_due) else { return };
        let changes = &mut self.builder.changes;
        let at = *self.changed.entry(resolved.id.clone()).or_insert_with(|| {
            changes.push(change);
            changes.len() - 1
        });
        changes[at].optional_for.extend(request.tuning.optional.then(|| request.owner.to_string()));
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

        row.is_secret |= knob.is_secret();
        let others = self.co_owners(request, &resolved.id);
        let rival = others.iter().find(|other| !other.resolved.accepts(&resolved.target));
        let overridden = setters.as_ref().ok().and_then(|setters| {
            let later = setters.defeater(|value| resolved.accepts(value))?;
            let (by, value) = (&later.by, shown_safely(knob, &later.value));
            Some(ReasonCode::Overridden.because(if setters.after.as_ref() == Some(later) {
                format!("{by} sets {value} after us at boot")
            } else {
                format!("{by} sets {value} at boot, and kerntune does not run after it")
            }))
        });
        let cannot_last = || {
            (self.at_boot.refusals.get(&resolved.id).filter(|_| !is_kept).cloned())
                .or_else(|| {
                    rival
                        .map(|rival| sharing::contested(rival.name, rival.label, rival.setting, self.builder))
                })
                .or_else(|| setters.as_ref().err().cloned())
                .or(overridden)
        };
        let refusal =
            resolved.refusal.clone().or_else(|| cannot_last().filter(|_| !self.builder.goal.is_temporary));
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

fn is_stored_by_kerntune(row: &Row) -> bool {
    row.state == State::InSync
        && matches!(row.next_boot_by.as_deref(), Some(SYSCTL_FILE | MODPROBE_FILE | MODULES_FILE))
}

/// Another setter's value, for a message.
fn shown_safely<'v>(knob: &Knob, value: &'v str) -> &'v str {
    if knob.is_secret() { MASK } else { knob.shown(value) }
}

fn notes(resolved: &Resolved, setters: BootSetters) -> Vec<String> {
    let value = |setter: &Setter| if resolved.knob.is_secret() { MASK.into() } else { setter.value.clone() };
    let mut notes = setters.warnings;
    if let Some(rival) = setters.on_reload.filter(|rival| !resolved.accepts(&rival.value)) {
        notes.push(format!(
            "{} sets {}, which wins when someone runs `sysctl --system`.",
            rival.by,
            value(&rival)
        ));
    }
    let differing = |setters: Vec<Setter>| setters.into_iter().filter(|it| !resolved.accepts(&it.value));
    let possible =
        differing(setters.possible).map(|it| format!("{} may set it to {} at boot.", it.by, value(&it)));
    let outrun = differing(setters.outrun)
        .map(|it| format!("{} sets {}, and kerntune's udev rule then sets it again.", it.by, value(&it)));
    notes.extend(possible.chain(outrun).collect::<IndexSet<_>>());
    notes.extend(setters.after.map(|after| format!("{} sets it too, after us at boot.", after.by)));
    notes.extend_from_slice(&resolved.notes);
    notes
}
