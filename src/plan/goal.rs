//! What a plan is for.

use crate::playbook::desired::{Desired, Rollout};

/// The planner's input, besides the host.
#[derive(Clone, Debug)]
pub struct Goal {
    pub operation: Operation,
    /// `--reboot`: a new command line is tried before it is kept.
    pub may_reboot: bool,
    /// `trial: off`: it is stored untried.
    pub skips_trial: bool,
    /// The playbooks whose hooks the run has, under their former names too. Empty for a rollback without `--rollout`.
    pub hooks_of: Vec<String>,
    /// One of those hooks drains.
    pub can_drain: bool,
    /// One of those hooks undrains.
    pub can_undrain: bool,
    /// The run is undone before any boot and stores nothing, so other owners and the boot's other setters do not count.
    pub is_temporary: bool,
}

impl Goal {
    pub fn new(operation: Operation, may_reboot: bool, rollout: &Rollout) -> Self {
        Self {
            hooks_of: operation.owners().map(String::from).collect(),
            operation,
            may_reboot,
            skips_trial: rollout.skips_trial,
            can_drain: rollout.drain.is_some(),
            can_undrain: rollout.undrain.is_some(),
            is_temporary: false,
        }
    }

    /// The goal of a command that has no rollout to follow.
    pub fn to_have(desired: Desired, may_reboot: bool) -> Self {
        Self::new(Operation::Converge(vec![desired]), may_reboot, &Rollout::default())
    }

    /// The goal of a run that only tries settings.
    pub fn to_try(desired: Desired, may_reboot: bool) -> Self {
        Self { is_temporary: true, ..Self::to_have(desired, may_reboot) }
    }
}

/// The two things that a run can do.
#[derive(Clone, Debug)]
pub enum Operation {
    /// What each of the run's playbooks asks of the host.
    Converge(Vec<Desired>),
    Rollback(RollbackScope),
}

impl Operation {
    pub fn playbooks(&self) -> &[Desired] {
        if let Self::Converge(playbooks) = self { playbooks } else { &[] }
    }

    /// The names whose claims an apply decides anew: its playbooks', and those that they take over from.
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        let names = self.playbooks().iter().flat_map(|it| [&it.owner].into_iter().chain(&it.formerly));
        names.map(String::as_str)
    }
}

/// Which of a host's runs a rollback takes back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RollbackScope {
    Run(String),
    Playbook(String),
    All,
}
