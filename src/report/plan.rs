//! A fleet's plan, as `plan --format json` prints it, and its hosts in groups of like ones.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::FORMAT;
use super::offline::Offline;
use super::overview::{self, SettingLine};
use super::skips::Skips;
use crate::mechanism::Impact;
pub use crate::plan::host_report::{HostReport, Status, platform};
use crate::plan::waves::WaveKind;
use crate::plan::{Row, State};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Plan")]
pub struct Report {
    /// The version of this JSON.
    pub format: u32,
    /// The playbook's name. Several have `, ` between them.
    pub playbook: String,
    /// Present if it was planned from snapshots.
    pub offline: Option<Offline>,
    #[serde(skip)]
    pub heading: Vec<String>,
    #[serde(skip)]
    pub is_rollback: bool,
    pub summary: Summary,
    /// The order in which an apply would take the hosts.
    pub waves: Vec<WaveReport>,
    /// How long an apply waits after each wave.
    pub soak_seconds: Option<u64>,
    pub hosts: Vec<HostReport>,
}

/// Numbers of hosts, and the settings that were passed over.
#[derive(Default, Serialize, JsonSchema)]
pub struct Summary {
    pub hosts: usize,
    pub in_sync: usize,
    pub to_change: usize,
    pub awaiting_reboot: usize,
    pub blocked: usize,
    pub unreachable: usize,
    /// Of those to change, how many need a reboot.
    pub reboots: usize,
    /// Of those to change, how many have a link reset.
    pub link_resets: usize,
    /// Of those to change, how many have their services disturbed.
    pub disruptions: usize,
    pub skipped: Skips,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Wave")]
pub struct WaveReport {
    pub stage: WaveKind,
    pub hosts: Vec<String>,
}

impl HostReport {
    fn rows(&self) -> impl Iterator<Item = &Row> {
        self.settings.iter().map(|row| &**row)
    }

    fn rows_to_show(&self, all: bool) -> impl Iterator<Item = &Row> {
        let is_said_elsewhere = |row: &Row| {
            self.settings.iter().any(|other| other.state != State::InSync && other.notes == row.notes)
        };
        let has_news = move |row: &Row| !row.notes.is_empty() && !is_said_elsewhere(row);
        self.rows().filter(move |row| all || row.state != State::InSync || has_news(row))
    }
}

/// Hosts with the same changes.
pub struct Group<'r> {
    pub hosts: Vec<&'r HostReport>,
    pub platforms: BTreeSet<&'r str>,
    shows_all_rows: bool,
    pub is_rollback: bool,
}

impl Group<'_> {
    /// Their rows, which hold every value that any of them has.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::from_iter(self.hosts[0].rows_to_show(self.shows_all_rows).cloned());
        for host in &self.hosts {
            let pairs = rows.iter_mut().zip(host.rows_to_show(self.shows_all_rows));
            pairs.for_each(|(shared, own)| shared.absorb_host(own));
        }
        rows
    }

    pub fn reasons(&self) -> &[String] {
        if let [only] = self.hosts[..] { &only.reasons } else { &self.hosts[0].common_reasons }
    }
}

impl Report {
    pub fn new(playbook: &str, hosts: Vec<HostReport>, waves: Vec<WaveReport>) -> Self {
        let with = |status| hosts.iter().filter(move |host| host.status == status);
        let summary = Summary {
            hosts: hosts.len(),
            in_sync: with(Status::InSync).count(),
            to_change: with(Status::ToChange).count(),
            awaiting_reboot: with(Status::AwaitingReboot).count(),
            blocked: with(Status::Blocked).count(),
            unreachable: with(Status::Unreachable).count(),
            reboots: with(Status::ToChange).filter(|host| host.has(Impact::Reboot)).count(),
            link_resets: with(Status::ToChange).filter(|host| host.has(Impact::LinkReset)).count(),
            disruptions: with(Status::ToChange).filter(|host| host.has(Impact::Disruptive)).count(),
            skipped: Skips::among(hosts.iter().map(|host| host.settings.as_slice())),
        };
        let (offline, heading, is_rollback, soak_seconds) = Default::default();
        Self {
            format: FORMAT,
            playbook: playbook.into(),
            offline,
            heading,
            is_rollback,
            summary,
            waves,
            soak_seconds,
            hosts,
        }
    }

    /// A line for each setting that is not in sync. A blocked host is left alone, so only what blocks it counts.
    pub(super) fn overview(&self) -> Vec<SettingLine<'_>> {
        overview::lines(self.hosts.iter().map(|host| {
            let counts = |row: &&Row| host.status != Status::Blocked || row.state == State::Blocked;
            (host.name.as_str(), host.rows().filter(counts))
        }))
    }

    /// By status, and then the largest first. Hosts that are in sync are left out unless there is something to
    /// say, or `all` is set.
    pub fn groups(&self, all: bool) -> Vec<Group<'_>> {
        let mut groups = IndexMap::<_, Group>::new();
        for host in &self.hosts {
            let rows = || host.rows_to_show(all);
            if host.status == Status::InSync
                && rows().next().is_none()
                && host.advice.is_empty()
                && host.notes.is_empty()
            {
                continue;
            }
            let likeness: Vec<_> = rows()
                .map(|row| (&row.name, row.state, &row.wanted, &row.devices, &row.source, &row.reason))
                .collect();
            let key = (host.status, likeness, &host.common_reasons, &host.advice, &host.notes, &host.boot);
            let group = groups.entry(key).or_insert_with(|| Group {
                hosts: vec![],
                platforms: BTreeSet::new(),
                shows_all_rows: all,
                is_rollback: self.is_rollback,
            });
            group.hosts.push(host);
            group.platforms.extend(Some(host.platform.as_str()).filter(|platform| !platform.is_empty()));
        }
        groups.sort_by_cached_key(|(status, ..), group| (*status, std::cmp::Reverse(group.hosts.len())));
        groups.into_values().collect()
    }
}
