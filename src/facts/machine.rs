//! IBM Z machine types and POWER processors.

use super::cpu::{self, CpuInfo};
use super::field;
use crate::script::probe::{Query, Snapshot};

pub const SYSINFO: &str = "/proc/sysinfo";

/// An IBM Z machine or a POWER processor, and the ids by which a host names it.
pub struct MachineModel {
    /// IBM Z: the machine types. POWER: the upper halves of the processor version register.
    ids: &'static [&'static str],
    pub name: &'static str,
    pub generation: u32,
}

const fn row(ids: &'static [&'static str], name: &'static str, generation: u32) -> MachineModel {
    MachineModel { ids, name, generation }
}

/// The IBM Z machines. Their type numbers do not rise with the generations. The second type of each is the
/// smaller model.
const Z: &[MachineModel] = &[
    row(&["2097", "2098"], "z10", 10),   // s390-tools, include/lib/util_arch.h
    row(&["2817", "2818"], "z196", 11),  // Linux, arch/s390/kernel/processor.c
    row(&["2827", "2828"], "zEC12", 12), // Linux, arch/s390/kernel/processor.c
    row(&["2964", "2965"], "z13", 13),   // Linux, arch/s390/kernel/processor.c
    row(&["3906", "3907"], "z14", 14),   // Linux, arch/s390/kernel/processor.c
    row(&["8561", "8562"], "z15", 15),   // Linux, arch/s390/kernel/processor.c
    row(&["3931", "3932"], "z16", 16),   // Linux, arch/s390/kernel/processor.c
    row(&["9175", "9176"], "z17", 17),   // s390-tools, include/lib/util_arch.h
];

/// The POWER processors. The names on the right are `PVR_*` constants in Linux's
/// arch/powerpc/include/asm/reg.h.
const POWER: &[MachineModel] = &[
    row(&["003f", "004a"], "POWER7", 7),         // POWER7, POWER7p
    row(&["004b", "004c", "004d"], "POWER8", 8), // POWER8E, POWER8NVL, POWER8
    row(&["004e"], "POWER9", 9),                 // POWER9
    row(&["0080"], "POWER10", 10),               // POWER10
    row(&["0082"], "POWER11", 11),               // POWER11
];

pub fn queries() -> Vec<Query> {
    vec![Query::read(SYSINFO), cpu::query()]
}

pub fn z(snapshot: &Snapshot) -> Option<&'static MachineModel> {
    let id = field(snapshot.value(SYSINFO)?, "Type")?;
    Z.iter().find(|machine| machine.ids.contains(&id))
}

/// Identifies a POWER processor by its version register. The `cpu` line would give only the compatibility
/// mode.
pub fn power(cpuinfo: CpuInfo) -> Option<&'static MachineModel> {
    let id = cpuinfo.field("revision")?.split_once("(pvr ")?.1.get(..4)?;
    POWER.iter().find(|machine| machine.ids.contains(&id))
}
