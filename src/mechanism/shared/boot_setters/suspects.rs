//! Suspects: the scripts, units, cron jobs and configuration files that mention a setting, and that no parser reads.
//! What they do with it is not known, so they only get a note.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::nic_command::NicCommand;
use super::{BootSetters, OUTLINE, drop_ins};
use crate::base::glob;
use crate::mechanism::shared::host::HostState;
use crate::mechanism::shared::spelling;
use crate::script::probe::Query;
use crate::script::shell::Library;

static SEARCH: Library = Library { source: include_str!("suspects.sh"), needs: &[&OUTLINE] };

/// How many places a note names.
const MOST_NAMED: usize = 10;

/// Names that tell a file although a variable hides the start of its path.
const FILE_NAMES: &[&str] = &[
    "add_random",
    "energy_perf_bias",
    "energy_performance_preference",
    "gro_flush_timeout",
    "max_sectors_kb",
    "napi_defer_hard_irqs",
    "no_turbo",
    "nomerges",
    "nr_hugepages",
    "nr_requests",
    "pm_qos_resume_latency_us",
    "queue/iostats",
    "queue/scheduler",
    "read_ahead_kb",
    "rps_cpus",
    "rps_flow_cnt",
    "rq_affinity",
    "scaling_governor",
    "scaling_max_freq",
    "scaling_min_freq",
    "smp_affinity",
    "tx_queue_len",
    "wbt_lat_usec",
    "xps_cpus",
];

/// Tools and their options, with patterns for the files that they write.
const TOOLS: &[(&str, &str)] = &[
    ("--setra", "/sys/*/read_ahead_kb"),                       // blockdev(8)
    ("frequency-set", "*/scaling_governor */scaling_m*_freq"), // cpupower-frequency-set(1)
    ("cpufreq-set", "*/scaling_governor */scaling_m*_freq"),   // cpufreq-set(1)
    ("idle-set", "*/cpuidle/state*/disable"),                  // cpupower-idle-set(1)
    ("--perf-bias", "*/energy_perf_bias"),                     // cpupower-set(1)
    ("x86_energy_perf_policy", "*/energy_perf*"),              // x86_energy_perf_policy(8)
    ("hugeadm", "*/nr_hugepages"),                             // hugeadm(8)
    ("--thp-", "*/transparent_hugepage/enabled"),              // hugeadm(8)
    ("--smt", "*/smt/control"),                                // ppc64_cpu(8)
    ("set_irq_affinity", "*/smp_affinity */xps_cpus"), // the script in Intel's and NVIDIA's NIC drivers
    ("CPU_SCALING_GOVERNOR_ON", "*/scaling_governor"), // TLP's tlp.conf
    ("CPU_ENERGY_PERF_POLICY_ON", "*/energy_perf*"),   // TLP's tlp.conf
];

/// Directories with so many unrelated files that naming one says nothing of them.
const DEVICE_DIRECTORIES: &str =
    "/sys/class/*/* /sys/block/* /sys/devices/system/cpu /sys/devices/system/cpu/cpu[0-9]*";

/// What a line names.
enum Mentioned {
    /// A path under /proc/sys or /sys, with a `*` for each variable.
    Path(String),
    /// Patterns for paths, in which a `*` also spans slashes.
    Files(String),
    Command(NicCommand),
}

pub struct Mention {
    file: String,
    line: usize,
    what: Mentioned,
}

pub fn query() -> Query {
    let words: Vec<_> = FILE_NAMES.iter().chain(TOOLS.iter().map(|(word, _)| word)).copied().collect();
    Query::Call(SEARCH.call("kt_probe_mentions", [words.join("|")]))
}

impl Mention {
    fn parse(line: &str) -> Option<Self> {
        let (file, rest) = line.split_once(':')?;
        let (number, name) = rest.split_once(':')?;
        let what = if name.contains(' ') {
            Mentioned::Command(NicCommand::parse(&name.split(' ').collect::<Vec<_>>())?)
        } else if let Some((_, patterns)) = TOOLS.iter().find(|(word, _)| *word == name) {
            Mentioned::Files((*patterns).into())
        } else if FILE_NAMES.contains(&name) {
            Mentioned::Files(format!("*/{name}"))
        } else {
            let path = match name.chars().find(|c| "./".contains(*c)) {
                _ if name.starts_with('/') => name.into(),
                // In a dotted key, a slash stands for a dot in a device's name.
                Some('.') => name
                    .split('.')
                    .fold("/proc/sys".into(), |path: String, part| path + "/" + &part.replace('/', ".")),
                _ => format!("/proc/sys/{name}"),
            };
            // A variable in place of the file's name leaves its directory.
            let path = path.trim_end_matches("/*").trim_end_matches(['/', '.', ':']);
            Mentioned::Path(spelling::canonical(path).into())
        };
        Some(Self { file: file.into(), line: number.parse().ok()?, what })
    }

    /// Its command, if that may set this NIC after kerntune does, and no parser has read it.
    pub fn command_for(
        &self,
        nic: &str,
        is_parsed: impl Fn(&str, &NicCommand) -> bool,
    ) -> Option<&NicCommand> {
        let Mentioned::Command(command) = &self.what else { return None };
        // udev runs its rules' programs in the order of their files.
        let runs_earlier = self.file.ends_with(".rules") && drop_ins::name(&self.file) < "zz-kerntune.rules";
        (command.may_be_for(nic) && !runs_earlier && !is_parsed(&self.file, command)).then_some(command)
    }
}

/// Tells whether a mention names this file, or under /sys the directory that holds it. `path` may be a pattern.
pub fn naming(path: &str) -> impl Fn(&Mention) -> bool {
    let path = spelling::canonical(path);
    move |mention| {
        let is_in_sysfs = path.starts_with("/sys/");
        let is_telling =
            |directory| !DEVICE_DIRECTORIES.split(' ').any(|it| glob::matches_path(it, directory));
        match &mention.what {
            // sysfs.rs reads these.
            _ if is_in_sysfs && mention.file.contains("/tmpfiles.d/") => false,
            Mentioned::Path(named) => {
                let directory = path.rsplit_once('/').filter(|_| is_in_sysfs);
                overlap(named, &path) || directory.is_some_and(|(it, _)| overlap(named, it) && is_telling(it))
            }
            Mentioned::Files(patterns) => glob::matches_any(patterns, &path),
            Mentioned::Command(_) => false,
        }
    }
}

/// Whether two patterns may stand for one path.
fn overlap(left: &str, right: &str) -> bool {
    let mut rights = right.split('/');
    let fits =
        |left| rights.next().is_some_and(|right| glob::matches(left, right) || glob::matches(right, left));
    left.split('/').all(fits) && rights.next().is_none()
}

/// Names the places that mention the knob. It comes last, and leaves out the files that `setters` names already.
pub fn add_to(setters: &mut BootSetters, host: &HostState, names_it: impl Fn(&Mention) -> bool) {
    let mentions = host.parsed(|| {
        let text = host.snapshot.output("mentions").map_or("", |output| &output.text);
        text.lines().filter_map(Mention::parse).collect::<Vec<_>>()
    });
    if !mentions.iter().any(&names_it) {
        return;
    }
    let suspects = mentions.iter().filter(|mention| names_it(mention) && !setters.names(&mention.file));
    let places: IndexSet<_> = suspects.map(|mention| (&mention.file, mention.line)).collect();
    // The search starts with the likeliest files. Each file's first line comes before any file's second.
    let mut files = BTreeSet::new();
    let (firsts, others): (Vec<_>, Vec<_>) = places.iter().partition(|(file, _)| files.insert(*file));
    let mut named: Vec<_> = firsts.into_iter().chain(others).take(MOST_NAMED).collect();
    named.sort_unstable();
    let named: Vec<_> = named.iter().map(|(file, line)| format!("{file}:{line}")).collect();
    let more = match places.len() - named.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    if !named.is_empty() {
        setters
            .warnings
            .push(format!("Suspect: it is mentioned in {}{more}, which may set it too.", named.join(", ")));
    }
}
