//! The user's keys: which of them ssh2 can use, and in what order.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::base::diagnostic::printable;

/// Takes one length-prefixed field off the front of SSH's wire format.
fn field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (value, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    *bytes = rest;
    Some(value)
}

pub fn key_type(mut blob: &[u8]) -> Option<&str> {
    std::str::from_utf8(field(&mut blob)?).ok()
}

/// None for other kinds of key.
pub fn rsa_bits(mut blob: &[u8]) -> Option<usize> {
    let (kind, _exponent, modulus) = (field(&mut blob)?, field(&mut blob)?, field(&mut blob)?);
    let first = modulus.iter().position(|byte| *byte != 0)?;
    (kind == b"ssh-rsa").then(|| (modulus.len() - first) * 8 - modulus[first].leading_zeros() as usize)
}

/// Neither a certificate nor a security key.
pub fn is_plain(blob: &[u8]) -> bool {
    key_type(blob).is_some_and(|kind| {
        matches!(kind, "ssh-ed25519" | "ssh-rsa")
            || (kind.starts_with("ecdsa-sha2-") && !kind.contains("cert"))
    })
}

pub struct Identity {
    pub path: PathBuf,
    pub public: Option<Vec<u8>>,
    /// Why ssh2 cannot sign with the file itself. An agent may still hold the key.
    pub unusable: Option<&'static str>,
    has_certificate: bool,
}

impl Identity {
    /// None if there is no such key.
    pub fn load(path: &Path) -> Option<Self> {
        let read = |suffix: &str| {
            let mut name = path.as_os_str().to_owned();
            name.push(suffix);
            fs::read_to_string(Some(Path::new(&name)).filter(|path| path.is_file())?).ok()
        };
        let public_in = |text: &str| STANDARD.decode(text.split_ascii_whitespace().nth(1)?).ok();
        let (text, beside) = (read(""), read(".pub"));
        let text = text.or_else(|| beside.clone())?;
        let header = openssh_header(&text);
        let encrypted = header.as_ref().map_or(text.contains("ENCRYPTED"), |(encrypted, _)| *encrypted);
        let public = header.map(|(_, public)| public).or_else(|| public_in(beside.as_ref().unwrap_or(&text)));
        let exposed =
            |file: fs::Metadata| file.uid() == rustix::process::getuid().as_raw() && file.mode() & 0o77 != 0;
        let unusable = if !text.contains("PRIVATE KEY-----") {
            Some("holds no private key")
        } else if encrypted {
            Some("is encrypted, and needs ssh-agent")
        } else if fs::metadata(path).is_ok_and(exposed) {
            Some("is open to other users")
        } else {
            None
        };
        Some(Self { path: path.into(), public, unusable, has_certificate: read("-cert.pub").is_some() })
    }

    /// Why OpenSSH would do better with this key.
    pub fn prefers_openssh(&self, has_agent: bool) -> Option<String> {
        let why = if self.has_certificate {
            "has a certificate"
        } else if self.public.as_ref().is_some_and(|blob| !is_plain(blob)) {
            "is of a type that ssh2 lacks"
        } else {
            self.unusable.filter(|_| !has_agent)?
        };
        Some(format!("{} {why}", printable(&self.path.display().to_string())))
    }
}

/// Whether a key in OpenSSH's format is encrypted, and its public half, which never is.
fn openssh_header(text: &str) -> Option<(bool, Vec<u8>)> {
    let body = text.split_once("-----BEGIN OPENSSH PRIVATE KEY-----")?.1.split_once("-----")?.0;
    let bytes = STANDARD.decode(body.split_ascii_whitespace().collect::<String>()).ok()?;
    let mut rest = bytes.strip_prefix(b"openssh-key-v1\0")?;
    let (cipher, _kdf, _kdf_options) = (field(&mut rest)?, field(&mut rest)?, field(&mut rest)?);
    let mut keys = rest.get(4..)?;
    Some((cipher != b"none", field(&mut keys)?.into()))
}
