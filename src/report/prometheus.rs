//! Gauges for node_exporter's textfile collector: no timestamps, zeros where they are known, and no value in a label.
//!
//! A host that could not be judged has no sample of drift at all. The `check` label keeps the series of several files
//! in one directory apart.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::offline::Offline;
use super::plan::Status;
use super::status::JudgedHost;
use crate::analysis::status::HostCondition;
use crate::base::diagnostic::printable;
use crate::mechanism::Impact;
use crate::plan::records::history::RunStatus;
use crate::plan::{Row, RowKind, State};

/// A gauge's name after `kerntune_`, and its help.
type Gauge = (&'static str, &'static str);

const LAST_CHECK: Gauge = ("last_check_timestamp_seconds", "When this check ended.");
const SNAPSHOT_AGE: Gauge = ("snapshot_age_seconds", "The age of the oldest snapshot, if no host was asked.");
const REACHABLE: Gauge = ("host_reachable", "Whether the host answered.");
const CHECKED: Gauge = ("host_checked", "Whether all of the host's settings could be judged.");
const DRIFT: Gauge = ("drift", "Whether a setting is wrong, now or at the next boot.");
const SETTINGS: Gauge = ("settings", "How many of a playbook's settings are in each state.");
const REBOOT: Gauge = ("reboot_required", "Whether a stored setting awaits a reboot.");
const TRIAL_FAILED: Gauge = ("trial_failed", "Whether the last trial boot failed.");
const REPLAY_FAILED: Gauge = ("replay_failed", "Whether a setting could not be restored in this boot.");
const LEFT_DRAINED: Gauge = ("left_drained", "Whether a run drained the host and never undrained it.");
const ORPHANS: Gauge =
    ("orphaned_settings", "How many owned settings none of the given playbooks accounts for.");
const UNOWNED: Gauge =
    ("unowned_lines", "Whether kerntune's files hold settings that no playbook is known to own.");
const LAST_RUN: Gauge = ("last_run_timestamp_seconds", "When the last apply or rollback started.");
const LAST_RUN_FAILED: Gauge = ("last_run_failed", "Whether the last apply or rollback failed on the host.");

const STATES: [&str; 5] = ["in_sync", "drifted", "awaiting_reboot", "blocked", "skipped"];

struct Metrics {
    check: String,
    is_offline: bool,
    samples: BTreeMap<Gauge, String>,
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn state_of(row: &Row) -> &'static str {
    match row.state {
        State::InSync => "in_sync",
        State::ToChange | State::ToPersist | State::Drifted | State::ToRestore => "drifted",
        State::AwaitingReboot => "awaiting_reboot",
        State::Blocked => "blocked",
        State::Skipped => "skipped",
    }
}

impl Metrics {
    fn new(check: String, offline: Option<&Offline>) -> Self {
        let mut metrics = Self { check, is_offline: offline.is_some(), samples: BTreeMap::new() };
        metrics.add(LAST_CHECK, &[], seconds(SystemTime::now()));
        if let Some(offline) = offline {
            metrics.add(SNAPSHOT_AGE, &[], offline.age_seconds.map_or("NaN".into(), |age| age.to_string()));
        }
        metrics
    }

    fn add(&mut self, gauge: Gauge, labels: &[(&str, &str)], value: impl std::fmt::Display) {
        let pair = |(name, value): &(&str, &str)| {
            format!("{name}=\"{}\"", printable(value).replace('\\', "\\\\").replace('"', "\\\""))
        };
        let labels = Vec::from_iter([("check", &*self.check)].iter().chain(labels).map(pair)).join(",");
        *self.samples.entry(gauge).or_default() += &format!("kerntune_{}{{{labels}}} {value}\n", gauge.0);
    }

    fn flag(&mut self, gauge: Gauge, host: &str, is_true: bool) {
        self.add(gauge, &[("host", host)], u8::from(is_true));
    }

    fn reached(&mut self, host: &str, is_reachable: bool, is_checked: bool) {
        if !self.is_offline {
            self.flag(REACHABLE, host, is_reachable);
        }
        self.flag(CHECKED, host, is_checked);
    }

    fn settings(&mut self, host: &str, rows: &[Arc<Row>]) {
        for playbook in BTreeSet::from_iter(rows.iter().filter_map(|row| row.playbook.as_deref())) {
            for state in STATES {
                let alike = rows
                    .iter()
                    .filter(|row| row.playbook.as_deref() == Some(playbook) && state_of(row) == state);
                self.add(
                    SETTINGS,
                    &[("host", host), ("playbook", playbook), ("state", state)],
                    alike.count(),
                );
            }
        }
    }

    fn text(self) -> String {
        let family = |((name, help), samples): (Gauge, String)| {
            format!("# HELP kerntune_{name} {help}\n# TYPE kerntune_{name} gauge\n{samples}")
        };
        self.samples.into_iter().map(family).collect()
    }
}

pub fn plan(report: &super::plan::Report) -> String {
    let mut metrics = Metrics::new(format!("plan {}", report.playbook), report.offline.as_ref());
    for host in &report.hosts {
        let is_unread = |row: &Arc<Row>| {
            row.kind == RowKind::Lock
                || (row.state == State::Blocked && row.reason_code.is_some_and(|code| code.is_unread()))
        };
        let is_checked = host.reasons.is_empty() && !host.settings.iter().any(is_unread);
        metrics.reached(&host.name, host.status != Status::Unreachable, is_checked);
        if is_checked {
            metrics.flag(DRIFT, &host.name, matches!(host.status, Status::ToChange | Status::Blocked));
            let awaits =
                |row: &Arc<Row>| row.state == State::AwaitingReboot && row.impact == Some(Impact::Reboot);
            metrics.flag(REBOOT, &host.name, host.settings.iter().any(awaits));
            metrics.flag(TRIAL_FAILED, &host.name, host.failed_trial.is_some());
            metrics.settings(&host.name, &host.settings);
        }
    }
    metrics.text()
}

pub fn status(report: &super::status::Report) -> String {
    let mut metrics = Metrics::new("status".into(), report.offline.as_ref());
    for JudgedHost { status, host } in &report.hosts {
        let (name, is_checked) = (&*host.name, *status > HostCondition::Unknown);
        metrics.reached(name, *status != HostCondition::Unreachable, is_checked);
        if !is_checked {
            continue;
        }
        metrics.flag(DRIFT, name, *status == HostCondition::Drifted);
        metrics.flag(REBOOT, name, host.reboot_required);
        metrics.flag(TRIAL_FAILED, name, host.failed_trial.is_some());
        metrics.flag(REPLAY_FAILED, name, !host.failed_replay.is_empty());
        metrics.flag(LEFT_DRAINED, name, host.left_drained_by.is_some());
        metrics.flag(UNOWNED, name, host.has_unowned_lines);
        metrics.settings(name, &host.settings);
        if report.orphans.is_some() {
            let orphaned = host.owners.iter().filter(|owner| owner.orphaned.is_some());
            metrics.add(ORPHANS, &[("host", name)], orphaned.map(|owner| owner.settings).sum::<usize>());
        }
        if let Some(run) = &host.last_run {
            metrics.flag(
                LAST_RUN_FAILED,
                name,
                !matches!(run.outcome, RunStatus::Applied | RunStatus::RolledBack),
            );
            if let Ok(started) = humantime::parse_rfc3339_weak(&run.stamp.started) {
                metrics.add(LAST_RUN, &[("host", name)], seconds(started));
            }
        }
    }
    metrics.text()
}
