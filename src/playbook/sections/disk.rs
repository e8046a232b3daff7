//! `disk`: block devices' queues. Documentation/ABI/stable/sysfs-block

use super::selectors::{Patterns, not_empty};
use super::shape::{List, Placed, Switch, Text, mapping, section};
use super::value::ValueOrBounds;
use super::{Lowering, Section, checked_name};
use crate::base::glob;
use crate::mechanism::kernel_file::FileRule;
use crate::mechanism::shared::guard::{Guard, Test};
use crate::mechanism::{DesiredValue, Setting};

section! {
    /// Disk settings: a list of rules, each for the disks that it matches.
    pub struct Disk(List<DiskRuleKeys>);
}

mapping! {
    struct DiskRuleKeys {
        /// Which disks. Every key must match. Without a `name`, it leaves out loop, RAM, device-mapper and
        /// other devices that have no hardware. A plain `name` alone must exist; anything else may match
        /// nothing today, and applies to a disk that appears later.
        r#match: DiskMatch,
        /// The I/O scheduler: `none`, `mq-deadline`, `kyber` or `bfq`.
        scheduler: Text,
        /// Kibibytes to read ahead of a sequential reader.
        read_ahead_kb: ValueOrBounds,
        /// The most requests that may be queued.
        nr_requests: ValueOrBounds,
        /// The largest request, in kibibytes.
        max_sectors_kb: ValueOrBounds,
        /// Where a request completes: 0 anywhere, 1 near the CPU that made it, 2 on that CPU.
        rq_affinity: ValueOrBounds,
        /// Which merges of requests to skip: 0 none, 1 the costly ones, 2 all.
        nomerges: ValueOrBounds,
        /// The read latency, in microseconds, above which writeback is throttled. 0 turns that off.
        wbt_lat_usec: ValueOrBounds,
        /// Feeds the disk's timings to the random pool.
        add_random: Placed<Switch>,
        /// Keeps the statistics that iostat shows.
        iostats: Placed<Switch>,
    }
}

mapping! {
    #[schemars(transform = not_empty)]
    struct DiskMatch {
        /// The kernel's name for it, or a list of names: `sda`, `nvme*`.
        name: Patterns,
        /// Names to leave out.
        except: Patterns,
        /// Whether it spins, as its driver reports it. Many virtual disks claim to.
        rotational: Switch,
        /// Its model, or a list of models, in any letter case: `Samsung SSD*`.
        model: Patterns,
    }
}

impl Section for Disk {
    fn lower(self, lowering: &mut Lowering) {
        for rule in self.0.0 {
            let mut values = vec![];
            if let Some(scheduler) = &rule.scheduler
                && let Some(name) = lowering.check(checked_name(scheduler, "a scheduler's name", "_-"))
            {
                values.push((
                    "scheduler",
                    scheduler.origin.clone(),
                    DesiredValue::Exactly(name.to_lowercase()),
                ));
            }
            for (file, value) in [
                ("read_ahead_kb", rule.read_ahead_kb),
                ("nr_requests", rule.nr_requests),
                ("max_sectors_kb", rule.max_sectors_kb),
                ("rq_affinity", rule.rq_affinity),
                ("nomerges", rule.nomerges),
                ("wbt_lat_usec", rule.wbt_lat_usec),
            ] {
                let lowered = value.and_then(|value| value.lower_count(lowering));
                values.extend(lowered.map(|(origin, value)| (file, origin, value)));
            }
            for (file, switch) in [("add_random", rule.add_random), ("iostats", rule.iostats)] {
                if let Some(Placed(Switch(on), origin)) = switch {
                    values.push((file, origin, DesiredValue::Exactly(u8::from(on).to_string())));
                }
            }
            for (name, guards) in selections(rule.r#match, lowering) {
                for (file, origin, value) in &values {
                    let rule = FileRule {
                        pattern: format!("/sys/block/{name}/queue/{file}"),
                        guards: guards.clone(),
                        value: value.clone(),
                        must_match: guards.is_empty() && !glob::is_pattern(&name),
                    };
                    lowering.require(*file, origin, Setting::File(rule));
                }
            }
        }
    }
}

/// One rule for each pair of a name and a model, since all of a rule's guards must pass.
fn selections(selector: Option<DiskMatch>, lowering: &mut Lowering) -> Vec<(String, Vec<Guard>)> {
    let DiskMatch { name, except, rotational, model } =
        selector.unwrap_or(DiskMatch { name: None, except: None, rotational: None, model: None });
    let mut checked = |patterns: Option<Patterns>, what, others| -> Vec<String> {
        let texts = patterns.iter().flat_map(|list| &list.0);
        texts.filter_map(|text| lowering.check(checked_name(text, what, others)).map(Into::into)).collect()
    };
    let guard = |sibling: &str, test| Guard { sibling: sibling.into(), test };
    let mut guards = vec![];
    let mut names = checked(name, "a name in /sys/block", "_-*?[]!");
    if names.is_empty() {
        names.push("*".into());
        guards.push(guard("../device", Test::Exists));
    }
    for name in checked(except, "a name in /sys/block", "_-*?[]!") {
        guards.push(guard("rotational", Test::PathIsNot(format!("/sys/block/{name}/queue/*"))));
    }
    guards.extend(rotational.map(|Switch(on)| guard("rotational", Test::Matches(u8::from(on).to_string()))));

    let with_model = |model: &String| {
        [guards.as_slice(), &[guard("../device/model", Test::Matches(model.to_lowercase()))]].concat()
    };
    let mut alternatives: Vec<_> =
        checked(model, "a disk's model", " _-.,+/()*?[]!").iter().map(with_model).collect();
    if alternatives.is_empty() {
        alternatives.push(guards);
    }
    names.iter().flat_map(|name| alternatives.iter().map(|guards| (name.clone(), guards.clone()))).collect()
}
