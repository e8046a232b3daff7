//! The udev rules that run the replay script for a device's event.
//!
//! udev runs programs after all `ATTR{}` assignments. So the script has the last word on each event that it follows.

use super::REPLAY_SCRIPT;

/// The subsystems whose `change` events are followed: others' rules commonly set these devices then, and a dm device
/// gets its table with one. Others, such as backlights, send that event when written to, which could start a loop.
const FOLLOW_CHANGES: [&str; 14] = [
    "bdi",
    "block",
    "cpu",
    "fc_remote_ports",
    "net",
    "nvme",
    "nvme-subsystem",
    "pci",
    "scsi",
    "scsi_device",
    "scsi_disk",
    "scsi_host",
    "usb",
    "virtio",
];

/// The events of a subsystem that run the script, with `|` between them.
pub fn actions(subsystem: &str) -> String {
    let actions = match subsystem {
        "net" => "add|move",
        "cpu" => "online|add",
        _ => "add|bind",
    };
    let change = if FOLLOW_CHANGES.contains(&subsystem) { "|change" } else { "" };
    format!("{actions}{change}")
}

pub fn rule(subsystem: &str) -> String {
    // `$name` is the NIC's name once udev has renamed it.
    let device = if subsystem == "net" { "$name" } else { "$kernel" };
    let run = format!("/bin/sh {REPLAY_SCRIPT} {subsystem} {device}");
    format!("ACTION==\"{}\", SUBSYSTEM==\"{subsystem}\", RUN+=\"{run}\"", actions(subsystem))
}

/// The rules with only the events that 0.1.0 followed.
pub fn as_in_format_1(rules: &str) -> String {
    rules.replace("|change", "").replace("online|add", "online")
}
