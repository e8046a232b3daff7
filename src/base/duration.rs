//! Lengths of time, as people write them.

use std::time::Duration;

/// `90s`, `1h 30m`, or a bare number of seconds.
pub fn parse(text: &str) -> Option<Duration> {
    // humantime panics on some sums near the largest duration. These limits on length rule them out.
    if text.len() > 100
        || text.split(|c: char| !c.is_ascii_digit() && !c.is_whitespace()).any(|digits| digits.len() > 9)
    {
        return None;
    }
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_units_or_is_seconds() {
        for (text, milliseconds) in [("90", 90_000), ("0.5", 500), ("1h 30m", 5_400_000)] {
            assert_eq!(parse(text), Some(Duration::from_millis(milliseconds)));
        }
        for text in ["", "-1", "inf", "NaN", "soon", "18446744073709551615s 1000000000ns"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
