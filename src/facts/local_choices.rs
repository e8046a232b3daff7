//! What a host's administrator has chosen outside kerntune, so that a playbook can give way to it as TuneD does.

use std::collections::BTreeSet;

use crate::script::probe::{Query, Snapshot};

pub const CMDLINE: &str = "/proc/cmdline";
const SYSCTL_FILES: [&str; 2] = ["/etc/sysctl.d/*.conf", "/etc/sysctl.conf"];
const OWN_FILE: &str = "/zz-kerntune.conf";

pub fn sysctl_queries() -> Vec<Query> {
    SYSCTL_FILES.map(Query::read).into()
}

/// The keys that those files assign, spelt with dots.
pub fn sysctls(snapshot: &Snapshot) -> Option<Vec<String>> {
    let mut keys = BTreeSet::new();
    for pattern in SYSCTL_FILES {
        for path in snapshot.paths(pattern).ok()?.into_iter().filter(|path| !path.ends_with(OWN_FILE)) {
            let lines = snapshot.value(path).unwrap_or_default().lines().map(str::trim);
            let assignments =
                lines.filter(|line| !line.starts_with(['#', ';'])).filter_map(|it| it.split_once('='));
            keys.extend(assignments.map(|(key, _)| dotted(key.trim().trim_start_matches(['-', '/']))));
        }
    }
    Some(Vec::from_iter(keys))
}

/// In a key that starts with slashes, a dot is part of a name. sysctl.d(5)
fn dotted(key: &str) -> String {
    if key.chars().find(|c| matches!(c, '.' | '/')) != Some('/') {
        return key.into();
    }
    Vec::from_iter(key.split('/').map(|part| part.replace('.', "/"))).join(".")
}

pub fn thp(snapshot: &Snapshot) -> Option<String> {
    let mut words = snapshot.value(CMDLINE)?.split_whitespace().rev();
    words.find_map(|word| word.strip_prefix("transparent_hugepage=")).map(Into::into)
}
