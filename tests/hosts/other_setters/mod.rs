//! The distributions' own ways to set a value at boot, and the search for all others. No daemon runs here: each test
//! lays out the files that one would read, and has the real probe read them.

mod cpus_and_disks;
mod nics;
mod queues;
mod suspects;
mod sysctls;

use serde_json::Value;

use crate::lab::{Fleet, Shell};

/// What a file makes of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Effect {
    Blocks,
    /// It gives the next boot's value, as far as kerntune's own files do not.
    Decides,
    MayWin,
    /// kerntune's udev rule runs after it.
    Loses,
    Suspect,
    Unnamed,
}

/// A file, its text, and its effect. A text that starts with `#!` is made executable.
type Case<'c> = (&'c str, &'c str, Effect);

/// A host with none of the outer machine's network configuration or jobs.
fn bare_fleet() -> Fleet {
    let fleet = Fleet::up(1);
    fleet.sh(1, "cd /etc; rm -rf network netplan NetworkManager cron* rc.local systemd/network /usr/lib/systemd/network");
    fleet
}

fn enable(fleet: &Fleet, unit: &str) {
    let wants = "/etc/systemd/system/multi-user.target.wants";
    fleet.sh(1, &format!("mkdir -p {wants}; ln -s ../{unit} {wants}/"));
}

/// The effect on the playbook's first setting of the file or service called `name`.
#[track_caller]
fn effect(fleet: &Fleet, playbook: &str, name: &str) -> (Effect, Value) {
    let row = fleet.settings(playbook).swap_remove(0);
    let names_it = |value: &Value| value.as_str().is_some_and(|text| text.contains(name));
    let note = row["notes"].as_array().into_iter().flatten().find(|note| names_it(note));
    let effect = match note.and_then(Value::as_str).unwrap_or_default() {
        _ if row["state"] == "blocked" => {
            assert!(row["reason_code"] == "overridden" && names_it(&row["reason"]), "{name}: {row}");
            Effect::Blocks
        }
        note if note.starts_with("Suspect") => Effect::Suspect,
        note if note.contains("may set it to") => Effect::MayWin,
        note if note.contains("sets it again") => Effect::Loses,
        _ if names_it(&row["next_boot_by"]) => Effect::Decides,
        note => {
            assert_eq!(note, "");
            Effect::Unnamed
        }
    };
    (effect, row)
}

/// Tries each file alone against the setting in `sections`.
#[track_caller]
fn check(fleet: &Fleet, sections: &str, cases: &[Case]) {
    let (host, playbook) = (fleet.host(1), fleet.playbook("site", sections));
    let mut wrong = vec![];
    for (path, text, expected) in cases {
        host.write(path, text);
        if text.starts_with("#!") {
            host.sh(&format!("chmod 755 {path}"));
        }
        let (found, row) = effect(fleet, &playbook, path);
        if found != *expected {
            wrong.push(format!("{path}: {found:?}, not {expected:?}\n{text}\n{row}"));
        }
        host.sh(&format!("rm {path}"));
    }
    assert!(wrong.is_empty(), "{sections}\n{}", wrong.join("\n\n"));
}
