//! Numbers that the kernel refuses or rounds, where a plan can tell beforehand. Sources are paths in Linux 6.12.

use std::collections::BTreeMap;

use super::paths::{beside, file_name, knob_path};
use super::table;
use crate::base::kernel_value::integer;
use crate::base::refusal::ReasonCode;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::{HostState, Resolved};
use crate::script::probe::Snapshot;
use Bound::{Beside, Fixed, Open};
use Rounding::{Any, Multiple, PowerOfTwo};

#[derive(Clone, Copy)]
enum Bound {
    Open,
    Fixed(i128),
    /// The number in this file of the same directory.
    Beside(&'static str),
}

/// Which numbers within the bounds the kernel keeps as they are.
#[derive(Clone, Copy)]
enum Rounding {
    Any,
    Multiple(i128),
    /// Or zero.
    PowerOfTwo,
}

/// How a file's path ends, its least and greatest value, and its rounding.
const LIMITS: &[(&str, Bound, Bound, Rounding)] = &[
    // block/blk-sysfs.c and blk-settings.c. Read-ahead is kept in pages, which are at least 4 KiB.
    ("/queue/read_ahead_kb", Fixed(0), Open, Multiple(4)),
    ("/queue/max_sectors_kb", Fixed(4), Beside("max_hw_sectors_kb"), Any),
    ("/queue/discard_max_bytes", Fixed(0), Beside("discard_max_hw_bytes"), Any),
    ("/queue/nr_requests", Fixed(4), Open, Any),
    ("/queue/nomerges", Fixed(0), Fixed(2), Any),
    ("/queue/rq_affinity", Fixed(0), Fixed(2), Any),
    // drivers/cpufreq/cpufreq.c, cpufreq_set_policy
    ("/scaling_min_freq", Beside("cpuinfo_min_freq"), Beside("cpuinfo_max_freq"), Any),
    ("/scaling_max_freq", Beside("cpuinfo_min_freq"), Beside("cpuinfo_max_freq"), Any),
    // drivers/cpufreq/intel_pstate.c, arch/x86/kernel/cpu/intel_epb.c
    ("/intel_pstate/min_perf_pct", Fixed(0), Fixed(100), Any),
    ("/intel_pstate/max_perf_pct", Fixed(0), Fixed(100), Any),
    ("/power/energy_perf_bias", Fixed(0), Fixed(15), Any),
    // drivers/pci/iov.c
    ("/sriov_numvfs", Fixed(0), Beside("sriov_totalvfs"), Any),
    // net/core/sysctl_net_core.c, net/core/net-sysfs.c
    ("/net/core/rps_sock_flow_entries", Fixed(0), Fixed(1 << 29), PowerOfTwo),
    ("/rps_flow_cnt", Fixed(0), Open, PowerOfTwo),
    // net/netfilter/nf_conntrack_core.c, nf_ct_alloc_hashtable: whole pages of pointers.
    ("/netfilter/nf_conntrack_buckets", Fixed(512), Open, Multiple(512)),
    ("/nf_conntrack/parameters/hashsize", Fixed(512), Open, Multiple(512)),
];

/// The size of a disk's own queue, from its `queue` directory. block/blk-mq-sysfs.c
const HARDWARE_QUEUE: &str = "../mq/0/nr_tags";

/// The most requests that a scheduler queues. block/blk-mq-sched.h, MAX_SCHED_RQ
const SCHEDULER_QUEUE: i128 = 2048;

fn limits(path: &str) -> Option<(Bound, Bound, Rounding)> {
    LIMITS
        .iter()
        .find(|(end, ..)| path.ends_with(end))
        .map(|&(_, least, most, rounding)| (least, most, rounding))
}

/// The other files that the checks of this pattern read.
pub fn files_read(pattern: &str) -> Vec<String> {
    let bounds = limits(pattern).into_iter().flat_map(|(least, most, _)| [least, most]);
    let names = bounds.filter_map(|bound| if let Beside(name) = bound { Some(name) } else { None });
    let queue = (file_name(pattern) == "nr_requests").then_some(HARDWARE_QUEUE);
    names.chain(queue).map(|name| beside(pattern, name)).collect()
}

impl Bound {
    fn at(self, path: &str, snapshot: &Snapshot) -> Option<i128> {
        match self {
            Open => None,
            Fixed(number) => Some(number),
            Beside(name) => integer(snapshot.value(&beside(path, name))?),
        }
    }
}

/// Refuses a number that is out of range or would be rounded. Bounds get a round number if they hold one.
pub fn check(path: &str, resolved: &mut Resolved, snapshot: &Snapshot) {
    let (Some((least, most, rounding)), Ok(number)) = (limits(path), resolved.target.parse::<i64>()) else {
        return;
    };
    let number = i128::from(number);
    if let Some(least) = least.at(path, snapshot).filter(|least| number < *least) {
        return resolved.refuse(ReasonCode::OutOfRange.because(format!("it takes at least {least}")));
    }
    if let Some(most) = most.at(path, snapshot).filter(|most| number > *most) {
        return resolved.refuse(ReasonCode::OutOfRange.because(format!("it takes at most {most}")));
    }
    let (below, above) = match rounding {
        Multiple(size) if number % size != 0 => (number / size * size, (number / size + 1) * size),
        PowerOfTwo if number.count_ones() > 1 => (1 << number.ilog2(), 2 << number.ilog2()),
        _ => return,
    };
    match [above, below].map(|round| round.to_string()).into_iter().find(|round| resolved.accepts(round)) {
        Some(round) => resolved.target = round,
        None => resolved.refuse(
            ReasonCode::InvalidValue.because(format!("the kernel would round it: write {below} or {above}")),
        ),
    }
}

/// Refuses more requests than a disk's own queue holds, or its scheduler's. block/blk-mq-tag.c,
/// blk_mq_tag_update_depth
pub fn refuse_deep_queues(resolutions: &mut Resolutions, host: &HostState) {
    let schedulers = resolutions.all().filter(|it| knob_path(&it.id).ends_with("/queue/scheduler"));
    let schedulers: BTreeMap<_, _> = schedulers.map(|it| (it.id.to_string(), it.target.clone())).collect();
    for resolved in &mut resolutions.wanted {
        let path = knob_path(&resolved.knob);
        if !path.ends_with("/queue/nr_requests") {
            continue;
        }
        let file = beside(path, "scheduler");
        let has_none = match schedulers.get(table::canonical(&file).as_ref()) {
            Some(wanted) => wanted == "none",
            None => host.snapshot.value(&file).is_some_and(|menu| menu.contains("[none]")),
        };
        // The block layer before blk-mq has neither that file nor a limit.
        let Some(own) = Beside(HARDWARE_QUEUE).at(path, host.snapshot) else { continue };
        let (scheduler, most) = if has_none { ("no", own) } else { ("a", SCHEDULER_QUEUE) };
        if integer(&resolved.target) > Some(most) && (has_none || !resolved.live_is_right) {
            let why = format!("with {scheduler} scheduler it takes at most {most}");
            resolved.refuse(ReasonCode::OutOfRange.because(why));
        }
    }
}
