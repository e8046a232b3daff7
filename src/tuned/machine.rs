//! What a profile can ask about the machine that it runs on.

use std::collections::BTreeMap;

use regex::{Regex, RegexBuilder};

use crate::base::cpu_set::CpuSet;

/// The lines of /proc/cpuinfo that tell one x86 processor from the next. arch/x86/kernel/cpu/proc.c
const PER_PROCESSOR: [&str; 4] = ["processor", "physical id", "core id", "apicid"];

/// Each answer is `None` where it is not known, as in an import.
#[derive(Default)]
pub struct TunedMachine {
    pub is_guest: Option<bool>,
    /// On x86, only the first processor.
    pub cpuinfo: Option<String>,
    pub lscpu: Option<String>,
    pub present: Option<CpuSet>,
    pub online: Option<CpuSet>,
    /// The online CPUs of each package.
    pub packages: Option<BTreeMap<u32, CpuSet>>,
}

impl TunedMachine {
    pub fn cpuinfo_matches(&self, pattern: &str) -> Option<bool> {
        let cpuinfo = self.cpuinfo.as_deref()?;
        let may_be_further_on = cpuinfo.contains("apicid") && is_per_processor(pattern);
        search(pattern, cpuinfo).filter(|&is_found| is_found || !may_be_further_on)
    }
}

/// Whether a pattern may match a later processor of an x86 host and not the first.
pub fn is_per_processor(pattern: &str) -> bool {
    PER_PROCESSOR.iter().any(|name| pattern.contains(name))
}

/// An expression as Python reads it with `re.MULTILINE`. `None` for what only Python has, such as look-around.
pub fn python_regex(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).multi_line(true).build().ok()
}

pub fn search(pattern: &str, text: &str) -> Option<bool> {
    Some(python_regex(pattern)?.is_match(text))
}
