//! known_hosts files. libssh2's own reader accepts revoked keys, misses wildcards and stops at a bad line.

use std::path::Path;
use std::sync::OnceLock;

use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;
use ssh_key::known_hosts::{HostPatterns, KnownHosts, Marker};
use ssh_key::public::KeyData;

use super::name_index::NameIndex;
use super::ssh_config::matches_list;
use crate::base::diagnostic::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Plain,
    /// The host's key from an entry without a port. It is trusted, but a different key on this port counts as
    /// unknown, not as changed.
    Portless,
    Revoked,
    Authority,
}

#[derive(Clone)]
struct HostKey {
    role: Role,
    data: KeyData,
    /// File and line.
    place: String,
}

/// The hosts that a line is for.
enum KeyOwners {
    Patterns(Vec<String>),
    Hashed(Box<HashedName>),
}

/// A name that `HashKnownHosts` has hidden. Each has its own salt, so it can only be tried against each host in turn.
struct HashedName {
    salted: Hmac<Sha1>,
    hash: [u8; 20],
    /// The name, once a host has matched it. Later hosts then need no hashing.
    revealed: OnceLock<String>,
}

impl KeyOwners {
    fn include(&self, host: &str) -> bool {
        match self {
            Self::Patterns(patterns) => matches_list(patterns.iter().map(String::as_str), host),
            Self::Hashed(name) => match name.revealed.get() {
                Some(revealed) => revealed == host,
                None if name.salted.clone().chain_update(host).finalize().into_bytes() == name.hash => {
                    name.revealed.get_or_init(|| host.into());
                    true
                }
                None => false,
            },
        }
    }
}

/// The keys of one known_hosts file, each with the names that it is for.
#[derive(Default)]
pub struct KnownHostsFile(NameIndex<(KeyOwners, HostKey)>);

impl KnownHostsFile {
    /// Reads a file. As in ssh, one that cannot be read counts as empty.
    pub fn load(path: &Path) -> Self {
        let text = std::fs::read(path).unwrap_or_default();
        Self::parse(&printable(&path.display().to_string()), &String::from_utf8_lossy(&text))
    }

    /// Parses a file's text. As in ssh, a line that is damaged or has an unknown type of key is skipped.
    pub fn parse(name: &str, text: &str) -> Self {
        let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
        let mut index = NameIndex::default();
        for (owners, key) in lines.filter_map(|(line, number)| parse_line(line, format!("{name}:{number}"))) {
            let patterns =
                if let KeyOwners::Patterns(patterns) = &owners { Some(patterns.clone()) } else { None };
            index.push(patterns.as_deref(), (owners, key));
        }
        Self(index)
    }

    fn keys_of(&self, host: &str) -> impl Iterator<Item = &HostKey> {
        self.0.candidates(host).filter(move |(owners, _)| owners.include(host)).map(|(_, key)| key)
    }
}

fn parse_line(line: &str, place: String) -> Option<(KeyOwners, HostKey)> {
    // ssh also takes a signature algorithm for the type of an RSA key, which ssh-key does not.
    let line = line.split_whitespace().map(type_signed_by).collect::<Vec<_>>().join(" ");
    let entry = KnownHosts::new(&line).next()?.ok()?;
    let role = match entry.marker() {
        None => Role::Plain,
        Some(Marker::Revoked) => Role::Revoked,
        Some(Marker::CertAuthority) => Role::Authority,
    };
    let key = HostKey { role, data: entry.public_key().key_data().clone(), place };
    let owners = match HostPatterns::from(entry) {
        HostPatterns::Patterns(patterns) => {
            KeyOwners::Patterns(patterns.iter().map(|it| it.to_lowercase()).collect())
        }
        HostPatterns::HashedName { salt, hash } => {
            let salted = Hmac::new_from_slice(&salt).ok()?;
            KeyOwners::Hashed(Box::new(HashedName { salted, hash, revealed: OnceLock::new() }))
        }
    };
    Some((owners, key))
}

fn type_signed_by(algorithm: &str) -> &str {
    if matches!(algorithm, "rsa-sha2-256" | "rsa-sha2-512") { "ssh-rsa" } else { algorithm }
}

/// What known_hosts says of the key that a host offers.
#[derive(Debug, PartialEq, Eq)]
pub enum HostKeyStatus {
    Trusted,
    Unknown,
    /// Another key is on record. This and `Revoked` hold the file and line of the entry.
    Changed(String),
    Revoked(String),
}

/// What the files say about one host.
#[derive(Clone)]
pub struct KnownKeys {
    /// The host's name as known_hosts spells it: `db1`, or `[db1]:2222`.
    pub name: String,
    keys: Vec<HostKey>,
}

impl KnownKeys {
    pub fn find(files: &[impl AsRef<KnownHostsFile>], host: &str, port: u16, alias: Option<&str>) -> Self {
        let keys_of = |name: &str| -> Vec<HostKey> {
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
            let role = |key: &HostKey| if key.role == Role::Plain { Role::Portless } else { key.role };
            keys.extend(keys_of(&host).into_iter().map(|key| HostKey { role: role(&key), ..key }));
        }
        Self { name, keys }
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = &HostKey> {
        self.keys.iter().filter(move |key| key.role == role)
    }

    fn trusted(&self) -> impl Iterator<Item = &HostKey> {
        self.with_role(Role::Plain).chain(self.with_role(Role::Portless))
    }

    pub fn is_new(&self) -> bool {
        self.with_role(Role::Plain).next().is_none()
    }

    pub fn has_authority(&self) -> bool {
        self.with_role(Role::Authority).next().is_some()
    }

    /// Moves to the front the algorithms for which a key is on record. The host might otherwise offer a key
    /// that cannot be checked.
    pub fn prefer(&self, algorithms: &mut [&str]) {
        algorithms.sort_by_key(|algorithm| {
            !self.trusted().any(|key| key.data.algorithm().as_str() == type_signed_by(algorithm))
        });
    }

    pub fn judge(&self, offered: &KeyData) -> HostKeyStatus {
        if let Some(key) = self.with_role(Role::Revoked).find(|key| key.data == *offered) {
            return HostKeyStatus::Revoked(key.place.clone());
        } else if self.trusted().any(|key| key.data == *offered) {
            return HostKeyStatus::Trusted;
        }
        let nearest =
            self.with_role(Role::Plain).min_by_key(|key| key.data.algorithm() != offered.algorithm());
        nearest.map_or(HostKeyStatus::Unknown, |key| HostKeyStatus::Changed(key.place.clone()))
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;

    use super::*;

    #[test]
    fn a_hashed_line_stays_its_own_hosts_however_often_it_is_asked() {
        let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB";
        let hashed = |name: &str, salt: [u8; 20]| {
            let hash =
                Hmac::<Sha1>::new_from_slice(&salt).unwrap().chain_update(name).finalize().into_bytes();
            format!("|1|{}|{}", STANDARD.encode(salt), STANDARD.encode(hash))
        };
        let lines =
            [hashed("a", [1; 20]), "A,c".into(), hashed("b", [2; 20]), "*,!b".into(), hashed("a", [3; 20])];
        let file =
            KnownHostsFile::parse("", &String::from_iter(lines.map(|names| format!("{names} {key}\n"))));
        for (host, places) in [("a", ":1:2:4:5"), ("b", ":3"), ("c", ":2:4"), ("a", ":1:2:4:5"), ("b", ":3")]
        {
            assert_eq!(String::from_iter(file.keys_of(host).map(|key| &*key.place)), places, "{host}");
        }
    }
}
