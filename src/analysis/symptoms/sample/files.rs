//! The counters in /proc, subtracted.

use minijinja::Value;

use super::proc_files::{
    ARP, BOOT_ID, CONNTRACK, CONNTRACK_COUNT, CPU_TIMES, Grepped, MEMINFO, NDISC, NETSTAT, Numbers, SNMP,
    SNMP6, SOCKSTAT, SOFTNET, STAT, SWAPS, VMSTAT,
};
use crate::analysis::symptoms::record::{CounterRecord, Gap, rise};

/// net/core/net-procfs.c
const SOFTNET_COLUMNS: [(&str, usize); 4] =
    [("processed", 0), ("dropped", 1), ("time_squeeze", 2), ("received_rps", 9)];

/// USER_HZ
const TICKS_A_SECOND: f64 = 100.0;

type CounterTable = Result<CounterRecord, Gap>;

/// How far a counter rose that may have 32 bits. A fall is a wrap only if that makes it a small rise.
fn wrapping_rise(start: u64, end: u64) -> Option<u64> {
    let wrapped = || Some(u32::try_from(end).ok()?.wrapping_sub(u32::try_from(start).ok()?).into());
    end.checked_sub(start).or_else(|| wrapped().filter(|rise| *rise < 1 << 30))
}

/// The rise of one column of a table, summed over its CPUs.
fn column_rise<'r>(
    path: &str,
    column: usize,
    mut rows: impl Iterator<Item = (&'r Vec<u64>, &'r Vec<u64>)>,
) -> Value {
    let sum = rows.try_fold(0u64, |sum, (start, end)| {
        sum.checked_add(wrapping_rise(*start.get(column)?, *end.get(column)?)?)
    });
    sum.map_or_else(
        || Gap::Unread(format!("{path} was reset during the sample, or lacks a column")).into(),
        Value::from,
    )
}

fn total(numbers: impl IntoIterator<Item = u64>) -> u64 {
    numbers.into_iter().fold(0, u64::saturating_add)
}

/// The files at both edges of a sample.
pub struct CounterFiles<'t> {
    start: Grepped<'t>,
    end: Grepped<'t>,
    seconds: f64,
}

impl<'t> CounterFiles<'t> {
    pub fn new(start: &'t str, end: &'t str, seconds: f64) -> Self {
        Self { start: Grepped::new(start), end: Grepped::new(end), seconds }
    }

    pub fn spans_a_reboot(&self) -> bool {
        self.start.lines(BOOT_ID).ok() != self.end.lines(BOOT_ID).ok()
    }

    pub fn tables(&self) -> Vec<(&'static str, Result<Value, Gap>)> {
        let records = [
            ("ip", self.with_ipv6("Ip", &["OutDiscards"])),
            ("tcp", self.tcp()),
            ("udp", self.with_ipv6("Udp", &["InDatagrams", "OutDatagrams", "RcvbufErrors", "SndbufErrors"])),
            ("sockstat", self.sockstat()),
            ("softnet", self.softnet()),
            ("conntrack", self.conntrack()),
            ("vm", self.vm()),
            ("memory", self.memory()),
            ("cpu", self.cpu()),
        ];
        let lists = [("cpus", self.cpus()), ("neighbour_tables", self.neighbour_tables())];
        let records = records.map(|(name, record)| (name, record.map(Value::from_object)));
        let lists = lists
            .map(|(name, rows)| (name, rows.map(|rows| rows.into_iter().map(Value::from_object).collect())));
        records.into_iter().chain(lists).collect()
    }

    /// The packets of all interfaces. One that came or was reset counts from nothing.
    pub fn packets(&self) -> Result<u64, Gap> {
        let (start, end) = (self.start.packets()?, self.end.packets()?);
        Ok(total(
            end.iter()
                .map(|(name, end)| start.get(name).and_then(|start| end.checked_sub(*start)).unwrap_or(*end)),
        ))
    }

    fn rises(&self, path: &str, read: impl Fn(&Grepped<'t>) -> Result<Numbers<'t>, Gap>) -> CounterTable {
        let (start, end) = (read(&self.start)?, read(&self.end)?);
        let field = |(name, end): (&str, u64)| Some((name.to_owned(), rise(name, *start.get(name)?, end)));
        Ok(CounterRecord {
            fields: end.into_iter().filter_map(field).collect(),
            ..CounterRecord::from_source(path)
        })
    }

    /// A protocol's counters, with IPv6's added to those in `shared`.
    fn with_ipv6(&self, label: &str, shared: &[&str]) -> CounterTable {
        self.rises(SNMP, |files| {
            let (mut counters, ipv6) = (files.mib(SNMP, label)?, files.pairs(SNMP6).unwrap_or_default());
            for (name, count) in counters.iter_mut().filter(|(name, _)| shared.contains(name)) {
                *count = count
                    .saturating_add(ipv6.get(format!("{label}6{name}").as_str()).map_or(0, |more| *more));
            }
            Ok(counters)
        })
    }

    fn tcp(&self) -> CounterTable {
        let both = |files: &Grepped<'t>| {
            Ok(files.mib(SNMP, "Tcp")?.into_iter().chain(files.mib(NETSTAT, "TcpExt")?).collect())
        };
        let mut tcp = self.rises(NETSTAT, both)?;
        tcp.fields.extend(
            self.end
                .mib(SNMP, "Tcp")?
                .get("CurrEstab")
                .map(|level| ("CurrEstab".into(), Value::from(*level))),
        );
        Ok(tcp)
    }

    /// Levels at the end: `TCP: tw 5` is `tcp_tw`.
    fn sockstat(&self) -> CounterTable {
        let mut levels = CounterRecord::from_source(SOCKSTAT);
        for label in ["TCP", "UDP", "FRAG"] {
            for pair in self.end.labelled(SOCKSTAT, label)?.concat().chunks_exact(2) {
                let name = format!("{}_{}", label.to_lowercase(), pair[0]);
                levels.fields.extend(pair[1].parse::<u64>().ok().map(|level| (name, level.into())));
            }
        }
        Ok(levels)
    }

    /// A table of /proc/net/stat, with a row for each possible CPU. Every row repeats `entries`, which is a level.
    fn per_cpu_table(&self, path: &str) -> CounterTable {
        let end = self.end.hex_rows(path, 1)?;
        let start = self
            .start
            .hex_rows(path, 1)
            .map_err(|gap| Gap::Unread(format!("at first, {}", gap.into_reason())))?;
        let names = self.end.lines(path)?.first().into_iter().flat_map(|heading| heading.split_whitespace());
        Ok(names.enumerate().fold(CounterRecord::from_source(path), |record, (column, name)| match name {
            "entries" => record.with(name, end.first().and_then(|row| row.get(column).copied())),
            _ => record.with(name, column_rise(path, column, start.iter().zip(&end))),
        }))
    }

    /// A kernel without NF_CONNTRACK_PROCFS tracks connections too, and gives only their number.
    fn conntrack(&self) -> CounterTable {
        let count = self.end.lines(CONNTRACK_COUNT).ok().and_then(|lines| lines.first()?.parse::<u64>().ok());
        match (self.per_cpu_table(CONNTRACK), count) {
            (Err(Gap::Absent(why)), Some(count)) => {
                let table = CounterRecord { lacks: format!("{why}, and so no"), ..CounterRecord::default() };
                Ok(table.with("entries", count).with("has_counters", false))
            }
            (table, _) => Ok(table?.with("has_counters", true)),
        }
    }

    fn neighbour_tables(&self) -> Result<Vec<CounterRecord>, Gap> {
        let mut tables = vec![self.per_cpu_table(ARP)?.with("name", "ipv4")];
        match self.per_cpu_table(NDISC) {
            Err(Gap::Absent(_)) => {}
            table => tables.push(table?.with("name", "ipv6")),
        }
        Ok(tables)
    }

    /// Summed over the CPUs that were online at both edges.
    fn softnet(&self) -> CounterTable {
        let (start, end) = (self.start.softnet()?, self.end.softnet()?);
        let rows = || end.iter().filter_map(|(cpu, end)| Some((start.get(cpu)?, end)));
        let add =
            |record: CounterRecord, (name, column)| record.with(name, column_rise(SOFTNET, column, rows()));
        Ok(SOFTNET_COLUMNS.into_iter().fold(CounterRecord::from_source(SOFTNET), add))
    }

    /// The ticks of each CPU that was online at both edges. iowait may fall, so a fall is no reset.
    fn cpu_ticks(&self) -> Result<Vec<(u64, Vec<u64>)>, Gap> {
        let (start, end) = (self.start.cpu_times()?, self.end.cpu_times()?);
        let ticks = |(cpu, end): (u64, Vec<u64>)| {
            Some((
                cpu,
                end.iter().zip(start.get(&cpu)?).map(|(end, start)| end.saturating_sub(*start)).collect(),
            ))
        };
        // Under some hypervisors a CPU's times leap by years.
        let is_possible = |(_, ticks): &(u64, Vec<u64>)| {
            total(ticks.iter().copied()) as f64 <= 3.0 * TICKS_A_SECOND * self.seconds
        };
        let ticks = Vec::from_iter(end.into_iter().filter_map(ticks).filter(is_possible));
        if ticks.is_empty() {
            Err(Gap::Unread(format!("{STAT} has no CPU whose times fit the sample")))
        } else {
            Ok(ticks)
        }
    }

    /// The share of all CPUs' time that went to each use, and their `count`.
    pub fn cpu(&self) -> CounterTable {
        let cpus = self.cpu_ticks()?;
        let sums = (0..CPU_TIMES.len()).map(|column| total(cpus.iter().map(|(_, ticks)| ticks[column])));
        Ok(shares(&Vec::from_iter(sums)).with("count", cpus.len()))
    }

    /// Each CPU's shares and its own softnet counters, the one with the most packets first.
    fn cpus(&self) -> Result<Vec<CounterRecord>, Gap> {
        let (start, end) = (self.start.softnet()?, self.end.softnet()?);
        let describe = |(cpu, ticks): (u64, Vec<u64>)| {
            let rows = (start.get(&cpu)?, end.get(&cpu)?);
            let add = |record: CounterRecord, (name, column)| {
                record.with(name, column_rise(SOFTNET, column, [rows].into_iter()))
            };
            Some(SOFTNET_COLUMNS.into_iter().fold(shares(&ticks).with("name", cpu), add))
        };
        let mut cpus = Vec::from_iter(self.cpu_ticks()?.into_iter().filter_map(describe));
        cpus.sort_by_key(|cpu| std::cmp::Reverse(cpu.number("processed")));
        Ok(cpus)
    }

    /// /proc/vmstat less its levels, with `allocstall` summed over the zones.
    fn vm(&self) -> CounterTable {
        self.rises(VMSTAT, |files| {
            let mut counters = files.pairs(VMSTAT)?;
            counters.retain(|name, _| !name.starts_with("nr_"));
            let stalls = total(
                counters.iter().filter(|(name, _)| name.starts_with("allocstall")).map(|(_, count)| *count),
            );
            counters.insert("allocstall", stalls);
            Ok(counters)
        })
    }

    /// /proc/meminfo at the end, in bytes.
    fn memory(&self) -> CounterTable {
        let (kibibytes, mut memory) = (self.end.pairs(MEMINFO)?, CounterRecord::from_source(MEMINFO));
        let sizes = kibibytes.iter().filter(|(name, _)| !name.starts_with("HugePages_"));
        memory.fields.extend(sizes.map(|(name, size)| ((*name).into(), size.saturating_mul(1024).into())));
        // No file gives the size of a page, but two count the same memory in different units.
        let pages = self.end.pairs(VMSTAT).ok().and_then(|vm| vm.get("nr_mapped").copied());
        if let (Some(mapped @ 1..), Some(pages @ 1..)) = (memory.number("Mapped"), pages) {
            memory = memory.with("page_size", (mapped as f64 / pages as f64).log2().round().exp2() as u64);
        }
        let swaps = self.end.lines(SWAPS).unwrap_or_default();
        Ok(memory.with("swaps_to_zram", swaps.iter().any(|line| line.starts_with("/dev/zram"))))
    }
}

/// Each of `CPU_TIMES` as a share of their sum, and `busy` for all in which the CPU worked.
fn shares(ticks: &[u64]) -> CounterRecord {
    let all = total(ticks.iter().copied()).max(1) as f64;
    let shares = || CPU_TIMES.into_iter().zip(ticks).map(|(name, ticks)| (name, *ticks as f64 / all));
    let busy: f64 = shares()
        .filter(|(name, _)| !["idle", "iowait", "steal"].contains(name))
        .map(|(_, share)| share)
        .sum();
    shares()
        .fold(CounterRecord::from_source(STAT), |record, (name, share)| record.with(name, share))
        .with("busy", busy)
}
