//! How a run ended on one host.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::host_plan::FailedTrial;
use super::host_report::{HostReport, Status};
use super::records::journal::RunKind;
use super::row::Row;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::side_effects::{Moved, Neighbour};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    InSync,
    Changed,
    /// Changed or not, it has settings that only a reboot brings in.
    AwaitingReboot,
    /// Left untouched: a setting is blocked, another run holds it, or it has changed since the plan.
    Blocked,
    /// Left untouched.
    Unreachable,
    /// Left untouched, because the run stopped first.
    NotStarted,
    /// A change failed, and the host is back on its old settings.
    RolledBack,
    /// The details say where the host stands.
    Failed,
    /// It stopped answering after a change. It reverts by itself.
    Lost,
}

impl Outcome {
    /// The outcome of a host that was refused, and so left untouched.
    pub fn of_refusal(refusal: &Refusal) -> Self {
        if refusal.code == ReasonCode::Unreachable { Self::Unreachable } else { Self::Blocked }
    }

    /// Whether it spends `max_failures`.
    pub fn is_failure(self) -> bool {
        self >= Self::RolledBack
    }

    pub fn is_success(self) -> bool {
        self <= Self::AwaitingReboot
    }

    /// The words for it in a run of this kind.
    pub fn words_for(self, kind: RunKind) -> &'static str {
        match (kind, self) {
            (RunKind::Rollback, Self::InSync) => "nothing to roll back",
            (RunKind::Rollback, Self::Changed) => "rolled back",
            (RunKind::Rollback, Self::RolledBack) => "failed",
            _ => self.words(),
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::InSync => "in sync",
            Self::Changed => "changed",
            Self::AwaitingReboot => "awaiting a reboot",
            Self::Blocked => "blocked",
            Self::Unreachable => "unreachable",
            Self::NotStarted => "not started",
            Self::RolledBack => "rolled back",
            Self::Failed => "failed",
            Self::Lost => "lost",
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Host")]
pub struct HostResult {
    pub name: String,
    pub outcome: Outcome,
    /// This run's changes are in force on it.
    pub changed: bool,
    pub rebooted: bool,
    pub reboot_required: bool,
    /// What went wrong.
    pub details: Vec<String>,
    /// The same without the host's own name and address, where that differs.
    #[serde(skip)]
    pub common_details: Option<Vec<String>>,
    /// Why it was left untouched as a whole, for programs. A blocked setting has its own code.
    pub reason_codes: Vec<ReasonCode>,
    /// The plan that the run followed. An optional setting that the kernel refused is skipped in it.
    pub settings: Vec<Arc<Row>>,
    /// What the run's changes moved besides their own settings.
    pub side_effects: Vec<SideEffect>,
    /// The unattended trial that had failed before this run.
    pub failed_trial: Option<FailedTrial>,
}

/// Something that has another value because of a change to something else.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct SideEffect {
    pub name: String,
    /// An address or a route is `present` or `absent`.
    pub before: String,
    pub after: String,
    /// The changed settings, of which at least one moved it.
    pub causes: Vec<String>,
}

impl SideEffect {
    /// `None` for a knob that only came or went, as those of an I/O scheduler do with it.
    pub fn of(Moved { neighbour, before, after, causes }: &Moved) -> Option<Self> {
        (neighbour.knob().is_none() || (before.is_some() && after.is_some())).then(|| Self {
            name: neighbour.to_string(),
            before: neighbour.shown(before.as_deref()),
            after: neighbour.shown(after.as_deref()),
            causes: causes.iter().map(|cause| Neighbour::Knob(cause.clone()).to_string()).collect(),
        })
    }

    pub fn summary(&self) -> String {
        format!("{}: {} -> {}", self.name, self.before, self.after)
    }
}

impl HostResult {
    pub fn new(name: &str, outcome: Outcome, details: Vec<String>) -> Self {
        let reboot_required = outcome == Outcome::AwaitingReboot;
        Self {
            name: name.into(),
            outcome,
            changed: false,
            rebooted: false,
            reboot_required,
            details,
            common_details: None,
            reason_codes: vec![],
            settings: vec![],
            side_effects: vec![],
            failed_trial: None,
        }
    }

    /// For a host that the run had nothing to do on.
    pub fn untouched(host: &HostReport) -> Self {
        let outcome = match host.status {
            Status::InSync => Outcome::InSync,
            Status::AwaitingReboot => Outcome::AwaitingReboot,
            Status::Blocked => Outcome::Blocked,
            Status::Unreachable => Outcome::Unreachable,
            Status::ToChange => Outcome::NotStarted,
        };
        let common_details = (outcome == Outcome::Unreachable).then(|| host.common_reasons.clone());
        Self {
            reason_codes: host.reason_codes.clone(),
            common_details,
            ..Self::new(&host.name, outcome, host.all_reasons())
        }
    }

    pub fn aborted(name: &str, Aborted { outcome, details, code, .. }: Aborted) -> Self {
        Self { reason_codes: Vec::from_iter(code), ..Self::new(name, outcome, details) }
    }
}

/// How a run ended on a host when it was not committed.
pub struct Aborted {
    pub outcome: Outcome,
    pub details: Vec<String>,
    /// The run ended before its first step, so the host is as it was, even if the outcome is a failure.
    pub is_untouched: bool,
    code: Option<ReasonCode>,
}

impl Aborted {
    pub const UNTOUCHED: &str = "nothing was changed";

    pub fn new(outcome: Outcome, details: Vec<String>) -> Self {
        Self { outcome, details, is_untouched: false, code: None }
    }

    /// A failure before the first step.
    pub fn before_any_change(mut details: Vec<String>) -> Self {
        details.push(Self::UNTOUCHED.into());
        Self { is_untouched: true, ..Self::new(Outcome::Failed, details) }
    }
}

impl From<Refusal> for Aborted {
    fn from(refusal: Refusal) -> Self {
        let (outcome, code) = (Outcome::of_refusal(&refusal), Some(refusal.code));
        Self { outcome, details: vec![refusal.message], is_untouched: true, code }
    }
}
