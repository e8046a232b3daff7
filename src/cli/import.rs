//! `kerntune import`: prints a playbook made from another tool's configuration.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{CommandResult, Exit, print, show};
use crate::cli::files::read_playbook;
use crate::playbook::import_tuned;

/// The arguments of `kerntune import`.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: ImportSource,
}

#[derive(clap::Subcommand)]
enum ImportSource {
    /// Print a TuneD profile as a playbook. Runs no script, and lists what it leaves out on stderr
    Tuned {
        /// The directory that holds the profile's tuned.conf, or that file
        profile_dir: PathBuf,

        /// Gives one of the profile's variables a value, such as one that only a host could work out
        #[arg(short, long, value_name = "NAME=VALUE", value_parser = assignment)]
        extra_vars: Vec<(String, String)>,
    },
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write NAME=VALUE")
}

pub fn run(args: Args) -> CommandResult {
    let ImportSource::Tuned { profile_dir, extra_vars } = args.source;
    let file = if profile_dir.is_file() { profile_dir } else { profile_dir.join("tuned.conf") };
    let read = |path: &Path| match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Ok(metadata) if !metadata.is_file() => Ok(None),
        _ => read_playbook(path).map(Some),
    };
    let imported = import_tuned::tuned(&file, &extra_vars, &read)?;
    show(&imported.notes);
    print(&imported.playbook)?;
    Ok(Exit::Success)
}
