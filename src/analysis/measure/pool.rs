//! One verdict for hosts that are alike. Judged one by one, some host of a large fleet looks better by chance.

use schemars::JsonSchema;
use serde::Serialize;

use super::{BenchmarkVerdict, Estimate, RISK, Sample};
use crate::playbook::benchmark::Better;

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
