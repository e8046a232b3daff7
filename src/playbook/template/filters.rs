//! Ansible's filters for lists, numbers and truth values.

use std::collections::BTreeSet;
use std::slice::from_ref;

use minijinja::value::{Kwargs, Rest, ValueKind};
use minijinja::{Environment, Error, Value};

use super::engine::PLAIN;
use super::value::{MAX_RESULT_BYTES, defined, invalid, scalar, text, too_large, typed};
use crate::playbook::sections::shape::Switch;

pub const NAMES: &str = "bool difference flatten intersect join log mandatory pow product quote string \
    symmetric_difference ternary to_json tojson union";

/// The message that a playbook gave to `mandatory`. It travels as the source of the engine's error.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MandatoryMessage(pub String);

pub fn add(environment: &mut Environment) {
    environment.add_filter("bool", boolean);
    environment.add_filter("difference", |list: &Value, other: &Value| sift(list, other, false));
    environment.add_filter("flatten", flatten);
    environment.add_filter("intersect", |list: &Value, other: &Value| sift(list, other, true));
    environment.add_filter("join", join);
    // Replace the engine's `length`, which gives 0 for an undefined value.
    for name in ["length", "count"] {
        environment.add_filter(name, |value: &Value| {
            if value.is_none() { Ok(0) } else { minijinja::filters::length(defined(value)?) }
        });
    }
    environment.add_filter("log", logarithm);
    environment.add_filter("mandatory", mandatory);
    environment.add_filter("pow", |base: &Value, exponent: &Value| Ok(number(base)?.powf(number(exponent)?)));
    environment.add_filter("product", product);
    environment.add_filter("string", text);
    environment.add_filter("symmetric_difference", |list: &Value, other: &Value| {
        Ok([sift(list, other, false)?, sift(other, list, false)?].concat())
    });
    environment.add_filter(
        "ternary",
        |test: &Value, yes: Value, no: Value, none: Option<Value>| match none {
            Some(none) if test.is_none() => Ok(none),
            _ => defined(test).map(|test| if test.is_true() { yes } else { no }),
        },
    );
    environment.add_filter("tojson", to_json);
    environment.add_filter("to_json", to_json);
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
pub fn items(list: &Value) -> Result<Vec<Value>, Error> {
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

fn flatten(list: &Value, levels: Option<usize>, options: Kwargs) -> Result<Vec<Value>, Error> {
    let levels = levels.or(options.get("levels")?);
    options.assert_all_used()?;
    flattened(list, levels.unwrap_or(usize::MAX), 0)
}

fn flattened(list: &Value, levels: usize, depth: usize) -> Result<Vec<Value>, Error> {
    let mut flat = vec![];
    for item in items(list)? {
        match item.kind() {
            _ if depth > 8 || flat.len() * size_of::<Value>() > MAX_RESULT_BYTES => return Err(too_large()),
            ValueKind::None => {}
            ValueKind::Seq | ValueKind::Iterable if depth < levels => {
                flat.extend(flattened(&item, levels, depth + 1)?);
            }
            _ => flat.push(item),
        }
    }
    Ok(flat)
}

/// Every way to take one item from each list.
fn product(lists: Rest<Value>) -> Result<Vec<Vec<Value>>, Error> {
    lists.iter().try_fold(vec![vec![]], |rows, list| {
        let items = items(list)?;
        if rows.len() * items.len() * lists.len() * size_of::<Value>() > MAX_RESULT_BYTES {
            return Err(too_large());
        }
        let extended =
            |row: &Vec<Value>| Vec::from_iter(items.iter().map(|it| [&row[..], from_ref(it)].concat()));
        Ok(rows.iter().flat_map(extended).collect())
    })
}

fn number(value: &Value) -> Result<f64, Error> {
    f64::try_from(scalar(defined(value)?)).map_err(|_| invalid("expected a number; try `| int`"))
}

fn logarithm(value: &Value, base: Option<Value>) -> Result<f64, Error> {
    let value = number(value)?;
    match base.as_ref().map(number).transpose()? {
        _ if value <= 0.0 => Err(invalid("`log` takes a number above 0")),
        Some(10.0) => Ok(value.log10()),
        Some(base) => Ok(value.ln() / base.ln()),
        None => Ok(value.ln()),
    }
}
