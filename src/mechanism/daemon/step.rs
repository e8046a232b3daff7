//! The step that stops a daemon. One that comes back is started after the run's files are stored, by `Step::Release`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{HostState, KernelAction, Knob, LiveStep};
use crate::script::shell::Call;
use crate::script::step::{Daemon, run};

/// Stops a daemon that runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StopDaemon(Daemon);

impl KernelAction for StopDaemon {
    fn command(&self) -> Call {
        self.0.stop()
    }

    /// What the daemon sets as it starts must not be taken for a side effect, and put back.
    fn undo(&self) -> Option<Call> {
        Some(run::undone_last(self.0.release(true)))
    }

    /// TuneD is waited for, and then systemd gives a unit 90 s to stop.
    fn time_limit(&self, _: &HostState) -> Duration {
        Duration::from_secs(180)
    }
}

pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |Scheduled { change, .. }: &Scheduled| match &change.knob {
        Knob::Daemon(knob) => Some(LiveStep::StopDaemon(StopDaemon(knob.0))),
        _ => None,
    };
    scheduled.iter().filter_map(step).collect()
}
