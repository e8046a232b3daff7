//! Finds the ansible.cfg that Ansible would use.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::inventory::config::AnsibleConfig;

const NAME: &str = "ansible.cfg";

/// The ansible.cfg that is in use.
#[derive(Clone)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// Whether it is the current directory's or was named, and is not the user's or the machine's.
    pub is_of_project: bool,
}

pub fn is_world_writable(directory: &Path) -> bool {
    fs::metadata(directory).is_ok_and(|metadata| metadata.permissions().mode() & 0o002 != 0)
}

/// The first that can be read. `bare` has the environment alone.
pub fn find(bare: &AnsibleConfig, warnings: &mut Diagnostics) -> Option<ConfigFile> {
    let is_readable = |path: &Path| !path.is_dir() && File::open(path).is_ok();
    if let Some(named) = bare.path("ANSIBLE_CONFIG") {
        let path = if named.is_dir() { named.join(NAME) } else { named };
        if is_readable(&path) {
            return Some(ConfigFile { path, is_of_project: true });
        }
        let path = printable(&path.to_string_lossy());
        warnings.push(Diagnostic::warning(format!("ANSIBLE_CONFIG is passed over: cannot read {path}")));
    }
    let here = Path::new(".").join(NAME);
    if here.exists() && is_world_writable(Path::new(".")) {
        let warning =
            Diagnostic::warning("./ansible.cfg is passed over, since anyone can write to this directory");
        warnings
            .push(warning.help("Ansible does the same; `chmod o-w .`, or name the file in ANSIBLE_CONFIG"));
    } else if is_readable(&here) {
        return Some(ConfigFile { path: here, is_of_project: true });
    }
    let others = [bare.expand("~/.ansible.cfg"), Path::new("/etc/ansible").join(NAME)];
    others.into_iter().find(|path| is_readable(path)).map(|path| ConfigFile { path, is_of_project: false })
}
