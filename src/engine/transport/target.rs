//! How to reach one host, from the command line and Ansible's connection variables.

use std::time::Duration;

use super::escalation::Escalation;
use super::this_machine::LocalClaim;
use super::variables::{ConnectionVariables, Password, ReadVariable, TargetError, plugin_name};
use super::{Error, Options, Relay};
use crate::base::home::expand_home;
use crate::base::secret::MASK;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

// Each list holds the aliases of one variable. If a host sets several, the first here wins, as in Ansible.
const HOST: &[&str] = &["ansible_paramiko_host", "ansible_ssh_host", "ansible_host"];
const PORT: &[&str] = &["ansible_paramiko_port", "ansible_ssh_port", "ansible_port"];
const USER: &[&str] = &["ansible_paramiko_user", "ansible_ssh_user", "ansible_user"];
const KEY: &[&str] =
    &["ansible_paramiko_private_key_file", "ansible_ssh_private_key_file", "ansible_private_key_file"];
const PASSWORD: &[&str] = &[
    "ansible_paramiko_password",
    "ansible_paramiko_pass",
    "ansible_ssh_password",
    "ansible_ssh_pass",
    "ansible_password",
];
const TIMEOUT: &[&str] = &["ansible_paramiko_timeout", "ansible_ssh_timeout", "ansible_timeout"];
const KEY_CHECKING: &[&str] =
    &["ansible_paramiko_host_key_checking", "ansible_ssh_host_key_checking", "ansible_host_key_checking"];

/// Variables that would change the login, and what to do in their place.
const UNSUPPORTED: &[(&[&str], &str)] = &[
    (&["ansible_ssh_private_key", "ansible_private_key"], "load the key into ssh-agent, or name its file"),
    (&["ansible_ssh_pkcs11_provider"], "load the token into ssh-agent"),
];

/// The values of `ansible_connection`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ConnectionPlugin {
    Local,
    Ssh,
    /// SSH, with variables of its own.
    Paramiko,
}

impl ConnectionPlugin {
    fn reads<'n>(self, names: &[&'n str]) -> Vec<&'n str> {
        names.iter().copied().filter(|name| self == Self::Paramiko || !name.contains("_paramiko_")).collect()
    }
}

/// How to reach one host. It holds passwords, so it is not `Debug`.
#[derive(Clone)]
pub struct Target {
    pub(super) name: String,
    /// None for this machine.
    pub(super) remote: Option<Remote>,
    pub(super) escalation: Option<Escalation>,
    pub(super) timeout: Duration,
    /// Ansible, if it reaches the host for us.
    pub(super) relay: Option<Relay>,
    /// Present if the inventory, and not `--local`, says that it is this machine.
    claim: Option<LocalClaim>,
    /// The words of its variables that came out of a vault.
    secrets: Vec<String>,
}

/// The address, ssh arguments and password of a host that is reached over SSH.
#[derive(Clone)]
pub(super) struct Remote {
    pub host: String,
    pub port: Option<u16>,
    /// The user that a flag or a variable names, who is also in `args`.
    pub user: Option<String>,
    /// Options for `ssh`, in Ansible's order: the first value of a setting wins.
    pub args: Vec<String>,
    /// The key file that the user named, which is also in `args`.
    pub key: Option<String>,
    pub program: Option<String>,
    pub password: Password,
}

impl Target {
    pub fn new(name: &str, options: &Options, read: ReadVariable) -> Result<Self, TargetError> {
        let variables = ConnectionVariables::new(read, &options.defaults);
        let plugin = if options.local { ConnectionPlugin::Local } else { connection_plugin(&variables)? };
        let is_local = plugin == ConnectionPlugin::Local;
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok().filter(|s| *s > 0.0)?).ok();
        let timeout = variables
            .parse(&plugin.reads(TIMEOUT), "a number of seconds above 0", seconds)?
            .or(Some(options.connect_timeout).filter(|timeout| !timeout.is_zero()));
        let escalates = variables.switch(&["ansible_become"])?.unwrap_or(false);
        let claim =
            || variables.text(&plugin.reads(HOST)).map(|address| LocalClaim { name: name.into(), address });
        let is_between_words = |c: char| c.is_whitespace() || "=@:,'\"[]".contains(c);
        Ok(Self {
            name: name.into(),
            remote: (!is_local).then(|| Remote::new(name, options, plugin, &variables)).transpose()?,
            escalation: escalates.then(|| Escalation::new(&variables)).transpose()?,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT),
            relay: None,
            claim: (is_local && !options.local).then(claim).transpose()?,
            secrets: variables
                .secrets
                .take()
                .join(" ")
                .split(is_between_words)
                .map(str::to_lowercase)
                .collect(),
        })
    }

    /// This machine, with no variables.
    pub fn controller(timeout: Duration) -> Self {
        let name = "localhost".into();
        Self { name, remote: None, escalation: None, timeout, relay: None, claim: None, secrets: vec![] }
    }

    pub fn relayed(relay: Relay, timeout: Duration) -> Self {
        Self { relay: Some(relay), ..Self::controller(timeout) }
    }

    pub fn is_local(&self) -> bool {
        self.remote.is_none() && self.relay.is_none()
    }

    /// Why this machine must not be taken for the host, although the host's connection is local.
    pub fn mistaken_identity(&self) -> Option<String> {
        let address = self.concealed(self.claim.as_ref()?.elsewhere()?);
        Some(format!(
            "its ansible_connection is local, and {address} is not this machine, which would be tuned in its place"
        ))
    }

    /// Address and port as the inventory gives them, less what came out of a vault.
    pub fn address(&self) -> String {
        self.concealed(&match &self.remote {
            None => "local".into(),
            Some(Remote { host, port: None, .. }) => host.clone(),
            Some(Remote { host, port: Some(port), .. }) if host.contains(':') => format!("[{host}]:{port}"),
            Some(Remote { host, port: Some(port), .. }) => format!("{host}:{port}"),
        })
    }

    /// Masks the words of `message` that came out of a vault.
    pub fn concealed(&self, message: &str) -> String {
        let is_between_words = |c: char| !(c.is_alphanumeric() || "._-/~".contains(c));
        let is_secret = |word: &str| {
            let word = word.to_lowercase();
            let is_it = |secret: &String| {
                *secret == word || secret.strip_prefix('~').is_some_and(|it| word.ends_with(it))
            };
            !word.is_empty() && self.secrets.iter().any(is_it)
        };
        let masked = |piece: &str| {
            let word = piece.trim_end_matches(is_between_words).trim_end_matches('.');
            if is_secret(word) { format!("{MASK}{}", &piece[word.len()..]) } else { piece.into() }
        };
        message.split_inclusive(is_between_words).map(masked).collect()
    }

    pub fn concealed_error(&self, error: Error) -> Error {
        match error {
            Error::Unreachable(message) => Error::Unreachable(self.concealed(&message)),
            Error::Privilege(message) => Error::Privilege(self.concealed(&message)),
            Error::Lost(message) => Error::Lost(self.concealed(&message)),
        }
    }
}

fn connection_plugin(variables: &ConnectionVariables) -> Result<ConnectionPlugin, TargetError> {
    let plugin =
        variables.parse(&["ansible_connection"], "ssh or local", |text| match plugin_name(text) {
            "local" => Some(ConnectionPlugin::Local),
            "ssh" | "smart" => Some(ConnectionPlugin::Ssh),
            "paramiko" | "paramiko_ssh" => Some(ConnectionPlugin::Paramiko),
            _ => None,
        })?;
    match (plugin, variables.find(&HOST[..1])?) {
        (None, Some(host)) => {
            Err(host.error("counts only under paramiko; set ansible_connection to paramiko or ssh"))
        }
        _ => Ok(plugin.unwrap_or(ConnectionPlugin::Ssh)),
    }
}

impl Remote {
    fn new(
        name: &str,
        options: &Options,
        plugin: ConnectionPlugin,
        variables: &ConnectionVariables,
    ) -> Result<Self, TargetError> {
        for (names, instead) in UNSUPPORTED {
            if let Some(given) = variables.find(names)? {
                return Err(given.error(&format!("is not supported: {instead}")));
            }
        }
        let checked = |names: &[&str], what: &str, also: &str| {
            let Some(given) = variables.find(&plugin.reads(names))? else { return Ok(None) };
            let text = given.text();
            let text = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
            name_fault(text, also)
                .map_or(Ok(Some(text.to_owned())), |it| Err(given.expected(&format!("{what}, and {it}"))))
        };
        let host = match (checked(HOST, "a host name", "")?, name_fault(name, "")) {
            (None, Some(fault)) => {
                return Err(TargetError::Variable(format!("its name is no host name: {fault}")));
            }
            (host, _) => host.unwrap_or_else(|| name.into()),
        };
        let port = variables.parse(&plugin.reads(PORT), "a port from 1 to 65535", |text| {
            text.parse::<u16>().ok().filter(|port| *port != 0)
        })?;
        // ssh would take `~` from the password database, and Ansible takes it from $HOME.
        let key = variables.text(&plugin.reads(KEY))?.map(|key| expand_home(&key));

        let mut has_own_config = false;
        let mut ssh_args = |name: &str| {
            let Some(given) = variables.find(&[name])? else { return Ok(vec![]) };
            let words = given.ssh_args()?;
            has_own_config |= !given.is_default && words.iter().any(|word| word.starts_with("-F"));
            Ok(words)
        };
        let mut args = ssh_args("ansible_ssh_args")?;
        if variables.switch(&plugin.reads(KEY_CHECKING))? == Some(false) {
            args.push("-oStrictHostKeyChecking=no".into());
        }
        args.extend(port.map(|port| format!("-p{port}")));
        args.extend(key.iter().map(|key| format!("-i{key}")));
        let user = checked(USER, "a user name", " \\$")?;
        args.extend(user.iter().map(|user| format!("-l{user}")));
        args.extend(ssh_args("ansible_ssh_common_args")?);
        args.extend(ssh_args("ansible_ssh_extra_args")?);
        let proxy = variables.text(&plugin.reads(&["ansible_paramiko_proxy_command"]))?;
        args.extend(proxy.map(|command| format!("-oProxyCommand={command}")));
        // ssh takes the last -F. The flag wins over ansible.cfg, and a variable over the flag.
        let config = options.ssh_config.iter().filter(|_| !has_own_config);
        args.extend(config.flat_map(|path| ["-F".into(), path.display().to_string()]));
        Ok(Self {
            host,
            port,
            user,
            args,
            key,
            program: variables.text(&["ansible_ssh_executable"])?.filter(|program| program != "ssh"),
            password: variables.password(&plugin.reads(PASSWORD))?,
        })
    }
}

/// What is wrong with a host or user name. It must have no shell characters, because ssh puts it into a
/// ProxyCommand or a `Match exec`.
fn name_fault(name: &str, also: &str) -> Option<String> {
    let allowed = |c: char| c.is_alphanumeric() || "._-:@%+/=~".contains(c) || also.contains(c);
    match name.chars().find(|c| !allowed(*c)) {
        _ if name.is_empty() => Some("it is empty".into()),
        _ if name.starts_with('-') => Some("it starts with `-`".into()),
        other => other.map(|c| format!("it holds {c:?}")),
    }
}
