//! Runs the binary in a scratch directory and checks what it did. Shared by `cli` and `hosts`.
#![allow(dead_code, unused_imports, reason = "each test binary uses a part")]

pub mod overlay;
mod process;
pub mod snapshots;
pub mod transcript;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use process::{Outcome, Running, run, wait_until};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_kerntune");

/// The root of some Debian packages that `tests/run` unpacks, and does not install.
pub fn unpacked(name: &str) -> PathBuf {
    let home = || PathBuf::from(std::env::var_os("HOME").unwrap()).join(".cache");
    std::env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("kerntune-lab").join(name)
}

/// The root of Debian's tuned package.
pub fn tuned_package() -> PathBuf {
    unpacked("tuned")
}

/// The profiles of that package and its files in /etc/tuned, each by its path on a host.
pub fn tuned_files() -> Vec<(String, String)> {
    let root = tuned_package();
    let entries = |directory| root.join(directory).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths =
        entries("usr/lib/tuned").map(|profile| profile.join("tuned.conf")).chain(entries("etc/tuned"));
    let on_host = |path: &Path| format!("/{}", path.strip_prefix(&root).unwrap().display());
    paths.filter_map(|path| Some((on_host(&path), fs::read_to_string(&path).ok()?))).collect()
}

/// A path in the checkout.
pub fn checkout(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A temporary working and home directory.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self::under(&std::env::temp_dir())
    }

    pub fn under(parent: &Path) -> Self {
        Self(TempDir::with_prefix_in("kerntune-", parent).unwrap())
    }

    /// A sandbox that holds these `(name, contents)` files.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        for (name, contents) in files {
            sandbox.write(name, contents);
        }
        sandbox
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// Writes a file, and the directories that lead to it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn write_executable(&self, name: &str, contents: &str) -> &Self {
        self.write(name, contents);
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command that runs here, without the developer's SSH agent, colours or settings.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        const PERSONAL: [&str; 5] = ["KERNTUNE_", "ANSIBLE_", "SSH_", "CLICOLOR", "XDG_"];
        let mut command = Command::new(program);
        command.current_dir(self.root()).env("HOME", self.root());
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if PERSONAL.iter().any(|prefix| text.starts_with(prefix)) {
                command.env_remove(&name);
            }
        }
        command
    }

    #[track_caller]
    pub fn kerntune(&self, args: &[&str]) -> Outcome {
        run(self.command(BINARY).args(args))
    }
}
