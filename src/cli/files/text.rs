//! Reads a file of the user's, up to the limit on its size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::base::diagnostic::{Diagnostic, printable};
use crate::base::text::{MAX_BYTES, decode_text};

pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    decode_text(&path.to_string_lossy(), &read_bytes(path).map_err(|error| unreadable(path, error))?)
}

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}

/// Whether a file is a script, or is compiled: ELF, or Mach-O for one or several architectures. Its mode does not
/// tell, since on a Windows share every file is executable.
pub fn is_program(bytes: &[u8]) -> bool {
    let magics: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    magics.iter().any(|magic| bytes.starts_with(magic))
}

pub(super) fn unreadable(path: &Path, reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {reason}", printable(&path.to_string_lossy())))
}
