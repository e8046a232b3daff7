//! The header fields that a NIC hashes for each kind of flow, by the letters of `ethtool -N rx-flow-hash`.

use serde::{Deserialize, Serialize};

use crate::base::refusal::ReasonCode;
use crate::mechanism::HostState;
use crate::mechanism::ethtool::shown_by_ethtool;
use crate::script::probe::Reading;

/// The value of a flow for which nothing is hashed.
pub const NO_FIELDS: &str = "none";

/// Each field's letter, and how its line in ethtool's output starts. ethtool(8)
const FIELDS: [(char, &str); 7] = [
    ('m', "L2DA"),
    ('v', "VLAN tag"),
    ('t', "L3 proto"),
    ('s', "IP SA"),
    ('d', "IP DA"),
    ('f', "L4 bytes 0 & 1"),
    ('n', "L4 bytes 2 & 3"),
];

/// A kind of flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FlowKind {
    Tcp4,
    Udp4,
    Tcp6,
    Udp6,
}

impl FlowKind {
    pub const ALL: [Self; 4] = [Self::Tcp4, Self::Udp4, Self::Tcp6, Self::Udp6];

    /// Its name in a playbook and for ethtool.
    pub fn key(self) -> &'static str {
        match self {
            Self::Tcp4 => "tcp4",
            Self::Udp4 => "udp4",
            Self::Tcp6 => "tcp6",
            Self::Udp6 => "udp6",
        }
    }

    pub fn is_udp(self) -> bool {
        matches!(self, Self::Udp4 | Self::Udp6)
    }

    pub fn read(self, nic: &str, host: &HostState) -> Reading<String> {
        let command = format!("ethtool -n {nic} rx-flow-hash {}", self.key());
        match shown_by_ethtool(&command, nic, host.snapshot).map(String::from) {
            Reading::Value(text) => letters(&text).map_or_else(
                |line| {
                    Reading::Unreadable(ReasonCode::Unreadable.because(format!("`{command}` shows `{line}`")))
                },
                Reading::Value,
            ),
            other => other,
        }
    }

    /// The only sets of fields that a driver takes, if those are known. Each driver's `set_rss_hash_opt`
    pub fn choices(self, driver: &str) -> Option<&'static [&'static str]> {
        let choices: &[&str] = if self.is_udp() { &["sd", "sdfn"] } else { &["sdfn"] };
        ["igb", "igc", "ixgbe"].contains(&driver).then_some(choices)
    }
}

/// The letters in ethtool's order, each once. `None` if there is none, or one that is no field.
pub fn canonical_fields(letters: &str) -> Option<String> {
    let known = FIELDS.map(|(letter, _)| letter);
    (!letters.is_empty() && letters.chars().all(|letter| known.contains(&letter)))
        .then(|| known.into_iter().filter(|&letter| letters.contains(letter)).collect())
}

/// Fails with a line that names no known field, since an undo would lose that one.
fn letters(text: &str) -> Result<String, &str> {
    let lines = text.lines().skip(1).map(str::trim).filter(|line| !["", "None"].contains(line));
    let letter =
        |line| FIELDS.iter().find(|(_, start)| str::starts_with(line, start)).map(|it| it.0).ok_or(line);
    let letters = lines.map(letter).collect::<Result<String, _>>()?;
    Ok(canonical_fields(&letters).unwrap_or_else(|| NO_FIELDS.into()))
}
