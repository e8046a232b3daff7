//! Drains and undrains a host. The host keeps a record in between, so that a later run can undrain it.

use super::hooks::{self, Failure, Hooks};
use super::session::Session;
use crate::plan::drained::Drained;
use crate::plan::outcome::{Aborted, Outcome};
use crate::script::shell::Script;
use crate::script::step::presence::Presence;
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

/// The run's lock may be gone by now, so the host is told that it is still at work.
pub fn undrain(hooks: &Hooks, run_id: &str, session: &mut Session) -> Result<(), Failure> {
    if hooks.undrain.is_empty() {
        return Ok(());
    }
    let limit = session.engine.timeout;
    // A host that has gone silent is undrained all the same, if its hook runs on the controller.
    let _ = session.run(&Presence::Undraining { run: run_id.into() }.begin(), limit);
    let undrained = hooks::run_all(&hooks.undrain, session);
    let note = if undrained.is_ok() { run::note_undrained() } else { Script::default() };
    let noted = session.run(&note.then(Presence::end()), limit);
    undrained.and(noted.map(drop).map_err(Failure::Cut))
}

/// Undrains a host that is wholly on its old settings or wholly on its new ones. One that an earlier run left
/// drained must also have passed `health`.
pub fn finish(
    state: DrainState,
    (hooks, run_id): (&Hooks, &str),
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
        _ => undrain(hooks, run_id, session).map_err(|failure| match failure {
            Failure::Refused(why) => why,
            Failure::Cut(error) => format!("the undrain hook did not finish: {error}"),
        }),
    }
}
