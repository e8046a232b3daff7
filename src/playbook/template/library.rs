//! The template environment: its operators, tests and functions.

use std::cmp::Ordering;
use std::sync::LazyLock;

use minijinja::value::{Kwargs, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value};

use super::engine::{PLAIN, strict};
use super::fleet::{MemberList, MemberSet};
use super::text_filters::{self, regex};
use super::value::{beside, defined, invalid, scalar, text, to_var, typed};
use super::{cpu_filters, filters, mapping_filters};
use crate::script::shell;

/// The name of a template whose printed values are marked.
pub const MARKED: &str = "marked";
/// A variable that is true in a hook. No template can name it.
pub const IN_HOOK: &str = "in a hook";
pub const VALUE_MARK: char = '\0';

/// The engine's own filters that pass values through.
const PLAIN_FILTERS: &str = "attr batch chain count d default dictsort first format groupby items last length \
    list map reject rejectattr reverse select selectattr slice unique zip";
/// The engine's filters that take text. They are wrapped, because they would turn none or a list into text.
const TEXT_FILTERS: &str = "capitalize indent lines lower replace split title trim upper";
/// The engine's filters that need a value's type and not its spelling.
const TYPED_FILTERS: &str = "abs float int max min round sort sum";
const TEXT_TESTS: &str =
    "defined endingwith iterable lower mapping none sequence startingwith string undefined upper";
const TYPED_TESTS: &str =
    "boolean divisibleby eq equalto == even false float in integer ne != number odd sameas true";
const ORDER_TESTS: &str = "lt lessthan < le <= gt greaterthan > ge >=";
const OUR_TESTS: &str = "contains falsy match regex search subset superset truthy version version_compare";

pub fn filter_names() -> Vec<&'static str> {
    sorted_words(&[
        PLAIN_FILTERS,
        TEXT_FILTERS,
        TYPED_FILTERS,
        cpu_filters::NAMES,
        filters::NAMES,
        mapping_filters::NAMES,
        text_filters::NAMES,
    ])
}

pub fn test_names() -> Vec<&'static str> {
    sorted_words(&[TEXT_TESTS, TYPED_TESTS, ORDER_TESTS, OUR_TESTS])
}

fn sorted_words(lists: &[&'static str]) -> Vec<&'static str> {
    let mut words: Vec<_> = lists.iter().flat_map(|list| list.split_whitespace()).collect();
    words.sort_unstable();
    words.retain(|word| word.starts_with(char::is_alphabetic));
    words
}

pub static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = strict();
    environment.set_formatter(|output, state, value| {
        // Only the missing `else` of an `if` gets here undefined.
        let text = if value.is_undefined() { String::new() } else { text(value)? };
        match state.name() {
            MARKED if text.contains(VALUE_MARK) => {
                Err(invalid("a command cannot hold captured text or a NUL"))
            }
            MARKED => Ok(write!(output, "{VALUE_MARK}{text}{VALUE_MARK}")?),
            _ => Ok(output.write_str(&text)?),
        }
    });
    environment.set_unknown_method_callback(python_method);
    environment.add_function("lookup", lookup);
    add_operators(&mut environment);
    add_tests(&mut environment);
    environment.add_filter("quote", quote);
    cpu_filters::add(&mut environment);
    filters::add(&mut environment);
    mapping_filters::add(&mut environment);
    text_filters::add(&mut environment);
    for name in TYPED_FILTERS.split_whitespace() {
        environment
            .add_filter(name, move |arguments| PLAIN.empty_state().apply_filter(name, &all_typed(arguments)));
    }
    for name in TEXT_FILTERS.split_whitespace() {
        environment.add_filter(name, move |value: &Value, rest: Rest<ValueOrKwargs>| {
            if value.is_none() {
                return Ok(value.clone());
            }
            let arguments =
                [text(value)?.into()].into_iter().chain(rest.iter().map(|other| Value::clone(other)));
            PLAIN.empty_state().apply_filter(name, &Vec::from_iter(arguments))
        });
    }
    environment
});

fn all_typed(arguments: Rest<ValueOrKwargs>) -> Vec<Value> {
    arguments.iter().map(|argument| typed(argument)).collect()
}

/// The filters that `patch` puts around operators.
fn add_operators(environment: &mut Environment) {
    environment.add_filter("_scalar", |value: &Value| defined(value).map(scalar));
    environment.add_filter("_compared", compared);
    // For a chain such as `a < b < c`. The engine does not pass the operator, so refuse any two texts that
    // order differently as numbers.
    environment.add_filter("_chained", |left: &Value, right: &Value| {
        if left.as_str().and(right.as_str()).is_some() {
            order(left, right, "<")?;
        }
        compared(left, right)
    });
    environment.add_filter("_text", text);
    // As in Ansible, `default` and `is defined` cover the members of what is undefined.
    environment.add_filter("_parent", |value: Value| {
        if value.is_undefined() { Value::from_pairs(Vec::<(String, Value)>::new()) } else { value }
    });
    // `flag | string == 'True'` asks for the truth of `flag`, however that is spelt.
    environment.add_filter("_python_boolean", |value: Value| match scalar(&value) {
        plain if plain.kind() == ValueKind::Bool => {
            Value::from(if plain.is_true() { "True" } else { "False" })
        }
        _ => value,
    });
    // Limit what is stored in a namespace. A loop could otherwise nest a value until freeing it overflows the
    // stack.
    environment.add_filter("_bounded", |value: Value| to_var(&value).map(|_| value));
    environment.add_filter("_order", order);
    environment.add_filter("_container", |value: &Value| match value.downcast_object_ref() {
        Some(MemberList(hosts)) => Value::from_object(MemberSet(hosts.clone())),
        None if value.is_none() => Value::from(Vec::<Value>::new()),
        None => typed(value),
    });
    environment.add_filter("_member", |map: &Value, key: &Value| {
        if map.is_none() { Ok(map.clone()) } else { map.get_item(defined(key)?) }
    });
    environment.add_filter("_defined", |state: &mut State, value: Value| {
        if value.is_undefined() { state.format(value).map(Value::from) } else { Ok(value) }
    });
}

/// Both operands of a comparison, converted. The right one comes first, because unpacking leaves the first
/// item on top of the stack.
fn compared(left: &Value, right: &Value) -> Result<Vec<Value>, Error> {
    Ok(vec![beside(defined(right)?, left)?, beside(defined(left)?, right)?])
}

fn add_tests(environment: &mut Environment) {
    for name in TYPED_TESTS.split_whitespace() {
        environment.add_test(name, move |arguments| {
            let mut arguments = all_typed(arguments);
            if let [value, other] = &mut arguments[..] {
                *value = beside(value, other)?;
            }
            PLAIN.empty_state().perform_test(name, &arguments)
        });
    }
    for name in ORDER_TESTS.split_whitespace() {
        environment.add_test(name, move |left: &Value, right: &Value| order(left, right, name));
    }
    for (name, anchor) in [("match", r"\A"), ("search", ""), ("regex", "")] {
        environment.add_test(
            name,
            move |value: &Value, pattern: &str, options: Kwargs| -> Result<bool, Error> {
                let regex = regex(&format!("{anchor}(?:{pattern})"), &options)?;
                Ok(!value.is_none() && regex.is_match(&text(value)?))
            },
        );
    }
    environment.add_test("version", version);
    environment.add_test("version_compare", version);
    environment.add_test("truthy", |value: &Value| defined(value).map(Value::is_true));
    environment.add_test("falsy", |value: &Value| defined(value).map(|value| !value.is_true()));
    environment.add_test("contains", |list: &Value, item: &Value| -> Result<bool, Error> {
        Ok(!list.is_none() && PLAIN.empty_state().perform_test("in", &[typed(item), typed(list)])?)
    });
    environment
        .add_test("subset", |part: &Value, whole: &Value| Ok(filters::sift(part, whole, false)?.is_empty()));
    environment.add_test("superset", |whole: &Value, part: &Value| {
        Ok(filters::sift(part, whole, false)?.is_empty())
    });
}

fn satisfies(ordering: Ordering, operator: &str) -> Result<bool, Error> {
    match operator {
        "<" | "lt" | "lessthan" => Ok(ordering.is_lt()),
        "<=" | "le" => Ok(ordering.is_le()),
        ">" | "gt" | "greaterthan" => Ok(ordering.is_gt()),
        ">=" | "ge" => Ok(ordering.is_ge()),
        "==" | "=" | "eq" => Ok(ordering.is_eq()),
        "!=" | "<>" | "ne" => Ok(ordering.is_ne()),
        _ => Err(invalid(format!("`{operator}` is not one of <, <=, >, >=, == and !="))),
    }
}

/// Evaluates `<`, `<=`, `>` or `>=`. Any comparison with none is false. Values of different types are an
/// error, where the engine would order them by type.
fn order(left: &Value, right: &Value, operator: &str) -> Result<bool, Error> {
    let (left, right) = (beside(defined(left)?, right)?, beside(defined(right)?, left)?);
    if left.is_none() || right.is_none() {
        return Ok(false);
    }
    if left.kind() != right.kind() {
        let (left, right) = (left.kind(), right.kind());
        return Err(invalid(format!(
            "cannot compare a {left} with a {right}; try `| int` or `is version(...)`"
        )));
    }
    let holds = satisfies(left.cmp(&right), operator)?;
    if let (Some(left), Some(right)) = (left.as_str(), right.as_str())
        && [left, right].iter().all(|text| text.starts_with(|c: char| c.is_ascii_digit()))
        && satisfies(version_parts(left).cmp(&version_parts(right)), operator)? != holds
    {
        return Err(invalid("these compare differently as text and as numbers; try `is version(...)`"));
    }
    Ok(holds)
}

fn version(value: &Value, other: &Value, operator: Option<&str>, options: Kwargs) -> Result<bool, Error> {
    if other.is_number() && !other.is_integer() {
        return Err(invalid("put the version in quotes: as a number, 6.10 is 6.1"));
    }
    let operator = operator.or(options.get("operator")?).unwrap_or("==");
    options.assert_all_used()?;
    if value.is_none() || other.is_none() {
        return satisfies(Ordering::Equal, operator).map(|_| false);
    }
    satisfies(version_parts(&text(value)?).cmp(&version_parts(&text(other)?)), operator)
}

/// Splits a version into runs of digits and runs of letters. A number is given as its length and its digits,
/// so that it sorts by value.
fn version_parts(version: &str) -> Vec<(Option<usize>, &[u8])> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let runs = version.as_bytes().chunk_by(|a, b| class(a) == class(b));
    runs.filter_map(|run| match run.first().map(class)? {
        (true, _) => {
            let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            Some((Some(digits.len()), digits))
        }
        (_, is_word) => is_word.then_some((None, run)),
    })
    .collect()
}

/// Changes nothing in a hook, which quotes every value already.
fn quote(state: &State, value: &Value) -> Result<String, Error> {
    let text = text(value)?;
    Ok(if state.lookup(IN_HOOK).is_some_and(|flag| flag.is_true()) {
        text
    } else {
        shell::quote(&text).into()
    })
}

fn lookup(plugin: &str, name: &str, options: Kwargs) -> Result<Value, Error> {
    if !matches!(plugin, "env" | "ansible.builtin.env") {
        return Err(invalid(format!("there is no lookup `{plugin}`; only `env` is supported")));
    }
    let default: Option<Value> = options.get("default")?;
    options.assert_all_used()?;
    Ok(std::env::var(name).map_or_else(|_| default.unwrap_or_else(|| "".into()), Value::from))
}

/// The methods of Python's strings and dictionaries that Ansible's users call.
fn python_method(
    state: &mut State,
    value: &Value,
    method: &str,
    arguments: &[Value],
) -> Result<Value, Error> {
    let mut filter = |name| state.apply_filter(name, &[std::slice::from_ref(value), arguments].concat());
    match (value.kind(), method, arguments) {
        (ValueKind::None, "startswith" | "endswith", _) => Ok(false.into()),
        (ValueKind::None, "get", _) => Ok(value.clone()),
        (ValueKind::String, "startswith" | "endswith", [ends]) => {
            let ends =
                if ends.kind() == ValueKind::Seq { ends.try_iter()?.collect() } else { vec![ends.clone()] };
            let (whole, ends) = (text(value)?, ends.iter().map(text).collect::<Result<Vec<_>, _>>()?);
            let test = |end: &String| {
                if method == "startswith" { whole.starts_with(end) } else { whole.ends_with(end) }
            };
            Ok(ends.iter().any(test).into())
        }
        (ValueKind::String, "lower" | "upper" | "replace" | "split", _) | (ValueKind::Map, "items", _) => {
            filter(method)
        }
        (ValueKind::String, "strip", _) => filter("trim"),
        (ValueKind::String, "join", [list]) => state.apply_filter("join", &[list.clone(), value.clone()]),
        (ValueKind::Seq, "index", [item]) => {
            let index = match value.downcast_object_ref() {
                Some(MemberList(hosts)) => item.as_str().and_then(|name| hosts.get_index_of(name)),
                None => value.try_iter()?.position(|other| scalar(&other) == scalar(item)),
            };
            index.map(Value::from).ok_or_else(|| invalid("`index` did not find this item in the list"))
        }
        (ValueKind::Map, "keys", _) => filter("list"),
        (ValueKind::Map, "values", _) => value.try_iter()?.map(|key| value.get_item(&key)).collect(),
        (ValueKind::Map | ValueKind::Iterable, "get", [key, default @ ..]) => {
            let found = Some(value.get_item(key)?).filter(|found| !found.is_undefined());
            Ok(found.or(default.first().cloned()).into())
        }
        _ => Err(ErrorKind::UnknownMethod.into()),
    }
}
