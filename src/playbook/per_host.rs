//! Works out which tunings apply to a host, and renders them.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::template::{Context, KnownFacts, Template, TemplateError, TemplateFacts, TemplateFault, reached};
use super::templated::{Rendered, Templated};
use super::tuning::{Condition, TuningSource};
use super::{Playbook, Scope};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::yaml::Node;
use crate::facts::FactsUsed;
use crate::inventory::{Host, Inventory, SharedVars, Variable, Vars, split_pattern};
use crate::playbook::desired::{Desired, Tuning};

/// A playbook with its host patterns resolved against an inventory, ready to be rendered for each host.
pub struct PerHost<'a> {
    pub playbook: &'a Playbook,
    pub(super) hosts: Vec<String>,
    /// For each inclusion, its own patterns and then each of its tunings'. Empty if patterns are ignored.
    pub(super) selections: Vec<(Vec<PatternMatch>, Vec<Option<PatternMatch>>)>,
}

/// A host pattern, and the hosts that it selects.
#[derive(Clone)]
pub(super) struct PatternMatch {
    pattern: Arc<str>,
    hosts: Arc<HashSet<String>>,
}

/// A tuning that does not apply to a host.
pub struct Skipped {
    /// The tuning, with only the settings that have no template.
    pub tuning: Arc<Tuning>,
    pub reason: Reason,
}

/// Why a tuning does not apply to a host.
#[derive(Debug, PartialEq, Eq)]
pub enum Reason {
    /// The pattern that leaves the host out.
    Hosts(String),
    /// The first of its conditions that is false.
    When(String),
}

/// A tuning that no pattern and no condition rules out.
pub(super) struct CandidateTuning<'a> {
    pub inclusion: usize,
    pub source: &'a TuningSource,
    pub tuning: Arc<Tuning>,
    /// The conditions that could not be worked out.
    pub undecided: Vec<(TemplateError, Origin)>,
    /// The templates that could not be rendered. `tuning` lacks their settings.
    pub unrendered: Vec<(TemplateError, Origin)>,
}

/// What templates can read: the host if there is one, what all hosts share, and the facts that are known.
#[derive(Clone, Copy)]
pub(super) struct HostInputs<'a> {
    pub host: Option<&'a Host>,
    pub shared: &'a Arc<SharedVars>,
    pub facts: KnownFacts<'a>,
    /// Whether to render a tuning even if its condition could not be worked out.
    pub guess: bool,
}

impl Playbook {
    /// Resolves the playbook's host patterns against an inventory. Templates in patterns can read `shared`.
    pub fn bind(&self, inventory: &Inventory, shared: &Arc<SharedVars>) -> Result<PerHost<'_>, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let per_host = self.bind_leniently(inventory, shared, &mut diagnostics);
        if diagnostics.has_errors() { Err(diagnostics) } else { Ok(per_host) }
    }

    /// Like `bind`, but goes on after a wrong pattern, which then selects no host.
    pub(super) fn bind_leniently(
        &self,
        inventory: &Inventory,
        shared: &Arc<SharedVars>,
        diagnostics: &mut Diagnostics,
    ) -> PerHost<'_> {
        let mut selected: HashMap<Arc<str>, Arc<HashSet<String>>> = HashMap::new();
        let mut select = |hosts: &Templated, vars: &Arc<Vars>| {
            let Some(pattern) = pattern(hosts, vars, shared, diagnostics).map(Arc::<str>::from) else {
                return PatternMatch { pattern: "".into(), hosts: Arc::default() };
            };
            if !selected.contains_key(&pattern) {
                match inventory.select(&pattern) {
                    Ok(names) => {
                        drop(selected.insert(pattern.clone(), Arc::new(names.into_iter().collect())))
                    }
                    Err(error) => diagnostics.push(error.at(&hosts.node.origin)),
                }
            }
            PatternMatch { hosts: selected.get(&pattern).cloned().unwrap_or_default(), pattern }
        };
        let mut selections = vec![];
        for inclusion in &self.inclusions {
            let narrowings = inclusion.narrowed_by.iter();
            let own: Vec<_> = narrowings
                .filter_map(|(file, vars)| Some(select(self.files[*file].hosts.as_ref()?, vars)))
                .collect();
            let tunings = self.files[inclusion.file].tunings.iter();
            selections.push((
                own,
                tunings.map(|tuning| Some(select(tuning.hosts.as_ref()?, &inclusion.vars))).collect(),
            ));
        }
        let top =
            selections.last().and_then(|(own, _)| own.first()).map_or("all", |selection| &selection.pattern);
        PerHost { playbook: self, hosts: inventory.select(top).unwrap_or_default(), selections }
    }

    pub(super) fn without_inventory(&self) -> PerHost<'_> {
        PerHost { playbook: self, hosts: vec![], selections: vec![] }
    }
}

fn pattern(
    hosts: &Templated,
    vars: &Arc<Vars>,
    shared: &Arc<SharedVars>,
    diagnostics: &mut Diagnostics,
) -> Option<String> {
    let context = Context::new(vars, None, shared, KnownFacts::Nothing);
    let results = hosts.evaluate(|| &context, |failure, origin| diagnostics.push(failure.at(origin)));
    if results.iter().any(Rendered::is_secret) {
        diagnostics.push(Diagnostic::error("a host pattern cannot come from a vault").at(&hosts.node.origin));
        return None;
    }
    let node = hosts.fill(&results, diagnostics);
    if node.items().iter().any(|term| term.template().is_some()) {
        return None;
    }
    let terms: Option<Vec<_>> = node.items().iter().map(Node::text).collect();
    if terms.is_none() {
        diagnostics
            .push(Diagnostic::error("`hosts` must be a pattern or a list of patterns").at(&node.origin));
    }
    let terms: Vec<_> = terms?.into_iter().flat_map(split_pattern).collect();
    // A single term that holds colons gets a trailing comma, or it would be split again at them.
    let joined = terms.join(",");
    Some(if split_pattern(&joined) == terms { joined } else { joined + "," })
}

impl<'a> PerHost<'a> {
    /// The hosts that the top playbook's pattern selects.
    pub fn hosts(&self) -> &[String] {
        &self.hosts
    }

    /// The facts to gather from a host, including those that only templates in its own variables read.
    pub fn facts_used(&self, host: &Host, shared: &Arc<SharedVars>) -> FactsUsed {
        let mut used = self.playbook.facts_reached(Some(host), shared);
        // Facts take the first round trip. It must also find the next kernel, so that the second can read its config.
        let mut tunings = self.playbook.files.iter().flat_map(|file| &file.tunings);
        let is_for_the_boot = |node: &Node| {
            ["cmdline", "kconfig", "isolation", "modules_blacklist"]
                .iter()
                .any(|section| node.get(section).is_some())
        };
        if used != FactsUsed::default() && tunings.any(|tuning| is_for_the_boot(&tuning.body.node)) {
            used.names.insert("next_kernel".into());
        }
        used
    }

    /// The tunings that apply to a host, rendered. If `diagnostics` gets an error, the result is incomplete
    /// and must not be used.
    pub fn desired(&self, scope: Scope, diagnostics: &mut Diagnostics) -> Desired {
        self.render(scope, KnownFacts::All(scope.facts), diagnostics).0
    }

    /// Like `desired`, but also returns the tunings that do not apply, with the reasons. `facts` are the scope's.
    pub fn explain(
        &self,
        scope: Scope,
        facts: &TemplateFacts,
        diagnostics: &mut Diagnostics,
    ) -> (Desired, Vec<Skipped>) {
        self.render(scope, KnownFacts::Converted(facts), diagnostics)
    }

    fn render(
        &self,
        scope: Scope,
        facts: KnownFacts,
        diagnostics: &mut Diagnostics,
    ) -> (Desired, Vec<Skipped>) {
        let inputs = HostInputs { host: Some(scope.host), shared: scope.shared, facts, guess: false };
        let (candidates, skipped) = self.candidates(inputs, diagnostics);
        let mut desired = Desired {
            formerly: self.playbook.formerly().into(),
            ..Desired::nothing_of(self.playbook.name())
        };
        for candidate in candidates {
            for (failure, origin) in candidate.undecided.iter().chain(&candidate.unrendered) {
                diagnostics.push(failure.at(origin));
            }
            desired.tunings.push(candidate.tuning);
        }
        if let Some(problem) = scope
            .facts
            .kconfig_problem
            .as_ref()
            .filter(|_| self.playbook.facts_used.names.contains("kconfig"))
        {
            diagnostics.push(Diagnostic::warning(format!("`facts.kconfig` is none: {problem}")));
        }
        (desired, skipped)
    }

    pub(super) fn candidates(
        &self,
        inputs: HostInputs,
        diagnostics: &mut Diagnostics,
    ) -> (Vec<CandidateTuning<'a>>, Vec<Skipped>) {
        let playbook = self.playbook;
        let excludes =
            |selection: &&PatternMatch| inputs.host.is_some_and(|host| !selection.hosts.contains(&host.name));
        let excluding = |inclusion: usize| self.selections.get(inclusion)?.0.iter().find(excludes);
        // A file that is included several times counts once: at the first inclusion whose patterns select
        // this host.
        let mut chosen = vec![None; playbook.files.len()];
        for (index, inclusion) in playbook.inclusions.iter().enumerate() {
            let choice = &mut chosen[inclusion.file];
            if choice.is_none_or(|earlier| excluding(earlier).is_some()) {
                *choice = Some(index);
            }
        }
        let (mut candidates, mut skipped) = (vec![], vec![]);
        for (index, inclusion) in
            playbook.inclusions.iter().enumerate().filter(|(index, it)| chosen[it.file] == Some(*index))
        {
            let context = OnceCell::new();
            let context = || {
                context
                    .get_or_init(|| Context::new(&inclusion.vars, inputs.host, inputs.shared, inputs.facts))
            };
            for (number, source) in playbook.files[inclusion.file].tunings.iter().enumerate() {
                let own = self.selections.get(index).and_then(|(_, tunings)| tunings[number].as_ref());
                let outcome = match excluding(index).or(own.filter(excludes)) {
                    Some(selection) => Err(Reason::Hosts(selection.pattern.to_string())),
                    None => decide(&source.when, context),
                };
                match outcome {
                    Err(reason) => skipped.push(Skipped { tuning: source.unrendered.clone(), reason }),
                    Ok(undecided) => {
                        let mut unrendered = vec![];
                        let results = match undecided.is_empty() || inputs.guess {
                            true => source.body.evaluate(context, |mut failure, origin| {
                                if failure.fault == TemplateFault::Invalid && !failure.is_traced() {
                                    let template = source.body.template_at(origin);
                                    failure.related = definitions(template, &inclusion.vars, inputs).into();
                                }
                                unrendered.push((failure, origin.clone()))
                            }),
                            false => vec![],
                        };
                        let mut found = Diagnostics::default();
                        let tuning = source.with(results, &mut found);
                        for mut problem in found.0 {
                            let template = problem.origin.as_ref().and_then(|at| source.body.template_at(at));
                            problem.related.extend(definitions(template, &inclusion.vars, inputs));
                            diagnostics.push(problem);
                        }
                        candidates.push(CandidateTuning {
                            inclusion: index,
                            source,
                            tuning,
                            undecided,
                            unrendered,
                        });
                    }
                }
            }
        }
        (candidates, skipped)
    }
}

/// The lines that define the variables which a template reads.
fn definitions(
    template: Option<&'static Template>,
    vars: &Vars,
    inputs: HostInputs,
) -> Vec<(Origin, String)> {
    const MOST: usize = 3;
    let variables = reached(template, vars, inputs.host, inputs.shared, |_| {}).into_iter();
    let place = |(name, it): (&str, Variable)| {
        Some((Origin::clone(&*it.origin?), format!("`{name}` is defined here")))
    };
    variables.filter_map(place).take(MOST).collect()
}

/// Evaluates a `when`, and returns the errors of the conditions that could not be decided. It stops at the
/// first false condition, so that one can guard the next. That rules the tuning out, unless an earlier
/// condition has an error.
fn decide<'a>(
    when: &[Condition],
    context: impl Fn() -> &'a Context,
) -> Result<Vec<(TemplateError, Origin)>, Reason> {
    let mut undecided = vec![];
    for condition in when {
        match condition.holds(context()) {
            Ok(true) => {}
            Ok(false)
                if undecided
                    .iter()
                    .all(|(failure, _): &(TemplateError, _)| failure.fault == TemplateFault::NeedsHost) =>
            {
                return Err(Reason::When(condition.text.clone()));
            }
            Ok(false) => break,
            Err(failure) => undecided.push((failure, condition.origin.clone())),
        }
    }
    Ok(undecided)
}
