//! Reads each mechanism's `src/mechanism/NAME/conformance.yaml`, for the conformance test and the fault test.

use std::fs;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Host;
use crate::support::checkout;

/// The contents of a conformance.yaml.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conformance {
    /// The last release, if the mechanism was added after it and so has no sample in tests/formats yet.
    pub newer_than: Option<String>,
    pub cases: Vec<Case>,
}

/// One setting. Its shell runs as root on a fleet host, with the functions of furnish.sh.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    #[serde(skip)]
    pub mechanism: &'static str,
    pub name: String,
    /// The sections of one tuning.
    pub tuning: Map<String, Value>,
    /// The variants of `Setting` that the ledger keeps for it, sorted and with spaces between them.
    pub stored_as: String,
    /// Prepares a host. The fault test runs this for many cases on one host, so each needs devices of its own.
    #[serde(default)]
    pub furnish: String,
    /// Prints the running value, without kerntune.
    pub read: String,
    /// What `read` prints once the tuning is in force.
    pub expected: String,
    /// Puts back the running value that the host had at first.
    pub drift: String,
    /// The `name` of the difference that `diff` finds against an untuned host.
    pub diff: String,
    /// The value takes effect at boot. The host is given GRUB.
    #[serde(default)]
    pub needs_reboot: bool,
    /// With `needs_reboot`: what `read` and `drift` are about takes effect at once.
    #[serde(default)]
    pub is_partly_live: bool,
    /// A rollback only keeps the next boot from setting it.
    #[serde(default)]
    pub outlasts_a_rollback: bool,
    /// Leaves the case out of the fault test, because an earlier one has the same kind of step.
    #[serde(default)]
    pub repeats_a_step: bool,
}

impl Conformance {
    pub fn of(mechanism: &str) -> Self {
        let path = format!("src/mechanism/{mechanism}/conformance.yaml");
        let text = fs::read_to_string(checkout(&path)).unwrap_or_else(|error| panic!("{path}: {error}"));
        let file: Self = serde_yaml::from_str(&text).unwrap_or_else(|error| panic!("{path}: {error}"));
        let first = file.cases.first().unwrap_or_else(|| panic!("{path} has no case"));
        assert!(!first.repeats_a_step, "{path}: the first case cannot repeat a step");
        file
    }
}

impl Case {
    /// At least one case of each mechanism, which all fit on one host.
    pub fn for_each_kind_of_step() -> Vec<Self> {
        let of = |mechanism| {
            Conformance::of(mechanism).cases.into_iter().map(move |case| Self { mechanism, ..case })
        };
        let cases = kerntune::mechanism_names().flat_map(of);
        cases.filter(|case| !case.repeats_a_step).collect()
    }

    /// A playbook's `tunings`, in flow style.
    pub fn tunings<'c>(cases: impl IntoIterator<Item = &'c Self>) -> String {
        let tuning = |case: &Self| {
            let mut tuning = json!({"name": case.name});
            tuning.as_object_mut().unwrap().extend(case.tuning.clone());
            tuning
        };
        Value::from_iter(cases.into_iter().map(tuning)).to_string()
    }

    #[track_caller]
    pub fn furnish<'c>(cases: impl IntoIterator<Item = &'c Self> + Clone, host: Host) {
        if cases.clone().into_iter().any(|case| case.needs_reboot) {
            host.install_grub();
        }
        host.furnish(&Self::script(cases, |case| case.furnish.clone()));
    }

    /// One script with a part for each case. Each part has a subshell, so that it may change directory.
    pub fn script<'c>(cases: impl IntoIterator<Item = &'c Self>, part: impl Fn(&Self) -> String) -> String {
        String::from_iter(cases.into_iter().map(|case| format!("(:\n{}\n)\n", part(case))))
    }
}
