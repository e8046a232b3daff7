//! The lines of a profile that together isolate CPUs, and the one `isolation` that they become.

use serde_json::{Value, json};

use super::{Converted, always, bootloader, unquoted};
use crate::base::glob::matches_any;
use crate::playbook::import_tuned::host_cpus::with_templates;
use crate::playbook::imported;
use crate::tuned::values::normal_path;
use crate::tuned::{CpuForm, CpuSource, HostCpus, TunedOption, TunedVariables, Unit};

const WORKQUEUE_MASKS: &str = "/sys/devices/virtual/workqueue/*cpumask /sys/bus/workqueue/devices/*/cpumask";

/// What `[scheduler]` isolates.
pub struct ImportedIsolation<'p> {
    source: &'p TunedOption,
    cpus: HostCpus,
    /// The CPUs that `isolcpus=` takes out of the scheduler's domains.
    unbalanced: Option<HostCpus>,
    /// The boot parameters that `isolation` gives and the profile does not.
    added: Vec<&'static str>,
}

impl<'p> ImportedIsolation<'p> {
    /// Fails if the profile isolates CPUs and a playbook cannot.
    pub fn of(units: &'p [Unit], variables: &TunedVariables) -> Result<Option<Self>, String> {
        let schedulers = units.iter().filter(|unit| unit.plugin() == "scheduler");
        let mut sources = schedulers.filter_map(|unit| Some((unit, unit.options.get("isolated_cores")?)));
        let Some((unit, source)) = sources.next() else {
            let places_work = |unit: &Unit| match unit.plugin() {
                "systemd" => unit.options.contains_key("cpu_affinity"),
                plugin => plugin == "irqbalance" && unit.options.contains_key("banned_cpus"),
            };
            let why = "the profile keeps work off some CPUs, and has no `isolated_cores`";
            return if units.iter().any(places_work) { Err(why.into()) } else { Ok(None) };
        };
        if unit.is_conditional() || sources.next().is_some() {
            return Err("the profile isolates CPUs in several sections, or only on some hosts".into());
        }
        let list = variables.expand_with_host_cpus(&source.text)?;
        if unquoted(&list).trim().is_empty() {
            return Ok(None);
        }
        let cpus = HostCpus::from_list(unquoted(&list)).ok_or("it is no list of CPUs")?;
        if matches!(&cpus.source, CpuSource::Listed(listed) if listed.0.contains(&0) != cpus.is_inverted) {
            return Err("`isolation` cannot take CPU 0".into());
        }
        let line = bootloader::line_of_every_host(units, variables);
        let values = |key: &'static str| line.iter().filter_map(move |word| word.strip_prefix(key));
        let unbalanced = values("isolcpus=").filter_map(isolcpus).rfind(|(is_domain, _)| *is_domain);
        let is_outside = |(_, list): &(bool, HostCpus)| match (&list.source, &cpus.source) {
            (CpuSource::Listed(some), CpuSource::Listed(all)) if !list.is_inverted && !cpus.is_inverted => {
                !some.0.is_subset(&all.0)
            }
            _ => false,
        };
        if values("isolcpus=").any(|value| isolcpus(value).is_none())
            || unbalanced.as_ref().is_some_and(is_outside)
        {
            return Err("the profile's `isolcpus=` is not a plain list of some of its isolated CPUs".into());
        }
        let mut added = vec!["nohz_full=", "rcu_nocbs=", "irqaffinity=", "systemd.cpu_affinity="];
        added.retain(|key| values(key).next().is_none());
        added.extend(
            (!values("isolcpus=").any(|it| it.contains("managed_irq"))).then_some("isolcpus=managed_irq"),
        );
        let isolation = Self { source, cpus, unbalanced: unbalanced.map(|(_, cpus)| cpus), added };
        imported::check(&with_templates(isolation.sections())).map(|()| Some(isolation))
    }

    fn sections(&self) -> Value {
        let list = |cpus: &HostCpus| match (&cpus.source, cpus.is_inverted) {
            (CpuSource::Listed(cpus), false) => cpus.to_string(),
            _ => cpus.word(CpuForm::List),
        };
        let mut keys = match self.cpus.is_inverted {
            true => json!({ "housekeeping": list(&self.cpus.inverted()) }),
            false => json!({ "cpus": list(&self.cpus) }),
        };
        if let Some(cpus) = &self.unbalanced {
            keys["no_load_balancing"] = if *cpus == self.cpus { true.into() } else { list(cpus).into() };
        }
        json!({ "isolation": keys })
    }

    /// What an option becomes, if it is part of the isolation.
    pub fn option(
        &self,
        plugin: &str,
        key: &str,
        setting: &TunedOption,
        value: &str,
        changes: &mut Vec<String>,
    ) -> Option<Converted> {
        let housekeeping = self.cpus.inverted();
        let agrees = match (plugin, key) {
            _ if std::ptr::eq(setting, self.source) => {
                changes.extend(self.differences());
                return Some(Ok(vec![always(self.sections())]));
            }
            ("sysfs", path) if matches_any(WORKQUEUE_MASKS, &normal_path(path)) => {
                HostCpus::from_mask(value) == Some(housekeeping)
            }
            ("systemd", "cpu_affinity") => HostCpus::from_list(value) == Some(housekeeping),
            ("irqbalance", "banned_cpus") => HostCpus::from_list(value).as_ref() == Some(&self.cpus),
            ("scheduler", "default_irq_smp_affinity") => value == "calc",
            ("scheduler", "irq_process") => crate::tuned::values::switch(value) == Some(true),
            ("scheduler", "ps_blacklist" | "ps_whitelist" | "cgroup_ps_blacklist") => {
                return Some(Err(
                    "`isolation` spares the threads that are pinned, whatever their names".into()
                ));
            }
            _ => return None,
        };
        Some(self.covers(agrees).map(|()| vec![]))
    }

    /// Whether a boot parameter is part of the isolation. An error if the playbook goes without it.
    pub fn parameter(&self, word: &str) -> Option<Result<(), String>> {
        let (key, value) = word.split_once('=')?;
        let agrees = match key {
            "nohz" if value == "on" => true,
            "nohz_full" | "rcu_nocbs" => HostCpus::from_list(value).as_ref() == Some(&self.cpus),
            "irqaffinity" | "systemd.cpu_affinity" => {
                HostCpus::from_list(value) == Some(self.cpus.inverted())
            }
            "isolcpus" => isolcpus(value).is_some_and(|(is_domain, cpus)| {
                Some(&cpus) == if is_domain { self.unbalanced.as_ref() } else { Some(&self.cpus) }
            }),
            "tuned.non_isolcpus" => {
                return Some(Err(
                    "it only feeds TuneD's initrd hook, and `isolation` sets the workqueues".into()
                ));
            }
            _ => return None,
        };
        Some(self.covers(agrees))
    }

    fn covers(&self, agrees: bool) -> Result<(), String> {
        if agrees {
            Ok(())
        } else {
            Err(format!("`isolation` sets this itself, to suit the isolated CPUs {}", self.cpus))
        }
    }

    fn differences(&self) -> Vec<String> {
        let mut differences = vec![];
        if !self.added.is_empty() {
            differences.push(format!("`isolation` also boots with {}", self.added.join(" ")));
        }
        if let CpuSource::RestOfSockets(kept) = self.cpus.source {
            differences.push(format!(
                "TuneD keeps the first {kept} of each socket's CPUs, and the playbook keeps their SMT siblings too. \
                 `housekeeping_cores_per_node` would count cores of NUMA nodes instead. For a fixed list, \
                 import with `-e isolated_cores=LIST`"
            ));
        }
        differences
    }
}

/// Whether the CPUs leave the scheduler's domains, as they do with no flag. kernel/sched/isolation.c
fn isolcpus(value: &str) -> Option<(bool, HostCpus)> {
    let (mut flags, mut list) = (vec![], value);
    while let Some((flag, rest)) = list.split_once(',').filter(|_| list.starts_with(char::is_alphabetic)) {
        flags.push(flag);
        list = rest;
    }
    Some((flags.is_empty() || flags.contains(&"domain"), HostCpus::from_list(list)?))
}
