//! What a host is told to do. Every step holds what it needs to be undone.

mod boot;
pub mod run;

use serde::{Deserialize, Serialize};

pub use boot::{BootRefresh, TrialStep};

use crate::script::shell::{Call, Library};

/// `kt_file`, `kt_replace` and `kt_fail`.
pub static FILES: Library = Library { source: include_str!("files.sh"), needs: &[] };
/// `kt_steer`, and what finds the files that it writes.
pub static STEER: Library = Library { source: include_str!("steer.sh"), needs: &[] };
static LIVE: Library = Library { source: include_str!("live.sh"), needs: &[&FILES] };

/// Followed by a refresh's name, a file that exists while the refresh is owed.
pub const OWED: &str = "/var/lib/kerntune/owed-";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: String,
    /// `None` is a file that does not exist.
    pub before: Option<String>,
    pub after: Option<String>,
}

impl FileEdit {
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    fn call(&self) -> Call {
        let word = |text: &Option<String>| text.as_ref().map_or("-".into(), |text| format!("+{text}"));
        FILES.call("kt_file", [self.path.clone(), word(&self.before), word(&self.after)])
    }
}

/// Makes a program take up files that have changed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refresh {
    Boot(BootRefresh),
    Udev,
}

impl Refresh {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Boot(refresh) => refresh.name(),
            Self::Udev => "udev",
        }
    }

    fn marker(&self) -> String {
        format!("{OWED}{}", self.name())
    }

    fn owe(&self) -> Call {
        LIVE.call("kt_owe", [self.marker(), serde_json::to_string(self).unwrap_or_default()])
    }

    fn settle(&self) -> Call {
        LIVE.call("kt_settle", [self.marker()]).around(match self {
            Self::Boot(refresh) => refresh.call(),
            Self::Udev => LIVE.call_bare("kt_reload_udev"),
        })
    }
}

/// A key and a value: a kernel file and its contents, or two of ethtool's arguments.
pub type Pair = (String, String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// A one-way write has no undo.
    Write {
        set: Pair,
        undo: Option<Pair>,
    },
    Ethtool {
        nic: String,
        flag: String,
        set: Vec<Pair>,
        undo: Vec<Pair>,
    },
    /// Sets the CPUs of all a NIC's interrupts, or of all its queues.
    Steer {
        nic: String,
        work: String,
        set: String,
        undo: Option<String>,
    },
    File(FileEdit),
    /// Creates or removes a symbolic link.
    Link {
        path: String,
        target: String,
        create: bool,
    },
    /// Stands before the files that a refresh reads. Undoing runs backwards, so there it is the refresh.
    #[serde(rename = "owe")]
    MarkRefreshPending(Refresh),
    Refresh(Refresh),
    Arm(TrialStep),
    Disarm(TrialStep),
}

impl Step {
    /// `files` between the two halves of their refresh.
    pub fn refreshing(files: impl IntoIterator<Item = Step>, refresh: Option<Refresh>) -> Vec<Step> {
        refresh
            .clone()
            .map(Self::MarkRefreshPending)
            .into_iter()
            .chain(files)
            .chain(refresh.map(Self::Refresh))
            .collect()
    }

    /// For a write whose undo another step holds.
    pub fn without_undo(mut self) -> Self {
        match &mut self {
            Self::Write { undo, .. } => *undo = None,
            Self::Steer { undo, .. } => *undo = None,
            _ => {}
        }
        self
    }

    /// Whether its effect outlasts a reboot.
    pub fn is_stored(&self) -> bool {
        !matches!(self, Self::Write { .. } | Self::Ethtool { .. } | Self::Steer { .. })
    }

    pub fn forward(&self) -> Call {
        match self {
            Self::Write { set: (path, value), .. } => LIVE.call("kt_write", [path, value]),
            Self::Ethtool { nic, flag, set, .. } => ethtool(flag, nic, set),
            Self::Steer { nic, work, set, .. } => steer(nic, work, set),
            Self::File(edit) => edit.call(),
            Self::Link { path, target, create } => link(path, target, *create),
            Self::MarkRefreshPending(refresh) => refresh.owe(),
            Self::Refresh(refresh) => refresh.settle(),
            Self::Arm(step) => step.call(),
            Self::Disarm(step) => step.undo(),
        }
    }

    /// Right whether the step was done, failed half way or never began.
    pub fn backward(&self) -> Option<Call> {
        Some(match self {
            Self::Write { undo, .. } => {
                undo.as_ref().map(|(path, value)| LIVE.call("kt_write_back", [path, value]))?
            }
            Self::Ethtool { nic, flag, undo, .. } => ethtool(flag, nic, undo),
            Self::Steer { nic, work, undo, .. } => steer(nic, work, undo.as_ref()?),
            Self::File(edit) => edit.reversed().call(),
            Self::Link { path, target, create } => link(path, target, !create),
            Self::MarkRefreshPending(refresh) => refresh.settle(),
            Self::Refresh(refresh) => refresh.owe(),
            Self::Arm(step) => step.undo(),
            Self::Disarm(_) => return None,
        })
    }
}

fn ethtool(flag: &str, nic: &str, pairs: &[Pair]) -> Call {
    let words = pairs.iter().flat_map(|(key, value)| [key.as_str(), value]);
    LIVE.call("kt_ethtool", [flag, nic].into_iter().chain(words))
}

fn steer(nic: &str, work: &str, cpus: &str) -> Call {
    STEER.call("kt_steer", [nic, work].into_iter().chain(cpus.split(' ')))
}

fn link(path: &str, target: &str, create: bool) -> Call {
    FILES.call("kt_link", [path, if create { target } else { "" }])
}
