//! Reads a profile's script, which is never run, for calls of TuneD's own functions. Its file `functions` has them.

use std::path::Path;

use serde_json::json;

use super::{Converted, Converter, always};
use crate::tuned::TunedOption;

pub const NOT_RUN: &str = "kerntune runs no script; read it for settings to add";

/// The lines that every script has around its functions.
const FRAME: [&str; 4] = [". /usr/lib/tuned/functions", "process $@", "process \"$@\"", "{"];

pub fn convert(converter: &mut Converter, setting: &TunedOption, changes: &mut Vec<String>) -> Converted {
    let directory = Path::new(&*setting.origin.file).parent().unwrap_or(Path::new(""));
    let named = converter.profile.variables.expand(&setting.text)?;
    // `${i:PROFILE_DIR}` has put the directory in front already, and it may be relative.
    let path = if Path::new(&named).starts_with(directory) { named.into() } else { directory.join(named) };
    let script = (converter.profile.read)(&path).ok().flatten().ok_or(NOT_RUN)?;
    let (mut items, mut others, mut depth) = (vec![], vec![], 0_usize);
    let isolates = converter.isolation().is_some();
    for (number, line) in lines_of_start(&script.text).ok_or(NOT_RUN)? {
        match line.split([' ', '\t', ';']).next().unwrap_or_default() {
            "if" | "for" | "while" | "until" | "case" if !line.contains("DRACUT_") => {
                depth += 1;
                others.push(number);
            }
            "fi" | "done" | "esac" => depth = depth.saturating_sub(1),
            "then" | "else" | "do" => {}
            "return" if depth == 0 => break,
            // cpu-partitioning copies its isolation into an initrd.
            _ if isolates && (line.contains("DRACUT_") || line.contains("${TUNED_tmpdir}")) => {
                depth += usize::from(line.starts_with("if "));
            }
            _ if depth == 0 && line == "setup_kvm_mod_low_latency" => {
                let kvm = json!({ "kvmclock_periodic_sync": 0, "nx_huge_pages": 0 });
                items.push(always(json!({ "modules": { "kvm": kvm, "kvm_intel": { "ple_gap": 0 } } })));
                changes.push(
                    "its KVM options are under `modules`. `nx_huge_pages: 0` turns off the mitigation of iTLB \
                     multihit, as TuneD does"
                        .into(),
                );
            }
            _ if depth == 0 && line == "disable_ksm" => {
                items.push(always(json!({ "sysfs": { "/sys/kernel/mm/ksm/run": 0 } })));
                changes.push(
                    "KSM is stopped through sysfs. TuneD also masks ksm.service and ksmtuned.service until it is \
                     stopped: mask them where a host has them"
                        .into(),
                );
            }
            _ => others.push(number),
        }
    }
    if !others.is_empty() {
        let numbers = Vec::from_iter(others.iter().map(usize::to_string)).join(", ");
        let what = format!("line{} {numbers} of the script", if others.len() > 1 { "s" } else { "" });
        converter.leave_out(&what, setting, NOT_RUN);
    }
    Ok(items)
}

/// The numbered commands that run when the profile starts: those outside any function, and then those of `start`.
fn lines_of_start(script: &str) -> Option<Vec<(usize, &str)>> {
    let (mut outside, mut start, mut function) = (vec![], None::<Vec<_>>, None);
    for (number, whole) in (1..).zip(script.lines()) {
        let line = whole.trim();
        let header = line.trim_end_matches(['{', ' ']).strip_suffix("()").filter(|_| function.is_none());
        if let Some(name) = header.map(|name| name.trim_start_matches("function ").trim()) {
            function = Some(name);
            start = (name == "start").then(Vec::new).or(start);
        } else if whole.trim_end() == "}" {
            function = None;
        } else if !(line.is_empty() || line.starts_with('#') || FRAME.contains(&line)) {
            match (function, &mut start) {
                (None, _) => outside.push((number, line)),
                (Some("start"), Some(start)) => start.push((number, line)),
                _ => {}
            }
        }
    }
    Some([outside, start?].concat())
}
