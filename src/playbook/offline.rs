//! What can be said of a playbook without asking any host.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::per_host::{CandidateTuning, HostInputs};
use super::template::{Context, KnownFacts, TemplateError, TemplateFault};
use super::{Playbook, ReadPlaybook};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, Severity};
use crate::base::yaml::Node;
use crate::inventory::{Inventory, SharedVars, Unopened};
use crate::mechanism::shared::conflict::{disagree, subject};
use crate::playbook::desired::{Desired, Requirement, Tuning};

/// Narrows the hosts that a playbook selects, as `--limit` does.
pub type Limit<'a> = &'a dyn Fn(&Inventory, Vec<String>) -> Result<Vec<String>, Diagnostics>;

/// Finds all that is wrong with a playbook, as far as that needs no facts.
pub fn validate(path: &Path, read: ReadPlaybook, shared: &Arc<SharedVars>, limit: Limit) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    let Some(playbook) = Playbook::load_leniently(path, read, &mut diagnostics) else { return diagnostics };
    let inputs = HostInputs { host: None, shared, facts: KnownFacts::Nothing, guess: true };
    let mut failures = vec![];
    let (candidates, _) = playbook.without_inventory().candidates(inputs, &mut Diagnostics::default());
    playbook.conflicts_on_any_host(&candidates, &mut diagnostics);
    let context = Context::new(playbook.top_vars(), None, shared, KnownFacts::Nothing);
    if let Some(measure) = &playbook.files[0].measure {
        measure.render(
            &context,
            |failure, origin| failures.push((failure, origin.clone())),
            &mut diagnostics,
        );
    }
    if let Some(rollout) = &playbook.files[0].rollout {
        rollout.render(
            &context,
            |failure, origin| failures.push((failure, origin.clone())),
            &mut diagnostics,
        );
    }
    match &shared.inventory {
        Some(inventory) => {
            diagnostics.0.extend(failures.iter().map(|(failure, origin)| failure.at(origin)));
            playbook.check_hosts(inventory, limit, inputs, &mut diagnostics);
        }
        None => {
            diagnostics.0.extend(failures.iter().filter_map(|(failure, origin)| tentative(failure, origin)));
            playbook.check_templates(
                &playbook.without_inventory().candidates(inputs, &mut diagnostics).0,
                inputs,
                &mut diagnostics,
            );
        }
    }
    diagnostics
}

/// The diagnostic for a template that may never be rendered, or may get more variables on a real host. An
/// undefined name is at most a warning.
fn tentative(failure: &TemplateError, origin: &Origin) -> Option<Diagnostic> {
    match failure.fault {
        TemplateFault::NeedsHost => None,
        TemplateFault::Undefined(_) | TemplateFault::AnsibleFact(_) => {
            failure.help.as_ref().map(|_| Diagnostic { severity: Severity::Warning, ..failure.at(origin) })
        }
        TemplateFault::Vault(_) | TemplateFault::Invalid => Some(failure.at(origin)),
    }
}

impl Playbook {
    /// Every tuning that could apply to a host of this architecture, whatever its `hosts`. A `when` that needs
    /// more of a host counts as true. Notes on that, and errors, are given for `section` alone.
    pub fn without_host(
        &self,
        arch: Option<&str>,
        shared: &Arc<SharedVars>,
        section: &str,
        diagnostics: &mut Diagnostics,
    ) -> Desired {
        let inputs = HostInputs {
            host: None,
            shared,
            facts: arch.map_or(KnownFacts::Nothing, KnownFacts::Arch),
            guess: true,
        };
        let mut desired = Desired::nothing_of(self.name());
        for candidate in self.without_inventory().candidates(inputs, diagnostics).0 {
            if let Some(node) = candidate.source.body.node.get(section) {
                let (invalid, open): (Vec<_>, Vec<_>) =
                    candidate.undecided.iter().partition(|(failure, _)| {
                        matches!(failure.fault, TemplateFault::Invalid | TemplateFault::Vault(_))
                    });
                diagnostics.0.extend(invalid.into_iter().map(|(failure, origin)| failure.at(origin)));
                if let Some((_, origin)) = open.first() {
                    let note = "only a host could decide this `when`, so it counts as true";
                    diagnostics.push(Diagnostic::warning(note).at(origin));
                }
                super::templated::each_scalar(node, &mut |scalar| {
                    let here = candidate.unrendered.iter().filter(|(_, origin)| *origin == scalar.origin);
                    diagnostics.0.extend(here.map(|(failure, origin)| failure.at(origin)));
                });
            }
            desired.tunings.push(candidate.tuning);
        }
        desired
    }

    fn check_hosts(
        &self,
        inventory: &Inventory,
        limit: Limit,
        inputs: HostInputs,
        diagnostics: &mut Diagnostics,
    ) {
        let per_host = self.bind_leniently(inventory, inputs.shared, diagnostics);
        let names = limit(inventory, per_host.hosts.clone())
            .map_err(|errors| diagnostics.extend(errors))
            .unwrap_or_default();
        let mut affected: BTreeMap<Diagnostic, Vec<&str>> = BTreeMap::new();
        let (mut compared, mut unopened) = (HashSet::new(), vec![]);
        for (name, host) in names.iter().filter_map(|name| Some((name, inventory.host(name)?))) {
            let shut = per_host.unopened(&host, inputs.shared, true);
            if !shut.is_empty() {
                unopened.extend(shut);
                continue;
            }
            let (inputs, mut found) = (HostInputs { host: Some(&host), ..inputs }, Diagnostics::default());
            let (candidates, _) = per_host.candidates(inputs, &mut found);
            self.check_templates(&candidates, inputs, &mut found);
            if compared.insert(
                candidates.iter().map(|it| (Arc::as_ptr(&it.tuning), it.undecided.len())).collect::<Vec<_>>(),
            ) {
                let certain = |index: usize| candidates[index].undecided.is_empty();
                conflicts(&candidates, |a, b| certain(a) && certain(b), diagnostics);
            }
            for diagnostic in found.sorted() {
                affected.entry(diagnostic.clone()).or_default().push(name);
            }
        }
        diagnostics.extend(Unopened::report(&unopened));
        for (mut diagnostic, hosts) in affected {
            diagnostic.message += &match hosts[..] {
                [only] => format!(" (for {only})"),
                _ => format!(" (for {} and {} more)", hosts[0], hosts.len() - 1),
            };
            diagnostics.push(diagnostic);
        }
    }

    fn check_templates(
        &self,
        candidates: &[CandidateTuning],
        inputs: HostInputs,
        diagnostics: &mut Diagnostics,
    ) {
        let mut report = |failure: &TemplateError, origin: &Origin, is_reached: bool| match failure.fault {
            TemplateFault::Undefined(_) | TemplateFault::AnsibleFact(_)
                if is_reached && inputs.host.is_some() =>
            {
                diagnostics.push(failure.at(origin))
            }
            _ => diagnostics.0.extend(tentative(failure, origin)),
        };
        for candidate in candidates {
            for (index, (failure, origin)) in candidate.undecided.iter().enumerate() {
                report(failure, origin, index == 0);
            }
            for (failure, origin) in &candidate.unrendered {
                report(failure, origin, candidate.undecided.is_empty());
            }
        }
        for (template, origin) in self.files[0].commands() {
            if let Err(failure) =
                Context::new(self.top_vars(), inputs.host, inputs.shared, inputs.facts).evaluate(template)
            {
                report(&failure, origin, true);
            }
        }
    }

    /// Reports conflicts that every host would have: between tunings with no `when` and the same `hosts`.
    /// Settings with templates are left out, as an inventory could give their variables other values.
    fn conflicts_on_any_host(&self, candidates: &[CandidateTuning], diagnostics: &mut Diagnostics) {
        let patterns = |candidate: &CandidateTuning| {
            let files = self.inclusions[candidate.inclusion].narrowed_by.iter();
            let all =
                files.filter_map(|(file, _)| self.files[*file].hosts.as_ref()).chain(&candidate.source.hosts);
            let terms = all
                .map(|hosts| hosts.node.items().iter().filter_map(Node::text).collect::<Vec<_>>().join(","));
            terms.filter(|pattern| pattern != "all").collect::<std::collections::BTreeSet<_>>()
        };
        let reach: Vec<_> =
            candidates.iter().map(|it| it.source.when.is_empty().then(|| patterns(it))).collect();
        let unrendered = |it: &CandidateTuning| {
            let overrides = it.source.body.node.get("override").is_some_and(|node| node.template().is_some());
            Arc::new(Tuning {
                overrides: overrides || it.tuning.overrides,
                ..(*it.source.unrendered).clone()
            })
        };
        let candidates: Vec<_> = candidates
            .iter()
            .map(|it| CandidateTuning {
                tuning: unrendered(it),
                undecided: vec![],
                unrendered: vec![],
                ..*it
            })
            .collect();
        conflicts(&candidates, |a, b| reach[a].is_some() && reach[a] == reach[b], diagnostics);
    }
}

/// Reports settings that are given two values. `together` says whether the tunings with these indexes are
/// sure to meet on a host.
fn conflicts(
    candidates: &[CandidateTuning],
    together: impl Fn(usize, usize) -> bool,
    diagnostics: &mut Diagnostics,
) {
    let mut by_subject: HashMap<String, Vec<(usize, &Requirement)>> = HashMap::new();
    for (index, CandidateTuning { tuning, .. }) in candidates.iter().enumerate() {
        for requirement in &tuning.requirements {
            let standing = by_subject.entry(subject(&requirement.setting)).or_default();
            if tuning.overrides {
                standing.retain(|(other, earlier)| {
                    *other == index || !disagree(&earlier.setting, &requirement.setting)
                });
            }
            let clashes = |(other, earlier): &&(usize, &Requirement)| {
                disagree(&earlier.setting, &requirement.setting)
                    && (*other == index || together(*other, index))
            };
            if let Some((other, earlier)) = standing.iter().find(clashes) {
                let error = Diagnostic::error(format!(
                    "{} `{}` is given two different values",
                    requirement.section, requirement.label
                ));
                let help = if *other == index {
                    "remove one"
                } else {
                    "remove one, or put `override: true` on the later tuning"
                };
                diagnostics
                    .push(error.at(&requirement.origin).also(&earlier.origin, "the other value").help(help));
            }
            standing.push((index, requirement));
        }
    }
}
