//! What a host does during its wave's soak.

use std::time::{Duration, Instant};

use super::hooks::{self, Command};
use super::pending::{Pending, Stop};
use super::session::Session;
use super::soak::Soaked;
use crate::playbook::desired::Rollout;
use crate::script::step::run::Lease;

/// A host whose run is still pending.
pub struct PendingSoak<'s, 'a, 'e> {
    pub pending: &'s mut Pending<'a, 'e>,
    pub health: &'s [Command],
    /// When the wait that its lease was last renewed for ends.
    pub held: Option<Instant>,
}

/// A host that keeps its settings whatever the soak shows.
pub struct CommittedSoak<'s, 'e> {
    pub session: &'s mut Session<'e>,
    pub health: &'s [Command],
    pub rollout: &'s Rollout,
}

fn log_in_afresh(session: &mut Session, rollout: &Rollout) -> Result<(), Stop> {
    session.report("logging in again after the soak");
    let login = session.reconnect(Instant::now() + rollout.confirm_within);
    login.map_err(|error| Stop::Failed(format!("no new connection could be made: {error}")))
}

impl Soaked for PendingSoak<'_, '_, '_> {
    fn name(&self) -> &str {
        self.pending.session.name
    }

    fn is_interrupted(&self) -> bool {
        self.pending.session.engine.is_interrupted()
    }

    /// The lease does not grow while the controller is connected, since a host that is cut off cannot tell.
    fn hold(&mut self, wait: Duration) -> Result<(), Stop> {
        let margin = self.pending.rollout.confirm_within;
        if wait.is_zero() && self.held.is_some_and(|held| held.elapsed() < margin / 2) {
            return Ok(());
        }
        self.held = Some(Instant::now() + wait);
        self.pending.renew(Lease { plain: wait + margin * 2, while_connected: Duration::ZERO })
    }

    fn check(&mut self) -> Result<(), Stop> {
        log_in_afresh(self.pending.session, self.pending.rollout)?;
        self.held = None;
        self.pending.renew(self.pending.confirmed())?;
        self.pending.hook(self.health)
    }
}

impl Soaked for CommittedSoak<'_, '_> {
    fn name(&self) -> &str {
        self.session.name
    }

    fn is_interrupted(&self) -> bool {
        self.session.engine.is_interrupted()
    }

    fn hold(&mut self, _: Duration) -> Result<(), Stop> {
        Ok(())
    }

    fn check(&mut self) -> Result<(), Stop> {
        log_in_afresh(self.session, self.rollout)?;
        Ok(hooks::run_all(self.health, self.session)?)
    }
}
