//! Not built yet.
#![allow(unused, clippy::todo)]

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::shared::boot_setters::BootSetters;
use super::shared::conflict::Demand;
use super::shared::expansion::{Expansion, ExpansionContext};
use super::shared::nic::NicSelector;
use super::shared::schedule::{Disturbance, Stage};
use super::{
    Change, DesiredValue, HostState, Impact, KernelAction, Knob, Mechanism, Resolved, Rule, Setting, Tunable,
    Value,
};
use crate::base::refusal::Refusal;
use crate::script::probe::{Query, Reading, Snapshot};
use crate::script::shell::Call;

pub static MECHANISM: Mechanism = Mechanism {
    name: "sriov",
    record_format: 2,
    snapshot_queries: Vec::new,
    observe: |_| {},
    refuse_clashes: |_, _| {},
    steps: |_| vec![],
    persist: |_, _| {},
    sysfs_files: &[],
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VfsRule {
    pub selector: NicSelector,
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct VfsKnob {
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetVfs {}

impl Rule for VfsRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }
    fn demand(&self) -> Demand<'_> {
        todo!()
    }
    fn wanted(&self) -> String {
        todo!()
    }
    fn queries(&self, _: &Snapshot) -> Vec<Query> {
        todo!()
    }
    fn expand(&self, _: &ExpansionContext) -> Expansion {
        todo!()
    }
    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        todo!()
    }
    fn awaits_devices(&self) -> Option<String> {
        todo!()
    }
}

impl fmt::Display for VfsKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        todo!()
    }
}

impl Tunable for VfsKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }
    fn identity(&self, _: &HostState) -> Knob {
        todo!()
    }
    fn sysfs_path(&self) -> Option<String> {
        todo!()
    }
    fn queries(&self) -> Vec<Query> {
        todo!()
    }
    fn read(&self, host: &HostState) -> Reading<Value> {
        todo!()
    }
    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        todo!()
    }
    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        todo!()
    }
    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        todo!()
    }
    fn impact(&self, _: &str, _: &str, _: &HostState) -> Impact {
        todo!()
    }
    fn stage(&self, _: &Change) -> Stage {
        todo!()
    }
    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        todo!()
    }
    fn reset_by(&self) -> Option<Disturbance> {
        todo!()
    }
    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        todo!()
    }
    fn boot_setters(
        &self,
        _: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        todo!()
    }
    fn device(&self, _: &HostState) -> Option<String> {
        todo!()
    }
    fn shown<'v>(&self, value: &'v str) -> &'v str {
        todo!()
    }
}

impl KernelAction for SetVfs {
    fn command(&self) -> Call {
        todo!()
    }
    fn undo(&self) -> Option<Call> {
        todo!()
    }
    fn time_limit(&self, _: &HostState) -> Duration {
        todo!()
    }
}
