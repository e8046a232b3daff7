//! The IOMMU's default mode. It is not in the table of equivalents, because two parameters and several older
//! ones decide it together.
//!
//! Source: `iommu_subsys_init` in Linux's drivers/iommu/iommu.c, and drivers/iommu/Kconfig.

use super::kernel::Kernel;
use super::{Route, names};
use crate::boot::{Cmdline, Edit};
use crate::mechanism::Setting;

const STRICT: &str = "IOMMU_DEFAULT_DMA_STRICT";
const LAZY: &str = "IOMMU_DEFAULT_DMA_LAZY";
const PASSTHROUGH: &str = "IOMMU_DEFAULT_PASSTHROUGH";
const S390_STRICT: &str = "s390_iommu=strict";

/// Older parameters that force strict mode whatever `iommu.strict` says, and the architecture of each.
pub const FORCE_STRICT: [(&str, &str); 3] = [
    ("s390x", S390_STRICT),            // drivers/iommu/s390-iommu.c
    ("x86_64", "intel_iommu=strict"),  // drivers/iommu/intel/iommu.c
    ("x86_64", "amd_iommu=fullflush"), // drivers/iommu/amd/init.c
];

/// The DMA mode that an option's value asks for. `None` means that it does not say.
#[derive(Clone, Copy)]
struct DmaMode {
    strict: Option<bool>,
    passthrough: Option<bool>,
}

fn mode(option: &str, value: &str) -> Option<DmaMode> {
    let (strict, passthrough) = match (option, value) {
        (LAZY, "y") => (Some(false), Some(false)),
        (STRICT, "y") => (Some(true), Some(false)),
        (PASSTHROUGH, "y") => (None, Some(true)),
        (LAZY, "n") => (Some(true), None),
        (STRICT, "n") => (Some(false), None),
        (PASSTHROUGH, "n") => (None, Some(false)),
        _ => return None,
    };
    Some(DmaMode { strict, passthrough })
}

/// Why the options and `iommu.*` parameters do nothing on this host.
pub fn ignored(kernel: Kernel) -> Option<&'static str> {
    if kernel.arch().starts_with("ppc") {
        Some("POWER has DMA mapping code of its own, which ignores the default IOMMU mode")
    } else if has_own_s390_code(kernel) {
        Some("before Linux 6.7 IBM Z has DMA mapping code of its own, which ignores the default IOMMU mode")
    } else {
        None
    }
}

/// Whether this is an IBM Z kernel with DMA code of its own. An older kernel with the common code backported
/// has `IOMMU_DMA`.
fn has_own_s390_code(kernel: Kernel) -> bool {
    kernel.arch() == "s390x" && kernel.is_before((6, 7)) && !kernel.has("IOMMU_DMA", "y")
}

/// How to get the effect of an `IOMMU_DEFAULT_*` option. `None` for any other option.
pub fn route(option: &str, value: &str, kernel: Kernel, cmdlines: &[&Cmdline]) -> Option<Route> {
    let wanted = mode(option, value)?;
    let is_built = kernel.has(option, value);
    let predates_option =
        kernel.is_before((5, 15)) && kernel.config().is_none_or(|all| !all.contains_key(option));
    let obstacle = ignored(kernel)
        .or(kernel.lacks("IOMMU_API").then_some("it has no IOMMU support"))
        .or(predates_option.then_some("the option came with Linux 5.15"));
    Some(match (wanted.strict, obstacle) {
        // IBM Z's own DMA code is lazy unless `s390_iommu=strict` is given.
        (Some(true), _) if has_own_s390_code(kernel) => Route::Equivalent(vec![present(S390_STRICT)]),
        (Some(false), _) if has_own_s390_code(kernel) => Route::Equivalent(vec![absent(S390_STRICT)]),
        (_, Some(_)) if is_built => Route::Built,
        (_, Some(why)) => Route::Rebuild(format!("{}, and {why}", kernel.describe(option))),
        _ if is_built && !is_overridden(wanted, kernel, cmdlines) => Route::Built,
        // Passthrough does no translation, so it is not strict and there is nothing to set.
        _ if (option, value) == (STRICT, "n") && is_left_to_passthrough(cmdlines) => {
            Route::Equivalent(vec![])
        }
        _ => Route::Equivalent(settings(wanted, kernel, cmdlines)),
    })
}

fn is_overridden(wanted: DmaMode, kernel: Kernel, cmdlines: &[&Cmdline]) -> bool {
    let is_forced = cmdlines.iter().any(|cmdline| forced_strict(kernel, cmdline).is_some());
    (wanted.strict.is_some() && names(cmdlines, "iommu.strict"))
        || (wanted.strict == Some(false) && is_forced)
        || (wanted.passthrough.is_some() && names_passthrough(cmdlines))
}

fn is_left_to_passthrough(cmdlines: &[&Cmdline]) -> bool {
    let bypasses = |cmdline: &&Cmdline| cmdline.last("iommu.passthrough") == Some("1");
    !cmdlines.is_empty() && cmdlines.iter().all(bypasses) && !names(cmdlines, "iommu.strict")
}

fn names_passthrough(cmdlines: &[&Cmdline]) -> bool {
    let has_older = |cmdline: &&Cmdline| has_flag(cmdline, "iommu=pt") || has_flag(cmdline, "iommu=nopt");
    names(cmdlines, "iommu.passthrough") || cmdlines.iter().any(has_older)
}

/// The parameter on `cmdline` that forces strict mode.
pub fn forced_strict(kernel: Kernel, cmdline: &Cmdline) -> Option<&'static str> {
    forcers(kernel.arch()).find(|flag| has_flag(cmdline, flag))
}

fn forcers(arch: &str) -> impl Iterator<Item = &'static str> {
    FORCE_STRICT.into_iter().filter(move |(only, _)| *only == arch).map(|(_, flag)| flag)
}

/// True if `key=flag` is there, alone or in a list with commas.
fn has_flag(cmdline: &Cmdline, flag: &str) -> bool {
    let (key, flag) = flag.split_once('=').unwrap_or_default();
    let values = cmdline.tokens().iter().filter(|token| token.key() == key).filter_map(|token| token.value());
    values.flat_map(|value| value.split(',')).any(|member| member == flag)
}

/// The boot parameters for a mode. Rival parameters are always listed as absent: if only those present were,
/// the next plan would drop the removal and bring them back.
fn settings(wanted: DmaMode, kernel: Kernel, cmdlines: &[&Cmdline]) -> Vec<Setting> {
    let mut settings = vec![];
    if let Some(strict) = wanted.strict {
        settings.push(present(&format!("iommu.strict={}", u8::from(strict))));
        settings.extend(forcers(kernel.arch()).filter(|_| !strict).map(absent));
    }
    let is_at_stake = wanted.strict.is_none() || kernel.has(PASSTHROUGH, "y") || names_passthrough(cmdlines);
    if let Some(passthrough) = wanted.passthrough.filter(|_| is_at_stake) {
        settings.push(present(&format!("iommu.passthrough={}", u8::from(passthrough))));
        if kernel.arch() == "x86_64" {
            settings.push(absent(if passthrough { "iommu=nopt" } else { "iommu=pt" }));
        }
    }
    settings
}

pub fn possible(option: &str, value: &str) -> Option<Vec<Setting>> {
    let wanted = mode(option, value)?;
    let mut settings = vec![];
    match wanted.strict {
        Some(true) => settings.extend(["iommu.strict=1", S390_STRICT].map(present)),
        Some(false) => {
            settings.push(present("iommu.strict=0"));
            settings.extend(FORCE_STRICT.map(|(_, flag)| absent(flag)));
        }
        None => {}
    }
    match wanted.passthrough {
        Some(true) => settings.extend([present("iommu.passthrough=1"), absent("iommu=nopt")]),
        Some(false) => settings.extend([present("iommu.passthrough=0"), absent("iommu=pt")]),
        None => {}
    }
    Some(settings)
}

fn present(token: &str) -> Setting {
    Setting::Boot(Edit::Present(token.into()))
}

fn absent(token: &str) -> Setting {
    Setting::Boot(Edit::Absent(token.into()))
}
