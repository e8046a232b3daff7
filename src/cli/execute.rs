//! What `apply` and `rollback` share: show the plan, ask, roll out, and say how each host ended.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::time::SystemTime;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::site::Site;
use super::{CommandResult, Exit, Format, print, print_json, scheduling};
use crate::base::diagnostic::Diagnostic;
use crate::base::refusal::ReasonCode;
use crate::engine::planning::Planned;
use crate::engine::rollout::{Approved, roll_out};
use crate::engine::{Engine, Event, Machine};
use crate::plan::outcome::{HostResult, Outcome};
use crate::plan::records::journal::{RunKind, Stamp};
use crate::playbook::desired::{Amount, Rollout};
use crate::report::run;
use crate::report::{self, count, plan_text};

/// The flags of a command that changes hosts.
#[derive(clap::Args)]
pub struct RunArgs {
    /// Do not ask first
    #[arg(short, long)]
    pub yes: bool,

    /// Reboot the hosts that need it. A new command line boots once, and is kept only if the host is healthy
    #[arg(long)]
    pub reboot: bool,

    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

/// What a run does and for which playbook, as its title and its journal show it.
pub struct RunDescription {
    pub kind: RunKind,
    pub title: String,
    pub playbook: Option<String>,
    pub commit: Option<String>,
    /// The lines above the plan, which say what a rollback takes back.
    pub heading: Vec<String>,
    pub takes_back: Vec<Stamp>,
}

impl RunDescription {
    pub fn of_apply(title: String, commit: Option<String>) -> Self {
        let playbook = Some(title.clone());
        Self { kind: RunKind::Apply, title, playbook, commit, heading: vec![], takes_back: vec![] }
    }
}

/// Why no host may start: another run holds the canary, or is busy with the same playbooks on some host.
fn contested(planned: &[Planned], rollout: &Rollout) -> Option<String> {
    let is_held = |host: &&Planned| host.report.reason_codes.contains(&ReasonCode::Locked);
    let has_canary = !matches!(rollout.canary, Amount::Hosts(0) | Amount::Percent(0));
    let canary = planned.iter().find(|host| is_held(host) || host.queued.is_some()).filter(|_| has_canary);
    let (held, role) = match canary.filter(is_held) {
        Some(canary) => (canary, "its canary"),
        None => (planned.iter().find(|host| host.is_held_by_rival)?, "the host"),
    };
    Some(format!(
        "another run holds {role} {}, and two runs would split the fleet; try again once it ends",
        held.report.name
    ))
}

pub fn execute<'s>(
    site: &'s Site,
    machines: &[Machine],
    mut planned: Vec<Planned<'s>>,
    rollout: &Rollout,
    description: RunDescription,
    args: &RunArgs,
) -> CommandResult {
    let waves = scheduling::check(site, machines, &mut planned, rollout)?;
    let (mut reports, mut approved, contested) = (vec![], vec![], contested(&planned, rollout));
    for Planned { report, approved: plan, candidate, queued, .. } in planned {
        approved.extend(queued.zip(plan).zip(candidate).map(|((queued, plan), candidate)| Approved {
            queued,
            plan,
            candidate,
        }));
        reports.push(report);
    }
    approved.retain(|_| contested.is_none());
    let report = report::plan::Report {
        soak_seconds: rollout.soak.map(|soak| soak.as_secs()),
        heading: description.heading.clone(),
        is_rollback: description.kind == RunKind::Rollback,
        ..report::plan::Report::new(&description.title, reports, waves)
    };
    let (text, kind, takes_back) =
        (plan_text::render(&report, site.view()), description.kind, description.takes_back.clone());
    let asks = !args.yes && !approved.is_empty();
    match args.format {
        Format::Text => print(&text)?,
        Format::Json if asks => drop(anstream::stderr().write_all(text.as_bytes())),
        Format::Json => {}
    }
    if asks {
        let verb = if description.kind == RunKind::Rollback { "Roll back" } else { "Change" };
        let reboots = report
            .hosts
            .iter()
            .filter(|host| args.reboot && host.boot.is_some() && host.all_reasons().is_empty())
            .count();
        let rebooting = if reboots > 0 { format!(", and reboot {reboots}") } else { String::new() };
        confirm(&format!("{verb} {}{rebooting}?", count(approved.len(), "host")))?;
    }

    let stamp = (!approved.is_empty()).then(|| stamp(description));
    let mut ended = BTreeMap::new();
    if let Some(stamp) = &stamp {
        catch_interrupts(&site.engine);
        let results = roll_out(&site.engine, approved, rollout, machines.len(), stamp);
        ended.extend(results.into_iter().map(|result| (result.name.clone(), result)));
    }
    let result = |host: report::plan::HostReport| {
        let result = ended.remove(&host.name).unwrap_or_else(|| HostResult::untouched(&host));
        let mut result = HostResult { failed_trial: host.failed_trial, ..result };
        result.details.extend(contested.clone().filter(|_| result.outcome == Outcome::NotStarted));
        if kind == RunKind::Rollback && result.outcome == Outcome::RolledBack {
            result.outcome = Outcome::Failed;
            result.details.push("the rollback was undone, so the host keeps the settings".into());
        }
        if result.settings.is_empty() { HostResult { settings: host.settings, ..result } } else { result }
    };
    let hosts = report.hosts.into_iter().map(result).collect();
    let report = run::Report { takes_back, ..run::Report::new(kind, stamp.map(|stamp| stamp.id), hosts) };
    match args.format {
        Format::Text => print(&report.render(site.view())),
        Format::Json => print_json(&report),
    }?;
    Ok(site.exit_after(report.summary.into_keys()))
}

pub fn confirm(question: &str) -> Result<(), Diagnostic> {
    if !std::io::stdin().is_terminal() {
        return Err(Diagnostic::error("the plan was not carried out: there is no terminal to ask on")
            .help("add --yes to go ahead"));
    }
    let _ = write!(std::io::stderr(), "\n{question} [y/N] ");
    let mut answer = String::new();
    let _ = std::io::stdin().read_line(&mut answer);
    let is_yes = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    if is_yes {
        Ok(())
    } else {
        Err(Diagnostic::error("the plan was not carried out: the answer was not yes"))
    }
}

/// Handles signals during a run. After the first, no more hosts start. A second Ctrl-C ends the program, and
/// the hosts revert by themselves.
pub fn catch_interrupts(engine: &Engine) {
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP]) else { return };
    let (interrupted, events) = (engine.interrupted.clone(), engine.events());
    std::thread::spawn(move || {
        for signal in signals.forever() {
            if !interrupted.swap(true, std::sync::atomic::Ordering::SeqCst) {
                let line = "Interrupted: no more hosts start, and running ones finish or undo. Ctrl-C again leaves them to revert by themselves.";
                let _ = events.send(Event::Say(line.into()));
            } else if signal == SIGINT {
                std::process::exit(Exit::Failed as i32);
            }
        }
    });
}

pub fn stamp(RunDescription { kind, playbook, commit, .. }: RunDescription) -> Stamp {
    let started = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let digits: String = started.chars().filter(char::is_ascii_digit).collect();
    let (date, time) = digits.split_at(8);
    let id = format!("{date}-{}-{}{:03x}", &time[..6], &time[6..], fastrand::u16(..0x1000));
    let user = ["SUDO_USER", "USER", "LOGNAME"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|user| !user.is_empty()));
    let user = user.unwrap_or_else(|| match rustix::process::getuid() {
        uid if uid.is_root() => "root".into(),
        uid => format!("uid{}", uid.as_raw()),
    });
    let operator = format!("{user}@{}", rustix::system::uname().nodename().to_string_lossy());
    // The host's lock holds the operator as one word of a line, and the history is listed up to a journal's first `[`.
    let operator = operator.replace(|c: char| c.is_whitespace() || c.is_control() || c == '[', "_");
    Stamp { id, kind, started, operator, playbook, commit, renamed: BTreeMap::new(), drains: None }
}
