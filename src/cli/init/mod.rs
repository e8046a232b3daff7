//! `kerntune init`: starts a repository, or adds what an existing one lacks.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{CommandResult, Exit, print};
use crate::base::diagnostic::{Diagnostic, printable};
use crate::script::shell::quote;

/// The arguments of `kerntune init`.
#[derive(clap::Args)]
pub struct Args {
    /// Where to write. It is created if need be
    #[arg(default_value = ".", value_name = "DIR")]
    directory: PathBuf,
}

pub fn run(Args { directory }: Args) -> CommandResult {
    let schema = format!("{:#}\n", crate::playbook::schema());
    let files = [
        ("tuning/site.yaml", include_str!("site.yaml")),
        ("inventory.ini", include_str!("inventory.ini")),
        ("schemas/playbook.schema.json", &schema),
        (".vscode/settings.json", include_str!("settings.json")),
        (".vscode/extensions.json", include_str!("extensions.json")),
        (".pre-commit-config.yaml", include_str!("pre-commit-config.yaml")),
    ];
    for (name, text) in files {
        let path = directory.join(name);
        let shown = printable(&path.strip_prefix(".").unwrap_or(&path).to_string_lossy());
        let is_new = create(&path, text)
            .map_err(|error| Diagnostic::error(format!("cannot write {shown}: {error}")))?;
        print(&if is_new {
            format!("wrote  {shown}\n")
        } else {
            format!("kept   {shown}, which was there\n")
        })?;
    }
    print("\nSee what the playbook would change on this machine, and then on the hosts that you list:\n")?;
    if directory != Path::new(".") {
        print(&format!("  cd {}\n", printable(&quote(&directory.to_string_lossy()))))?;
    }
    print(
        "  kerntune plan tuning/site.yaml --local\n  kerntune plan tuning/site.yaml -i inventory.ini -b\n",
    )?;
    Ok(Exit::Success)
}

/// Writes a new file. Returns false if anything is at the path already, even a dangling link.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = match fs::File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        file => file?,
    };
    // Remove a partly written file, because the next `init` would keep it.
    file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))?;
    Ok(true)
}
