//! Finds the encrypted values that a playbook needs and cannot open, before any host is asked.

use std::sync::Arc;

use super::Playbook;
use super::per_host::{HostInputs, PerHost};
use super::template::{KnownFacts, Template, TemplateFault, reached};
use crate::base::diagnostic::Diagnostics;
use crate::base::yaml::Var;
use crate::inventory::{Host, SharedVars, Unopened, Vars};

/// The inline vaults that `templates` may read and that stay shut, each with its variable's name.
fn shut_vaults(
    templates: impl Iterator<Item = &'static Template>,
    vars: &Vars,
    host: &Host,
    shared: &SharedVars,
) -> Vec<(&'static str, Arc<Unopened>)> {
    let mut shut = vec![];
    for (name, variable) in reached(templates, vars, Some(host), shared, |_| {}) {
        for scalar in variable.value.scalars() {
            if let Var::Vault(encrypted) = scalar.revealed()
                && let Err(why) = shared.keyring.open(encrypted)
            {
                shut.push((name, Unopened::value(name, variable.origin.as_deref(), why)));
            }
        }
    }
    shut
}

impl Playbook {
    /// The vaults of its hooks and its benchmark that fail although a password was given.
    pub fn unopened_in_commands(&self, host: &Host, shared: &SharedVars) -> Vec<Arc<Unopened>> {
        let commands = self.files[0].commands().map(|(template, _)| *template);
        let shut = shut_vaults(commands, self.top_vars(), host, shared).into_iter().map(|(_, vault)| vault);
        shut.filter(|vault| vault.is_wrong_or_damaged()).collect()
    }
}

impl PerHost<'_> {
    /// With no password, a value counts only if the host is sure to use it. Facts may yet rule its tuning out.
    pub fn unopened(&self, host: &Host, shared: &Arc<SharedVars>, with_commands: bool) -> Vec<Arc<Unopened>> {
        let playbook = self.playbook;
        let mut found = host.unread.clone();
        if with_commands {
            found.extend(playbook.unopened_in_commands(host, shared));
        }
        let has_any = playbook.inclusions.iter().any(|inclusion| {
            let tunings = playbook.files[inclusion.file].tunings.iter();
            !shut_vaults(tunings.flat_map(|tuning| tuning.templates()), &inclusion.vars, host, shared)
                .is_empty()
        });
        let inputs = HostInputs { host: Some(host), shared, facts: KnownFacts::Nothing, guess: false };
        let candidates =
            if has_any { self.candidates(inputs, &mut Diagnostics::default()).0 } else { vec![] };
        for candidate in candidates {
            let is_used = |name: &str| {
                let mut failures = candidate.undecided.iter().take(1).chain(&candidate.unrendered);
                failures.any(
                    |(failure, _)| matches!(&failure.fault, TemplateFault::Vault(shut) if shut.0 == name),
                )
            };
            let vars = &playbook.inclusions[candidate.inclusion].vars;
            let shut = shut_vaults(candidate.source.templates(), vars, host, shared).into_iter();
            found.extend(
                shut.filter(|(name, vault)| vault.is_wrong_or_damaged() || is_used(name))
                    .map(|(_, vault)| vault),
            );
        }
        found
    }
}
