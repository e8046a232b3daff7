//! What a governor means under each cpufreq driver, and which energy preferences it allows. Sources are
//! drivers/cpufreq/intel_pstate.c and amd-pstate.c in Linux 6.12.

use std::collections::BTreeMap;

use super::paths::{beside, file_name, knob_path};
use super::table;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::facts::{Facts, FactsUsed};
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::{DesiredValue, HostState, Knob, Resolved};
use crate::script::probe::{Query, Snapshot};

const GOVERNOR: &str = "scaling_governor";
const PREFERENCE: &str = "energy_performance_preference";
const PERFORMANCE: &str = "performance";
/// Each preference, and the number that intel_pstate reads back as that name.
const PREFERENCES: [(&str, u8); 4] =
    [(PERFORMANCE, 0), ("balance_performance", 128), ("balance_power", 192), ("power", 255)];
/// The models of Intel's family 6 on which a name stands for another number, with the numbers that are then free.
/// intel_epp_default
const RENUMBERED: [(&[u32], &[u8]); 2] = [(&[0x8f, 0x9a, 0xcf], &[128]), (&[0xaa, 0xc6], &[0, 128, 192])];

/// Whether the driver sets frequencies itself. It then lists these two governors, whichever the kernel has.
pub fn picks_frequencies(path: &str, snapshot: &Snapshot) -> bool {
    let governors = snapshot.value(&beside(path, "scaling_available_governors")).unwrap_or_default();
    let driver = snapshot.value(&beside(path, "scaling_driver"));
    governors.split_whitespace().eq([PERFORMANCE, "powersave"])
        && driver.is_none_or(|driver| driver == "intel_pstate" || driver.ends_with("epp"))
}

/// Under any other driver `powersave` is the generic governor. drivers/cpufreq/cpufreq_powersave.c
pub fn powersave_note(path: &str, governor: &str, snapshot: &Snapshot) -> Option<String> {
    let note = "Under this host's cpufreq driver, powersave holds each CPU at its lowest frequency, whatever the \
                load. schedutil and ondemand follow the load.";
    (governor == "powersave" && !picks_frequencies(path, snapshot)).then(|| note.into())
}

/// The preferences that a CPU has under any governor. amd-pstate hides the others while that is `performance`.
pub fn preferences<'s>(path: &str, snapshot: &'s Snapshot) -> Option<Vec<&'s str>> {
    Some(match snapshot.value(&beside(path, "energy_performance_available_preferences"))? {
        PERFORMANCE => PREFERENCES.map(|(name, _)| name).into(),
        listed => listed.split_whitespace().collect(),
    })
}

/// `performance`, if the list has it and the CPU's governor allows nothing else.
pub fn forced_choice(path: &str, choices: &[String], snapshot: &Snapshot) -> Option<String> {
    let is_forced = file_name(path) == PREFERENCE
        && snapshot.value(&beside(path, GOVERNOR)) == Some(PERFORMANCE)
        && picks_frequencies(path, snapshot);
    choices.iter().find(|choice| is_forced && *choice == PERFORMANCE).cloned()
}

fn processor_facts() -> FactsUsed {
    FactsUsed::named(&["cpu_model"])
}

/// What `refuse_raw_preference` reads.
pub fn queries(pattern: &str, wanted: &DesiredValue) -> Vec<Query> {
    let is_named = |text: &str| PREFERENCES.iter().any(|(_, number)| text.parse() == Ok(*number));
    let is_due = file_name(pattern) == PREFERENCE && wanted.to_string().split(' ').any(is_named);
    if is_due { crate::facts::queries(&processor_facts()) } else { vec![] }
}

/// Refuses a number that the driver does not take, or that it would read back as a name.
pub fn refuse_raw_preference(path: &str, wanted: &str, snapshot: &Snapshot) -> Option<Refusal> {
    if snapshot.value(&beside(path, "scaling_driver")).is_some_and(|driver| driver.starts_with("amd")) {
        let names = PREFERENCES.map(|(name, _)| name).join(", ");
        return Some(ReasonCode::InvalidValue.because(format!("it takes one of: {names}")));
    }
    let (name, number) = PREFERENCES.into_iter().find(|(_, number)| wanted.parse() == Ok(*number))?;
    let Facts { cpu_family, cpu_model, .. } = Facts::of(snapshot, &processor_facts());
    let model = cpu_model.filter(|_| cpu_family == Some(6)).unwrap_or(0);
    let is_free = RENUMBERED.iter().any(|(models, free)| models.contains(&model) && free.contains(&number));
    let why = format!("the kernel reads {number} back as {name}, so write that");
    (!is_free).then(|| ReasonCode::InvalidValue.because(why))
}

/// Fits each energy preference to the governor that its CPU will have. `performance` allows no other.
pub fn fit_preferences(resolutions: &mut Resolutions, host: &HostState) {
    let file = |knob: &Knob, name: &str| (file_name(knob_path(knob)) == name).then(|| knob.to_string());
    let allowed = resolutions.wanted.iter().filter(|resolved| resolved.refusal.is_none());
    let governors: BTreeMap<_, _> =
        allowed.filter_map(|it| Some((file(&it.id, GOVERNOR)?, it.target.clone()))).collect();
    for resolved in &mut resolutions.wanted {
        let Some(path) = file(&resolved.knob, PREFERENCE) else { continue };
        if !picks_frequencies(&path, host.snapshot) {
            continue;
        }
        let own = beside(&path, GOVERNOR);
        let now = host.snapshot.value(&own);
        let governor = governors.get(table::canonical(&own).as_ref()).map(String::as_str).or(now);
        if governor != now {
            choose_again(&path, resolved, governor == Some(PERFORMANCE), host.snapshot);
        }
        if governor == Some(PERFORMANCE) && ![PERFORMANCE, "0"].contains(&resolved.target.as_str()) {
            let why = "the performance governor allows no other preference; set the governor to powersave";
            resolved.refuse(ReasonCode::Conflict.because(why));
        }
    }
}

fn choose_again(path: &str, resolved: &mut Resolved, is_performance: bool, snapshot: &Snapshot) {
    let offered = if is_performance { Some(vec![PERFORMANCE]) } else { preferences(path, snapshot) };
    let is_offered = |choice: &&String| offered.iter().flatten().any(|name| name == choice);
    let choice = resolved.choices.iter().find(is_offered).filter(|choice| **choice != resolved.target);
    if let Some(choice) = choice.cloned() {
        resolved.wanted = DesiredValue::Exactly(choice.clone());
        // It is written even if it reads right, as the new governor resets it.
        (resolved.target, resolved.live_is_right) = (choice, false);
    }
}
