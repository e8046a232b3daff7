//! Decides how a new command line comes to boot: on trial with `--reboot`, on trial at whichever boot comes next, or
//! stored with no fall-back.

use std::collections::BTreeSet;
use std::time::Duration;

use super::builder::PlanBuilder;
use super::host_plan::{Actions, BootPlan, FailedTrial, FallbackLevel};
use super::records::ledger::{Claims, Ledger, LineOnTrial};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret;
use crate::boot::{Cmdline, Edit, Fallback, TRIAL_KEY};
use crate::mechanism::HostState;
use crate::mechanism::cmdline::{is_harmless, is_harmless_among};
use crate::mechanism::shared::host::bootloader_refusal;
use crate::script::step::run::{HOLDER, is_on_trial, run_of_holder, trial_marker};
use crate::script::step::waiting::{JUDGE_LINK, TRIAL_HOME, TrialStage, TrialState, WITHDRAWN, WaitingStep};

/// As long as a run's id, for checking that a trial's line fits.
const SAMPLE_RUN: &str = "00000000-000000-000000";

const RUNS_FAILED_LINE: &str = "the host still runs a line that failed its trial";

/// Tells `builder` of the trial that waits on its host. `trial: off` is passed over while another playbook's
/// parameters wait, since it would store those untried.
pub fn prepare(builder: &mut PlanBuilder, wants_trial: bool) {
    let before = builder.before;
    let is_foreign = |trial: &LineOnTrial| {
        let owners = BTreeSet::from_iter(before.claims.owners().chain(trial.stored.owners()));
        let (now, stored) = (before.claims.boot_only(), &trial.stored);
        owners.into_iter().any(|other| !builder.applies(other) && now.of(other) != stored.of(other))
    };
    builder.stores_directly = !wants_trial && !before.trial.as_ref().is_some_and(is_foreign);
    if !builder.stores_directly {
        builder.line_on_trial = line_on_trial(before, builder.host);
    }
}

/// The line of the ledger's trial, if the host is in that boot, or is seen to be set up to take it next.
fn line_on_trial(ledger: &Ledger, host: &HostState) -> Option<Cmdline> {
    let trial = ledger.trial.as_ref()?;
    let state = TrialState::read(host.snapshot).filter(|state| state.run == trial.run)?;
    if !host.snapshot.exists(JUDGE_LINK) || !host.snapshot.exists(TRIAL_HOME) {
        return None;
    } else if state.is_running(host.snapshot) {
        return host.running_cmdline().ok().cloned();
    }
    let boot = host.boot().ok().filter(|boot| boot.is_trial_armed())?;
    let edits = ledger.claims.edits();
    // The trial boots even if its line can no longer be stored.
    let line = match boot.update_for_trial(&edits, &ledger.boot) {
        Ok(update) => update.result,
        Err(_) => host.next_cmdline().ok()?.cmdline.edited(&edits),
    };
    trial.is_of(&line).then_some(line)
}

/// Whether the running line shows that its parameters boot. That of a trial does only if the host has kept it, or
/// while the run that is judging it has logged in.
pub fn is_running_line_proven(host: &HostState) -> bool {
    let snapshot = host.snapshot;
    let kept =
        TrialState::read(snapshot).filter(|state| state.stage == TrialStage::Kept).map(|state| state.run);
    let judging = snapshot.value(HOLDER).map(run_of_holder);
    !snapshot.value("/proc/cmdline").is_some_and(|line| Cmdline::parse(line).has(TRIAL_KEY))
        || kept.as_deref().into_iter().chain(judging).any(|run| is_on_trial(snapshot, &trial_marker(run)))
}

/// The claims of the running line, if that has failed its trial.
pub fn withdrawn_claims(host: &HostState) -> Option<Claims> {
    let claims = || serde_json::from_str(host.snapshot.value(WITHDRAWN)?).ok();
    host.snapshot.exists(WITHDRAWN).then(|| claims().unwrap_or_default())
}

fn attended_fallback(host: &HostState) -> Fallback {
    match host.boot().map(|boot| boot.fallback()) {
        Err(why) => Fallback::None(why.into()),
        Ok(_) if withdrawn_claims(host).is_some() => Fallback::None(RUNS_FAILED_LINE.into()),
        Ok(Fallback::Full) if !host.runs_systemd() => {
            Fallback::Partial("no test has booted a host without systemd".into())
        }
        Ok(fallback) => fallback,
    }
}

fn unattended_fallback(host: &HostState) -> Fallback {
    match host.boot().map(|boot| boot.unattended_fallback()) {
        Err(why) => Fallback::None(why.into()),
        Ok(Fallback::None(why)) => Fallback::None(why),
        Ok(_) if !host.runs_systemd() => {
            Fallback::None("systemd, which judges such a boot, is not running".into())
        }
        Ok(fallback) => fallback,
    }
}

/// Refuses a change that may stop a boot, unless a trial can fall back from it. `needs_reboot` is whether `--reboot`
/// would reboot the host for it.
pub fn require_fallback(
    edit: &Edit,
    others: &[&Edit],
    needs_reboot: bool,
    builder: &PlanBuilder,
) -> Result<(), Refusal> {
    let host = builder.host;
    // A rollback returns to what the host has booted with, unless it brings back an earlier run's parameter.
    if builder.stores_directly
        || (builder.is_rollback && !edit.is_critical() && !builder.claims.edits().contains(&edit))
        || is_harmless_among(edit, others, host)
    {
        return Ok(());
    }
    let Fallback::None(why) = unattended_fallback(host) else { return Ok(()) };
    let risk =
        if edit.is_critical() { "booting depends on it" } else { "it is not known to be safe for a boot" };
    let untried = "`rollout: {trial: off}` stores it untried";
    Err(ReasonCode::NeedsReboot.because(match attended_fallback(host) {
        Fallback::None(why) => format!("{risk}, and a trial has no fall-back here: {why}. {untried}"),
        _ if needs_reboot && builder.goal.may_reboot => return Ok(()),
        _ if needs_reboot => {
            format!("{risk}, and a trial needs kerntune's help here: {why}. Add --reboot, or {untried}")
        }
        _ => format!("{risk}, and a trial needs kerntune's help here: {why}. {untried}"),
    }))
}

/// Whether `line`, which changes the `untried` parameters, goes on trial unless the run reboots the host.
pub fn waits_for_trial(line: &Cmdline, untried: &[&Edit], builder: &PlanBuilder) -> Result<bool, Refusal> {
    let host = builder.host;
    let claimed = builder.claims.edits();
    let is_way_back_harmless = |edit: &&Edit| {
        is_harmless(&Edit::Absent(edit.key()), host) && (!claimed.contains(edit) || is_harmless(edit, host))
    };
    let is_plain_rollback =
        || builder.is_rollback && builder.before.trial.is_none() && untried.iter().all(is_way_back_harmless);
    if untried.is_empty()
        || builder.stores_directly
        || matches!(unattended_fallback(host), Fallback::None(_))
        || is_plain_rollback()
    {
        return Ok(false);
    }
    // A trial falls back to the running line, and is judged by the links of this boot.
    if withdrawn_claims(host).is_some() {
        return Err(ReasonCode::NeedsReboot
            .because(format!("{RUNS_FAILED_LINE}, which is nothing to fall back on: reboot it first")));
    }
    host.boot()?.trial(line, &trial_marker(SAMPLE_RUN), Duration::ZERO).map_err(bootloader_refusal)?;
    Ok(true)
}

/// The step that takes away an earlier trial. The record of one that is over stays until the ledger is written anyway,
/// and that of one that failed until the command line changes again.
pub fn retirement(actions: &Actions, host: &HostState) -> Option<WaitingStep> {
    let state = TrialState::read(host.snapshot);
    let is_recorded = actions.before != actions.after || !actions.undoes.is_empty();
    let is_due = match state.as_ref().map(|state| &state.stage) {
        _ if actions.after.trial.is_some() => false,
        _ if actions.before.trial.is_some() => true,
        None => false,
        Some(TrialStage::Waiting | TrialStage::Keeping) => actions.boot.is_some(),
        Some(TrialStage::Kept) => is_recorded,
        Some(TrialStage::Failed(_)) => {
            actions.waits || (is_recorded && (actions.boot.is_some() || actions.after == Ledger::default()))
        }
    };
    (is_due || (actions.waits && state.is_some())).then(|| WaitingStep::retire(state.as_ref()))
}

/// The host's last trial, if that failed and still matters to this plan.
pub fn failure(actions: &Actions, host: &HostState) -> Option<FailedTrial> {
    let TrialState { run, stage: TrialStage::Failed(why) } = TrialState::read(host.snapshot)? else {
        return None;
    };
    let is_news = actions.ledger_text.as_ref().is_some_and(|text| text.contains(&run));
    (is_news || actions.boot.is_some()).then(|| FailedTrial { run, why: secret::mask_recorded(&why) })
}

pub fn boot_plan(actions: &Actions, builder: &PlanBuilder) -> Option<BootPlan> {
    if !actions.needs_reboot {
        return None;
    }
    let host = builder.host;
    let is_on_trial = actions.waits || actions.after.trial.is_some();
    let unattended = is_on_trial && !builder.goal.may_reboot;
    let is_edited =
        actions.boot.as_ref().is_some_and(|update| update.refresh.is_some() || !update.files.is_empty());
    let fallback = if unattended {
        // A trial that is armed still boots if its fall-back has since shrunk, as when the running kernel is removed.
        match unattended_fallback(host) {
            Fallback::None(why) => Fallback::Partial(why),
            fallback => fallback,
        }
    } else if !is_on_trial && actions.after.staged.is_none() && !is_edited {
        Fallback::None("kerntune did not stage what the next boot changes".into())
    } else if builder.stores_directly {
        Fallback::None("the rollout has `trial: off`".into())
    } else {
        attended_fallback(host)
    };
    let (fallback, limit) = match fallback {
        Fallback::Full => (FallbackLevel::Full, None),
        Fallback::Partial(why) => (FallbackLevel::Partial, Some(why)),
        Fallback::None(why) => (FallbackLevel::None, Some(why)),
    };
    let trial = (unattended || builder.goal.may_reboot) && fallback != FallbackLevel::None;
    Some(BootPlan { trial, unattended, fallback, limit, kernel: host.other_next_kernel() })
}
