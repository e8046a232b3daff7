//! Lists of sockets and devices. An awk program on the host boils each down to rows of `WEIGHT KEY=VALUE... name=NAME`.

use std::cmp::Reverse;
use std::collections::HashMap;

use minijinja::Value;

use super::{SampleEdge, both_edges, timed};
use crate::analysis::symptoms::record::{CounterRecord, Gap, rise};
use crate::script::probe::Snapshot;
use crate::script::shell::{Call, Library};

/// A host sends at most this many rows of a list: those whose first counter has been highest since they were made.
const MOST_ROWS: usize = 200;

/// One list, and how a host makes it.
pub struct ListSource {
    pub name: &'static str,
    function: &'static str,
    arguments: &'static [&'static str],
    program: &'static str,
    /// The fields that are subtracted. The others are as at the end. A list with none is read only then.
    pub counters: &'static [&'static str],
    /// Whether its rows come and go in ordinary use. A new one then counts from nothing, and a reset is no news.
    is_transient: bool,
    /// What is said before the name of a field that a row lacks.
    lacks: &'static str,
}

const fn sockets(
    name: &'static str,
    arguments: &'static [&'static str],
    counters: &'static [&'static str],
) -> ListSource {
    let program = include_str!("sockets.awk");
    ListSource {
        name,
        function: "kt_bounded",
        arguments,
        program,
        counters,
        is_transient: true,
        lacks: "a socket has no",
    }
}

const fn devices(
    name: &'static str,
    function: &'static str,
    program: &'static str,
    counters: &'static [&'static str],
) -> ListSource {
    ListSource {
        name,
        function,
        arguments: &[],
        program,
        counters,
        is_transient: false,
        lacks: "a row has no",
    }
}

const NIC_COUNTERS: &[&str] = &[
    "rx_packets",
    "rx_crc_errors",
    "rx_missed_errors",
    "out_of_buffer",
    "pauses_received",
    "pauses_sent",
    "bw_in",
    "bw_out",
    "pps",
    "conntrack",
    "linklocal",
];

pub const SOURCES: &[ListSource] = &[
    sockets("listeners", &["ss", "-ltnm"], &["drops"]),
    sockets("udp_sockets", &["ss", "-uanm"], &["drops"]),
    ListSource {
        function: "kt_list_flows",
        ..sockets("flows", &[], &["sent", "received", "rwnd_limited_ms", "sndbuf_limited_ms"])
    },
    ListSource { program: include_str!("ports.awk"), ..sockets("ports", &["ss", "-tan"], &[]) },
    ListSource {
        arguments: &["tc", "-s", "qdisc", "show"],
        ..devices("qdiscs", "kt_bounded", include_str!("qdiscs.awk"), &["dropped", "sent"])
    },
    ListSource {
        lacks: "ethtool is not installed, or does not give",
        ..devices("nics", "kt_list_nics", include_str!("nics.awk"), NIC_COUNTERS)
    },
    devices("idle_states", "kt_list_idle_states", include_str!("idle_states.awk"), &["above", "usage"]),
    ListSource {
        is_transient: true,
        ..devices("cgroups", "kt_list_cgroups", include_str!("cgroups.awk"), &["throttled", "periods"])
    },
    ListSource {
        lacks: "a PCI function's statistics are off, so it has no",
        ..devices(
            "zpci",
            "kt_list_zpci",
            include_str!("zpci.awk"),
            &["sync_rpcits", "global_rpcits", "unmapped_pages"],
        )
    },
];

/// Every list, by the name that symptoms use.
pub fn all(snapshot: &Snapshot) -> Vec<(&'static str, Result<Value, Gap>)> {
    let mut lists = vec![];
    for source in SOURCES {
        let rows = source.rows(snapshot);
        let having = |field: &str| {
            let rows = rows.as_ref().map_err(Gap::clone)?.iter().filter(|row| row.fields.contains_key(field));
            Ok(rows.cloned().map(Value::from_object).collect())
        };
        match source.name {
            // One pass over all sockets gives two lists.
            "ports" => lists.extend([("destinations", having("used")), ("syn_queues", having("half_open"))]),
            name => lists.push((name, having("name"))),
        }
    }
    lists
}

impl ListSource {
    pub fn call(&self, library: &'static Library) -> Call {
        let program =
            Vec::from_iter(self.program.lines().map(str::trim).filter(|line| !line.starts_with('#')));
        let rows = library.call("kt_rows", [MOST_ROWS.to_string(), program.join("\n")]);
        rows.around(library.call(self.function, self.arguments.iter().copied()))
    }

    /// The rows, with the one whose first counter rose most first.
    fn rows(&self, snapshot: &Snapshot) -> Result<Vec<CounterRecord>, Gap> {
        let Some(first) = self.counters.first() else {
            return self.parse(timed(snapshot, SampleEdge::End, self.name)?.1);
        };
        let (seconds, start, end) = both_edges(snapshot, self.name)?;
        let start = self.parse(start)?;
        let is_whole = start.len() < MOST_ROWS;
        let start: HashMap<_, _> = start.iter().map(|row| (name_of(row), row)).collect();
        let subtract = |row: CounterRecord| match start.get(&name_of(&row)) {
            Some(start) => self.subtract(start, row),
            None => (self.is_transient && is_whole).then_some(row),
        };
        let mut rows = Vec::from_iter(
            self.parse(end)?.into_iter().filter_map(subtract).map(|row| row.with("seconds", seconds)),
        );
        rows.sort_by_cached_key(|row| (Reverse(row.number(first)), name_of(row)));
        Ok(rows)
    }

    fn subtract(&self, start: &CounterRecord, mut end: CounterRecord) -> Option<CounterRecord> {
        let what = format!("a counter of {}", name_of(&end));
        // A sum over CPUs jumps when one of them comes online.
        let is_comparable = start.number("cpus") == end.number("cpus");
        for counter in self.counters {
            match (start.number(counter), end.number(counter)) {
                (Some(from), Some(to)) if to < from && self.is_transient => return None,
                (Some(from), Some(to)) if is_comparable => end = end.with(counter, rise(&what, from, to)),
                (_, Some(_)) => {
                    end = end
                        .with(counter, Gap::Unread(format!("{what} changed its meaning during the sample")))
                }
                (_, None) => {}
            }
        }
        Some(end)
    }

    /// A line that is no row is an error of the host's tools, and leaves the list unread.
    fn parse(&self, text: &str) -> Result<Vec<CounterRecord>, Gap> {
        let row = |line: &str| {
            let (fields, name) = line.split_once(" name=")?;
            let mut row =
                CounterRecord { lacks: self.lacks.into(), ..CounterRecord::default() }.with("name", name);
            for field in fields.split_whitespace().skip(1) {
                let (key, value) = field.split_once('=')?;
                row = row.with(key, value.parse::<u64>().map_or_else(|_| value.into(), Value::from));
            }
            Some(row)
        };
        text.lines().map(|line| row(line).ok_or_else(|| Gap::Unread(line.trim().into()))).collect()
    }
}

fn name_of(row: &CounterRecord) -> String {
    row.fields.get("name").map(Value::to_string).unwrap_or_default()
}
