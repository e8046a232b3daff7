//! Turns a TuneD profile into a playbook. Sources are paths in TuneD 2.28.

mod conditions;
mod devices;
mod host_cpus;
mod plugins;
mod tunings;

use std::path::Path;

use serde_json::json;

use super::imported::{self, Draft, Import};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::playbook::Contents;
use crate::script::shell;
use crate::tuned::values::switch;
use crate::tuned::{Conf, HostAnswer, Places, ProfileFile, ProfileLoader, TunedVariables, Unit};
use conditions::LEFT_TO_HOST;
use devices::DeviceAssignments;
use plugins::{Converter, ImportedIsolation, Pairs, ReadTunedFile, WholeProfile};
use tunings::ImportedTunings;

/// The profile is converted once for each set of answers.
const MAX_QUESTIONS: usize = 6;

/// `file` is a profile's tuned.conf. `given` holds variables that override the profile's, and results of calls.
pub fn tuned(file: &Path, given: &[(String, String)], read: ReadTunedFile) -> Result<Import, Diagnostic> {
    let top = read(file)?.ok_or_else(|| {
        Diagnostic::error(format!("there is no {}", file.display()))
            .help("name the directory of one profile, like /usr/lib/tuned/throughput-performance")
    })?;
    // A profile is named after its directory. For `.` and `..`, take the name from the real path.
    let named = file.parent().filter(|directory| directory.file_name().is_some());
    let directory = named.or(top.identity.parent()).unwrap_or(file);
    let main_conf = Places::around(directory).main_conf().and_then(|path| read(&path).ok()?);
    let main_conf = main_conf.map(|contents| Conf::parse(&contents.text)).unwrap_or_default();
    let mut importer = Importer {
        file,
        top: ProfileFile { identity: top.identity.clone(), text: top.text.clone() },
        directory,
        given,
        read,
        reapplies_sysctl: main_conf.get("", "reapply_sysctl").and_then(switch).unwrap_or(true),
        summary: None,
        loses_isolation: false,
        notes: Diagnostics::default(),
    };
    let tunings = importer.for_hosts_that_answer(&[])?;
    importer.finish(tunings)
}

struct Importer<'a> {
    file: &'a Path,
    top: ProfileFile,
    directory: &'a Path,
    given: &'a [(String, String)],
    read: ReadTunedFile<'a>,
    reapplies_sysctl: bool,
    summary: Option<String>,
    loses_isolation: bool,
    notes: Diagnostics,
}

impl Importer<'_> {
    /// Where the profile asks the host something more, converts it for each answer.
    fn for_hosts_that_answer(&mut self, answers: &[HostAnswer]) -> Result<ImportedTunings, Diagnostic> {
        let mut variables = TunedVariables::for_import(self.given, answers);
        let tunings = self.load(&mut variables).map(|units| self.convert(&units, &variables));
        let Some(question) = variables.open_question() else { return tunings };
        if answers.len() >= MAX_QUESTIONS {
            let message =
                format!("the profile asks more questions of a host than the limit of {MAX_QUESTIONS}");
            return Err(Diagnostic::error(message).help("give the result with `-e f:cpuinfo_check=VALUE`"));
        }
        let mut branch = |answer| -> Result<_, Diagnostic> {
            let tunings = self.for_hosts_that_answer(&[answers, &[(question.clone(), answer)]].concat())?;
            Ok((tunings, conditions::of_answer(&question, answer)))
        };
        Ok(ImportedTunings::either(branch(true)?, branch(false)?))
    }

    fn load(&mut self, variables: &mut TunedVariables) -> Result<Vec<Unit>, Diagnostic> {
        let read = |path: &Path| {
            Ok((self.read)(path)?.map(|Contents { identity, text }| ProfileFile { identity, text }))
        };
        let mut loader =
            ProfileLoader::new(Places::around(self.directory), &read, variables, &mut self.notes);
        loader.add_file(self.file, self.top.clone())?;
        let mut profile = loader.finish()?;
        if let Some((origin, why)) = profile.unknown_includes.first() {
            let error = Diagnostic::error(format!("cannot tell which profile to include: {why}")).at(origin);
            let way_on = |call: String| {
                let argument = format!("{call}=RESULT");
                format!(
                    "give what it comes to on your hosts, which may be nothing: -e {}",
                    shell::quote(&argument)
                )
            };
            let call = variables.failed_call().filter(|_| !why.contains("give `-e"));
            return Err(call.map(way_on).into_iter().fold(error, Diagnostic::help));
        }
        self.summary = profile.summary.take();
        Ok(profile.enabled_units(0))
    }

    fn convert(&mut self, units: &[Unit], variables: &TunedVariables) -> ImportedTunings {
        let (isolation, pairs) = (ImportedIsolation::of(units, variables), Pairs::of(units));
        self.loses_isolation |= isolation.is_err();
        let profile = &WholeProfile { units, variables, pairs, isolation, read: self.read };
        // Each `[sysctl]` section ends by applying /etc/sysctl.d again. plugin_sysctl.py, _apply_system_sysctl
        let last_reapplied =
            units.iter().rposition(|unit| unit.plugin() == "sysctl" && self.reapplies_sysctl);
        let (mut tunings, mut assignments) = (ImportedTunings::default(), DeviceAssignments::default());
        for (at, unit) in units.iter().enumerate() {
            let host_wins = last_reapplied.is_some_and(|last| at <= last);
            let mut converter = Converter { unit, profile, host_wins, notes: &mut self.notes, items: vec![] };
            let when = conditions::of_section(unit, variables);
            let is_certain = when.as_ref().is_ok_and(Vec::is_empty);
            match (when, assignments.assign(unit, is_certain, variables, converter.notes)) {
                (Ok(when), Ok(devices)) => {
                    converter.convert(&devices);
                    tunings.add(unit, &when, converter.items);
                }
                (Err(why), _) | (_, Err(why)) => {
                    unit.options.iter().for_each(|(key, setting)| converter.leave_out(key, setting, &why));
                }
            }
        }
        tunings
    }

    fn finish(mut self, tunings: ImportedTunings) -> Result<Import, Diagnostic> {
        let name = self.directory.file_name().unwrap_or_default().to_string_lossy().into();
        let mut draft =
            Draft { name, heading: vec!["Imported from a TuneD profile.".into()], ..Draft::default() };
        draft.heading.extend(self.summary.iter().flat_map(|text| text.lines()).map(String::from));
        if self.loses_isolation {
            let note = "left out `take_over: [tuned]`: stopping TuneD would end an isolation that the playbook lacks";
            self.notes.push(Diagnostic::warning(note));
        } else if !tunings.is_empty() {
            draft.keys.insert("take_over".into(), json!(["tuned"]));
        }
        if tunings.any_condition_has(LEFT_TO_HOST) {
            draft.heading.extend([
                String::new(),
                "As under TuneD, a host's own /etc/sysctl.d and /etc/sysctl.conf win over the profile."
                    .into(),
                format!("To let the playbook win, set {LEFT_TO_HOST} to []."),
            ]);
            draft
                .keys
                .insert("vars".into(), json!({ LEFT_TO_HOST: imported::template("facts.local_sysctls") }));
        }
        if tunings.any_condition_has(conditions::NO_THP_PARAMETER) {
            let line = "As under TuneD, a host that boots with transparent_hugepage= keeps that mode.";
            draft.heading.extend([String::new(), line.into()]);
        }
        draft.tunings = tunings.into_draft();
        draft.finish(self.notes)
    }
}
