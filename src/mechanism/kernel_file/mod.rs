//! Files under /proc/sys and /sys. Three kinds of rule lead to them: sysctls, sysfs patterns and module parameters.

pub mod actions;
mod at_boot;
mod blends;
mod by_cpu_services;
mod by_network_managers;
mod by_tuned;
mod checks;
mod choices;
mod clashes;
mod cpufreq;
mod knob;
mod left_out;
mod limits;
mod live_parameters;
mod loadable;
mod memory;
mod modprobe_d;
mod module;
mod observe;
mod pairs;
pub mod paths;
mod per_nic;
mod persist;
mod process_limits;
mod qdisc;
mod readout;
pub mod resets;
mod rules;
mod sched_features;
mod snapshot;
mod sysctl_d;
pub mod table;
mod write;

pub use choices::is_refused;
pub use knob::FileKnob;
pub use loadable::query as loadable_query;
pub use module::ModuleRule;
pub use paths::{idle_state_name, module_parameter, path_of_key, sysctl_key, sysctl_path};
pub use persist::replay_file;
pub use qdisc::{DEFAULT_QDISC, Queueing};
pub use readout::value_in;
pub use rules::{FileRule, SysctlRule};
pub use write::WriteFile;

use super::Mechanism;

pub static MECHANISM: Mechanism = Mechanism {
    name: "kernel_file",
    record_format: 1,
    snapshot_queries: snapshot::queries,
    observe: observe::observe,
    refuse_clashes: clashes::refuse,
    steps: write::steps,
    persist: persist::persist,
    sysfs_files: &[],
};
