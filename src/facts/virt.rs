//! What a host runs in, and whether it can run guests of its own.

use super::cpu::{self, CpuInfo};
use super::field;
use super::machine::SYSINFO;
use crate::boot::CONTAINER_SIGNS;
use crate::script::probe::{Query, Snapshot};

pub const CONTAINER: &str = "container";

const DMI: [&str; 2] = ["/sys/class/dmi/id/product_name", "/sys/class/dmi/id/sys_vendor"];
pub const CLOCKS: &str = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
const HYPERVISOR_TYPE: &str = "/sys/hypervisor/type";
const XEN_ROLE: &str = "/proc/xen/capabilities";
const TREE_HYPERVISOR: &str = "/proc/device-tree/hypervisor/compatible";
const TREE_BOARD: &str = "/proc/device-tree/compatible";
const KVM_DEVICE: &str = "/sys/class/misc/kvm";
const KVM_HV: &str = "/sys/module/kvm_hv";

/// How a guest's DMI product name or vendor starts.
const DMI_NAMES: &[(&str, &str)] = &[
    ("KVM", "kvm"),
    ("OpenStack", "kvm"),
    ("KubeVirt", "kvm"),
    ("Amazon EC2", "kvm"),
    ("Google Compute Engine", "kvm"),
    ("VMware", "vmware"),
    ("VirtualBox", "virtualbox"),
    ("Virtual Machine", "hyperv"),
    ("Xen", "xen"),
    ("QEMU", "qemu"),
];

pub fn container_queries() -> impl Iterator<Item = Query> {
    CONTAINER_SIGNS.into_iter().map(Query::list)
}

pub fn is_container(snapshot: &Snapshot) -> bool {
    CONTAINER_SIGNS.iter().any(|path| is_there(snapshot, path))
}

/// Whether the snapshot saw the path. One under a directory that could not be entered does not count.
fn is_there(snapshot: &Snapshot, path: &str) -> bool {
    snapshot.names.contains(path) || snapshot.files.contains_key(path)
}

pub fn kvm_queries() -> Vec<Query> {
    vec![Query::list(KVM_DEVICE), Query::list(KVM_HV)]
}

/// Whether KVM is loaded. /dev/kvm does not tell, as udev makes it before the module loads. On POWER, look
/// for kvm_hv, which runs the guests and loads in a partition only if the firmware allows nesting.
pub fn is_kvm_host(snapshot: &Snapshot, arch: &str) -> Option<bool> {
    let path = if arch.starts_with("ppc64") { KVM_HV } else { KVM_DEVICE };
    let found = snapshot.paths(path).ok()?;
    (found.is_empty() || is_there(snapshot, path)).then_some(!found.is_empty())
}

pub fn queries() -> Vec<Query> {
    let files = [SYSINFO, CLOCKS, HYPERVISOR_TYPE, XEN_ROLE, TREE_HYPERVISOR, TREE_BOARD];
    files.into_iter().chain(DMI).map(Query::read).chain([cpu::query()]).collect()
}

pub fn guest_type(snapshot: &Snapshot, arch: &str, cpuinfo: CpuInfo) -> Option<&'static str> {
    if snapshot.value(HYPERVISOR_TYPE) == Some("xen") {
        // Xen's dom0 drives the real hardware, so it counts as bare metal.
        return (!holds(snapshot, XEN_ROLE, "control_d")).then_some("xen");
    }
    match arch {
        "s390x" | "s390" => z_guest(snapshot.value(SYSINFO)?),
        "ppc64le" | "ppc64" => power_guest(snapshot, cpuinfo),
        "x86_64" | "i686" | "i586" | "i386" => x86_guest(snapshot, cpuinfo),
        _ => by_device_tree(snapshot).or_else(|| by_dmi(snapshot)),
    }
}

fn holds(snapshot: &Snapshot, path: &str, text: &str) -> bool {
    snapshot.value(path).is_some_and(|contents| contents.contains(text))
}

/// What an IBM Z host runs in. `VM00` in /proc/sysinfo is the nearest hypervisor. The manufacturer is QEMU
/// only under emulation.
fn z_guest(sysinfo: &str) -> Option<&'static str> {
    match field(sysinfo, "VM00 Control Program") {
        _ if field(sysinfo, "Manufacturer") == Some("QEMU") => Some("qemu"),
        Some(program) if program.starts_with("z/VM") => Some("zvm"),
        Some(program) if program.starts_with("KVM") => Some("kvm"),
        Some(_) => Some("other"),
        None => field(sysinfo, "LPAR Number").map(|_| "lpar"),
    }
}

/// What a POWER host runs in. The pSeries platform always has a hypervisor; bare metal is PowerNV.
fn power_guest(snapshot: &Snapshot, cpuinfo: CpuInfo) -> Option<&'static str> {
    let is_qemu = cpuinfo.field("model").is_some_and(|model| model.contains("emulated by qemu"));
    let is_partition = cpuinfo.field("platform") == Some("pSeries");
    by_device_tree(snapshot).or(is_qemu.then_some("qemu")).or(is_partition.then_some("powervm"))
}

/// What an x86 host runs in. The kvm-clock source tells KVM from plain QEMU, and finds KVM where there is no
/// DMI.
fn x86_guest(snapshot: &Snapshot, cpuinfo: CpuInfo) -> Option<&'static str> {
    cpuinfo.flags()?.find(|flag| *flag == "hypervisor")?;
    match by_dmi(snapshot) {
        None | Some("qemu") if holds(snapshot, CLOCKS, "kvm-clock") => Some("kvm"),
        None if holds(snapshot, CLOCKS, "hyperv_clocksource") => Some("hyperv"),
        virt => virt.or(Some("other")),
    }
}

fn by_device_tree(snapshot: &Snapshot) -> Option<&'static str> {
    let kvm = holds(snapshot, TREE_HYPERVISOR, "linux,kvm").then_some("kvm");
    kvm.or_else(|| holds(snapshot, TREE_BOARD, "linux,dummy-virt").then_some("qemu"))
}

fn by_dmi(snapshot: &Snapshot) -> Option<&'static str> {
    let mut names = DMI.iter().filter_map(|path| snapshot.value(path));
    // EC2's bare-metal instances have the same DMI vendor as its guests.
    if names.clone().any(|name| name.contains(".metal")) {
        return None;
    }
    names.find_map(|name| DMI_NAMES.iter().find(|(start, _)| name.starts_with(start))).map(|(_, virt)| *virt)
}
