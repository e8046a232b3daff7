//! Settings that take memory from programs. The kernel would hand over all of it, and leave them none. Sources are
//! paths in Linux 6.12.

use std::collections::BTreeMap;

use super::paths::{file_name, knob_path, node_meminfo, page_size_kb};
use crate::base::glob;
use crate::base::kernel_value::integer;
use crate::base::refusal::ReasonCode;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::{Change, DesiredValue, HostState, Resolved};
use crate::script::probe::Snapshot;

const MEMINFO: &str = "/proc/meminfo";
const NODES: &str = "/sys/devices/system/node/node[0-9]*/meminfo";
const VM: &str = "/proc/sys/vm/";

/// Files besides the pools of huge pages, and how many bytes each unit of theirs takes.
const BYTES_EACH: [(&str, u64); 6] = [
    // The kernel keeps memory free up to the high watermark, which is half as much again. mm/page_alloc.c
    ("min_free_kbytes", 1536),
    // RHEL 7's and Android's addition to the watermarks.
    ("extra_free_kbytes", 1024),
    // net/netfilter/nf_conntrack_core.c, net/core/sysctl_net_core.c, net/core/net-sysfs.c
    ("nf_conntrack_buckets", 8),
    ("rps_sock_flow_entries", 4),
    ("rps_flow_cnt", 8),
    // kernel/trace/trace.c. Each CPU has such a buffer, so this is the least that it takes.
    ("buffer_size_kb", 1024),
];

/// The sysctls that decide whether a program may have more memory. mm/util.c, __vm_enough_memory
const OVERCOMMIT: [&str; 4] =
    ["overcommit_memory", "overcommit_ratio", "overcommit_kbytes", "admin_reserve_kbytes"];

/// The other files that the checks of this pattern read.
pub fn files_read(pattern: &str) -> Vec<String> {
    let may_be = |name: &str| glob::matches(file_name(pattern), name);
    let is_pool =
        ["nr_hugepages", "nr_hugepages_mempolicy", "nr_overcommit_hugepages"].into_iter().any(may_be);
    let is_overcommit = pattern.starts_with(VM) && OVERCOMMIT.into_iter().any(may_be);
    let takes_memory = may_be("hashsize") || BYTES_EACH.iter().any(|(name, _)| may_be(name));
    let mut files = Vec::from_iter((is_pool || is_overcommit || takes_memory).then(|| MEMINFO.into()));
    files.extend(node_meminfo(pattern).map(|_| NODES.into()));
    files.extend(OVERCOMMIT.iter().filter(|_| is_overcommit).map(|name| format!("{VM}{name}")));
    files
}

fn meminfo_kb(file: &str, field: &str, snapshot: &Snapshot) -> Option<u64> {
    let mut words = snapshot.value(file)?.split_whitespace();
    words.find(|word| *word == field).and_then(|_| words.next()?.parse().ok())
}

pub fn default_page_size_kb(snapshot: &Snapshot) -> Option<u64> {
    meminfo_kb(MEMINFO, "Hugepagesize:", snapshot)
}

fn available_bytes(snapshot: &Snapshot) -> Option<u64> {
    Some(meminfo_kb(MEMINFO, "MemAvailable:", snapshot)?.saturating_mul(1024))
}

fn count(text: &str) -> Option<u64> {
    integer(text)?.try_into().ok()
}

/// How many units of memory a knob holds now and will hold.
struct Reservation {
    bytes_each: u64,
    now: u64,
    then: u64,
    /// For a pool of huge pages, their size.
    page_kb: Option<u64>,
    is_of_a_node: bool,
}

impl Reservation {
    fn of(resolved: &Resolved) -> Option<Self> {
        let path = knob_path(&resolved.id);
        let (page_kb, own_name) = (page_size_kb(path), file_name(path));
        let listed = || BYTES_EACH.iter().find(|(name, _)| *name == own_name).map(|(_, bytes)| *bytes);
        Some(Self {
            bytes_each: page_kb.map(|kb| kb.saturating_mul(1024)).or_else(listed)?.max(1),
            now: count(resolved.live_text()?)?,
            then: count(&resolved.target)?,
            page_kb,
            is_of_a_node: node_meminfo(path).is_some(),
        })
    }

    fn growth(&self) -> u64 {
        self.then.saturating_sub(self.now).saturating_mul(self.bytes_each)
    }
}

/// Refuses a value that takes more memory than the host, or the NUMA node, has.
pub fn check(path: &str, resolved: &mut Resolved, snapshot: &Snapshot) {
    let Some(reservation @ Reservation { bytes_each, now, then, .. }) = Reservation::of(resolved) else {
        if path.starts_with(VM) && file_name(path).starts_with("nr_hugepages") {
            let note = "It was not checked against the host's memory: the size of a huge page is not known.";
            resolved.notes.push(note.into());
        }
        return;
    };
    let node_kb = node_meminfo(path).and_then(|file| meminfo_kb(&file, "MemTotal:", snapshot));
    let on_node = node_kb.map(|kb| ("the NUMA node has", kb.saturating_mul(1024) / bytes_each));
    let on_host = available_bytes(snapshot)
        .map(|bytes| ("the host has available", now.saturating_add(bytes / bytes_each)));
    let exceeded = on_node.into_iter().chain(on_host).filter(|(_, most)| then > *most);
    if let Some((place, most)) = exceeded.min_by_key(|(_, most)| *most) {
        // The number moves with the host's load, and would keep hosts that are refused alike from sharing a row.
        let most = most - most % 10_u64.pow(most.max(1).ilog10().saturating_sub(1));
        let why = format!("that is more memory than {place}; about {most} would take all of it");
        resolved.refuse(ReasonCode::Unsafe.because(why).caused_by(place));
    } else if then > now && reservation.page_kb.is_some() {
        let note = "The kernel grants only as many as it finds unbroken memory for. If that is fewer, the run is undone.";
        resolved.notes.push(note.into());
    }
}

pub fn refuse_clashes(resolutions: &mut Resolutions, host: &HostState) {
    refuse_pools_counted_twice(resolutions, host.snapshot);
    refuse_sum(resolutions, host.snapshot);
    refuse_low_commit_limit(resolutions, host.snapshot);
}

/// How much more memory the wanted knobs take: all of them, and the huge pages alone.
fn growths(resolutions: &Resolutions) -> [u64; 2] {
    let allowed = resolutions.wanted.iter().filter(|resolved| resolved.refusal.is_none());
    let by_knob: BTreeMap<_, _> = allowed.filter_map(|it| Some((&it.id, Reservation::of(it)?))).collect();
    // A pool's total and its nodes' counts are the same pages.
    let mut by_pool = BTreeMap::<_, [u64; 2]>::new();
    for reservation in by_knob.values() {
        let sum = &mut by_pool.entry(reservation.page_kb).or_default()[usize::from(reservation.is_of_a_node)];
        *sum = sum.saturating_add(reservation.growth());
    }
    [true, false].map(|with_others| {
        let pools = by_pool.iter().filter(|(page_kb, _)| with_others || page_kb.is_some());
        pools.map(|(_, [total, nodes])| *total.max(nodes)).fold(0, u64::saturating_add)
    })
}

/// Refuses settings that fit into memory one by one but not together.
fn refuse_sum(resolutions: &mut Resolutions, snapshot: &Snapshot) {
    if available_bytes(snapshot).is_none_or(|available| growths(resolutions)[0] <= available) {
        return;
    }
    let grows = |resolved: &Resolved| Reservation::of(resolved).is_some_and(|it| it.growth() > 0);
    for resolved in resolutions.wanted.iter_mut().filter(|resolved| grows(resolved)) {
        let why = "with what the other settings reserve, that is more memory than the host has available";
        resolved.refuse(ReasonCode::Unsafe.because(why));
    }
}

/// Refuses a pool's total beside counts for its nodes, unless both must hold. Writing either changes the other.
/// Documentation/admin-guide/mm/hugetlbpage.rst
fn refuse_pools_counted_twice(resolutions: &mut Resolutions, snapshot: &Snapshot) {
    let pools = || resolutions.all().filter_map(|it| Some((it, Reservation::of(it)?)));
    let mut clashing = vec![];
    for (total, pool) in pools().filter(|(_, pool)| pool.page_kb.is_some() && !pool.is_of_a_node) {
        let of_nodes = pools().filter(|(_, other)| other.is_of_a_node && other.page_kb == pool.page_kb);
        let counts: BTreeMap<_, _> = of_nodes.map(|(node, other)| (&node.id, other.then)).collect();
        let sum = counts.values().fold(0_u64, |sum, count| sum.saturating_add(*count));
        let holds = match &total.wanted {
            _ if counts.is_empty() => true,
            _ if counts.len() >= snapshot.seen(NODES).len() => total.accepts(&sum.to_string()),
            DesiredValue::Between { at_most, .. } => at_most.is_empty(),
            _ => false,
        };
        clashing.extend(pool.page_kb.filter(|_| !holds));
    }
    for resolved in &mut resolutions.wanted {
        if page_size_kb(knob_path(&resolved.id)).is_some_and(|size| clashing.contains(&size)) {
            let why =
                "the pool has both a total and counts for NUMA nodes, and setting either changes the other";
            resolved.refuse(ReasonCode::Conflict.because(why));
        }
    }
}

/// Refuses strict accounting with a limit that programs have passed already. None could then start, not even the
/// shell that undoes a run. Documentation/mm/overcommit-accounting.rst
fn refuse_low_commit_limit(resolutions: &mut Resolutions, snapshot: &Snapshot) {
    let key =
        |it: &Resolved| OVERCOMMIT.into_iter().find(|key| knob_path(&it.id).strip_prefix(VM) == Some(key));
    let changing = resolutions.wanted.iter().filter(|it| !it.live_is_right && it.refusal.is_none());
    let new: BTreeMap<_, _> = changing.filter_map(|it| Some((key(it)?, count(&it.target)?))).collect();
    let value = |key: &str| new.get(key).copied().or_else(|| count(snapshot.value(&format!("{VM}{key}"))?));
    if new.is_empty() || value("overcommit_memory") != Some(2) {
        return;
    }
    let kb = |field| meminfo_kb(MEMINFO, field, snapshot).unwrap_or(0);
    let ordinary =
        kb("MemTotal:").saturating_sub(kb("Hugetlb:")).saturating_sub(growths(resolutions)[1] / 1024);
    let allowed = match value("overcommit_kbytes").filter(|_| !new.contains_key("overcommit_ratio")) {
        Some(fixed @ 1..) => fixed,
        _ => ordinary.saturating_mul(value("overcommit_ratio").unwrap_or(0)) / 100,
    };
    let limit =
        allowed.saturating_add(kb("SwapTotal:")).saturating_sub(value("admin_reserve_kbytes").unwrap_or(0));
    let committed = kb("Committed_AS:");
    for resolved in resolutions.wanted.iter_mut().filter(|it| committed > limit && !it.live_is_right) {
        let [limit, committed] = [limit, committed].map(|kb| kb / 1024);
        let why = format!(
            "that limits programs to {limit} MiB, and they have {committed} MiB already: none could start"
        );
        let refusal = key(resolved).map(|_| ReasonCode::Unsafe.because(why));
        resolved.refuse(refusal);
    }
}

/// Whether a change comes after the others, so that strict accounting never meets the limit that goes with the
/// lenient one. Not even the run's own shell could fork then.
pub fn must_wait(path: &str, change: &Change) -> bool {
    match path.strip_prefix(VM) {
        Some("overcommit_memory") => change.to.text == "2",
        Some("overcommit_ratio" | "overcommit_kbytes") => change.is_restore,
        _ => false,
    }
}
