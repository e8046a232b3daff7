//! The commands, one a file.

mod ansible;
mod apply;
mod audit;
mod benchmark;
mod bisect;
mod capture;
mod completions;
mod diff;
mod execute;
mod facts;
mod files;
mod help;
mod history;
mod hosts;
mod import;
mod init;
mod inventory;
mod kconfig;
mod man;
mod measure;
mod passwords;
mod plan;
mod playbooks;
mod progress;
mod repository;
mod rollback;
mod sample_length;
mod saved_plans;
mod scheduling;
mod schema;
mod selection;
mod site;
mod snapshot;
mod status;
mod validate;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::base::diagnostic::Diagnostics;

/// Plan and apply kernel, NIC and idle tuning across a Linux fleet, over SSH.
#[derive(Parser)]
#[command(name = "kerntune", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
}

#[derive(Subcommand)]
enum CliCommand {
    /// Check playbooks without contacting a host
    Validate(validate::Args),
    /// Show what would change. Writes nothing on any host
    Plan(plan::Args),
    /// Converge hosts on playbooks or a saved plan, and verify the result
    Apply(apply::Args),
    /// Take back a run, a playbook's settings, or everything
    Rollback(rollback::Args),
    /// Show who owns what, and what has drifted, from the hosts' own records. Needs no playbook
    Status(status::Args),
    /// List the runs on each host
    History(hosts::PatternArgs),
    /// Check hosts for known losses of performance. Needs no playbook, and changes nothing
    Audit(audit::Args),
    /// Compare two hosts or snapshots, or find a fleet's outliers
    Diff(diff::Args),
    /// Print a playbook of a host's tuning
    Capture(capture::Args),
    /// Benchmark hosts with a playbook and without it
    Measure(measure::Args),
    /// Find which settings make a host's benchmark faster or slower
    Bisect(bisect::Args),
    /// Print what each host is: the facts that `when` can test
    Facts(hosts::PatternArgs),
    /// Save hosts' state, to plan against offline
    Snapshot(snapshot::Args),
    /// Print a playbook's kernel options as input for a kernel build
    Kconfig(kconfig::Args),
    /// Print another tool's configuration as a playbook
    Import(import::Args),
    /// Print the inventory as kerntune reads it
    Inventory(inventory::Args),
    /// Print the JSON Schema of a playbook, or of a command's output
    Schema(schema::Args),
    /// Start a repository: a playbook, an inventory, and settings for editors and git. Overwrites nothing
    Init(init::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Write the manual pages
    Man(man::Args),
    /// Work on one host for the Ansible collection, whose plugin is on standard input
    #[command(hide = true)]
    Ansible(ansible::Args),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

/// The formats of an audit.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum ReportFormat {
    #[default]
    Text,
    Json,
    /// For a comment on a pull request
    Markdown,
    /// One page that needs nothing else, with a map of the hosts
    Html,
    /// The fixes as one playbook, for `plan`, `apply` and `measure`
    Playbook,
}

/// The exit codes. Of those that fit a run, the one listed first is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Failed = 1,
    Partial = 4,
    Changes = 2,
    RebootsOnly = 3,
    Success = 0,
}

type CommandResult = Result<Exit, Diagnostics>;

/// Runs the command line `args`, the first of which is the program's name.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let matches = help::with_examples(Cli::command()).try_get_matches_from(args);
    let exit = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => dispatch(cli.command).unwrap_or_else(|diagnostics| {
            show(&diagnostics);
            Exit::Failed
        }),
        Err(usage) => {
            let _ = usage.print();
            if usage.use_stderr() { Exit::Failed } else { Exit::Success }
        }
    };
    ExitCode::from(exit as u8)
}

fn dispatch(command: CliCommand) -> CommandResult {
    match command {
        CliCommand::Validate(args) => validate::run(args),
        CliCommand::Plan(args) => plan::run(args),
        CliCommand::Apply(args) => apply::run(args),
        CliCommand::Ansible(args) => ansible::run(args),
        CliCommand::Rollback(args) => rollback::run(args),
        CliCommand::Status(args) => status::run(args),
        CliCommand::History(args) => history::run(args),
        CliCommand::Audit(args) => audit::run(args),
        CliCommand::Diff(args) => diff::run(args),
        CliCommand::Capture(args) => capture::run(args),
        CliCommand::Measure(args) => measure::run(args),
        CliCommand::Bisect(args) => bisect::run(args),
        CliCommand::Facts(args) => facts::run(args),
        CliCommand::Snapshot(args) => snapshot::run(args),
        CliCommand::Schema(args) => schema::run(args),
        CliCommand::Init(args) => init::run(args),
        CliCommand::Completions(args) => completions::run(args),
        CliCommand::Man(args) => man::run(args),
        CliCommand::Kconfig(args) => kconfig::run(args),
        CliCommand::Import(args) => import::run(args),
        CliCommand::Inventory(args) => inventory::run(args),
    }
}

fn print(text: &str) -> Result<(), Diagnostics> {
    printed(anstream::stdout().write_all(text.as_bytes()))
}

fn print_json(report: &impl serde::Serialize) -> Result<(), Diagnostics> {
    printed(crate::report::write_json(std::io::stdout().lock(), report))
}

/// A reader that has gone away (`| head`) is no error.
fn printed(result: std::io::Result<()>) -> Result<(), Diagnostics> {
    match result {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(crate::base::diagnostic::Diagnostic::error(format!("cannot write the result: {error}"))
                .into())
        }
        _ => Ok(()),
    }
}

fn show(diagnostics: &Diagnostics) {
    let _ = anstream::stderr().write_all(diagnostics.render().as_bytes());
}
