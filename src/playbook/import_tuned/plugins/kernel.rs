//! The sysctl, sysfs, vm, scheduler and modules plugins.

use serde_json::json;

use super::{Converted, Item, NO_EQUIVALENT, always, bounded, unquoted};
use crate::playbook::import_tuned::conditions::NO_THP_PARAMETER;
use crate::playbook::imported::scheduler;
use crate::tuned::values::{normal_path, vm_sysctl};

pub fn scheduler(key: &str, value: impl Fn() -> Result<String, String>) -> Converted {
    let key = if key == "sched_base_slice_ns" { "sched_min_granularity_ns" } else { key };
    if key.starts_with("group.") {
        return Err(
            "kerntune sets no thread's policy or priority; a unit's CPUSchedulingPolicy= or chrt does".into(),
        );
    } else if !scheduler::has_moved(key) {
        return Err(NO_EQUIVALENT.into());
    }
    let item = |(when, sections): (&str, _)| Item { when: vec![when.into()], sections };
    Ok(scheduler::on_each_kernel(key, &bounded(&value()?)).into_iter().map(item).collect())
}

pub fn sysctl(key: &str, value: &str, changes: &mut Vec<String>) -> Converted {
    if let Some(Ok(items)) = key.strip_prefix("kernel.").map(|knob| scheduler(knob, || Ok(value.into()))) {
        changes
            .push("from Linux 5.13 it is set in debugfs, where TuneD's sysctl plugin passes it over".into());
        return Ok(items);
    }
    Ok(vec![always(json!({ "sysctl": { key: bounded(value) } }))])
}

pub fn sysfs(path: &str, value: &str) -> Converted {
    Ok(vec![always(json!({ "sysfs": { normal_path(path): value } }))])
}

pub fn vm(key: &str, value: &str, boots_with_thp: bool) -> Converted {
    let sections = match key {
        "transparent_hugepages" | "transparent_hugepage" if boots_with_thp => {
            return Err(
                "TuneD does not apply it either, as the profile boots with `transparent_hugepage=`".into()
            );
        }
        "transparent_hugepages" | "transparent_hugepage" => {
            let sections = json!({ "memory": { "thp": value } });
            return Ok(vec![Item { when: vec![NO_THP_PARAMETER.into()], sections }]);
        }
        "transparent_hugepage.defrag" => json!({ "memory": { "thp_defrag": value } }),
        _ => {
            let key = vm_sysctl(key, value).ok_or(NO_EQUIVALENT)?;
            json!({ "sysctl": { key: bounded(value.trim_end_matches('%')) } })
        }
    };
    Ok(vec![always(sections)])
}

/// `+r` reloads the module, and so loads it. plugin_modules.py
pub fn modules(module: &str, value: &str, changes: &mut Vec<String>) -> Converted {
    let reloaded = value.strip_prefix("+r").map(|rest| rest.trim_start_matches([' ', ',']));
    let parameters = reloaded.unwrap_or(value);
    if reloaded.is_some() && !parameters.is_empty() {
        changes.push("the module is loaded and never reloaded, so a new value may wait for a reboot".into());
    }
    let load = reloaded.map(|_| always(json!({ "modules_load": [module] })));
    let item = |word: &str| {
        // The kernel takes a switch with no value as on.
        let (name, value) = word.split_once('=').unwrap_or((word, "1"));
        always(json!({ "modules": { module: { name: unquoted(value) } } }))
    };
    Ok(load.into_iter().chain(super::bootloader::words(parameters).into_iter().map(item)).collect())
}
