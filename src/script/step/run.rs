//! The scripts that carry a run through its phases on one host, and their answers. `state.sh` has the design.

use std::time::Duration;

use super::kexec::LOADED_KERNEL;
use super::{FILES, Undoable};
use crate::script::probe::Snapshot;
use crate::script::shell::{Call, Library, Script};

pub(super) static STATE: Library =
    Library { source: include_str!("state.sh"), needs: &[&FILES, &LOADED_KERNEL] };
static RUN: Library = Library { source: include_str!("run.sh"), needs: &[&STATE] };
static RECOVER: Library = Library { source: include_str!("recover.sh"), needs: &[&STATE] };
static UNDO: Library = Library { source: include_str!("undo.sh"), needs: &[&FILES] };

pub const HOLDER: &str = "/var/lib/kerntune/pending/holder";
pub const SEQUENCE: &str = "/var/lib/kerntune/history/sequence";
pub const DRAINED: &str = "/var/lib/kerntune/drained";
pub const HISTORY: &str = "/var/lib/kerntune/history";

/// Why a run was undone, if the host came back with its trial still armed.
pub const NOT_OFFERED: &str = "the bootloader did not offer the trial, so the new command line has not been tried: \
    it may be unable to write to its disk, or read another configuration";

/// The unit that undoes a run after a reset. It must start even if a mount fails, and must not race the units
/// that apply kerntune's files.
const RECOVERY_UNIT: &str = "\
# Written by kerntune for the length of one run, to undo that run if the host restarts before it ends.
[Unit]
Description=Undo an unfinished kerntune run
DefaultDependencies=no
IgnoreOnIsolate=yes
After=local-fs.target systemd-sysctl.service systemd-udev-trigger.service kerntune.service
# A run that ends on a read-only /etc cannot remove this unit.
ConditionPathExists=/var/lib/kerntune/pending/kerntune-recover.sh

[Service]
ExecStart=/bin/sh /var/lib/kerntune/pending/kerntune-recover.sh boot
KillMode=process
";

/// How long a host waits for the controller's next script before it undoes the run.
#[derive(Clone, Copy)]
pub struct Lease {
    pub plain: Duration,
    /// A longer wait, which applies while the controller stays connected. Zero until a change is confirmed.
    pub while_connected: Duration,
}

/// One run on one host. It numbers the phases and steps that it has been given.
pub struct Run {
    id: String,
    operator: String,
    keeps_a_shell: bool,
    past_failures: bool,
    phases: usize,
    steps: usize,
}

impl Run {
    pub fn new(id: &str, operator: &str, keeps_a_shell: bool, past_failures: bool) -> Self {
        Self { id: id.into(), operator: operator.into(), keeps_a_shell, past_failures, phases: 0, steps: 0 }
    }

    pub fn trial_marker(&self) -> String {
        trial_marker(&self.id)
    }

    /// Takes the lock, unless another run has begun since the one before `sequence`.
    pub fn begin(&self, sequence: u64, journal_header: &str, lease: Lease, trial_limit: Duration) -> Script {
        let recovery =
            Script::from_iter([RECOVER.call("kt_recover", [&self.id, &seconds(trial_limit), NOT_OFFERED])]);
        let rest = [sequence.to_string(), journal_header.into(), saved(&recovery), seconds(lease.plain)];
        self.start(RUN.call("kt_begin", self.holder().into_iter().chain(rest)))
    }

    pub fn resume(&self) -> Script {
        self.start(RUN.call("kt_resume", self.holder()))
    }

    fn start(&self, call: Call) -> Script {
        self.past_failures.then(|| FILES.call_bare("kt_insist")).into_iter().chain([call]).collect()
    }

    /// Journals `steps` with their undo, then does them. Follows `begin` or `resume`. `record` is a
    /// further line for the journal.
    pub fn phase<S: Undoable>(&mut self, steps: &[S], record: Option<String>) -> Script {
        let numbered: Vec<_> = (self.steps + 1..).map(|number| number.to_string()).zip(steps).collect();
        self.phases += 1;
        self.steps += steps.len();

        let backward =
            |(number, step): &(String, &S)| Some(UNDO.call("kt_undo", [number]).around(step.backward()?));
        let undo =
            numbered.iter().rev().filter_map(backward).chain([UNDO.call_bare("kt_undo_end")]).collect();
        let line = serde_json::to_string(steps).unwrap_or_default();
        let line = record.into_iter().chain([line]).collect::<Vec<_>>().join("\n");

        let mut script = Script::default();
        script.push(RUN.call("kt_phase", [self.id.clone(), self.phases.to_string(), line, saved(&undo)]));
        if steps.iter().any(S::is_stored) {
            script.push(RUN.call("kt_recover_at_boot", [RECOVERY_UNIT]));
        }
        let function = if self.past_failures { "kt_try" } else { "kt_step" };
        script.extend(
            numbered.iter().map(|(number, step)| RUN.call(function, [number]).around(step.forward())),
        );
        script
    }

    /// Runs `steps` with no journal entry. The undo of earlier phases must already restore their knobs.
    pub fn unjournalled(&self, steps: &[impl Undoable]) -> Script {
        steps
            .iter()
            .map(|step| RUN.call("kt_step", [self.steps.to_string()]).around(step.forward()))
            .collect()
    }

    /// Tells the undo which neighbours have moved, and adds `line` to the journal.
    pub fn record_side_effects(&self, moved: &str, line: Option<String>) -> Script {
        Script::from_iter([
            RUN.call("kt_record_side_effects", [self.id.clone(), moved.into()].into_iter().chain(line))
        ])
    }

    /// Ends a script that leaves the run pending.
    pub fn pause(&self, lease: Lease) -> Script {
        Script::from_iter([RUN.call("kt_pause", [seconds(lease.plain), seconds(lease.while_connected)])])
    }

    pub fn commit(&self, complete: bool) -> Script {
        let outcome = if complete { "applied" } else { "partly-applied" };
        self.resume().then(Script::from_iter([RUN.call("kt_commit", [&self.id, outcome])]))
    }

    /// Undoes the run if it is still pending. Either way the answer tells how it ended.
    pub fn abort(&self, why: &str) -> Script {
        Script::from_iter([RUN.call("kt_abort", [&self.id, why.lines().next().unwrap_or_default()])])
    }

    fn holder(&self) -> [String; 3] {
        [self.id.clone(), self.operator.clone(), if self.keeps_a_shell { "yes" } else { "no" }.into()]
    }
}

/// Saves the script that puts the neighbours back in an undo. Follows `begin` or `resume`.
pub fn watch(neighbours: &Script) -> Script {
    Script::from_iter([RUN.call("kt_watch", [saved(neighbours)])])
}

/// Runs calls that may fail, after a second if `is_patient`. The script that `watch` saved is their undo.
pub fn corrections(calls: impl Iterator<Item = Call>, is_patient: bool) -> Script {
    let wait = is_patient.then(|| RUN.call_bare("kt_be_patient"));
    wait.into_iter().chain(calls.map(|call| RUN.call_bare("kt_correct").around(call))).collect()
}

/// Puts a step's undo off until all else is back, side effects too.
pub fn undone_last(undo: Call) -> Call {
    UNDO.call_bare("kt_last").around(undo)
}

/// The word on a trial boot's command line that ties it to a run.
pub fn trial_marker(run: &str) -> String {
    format!("kerntune.trial={run}")
}

/// Whether the boot that `snapshot` was read in is the trial that `marker` names.
pub fn is_on_trial(snapshot: &Snapshot, marker: &str) -> bool {
    snapshot.value("/proc/cmdline").is_some_and(|line| line.split_whitespace().any(|word| word == marker))
}

/// Undoes a dead run that holds the lock.
pub fn take_over() -> Script {
    Script::from_iter([RUN.call_bare("kt_take_over")])
}

pub fn reboot() -> Script {
    Script::from_iter([STATE.call_bare("kt_reboot_soon")])
}

/// Shuts the host down, and starts the kernel that a trial has loaded.
pub fn kexec() -> Script {
    Script::from_iter([STATE.call_bare("kt_kexec_soon")])
}

pub fn await_boot(limit: Duration) -> Script {
    Script::from_iter([RUN.call("kt_await_boot", [seconds(limit)])])
}

pub fn note_drained(line: &str) -> Script {
    Script::from_iter([RUN.call("kt_note_drained", [line])])
}

pub fn note_undrained() -> Script {
    Script::from_iter([RUN.call_bare("kt_note_undrained")])
}

pub fn hook(command: &str) -> Script {
    Script::from_iter([RUN.call("kt_hook", [command])])
}

fn seconds(duration: Duration) -> String {
    duration.as_secs_f64().ceil().to_string()
}

fn saved(script: &Script) -> String {
    format!("# Written by kerntune, to undo a run that is not complete.\n{}", script.text())
}

/// How a run ended on a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Applied,
    /// A rollback that went on past failures.
    PartlyApplied,
    Undone(String),
    PartlyUndone(String),
    /// The host has no record of its end.
    Unknown,
}

impl Ending {
    pub fn has_left_changes(&self) -> bool {
        matches!(self, Self::Applied | Self::PartlyUndone(_))
    }

    pub fn is_failed_undo(&self) -> bool {
        matches!(self, Self::PartlyUndone(_))
    }

    /// Reads the line that a host keeps beside a run's journal.
    pub fn parse(line: &str) -> Self {
        let (word, why) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        match word {
            "applied" => Self::Applied,
            "partly-applied" => Self::PartlyApplied,
            "undone" => Self::Undone(why.into()),
            "partly-undone" => Self::PartlyUndone(why.into()),
            _ => Self::Unknown,
        }
    }
}

/// The last line of a run's script: how that script ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Done,
    /// Some steps failed, and the rest were done.
    PartlyDone,
    /// Standard error says more.
    Failed(String),
    /// Another run, described here, holds the host.
    Locked(String),
    /// Another run has come and gone since the host was read.
    Overtaken,
    Over(Ending),
}

impl Answer {
    /// The first answer in a script's output. A probe's output may follow it.
    pub fn parse(stdout: &[u8]) -> Self {
        let text = String::from_utf8_lossy(stdout);
        let line = text.lines().find_map(|line| line.strip_prefix("kerntune: ")).unwrap_or("");
        match line.split_once(' ').unwrap_or((line, "")) {
            ("done", _) => Self::Done,
            ("partly-done", _) => Self::PartlyDone,
            ("failed", why) => Self::Failed(why.into()),
            ("locked", holder) => Self::Locked(describe_holder(holder)),
            ("overtaken", _) => Self::Overtaken,
            ("over", ending) => Self::Over(Ending::parse(ending)),
            _ => Self::Failed("the script on the host ended early".into()),
        }
    }
}

/// Describes the holder of a lock. Its line starts with a run's id and ends with the operator.
pub fn describe_holder(line: &str) -> String {
    let mut words = line.lines().next().unwrap_or_default().split_whitespace();
    let (run, operator) = (words.next().unwrap_or("?"), words.next_back().unwrap_or("someone"));
    format!("run {run} of {operator}")
}

/// The run in the line that names the lock's holder.
pub fn run_of_holder(line: &str) -> &str {
    line.split(' ').next().unwrap_or_default()
}
