//! The options with which TuneD's plugins write to files of their own choosing. tuned/plugins/plugin_NAME.py

use super::idle;
use super::sysctls::SysctlNames;
use crate::base::glob;
use crate::mechanism::HostState;
use crate::mechanism::kernel_file::paths::beside;
use crate::mechanism::kernel_file::table::{self, BOOST, NO_TURBO};
use crate::mechanism::shared::boot_setters::tuned::{
    self, ActiveOption, ActiveProfile, ActiveSection, TunedEffect, TunedWrite,
};
use crate::tuned::values::{choices, energy_bias, switch};
use OptionScope::{AnyDevice, Device, FirstCpuSection, Host, Unlisted};
use OptionSyntax::{
    Bias, Bounded, Elevator, Factor, GlobalBoost, Latency, Listed, NoTurbo, Plain, Preference, ReadAhead,
    Switch, Thp, Undecided,
};

/// What a section needs for an option to count.
#[derive(Clone, Copy)]
enum OptionScope {
    Host,
    /// The device that the first wildcard of the file stands for.
    Device,
    AnyDevice,
    FirstCpuSection,
    /// A device of a kind that is not read from the host.
    Unlisted,
}

/// How an option's value becomes the file's.
#[derive(Clone, Copy)]
enum OptionSyntax {
    Plain,
    Bounded,
    /// `a|b`: the first that the file of this name, beside it, lists.
    Listed(&'static str),
    Preference,
    Bias,
    Latency,
    Switch,
    NoTurbo,
    GlobalBoost,
    Thp,
    Elevator,
    ReadAhead,
    Factor,
    /// It depends on limits of the hardware.
    Undecided,
}

/// The plugin, the option and the file, in the order in which a section writes them.
#[rustfmt::skip]
const OPTIONS: &[(&str, &str, &str, OptionScope, OptionSyntax)] = &[
    ("cpu", "governor", "/sys/devices/system/cpu/cpu*/cpufreq/scaling_governor", Device, Listed("scaling_available_governors")),
    ("cpu", "energy_perf_bias", "/sys/devices/system/cpu/cpu*/power/energy_perf_bias", Device, Bias),
    ("cpu", "pm_qos_resume_latency_us", "/sys/devices/system/cpu/cpu*/power/pm_qos_resume_latency_us", Device, Latency),
    ("cpu", "boost", "/sys/devices/system/cpu/cpu*/cpufreq/boost", Device, Switch),
    ("cpu", "boost", BOOST, AnyDevice, GlobalBoost),
    ("cpu", "boost", NO_TURBO, AnyDevice, NoTurbo),
    ("cpu", "energy_performance_preference", "/sys/devices/system/cpu/cpu*/cpufreq/energy_performance_preference", Device, Preference),
    ("cpu", "sampling_down_factor", "/sys/devices/system/cpu/cpufreq/*/sampling_down_factor", AnyDevice, Bounded),
    ("cpu", "min_perf_pct", "/sys/devices/system/cpu/intel_pstate/min_perf_pct", FirstCpuSection, Plain),
    ("cpu", "max_perf_pct", "/sys/devices/system/cpu/intel_pstate/max_perf_pct", FirstCpuSection, Plain),
    ("cpu", "no_turbo", NO_TURBO, FirstCpuSection, Switch),
    ("uncore", "max_freq_khz", "/sys/devices/system/cpu/intel_uncore_frequency/*/max_freq_khz", Unlisted, Undecided),
    ("uncore", "min_freq_khz", "/sys/devices/system/cpu/intel_uncore_frequency/*/min_freq_khz", Unlisted, Undecided),
    ("acpi", "platform_profile", "/sys/firmware/acpi/platform_profile", Host, Listed("platform_profile_choices")),
    ("vm", "transparent_hugepages", "/sys/kernel/mm/transparent_hugepage/enabled", Host, Thp),
    ("vm", "transparent_hugepage", "/sys/kernel/mm/transparent_hugepage/enabled", Host, Thp),
    ("vm", "transparent_hugepage.defrag", "/sys/kernel/mm/transparent_hugepage/defrag", Host, Plain),
    ("disk", "elevator", "/sys/block/*/queue/scheduler", Device, Elevator),
    ("disk", "readahead", "/sys/block/*/queue/read_ahead_kb", Device, ReadAhead),
    ("disk", "readahead_multiply", "/sys/block/*/queue/read_ahead_kb", Device, Factor),
    ("scsi_host", "alpm", "/sys/class/scsi_host/*/link_power_management_policy", Unlisted, Plain),
    ("usb", "autosuspend", "/sys/bus/usb/devices/*/power/autosuspend", Device, Switch),
    ("audio", "timeout", "/sys/module/snd_*/parameters/power_save", Unlisted, Plain),
    ("net", "nf_conntrack_hashsize", "/sys/module/nf_conntrack/parameters/hashsize", AnyDevice, Bounded),
    ("selinux", "avc_cache_threshold", "/sys/fs/selinux/avc/cache_threshold", Host, Bounded),
];

/// What a section's options do to a file.
pub fn writes(
    path: &str,
    names: &SysctlNames,
    section: &ActiveSection,
    profile: &ActiveProfile,
    host: &HostState,
) -> Vec<TunedWrite> {
    if section.plugin == "scheduler" {
        let options = section.options.iter().filter(|option| is_scheduler_file(&option.key, path));
        return options
            .filter_map(|option| section.write(option, Some(true), TunedEffect::bounded))
            .collect();
    }
    let write = |&(_, key, pattern, scope, syntax): &(&str, &str, &str, OptionScope, OptionSyntax)| {
        let file = names.all().find(|name| glob::matches_path(pattern, name))?;
        let option = section.option(key)?;
        let reaches = match scope {
            Host => Some(true),
            Device => {
                let (_, device) =
                    pattern.split('/').zip(file.split('/')).find(|(part, _)| part.contains('*'))?;
                profile.gets(section, device, host.snapshot)
            }
            AnyDevice => profile.gets_any(section, host.snapshot),
            FirstCpuSection => profile.leads_cpus(section, host.snapshot),
            Unlisted => None,
        };
        section.write(option, reaches, |value| syntax.effect(value, option, path, profile, host))
    };
    OPTIONS.iter().filter(|(plugin, ..)| *plugin == section.plugin).filter_map(write).collect()
}

/// A change of a disk's scheduler resets the files that depend on it. Which scheduler TuneD finds at boot is not known.
pub fn scheduler_reset(
    path: &str,
    section: &ActiveSection,
    profile: &ActiveProfile,
    host: &HostState,
) -> Option<TunedWrite> {
    let scheduler = beside(path, table::row(path).reset_by.filter(|file| *file == "scheduler")?);
    let write = writes(&scheduler, &SysctlNames::of(&scheduler, host), section, profile, host).pop()?;
    let warning = format!("{} sets the scheduler at boot. If that changes it, this is reset.", write.by);
    Some(TunedWrite { effect: TunedEffect::Unseen { warning }, ..write })
}

/// A scheduler's knob is a sysctl before Linux 5.13 and in debugfs since, where 6.6 renamed one. _get_sched_knob_path
fn is_scheduler_file(key: &str, path: &str) -> bool {
    let file = path.strip_prefix("/sys/kernel/debug/sched/").map(|file| match file.split_once('/') {
        Some((directory, file)) => format!("{directory}_{file}"),
        None => format!("sched_{file}"),
    });
    let renamed = |name: &str| name.replace("base_slice", "min_granularity");
    let is_knob =
        glob::matches_any("sched_*_ns sched_nr_migrate sched_tunable_scaling numa_balancing_scan_*", key);
    let name = file.as_deref().or(path.strip_prefix("/proc/sys/kernel/"));
    is_knob && name.is_some_and(|name| renamed(name) == renamed(key))
}

impl OptionSyntax {
    /// `None` if TuneD or the kernel will not take the value.
    fn effect(
        self,
        value: &str,
        option: &ActiveOption,
        path: &str,
        profile: &ActiveProfile,
        host: &HostState,
    ) -> Option<TunedEffect> {
        let snapshot = host.snapshot;
        let bit = |is_on: bool| TunedEffect::set(if is_on { "1" } else { "0" });
        let first_offered = |menu: &str, is_also_taken: fn(&str) -> bool| {
            let Some(menu) = snapshot.value(&beside(path, menu)) else { return Some(option.unknown()) };
            let is_offered =
                |choice: &&str| is_also_taken(choice) || menu.split_whitespace().any(|it| it == *choice);
            Some(TunedEffect::FirstOffered {
                passed_over: choices(value)
                    .take_while(|choice| !is_offered(choice))
                    .map(Into::into)
                    .collect(),
                offered: choices(value).find(is_offered).map(Into::into),
            })
        };
        match self {
            Plain => TunedEffect::set(value),
            Bounded => TunedEffect::bounded(value),
            Listed(menu) => first_offered(menu, |_| false),
            Preference => {
                first_offered("energy_performance_available_preferences", |it| it.parse::<u8>().is_ok())
            }
            Bias => {
                // Without HWP, TuneD needs x86_energy_perf_policy. _set_energy_perf_bias
                let lacks_tool = snapshot.output("TuneD bias tool").is_some_and(|found| found.status != 0);
                let cannot = lacks_tool && profile.machine.cpuinfo_matches(r"\bhwp_epp\b") == Some(false);
                TunedEffect::set(&energy_bias(value).filter(|_| !cannot)?)
            }
            Latency => match idle::latency(value, snapshot) {
                Some(latency) => TunedEffect::set(&latency.to_string()),
                None => choices(value).find(|choice| *choice == "n/a").and_then(TunedEffect::set),
            },
            Switch => bit(switch(value)?),
            // `boost` reaches intel_pstate from TuneD 2.26. _set_boost
            NoTurbo if tuned::is_older_than(26, snapshot) => None,
            NoTurbo => bit(!switch(value)?),
            GlobalBoost => {
                // TuneD writes each policy's own switch, which came with Linux 6.6. That can turn boost off, but it
                // gives EINVAL while the global one is off. drivers/cpufreq/cpufreq.c, store_local_boost
                let has_switches = !snapshot.seen("/sys/devices/system/cpu/cpufreq/policy*/boost").is_empty();
                bit(switch(value).filter(|is_on| !is_on && has_switches)?)
            }
            Thp => {
                // TuneD leaves THP alone if the command line sets it. _set_transparent_hugepages
                let line = host.next_cmdline().map(|next| &next.cmdline).or_else(|_| host.running_cmdline());
                let is_left = line.is_ok_and(|line| line.last("transparent_hugepage").is_some());
                TunedEffect::set(value).filter(|_| !is_left)
            }
            // A disk that takes no scheduler shows a bare `none`, and `deadline` is an alias. block/mq-deadline.c
            Elevator if snapshot.value(path) == Some("none") => None,
            Elevator => TunedEffect::set(if value == "deadline" { "mq-deadline" } else { value }),
            ReadAhead => match value.split_once(char::is_whitespace) {
                Some((number, unit)) if !value.starts_with(['<', '>']) || number.len() > 1 => {
                    let divisor = if unit.trim_start().starts_with('s') { 2 } else { 1 };
                    TunedEffect::set(&(number.parse::<u64>().ok()? / divisor).to_string())
                }
                _ => TunedEffect::bounded(value),
            },
            Factor => value.parse().ok().map(TunedEffect::Times),
            Undecided => Some(option.unknown()),
        }
    }
}
