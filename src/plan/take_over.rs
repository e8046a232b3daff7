//! What taking over from a daemon asks of a plan besides stopping it: its mask, TuneD's boot parameters, and its return.

use super::builder::PlanBuilder;
use super::records::ledger::{Claims, Ledger};
use super::request::SettingRequest;
use super::row::RowKind;
use crate::boot::{Cmdline, Edit, TUNED_VARIABLE};
use crate::mechanism::daemon::TakeOverRule;
use crate::mechanism::shared::expansion::Substitute;
use crate::mechanism::shared::persist::{MASK_TARGET, is_masked};
use crate::mechanism::{Change, Knob, Setting};
use crate::script::step::{Daemon, Step};

/// The requests that take TuneD's parameters off the command line: its variable, and each parameter about which no
/// playbook has a say.
pub fn without_tuned_parameters<'d>(
    requests: &[SettingRequest<'d>],
    builder: &PlanBuilder,
) -> Vec<SettingRequest<'d>> {
    let tuned = Setting::TakeOver(TakeOverRule(Daemon::Tuned));
    let takers = Vec::from_iter(requests.iter().filter(|request| *request.setting == tuned));
    let Some(boot) = takers.first().and_then(|_| builder.host.boot().ok()) else { return vec![] };
    let (variable, (parameters, is_used)) = (Edit::Absent(TUNED_VARIABLE.into()), boot.tuned_parameters());
    if !(is_used && !parameters.tokens().is_empty() || builder.before.claims.edits().contains(&&variable)) {
        return vec![];
    }
    let others = builder.before.claims.iter().filter(|(owner, _)| !builder.applies(owner));
    let settings = requests.iter().map(|it| (&it.requirement.section, &*it.setting));
    let settings = settings.chain(others.map(|(_, claim)| (&claim.section, &claim.setting)));
    let edits = Vec::from_iter(settings.filter_map(|(section, setting)| match setting {
        Setting::Boot(edit) if section != "take_over" => Some(edit),
        _ => None,
    }));
    let unasked = Edit::absent(&parameters.untouched_by(&edits).to_string()).unwrap_or_default();
    let substitute = |request: &SettingRequest<'d>, edit: &Edit| {
        let note = match *edit == variable {
            true => {
                "The default entry gets TuneD's parameters by this word. kerntune stores the playbook's itself."
            }
            false => "TuneD put it on the command line. To keep it, add it to `cmdline`.",
        };
        let note = (is_used && !is_on_trial_without_tuned(builder)).then(|| note.into());
        let label = Some(format!("tuned: {}", edit.text()));
        request.substituted(Substitute { label, note, ..Substitute::new(Setting::Boot(edit.clone())) })
    };
    let mut added = vec![];
    for taker in takers {
        added.extend([&variable].into_iter().chain(&unasked).map(|edit| substitute(taker, edit)));
    }
    added.retain(|new| requests.iter().all(|it| it.owner != new.owner || it.setting != new.setting));
    added
}

fn is_on_trial_without_tuned(builder: &PlanBuilder) -> bool {
    builder.line_on_trial.is_some()
        && builder.before.claims.edits().contains(&&Edit::Absent(TUNED_VARIABLE.into()))
}

/// Whether a parameter is on the default entry only by TuneD's variable, which the run takes away.
pub fn leaves_with_tuned(edit: &Edit, all: &[&Edit], builder: &PlanBuilder) -> bool {
    let variable = Edit::Absent(TUNED_VARIABLE.into());
    let Some(boot) = builder.host.boot().ok().filter(|_| all.contains(&&variable)) else { return false };
    let (parameters, is_used) = boot.tuned_parameters();
    let is_tuneds = *edit == variable || (matches!(edit, Edit::Present(_)) && edit.holds_in(&parameters));
    is_used && is_tuneds && !is_on_trial_without_tuned(builder)
}

/// Whether a run that gives TuneD back only lets its own value for this parameter return. No trial could hold that
/// back, as TuneD writes it to the default entry when it starts.
pub fn returns_with_tuned(edit: &Edit, line: &Cmdline, builder: &PlanBuilder) -> bool {
    let variable = Edit::Absent(TUNED_VARIABLE.into());
    let is_given_back =
        builder.before.claims.edits().contains(&&variable) && !builder.claims.edits().contains(&&variable);
    let by_tuned = || edit.shown_in(&builder.host.boot().ok()?.tuned_parameters().0);
    is_given_back
        && by_tuned().is_some_and(|value| edit.shown_in(line).is_some_and(|it| it.ends_with(&value)))
}

/// The steps that make and remove masks. `after` lists those that are kerntune's, so that a host's own stays.
pub fn masks(builder: &PlanBuilder, after: &mut Ledger) -> Vec<Step> {
    let mut steps = vec![];
    for daemon in Daemon::ALL {
        let (path, create) = (daemon.mask(), is_claimed(&after.claims, daemon));
        let is_ours = builder.before.written.contains_key(&path);
        if create && (is_ours || !is_masked(daemon, builder.host)) {
            after.written.insert(path.clone(), MASK_TARGET.into());
        } else {
            after.written.remove(&path);
        }
        if create != is_masked(daemon, builder.host) && (create || is_ours) {
            steps.push(Step::Link { path, target: MASK_TARGET.into(), create });
        }
    }
    steps
}

fn is_claimed(claims: &Claims, daemon: Daemon) -> bool {
    claims.has(&Setting::TakeOver(TakeOverRule(daemon)))
}

/// Takes the starts of daemons out of the live changes. A daemon comes back last, once the values that it is to
/// replace are restored and checked, and the boot files that it edits are written.
pub fn releases(builder: &mut PlanBuilder) -> Vec<Step> {
    let mut steps = vec![];
    for daemon in Daemon::ALL {
        let is_start = |change: &mut Change| {
            change.is_restore && matches!(&change.knob, Knob::Daemon(knob) if knob.0 == daemon)
        };
        let starts = builder.changes.extract_if(.., is_start).count() > 0;
        let is_given_up = is_claimed(&builder.before.claims, daemon) && !is_claimed(&builder.claims, daemon);
        if is_given_up {
            steps.push(Step::Release { daemon, starts });
        }
        let rows = builder.rows.iter_mut().map(|(_, row)| row);
        for row in rows.filter(|row| starts && row.section == "take_over" && row.name == daemon.name()) {
            row.kind = RowKind::DaemonStart;
            if !is_given_up {
                (row.impact, row.wanted) = (None, row.live.clone());
                row.notes.push("It stays stopped, since a playbook still takes over from it.".into());
            }
        }
    }
    steps
}
