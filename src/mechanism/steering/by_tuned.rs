//! What a running TuneD does to a NIC's steering. tuned/plugins/plugin_{scheduler,irq,sysfs}.py

use super::cpus::{NO_FILE, SteeringKind, by_queue};
use crate::base::cpu_set::CpuSet;
use crate::base::refusal::ReasonCode;
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::boot_setters::tuned::{
    self, ActiveProfile, ActiveSection, TunedEffect, TunedWrite,
};
use crate::mechanism::shared::spelling;
use crate::mechanism::{HostState, Resolved};
use crate::tuned::cpu_list;
use crate::tuned::values::switch;

/// Refuses steering that TuneD will undo for some queue, and notes what it may undo.
pub fn check(nic: &str, kind: SteeringKind, resolved: &mut Resolved, host: &HostState) {
    let profile = tuned::active_profile(host);
    let Some(profile) = profile.as_ref() else { return };
    // A NIC that is down shows no interrupts, and will have at least one queue.
    let queues = by_queue(resolved.live_text().unwrap_or_default()).split(' ');
    let is_steered = Vec::from_iter(queues.map(|cpus| cpus != NO_FILE));
    let shares = kind.deal(&resolved.target, is_steered.len()).unwrap_or_default();
    for (queue, share) in shares.iter().enumerate().filter(|(queue, _)| is_steered[*queue]) {
        let tuned = profile.writes(|section| match kind {
            SteeringKind::Irqs => interrupt_write(section, profile).into_iter().collect(),
            SteeringKind::Rps => {
                mask_writes(section, &format!("/sys/class/net/{nic}/queues/rx-{queue}/rps_cpus"))
            }
            SteeringKind::Xps => {
                mask_writes(section, &format!("/sys/class/net/{nic}/queues/tx-{queue}/xps_cpus"))
            }
        });
        let share = share.to_string();
        let setters =
            BootSetters { tuned, ..BootSetters::default() }.after_tuned(&share, |cpus| cpus == share);
        resolved.refuse(setters.after.filter(|after| after.value != share).map(|after| {
            let (by, cpus) = (after.by, after.value);
            ReasonCode::Overridden
                .because(format!("{by} moves it from CPUs {share} to {cpus} after us at boot"))
        }));
        for warning in setters.warnings {
            if !resolved.notes.contains(&warning) {
                resolved.notes.push(warning);
            }
        }
    }
}

fn mask_writes(section: &ActiveSection, path: &str) -> Vec<TunedWrite> {
    let as_list = |mask: &str| TunedEffect::set(&CpuSet::from_mask(mask)?.to_string());
    section.sysfs_writes(|pattern| spelling::names(pattern, path), as_list)
}

/// What a section does to an interrupt.
fn interrupt_write(section: &ActiveSection, profile: &ActiveProfile) -> Option<TunedWrite> {
    let value_of = |key: &str, default| section.option(key).map_or(Some(default), |it| it.value.as_deref());
    // Both of these plugins ignore a list with a CPU that is not online.
    let split = |list: &str| {
        let (online, listed) = (profile.machine.online.as_ref()?, cpu_list(list)?);
        listed.0.is_subset(&online.0).then(|| CpuSet(&online.0 - &listed.0))
    };
    match section.plugin.as_str() {
        "scheduler" => {
            let moves = value_of("irq_process", "1").map(|it| switch(it) == Some(true));
            let housekeeping =
                |list: &str| split(list).filter(|rest| !rest.0.is_empty()).map(TunedEffect::Within);
            section.write(section.option("isolated_cores")?, moves, housekeeping)
        }
        "irq" => {
            let mode = value_of("mode", "set");
            let reaches = profile.gets_every_interrupt(section).filter(|gets| !gets || mode.is_some());
            section.write(section.option("affinity")?, reaches, |list| {
                let cpus = cpu_list(list).filter(|cpus| !cpus.0.is_empty())?;
                if mode == Some("intersect") {
                    Some(TunedEffect::Within(cpus))
                } else {
                    TunedEffect::set(&cpus.to_string())
                }
            })
        }
        _ => None,
    }
}
