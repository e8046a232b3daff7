//! How to reach one host, from the command line and Ansible's connection variables.

use std::time::Duration;

use super::{Options, Relay};
use crate::base::diagnostic::printable;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

// Each list holds the aliases of one variable. If a host sets several, the first here wins, as in Ansible.
const HOST: &[&str] = &["ansible_ssh_host", "ansible_host"];
const PORT: &[&str] = &["ansible_ssh_port", "ansible_port"];
const USER: &[&str] = &["ansible_ssh_user", "ansible_user"];
const KEY: &[&str] = &["ansible_ssh_private_key_file", "ansible_private_key_file"];
const PASSWORD: &[&str] = &["ansible_ssh_password", "ansible_ssh_pass", "ansible_password"];
const TIMEOUT: &[&str] = &["ansible_ssh_timeout", "ansible_timeout"];
const KEY_CHECKING: &[&str] = &["ansible_ssh_host_key_checking", "ansible_host_key_checking"];
const SUDO_USER: &[&str] = &["ansible_sudo_user", "ansible_become_user"];
const SUDO_PASSWORD: &[&str] = &["ansible_sudo_pass", "ansible_become_pass", "ansible_become_password"];
const SUDO_PROGRAM: &[&str] = &["ansible_sudo_exe", "ansible_become_exe"];
const SUDO_FLAGS: &[&str] = &["ansible_sudo_flags", "ansible_become_flags"];

/// How to reach one host. It holds passwords, so it is not `Debug`.
#[derive(Clone)]
pub struct Target {
    /// None for this machine.
    pub(super) remote: Option<Remote>,
    pub(super) sudo: Option<Sudo>,
    pub(super) timeout: Duration,
    /// Ansible, if it reaches the host for us.
    pub(super) relay: Option<Relay>,
}

/// The address, ssh arguments and password of a host that is reached over SSH.
#[derive(Clone)]
pub(super) struct Remote {
    pub host: String,
    pub port: Option<u16>,
    /// Options for `ssh`, in Ansible's order: the first value of a setting wins.
    pub args: Vec<String>,
    /// The key file that the user named, which is also in `args`.
    pub key: Option<String>,
    pub program: Option<String>,
    pub password: Password,
}

/// How to run sudo on a host.
#[derive(Clone)]
pub(super) struct Sudo {
    /// The program and its flags.
    pub command: Vec<String>,
    pub user: String,
    pub password: Password,
}

/// A host's login or sudo password. One that cannot be read, such as a vault value, is an error only if the
/// host needs it.
#[derive(Clone)]
pub(super) enum Password {
    None,
    Given(String),
    Unreadable(String),
}

impl Password {
    pub fn get(&self) -> Option<&str> {
        match self {
            Self::Given(password) => Some(password),
            _ => None,
        }
    }

    pub fn explain(&self, refusal: String) -> String {
        match self {
            Self::Unreadable(why) => format!("{refusal} (the password could not be used: {why})"),
            _ => refusal,
        }
    }
}

impl Target {
    /// `variable` gives the rendered value of an inventory variable such as `ansible_host`.
    pub fn new(
        name: &str,
        options: &Options,
        variable: &dyn Fn(&str) -> Result<Option<String>, String>,
    ) -> Result<Self, String> {
        let variables = ConnectionVariables(variable);
        let connection = |text: &str| match builtin(text) {
            "local" => Some(true),
            "ssh" | "smart" | "paramiko" | "paramiko_ssh" => Some(false),
            _ => None,
        };
        let local = options.local
            || variables.parse(&["ansible_connection"], "ssh or local", connection)?.unwrap_or(false);
        let use_sudo = variables.switch(&["ansible_become"])?.unwrap_or(options.use_sudo);
        let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok().filter(|s| *s > 0.0)?).ok();
        let timeout = variables
            .parse(TIMEOUT, "a number of seconds above 0", seconds)?
            .or(Some(options.connect_timeout).filter(|timeout| !timeout.is_zero()));
        Ok(Self {
            remote: (!local).then(|| Remote::new(name, options, &variables)).transpose()?,
            sudo: use_sudo.then(|| Sudo::new(options, &variables)).transpose()?,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT),
            relay: None,
        })
    }

    pub fn relayed(relay: Relay, timeout: Duration) -> Self {
        Self { remote: None, sudo: None, timeout, relay: Some(relay) }
    }

    pub fn is_local(&self) -> bool {
        self.remote.is_none() && self.relay.is_none()
    }

    /// Address and port as the inventory gives them, with nothing secret.
    pub fn address(&self) -> String {
        match &self.remote {
            None => "local".into(),
            Some(Remote { host, port: None, .. }) => host.clone(),
            Some(Remote { host, port: Some(port), .. }) if host.contains(':') => format!("[{host}]:{port}"),
            Some(Remote { host, port: Some(port), .. }) => format!("{host}:{port}"),
        }
    }
}

impl Remote {
    fn new(name: &str, options: &Options, variables: &ConnectionVariables) -> Result<Self, String> {
        let host = variables.text(HOST)?.unwrap_or_else(|| name.into());
        let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(&host);
        check_name("host name", host, "")?;
        let port = variables.parse(PORT, "a port from 1 to 65535", |text| {
            text.parse::<u16>().ok().filter(|port| *port != 0)
        })?;
        let user = variables.text(USER)?.or_else(|| options.user.clone());
        user.iter().try_for_each(|user| check_name("user name", user, " \\$"))?;
        let key = variables.text(KEY)?.or_else(|| Some(options.private_key.as_ref()?.display().to_string()));

        let mut args = Vec::new();
        args.extend(options.ssh_config.iter().flat_map(|path| ["-F".into(), path.display().to_string()]));
        args.extend(variables.ssh_args("ansible_ssh_args")?);
        if variables.switch(KEY_CHECKING)? == Some(false) {
            args.push("-oStrictHostKeyChecking=no".into());
        }
        args.extend(port.map(|port| format!("-p{port}")));
        args.extend(key.iter().map(|key| format!("-i{key}")));
        args.extend(user.map(|user| format!("-l{user}")));
        args.extend(variables.ssh_args("ansible_ssh_common_args")?);
        args.extend(variables.ssh_args("ansible_ssh_extra_args")?);
        Ok(Self {
            host: host.into(),
            port,
            args,
            key,
            program: variables.text(&["ansible_ssh_executable"])?.filter(|program| program != "ssh"),
            password: variables.password(PASSWORD, None)?,
        })
    }
}

impl Sudo {
    fn new(options: &Options, variables: &ConnectionVariables) -> Result<Self, String> {
        variables.parse(&["ansible_become_method"], "sudo, the only method that kerntune has", |method| {
            (builtin(method) == "sudo").then_some(())
        })?;
        // Allow only plain words: they pass through the user's login shell, and shells disagree on escapes.
        let plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || " ._-@#+/=,".contains(c));
        let name = |text: &str| (plain(text) && !text.starts_with('-')).then(|| text.to_owned());
        let flags = |text: &str| shlex::split(text).filter(|words| words.iter().all(|word| plain(word)));
        let program = variables.parse(SUDO_PROGRAM, "a plain path", name)?;
        let flags = variables.parse(SUDO_FLAGS, "plain words", flags)?.unwrap_or_else(|| vec!["-H".into()]);
        let flags = flags.into_iter().filter(|flag| !matches!(flag.as_str(), "-n" | "--non-interactive"));
        Ok(Self {
            command: std::iter::once(program.unwrap_or_else(|| "sudo".into())).chain(flags).collect(),
            user: variables.parse(SUDO_USER, "a plain user name", name)?.unwrap_or_else(|| "root".into()),
            password: variables.password(SUDO_PASSWORD, options.sudo_password.as_deref())?,
        })
    }
}

fn builtin(plugin: &str) -> &str {
    plugin.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.")
}

/// Refuses a host or user name with shell characters, because ssh puts it into a ProxyCommand or a
/// `Match exec`.
fn check_name(what: &str, name: &str, also: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_alphanumeric() || "._-:@%+/=~".contains(c) || also.contains(c);
    let fault = match name.chars().find(|c| !allowed(*c)) {
        _ if name.is_empty() => "it is empty".into(),
        _ if name.starts_with('-') => "it starts with `-`".into(),
        Some(c) => format!("it holds {c:?}"),
        None => return Ok(()),
    };
    Err(format!("`{}` is not a {what}: {fault}", printable(name)))
}

struct ConnectionVariables<'a>(&'a dyn Fn(&str) -> Result<Option<String>, String>);

impl ConnectionVariables<'_> {
    fn find(&self, names: &[&'static str]) -> Result<Option<(&'static str, String)>, String> {
        for name in names {
            if let Some(value) = (self.0)(name)?.filter(|value| !value.is_empty()) {
                return Ok(Some((name, value)));
            }
        }
        Ok(None)
    }

    fn parse<T>(
        &self,
        names: &[&'static str],
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let Some((name, value)) = self.find(names)? else { return Ok(None) };
        let parsed = parse(value.trim()).filter(|_| !value.contains('\0'));
        parsed.map(Some).ok_or_else(|| format!("{name} is `{}`; expected {expected}", printable(&value)))
    }

    fn text(&self, names: &[&'static str]) -> Result<Option<String>, String> {
        Ok(self.parse(names, "text", |text| Some(text.to_owned()))?.filter(|text| !text.is_empty()))
    }

    fn switch(&self, names: &[&'static str]) -> Result<Option<bool>, String> {
        self.parse(names, "true or false", |text| match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "y" | "t" | "1" => Some(true),
            "false" | "no" | "off" | "n" | "f" | "0" => Some(false),
            _ => None,
        })
    }

    /// Splits a variable into arguments for ssh. Errors never quote it, because a ProxyCommand may hold a
    /// secret.
    fn ssh_args(&self, name: &'static str) -> Result<Vec<String>, String> {
        let Some(text) = self.text(&[name])? else { return Ok(vec![]) };
        let words = shlex::split(&text).ok_or_else(|| format!("{name} has a quote that is not closed"))?;
        super::ssh_config::split_options(&words).map_err(|fault| format!("{name}: {fault}"))?;
        Ok(words)
    }

    fn password(&self, names: &[&'static str], default: Option<&str>) -> Result<Password, String> {
        let (name, password) = match (self.find(names), default) {
            (Ok(Some(found)), _) => found,
            (_, Some(default)) => ("the sudo password", default.into()),
            (Ok(None), None) => return Ok(Password::None),
            (Err(why), None) => return Ok(Password::Unreadable(why)),
        };
        // A YAML block scalar or a file leaves a final line break.
        let password = password.trim_end_matches(['\n', '\r']);
        if password.contains(['\n', '\r', '\0']) {
            return Err(format!("{name} must be one line"));
        }
        Ok(Password::Given(password.into()))
    }
}
