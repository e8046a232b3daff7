//! `net.core.default_qdisc`, which a NIC reads once, when it first comes up. net/sched/sch_generic.c in Linux 6.12,
//! attach_default_qdiscs

use std::collections::BTreeSet;

use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::shell::Library;

static QDISCS: Library = Library { source: include_str!("qdisc.sh"), needs: &[&PROBE] };

pub const DEFAULT_QDISC: &str = "/proc/sys/net/core/default_qdisc";
/// ARPHRD_CAN. Such a device has pfifo_fast whatever the default is.
const CAN: &str = "280";

pub fn queries() -> Vec<Query> {
    let files = ["/sys/class/net/*/type", "/sys/module/sch_*/refcnt"].map(Query::read);
    [Query::Call(QDISCS.call_bare("kt_probe_qdiscs"))].into_iter().chain(files).collect()
}

/// How the NICs that are up stand to a default.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Queueing {
    /// Whether some queue has an earlier default. `None` if that is not known.
    pub is_behind: Option<bool>,
    /// The NICs with such a queue, and those defaults, as far as they are known.
    pub nics: BTreeSet<String>,
    pub earlier: BTreeSet<String>,
    /// Each NIC that was given another qdisc by name, which no default replaces, and that qdisc.
    pub chosen: BTreeSet<(String, String)>,
}

impl Queueing {
    pub fn of(default: &str, snapshot: &Snapshot) -> Self {
        let Some(text) = snapshot.success("qdiscs") else { return Self::without_tc(default, snapshot) };
        let mut queueing = Self::default();
        let mut multiqueues = BTreeSet::new();
        for line in text.lines() {
            let words: Vec<_> = line.split_whitespace().collect();
            let ["qdisc", kind, handle, "dev", nic, place, parent @ ..] = &words[..] else { continue };
            let parent = parent.first().and_then(|class| class.split(':').next()).unwrap_or_default();
            let is_a_queues = *place == "root" || multiqueues.contains(&(*nic, parent));
            if ["mq", "mqprio"].contains(kind) {
                // tc prints the handle 0 as `0:`, and its classes as `:1`.
                multiqueues.insert((*nic, handle.trim_end_matches(':').trim_start_matches('0')));
            } else if !is_a_queues
                || [default, "noqueue", "noop"].contains(kind)
                || snapshot.value(&format!("/sys/class/net/{nic}/type")) == Some(CAN)
            {
                continue;
            } else if *handle == "0:" {
                queueing.nics.insert((*nic).into());
                queueing.earlier.insert((*kind).into());
            } else {
                queueing.chosen.insert(((*nic).into(), (*kind).into()));
            }
        }
        Self { is_behind: Some(!queueing.nics.is_empty()), ..queueing }
    }

    /// The default holds one reference to its module, and each queue that uses it another.
    fn without_tc(default: &str, snapshot: &Snapshot) -> Self {
        let is_unused = |kind: &str| Some(snapshot.value(&format!("/sys/module/sch_{kind}/refcnt"))? == "1");
        match snapshot.value(DEFAULT_QDISC).filter(|now| *now != default) {
            // The NICs never got today's default, so they may still have the one that comes back.
            Some(now) if is_unused(now) == Some(true) => Self::default(),
            Some(now) => Self { is_behind: Some(true), earlier: [now.into()].into(), ..Self::default() },
            None => Self { is_behind: is_unused(default), ..Self::default() },
        }
    }
}
