//! Drains and undrains a host. The host keeps a record in between, so that a later run can undrain it.

use super::hooks::{self, Failure, Hooks};
use super::session::Session;
use crate::plan::drained::Drained;
use crate::plan::outcome::{Aborted, Outcome};
use crate::script::step::run;

/// Whether a host is out of service.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DrainState {
    InService,
    Drained,
    /// An earlier run drained it.
    LeftDrained,
    /// It was drained, and is back in service before its run has ended.
    Soaking,
}

/// `playbooks` are those whose hooks these are.
pub fn drain(
    hooks: &Hooks,
    run_id: &str,
    playbooks: &[String],
    session: &mut Session,
) -> Result<(), Failure> {
    if !hooks.undrain.is_empty() {
        let note = run::note_drained(&Drained::line(run_id, playbooks));
        session.run(&note, session.engine.timeout).map_err(Failure::Cut)?;
    }
    hooks::run_all(&hooks.drain, session)
}

pub fn undrain(hooks: &Hooks, session: &mut Session) -> Result<(), Failure> {
    if hooks.undrain.is_empty() {
        return Ok(());
    }
    hooks::run_all(&hooks.undrain, session)?;
    session.run(&run::note_undrained(), session.engine.timeout).map(drop).map_err(Failure::Cut)
}

/// Undrains a host that is wholly on its old settings or wholly on its new ones. One that an earlier run left
/// drained must also have passed `health`.
pub fn finish(
    state: DrainState,
    hooks: &Hooks,
    session: &mut Session,
    ended: &Result<(), Aborted>,
) -> Result<(), String> {
    let is_broken = |aborted: &Aborted| aborted.outcome >= Outcome::Failed && !aborted.is_untouched;
    match (state, ended) {
        (DrainState::InService | DrainState::Soaking, _) => Ok(()),
        _ if hooks.undrain.is_empty() => Ok(()),
        (DrainState::LeftDrained, Err(aborted)) if !aborted.outcome.is_failure() => Ok(()),
        (_, Err(aborted)) if is_broken(aborted) || state == DrainState::LeftDrained => {
            Err("it is left drained".into())
        }
        _ => undrain(hooks, session).map_err(|failure| match failure {
            Failure::Refused(why) => why,
            Failure::Cut(error) => format!("the undrain hook did not finish: {error}"),
        }),
    }
}
