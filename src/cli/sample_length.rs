//! The value of `--sample`.

use std::time::Duration;

pub const USUAL: Duration = Duration::from_secs(3);

/// A host's clock and its CPU times move in hundredths of a second, so a shorter sample gives poor rates.
const SHORTEST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(3600);

pub fn parse(text: &str) -> Result<Duration, String> {
    let length = crate::base::duration::parse(text).ok_or("it is not a time like `3s` or `1m`")?;
    let is_usable = length.is_zero() || (SHORTEST..=LONGEST).contains(&length);
    is_usable
        .then_some(length)
        .ok_or_else(|| "it must be from a second to an hour, or 0 for no sample".into())
}
