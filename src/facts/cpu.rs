//! The processor, from /proc/cpuinfo.

use super::{FACTS, field};
use crate::script::probe::{Query, Snapshot};

/// `vendor_id`, from `c_ident` in Linux's arch/x86/kernel/cpu/.
const X86_VENDORS: &[(&str, &str)] = &[
    ("GenuineIntel", "intel"),
    ("AuthenticAMD", "amd"),
    ("HygonGenuine", "hygon"),
    ("CentaurHauls", "centaur"),
    ("Shanghai", "zhaoxin"),
];

/// `CPU implementer`, from `ARM_CPU_IMP_*` in Linux's arch/arm64/include/asm/cputype.h.
const ARM_VENDORS: &[(&str, &str)] = &[
    ("0x41", "arm"),
    ("0x42", "broadcom"),
    ("0x43", "cavium"),
    ("0x46", "fujitsu"),
    ("0x48", "hisilicon"),
    ("0x4e", "nvidia"),
    ("0x50", "apm"),
    ("0x51", "qualcomm"),
    ("0x61", "apple"),
    ("0x6d", "microsoft"),
    ("0xc0", "ampere"),
];

pub fn query() -> Query {
    Query::Call(FACTS.call_bare("kt_facts_cpuinfo"))
}

pub fn text_query() -> Query {
    Query::Call(FACTS.call_bare("kt_facts_cpuinfo_text"))
}

/// A snapshot from 0.1.0 has only the lines that the other facts need.
pub fn text(snapshot: &Snapshot) -> Option<String> {
    snapshot.success("cpuinfo text").or_else(|| snapshot.success("cpuinfo")).map(Into::into)
}

/// The text of /proc/cpuinfo, or the part of it that the probe keeps.
#[derive(Clone, Copy)]
pub struct CpuInfo<'a>(&'a str);

impl<'a> CpuInfo<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self(snapshot.value("/proc/cpuinfo").or_else(|| snapshot.success("cpuinfo")).unwrap_or_default())
    }

    pub fn field(self, name: &str) -> Option<&'a str> {
        field(self.0, name)
    }

    pub fn vendor(self, arch: &str) -> Option<&'static str> {
        if arch.starts_with("s390") || arch.starts_with("ppc64") {
            return Some("ibm");
        }
        let id = self.field("vendor_id").or_else(|| self.field("CPU implementer"))?;
        let known = X86_VENDORS.iter().chain(ARM_VENDORS).find(|(known, _)| *known == id);
        Some(known.map_or("other", |(_, name)| name))
    }

    pub fn family(self) -> Option<u32> {
        self.field("cpu family")?.parse().ok()
    }

    pub fn model(self) -> Option<u32> {
        match self.field("CPU part") {
            Some(part) => u32::from_str_radix(part.strip_prefix("0x")?, 16).ok(),
            None => self.family().and(self.field("model")?.parse().ok()),
        }
    }

    pub fn flags(self) -> Option<impl Iterator<Item = &'a str>> {
        self.field("flags").or_else(|| self.field("Features")).map(str::split_whitespace)
    }
}
