//! A part of a playbook with templates in its scalars.

use std::collections::HashSet;

use super::template::{Context, Template, TemplateError, TemplateMode, spelling};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::secret::MASK;
use crate::base::yaml::{Content, Node, Var};

/// A YAML node, with the templates in its scalars compiled.
pub struct Templated {
    pub node: Node,
    /// In document order. `None` for one that does not compile, which has been reported.
    sites: Vec<(Option<&'static Template>, Origin)>,
}

/// A template's result, reduced to what a playbook can tell apart: scalars are text.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Rendered {
    /// The template could not be rendered, and stays in the node.
    Pending,
    Omitted,
    Null,
    Text(String),
    /// Text that came out of a vault.
    Secret(String),
    List(Vec<Rendered>),
    Map(Vec<(String, Rendered)>),
}

impl Templated {
    pub fn new(node: Node, diagnostics: &mut Diagnostics) -> Self {
        let mut sites = vec![];
        each_scalar(&node, &mut |scalar| {
            if let Some(source) = scalar.template() {
                sites.push((
                    Template::checked(source, TemplateMode::Value, &scalar.origin, diagnostics),
                    scalar.origin.clone(),
                ));
            }
        });
        Self { node, sites }
    }

    pub fn templates(&self) -> impl Iterator<Item = &'static Template> {
        self.sites.iter().filter_map(|(template, _)| *template)
    }

    /// Renders each template, in document order. `context` is called only if there is one.
    pub fn evaluate<'a>(
        &self,
        context: impl Fn() -> &'a Context,
        mut failed: impl FnMut(TemplateError, &Origin),
    ) -> Vec<Rendered> {
        let evaluate = |(template, origin): &(Option<&Template>, Origin)| {
            let result = template.and_then(|template| {
                context().evaluate(template).map_err(|failure| failed(failure, origin)).ok()
            });
            result.as_ref().map_or(Rendered::Pending, Rendered::from)
        };
        self.sites.iter().map(evaluate).collect()
    }

    pub fn template_at(&self, origin: &Origin) -> Option<&'static Template> {
        self.sites.iter().find(|(_, site)| site == origin)?.0
    }

    /// Has `read` make sense of the node with these results in it. What came out of a vault is masked under the
    /// `prose` keys, and no error quotes it.
    pub fn lower<T>(
        &self,
        results: &[Rendered],
        prose: &[&str],
        diagnostics: &mut Diagnostics,
        read: impl FnOnce(&Node, &mut Diagnostics) -> T,
    ) -> T {
        let secret = self.sites.iter().zip(results).filter(|(_, result)| result.is_secret());
        let secret = Vec::from_iter(secret.map(|((_, origin), _)| origin));
        let mut found = Diagnostics::default();
        let mut node = self.fill(results, &mut found);
        if let Content::Map(entries) = &mut node.content {
            let is_prose = |key: &Node| key.text().is_some_and(|key| prose.contains(&key));
            for (_, value) in
                entries.iter_mut().filter(|(key, it)| is_prose(key) && secret.contains(&&it.origin))
            {
                *value = Rendered::Text(MASK.into()).to_node(&value.origin);
            }
        }
        let lowered = read(&node, &mut found);
        for problem in
            found.0.iter_mut().filter(|it| it.origin.as_ref().is_some_and(|at| secret.contains(&at)))
        {
            problem.message = "a value from a vault does not fit here, and the reason would quote it".into();
            problem.help = Some("give it with -e to see the reason".into());
        }
        diagnostics.extend(found);
        lowered
    }

    /// The node with `evaluate`'s results in the place of its templates.
    pub fn fill(&self, results: &[Rendered], diagnostics: &mut Diagnostics) -> Node {
        let mut node = self.node.clone();
        fill(&mut node, &mut results.iter(), diagnostics);
        node
    }
}

impl From<&Var> for Rendered {
    fn from(var: &Var) -> Self {
        match var {
            Var::List(items) => Self::List(items.iter().map(Self::from).collect()),
            Var::Map(entries) => {
                Self::Map(entries.iter().map(|(key, value)| (key.clone(), value.into())).collect())
            }
            Var::Omitted => Self::Omitted,
            Var::Secret(value) => spelling(value).map_or(Self::Null, |text| Self::Secret(text.into())),
            scalar => spelling(scalar).map_or(Self::Null, |text| Self::Text(text.into())),
        }
    }
}

impl Rendered {
    pub fn is_secret(&self) -> bool {
        match self {
            Self::List(items) => items.iter().any(Self::is_secret),
            Self::Map(entries) => entries.iter().any(|(_, value)| value.is_secret()),
            other => matches!(other, Self::Secret(_)),
        }
    }

    fn to_node(&self, origin: &Origin) -> Node {
        // Tag each result `!unsafe`, so that it is never taken for a template.
        let text = |text: &str| Node {
            origin: origin.clone(),
            content: Content::Scalar { text: text.into(), plain: false, tag: Some("!unsafe".into()) },
        };
        let content = match self {
            Self::Text(result) | Self::Secret(result) => return text(result),
            Self::Pending | Self::Omitted | Self::Null => {
                Content::Scalar { text: String::new(), plain: true, tag: None }
            }
            Self::List(items) => Content::List(items.iter().map(|item| item.to_node(origin)).collect()),
            Self::Map(entries) => {
                Content::Map(entries.iter().map(|(key, value)| (text(key), value.to_node(origin))).collect())
            }
        };
        Node { origin: origin.clone(), content }
    }
}

pub fn each_scalar<'a>(node: &'a Node, visit: &mut impl FnMut(&'a Node)) {
    match &node.content {
        Content::Scalar { .. } => visit(node),
        Content::List(items) => items.iter().for_each(|item| each_scalar(item, visit)),
        Content::Map(entries) => {
            entries.iter().flat_map(|(key, value)| [key, value]).for_each(|child| each_scalar(child, visit))
        }
    }
}

/// Returns false if the node is to be left out.
fn fill(node: &mut Node, results: &mut std::slice::Iter<Rendered>, diagnostics: &mut Diagnostics) -> bool {
    if node.template().is_some() {
        let Some(result) = results.next().filter(|result| **result != Rendered::Pending) else { return true };
        *node = result.to_node(&node.origin);
        return *result != Rendered::Omitted;
    }
    match &mut node.content {
        Content::Scalar { .. } => {}
        Content::List(items) => {
            for mut item in std::mem::take(items) {
                let was_template = item.template().is_some();
                let is_kept = fill(&mut item, results, diagnostics);
                match item.content {
                    _ if !is_kept => {}
                    Content::List(spliced) if was_template => items.extend(spliced),
                    _ => items.push(item),
                }
            }
        }
        Content::Map(entries) => {
            let has_templated_key = entries.iter().any(|(key, _)| key.template().is_some());
            entries.retain_mut(|(key, value)| {
                fill(key, results, diagnostics) & fill(value, results, diagnostics)
            });
            if has_templated_key {
                check_keys(entries, diagnostics);
            }
        }
    }
    true
}

fn check_keys(entries: &[(Node, Node)], diagnostics: &mut Diagnostics) {
    let mut seen = HashSet::new();
    for (key, _) in entries {
        let message = match key.text() {
            None => "a key must be text, and this template gives a list or a mapping".into(),
            Some(name) if !seen.insert(name) => {
                format!("once templates are rendered, the key `{name}` is given twice")
            }
            Some(_) => continue,
        };
        diagnostics.push(Diagnostic::error(message).at(&key.origin));
    }
}
