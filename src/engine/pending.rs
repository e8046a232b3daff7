//! A run on one host, from taking its lock until it is committed or undone.

use std::time::{Duration, Instant};

use indexmap::IndexSet;

use super::hooks::{self, Command};
use super::session::Session;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret;
use crate::engine::transport::Error;
use crate::plan::outcome::{Aborted, Outcome};
use crate::plan::records::journal::{Header, Replanned};
use crate::playbook::desired::Rollout;
use crate::script::probe::{Probe, Query, Snapshot};
use crate::script::shell::{Call, Script};
use crate::script::step::run::{self, Answer, Ending, Lease, Run};
use crate::script::step::{Refresh, Step, Undoable};
use crate::side_effects::Watch;

/// The time limit for regenerating a bootloader's configuration, which probes every disk.
const REFRESH_LIMIT: Duration = Duration::from_secs(900);

const MAY_BE_COMMITTED: &str =
    "if the commit reached the host, it keeps all the new settings instead; `kerntune history` shows which";

/// Why a run cannot go on.
#[derive(thiserror::Error, Debug)]
pub enum Stop {
    /// The run never got the host's lock, so the host is untouched.
    #[error("{0}")]
    Refused(Refusal),
    /// A step or a check failed, and the connection still works.
    #[error("{0}")]
    Failed(String),
    /// The connection broke.
    #[error("{0}")]
    Cut(String),
    /// A measurement has all its samples. Its run is always undone.
    #[error("it was only being measured")]
    Measured,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Cut(error.to_string())
    }
}

impl From<hooks::Failure> for Stop {
    fn from(failure: hooks::Failure) -> Self {
        match failure {
            hooks::Failure::Refused(why) => Self::Failed(why),
            hooks::Failure::Cut(error) => error.into(),
        }
    }
}

/// A run that holds, or is about to take, its host's lock.
pub struct Pending<'a, 'e> {
    pub session: &'a mut Session<'e>,
    pub rollout: &'a Rollout,
    pub run: Run,
    /// The plan's queries, for reading the host again.
    queries: Vec<Query>,
    /// The call that takes the lock. It is sent with the first script, to save a round trip.
    begin: Option<Script>,
    /// The host's lease is one that covers a hook.
    is_confirmed: bool,
    /// The values of the secret knobs that the run changes, which a step's complaint may quote.
    secrets: Vec<String>,
    has_changed: bool,
    /// The commit has been sent, so only the host knows whether the run is over.
    is_committing: bool,
    /// What steps have said on standard error, which explains a value that does not read back.
    pub complaints: Vec<String>,
    /// A step of a rollback has failed, and the rollback went on.
    pub has_missed: bool,
    /// The journal already holds the undo of all steps to come, so they take no phase.
    pub is_journalled: bool,
    /// The next phase's changes, if they are not the header's.
    pub replanned: Option<Replanned>,
    pub watch: Watch,
}

impl<'a, 'e> Pending<'a, 'e> {
    pub fn new(
        session: &'a mut Session<'e>,
        rollout: &'a Rollout,
        header: &Header,
        queries: &[Query],
        past_failures: bool,
    ) -> Self {
        let run = Run::new(&header.run.id, &header.run.operator, session.keeps_a_shell(), past_failures);
        let begin =
            Some(run.begin(header.sequence, &header.line(), unconfirmed(rollout), trial_limit(rollout)));
        let secret_changes = header.changes.iter().filter(|change| change.knob.is_secret());
        Self {
            session,
            rollout,
            run,
            queries: queries.into(),
            begin,
            is_confirmed: false,
            secrets: secret_changes.flat_map(|it| [it.from.text.clone(), it.to.text.clone()]).collect(),
            has_changed: false,
            is_committing: false,
            complaints: vec![],
            has_missed: false,
            is_journalled: false,
            replanned: None,
            watch: Watch::default(),
        }
    }

    /// The lease after a change is confirmed: as long as a hook may take, provided that the controller stays
    /// connected.
    pub fn confirmed(&self) -> Lease {
        Lease {
            plain: self.rollout.confirm_within,
            while_connected: hooks::LIMIT + self.rollout.confirm_within,
        }
    }

    /// The lease until a change is confirmed, for a script that ends with `reading` of probing.
    pub fn unconfirmed(&self, reading: Duration) -> Lease {
        Lease { plain: self.rollout.confirm_within + reading, ..unconfirmed(self.rollout) }
    }

    /// The script that does `steps`, as the next phase.
    pub fn script_for<S: Undoable>(&mut self, steps: &[S]) -> Script {
        if steps.is_empty() {
            return Script::default();
        }
        self.has_changed = true;
        if self.is_journalled {
            self.run.unjournalled(steps)
        } else {
            self.run.phase(steps, self.replanned.take().as_ref().map(Replanned::line))
        }
    }

    /// The script that corrects the neighbours of a phase.
    pub fn corrections(&mut self, calls: impl Iterator<Item = Call>, is_patient: bool) -> Script {
        self.has_changed = true;
        run::corrections(calls, is_patient)
    }

    /// Does `steps` and leaves the run pending under `lease`. `after` runs once the script lock is released.
    pub fn advance<S: Undoable>(
        &mut self,
        steps: &[S],
        lease: Lease,
        after: Script,
        limit: Duration,
    ) -> Result<Vec<u8>, Stop> {
        let (script, complaints) = (self.script_for(steps), self.complaints.len());
        let stdout = self.send(script, lease, after, limit)?;
        // Tools such as grub-mkconfig talk on standard error when all is well.
        if steps.iter().any(Undoable::is_stored) && Answer::parse(&stdout) == Answer::Done {
            self.complaints.truncate(complaints);
        }
        Ok(stdout)
    }

    /// Runs `script` under the script lock, and `after` once that is released.
    fn send(
        &mut self,
        script: Script,
        lease: Lease,
        after: Script,
        limit: Duration,
    ) -> Result<Vec<u8>, Stop> {
        let start = self.begin.take().unwrap_or_else(|| self.run.resume());
        let finished =
            self.session.run(&start.then(script).then(self.run.pause(lease)).then(after), limit)?;
        self.is_confirmed = !lease.while_connected.is_zero();
        let said = self.masked_lines(&finished.stderr);
        match Answer::parse(&finished.stdout) {
            answer @ (Answer::Done | Answer::PartlyDone) => {
                self.has_missed |= answer == Answer::PartlyDone;
                let new = Vec::from_iter(said.into_iter().filter(|line| !self.complaints.contains(line)));
                self.complaints.extend(new);
            }
            Answer::Locked(holder) => {
                return Err(Stop::Refused(ReasonCode::Locked.because(format!("{holder} holds its lock"))));
            }
            Answer::Overtaken => {
                let why = "another run has changed it since the plan was made";
                return Err(Stop::Refused(ReasonCode::Overtaken.because(why)));
            }
            Answer::Over(_) => {
                return Err(Stop::Failed("the host ended the run before it was complete".into()));
            }
            Answer::Failed(why) => {
                let mut last = said[said.len().saturating_sub(3)..].to_vec();
                if !why.is_empty() {
                    last.push(why);
                }
                let why = last.join("; ");
                return Err(Stop::Failed(if why.is_empty() { "a step failed".into() } else { why }));
            }
        }
        Ok(finished.stdout)
    }

    fn masked_lines(&self, said: &str) -> Vec<String> {
        // The host tries a failed step twice, and so says why twice.
        let lines = IndexSet::<_>::from_iter(said.lines().filter(|line| !line.trim().is_empty()));
        lines.into_iter().map(|line| secret::mask_values(line, &self.secrets)).collect()
    }

    /// Runs `script`, leaves the run pending under `lease`, and reads `queries`.
    pub fn send_and_probe(
        &mut self,
        script: Script,
        lease: Lease,
        queries: &[Query],
        limit: Duration,
    ) -> Result<Snapshot, Stop> {
        let probe = Probe::new(queries.iter().cloned());
        absorb(&probe, &self.send(script, lease, probe.script(), limit)?)
    }

    /// Runs `script`, which is safe for the connection, and reads the host for the plan again.
    pub fn send_and_read(&mut self, script: Script) -> Result<Snapshot, Stop> {
        self.send_and_probe(script, self.confirmed(), &self.queries.clone(), self.limit_for(&[]))
    }

    /// Does `steps`, which are safe for the connection, and reads the host for the plan again.
    pub fn advance_and_read(&mut self, steps: &[Step]) -> Result<Snapshot, Stop> {
        let probe = Probe::new(self.queries.iter().cloned());
        absorb(&probe, &self.advance(steps, self.confirmed(), probe.script(), self.limit_for(steps))?)
    }

    /// Does `steps`, which are safe for the connection.
    pub fn store(&mut self, steps: &[Step]) -> Result<(), Stop> {
        self.advance(steps, self.confirmed(), Script::default(), self.limit_for(steps)).map(drop)
    }

    pub fn limit_for(&self, steps: &[Step]) -> Duration {
        let is_slow = |step: &Step| {
            matches!(
                step,
                Step::Refresh(Refresh::Boot(_)) | Step::Arm(_) | Step::Waiting(_) | Step::Release { .. }
            )
        };
        if steps.iter().any(is_slow) { REFRESH_LIMIT } else { self.session.engine.timeout * 2 }
    }

    /// Takes the lock if it is not held yet, and runs hooks under it.
    pub fn hook(&mut self, commands: &[Command]) -> Result<(), Stop> {
        commands.iter().try_for_each(|command| self.under_lock(|session| command.run(session)))
    }

    /// Takes the lock if it is not held yet, and gives `work` the time that a hook may take.
    pub fn under_lock(
        &mut self,
        work: impl FnOnce(&mut Session) -> Result<(), hooks::Failure>,
    ) -> Result<(), Stop> {
        let confirmed = self.confirmed();
        if self.session.keeps_a_shell() {
            if !self.is_confirmed {
                self.renew(confirmed)?;
            }
            return Ok(work(self.session)?);
        }
        // Without a lasting shell the host cannot see that the controller lives, so the long lease covers only the hook.
        self.renew(Lease { plain: confirmed.while_connected, ..confirmed })?;
        work(self.session)?;
        self.renew(confirmed)
    }

    /// Leaves the run pending under a new lease.
    pub fn renew(&mut self, lease: Lease) -> Result<(), Stop> {
        self.advance::<Step>(&[], lease, Script::default(), self.limit_for(&[])).map(drop)
    }

    pub fn commit(&mut self, complete: bool) -> Result<(), Stop> {
        self.is_committing = true;
        let finished = self.session.run(&self.run.commit(complete), self.limit_for(&[]))?;
        match Answer::parse(&finished.stdout) {
            Answer::Over(Ending::Applied | Ending::PartlyApplied) => Ok(()),
            Answer::Failed(why) => Err(Stop::Failed(format!("{why} {}", finished.stderr.trim()))),
            _ => Err(Stop::Failed("the host ended the run before it was complete".into())),
        }
    }

    /// Undoes the run, over a new connection if need be. `Ok` if it turns out to have been committed.
    pub fn undo(&mut self, stop: Stop) -> Result<(), Aborted> {
        let is_measured = matches!(stop, Stop::Measured);
        let (why, mut is_connected) = match stop {
            Stop::Refused(refusal) => return Err(refusal.into()),
            Stop::Failed(_) | Stop::Measured => (stop.to_string(), true),
            Stop::Cut(why) => (format!("the connection broke: {why}"), false),
        };
        self.session.report("undoing");
        // By this deadline the host has reverted by itself, and so can be reached again.
        let deadline = Instant::now() + self.rollout.confirm_within + self.session.engine.timeout;
        let finished = loop {
            if !is_connected && let Err(error) = self.session.reconnect(deadline) {
                let fate = format!("it cannot be reached ({error}); unconfirmed, it reverts by itself");
                let mut details = if is_measured { vec![fate] } else { vec![why, fate] };
                details.extend(self.is_committing.then(|| MAY_BE_COMMITTED.into()));
                return Err(Aborted::new(Outcome::Lost, details));
            }
            // The old connection may be dead without saying so. Only one that answers gets a long wait.
            let is_alive = self
                .session
                .run(&Script::default(), self.session.engine.timeout.min(self.rollout.confirm_within))
                .is_ok();
            match is_alive.then(|| self.session.run(&self.run.abort(&why), REFRESH_LIMIT)) {
                Some(Ok(finished)) => break finished,
                _ => is_connected = false,
            }
        };
        let mut details = if is_measured { vec![] } else { vec![why.clone()] };
        let outcome = match Answer::parse(&finished.stdout) {
            Answer::Over(Ending::Applied | Ending::PartlyApplied) => return Ok(()),
            Answer::Over(Ending::Undone(recorded)) if self.has_changed => {
                // The host records the first line of the reason that it was sent, or its own if it did not wait.
                details.extend((!why.starts_with(&recorded)).then_some(recorded));
                Outcome::RolledBack
            }
            Answer::Over(Ending::Undone(_) | Ending::Unknown) => {
                return Err(Aborted::before_any_change(details));
            }
            answer => {
                details.push(match &answer {
                    Answer::Over(_) => {
                        "undoing it failed in part; `kerntune plan` shows where it stands".into()
                    }
                    _ => "undoing it did not finish; the host tries again, and so does the next apply".into(),
                });
                details.extend(
                    (self.is_committing && !matches!(answer, Answer::Over(_)))
                        .then(|| MAY_BE_COMMITTED.into()),
                );
                details.extend(self.masked_lines(&finished.stderr));
                Outcome::Failed
            }
        };
        Err(Aborted::new(outcome, details))
    }
}

fn absorb(probe: &Probe, stdout: &[u8]) -> Result<Snapshot, Stop> {
    let mut snapshot = Snapshot::default();
    probe.absorb(stdout, &mut snapshot).map_err(Stop::Failed)?;
    Ok(snapshot)
}

fn unconfirmed(rollout: &Rollout) -> Lease {
    Lease { plain: rollout.confirm_within, while_connected: Duration::ZERO }
}

/// How long a trial boot may be up unconfirmed. The rest of `reboot_timeout` is for firmware and the way back.
pub fn trial_limit(rollout: &Rollout) -> Duration {
    rollout.reboot_timeout * 2 / 5
}
