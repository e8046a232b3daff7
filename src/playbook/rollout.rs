//! The `rollout` key.

use super::check;
use super::document::rollout::{CommandText, HookKeys, RolloutKeys, Time};
use super::template::{Context, Template, TemplateError, TemplateMode};
use super::templated::Templated;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::yaml::{Content, Node};
use crate::playbook::desired::{Amount, Hook, Rollout};
use crate::playbook::sections::shape::{Shape, entries, items};

const HOOKS: [&str; 3] = ["drain", "health", "undrain"];

/// The `rollout` key as it was written. Its hooks are rendered for each host, and the rest once.
pub struct RolloutSource {
    numbers: Templated,
    hooks: [Option<Hook>; 3],
    pub hook_templates: Vec<(&'static Template, Origin)>,
}

impl RolloutSource {
    pub fn new(mut node: Node, diagnostics: &mut Diagnostics) -> Self {
        let mut hook_templates = vec![];
        let hooks =
            RolloutKeys::read(&node).map(|keys| [keys.drain, keys.health, keys.undrain]).unwrap_or_default();
        let hooks = hooks.map(|keys| {
            let (hook, is_template) = hook(keys?, diagnostics)?;
            let template = is_template
                .then(|| Template::checked(&hook.template, TemplateMode::Marked, &hook.origin, diagnostics));
            hook_templates.extend(template.flatten().map(|template| (template, hook.origin.clone())));
            Some(hook)
        });
        if let Content::Map(entries) = &mut node.content {
            entries.retain(|(key, _)| !key.text().is_some_and(|key| HOOKS.contains(&key)));
        }
        lower(&node, diagnostics);
        Self { numbers: Templated::new(node, diagnostics), hooks, hook_templates }
    }

    pub fn templates(&self) -> impl Iterator<Item = &'static Template> {
        self.numbers.templates().chain(self.hook_templates.iter().map(|(template, _)| *template))
    }

    pub fn render(
        &self,
        context: &Context,
        failed: impl FnMut(TemplateError, &Origin),
        diagnostics: &mut Diagnostics,
    ) -> Rollout {
        let results = self.numbers.evaluate(|| context, failed);
        self.numbers.lower(&results, &[], diagnostics, |node, diagnostics| {
            if !results.is_empty() {
                check::ROLLOUT.check(node, diagnostics);
            }
            if let Some(hook) = HOOKS.iter().find_map(|name| node.get(name)) {
                diagnostics.push(
                    Diagnostic::error("a hook must be written out, not come from a variable")
                        .at(&hook.origin),
                );
            }
            let [drain, health, undrain] = self.hooks.clone();
            Rollout { drain, health, undrain, ..lower(node, diagnostics) }
        })
    }
}

/// The hook, and whether it is a template.
pub fn hook(keys: HookKeys, diagnostics: &mut Diagnostics) -> Option<(Hook, bool)> {
    let on_controller = keys.local.is_some();
    let CommandText(node) = keys.local.or(keys.remote)?;
    let command = node.text()?;
    if command.trim().is_empty() || command.contains('\0') {
        diagnostics.push(Diagnostic::error("a command cannot be empty or hold a NUL").at(&node.origin));
    }
    let template = match node.template() {
        None if crate::base::yaml::is_template(command) => format!("{{% raw %}}{command}{{% endraw %}}"),
        _ => command.into(),
    };
    let is_template = crate::base::yaml::is_template(&template);
    Some((Hook { on_controller, template, origin: node.origin }, is_template))
}

fn lower(node: &Node, diagnostics: &mut Diagnostics) -> Rollout {
    let default = Rollout::default();
    let Some(keys) = RolloutKeys::read(node) else { return default };
    let per = entries(keys.per);
    let batches = items(keys.batch);
    let no_batch = batches.iter().filter(|batch| matches!(batch.0, Amount::Hosts(0) | Amount::Percent(0)));
    let none_per = per.iter().filter(|(_, count)| count.0 == 0).map(|(_, count)| &count.1);
    for origin in no_batch.map(|batch| &batch.1).chain(none_per) {
        diagnostics.push(Diagnostic::error("with a limit of 0, no host could ever go").at(origin));
    }
    let mut time = |time: Option<Time>| time?.duration().map_err(|error| diagnostics.push(error)).ok();
    Rollout {
        canary: keys.canary.map_or(default.canary, |hosts| hosts.0),
        batch: batches.last().map_or(default.batch, |hosts| hosts.0),
        leading_batches: batches.iter().rev().skip(1).rev().map(|hosts| hosts.0).collect(),
        batches_all: !batches.is_empty(),
        soak: time(keys.soak),
        per: per.into_iter().map(|(name, count)| (name.text, count.0 as usize)).collect(),
        max_failures: keys.max_failures.map_or(default.max_failures, |hosts| hosts.0),
        confirm_within: time(keys.confirm_within).unwrap_or(default.confirm_within),
        reboot_timeout: time(keys.reboot_timeout).unwrap_or(default.reboot_timeout),
        skips_trial: keys.trial.is_some_and(|trial| !trial.0),
        ..default
    }
}
