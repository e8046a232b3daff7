//! The formats of the counter files in /proc.

use std::collections::{BTreeMap, HashMap};

use crate::analysis::symptoms::record::Gap;

pub const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
pub const STAT: &str = "/proc/stat";
pub const VMSTAT: &str = "/proc/vmstat";
pub const MEMINFO: &str = "/proc/meminfo";
pub const SWAPS: &str = "/proc/swaps";
pub const DEVICES: &str = "/proc/net/dev";
pub const SNMP: &str = "/proc/net/snmp";
pub const SNMP6: &str = "/proc/net/snmp6";
pub const NETSTAT: &str = "/proc/net/netstat";
pub const SOCKSTAT: &str = "/proc/net/sockstat";
pub const SOFTNET: &str = "/proc/net/softnet_stat";
pub const CONNTRACK: &str = "/proc/net/stat/nf_conntrack";
pub const CONNTRACK_COUNT: &str = "/proc/sys/net/netfilter/nf_conntrack_count";
pub const ARP: &str = "/proc/net/stat/arp_cache";
pub const NDISC: &str = "/proc/net/stat/ndisc_cache";

pub const PATHS: &[&str] = &[
    BOOT_ID,
    CONNTRACK_COUNT,
    STAT,
    VMSTAT,
    MEMINFO,
    SWAPS,
    DEVICES,
    SNMP,
    SNMP6,
    NETSTAT,
    SOCKSTAT,
    SOFTNET,
    CONNTRACK,
    ARP,
    NDISC,
];

/// The files that a kernel or a network namespace may lack. Without any other, the host is hiding it.
const OPTIONAL: &[&str] = &[SWAPS, SNMP6, SOFTNET, CONNTRACK, ARP, NDISC];

/// The column of the CPU's number, from Linux 5.10.
const SOFTNET_CPU: usize = 12;

/// The first columns of /proc/stat. Those after them are counted in these already.
pub const CPU_TIMES: [&str; 8] = ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"];

pub type Numbers<'t> = BTreeMap<&'t str, u64>;

/// What grep printed of the files at one edge.
pub struct Grepped<'t>(HashMap<&'t str, Vec<&'t str>>);

impl<'t> Grepped<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut files = HashMap::<_, Vec<_>>::new();
        for (path, line) in text.lines().filter_map(|line| line.split_once(':')) {
            // An error starts with the name that grep was run by.
            files.entry(if path.ends_with("grep") { "grep" } else { path }).or_default().push(line);
        }
        Self(files)
    }

    pub fn lines(&self, path: &str) -> Result<&[&'t str], Gap> {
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
    pub fn pairs(&self, path: &str) -> Result<Numbers<'t>, Gap> {
        let pair = |line: &&'t str| {
            let mut words = line.split_whitespace();
            Some((words.next()?.trim_end_matches(':'), words.next()?.parse().ok()?))
        };
        Ok(self.lines(path)?.iter().filter_map(pair).collect())
    }

    /// The words of each line that starts with `label`.
    pub fn labelled(&self, path: &str, label: &str) -> Result<Vec<Vec<&'t str>>, Gap> {
        let lines = self.lines(path)?.iter().filter_map(|line| line.strip_prefix(label)?.strip_prefix(':'));
        Ok(lines.map(|line| line.split_whitespace().collect()).collect())
    }

    /// A line of names and a line of values, as in /proc/net/snmp.
    pub fn mib(&self, path: &str, label: &str) -> Result<Numbers<'t>, Gap> {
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
    pub fn hex_rows(&self, path: &str, headings: usize) -> Result<Vec<Vec<u64>>, Gap> {
        let row =
            |line: &&str| line.split_whitespace().map(|word| u64::from_str_radix(word, 16).ok()).collect();
        let rows: Option<Vec<Vec<u64>>> = self.lines(path)?.iter().skip(headings).map(row).collect();
        rows.filter(|rows| !rows.is_empty())
            .ok_or_else(|| Gap::Unread(format!("{path} is not a table of numbers")))
    }

    /// Each online CPU's times, by its number.
    pub fn cpu_times(&self) -> Result<BTreeMap<u64, Vec<u64>>, Gap> {
        let cpu = |line: &&str| {
            let (number, times) = line.strip_prefix("cpu")?.split_once(' ')?;
            let times: Vec<u64> = times.split_whitespace().map_while(|word| word.parse().ok()).collect();
            Some((number.parse().ok()?, times.get(..CPU_TIMES.len())?.to_vec()))
        };
        Ok(self.lines(STAT)?.iter().filter_map(cpu).collect())
    }

    /// Each online CPU's row of softnet_stat, by its number.
    pub fn softnet(&self) -> Result<BTreeMap<u64, Vec<u64>>, Gap> {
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
    pub fn packets(&self) -> Result<Numbers<'t>, Gap> {
        let device = |line: &&'t str| {
            let (name, numbers) = line.split_once(':')?;
            let numbers: Vec<u64> = numbers.split_whitespace().map_while(|word| word.parse().ok()).collect();
            Some((name.trim(), numbers.get(1)?.saturating_add(*numbers.get(9)?)))
        };
        Ok(self.lines(DEVICES)?.iter().filter_map(device).collect())
    }
}
