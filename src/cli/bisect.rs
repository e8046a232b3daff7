//! `kerntune bisect`: finds which settings explain a difference in one host's benchmark.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::execute::{catch_interrupts, confirm};
use super::hosts::HostArgs;
use super::site::Site;
use super::{CommandResult, Exit, benchmark, diff, playbooks, print, show};
use crate::analysis::bisect::suspects::Suspects;
use crate::analysis::diff::capture::capture_to_try;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::benchmark::bisect::{self, Bisected, read_suspects};
use crate::engine::benchmark::{Method, Subject};
use crate::engine::{Event, HostReader, Machine};
use crate::plan::outcome::{Aborted, Outcome};
use crate::playbook::desired::{Desired, Tuning};
use crate::playbook::{PerHost, Playbook, RenderedTuning, Scope};
use crate::report::bisect::Report;
use crate::report::style::{BAD, BOLD, PLAIN, paint, paragraph};

/// The arguments of `kerntune bisect`.
#[derive(clap::Args)]
pub struct Args {
    /// A playbook file with a `measure` key. Without --like, its changes are the suspects
    playbook: PathBuf,

    /// Suspect all that differs from this host, or snapshot file
    #[arg(long, value_name = "FAST")]
    like: Option<String>,

    /// Do not ask first
    #[arg(short, long)]
    yes: bool,

    /// Also try boot parameters, once the live settings are done. That takes dozens of reboots
    #[arg(long)]
    reboot: bool,

    #[command(flatten)]
    hosts: HostArgs,
}

/// What differs from the fast host.
struct Differences {
    playbook: Playbook,
    left_out: BTreeMap<String, Vec<String>>,
}

/// A host that is ready to be searched.
struct SearchableHost<'s> {
    subject: Subject<'s>,
    suspects: Suspects,
    /// The suspects' tunings as they were written.
    source: (Desired, Vec<RenderedTuning>),
}

pub fn run(args: Args) -> CommandResult {
    let (playbook, site) = playbooks::open_one(&args.playbook, args.hosts.to_change("bisect")?)?;
    let (benchmark, rollout) = (benchmark::of(&playbook, &site)?, playbook.rollout(&site.shared)?);
    let per_host = playbook.bind(&site.inventory, &site.shared)?;
    let machine = only_machine(&site, &per_host)?;
    playbooks::refuse_unopened(per_host.unopened(&machine.host, &site.shared, true).into_iter())?;
    let differences = match args.like.as_deref().map(|fast| differences(&site, &machine, fast)).transpose()? {
        Some(Err(exit)) => return Ok(exit),
        differences => differences.and_then(Result::ok),
    };
    let like = differences.as_ref().map(|it| it.playbook.bind(&site.inventory, &site.shared)).transpose()?;

    let (host, view) = (machine.host.name.as_str(), site.view());
    let method = Method { benchmark: &benchmark, rollout: &rollout, may_reboot: args.reboot };
    let mut diagnostics = Diagnostics::default();
    let prepared = prepare(&site, &machine, (&per_host, like.as_ref()), &method, &mut diagnostics);
    if diagnostics.has_errors() {
        return Err(diagnostics);
    }
    show(&diagnostics);
    let SearchableHost { subject, suspects, source } = match prepared {
        Ok(prepared) => prepared,
        Err(Aborted { outcome, details, .. }) => {
            say(&format!("{}  {}\n", paint(BOLD, host), paint(BAD, outcome.words())));
            details.iter().for_each(|detail| say(&paragraph(PLAIN, 2, detail, view.width)));
            return Ok(site.exit_after([outcome]));
        }
    };
    let left_out =
        suspects.set_aside.clone().into_iter().chain(differences.iter().flat_map(|it| it.left_out.clone()));
    let report =
        Report { host, suspects: &suspects, benchmark: &benchmark, left_out: left_out.collect(), view };
    say(&report.preview());
    if suspects.all.is_empty() {
        say(&paragraph(
            BAD,
            2,
            "There is nothing to compare: no setting that can be switched differs.",
            view.width,
        ));
        return Ok(site.exit_after([Outcome::Blocked]));
    }
    if !args.yes {
        let reboots = match suspects.reboots() {
            true => ", with dozens of reboots, which lose any value that was set by hand",
            false => "",
        };
        confirm(&format!("Switch these settings back and forth{reboots}?"))?;
    }

    catch_interrupts(&site.engine);
    site.engine.tell(Event::Begin { title: "Searching", hosts: 1 });
    let stamp = benchmark::stamps(&playbook, &args.playbook)();
    let tell = |evidence: &_| site.engine.tell(Event::Say(report.evidence(evidence)));
    let Bisected { findings, refused, settings, result } =
        bisect::bisect(&site.engine, (&subject, &suspects), (&method, &stamp), &tell);
    site.engine.clear_progress();
    say(&report.conclusion(&findings, &refused, &result));
    if result.is_ok() || !findings.causes.is_empty() {
        print(&report.playbook((&findings, &settings), (&source.0, &source.1))?)?;
    }
    let is_untried = result.is_ok() && findings.wholes.is_empty();
    Ok(site.exit_after(result.err().map(|it| it.outcome).or(is_untried.then_some(Outcome::Blocked))))
}

/// Standard output is kept for the playbook.
fn say(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

fn only_machine(site: &Site, per_host: &PerHost) -> Result<Machine, Diagnostics> {
    let mut machines = site.machines(per_host.hosts().to_vec())?;
    match (machines.len(), machines.pop()) {
        (1, Some(machine)) => Ok(machine),
        (selected, _) => {
            let error = Diagnostic::error(format!("bisect works on one host, and {selected} are selected"));
            Err(error.help("name one of the playbook's hosts with -l").into())
        }
    }
}

/// The inner error is the exit code, if one of the two could not be read.
fn differences(site: &Site, slow: &Machine, fast: &str) -> Result<Result<Differences, Exit>, Diagnostics> {
    let named = |name: &str, names: Vec<String>| diff::one_host(site.machines_named(&names)?, name);
    let fast = match diff::names_a_file(fast) {
        true => diff::from_file(site, Path::new(fast))?,
        false => named(fast, site.inventory.select(fast)?)?,
    };
    let machines = [fast, named(&slow.host.name, vec![slow.host.name.clone()])?];
    let snapshots = match diff::read(site, &machines) {
        Ok(snapshots) => snapshots,
        Err(exit) => return Ok(Err(exit)),
    };
    let name = super::capture::playbook_name(&machines[0].host.name);
    let captured = capture_to_try(&name, &snapshots[0], &snapshots[1])?;
    let mut diagnostics = Diagnostics::default();
    let playbook = Playbook::from_text(&name, &captured.playbook, &mut diagnostics).ok_or(diagnostics)?;
    let mut left_out = captured.left_out;
    let why = "no playbook can set the other host's value, so only the nearest one is tried";
    left_out.extend((!captured.approximate.is_empty()).then(|| (why.into(), captured.approximate)));
    Ok(Ok(Differences { playbook, left_out }))
}

/// The benchmark and the hooks are `per_host`'s, and so are the suspects unless there is a `like`.
fn prepare<'s>(
    site: &'s Site,
    machine: &'s Machine,
    (per_host, like): (&PerHost, Option<&PerHost>),
    method: &Method,
    diagnostics: &mut Diagnostics,
) -> Result<SearchableHost<'s>, Aborted> {
    let mut reader = HostReader::open(&site.engine, machine)?;
    let facts = reader.facts(&per_host.facts_used(&machine.host, &site.shared))?;
    let scope = Scope { host: &machine.host, shared: &site.shared, facts: &facts };
    let written = like.unwrap_or(per_host);
    let source = (written.desired(scope, diagnostics), written.rendered(scope));
    let desired = if like.is_some() { only_to_try(&source.0) } else { source.0.clone() };
    let subject = benchmark::subject((machine, scope), desired, (per_host.playbook, method), diagnostics)?;
    let suspects = read_suspects(&mut reader, &subject.desired, method.may_reboot)?;
    diagnostics.0.extend_from_slice(&suspects.conflicts);
    Ok(SearchableHost { subject, suspects, source })
}

/// Another host's values. The kernel may refuse some, and no playbook on this host may be taken for their owner.
fn only_to_try(desired: &Desired) -> Desired {
    let optional = |tuning: &Arc<Tuning>| Arc::new(Tuning { optional: true, ..Tuning::clone(tuning) });
    Desired { tunings: desired.tunings.iter().map(optional).collect(), ..Desired::nothing_of("(bisect)") }
}
