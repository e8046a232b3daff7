//! Variables, typed as Ansible's YAML 1.1 loader types them.

use std::sync::Arc;

use super::{Content, Node, is_template};
use crate::base::diagnostic::Origin;

/// A variable: printed with its spelling, and tested with the type that Ansible gives it.
#[derive(Clone, Debug, PartialEq)]
pub enum Var {
    Null,
    Bool {
        value: bool,
        spelling: Arc<str>,
    },
    Integer {
        value: i128,
        spelling: Arc<str>,
    },
    Float {
        value: f64,
        spelling: Arc<str>,
    },
    Text(Arc<str>),
    /// Text with a template in it, and its place if it was read from a file.
    Template {
        source: Arc<str>,
        origin: Option<Arc<Origin>>,
    },
    /// `!unsafe`: never rendered.
    Literal(Arc<str>),
    /// Encrypted by ansible-vault, and opened only if it is used.
    Vault(Arc<str>),
    /// What came out of a vault, or was computed from that.
    Secret(Arc<Var>),
    /// The result of `{{ omit }}`.
    Omitted,
    List(Arc<Vec<Var>>),
    /// `1,2` in an INI file. Ansible makes it a list, but its author probably meant a CPU list, so the
    /// spelling is kept.
    Numbers {
        items: Arc<Vec<Var>>,
        spelling: Arc<str>,
    },
    Map(Arc<indexmap::IndexMap<String, Var>>),
}

impl Var {
    /// Types a node as Ansible's YAML 1.1 loader does. A date stays text.
    pub fn from_node(node: &Node) -> Self {
        match &node.content {
            Content::Scalar { text, plain, tag } => match (tag.as_deref(), plain) {
                (Some("!vault" | "!vault-encrypted"), _) => Self::Vault(text.as_str().into()),
                (Some("!unsafe"), _) => match plain.then(|| Self::from_plain(text)) {
                    None | Some(Self::Text(_) | Self::Template { .. }) => Self::Literal(text.as_str().into()),
                    Some(typed) => typed,
                },
                _ if is_template(text) => Self::text(text).placed(&node.origin),
                (Some("!!float"), _) => match text.parse() {
                    Ok(value) => Self::Float { value, spelling: text.as_str().into() },
                    Err(_) => Self::from_plain(text),
                },
                (Some("!!int" | "!!bool" | "!!null"), _) | (None, true) => Self::from_plain(text),
                _ => Self::Text(text.as_str().into()),
            },
            Content::List(items) => Self::List(Arc::new(items.iter().map(Self::from_node).collect())),
            Content::Map(entries) => {
                let entry = |(key, value): &(Node, Node)| {
                    (key.text().unwrap_or_default().to_owned(), Self::from_node(value))
                };
                Self::Map(Arc::new(entries.iter().map(entry).collect()))
            }
        }
    }

    /// Types the text of a scalar that was not quoted.
    pub fn from_plain(text: &str) -> Self {
        let spelling = Arc::from(text);
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Self::Bool { value: true, spelling }
            }
            "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
                Self::Bool { value: false, spelling }
            }
            _ => match (integer(text), float(text)) {
                (Some(value), _) => Self::Integer { value, spelling },
                (_, Some(value)) => Self::Float { value, spelling },
                _ => Self::text(text),
            },
        }
    }

    /// Text, which is a template if it has one in it.
    pub fn text(text: &str) -> Self {
        match is_template(text) {
            true => Self::Template { source: text.into(), origin: None },
            false => Self::Text(text.into()),
        }
    }

    /// The same value, with its templates known to be written at `origin`.
    pub fn placed(&self, origin: &Origin) -> Self {
        self.map_scalars(&|scalar| match scalar {
            Self::Template { source, .. } => {
                Self::Template { source: source.clone(), origin: Some(origin.clone().into()) }
            }
            other => other.clone(),
        })
    }

    /// The same value without its place, for text that is no file of the user's.
    pub fn unplaced(&self) -> Self {
        self.map_scalars(&|scalar| {
            if let Self::Template { source, .. } = scalar { Self::text(source) } else { scalar.clone() }
        })
    }

    /// The same value, marked as having come out of a vault.
    pub fn concealed(&self) -> Self {
        self.map_scalars(&|scalar| {
            Self::Secret(Arc::new(match scalar.revealed() {
                Self::Template { source, origin: Some(origin) } => {
                    Self::Template { source: source.clone(), origin: Some(origin.without_text().into()) }
                }
                other => other.clone(),
            }))
        })
    }

    /// The value without the mark that it is secret.
    pub fn revealed(&self) -> &Self {
        if let Self::Secret(value) = self { value.revealed() } else { self }
    }

    pub fn holds_secret(&self) -> bool {
        self.scalars().iter().any(|scalar| matches!(scalar, Self::Secret(_)))
    }

    /// All that is in it and is no list or mapping.
    pub fn scalars(&self) -> Vec<&Self> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::scalars).collect(),
            Self::Map(entries) => entries.values().flat_map(Self::scalars).collect(),
            scalar => vec![scalar],
        }
    }

    pub fn map_scalars(&self, change: &impl Fn(&Self) -> Self) -> Self {
        match self {
            Self::List(items) => {
                Self::List(Arc::new(items.iter().map(|it| it.map_scalars(change)).collect()))
            }
            Self::Map(entries) => Self::Map(Arc::new(
                entries.iter().map(|(key, it)| (key.clone(), it.map_scalars(change))).collect(),
            )),
            scalar => change(scalar),
        }
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn only_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn digits(text: &str, radix: u32) -> Option<i128> {
    only_digits(text, radix).then(|| i128::from_str_radix(&text.replace('_', ""), radix).ok())?
}

/// Parses a decimal number, or YAML 1.1's base 60 with colons, under which some MAC addresses are numbers.
fn places(text: &str) -> Option<i128> {
    let mut parts = text.split(':');
    let first = parts.next().filter(|part| part.starts_with(|c: char| c.is_ascii_digit()))?;
    parts.try_fold(digits(first, 10)?, |total, part| {
        let place = digits(part, 10).filter(|&place| place < 60 && part.len() <= 2 && !part.contains('_'))?;
        total.checked_mul(60)?.checked_add(place)
    })
}

fn integer(text: &str) -> Option<i128> {
    let (negative, text) = split_sign(text);
    let magnitude = match text.as_bytes() {
        [b'0', b'b', ..] => digits(&text[2..], 2),
        [b'0', b'x', ..] => digits(&text[2..], 16),
        [b'0', ..] => digits(text, 8),
        _ => places(text),
    }?;
    Some(if negative { -magnitude } else { magnitude })
}

fn float(signed: &str) -> Option<f64> {
    if matches!(signed, ".nan" | ".NaN" | ".NAN") {
        return Some(f64::NAN);
    }
    let (negative, text) = split_sign(signed);
    let sign = if negative { -1.0 } else { 1.0 };
    if matches!(text, ".inf" | ".Inf" | ".INF") {
        return Some(sign * f64::INFINITY);
    }
    let (whole, rest) = text.split_once('.')?;
    let (fraction, exponent) = match rest.split_once(['e', 'E']) {
        None => (rest, "+0"),
        Some((_, exponent)) if whole.contains(':') || !exponent.starts_with(['+', '-']) => return None,
        Some(parts) => parts,
    };
    let whole = match whole {
        "" if text == signed && fraction.starts_with(|c: char| c.is_ascii_digit()) => 0,
        _ => places(whole)?,
    };
    let number = format!("{whole}.{}0e{exponent}", fraction.replace('_', ""));
    only_digits(fraction, 10).then(|| number.parse().ok().map(|value: f64| sign * value))?
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::yaml::{Duplicates, parse};

    fn typed(yaml: &str) -> String {
        match Var::from_node(&parse("t", yaml, Duplicates::Refuse).unwrap()) {
            Var::Bool { value, spelling } => format!("{value} from {spelling}"),
            Var::Integer { value, spelling } => format!("{value} from {spelling}"),
            Var::Float { value, spelling } => format!("{value:?} from {spelling}"),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn scalars_get_ansibles_type_and_keep_their_spelling() {
        let cases = [
            ("off", "false"),
            ("Yes", "true"),
            ("0010", "8"),
            ("0x10", "16"),
            ("-0b11", "-3"),
            ("1_000", "1000"),
            ("6.10", "6.1"),
            ("1.5e+3", "1500.0"),
            (".5", "0.5"),
            ("52:54:00:12:34:56", "41135085296"),
            ("0000:00:01.0", "1.0"),
        ];
        for (yaml, value) in cases {
            assert_eq!(typed(yaml), format!("{value} from {yaml}"));
        }
        for text in ["y", "oFF", "0080", "1e3", "1.5e3", "0o17", "6.8.0", "1:60", "00:11", "-.5", ".", "_1"] {
            assert_eq!(typed(text), format!("Text({text:?})"));
        }
    }

    #[test]
    fn quotes_and_tags_decide_the_type() {
        assert_eq!(typed("'off'"), r#"Text("off")"#);
        assert_eq!(typed("!!str 10"), r#"Text("10")"#);
        assert_eq!(typed("!!int '10'"), "10 from 10");
        assert_eq!(typed("!unsafe ['{{ a }}']"), r#"List([Literal("{{ a }}")])"#);
        assert_eq!(typed("!vault |\n  abc\n"), r#"Vault("abc\n")"#);
        assert_eq!(typed("# nothing\n"), "Null");
    }
}
