//! Lets one host try a password before any other does, since a few wrong tries lock a directory account.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::time_left;
use crate::base::diagnostic::printable;

/// How many hosts may try a password while none has said whether it is right.
pub const MOST_UNDECIDED: usize = 3;

/// A password, with what it is for.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Credential {
    is_for_login: bool,
    account: Option<String>,
    password: String,
}

#[derive(Default)]
struct Standing {
    is_on_trial: bool,
    is_accepted: bool,
    refused_by: Option<String>,
    /// The hosts that were sent it and gave no verdict.
    undecided: Vec<String>,
}

/// What has become of each password in this run.
#[derive(Default)]
pub struct PasswordTrials {
    standings: Mutex<HashMap<Credential, Standing>>,
    changed: Condvar,
}

/// One connection's view of the trials.
#[derive(Clone)]
pub struct PasswordGate {
    trials: Arc<PasswordTrials>,
    host: String,
    /// `None` if it is left to ssh_config.
    login_user: Option<String>,
    pub deadline: Instant,
    is_held_up: Arc<AtomicBool>,
}

/// The right to send a password. If it is dropped with no verdict, another host gets to try.
pub struct PasswordTurn {
    gate: PasswordGate,
    /// `None` if the password is known to be right.
    on_trial: Option<Credential>,
}

impl PasswordTrials {
    fn standings(&self) -> MutexGuard<'_, HashMap<Credential, Standing>> {
        self.standings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PasswordGate {
    pub fn new(
        trials: &Arc<PasswordTrials>,
        host: &str,
        login_user: Option<&str>,
        deadline: Instant,
    ) -> Self {
        let (trials, host, login_user) = (trials.clone(), host.into(), login_user.map(String::from));
        Self { trials, host, login_user, deadline, is_held_up: Arc::default() }
    }

    /// Whether the connection's time went on waiting for another host's trial.
    pub fn was_held_up(&self) -> bool {
        self.is_held_up.load(Ordering::Relaxed)
    }

    /// Waits while another host tries this password. `asker` is `login` or a become method, and `account` is whose
    /// password it is, if not the login user's. The error says why it must not be sent.
    pub fn turn(&self, asker: &str, account: Option<&str>, password: &str) -> Result<PasswordTurn, String> {
        let account = account.map(String::from).or_else(|| self.login_user.clone());
        let credential = Credential { is_for_login: asker == "login", account, password: password.into() };
        let is_on_trial =
            |all: &mut HashMap<_, Standing>| all.get(&credential).is_some_and(|it| it.is_on_trial);
        let patience = time_left(self.deadline).unwrap_or_default();
        self.is_held_up.store(true, Ordering::Relaxed);
        let waited = self.trials.changed.wait_timeout_while(self.trials.standings(), patience, is_on_trial);
        let (mut standings, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let standing = standings.entry(credential.clone()).or_default();
        let withheld = |why: String| {
            format!("the {asker} password was not tried: {why}, and more tries may lock the account")
        };
        let outcome = match &standing.refused_by {
            Some(host) => Err(withheld(format!("{} refused it", printable(host)))),
            None if !standing.is_accepted && standing.undecided.len() >= MOST_UNDECIDED => {
                Err(withheld(format!("it got nowhere on {}", printable(&standing.undecided.join(", ")))))
            }
            None if time_left(self.deadline).is_none_or(|left| left < patience / 2) => {
                return Err(format!("timed out while another host tried the {asker} password"));
            }
            None => {
                standing.is_on_trial = !standing.is_accepted;
                Ok(PasswordTurn { gate: self.clone(), on_trial: standing.is_on_trial.then_some(credential) })
            }
        };
        self.is_held_up.store(false, Ordering::Relaxed);
        outcome
    }
}

impl PasswordTurn {
    /// Only the first verdict on a password counts. A host that is booting may refuse the right one.
    pub fn conclude(self, is_accepted: bool) {
        if let Some(credential) = &self.on_trial
            && let Some(standing) = self.gate.trials.standings().get_mut(credential)
        {
            (standing.is_accepted, standing.refused_by) =
                (is_accepted, (!is_accepted).then(|| self.gate.host.clone()));
        }
    }
}

impl Drop for PasswordTurn {
    fn drop(&mut self) {
        if let Some(credential) = &self.on_trial
            && let Some(standing) = self.gate.trials.standings().get_mut(credential)
        {
            standing.is_on_trial = false;
            standing.undecided.push(self.gate.host.clone());
            self.gate.trials.changed.notify_all();
        }
    }
}
