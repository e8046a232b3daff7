//! The `measure` key.

use std::time::Duration;

use super::check;
use super::document::measure::MeasureKeys;
use super::document::rollout::HookKeys;
use super::rollout::hook;
use super::template::{Context, Template, TemplateError, TemplateMode};
use super::templated::Templated;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::yaml::{Content, Node};
use crate::playbook::benchmark::{Benchmark, Better};
use crate::playbook::desired::Hook;
use crate::playbook::sections::shape::{Count, Shape};

/// The `measure` key as it was written. Its command is rendered for each host, and the rest once.
pub struct MeasureSource {
    rest: Templated,
    command: Hook,
    pub command_template: Option<(&'static Template, Origin)>,
}

impl MeasureSource {
    /// `None` if there is no command, which the schema check has already reported.
    pub fn new(mut node: Node, diagnostics: &mut Diagnostics) -> Option<Self> {
        let remote = MeasureKeys::read(&node)?.command;
        let (command, is_template) = hook(HookKeys { local: None, remote }, diagnostics)?;
        let template = is_template.then(|| {
            Template::checked(&command.template, TemplateMode::Marked, &command.origin, diagnostics)
        });
        let command_template = template.flatten().map(|template| (template, command.origin.clone()));
        if let Content::Map(entries) = &mut node.content {
            for (_, value) in entries.iter_mut().filter(|(key, _)| key.text() == Some("command")) {
                value.content = Content::Scalar { text: "rendered later".into(), plain: true, tag: None };
            }
        }
        lower(&node, &command, diagnostics);
        Some(Self { rest: Templated::new(node, diagnostics), command, command_template })
    }

    pub fn templates(&self) -> impl Iterator<Item = &'static Template> {
        self.rest.templates().chain(self.command_template.iter().map(|(template, _)| *template))
    }

    pub fn render(
        &self,
        context: &Context,
        failed: impl FnMut(TemplateError, &Origin),
        diagnostics: &mut Diagnostics,
    ) -> Option<Benchmark> {
        let results = self.rest.evaluate(|| context, failed);
        self.rest.lower(&results, &[], diagnostics, |node, diagnostics| {
            if !results.is_empty() {
                check::MEASURE.check(node, diagnostics);
            }
            lower(node, &self.command, diagnostics)
        })
    }
}

fn lower(node: &Node, command: &Hook, diagnostics: &mut Diagnostics) -> Option<Benchmark> {
    let keys = MeasureKeys::read(node)?;
    let mut count = |count: Option<Count>, least: u32, default: usize| {
        let Some(Count(number, origin)) = count else { return default };
        if !(least..=100).contains(&number) {
            diagnostics.push(Diagnostic::error(format!("this must be from {least} to 100")).at(&origin));
        }
        number as usize
    };
    let (rounds, warmup) = (count(keys.rounds, 2, 5), count(keys.warmup, 0, 1));
    let timeout = keys.timeout.and_then(|time| time.duration().map_err(|error| diagnostics.push(error)).ok());
    Some(Benchmark {
        command: command.clone(),
        parser: keys.parse?.0.map_err(|error| diagnostics.push(error)).ok()?,
        better: keys.better.map_or(Better::Higher, |direction| direction.0),
        rounds,
        warmup,
        timeout: timeout.unwrap_or(Duration::from_secs(600)),
    })
}
