//! `kerntune man`: writes a manual page for each command.

use std::io;
use std::path::{Path, PathBuf};

use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::{CommandResult, Exit, help};
use crate::base::diagnostic::Diagnostic;

const EXIT_CODES: [(Exit, &str); 5] = [
    (Exit::Failed, "Usage, bad input, or a host that failed, was rolled back, or was lost after a change."),
    (Exit::Partial, "Some hosts were unreachable or blocked, and the rest were handled."),
    (Exit::Changes, "With --detailed-exitcode: there are changes."),
    (Exit::RebootsOnly, "With --detailed-exitcode: only reboots are outstanding."),
    (Exit::Success, "Success."),
];

/// The arguments of `kerntune man`.
#[derive(clap::Args)]
pub struct Args {
    /// Where to write them. It is created if need be
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

pub fn run(Args { directory }: Args) -> CommandResult {
    let mut command = help::public_commands().disable_help_subcommand(true);
    command.build();
    std::fs::create_dir_all(&directory)
        .and_then(|()| write_pages(&command, &directory))
        .map_err(|error| Diagnostic::error(format!("cannot write in {}: {error}", directory.display())))?;
    Ok(Exit::Success)
}

fn write_pages(command: &clap::Command, directory: &Path) -> io::Result<()> {
    let man = Man::new(command.clone()).source(concat!("kerntune ", env!("CARGO_PKG_VERSION")));
    let mut page = vec![];
    man.render(&mut page)?;

    let mut rest = Roff::new();
    rest.control("SH", ["EXAMPLES"]);
    for (purpose, line) in help::examples_of(command) {
        rest.control("TP", []).text([roman(*purpose)]).text([bold(*line)]);
    }
    rest.control("SH", ["EXIT STATUS"]).text([roman("The first that fits is used.")]);
    for (code, meaning) in EXIT_CODES {
        rest.control("TP", []).text([bold((code as u8).to_string())]).text([roman(meaning)]);
    }
    rest.to_writer(&mut page)?;
    std::fs::write(directory.join(man.get_filename()), page)?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, directory))
}
