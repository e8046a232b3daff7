//! The filters that Ansible adds to Jinja's, as far as tuning needs them.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use minijinja::value::{Kwargs, Rest, ValueKind};
use minijinja::{Environment, Error, Value};
use regex::{Regex, RegexBuilder};

use super::engine::PLAIN;
use super::value::{MAX_RESULT_BYTES, defined, invalid, scalar, text, too_large, typed};
use crate::playbook::sections::{parse_size, shape::Switch};

pub const NAMES: &str = "bool combine difference flatten human_to_bytes intersect join mandatory quote \
    regex_replace regex_search string ternary tojson union";

/// The message that a playbook gave to `mandatory`. It travels as the source of the engine's error.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MandatoryMessage(pub String);

pub fn add(environment: &mut Environment) {
    environment.add_filter("bool", boolean);
    environment.add_filter("combine", combine);
    environment.add_filter("difference", |list: &Value, other: &Value| sift(list, other, false));
    environment.add_filter("flatten", |list: &Value| flatten(list, 0));
    environment.add_filter("human_to_bytes", human_to_bytes);
    environment.add_filter("intersect", |list: &Value, other: &Value| sift(list, other, true));
    environment.add_filter("join", join);
    // Replace the engine's `length`, which gives 0 for an undefined value.
    for name in ["length", "count"] {
        environment.add_filter(name, |value: &Value| {
            if value.is_none() { Ok(0) } else { minijinja::filters::length(defined(value)?) }
        });
    }
    environment.add_filter("mandatory", mandatory);
    // `quote` changes nothing: only hooks reach a shell, and they quote every value already.
    environment.add_filter("quote", text);
    environment.add_filter("regex_replace", regex_replace);
    environment.add_filter("regex_search", regex_search);
    environment.add_filter("string", text);
    environment.add_filter(
        "ternary",
        |test: &Value, yes: Value, no: Value, none: Option<Value>| match none {
            Some(none) if test.is_none() => Ok(none),
            _ => defined(test).map(|test| if test.is_true() { yes } else { no }),
        },
    );
    environment.add_filter("tojson", to_json);
    environment.add_filter("union", |list: &Value, other: &Value| {
        sift(&[items(list)?, items(other)?].concat().into(), &().into(), false)
    });
}

fn boolean(value: &Value) -> Result<bool, Error> {
    match defined(value)?.as_str() {
        None | Some("") => Ok(value.is_true()),
        Some(word) => Switch::parse(word)
            .map(|switch| switch.0)
            .ok_or_else(|| invalid("`bool` takes on/off, yes/no, true/false or 1/0")),
    }
}

/// `tojson` with a limit on the indent, which the engine's fuel does not count.
fn to_json(value: &Value, indent: Option<usize>, options: Kwargs) -> Result<Value, Error> {
    let indent = indent.or(options.get("indent")?);
    options.assert_all_used()?;
    if indent.is_some_and(|indent| indent > 16) {
        return Err(invalid("this indent is past the limit of 16"));
    }
    let arguments = Vec::from_iter([typed(value)].into_iter().chain(indent.map(Value::from)));
    let json = PLAIN.empty_state().apply_filter("tojson", &arguments)?;
    Ok(json.to_string().into())
}

fn mandatory(value: &Value, message: Option<&str>) -> Result<Value, Error> {
    match message {
        Some(message) if value.is_undefined() => {
            Err(invalid(format!("a mandatory value is undefined: {message}"))
                .with_source(MandatoryMessage(message.into())))
        }
        _ => defined(value).cloned(),
    }
}

/// The items of a list or the keys of a mapping. None, as of a fact that does not apply, has no items.
fn items(list: &Value) -> Result<Vec<Value>, Error> {
    match defined(list)?.kind() {
        ValueKind::None => Ok(vec![]),
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
            let most = MAX_RESULT_BYTES / size_of::<Value>();
            let items: Vec<_> = list.try_iter()?.checked().take(most).collect::<Result<_, _>>()?;
            if items.len() < most { Ok(items) } else { Err(too_large()) }
        }
        kind => Err(invalid(format!("expected a list, not a {kind}"))),
    }
}

fn join(list: &Value, separator: Option<&str>) -> Result<String, Error> {
    let mut joined = String::new();
    for (index, item) in items(list)?.iter().enumerate() {
        joined.extend(separator.filter(|_| index > 0));
        joined.push_str(&text(item)?);
        if joined.len() > MAX_RESULT_BYTES {
            return Err(too_large());
        }
    }
    Ok(joined)
}

/// The distinct items of `list` that are, or are not, in `other`.
pub fn sift(list: &Value, other: &Value, in_other: bool) -> Result<Vec<Value>, Error> {
    let other: BTreeSet<_> = items(other)?.iter().map(scalar).collect();
    let (mut kept, mut seen) = (items(list)?, BTreeSet::new());
    kept.retain(|item| other.contains(&scalar(item)) == in_other && seen.insert(scalar(item)));
    Ok(kept)
}

fn flatten(list: &Value, depth: usize) -> Result<Vec<Value>, Error> {
    let mut flat = vec![];
    for item in items(list)? {
        match item.kind() {
            _ if depth > 8 || flat.len() * size_of::<Value>() > MAX_RESULT_BYTES => return Err(too_large()),
            ValueKind::Seq | ValueKind::Iterable | ValueKind::None => flat.extend(flatten(&item, depth + 1)?),
            _ => flat.push(item),
        }
    }
    Ok(flat)
}

fn combine(maps: Rest<Value>) -> Result<Value, Error> {
    let mut combined = vec![];
    for map in maps.iter() {
        if !matches!(defined(map)?.kind(), ValueKind::Map | ValueKind::None) {
            return Err(invalid("`combine` takes mappings"));
        }
        for key in items(map)? {
            combined.push((text(&key)?, map.get_item(&key)?));
        }
    }
    Ok(Value::from_pairs(combined))
}

/// As in Ansible, `MB` counts in 1024s here.
fn human_to_bytes(size: &Value) -> Result<i64, Error> {
    let size = text(size)?.replace(' ', "");
    parse_size(size.strip_suffix('B').unwrap_or(&size))
        .ok_or_else(|| invalid("`human_to_bytes` takes a size like `16MiB`"))
}

/// Compiles a regex through a cache. Compiling is the slowest part of a template, and every host uses the
/// same few.
pub fn regex(pattern: &str, options: &Kwargs) -> Result<Rc<Regex>, Error> {
    thread_local!(static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default());
    let flag = |name, flag| {
        options.get::<Option<Value>>(name).map(|on| if on.is_some_and(|on| on.is_true()) { flag } else { "" })
    };
    let pattern = format!("{}{}{pattern}", flag("ignorecase", "(?i)")?, flag("multiline", "(?m)")?);
    options.assert_all_used()?;
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(&pattern) {
            return Ok(regex.clone());
        }
        if compiled.len() > 100 {
            compiled.clear();
        }
        let regex = RegexBuilder::new(&pattern).size_limit(1 << 20).build().map_err(|error| {
            let reason = error.to_string();
            invalid(format!(
                "invalid regular expression: {}",
                reason.rsplit("error: ").next().unwrap_or_default()
            ))
        })?;
        Ok(compiled.entry(pattern).or_insert(Rc::new(regex)).clone())
    })
}

fn regex_search(value: &Value, pattern: &str, options: Kwargs) -> Result<Option<String>, Error> {
    let regex = regex(pattern, &options)?;
    if value.is_none() {
        return Ok(None);
    }
    Ok(regex.find(&text(value)?).map(|found| found.as_str().into()))
}

fn regex_replace(value: &Value, pattern: &str, with: Option<&str>, options: Kwargs) -> Result<String, Error> {
    let (regex, text) = (regex(pattern, &options)?, text(value)?);
    let with = with_dollar_groups(with.unwrap_or_default());
    if text.len().saturating_mul(with.len()) > 16 * MAX_RESULT_BYTES {
        return Err(too_large());
    }
    Ok(regex.replace_all(&text, with).into_owned())
}

/// From Python's `\1` and `\g<name>` to `${1}` and `${name}`.
fn with_dollar_groups(python: &str) -> String {
    let mut converted = String::new();
    let mut chars = python.chars().peekable();
    while let Some(c) = chars.next() {
        match (c, chars.next_if(|&next| c == '\\' && (next.is_ascii_digit() || matches!(next, 'g' | '\\')))) {
            ('$', _) => converted.push_str("$$"),
            (_, Some('g')) => {
                converted +=
                    &format!("${{{}}}", String::from_iter(chars.by_ref().skip(1).take_while(|&c| c != '>')))
            }
            (_, Some(digit @ '0'..='9')) => converted += &format!("${{{digit}}}"),
            // In a Jinja string, '\1' has already become a control character.
            ('\u{1}'..='\u{7}', _) => converted += &format!("${{{}}}", u32::from(c)),
            _ => converted.push(c),
        }
    }
    converted
}
