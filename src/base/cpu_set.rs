//! Sets of CPUs, as lists and as masks.

use std::collections::BTreeSet;
use std::fmt;

use super::kernel_value::ranges;

/// A set of CPU numbers. It prints as the kernel's lists do, and as `none` if it is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuSet(pub BTreeSet<u16>);

impl CpuSet {
    /// The largest NR_CPUS of any architecture.
    const LIMIT: u16 = 8192;

    /// `0-3,8`, or `none`.
    pub fn from_list(text: &str) -> Option<Self> {
        if text.trim() == "none" {
            return Some(Self::default());
        }
        let ranges = ranges(text).filter(|ranges| ranges.iter().all(|&(_, last)| last < Self::LIMIT))?;
        Some(Self(ranges.into_iter().flat_map(|(first, last)| first..=last).collect()))
    }

    /// A list as a person typed it. `00000010` is a mask, and would be read as CPU 10.
    pub fn from_typed_list(text: &str) -> Option<Self> {
        let is_mask =
            text.split(',').any(|part| part.starts_with('0') && part[1..].starts_with(char::is_numeric));
        Self::from_list(text).filter(|_| !is_mask)
    }

    /// `01,000000f0`
    pub fn from_mask(text: &str) -> Option<Self> {
        let mut cpus = BTreeSet::new();
        for (group, start) in
            text.trim().trim_start_matches("0x").rsplit(',').zip((0..Self::LIMIT).step_by(32))
        {
            let bits = u32::from_str_radix(group, 16).ok()?;
            cpus.extend((0..32).filter(|bit| bits >> bit & 1 == 1).map(|bit| start + bit));
        }
        Some(Self(cpus))
    }

    pub fn mask(&self) -> String {
        let mut groups = vec![0_u32; self.0.last().map_or(1, |last| usize::from(last / 32) + 1)];
        for cpu in &self.0 {
            groups[usize::from(cpu / 32)] |= 1 << (cpu % 32);
        }
        groups.iter().rev().map(|bits| format!("{bits:08x}")).collect::<Vec<_>>().join(",")
    }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cpus: Vec<_> = self.0.iter().collect();
        let range = |run: &[&u16]| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        };
        let ranges: Vec<_> = cpus.chunk_by(|a, b| **b - **a == 1).map(range).collect();
        if ranges.is_empty() { f.write_str("none") } else { f.write_str(&ranges.join(",")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_masks_convert_both_ways() {
        for (list, mask) in
            [("none", "00000000"), ("0,4-7", "000000f1"), ("31-32,64", "00000001,00000001,80000000")]
        {
            assert_eq!(CpuSet::from_list(list).unwrap().mask(), mask);
            assert_eq!(CpuSet::from_mask(mask).unwrap().to_string(), list);
        }
        for bad in ["", "3-1", "1,,2", "0-9000", "ff", "-1"] {
            assert_eq!(CpuSet::from_list(bad), None, "{bad}");
        }
    }
}
