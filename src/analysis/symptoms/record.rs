//! The values that symptoms read. One that is missing is an error, which says why when an expression reaches it.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object};
use minijinja::{Error, ErrorKind, Value};

/// Why there is no value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// The host has no such thing, so it cannot have a symptom of it.
    Absent(String),
    Unread(String),
}

/// No symptom includes a template, so this kind of error is free to stand for an absent value.
const ABSENT: ErrorKind = ErrorKind::TemplateNotFound;
const UNREAD: ErrorKind = ErrorKind::BadInclude;

impl Gap {
    pub fn into_reason(self) -> String {
        let (Self::Absent(why) | Self::Unread(why)) = self;
        why
    }

    /// The gap that an expression reached, or else what is wrong with the expression at `place`.
    pub fn of_error(error: &Error, place: &impl std::fmt::Display) -> Self {
        let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
        match error.kind() {
            ABSENT => Self::Absent(detail),
            UNREAD => Self::Unread(detail),
            _ => Self::Unread(format!("{place}: {detail}")),
        }
    }
}

impl From<Gap> for Value {
    fn from(gap: Gap) -> Self {
        match gap {
            Gap::Absent(why) => Error::new(ABSENT, why).into(),
            Gap::Unread(why) => Error::new(UNREAD, why).into(),
        }
    }
}

/// Named counters and levels.
#[derive(Clone, Debug, Default)]
pub struct CounterRecord {
    pub fields: BTreeMap<String, Value>,
    /// What is said before the name of a field that is not here.
    pub lacks: String,
}

impl CounterRecord {
    pub fn from_source(source: &str) -> Self {
        Self { fields: BTreeMap::new(), lacks: format!("{source} has no") }
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.into(), value.into());
        self
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.fields.get(name).and_then(|value| u64::try_from(value.clone()).ok())
    }
}

impl Object for CounterRecord {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let found = key.as_str().and_then(|name| self.fields.get(name)).cloned();
        Some(found.unwrap_or_else(|| Gap::Unread(format!("{} {key}", self.lacks)).into()))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.fields.keys().map(Value::from).collect())
    }
}

/// How far a counter rose. One that fell was reset, so its rise is not known.
pub fn rise(what: &str, start: u64, end: u64) -> Value {
    end.checked_sub(start)
        .map_or_else(|| Gap::Unread(format!("{what} was reset during the sample")).into(), Value::from)
}
