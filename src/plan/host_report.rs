//! The part of a host's plan that is kept for showing, once its snapshot and its actions are dropped.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::host_plan::{BootPlan, FailedTrial, HostPlan, Verdict};
use super::row::{Row, State, for_report};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret::mask_values;
use crate::facts::Facts;
use crate::mechanism::Impact;
use crate::script::step::Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    ToChange,
    AwaitingReboot,
    InSync,
    Blocked,
    Unreachable,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Host")]
pub struct HostReport {
    pub name: String,
    pub status: Status,
    /// Its distribution, architecture and, where that was read, bootloader.
    pub platform: String,
    /// Why it is unreachable, or blocked as a whole. A blocked setting has its own reason.
    pub reasons: Vec<String>,
    /// The same without the host's own name and address, for a group of hosts.
    #[serde(skip)]
    pub common_reasons: Vec<String>,
    /// The code of each of those reasons, for programs.
    pub reason_codes: Vec<ReasonCode>,
    pub settings: Vec<Arc<Row>>,
    pub advice: Vec<Advice>,
    pub notes: Vec<String>,
    /// Present if it needs a reboot.
    pub boot: Option<BootPlan>,
    /// Present if its last unattended trial failed. `notes` says the same.
    pub failed_trial: Option<FailedTrial>,
    /// The files that an apply would write or remove, or that the host would on keeping a trial's line.
    pub files: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Advice {
    pub tuning: String,
    pub text: String,
    pub why: Option<String>,
    pub source: String,
}

pub fn platform(facts: &Facts, bootloader: Option<&str>) -> String {
    let words = [&facts.distro, &facts.distro_version, &facts.arch].into_iter().flatten().map(String::as_str);
    let system = words.collect::<Vec<_>>().join(" ");
    bootloader.map_or(system.clone(), |loader| format!("{system}, {loader}"))
}

impl HostReport {
    /// Takes the plan's rows, which only the report needs from here on.
    pub fn of(name: &str, platform: String, plan: HostPlan) -> Self {
        let status = match plan.verdict() {
            Verdict::ToChange => Status::ToChange,
            Verdict::AwaitingReboot => Status::AwaitingReboot,
            Verdict::Blocked => Status::Blocked,
            Verdict::InSync => Status::InSync,
        };
        let steps = plan.actions.files.iter().cloned().chain(plan.actions.boot_steps());
        let files = steps.filter(|_| status == Status::ToChange).filter_map(|step| match step {
            Step::File(edit) => Some(edit.path),
            Step::Link { path, .. } => Some(path),
            _ => None,
        });
        let advice = plan.advice.iter().map(|tuning| Advice {
            tuning: tuning.name.clone(),
            text: tuning.advice.clone().unwrap_or_default(),
            why: tuning.why.clone(),
            source: tuning.origin.to_string(),
        });
        Self {
            name: name.into(),
            status,
            platform,
            files: files.collect(),
            advice: advice.collect(),
            reason_codes: plan.blockers.iter().map(|refusal| refusal.code).collect(),
            reasons: plan.blockers.iter().map(|why| mask_values(&why.message, [])).collect(),
            common_reasons: plan.blockers.iter().map(|why| mask_values(&why.for_any_host(), [])).collect(),
            settings: for_report(plan.rows),
            notes: plan.notes.iter().map(|note| mask_values(note, [])).collect(),
            boot: plan.boot,
            failed_trial: plan.failed_trial,
        }
    }

    /// For a host that could not be planned at all.
    pub fn refused(name: &str, refusal: Refusal) -> Self {
        let status =
            if refusal.code == ReasonCode::Unreachable { Status::Unreachable } else { Status::Blocked };
        Self {
            status,
            ..Self::of(name, String::new(), HostPlan { blockers: vec![refusal], ..HostPlan::default() })
        }
    }

    pub fn has(&self, impact: Impact) -> bool {
        self.settings.iter().any(|row| row.impact == Some(impact))
    }

    /// Every reason for which it is blocked or unreachable.
    pub fn all_reasons(&self) -> Vec<String> {
        let rows = self.settings.iter().filter(|row| row.state == State::Blocked);
        self.reasons.iter().cloned().chain(rows.map(|row| row.summary())).collect()
    }
}
