//! The value of a sysctl or a sysfs file: exact, or within bounds.

use super::Lowering;
use super::shape::{Shape, Text, mapping, schema};
use crate::base::diagnostic::{Diagnostic, Origin};
use crate::base::yaml::Node;
use crate::mechanism::DesiredValue;

mapping! {
    pub struct Bounds {
        /// The least that will do; a host with more keeps it. Give one number for each of the value's, with a
        /// unit if you like: `16MiB`.
        at_least: Text,
        /// The most that will do; a host with less keeps it. Written like `at_least`.
        at_most: Text,
    }
}

/// What a playbook gives a sysctl or a sysfs file: one value, or `at_least` and `at_most`.
pub enum ValueOrBounds {
    Exactly(Text),
    Within(Box<Bounds>),
}

schema!(ValueOrBounds, |generator| {
    let mut schema = Bounds::json_schema(generator);
    schema.remove("pattern");
    schema.insert("type".into(), vec!["string", "number", "boolean", "object"].into());
    schema.insert("minProperties".into(), 1.into());
    schema.insert("errorMessage".into(), "expected one value, or `at_least` or `at_most`".into());
    schema
});

impl Shape for ValueOrBounds {
    fn read(node: &Node) -> Option<Self> {
        Bounds::read(node).map(Box::new).map(Self::Within).or_else(|| Text::read(node).map(Self::Exactly))
    }
}

impl ValueOrBounds {
    /// For a file that holds one whole number.
    pub(super) fn lower_count(&self, lowering: &mut Lowering) -> Option<(Origin, DesiredValue)> {
        let texts: Vec<_> = match self {
            Self::Exactly(text) => vec![text],
            Self::Within(bounds) => bounds.at_least.iter().chain(&bounds.at_most).collect(),
        };
        let is_count = |text: &str| text.parse::<u32>().is_ok_and(|number| number.to_string() == text);
        if let Some(odd) = texts.iter().find(|text| !is_count(&text.text)) {
            return lowering.check(Err(odd.error(format!("`{}` is not a whole number", odd.text))));
        }
        Some((texts.first()?.origin.clone(), self.lower(lowering)?))
    }

    pub(super) fn lower(&self, lowering: &mut Lowering) -> Option<DesiredValue> {
        let bounds = match self {
            Self::Exactly(value) => return lowering.check(exactly(value)),
            Self::Within(bounds) => bounds,
        };
        let [at_least, at_most] = [&bounds.at_least, &bounds.at_most]
            .map(|bound| lowering.check(bound.as_ref().map_or(Ok(vec![]), numbers)));
        let (at_least, at_most) = (at_least?, at_most?);
        if let (Some(low), Some(high)) = (&bounds.at_least, &bounds.at_most) {
            let fault = if at_least.len() != at_most.len() {
                "`at_least` and `at_most` must have as many numbers as each other"
            } else if at_least.iter().zip(&at_most).any(|(low, high)| low > high) {
                "`at_most` is less than `at_least`"
            } else {
                return Some(DesiredValue::Between { at_least, at_most });
            };
            return lowering.check(Err(high.error(fault).also(&low.origin, "the lower bound")));
        }
        Some(DesiredValue::Between { at_least, at_most })
    }
}

fn exactly(value: &Text) -> Result<DesiredValue, Diagnostic> {
    let text = value.line()?;
    let is_size = |word: &str| word.ends_with("iB") && parse_size(word).is_some();
    match text.split_whitespace().any(is_size).then(|| numbers(value).ok()).flatten() {
        Some(numbers) => {
            let plain: Vec<_> = numbers.iter().map(i64::to_string).collect();
            Err(value
                .error(
                    "units work only in `at_least` and `at_most`; an exact value reaches the kernel as typed",
                )
                .help(format!("did you mean `{}`?", plain.join(" "))))
        }
        None => Ok(DesiredValue::Exactly(text.into())),
    }
}

fn numbers(bound: &Text) -> Result<Vec<i64>, Diagnostic> {
    let mut words: Vec<String> = vec![];
    for word in bound.line()?.split_whitespace() {
        match words.last_mut() {
            Some(number) if word.starts_with(char::is_alphabetic) => number.push_str(word),
            _ => words.push(word.into()),
        }
    }
    let numbers: Option<Vec<_>> = words.iter().map(|word| parse_size(word)).collect();
    numbers.filter(|numbers| !numbers.is_empty()).ok_or_else(|| {
        bound.error(format!("`{}` is not a whole number or a size", bound.text)).help(
            "write 4096, 0x1000 or 4KiB; KiB, MiB, GiB and TiB count in 1024s, kB, MB, GB and TB in 1000s",
        )
    })
}

/// `K`, `M`, `G` and `T` alone count in 1024s, as they do for the kernel.
pub fn parse_size(word: &str) -> Option<i64> {
    if let Some(hex) = word.strip_prefix("0x") {
        return i64::from_str_radix(hex, 16).ok();
    }
    let (number, unit) = word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()));
    let power =
        |prefix: &u8| b"kmgt".iter().zip(1..).find(|(known, _)| *known == prefix).map(|(_, power)| power);
    let factor = match unit.to_ascii_lowercase().as_bytes() {
        [] | [b'b'] => 1,
        [prefix] | [prefix, b'i'] | [prefix, b'i', b'b'] => 1024_i128.pow(power(prefix)?),
        [prefix, b'b'] => 1000_i128.pow(power(prefix)?),
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() > 1 && whole.starts_with('0') {
        return None;
    }
    let scaled = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(factor)?;
    let divisor = 10_i128.checked_pow(fraction.len().try_into().ok()?)?;
    (scaled % divisor == 0).then(|| (scaled / divisor).try_into().ok())?
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn a_size_is_exact_or_refused() {
        let sizes = [
            ("16MiB", 16 << 20),
            ("16M", 16 << 20),
            ("2kB", 2000),
            ("1.5GiB", 3 << 29),
            ("0x10", 16),
            ("-1", -1),
        ];
        for (word, bytes) in sizes {
            assert_eq!(parse_size(word), Some(bytes), "{word}");
        }
        for word in ["", "MiB", "1.5", "010", "1,000", "16Q", "99999999TiB"] {
            assert_eq!(parse_size(word), None, "{word}");
        }
    }
}
