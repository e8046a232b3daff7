//! `kerntune measure`: benchmarks hosts with a playbook and without it, one host after another.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use indexmap::IndexMap;

use super::execute::{catch_interrupts, confirm};
use super::hosts::HostArgs;
use super::site::Site;
use super::{CommandResult, Format, benchmark, playbooks, print, print_json, show};
use crate::analysis::measure::pool::LikeHosts;
use crate::analysis::measure::{BenchmarkVerdict, Variant, switching};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::benchmark::measure::{self, read_variants};
use crate::engine::benchmark::{Method, Subject};
use crate::engine::{Event, HostReader, Machine};
use crate::facts::FactsUsed;
use crate::plan::outcome::{Aborted, Outcome};
use crate::plan::records::journal::Stamp;
use crate::playbook::{PerHost, Scope};
use crate::report::measure::{HostMeasure, Report, preview, render_pool};
use crate::report::{FORMAT, count};

/// The arguments of `kerntune measure`.
#[derive(clap::Args)]
pub struct Args {
    /// A playbook file with a `measure` key
    playbook: PathBuf,

    /// Apply the playbook where it is shown to be better. Like hosts are judged together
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

/// A host that can be measured.
struct MeasurableHost<'s> {
    subject: Subject<'s>,
    hardware: String,
    reboots: bool,
    /// It runs another version of the playbook, which is neither side.
    has_other_version: bool,
}

/// Works through hosts one after another, until it is interrupted or too many have failed.
struct HostByHost<'s> {
    site: &'s Site,
    failures: usize,
    most_failures: usize,
}

pub fn run(args: Args) -> CommandResult {
    let (playbook, site) = playbooks::open_one(&args.playbook, args.hosts.to_change("measure")?)?;
    let (benchmark, rollout) = (benchmark::of(&playbook, &site)?, playbook.rollout(&site.shared)?);
    let per_host = playbook.bind(&site.inventory, &site.shared)?;
    let machines = site.machines(per_host.hosts().to_vec())?;
    playbooks::refuse_unopened(
        machines.iter().flat_map(|it| per_host.unopened(&it.host, &site.shared, true)),
    )?;
    let method = Method { benchmark: &benchmark, rollout: &rollout, may_reboot: args.reboot };
    let (mut hosts, prepared) = prepare_all(&site, &machines, &per_host, &method)?;
    ask(&args, &preview(&hosts, site.view()), &prepared, benchmark.rounds)?;

    catch_interrupts(&site.engine);
    let stamp = benchmark::stamps(&playbook, &args.playbook);
    let (unit, better, view) = (benchmark.parser.unit(), benchmark.better, site.view());
    let say = |text: String| if args.format == Format::Text { print(&text) } else { Ok(()) };
    let mut pace =
        HostByHost { site: &site, failures: 0, most_failures: rollout.max_failures.of(machines.len()) };
    for (host, prepared) in hosts.iter_mut().zip(&prepared) {
        if let Some(MeasurableHost { subject, .. }) = prepared {
            pace.step("Measuring", host, |host| measure_one(&site, subject, &method, &stamp(), host));
        }
        say(host.render(playbook.name(), unit, better, view))?;
    }

    let pools = pools(&hosts, &prepared, &method);
    say(pools.iter().map(|pool| render_pool(pool, &hosts, view)).collect())?;
    let to_keep = pools.iter().filter(|pool| args.keep_if_better && pool.verdict == BenchmarkVerdict::Better);
    let to_keep = HashSet::<_>::from_iter(to_keep.flat_map(|pool| &pool.hosts));
    for (host, prepared) in hosts.iter_mut().zip(prepared).filter(|(host, _)| to_keep.contains(&host.name)) {
        if host.verdict == Some(BenchmarkVerdict::Worse) {
            host.details
                .push("it is worse on this host, although it is better on the like hosts together".into());
        } else if prepared.as_ref().is_some_and(|it| it.has_other_version) {
            host.details.push("the host has another version applied, or a part of it, which was not measured and may be better".into());
        } else if let Some(MeasurableHost { subject, .. }) = prepared {
            pace.step("Applying", host, |host| keep_one(&site, subject, &method, &stamp(), host));
        }
        say(host.render_keeping(view))?;
    }

    let exit = site.exit_after(hosts.iter().filter_map(|host| host.failure));
    if args.format == Format::Json {
        print_json(&Report { format: FORMAT, playbook: playbook.name().into(), unit, better, hosts, pools })?;
    }
    Ok(exit)
}

impl HostByHost<'_> {
    /// `work` returns whether its host counts against `max_failures`.
    fn step(
        &mut self,
        title: &'static str,
        host: &mut HostMeasure,
        work: impl FnOnce(&mut HostMeasure) -> bool,
    ) {
        let why = if self.site.engine.is_interrupted() {
            "the run was interrupted"
        } else if self.failures > self.most_failures {
            "more hosts failed than max_failures allows"
        } else {
            self.site.engine.tell(Event::Begin { title, hosts: 1 });
            self.failures += usize::from(work(host));
            return self.site.engine.clear_progress();
        };
        (host.failure, host.details) = (Some(Outcome::NotStarted), vec![why.into()]);
    }
}

/// Each host's report so far, and for those that can be measured, what that takes.
fn prepare_all<'s>(
    site: &'s Site,
    machines: &'s [Machine],
    per_host: &PerHost,
    method: &Method,
) -> Result<(Vec<HostMeasure>, Vec<Option<MeasurableHost<'s>>>), Diagnostics> {
    let read = site.engine.read_all(machines, |machine| {
        let mut host = HostMeasure { name: machine.host.name.clone(), ..HostMeasure::default() };
        let mut diagnostics = Diagnostics::default();
        let prepared = prepare(site, machine, per_host, method, (&mut host, &mut diagnostics))
            .map_err(|aborted| (host.failure, host.details) = (Some(aborted.outcome), aborted.details));
        ((host, prepared.ok()), diagnostics)
    });
    let (hosts, diagnostics): (Vec<_>, Vec<_>) = read.into_iter().unzip();
    let mut problems = Diagnostics::default();
    diagnostics.into_iter().for_each(|more| problems.extend(more));
    if problems.has_errors() {
        return Err(problems);
    }
    show(&problems);
    Ok(hosts.into_iter().unzip())
}

fn prepare<'s>(
    site: &'s Site,
    machine: &'s Machine,
    per_host: &PerHost,
    method: &Method,
    (host, diagnostics): (&mut HostMeasure, &mut Diagnostics),
) -> Result<MeasurableHost<'s>, Aborted> {
    let mut reader = HostReader::open(&site.engine, machine)?;
    let facts = reader.facts(&per_host.facts_used(&machine.host, &site.shared))?;
    let hardware = reader.facts(&FactsUsed::hardware())?.hardware();
    let scope = Scope { host: &machine.host, shared: &site.shared, facts: &facts };
    let desired = per_host.desired(scope, diagnostics);
    let subject = benchmark::subject((machine, scope), desired, (per_host.playbook, method), diagnostics)?;
    let variants = read_variants(&mut reader, &subject.desired, method.may_reboot)?;
    diagnostics.0.extend_from_slice(&variants.plan(Variant::With).conflicts);
    (host.settings, host.was_applied) = (variants.contrasts(), variants.is_applied());
    host.dropped = switching::dropped(variants.plan(Variant::With));
    let has_other_version = variants.is_applied() && variants.found.is_none();
    Ok(MeasurableHost { subject, hardware, reboots: variants.needs_reboot(), has_other_version })
}

fn ask(
    args: &Args,
    preview: &str,
    prepared: &[Option<MeasurableHost>],
    rounds: usize,
) -> Result<(), Diagnostics> {
    let hosts = prepared.iter().flatten().count();
    let asks = !args.yes && hosts > 0;
    match args.format {
        Format::Text => print(preview)?,
        Format::Json if asks => drop(anstream::stderr().write_all(preview.as_bytes())),
        Format::Json => {}
    }
    let mut question = format!("Switch these settings back and forth on {}", count(hosts, "host"));
    if prepared.iter().flatten().any(|host| host.reboots) {
        question += &format!(", with {} to {} reboots for each that needs them", 2 * rounds, 3 * rounds - 1);
    }
    if args.keep_if_better {
        question += ", and apply them where they are better";
    }
    if asks { confirm(&(question + "?")).map_err(Diagnostic::into) } else { Ok(()) }
}

/// Measures one host and fills in its report. Returns whether it counts against `max_failures`.
fn measure_one(
    site: &Site,
    subject: &Subject,
    method: &Method,
    stamp: &Stamp,
    host: &mut HostMeasure,
) -> bool {
    let measured = measure::measure(&site.engine, (subject, &host.settings), method, stamp);
    (host.settings, host.samples) = (measured.settings, measured.samples);
    match measured.result {
        Ok(estimate) => {
            (host.estimate, host.verdict) = (Some(estimate), Some(estimate.verdict(method.benchmark.better)))
        }
        Err(aborted) => (host.failure, host.details) = (Some(aborted.outcome), aborted.details),
    }
    let skipped =
        |setting| format!("{setting}: the kernel refused its optional value, so neither side had it");
    host.details.extend(measured.refused.iter().map(skipped));
    host.failure
        .is_some_and(|ending| ending == Outcome::Lost || (ending.is_failure() && !measured.benchmark_failed))
}

/// Applies the playbook to one host. Returns whether that counts against `max_failures`.
fn keep_one<'s>(
    site: &'s Site,
    subject: Subject<'s>,
    method: &Method,
    stamp: &Stamp,
    host: &mut HostMeasure,
) -> bool {
    let result = measure::keep(&site.engine, subject, method, stamp);
    host.kept = result.outcome.is_success();
    (host.failure, host.details) = ((!host.kept).then_some(result.outcome), result.details);
    result.outcome.is_failure()
}

fn pools(hosts: &[HostMeasure], prepared: &[Option<MeasurableHost>], method: &Method) -> Vec<LikeHosts> {
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for (host, prepared) in hosts.iter().zip(prepared).filter(|(host, _)| host.estimate.is_some()) {
        let likeness = (prepared.as_ref().map(|it| &it.hardware), &host.settings);
        alike.entry(likeness).or_default().push((host.name.as_str(), host.samples.as_slice()));
    }
    alike.values().filter_map(|hosts| LikeHosts::of(hosts, method.benchmark.better)).collect()
}
