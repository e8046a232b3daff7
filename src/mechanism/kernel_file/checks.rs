//! Tells before a write whether the kernel would refuse it, or whether it would do harm. Sources are paths in
//! Linux 6.12.

use super::paths::{beside, node_meminfo, page_size_kb};
use super::table::{self, Cost, ValueCheck};
use crate::base::kernel_value::integers;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::syntax::{self, ValueSyntax};
use crate::mechanism::{DesiredValue, HostState, Resolved};
use crate::script::probe::Snapshot;

const MEMINFO: &str = "/proc/meminfo";
const ROUTES: &str = "/proc/net/ipv6_route";
/// RTF_GATEWAY, RTF_ADDRCONF and RTF_EXPIRES, from include/uapi/linux/ipv6_route.h and route.h.
const LEARNT_OR_ROUTED: u32 = 0x2 | 0x4_0000 | 0x40_0000;

/// The other files that the checks of this pattern read.
pub fn files_read(pattern: &str) -> Vec<String> {
    let row = table::row(pattern);
    match row.check {
        Some(ValueCheck::EnergyPreference) => vec![beside(pattern, "scaling_available_governors")],
        Some(ValueCheck::HugePages) => [MEMINFO.into()].into_iter().chain(node_meminfo(pattern)).collect(),
        Some(ValueCheck::Forwarding) => vec![ROUTES.into(), accept_ra("*")],
        Some(ValueCheck::Smt | ValueCheck::Governor | ValueCheck::Scheduler | ValueCheck::IndirectMtu) => {
            vec![]
        }
        None => Vec::from_iter(row.same_as.filter(|other| other.contains("{size}")).map(|_| MEMINFO.into())),
    }
}

/// One path for all the spellings of a value on this host.
pub fn identity(path: &str, snapshot: &Snapshot) -> String {
    let sized = |other: &str| {
        let size = meminfo_kb(MEMINFO, "Hugepagesize:", snapshot)?;
        Some(other.replace("{size}", &size.to_string()))
    };
    table::row(path).same_as.and_then(sized).unwrap_or_else(|| table::canonical(path).into())
}

/// Of a list of choices, the first that the file offers. If it offers none, the first, so that the refusal says why.
pub fn choose(path: &str, wanted: &DesiredValue, snapshot: &Snapshot) -> DesiredValue {
    let DesiredValue::FirstOf(choices) = wanted else { return wanted.clone() };
    let offered = offered(path, snapshot).unwrap_or_default();
    let choice = choices.iter().find(|choice| offered.contains(&choice.as_str())).or(choices.first());
    DesiredValue::Exactly(choice.cloned().unwrap_or_default())
}

/// Adds the file's refusal and notes to `resolved`.
pub fn run(path: &str, resolved: &mut Resolved, host: &HostState) {
    let now = resolved.live_text().unwrap_or_default().to_owned();
    if table::row(path).cost == Cost::Action {
        resolved.refusal = Some(not_writable(path, "is an action, not a setting", "a write to "));
    } else if host.snapshot.names.contains(path) {
        resolved.refusal = Some(not_writable(path, "is a directory", ""));
    }
    resolved.refuse(word_for_number(path, &resolved.target, &now));
    if resolved.live_is_right {
        return;
    }
    resolved.refuse(unwritable(path, host));
    if table::is_one_way(path, &now) {
        resolved
            .refuse(ReasonCode::NeedsReboot.because(format!("{now} cannot be taken back before a reboot")));
    }
    match table::row(path).check {
        Some(ValueCheck::Smt) if now.starts_with("not") => {
            resolved.refuse(ReasonCode::Unsupported.because("this machine or its kernel cannot switch SMT"));
        }
        // block/elevator.c, elv_iosched_show
        Some(ValueCheck::Scheduler) if host.snapshot.value(path) == Some("none") => {
            let why = "this device has no scheduler; set that of the disks below it";
            resolved.refuse(ReasonCode::Unsupported.because(why));
        }
        Some(ValueCheck::IndirectMtu) => {
            let why = "it is the MTU of another interface, which cannot be checked by this path; use `link`";
            resolved.refuse(ReasonCode::Unsafe.because(why));
        }
        Some(ValueCheck::HugePages) => check_huge_pages(resolved, host.snapshot),
        Some(ValueCheck::Forwarding) => {
            resolved.notes.extend(ends_advertisements(path, &resolved.target, host.snapshot))
        }
        Some(
            ValueCheck::Smt | ValueCheck::Scheduler | ValueCheck::Governor | ValueCheck::EnergyPreference,
        )
        | None => {}
    }
    let invalid =
        not_a_choice(path, &resolved.target, host.snapshot).or(not_numbers(path, &now, &resolved.target));
    resolved.refuse(invalid.map(|why| ReasonCode::InvalidValue.because(why)));
}

fn not_writable(path: &str, fault: &'static str, lead: &str) -> Refusal {
    ReasonCode::NotWritable.because(format!("{lead}{path} {fault}")).caused_by(fault)
}

pub fn unwritable(path: &str, host: &HostState) -> Option<Refusal> {
    if host.snapshot.read_only.contains(path) {
        Some(not_writable(path, "is read-only", ""))
    } else if host.snapshot.refused.contains(path) && host.was_read_as_root() {
        Some(not_writable(path, "is on a read-only mount, as in a container", ""))
    } else {
        None
    }
}

pub fn word_for_number(path: &str, wanted: &str, now: &str) -> Option<Refusal> {
    let number = table::syntax(path).number_for_word(wanted, now)?;
    Some(ReasonCode::InvalidValue.because(format!("it takes a whole number: write {number}, not {wanted}")))
}

/// The values that a file lists, in itself or in its file of choices.
fn offered<'s>(path: &str, snapshot: &'s Snapshot) -> Option<Vec<&'s str>> {
    let listed = table::row(path).choices.and_then(|name| snapshot.value(&beside(path, name)));
    listed.map(|text| text.split_whitespace().collect()).or_else(|| syntax::choices(snapshot.value(path)?))
}

/// Whether the driver sets frequencies itself. It then lists these two governors, whichever the kernel has.
pub fn picks_frequencies(governor: &str, snapshot: &Snapshot) -> bool {
    offered(governor, snapshot).is_some_and(|offered| offered == ["performance", "powersave"])
}

fn not_a_choice(path: &str, target: &str, snapshot: &Snapshot) -> Option<String> {
    let (row, offered) = (table::row(path), offered(path, snapshot)?);
    let is_taken_unlisted = match row.check {
        Some(ValueCheck::Governor) if picks_frequencies(path, snapshot) => false,
        // amd-pstate lists only `performance` under that governor, and intel_pstate also takes a number.
        Some(ValueCheck::EnergyPreference) => offered == ["performance"] || target.parse::<u8>().is_ok(),
        _ => row.loadable.contains(&target),
    };
    (!offered.contains(&target) && !is_taken_unlisted)
        .then(|| format!("it takes one of: {}", offered.join(", ")))
}

fn not_numbers(path: &str, now: &str, target: &str) -> Option<String> {
    let count = integers(now).filter(|_| table::syntax(path) == ValueSyntax::Numbers)?.len();
    match count {
        _ if integers(target).is_some_and(|numbers| numbers.len() <= count) => None,
        1 => Some("it takes a whole number".into()),
        _ => Some(format!("it takes {count} numbers")),
    }
}

fn meminfo_kb(file: &str, field: &str, snapshot: &Snapshot) -> Option<u64> {
    let mut words = snapshot.value(file)?.split_whitespace();
    words.find(|word| *word == field).and_then(|_| words.next()?.parse().ok())
}

/// The memory that a pool of huge pages has now, and will have.
fn pool_kb(resolved: &Resolved) -> Option<[u64; 2]> {
    let size = page_size_kb(&resolved.id.to_string())?;
    let kb = |pages: &str| Some(size.saturating_mul(integers(pages)?.first().copied()?.try_into().ok()?));
    Some([kb(resolved.live_text()?)?, kb(&resolved.target)?])
}

/// How much more memory a pool of huge pages will take. `None` for any other knob.
pub fn growth_kb(resolved: &Resolved) -> Option<u64> {
    pool_kb(resolved).map(|[now, then]| then.saturating_sub(now))
}

/// Whether the host has less memory available than this. The kernel would take all of it, and leave programs none.
pub fn exceeds_available(needed_kb: u64, snapshot: &Snapshot) -> bool {
    meminfo_kb(MEMINFO, "MemAvailable:", snapshot).is_some_and(|available| available < needed_kb)
}

fn check_huge_pages(resolved: &mut Resolved, snapshot: &Snapshot) {
    let Some([now, then]) = pool_kb(resolved) else {
        let note = "It was not checked against the host's memory: the size of a huge page is not known.";
        return resolved.notes.push(note.into());
    };
    let node = node_meminfo(&resolved.knob.to_string());
    if node.and_then(|file| meminfo_kb(&file, "MemTotal:", snapshot)).is_some_and(|total| total < then) {
        resolved.refuse(ReasonCode::Unsafe.because("that is more memory than the NUMA node has"));
    } else if exceeds_available(then.saturating_sub(now), snapshot) {
        resolved.refuse(ReasonCode::Unsafe.because("that is more memory than the host has available"));
    } else if then > now {
        let note = "The kernel grants only as many as it finds unbroken memory for. If that is fewer, the run is undone.";
        resolved.notes.push(note.into());
    }
}

fn accept_ra(nic: &str) -> String {
    format!("/proc/sys/net/ipv6/conf/{nic}/accept_ra")
}

/// Warns if forwarding would end a NIC's learnt routes, since a router ignores advertisements unless accept_ra is 2.
/// Documentation/networking/ip-sysctl.rst
fn ends_advertisements(path: &str, value: &str, snapshot: &Snapshot) -> Option<String> {
    let scope = path.strip_prefix("/proc/sys/net/ipv6/conf/")?.strip_suffix("/forwarding")?;
    let at_risk = |route: &str| {
        let mut fields = route.split_whitespace().rev();
        let (nic, flags) = (fields.next()?, u32::from_str_radix(fields.next()?, 16).ok()?);
        let affected = value != "0" && [nic, "all"].contains(&scope) && flags & LEARNT_OR_ROUTED != 0;
        (affected && snapshot.value(&accept_ra(nic)) == Some("1")).then(|| nic.to_owned())
    };
    let nic = snapshot.value(ROUTES)?.lines().find_map(at_risk)?;
    Some(format!(
        "With forwarding on, {nic} ignores router advertisements, and what it learnt from them will expire, which \
         can cut SSH long after the change is confirmed. Set net.ipv6.conf.{nic}.accept_ra to 2 first."
    ))
}
