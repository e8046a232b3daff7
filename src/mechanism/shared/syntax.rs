//! The one way to compare values, for a host and for two lines of a playbook. The kernel rarely echoes a value
//! as it was written.

use std::collections::BTreeSet;

use super::desired_value::DesiredValue;
use crate::base::cpu_set::CpuSet;
use crate::base::kernel_value::{integer, integers, ranges, switch};

/// What the kernel prints for a string that is not set.
pub const NULL: &str = "(null)";

/// How the kernel reads a knob's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueSyntax {
    /// A number, a switch, a list or a word, whichever the value looks like.
    Scalar,
    /// A sysctl's numbers. A short write leaves the remaining ones as they are.
    Numbers,
    /// Text, even where it is all digits.
    Text,
    /// CPUs or ports: `1,2,3` reads back as `1-3`.
    List,
    /// A hexadecimal mask of CPUs.
    CpuMask,
    /// A mask of features. `y` turns all of them on, and reads back as a number.
    FeatureMask,
    /// The state of SMT. `off` is also met by a machine that has one thread for each core.
    SmtState,
    /// Names in any order.
    Words,
    /// A name and its number, as in `802.3ad 4`. Either sets it.
    NameAndNumber,
    /// An I/O scheduler. `deadline` is an alias of `mq-deadline`.
    Scheduler,
}

impl ValueSyntax {
    /// Whether `value` is as wanted.
    pub fn accepts(self, wanted: &DesiredValue, value: &str) -> bool {
        match wanted {
            DesiredValue::Exactly(wanted) => self.same(wanted, value),
            DesiredValue::FirstOf(choices) => choices.iter().any(|choice| self.same(choice, value)),
            DesiredValue::Between { .. } => wanted.nearest(value).is_some_and(|near| self.same(&near, value)),
        }
    }

    /// Whether no value satisfies both.
    pub fn excludes(self, a: &DesiredValue, b: &DesiredValue) -> bool {
        use DesiredValue::{Between, Exactly, FirstOf};
        let above = |lows: &[i64], highs: &[i64]| lows.iter().zip(highs).any(|(low, high)| low > high);
        match (a, b) {
            (FirstOf(_), _) | (_, FirstOf(_)) => a != b,
            (Exactly(a), Exactly(b)) => !(self.same(a, b) && self.same(b, a)),
            (Exactly(text), Between { at_least, at_most })
            | (Between { at_least, at_most }, Exactly(text)) => {
                let number = |word| integer(word).or(switch(word).map(i128::from))?.try_into().ok();
                let numbers: Option<Vec<i64>> = text.split_whitespace().map(number).collect();
                numbers.is_none_or(|numbers| above(at_least, &numbers) || above(&numbers, at_most))
            }
            (Between { at_least, at_most }, Between { at_least: least, at_most: most }) => {
                above(at_least, most) || above(least, at_most)
            }
        }
    }

    fn same(self, wanted: &str, value: &str) -> bool {
        let is_unset = |text: &str| ["", NULL].contains(&text);
        if wanted == value
            || wanted.split_whitespace().eq(value.split_whitespace())
            || (is_unset(wanted) && is_unset(value))
        {
            return true;
        }
        match self {
            Self::Text => false,
            Self::Words => {
                BTreeSet::from_iter(wanted.split_whitespace())
                    == BTreeSet::from_iter(value.split_whitespace())
            }
            Self::NameAndNumber => value.split_whitespace().any(|word| word == wanted),
            Self::Scheduler => [wanted, value].iter().all(|name| ["deadline", "mq-deadline"].contains(name)),
            Self::List => parse_alike(ranges, wanted, value),
            Self::CpuMask => parse_alike(CpuSet::from_mask, wanted, value),
            Self::SmtState => wanted == "off" && ["forceoff", "notsupported"].contains(&value),
            Self::Numbers => match (integers(wanted), integers(value)) {
                (Some(wanted), Some(value)) => value.starts_with(&wanted),
                _ => Self::Scalar.same(wanted, value),
            },
            Self::FeatureMask => match switch_word(wanted) {
                Some(is_on) => is_on == switch(value).unwrap_or(integer(value) != Some(0)),
                None => Self::Scalar.same(wanted, value),
            },
            Self::Scalar => {
                // Some files read `010` as ten, and others as eight.
                let readings = [integer(wanted), wanted.parse().ok()];
                integer(value).is_some_and(|value| readings.contains(&Some(value)))
                    || parse_alike(switch, wanted, value)
                    || parse_alike(ranges, wanted, value)
            }
        }
    }

    /// The number to write instead, if `wanted` is a word like `on` and the file holds a number. The two mean the
    /// same, but the kernel would refuse the word, at the latest when it boots.
    pub fn number_for_word(self, wanted: &str, value: &str) -> Option<u8> {
        let takes_number = matches!(self, Self::Scalar | Self::Numbers) && integer(value).is_some();
        switch_word(wanted).filter(|_| takes_number).map(u8::from)
    }
}

fn parse_alike<T: PartialEq>(parse: fn(&str) -> Option<T>, a: &str, b: &str) -> bool {
    parse(a).is_some_and(|a| Some(a) == parse(b))
}

fn switch_word(word: &str) -> Option<bool> {
    switch(word).filter(|_| integer(word).is_none())
}

/// The value in a file's text: `always [madvise] never` holds `madvise`.
pub fn current(text: &str) -> String {
    let chosen = text.split_whitespace().find_map(unbracket).filter(|_| choices(text).is_some());
    chosen.map_or_else(|| text.trim().replace('\t', " "), Into::into)
}

/// The choices that a file like `always [madvise] never` lists. Free text, such as a core_pattern, may hold
/// brackets too, and lists none.
pub fn choices(text: &str) -> Option<Vec<&str>> {
    let words = text.split_whitespace();
    words.clone().find_map(unbracket)?;
    let choices: Vec<_> = words.map(|word| unbracket(word).unwrap_or(word)).collect();
    let is_name = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.:".contains(c));
    choices.iter().all(is_name).then_some(choices)
}

fn unbracket(word: &str) -> Option<&str> {
    word.strip_prefix('[')?.strip_suffix(']')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_exclude_each_other_only_if_nothing_satisfies_both() {
        let exactly = |text: &str| DesiredValue::Exactly(text.into());
        let within =
            |low: &[i64], high: &[i64]| DesiredValue::Between { at_least: low.into(), at_most: high.into() };
        for (syntax, a, b, expected) in [
            (ValueSyntax::Numbers, exactly("1 2"), exactly("1\t2"), false),
            (ValueSyntax::Numbers, exactly("1 2"), exactly("1"), true),
            (ValueSyntax::Numbers, exactly("0x10"), exactly("16"), false),
            (ValueSyntax::Numbers, exactly("010"), exactly("10"), true),
            (ValueSyntax::Numbers, exactly("5"), within(&[5], &[]), false),
            (ValueSyntax::Numbers, exactly("1 4"), within(&[1, 5], &[]), true),
            (ValueSyntax::Numbers, within(&[5], &[]), within(&[9], &[]), false),
            (ValueSyntax::Numbers, within(&[5], &[]), within(&[], &[4]), true),
            (ValueSyntax::List, exactly("80,81,82"), exactly("80-82"), false),
            (ValueSyntax::Scalar, exactly("yes"), exactly("Y"), false),
            (ValueSyntax::CpuMask, exactly("f0"), exactly("0,000000f0"), false),
            (ValueSyntax::FeatureMask, exactly("y"), exactly("n"), true),
            (ValueSyntax::Text, exactly("010"), exactly("8"), true),
        ] {
            assert_eq!(
                (syntax.excludes(&a, &b), syntax.excludes(&b, &a)),
                (expected, expected),
                "{a:?} {b:?}"
            );
        }
    }
}
