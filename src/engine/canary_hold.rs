//! Keeps a rival run from starting for as long as a rollout lasts. The hosts' locks do not, as between two waves none
//! is held.

use std::time::Duration;

use super::session::Session;
use super::{Access, Engine, Machine};
use crate::script::step::presence::Presence;

/// A canary that has rebooted or is lost leaves its old login silent, which must not hold up the run.
const ANSWER_LIMIT: Duration = Duration::from_secs(5);

/// A login on a canary, which shows there that the rollout is under way. A killed controller's ends with it.
pub struct CanaryHold<'e> {
    engine: &'e Engine,
    presence: Presence,
    playbooks: Vec<String>,
    session: Option<Session<'e>>,
}

impl<'e> CanaryHold<'e> {
    pub fn new(engine: &'e Engine, run: &str, playbooks: Vec<String>) -> Self {
        let presence = Presence::RollingOut { run: run.into(), playbooks: playbooks.clone() };
        Self { engine, presence, playbooks, session: None }
    }

    /// Makes sure of the hold before a wave. If there is none yet, or a reboot has ended it, it is taken on `first` of
    /// that wave. Returns false if a rival run has one there.
    pub fn renew(&mut self, first: &'e Machine) -> bool {
        let (engine, script) = (self.engine, self.presence.begin());
        let open = || match &first.access {
            Access::Live(target) => Session::open(engine, &first.host.name, target).ok(),
            _ => None,
        };
        for mut session in self.session.take().into_iter().chain(std::iter::once_with(open).flatten()) {
            let Ok(finished) = session.run(&script, engine.timeout.min(ANSWER_LIMIT)) else { continue };
            self.session = Some(session);
            let present = String::from_utf8_lossy(&finished.stdout).into_owned();
            return !Presence::parse(&present)
                .any(|other| other != self.presence && other.is_rival_of(&self.playbooks));
        }
        true
    }
}

impl Drop for CanaryHold<'_> {
    fn drop(&mut self) {
        if let Some(session) = &mut self.session {
            let _ = session.run(&Presence::end(), self.engine.timeout.min(ANSWER_LIMIT));
        }
    }
}
