//! Lets one host try a password before any other does, since a few wrong tries lock a directory account.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::time_left;
use crate::base::diagnostic::printable;

/// What asks for a password, such as `login` or `sudo`, and the password.
type Credential = (&'static str, String);

enum Standing {
    OnTrial,
    Accepted,
    RefusedBy(String),
}

/// What has become of each password in this run.
#[derive(Default)]
pub struct PasswordTrials {
    standings: Mutex<HashMap<Credential, Standing>>,
    changed: Condvar,
}

/// One host's view of the trials.
#[derive(Clone)]
pub struct PasswordGate {
    pub trials: Arc<PasswordTrials>,
    pub host: String,
    pub deadline: Instant,
}

/// The right to send a password. If it is dropped with no verdict, another host gets to try.
pub struct PasswordTurn {
    gate: PasswordGate,
    credential: Credential,
}

impl PasswordTrials {
    fn standings(&self) -> MutexGuard<'_, HashMap<Credential, Standing>> {
        self.standings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PasswordGate {
    /// Waits while another host tries this password. The error says why it must not be sent.
    pub fn turn(&self, asker: &'static str, password: &str) -> Result<PasswordTurn, String> {
        let credential = (asker, password.to_owned());
        let is_on_trial = |all: &mut HashMap<_, _>| matches!(all.get(&credential), Some(Standing::OnTrial));
        let patience = time_left(self.deadline).unwrap_or_default();
        let waited = self.trials.changed.wait_timeout_while(self.trials.standings(), patience, is_on_trial);
        let (mut standings, _) = waited.unwrap_or_else(PoisonError::into_inner);
        match standings.get(&credential) {
            Some(Standing::OnTrial) => {
                return Err(format!("timed out while another host tried the {asker} password"));
            }
            Some(Standing::RefusedBy(host)) => {
                let host = printable(host);
                return Err(format!(
                    "the {asker} password was not tried: {host} refused it, and more tries may lock the account"
                ));
            }
            Some(Standing::Accepted) => {}
            None => drop(standings.insert(credential.clone(), Standing::OnTrial)),
        }
        Ok(PasswordTurn { gate: self.clone(), credential })
    }
}

impl PasswordTurn {
    /// Only the first verdict on a password counts. A host that is booting may refuse the right one.
    pub fn conclude(self, is_accepted: bool) {
        if let Some(standing @ Standing::OnTrial) = self.gate.trials.standings().get_mut(&self.credential) {
            *standing =
                if is_accepted { Standing::Accepted } else { Standing::RefusedBy(self.gate.host.clone()) };
        }
    }
}

impl Drop for PasswordTurn {
    fn drop(&mut self) {
        let mut standings = self.gate.trials.standings();
        if matches!(standings.get(&self.credential), Some(Standing::OnTrial)) {
            standings.remove(&self.credential);
        }
        self.gate.trials.changed.notify_all();
    }
}
