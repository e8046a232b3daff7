//! Tells before a write whether the kernel would refuse it, or whether it would do harm. Sources are paths in
//! Linux 6.12.

use super::paths::beside;
use super::table::{self, ValueCheck};
use super::{
    actions, blends, choices, cpufreq, limits, memory, pairs, process_limits, readout, sched_features,
};
use crate::base::kernel_value::integers;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{HostState, Resolved};
use crate::script::probe::Snapshot;

/// The other files that the checks of this pattern read.
pub fn files_read(pattern: &str) -> Vec<String> {
    let own = match table::row(pattern).check {
        Some(ValueCheck::Governor | ValueCheck::EnergyPreference) => {
            ["scaling_available_governors", "scaling_driver"].map(|name| beside(pattern, name)).into()
        }
        Some(ValueCheck::Smt) => vec![beside(pattern, "active")],
        Some(ValueCheck::Scheduler | ValueCheck::IndirectMtu) | None => vec![],
    };
    [
        own,
        blends::files_read(pattern),
        limits::files_read(pattern),
        memory::files_read(pattern),
        Vec::from_iter(pairs::partner(pattern)),
        process_limits::files_read(pattern),
    ]
    .concat()
}

/// One path for all the spellings of a value on this host.
pub fn identity(path: &str, snapshot: &Snapshot) -> String {
    let sized = |other: &str| {
        let size = memory::default_page_size_kb(snapshot)?;
        Some(other.replace("{size}", &size.to_string()))
    };
    table::row(path).same_as.and_then(sized).unwrap_or_else(|| table::canonical(path).into())
}

/// Adds the file's refusal and notes to `resolved`.
pub fn run(path: &str, resolved: &mut Resolved, host: &HostState) {
    let now = resolved.live_text().unwrap_or_default().to_owned();
    if let Some(action) = actions::at(path, host) {
        resolved.refusal = Some(action);
    } else if host.snapshot.names.contains(path) {
        resolved.refusal = Some(not_writable(path, "is a directory"));
    }
    resolved.refuse(word_for_number(path, &resolved.target, &now));
    match table::row(path).check {
        Some(ValueCheck::Governor) => {
            resolved.notes.extend(cpufreq::powersave_note(path, &resolved.target, host.snapshot));
        }
        // Such a kernel cannot switch SMT, which does not tell whether the machine has it. kernel/cpu.c
        Some(ValueCheck::Smt) if (now.as_str(), resolved.target.as_str()) == ("notimplemented", "off") => {
            resolved.live_is_right = host.snapshot.value(&beside(path, "active")) == Some("0");
        }
        _ => {}
    }
    if resolved.live_is_right {
        return;
    }
    resolved.refuse(unwritable(sched_features::file_of(path), host));
    resolved.refuse(readout::cannot_go_back(&now));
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
        Some(
            ValueCheck::Smt | ValueCheck::Scheduler | ValueCheck::Governor | ValueCheck::EnergyPreference,
        )
        | None => {}
    }
    choices::check(path, resolved, host);
    resolved
        .refuse(not_numbers(path, &now, &resolved.target).map(|why| ReasonCode::InvalidValue.because(why)));
    limits::check(path, resolved, host.snapshot);
    memory::check(path, resolved, host.snapshot);
    resolved.refuse(process_limits::refusal(path, &resolved.target, host.snapshot));
}

fn not_writable(path: &str, fault: &'static str) -> Refusal {
    ReasonCode::NotWritable.because(format!("{path} {fault}")).caused_by(fault)
}

pub fn unwritable(path: &str, host: &HostState) -> Option<Refusal> {
    if host.snapshot.read_only.contains(path) {
        Some(not_writable(path, "is read-only"))
    } else if host.snapshot.refused.contains(path) && host.was_read_as_root() {
        Some(not_writable(path, "is on a read-only mount, as in a container"))
    } else {
        None
    }
}

pub fn word_for_number(path: &str, wanted: &str, now: &str) -> Option<Refusal> {
    let number = table::syntax(path).number_for_word(wanted, now)?;
    Some(ReasonCode::InvalidValue.because(format!("it takes a whole number: write {number}, not {wanted}")))
}

fn not_numbers(path: &str, now: &str, target: &str) -> Option<String> {
    let count = integers(now).filter(|_| table::syntax(path) == ValueSyntax::Numbers)?.len();
    match count {
        _ if integers(target).is_some_and(|numbers| numbers.len() <= count) => None,
        1 => Some("it takes a whole number".into()),
        _ => Some(format!("it takes {count} numbers")),
    }
}
