//! Runs an inventory script.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Map, Value};

use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::base::text::{MAX_BYTES, decode_text};
use crate::inventory::{Inventory, Listing};

const MOST_BYTES: u64 = MAX_BYTES as u64;
const TIMEOUT_VARIABLE: &str = "KERNTUNE_INVENTORY_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

pub fn read(
    inventory: &mut Inventory,
    file: &str,
    path: &Path,
    problems: &mut Diagnostics,
) -> Result<(), Diagnostic> {
    let timeout = timeout()?;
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

fn timeout() -> Result<Duration, Diagnostic> {
    let Ok(text) = std::env::var(TIMEOUT_VARIABLE) else { return Ok(DEFAULT_TIMEOUT) };
    crate::base::duration::parse(&text)
        .ok_or_else(|| Diagnostic::error(format!("{TIMEOUT_VARIABLE} must be a duration, such as 30s or 5m")))
}

fn answer(path: &Path, arguments: &[&str], timeout: Duration) -> io::Result<Map<String, Value>> {
    let output = run(path, arguments, timeout)?;
    if output.trim().is_empty() && arguments.contains(&"--host") {
        return Ok(Map::new());
    }
    // Read as any value first: serde's message about a wrong type would quote the output.
    match serde_json::from_str(&output) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => Err(io::Error::other("its output is not a JSON object")),
        Err(error) => Err(io::Error::other(format!("its output is not JSON: {error}"))),
    }
}

/// Runs the script and returns its output. The output goes to temporary files, because a daemon that the
/// script starts would hold a pipe open.
fn run(path: &Path, arguments: &[&str], timeout: Duration) -> io::Result<String> {
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut command = Command::new(path);
    command.args(arguments).stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            io::Error::other("the interpreter on its #! line is missing, or that line has a Windows line end")
        }
        _ => error,
    })?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        let reason = if start.elapsed() > timeout {
            format!(
                "no answer within {}; {TIMEOUT_VARIABLE} allows more",
                humantime::format_duration(timeout)
            )
        } else if stdout.metadata()?.len() + stderr.metadata()?.len() > MOST_BYTES {
            "it printed more than 256 MiB".to_owned()
        } else {
            std::thread::sleep(
                (start.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(20)),
            );
            continue;
        };
        child.kill()?;
        child.wait()?;
        return Err(io::Error::other(reason));
    };
    if status.success() {
        return decode_text("its output", &contents(stdout)?)
            .map_err(|error| io::Error::other(error.message));
    }
    let complaint = String::from_utf8_lossy(&contents(stderr)?).into_owned();
    let last_line = complaint.trim().lines().last().map(|line| format!(": {line:.300}")).unwrap_or_default();
    Err(io::Error::other(format!("it failed ({status}){last_line}")))
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    file.rewind()?;
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
