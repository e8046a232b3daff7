//! Ansible's settings: those of ansible.cfg, and the `ANSIBLE_*` variables that override them.

mod connection;
mod ini;
mod sources;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub use connection::ConnectionDefault;
pub use sources::SourceRules;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, printable};

/// One ansible.cfg, or none, under an environment.
#[derive(Default)]
pub struct AnsibleConfig {
    entries: ini::ConfigEntries,
    environment: BTreeMap<String, String>,
    /// What the file's relative paths start from.
    directory: PathBuf,
}

/// A setting's text, and where it was given.
#[derive(Clone)]
pub struct ConfigValue {
    pub text: String,
    /// The key, the environment variable or the flag.
    pub name: String,
    /// `None` unless it is in the file.
    pub origin: Option<Origin>,
}

impl ConfigValue {
    /// `fault` continues a sentence that starts with the setting's name.
    pub fn error(&self, fault: &str) -> Diagnostic {
        Diagnostic { origin: self.origin.clone(), ..Diagnostic::error(format!("{} {fault}", self.name)) }
    }

    pub fn items(&self) -> impl Iterator<Item = &str> {
        self.text.split(',').map(|item| unquote(item.trim())).filter(|item| !item.is_empty())
    }

    /// Ansible takes all that it does not know for false, even `True # a comment`. That is refused here.
    pub fn switch(&self) -> Result<bool, Diagnostic> {
        let before_comment = self.text.split('#').next().unwrap_or_default().trim();
        match (ansible_boolean(&self.text), ansible_boolean(before_comment)) {
            (Some(true), _) => Ok(true),
            (_, Some(false)) => Ok(false),
            _ if before_comment.is_empty() => Ok(false),
            _ => Err(self
                .error(&format!("is `{}`; expected true or false", printable(&self.text)))
                .help("Ansible would take this for false. After a value, only `;` starts a comment")),
        }
    }
}

impl AnsibleConfig {
    /// `file` is the path and the text of the ansible.cfg that is in use.
    pub fn new(
        file: Option<(&Path, &str)>,
        environment: BTreeMap<String, String>,
    ) -> Result<Self, Diagnostics> {
        let Some((path, text)) = file else { return Ok(Self { environment, ..Self::default() }) };
        let entries = ini::parse(&path.to_string_lossy(), text)?;
        Ok(Self { entries, environment, directory: path.parent().unwrap_or(path).into() })
    }

    /// The first that is set of `names`, each an environment variable or `section.key`.
    pub fn get(&self, names: &str) -> Option<ConfigValue> {
        names.split_whitespace().find_map(|name| self.one(name))
    }

    fn one(&self, name: &str) -> Option<ConfigValue> {
        let Some((section, key)) = name.split_once('.') else {
            return Some(ConfigValue {
                text: self.environment.get(name)?.clone(),
                name: name.into(),
                origin: None,
            });
        };
        let has_section = || self.entries.keys().any(|other| other.split('.').next() == Some(section));
        let inherited = || self.entries.get(&format!("DEFAULT.{key}")).filter(|_| has_section());
        let (text, origin) = self.entries.get(name).or_else(inherited)?;
        Some(ConfigValue { text: unquote(text).into(), name: key.into(), origin: Some(origin.clone()) })
    }

    pub fn is_on(&self, names: &str) -> Result<bool, Diagnostic> {
        self.get(names).map_or(Ok(false), |value| value.switch())
    }

    /// A setting that is one path.
    pub fn path(&self, names: &str) -> Option<PathBuf> {
        let value = self.get(names).filter(|value| !value.text.is_empty())?;
        Some(self.resolve(&value, &value.text))
    }

    /// `path`, which is part of `value`. One from the file is relative to the file.
    pub fn resolve(&self, value: &ConfigValue, path: &str) -> PathBuf {
        let base =
            if value.origin.is_some() && !path.contains("{{CWD}}") { &self.directory } else { Path::new("") };
        let path = base.join(self.expand(&path.replace("{{CWD}}", ".")));
        path.strip_prefix(".").ok().filter(|rest| *rest != Path::new("")).unwrap_or(&path).into()
    }

    /// Expands `$NAME`, `${NAME}` and a leading `~` in a path.
    pub fn expand(&self, path: &str) -> PathBuf {
        static EXPANDED: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"^~(/|$)|\$(\w+)|\$\{(\w+)\}").ok());
        let value = |found: &Captures| {
            let name = found.get(2).or(found.get(3)).map_or("HOME", |name| name.as_str());
            let slash = found.get(1).map_or("", |slash| slash.as_str());
            self.environment.get(name).map_or_else(|| found[0].to_owned(), |value| format!("{value}{slash}"))
        };
        EXPANDED.as_ref().map_or(path.into(), |pattern| pattern.replace_all(path, value).as_ref().into())
    }
}

/// The text less one pair of quotes around it.
pub(super) fn unquote(text: &str) -> &str {
    ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// The words that Ansible reads as true or false in a setting.
pub fn ansible_boolean(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "t" | "1" => Some(true),
        "false" | "no" | "off" | "n" | "f" | "0" => Some(false),
        _ => None,
    }
}
