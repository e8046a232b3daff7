//! Tells the formats of inventories apart.

use serde_json::Value;

use super::{Inventory, Listing, UNGROUPED, Vars, address, document, ini};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, printable};
use crate::base::yaml::{self, Content, Duplicates, Node};

/// What kind of inventory a file of text is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceFormat {
    Ini,
    /// YAML or JSON.
    Yaml,
    Toml,
    /// The settings of an inventory plugin.
    Plugin,
}

impl SourceFormat {
    pub fn of(file: &str, text: &str) -> Self {
        let names_plugin = || {
            let document = parse(file, text).ok();
            document.is_some_and(|document| document.get("plugin").and_then(Node::text).is_some())
        };
        match is_yaml(file, text) {
            _ if file.ends_with(".toml") => Self::Toml,
            true if text.contains("plugin") && names_plugin() => Self::Plugin,
            true => Self::Yaml,
            false => Self::Ini,
        }
    }
}

impl Inventory {
    /// Like `read_file`, for text that came out of a vault.
    pub fn read_secret_file(&mut self, file: &str, text: &str, problems: &mut Diagnostics) {
        let mut found = Diagnostics::default();
        self.source_is_secret = true;
        self.read_file(file, text, &mut found);
        self.source_is_secret = false;
        problems.extend(found.without_excerpts());
    }

    /// Reads INI, YAML, JSON or the saved output of `ansible-inventory --list`.
    pub fn read_file(&mut self, file: &str, text: &str, problems: &mut Diagnostics) {
        if let Some(listing) = Listing::recognise(text) {
            self.read_listing(file, &listing, problems);
        } else if let Some(problem) = damaged_listing(file, text) {
            problems.push(problem);
        } else if text.trim().is_empty() {
            problems.push(Diagnostic::warning(format!("the inventory {} is empty", printable(file))));
        } else if is_yaml(file, text) {
            match parse(file, text) {
                Ok(node) => document::read(self, &node, problems),
                Err(errors) => problems.0.extend(errors.0),
            }
        } else {
            ini::read(self, file, text, problems);
        }
    }

    /// Reads `web1,web2:2222,`.
    pub fn read_host_list(&mut self, list: &str, problems: &mut Diagnostics) {
        self.source_vars.clear();
        for written in list.split(',').map(str::trim).filter(|written| !written.is_empty()) {
            let is_known = address::split_port(written).is_ok_and(|(name, _)| self.has_host(name));
            if !is_known {
                problems.0.extend(self.declare_hosts(UNGROUPED, written, &Vars::new()).err());
            }
        }
    }
}

/// The JSON error of a damaged listing. Read as YAML, the file would give errors that miss the cause.
fn damaged_listing(file: &str, text: &str) -> Option<Diagnostic> {
    if !text.trim_start().starts_with('{') || !text.contains("\"_meta\"") {
        return None;
    }
    let error = serde_json::from_str::<Value>(text).err()?;
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let column = line.char_indices().take_while(|(offset, _)| *offset < error.column()).count().max(1);
    let origin = Origin { file: file.into(), line: error.line(), column, width: 1, text: line.into() };
    Some(Diagnostic::error(format!("invalid JSON: {error}")).at(&origin))
}

/// Chooses YAML or INI by the file's name and first line. Trying each in turn, as Ansible does, would report
/// the errors of the wrong format.
fn is_yaml(file: &str, text: &str) -> bool {
    let mut lines = text.lines().map(str::trim);
    let Some(line) = lines.find(|line| !line.is_empty() && !line.starts_with(['#', ';'])) else {
        return false;
    };
    let word = line.split_whitespace().next().unwrap_or_default();
    let by_name = [".yml", ".yaml", ".json"].iter().any(|suffix| file.ends_with(suffix));
    let by_content =
        word.starts_with(['{', '%']) || word == "---" || (word.ends_with(':') && !word.ends_with("::"));
    ini::heading(line).is_none() && (by_name || (by_content && !file.ends_with(".ini")))
}

/// Like `parse_vars`, for text that came out of a vault.
pub fn parse_secret_vars(file: &str, text: &str) -> Result<Vars, Diagnostics> {
    let vars = parse_vars(file, text).map_err(Diagnostics::without_excerpts)?;
    Ok(vars.into_iter().map(|(name, variable)| (name, variable.concealed())).collect())
}

/// Reads a YAML or JSON mapping of variables.
pub fn parse_vars(file: &str, text: &str) -> Result<Vars, Diagnostics> {
    let mut problems = Diagnostics::default();
    let vars = document::vars(&parse(file, text)?, "a file of variables", &mut problems);
    if problems.has_errors() { Err(problems) } else { Ok(vars) }
}

fn parse(file: &str, text: &str) -> Result<Node, Diagnostics> {
    let json = serde_json::from_str::<Value>(text).ok();
    let mut node = match (yaml::parse(file, text, Duplicates::LastWins), &json) {
        // The YAML parser refuses some valid JSON, such as escaped surrogate pairs. Writing it out again
        // removes those.
        (Err(_), Some(json)) => yaml::parse(file, &format!("{json:#}"), Duplicates::LastWins)?,
        (parsed, _) => parsed?,
    };
    let mut problems = Diagnostics::default();
    normalise_tags(&mut node, json.is_some(), &mut problems);
    if problems.has_errors() { Err(problems) } else { Ok(node) }
}

/// Gives JSON's values the tags that they would have in YAML, and refuses tags that Ansible lacks.
fn normalise_tags(node: &mut Node, is_json: bool, problems: &mut Diagnostics) {
    for (key, tag) in [("__ansible_vault", "!vault"), ("__ansible_unsafe", "!unsafe")] {
        if let Some(text) = node.get(key).and_then(Node::text).filter(|_| is_json) {
            node.content = Content::Scalar { text: text.to_owned(), plain: false, tag: Some(tag.into()) };
        }
    }
    match &mut node.content {
        Content::List(items) => items.iter_mut().for_each(|item| normalise_tags(item, is_json, problems)),
        Content::Map(pairs) => {
            pairs.iter_mut().for_each(|(_, value)| normalise_tags(value, is_json, problems))
        }
        Content::Scalar { tag: Some(tag), .. } => {
            if !tag.starts_with("!!")
                && !["!", "!vault", "!vault-encrypted", "!unsafe"].contains(&tag.as_str())
            {
                let problem = Diagnostic::error("this tag is neither !vault nor !unsafe").at(&node.origin);
                problems.push(problem.help("quote a value that starts with `!`"));
            }
        }
        // Tag JSON's `1e3` as a float, because YAML 1.1 would take it for text.
        Content::Scalar { text, plain: true, tag } if is_json && text.contains(['e', 'E']) => {
            *tag = Some("!!float".into()).filter(|_| text.parse::<f64>().is_ok());
        }
        Content::Scalar { .. } => {}
    }
}
