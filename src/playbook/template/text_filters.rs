//! Ansible's filters for text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use minijinja::value::{Kwargs, Rest, Serde, ValueOrKwargs, from_args};
use minijinja::{Environment, Error, Value};
use regex::{Captures, Regex, RegexBuilder};

use super::value::{MAX_RESULT_BYTES, invalid, text, too_large};
use crate::playbook::sections::parse_size;

pub const NAMES: &str = "b64decode b64encode basename dirname from_json human_to_bytes regex_escape regex_findall \
    regex_replace regex_search";

pub fn add(environment: &mut Environment) {
    environment.add_filter("b64decode", |value: &Value| {
        let bytes = BASE64_STANDARD.decode(String::from_iter(text(value)?.split_whitespace())).ok();
        bytes
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .ok_or_else(|| invalid("this is not text in base64"))
    });
    environment.add_filter("b64encode", |value: &Value| text(value).map(|text| BASE64_STANDARD.encode(text)));
    environment.add_filter("basename", |path: &Value| {
        text(path).map(|path| path.rsplit('/').next().unwrap_or_default().to_owned())
    });
    environment.add_filter("dirname", dirname);
    environment.add_filter("from_json", |value: &Value| {
        let json = serde_json::from_str::<serde_json::Value>(&text(value)?);
        json.map(|json| Value::from(Serde(json))).map_err(|_| invalid("`from_json` takes text that is JSON"))
    });
    environment.add_filter("human_to_bytes", human_to_bytes);
    environment.add_filter("regex_escape", |value: &Value| text(value).map(|text| regex::escape(&text)));
    environment.add_filter("regex_findall", regex_findall);
    environment.add_filter("regex_replace", regex_replace);
    environment.add_filter("regex_search", regex_search);
}

fn dirname(path: &Value) -> Result<String, Error> {
    let path = text(path)?;
    let directory = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    Ok(Some(directory.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(directory).into())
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
    // A Jinja string has made control characters of `\b` and `\1`, which Ansible leaves to the pattern.
    let pattern =
        ('\u{1}'..='\u{7}').fold(pattern.replace('\u{8}', r"\b"), |pattern, c| pattern.replace(c, r"\1"));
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

/// The first match, or a list of those of its groups that `groups` names as `\\1` or `\\g<name>`.
fn regex_search(value: &Value, pattern: &str, groups: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let groups = Vec::from_iter(groups.iter().map(|group| Value::clone(group)));
    let (groups, options): (&[Value], Kwargs) = from_args(&groups)?;
    let regex = regex(pattern, &options)?;
    let text = (!value.is_none()).then(|| text(value)).transpose()?;
    let Some(found) = text.as_ref().and_then(|text| regex.captures(text)) else { return Ok(().into()) };
    let expand = |group: &Value| {
        let mut expanded = String::new();
        found.expand(&with_dollar_groups(&group.to_string()), &mut expanded);
        expanded
    };
    Ok(if groups.is_empty() { found[0].into() } else { groups.iter().map(expand).collect() })
}

/// As in Python, each match gives its text, its one group, or a list of its groups.
fn regex_findall(value: &Value, pattern: &str, options: Kwargs) -> Result<Vec<Value>, Error> {
    let (regex, text) = (regex(pattern, &options)?, text(value)?);
    let parts = |found: Captures| {
        let mut groups = found.iter().skip(1).map(|group| Value::from(group.map_or("", |it| it.as_str())));
        match found.len() {
            1 | 2 => groups.next().unwrap_or_else(|| found[0].into()),
            _ => groups.collect(),
        }
    };
    Ok(regex.captures_iter(&text).map(parts).collect())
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
