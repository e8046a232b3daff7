//! Why kerntune will not make a change: a code for programs, and a message for people.

use std::fmt;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// Why a setting or a host is refused. Unlike a message, a code stays the same between releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    /// Something that the plan needs could not be read.
    Unreadable,
    /// The host or the device has no such setting.
    Unsupported,
    /// The device cannot take this value.
    OutOfRange,
    /// The kernel would refuse this value.
    InvalidValue,
    /// The kernel refused this value when an earlier run tried it.
    Refused,
    /// The file cannot be written, or holds no setting.
    NotWritable,
    /// The change would take away memory or addresses that the host needs.
    Unsafe,
    /// It cannot hold together with another setting.
    Conflict,
    /// Another playbook owns it, with another value.
    Owned,
    /// Another file, daemon or boot parameter would undo it.
    Overridden,
    /// It takes another kernel build.
    NeedsRebuild,
    /// It takes a reboot, or a trial boot, that this run or this host cannot give.
    NeedsReboot,
    /// The bootloader's files could not be read or edited.
    Bootloader,
    /// The settings are in place, and an `expect` does not hold.
    ExpectationFailed,
    /// The host, or the value, has changed since it was planned or applied.
    ChangedSince,
    /// Another run has changed the host since it was planned.
    Overtaken,
    /// A rollback would reset a link or reboot without the drain that its run had.
    NeedsHooks,
    /// A ledger, journal or snapshot is damaged, or comes from a newer kerntune.
    BadRecord,
    /// The playbook has errors for this host.
    BadPlaybook,
    /// Another run holds the host's lock.
    Locked,
    /// It takes root.
    NeedsRoot,
    /// The host did not answer.
    Unreachable,
}

impl ReasonCode {
    /// Whether something else on the host, or in a playbook, wants another value.
    pub fn is_conflict(self) -> bool {
        matches!(self, Self::Conflict | Self::Owned | Self::Overridden)
    }

    /// Whether it leaves open what the host has.
    pub fn is_unread(self) -> bool {
        matches!(self, Self::Unreadable | Self::NeedsRoot | Self::Bootloader)
    }

    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into(), cause: None }
    }
}

/// A reason for not making a change. It serialises as its message.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Refusal {
    pub code: ReasonCode,
    pub message: String,
    cause: Option<String>,
}

impl Refusal {
    /// Gives the cause without the path or device that the message names, so that a thousand CPUs which are
    /// refused alike can share one row.
    pub fn caused_by(self, cause: impl Into<String>) -> Self {
        Self { cause: Some(cause.into()), ..self }
    }

    /// The message, but for a failed login the one that hosts which failed alike have in common.
    pub fn for_any_host(&self) -> String {
        let is_login = matches!(self.code, ReasonCode::Unreachable | ReasonCode::NeedsRoot);
        self.cause.as_ref().filter(|_| is_login).unwrap_or(&self.message).clone()
    }

    /// Equal for refusals that differ only in the device that they name.
    pub fn likeness(&self) -> (ReasonCode, String) {
        (self.code, self.cause.as_ref().unwrap_or(&self.message).clone())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Serialize for Refusal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.message)
    }
}

impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.message
    }
}
