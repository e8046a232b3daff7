//! What `fuzz/run` calls. Each target reads one input, and panics if a rule does not hold for it.
#![allow(clippy::unwrap_used, clippy::panic)]

mod ansible_cfg;
mod boot;
mod cmdline;
mod counters;
mod inventory;
mod parts;
mod playbook;
mod probe;
mod sysctl_files;
mod vault;

use std::fs;
use std::path::Path;

/// One fuzz target: its name, its check, and the inputs to start from.
pub struct FuzzTarget {
    pub name: &'static str,
    /// True if the input was good enough to reach the last check.
    pub check: fn(&[u8]) -> bool,
    pub seeds: fn() -> Vec<String>,
}

pub const TARGETS: [FuzzTarget; 9] = [
    FuzzTarget { name: "cmdline", check: cmdline::check, seeds: cmdline::seeds },
    FuzzTarget { name: "inventory", check: inventory::check, seeds: inventory::seeds },
    FuzzTarget { name: "probe", check: probe::check, seeds: probe::seeds },
    FuzzTarget { name: "boot", check: boot::check, seeds: boot::seeds },
    FuzzTarget { name: "playbook", check: playbook::check, seeds: playbook::seeds },
    FuzzTarget { name: "vault", check: vault::check, seeds: vault::seeds },
    FuzzTarget { name: "ansible-cfg", check: ansible_cfg::check, seeds: ansible_cfg::seeds },
    FuzzTarget { name: "sysctl", check: sysctl_files::check, seeds: sysctl_files::seeds },
    FuzzTarget { name: "counters", check: counters::check, seeds: counters::seeds },
];

/// The files of the repository that match, in one directory.
fn samples(directory: &str, pattern: &str) -> Vec<String> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(directory)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| crate::base::glob::matches(pattern, &path.file_name().unwrap().to_string_lossy()));
    paths.sort();
    assert!(!paths.is_empty(), "{directory} has no {pattern}");
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn sample(path: &str) -> String {
    let (directory, name) = path.rsplit_once('/').unwrap();
    samples(directory, name).remove(0)
}

/// Asserts that text has no control characters apart from kerntune's colours and line breaks.
fn assert_printable(text: &str) {
    let colourless = text.split("\x1b[").enumerate().map(|(index, piece)| match index {
        0 => piece,
        _ => piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix('m').unwrap(),
    });
    for piece in colourless {
        assert!(!piece.contains(|c: char| c.is_control() && c != '\n'), "not printable: {piece:?}");
    }
}

#[cfg(test)]
mod tests {
    /// Each seed must pass its target's parser, or the fuzzer has nothing to start from.
    #[test]
    fn every_seed_passes_every_check() {
        for target in super::TARGETS {
            for seed in (target.seeds)() {
                assert!((target.check)(seed.as_bytes()), "{} refuses:\n{seed}", target.name);
            }
        }
    }
}
