//! `kerntune measure`: benchmarks hosts with a playbook and without it, one host after another.

use std::io::Write;
use std::path::PathBuf;

use super::execute::{self, catch_interrupts, confirm};
use super::hosts::HostArgs;
use super::site::Site;
use super::{CommandResult, Format, playbooks, print, show};
use crate::analysis::measure::BenchmarkVerdict;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::refusal::ReasonCode;
use crate::cli::files::git;
use crate::engine::measure::{self, Method, Subject, read_variants};
use crate::engine::{Command, Event, Hooks, HostReader, Machine};
use crate::plan::outcome::{Aborted, Outcome};
use crate::plan::records::journal::{RunKind, Stamp};
use crate::playbook::{PerHost, Scope};
use crate::report::measure::{HostMeasure, Report, preview};
use crate::report::{FORMAT, count, json};

/// The arguments of `kerntune measure`.
#[derive(clap::Args)]
pub struct Args {
    /// A playbook file with a `measure` key
    playbook: PathBuf,

    /// Apply the playbook to each host on which it is shown to be better
    #[arg(long)]
    keep_if_better: bool,

    /// Do not ask first
    #[arg(short, long)]
    yes: bool,

    /// Reboot between runs, where the playbook changes the command line
    #[arg(long)]
    reboot: bool,

    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    hosts: HostArgs,
}

pub fn run(args: Args) -> CommandResult {
    let (playbook, site) = playbooks::open_one(&args.playbook, args.hosts.to_change("measure")?)?;
    let (benchmark, rollout) = (playbook.benchmark(&site.shared)?, playbook.rollout(&site.shared)?);
    let per_host = playbook.bind(&site.inventory, &site.shared)?;
    let machines = site.machines(per_host.hosts().to_vec())?;
    playbooks::refuse_unopened(
        machines.iter().flat_map(|it| per_host.unopened(&it.host, &site.shared, true)),
    )?;
    let method = Method { benchmark: &benchmark, rollout: &rollout, may_reboot: args.reboot };
    let (mut hosts, subjects) = prepare_all(&site, &machines, &per_host, &method)?;
    ask(&args, &preview(&hosts, site.view()), &subjects, benchmark.rounds)?;

    catch_interrupts(&site.engine);
    let commit = git::commit_of(&args.playbook);
    let stamp = || {
        let description = execute::RunDescription::of_apply(playbook.name().into(), commit.clone());
        execute::stamp(execute::RunDescription { kind: RunKind::Measure, ..description })
    };
    let unit = benchmark.parser.unit();
    let mut failures = 0;
    for (host, subject) in hosts.iter_mut().zip(subjects) {
        match subject {
            Some(_) if site.engine.is_interrupted() => not_started(host, "the run was interrupted"),
            Some(_) if failures > rollout.max_failures.of(machines.len()) => {
                not_started(host, "more hosts failed than max_failures allows")
            }
            Some(subject) => {
                site.engine.tell(Event::Begin { title: "Measuring", hosts: 1 });
                failures +=
                    usize::from(measure_one(&site, subject, &method, args.keep_if_better, &stamp, host));
                site.engine.clear_progress();
            }
            None => {}
        }
        if args.format == Format::Text {
            print(&host.render(unit, benchmark.better, site.view()))?;
        }
    }

    let exit = site.exit_after(hosts.iter().filter_map(|host| host.failure));
    if args.format == Format::Json {
        let playbook = playbook.name().into();
        print(&json(&Report { format: FORMAT, playbook, unit, better: benchmark.better, hosts }))?;
    }
    Ok(exit)
}

/// Each host's report so far, and for those that can be measured, what that takes.
fn prepare_all<'s>(
    site: &'s Site,
    machines: &'s [Machine],
    per_host: &PerHost,
    method: &Method,
) -> Result<(Vec<HostMeasure>, Vec<Option<Subject<'s>>>), Diagnostics> {
    let prepared = site.engine.read_all(machines, |machine| {
        let mut diagnostics = Diagnostics::default();
        (prepare(site, machine, per_host, method, &mut diagnostics), diagnostics)
    });
    let (mut hosts, mut subjects, mut problems) = (vec![], vec![], Diagnostics::default());
    for (machine, (subject, diagnostics)) in machines.iter().zip(prepared) {
        let mut host = HostMeasure { name: machine.host.name.clone(), ..HostMeasure::default() };
        match &subject {
            Ok(subject) => host.settings.clone_from(&subject.contrasts),
            Err(aborted) => (host.failure, host.details) = (Some(aborted.outcome), aborted.details.clone()),
        }
        hosts.push(host);
        subjects.push(subject.ok());
        problems.extend(diagnostics);
    }
    if problems.has_errors() {
        return Err(problems);
    }
    show(&problems);
    Ok((hosts, subjects))
}

fn prepare<'s>(
    site: &'s Site,
    machine: &'s Machine,
    per_host: &PerHost,
    method: &Method,
    diagnostics: &mut Diagnostics,
) -> Result<Subject<'s>, Aborted> {
    let mut reader = HostReader::open(&site.engine, machine)?;
    let facts = reader.facts(&per_host.facts_used(&machine.host, &site.shared))?;
    let (scope, vars) =
        (Scope { host: &machine.host, shared: &site.shared, facts: &facts }, per_host.playbook.vars());
    let desired = per_host.desired(scope, diagnostics);
    let hooks = Hooks::render(method.rollout, vars, scope, diagnostics);
    let command = Command::render("benchmark", &method.benchmark.command, vars, scope)
        .map_err(|error| diagnostics.push(error));
    let (Ok(command), false) = (command, diagnostics.has_errors()) else {
        return Err(ReasonCode::BadPlaybook.because("the playbook has errors").into());
    };
    let variants = read_variants(&mut reader, &desired, method.may_reboot)?;
    diagnostics.0.extend_from_slice(&variants.plan(crate::analysis::measure::Variant::With).conflicts);
    Ok(Subject {
        machine,
        desired,
        command,
        hooks,
        contrasts: variants.contrasts(),
        reboots: variants.needs_reboot(),
    })
}

fn ask(args: &Args, preview: &str, subjects: &[Option<Subject>], rounds: usize) -> Result<(), Diagnostics> {
    let hosts = subjects.iter().flatten().count();
    let asks = !args.yes && hosts > 0;
    match args.format {
        Format::Text => print(preview)?,
        Format::Json if asks => drop(anstream::stderr().write_all(preview.as_bytes())),
        Format::Json => {}
    }
    let mut question = format!("Switch these settings back and forth on {}", count(hosts, "host"));
    if subjects.iter().flatten().any(|subject| subject.reboots) {
        question += &format!(", with {} reboots for each that needs them", 2 * rounds);
    }
    if args.keep_if_better {
        question += ", and apply them where they are better";
    }
    if asks { confirm(&(question + "?")).map_err(Diagnostic::into) } else { Ok(()) }
}

/// Measures one host and fills in its report. Returns whether it counts against `max_failures`.
fn measure_one<'s>(
    site: &'s Site,
    mut subject: Subject<'s>,
    method: &Method,
    keep_if_better: bool,
    stamp: &dyn Fn() -> Stamp,
    host: &mut HostMeasure,
) -> bool {
    let measured = measure::measure(&site.engine, &mut subject, method, &stamp());
    host.samples = measured.samples;
    match measured.result {
        Ok(estimate) => {
            (host.estimate, host.verdict) = (Some(estimate), Some(estimate.verdict(method.benchmark.better)))
        }
        Err(aborted) => (host.failure, host.details) = (Some(aborted.outcome), aborted.details),
    }
    if keep_if_better && host.verdict == Some(BenchmarkVerdict::Better) {
        if site.engine.is_interrupted() {
            not_started(host, "the run was interrupted");
            return false;
        }
        let result = measure::keep(&site.engine, subject, method, &stamp());
        host.kept = result.outcome.is_success();
        (host.failure, host.details) = ((!host.kept).then_some(result.outcome), result.details);
    }
    host.failure
        .is_some_and(|ending| ending == Outcome::Lost || (ending.is_failure() && !measured.benchmark_failed))
}

fn not_started(host: &mut HostMeasure, why: &str) {
    (host.failure, host.details) = (Some(Outcome::NotStarted), vec![why.into()]);
}
