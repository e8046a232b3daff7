//! What is read from a host for its modules.

use super::step::options_query;
use crate::base::refusal::Refusal;
use crate::mechanism::shared::boot_setters::drop_ins;
use crate::mechanism::shared::vital_devices;
use crate::script::probe::{PROBE, Query, Snapshot};
use crate::script::shell::Library;

static MODULES_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&PROBE] };

pub const OPTIONS: &str = "modprobe.d/*.conf";
pub const LISTS: &str = "modules-load.d/*.conf";
pub const LOADING_IS_OFF: &str = "/proc/sys/kernel/modules_disabled";
/// Only a loadable module has this file.
const STATES: &str = "/sys/module/*/initstate";

pub fn queries(module: &str) -> Vec<Query> {
    let own = vec![
        Query::list(format!("/sys/module/{module}")),
        Query::list(STATES),
        Query::read(LOADING_IS_OFF),
        Query::Call(MODULES_PROBE.call("kt_probe_loading", [module])),
    ];
    [own, drop_ins::queries(OPTIONS), drop_ins::queries(LISTS)].concat()
}

/// What it takes to tell whether the host can do without a module.
pub fn blacklist_queries(module: &str) -> Vec<Query> {
    let file_systems = Query::Call(MODULES_PROBE.call_bare("kt_probe_file_systems"));
    let uses = [
        Query::Read(format!("/sys/module/{module}/refcnt")),
        Query::List(format!("/sys/module/{module}/drivers/*")),
    ];
    [uses.into(), vec![Query::List(holders_of(module)), file_systems], vital_devices::queries()].concat()
}

pub fn snapshot_queries() -> Vec<Query> {
    let lists = [Query::list("/sys/module/*"), Query::list(STATES), options_query("*")].to_vec();
    [lists, blacklist_queries("*"), drop_ins::queries(OPTIONS), drop_ins::queries(LISTS)].concat()
}

pub fn holders_of(module: &str) -> String {
    format!("/sys/module/{module}/holders/*")
}

pub fn is_loaded(module: &str, snapshot: &Snapshot) -> Result<bool, Refusal> {
    Ok(!snapshot.paths(&format!("/sys/module/{module}/initstate"))?.is_empty())
}

/// What modprobe would make of a name.
#[derive(Debug, PartialEq, Eq)]
pub enum ModprobeAnswer {
    /// The modules that it takes, in the order of loading. They may be loaded already.
    Loads(Vec<String>),
    BuiltIn,
    /// An `install` line in modprobe.d runs this in its place.
    Runs(String),
    NoSuchModule,
    NoModprobe,
}

/// `None` if modprobe was not asked, as for a saved snapshot.
pub fn resolution(module: &str, snapshot: &Snapshot) -> Option<ModprobeAnswer> {
    let output = snapshot.output(&format!("loading {module}"))?;
    let after = |verb: &'static str| output.text.lines().filter_map(move |line| line.strip_prefix(verb));
    let name = |path: &str| Some(path.rsplit('/').next()?.split(".ko").next()?.replace('-', "_"));
    let loads = indexmap::IndexSet::<_>::from_iter(after("insmod ").filter_map(name));
    Some(match (output.status, after("install ").next_back()) {
        (127, _) => ModprobeAnswer::NoModprobe,
        (_, Some(command)) if !loads.contains(module) => ModprobeAnswer::Runs(command.trim().into()),
        _ if after("builtin ").any(|it| it.trim().replace('-', "_") == module) => ModprobeAnswer::BuiltIn,
        (0, _) if !loads.is_empty() => ModprobeAnswer::Loads(loads.into_iter().collect()),
        _ => ModprobeAnswer::NoSuchModule,
    })
}

/// The modules that loading this one adds to the running kernel, itself among them.
pub fn brought_by(module: &str, snapshot: &Snapshot) -> Vec<String> {
    let mut all = match resolution(module, snapshot) {
        Some(ModprobeAnswer::Loads(all)) => all,
        None => vec![module.into()],
        Some(_) => vec![],
    };
    all.retain(|name| is_loaded(name, snapshot) == Ok(false));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_modprobe_would_do() {
        let resolve = |module: &str, status, text: &str| {
            let snapshot = Snapshot::default().with_output(&format!("loading {module}"), status, text);
            resolution(module, &snapshot).unwrap()
        };
        let twice =
            "insmod /lib/modules/6.1/vfio.ko.xz\ninsmod /lib/modules/6.1/vfio.ko.xz\ninsmod /m/vfio-pci.ko";
        assert_eq!(
            resolve("vfio_pci", 0, twice),
            ModprobeAnswer::Loads(vec!["vfio".into(), "vfio_pci".into()])
        );
        assert_eq!(resolve("overlay", 0, "builtin overlay"), ModprobeAnswer::BuiltIn);
        let disabled = "insmod /m/libcrc32c.ko\ninstall /bin/false ";
        assert_eq!(resolve("sctp", 0, disabled), ModprobeAnswer::Runs("/bin/false".into()));
        assert_eq!(resolve("x", 1, "modprobe: FATAL: Module x not found"), ModprobeAnswer::NoSuchModule);
        assert_eq!(resolve("x", 127, ""), ModprobeAnswer::NoModprobe);
    }
}
