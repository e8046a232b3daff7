//! Ansible's filters for mappings.

use indexmap::IndexMap;
use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, Value};

use super::filters::items;
use super::value::{defined, invalid, scalar, text, to_var};

pub const NAMES: &str = "combine dict2items extract items2dict";

const LIST_MERGES: [&str; 6] = ["replace", "keep", "append", "prepend", "append_rp", "prepend_rp"];

pub fn add(environment: &mut Environment) {
    environment.add_filter("combine", combine);
    environment.add_filter("dict2items", dict_to_items);
    environment.add_filter("extract", extract);
    environment.add_filter("items2dict", items_to_dict);
    environment.add_function("dict", dict);
}

/// The engine's own takes no list of pairs, as `zip` gives.
fn dict(first: Option<Value>, options: Kwargs) -> Result<Value, Error> {
    let pair = |pair: &Value| match &items(pair)?[..] {
        [key, value] => Ok((text(key)?, value.clone())),
        _ => Err(invalid("`dict` takes a mapping or a list of pairs")),
    };
    let mut pairs = match first {
        Some(list) if list.kind() != ValueKind::Map => {
            items(&list)?.iter().map(pair).collect::<Result<_, _>>()?
        }
        map => entries(&map.into(), "dict")?,
    };
    for name in options.args() {
        pairs.insert(name.into(), options.get(name)?);
    }
    Ok(Value::from_pairs(pairs))
}

fn entries(map: &Value, filter: &str) -> Result<IndexMap<String, Value>, Error> {
    if !matches!(defined(map)?.kind(), ValueKind::Map | ValueKind::None) {
        return Err(invalid(format!("`{filter}` takes mappings")));
    }
    items(map)?.iter().map(|key| Ok((text(key)?, map.get_item(key)?))).collect()
}

fn combine(arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let arguments = Vec::from_iter(arguments.iter().map(|argument| Value::clone(argument)));
    let (terms, options): (&[Value], Kwargs) = from_args(&arguments)?;
    let is_recursive = options.get::<Option<Value>>("recursive")?.is_some_and(|it| it.is_true());
    let list_merge = options.get::<Option<&str>>("list_merge")?.unwrap_or("replace");
    options.assert_all_used()?;
    if !LIST_MERGES.contains(&list_merge) {
        return Err(invalid(format!("`list_merge` is one of {}", LIST_MERGES.join(", "))));
    }
    let mut maps = vec![];
    for term in terms {
        let is_list = matches!(term.kind(), ValueKind::Seq | ValueKind::Iterable);
        maps.extend(if is_list { items(term)? } else { vec![term.clone()] });
    }
    // Ansible starts from the last, which matters when lists are merged.
    let mut combined = Value::from_pairs(Vec::<(String, Value)>::new());
    for map in maps.iter().rev() {
        combined = merge(map, &combined, is_recursive, list_merge)?;
    }
    // A loop could otherwise double a list until memory runs out.
    if list_merge == "replace" { Ok(combined) } else { to_var(&combined).map(|_| combined) }
}

fn merge(earlier: &Value, later: &Value, is_recursive: bool, list_merge: &str) -> Result<Value, Error> {
    // As in Ansible, equal mappings do not have their lists doubled.
    if list_merge != "replace" && earlier == later {
        return Ok(later.clone());
    }
    let mut merged = entries(earlier, "combine")?;
    for (key, new) in entries(later, "combine")? {
        let value = match merged.get(&key).map(|old| (old, old.kind(), new.kind())) {
            Some((old, ValueKind::Map, ValueKind::Map)) if is_recursive => {
                merge(old, &new, true, list_merge)?
            }
            Some((old, ValueKind::Seq, ValueKind::Seq)) if list_merge != "replace" => {
                merge_lists(items(old)?, items(&new)?, list_merge).into()
            }
            _ => new,
        };
        merged.insert(key, value);
    }
    Ok(Value::from_pairs(merged))
}

fn merge_lists(mut old: Vec<Value>, new: Vec<Value>, list_merge: &str) -> Vec<Value> {
    if list_merge.ends_with("_rp") {
        let repeated = std::collections::BTreeSet::from_iter(new.iter().map(scalar));
        old.retain(|item| !repeated.contains(&scalar(item)));
    }
    match list_merge {
        "keep" => old,
        "append" | "append_rp" => [old, new].concat(),
        _ => [new, old].concat(),
    }
}

/// The names that an item gives its key and its value.
fn field_names(key: Option<String>, value: Option<String>, options: &Kwargs) -> Result<[String; 2], Error> {
    let (key, value) = (key.or(options.get("key_name")?), value.or(options.get("value_name")?));
    options.assert_all_used()?;
    Ok([key.unwrap_or_else(|| "key".into()), value.unwrap_or_else(|| "value".into())])
}

fn dict_to_items(
    map: &Value,
    key_name: Option<String>,
    value_name: Option<String>,
    options: Kwargs,
) -> Result<Vec<Value>, Error> {
    let [key_name, value_name] = field_names(key_name, value_name, &options)?;
    let item =
        |(key, value)| Value::from_pairs([(key_name.clone(), Value::from(key)), (value_name.clone(), value)]);
    Ok(entries(map, "dict2items")?.into_iter().map(item).collect())
}

fn items_to_dict(
    list: &Value,
    key_name: Option<String>,
    value_name: Option<String>,
    options: Kwargs,
) -> Result<Value, Error> {
    let [key_name, value_name] = field_names(key_name, value_name, &options)?;
    let field = |item: &Value, name: &str| {
        let found = item.get_attr(name)?;
        if found.is_undefined() {
            Err(invalid(format!("`items2dict` met an item with no `{name}`")))
        } else {
            Ok(found)
        }
    };
    let entry = |item: &Value| Ok((text(&field(item, &key_name)?)?, field(item, &value_name)?));
    items(list)?.iter().map(entry).collect::<Result<Vec<_>, Error>>().map(Value::from_pairs)
}

/// `container[key]`, and then each of `more` within that.
fn extract(key: &Value, container: &Value, more: Option<Value>) -> Result<Value, Error> {
    let more = match more {
        Some(list) if list.kind() == ValueKind::Seq => items(&list)?,
        other => Vec::from_iter(other),
    };
    let within = |found: Value, key: &Value| {
        if found.is_undefined() { Ok(found) } else { found.get_item(&scalar(key)) }
    };
    more.iter().try_fold(container.get_item(&scalar(defined(key)?))?, within)
}
