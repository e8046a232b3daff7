//! Finds the git commit of a playbook's checkout.

use std::path::Path;
use std::process::{Command, Stdio};

/// The commit, with `-dirty` if tracked files have changes. `None` outside a checkout, or without git.
pub fn commit_of(playbook: &Path) -> Option<String> {
    let mut git = Command::new("git");
    git.arg("-C").arg(super::playbook_dir(playbook)?).env("GIT_OPTIONAL_LOCKS", "0");
    let output = git
        .args(["describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"])
        .stdin(Stdio::null())
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
