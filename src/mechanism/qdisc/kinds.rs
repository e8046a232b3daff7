//! The qdiscs that kerntune can set or make again, with their parameters. Defaults and ranges are those of each
//! qdisc's `init` and `change` in net/sched.

use std::ops::RangeInclusive;

use super::units::ParameterUnit::{self, Bytes, CodelTime, Count, Microseconds, Nanoseconds, Rate, Switch};
use Unnamed::{Fixed, Frames, QueueOfFrames, QueueOfPackets, Unset};

/// A kind of qdisc.
#[derive(Debug, PartialEq, Eq)]
pub struct Kind {
    pub name: &'static str,
    pub parameters: &'static [QdiscParameter],
    /// What tc also shows of it, and need not be told.
    pub derived: &'static [&'static str],
}

/// A parameter, by its name in a playbook and for tc.
#[derive(Debug, PartialEq, Eq)]
pub struct QdiscParameter {
    pub name: &'static str,
    pub unit: ParameterUnit,
    pub unnamed: Unnamed,
    range: RangeInclusive<u64>,
}

/// The value of a parameter that tc is not given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unnamed {
    Unset,
    Fixed(u64),
    /// So many of the device's largest frames, as the MTU was when the qdisc was made.
    Frames(u64),
    /// The device's txqueuelen.
    QueueOfPackets,
    /// As many frames as the device's txqueuelen.
    QueueOfFrames,
}

impl Unnamed {
    pub fn is_from_device(self) -> bool {
        !matches!(self, Unset | Fixed(_))
    }
}

/// The kernel takes 2^32 - 1 to mean no limit.
const MOST: u64 = u32::MAX as u64 - 1;
const MOST_SIGNED: u64 = i32::MAX as u64;
/// A queue with less room than a packet drops every such packet, while the small ones of SSH still pass.
const LEAST_ROOM: u64 = 1 << 16;
/// CoDel compares times as signed 32-bit numbers.
const CODEL_TIMES: RangeInclusive<u64> = 2..=2_000_000_000;

const fn parameter(
    name: &'static str,
    unit: ParameterUnit,
    unnamed: Unnamed,
    range: RangeInclusive<u64>,
) -> QdiscParameter {
    QdiscParameter { name, unit, unnamed, range }
}

/// The kinds that a playbook may name.
pub const KINDS: &[Kind] = &[
    Kind {
        name: "fq",
        parameters: &[
            parameter("limit", Count, Fixed(10_000), 1..=MOST),
            parameter("flow_limit", Count, Fixed(100), 1..=MOST),
            parameter("buckets", Count, Fixed(1024), 2..=1 << 18),
            parameter("orphan_mask", Count, Fixed(1023), 0..=MOST),
            parameter("pacing", Switch("nopacing"), Fixed(1), 0..=1),
            parameter("quantum", Bytes, Frames(2), 1..=1 << 20),
            parameter("initial_quantum", Bytes, Frames(10), 0..=MOST_SIGNED),
            parameter("maxrate", Rate, Unset, 1..=MOST),
            parameter("low_rate_threshold", Rate, Fixed(68_750), 1..=MOST),
            parameter("refill_delay", Microseconds, Fixed(40_000), 0..=MOST_SIGNED),
            parameter("ce_threshold", Microseconds, Unset, 0..=MOST_SIGNED),
            parameter("timer_slack", Nanoseconds, Fixed(10_000), 0..=MOST_SIGNED),
            parameter("horizon", Microseconds, Fixed(10_000_000), 1..=MOST_SIGNED),
            parameter("horizon_drop", Switch("horizon_cap"), Fixed(1), 0..=1),
        ],
        derived: &["bands"],
    },
    Kind {
        name: "fq_codel",
        parameters: &[
            parameter("limit", Count, Fixed(10_240), 1..=MOST),
            parameter("flows", Count, Fixed(1024), 1..=1 << 16),
            parameter("quantum", Bytes, Frames(1), 256..=1 << 20),
            parameter("target", CodelTime, Fixed(5000), CODEL_TIMES),
            parameter("interval", CodelTime, Fixed(100_000), CODEL_TIMES),
            parameter("ce_threshold", CodelTime, Unset, CODEL_TIMES),
            parameter("memory_limit", Bytes, Fixed(32 << 20), LEAST_ROOM..=1 << 31),
            parameter("ecn", Switch("noecn"), Fixed(1), 0..=1),
            parameter("drop_batch", Count, Fixed(64), 1..=MOST),
        ],
        derived: &[],
    },
    Kind {
        name: "codel",
        parameters: &[
            parameter("limit", Count, Fixed(1000), 1..=MOST),
            parameter("target", CodelTime, Fixed(5000), CODEL_TIMES),
            parameter("interval", CodelTime, Fixed(100_000), CODEL_TIMES),
            parameter("ce_threshold", CodelTime, Unset, CODEL_TIMES),
            parameter("ecn", Switch("noecn"), Fixed(0), 0..=1),
        ],
        derived: &[],
    },
    Kind { name: "pfifo", parameters: &[parameter("limit", Count, QueueOfPackets, 1..=MOST)], derived: &[] },
    Kind {
        name: "bfifo",
        parameters: &[parameter("limit", Bytes, QueueOfFrames, LEAST_ROOM..=MOST)],
        derived: &[],
    },
    Kind { name: "pfifo_fast", parameters: &[], derived: &["bands", "priomap", "multiqueue"] },
];

/// The kinds that kerntune only replaces and puts back. A shaper on each queue would multiply its rate.
const ONLY_RESTORED: &[Kind] = &[
    Kind {
        name: "tbf",
        parameters: &[
            parameter("rate", Rate, Unset, 0..=u64::MAX),
            parameter("burst", Bytes, Unset, 0..=MOST),
            parameter("limit", Bytes, Unset, 0..=MOST),
        ],
        derived: &["lat", "burst_raw"],
    },
    Kind { name: "noqueue", parameters: &[], derived: &[] },
];

impl Kind {
    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().chain(ONLY_RESTORED).find(|kind| kind.name == name)
    }

    pub fn parameter(&self, name: &str) -> Option<&'static QdiscParameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }
}

impl QdiscParameter {
    /// The value that a playbook's text stands for, or why the kernel would not keep it.
    pub fn checked(&self, text: &str) -> Result<u64, String> {
        // The kernel keeps the delay in ticks, and 20 ms is whole ticks at every usual HZ.
        const WHOLE_TICKS: u64 = 20_000;
        let Self { name, unit, range, .. } = self;
        let takes = match unit.parse(text) {
            None => unit.expected().into(),
            Some(value) if !range.contains(&value) => {
                format!("{} to {}", unit.spell(*range.start()), unit.spell(*range.end()))
            }
            Some(value) if *name == "buckets" && !value.is_power_of_two() => "a power of two".into(),
            Some(value) if *name == "refill_delay" && !value.is_multiple_of(WHOLE_TICKS) => {
                "a multiple of 20ms".into()
            }
            Some(value) => return Ok(value),
        };
        Err(format!("`{name}` takes {takes}, not `{text}`"))
    }
}
