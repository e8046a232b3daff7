//! The kernel, the distribution and the size of a host.

use super::{FACTS, field};
use crate::script::probe::{Query, Snapshot};

pub const CPUS: &str = "/sys/devices/system/cpu/present";
pub const MEMORY: &str = "/proc/meminfo";
pub const IRQBALANCE: &str = "/etc/systemd/system/multi-user.target.wants/irqbalance.service";
pub const NODES: &str = "/sys/devices/system/node/online";
pub const SOC_ID: &str = "/sys/devices/soc*/soc_id";
const ARCH: &str = "/proc/sys/kernel/arch";
const RELEASE: &str = "/proc/sys/kernel/osrelease";
/// The paths of os-release. Only the first that exists counts: os-release(5).
const OS_RELEASE: [&str; 2] = ["/etc/os-release", "/usr/lib/os-release"];

pub fn identity_queries() -> Vec<Query> {
    let reads = [ARCH, RELEASE].into_iter().chain(OS_RELEASE).map(Query::read);
    reads.chain([Query::Call(FACTS.call_bare("kt_facts_arch"))]).collect()
}

pub fn arch(snapshot: &Snapshot) -> Option<String> {
    snapshot.value(ARCH).or_else(|| snapshot.success("uname -m")).map(Into::into)
}

pub fn kernel(snapshot: &Snapshot) -> Option<String> {
    snapshot.value(RELEASE).map(Into::into)
}

pub fn os_release(snapshot: &Snapshot, key: &str) -> Option<String> {
    let text = OS_RELEASE.iter().find_map(|path| snapshot.value(path))?.trim_start_matches('\u{feff}');
    let value = text.lines().rev().find_map(|line| line.trim().strip_prefix(key)?.strip_prefix('='))?;
    shlex::split(value).map(|words| words.join(" ")).filter(|value| !value.is_empty())
}

/// The id of the system on a chip. Prefers the standard `jep106:` id, as a vendor's driver may register a
/// second one of its own.
pub fn soc_id(snapshot: &Snapshot) -> Option<String> {
    let ids = snapshot.seen(SOC_ID).into_iter().filter_map(|path| snapshot.value(path));
    ids.min_by_key(|id| !id.starts_with("jep106:")).map(Into::into)
}

pub fn memory_bytes(snapshot: &Snapshot) -> Option<u64> {
    bytes(field(snapshot.value(MEMORY)?, "MemTotal")?)
}

/// A size as /proc/meminfo gives it.
pub fn bytes(size: &str) -> Option<u64> {
    size.strip_suffix("kB")?.trim().parse::<u64>().ok()?.checked_mul(1024)
}

/// How many members a list such as `0-3,8` has.
pub fn count_list(list: &str) -> Option<u32> {
    list.split(',').try_fold(0u32, |count, range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let span = last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?;
        count.checked_add(span)?.checked_add(1)
    })
}
