//! What a host is told to do. Every step holds what it needs to be undone.

mod boot;
mod daemon;
pub mod follow;
mod kexec;
pub mod presence;
mod rescue;
pub mod run;
mod trial;
pub mod waiting;

use serde::{Deserialize, Serialize};

pub use boot::{BOOT, BootRefresh, ExpectedEntry};
pub use daemon::Daemon;
pub use trial::{FallBackOnce, TrialStep};

use crate::base::secret;
use crate::script::shell::{Call, Library};
use waiting::WaitingStep;

/// `kt_file`, `kt_replace` and `kt_fail`.
pub static FILES: Library = Library { source: include_str!("files.sh"), needs: &[] };
static REFRESH: Library = Library { source: include_str!("refresh.sh"), needs: &[&FILES] };

/// The start of a marker file's path. A refresh's name follows, and the file exists until that refresh has run.
pub const PENDING_REFRESH: &str = "/var/lib/kerntune/owed-";

/// What a run needs of a step. A phase's steps are written to the journal as JSON.
pub trait Undoable: Serialize {
    fn forward(&self) -> Call;
    /// The undo, which must be right whether the step was done, failed half way or never began.
    fn backward(&self) -> Option<Call>;
    /// Whether the step's effect outlasts a reboot.
    fn is_stored(&self) -> bool;
}

/// The replacement of one file's contents.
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
        let mode = self.before.as_deref().and_then(|text| private_mode(&self.path, text)).map(|_| "644");
        let mode = self.after.as_deref().and_then(|text| private_mode(&self.path, text).or(mode));
        let arguments = [self.path.clone(), word(&self.before), word(&self.after)];
        FILES.call("kt_file", arguments.into_iter().chain(mode.map(Into::into)))
    }
}

/// The mode of one of kerntune's own files, if `text` holds a secret. Others' files keep their mode.
pub fn private_mode(path: &str, text: &str) -> Option<&'static str> {
    (path.contains("kerntune") && secret::holds_secret(text)).then_some("600")
}

/// A command that makes a program read its changed files: grub-mkconfig, zipl or udevadm.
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
        format!("{PENDING_REFRESH}{}", self.name())
    }

    fn mark_pending(&self) -> Call {
        REFRESH
            .call("kt_mark_refresh_pending", [self.marker(), serde_json::to_string(self).unwrap_or_default()])
    }

    fn run(&self) -> Call {
        REFRESH.call("kt_run_refresh", [self.marker()]).around(match self {
            Self::Boot(refresh) => refresh.call(),
            Self::Udev => REFRESH.call_bare("kt_reload_udev"),
        })
    }
}

/// A step that changes a host's files or its bootloader. Steps in the running kernel are `LiveStep`s.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    File(FileEdit),
    /// Creates or removes a symbolic link.
    Link {
        path: String,
        target: String,
        create: bool,
    },
    /// Records that a refresh, such as grub-mkconfig, is pending. It precedes the file edits, so on undo it runs
    /// last, and then performs the refresh. For GRUB it does nothing: an undo puts the old grub.cfg back, and a
    /// plan sees by itself whether the file is stale.
    #[serde(rename = "owe")]
    MarkRefreshPending(Refresh),
    Refresh(Refresh),
    Arm(TrialStep),
    Disarm(TrialStep),
    Waiting(WaitingStep),
    /// Ends the taking over from a daemon in this boot, and starts it if it ran before.
    Release {
        daemon: Daemon,
        starts: bool,
    },
}

impl Step {
    /// The steps that mark `refresh` as pending, edit `files`, and then run it.
    pub fn refreshing(files: impl IntoIterator<Item = Step>, refresh: Option<Refresh>) -> Vec<Step> {
        refresh
            .clone()
            .map(Self::MarkRefreshPending)
            .into_iter()
            .chain(files)
            .chain(refresh.map(Self::Refresh))
            .collect()
    }
}

impl Undoable for Step {
    fn is_stored(&self) -> bool {
        true
    }

    fn forward(&self) -> Call {
        match self {
            Self::File(edit) => edit.call(),
            Self::Link { path, target, create } => link(path, target, *create),
            Self::MarkRefreshPending(Refresh::Boot(BootRefresh::Grub { .. })) => FILES.call_bare("true"),
            Self::Refresh(refresh @ Refresh::Boot(BootRefresh::Grub { config, .. })) => {
                boot::GRUB_REFRESH.call("kt_grub_keep", [config]).around(refresh.run())
            }
            Self::MarkRefreshPending(refresh) => refresh.mark_pending(),
            Self::Refresh(refresh) => refresh.run(),
            Self::Arm(step) => step.call(),
            Self::Disarm(step) => step.undo(),
            Self::Waiting(step) => step.call(),
            Self::Release { daemon, starts } => daemon.release(*starts),
        }
    }

    fn backward(&self) -> Option<Call> {
        Some(match self {
            Self::File(edit) => edit.reversed().call(),
            Self::Link { path, target, create } => link(path, target, !create),
            Self::MarkRefreshPending(Refresh::Boot(BootRefresh::Grub { .. })) => return None,
            Self::Refresh(Refresh::Boot(BootRefresh::Grub { config, .. })) => {
                boot::GRUB_REFRESH.call("kt_grub_put_back", [config])
            }
            Self::MarkRefreshPending(refresh) => refresh.run(),
            Self::Refresh(refresh) => refresh.mark_pending(),
            Self::Arm(step) => step.undo(),
            Self::Disarm(_) => return None,
            Self::Waiting(step) => step.undo(),
            Self::Release { daemon, starts } => starts.then(|| daemon.stop())?,
        })
    }
}

fn link(path: &str, target: &str, create: bool) -> Call {
    FILES.call("kt_link", [path, if create { target } else { "" }])
}
