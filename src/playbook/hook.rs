//! Renders a hook's command so that values stay data.

use std::borrow::Cow;
use std::sync::Arc;

use super::Scope;
use super::template::{Context, IN_HOOK, KnownFacts, Template, TemplateMode, VALUE_MARK, spelling};
use crate::base::diagnostic::Diagnostic;
use crate::base::yaml::{Var, is_template};
use crate::inventory::Vars;
use crate::playbook::desired::Hook;
use crate::script::shell::quote;

/// A hook's command, with every value quoted so that the shell takes it as data wherever it stands.
pub fn render_hook(hook: &Hook, defaults: &Vars, scope: Scope) -> Result<String, Diagnostic> {
    if !is_template(&hook.template) {
        return Ok(hook.template.clone());
    }
    Ok(protect(&marked(hook, defaults, scope)?))
}

/// The values that go into a hook's command. Any of them may be a secret.
pub fn hook_values(hook: &Hook, defaults: &Vars, scope: Scope) -> Vec<String> {
    let marked = marked(hook, defaults, scope).unwrap_or_default();
    marked.split(VALUE_MARK).skip(1).step_by(2).map(String::from).collect()
}

/// The command, with a mark on both sides of each value.
fn marked(hook: &Hook, defaults: &Vars, scope: Scope) -> Result<String, Diagnostic> {
    let mut defaults = defaults.clone();
    defaults.insert(IN_HOOK.into(), Var::from_plain("true").into());
    let context =
        Context::new(&Arc::new(defaults), Some(scope.host), scope.shared, KnownFacts::All(scope.facts));
    let marked =
        Template::get(&hook.template, TemplateMode::Marked).and_then(|template| context.evaluate(template));
    let marked = marked.map_err(|failure| failure.at(&hook.origin))?;
    Ok(spelling(&marked).unwrap_or_default().into())
}

/// Turns a marked command into shell text. Each value that is not a plain word is assigned to a variable
/// ahead of the command. The shell never parses what a variable expands to, so no value is run even if
/// `Quoting` misjudges the command.
fn protect(marked: &str) -> String {
    let (mut assignments, mut command) = (String::new(), String::new());
    let mut quoting = Quoting::default();
    for (index, piece) in marked.split(VALUE_MARK).enumerate() {
        if index % 2 == 0 {
            quoting.follow(piece);
            command.push_str(piece);
        } else if let Cow::Owned(quoted) = quote(piece) {
            let name = format!("kerntune_value{}", index.div_ceil(2));
            assignments += &format!("{name}={quoted}; ");
            command += &match quoting.open.last() {
                Some('\'') => format!("'\"${{{name}}}\"'"),
                Some('"') => format!("${{{name}}}"),
                _ => format!("\"${{{name}}}\""),
            };
        } else {
            command.push_str(piece);
        }
    }
    assignments + &command
}

/// The quotes, substitutions and comments that are open at a point of a command, innermost last.
#[derive(Default)]
struct Quoting {
    open: Vec<char>,
    previous: Option<char>,
}

impl Quoting {
    fn follow(&mut self, text: &str) {
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            match (self.open.last(), c) {
                (Some('\''), '\'')
                | (Some('"'), '"')
                | (Some('`'), '`')
                | (Some('('), ')')
                | (Some('#'), '\n') => {
                    self.open.pop();
                }
                (Some('\'' | '#'), _) => {}
                (_, '\\') => drop(chars.next()),
                (Some('"'), '(') if self.previous == Some('$') => self.open.push(c),
                (_, '`') => self.open.push(c),
                (Some('"'), _) => {}
                (_, '\'' | '"' | '(') => self.open.push(c),
                (_, '#') if self.previous.is_none_or(char::is_whitespace) => self.open.push(c),
                _ => {}
            }
            self.previous = Some(c);
        }
        // A value comes next. Treat it as part of a word, so that a `#` after it starts no comment.
        self.previous = Some('x');
    }
}
