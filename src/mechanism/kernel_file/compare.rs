//! When a kernel file holds what was asked for. The kernel rarely echoes a value as it was written.

use crate::mechanism::want::DesiredValue;

/// `y` reads back as a mask. Linux 6.1, Documentation/admin-guide/mm/multigen_lru.rst
const LRU_GEN: &str = "lru_gen/enabled";

/// The value in a file's text: `always [madvise] never` holds `madvise`.
pub fn current(text: &str) -> String {
    let chosen = text.split_whitespace().find_map(unbracket).filter(|_| choices(text).is_some());
    chosen.map_or_else(|| text.trim().replace('\t', " "), Into::into)
}

/// What a selector file offers. Free text, such as a core_pattern, may hold brackets too.
pub fn choices(text: &str) -> Option<Vec<&str>> {
    let words = text.split_whitespace();
    words.clone().find_map(unbracket)?;
    let choices: Vec<_> = words.map(|word| unbracket(word).unwrap_or(word)).collect();
    let is_name = |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+.:".contains(c));
    choices.iter().all(is_name).then_some(choices)
}

fn unbracket(word: &str) -> Option<&str> {
    word.strip_prefix('[')?.strip_suffix(']')
}

pub fn accepts(path: &str, wanted: &DesiredValue, value: &str) -> bool {
    match wanted {
        DesiredValue::Exactly(wanted) => {
            same(path, wanted, value) || super::hardware::is_smt_off(path, wanted, value)
        }
        DesiredValue::FirstOf(choices) => choices.iter().any(|choice| same(path, choice, value)),
        DesiredValue::Between { .. } => {
            nearest(wanted, value).is_some_and(|nearest| same(path, &nearest, value))
        }
    }
}

/// The value closest to `value` that is as wanted. `None` if bounds do not fit its shape.
pub fn nearest(wanted: &DesiredValue, value: &str) -> Option<String> {
    let (at_least, at_most) = match wanted {
        DesiredValue::Exactly(wanted) => return Some(wanted.clone()),
        DesiredValue::FirstOf(choices) => return choices.first().cloned(),
        DesiredValue::Between { at_least, at_most } => (at_least, at_most),
    };
    let numbers = numbers(value)?;
    if [at_least, at_most].iter().any(|bounds| !bounds.is_empty() && bounds.len() != numbers.len()) {
        return None;
    }
    let clamp = |(index, number): (usize, i128)| {
        let raised = at_least.get(index).map_or(number, |&bound| number.max(bound.into()));
        at_most.get(index).map_or(raised, |&bound| raised.min(bound.into())).to_string()
    };
    Some(numbers.into_iter().enumerate().map(clamp).collect::<Vec<_>>().join(" "))
}

pub fn numbers(text: &str) -> Option<Vec<i128>> {
    text.split_whitespace().map(integer).collect::<Option<Vec<_>>>().filter(|numbers| !numbers.is_empty())
}

fn same(path: &str, wanted: &str, value: &str) -> bool {
    if wanted.split_whitespace().eq(value.split_whitespace()) {
        return true;
    }
    let name = path.rsplit('/').next().unwrap_or(path);
    if ["_cpus", "cpumask", "smp_affinity", "cpu_bitmap"].iter().any(|suffix| name.ends_with(suffix))
        && name != "watchdog_cpumask"
    {
        return mask(wanted).is_some_and(|wanted| Some(wanted) == mask(value));
    }
    if let (Some(wanted), Some(value)) = (numbers(wanted), numbers(value))
        && path.starts_with("/proc/sys/")
    {
        // A sysctl keeps the numbers that a short write leaves out.
        return value.starts_with(&wanted);
    }
    let decimal = wanted.parse::<i128>().ok();
    integer(value).is_some_and(|value| [integer(wanted), decimal].contains(&Some(value)))
        || switch(wanted).is_some_and(|wanted| Some(wanted) == switch(value))
        || ranges(wanted).is_some_and(|wanted| Some(wanted) == ranges(value))
        || (path.ends_with(LRU_GEN)
            && switch_word(wanted).is_some_and(|on| on == (integer(value) != Some(0))))
}

/// What to write instead, if `wanted` is a word like `on` and the file holds a number. They mean the same,
/// but the kernel would refuse the word, at the latest when it boots.
pub fn word_for_number(path: &str, wanted: &str, value: &str) -> Option<String> {
    let takes_words = path.ends_with(LRU_GEN) || super::lore::is_text(path);
    let is_on = switch_word(wanted).filter(|_| integer(value).is_some() && !takes_words)?;
    Some(format!("it takes a whole number: write {}, not {wanted}", u8::from(is_on)))
}

fn switch_word(word: &str) -> Option<bool> {
    switch(word).filter(|_| integer(word).is_none())
}

/// As the kernel parses with base 0.
fn integer(word: &str) -> Option<i128> {
    let (sign, digits) = word.strip_prefix('-').map_or((1, word), |digits| (-1, digits));
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', _, ..] => (8, digits),
        _ => (10, digits),
    };
    u64::from_str_radix(digits, radix).ok().map(|number| sign * i128::from(number))
}

fn switch(word: &str) -> Option<bool> {
    match word.to_ascii_lowercase().as_str() {
        "1" | "y" | "yes" | "on" | "true" => Some(true),
        "0" | "n" | "no" | "off" | "false" => Some(false),
        _ => None,
    }
}

/// A hexadecimal CPU mask, less its commas and padding.
fn mask(text: &str) -> Option<String> {
    let groups = text.trim().trim_start_matches("0x").split(',');
    let digits: String = groups.map(|group| format!("{:0>8}", group.to_ascii_lowercase())).collect();
    digits.bytes().all(|digit| digit.is_ascii_hexdigit()).then(|| digits.trim_start_matches('0').into())
}

/// A list of CPUs or ports: `1,2,3` reads back as `1-3`.
fn ranges(text: &str) -> Option<Vec<(u16, u16)>> {
    let mut written: Vec<(u16, u16)> = vec![];
    for range in text.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        written.push((first.parse().ok()?, last.parse().ok()?));
    }
    written.sort_unstable();
    let mut joined: Vec<(u16, u16)> = vec![];
    for (first, last) in written {
        match joined.last_mut() {
            _ if first > last => return None,
            Some((_, end)) if first <= end.saturating_add(1) => *end = last.max(*end),
            _ => joined.push((first, last)),
        }
    }
    Some(joined)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_compare_as_the_kernel_reads_them() {
        for (path, wanted, read, equal) in [
            ("/proc/sys/net/ipv4/tcp_rmem", "4096 8192 65536", "4096\t8192\t65536\n", true),
            ("/proc/sys/net/ipv4/tcp_rmem", "4096 8192 65536", "4096\t8192\t65537\n", false),
            ("/proc/sys/kernel/printk", "4", "4\t4\t1\t7", true),
            ("/proc/sys/vm/swappiness", "0x10", "16", true),
            ("/proc/sys/vm/swappiness", "0010", "8", true),
            ("/proc/sys/vm/swappiness", "0010", "10", false),
            ("/proc/sys/net/ipv4/ip_local_reserved_ports", "80,81,82,90", "80-82,90", true),
            ("/proc/sys/net/ipv4/ip_local_reserved_ports", "9-65535,0-20,65535", "0-65535", true),
            ("/proc/sys/net/ipv4/ip_local_reserved_ports", "80,82", "80-82", false),
            ("/proc/sys/kernel/watchdog_cpumask", "3-1", "7-5", false),
            ("/proc/sys/kernel/watchdog_cpumask", "0-4294967295", "0-3", false),
            ("/sys/kernel/mm/transparent_hugepage/enabled", "never", "always madvise [never]", true),
            ("/sys/kernel/mm/transparent_hugepage/enabled", "always", "always madvise [never]", false),
            ("/proc/sys/kernel/core_pattern", "|/bin/save [%p]", "|/bin/save [%p]\n", true),
            ("/sys/module/zswap/parameters/enabled", "1", "Y", true),
            ("/sys/module/zswap/parameters/enabled", "off", "Y", false),
            ("/sys/class/net/eth0/queues/rx-0/rps_cpus", "F0", "00000000,000000f0", true),
            ("/sys/class/net/eth0/queues/rx-0/rps_cpus", "1,0", "01,00000000", true),
            ("/sys/class/net/eth0/queues/rx-0/rps_cpus", "10", "0a", false),
            ("/sys/kernel/mm/lru_gen/enabled", "y", "0x0007", true),
            ("/sys/kernel/mm/lru_gen/enabled", "y", "0x0000", false),
            ("/sys/kernel/mm/lru_gen/enabled", "1", "0x0007", false),
        ] {
            assert_eq!(
                accepts(path, &DesiredValue::Exactly(wanted.into()), &current(read)),
                equal,
                "{wanted} {read}"
            );
        }
    }

    #[test]
    fn bounds_move_each_number_no_further_than_needed() {
        let wanted = DesiredValue::Between { at_least: vec![10, 10, 10], at_most: vec![20, 20, 20] };
        assert_eq!(nearest(&wanted, "5 15 25").as_deref(), Some("10 15 20"));
        assert_eq!(nearest(&wanted, "15"), None);
        assert!(accepts("/proc/sys/x", &wanted, "10 15 20"));
        assert!(!accepts("/proc/sys/x", &wanted, "9 15 20"));
    }
}
