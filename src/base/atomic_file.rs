//! Replaces a file on the controller atomically.

use std::io::Write;
use std::path::Path;

/// Who may read a new file, as the mode that the umask then narrows.
#[derive(Clone, Copy)]
pub enum Readers {
    Anyone = 0o666,
    Owner = 0o600,
}

/// Replaces a file with `text`. If that fails, the old file stays as it was.
pub fn replace_file(path: &Path, text: &str, readers: Readers) -> Result<(), String> {
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let replace = || -> std::io::Result<()> {
        // A device or a pipe is written to, not replaced.
        if path.exists() && !path.is_file() {
            return std::fs::write(path, text);
        }
        let mode = std::os::unix::fs::PermissionsExt::from_mode(readers as u32);
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(directory)?;
        file.write_all(text.as_bytes())?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    replace().map_err(|error| format!("cannot write {}: {}", path.display(), error.kind()))
}
