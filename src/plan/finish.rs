//! The planner's last stage, which works out the new ledger and the files to write.

use super::boot_params::{LineChange, LineRoute};
use super::builder::{LAST, PlanBuilder};
use super::drain_of_runs::DrainOfRuns;
use super::host_plan::{Actions, FailedTrial, HostPlan};
use super::own_files::{self, OwnFiles};
use super::records::history::History;
use super::records::ledger::{self, Claim, Claims, Ledger, Staged};
use super::row::{Row, RowKind, State};
use super::unrestored;
use super::{
    boot_params, boot_trial, drained, left_behind, pending_refreshes, put_back, release, take_over,
    until_reboot,
};
use crate::base::refusal::ReasonCode;
use crate::mechanism::modules;
use crate::mechanism::shared::persist;
use crate::mechanism::shared::schedule;
use crate::mechanism::{HostState, Impact};
use crate::script::step::Step;
use crate::script::step::run::{HOLDER, describe_holder};
use crate::script::step::waiting::TRIAL_HOME;

pub fn finish(mut builder: PlanBuilder) -> HostPlan {
    let (host, before) = (builder.host, builder.before);
    release::refuse_harmful_restores(&mut builder);
    left_behind::add_rows(&mut builder);
    let mut plan = HostPlan::default();
    let mut after =
        Ledger { claims: builder.claims.clone(), originals: builder.originals.clone(), ..before.clone() };
    after.refused = std::mem::take(&mut builder.refused);
    after.unrestored = unrestored::still_owed(&builder);
    after.rebuilt_from.take_if(|_| !builder.is_idle_rollback());
    let aim = put_back::plan(&mut builder, &mut after);
    let OwnFiles { steps: mut files, mut still_stored } = own_files::plan(&mut builder, &mut after)
        .unwrap_or_else(|why| {
            plan.blockers.push(why);
            OwnFiles::default()
        });

    still_stored.reasons.append(&mut builder.left_by_undos);

    files.extend(take_over::masks(&builder, &mut after));
    let releases = take_over::releases(&mut builder);
    let line = boot_params::update(&mut builder);
    if let Some(LineChange { update, .. }) = line.as_ref().filter(|line| line.route != LineRoute::IsOnTrial) {
        (after.boot, after.trial) = (update.originals.clone(), None);
        let booted = before.booted_claims();
        let is_staged = booted.edits() != after.claims.edits();
        after.staged = host.boot_id().filter(|_| is_staged).map(|id| Staged { boot_id: id.into(), booted });
    }
    if builder.is_rollback && after.claims == Claims::default() {
        after.staged = None;
    }

    let settings = Vec::from_iter(builder.claims.iter().map(|(_, claim)| &claim.setting));
    builder.changes.extend(schedule::follow_ups(&builder.changes, settings.iter().copied(), host));
    modules::give_parameters(&mut builder.changes, &settings);
    let mut actions = Actions {
        changes: std::mem::take(&mut builder.changes),
        aim,
        releases,
        waits: line.as_ref().is_some_and(|line| line.route == LineRoute::GoesOnTrial),
        boot: line.map(|line| line.update),
        ledger_text: host.snapshot.file(ledger::PATH).value().map(Into::into),
        before: before.clone(),
        after,
        undoes: std::mem::take(&mut builder.undoes),
        sequence: History::next_sequence(host.snapshot),
        is_locked: host.snapshot.value(HOLDER).is_some_and(|line| !line.is_empty()),
        ..Actions::default()
    };
    actions.retire = boot_trial::retirement(&actions, host);
    let planned = [files.clone(), actions.boot_steps()].concat();
    files.extend(pending_refreshes::steps(&mut builder, &planned));
    name_playbooks(&mut builder);
    if builder.is_rollback {
        files.extend(until_reboot::plan(&mut builder));
    }
    actions.files = files;
    explain(&mut builder, &actions);
    if actions.after.rebuilt_from.is_none() {
        explain_rebuilding(&mut builder);
    }
    actions.undrains = drained::plan(&mut builder);
    builder.rows.sort_by_key(|(position, _)| *position);
    plan.rows = std::mem::take(&mut builder.rows).into_iter().map(|(_, row)| row).collect();
    actions.needs_reboot = plan.rows.iter().any(|row| row.impact == Some(Impact::Reboot));
    plan.boot = boot_trial::boot_plan(&actions, &builder);
    actions.waits &= !(builder.goal.may_reboot && actions.needs_reboot);
    plan.failed_trial = boot_trial::failure(&actions, host);
    plan.notes = plan.failed_trial.iter().map(FailedTrial::summary).collect();
    plan.notes.extend(notes(&plan.rows, &actions, host));
    plan.notes.append(&mut builder.notes);
    plan.has_unowned_lines = builder.has_unowned_lines;
    plan.conflicts = std::mem::take(&mut builder.conflicts);
    if builder.goal.may_reboot
        && actions.needs_reboot
        && (host.facts().is_container() || !(host.runs_systemd() || host.boot().is_ok()))
    {
        let why = "it needs a reboot, and is a container or has no boot of its own that kerntune knows";
        plan.blockers.push(ReasonCode::NeedsReboot.because(why));
    }
    if actions.is_empty() {
        plan.blockers.extend(still_stored.reasons.iter().map(|why| ReasonCode::BadRecord.because(why)));
    } else {
        plan.notes.extend(still_stored.reasons.iter().map(|why| format!("{why}.")));
    }
    plan.actions = Actions { still_stored, ..actions };
    check_drain(&mut plan, &builder);
    plan
}

fn explain_rebuilding(builder: &mut PlanBuilder) {
    let Some(run) = &builder.before.rebuilt_from else { return };
    let fate = if builder.host.snapshot.exists(ledger::PATH) { "damaged" } else { "lost" };
    let notes = vec![format!("It is {fate}, and is rebuilt from the journal of run {run}.")];
    builder.add(LAST, [Row { notes, ..Row::of_kind(RowKind::OwnFile, ledger::PATH, State::ToPersist) }]);
}

/// Gives each row that restores a setting the playbook that owned it.
fn name_playbooks(builder: &mut PlanBuilder) {
    let claims = &builder.before.claims;
    for (_, row) in builder.rows.iter_mut().filter(|(_, row)| row.playbook.is_none()) {
        let gives_up = |(owner, claim): &(&str, &Claim)| !builder.claims.of(owner).contains(claim);
        let owners =
            || claims.iter().filter(|(_, claim)| claim.section == row.section && claim.label == row.name);
        row.playbook = owners().find(gives_up).or(owners().next()).map(|(owner, _)| owner.into());
    }
}

/// Refuses a rollback that would disrupt a host without the drain that its run had.
fn check_drain(plan: &mut HostPlan, builder: &PlanBuilder) {
    let reboots = builder.goal.may_reboot && plan.actions.needs_reboot;
    if !builder.is_rollback || builder.goal.can_drain || !(reboots || plan.disrupts()) {
        return;
    }
    let cost = match plan.rows.iter().any(|row| row.impact == Some(Impact::LinkReset)) {
        _ if reboots => "reboots the host",
        true => "resets a link",
        false => "disturbs its services",
    };
    let refuse = |why: &str| {
        let way_out = "add `--rollout PLAYBOOK`, with a playbook that has the hooks to use";
        ReasonCode::NeedsHooks.because(format!("taking it back {cost}, and {why}: {way_out}"))
    };
    let has_rollout = !builder.goal.hooks_of.is_empty();
    match builder.drain_of_runs {
        DrainOfRuns::Had => plan.blockers.push(refuse("the run had a `drain` hook")),
        DrainOfRuns::RecordLost if !has_rollout => {
            plan.blockers.push(refuse("the record of whether the run had a `drain` hook is lost"));
        }
        DrainOfRuns::NotRecorded if !has_rollout => plan.notes.push(format!(
            "This {cost} undrained. The journal does not say whether the run had hooks; `--rollout PLAYBOOK` gives them."
        )),
        _ => {}
    }
}

/// Adds rows for steps that no setting accounts for, since an apply may do nothing that the plan does not show.
fn explain(builder: &mut PlanBuilder, actions: &Actions) {
    let is_explained = builder.rows.iter().any(|(_, row)| row.state.is_change())
        || builder.is_blocked()
        || (builder.is_rollback && actions.before.claims != actions.after.claims);
    let describe = |step: &Step| match step {
        Step::File(edit) if edit.after.is_none() => Some((edit.path.clone(), "No playbook needs it.")),
        Step::File(edit) => Some((edit.path.clone(), "It does not hold what the playbooks own.")),
        Step::Link { path, .. } => Some((path.clone(), "It does not match what the playbooks own.")),
        Step::Refresh(refresh) => {
            Some((format!("refresh {}", refresh.name()), "Its files changed since it last ran."))
        }
        Step::Waiting(_) if builder.host.snapshot.exists(TRIAL_HOME) => {
            Some((TRIAL_HOME.into(), "It does not hold a trial of what the playbooks own."))
        }
        _ => None,
    };
    let steps = [actions.files.as_slice(), &actions.boot_steps()].concat();
    for (name, note) in steps.iter().filter(|_| !is_explained).filter_map(describe) {
        builder.add(
            LAST,
            [Row { notes: vec![note.into()], ..Row::of_kind(RowKind::OwnFile, &name, State::ToPersist) }],
        );
    }
    if let Some(holder) = builder.host.snapshot.value(HOLDER).filter(|_| actions.is_locked) {
        let note = "It is still going, or it was cut off; then an apply or a rollback undoes it first.";
        builder.add(
            LAST,
            [Row {
                notes: vec![note.into()],
                ..Row::of_kind(RowKind::Lock, &describe_holder(holder), State::ToRestore)
            }],
        );
    }
}

fn notes(rows: &[Row], actions: &Actions, host: &HostState) -> Vec<String> {
    let mut notes = vec![];
    if !host.runs_systemd() && actions.after.written.keys().any(|path| path == persist::REPLAY_SCRIPT) {
        notes.push(format!(
            "systemd is not running, so at boot something else must run {}.",
            persist::REPLAY_SCRIPT
        ));
    } else if !host.runs_systemd() && !actions.after.written.is_empty() {
        notes.push("systemd is not running, so at boot something else must read kerntune's files.".into());
    }
    if actions.waits && !actions.needs_reboot {
        notes.push(
            "No reboot is needed. The new command line goes on trial whenever the next one comes.".into(),
        );
    }
    if actions.before.claims != actions.after.claims
        && !rows.iter().any(|row| row.state.is_change() || row.state == State::Blocked)
    {
        notes.push("No value changes: only the record of which playbooks own these settings does.".into());
    }
    notes
}
