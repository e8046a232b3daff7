//! One line of a plan: a setting's three values on one host, and what follows from them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret;
use crate::base::sharing::SharedValues;
use crate::mechanism::{Impact, Running};
use crate::playbook::desired::Tuning;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Right now and at the next boot.
    InSync,
    /// Wrong now and at the next boot.
    ToChange,
    /// Right now, and lost at the next boot.
    ToPersist,
    /// Wrong now, and right at the next boot.
    Drifted,
    /// Stored for the next boot, and not to be had before it.
    AwaitingReboot,
    /// No longer wanted, so it goes back to what it was.
    ToRestore,
    /// The host cannot take it, and apply leaves the host alone.
    Blocked,
    /// The host cannot take it, and it is optional; or a rollback leaves someone else's change alone.
    Skipped,
}

impl State {
    pub fn of(live_is_right: bool, next_boot_is_right: bool, impact: Impact) -> Self {
        match (live_is_right, next_boot_is_right) {
            (true, true) => Self::InSync,
            (false, false) => Self::ToChange,
            (true, false) => Self::ToPersist,
            (false, true) if impact == Impact::Reboot => Self::AwaitingReboot,
            (false, true) => Self::Drifted,
        }
    }

    /// Whether an apply does something about it.
    pub fn is_change(self) -> bool {
        matches!(self, Self::ToChange | Self::ToPersist | Self::Drifted | Self::ToRestore)
    }

    pub fn is_wrong_now(self) -> bool {
        matches!(self, Self::ToChange | Self::Drifted | Self::AwaitingReboot)
    }
}

/// What a row is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RowKind {
    Setting,
    /// Something that a change moved besides its own setting.
    SideEffect,
    /// A tuning's `expect`.
    Expectation,
    /// One of kerntune's own files, or a pending refresh.
    OwnFile,
    /// Something that an earlier release left, which no playbook accounts for.
    Upgrade,
    /// Another run's lock on the host.
    Lock,
    /// The settings of a playbook's former name.
    Handover,
    /// An earlier run left the host drained.
    Drain,
    /// A daemon that is started again, after all else.
    DaemonStart,
}

/// One setting on one host.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[schemars(rename = "Setting")]
pub struct Row {
    /// The playbook's section, or `file` for one of kerntune's own files.
    pub section: String,
    #[serde(skip)]
    pub kind: RowKind,
    pub name: String,
    /// The NICs or idle states that it is about.
    pub devices: Vec<String>,
    pub state: State,
    #[serde(skip)]
    pub running: Running,
    /// The value in the running kernel: several, if devices differ, and none if unset or unknown.
    pub live: Vec<String>,
    /// The value after the next boot: none if nothing sets it, or if that is unknown.
    pub next_boot: Vec<String>,
    /// The file or daemon that has the last word at boot.
    pub next_boot_by: Option<String>,
    pub wanted: Vec<String>,
    /// None if the running kernel is left as it is.
    pub impact: Option<Impact>,
    /// The playbook's file and line.
    pub source: Option<String>,
    /// Why it is blocked or skipped.
    #[schemars(with = "Option<String>")]
    pub reason: Option<Refusal>,
    /// The same reason, for programs.
    pub reason_code: Option<ReasonCode>,
    pub notes: Vec<String>,
    /// The name of the tuning that asks for it.
    #[serde(serialize_with = "tuning_name")]
    #[schemars(with = "Option<String>")]
    pub tuning: Option<Arc<Tuning>>,
    /// The name of the playbook that asks for it, or that owned it.
    #[serde(serialize_with = "playbook_name")]
    #[schemars(with = "Option<String>")]
    pub playbook: Option<Arc<str>>,
    /// Its values must not be shown, although its name may not say so.
    #[serde(skip)]
    pub is_secret: bool,
}

fn playbook_name<S: serde::Serializer>(name: &Option<Arc<str>>, serializer: S) -> Result<S::Ok, S::Error> {
    name.as_deref().serialize(serializer)
}

fn tuning_name<S: serde::Serializer>(tuning: &Option<Arc<Tuning>>, serializer: S) -> Result<S::Ok, S::Error> {
    tuning.as_ref().map(|tuning| &tuning.name).serialize(serializer)
}

impl Row {
    pub fn new(section: &str, name: &str, state: State) -> Self {
        Self {
            section: section.into(),
            kind: RowKind::Setting,
            name: name.into(),
            devices: vec![],
            state,
            running: Running::of(!state.is_wrong_now()),
            live: vec![],
            next_boot: vec![],
            next_boot_by: None,
            wanted: vec![],
            impact: None,
            source: None,
            reason: None,
            reason_code: None,
            notes: vec![],
            tuning: None,
            playbook: None,
            is_secret: false,
        }
    }

    /// A row that is about no setting of a playbook.
    pub fn of_kind(kind: RowKind, name: &str, state: State) -> Self {
        let section = match kind {
            RowKind::Setting => "",
            RowKind::SideEffect => "side effect",
            RowKind::Expectation => "expect",
            RowKind::OwnFile | RowKind::Upgrade => "file",
            RowKind::Lock => "lock",
            RowKind::Handover => "owner",
            RowKind::Drain => "undrain",
            RowKind::DaemonStart => "take_over",
        };
        Self { kind, ..Self::new(section, name, state) }
    }

    /// Blocks the setting, or skips it if its tuning is optional. A conflict always blocks: the host could have the
    /// value, so skipping it would call a wrong host in sync.
    pub fn refuse(&mut self, refusal: Refusal) {
        let optional = self.tuning.as_ref().is_some_and(|tuning| tuning.optional);
        let is_excused = optional && !refusal.code.is_conflict();
        self.refuse_as(if is_excused { State::Skipped } else { State::Blocked }, refusal);
    }

    pub fn refuse_as(&mut self, state: State, refusal: Refusal) {
        (self.state, self.impact) = (state, None);
        (self.reason_code, self.reason) = (Some(refusal.code), Some(refusal));
    }

    /// In sync, with no note.
    pub fn is_quiet(&self) -> bool {
        self.state == State::InSync && self.notes.is_empty()
    }

    /// Folds in the same setting at another device, or on another host.
    pub fn absorb(&mut self, other: &Self) {
        let lists = [
            (&mut self.live, &other.live),
            (&mut self.next_boot, &other.next_boot),
            (&mut self.wanted, &other.wanted),
            (&mut self.notes, &other.notes),
        ];
        for (own, more) in lists {
            for value in more {
                // Keep at most 16 values: no report shows more, and merging would be quadratic.
                if own.len() < 16 && !own.contains(value) {
                    own.push(value.clone());
                }
            }
        }
        self.impact = self.impact.max(other.impact);
        self.is_secret |= other.is_secret;
        self.next_boot_by = self.next_boot_by.take().or_else(|| other.next_boot_by.clone());
    }

    /// Folds in the same setting on another host. A value that only some hosts have is `unset` on the others.
    pub fn absorb_host(&mut self, other: &Self) {
        let mut other = other.clone();
        for (own, theirs) in [(&mut self.live, &mut other.live), (&mut self.next_boot, &mut other.next_boot)]
        {
            if own.is_empty() != theirs.is_empty() {
                if own.is_empty() { own } else { theirs }.push("unset".into());
            }
        }
        self.absorb(&other);
    }

    /// The row as it may be shown or saved.
    pub fn masked(mut self) -> Self {
        let is_secret = self.is_secret || secret::is_secret_key(&self.name);
        let mut hidden = vec![];
        for value in self.live.iter_mut().chain(&mut self.next_boot).chain(&mut self.wanted) {
            let masked = if is_secret { secret::MASK.into() } else { secret::mask(value) };
            if masked != *value {
                let masked = masked.into_owned();
                hidden.push(std::mem::replace(value, masked));
            }
        }
        let messages = self.notes.iter_mut().chain(self.reason.iter_mut().map(|reason| &mut reason.message));
        messages.for_each(|message| *message = secret::mask_values(message, &hidden));
        self
    }

    /// `ethtool eth0 gro`
    pub fn subject(&self) -> String {
        let devices = self.devices.iter().take(4).flat_map(|device| [device, " "]).collect::<String>();
        format!("{} {devices}{}", self.section, self.name)
    }

    /// `ethtool eth0 gro: off -> on`, for a history or an error.
    pub fn summary(&self) -> String {
        let (subject, Self { reason, state, live, wanted, .. }) = (self.subject(), self.clone().masked());
        match (reason, state) {
            (Some(reason), _) => format!("{subject}: {reason}"),
            _ if wanted.is_empty() && live.is_empty() => subject,
            (None, State::ToPersist) => format!("{subject}: {} at boot too", or_unset(&wanted)),
            (None, _) => format!("{subject}: {} -> {}", or_unset(&live), or_unset(&wanted)),
        }
    }
}

/// Rows as a report keeps them: masked, with only the prose of their tunings, and shared with the hosts that have the same.
pub fn for_report(rows: Vec<Row>) -> Vec<Arc<Row>> {
    static ROWS: SharedValues<Row> = SharedValues::new();
    static TUNINGS: SharedValues<Tuning> = SharedValues::new();
    let mut last: Option<[Arc<Tuning>; 2]> = None;
    let mut prose = |tuning: Arc<Tuning>| {
        last.take_if(|[whole, _]| !Arc::ptr_eq(whole, &tuning));
        last.get_or_insert_with(|| [tuning.clone(), TUNINGS.share(tuning.prose())])[1].clone()
    };
    let share = |mut row: Row| ROWS.share(Row { tuning: row.tuning.take().map(&mut prose), ..row.masked() });
    // `collect` would keep the far larger allocation of the rows.
    let mut shared = Vec::with_capacity(rows.len());
    shared.extend(rows.into_iter().map(share));
    shared
}

/// A row's values in a sentence.
pub fn or_unset(values: &[String]) -> String {
    if values.is_empty() { "unset".into() } else { values.join(", ") }
}

/// One row for each state that a setting's devices are in, and for each reason. Devices that are in sync get no
/// row if others will change.
pub fn collapse(rows: Vec<Row>) -> Vec<Row> {
    if rows.len() < 2 {
        return rows;
    }
    let mut groups = indexmap::IndexMap::<_, (Row, indexmap::IndexSet<String>)>::new();
    for mut row in rows {
        let key = (row.state, row.running, row.reason.as_ref().map(Refusal::likeness));
        let devices = std::mem::take(&mut row.devices);
        let (first, names) = groups.entry(key).or_insert_with(|| (row.clone(), indexmap::IndexSet::new()));
        first.absorb(&row);
        names.extend(devices);
    }
    if groups.keys().any(|(state, ..)| state.is_change()) {
        groups.retain(|(state, ..), _| *state != State::InSync);
    }
    groups.into_values().map(|(row, names)| Row { devices: names.into_iter().collect(), ..row }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_share_a_row_only_if_they_are_blocked_alike() {
        let blocked = |(device, refusal): (&str, Refusal)| {
            let mut row = Row { devices: vec![device.into()], ..Row::new("section", "key", State::ToChange) };
            row.refuse(refusal);
            row
        };
        let beyond = |maximum| ReasonCode::OutOfRange.because(format!("the device's maximum is {maximum}"));
        let unread =
            |disk, errno| ReasonCode::Unreadable.because(format!("{disk}: {errno}")).caused_by(errno);
        let rows = [
            ("eth0", beyond(4096)),
            ("eth1", beyond(8192)),
            ("eth2", beyond(4096)),
            ("sda", unread("sda", "Permission denied")),
            ("sdb", unread("sdb", "Permission denied")),
            ("sdc", unread("sdc", "Input/output error")),
        ];
        let devices = collapse(rows.map(blocked).into()).into_iter().map(|row| row.devices.join(" "));
        assert_eq!(Vec::from_iter(devices), ["eth0 eth2", "eth1", "sda sdb", "sdc"]);
    }
}
