//! A symptom as its file defines it.

use super::fix::FixTemplate;
use super::formula::Formula;
use super::sample::CounterSample;
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::yaml::{self, Content, Duplicates, Node};
use crate::playbook::harm::Harm;
use crate::playbook::harm_keys::HarmWord;
use crate::playbook::sections::shape::Shape;

/// The name of the socket or device that a symptom with `each` is looking at.
pub const SUBJECT: &str = "it";

const KEYS: &[&str] = &[
    "name",
    "title",
    "why",
    "harm",
    "settings",
    "when",
    "each",
    "where",
    "evidence",
    "remedies",
    "otherwise",
];
const REMEDY_KEYS: &[&str] = &["when", "fix", "tradeoff", "advice"];

/// A sign in a host's counters that something limits it, and what to do then.
pub struct Symptom {
    pub name: String,
    pub title: String,
    /// Its source.
    pub why: Option<String>,
    pub harm: Harm,
    pub(super) settings: Vec<SymptomSetting>,
    pub(super) when: Vec<Formula>,
    /// The sockets or devices to look at, and which of them have the symptom.
    pub(super) each: Option<(Formula, Vec<Formula>)>,
    pub(super) evidence: Vec<Formula>,
    /// The first whose conditions hold is given. The last has none.
    pub(super) remedies: Vec<Remedy>,
    /// The advice if `when` holds and no socket or device shows why. Without it, there is then no symptom.
    pub(super) otherwise: Option<String>,
}

/// A setting that a symptom's formulas read.
pub(super) struct SymptomSetting {
    /// What they call it.
    pub name: String,
    pub path: String,
    pub origin: Origin,
}

/// What to do about one cause of a symptom.
pub struct Remedy {
    pub when: Vec<Formula>,
    pub fix: Option<FixTemplate>,
    pub tradeoff: Option<String>,
    pub advice: Option<String>,
}

impl Symptom {
    /// `file` is its name in messages.
    pub fn parse(file: &str, text: &str) -> Result<Self, Diagnostics> {
        Ok(Self::read(&yaml::parse(file, text, Duplicates::Refuse)?)?)
    }

    fn read(node: &Node) -> Result<Self, Diagnostic> {
        check_keys(node, KEYS)?;
        let required = |key| node.get(key).ok_or_else(|| error(node, format!("`{key}` is missing")));
        let settings = node.get("settings").map(settings).transpose()?.unwrap_or_default();
        let mut known: Vec<&str> = CounterSample::known_names();
        known.extend(settings.iter().map(|setting| setting.name.as_str()));
        let when = conditions(node.get("when"), &known)?;
        let list = node.get("each").map(|list| Formula::expression(list, &known)).transpose()?;
        let each = match list {
            Some(list) => {
                known.push(SUBJECT);
                Some((list, conditions(Some(required("where")?), &known)?))
            }
            None => match node.get("where").or(node.get("otherwise")) {
                Some(stray) => return Err(error(stray, "this needs `each`")),
                None => required("when").map(|_| None)?,
            },
        };
        let otherwise =
            node.get("otherwise").map(|advice| required("when").and(prose(advice))).transpose()?;
        let evidence = required("evidence")?.items().iter().map(|line| Formula::text(line, &known));
        let remedies = required("remedies")?.items().iter().map(|remedy| Remedy::read(remedy, &known));
        let (evidence, remedies) =
            (evidence.collect::<Result<_, _>>()?, remedies.collect::<Result<Vec<_>, _>>()?);
        if !remedies.last().is_some_and(|last| last.when.is_empty()) {
            return Err(error(
                required("remedies")?,
                "the last remedy must have no `when`, so that one always fits",
            ));
        }
        let harm = |word| {
            HarmWord::read(word).map(|it| it.0).ok_or_else(|| error(word, "`harm` is high, medium or low"))
        };
        Ok(Self {
            name: prose(required("name")?)?,
            title: prose(required("title")?)?,
            why: node.get("why").map(prose).transpose()?,
            harm: node.get("harm").map(harm).transpose()?.unwrap_or_default(),
            settings,
            when,
            each,
            evidence,
            remedies,
            otherwise,
        })
    }
}

impl Remedy {
    fn read(node: &Node, known: &[&str]) -> Result<Self, Diagnostic> {
        check_keys(node, REMEDY_KEYS)?;
        if node.get("fix").or(node.get("advice")).is_none() {
            return Err(error(node, "a remedy needs `fix` or `advice`"));
        }
        Ok(Self {
            when: conditions(node.get("when"), known)?,
            fix: node.get("fix").map(|fix| FixTemplate::read(fix, known)).transpose()?,
            tradeoff: node.get("tradeoff").map(prose).transpose()?,
            advice: node.get("advice").map(prose).transpose()?,
        })
    }
}

fn error(node: &Node, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).at(&node.entries().first().map_or(node, |(key, _)| key).origin)
}

fn check_keys(node: &Node, keys: &[&str]) -> Result<(), Diagnostic> {
    if !matches!(node.content, Content::Map(_)) {
        return Err(error(node, format!("this must be a mapping, with keys from: {}", keys.join(", "))));
    }
    let mut written = node.entries().iter().map(|(key, _)| (key, key.text().unwrap_or_default()));
    written.find(|(_, name)| !keys.contains(name)).map_or(Ok(()), |(key, name)| {
        Err(error(key, format!("unknown key `{name}`")).suggest(name, keys.iter().copied()))
    })
}

/// Prose is the same for every host, so that a report can say it once.
fn prose(node: &Node) -> Result<String, Diagnostic> {
    match node.text().map(str::trim) {
        Some(_) if node.template().is_some() => Err(error(node, "only `evidence` and `fix` take templates")),
        Some(text) if !text.is_empty() => Ok(text.into()),
        _ => Err(error(node, "this must be text")),
    }
}

fn conditions(node: Option<&Node>, known: &[&str]) -> Result<Vec<Formula>, Diagnostic> {
    node.into_iter().flat_map(Node::items).map(|condition| Formula::expression(condition, known)).collect()
}

fn settings(node: &Node) -> Result<Vec<SymptomSetting>, Diagnostic> {
    if !matches!(node.content, Content::Map(_)) {
        return Err(error(node, "`settings` is a mapping of names to sysctl keys or files"));
    }
    let taken = CounterSample::known_names();
    let setting = |(key, value): &(Node, Node)| {
        let (name, place) = (prose(key)?, prose(value)?);
        let is_plain =
            place.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:".contains(c)) && !place.contains("..");
        let path = match place.contains('/') {
            _ if name == SUBJECT || taken.contains(&name.as_str()) => {
                Err(error(key, format!("the name `{name}` is taken")))
            }
            false if is_plain => Ok(format!("/proc/sys/{}", place.replace('.', "/"))),
            true if is_plain && place.starts_with("/sys/") => Ok(place),
            _ => Err(error(value, "a setting is a sysctl key with dots, or one file under /sys")),
        }?;
        Ok(SymptomSetting { name, path, origin: value.origin.clone() })
    };
    node.entries().iter().map(setting).collect()
}
