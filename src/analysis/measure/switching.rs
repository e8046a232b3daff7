//! Which of a plan's changes can be made for one run of a benchmark, and then taken back.

use std::collections::BTreeMap;

use crate::mechanism::{Impact, Knob};
use crate::plan::{HostPlan, Row, RowKind, State};

/// Why a knob that `is_groundwork` is not switched.
pub const GROUNDWORK: &str = "it cannot be switched back and forth; apply it first, in a playbook of its own";

pub fn is_groundwork(knob: &Knob) -> bool {
    matches!(knob, Knob::Module(_) | Knob::Daemon(_))
}

pub fn why_no_switch(row: &Row, may_reboot: bool) -> Option<&'static str> {
    Some(match row.impact {
        Some(_) if row.clone().masked().wanted != row.wanted => "it is a secret, which a report would show",
        _ if row.kind == RowKind::DaemonStart => "a daemon cannot be switched back and forth",
        Some(Impact::OneWay) => "it is one-way, so it could not be undone",
        Some(Impact::Reboot) if row.state == State::AwaitingReboot => {
            "it is awaiting a reboot: reboot the host or roll it back first"
        }
        Some(Impact::Reboot) if !may_reboot => "each switch takes a reboot: add --reboot",
        // The planner notes what it gives up without being able to restore it.
        None if row.state == State::ToRestore && !row.notes.is_empty() => {
            "it is applied, and the running kernel cannot take it back"
        }
        _ => return None,
    })
}

/// Why a plan that needs a reboot cannot be booted on trial. Only a trial lets the host go back by itself.
pub fn why_no_trial(plan: &HostPlan) -> Option<String> {
    if plan.actions.before.has_unbooted_line() {
        return Some("a command line is staged for its next boot: reboot it or roll that back first".into());
    }
    let boot_plan = plan.boot.as_ref().filter(|boot_plan| !boot_plan.trial)?;
    Some(match plan.actions.after.staged {
        None => "only a command line can be booted on trial: give the setting under `cmdline`".into(),
        Some(_) => {
            format!(
                "it cannot boot a command line on trial: {}",
                boot_plan.limit.as_deref().unwrap_or_default()
            )
        }
    })
}

pub fn live_changes(plan: &HostPlan) -> impl Iterator<Item = &Row> {
    plan.rows.iter().filter(|row| row.impact.is_some())
}

/// The live values of each setting that a plan changes in the running kernel.
pub fn changed_values(plan: &HostPlan) -> BTreeMap<String, Vec<String>> {
    let shown = |row: &Row| row.clone().masked();
    live_changes(plan).map(shown).map(|row| (row.subject(), row.live)).collect()
}

/// What a plan takes back, because an applied version of its playbook has it and this one does not.
pub fn dropped(plan: &HostPlan) -> Vec<String> {
    let restored =
        live_changes(plan).filter(|row| row.state == State::ToRestore && row.kind == RowKind::Setting);
    let describe = |row: &Row| match row.impact {
        Some(impact) if impact.needs_drain() => format!("{}, which disrupts the host", row.summary()),
        _ => row.summary(),
    };
    restored.map(describe).collect()
}
