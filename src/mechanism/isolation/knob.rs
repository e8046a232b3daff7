//! The CPUs of a host's interrupts, and those of its services.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::partition::{ONLINE, cpus_in};
use super::{MECHANISM, readout};
use crate::base::cpu_set::CpuSet;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::boot_setters::{BootSetters, applies::Applies, suspects, tuned};
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::steering::irqbalance;
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading};
use crate::script::step::Daemon;

/// A kind of work that isolation moves. Its value is every online CPU that such work may run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HousekeepingKnob {
    Interrupts,
    /// PID 1, and the threads that nobody has pinned.
    Services,
}

impl HousekeepingKnob {
    pub const ALL: [Self; 2] = [Self::Interrupts, Self::Services];

    pub fn name(self) -> &'static str {
        match self {
            Self::Interrupts => "interrupts",
            Self::Services => "services",
        }
    }

    /// The plugins and options by which TuneD moves it.
    fn tuned_options(self) -> [(&'static str, &'static str); 2] {
        let own = if self == Self::Interrupts { ("irq", "affinity") } else { ("systemd", "cpu_affinity") };
        [("scheduler", "isolated_cores"), own]
    }
}

impl fmt::Display for HousekeepingKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the CPUs of {}", self.name())
    }
}

impl Tunable for HousekeepingKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, _: &HostState) -> Knob {
        Knob::Housekeeping(*self)
    }

    fn sysfs_path(&self) -> Option<String> {
        None
    }

    fn queries(&self) -> Vec<Query> {
        let own =
            if *self == Self::Interrupts { readout::interrupt_queries() } else { readout::service_queries() };
        [own, vec![tuned::query(), suspects::query()]].concat()
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        let cpus = match self {
            Self::Interrupts => readout::interrupt_cpus(host),
            Self::Services => readout::service_cpus(host.snapshot),
        };
        cpus.map_or_else(Reading::Unreadable, |cpus| Reading::Value(Value::plain(cpus.to_string())))
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let (snapshot, online) = (host.snapshot, cpus_in(ONLINE, host.snapshot).unwrap_or_default());
        let cpus = CpuSet(&CpuSet::from_list(&wanted.to_string()).unwrap_or_default().0 & &online.0);
        let mut resolved =
            Resolved::new(Knob::Housekeeping(*self), DesiredValue::Exactly(cpus.to_string()), host);
        resolved.shows_target = true;
        resolved.refuse(self.tuned_refusal(host));
        match self {
            Self::Interrupts => {
                if snapshot.refused.contains(readout::DEFAULT_AFFINITY) && host.was_read_as_root() {
                    resolved
                        .refuse(ReasonCode::NotWritable.because("/proc/irq is read-only, as in a container"));
                }
                resolved.refuse(irqbalance::refusal(host).filter(|_| !resolved.live_is_right));
            }
            Self::Services => {
                let outside = readout::services_outside(&cpus, snapshot);
                if !outside.is_empty() {
                    let units = outside.iter().take(8).copied().collect::<Vec<_>>().join(", ");
                    resolved.notes.push(format!(
                        "These have CPUs of their own, with isolated ones among them: {units}."
                    ));
                }
            }
        }
        resolved
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        CpuSet::from_list(&wanted.to_string()).is_some_and(|cpus| CpuSet::from_list(value) == Some(cpus))
    }

    fn impact(&self, _: &str, _: &str, _: &HostState) -> Impact {
        Impact::Disruptive
    }

    fn stage(&self, _: &Change) -> Stage {
        Stage::Dependents
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        vec![]
    }

    fn reset_by(&self) -> Option<Disturbance> {
        (*self == Self::Interrupts).then_some(Disturbance::Interrupts)
    }

    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    fn boot_setters(
        &self,
        setting: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        let mut setters = BootSetters::replaying(replayed);
        if *self == Self::Interrupts {
            suspects::add_to(&mut setters, host, suspects::naming("/proc/irq/*/smp_affinity"));
            return Ok(setters);
        }
        // systemd adds these CPUs to the command line's, whenever it reads its settings. TuneD takes its line back.
        let is_tuneds = || host.takes_over(Daemon::Tuned) && host.snapshot.success("daemon tuned").is_some();
        let is_within = |cpus: &CpuSet| match setting {
            Setting::Housekeeping(rule) => {
                CpuSet::from_list(&rule.cpus).is_some_and(|ours| cpus.0.is_subset(&ours.0))
            }
            _ => false,
        };
        let configured = readout::configured_affinity(host.snapshot)?;
        if let Some((_, setter)) = configured.filter(|(cpus, _)| !is_within(cpus) && !is_tuneds()) {
            setters.add_contender(Applies::Surely, setter);
        }
        Ok(setters)
    }

    fn device(&self, _: &HostState) -> Option<String> {
        None
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        value
    }
}

impl HousekeepingKnob {
    /// Two owners of one isolation would each undo the other's changes to it.
    fn tuned_refusal(self, host: &HostState) -> Option<Refusal> {
        let profile = tuned::active_profile(host);
        let moves_it = |section: &&tuned::ActiveSection| {
            self.tuned_options()
                .iter()
                .any(|(plugin, key)| section.plugin == *plugin && section.option(key).is_some())
        };
        let title = &profile.as_ref().as_ref()?.sections.iter().find(moves_it)?.title;
        Some(ReasonCode::Overridden.because(format!("{title} places them too: add `take_over: [tuned]`")))
    }
}
