//! The rollout's drain, health and undrain commands.

use std::time::Duration;

use super::session::Session;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::secret::MASK;
use crate::engine::transport::{Error, Finished, Target};
use crate::inventory::Vars;
use crate::playbook::desired::{Hook, Rollout};
use crate::playbook::{Scope, hook_values, render_hook};
use crate::script::shell::quote;
use crate::script::step::run;

pub const LIMIT: Duration = Duration::from_secs(1800);
/// Shorter values are not hidden: masking every `1` would garble a message and keep nothing secret.
const SHORTEST_SECRET: usize = 4;

/// A hook's command, rendered for one host. It may hold secrets, so it is never printed.
#[derive(Clone)]
pub struct Command {
    name: &'static str,
    on_controller: bool,
    pub(super) text: String,
    /// The variables' values in `text`, longest first. They are masked in the command's output.
    hidden: Vec<String>,
}

/// The hooks of a run's playbooks, rendered for one host. Each list is in the order in which it runs.
#[derive(Default)]
pub struct Hooks {
    pub drain: Vec<Command>,
    pub health: Vec<Command>,
    pub undrain: Vec<Command>,
}

impl Hooks {
    pub fn render(rollout: &Rollout, defaults: &Vars, scope: Scope, diagnostics: &mut Diagnostics) -> Self {
        let mut render = |name, hook: &Option<Hook>| {
            let command = hook.as_ref().map(|hook| Command::render(name, hook, defaults, scope));
            Vec::from_iter(command.transpose().map_err(|error| diagnostics.push(error)).unwrap_or_default())
        };
        Self {
            drain: render("drain", &rollout.drain),
            health: render("health", &rollout.health),
            undrain: render("undrain", &rollout.undrain),
        }
    }

    /// Adds a later playbook's hooks. A command that two playbooks share runs once.
    pub fn extend(&mut self, later: Self) {
        let new = |mut commands: Vec<Command>, known: &[Command]| {
            commands.retain(|it| {
                known.iter().all(|old| (old.on_controller, &old.text) != (it.on_controller, &it.text))
            });
            commands
        };
        self.drain.extend(new(later.drain, &self.drain));
        self.health.extend(new(later.health, &self.health));
        self.undrain.splice(..0, new(later.undrain, &self.undrain));
    }
}

pub(super) fn run_all(commands: &[Command], session: &mut Session) -> Result<(), Failure> {
    commands.iter().try_for_each(|command| command.run(session))
}

/// Why a hook did not succeed.
pub enum Failure {
    /// It ran and failed, or could not be run on the controller.
    Refused(String),
    /// The host's connection broke.
    Cut(Error),
}

impl Command {
    pub fn render(
        name: &'static str,
        hook: &Hook,
        defaults: &Vars,
        scope: Scope,
    ) -> Result<Self, Diagnostic> {
        let text = render_hook(hook, defaults, scope)?;
        // A message quotes only one line of the output.
        let values = hook_values(hook, defaults, scope);
        let mut hidden = Vec::from_iter(values.iter().flat_map(|value| value.lines()).map(String::from));
        hidden.retain(|value| value.len() >= SHORTEST_SECRET && *value != scope.host.name);
        hidden.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Ok(Self { name, on_controller: hook.on_controller, text, hidden })
    }

    pub(super) fn run(&self, session: &mut Session) -> Result<(), Failure> {
        session.report(&format!("running the {} hook", self.name));
        let finished = if self.on_controller {
            let unfinished = |why| Failure::Refused(format!("the {} hook did not finish: {why}", self.name));
            self.run_on_controller(session).map_err(|why| unfinished(self.hide_values(why)))?
        } else {
            let cut = |error: Error| Failure::Cut(Error::Lost(self.hide_values(error.to_string())));
            session.run(&run::hook(&self.text), LIMIT).map_err(cut)?
        };
        if finished.status == 0 {
            return Ok(());
        }
        let mut why = format!("the {} hook exited with {}", self.name, finished.status);
        let output =
            self.hide_values(format!("{}\n{}", String::from_utf8_lossy(&finished.stdout), finished.stderr));
        if let Some(line) = output.lines().rfind(|line| !line.trim().is_empty()) {
            why += &format!(": {line:.300}");
        }
        Err(Failure::Refused(why))
    }

    fn run_on_controller(&self, session: &Session) -> Result<Finished, String> {
        // kerntune's scripts override PATH and LC_ALL. A hook gets the user's own values back.
        let restore = |name| match std::env::var(name) {
            Ok(value) => format!("{name}={}; ", quote(&value)),
            Err(_) => format!("unset {name}; "),
        };
        let script = run::hook(&format!("{}{}{}", restore("PATH"), restore("LC_ALL"), self.text));
        let target = Target::controller(session.engine.timeout);
        let local = Session::open(session.engine, "localhost", &target);
        local.and_then(|mut local| local.run(&script, LIMIT)).map_err(|error| error.to_string())
    }

    pub(super) fn hide_values(&self, text: String) -> String {
        self.hidden.iter().fold(text, |text, value| text.replace(value, MASK))
    }
}
