//! Inventories in Ansible's INI dialect.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Inventory, UNGROUPED, Variable, Vars, literal};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, printable};
use crate::base::yaml::Var;

#[derive(Clone, Copy)]
enum IniSection {
    Hosts(usize),
    Children(usize),
    Vars(usize),
    /// A section with a wrong heading. Its lines are skipped, as they would only give more errors.
    Unknown,
}

struct IniParser<'a> {
    inventory: &'a mut Inventory,
    problems: &'a mut Diagnostics,
    section: IniSection,
    /// Groups that were used before their own section: where, and as a child of which group.
    undeclared: IndexMap<String, Vec<(Origin, Option<usize>)>>,
}

pub fn read(inventory: &mut Inventory, file: &str, text: &str, problems: &mut Diagnostics) {
    let file: Arc<str> = file.into();
    let mut parser =
        IniParser { inventory, problems, section: IniSection::Hosts(UNGROUPED), undeclared: IndexMap::new() };
    for (index, whole) in text.lines().enumerate() {
        let line = whole.trim();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        let column = 1 + whole.chars().take_while(|c| c.is_whitespace()).count();
        let width = line.chars().count();
        let origin = Origin { file: file.clone(), line: index + 1, column, width, text: whole.into() };
        if let Err(problem) = parser.line(line, &origin) {
            parser.problems.push(if problem.origin.is_some() { problem } else { problem.at(&origin) });
        }
    }
    parser.report_undeclared();
}

impl IniParser<'_> {
    fn line(&mut self, line: &str, origin: &Origin) -> Result<(), Diagnostic> {
        if let Some(heading) = heading(line) {
            return self.begin_section(heading, origin);
        }
        if line.starts_with('[') && !line.contains(']') {
            self.section = IniSection::Unknown;
            return Err(Diagnostic::error("this heading has no closing `]`"));
        }
        match self.section {
            IniSection::Hosts(group) => self.hosts(group, line, origin),
            IniSection::Children(parent) => self.child(parent, line, origin),
            IniSection::Vars(group) => match line.split_once('=').filter(|(name, _)| !name.is_empty()) {
                Some((name, value)) => {
                    let var = literal::typed(value.trim());
                    if var == Var::text(value.trim()) && value.trim().contains(" # ") {
                        let warning = Diagnostic::warning(
                            "as in Ansible, this `#` and what follows are part of the value",
                        );
                        let help = "put a comment on a line of its own, or the value in quotes";
                        self.problems.push(warning.at(origin).help(help));
                    }
                    self.inventory.set_group_var(group, name.trim(), Variable::at(var.placed(origin), origin))
                }
                None => Err(Diagnostic::error("a line in a :vars section must be name=value")),
            },
            IniSection::Unknown => Ok(()),
        }
    }

    fn begin_section(&mut self, heading: &str, origin: &Origin) -> Result<(), Diagnostic> {
        self.section = IniSection::Unknown;
        let (name, kind) = heading.split_once(':').unwrap_or((heading, "hosts"));
        if !is_group_name(name) {
            return Err(Diagnostic::error(
                "a heading is [group], [group:vars] or [group:children], with no spaces",
            ));
        }
        let is_new = !self.inventory.groups.contains_key(name);
        let group = self.inventory.group_id(name);
        self.section = match kind {
            "hosts" => IniSection::Hosts(group),
            "children" => IniSection::Children(group),
            "vars" => IniSection::Vars(group),
            _ => {
                let message = format!("`:{}` is no kind of section: use :vars or :children", printable(kind));
                return Err(Diagnostic::error(message).suggest(kind, ["vars", "children"]));
            }
        };
        if kind != "vars" {
            for (origin, parent) in self.undeclared.swap_remove(name).unwrap_or_default() {
                if let Some(Err(problem)) = parent.map(|parent| self.inventory.add_child(parent, group)) {
                    self.problems.push(problem.at(&origin));
                }
            }
        } else if is_new {
            self.undeclared.entry(name.to_owned()).or_default().push((origin.clone(), None));
        }
        Ok(())
    }

    fn child(&mut self, parent: usize, line: &str, origin: &Origin) -> Result<(), Diagnostic> {
        let name = line.split('#').next().unwrap_or(line).trim();
        if !is_group_name(name) {
            return Err(Diagnostic::error("a line in a :children section must be one group's name"));
        }
        match self.inventory.groups.get_index_of(name) {
            Some(child) => self.inventory.add_child(parent, child)?,
            None => self.undeclared.entry(name.to_owned()).or_default().push((origin.clone(), Some(parent))),
        }
        Ok(())
    }

    fn hosts(&mut self, group: usize, line: &str, origin: &Origin) -> Result<(), Diagnostic> {
        let words = words(line, origin)?;
        let Some(((host, place), assignments)) = words.split_first() else { return Ok(()) };
        if host.contains('=') {
            let help = "a group's variables go in a [group:vars] section";
            return Err(Diagnostic::error("expected a host's name, not a variable").at(place).help(help));
        }
        let mut vars = Vars::new();
        for (word, place) in assignments {
            match word.split_once('=').filter(|(name, _)| !name.is_empty()) {
                Some((name, value)) => {
                    vars.insert(name.to_owned(), Variable::at(literal::typed(value).placed(place), place));
                }
                None => {
                    let help = "quote a value that has spaces, and start a comment with `#`";
                    self.problems
                        .push(Diagnostic::error("expected name=value after the host").at(place).help(help));
                    break;
                }
            }
        }
        self.inventory.declare_hosts(group, host, &vars).map_err(|problem| problem.at(place))
    }

    fn report_undeclared(self) {
        let declared = || self.inventory.groups.keys().filter(|name| !self.undeclared.contains_key(*name));
        for (index, (name, uses)) in self.undeclared.iter().enumerate() {
            let shown = printable(name);
            let mut problem = Diagnostic::error(format!("there is no group `{shown}`"))
                .help(format!("declare it with a [{shown}] section, which may be empty"));
            if index < super::pattern::MOST_SUGGESTIONS {
                problem = problem.suggest(name, declared().map(String::as_str));
            }
            self.problems.0.extend(uses.iter().map(|(origin, _)| problem.clone().at(origin)));
        }
    }
}

/// What is between the brackets of a section's heading. `[::1]:22` and `[a:c].example.com` are hosts.
pub fn heading(line: &str) -> Option<&str> {
    let (inside, after) = line.strip_prefix('[')?.split_once(']')?;
    after.trim_start().chars().next().is_none_or(|c| c == '#' || c == ';').then_some(inside)
}

fn is_group_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == ':' || c == ']' || c.is_whitespace() || c.is_control())
}

/// Splits as Python's shlex does: unlike in a shell, `#` starts a comment even within a word.
fn words(line: &str, origin: &Origin) -> Result<Vec<(String, Origin)>, Diagnostic> {
    let place = |start: usize, width| Origin { column: origin.column + start, width, ..origin.clone() };
    let mut words = vec![];
    let mut word: Option<(String, usize)> = None;
    let mut quote: Option<(char, usize)> = None;
    let mut chars = line.chars().chain([' ']).enumerate().peekable();
    while let Some((index, c)) = chars.next() {
        if quote.is_none() && (c.is_whitespace() || c == '#') {
            words.extend(word.take().map(|(text, start)| (text, place(start, index - start))));
            if c == '#' {
                break;
            }
            continue;
        }
        let (text, _) = word.get_or_insert_with(|| (String::new(), index));
        match (quote, c) {
            (None, '\'' | '"') => quote = Some((c, index)),
            (Some((open, _)), _) if c == open => quote = None,
            (None, '\\') => text.extend(chars.next().map(|(_, c)| c)),
            (Some(('"', _)), '\\') => {
                text.push(chars.next_if(|(_, c)| matches!(c, '"' | '\\')).map_or('\\', |(_, c)| c));
            }
            _ => text.push(c),
        }
    }
    match (quote, word) {
        (Some((_, start)), _) => Err(Diagnostic::error("this quote is never closed").at(&place(start, 1))),
        (None, Some(_)) => Err(Diagnostic::error("a host's line cannot be continued with `\\`")),
        (None, None) => Ok(words),
    }
}
