//! Finds a host's settings with `ssh -G`, run once for all hosts to which the same lines apply.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::ErrorKind;
use std::net::IpAddr;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use super::child::{Child, OnDrop};
use super::session::{Interruption, Received};
use super::settings::{Account, SshSettings};
use super::ssh_config::{self, ConfigLine, SshConfig};
use super::target::Remote;
use super::with_output;

/// Settings that often differ from host to host, and that are simple enough to work out here.
const PERSONAL: &[&str] = &["hostname", "port", "user", "hostkeyalias"];

/// `ssh -G` prints these with their `%` tokens unexpanded, or their values do not matter to us.
const HOST_NEUTRAL: &[&str] = &["identityfile", "certificatefile", "proxycommand", "proxyjump"];

/// A cache that computes each key's value once. Computing one does not block the others.
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let cell = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        cell.get_or_init(compute).clone()
    }
}

/// Finds each host's ssh settings, and caches what hosts have in common.
#[derive(Default)]
pub struct Resolver {
    account: OnceLock<Account>,
    configs: Memo<Option<String>, Result<Arc<SshConfig>, String>>,
    shared: Memo<(Option<String>, Vec<ConfigLine>), Option<SshSettings>>,
    #[cfg(test)]
    pub queries: std::sync::atomic::AtomicUsize,
}

/// The ssh_config lines that apply to a host, as kerntune reads them without ssh.
struct MatchedConfig {
    file: Option<String>,
    config: Arc<SshConfig>,
    lines: Vec<ConfigLine>,
    personal: Vec<ConfigLine>,
}

impl Resolver {
    pub fn account(&self) -> &Account {
        self.account.get_or_init(Account::current)
    }

    pub fn resolve(&self, remote: &Remote, deadline: Instant) -> Result<SshSettings, String> {
        let matched =
            self.read(remote).ok().filter(|matched| remote.program.is_none() && matched.can_share());
        let shared = matched.and_then(|matched| {
            let mut settings = self.shared.get(matched.key(), || {
                let (settings, log) = self.ask(remote, true, deadline).ok()?;
                matched.agrees_with(&settings, &log).then_some(settings)
            })?;
            matched.personal.iter().for_each(|(keyword, value)| settings.replace(keyword, value));
            Some(settings)
        });
        shared.map_or_else(|| Ok(self.ask(remote, false, deadline)?.0), Ok)
    }

    /// A host's settings from kerntune's own reading of ssh_config, for a machine without ssh.
    pub fn resolve_alone(&self, remote: &Remote) -> Result<SshSettings, String> {
        let needs_ssh = |what| format!("ssh is not installed, and is needed to understand {what}");
        let matched = self.read(remote).map_err(needs_ssh)?;
        let mut settings = SshSettings::from_lines(&matched.lines, self.account()).map_err(needs_ssh)?;
        matched.personal.iter().for_each(|(keyword, value)| settings.replace(keyword, value));
        Ok(settings)
    }

    /// Runs `ssh -G`, and returns the settings and its standard error.
    pub fn ask(
        &self,
        remote: &Remote,
        verbose: bool,
        deadline: Instant,
    ) -> Result<(SshSettings, String), String> {
        #[cfg(test)]
        self.queries.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let mut command = Command::new(remote.program.as_deref().unwrap_or("ssh"));
        command
            .arg("-G")
            .args(&remote.args)
            .arg("-T")
            .args(verbose.then_some("-v"))
            .arg("--")
            .arg(&remote.host);
        let mut child =
            Child::spawn(&mut command, OnDrop::KillGroup).map_err(|error| match error.kind() {
                ErrorKind::NotFound => "the ssh program was not found".into(),
                _ => format!("cannot run ssh: {error}"),
            })?;
        let mut received = Received::default();
        let stop = received.exchange(&mut child, &[], 16 << 20, deadline, |_| false);
        let settings = SshSettings::from_dump(&String::from_utf8_lossy(&received.out));
        match stop {
            Err(Interruption::Closed) if settings.get("hostname").is_some() => {
                Ok((settings, String::from_utf8_lossy(&received.err).into_owned()))
            }
            Err(Interruption::TimedOut) => Err("timed out waiting for `ssh -G` to read its settings".into()),
            _ => Err(with_output("ssh refused its settings", &received.err)),
        }
    }

    fn read(&self, remote: &Remote) -> Result<MatchedConfig, String> {
        let (file, mut lines) = ssh_config::read_args(&remote.args)?;
        let owned_file = file.map(String::from);
        let config = self
            .configs
            .get(owned_file.clone(), || SshConfig::load(file, &self.account().home).map(Arc::new))?;
        config.select(&remote.host, false, &mut lines);
        let hostname = match first(&lines, "hostname")? {
            Some(template) => template.replace("%h", &remote.host),
            None => remote.host.clone(),
        };
        let hostname = hostname.to_lowercase();
        if hostname.contains(['%', '@', '/']) || remote.host.contains(['@', '/']) {
            return Err("this host name".into());
        }
        if config.second_pass {
            config.select(&hostname, true, &mut lines);
        }
        if first(&lines, "canonicalizehostname")?.is_some_and(|value| value != "no") {
            return Err("CanonicalizeHostname".into());
        }
        let mut personal = vec![("hostname".to_owned(), hostname)];
        if let Some(port) = first(&lines, "port")? {
            let port = port.parse::<u16>().ok().filter(|port| *port != 0).ok_or("this Port")?;
            personal.push(("port".into(), port.to_string()));
        }
        personal.extend(first(&lines, "user")?.map(|user| ("user".into(), user)));
        personal
            .extend(first(&lines, "hostkeyalias")?.map(|name| ("hostkeyalias".into(), name.to_lowercase())));
        lines.retain(|(keyword, _)| !PERSONAL.contains(&keyword.as_str()));
        if personal.iter().any(|(_, value)| value.contains(['%', '$'])) {
            return Err("a token in User or HostKeyAlias".into());
        }
        Ok(MatchedConfig { file: owned_file, config, lines, personal })
    }
}

fn first(lines: &[ConfigLine], keyword: &str) -> Result<Option<String>, String> {
    let Some((_, value)) = lines.iter().find(|(found, _)| found == keyword) else { return Ok(None) };
    match ssh_config::words(value).as_deref() {
        Some([word]) if !word.is_empty() => Ok(Some(word.clone())),
        _ => Err(format!("the value of `{keyword}`")),
    }
}

impl MatchedConfig {
    fn can_share(&self) -> bool {
        // ssh rewrites addresses such as 127.1 or 0:0::1 to their usual form.
        let kept_as_is = |name: &str| match name.parse::<IpAddr>() {
            Ok(address) => address.to_string() == name,
            Err(_) => {
                !name.contains(':')
                    && name.is_ascii()
                    && name.rsplit('.').next().is_some_and(|last| last.starts_with(char::is_alphabetic))
            }
        };
        self.personal.iter().all(|(keyword, value)| keyword != "hostname" || kept_as_is(value))
            && self
                .lines
                .iter()
                .all(|(keyword, value)| !value.contains('%') || HOST_NEUTRAL.contains(&&**keyword))
    }

    /// The cache key for the shared settings. Hosts with the same key differ only in the `PERSONAL` settings.
    fn key(&self) -> (Option<String>, Vec<ConfigLine>) {
        let personal = self.personal.iter().map(|(keyword, _)| (keyword.clone(), String::new()));
        (self.file.clone(), self.lines.iter().cloned().chain(personal).collect())
    }

    /// Whether `ssh -G` confirms this reading: it gives the same values, and read no other file. A log
    /// that is worded otherwise confirms nothing, and each host then gets a query of its own.
    fn agrees_with(&self, settings: &SshSettings, log: &str) -> bool {
        let mut files =
            log.lines().filter_map(|line| line.split_once("Reading configuration data ")).peekable();
        log.contains("OpenSSH_")
            && files.peek().is_some() != self.config.files.is_empty()
            && files.all(|(_, path)| self.config.files.contains(Path::new(path)))
            && self.personal.iter().all(|(keyword, value)| settings.get(keyword) == Some(value))
    }
}
