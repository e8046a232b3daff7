//! The steering of one kind of work on one NIC.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::cpus::{BALANCED, NUMA_LOCAL, SPREAD, SteeringKind, by_queue};
use super::irqbalance::Irqbalance;
use super::placement::{CONFINED, RESERVED, is_placed_as};
use super::probe::{ISOLATED, ONLINE, STEERING_PROBE, isolated_cpus, online_cpus};
use super::{MECHANISM, interrupts, irqbalance};
use crate::base::cpu_set::CpuSet;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::boot_setters::{BootSetters, suspects, tuned};
use crate::mechanism::shared::nic::{NicSelector, flags_query, is_down};
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading, Snapshot, not_in_snapshot};

/// All of a NIC's interrupts, or all its receive or transmit queues. A value's part says who places the
/// interrupts.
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
    let mut queries = [selector.queries(), vec![tuned::query(), suspects::query()]].concat();
    queries.push(Query::Call(STEERING_PROBE.call("kt_probe_steering", arguments)));
    queries.extend([Query::read(ONLINE), flags_query()]);
    queries.extend(ISOLATED.map(Query::read));
    if kind == SteeringKind::Irqs {
        queries.extend(irqbalance::queries());
    }
    queries
}

/// CPUs that a playbook lists are used even if they are isolated, since a NIC may be given CPUs of its own that way.
fn isolation_note(target: &str, snapshot: &Snapshot) -> Option<String> {
    let listed = CpuSet::from_list(target.strip_prefix(SPREAD)?.trim())?;
    let isolated = CpuSet(&listed.0 & &isolated_cpus(snapshot).0);
    (!isolated.0.is_empty())
        .then(|| format!("It lists isolated CPUs, {isolated}, which `{NUMA_LOCAL}` would leave out."))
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
        let Some(lists) = lists else { return Reading::Unreadable(garbled()) };
        let interrupts = interrupts::of(name, host.snapshot).filter(|_| self.kind == SteeringKind::Irqs);
        let text = match self.is_balanced(host.snapshot) {
            true => BALANCED.into(),
            false => interrupts::value(&interrupts.unwrap_or_default(), &lists),
        };
        let placement =
            irqbalance::placement(name, host.snapshot).filter(|_| self.kind == SteeringKind::Irqs);
        Reading::Value(Value { text, parts: Vec::from_iter(placement.map(|it| (it.into(), "yes".into()))) })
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
        if self.kind == SteeringKind::Irqs {
            self.assess_interrupts(&mut resolved, host.snapshot);
        }
        if resolved.live_text().is_none() && !resolved.live_is_right {
            resolved.refuse(ReasonCode::Unsupported.because(match self.kind {
                SteeringKind::Irqs => "it has no interrupts of its own",
                SteeringKind::Rps => "this kernel has no RPS",
                SteeringKind::Xps => "XPS needs several transmit queues, and a kernel that is built with it",
            }));
        }
        resolved.refuse(target.err());
        if self.kind == SteeringKind::Irqs {
            resolved.refuse(irqbalance::refusal(host).filter(|_| self.is_balanced(host.snapshot)));
        }
        super::by_tuned::check(&self.name, self.kind, &mut resolved, host);
        resolved
    }

    fn immovable_parts(&self, host: &HostState) -> Option<String> {
        let found = interrupts::of(&self.name, host.snapshot).filter(|_| self.kind == SteeringKind::Irqs)?;
        interrupts::managed_note(&self.name, &found)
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

    /// Interrupts that are no longer steered may go back to isolated CPUs.
    fn disturbs(&self, change: &Change) -> Vec<Disturbance> {
        Vec::from_iter(
            (self.kind == SteeringKind::Irqs && change.is_restore).then_some(Disturbance::Interrupts),
        )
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
            .extend(irqbalance::warning(&self.name, host).filter(|_| self.kind == SteeringKind::Irqs));
        let files = match self.kind {
            SteeringKind::Irqs => "/proc/irq/*/smp_affinity".into(),
            SteeringKind::Rps => format!("/sys/class/net/{}/queues/rx-*/rps_cpus", self.name),
            SteeringKind::Xps => format!("/sys/class/net/{}/queues/tx-*/xps_cpus", self.name),
        };
        suspects::add_to(&mut setters, host, suspects::naming(&files));
        Ok(setters)
    }

    fn device(&self, _: &HostState) -> Option<String> {
        Some(self.name.clone())
    }

    /// A list that every file holds is shown once.
    fn shown<'v>(&self, value: &'v str) -> &'v str {
        let value = by_queue(value);
        let first = value.split(' ').next().unwrap_or(value);
        if value.split(' ').all(|list| list == first) { first } else { value }
    }
}

impl SteeringKnob {
    /// Whether irqbalance moves the interrupts of the NIC's queues.
    pub fn is_balanced(&self, snapshot: &Snapshot) -> bool {
        let running = Irqbalance::running(snapshot).filter(|_| self.kind == SteeringKind::Irqs);
        running.is_some_and(|running| match interrupts::of(&self.name, snapshot) {
            Some(found) => running.moves_any(interrupts::movable_queue_numbers(&found)),
            None => running.moves_any(["any"].into_iter()),
        })
    }

    /// Interrupts are not back while they are still reserved. Those that irqbalance or `isolation` places are back
    /// once kerntune has let go of them, wherever they are now.
    pub fn is_back_at(&self, earlier: &Value, live: &Value) -> bool {
        match earlier.text.as_str() {
            _ if is_placed_as(RESERVED, live) && !is_placed_as(RESERVED, earlier) => false,
            BALANCED => true,
            _ if is_placed_as(CONFINED, live) && !is_placed_as(RESERVED, earlier) => true,
            text => text == live.text || self.kind.accepts(text, &live.text),
        }
    }

    fn assess_interrupts(&self, resolved: &mut Resolved, snapshot: &Snapshot) {
        let name = &self.name;
        match (interrupts::of(name, snapshot), resolved.live_text()) {
            (Some(found), Some(_)) if interrupts::has_movable_queues(&found) => {
                resolved.notes.extend(interrupts::managed_note(name, &found));
            }
            (Some(found), Some(_)) if interrupts::has_queues(&found) => resolved.refuse(
                ReasonCode::Unsupported
                    .because("the kernel manages its interrupts, and lets nobody move them"),
            ),
            (Some(_), Some(_)) => (resolved.live, resolved.live_is_right) = (Reading::Unsupported, false),
            (None, Some(live)) if self.shown(live).contains(' ') => resolved.notes.push(
                "The snapshot is too old to show which interrupts serve queues, so all are taken to.".into(),
            ),
            _ => {}
        }
        if !resolved.live_is_right {
            resolved.notes.extend(isolation_note(&resolved.target, snapshot));
        }
        if resolved.live == Reading::Unsupported && is_down(name, snapshot) {
            resolved.live_is_right = true;
            resolved.notes.push(format!(
                "{name} is down, so its queues have no interrupts yet. Apply again once it is up; a boot waits for that."
            ));
        }
    }

    /// The CPUs of the NIC's NUMA node, less the isolated ones.
    fn local_cpus(&self, snapshot: &Snapshot) -> Result<CpuSet, Refusal> {
        let why = "no CPUs are local to it: it is not a PCI device, or its node has none";
        let local = snapshot.success(&format!("local CPUs {}", self.name)).and_then(CpuSet::from_list);
        let local = local.ok_or_else(|| ReasonCode::Unsupported.because(why))?;
        let free = &local.0 - &isolated_cpus(snapshot).0;
        if free.is_empty() {
            return Err(ReasonCode::Unsupported
                .because(format!("all its local CPUs, {local}, are isolated; list the CPUs to use")));
        }
        Ok(CpuSet(free))
    }

    /// `written` with this NIC's local CPUs added, or why the host lacks its CPUs.
    fn target(&self, written: &str, snapshot: &Snapshot) -> Result<String, Refusal> {
        let cpus = written.rsplit(' ').next().unwrap_or(written);
        if cpus == NUMA_LOCAL {
            return Ok(format!("{written} {}", self.local_cpus(snapshot)?));
        }
        match (CpuSet::from_list(cpus), online_cpus(snapshot)) {
            (Some(cpus), Some(online)) if !cpus.0.is_subset(&online.0) => {
                Err(ReasonCode::InvalidValue.because(format!("only these CPUs are online: {online}")))
            }
            _ => Ok(written.into()),
        }
    }
}
