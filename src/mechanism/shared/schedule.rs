//! Orders a run's changes by stage, and sets again whatever one change resets in another knob.

use std::collections::{BTreeMap, BTreeSet};

use super::host::HostState;
use super::knob::Change;
use crate::mechanism::{Knob, LiveStep, MECHANISMS, Setting};
use crate::script::shell::Call;
use crate::script::step::Undoable;

/// When a change is made. Within a stage, a mechanism keeps the playbook's order unless its devices need another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Stops a daemon, which may take its own settings back.
    Daemons,
    /// Loads modules, which bring settings and drivers.
    Modules,
    /// Changes which devices the host has, as SMT and virtual functions do.
    Topology,
    /// Gives devices their drivers.
    Binding,
    /// The size of a NIC's frames, which limits the values of later stages.
    Link,
    Files,
    /// A driver's own settings, which may remake its queues and interrupts.
    Driver,
    /// Knobs that the earlier stages may reset.
    Dependents,
    /// Gives devices their earlier drivers, once the values under the later ones are restored.
    BindingRestored,
    /// Takes away the devices that `Topology` brought, once their own values are restored.
    TopologyRestored,
    /// Knobs that taking those devices away resets.
    DependentsRestored,
    /// What cannot be undone goes last, once all else has succeeded.
    OneWay,
}

impl Stage {
    /// Whether knobs may appear or move in it, so that the host is read and planned again before the next.
    fn ends_a_batch(self) -> bool {
        self <= Self::Binding
    }
}

/// A side effect of a change, after which other knobs must be set again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disturbance {
    /// The file at this canonical path is written.
    File(String),
    /// This NIC's driver may remake its queues and interrupts.
    Queues(String),
    /// Some device may get new interrupts, or lose the CPUs that its interrupts had.
    Interrupts,
    /// This NIC shares its queues out anew, with its virtual functions.
    Functions(String),
    /// An interface below this one gets another MTU.
    LowerMtu(String),
    /// A NIC's driver may go back to its defaults for a group of settings.
    DriverGroup { nic: String, group: &'static str },
}

/// A change, as its mechanism is asked to make it.
pub struct Scheduled<'c> {
    pub change: &'c Change,
    /// False if an earlier step holds the undo. See `batches`.
    pub needs_undo: bool,
}

/// Steps that are sent to a host together.
#[derive(Default)]
pub struct Batch {
    pub steps: Vec<LiveStep>,
    pub changes: Vec<Change>,
}

/// The steps for `changes` in two batches. The first ends with the first stage that makes knobs appear, and is empty
/// if there is none. The rest is scheduled anew once the host has been read.
pub fn batches(changes: &[Change]) -> [Batch; 2] {
    let is_reset = is_reset_by(changes);
    let last = changes.iter().filter(|change| change.knob.stage(change) == Stage::TopologyRestored);
    let last = BTreeSet::from_iter(last.flat_map(|change| change.knob.disturbs(change)));
    let stage = |change: &Change| match change.knob.reset_by().is_some_and(|cause| last.contains(&cause)) {
        true => Stage::DependentsRestored,
        false => change.knob.stage(change),
    };
    let mut stages = BTreeMap::<Stage, Vec<Scheduled>>::new();
    for change in changes {
        let scheduled = Scheduled { change, needs_undo: !is_reset(change) };
        stages.entry(stage(change)).or_default().push(scheduled);
    }

    // A knob that another change resets must be set after that change, and also restored after its undo. Undoing
    // runs backwards, so the knob's undo goes on a first step that writes the value which is there already.
    let held = changes.iter().filter(|change| is_reset(change));
    let held = Vec::from_iter(held.map(|it| Change::new(it.knob.clone(), it.from.clone(), it.from.clone())));
    let held = Vec::from_iter(held.iter().map(|change| Scheduled { change, needs_undo: true }));

    let mut batches = [Batch::default(), Batch::default()];
    let early = stages.keys().next().copied().filter(|stage| stage.ends_a_batch());
    // These steps are reversed, so that their undos run in the order in which the devices take values.
    batches[usize::from(early.is_none())].steps = mechanism_steps(&held).into_iter().rev().collect();
    for (stage, scheduled) in stages {
        let batch = &mut batches[usize::from(Some(stage) != early)];
        batch.steps.extend(mechanism_steps(&scheduled));
        batch.changes.extend(scheduled.iter().map(|it| it.change.clone()));
    }
    batches
}

/// All the steps for `changes`, for a run that has nothing to learn between stages.
pub fn steps(changes: &[Change]) -> Vec<LiveStep> {
    batches(changes).into_iter().flat_map(|batch| batch.steps).collect()
}

fn mechanism_steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    MECHANISMS.iter().flat_map(|mechanism| (mechanism.steps)(scheduled)).collect()
}

/// A test of whether one of `changes` resets the knob of another change.
fn is_reset_by(changes: &[Change]) -> impl Fn(&Change) -> bool {
    let mut disturbed: BTreeSet<_> = changes.iter().flat_map(|change| change.knob.disturbs(change)).collect();
    let brings_devices = |change: &Change| {
        matches!(change.knob.stage(change), Stage::Modules | Stage::Topology | Stage::Binding)
    };
    if disturbed.iter().any(|it| matches!(it, Disturbance::Queues(_))) || changes.iter().any(brings_devices) {
        disturbed.insert(Disturbance::Interrupts);
    }
    // `isolation` spares a NIC's interrupts only once they have been steered in this boot.
    let moves_all = changes.iter().any(|change| change.knob.reset_by() == Some(Disturbance::Interrupts));
    move |change| {
        change.knob.reset_by().is_some_and(|cause| disturbed.contains(&cause))
            || (moves_all && matches!(&change.knob, Knob::Steering(knob) if knob.kind.key() == "irqs"))
    }
}

/// The further changes that keep `settings` true once `changes` are made: for knobs that are right now but will be
/// reset, and for devices that will come online.
pub fn follow_ups<'s>(
    changes: &[Change],
    settings: impl Iterator<Item = &'s Setting>,
    host: &HostState,
) -> Vec<Change> {
    if changes.is_empty() {
        return vec![];
    }
    let resolved = settings.flat_map(|setting| setting.resolve(host).unwrap_or_default());
    let mut unchanged: BTreeMap<_, _> = resolved
        .filter(|it| it.refusal.is_none())
        .filter_map(|it| Some((it.id.clone(), it.change()?)))
        .collect();
    for change in changes {
        unchanged.remove(&change.knob.identity(host));
    }
    let is_reset = is_reset_by(changes);
    let all: Vec<_> = changes.iter().chain(unchanged.values()).collect();
    let for_new_devices = changes.iter().flat_map(|it| it.knob.changes_for_new_devices(it, &all, host));
    unchanged.values().filter(|change| is_reset(change)).cloned().chain(for_new_devices).collect()
}

impl Undoable for LiveStep {
    fn forward(&self) -> Call {
        self.command()
    }

    fn backward(&self) -> Option<Call> {
        self.undo()
    }

    fn is_stored(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(knob: &str, from: &str, to: &str) -> Change {
        let json = format!(r#"{{"knob": {knob}, "from": {{"text": "{from}"}}, "to": {{"text": "{to}"}}}}"#);
        serde_json::from_str(&json).unwrap()
    }

    fn file(path: &str, from: &str, to: &str) -> Change {
        change(&format!(r#"{{"file": "{path}"}}"#), from, to)
    }

    #[test]
    fn strict_overcommit_comes_after_its_limit_and_goes_before_it() {
        let [mode, ratio] = ["memory", "ratio"].map(|name| format!("/proc/sys/vm/overcommit_{name}"));
        let first = |changes: &[Change]| steps(changes)[0].forward().to_string();
        assert_eq!(first(&[file(&mode, "0", "2"), file(&ratio, "50", "90")]), format!("kt_write {ratio} 90"));
        let back = [file(&ratio, "90", "50"), file(&mode, "2", "0")];
        assert_eq!(first(&back.map(|it| Change { is_restore: true, ..it })), format!("kt_write {mode} 0"));
    }

    #[test]
    fn changes_go_by_stage_and_a_reset_knob_is_restored_last() {
        let changes = [
            file("/proc/sys/kernel/modules_disabled", "0", "1"),
            file("/sys/block/sda/queue/nr_requests", "64", "32"),
            change(r#"{"nic": {"name": "eth0", "group": "rings", "key": "rx"}}"#, "256", "512"),
            file("/sys/class/block/sda/queue/scheduler", "none", "kyber"),
            file("/sys/devices/system/cpu/smt/control", "off", "on"),
        ];
        let [first, rest] = batches(&changes);
        let commands =
            |batch: &Batch| Vec::from_iter(batch.steps.iter().map(|step| step.forward().to_string()));
        assert_eq!(
            commands(&first),
            [
                "kt_write /sys/block/sda/queue/nr_requests 64",
                "kt_write /sys/devices/system/cpu/smt/control on"
            ]
        );
        assert_eq!(
            commands(&rest),
            [
                "kt_write /sys/class/block/sda/queue/scheduler kyber",
                "kt_ethtool -G eth0 rx 512",
                "kt_write /sys/block/sda/queue/nr_requests 32",
                "kt_write /proc/sys/kernel/modules_disabled 1",
            ]
        );
        let undos = steps(&changes).into_iter().rev().filter_map(|step| step.backward());
        assert_eq!(
            Vec::from_iter(undos.map(|call| call.to_string())),
            [
                "kt_ethtool -G eth0 rx 256",
                "kt_write_back /sys/class/block/sda/queue/scheduler none",
                "kt_write_back /sys/devices/system/cpu/smt/control off",
                "kt_write_back /sys/block/sda/queue/nr_requests 64",
            ]
        );
    }
}
