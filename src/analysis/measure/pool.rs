//! One verdict for hosts that are alike. Judged one by one, some host of a large fleet looks better by chance.

use schemars::JsonSchema;
use serde::Serialize;

use super::{BenchmarkVerdict, Estimate, RISK, Sample};
use crate::facts::{Facts, FactsUsed};
use crate::playbook::benchmark::Better;

/// The facts in which like hosts agree.
const HARDWARE: [&str; 7] = ["arch", "machine", "cpu_vendor", "cpu_family", "cpu_model", "virt", "cpus"];

/// Hosts with the same hardware, on which the same settings were switched between the same values.
#[derive(Serialize, JsonSchema)]
pub struct LikeHosts {
    /// Those whose runs were all made.
    pub hosts: Vec<String>,
    pub estimate: Estimate,
    pub verdict: BenchmarkVerdict,
}

impl LikeHosts {
    pub fn of(hosts: &[(&str, &[Sample])], better: Better) -> Option<Self> {
        let estimate = Estimate::pooled(&Vec::from_iter(hosts.iter().map(|(_, samples)| *samples)), RISK)?;
        let hosts = hosts.iter().map(|(name, _)| (*name).to_owned()).collect();
        Some(Self { hosts, estimate, verdict: estimate.verdict(better) })
    }
}

pub fn hardware_facts() -> FactsUsed {
    FactsUsed::named(&HARDWARE)
}

/// Equal for hosts of the same hardware.
pub fn hardware(facts: &Facts) -> Vec<String> {
    let values = serde_json::to_value(facts).unwrap_or_default();
    HARDWARE.map(|name| values[name].to_string()).into()
}
