//! `kerntune completions`: prints a shell's completion script.

use super::{CommandResult, Exit, help, print};

/// The arguments of `kerntune completions`.
#[derive(clap::Args)]
pub struct Args {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> CommandResult {
    let mut script = vec![];
    clap_complete::generate(args.shell, &mut help::public_commands(), "kerntune", &mut script);
    print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Success)
}
