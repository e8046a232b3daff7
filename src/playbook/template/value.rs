//! Converts between variables and the values that templates compute with.

use std::fmt;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Error, ErrorKind, Value};

use super::fleet::MemberList;
use crate::base::yaml::Var;

const MAX_DEPTH: usize = 32;
/// About how many bytes one template's result may take.
pub const MAX_RESULT_BYTES: usize = 1 << 20;

/// The value of `omit`. The key or the item that has it is left out.
pub static OMIT: LazyLock<Value> = LazyLock::new(|| Value::from_object(Omit));

#[derive(Debug)]
struct Omit;

impl Object for Omit {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

fn is_omit(value: &Value) -> bool {
    value.downcast_object_ref::<Omit>().is_some()
}

/// A value that would print differently from how it was written: `off`, `0x10`, `6.10`, `1,2`.
#[derive(Debug)]
struct Spelled {
    value: Value,
    var: Var,
}

impl Object for Spelled {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.value.kind() == ValueKind::Seq { ObjectRepr::Seq } else { ObjectRepr::Plain }
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.value.as_object()?.get_value(key)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.value.len().map_or(Enumerator::NonEnumerable, Enumerator::Seq)
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.value.is_true()
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(spelling(&self.var).unwrap_or_default())
    }
}

/// A scalar variable's text.
pub fn spelling(var: &Var) -> Option<&str> {
    match var {
        Var::Bool { spelling, .. }
        | Var::Integer { spelling, .. }
        | Var::Float { spelling, .. }
        | Var::Numbers { spelling, .. } => Some(spelling),
        Var::Text(text) | Var::Literal(text) | Var::Template { source: text, .. } => Some(text),
        Var::Secret(value) => spelling(value),
        Var::Null | Var::Omitted | Var::Vault(_) | Var::List(_) | Var::Map(_) => None,
    }
}

pub fn spelled(value: Value, var: &Var) -> Value {
    if value.is_integer() && spelling(var) == Some(&value.to_string()) {
        return value;
    }
    Value::from_object(Spelled { value, var: var.clone() })
}

/// The value without its spelling.
pub fn scalar(value: &Value) -> Value {
    value.downcast_object_ref::<Spelled>().map_or(value, |spelled| &spelled.value).clone()
}

/// The value, or a list's items, without their spelling.
pub fn typed(value: &Value) -> Value {
    match value.try_iter() {
        _ if value.downcast_object_ref::<MemberList>().is_some() => value.clone(),
        Ok(items) if value.kind() == ValueKind::Seq && !value.is_tuple() => {
            items.map(|item| scalar(&item)).collect()
        }
        Ok(items) if value.is_tuple() => {
            minijinja::value::Tuple::from(items.map(|item| scalar(&item)).collect::<Vec<_>>()).into()
        }
        _ => scalar(value),
    }
}

/// Converts a value for comparison with `other`, or with its items. A fact that is text, such as a kernel
/// option's value, becomes a number if `other` is one.
pub fn beside(value: &Value, other: &Value) -> Result<Value, Error> {
    let Some(text) = value.as_str().filter(|_| value.is_safe()) else { return Ok(typed(value)) };
    let other = typed(other);
    let others = if other.kind() == ValueKind::Seq { other.try_iter()?.collect() } else { vec![other] };
    if others.iter().any(|other| other.is_number() && !other.is_integer()) {
        return Err(invalid("put the version in quotes: as a number, 6.10 is 6.1"));
    }
    let as_number = !others.contains(value) && others.iter().any(Value::is_integer);
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16));
    Ok(number.ok().filter(|_| as_number).map_or_else(|| value.clone(), Value::from))
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.into())
}

/// Raises the error that names an undefined value.
pub fn defined(value: &Value) -> Result<&Value, Error> {
    if value.is_undefined() { value.get_attr("").map(|_| value) } else { Ok(value) }
}

/// A value as it is printed. None has no text: the word `None` must never reach a kernel.
pub fn text(value: &Value) -> Result<String, Error> {
    match defined(value)?.kind() {
        _ if value.downcast_object_ref::<Spelled>().is_some() => Ok(value.to_string()),
        _ if is_omit(value) => Err(invalid("`omit` cannot be part of text: it must be the whole value")),
        ValueKind::None => {
            Err(invalid("a value is none, so it cannot be part of text; try `| default('', true)`"))
        }
        ValueKind::Bool => Ok(value.is_true().to_string()),
        ValueKind::Seq | ValueKind::Iterable => {
            Err(invalid("a list cannot be part of text; try `| join(' ')`"))
        }
        ValueKind::Map => Err(invalid("a mapping cannot be part of text")),
        _ => Ok(value.to_string()),
    }
}

/// A template's result, with no template left in it.
pub fn to_var(value: &Value) -> Result<Var, Error> {
    convert(value, 0, &mut 0)
}

fn convert(value: &Value, depth: usize, bytes: &mut usize) -> Result<Var, Error> {
    *bytes += size_of::<Var>() + value.as_str().map_or(0, str::len);
    if depth > MAX_DEPTH || *bytes > MAX_RESULT_BYTES {
        return Err(too_large());
    }
    if let Some(spelled) = value.downcast_object_ref::<Spelled>() {
        return Ok(spelled.var.clone());
    }
    Ok(match defined(value)?.kind() {
        _ if is_omit(value) => Var::Omitted,
        ValueKind::None => Var::Null,
        ValueKind::Bool => Var::Bool { value: value.is_true(), spelling: text(value)?.into() },
        ValueKind::Number if value.is_integer() => {
            Var::Integer { value: value.clone().try_into()?, spelling: text(value)?.into() }
        }
        ValueKind::Number => Var::Float { value: value.clone().try_into()?, spelling: text(value)?.into() },
        ValueKind::Seq | ValueKind::Iterable => {
            let items = value.try_iter()?.checked().map(|item| convert(&item?, depth + 1, bytes));
            let mut items: Vec<_> = items.collect::<Result<_, _>>()?;
            items.retain(|item| *item != Var::Omitted);
            Var::List(Arc::new(items))
        }
        ValueKind::Map => {
            let entry = |key: Value| Ok((text(&key)?, convert(&value.get_item(&key)?, depth + 1, bytes)?));
            let mut entries: IndexMap<_, _> = value.try_iter()?.map(entry).collect::<Result<_, Error>>()?;
            entries.retain(|_, value| *value != Var::Omitted);
            Var::Map(Arc::new(entries))
        }
        _ => Var::Literal(text(value)?.into()),
    })
}

pub fn too_large() -> Error {
    invalid(format!(
        "a template's result is past the limit of {} MiB or {MAX_DEPTH} levels",
        MAX_RESULT_BYTES >> 20
    ))
}
