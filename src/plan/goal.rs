//! What a plan is for.

use super::records::journal::Header;
use crate::playbook::desired::Desired;

/// The planner's input, besides the host.
#[derive(Clone, Debug)]
pub struct Goal {
    pub operation: Operation,
    /// `--reboot`: a new command line is tried before it is kept.
    pub may_reboot: bool,
}

/// The two things that a run can do.
#[derive(Clone, Debug)]
pub enum Operation {
    Converge(Desired),
    Rollback(RollbackScope),
}

/// Which of a host's runs a rollback takes back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RollbackScope {
    Run(String),
    Playbook(String),
    All,
}

impl RollbackScope {
    pub fn includes(&self, header: &Header) -> bool {
        match self {
            Self::Run(id) => header.run.id == *id,
            Self::Playbook(name) => header.run.playbook.as_ref() == Some(name),
            Self::All => true,
        }
    }
}
