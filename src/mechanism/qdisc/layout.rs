//! Turns the qdiscs that a NIC has into one value, with all that making them again takes.

use std::collections::BTreeSet;

use super::kinds::Kind;
use super::probe::{Attached, Trees, queues_pattern};
use super::spec::{DeviceSizes, Qdisc};
use crate::mechanism::link::{LinkAttribute, details};
use crate::mechanism::shared::knob::Pair;
use crate::mechanism::{HostState, Value};
use crate::script::probe::{Reading, Snapshot};

/// The handle of a root qdisc that kerntune made: `kt` in ASCII.
pub const OUR_HANDLE: &str = "6b74:";
/// The handle of a qdisc that the kernel attached by itself.
const NO_HANDLE: &str = "0:";
/// `kt_count_queues` gives a qdisc to at least this many queues, where a NIC has them.
const LEAST_COVERED: usize = 64;

pub const DEFAULT: &str = "default";
/// Starts the text of qdiscs that kerntune could not make again.
pub const CUSTOM: &str = "custom ";
/// Ends the text of one qdisc that all of a NIC's queues share.
pub const SHARED: &str = " for all queues";
const ETHERNET_HEADER: u64 = 14;

/// Whether a NIC whose value is `live` has `wanted`, which is a playbook's qdisc or an earlier value.
pub fn accepts(wanted: &str, live: &str) -> bool {
    if wanted.starts_with(DEFAULT) {
        return live.starts_with(DEFAULT);
    }
    let (wanted, live) = match (wanted.split_once(SHARED), live.split_once(SHARED)) {
        (Some((wanted, _)), Some((live, _))) => (wanted, live),
        _ => (wanted, live.strip_prefix(DEFAULT).unwrap_or(live)),
    };
    wanted == live
        || Qdisc::parse(wanted).zip(Qdisc::parse(live)).is_some_and(|(wanted, live)| wanted.is_met_by(&live))
}

/// A value less what comes from the device.
pub fn shown(value: &str) -> &str {
    value.split_once(" (").map_or(value, |(own, _)| own)
}

pub fn read(nic: &str, host: &HostState) -> Reading<Value> {
    if host.nic(nic).is_none() {
        return Reading::Unset;
    }
    let trees = host.parsed(|| Trees::read(host.snapshot));
    let attached = match &trees.0 {
        Ok(trees) => trees.get(nic).map_or(&[][..], Vec::as_slice),
        Err(why) => return Reading::Unreadable(why.clone()),
    };
    let Some(root) = attached.iter().find(|it| it.parent.is_none()) else {
        return Reading::Value(Value::plain(DEFAULT));
    };
    details::number(nic, "numtxqueues", host).map(|allocated| {
        let layout = QdiscLayout::new(nic, root, attached, allocated as usize, host.snapshot);
        let filtered = host.snapshot.output("qdiscs with filters");
        let value = match filtered.is_none_or(|nics| nics.text.lines().any(|name| name == nic)) {
            true => Err("filters".into()),
            false => layout.value(),
        };
        value.unwrap_or_else(|what| Value::plain(format!("{CUSTOM}{} with {what}", root.kind)))
    })
}

/// The qdiscs of one NIC.
struct QdiscLayout<'t> {
    root: &'t Attached,
    /// The others, in the order of their queues, each with its queue's number if it is directly below the root.
    below: Vec<(Option<usize>, &'t Attached)>,
    allocated: usize,
    in_use: usize,
    device: DeviceSizes,
}

impl<'t> QdiscLayout<'t> {
    fn new(
        nic: &str,
        root: &'t Attached,
        all: &'t [Attached],
        allocated: usize,
        snapshot: &Snapshot,
    ) -> Self {
        let queue = |parent: &str| {
            // tc prints the classes of the handle 0 as `:1`.
            let major = if root.handle == NO_HANDLE { ":" } else { &root.handle };
            usize::from_str_radix(parent.strip_prefix(major)?, 16).ok()
        };
        let mut below = Vec::from_iter(all.iter().filter_map(|it| Some((queue(it.parent.as_ref()?), it))));
        below.sort_by_key(|(queue, _)| *queue);
        let number = |attribute: LinkAttribute| {
            snapshot
                .value(&attribute.path(nic))
                .and_then(|text| text.parse::<u32>().ok())
                .map_or(0, u64::from)
        };
        let device = DeviceSizes {
            frame: number(LinkAttribute::Mtu) + ETHERNET_HEADER,
            txqueuelen: number(LinkAttribute::Txqueuelen),
        };
        Self { root, below, allocated, in_use: snapshot.seen(&queues_pattern(nic)).len(), device }
    }

    /// Fails with what could not be made again.
    fn value(&self) -> Result<Value, String> {
        if self.root.handle == NO_HANDLE && self.below.iter().all(|(_, it)| it.handle == NO_HANDLE) {
            return Ok(Value::plain(self.default_text()));
        }
        if self.root.kind == "mq" && self.root.handle != NO_HANDLE {
            return self.value_under_mq();
        }
        if !self.below.is_empty() {
            return Err("classes".into());
        }
        let qdisc = self.restorable(self.root)?;
        let text = qdisc.text_on(self.device);
        let text = if self.allocated > 1 { format!("{qdisc}{SHARED}") } else { text };
        Ok(Value { text, parts: vec![graft(self.root, qdisc.tc_arguments())] })
    }

    /// The kernel gives pfifo_fast, and not its default, to the queues that are not in use when a link first comes up.
    fn default_text(&self) -> String {
        let queues = match self.below.as_slice() {
            [] => vec![self.root],
            below => below.iter().map(|(_, it)| *it).collect(),
        };
        let text = |it: &Attached| self.restorable(it).map_or(it.kind.clone(), |it| it.text_on(self.device));
        let texts = BTreeSet::from_iter(queues.iter().map(|it| text(it)));
        match texts.first() {
            Some(text) if texts.len() == 1 && queues.len() >= self.allocated => format!("{DEFAULT} {text}"),
            _ => {
                let kinds = Vec::from_iter(BTreeSet::from_iter(queues.iter().map(|it| it.kind.as_str())));
                format!(
                    "{DEFAULT} {} (on {} of {} queues)",
                    kinds.join(" and "),
                    queues.len(),
                    self.allocated
                )
            }
        }
    }

    fn value_under_mq(&self) -> Result<Value, String> {
        let (mut parts, mut chosen) = (vec![graft(self.root, "mq".into())], vec![]);
        for &(queue, attached) in self.below.iter().filter(|(_, it)| it.handle != NO_HANDLE) {
            let qdisc =
                self.restorable(attached).map_err(|what| format!("{} and its {what}", attached.kind))?;
            parts.push(graft(attached, qdisc.tc_arguments()));
            chosen.push((queue.ok_or("classes")?, qdisc));
        }
        let is_whole = chosen.len() >= self.allocated.min(LEAST_COVERED).max(self.in_use)
            && chosen.last().is_some_and(|(last, _)| *last == chosen.len());
        let runs = Vec::from_iter(chosen.chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1));
        let text = match runs.as_slice() {
            [] => "mq over the kernel's default".into(),
            [[(_, qdisc), ..]] if is_whole => qdisc.text_on(self.device),
            runs => Vec::from_iter(runs.iter().filter_map(|run| self.run_text(run))).join(", "),
        };
        // kerntune's own qdiscs are made again from the text alone, which keeps the records small.
        let is_ours = self.root.handle == OUR_HANDLE && Qdisc::parse(&text).is_some();
        Ok(Value { text, parts: if is_ours { vec![] } else { parts } })
    }

    /// Describes neighbouring queues that have the same qdisc.
    fn run_text(&self, run: &[(usize, Qdisc)]) -> Option<String> {
        let ((first, qdisc), (last, _)) = (run.first()?, run.last()?);
        let queues = if first == last { format!("queue {first}") } else { format!("queues {first}-{last}") };
        Some(format!("{} on {queues}", shown(&qdisc.text_on(self.device))))
    }

    /// An option that only a newer kernel has is at its default on a qdisc that the kernel or kerntune made.
    fn restorable(&self, attached: &Attached) -> Result<Qdisc, String> {
        let kind = Kind::named(&attached.kind).ok_or("classes or parameters")?;
        let options = attached.options.as_ref().ok_or("parameters, which this tc does not print as JSON")?;
        match Qdisc::from_tc(kind, options) {
            (_, Some(option)) if ![OUR_HANDLE, NO_HANDLE].contains(&self.root.handle.as_str()) => Err(option),
            (qdisc, _) => Ok(qdisc),
        }
    }
}

/// Where a qdisc is and what it is, in tc's words. The handle is kept, since other programs may name it.
fn graft(attached: &Attached, arguments: String) -> Pair {
    let place = attached.parent.as_ref().map_or("root".into(), |parent| format!("parent {parent}"));
    (format!("{place} handle {}", attached.handle), arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value of a NIC with two queues. Each qdisc is its kind, handle, parent and options.
    fn value(qdiscs: &[[&str; 4]]) -> Value {
        let entry = |[kind, handle, parent, options]: &[&str; 4]| {
            let place =
                if parent.is_empty() { r#""root":true"#.into() } else { format!(r#""parent":"{parent}""#) };
            format!(r#"{{"kind":"{kind}","handle":"{handle}","dev":"eth0",{place},"options":{{{options}}}}}"#)
        };
        let listing = format!("[{}]", Vec::from_iter(qdiscs.iter().map(entry)).join(","));
        let snapshot = Snapshot::of_files([("/sys/class/net/eth0/address", "02:00:00:00:00:01")])
            .with_output("qdisc trees", 0, &listing)
            .with_output("qdiscs with filters", 0, "")
            .with_output("link details", 0, "eth0 numtxqueues 2");
        read("eth0", &HostState::new(&snapshot)).value().unwrap()
    }

    #[test]
    fn only_a_qdisc_on_every_queue_is_as_wanted() {
        let (mq, default_mq) = (["mq", "1:", "", ""], ["mq", "0:", "", ""]);
        let fq = |handle, parent| ["fq", handle, parent, ""];
        for (qdiscs, text, is_fq) in [
            (&[mq, fq("3:", "1:2"), fq("2:", "1:1")][..], "fq", true),
            (&[default_mq, fq("0:", ":2"), fq("0:", ":1")], "default fq", true),
            (&[default_mq, fq("0:", ":1")], "default fq (on 1 of 2 queues)", false),
            (&[mq, fq("2:", "1:1"), fq("0:", "1:2")], "fq on queue 1", false),
            (&[fq("1:", "")], "fq for all queues", false),
            (&[["clsact", "ffff:", "ffff:fff1", ""]], "default", false),
            (&[["htb", "1:", "", " r2q 10 default 0"]], "custom htb with classes or parameters", false),
            (&[["tbf", "1:", "", ""], fq("2:", "1:1")], "custom tbf with classes", false),
            (&[["tbf", "1:", "", r#""peakrate":5"#]], "custom tbf with peakrate", false),
        ] {
            assert_eq!((value(qdiscs).text.as_str(), accepts("fq", text)), (text, is_fq));
            assert!(accepts(text, text), "{text}");
        }
    }
}
