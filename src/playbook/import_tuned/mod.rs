//! Turns a TuneD profile into a playbook. Sources are paths in TuneD 2.28.

mod devices;
mod functions;
mod playbook;
mod plugins;
mod profile;
mod variables;

use std::path::Path;

use serde_json::{Value, json};

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::playbook::Contents;
use devices::{DeviceAssignments, Devices};
use playbook::ImportedTunings;
use plugins::{Converter, Pairs};
use profile::{TunedOption, TunedProfile, Unit};
use variables::TunedVariables;

/// Reads a profile's file. Gives `None` if it does not exist.
pub type ReadProfile<'a> = &'a dyn Fn(&Path) -> Result<Option<Contents>, Diagnostic>;

/// A playbook made from a TuneD profile, with notes on the conversion.
pub struct Import {
    pub playbook: String,
    /// What was left out or changed.
    pub notes: Diagnostics,
}

/// `file` is a profile's tuned.conf. `given` holds variables that override the profile's.
pub fn tuned(file: &Path, given: &[(String, String)], read: ReadProfile) -> Result<Import, Diagnostic> {
    let mut notes = Diagnostics::default();
    let mut convert = |is_guest| -> Result<_, Diagnostic> {
        let mut variables = TunedVariables::new(given, is_guest);
        let profile = TunedProfile::load(file, &mut variables, read, &mut notes)?;
        let tunings = convert_units(&profile, &variables, &mut notes);
        Ok((profile, tunings, variables.asked_if_guest()))
    };
    let (profile, mut tunings, depends_on_virt) = convert(false)?;
    if depends_on_virt {
        let (_, in_guest, _) = convert(true)?;
        tunings = tunings.only_when("facts.virt is none").then(in_guest.only_when("facts.virt is not none"));
    }
    if tunings.is_empty() {
        notes.push(Diagnostic::warning("the playbook is empty: nothing in the profile carries over"));
    }
    notes.0.sort();
    notes.0.dedup();
    Ok(Import { playbook: playbook::text(&profile, tunings)?, notes })
}

fn convert_units(
    profile: &TunedProfile,
    variables: &TunedVariables,
    notes: &mut Diagnostics,
) -> ImportedTunings {
    let mut tunings = ImportedTunings::default();
    let mut assignments = DeviceAssignments::default();
    let units = profile.enabled_units();
    let pairs = &Pairs::of(&units);
    for unit in units {
        let mut converter = Converter { unit, variables, pairs, notes, items: vec![] };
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
    tunings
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
