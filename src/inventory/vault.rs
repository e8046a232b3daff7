//! Opens what ansible-vault encrypted, in formats 1.1 and 1.2.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use aes::Aes256;
use ctr::Ctr128BE;
use ctr::cipher::{KeyIvInit, StreamCipher};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::base::diagnostic::{Diagnostic, printable};
use crate::base::text::decode_text;

const HEADER: &str = "$ANSIBLE_VAULT;";
const ROUNDS: u32 = 10_000;
const BLOCK_BYTES: usize = 16;

pub fn is_encrypted(text: &str) -> bool {
    text.trim_start().starts_with(HEADER)
}

/// A vault password, and the label that `--vault-id` gave it.
#[derive(Clone)]
pub struct VaultPassword {
    pub label: String,
    pub secret: Vec<u8>,
}

/// The passwords that could be read, and why the others could not.
#[derive(Default)]
pub struct VaultPasswords {
    pub found: Vec<VaultPassword>,
    pub failures: Vec<String>,
}

/// Why a vault stays shut. `missing` holds the reasons why some passwords could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum VaultError {
    NoPassword { missing: Vec<String> },
    WrongPassword { label: Option<String>, missing: Vec<String> },
    Damaged(&'static str),
}

impl VaultError {
    /// `subject` is the file or the variable.
    pub fn about(&self, subject: &str) -> Diagnostic {
        let error = |reason: &str| Diagnostic::error(format!("cannot decrypt {subject}: {reason}"));
        match self {
            Self::NoPassword { missing } if missing.is_empty() => error("no vault password was given")
                .help("add --vault-password-file FILE, --vault-id LABEL@SOURCE or -J"),
            Self::NoPassword { missing } => error(&missing.join("; ")),
            Self::WrongPassword { label, missing } => {
                let label = label.as_ref().map(|label| format!(" for the label `{}`", printable(label)));
                let reason = format!("the vault password{} is wrong or missing", label.unwrap_or_default());
                let altered = "if the password is right, the encrypted text was altered";
                error(&reason).help(if missing.is_empty() { altered.into() } else { missing.join("; ") })
            }
            Self::Damaged(how) => error(&format!("the vault is damaged: {how}")),
        }
    }
}

type OpenedVault = Result<Arc<str>, VaultError>;
type ReadPasswords = Box<dyn FnOnce() -> VaultPasswords + Send>;

/// The vault passwords of a command. They are read when the first vault is opened, since that may run a script.
pub struct Keyring {
    passwords: LazyLock<VaultPasswords, ReadPasswords>,
    /// With `vault_id_match`, the label of a vault that has none. Otherwise every password is tried.
    default_label: Option<String>,
    /// By the encrypted text. Opening takes milliseconds, and many hosts and directories may share a vault.
    opened: Mutex<HashMap<Arc<str>, Arc<OnceLock<OpenedVault>>>>,
}

impl Default for Keyring {
    fn default() -> Self {
        Self::new(VaultPasswords::default, None)
    }
}

impl Keyring {
    pub fn new(
        read: impl FnOnce() -> VaultPasswords + Send + 'static,
        default_label: Option<String>,
    ) -> Self {
        Self { passwords: LazyLock::new(Box::new(read)), default_label, opened: Mutex::default() }
    }

    fn decrypt(&self, encrypted: &str) -> Result<String, VaultError> {
        let envelope = Envelope::parse(encrypted)?;
        let VaultPasswords { found, failures } = &*self.passwords;
        if found.is_empty() {
            return Err(VaultError::NoPassword { missing: failures.clone() });
        }
        let label = envelope.label.or(self.default_label.as_deref());
        let (labelled, mut others): (Vec<_>, Vec<_>) = found.iter().partition(|it| Some(&*it.label) == label);
        others.retain(|_| self.default_label.is_none());
        let padded = labelled.iter().chain(&others).find_map(|password| envelope.decrypt(&password.secret));
        let padded = padded.ok_or_else(|| VaultError::WrongPassword {
            label: envelope.label.map(String::from),
            missing: failures.clone(),
        })?;
        let plain = unpadded(&padded).ok_or(VaultError::Damaged("its padding is wrong"))?;
        decode_text("", plain).map_err(|_| VaultError::Damaged("what it holds is not text"))
    }

    pub fn open(&self, encrypted: &Arc<str>) -> OpenedVault {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        let own = opened.entry(encrypted.clone()).or_default().clone();
        drop(opened);
        own.get_or_init(|| self.decrypt(encrypted).map(Arc::from)).clone()
    }
}

/// The parts of a vault's text.
struct Envelope<'a> {
    label: Option<&'a str>,
    salt: Vec<u8>,
    signature: Vec<u8>,
    ciphertext: Vec<u8>,
}

impl<'a> Envelope<'a> {
    /// After the header comes hex, which holds three more lines of hex.
    fn parse(text: &'a str) -> Result<Self, VaultError> {
        let (header, body) =
            text.trim().split_once('\n').or(text.trim().split_once(' ')).unwrap_or((text, ""));
        let label =
            match header.trim().strip_prefix(HEADER).map(|rest| Vec::from_iter(rest.split(';'))).as_deref() {
                Some(["1.1" | "1.2", "AES256"]) => None,
                Some(["1.2", "AES256", label]) => Some(*label),
                _ => return Err(VaultError::Damaged("its first line is not that of format 1.1 or 1.2")),
            };
        let digits = String::from_iter(body.split_whitespace());
        if !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(VaultError::Damaged("it holds more than hex digits, as after a merge conflict"));
        }
        let cut_short = || VaultError::Damaged("a part of it is missing or altered");
        let lines = hex::decode(digits).map_err(|_| cut_short())?;
        let parts: Result<Vec<_>, _> = lines.split(|byte| *byte == b'\n').map(hex::decode).collect();
        let [salt, signature, ciphertext] =
            parts.ok().and_then(|it| it.try_into().ok()).ok_or_else(cut_short)?;
        if ciphertext.is_empty() || !ciphertext.len().is_multiple_of(BLOCK_BYTES) {
            return Err(cut_short());
        }
        Ok(Self { label, salt, signature, ciphertext })
    }

    /// `None` if the signature does not fit this password.
    fn decrypt(&self, password: &[u8]) -> Option<Vec<u8>> {
        let derived = pbkdf2::pbkdf2_hmac_array::<Sha256, 80>(password, &self.salt, ROUNDS);
        let (cipher_key, signing_key, counter) = (&derived[..32], &derived[32..64], &derived[64..]);
        let signer = Hmac::<Sha256>::new_from_slice(signing_key).ok()?;
        signer.chain_update(&self.ciphertext).verify_slice(&self.signature).ok()?;
        let mut plain = self.ciphertext.clone();
        Ctr128BE::<Aes256>::new_from_slices(cipher_key, counter).ok()?.apply_keystream(&mut plain);
        Some(plain)
    }
}

/// Takes off the PKCS #7 padding that ansible-vault adds, although CTR needs none.
fn unpadded(padded: &[u8]) -> Option<&[u8]> {
    let count = Some(usize::from(*padded.last()?)).filter(|count| (1..=BLOCK_BYTES).contains(count))?;
    padded.get(..padded.len().checked_sub(count)?)
}
