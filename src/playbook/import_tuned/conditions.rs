//! The `when` that holds on just the hosts where TuneD would do something.

use serde_json::Value;

use crate::mechanism::kernel_file::{sysctl_key, sysctl_path, table};
use crate::playbook::imported::quoted;
use crate::tuned::{HostQuestion, TunedVariables, Unit};

/// TuneD leaves THP alone if the command line sets it. plugin_vm.py, _set_transparent_hugepages
pub const NO_THP_PARAMETER: &str = "facts.boot_thp is none";

/// The playbook's variable for the sysctls that it leaves to a host's own files.
pub const LEFT_TO_HOST: &str = "sysctls_left_to_the_host";

pub fn of_answer(question: &HostQuestion, answer: bool) -> String {
    let not = |is_negated| if is_negated { "not " } else { "" };
    match question {
        HostQuestion::IsGuest => format!("facts.virt is {}none", not(answer)),
        HostQuestion::CpuinfoMatches(pattern) => {
            let flags = if pattern.contains(['^', '$']) { ", multiline=true" } else { "" };
            format!("facts.cpuinfo is {}search({}{flags})", not(!answer), quoted(pattern))
        }
    }
}

/// Holds unless the host's files set the key, by this name or by another, or set a key that zeroes it.
pub fn host_does_not_set(key: &str) -> Vec<String> {
    let path = sysctl_path(&sysctl_key(key));
    let others = table::other_names(&path).chain(table::row(&path).zeroes);
    let keys = [&*path]
        .into_iter()
        .chain(others.map(|other| other as &str))
        .filter_map(|it| it.strip_prefix("/proc/sys/"));
    keys.map(|path| format!("{} not in {LEFT_TO_HOST}", quoted(&sysctl_key(path)))).collect()
}

pub fn of_section(unit: &Unit, variables: &TunedVariables) -> Result<Vec<String>, String> {
    let pattern = |key| unit.control(key).map(|option| variables.expand(&option.text)).transpose();
    let mut conditions = Vec::from_iter(pattern("uname_regex")?.as_deref().map(of_uname).transpose()?);
    if let Some(pattern) = pattern("cpuinfo_regex")? {
        let why = "its section's `cpuinfo_regex` needs Python, or tells one processor from the next";
        conditions.push(of_answer(&HostQuestion::cpuinfo_matches(&pattern).ok_or(why)?, true));
    }
    Ok(conditions)
}

/// TuneD searches all of uname's output, which ends with the architecture. Only a regex of architectures can be
/// converted.
fn of_uname(pattern: &str) -> Result<String, String> {
    const ARCHES: [&str; 9] =
        ["x86_64", "i686", "aarch64", "armv7l", "ppc64", "ppc64le", "s390x", "riscv64", "loongarch64"];
    let bare = pattern.replace(".*", "").replace(r"\b", "").replace(['(', ')', '$'], "");
    let names_arches =
        bare.split('|').all(|name| ARCHES.contains(&name) || ["s390", "ppc", "x86"].contains(&name));
    match regex::Regex::new(pattern) {
        Ok(regex) if names_arches => {
            let arches = Value::from_iter(ARCHES.into_iter().filter(|arch| regex.is_match(arch)));
            Ok(format!("facts.arch in {arches}"))
        }
        _ => Err("its section's `uname_regex` tests more than the architecture".into()),
    }
}
