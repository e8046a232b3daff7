//! Writes some of a playbook's settings back as YAML, as they are rendered for one host.

use serde_yaml::Value;

use super::per_host::{CandidateTuning, HostInputs};
use super::template::{Context, KnownFacts};
use super::templated::Rendered;
use super::{PerHost, Scope, check, sections};
use crate::base::diagnostic::Diagnostics;
use crate::base::yaml::{self, Content, Node};
use crate::mechanism::Setting;

/// A tuning's body, with its templates rendered.
pub struct RenderedTuning {
    body: Node,
    has_secret: bool,
}

impl PerHost<'_> {
    /// The bodies of the tunings that `desired` gives, in the same order.
    pub fn rendered(&self, scope: Scope) -> Vec<RenderedTuning> {
        let (host, facts, mut ignored) =
            (Some(scope.host), KnownFacts::All(scope.facts), Diagnostics::default());
        let inputs = HostInputs { host, shared: scope.shared, facts, guess: false };
        let (candidates, _) = self.candidates(inputs, &mut ignored);
        let render = |candidate: CandidateTuning| {
            let context =
                Context::new(&self.playbook.inclusions[candidate.inclusion].vars, host, scope.shared, facts);
            let results = candidate.source.body.evaluate(|| &context, |_, _| {});
            let has_secret = results.iter().any(Rendered::is_secret);
            RenderedTuning { body: candidate.source.body.fill(&results, &mut ignored), has_secret }
        };
        candidates.into_iter().map(render).collect()
    }
}

impl RenderedTuning {
    /// The whole body. `None` if a vault gave a part of it.
    pub fn unless_secret(self) -> Option<Node> {
        (!self.has_secret).then_some(self.body)
    }

    /// The least part of its sections that still asks for all of `settings`.
    pub fn excerpt(&self, settings: &[&Setting]) -> Value {
        let asks_for_all = |node: &Node| {
            let mut problems = Diagnostics::default();
            check::TUNING.check(node, &mut problems);
            let requirements = sections::lower(node, &mut problems);
            !problems.has_errors()
                && settings.iter().all(|&it| requirements.iter().any(|has| has.setting == *it))
        };
        let mut node = self.body.clone();
        trim(&mut node, &mut vec![], &asks_for_all);
        to_value(&node)
    }
}

/// Drops each entry, item or word at or below `path` that `root` is good without.
fn trim(root: &mut Node, path: &mut Vec<usize>, is_good: &dyn Fn(&Node) -> bool) {
    let mut index = 0;
    loop {
        let mut shorter = root.clone();
        let Some(is_container) = descend(&mut shorter, path).and_then(|node| remove(node, index)) else {
            return;
        };
        if is_good(&shorter) {
            *root = shorter;
            continue;
        }
        if is_container {
            path.push(index);
            trim(root, path, is_good);
            path.pop();
        }
        index += 1;
    }
}

fn descend<'n>(node: &'n mut Node, path: &[usize]) -> Option<&'n mut Node> {
    path.iter().try_fold(node, |node, &index| match &mut node.content {
        Content::Map(entries) => entries.get_mut(index).map(|(_, value)| value),
        Content::List(items) => items.get_mut(index),
        Content::Scalar { .. } => None,
    })
}

/// Removes a node's entry, item or word at `index`, if there is one. Returns whether the node has nodes in it.
fn remove(node: &mut Node, index: usize) -> Option<bool> {
    match &mut node.content {
        Content::Map(entries) if index < entries.len() => drop(entries.remove(index)),
        Content::List(items) if index < items.len() => drop(items.remove(index)),
        Content::Scalar { text, .. } => {
            let mut words = Vec::from_iter(text.split_whitespace());
            (index < words.len() && words.len() > 1).then(|| words.remove(index))?;
            *text = words.join(" ");
            return Some(false);
        }
        _ => return None,
    }
    Some(true)
}

fn to_value(node: &Node) -> Value {
    match &node.content {
        _ if node.is_null() => Value::Null,
        Content::Scalar { text, .. } => yaml::literal(text),
        Content::List(items) => items.iter().map(to_value).collect(),
        Content::Map(entries) => {
            Value::Mapping(entries.iter().map(|(key, it)| (to_value(key), to_value(it))).collect())
        }
    }
}
