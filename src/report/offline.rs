//! How old the snapshots are that a report was made from.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::Serialize;

use super::count;

const UNITS: [(&str, u64); 5] =
    [("year", 365 * 86_400), ("month", 30 * 86_400), ("day", 86_400), ("hour", 3_600), ("minute", 60)];

/// The report is of snapshots, and no host was asked.
#[derive(Serialize, JsonSchema)]
pub struct Offline {
    /// When the oldest snapshot was taken, in RFC 3339. None if a snapshot does not say.
    pub oldest: Option<String>,
    /// The age of that one, in whole days.
    pub age_days: Option<u64>,
    #[serde(skip)]
    pub age_seconds: Option<u64>,
    #[serde(skip)]
    are_of_one_day: bool,
}

impl Offline {
    pub fn of<'t>(taken: impl Iterator<Item = &'t str>, now: SystemTime) -> Self {
        let times = Vec::from_iter(taken.map(|text| Some((humantime::parse_rfc3339_weak(text).ok()?, text))));
        let (oldest, newest) = (times.iter().min().copied().flatten(), times.iter().max().copied().flatten());
        let age_seconds = oldest.map(|(time, _)| now.duration_since(time).unwrap_or_default().as_secs());
        Self {
            oldest: oldest.map(|(_, text)| text.into()),
            age_days: age_seconds.map(|seconds| seconds / 86_400),
            age_seconds,
            are_of_one_day: oldest.map(|(_, text)| text.get(..10)) == newest.map(|(_, text)| text.get(..10)),
        }
    }

    pub fn sentence(&self) -> String {
        let (Some(oldest), Some(age)) = (&self.oldest, self.age_seconds) else {
            return "Offline: from snapshots of unknown age.".into();
        };
        let unit = UNITS.iter().find(|(_, seconds)| age >= *seconds);
        let age =
            unit.map_or("under a minute".into(), |(unit, seconds)| count((age / seconds) as usize, unit));
        let (day, which) =
            (oldest.get(..10).unwrap_or(oldest), if self.are_of_one_day { "" } else { ", the oldest" });
        format!("Offline: from snapshots{which} taken {day}, {age} ago.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_snapshot_gives_the_age() {
        let now = humantime::parse_rfc3339("2026-03-01T12:00:00Z").unwrap();
        let said = |taken: &[&str]| Offline::of(taken.iter().copied(), now).sentence();
        assert_eq!(said(&["2026-03-01T09:00:00Z"]), "Offline: from snapshots taken 2026-03-01, 3 hours ago.");
        assert_eq!(
            said(&["2026-03-01T09:00:00Z", "2024-02-01T00:00:00Z"]),
            "Offline: from snapshots, the oldest taken 2024-02-01, 2 years ago."
        );
        assert_eq!(said(&["2026-03-01T09:00:00Z", ""]), "Offline: from snapshots of unknown age.");
    }
}
