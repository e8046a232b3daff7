//! The counters in /proc, subtracted.

use std::collections::{BTreeMap, HashMap};

use minijinja::Value;

use crate::analysis::symptoms::record::{CounterRecord, Gap, rise};

const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const STAT: &str = "/proc/stat";
const VMSTAT: &str = "/proc/vmstat";
const MEMINFO: &str = "/proc/meminfo";
const SWAPS: &str = "/proc/swaps";
const DEVICES: &str = "/proc/net/dev";
const SNMP: &str = "/proc/net/snmp";
const SNMP6: &str = "/proc/net/snmp6";
const NETSTAT: &str = "/proc/net/netstat";
const SOCKSTAT: &str = "/proc/net/sockstat";
const SOFTNET: &str = "/proc/net/softnet_stat";
const CONNTRACK: &str = "/proc/net/stat/nf_conntrack";
const ARP: &str = "/proc/net/stat/arp_cache";
const NDISC: &str = "/proc/net/stat/ndisc_cache";

pub const PATHS: &[&str] = &[
    BOOT_ID, STAT, VMSTAT, MEMINFO, SWAPS, DEVICES, SNMP, SNMP6, NETSTAT, SOCKSTAT, SOFTNET, CONNTRACK, ARP,
    NDISC,
];

/// The files that a kernel or a network namespace may lack. Without any other, the host is hiding it.
const OPTIONAL: &[&str] = &[SWAPS, SNMP6, SOFTNET, CONNTRACK, ARP, NDISC];

/// net/core/net-procfs.c. The column of the CPU's number is there from Linux 5.10.
const SOFTNET_COLUMNS: [(&str, usize); 4] =
    [("processed", 0), ("dropped", 1), ("time_squeeze", 2), ("received_rps", 9)];
const SOFTNET_CPU: usize = 12;

/// The first columns of /proc/stat. Those after them are counted in these already.
const CPU_TIMES: [&str; 8] = ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"];

/// USER_HZ
const TICKS_A_SECOND: f64 = 100.0;

type Numbers<'t> = BTreeMap<&'t str, u64>;
type Table = Result<CounterRecord, Gap>;

/// What grep printed of the files at one edge.
struct Grepped<'t>(HashMap<&'t str, Vec<&'t str>>);

impl<'t> Grepped<'t> {
    fn new(text: &'t str) -> Self {
        let mut files = HashMap::<_, Vec<_>>::new();
        for (path, line) in text.lines().filter_map(|line| line.split_once(':')) {
            files.entry(path).or_default().push(line);
        }
        Self(files)
    }

    fn lines(&self, path: &str) -> Result<&[&'t str], Gap> {
        self.0.get(path).map(Vec::as_slice).ok_or_else(|| {
            let mut errors = self.0.get("grep").into_iter().flatten();
            match errors.find_map(|error| error.trim().strip_prefix(path)?.strip_prefix(": ")) {
                Some("No such file or directory") if OPTIONAL.contains(&path) => {
                    Gap::Absent(format!("there is no {path}"))
                }
                why => Gap::Unread(format!("cannot read {path}: {}", why.unwrap_or("it is empty"))),
            }
        })
    }

    /// A file of lines `NAME VALUE`.
    fn pairs(&self, path: &str) -> Result<Numbers<'t>, Gap> {
        let pair = |line: &&'t str| {
            let mut words = line.split_whitespace();
            Some((words.next()?.trim_end_matches(':'), words.next()?.parse().ok()?))
        };
        Ok(self.lines(path)?.iter().filter_map(pair).collect())
    }

    /// The words of each line that starts with `label`.
    fn labelled(&self, path: &str, label: &str) -> Result<Vec<Vec<&'t str>>, Gap> {
        let lines = self.lines(path)?.iter().filter_map(|line| line.strip_prefix(label)?.strip_prefix(':'));
        Ok(lines.map(|line| line.split_whitespace().collect()).collect())
    }

    /// A line of names and a line of values, as in /proc/net/snmp.
    fn mib(&self, path: &str, label: &str) -> Result<Numbers<'t>, Gap> {
        match &self.labelled(path, label)?[..] {
            [names, values] if names.len() == values.len() => Ok(names
                .iter()
                .zip(values)
                .filter_map(|(name, value)| Some((*name, value.parse().ok()?)))
                .collect()),
            _ => Err(Gap::Unread(format!("{path} has no {label} counters"))),
        }
    }

    /// Rows of hexadecimal numbers, after `headings` lines.
    fn hex_rows(&self, path: &str, headings: usize) -> Result<Vec<Vec<u64>>, Gap> {
        let row =
            |line: &&str| line.split_whitespace().map(|word| u64::from_str_radix(word, 16).ok()).collect();
        let rows: Option<Vec<Vec<u64>>> = self.lines(path)?.iter().skip(headings).map(row).collect();
        rows.filter(|rows| !rows.is_empty())
            .ok_or_else(|| Gap::Unread(format!("{path} is not a table of numbers")))
    }

    /// Each online CPU's times, by its number.
    fn cpu_times(&self) -> Result<BTreeMap<u64, Vec<u64>>, Gap> {
        let cpu = |line: &&str| {
            let (number, times) = line.strip_prefix("cpu")?.split_once(' ')?;
            let times: Vec<u64> = times.split_whitespace().map_while(|word| word.parse().ok()).collect();
            Some((number.parse().ok()?, times.get(..CPU_TIMES.len())?.to_vec()))
        };
        Ok(self.lines(STAT)?.iter().filter_map(cpu).collect())
    }

    /// Each online CPU's row of softnet_stat, by its number.
    fn softnet(&self) -> Result<BTreeMap<u64, Vec<u64>>, Gap> {
        let online = Vec::from_iter(self.cpu_times().unwrap_or_default().into_keys());
        let number = |index: usize, row: &[u64]| {
            row.get(SOFTNET_CPU).or(online.get(index)).map_or(index as u64, |cpu| *cpu)
        };
        Ok(self
            .hex_rows(SOFTNET, 0)?
            .into_iter()
            .enumerate()
            .map(|(index, row)| (number(index, &row), row))
            .collect())
    }

    /// The packets that each interface has received and sent.
    fn packets(&self) -> Result<Numbers<'t>, Gap> {
        let device = |line: &&'t str| {
            let (name, numbers) = line.split_once(':')?;
            let numbers: Vec<u64> = numbers.split_whitespace().map_while(|word| word.parse().ok()).collect();
            Some((name.trim(), numbers.get(1)?.saturating_add(*numbers.get(9)?)))
        };
        Ok(self.lines(DEVICES)?.iter().filter_map(device).collect())
    }
}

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
            ("conntrack", self.per_cpu_table(CONNTRACK)),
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

    fn rises(&self, path: &str, read: impl Fn(&Grepped<'t>) -> Result<Numbers<'t>, Gap>) -> Table {
        let (start, end) = (read(&self.start)?, read(&self.end)?);
        let field = |(name, end): (&str, u64)| Some((name.to_owned(), rise(name, *start.get(name)?, end)));
        Ok(CounterRecord {
            fields: end.into_iter().filter_map(field).collect(),
            ..CounterRecord::from_source(path)
        })
    }

    /// A protocol's counters, with IPv6's added to those in `shared`.
    fn with_ipv6(&self, label: &str, shared: &[&str]) -> Table {
        self.rises(SNMP, |files| {
            let (mut counters, ipv6) = (files.mib(SNMP, label)?, files.pairs(SNMP6).unwrap_or_default());
            for (name, count) in counters.iter_mut().filter(|(name, _)| shared.contains(name)) {
                *count = count
                    .saturating_add(ipv6.get(format!("{label}6{name}").as_str()).map_or(0, |more| *more));
            }
            Ok(counters)
        })
    }

    fn tcp(&self) -> Table {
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
    fn sockstat(&self) -> Table {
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
    fn per_cpu_table(&self, path: &str) -> Table {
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

    fn neighbour_tables(&self) -> Result<Vec<CounterRecord>, Gap> {
        let mut tables = vec![self.per_cpu_table(ARP)?.with("name", "ipv4")];
        match self.per_cpu_table(NDISC) {
            Err(Gap::Absent(_)) => {}
            table => tables.push(table?.with("name", "ipv6")),
        }
        Ok(tables)
    }

    /// Summed over the CPUs that were online at both edges.
    fn softnet(&self) -> Table {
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
    pub fn cpu(&self) -> Table {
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
    fn vm(&self) -> Table {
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
    fn memory(&self) -> Table {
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
