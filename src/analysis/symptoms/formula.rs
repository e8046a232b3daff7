//! The Jinja expressions and texts of a symptom, and the filters that only they have.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use minijinja::{Environment, Error, Expression, Template, Value};

use super::record::Gap;
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::yaml::Node;
use crate::playbook::strict_engine;

/// The engine compiles by recursion, so a long formula could overflow the stack.
const MOST_BYTES: usize = 500;

static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = strict_engine();
    engine.add_filter("rate", rate);
    engine.add_filter("percent", |part: f64, whole: Option<f64>| match whole.unwrap_or(1.0) {
        0.0 => "all".to_owned(),
        whole => format!("{}%", rounded(100.0 * part / whole)),
    });
    engine.add_filter("bytes", bytes);
    engine.add_function("grow", grow);
    engine
});

/// Three significant digits or more, and no exponent.
fn rounded(number: f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().position(|least| number.abs() >= *least).unwrap_or(3);
    let text = format!("{number:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

/// `8.33/s`
fn rate(count: f64, seconds: f64) -> String {
    format!("{}/s", rounded(count / seconds))
}

/// `208 KiB`
fn bytes(size: f64) -> String {
    let units = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    let (unit, scale) = units.into_iter().find(|(_, scale)| size >= f64::from(*scale)).unwrap_or(("B", 1));
    format!("{} {unit}", rounded(size / f64::from(scale)))
}

/// The next size for a limit: a power of two that is at least `needed` and twice `live`, up to `bound`. It is never
/// below `live`.
fn grow(live: f64, needed: f64, bound: f64) -> u64 {
    let wanted = (needed.max(2.0 * live).ceil() as u64).checked_next_power_of_two().unwrap_or(u64::MAX);
    wanted.min(bound as u64).max(live as u64)
}

/// What a formula can read.
pub type FormulaNames = BTreeMap<String, Value>;

enum FormulaCode {
    Expression(Expression<'static, 'static>),
    Text(Template<'static, 'static>),
}

/// A compiled expression, or a text with `{{ expressions }}`.
pub struct Formula {
    code: FormulaCode,
    origin: Origin,
    reads: HashSet<String>,
}

impl Formula {
    pub fn expression(node: &Node, known: &[&str]) -> Result<Self, Diagnostic> {
        Self::new(node, known, |source| ENGINE.compile_expression(source).map(FormulaCode::Expression))
    }

    pub fn text(node: &Node, known: &[&str]) -> Result<Self, Diagnostic> {
        Self::new(node, known, |source| ENGINE.template_from_str(source).map(FormulaCode::Text))
    }

    fn new(
        node: &Node,
        known: &[&str],
        compile: fn(&'static str) -> Result<FormulaCode, Error>,
    ) -> Result<Self, Diagnostic> {
        let error = |message: String| Diagnostic::error(message).at(&node.origin);
        let source =
            node.text().filter(|_| !node.is_null()).ok_or_else(|| error("this must be one value".into()))?;
        if source.len() > MOST_BYTES {
            return Err(error(format!("this is longer than the limit of {MOST_BYTES} bytes")));
        }
        // Symptoms are loaded once, and used until the program ends.
        let code = compile(String::from(source).leak()).map_err(|why| {
            error(format!("invalid expression: {}", why.detail().unwrap_or("syntax error")))
        })?;
        let reads = match &code {
            FormulaCode::Expression(expression) => expression.undeclared_variables(false),
            FormulaCode::Text(template) => template.undeclared_variables(false),
        };
        let is_known =
            |name: &str| known.contains(&name) || ENGINE.globals().any(|(global, _)| global == name);
        match reads.iter().filter(|name| !is_known(name)).min() {
            Some(name) => {
                Err(error(format!("there is no `{name}` here")).suggest(name, known.iter().copied()))
            }
            None => Ok(Self { code, origin: node.origin.clone(), reads }),
        }
    }

    pub fn reads(&self, name: &str) -> bool {
        self.reads.contains(name)
    }

    pub fn value(&self, names: &FormulaNames) -> Result<Value, Gap> {
        let read = self.reads.iter().filter_map(|name| Some((name.clone(), names.get(name)?.clone())));
        let root = Value::from(FormulaNames::from_iter(read));
        let value = match &self.code {
            FormulaCode::Expression(expression) => expression.eval(root),
            FormulaCode::Text(template) => template.render(root).map(Value::from),
        };
        match value.map_err(|error| Gap::of_error(&error, &self.origin))? {
            value if value.is_undefined() => {
                Err(Gap::Unread(format!("{}: the value is undefined", self.origin)))
            }
            value => Ok(value),
        }
    }
}

/// Whether every condition holds. They are tried in order, so one may guard the next.
pub fn all_hold(conditions: &[Formula], names: &FormulaNames) -> Result<bool, Gap> {
    for condition in conditions {
        if !condition.value(names)?.is_true() {
            return Ok(false);
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_grows_to_a_power_of_two_within_its_bound_and_never_shrinks() {
        assert_eq!(grow(128.0, 0.0, 65535.0), 256);
        assert_eq!(grow(128.0, 3000.0, 65535.0), 4096);
        assert_eq!(grow(128.0, 1e300, 65535.0), 65535);
        assert_eq!(grow(100_000.0, 0.0, 65535.0), 100_000);
    }

    #[test]
    fn figures_are_short() {
        assert_eq!(
            [25.0, 300.0, 1e7, 0.0].map(|count| rate(count, 3.0)),
            ["8.33/s", "100/s", "3333333/s", "0/s"]
        );
        assert_eq!([212_992.0, 100.0, 6_291_456.0].map(bytes), ["208 KiB", "100 B", "6 MiB"]);
    }
}
