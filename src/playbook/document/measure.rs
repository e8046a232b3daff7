//! The keys under `measure`.

use super::rollout::{CommandText, Time};
use crate::base::diagnostic::Diagnostic;
use crate::base::yaml::Node;
use crate::playbook::benchmark::{Better, Parser};
use crate::playbook::sections::shape::{Count, Shape, TEMPLATE, Text, mapping, require, schema, spelled};

mapping! {
    /// The keys under `measure`.
    #[schemars(transform = require(&["command", "parse"]), transform = super::without_templates)]
    pub struct MeasureKeys {
        /// A shell command for the host, that runs the benchmark once. Values in its templates are quoted for
        /// you.
        command: CommandText,
        /// How to find the result in what the command prints.
        parse: Parse,
        /// Which results are the good ones. The default is `higher`.
        better: Direction,
        /// How many runs count on each side, from 2 to 100. Fewer than 4 are run as 4. The default is 5.
        rounds: Count,
        /// How many runs come first and do not count, also after each reboot. The default is 1.
        warmup: Count,
        /// How long one run may take. The default is 10m.
        timeout: Time,
    }
}

mapping! {
    /// The keys of a `parse` that gives a regex.
    #[schemars(transform = require(&["regex"]))]
    pub struct RegexKeys {
        /// A regular expression with one group, around the number. Its last match counts.
        regex: RegexPattern,
    }
}

/// The value of `regex`, compiled. Unlike in `Text`, spaces at its ends count.
pub struct RegexPattern(Result<Parser, Diagnostic>);

schema!(RegexPattern, |generator| Text::json_schema(generator));

impl Shape for RegexPattern {
    fn read(node: &Node) -> Option<Self> {
        let pattern = Text::read(node)?;
        Some(Self(Parser::regex(node.text()?.trim_end_matches('\n')).map_err(|why| pattern.error(why))))
    }
}

/// The value of `parse`: a known benchmark, or a regex.
pub struct Parse(pub Result<Parser, Diagnostic>);

schema!(Parse, |generator| {
    let mut schema = RegexKeys::json_schema(generator);
    schema.insert("pattern".into(), format!("^(?:uperf|pgbench|iperf3)$|{TEMPLATE}").into());
    schema.insert("errorMessage".into(), "expected uperf, pgbench, iperf3 or `{regex: PATTERN}`".into());
    schema
});

impl Shape for Parse {
    fn read(node: &Node) -> Option<Self> {
        match RegexKeys::read(node) {
            Some(keys) => Some(Self(keys.regex?.0)),
            None => Some(Self(Ok(Parser::named(node.text()?)?))),
        }
    }
}

/// The value of `better`.
pub struct Direction(pub Better);

schema!(Direction, |_| spelled("higher|lower", "higher or lower"));

impl Shape for Direction {
    fn read(node: &Node) -> Option<Self> {
        match node.text()? {
            "higher" => Some(Self(Better::Higher)),
            "lower" => Some(Self(Better::Lower)),
            _ => None,
        }
    }
}
