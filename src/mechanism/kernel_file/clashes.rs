//! Kernel files whose values are valid alone but not together.

use super::knob::FileKnob;
use super::{choices, cpufreq, limits, memory, pairs, per_nic, table};
use crate::base::refusal::ReasonCode;
use crate::mechanism::HostState;
use crate::mechanism::shared::knob::Resolutions;

pub fn refuse(resolutions: &mut Resolutions, host: &HostState) {
    refuse_counterparts(resolutions);
    choices::allow_loaded_algorithm(resolutions, host);
    cpufreq::fit_preferences(resolutions, host);
    limits::refuse_deep_queues(resolutions, host);
    memory::refuse_clashes(resolutions, host);
    pairs::refuse_crossings(resolutions, host.snapshot);
    per_nic::add_notes(resolutions, host);
}

fn refuse_counterparts(resolutions: &mut Resolutions) {
    let mut zeroed = vec![];
    for resolved in resolutions.wanted.iter_mut().filter(|resolved| resolved.target != "0") {
        let Some(path) = FileKnob::path_of(&resolved.knob) else { continue };
        let Some(other) = table::row(path).zeroes else { continue };
        if zeroed.contains(&path) {
            let why = format!("it and {other} zero each other, so only one can be set");
            resolved.refusal = Some(ReasonCode::Conflict.because(why));
        }
        zeroed.push(other);
    }
}
