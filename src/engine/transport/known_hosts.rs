//! known_hosts files. libssh2's own reader accepts revoked keys, misses wildcards and stops at a bad line.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::identity::key_type;
use super::ssh_config::matches_list;
use crate::base::diagnostic::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Plain,
    /// The host's key without a port. It is trusted, but another on this port is new, not changed.
    Portless,
    Revoked,
    Authority,
}

enum Names {
    Hashed { salt: Vec<u8>, hash: Vec<u8> },
    Patterns(String),
}

#[derive(Clone)]
struct Key {
    role: Role,
    blob: Vec<u8>,
    /// File and line.
    place: String,
}

#[derive(Default)]
pub struct File(Vec<(Names, Key)>);

impl File {
    /// Like ssh, takes a file that cannot be read as empty.
    pub fn load(path: &Path) -> Self {
        let text = std::fs::read(path).unwrap_or_default();
        Self::parse(&printable(&path.display().to_string()), &String::from_utf8_lossy(&text))
    }

    /// Lines that make no sense are passed over.
    pub fn parse(name: &str, text: &str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        Self(lines.filter_map(|(line, number)| parse_line(line, format!("{name}:{number}"))).collect())
    }

    fn keys_of(&self, host: &str) -> impl Iterator<Item = &Key> {
        let applies = move |names: &Names| match names {
            Names::Hashed { salt, hash } => {
                hmac_sha1_compact::HMAC::mac(host.as_bytes(), salt)[..] == hash[..]
            }
            Names::Patterns(patterns) => matches_list(patterns.split(','), host),
        };
        self.0.iter().filter(move |(names, _)| applies(names)).map(|(_, key)| key)
    }
}

fn parse_line(line: &str, place: String) -> Option<(Names, Key)> {
    let mut words = line.split_ascii_whitespace();
    let (role, names) = match words.next()? {
        "@revoked" => (Role::Revoked, words.next()?),
        "@cert-authority" => (Role::Authority, words.next()?),
        word if word.starts_with(['#', '@']) => return None,
        names => (Role::Plain, names),
    };
    let names = match names.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) {
        Some((salt, hash)) => {
            Names::Hashed { salt: STANDARD.decode(salt).ok()?, hash: STANDARD.decode(hash).ok()? }
        }
        None => Names::Patterns(names.to_lowercase()),
    };
    let (kind, blob) = (words.next()?, STANDARD.decode(words.next()?).ok()?);
    (key_type(&blob)? == type_signed_by(kind)).then_some((names, Key { role, blob, place }))
}

fn type_signed_by(algorithm: &str) -> &str {
    if algorithm.starts_with("rsa-sha2-") { "ssh-rsa" } else { algorithm }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Trusted,
    Unknown,
    /// Each with the file and line that says so.
    Changed(String),
    Revoked(String),
}

/// What the files say about one host.
#[derive(Clone)]
pub struct Known {
    /// As known_hosts spells it.
    pub name: String,
    keys: Vec<Key>,
}

impl Known {
    pub fn find(files: &[impl AsRef<File>], host: &str, port: u16, alias: Option<&str>) -> Self {
        let keys_of = |name: &str| -> Vec<Key> {
            files.iter().flat_map(|file| file.as_ref().keys_of(name)).cloned().collect()
        };
        let host = alias.unwrap_or(host).to_lowercase();
        if alias.is_some() || port == 22 {
            return Self { keys: keys_of(&host), name: host };
        }
        let name = format!("[{host}]:{port}");
        let mut keys = keys_of(&name);
        // With no entry for the port, ssh takes the entry without one.
        if !keys.iter().any(|key| key.role == Role::Plain) {
            let role = |key: &Key| if key.role == Role::Plain { Role::Portless } else { key.role };
            keys.extend(keys_of(&host).into_iter().map(|key| Key { role: role(&key), ..key }));
        }
        Self { name, keys }
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = &Key> {
        self.keys.iter().filter(move |key| key.role == role)
    }

    fn trusted(&self) -> impl Iterator<Item = &Key> {
        self.with_role(Role::Plain).chain(self.with_role(Role::Portless))
    }

    pub fn is_new(&self) -> bool {
        self.with_role(Role::Plain).next().is_none()
    }

    pub fn has_authority(&self) -> bool {
        self.with_role(Role::Authority).next().is_some()
    }

    /// Puts first the algorithms whose keys we can check; a host would otherwise offer its favourite.
    pub fn prefer(&self, algorithms: &mut [&str]) {
        algorithms.sort_by_key(|algorithm| {
            !self.trusted().any(|key| key_type(&key.blob) == Some(type_signed_by(algorithm)))
        });
    }

    pub fn judge(&self, offered: &[u8]) -> Verdict {
        if let Some(key) = self.with_role(Role::Revoked).find(|key| key.blob == offered) {
            return Verdict::Revoked(key.place.clone());
        } else if self.trusted().any(|key| key.blob == offered) {
            return Verdict::Trusted;
        }
        let nearest = self.with_role(Role::Plain).min_by_key(|key| key_type(&key.blob) != key_type(offered));
        nearest.map_or(Verdict::Unknown, |key| Verdict::Changed(key.place.clone()))
    }
}
