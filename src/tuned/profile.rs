//! A profile with all that it includes merged in.

use indexmap::IndexMap;

use super::unit::Unit;
use crate::base::diagnostic::Origin;

/// A TuneD profile with the profiles that it includes merged in.
#[derive(Default)]
pub struct TunedProfile {
    pub summary: Option<String>,
    /// The includes whose names cannot be worked out, and why.
    pub unknown_includes: Vec<(Origin, String)>,
    pub(super) units: IndexMap<String, Unit>,
}

impl TunedProfile {
    /// The enabled sections, in the order in which TuneD applies them. Source: tuned/units/manager.py.
    pub fn enabled_units(self, default_priority: i64) -> Vec<Unit> {
        let mut units: Vec<_> =
            self.units.into_values().filter(|unit| unit.flag("enabled") != Some(false)).collect();
        units.sort_by_key(|unit| {
            unit.control("priority").and_then(|number| number.text.parse().ok()).unwrap_or(default_priority)
        });
        units
    }
}
