//! `idle`: CPU idle states, the governor, and halt polling.

use super::isolation::on_cpus;
use super::modules::lower_parameters;
use super::shape::{Count, Map, Switch, Text, entries, mapping};
use super::{Lowering, Section, checked_name};
use crate::mechanism::kernel_file::FileRule;
use crate::mechanism::shared::guard::{Guard, Test};
use crate::mechanism::{DesiredValue, Setting};

const DISABLE: &str = "/sys/devices/system/cpu/cpu[0-9]*/cpuidle/state[0-9]*/disable";
const GOVERNOR: &str = "/sys/devices/system/cpu/cpuidle/current_governor";
const HALTPOLL: &str = "/sys/module/haltpoll/parameters";

mapping! {
    /// What CPUs do when they have nothing to run.
    pub struct Idle {
        /// Limits the other keys to some CPUs: `isolated` or `housekeeping`, as the playbook's `isolation` has them,
        /// or a list like `2-7`.
        cpus: Text,
        /// Idle states to turn on or off, by name: `C6`, `"*cede"`. A name may have wildcards and be in any
        /// letter case, and must match a state.
        states: Map<Switch>,
        /// Turns off every state that takes more microseconds than this to leave.
        max_latency_us: Count,
        /// The cpuidle governor: `menu`, `teo`, `ladder` or `haltpoll`.
        governor: Text,
        /// In a KVM guest, parameters of the haltpoll governor, like `guest_halt_poll_ns`.
        haltpoll: Map<Text>,
        /// On a KVM host, parameters of the kvm module, like `halt_poll_ns`.
        kvm: Map<Text>,
    }
}

impl Section for Idle {
    fn lower(mut self, lowering: &mut Lowering) {
        on_cpus(self.cpus.take(), lowering, |lowering| self.lower_keys(lowering));
    }
}

impl Idle {
    fn lower_keys(self, lowering: &mut Lowering) {
        lowering.in_document_order(|lowering| {
            for (key, Switch(on)) in entries(self.states) {
                let name = checked_name(&key, "an idle state's name", " _-.+()*?[]!").and_then(|name| {
                    match name.strip_prefix("state").unwrap_or(name).parse::<u32>() {
                        Ok(_) => Err(key
                            .error("an index means different idle states on different CPUs")
                            .help("use the state's name, or `max_latency_us`")),
                        Err(_) => Ok(name),
                    }
                });
                if let Some(name) = lowering.check(name) {
                    let guard = Guard { sibling: "name".into(), test: Test::Matches(name.to_lowercase()) };
                    lowering.require(
                        name,
                        &key.origin,
                        file(DISABLE, vec![guard], if on { "0" } else { "1" }, true),
                    );
                }
            }
            if let Some(Count(limit, origin)) = self.max_latency_us {
                let guard = Guard { sibling: "latency".into(), test: Test::Above(limit.into()) };
                lowering.require("max_latency_us", &origin, file(DISABLE, vec![guard], "1", false));
            }
            if let Some(governor) = self.governor
                && let Some(name) = lowering.check(checked_name(&governor, "a governor's name", "_-"))
            {
                lowering.require("governor", &governor.origin, file(GOVERNOR, vec![], name, true));
            }
            for (key, value) in entries(self.haltpoll) {
                let name = lowering.check(checked_name(&key, "a parameter's name", "_"));
                if let (Some(name), Some(value)) = (name, lowering.check(value.line())) {
                    let setting = file(&format!("{HALTPOLL}/{name}"), vec![], value, true);
                    lowering.require(format!("haltpoll.{name}"), &key.origin, setting);
                }
            }
            lower_parameters("kvm", entries(self.kvm), lowering);
        });
    }
}

fn file(pattern: &str, guards: Vec<Guard>, value: &str, must_match: bool) -> Setting {
    Setting::File(FileRule {
        pattern: pattern.into(),
        guards,
        value: DesiredValue::Exactly(value.into()),
        must_match,
    })
}
