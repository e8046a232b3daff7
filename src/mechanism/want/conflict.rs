//! When two settings cannot both hold, on any host.

use super::{DesiredValue, Setting};

/// True if both have the same selector and key, and no value satisfies both.
pub fn disagree(a: &Setting, b: &Setting) -> bool {
    use Setting::{Boot, File, Kconfig, Module, Nic, Steering, Sysctl};
    match (a, b) {
        (Sysctl { path, value }, Sysctl { path: other_path, value: other }) => {
            path == other_path && exclude(value, other)
        }
        (File(a), File(b)) => a.pattern == b.pattern && a.guards == b.guards && exclude(&a.value, &b.value),
        (Module { module, parameter, value }, Module { module: m, parameter: p, value: other }) => {
            module == m && parameter.replace('-', "_") == p.replace('-', "_") && !same(value, other)
        }
        (Nic(a), Nic(b)) => {
            a.key == b.key && a.group == b.group && a.selector == b.selector && a.value != b.value
        }
        (Steering(a), Steering(b)) => a.work == b.work && a.selector == b.selector && a.cpus != b.cpus,
        (Boot(a), Boot(b)) => a.conflicts_with(b),
        (Kconfig { option, value }, Kconfig { option: other_option, value: other }) => {
            option == other_option && value != other
        }
        _ => false,
    }
}

/// Settings with different subjects never disagree, so only those that share one need comparing.
pub fn subject(setting: &Setting) -> String {
    match setting {
        Setting::Sysctl { path, .. } => path.clone(),
        Setting::File(rule) => rule.pattern.clone(),
        Setting::Module { parameter, .. } => parameter.replace('-', "_"),
        Setting::Nic(rule) => rule.key.clone(),
        Setting::Steering(rule) => rule.work.key().into(),
        Setting::Boot(edit) => edit.key(),
        Setting::Kconfig { option, .. } => option.clone(),
    }
}

fn exclude(a: &DesiredValue, b: &DesiredValue) -> bool {
    let above = |lows: &[i64], highs: &[i64]| lows.iter().zip(highs).any(|(low, high)| low > high);
    match (a, b) {
        (DesiredValue::FirstOf(_), _) | (_, DesiredValue::FirstOf(_)) => a != b,
        (DesiredValue::Exactly(a), DesiredValue::Exactly(b)) => !same(a, b),
        (DesiredValue::Exactly(text), DesiredValue::Between { at_least, at_most })
        | (DesiredValue::Between { at_least, at_most }, DesiredValue::Exactly(text)) => {
            let numbers: Option<Vec<_>> = text.split_whitespace().map(number).collect();
            numbers.is_none_or(|numbers| above(at_least, &numbers) || above(&numbers, at_most))
        }
        (
            DesiredValue::Between { at_least, at_most },
            DesiredValue::Between { at_least: least, at_most: most },
        ) => above(at_least, most) || above(least, at_most),
    }
}

/// The same words, however they are spaced and however their numbers are spelled.
fn same(a: &str, b: &str) -> bool {
    let meaning = |word| number(word).ok_or(word);
    a.split_whitespace().map(meaning).eq(b.split_whitespace().map(meaning))
}

/// As the kernel reads a number or a switch.
fn number(word: &str) -> Option<i64> {
    match word.as_bytes() {
        b"Y" | b"y" | b"on" => Some(1),
        b"N" | b"n" | b"off" => Some(0),
        [b'0', b'x' | b'X', ..] => i64::from_str_radix(&word[2..], 16).ok(),
        [b'0', ..] => i64::from_str_radix(word, 8).ok(),
        _ => word.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_disagree_only_if_nothing_satisfies_both() {
        let exactly = |text: &str| DesiredValue::Exactly(text.into());
        let within =
            |low: &[i64], high: &[i64]| DesiredValue::Between { at_least: low.into(), at_most: high.into() };
        let sysctl = |path: &str, value| Setting::Sysctl { path: path.into(), value };
        let cases = [
            (exactly("1 2"), exactly("1\t2"), false),
            (exactly("0x10"), exactly("16"), false),
            (exactly("010"), exactly("10"), true),
            (exactly("5"), within(&[5], &[]), false),
            (exactly("1 4"), within(&[1, 5], &[]), true),
            (within(&[5], &[]), within(&[9], &[]), false),
            (within(&[5], &[]), within(&[], &[4]), true),
        ];
        for (a, b, expected) in cases {
            assert!(!disagree(&sysctl("vm/a", a.clone()), &sysctl("vm/b", b.clone())));
            let (a, b) = (sysctl("vm/a", a), sysctl("vm/a", b));
            assert_eq!((disagree(&a, &b), disagree(&b, &a)), (expected, expected), "{a:?} {b:?}");
        }
    }
}
