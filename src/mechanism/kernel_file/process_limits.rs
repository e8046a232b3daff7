//! Limits below which the host could start no program, and so neither sshd's nor the one that undoes a run.

use crate::base::kernel_value::integer;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::script::probe::Snapshot;

const LOAD: &str = "/proc/loadavg";

/// kernel/fork.c, copy_process, and kernel/pid.c, alloc_pid
const TASK_LIMITS: [&str; 2] = ["/proc/sys/kernel/threads-max", "/proc/sys/kernel/pid_max"];
/// mm/mmap.c, do_mmap
const MAPPING_LIMIT: &str = "/proc/sys/vm/max_map_count";

/// How many more tasks than it has, or mappings in one program, a host must allow.
const ROOM: i128 = 1000;

pub fn files_read(pattern: &str) -> Vec<String> {
    Vec::from_iter(TASK_LIMITS.contains(&pattern).then(|| LOAD.into()))
}

pub fn refusal(path: &str, value: &str, snapshot: &Snapshot) -> Option<Refusal> {
    // The fourth field is the running tasks, a slash, and all tasks.
    let tasks = || integer(snapshot.value(LOAD)?.split_whitespace().nth(3)?.split_once('/')?.1);
    let least = match path {
        MAPPING_LIMIT => ROOM,
        // Rounded, so that hosts which are alike are refused alike.
        _ if TASK_LIMITS.contains(&path) => (tasks().unwrap_or(0) / ROOM + 2) * ROOM,
        _ => return None,
    };
    let why =
        format!("the host might be unable to start a program, even to undo this; allow at least {least}");
    (integer(value)? < least).then(|| ReasonCode::Unsafe.because(why))
}
