//! The flags that say which hosts to reach, and how.

use std::path::PathBuf;
use std::time::Duration;

use super::selection::InventoryArgs;
use super::{Format, passwords};
use crate::base::diagnostic::Diagnostic;
use crate::engine::transport::{Options, TransportChoice};
use crate::inventory::config::{AnsibleConfig, ConnectionDefault};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The flags that say which hosts to reach, and how.
#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Hosts")]
pub struct HostArgs {
    #[command(flatten)]
    pub inventory: InventoryArgs,

    /// This machine, without SSH. With an inventory, the host that has its name, or the one that --limit names
    #[arg(long)]
    pub local: bool,

    /// Saved snapshots in place of hosts, for commands that only read
    #[arg(long, value_name = "DIR", conflicts_with = "local")]
    pub snapshots: Option<PathBuf>,

    /// Log in as this user
    #[arg(short, long, value_name = "NAME")]
    pub user: Option<String>,

    /// Ask for the login password (read from standard input if there is no terminal)
    #[arg(short = 'k', long = "ask-pass")]
    pub ask_login_password: bool,

    /// Use sudo, or the --become-method
    #[arg(short = 'b', long = "become")]
    pub sudo: bool,

    /// Use sudo, and ask for its password (read from standard input if there is no terminal)
    #[arg(short = 'K', long = "ask-become-pass")]
    pub ask_password: bool,

    /// How to become root [default: sudo]
    #[arg(long, value_name = "METHOD", value_parser = ["sudo", "su", "doas"])]
    pub become_method: Option<String>,

    /// Log in with this key
    #[arg(long, value_name = "FILE", alias = "key-file")]
    pub private_key: Option<PathBuf>,

    /// Use this ssh_config
    #[arg(short = 'F', long, value_name = "FILE")]
    pub ssh_config: Option<PathBuf>,

    /// Options for ssh, such as `-o ProxyJump=gate`
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    pub ssh_common_args: Option<String>,

    /// `auto` takes ssh2 unless a host's settings need the ssh program
    #[arg(long, value_enum, default_value_t)]
    pub transport: TransportChoice,

    /// How many hosts to work on at once
    #[arg(short, long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u16).range(1..))]
    pub forks: u16,

    /// How long a host may take to connect, and to answer each read: seconds, or as in `2m` [default: 30]
    #[arg(short = 'T', long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,

    /// Report unreachable hosts, but leave them out of the exit code
    #[arg(long)]
    pub ignore_unreachable: bool,

    /// Show everything, and say which transport each host uses
    #[arg(short, long, action = clap::ArgAction::Count, help_heading = None)]
    pub verbose: u8,

    /// Whether the command changes hosts. `to_change` sets it.
    #[arg(skip)]
    pub changes_hosts: bool,

    /// The ansible.cfg that a saved plan was made under.
    #[arg(skip)]
    pub saved_config: Option<PathBuf>,
}

/// The arguments of a command that prints something about each host: `facts` and `history`.
#[derive(clap::Args)]
pub struct PatternArgs {
    /// Only the hosts that match this pattern
    #[arg(default_value = "all")]
    pub pattern: String,

    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    #[command(flatten)]
    pub hosts: HostArgs,
}

fn duration(text: &str) -> Result<Duration, String> {
    let duration = crate::base::duration::parse(text).ok_or("it is not a time like `30` or `2m`")?;
    let is_sane = !duration.is_zero() && duration <= Duration::from_secs(86_400);
    is_sane.then_some(duration).ok_or_else(|| "it must be more than nothing, and at most a day".into())
}

impl HostArgs {
    pub fn refuse_snapshots(&self, command: &str) -> Result<(), Diagnostic> {
        let refusal =
            || Diagnostic::error(format!("{command} needs real hosts, so it cannot take --snapshots"));
        if self.snapshots.is_some() { Err(refusal()) } else { Ok(()) }
    }

    /// The same flags, for a command that changes hosts.
    pub fn to_change(&self, command: &str) -> Result<Self, Diagnostic> {
        self.refuse_snapshots(command).map(|()| Self { changes_hosts: true, ..self.clone() })
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The defaults that the flags give to connection variables, apart from passwords.
    pub fn defaults(&self) -> Vec<ConnectionDefault> {
        let flags = [
            ("--user", "ansible_user", self.user.clone()),
            (
                "--private-key",
                "ansible_private_key_file",
                self.private_key.as_ref().map(|key| key.display().to_string()),
            ),
            ("--ssh-common-args", "ansible_ssh_common_args", self.ssh_common_args.clone()),
            ("--timeout", "ansible_timeout", self.timeout.map(|timeout| timeout.as_secs_f64().to_string())),
            ("--become", "ansible_become", (self.sudo || self.ask_password).then(|| "true".into())),
            ("--become-method", "ansible_become_method", self.become_method.clone()),
        ];
        flags
            .into_iter()
            .filter_map(|(flag, variable, text)| Some(ConnectionDefault::of_flag(flag, variable, text?)))
            .collect()
    }

    /// Asks for the passwords that the flags or `config` call for, or reads their files.
    pub fn passwords(&self, config: &AnsibleConfig) -> Result<Vec<ConnectionDefault>, Diagnostic> {
        let login = (
            "login",
            "ansible_password",
            self.ask_login_password,
            "ANSIBLE_ASK_PASS defaults.ask_pass",
            "ANSIBLE_CONNECTION_PASSWORD_FILE defaults.connection_password_file",
        );
        let escalation = (
            self.become_method.as_deref().unwrap_or("sudo"),
            "ansible_become_password",
            self.ask_password,
            "ANSIBLE_BECOME_ASK_PASS privilege_escalation.become_ask_pass",
            "ANSIBLE_BECOME_PASSWORD_FILE defaults.become_password_file",
        );
        let needed = [(!self.local).then_some(login), Some(escalation)].into_iter().flatten();
        let mut found = vec![];
        for (what, variable, is_asked, asks, file) in needed.filter(|_| self.snapshots.is_none()) {
            let password = match (is_asked || config.is_on(asks)?, config.path(file)) {
                (true, _) => passwords::ask(what),
                (_, Some(file)) => {
                    passwords::from_file(what, &file, None).map(|it| String::from_utf8_lossy(&it).into())
                }
                _ => continue,
            };
            let name = format!("the {what} password");
            // As in Ansible, an empty answer stands for the login password.
            let login = found.first().map(|login: &ConnectionDefault| login.value.text.clone());
            let password = password.map(|typed: String| login.filter(|_| typed.is_empty()).unwrap_or(typed));
            found.push(ConnectionDefault::of_flag(&name, variable, password.map_err(Diagnostic::error)?));
        }
        Ok(found)
    }

    pub fn options(&self, defaults: Vec<ConnectionDefault>) -> Options {
        let (choice, local, ssh_config) = (self.transport, self.local, self.ssh_config.clone());
        Options { choice, local, ssh_config, defaults, connect_timeout: self.timeout() }
    }
}
