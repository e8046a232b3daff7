//! Explains a value that is stored right and is wrong, from what the host shows of its current boot.

use super::{BOOT_FILES_PROBE, REPLAY_SCRIPT, SYSCTL_FILE, is_outdated};
use crate::base::glob;
use crate::mechanism::{HostState, Knob};
use crate::script::probe::{Query, Snapshot};

/// The sysctls that exist before any module is loaded.
const BUILT_IN: [&str; 6] = ["vm/", "kernel/", "net/core/", "net/ipv4/", "net/ipv6/", "net/unix/"];

pub fn query() -> Query {
    Query::Call(BOOT_FILES_PROBE.call("kt_probe_this_boot", [SYSCTL_FILE, REPLAY_SCRIPT]))
}

/// The note for a drifted knob whose value the file `stored_in` holds. `None` if the host shows nothing certain.
pub fn why_drifted(knob: &Knob, stored_in: Option<&str>, host: &HostState) -> Option<String> {
    match stored_in? {
        SYSCTL_FILE => of_sysctl(&knob.to_string(), host.snapshot),
        REPLAY_SCRIPT => of_replay(&knob.to_string(), host.snapshot),
        _ => None,
    }
}

/// What the replay has failed to set in this boot, or that it has not run although it should have.
pub fn replay_failures(host: &HostState) -> Vec<String> {
    let Some(record) = host.snapshot.output("replay") else { return vec![] };
    let failures = record.text.lines().filter(|line| !line.is_empty() && !line.starts_with(' '));
    let has_not_run = record.status != 0 && host.runs_systemd() && was_replay_due(host.snapshot);
    failures.chain(has_not_run.then_some("it has not run to its end in this boot")).map(Into::into).collect()
}

/// An outdated script keeps no record.
fn was_replay_due(snapshot: &Snapshot) -> bool {
    is_older_than_boot(REPLAY_SCRIPT, snapshot)
        && snapshot.value(REPLAY_SCRIPT).is_some_and(|it| !is_outdated(it))
}

fn is_older_than_boot(file: &str, snapshot: &Snapshot) -> bool {
    let time = |name: &str| {
        let mut lines = snapshot.success("ages of boot files")?.lines();
        lines.find_map(|line| line.strip_prefix(name)?.trim().parse::<i64>().ok())
    };
    time(file).zip(time("btime")).is_some_and(|(written, booted)| written < booted)
}

fn of_sysctl(path: &str, snapshot: &Snapshot) -> Option<String> {
    let key = path.strip_prefix("/proc/sys/").filter(|_| is_older_than_boot(SYSCTL_FILE, snapshot))?;
    let is_built_in = BUILT_IN.iter().any(|tree| key.starts_with(tree)) && !key.starts_with("net/ipv4/vs/")
        || key.strip_prefix("fs/").is_some_and(|name| !name.contains('/') || name.starts_with("inotify/"));
    let cause = match snapshot.success("systemd-sysctl")? {
        "succeeded" if is_built_in => "so something set it after kerntune",
        "succeeded" => "so something set it after kerntune, or its module was loaded only later",
        "failed" => "but systemd-sysctl failed or did not run: see `systemctl status systemd-sysctl`",
        _ => "so either something set it after kerntune, or nothing read sysctl.d",
    };
    Some(format!("It was stored before this boot, {cause}."))
}

fn of_replay(knob: &str, snapshot: &Snapshot) -> Option<String> {
    let record = snapshot.output("replay")?;
    let mut failures = record.text.lines().filter_map(|line| line.trim_start().split_once(": "));
    if let Some((_, why)) = failures.find(|(name, _)| is_same_knob(name, knob)) {
        return Some(format!("kerntune's replay could not set it: {}.", why.trim_end_matches('.')));
    }
    if record.status == 0 {
        return Some("kerntune's replay ran in this boot, so something set it after kerntune.".into());
    }
    was_replay_due(snapshot).then(|| {
        "It was stored before this boot, but kerntune's replay has not run to its end: see `systemctl status kerntune`."
            .into()
    })
}

/// The replay names a file by the playbook's path or pattern, even if it is another mechanism's knob.
fn is_same_knob(recorded: &str, knob: &str) -> bool {
    recorded == knob
        || glob::matches_path(recorded, knob)
        || crate::mechanism::shared::spelling::knob_spelt_as(recorded)
            .is_some_and(|it| it.to_string() == knob)
}
