//! The scheduler's sysctls that are files in debugfs since Linux 5.13.

use serde_json::{Value, json};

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

pub fn has_moved(name: &str) -> bool {
    MOVED.iter().any(|(moved, _)| *moved == name)
}

/// For each range of kernels, its condition and the section that sets `kernel.NAME` there.
pub fn on_each_kernel(name: &str, value: &Value) -> Vec<(&'static str, Value)> {
    let files = MOVED.iter().filter(|(moved, _)| *moved == name).flat_map(|(_, files)| *files);
    let in_debugfs = files.map(|(when, file)| {
        (*when, json!({ "sysfs": { format!("/sys/kernel/debug/sched/{file}"): value } }))
    });
    let sysctl = (BEFORE_DEBUGFS, json!({ "sysctl": { format!("kernel.{name}"): value } }));
    [sysctl].into_iter().chain(in_debugfs).collect()
}
