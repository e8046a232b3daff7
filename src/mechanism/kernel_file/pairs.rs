//! Pairs of files of which one may not exceed the other. The kernel checks that at each write, so their order matters.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::paths::{beside, file_name, knob_path, path_of_key};
use crate::base::kernel_value::integers;
use crate::base::refusal::ReasonCode;
use crate::mechanism::Change;
use crate::mechanism::shared::knob::Resolutions;
use crate::script::probe::Snapshot;

/// Two files of one directory.
struct OrderedPair {
    lower: &'static str,
    upper: &'static str,
    /// Their values when the kernel starts.
    at_boot: [i128; 2],
}

/// Sources are paths in Linux 6.12.
#[rustfmt::skip]
const PAIRS: &[OrderedPair] = &[
    // net/ipv4/ip_fragment.c, net/ipv6/reassembly.c, net/ipv6/netfilter/nf_conntrack_reasm.c
    OrderedPair { lower: "ipfrag_low_thresh", upper: "ipfrag_high_thresh", at_boot: [3 << 20, 4 << 20] },
    OrderedPair { lower: "ip6frag_low_thresh", upper: "ip6frag_high_thresh", at_boot: [3 << 20, 4 << 20] },
    OrderedPair { lower: "nf_conntrack_frag6_low_thresh", upper: "nf_conntrack_frag6_high_thresh", at_boot: [3 << 20, 4 << 20] },
    // net/ipv4/sysctl_net_ipv4.c. The range counts by its first port.
    OrderedPair { lower: "ip_unprivileged_port_start", upper: "ip_local_port_range", at_boot: [1024, 32768] },
    // kernel/sched/rt.c, sched_rt_global_validate
    OrderedPair { lower: "sched_rt_runtime_us", upper: "sched_rt_period_us", at_boot: [950_000, 1_000_000] },
    // drivers/cpufreq/intel_pstate.c, store_min_perf_pct and store_max_perf_pct
    OrderedPair { lower: "min_perf_pct", upper: "max_perf_pct", at_boot: [0, 100] },
];

/// A file's pair, and whether the file is its lower one.
fn pair_of(path: &str) -> Option<(&'static OrderedPair, bool)> {
    let name = file_name(path);
    PAIRS.iter().find(|pair| [pair.lower, pair.upper].contains(&name)).map(|pair| (pair, pair.lower == name))
}

/// The other file of this one's pair.
pub fn partner(path: &str) -> Option<String> {
    pair_of(path).map(|(pair, is_lower)| beside(path, if is_lower { pair.upper } else { pair.lower }))
}

fn first_number(text: &str) -> Option<i128> {
    integers(text)?.first().copied()
}

/// Refuses a value on the wrong side of the one that its partner will have.
pub fn refuse_crossings(resolutions: &mut Resolutions, snapshot: &Snapshot) {
    let paired = resolutions.all().filter(|it| pair_of(knob_path(&it.id)).is_some());
    let targets: BTreeMap<_, _> =
        paired.map(|it| (knob_path(&it.id).to_owned(), it.target.clone())).collect();
    for resolved in resolutions.wanted.iter_mut().filter(|it| !it.live_is_right) {
        let path = knob_path(&resolved.id);
        let (Some((_, is_lower)), Some(partner)) = (pair_of(path), partner(path)) else { continue };
        let limit = targets.get(&partner).map(String::as_str).or_else(|| snapshot.value(&partner));
        let (Some(own), Some(limit)) = (first_number(&resolved.target), limit.and_then(first_number)) else {
            continue;
        };
        if own != limit && (own > limit) == is_lower {
            let (side, change) = if is_lower { ("above", "raise") } else { ("below", "lower") };
            let why = format!("it cannot be {side} {limit} unless you {change} {} too", file_name(&partner));
            resolved.refuse(ReasonCode::OutOfRange.because(why));
        }
    }
}

/// Whether a change moves towards its partner, and so comes after the partner's own.
pub fn must_wait(path: &str, change: &Change) -> bool {
    pair_of(path).is_some_and(|(_, is_lower)| {
        (first_number(&change.to.text) > first_number(&change.from.text)) == is_lower
    })
}

/// Orders the lines of sysctl.d so that the kernel, starting from its defaults, takes both of a pair. An order that
/// works already stays.
pub fn order_for_boot(sysctls: &mut IndexMap<String, String>) {
    let paths: BTreeSet<_> = sysctls.keys().map(|key| path_of_key(key)).collect();
    let must_wait = |path: &str, value: &str| {
        let ((pair, is_lower), value) = pair_of(path).zip(first_number(value))?;
        let [lower, upper] = pair.at_boot;
        let crosses = if is_lower { value > upper } else { value < lower };
        Some(crosses && paths.contains(&partner(path)?))
    };
    sysctls.sort_by_cached_key(|key, value| must_wait(&path_of_key(key), value) == Some(true));
}
