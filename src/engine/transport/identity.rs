//! The user's keys: which of them ssh2 can use, and in what order.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use ssh_key::public::KeyData;
use ssh_key::{PrivateKey, PublicKey};

use super::deadline::within;
use crate::base::diagnostic::printable;

/// Reads a public key in SSH's wire format, as a host or an agent sends it.
pub fn public_key(blob: &[u8]) -> Option<KeyData> {
    PublicKey::from_bytes(blob).ok().map(KeyData::from)
}

/// The exact size of an RSA key, which ssh-key's `key_size` rounds up to whole bytes. None for other types of key.
pub fn rsa_bits(key: &KeyData) -> Option<usize> {
    let modulus = key.rsa()?.n().as_bytes();
    Some(modulus.len() * 8 - modulus.first()?.leading_zeros() as usize)
}

/// Whether ssh2 can log in with a key of this type. It cannot with a certificate or a security key.
pub fn is_plain(key: &KeyData) -> bool {
    matches!(key, KeyData::Ed25519(_) | KeyData::Rsa(_) | KeyData::Ecdsa(_))
}

/// Whether the agent at `socket` holds something that only OpenSSH can log in with. Finding that out by a
/// failed login would count against this machine on every host.
pub fn agent_needs_openssh(socket: PathBuf, deadline: Instant) -> bool {
    let ask = move || {
        let mut agent = ssh2::Session::new().ok()?.agent().ok()?;
        agent.set_identity_path(&socket).ok()?;
        agent.connect().and_then(|()| agent.list_identities()).ok()?;
        Some(
            agent
                .identities()
                .ok()?
                .iter()
                .any(|held| !public_key(held.blob()).as_ref().is_some_and(is_plain)),
        )
    };
    within(deadline, ask).ok().flatten().unwrap_or(false)
}

/// One of the user's key files, and what can be learnt of it without a passphrase.
pub struct Identity {
    path: PathBuf,
    pub public: Option<KeyData>,
    /// Why ssh2 cannot sign with the file itself. An agent may still hold the key.
    pub unusable: Option<&'static str>,
    has_certificate: bool,
    /// The public and the private key as text, if the file holds both.
    pair: Option<(String, String)>,
}

impl Identity {
    /// Reads a key and its .pub file. `None` if neither can be read.
    pub fn load(path: &Path) -> Option<Self> {
        let read = |suffix: &str| {
            let mut name = path.as_os_str().to_owned();
            name.push(suffix);
            fs::read_to_string(Some(Path::new(&name)).filter(|path| path.is_file())?).ok()
        };
        let public_in = |text: &str| {
            PublicKey::from_openssh(&text.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).ok()
        };
        let (text, beside) = (read(""), read(".pub"));
        let text = text.or_else(|| beside.clone())?;
        // OpenSSH's own format holds the public key unencrypted. The older PEM formats leave it to the .pub file.
        let private = PrivateKey::from_openssh(text.trim()).ok();
        let encrypted = private.as_ref().map_or(text.contains("ENCRYPTED"), PrivateKey::is_encrypted);
        let own_public = private
            .as_ref()
            .and_then(|key| PublicKey::from(key.public_key().key_data().clone()).to_openssh().ok());
        let public = private
            .map(PublicKey::from)
            .or_else(|| public_in(beside.as_ref().unwrap_or(&text)))
            .map(KeyData::from);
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
        let (has_certificate, pair) = (read("-cert.pub").is_some(), own_public.map(|public| (public, text)));
        Some(Self { path: path.into(), public, unusable, has_certificate, pair })
    }

    /// Whether the host accepts this key. Given the public key, libssh2 parses the private one once and not twice, and
    /// with OpenSSL 3.0 each time costs as much as the key exchange.
    pub fn log_in(&self, session: &ssh2::Session, user: &str) -> bool {
        match &self.pair {
            Some((public, private)) => {
                session.userauth_pubkey_memory(user, Some(public), private, None).is_ok()
            }
            None => session.userauth_pubkey_file(user, None, &self.path, None).is_ok(),
        }
    }

    /// Why OpenSSH would do better with this key.
    pub fn prefers_openssh(&self, has_agent: bool) -> Option<String> {
        let why = if self.has_certificate {
            "has a certificate"
        } else if self.public.as_ref().is_some_and(|key| !is_plain(key)) {
            "is of a type that ssh2 lacks"
        } else {
            self.unusable.filter(|_| !has_agent)?
        };
        Some(format!("{} {why}", printable(&self.path.display().to_string())))
    }
}
