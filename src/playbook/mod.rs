//! The playbook document: includes, templates, conditions and schema.

pub mod benchmark;
mod builtin;
mod check;
pub mod desired;
mod document;
mod hook;
pub mod import_tuned;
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

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

pub use builtin::{PREFIX as BUILTIN_PREFIX, builtins};
pub use hook::{hook_values, render_hook};
pub use load::{Contents, ReadPlaybook};
pub use offline::{Limit, validate};
pub use per_host::{PerHost, Reason, Skipped};
use template::{Context, KnownFacts, Template, TemplateError, TemplateMode, spelling};
use templated::Templated;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::yaml::{Var, is_template};
use crate::facts::{Facts, FactsUsed};
use crate::inventory::{Host, Vars};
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
    /// From `-e`: overrides all else.
    pub extra: &'a Vars,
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

    pub fn rollout(&self, extra: &Vars) -> Result<Rollout, Diagnostics> {
        let Some(source) = &self.files[0].rollout else { return Ok(Rollout::default()) };
        let (mut failures, mut diagnostics) = (Diagnostics::default(), Diagnostics::default());
        let context = Context::new(self.top_vars(), None, extra, KnownFacts::Nothing);
        let rollout =
            source.render(&context, |failure, origin| failures.push(failure.at(origin)), &mut diagnostics);
        diagnostics.extend(failures);
        if diagnostics.has_errors() { Err(diagnostics) } else { Ok(rollout) }
    }

    pub fn benchmark(&self, extra: &Vars) -> Result<Benchmark, Diagnostics> {
        let Some(source) = &self.files[0].measure else {
            let error = Diagnostic::error(format!("{} has no `measure` key", self.files[0].path));
            return Err(error
                .help("add one, such as `measure: {command: pgbench -S bench, parse: pgbench}`")
                .into());
        };
        let (mut failures, mut diagnostics) = (Diagnostics::default(), Diagnostics::default());
        let context = Context::new(self.top_vars(), None, extra, KnownFacts::Nothing);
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
        given.values().for_each(|var| templates_in(var, &mut templates));
        for file in &self.files {
            let patterns = file.tunings.iter().flat_map(|tuning| &tuning.hosts).chain(&file.hosts);
            templates.extend(patterns.flat_map(Templated::templates));
            templates.extend(file.tunings.iter().flat_map(tuning::TuningSource::templates));
            templates.extend(file.rollout.iter().flat_map(rollout::RolloutSource::templates));
            templates.extend(file.measure.iter().flat_map(measure::MeasureSource::templates));
            file.vars.values().for_each(|var| templates_in(var, &mut templates));
        }
        let names = templates.into_iter().flat_map(|template| template.variables.iter().copied());
        names.filter(|name| !template::HOST_NAMES.contains(name)).collect()
    }

    fn top_vars(&self) -> &Arc<Vars> {
        &self.inclusions[self.inclusions.len() - 1].vars
    }

    /// The facts that the playbook's templates read, directly or through any variable.
    fn facts_reached(&self, host: Option<&Host>, extra: &Vars) -> FactsUsed {
        let mut used = FactsUsed::default();
        for inclusion in &self.inclusions {
            let file = &self.files[inclusion.file];
            let hooks = file.commands().map(|(template, _)| *template);
            let mut templates: Vec<_> =
                file.tunings.iter().flat_map(tuning::TuningSource::templates).chain(hooks).collect();
            let layers = [Some(extra), host.map(|host| &host.vars), Some(&*inclusion.vars)];
            let mut followed = HashSet::new();
            while let Some(template) = templates.pop() {
                used.all |= template.facts.all;
                used.names.extend(template.facts.names.iter().cloned());
                for name in template.variables.iter().filter(|name| followed.insert(**name)) {
                    if let Some(var) = layers.iter().flatten().find_map(|vars| vars.get(*name)) {
                        templates_in(var, &mut templates);
                    }
                }
            }
        }
        used
    }
}

fn templates_in(var: &Var, templates: &mut Vec<&'static Template>) {
    match var {
        Var::Text(source) if is_template(source) => {
            templates.extend(Template::get(source, TemplateMode::Value))
        }
        Var::List(items) => items.iter().for_each(|item| templates_in(item, templates)),
        Var::Map(entries) => entries.values().for_each(|value| templates_in(value, templates)),
        _ => {}
    }
}

/// The JSON Schema of a playbook.
pub fn schema() -> serde_json::Value {
    document::for_editors(&document::SCHEMA)
}

/// A host's variable as text, with the templates in it rendered. `None` if it is not set.
pub fn variable(name: &str, host: &Host, extra: &Vars) -> Result<Option<String>, Diagnostic> {
    let failed = |failure: TemplateError| {
        let error = failure.diagnostic();
        Diagnostic { message: format!("cannot use `{name}` of {}: {}", host.name, error.message), ..error }
    };
    let var = match extra.get(name).or_else(|| host.vars.get(name)) {
        Some(Var::Text(source)) if is_template(source) => {
            &Context::new(&Arc::default(), Some(host), extra, KnownFacts::Nothing)
                .render_variable(name, source)
                .map_err(failed)?
        }
        other => other.unwrap_or(&Var::Null),
    };
    match var {
        Var::Vault(_) => Err(failed(TemplateError::vault(name))),
        Var::List(_) | Var::Map(_) => {
            Err(failed(TemplateError::invalid("it is a list or a mapping, not one value")))
        }
        scalar => Ok(spelling(scalar).map(str::to_owned)),
    }
}
