//! A host's record of the controllers that are at work on it, or on its fleet, while they hold no lock there.

use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::shell::{Library, Script};

static PRESENCE: Library = Library { source: include_str!("presence.sh"), needs: &[&PROBE] };

/// A controller whose login is still open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Its run has this host as a canary, and has not ended. A rollback has no playbooks.
    RollingOut {
        run: String,
        playbooks: Vec<String>,
    },
    Undraining {
        run: String,
    },
}

impl Presence {
    pub fn query() -> Query {
        Query::Call(PRESENCE.call_bare("kt_probe_presences"))
    }

    pub fn all(snapshot: &Snapshot) -> impl Iterator<Item = Self> {
        Self::parse(snapshot.output("presences").map_or("", |output| &output.text))
    }

    pub fn parse(lines: &str) -> impl Iterator<Item = Self> {
        lines.lines().filter_map(|line| {
            let mut fields = line.split(',').map(String::from);
            match (fields.next()?.as_str(), fields.next()?) {
                ("rolling out", run) => Some(Self::RollingOut { run, playbooks: fields.collect() }),
                ("undraining", run) => Some(Self::Undraining { run }),
                _ => None,
            }
        })
    }

    /// The run that is undraining the host now.
    pub fn undraining(snapshot: &Snapshot) -> Option<String> {
        Self::all(snapshot)
            .find_map(|presence| if let Self::Undraining { run } = presence { Some(run) } else { None })
    }

    /// Whether it is a rollout that would split a fleet with one of `own` playbooks. A rollback would with any.
    pub fn is_rival_of(&self, own: &[String]) -> bool {
        let Self::RollingOut { playbooks, .. } = self else { return false };
        own.is_empty() || playbooks.is_empty() || playbooks.iter().any(|name| own.contains(name))
    }

    /// Records it, and prints all presences.
    pub fn begin(&self) -> Script {
        let fields = match self {
            Self::RollingOut { run, playbooks } => {
                [&["rolling out".into(), run.clone()], &playbooks[..]].concat()
            }
            Self::Undraining { run } => vec!["undraining".into(), run.clone()],
        };
        Script::from_iter([PRESENCE.call("kt_be_present", [fields.join(",")])])
    }

    pub fn end() -> Script {
        Script::from_iter([PRESENCE.call_bare("kt_leave")])
    }
}
