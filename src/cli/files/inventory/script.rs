//! Runs an inventory script.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Map, Value};

use super::program;
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::inventory::{Inventory, Listing};

pub fn read(
    inventory: &mut Inventory,
    file: &str,
    path: &Path,
    problems: &mut Diagnostics,
) -> Result<(), Diagnostic> {
    let timeout = program::timeout()?;
    let ask = |arguments: &[&str]| {
        answer(path, arguments, timeout).map_err(|error| {
            Diagnostic::error(printable(&format!(
                "inventory script `{file} {}`: {error}",
                arguments.join(" ")
            )))
        })
    };
    let listing = Listing::new(ask(&["--list"])?);
    let hosts = inventory.read_listing(file, &listing, problems);
    if !listing.has_host_vars() {
        for host in hosts {
            inventory.set_listed_vars(&host, &ask(&["--host", &host])?);
        }
    }
    Ok(())
}

fn answer(path: &Path, arguments: &[&str], timeout: Duration) -> io::Result<Map<String, Value>> {
    let mut command = Command::new(path);
    command.args(arguments);
    let printed = program::run(command, timeout).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            io::Error::other("the interpreter on its #! line is missing, or that line has a Windows line end")
        }
        _ => error,
    })?;
    if !printed.status.success() {
        Err(printed.failure())
    } else if printed.stdout.trim_ascii().is_empty() && arguments.contains(&"--host") {
        Ok(Map::new())
    } else {
        printed.json()
    }
}
