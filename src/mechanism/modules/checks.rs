//! Tells whether a module can be loaded, and whether a host can boot without one.

use super::blacklists::{self, BY_KERNEL, BY_MODPROBE};
use super::probe::{self, ModprobeAnswer};
use super::{BUILT_IN, NOT_LOADED};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::shared::vital_devices;
use crate::mechanism::{HostState, Knob, Resolved};

/// Modules of virtual links. They are loaded by an alias, which a blacklist stops, and show no user.
const LINK_KINDS: [&str; 10] = [
    "8021q",
    "bonding",
    "bridge",
    "geneve",
    "ipvlan",
    "macvlan",
    "openvswitch",
    "team",
    "vxlan",
    "wireguard",
];

pub fn can_load(module: &str, resolved: &mut Resolved, host: &HostState) {
    let snapshot = host.snapshot;
    if resolved.live_text() == Some(BUILT_IN) {
        return;
    }
    let key = [BY_KERNEL, BY_MODPROBE]
        .into_iter()
        .find(|key| host.running_cmdline().is_ok_and(|line| blacklists::is_on(line, key, module)));
    resolved.refuse(key.map(|key| {
        ReasonCode::Overridden
            .because(format!("the command line has it in `{key}=`, so a boot would not load it"))
    }));
    let unsupported = |why: &str| Some(ReasonCode::Unsupported.because(why));
    resolved.refuse(match probe::resolution(module, snapshot) {
        Some(ModprobeAnswer::NoModprobe) => unsupported("modprobe is not installed"),
        Some(ModprobeAnswer::NoSuchModule) => unsupported("this kernel has no such module"),
        Some(ModprobeAnswer::Runs(command)) => Some(
            ReasonCode::Overridden
                .because(format!("an `install` line in modprobe.d runs `{command}` in its place")),
        ),
        Some(ModprobeAnswer::Loads(all)) if !all.iter().any(|name| name == module) => {
            all.last().map(|name| {
                ReasonCode::InvalidValue.because(format!("it is an alias of {name}: write that name"))
            })
        }
        Some(ModprobeAnswer::Loads(_) | ModprobeAnswer::BuiltIn) | None => None,
    });
    if resolved.live_is_right {
        return;
    }
    if snapshot.value(probe::LOADING_IS_OFF) == Some("1") {
        resolved.refuse(
            ReasonCode::NeedsReboot.because("kernel.modules_disabled is 1, so nothing can be loaded"),
        );
    }
    let mut others = probe::brought_by(module, snapshot);
    others.retain(|name| name != module);
    if probe::resolution(module, snapshot).is_none() {
        resolved.notes.push("The snapshot does not show whether the kernel has it, or what it needs.".into());
    } else if !others.is_empty() {
        resolved.notes.push(format!("It also loads {}.", others.join(", ")));
    }
}

pub fn can_do_without(module: &str, resolved: &mut Resolved, host: &HostState) {
    match resolved.live_text() {
        Some(BUILT_IN) => {
            let why = "it is built into this kernel, which no blacklist reaches";
            resolved.refuse(ReasonCode::NeedsRebuild.because(why));
        }
        Some(NOT_LOADED)
            if probe::resolution(module, host.snapshot) == Some(ModprobeAnswer::NoSuchModule) =>
        {
            resolved.notes.push("This kernel has no such module.".into());
        }
        Some(NOT_LOADED) | None => {}
        Some(_) => {
            resolved.refuse(needed_by_host(module, host).err());
            if host.running_cmdline().is_ok_and(|line| blacklists::is_on(line, BY_MODPROBE, module)) {
                let why =
                    "it was loaded although this boot has it blacklisted: something asks for it by name";
                resolved.refuse(ReasonCode::Overridden.because(why));
            }
            if host.boot().is_err() {
                resolved.notes.push("If it loads from the initramfs, rebuild that before the reboot.".into());
            }
        }
    }
}

fn needed_by_host(module: &str, host: &HostState) -> Result<(), Refusal> {
    let is_its = |device: &vital_devices::VitalDevice| {
        device.module.as_ref().is_some_and(|name| name.replace('-', "_") == module)
    };
    let mut mounted = host.snapshot.success("file systems").unwrap_or_default().lines();
    let why = match vital_devices::of(host)?.into_iter().find(is_its) {
        Some(device) => format!("it drives {}", device.role),
        None if mounted.any(|kind| kind == module) => "a mounted file system is of that type".into(),
        None if LINK_KINDS.contains(&module) => "it provides a kind of link that SSH may run over".into(),
        None if is_used_unseen(module, host) => "the kernel uses it, and not for a device of its own".into(),
        None => return Ok(()),
    };
    Err(ReasonCode::Unsafe.because(format!("{why}, which the next boot would lack")))
}

/// Whether a module with no driver has users that are no modules, as a RAID level or a checksum has.
fn is_used_unseen(module: &str, host: &HostState) -> bool {
    let count = |pattern: &str| host.snapshot.seen(pattern).len();
    let users = host.snapshot.value(&format!("/sys/module/{module}/refcnt")).and_then(|it| it.parse().ok());
    count(&format!("/sys/module/{module}/drivers/*")) == 0
        && users.is_some_and(|users: usize| users > count(&probe::holders_of(module)))
}

/// A blacklist does not stop a module from being loaded for another that needs it.
pub fn refuse_clashes(together: &mut Resolutions, host: &HostState) {
    let module_of = |it: &Resolved| if let Knob::Module(knob) = &it.id { Some(knob.0.clone()) } else { None };
    let (kept_out, loaded): (Vec<_>, Vec<_>) =
        together.all().filter(|it| module_of(it).is_some()).partition(|it| it.target == NOT_LOADED);
    let [kept_out, loaded] =
        [kept_out, loaded].map(|all| Vec::from_iter(all.into_iter().filter_map(module_of)));
    for resolved in together.wanted.iter_mut().filter(|it| it.target == NOT_LOADED) {
        let Some(module) = module_of(resolved) else { continue };
        let holders = host.snapshot.seen(&probe::holders_of(&module));
        let holders = holders.into_iter().filter_map(|path| path.rsplit('/').next());
        let to_come = loaded.iter().filter(|it| probe::brought_by(it, host.snapshot).contains(&module));
        let users = to_come.map(String::as_str).chain(holders);
        let users = Vec::from_iter(users.filter(|user| kept_out.iter().all(|name| name != user)));
        if !users.is_empty() {
            let why = format!("it would still be loaded for {}: blacklist that too", users.join(", "));
            resolved.refuse(ReasonCode::Conflict.because(why));
        }
    }
}
