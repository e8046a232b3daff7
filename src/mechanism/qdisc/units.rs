//! The units of a qdisc's parameters, as a playbook and tc spell them. tc(8), PARAMETERS

use crate::base::kernel_value::switch;

/// What a parameter measures. A value is a whole number of the unit that each variant names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterUnit {
    Count,
    Bytes,
    /// Bytes a second.
    Rate,
    Microseconds,
    /// Microseconds, which CoDel keeps in steps of 1024 ns. include/net/codel.h
    CodelTime,
    Nanoseconds,
    /// 1 or 0, with tc's word for off. Its word for on is the parameter's name.
    Switch(&'static str),
}

type Suffixes = &'static [(&'static str, u64)];

const BITS: Suffixes = &[("Gbit", 1_000_000_000), ("Mbit", 1_000_000), ("Kbit", 1000), ("bit", 1)];
const NANOSECONDS: Suffixes = &[("s", 1_000_000_000), ("ms", 1_000_000), ("us", 1000), ("ns", 1)];
/// tc's `kb` and `mb` count in 1024s.
const BYTES: Suffixes =
    &[("", 1), ("b", 1), ("kb", 1 << 10), ("KiB", 1 << 10), ("mb", 1 << 20), ("MiB", 1 << 20)];

impl ParameterUnit {
    /// The suffixes with their sizes, and the size of the unit itself.
    fn scale(self) -> (Suffixes, u64) {
        match self {
            Self::Count | Self::Switch(_) => (&[("", 1)], 1),
            Self::Bytes => (BYTES, 1),
            Self::Rate => (BITS, 8),
            Self::Microseconds | Self::CodelTime => (NANOSECONDS, 1000),
            Self::Nanoseconds => (NANOSECONDS, 1),
        }
    }

    /// `None` unless the text is a whole number of this unit.
    pub fn parse(self, text: &str) -> Option<u64> {
        if let Self::Switch(_) = self {
            return switch(&text.to_ascii_lowercase()).map(u64::from);
        }
        let (suffixes, unit) = self.scale();
        let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let (_, size) = suffixes.iter().find(|(known, _)| known.eq_ignore_ascii_case(suffix))?;
        let (whole, fraction) = number.trim_end().split_once('.').unwrap_or((number.trim_end(), ""));
        // tc would read a leading zero as octal.
        if whole.len() > 1 && whole.starts_with('0') {
            return None;
        }
        let scaled = format!("{whole}{fraction}").parse::<u64>().ok()?.checked_mul(*size)?;
        let divisor = 10_u64.checked_pow(fraction.len().try_into().ok()?)?.checked_mul(unit)?;
        scaled.is_multiple_of(divisor).then_some(scaled / divisor)
    }

    /// The value with the first suffix that keeps it exact. Both `parse` and tc read that back.
    pub fn spell(self, value: u64) -> String {
        if let Self::Switch(_) = self {
            return if value == 0 { "off" } else { "on" }.into();
        }
        let (suffixes, unit) = self.scale();
        let scaled = value.saturating_mul(unit);
        let (suffix, size) =
            suffixes.iter().find(|(_, size)| scaled.is_multiple_of(*size)).unwrap_or(&("", 1));
        format!("{}{suffix}", scaled / size)
    }

    pub fn expected(self) -> &'static str {
        match self {
            Self::Count => "a whole number",
            Self::Bytes => "a number of bytes, like `3028` or `32MiB`",
            Self::Rate => "a rate in bit, Kbit, Mbit or Gbit that is whole bytes a second, like `20Gbit`",
            Self::Microseconds | Self::CodelTime => "a time in s, ms or us, like `5ms`",
            Self::Nanoseconds => "a time in ms, us or ns, like `10us`",
            Self::Switch(_) => "on or off",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ParameterUnit::*;

    #[test]
    fn a_value_is_exact_or_refused() {
        for (unit, text, spelt) in [
            (Rate, "20000mbit", "20Gbit"),
            (Rate, "2.5Gbit", "2500Mbit"),
            (Rate, "12345672bit", "12345672bit"),
            (CodelTime, "0.005s", "5ms"),
            (Nanoseconds, "1.5us", "1500ns"),
            (Bytes, "32MiB", "33554432"),
            (Switch("noecn"), "False", "off"),
        ] {
            assert_eq!(unit.parse(text).map(|value| unit.spell(value)).as_deref(), Some(spelt), "{text}");
        }
        // To tc, `20Gbps` is bytes.
        for (unit, text) in
            [(Rate, "20Gbps"), (Rate, "20"), (Rate, "9bit"), (Microseconds, "1ns"), (Count, "010")]
        {
            assert_eq!(unit.parse(text), None, "{text}");
        }
    }
}
