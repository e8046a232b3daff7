//! What `measure` and `bisect` share: the playbook's benchmark, and its rendering for a host.

use std::path::Path;

use super::execute::{self, RunDescription};
use super::files::git;
use super::show;
use super::site::Site;
use crate::analysis::measure::LEAST_ROUNDS;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::engine::benchmark::{Method, Subject};
use crate::engine::{Command, Hooks, Machine};
use crate::plan::records::journal::{RunKind, Stamp};
use crate::playbook::benchmark::Benchmark;
use crate::playbook::desired::Desired;
use crate::playbook::{Playbook, Scope};

/// The playbook's benchmark, with enough rounds for a verdict.
pub fn of(playbook: &Playbook, site: &Site) -> Result<Benchmark, Diagnostics> {
    let benchmark = playbook.benchmark(&site.shared)?;
    if benchmark.rounds < LEAST_ROUNDS {
        let why = format!(
            "{} rounds cannot tell an effect from chance, so {LEAST_ROUNDS} are run",
            benchmark.rounds
        );
        show(&Diagnostic::warning(why).into());
    }
    Ok(Benchmark { rounds: benchmark.rounds.max(LEAST_ROUNDS), ..benchmark })
}

/// Renders the benchmark and the hooks for a host. Fails if `diagnostics` has an error, now or already.
pub fn subject<'m>(
    (machine, scope): (&'m Machine, Scope),
    desired: Desired,
    (playbook, method): (&Playbook, &Method),
    diagnostics: &mut Diagnostics,
) -> Result<Subject<'m>, Refusal> {
    let hooks = Hooks::render(method.rollout, playbook.vars(), scope, diagnostics);
    let command = Command::render("benchmark", &method.benchmark.command, playbook.vars(), scope);
    match command.map_err(|error| diagnostics.push(error)) {
        Ok(command) if !diagnostics.has_errors() => Ok(Subject { machine, desired, command, hooks }),
        _ => Err(ReasonCode::BadPlaybook.because("the playbook has errors")),
    }
}

/// Makes the stamps of the runs of the playbook at `path`.
pub fn stamps(playbook: &Playbook, path: &Path) -> impl Fn() -> Stamp + use<> {
    let (name, commit) = (playbook.name().to_owned(), git::commit_of(path));
    move || {
        let description = RunDescription::of_apply(name.clone(), commit.clone());
        execute::stamp(RunDescription { kind: RunKind::Measure, ..description })
    }
}
