//! TuneD's limits on idle states. tuned/plugins/plugin_cpu.py

use crate::mechanism::kernel_file::paths::beside;
use crate::mechanism::shared::boot_setters::tuned::ActiveProfile;
use crate::mechanism::{DesiredValue, Setting};
use crate::script::probe::Snapshot;
use crate::tuned::values::choices;

const STATES: &str = "/sys/devices/system/cpu/cpu0/cpuidle";

/// The first of a list of latencies that the host has: `cstate.name:C1|cstate.id_no_zero:1|3`. _parse_latency
pub fn latency(value: &str, snapshot: &Snapshot) -> Option<u64> {
    let of_choice = |choice: &str| {
        let Some((kind, state)) = choice.strip_prefix("cstate.").and_then(|it| it.split_once(':')) else {
            return choice.parse().ok();
        };
        let file = if kind.starts_with("id") {
            format!("{STATES}/state{state}/latency")
        } else {
            let names = snapshot.seen(&format!("{STATES}/state*/name"));
            beside(names.into_iter().find(|name| snapshot.value(name) == Some(state))?, "latency")
        };
        snapshot.value(&file)?.parse().ok().filter(|&latency| latency > 0 || !kind.ends_with("_no_zero"))
    };
    choices(value).take_while(|choice| !choice.eq_ignore_ascii_case("none")).find_map(of_choice)
}

/// `force_latency` writes to no state's file: it holds /dev/cpu_dma_latency open. So it only matters for a state that
/// is to stay on.
pub fn warning(
    path: &str,
    setting: &Setting,
    profile: &ActiveProfile,
    snapshot: &Snapshot,
) -> Option<String> {
    if matches!(setting, Setting::File(rule) if rule.value == DesiredValue::Exactly("1".into())) {
        return None;
    }
    let mut sections = profile.sections.iter().filter(|section| section.plugin == "cpu");
    let (section, option) = sections.find_map(|section| {
        Some((
            section,
            section
                .option("force_latency")
                .filter(|_| profile.leads_cpus(section, snapshot) != Some(false))?,
        ))
    })?;
    let Some(value) = &option.value else {
        return Some(format!("{} may keep CPUs out of this state, with force_latency.", section.title));
    };
    let (limit, state) = (latency(value, snapshot)?, path.rsplit('/').nth(1)?);
    let own: u64 = snapshot.value(&format!("{STATES}/{state}/latency"))?.parse().ok()?;
    (own > limit)
        .then(|| format!("{} keeps CPUs out of this state, with a limit of {limit} us.", section.title))
}
