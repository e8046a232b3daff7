//! The sysctl, sysfs, vm, scheduler and modules plugins.

use serde_json::json;

use super::{Converted, NO_EQUIVALENT, always, bounded, unquoted};
use crate::playbook::import_tuned::playbook::Item;
use crate::tuned::values::{normal_path, vm_sysctl};

const BEFORE_DEBUGFS: &str = r#"facts.kernel is version("5.13", "<")"#;
const DEBUGFS: &str = r#"facts.kernel is version("5.13", ">=")"#;
const CFS: &str = r#"facts.kernel is version("5.13", ">=") and facts.kernel is version("6.6", "<")"#;
const EEVDF: &str = r#"facts.kernel is version("6.6", ">=")"#;

/// A sysctl that Linux 5.13 moved, and its files in /sys/kernel/debug/sched since. kernel/sched/debug.c
const MOVED: &[(&str, &[(&str, &str)])] = &[
    ("sched_min_granularity_ns", &[(CFS, "min_granularity_ns"), (EEVDF, "base_slice_ns")]),
    ("sched_latency_ns", &[(CFS, "latency_ns")]),
    ("sched_wakeup_granularity_ns", &[(CFS, "wakeup_granularity_ns")]),
    ("sched_tunable_scaling", &[(DEBUGFS, "tunable_scaling")]),
    ("sched_migration_cost_ns", &[(DEBUGFS, "migration_cost_ns")]),
    ("sched_nr_migrate", &[(DEBUGFS, "nr_migrate")]),
    ("numa_balancing_scan_delay_ms", &[(DEBUGFS, "numa_balancing/scan_delay_ms")]),
    ("numa_balancing_scan_period_min_ms", &[(DEBUGFS, "numa_balancing/scan_period_min_ms")]),
    ("numa_balancing_scan_period_max_ms", &[(DEBUGFS, "numa_balancing/scan_period_max_ms")]),
    ("numa_balancing_scan_size_mb", &[(DEBUGFS, "numa_balancing/scan_size_mb")]),
];

pub fn scheduler(key: &str, value: impl Fn() -> Result<String, String>) -> Converted {
    let key = if key == "sched_base_slice_ns" { "sched_min_granularity_ns" } else { key };
    let (_, files) = MOVED.iter().find(|(name, _)| *name == key).ok_or(NO_EQUIVALENT)?;
    let value = bounded(&value()?);
    let mut items = vec![Item {
        when: Some(BEFORE_DEBUGFS),
        sections: json!({ "sysctl": { format!("kernel.{key}"): value } }),
    }];
    for (when, file) in *files {
        let sections = json!({ "sysfs": { format!("/sys/kernel/debug/sched/{file}"): value } });
        items.push(Item { when: Some(when), sections });
    }
    Ok(items)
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

/// TuneD leaves THP alone if the command line sets it. plugin_vm.py, _set_transparent_hugepages
pub fn vm(key: &str, value: &str, boots_with_thp: bool, changes: &mut Vec<String>) -> Converted {
    let sections = match key {
        "transparent_hugepages" | "transparent_hugepage" if boots_with_thp => {
            return Err(
                "TuneD does not apply it either, as the profile boots with `transparent_hugepage=`".into()
            );
        }
        "transparent_hugepages" | "transparent_hugepage" => {
            changes.push(
                "TuneD skips it on a host that boots with `transparent_hugepage=`; the playbook does not"
                    .into(),
            );
            json!({ "memory": { "thp": value } })
        }
        "transparent_hugepage.defrag" => json!({ "memory": { "thp_defrag": value } }),
        _ => {
            let key = vm_sysctl(key, value).ok_or(NO_EQUIVALENT)?;
            json!({ "sysctl": { key: bounded(value.trim_end_matches('%')) } })
        }
    };
    Ok(vec![always(sections)])
}

pub fn modules(module: &str, value: &str, changes: &mut Vec<String>) -> Converted {
    const NO_RELOAD: &str = "kerntune does not load or reload a module";
    let parameters = value.strip_prefix("+r").map_or(value, |rest| rest.trim_start_matches([' ', ',']));
    if parameters.is_empty() {
        return Err(NO_RELOAD.into());
    }
    changes.extend(value.starts_with("+r").then(|| format!("{NO_RELOAD}, so some values wait for a reboot")));
    let item = |word: &str| {
        // The kernel takes a switch with no value as on.
        let (name, value) = word.split_once('=').unwrap_or((word, "1"));
        always(json!({ "modules": { module: { name: unquoted(value) } } }))
    };
    Ok(super::bootloader::words(parameters).into_iter().map(item).collect())
}
