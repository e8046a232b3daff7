//! One kernel file: reading it, what a write costs, and whether the host will take it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::paths::{beside, idle_state_name, is_idle_switch};
use super::table::{self, Cost, SMT};
use super::{MECHANISM, at_boot, checks, choices, memory, pairs, qdisc, readout, sched_features};
use crate::base::refusal::Refusal;
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::shared::spelling;
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading, Snapshot};

const FIRST_CPU: &str = "/sys/devices/system/cpu/cpu0/";
const ONLINE: &str = "/sys/devices/system/cpu/cpu*/online";

/// A file under /proc/sys or /sys, by the path that its rule matched.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileKnob(pub String);

impl FileKnob {
    pub fn at(path: impl Into<String>) -> Knob {
        Knob::File(Self(path.into()))
    }

    /// The path of a knob that is a kernel file.
    pub fn path_of(knob: &Knob) -> Option<&str> {
        if let Knob::File(Self(path)) = knob { Some(path) } else { None }
    }
}

impl fmt::Display for FileKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Whether a cpufreq file is of an offline CPU, which keeps its files but answers EBUSY. drivers/cpufreq/cpufreq.c,
/// show
pub fn is_offline(path: &str, snapshot: &Snapshot) -> bool {
    path.contains("/cpufreq/") && snapshot.unreadable.get(path).is_some_and(|errno| errno.ends_with("busy"))
}

/// The methods that need no host also take a pattern, and then hold for all its files.
impl Tunable for FileKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, host: &HostState) -> Knob {
        Self::at(checks::identity(&self.0, host.snapshot))
    }

    fn sysfs_path(&self) -> Option<String> {
        None
    }

    fn queries(&self) -> Vec<Query> {
        let (path, row) = (&self.0, table::row(&self.0));
        let mut paths = vec![sched_features::file_of(path).to_owned()];
        paths.extend(is_idle_switch(path).then(|| beside(path, "name")));
        paths.extend(row.reset_by.map(|name| beside(path, name)));
        paths.extend(
            [row.zeroes, row.inverse, (path == SMT).then_some(ONLINE)].into_iter().flatten().map(Into::into),
        );
        let files = paths.into_iter().chain(checks::files_read(path)).map(Query::Read);
        let qdiscs = if path == qdisc::DEFAULT_QDISC { qdisc::queries() } else { vec![] };
        files.chain(choices::queries(path)).chain(qdiscs).collect()
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        let (path, snapshot) = (&self.0, host.snapshot);
        if let Some((file, feature)) = sched_features::split(path) {
            return match snapshot.file(file).known() {
                Ok(text) => text
                    .and_then(|text| sched_features::state(feature, text))
                    .map_or(Reading::Unsupported, |word| Reading::Value(Value::plain(word))),
                Err(why) => Reading::Unreadable(why),
            };
        }
        let reading = snapshot.file(path).map(|text| {
            let text = readout::value_in(path, text);
            let counterpart = (text == "0").then(|| table::row(path).zeroes).flatten();
            let in_force =
                counterpart.and_then(|other| Some((other.into(), snapshot.value(other)?.to_owned())));
            Value { text, parts: in_force.into_iter().filter(|(_, value)| value != "0").collect() }
        });
        if reading == Reading::Unset || is_offline(path, snapshot) { Reading::Unsupported } else { reading }
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let path = &self.0;
        let mut resolved = match wanted {
            DesiredValue::FirstOf(list) => {
                let chosen = DesiredValue::Exactly(choices::choose(path, list, host.snapshot));
                Resolved {
                    shows_target: true,
                    choices: list.clone(),
                    ..Resolved::new(Self::at(path), chosen, host)
                }
            }
            _ => Resolved::new(Self::at(path), wanted.clone(), host),
        };
        checks::run(path, &mut resolved, host);
        resolved
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        table::syntax(&self.0).accepts(wanted, value)
    }

    fn impact(&self, from: &str, to: &str, _: &HostState) -> Impact {
        match table::row(&self.0).cost {
            _ if table::is_one_way_change(&self.0, from, to) => Impact::OneWay,
            _ if table::is_one_way_change(&self.0, to, from) => Impact::Reboot,
            Cost::LinkReset => Impact::LinkReset,
            Cost::Live | Cost::OneWayAt(_) | Cost::OneWayFrom(_) => Impact::Live,
        }
    }

    fn stage(&self, change: &Change) -> Stage {
        if table::is_one_way_change(&self.0, &change.from.text, &change.to.text) {
            Stage::OneWay
        } else if self.0 == SMT && change.is_restore && change.to.text == "off" {
            Stage::TopologyRestored
        } else if self.0 == SMT {
            Stage::Topology
        } else if table::row(&self.0).reset_by.is_some()
            || memory::must_wait(&self.0, change)
            || pairs::must_wait(&self.0, change)
        {
            Stage::Dependents
        } else {
            Stage::Files
        }
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        vec![Disturbance::File(spelling::canonical(&self.0).into())]
    }

    fn reset_by(&self) -> Option<Disturbance> {
        Some(Disturbance::File(beside(&spelling::canonical(&self.0), table::row(&self.0).reset_by?)))
    }

    /// The CPUs that SMT brings cannot be read yet, so the plan takes them to be like the first.
    fn changes_for_new_devices(&self, change: &Change, others: &[&Change], host: &HostState) -> Vec<Change> {
        if self.0 != SMT || change.to.text == "off" {
            return vec![];
        }
        let offline =
            host.snapshot.seen(ONLINE).into_iter().filter(|path| host.snapshot.value(path) == Some("0"));
        let like_first = |online: &str, other: &Change| {
            let file = Self::path_of(&other.knob)?.strip_prefix(FIRST_CPU)?;
            Some(Change { knob: Self::at(beside(online, file)), ..other.clone() })
        };
        offline.flat_map(|online| others.iter().filter_map(move |other| like_first(online, other))).collect()
    }

    fn boot_setters(
        &self,
        setting: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        at_boot::setters(&self.0, setting, replayed, host)
    }

    fn device(&self, host: &HostState) -> Option<String> {
        let disk = || Some(self.0.strip_prefix("/sys/block/")?.split_once("/queue/")?.0);
        idle_state_name(&self.0, host.snapshot).or_else(disk).map(Into::into)
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        match ["0", "1"].contains(&value).then(|| table::row(&self.0).on_is).flatten() {
            Some(on) if value == on => "on",
            Some(_) => "off",
            None => value,
        }
    }
}
