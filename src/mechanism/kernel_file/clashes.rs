//! Kernel files whose values are valid alone but not together.

use std::collections::BTreeMap;

use super::checks;
use super::knob::FileKnob;
use super::paths::beside;
use super::table::{self, ValueCheck};
use crate::base::refusal::ReasonCode;
use crate::mechanism::HostState;
use crate::mechanism::shared::knob::Resolutions;

pub fn refuse(resolutions: &mut Resolutions, host: &HostState) {
    refuse_counterparts(resolutions);
    refuse_preferences(resolutions, host);
    refuse_huge_pages(resolutions, host);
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

/// Refuses an energy preference other than `performance` under that governor, as intel_pstate and amd-pstate do.
fn refuse_preferences(resolutions: &mut Resolutions, host: &HostState) {
    let has_check = |path: &&str, check| table::row(path).check == Some(check);
    let mut governors = BTreeMap::new();
    for resolved in resolutions.wanted.iter().filter(|resolved| resolved.refusal.is_none()) {
        let path = FileKnob::path_of(&resolved.id).filter(|path| has_check(path, ValueCheck::Governor));
        governors.extend(path.map(|path| (path.to_owned(), resolved.target.clone())));
    }
    for resolved in
        resolutions.wanted.iter_mut().filter(|it| !["performance", "0"].contains(&it.target.as_str()))
    {
        let path =
            FileKnob::path_of(&resolved.knob).filter(|path| has_check(path, ValueCheck::EnergyPreference));
        let Some(file) = path.map(|path| beside(path, "scaling_governor")) else { continue };
        let wanted = governors.get(table::canonical(&file).as_ref()).map(String::as_str);
        let governor = wanted.or_else(|| host.snapshot.value(&file));
        if governor == Some("performance") && checks::picks_frequencies(&file, host.snapshot) {
            let why = "the performance governor allows no other preference; set the governor to powersave";
            resolved.refusal = Some(ReasonCode::Conflict.because(why));
        }
    }
}

/// Refuses pools of huge pages that fit into memory one by one but not together.
fn refuse_huge_pages(resolutions: &mut Resolutions, host: &HostState) {
    let allowed = resolutions.wanted.iter().filter(|resolved| resolved.refusal.is_none());
    let growths: BTreeMap<_, _> = allowed.filter_map(|it| Some((&it.id, checks::growth_kb(it)?))).collect();
    if checks::exceeds_available(growths.into_values().fold(0, u64::saturating_add), host.snapshot) {
        for resolved in resolutions.wanted.iter_mut().filter(|it| checks::growth_kb(it) > Some(0)) {
            let why = "with the other huge pages, that is more memory than the host has available";
            resolved.refuse(ReasonCode::Unsafe.because(why));
        }
    }
}
