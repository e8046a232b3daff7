//! Boot parameters, which are judged by the running line, the generated boot entry and the template for
//! kernels installed later.

use std::collections::BTreeSet;

use super::boot_trial::{is_running_line_proven, require_fallback, waits_for_trial, withdrawn_claims};
use super::builder::{LAST, PlanBuilder};
use super::records::ledger::{Claim, Claims};
use super::request::SettingRequest;
use super::row::{Row, State};
use super::sharing;
use super::take_over;
use crate::base::refusal::Refusal;
use crate::boot::{Cmdline, Edit, Stored, TUNED_VARIABLE, Update, drop_in_edits};
use crate::mechanism::cmdline;
use crate::mechanism::shared::expansion::ParameterProof;
use crate::mechanism::shared::host::bootloader_refusal;
use crate::mechanism::{Impact, Running, Setting};
use crate::script::step::waiting::TRIAL_HOME;

/// Adds a row for each boot parameter, and returns the claims that the requests make, each with its playbook.
pub fn converge<'q>(requests: &'q [SettingRequest], builder: &mut PlanBuilder) -> Vec<(&'q str, Claim)> {
    let edits = requests.iter().filter_map(|request| match &*request.setting {
        Setting::Boot(edit) => Some((request, edit)),
        _ => None,
    });
    let all: Vec<_> = edits.clone().map(|(_, edit)| edit).collect();
    let owned_keys: Vec<_> = builder.before.claims.edits().into_iter().map(Edit::key).collect();
    let in_drop_in = drop_in_edits(builder.host.snapshot);
    let mut claims = vec![];
    for (request, edit) in edits {
        let mut row = request.row(State::InSync);
        let verdict = judge(request, edit, &all, &mut row, builder)
            .and_then(|()| sharing::rival_of(request, requests, builder).map_or(Ok(()), Err));
        match verdict {
            Err(reason) => row.refuse(reason),
            Ok(())
                if row.state.is_change() || owned_keys.contains(&edit.key()) || in_drop_in.contains(edit) =>
            {
                claims.push((&*request.owner, request.claim(None)))
            }
            Ok(()) => {}
        }
        builder.add(request.position, [row]);
    }
    claims
}

fn judge(
    request: &SettingRequest,
    edit: &Edit,
    all: &[&Edit],
    row: &mut Row,
    builder: &PlanBuilder,
) -> Result<(), Refusal> {
    let host = builder.host;
    row.running = Running::Unreadable;
    let running = host.running_cmdline()?;
    let planned = host.next_cmdline().map_or(running, |next| &next.cmdline).edited(all);
    let assessment = cmdline::assess(edit, &request.proof, &planned, host);
    row.notes.extend(assessment.notes);
    row.live.extend(edit.shown_in(running));
    let live_is_right = match &request.proof {
        ParameterProof::Cmdline { without_it } => {
            row.running = if assessment.has_effect { Running::Right } else { *without_it };
            row.running == Running::Right
        }
        ParameterProof::Knob(resolved) => {
            row.running = resolved.running();
            row.live = Vec::from_iter(resolved.live_text().map(Into::into));
            resolved.live_is_right
        }
    };

    let (boot, default) = (host.boot()?, host.next_cmdline()?);
    let on_trial = builder.line_on_trial.clone().map(|cmdline| Stored { cmdline, file: TRIAL_HOME.into() });
    let next = on_trial.as_ref().unwrap_or(default);
    row.next_boot.extend(edit.shown_in(&next.cmdline));
    let leaves_with_tuned = take_over::leaves_with_tuned(edit, all, builder);
    row.next_boot.extend((leaves_with_tuned && edit.text() == TUNED_VARIABLE).then(|| "set".into()));
    row.next_boot_by = Some(next.file.clone());
    assessment.refusal.map_or(Ok(()), Err)?;
    let template = boot
        .later_kernels()
        .map_err(bootloader_refusal)?
        .filter(|template| !edit.holds_in(&template.cmdline))
        // Keeping a trial's line also gives it to later kernels.
        .filter(|_| on_trial.is_none() || !builder.before.claims.edits().contains(&edit));
    let is_stored = edit.holds_in(&next.cmdline);
    let is_kept = is_stored && !leaves_with_tuned;
    if let Some(template) = template.as_ref().filter(|_| is_stored) {
        row.notes.push(format!("A kernel installed later would not get it from {}.", template.file));
    }
    row.state = State::of(live_is_right, is_kept && template.is_none(), Impact::Reboot);
    row.impact = (!live_is_right).then_some(Impact::Reboot);
    if row.state.is_change() {
        // Try this edit alone, so that a refusal by the loader is reported at the playbook's line.
        let variable = all.iter().copied().filter(|other| other.text() == TUNED_VARIABLE && *other != edit);
        boot.check_edits(&Vec::from_iter(variable.chain([edit])), &builder.before.boot)
            .map_err(bootloader_refusal)?;
    }
    if edit.key() == "console" && !is_stored {
        let consoles = edit.shown_in(&next.cmdline.edited(all)).unwrap_or_default();
        row.notes.push(format!("The consoles become: {consoles}. The last one is /dev/console."));
    }
    let has_booted = edit.holds_in(running) && is_running_line_proven(host);
    if is_stored || has_booted { Ok(()) } else { require_fallback(edit, all, !live_is_right, builder) }
}

/// How the loader's files come to have a line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineRoute {
    /// The run edits them.
    IsStored,
    /// The host edits them after a trial, unless the run reboots it and so makes the trial itself.
    GoesOnTrial,
    /// The trial that waits already has this line, so nothing is to be done.
    IsOnTrial,
}

pub struct LineChange {
    pub update: Update,
    pub route: LineRoute,
}

/// The edits of the bootloader's files. Also adds rows for the parameters that no playbook line stands for.
pub fn update(builder: &mut PlanBuilder) -> Option<LineChange> {
    let (before, booted) = (builder.before, builder.before.booted_claims());
    let withdrawn = withdrawn_claims(builder.host).filter(|_| !builder.is_blocked());
    let earlier = [&before.claims, &booted].into_iter().chain(&withdrawn);
    let earlier = Vec::from_iter(earlier.flat_map(|claims| builder.at_stake(claims)));
    let is_involved = if builder.is_rollback {
        before.claims.edits() != builder.claims.edits() || withdrawn.is_some()
    } else {
        earlier.iter().copied().chain(builder.at_stake(&builder.claims)).any(|claim| claim.edit().is_some())
    };
    if !is_involved {
        return None;
    }
    let planned = line_change(&booted, builder)
        .and_then(|change| Ok((unlisted_rows(&earlier, &change.update.result, builder)?, change)));
    let (rows, change) = match planned {
        Ok((rows, change)) => (rows, Some(change)),
        Err(why) => {
            let mut row = Row::new("cmdline", "the whole line", State::Blocked);
            row.refuse(why);
            (vec![row], None)
        }
    };
    builder.add(LAST, rows);
    change
}

fn line_change(booted: &Claims, builder: &PlanBuilder) -> Result<LineChange, Refusal> {
    let (host, before, edits) = (builder.host, builder.before, builder.claims.edits());
    let is_same = BTreeSet::from_iter(&edits) == BTreeSet::from_iter(&before.claims.edits());
    if let Some(line) = builder.line_on_trial.as_ref().filter(|_| is_same) {
        let cannot_store = |why| format!("a trial waits, and the host could not store its line: {why}");
        host.boot()?
            .update_for_trial(&edits, &before.boot)
            .map_err(cannot_store)
            .map_err(bootloader_refusal)?;
        let update = Update { originals: before.boot.clone(), result: line.clone(), ..Update::default() };
        return Ok(LineChange { update, route: LineRoute::IsOnTrial });
    }
    let update = host.boot()?.update(&edits, &before.boot).map_err(bootloader_refusal)?;
    let mut untried = vec![];
    for edit in [edits.clone(), before.claims.edits(), booted.edits()].concat() {
        untried.extend(is_untried(edit, &update.result, builder)?.then_some(edit));
    }
    // Another playbook's parameters may have waited for a trial that the host can no longer make.
    for edit in untried.iter().filter(|edit| edits.contains(edit) && !builder.is_blocked()) {
        let named = |why: Refusal| why.code.because(format!("{}: {why}", edit.text()));
        require_fallback(edit, &[], true, builder).map_err(named)?;
    }
    let route = if waits_for_trial(&update.result, &untried, builder)? {
        LineRoute::GoesOnTrial
    } else {
        LineRoute::IsStored
    };
    Ok(LineChange { update, route })
}

/// Whether `line` gives the key of `edit` values that neither the default entry has, nor the host has booted with.
fn is_untried(edit: &Edit, line: &Cmdline, builder: &PlanBuilder) -> Result<bool, Refusal> {
    let (host, values) = (builder.host, edit.shown_in(line));
    let has_booted = edit.shown_in(host.running_cmdline()?) == values && is_running_line_proven(host);
    Ok(!has_booted
        && !take_over::returns_with_tuned(edit, line, builder)
        && edit.shown_in(&host.next_cmdline()?.cmdline) != values)
}

/// The rows of the `earlier` claims that are given up, and of those that a rollback brings back.
fn unlisted_rows(earlier: &[&Claim], result: &Cmdline, builder: &PlanBuilder) -> Result<Vec<Row>, Refusal> {
    let (host, before) = (builder.host, builder.before);
    let next = builder.line_on_trial.as_ref().unwrap_or(&host.next_cmdline()?.cmdline);
    let lines = [host.running_cmdline()?, next, result];
    let is_brought_back = |claim: &&Claim| builder.is_rollback && !before.claims.has(&claim.setting);
    let (brought_back, listed): (Vec<_>, Vec<_>) =
        builder.claims.iter().map(|(_, claim)| claim).partition(is_brought_back);
    let mut reported = Vec::from_iter(listed.into_iter().filter_map(Claim::edit));
    let mut rows = vec![];
    for (claim, edit) in earlier.iter().chain(&brought_back).filter_map(|claim| Some((claim, claim.edit()?)))
    {
        if reported.iter().any(|other| *other == edit || other.conflicts_with(edit)) {
            continue;
        }
        reported.push(edit);
        let is_changed = before.claims.has(&claim.setting) || brought_back.contains(claim);
        let Some(mut row) = given_up(claim, edit, is_changed, lines) else { continue };
        if is_untried(edit, result, builder)?
            && let Err(reason) =
                require_fallback(&Edit::Absent(edit.key()), &[], row.impact.is_some(), builder)
        {
            row.refuse(reason);
        }
        rows.push(row);
    }
    Ok(rows)
}

fn given_up(claim: &Claim, edit: &Edit, is_changed: bool, cmdlines: [&Cmdline; 3]) -> Option<Row> {
    let [live, next_boot, wanted] = cmdlines.map(|cmdline| Vec::from_iter(edit.shown_in(cmdline)));
    let impact = (live != wanted).then_some(Impact::Reboot);
    let state = match is_changed || next_boot != wanted {
        true => State::ToRestore,
        false => impact.map(|_| State::AwaitingReboot)?,
    };
    Some(Row { live, next_boot, wanted, impact, ..Row::new(&claim.section, &claim.label, state) })
}
