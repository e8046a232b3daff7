//! TuneD's writes to /proc/sys: its own, and those of sysctl.d again. tuned/plugins/plugin_{sysctl,vm}.py

use std::cmp::Ordering;

use crate::base::glob;
use crate::mechanism::kernel_file::paths::{file_name, node_meminfo, sysctl_key, sysctl_path};
use crate::mechanism::kernel_file::{checks, table};
use crate::mechanism::shared::boot_setters::tuned::{ActiveProfile, ActiveSection, TunedEffect, TunedWrite};
use crate::mechanism::shared::boot_setters::{BootSetters, drop_ins};
use crate::mechanism::shared::{persist, spelling};
use crate::mechanism::{HostState, Setting};
use crate::script::probe::Snapshot;
use crate::tuned::values::vm_sysctl;

/// The sysctls that stand for the huge pages of the default size. mm/hugetlb.c
const POOLS: [&str; 3] = [
    "/proc/sys/vm/nr_hugepages",
    "/proc/sys/vm/nr_hugepages_mempolicy",
    "/proc/sys/vm/nr_overcommit_hugepages",
];

/// In the order in which `[vm]` sets them, whatever the profile's.
const DIRTY_LIMITS: [&str; 4] =
    ["dirty_bytes", "dirty_ratio", "dirty_background_bytes", "dirty_background_ratio"];

/// The files through which a write reaches one value.
pub struct SysctlNames {
    same: Vec<String>,
    /// The file whose write zeroes it.
    zeroed_by: Option<&'static str>,
    /// For one node's huge pages, the files that set the total of all nodes.
    totals: Vec<&'static str>,
}

impl SysctlNames {
    pub fn of(path: &str, host: &HostState) -> Self {
        let pools = |file: &str| -> Vec<_> {
            let is_same =
                |pool: &&str| checks::identity(pool, host.snapshot) == checks::identity(file, host.snapshot);
            POOLS.into_iter().filter(|_| file.contains("hugepages")).filter(is_same).collect()
        };
        let canonical = spelling::canonical(path);
        let others = table::other_names(&canonical).chain(pools(path)).map(String::from);
        let total = node_meminfo(&canonical).and(canonical.split_once("/hugepages/"));
        let mut same = vec![canonical.to_string(), path.into(), checks::identity(path, host.snapshot)];
        same.extend(others);
        Self {
            same,
            zeroed_by: table::row(path).zeroes,
            totals: total
                .map(|(_, pool)| pools(&format!("/sys/kernel/mm/hugepages/{pool}")))
                .unwrap_or_default(),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.same.iter().map(String::as_str)
    }

    fn are_reached_by(&self, file: &str) -> bool {
        self.all().any(|name| name == file) || self.zeroed_by == Some(file) || self.totals.contains(&file)
    }

    /// What a write to `file`, which reaches the value, does to it.
    fn through(&self, file: &str, write: TunedWrite) -> Vec<TunedWrite> {
        use TunedEffect::{AtLeast, AtMost, Set, Unseen};
        let with = |effect| TunedWrite { effect, ..write.clone() };
        match &write.effect {
            _ if self.all().any(|name| name == file) => vec![write],
            Set(total) if self.totals.contains(&file) => {
                let warning = format!("{} sets the total of all nodes to {total} at boot.", write.by);
                total.parse().ok().map(AtMost).into_iter().chain([Unseen { warning }]).map(with).collect()
            }
            AtLeast(_) if self.totals.contains(&file) => vec![TunedWrite { is_certain: false, ..write }],
            AtMost(_) if self.totals.contains(&file) => vec![write],
            Set(value) if value == "0" => vec![],
            AtMost(_) => vec![],
            Set(_) | AtLeast(_) => vec![with(Set("0".into()))],
            _ => vec![write],
        }
    }
}

/// TuneD swaps every dot and slash, and knows no wildcard and no leading `-`. _get_sysctl_path
fn file_of(key: &str) -> String {
    sysctl_path(&sysctl_key(key))
}

/// What the options of a `[sysctl]` section do.
pub fn writes(names: &SysctlNames, section: &ActiveSection) -> Vec<TunedWrite> {
    let files = section.options.iter().map(|option| (option, file_of(&option.key)));
    let mut writes = vec![];
    for (option, file) in files.filter(|(_, file)| names.are_reached_by(file)) {
        let write = section.write(option, Some(true), TunedEffect::bounded);
        writes.extend(write.into_iter().flat_map(|write| names.through(&file, write)));
    }
    writes
}

/// What the `dirty_*` options of a `[vm]` section do.
pub fn dirty_limits(names: &SysctlNames, section: &ActiveSection) -> Vec<TunedWrite> {
    let mut writes = vec![];
    for option in DIRTY_LIMITS.iter().filter(|_| section.plugin == "vm").filter_map(|key| section.option(key))
    {
        let key = vm_sysctl(&option.key, option.value.as_deref().unwrap_or_default());
        let Some(file) = key.as_deref().map(file_of).filter(|file| names.are_reached_by(file)) else {
            continue;
        };
        let number =
            |value: &str| TunedEffect::set(&value.trim_end_matches('%').parse::<u64>().ok()?.to_string());
        let write = section.write(option, Some(true), number);
        writes.extend(write.into_iter().flat_map(|write| names.through(&file, write)));
    }
    writes
}

/// One assignment that TuneD applies again.
struct ReappliedLine {
    config: String,
    file: String,
    value: String,
    /// Where it comes relative to kerntune's own file.
    order: Ordering,
}

/// /etc/sysctl.d and then /etc/sysctl.conf. The directories under /usr are not applied again. _apply_system_sysctl
fn reapplied_lines(profile: &ActiveProfile, snapshot: &Snapshot) -> Vec<ReappliedLine> {
    let order = |config: &str| file_name(config).cmp(file_name(persist::SYSCTL_FILE));
    let drop_ins = snapshot.seen("/etc/sysctl.d/*.conf").into_iter().map(|config| (config, order(config)));
    let mut lines = vec![];
    for (config, order) in drop_ins.chain([("/etc/sysctl.conf", Ordering::Greater)]) {
        let pairs =
            drop_ins::lines(snapshot.value(config).unwrap_or_default()).filter_map(|it| it.split_once('='));
        lines.extend(pairs.filter(|(key, _)| profile.reapplies(key.trim())).map(|(key, value)| {
            ReappliedLine { config: config.into(), file: file_of(key.trim()), value: value.into(), order }
        }));
    }
    lines
}

/// What a `[sysctl]` section does last, even one with no options. kerntune's own file counts as it will be once
/// `setting` is stored, not as it is.
pub fn reapplied(
    names: &SysctlNames,
    setting: &Setting,
    setters: &BootSetters,
    section: &ActiveSection,
    profile: &ActiveProfile,
    host: &HostState,
) -> Vec<TunedWrite> {
    let is_certain = section.is_certain;
    let lines = host.parsed(|| reapplied_lines(profile, host.snapshot));
    let write = |ReappliedLine { config, file, value, .. }: &ReappliedLine| {
        let is_news = ![&setters.before, &setters.after].into_iter().flatten().any(|it| it.by == *config);
        let by = if is_news { format!("{config} (which TuneD applies)") } else { config.clone() };
        TunedEffect::set(value)
            .map_or(vec![], |effect| names.through(file, TunedWrite { effect, by, is_certain }))
    };
    let writes = |order| -> Vec<_> {
        lines
            .iter()
            .filter(|line| line.order == order && names.are_reached_by(&line.file))
            .flat_map(write)
            .collect()
    };
    let has_line = matches!(setting, Setting::Sysctl(rule)
        if !glob::is_pattern(&rule.path) && profile.reapplies(&sysctl_key(&rule.path)));
    let ours = has_line.then(|| TunedWrite { effect: TunedEffect::Restore, by: String::new(), is_certain });
    [writes(Ordering::Less), ours.into_iter().collect(), writes(Ordering::Greater)].concat()
}
