//! A fleet's status, as `status --format json` prints it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::FORMAT;
use super::offline::Offline;
use crate::analysis::status::{HostCondition, HostStatus, Orphaned};
use crate::script::shell::quote;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Status")]
pub struct Report {
    /// The version of this JSON.
    pub format: u32,
    /// Present if it was made from snapshots.
    pub offline: Option<Offline>,
    pub summary: StatusSummary,
    /// None if no playbook was given.
    pub orphans: Option<Vec<Orphan>>,
    pub hosts: Vec<JudgedHost>,
}

/// How many hosts are in each condition.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Summary")]
pub struct StatusSummary {
    pub hosts: usize,
    pub in_sync: usize,
    pub awaiting_reboot: usize,
    pub needs_attention: usize,
    pub drifted: usize,
    pub unknown: usize,
    pub unreachable: usize,
}

/// Settings that stay on hosts although no playbook accounts for them.
#[derive(Serialize, JsonSchema)]
pub struct Orphan {
    pub playbook: String,
    pub why: Orphaned,
    pub hosts: Vec<String>,
    /// The command that takes them back.
    pub command: String,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Host")]
pub struct JudgedHost {
    pub status: HostCondition,
    #[serde(flatten)]
    pub host: HostStatus,
}

impl Report {
    /// `reach` holds the flags by which a command reaches these hosts.
    pub fn new(hosts: Vec<HostStatus>, has_playbooks: bool, reach: &str, offline: Option<Offline>) -> Self {
        let mut orphans = BTreeMap::<_, Vec<String>>::new();
        for host in &hosts {
            for owner in &host.owners {
                if let Some(why) = owner.orphaned {
                    orphans.entry((owner.playbook.clone(), why)).or_default().push(host.name.clone());
                }
            }
        }
        let orphan = |((playbook, why), hosts): ((String, Orphaned), Vec<String>)| {
            let command = format!(
                "kerntune rollback --playbook {}{reach} -l {}",
                quote(&playbook),
                quote(&hosts.join(","))
            );
            Orphan { playbook, why, hosts, command }
        };
        let hosts =
            Vec::from_iter(hosts.into_iter().map(|host| JudgedHost { status: host.condition(), host }));
        let with = |condition| hosts.iter().filter(|host| host.status == condition).count();
        let summary = StatusSummary {
            hosts: hosts.len(),
            in_sync: with(HostCondition::InSync),
            awaiting_reboot: with(HostCondition::AwaitingReboot),
            needs_attention: with(HostCondition::NeedsAttention),
            drifted: with(HostCondition::Drifted),
            unknown: with(HostCondition::Unknown),
            unreachable: with(HostCondition::Unreachable),
        };
        let orphans = has_playbooks.then(|| orphans.into_iter().map(orphan).collect());
        Self { format: FORMAT, offline, summary, orphans, hosts }
    }
}
