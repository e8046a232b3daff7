//! Runs a search's benchmarks on one host.

use super::detours::Detours;
use super::runner::Runner;
use super::{Method, Subject, changed_meanwhile, read_host, refuse_own_reboot, while_drained};
use crate::analysis::bisect::suspects::{NeededSetting, Suspects};
use crate::analysis::bisect::{
    Bench, Question, RunRequest, SearchResult, Selection, SuspectEvidence, search,
};
use crate::engine::session::Session;
use crate::engine::{Engine, HostReader, pruning};
use crate::plan::outcome::{Aborted, Outcome};
use crate::plan::records::journal::Stamp;
use crate::playbook::desired::Desired;

/// What searching one host gave.
pub struct Bisected {
    pub findings: SearchResult,
    /// The optional settings whose value the kernel refused, and which were therefore not tried.
    pub refused: Vec<String>,
    /// The causes, with the settings that limit them.
    pub settings: Vec<NeededSetting>,
    pub result: Result<(), Aborted>,
}

/// Reads a host and works out its suspects, or why it cannot be searched.
pub fn read_suspects(
    reader: &mut HostReader,
    desired: &Desired,
    may_reboot: bool,
) -> Result<Suspects, Aborted> {
    read_host(reader, desired, may_reboot)?;
    let suspects = Suspects::of(desired, may_reboot, &reader.snapshot)
        .map_err(|why| Aborted::new(Outcome::Blocked, why))?;
    refuse_own_reboot(reader, suspects.reboots())?;
    Ok(suspects)
}

/// `suspects` are the ones that the user was shown. `report` gets each comparison as it ends.
pub fn bisect(
    engine: &Engine,
    (subject, suspects): (&Subject, &Suspects),
    (method, stamp): (&Method, &Stamp),
    report: &dyn Fn(&SuspectEvidence),
) -> Bisected {
    let (mut findings, mut refused, mut settings) = (SearchResult::default(), vec![], vec![]);
    let mut run = || {
        let mut reader = HostReader::open(engine, subject.machine)?;
        let now = read_suspects(&mut reader, &subject.desired, method.may_reboot)?;
        let is_same = now.all.iter().map(|it| &it.contrast).eq(suspects.all.iter().map(|it| &it.contrast));
        let (Some(mut session), true) = (reader.session, is_same) else { return Err(changed_meanwhile()) };

        let extremes = [suspects.everything(), Selection::new()];
        let disrupts =
            suspects.reboots() || extremes.iter().any(|it| suspects.plan(it, &reader.snapshot).disrupts());
        let [all, none] = extremes.map(|it| suspects.temporary_goal(&it));
        let runner = Runner::new(subject, method);
        while_drained(&mut session, (subject, stamp), disrupts, |session| {
            let detours = Detours::new(&runner, stamp, [&all, &none], reader.snapshot.clone());
            let mut bench = HostBench { session, detours, suspects, report };
            let switches = Vec::from_iter(suspects.all.iter().map(|suspect| suspect.switch));
            let rounds = method.benchmark.rounds;
            let ended = search(&mut bench, (&switches, rounds), &mut fastrand::Rng::new(), &mut findings);
            refused.extend(bench.detours.refused.iter().map(|write| write.knob.to_string()));
            settings = suspects.settings_for(&findings.selection(), &reader.snapshot);
            ended?;
            pruning::prune(session);
            Ok(())
        })
    };
    let result = run();
    Bisected { findings, refused, settings, result }
}

struct HostBench<'a, 'e> {
    session: &'a mut Session<'e>,
    detours: Detours<'a>,
    suspects: &'a Suspects,
    report: &'a dyn Fn(&SuspectEvidence),
}

impl Bench for HostBench<'_, '_> {
    type Error = Aborted;

    fn can_run(&self, selection: &Selection) -> bool {
        self.suspects.can_run(selection, &self.detours.snapshot)
    }

    fn run(
        &mut self,
        RunRequest { selection, own_boot, question, number, runs_left }: RunRequest,
    ) -> Result<f64, Aborted> {
        let question = match question {
            Question::Whole => "do they matter at all?",
            Question::Locate => "which is it?",
            Question::Confirm | Question::ConfirmInCompany => "confirming it",
            Question::Rest => "is there another?",
            Question::Together => "measuring the causes together",
        };
        let (on, all) = (selection.len(), self.suspects.all.len());
        let activity =
            format!("run {number}, about {runs_left} to go, with {on} of {all} suspects: {question}");
        let result = self.detours.run(self.session, &self.suspects.goal(selection), own_boot, &activity);
        result.map_err(|mut aborted| {
            let names =
                Vec::from_iter(selection.iter().map(|&it| self.suspects.all[it].contrast.setting.as_str()));
            let listed = if on == 0 || on == all { String::new() } else { format!(": {}", names.join(", ")) };
            aborted.details.push(format!("that was run {number}, with {on} of {all} suspects{listed}"));
            aborted
        })
    }

    fn report(&mut self, evidence: &SuspectEvidence) {
        (self.report)(evidence);
    }
}
