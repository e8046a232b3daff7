//! Turns a TuneD profile into a playbook. Sources are paths in TuneD 2.28.

mod devices;
mod playbook;
mod plugins;

use std::path::Path;

use serde_json::{Value, json};

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::playbook::Contents;
use crate::tuned::{
    Devices, Places, ProfileFile, ProfileLoader, TunedMachine, TunedOption, TunedVariables, Unit,
};
use devices::DeviceAssignments;
use playbook::ImportedTunings;
use plugins::{Converter, Pairs};

/// Reads a profile's file. Gives `None` if it does not exist.
pub type ReadTunedFile<'a> = &'a dyn Fn(&Path) -> Result<Option<Contents>, Diagnostic>;

/// A playbook made from a TuneD profile, with notes on the conversion.
pub struct Import {
    pub playbook: String,
    /// What was left out or changed.
    pub notes: Diagnostics,
}

/// `file` is a profile's tuned.conf. `given` holds variables that override the profile's.
pub fn tuned(file: &Path, given: &[(String, String)], read: ReadTunedFile) -> Result<Import, Diagnostic> {
    let mut notes = Diagnostics::default();
    let read =
        |path: &Path| Ok(read(path)?.map(|Contents { identity, text }| ProfileFile { identity, text }));
    let top: ProfileFile = read(file)?.ok_or_else(|| {
        Diagnostic::error(format!("there is no {}", file.display()))
            .help("name the directory of one profile, like /usr/lib/tuned/throughput-performance")
    })?;
    // A profile is named after its directory. For `.` and `..`, take the name from the real path.
    let named = file.parent().filter(|directory| directory.file_name().is_some());
    let directory = named.or(top.identity.parent()).unwrap_or(file);
    let mut convert = |is_guest| -> Result<_, Diagnostic> {
        let machine = TunedMachine { is_guest: Some(is_guest), ..TunedMachine::default() };
        let mut variables = TunedVariables::new(given, machine);
        let mut loader = ProfileLoader::new(Places::around(directory), &read, &mut variables, &mut notes);
        loader.add_file(file, top.clone())?;
        let profile = loader.finish()?;
        if let Some((origin, why)) = profile.unknown_includes.first() {
            return Err(Diagnostic::error(format!("cannot tell which profile to include: {why}")).at(origin));
        }
        let summary = profile.summary.clone();
        let tunings = convert_units(&profile.enabled_units(0), &variables, &mut notes);
        Ok((summary, tunings, variables.asked_if_guest()))
    };
    let (summary, mut tunings, depends_on_virt) = convert(false)?;
    if depends_on_virt {
        let (_, in_guest, _) = convert(true)?;
        tunings = tunings.only_when("facts.virt is none").then(in_guest.only_when("facts.virt is not none"));
    }
    if tunings.is_empty() {
        notes.push(Diagnostic::warning("the playbook is empty: nothing in the profile carries over"));
    }
    notes.0.sort();
    notes.0.dedup();
    let name = directory.file_name().unwrap_or_default().to_string_lossy();
    Ok(Import { playbook: playbook::text(&name, summary.as_deref(), tunings)?, notes })
}

fn convert_units(units: &[Unit], variables: &TunedVariables, notes: &mut Diagnostics) -> ImportedTunings {
    let mut tunings = ImportedTunings::default();
    let mut assignments = DeviceAssignments::default();
    let pairs = &Pairs::of(units);
    for unit in units {
        let mut converter = Converter { unit, units, variables, pairs, notes, items: vec![] };
        let when = condition(unit, variables);
        let is_certain = when.as_ref().is_ok_and(Option::is_none);
        let devices = assignments.assign(unit, is_certain, variables, converter.notes);
        let (when, devices): (_, Devices) = match (when, devices) {
            (Ok(when), Ok(devices)) => (when, devices),
            (Err(why), _) | (_, Err(why)) => {
                unit.options.iter().for_each(|(key, setting)| converter.leave_out(key, setting, &why));
                continue;
            }
        };
        converter.convert(&devices);
        tunings.add(unit, when, converter.items);
    }
    notes.0.extend(sysctl_d_note(units, &tunings));
    tunings
}

/// Each `[sysctl]` section ends by applying /etc/sysctl.d again, whereas kerntune's file there sorts last.
/// tuned/plugins/plugin_sysctl.py, _apply_system_sysctl
fn sysctl_d_note(units: &[Unit], tunings: &ImportedTunings) -> Option<Diagnostic> {
    let unit = units.iter().find(|unit| unit.plugin() == "sysctl").filter(|_| tunings.set_sysctls())?;
    let note = format!(
        "changed [{}]: TuneD lets /etc/sysctl.d and /etc/sysctl.conf win over a profile, and the playbook wins \
         over sysctl.d",
        unit.name
    );
    let help = "plan while TuneD runs: a sysctl that would change is one that the host overrides. Remove it to \
                keep the host's value";
    Some(Diagnostic::warning(note).at(&unit.origin).help(help))
}

/// A `when` that holds on just the hosts where TuneD would use the section.
fn condition(unit: &Unit, variables: &TunedVariables) -> Result<Option<String>, String> {
    const ARCHES: [&str; 9] =
        ["x86_64", "i686", "aarch64", "armv7l", "ppc64", "ppc64le", "s390x", "riscv64", "loongarch64"];
    if unit.control("cpuinfo_regex").is_some() {
        return Err("no fact is the equal of its section's `cpuinfo_regex`".into());
    }
    let Some(TunedOption { text, .. }) = unit.control("uname_regex") else { return Ok(None) };
    // TuneD searches all of uname's output, which ends with the architecture. Only a regex of architectures
    // can be converted.
    let pattern = variables.expand(text)?;
    let bare = pattern.replace(".*", "").replace(r"\b", "").replace(['(', ')', '$'], "");
    let names_arches =
        bare.split('|').all(|name| ARCHES.contains(&name) || ["s390", "ppc", "x86"].contains(&name));
    match regex::Regex::new(&pattern) {
        Ok(regex) if names_arches => {
            let arches: Value =
                ARCHES.into_iter().filter(|arch| regex.is_match(arch)).map(|arch| json!(arch)).collect();
            Ok(Some(format!("facts.arch in {arches}")))
        }
        _ => Err("its section's `uname_regex` tests more than the architecture".into()),
    }
}
