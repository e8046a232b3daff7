//! A host's ssh settings, and which of them ssh2 cannot honour.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::deadline::within;
use super::ssh_config::{self, ConfigLine};

/// The time limit for `getent passwd`. Every connection waits for it.
const DIRECTORY_LIMIT: Duration = Duration::from_secs(5);

/// Settings that only OpenSSH can honour, unless they are off.
const ONLY_OPENSSH: &[&str] = &[
    "ProxyJump",
    "ProxyCommand",
    "BindAddress",
    "BindInterface",
    "CheckHostIP",
    "KnownHostsCommand",
    "RevokedHostKeys",
    "VerifyHostKeyDNS",
    "RefuseConnection",
    "SetEnv",
];

/// Ways to log in that ssh2 lacks. It may still get in by another.
const BETTER_WITH_OPENSSH: &[&str] = &[
    "CertificateFile",
    "PKCS11Provider",
    "HostbasedAuthentication",
    "GSSAPIKeyExchange",
    "GSSAPIDelegateCredentials",
    "NoHostAuthenticationForLocalhost",
];

/// libssh2 has it only when it is built with OpenSSL 3.5 or later.
const POST_QUANTUM: &str = "mlkem768x25519-sha256";

static HAS_POST_QUANTUM: LazyLock<bool> = LazyLock::new(|| {
    let built = ssh2::Session::new().and_then(|session| session.supported_algs(ssh2::MethodType::Kex));
    built.is_ok_and(|names| names.contains(&POST_QUANTUM))
});

/// The post-quantum key exchange of OpenSSH before 9.9, which libssh2 lacks.
const EARLIER_POST_QUANTUM: &str = "sntrup761x25519-sha512@openssh.com";

static SSH_LACKS_POST_QUANTUM: LazyLock<bool> = LazyLock::new(|| {
    let known = Command::new("ssh").args(["-Q", "kex"]).output();
    known.is_ok_and(|known| {
        known.status.success() && !String::from_utf8_lossy(&known.stdout).contains(POST_QUANTUM)
    })
});

// What ssh2 may use: after the post-quantum key exchange, the cheapest first. Nothing here relies on SHA-1.
const KEY_EXCHANGES: &[&str] = &[
    "curve25519-sha256",
    "curve25519-sha256@libssh.org",
    "ecdh-sha2-nistp256",
    "ecdh-sha2-nistp384",
    "ecdh-sha2-nistp521",
    "diffie-hellman-group14-sha256",
    "diffie-hellman-group16-sha512",
];
const CIPHERS: &[&str] = &[
    "aes128-gcm@openssh.com",
    "aes256-gcm@openssh.com",
    "aes128-ctr",
    "aes256-ctr",
    "chacha20-poly1305@openssh.com",
];
const MACS: &[&str] =
    &["hmac-sha2-256-etm@openssh.com", "hmac-sha2-512-etm@openssh.com", "hmac-sha2-256", "hmac-sha2-512"];
const SIGNATURES: &[&str] = &[
    "ssh-ed25519",
    "ecdsa-sha2-nistp256",
    "ecdsa-sha2-nistp384",
    "ecdsa-sha2-nistp521",
    "rsa-sha2-512",
    "rsa-sha2-256",
];

/// The user who runs kerntune. As in ssh, the home directory comes from the password database and not from
/// `$HOME`.
pub struct Account {
    pub name: String,
    pub home: PathBuf,
}

impl Account {
    pub fn current() -> Self {
        let uid = rustix::process::getuid().as_raw().to_string();
        let find = |table: Vec<u8>| {
            String::from_utf8_lossy(&table).lines().find_map(|line| {
                match line.split(':').collect::<Vec<_>>()[..] {
                    [name, _, id, _, _, home, _] if id == uid => {
                        Some(Self { name: name.into(), home: home.into() })
                    }
                    _ => None,
                }
            })
        };
        std::fs::read("/etc/passwd")
            .ok()
            .and_then(find)
            .or_else(|| {
                let mut getent = Command::new("getent");
                getent.args(["passwd", &uid]);
                find(within(Instant::now() + DIRECTORY_LIMIT, move || getent.output()).ok()?.ok()?.stdout)
            })
            .unwrap_or_else(|| Self {
                name: std::env::var("USER").unwrap_or_default(),
                home: std::env::home_dir().unwrap_or_default(),
            })
    }
}

/// The value of StrictHostKeyChecking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checking {
    Strict,
    AcceptNew,
    Off,
}

/// The algorithms that both ssh2 and the user's settings allow, in order of preference.
pub struct Algorithms {
    pub key_exchanges: Vec<&'static str>,
    pub ciphers: Vec<&'static str>,
    pub macs: Vec<&'static str>,
    pub host_keys: Vec<&'static str>,
}

/// Keywords and values as `ssh -G` prints them. The first value of a keyword counts.
#[derive(Clone, Debug)]
pub struct SshSettings(Vec<ConfigLine>);

impl SshSettings {
    pub fn from_dump(text: &str) -> Self {
        let lines = text.lines().filter_map(|line| line.split_once(' ')).filter(|(key, _)| *key != "host");
        Self(lines.map(|(keyword, value)| (keyword.to_lowercase(), value.into())).collect())
    }

    /// The settings that these ssh_config lines give, with ssh's defaults added.
    pub fn from_lines(lines: &[ConfigLine], account: &Account) -> Result<Self, String> {
        let mut settings = Self(Vec::new());
        for (keyword, value) in lines {
            let value = match ssh_config::words(value) {
                Some(words) => words.join(" "),
                None if keyword.ends_with("command") => value.clone(),
                None => return Err(format!("the value of `{keyword}`")),
            };
            settings.0.push((keyword.clone(), value));
        }
        if settings.get("identityfile").is_none() {
            let files = ["rsa", "ecdsa", "ed25519"].map(|kind| format!("~/.ssh/id_{kind}"));
            settings.0.extend(files.map(|file| ("identityfile".into(), file)));
        }
        let defaults = [
            ("user", account.name.as_str()),
            ("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2"),
            ("globalknownhostsfile", "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2"),
        ];
        settings.0.extend(defaults.map(|(keyword, value)| (keyword.into(), value.into())));
        Ok(settings)
    }

    pub fn replace(&mut self, keyword: &str, value: &str) {
        self.0.retain(|(found, _)| found != keyword);
        self.0.push((keyword.into(), value.into()));
    }

    #[cfg(test)]
    pub fn sorted(mut self) -> Vec<ConfigLine> {
        // The shared `ssh -G` runs with -v, which changes LogLevel.
        self.0.retain(|(keyword, _)| keyword != "loglevel");
        self.0.sort();
        self.0
    }

    pub fn all<'a>(&'a self, keyword: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(found, _)| found.eq_ignore_ascii_case(keyword)).map(|(_, value)| &**value)
    }

    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.all(keyword).next()
    }

    /// A keyword's value as a boolean. `None` if it is not set.
    pub fn switch(&self, keyword: &str) -> Option<bool> {
        self.get(keyword).map(|value| !matches!(&*value.to_lowercase(), "no" | "false" | "off" | "none"))
    }

    pub fn number(&self, keyword: &str) -> Option<u32> {
        self.get(keyword)?.parse().ok().filter(|number| *number != 0)
    }

    pub fn hostname(&self) -> &str {
        self.get("hostname").unwrap_or_default()
    }

    pub fn user(&self) -> &str {
        self.get("user").unwrap_or_default()
    }

    pub fn port(&self) -> u16 {
        self.get("port").and_then(|port| port.parse().ok()).unwrap_or(22)
    }

    pub fn checking(&self) -> Checking {
        match (self.get("stricthostkeychecking"), self.switch("stricthostkeychecking")) {
            (Some("accept-new"), _) => Checking::AcceptNew,
            (_, Some(false)) => Checking::Off,
            _ => Checking::Strict,
        }
    }

    /// Whether a way to log in, such as `publickey`, is both on and among the preferred.
    pub fn allows(&self, method: &str, keyword: &str) -> bool {
        self.switch(keyword) != Some(false)
            && self
                .get("preferredauthentications")
                .is_none_or(|list| list.split(',').any(|one| one == method))
    }

    pub fn algorithms(&self) -> Algorithms {
        let mut key_exchanges = self.allowed("kexalgorithms", KEY_EXCHANGES);
        // An older ssh cannot list ML-KEM, so its own post-quantum exchange stands for it.
        let is_implied =
            || !self.allowed("kexalgorithms", &[EARLIER_POST_QUANTUM]).is_empty() && *SSH_LACKS_POST_QUANTUM;
        if *HAS_POST_QUANTUM && (!self.allowed("kexalgorithms", &[POST_QUANTUM]).is_empty() || is_implied()) {
            key_exchanges.insert(0, POST_QUANTUM);
        }
        Algorithms {
            key_exchanges,
            ciphers: self.allowed("ciphers", CIPHERS),
            macs: self.allowed("macs", MACS),
            host_keys: self.allowed("hostkeyalgorithms", SIGNATURES),
        }
    }

    fn allowed(&self, keyword: &str, ours: &[&'static str]) -> Vec<&'static str> {
        let allowed = |name: &&str| match self.get(keyword) {
            Some(list) if list.starts_with('-') => !ssh_config::matches_list(list[1..].split(','), name),
            Some(list) if !list.starts_with(['+', '^']) => ssh_config::matches_list(list.split(','), name),
            _ => true,
        };
        ours.iter().copied().filter(allowed).collect()
    }

    /// A setting that rules ssh2 out, because connecting without it would be wrong or unsafe.
    pub fn forbids_ssh2(&self) -> Option<&'static str> {
        let Algorithms { key_exchanges, ciphers, macs, host_keys } = self.algorithms();
        let narrowed = |keyword| self.allowed(keyword, SIGNATURES).len() < SIGNATURES.len();
        let restricted = [
            ("KexAlgorithms", key_exchanges.is_empty()),
            ("Ciphers", ciphers.is_empty()),
            ("MACs", macs.is_empty()),
            ("HostKeyAlgorithms", host_keys.is_empty()),
            (
                "PubkeyAcceptedAlgorithms",
                narrowed("pubkeyacceptedalgorithms") || narrowed("pubkeyacceptedkeytypes"),
            ),
        ];
        self.first_on(ONLY_OPENSSH).or(restricted.into_iter().find_map(|(name, is)| is.then_some(name)))
    }

    /// A setting that ssh2 would ignore, although it may still get in.
    pub fn prefers_openssh(&self) -> Option<&'static str> {
        self.first_on(BETTER_WITH_OPENSSH)
            .or(self.number("connectionattempts").filter(|n| *n > 1).map(|_| "ConnectionAttempts"))
    }

    fn first_on(&self, keywords: &[&'static str]) -> Option<&'static str> {
        keywords.iter().copied().find(|keyword| self.switch(keyword) == Some(true))
    }

    /// The known_hosts files: the user's, then the system's. `None` if a path has a token that only ssh can
    /// expand.
    pub fn known_hosts_files(&self, account: &Account) -> Option<Vec<PathBuf>> {
        let mut files = Vec::new();
        for list in ["userknownhostsfile", "globalknownhostsfile"].iter().filter_map(|key| self.get(key)) {
            // `ssh -G` does not quote a name with spaces, so each run of words may be one.
            let words: Vec<_> = list.split(' ').collect();
            for start in 0..words.len() {
                for end in start..words.len() {
                    files.push(self.path(&words[start..=end].join(" "), account)?);
                }
            }
        }
        files.retain(|file| file != Path::new("none") && file.is_file());
        Some(files)
    }

    /// Expands `~` and the common `%` tokens in a path. `None` if it has any other token.
    pub fn path(&self, text: &str, account: &Account) -> Option<PathBuf> {
        let home = account.home.to_str()?;
        let (mut path, rest) = match text.strip_prefix("~/") {
            Some(rest) => (format!("{home}/"), rest),
            None if text.starts_with('~') => return None,
            None => (String::new(), text),
        };
        let mut chars = rest.chars();
        while let Some(c) = chars.next() {
            match c {
                '%' => path.push_str(&match chars.next()? {
                    '%' => "%".into(),
                    'd' => home.into(),
                    'h' => self.hostname().into(),
                    'p' => self.port().to_string(),
                    'r' => self.user().into(),
                    'u' => account.name.clone(),
                    _ => return None,
                }),
                '$' if chars.as_str().starts_with('{') => return None,
                c => path.push(c),
            }
        }
        Some(path.into())
    }
}
