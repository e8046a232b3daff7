//! Runs a benchmark on one host under changing settings, for `measure` and `bisect`.
//!
//! No switch is ever committed. Live settings are switched inside a pending run, and a command line only boots on
//! trial, so the host goes back by itself if the controller disappears.

pub mod bisect;
mod detours;
pub mod measure;
mod runner;

use super::drain::{self, DrainState};
use super::hooks::Command;
use super::pending::Stop;
use super::session::Session;
use super::{Hooks, HostReader, Machine};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::HostState;
use crate::plan::Goal;
use crate::plan::outcome::{Aborted, Outcome};
use crate::plan::records::journal::Stamp;
use crate::playbook::benchmark::Benchmark;
use crate::playbook::desired::{Desired, Rollout};

/// How every host is measured.
pub struct Method<'a> {
    pub benchmark: &'a Benchmark,
    pub rollout: &'a Rollout,
    pub may_reboot: bool,
}

/// One host, with the playbook as it is rendered for it.
pub struct Subject<'e> {
    pub machine: &'e Machine,
    pub desired: Desired,
    pub command: Command,
    pub hooks: Hooks,
}

/// Reads all that planning any part of `desired` needs.
fn read_host(reader: &mut HostReader, desired: &Desired, may_reboot: bool) -> Result<(), Refusal> {
    reader.plan_to_apply(&Goal::to_have(desired.clone(), may_reboot))?;
    reader.read_for(&Goal::to_have(Desired { tunings: vec![], ..desired.clone() }, may_reboot))?;
    HostState::new(&reader.snapshot).require_root()
}

fn refuse_own_reboot(reader: &HostReader, reboots: bool) -> Result<(), Refusal> {
    let why = "kerntune cannot watch the reboot of the machine that it runs on";
    if reboots && reader.is_local() { Err(ReasonCode::NeedsReboot.because(why)) } else { Ok(()) }
}

/// Does `work`, with the host drained once for all of it if it `disrupts`.
fn while_drained(
    session: &mut Session,
    (subject, stamp): (&Subject, &Stamp),
    disrupts: bool,
    work: impl FnOnce(&mut Session) -> Result<(), Aborted>,
) -> Result<(), Aborted> {
    let (state, drained) = match disrupts {
        true => {
            let playbooks = std::slice::from_ref(&subject.desired.owner);
            (DrainState::Drained, drain::drain(&subject.hooks, &stamp.id, playbooks, session))
        }
        false => (DrainState::InService, Ok(())),
    };
    let untouched = |failure| Aborted::before_any_change(vec![Stop::from(failure).to_string()]);
    let ended = drained.map_err(untouched).and_then(|()| work(session));
    let Err(failure) = drain::finish(state, (&subject.hooks, &stamp.id), session, &ended) else {
        return ended;
    };
    let mut aborted = ended.err().unwrap_or(Aborted::new(Outcome::Failed, vec![]));
    aborted.outcome = aborted.outcome.max(Outcome::Failed);
    aborted.details.push(failure);
    Err(aborted)
}

/// A run that went well ends by being undone, so then `RolledBack` is success, as is having had nothing to undo.
fn as_found(is_complete: bool, undone: Result<(), Aborted>) -> Result<(), Aborted> {
    match undone {
        Err(aborted) if is_complete && (aborted.outcome == Outcome::RolledBack || aborted.is_untouched) => {
            Ok(())
        }
        Err(aborted) => Err(aborted),
        Ok(()) => Err(failed("the host has the run as applied; see `kerntune history`")),
    }
}

fn stop_if_interrupted(session: &Session) -> Result<(), Stop> {
    if session.engine.is_interrupted() { Err(Stop::Failed("it was interrupted".into())) } else { Ok(()) }
}

fn changed_meanwhile() -> Aborted {
    ReasonCode::ChangedSince.because("it has changed since it was read; run the command again").into()
}

fn failed(why: impl ToString) -> Aborted {
    Aborted::new(Outcome::Failed, vec![why.to_string()])
}
