//! The steering of one kind of work on one NIC.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::cpus::{NUMA_LOCAL, SteeringKind};
use super::step::STEER;
use super::{MECHANISM, irqbalance};
use crate::base::cpu_set::CpuSet;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::nic::{NicSelector, SELECTION_PROBE, flags_query};
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading, Snapshot, not_in_snapshot};
use crate::script::shell::Library;

static STEERING_PROBE: Library =
    Library { source: include_str!("probe.sh"), needs: &[&SELECTION_PROBE, &STEER] };

const ONLINE: &str = "/sys/devices/system/cpu/online";

/// All of a NIC's interrupts, or all its receive or transmit queues.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SteeringKnob {
    pub name: String,
    #[serde(rename = "work")]
    pub kind: SteeringKind,
}

impl fmt::Display for SteeringKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.name, self.kind.key())
    }
}

pub fn queries(selector: &NicSelector, kind: SteeringKind) -> Vec<Query> {
    let arguments = selector.probe_arguments().into_iter().chain([kind.key().into()]);
    let mut queries = selector.queries();
    queries.push(Query::Call(STEERING_PROBE.call("kt_probe_steering", arguments)));
    queries.extend([Query::read(ONLINE), flags_query()]);
    if kind == SteeringKind::Irqs {
        queries.extend([
            Query::Call(STEERING_PROBE.call_bare("kt_probe_irqbalance")),
            irqbalance::enabled_query(),
        ]);
    }
    queries
}

pub fn online_cpus(snapshot: &Snapshot) -> Option<CpuSet> {
    CpuSet::from_list(snapshot.value(ONLINE)?)
}

impl Tunable for SteeringKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, _: &HostState) -> Knob {
        Knob::Steering(self.clone())
    }

    fn sysfs_path(&self) -> Option<String> {
        None
    }

    fn queries(&self) -> Vec<Query> {
        queries(&NicSelector::named(&self.name), self.kind)
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        let name = &self.name;
        let Some(output) = host.snapshot.output(&format!("steering {} {name}", self.kind.key())) else {
            let missing = not_in_snapshot(&format!("the steering of {name}"));
            return if host.nic(name).is_some() { Reading::Unreadable(missing) } else { Reading::Unset };
        };
        let text = output.text.trim();
        // A device with one transmit queue has an xps_cpus file, but reading it fails.
        if text.is_empty() || text.contains("No such file") {
            return Reading::Unsupported;
        }
        let parse = if self.kind == SteeringKind::Irqs { CpuSet::from_list } else { CpuSet::from_mask };
        let lists: Option<Vec<_>> = text.lines().map(|line| Some(parse(line)?.to_string())).collect();
        let garbled =
            || ReasonCode::Unreadable.because(format!("cannot read the steering of {name}: {text}"));
        lists.map_or_else(
            || Reading::Unreadable(garbled()),
            |lists| Reading::Value(Value::plain(lists.join(" "))),
        )
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let written = wanted.to_string();
        let target = self.target(&written, host.snapshot);
        let wanted = DesiredValue::Exactly(target.clone().unwrap_or(written));
        let mut resolved = Resolved::new(Knob::Steering(self.clone()), wanted, host);
        resolved.shows_target = true;
        if resolved.live_text().is_none() {
            resolved.refuse(ReasonCode::Unsupported.because(match self.kind {
                SteeringKind::Irqs => "it has no interrupts of its own",
                SteeringKind::Rps => "this kernel has no RPS",
                SteeringKind::Xps => "XPS needs several transmit queues, and a kernel that is built with it",
            }));
        }
        resolved.refuse(target.err());
        if self.kind == SteeringKind::Irqs {
            resolved.refuse(irqbalance::refusal(host.snapshot));
        }
        resolved
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        matches!(wanted, DesiredValue::Exactly(wanted) if self.kind.accepts(wanted, value))
    }

    fn impact(&self, _: &str, _: &str, _: &HostState) -> Impact {
        Impact::Live
    }

    fn stage(&self, _: &Change) -> Stage {
        Stage::Dependents
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        vec![]
    }

    fn reset_by(&self) -> Option<Disturbance> {
        Some(Disturbance::Queues(self.name.clone()))
    }

    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    fn boot_setters(
        &self,
        _: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        let mut setters = BootSetters::replaying(replayed);
        setters
            .warnings
            .extend(irqbalance::warning(host.snapshot).filter(|_| self.kind == SteeringKind::Irqs));
        Ok(setters)
    }

    fn device(&self, _: &HostState) -> Option<String> {
        Some(self.name.clone())
    }

    /// A list that every file holds is shown once.
    fn shown<'v>(&self, value: &'v str) -> &'v str {
        let first = value.split(' ').next().unwrap_or(value);
        if value.split(' ').all(|list| list == first) { first } else { value }
    }
}

impl SteeringKnob {
    /// `written` with this NIC's local CPUs added, or why the host lacks its CPUs.
    fn target(&self, written: &str, snapshot: &Snapshot) -> Result<String, Refusal> {
        let cpus = written.rsplit(' ').next().unwrap_or(written);
        if cpus == NUMA_LOCAL {
            let why = "no CPUs are local to it: it is not a PCI device, or its node has none";
            let local = snapshot.success(&format!("local CPUs {}", self.name)).and_then(CpuSet::from_list);
            return Ok(format!("{written} {}", local.ok_or_else(|| ReasonCode::Unsupported.because(why))?));
        }
        match (CpuSet::from_list(cpus), online_cpus(snapshot)) {
            (Some(cpus), Some(online)) if !cpus.0.is_subset(&online.0) => {
                Err(ReasonCode::InvalidValue.because(format!("only these CPUs are online: {online}")))
            }
            _ => Ok(written.into()),
        }
    }
}
