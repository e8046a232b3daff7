//! `kerntune import`: prints a playbook made from another tool's configuration.

mod sysctl_files;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{CommandResult, Exit, print, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::cli::files::read_playbook;
use crate::playbook::imported::Import;
use crate::playbook::{import_sysctl, import_tuned};

/// The arguments of `kerntune import`.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: ImportSource,
}

#[derive(clap::Subcommand)]
enum ImportSource {
    /// Print sysctl.conf and sysctl.d files as a playbook. What it leaves out is a comment there
    Sysctl {
        /// Files, of which the later wins, or directories such as /etc/sysctl.d
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,

        /// The playbook's name, which owns its settings on a host
        #[arg(long, default_value = "sysctl")]
        name: String,
    },
    /// Print a TuneD profile as a playbook. Runs no script. What it leaves out is a comment there
    Tuned {
        /// The directory that holds the profile's tuned.conf, or that file
        profile_dir: PathBuf,

        /// Gives a variable its value, or a call that only a host could work out its result: `f:exec:uname:-r=6.1.0`
        #[arg(short, long, value_name = "NAME=VALUE", value_parser = assignment)]
        extra_vars: Vec<(String, String)>,
    },
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write NAME=VALUE")
}

pub fn run(args: Args) -> CommandResult {
    let imported = match args.source {
        ImportSource::Sysctl { files, name } => {
            let mut notes = Diagnostics::default();
            let files = sysctl_files::read(&files, &mut notes)?;
            import_sysctl::sysctl(&name, &files, notes)?
        }
        ImportSource::Tuned { profile_dir, extra_vars } => tuned(profile_dir, &extra_vars)?,
    };
    show(&imported.notes);
    print(&imported.playbook)?;
    Ok(Exit::Success)
}

fn tuned(profile_dir: PathBuf, given: &[(String, String)]) -> Result<Import, Diagnostic> {
    let file = if profile_dir.is_file() { profile_dir } else { profile_dir.join("tuned.conf") };
    let read = |path: &Path| match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Ok(metadata) if !metadata.is_file() => Ok(None),
        _ => read_playbook(path).map(Some),
    };
    import_tuned::tuned(&file, given, &read)
}
