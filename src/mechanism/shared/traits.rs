//! What a mechanism must provide. No method has a default, so the compiler lists all that a new one lacks.

use std::fmt::Display;
use std::time::Duration;

use super::boot_setters::BootSetters;
use super::conflict::Demand;
use super::desired_value::DesiredValue;
use super::expansion::{Expansion, ExpansionContext};
use super::host::HostState;
use super::knob::{Change, Impact, Resolutions, Resolved, Value};
use super::observation::Observer;
use super::persist::{BootFiles, OwnedRule};
use super::schedule::{Disturbance, Scheduled, Stage};
use crate::base::refusal::Refusal;
use crate::mechanism::{Knob, LiveStep, Setting};
use crate::script::probe::{Query, Reading, Snapshot};
use crate::script::shell::Call;

/// A mechanism's entry in the registry: the work that concerns all of its rules or knobs at once.
pub struct Mechanism {
    /// The name of its folder.
    pub name: &'static str,
    /// The first format of the ledger, the journal and the saved plan that can hold its rules and knobs.
    pub record_format: u32,
    /// What a full snapshot reads, so that any of its rules can be planned offline.
    pub snapshot_queries: fn() -> Vec<Query>,
    /// Reports what `diff` compares and `capture` writes.
    pub observe: fn(&mut Observer),
    /// Refuses settings that are valid alone but not together.
    pub refuse_clashes: fn(&mut Resolutions, &HostState),
    /// The steps for its changes in one stage. It may merge or reorder them.
    pub steps: fn(&[Scheduled]) -> Vec<LiveStep>,
    /// Adds its rules, out of all that are owned, to the files that restore settings at boot.
    pub persist: fn(&[OwnedRule], &mut BootFiles),
    /// Its knobs that are also files under /sys, which a `sysfs` setting may name.
    pub sysfs_files: &'static [SysfsFile],
}

/// A file of each device that is another spelling of a knob.
pub struct SysfsFile {
    /// The file's canonical path, with one `*` for the device's name.
    pub pattern: &'static str,
    pub knob_of: fn(device: &str) -> Knob,
}

/// The usual answer of `Rule::awaits_devices`.
pub const AWAITS_A_DEVICE: &str = "Nothing matches it now. It is kept for a device that appears later.";

/// A selector and a value, as a playbook gives them and a ledger keeps them.
pub trait Rule {
    fn mechanism(&self) -> &'static Mechanism;
    /// What the rule asks of any host, by which conflicts are found without one.
    fn demand(&self) -> Demand<'_>;
    /// The value, for a plan's `wanted` column.
    fn wanted(&self) -> String;
    /// All that planning the rule reads. `snapshot` holds what has been read so far.
    fn queries(&self, snapshot: &Snapshot) -> Vec<Query>;
    /// The settings that stand in for the rule on this host, if it cannot be applied as it is.
    fn expand(&self, context: &ExpansionContext) -> Expansion;
    /// The knobs that the rule selects today, or why the host cannot take it at all.
    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal>;
    /// The plan's note for when nothing matches. `None` if no device that appears later could match either.
    fn awaits_devices(&self) -> Option<String>;
}

/// One value of one device. Costs and guards belong here, so that they hold however a playbook spells the knob.
pub trait Tunable: Display {
    fn mechanism(&self) -> &'static Mechanism;
    /// Equal for all spellings of one value in the kernel.
    fn identity(&self, host: &HostState) -> Knob;
    /// The file under /sys that is another spelling of the knob, if its mechanism lists one.
    fn sysfs_path(&self) -> Option<String>;
    /// What `read`, `assess` and `impact` need.
    fn queries(&self) -> Vec<Query>;
    fn read(&self, host: &HostState) -> Reading<Value>;
    /// The parts of `value` that are knobs which a change to this one moves, with their values.
    fn knobs_moved_along(&self, value: &Value) -> Vec<(Knob, String)>;
    /// Compares the live value with `wanted`, and checks that the host can take it.
    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved;
    /// Names the parts of the knob that the kernel lets nobody set. A host may show them only once a write was tried.
    fn immovable_parts(&self, _: &HostState) -> Option<String> {
        None
    }
    /// Why the knob cannot be changed now, as when its device is in use. A restore is not assessed, and must heed it too.
    fn obstacle(&self, _: &HostState) -> Option<Refusal> {
        None
    }
    /// Whether `value`, as the kernel or a boot file gives it, is as wanted.
    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool;
    fn impact(&self, from: &str, to: &str, host: &HostState) -> Impact;
    fn stage(&self, change: &Change) -> Stage;
    /// What a change to this knob disturbs.
    fn disturbs(&self, change: &Change) -> Vec<Disturbance>;
    /// The disturbance after which this knob must be set again.
    fn reset_by(&self) -> Option<Disturbance>;
    /// The changes for the devices that `change` brings online, copied from `others`: the changes of existing
    /// devices.
    fn changes_for_new_devices(&self, change: &Change, others: &[&Change], host: &HostState) -> Vec<Change>;
    /// Who sets the knob at boot. `setting` selects it, and `replayed` is what the replay script will give it.
    fn boot_setters(
        &self,
        setting: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal>;
    /// The device that a plan names beside the setting.
    fn device(&self, host: &HostState) -> Option<String>;
    /// A value in the playbook's terms.
    fn shown<'v>(&self, value: &'v str) -> &'v str;
}

/// A command that changes the running kernel.
pub trait KernelAction {
    fn command(&self) -> Call;
    /// The undo, which must be right whether the command was done, failed half way or never began.
    fn undo(&self) -> Option<Call>;
    /// How much longer than a plain write the command may take.
    fn time_limit(&self, host: &HostState) -> Duration;
}
