//! The playbook document: includes, templates, conditions and schema.

pub mod benchmark;
mod builtin;
mod check;
pub mod desired;
mod document;
mod excerpt;
pub mod harm;
pub mod harm_keys;
mod hook;
mod host_variable;
pub mod import_sysctl;
pub mod import_tuned;
pub mod imported;
pub mod kernel_build;
mod load;
mod measure;
mod offline;
mod per_host;
#[cfg(test)]
mod reference_tests;
mod rollout;
pub mod sections;
mod template;
mod templated;
#[cfg(test)]
mod tests;
mod tuning;
mod vaults;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

pub use builtin::{PREFIX as BUILTIN_PREFIX, builtins};
pub use excerpt::RenderedTuning;
pub use hook::{hook_values, render_hook};
pub use host_variable::{HostVariable, VariableError, variable};
pub use load::{Contents, ReadPlaybook};
pub use offline::{Limit, validate};
pub use per_host::{PerHost, Reason, Skipped};
use template::{Context, KnownFacts, Template};
pub use template::{TemplateFacts, strict_engine};
use templated::Templated;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::facts::{Facts, FactsUsed};
use crate::inventory::{Host, SharedVars, Vars};
use crate::playbook::benchmark::Benchmark;
use crate::playbook::desired::{Rollout, Tuning};

/// A checked playbook with its includes, and its templates compiled once. Shared between threads.
pub struct Playbook {
    /// Each file once, the top one first.
    files: Vec<PlaybookFile>,
    /// In the order in which their tunings apply, so the top file's inclusion is last.
    inclusions: Vec<Inclusion>,
    facts_used: FactsUsed,
}

struct PlaybookFile {
    path: String,
    name: String,
    formerly: Vec<String>,
    hosts: Option<Templated>,
    vars: Vars,
    includes: Vec<(PathBuf, Origin)>,
    tunings: Vec<tuning::TuningSource>,
    rollout: Option<rollout::RolloutSource>,
    measure: Option<measure::MeasureSource>,
}

impl PlaybookFile {
    /// The shell commands that are templates, and are rendered for each host.
    fn commands(&self) -> impl Iterator<Item = &(&'static Template, Origin)> {
        let hooks = self.rollout.iter().flat_map(|rollout| &rollout.hook_templates);
        hooks.chain(self.measure.iter().flat_map(|measure| &measure.command_template))
    }
}

/// One inclusion of a file. A file has several only if it is included under different `hosts`.
struct Inclusion {
    file: usize,
    /// The file's `vars`, overridden by those of the files that include it.
    vars: Arc<Vars>,
    /// This file and those that include it, if they have `hosts`, each with the `vars` that its pattern sees.
    narrowed_by: Vec<(usize, Arc<Vars>)>,
}

/// What a template can see besides a playbook's own `vars`.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub host: &'a Host,
    pub shared: &'a Arc<SharedVars>,
    pub facts: &'a Facts,
}

impl Playbook {
    pub fn name(&self) -> &str {
        &self.files[0].name
    }

    pub fn formerly(&self) -> &[String] {
        &self.files[0].formerly
    }

    /// The conditions of one of its tunings, as they are written, with the facts that each reads.
    pub fn conditions(&self, tuning: &Tuning) -> Vec<(&str, &FactsUsed)> {
        let mut sources = self.files.iter().flat_map(|file| &file.tunings);
        let source = sources.find(|source| source.unrendered.origin == tuning.origin);
        let when = source.into_iter().flat_map(|source| &source.when);
        when.map(|condition| (condition.text.as_str(), &condition.template.facts)).collect()
    }

    pub fn rollout(&self, shared: &Arc<SharedVars>) -> Result<Rollout, Diagnostics> {
        let Some(source) = &self.files[0].rollout else { return Ok(Rollout::default()) };
        let (mut failures, mut diagnostics) = (Diagnostics::default(), Diagnostics::default());
        let context = Context::new(self.top_vars(), None, shared, KnownFacts::Nothing);
        let rollout =
            source.render(&context, |failure, origin| failures.push(failure.at(origin)), &mut diagnostics);
        diagnostics.extend(failures);
        if diagnostics.has_errors() { Err(diagnostics) } else { Ok(rollout) }
    }

    pub fn benchmark(&self, shared: &Arc<SharedVars>) -> Result<Benchmark, Diagnostics> {
        let Some(source) = &self.files[0].measure else {
            let error = Diagnostic::error(format!("{} has no `measure` key", self.files[0].path));
            return Err(error
                .help("add one, such as `measure: {command: pgbench -S bench, parse: pgbench}`")
                .into());
        };
        let (mut failures, mut diagnostics) = (Diagnostics::default(), Diagnostics::default());
        let context = Context::new(self.top_vars(), None, shared, KnownFacts::Nothing);
        let benchmark =
            source.render(&context, |failure, origin| failures.push(failure.at(origin)), &mut diagnostics);
        diagnostics.extend(failures);
        benchmark.filter(|_| !diagnostics.has_errors()).ok_or(diagnostics)
    }

    /// The `vars` that hooks see. They have the lowest precedence.
    pub fn vars(&self) -> &Vars {
        self.top_vars()
    }

    /// Every variable that a template of the playbook, or one in `given`, may read.
    pub fn variables_read(&self, given: &Vars) -> BTreeSet<&'static str> {
        let mut templates = vec![];
        templates.extend(given.values().flat_map(|variable| Template::all_in(&variable.value)));
        for file in &self.files {
            let patterns = file.tunings.iter().flat_map(|tuning| &tuning.hosts).chain(&file.hosts);
            templates.extend(patterns.flat_map(Templated::templates));
            templates.extend(file.tunings.iter().flat_map(tuning::TuningSource::templates));
            templates.extend(file.rollout.iter().flat_map(rollout::RolloutSource::templates));
            templates.extend(file.measure.iter().flat_map(measure::MeasureSource::templates));
            templates.extend(file.vars.values().flat_map(|variable| Template::all_in(&variable.value)));
        }
        let names = templates.into_iter().flat_map(|template| template.variables.iter().copied());
        names.filter(|name| !template::HOST_NAMES.contains(name)).collect()
    }

    /// The names that the playbook and its includes define under `vars`.
    pub fn own_names(&self) -> BTreeSet<&str> {
        self.files.iter().flat_map(|file| file.vars.keys()).map(String::as_str).collect()
    }

    fn top_vars(&self) -> &Arc<Vars> {
        &self.inclusions[self.inclusions.len() - 1].vars
    }

    /// The facts that the playbook's templates read, directly or through any variable.
    fn facts_reached(&self, host: Option<&Host>, shared: &SharedVars) -> FactsUsed {
        let mut used = FactsUsed::default();
        for inclusion in &self.inclusions {
            let file = &self.files[inclusion.file];
            let hooks = file.commands().map(|(template, _)| *template);
            let templates = file.tunings.iter().flat_map(tuning::TuningSource::templates).chain(hooks);
            template::reached(templates, &inclusion.vars, host, shared, |template| {
                used.all |= template.facts.all;
                used.names.extend(template.facts.names.iter().cloned());
            });
        }
        used
    }
}

/// The JSON Schema of a playbook.
pub fn schema() -> serde_json::Value {
    document::for_editors(&document::SCHEMA)
}
