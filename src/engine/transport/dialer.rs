//! Chooses a transport for each host, and opens its connections.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::child::{Child, OnDrop};
use super::identity::{Identity, agent_needs_openssh};
use super::known_hosts::{KnownHostsFile, KnownKeys};
use super::launch::Launch;
use super::login::{Login, LoginFailure};
use super::openssh::{Attempt, REFUSED_LOGIN};
use super::password_trials::{MOST_UNDECIDED, PasswordGate, PasswordTrials};
use super::resolver::{Memo, Resolver};
use super::settings::{Checking, SshSettings};
use super::target::Remote;
use super::{Connection, Error, Options, Target, TransportChoice, time_left};
use crate::base::diagnostic::printable;

/// The most files that a connection holds open: ssh has three pipes, and ssh2 a socket, plus the agent's
/// while it logs in.
const FILES_PER_CONNECTION: u64 = 3;
const FILES_FOR_THE_REST: u64 = 32;
const ENOUGH_FILES: u64 = 65_536;

/// A host's name and ssh arguments.
type Destination = (String, Vec<String>);

/// Opens connections. One serves a whole run, from all threads.
pub struct Dialer {
    choice: TransportChoice,
    pub(super) has_ssh: bool,
    open_files: u64,
    resolver: Resolver,
    known_hosts: Memo<PathBuf, Arc<KnownHostsFile>>,
    identities: Memo<PathBuf, Option<Arc<Identity>>>,
    /// The hosts where ssh2 failed and OpenSSH got in, and why. Later connections skip ssh2, so a host logs
    /// only one failed login in a run.
    handed_over: Mutex<HashMap<Destination, String>>,
    /// By an agent's socket, whether it holds a certificate or a key that ssh2 lacks.
    agents: Memo<PathBuf, bool>,
    /// The hosts whose sudo has `requiretty`, so that it refuses only once in a run.
    need_terminal: Mutex<HashSet<String>>,
    passwords: Arc<PasswordTrials>,
    openssh_logins: AtomicUsize,
}

impl Dialer {
    /// Makes a dialer, and raises the process's soft limit on open files.
    pub fn new(options: &Options) -> Self {
        let is_program = |path: PathBuf| {
            path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        };
        let path = std::env::var_os("PATH").unwrap_or_default();
        Self {
            choice: options.choice,
            has_ssh: std::env::split_paths(&path).any(|directory| is_program(directory.join("ssh"))),
            open_files: raise_open_files(),
            resolver: Resolver::default(),
            known_hosts: Memo::default(),
            identities: Memo::default(),
            handed_over: Mutex::default(),
            agents: Memo::default(),
            need_terminal: Mutex::default(),
            passwords: Arc::default(),
            openssh_logins: AtomicUsize::new(0),
        }
    }

    /// How many connections, fresh ones included, may be open at once within the limit on open files.
    pub fn max_connections(&self) -> usize {
        let count = self.open_files.saturating_sub(FILES_FOR_THE_REST) / FILES_PER_CONNECTION;
        usize::try_from(count).unwrap_or(usize::MAX).max(2)
    }

    /// Opens a connection with a running shell, through sudo if the target asks for it. With `fresh`, it uses
    /// a new TCP connection and never a multiplexed one. Gives up at `deadline`, or at the target's timeout
    /// if that is sooner.
    pub fn connect(
        &self,
        target: &Target,
        fresh: bool,
        deadline: Instant,
    ) -> Result<Box<dyn Connection>, Error> {
        let own_deadline = || deadline.min(Instant::now() + target.timeout);
        if let Some(relay) = &target.relay {
            return relay.connect(fresh, own_deadline());
        }
        let user = target.remote.as_ref().and_then(|remote| remote.user.as_deref());
        let mut waits = 0;
        loop {
            let gate = PasswordGate::new(&self.passwords, &target.name, user, own_deadline());
            match self.connect_once(target, fresh, &gate) {
                // The time that another host took with the password does not count against this one.
                Err(_) if gate.was_held_up() && waits < MOST_UNDECIDED && time_left(deadline).is_some() => {
                    waits += 1
                }
                connection => return connection.map_err(|error| target.concealed_error(error)),
            }
        }
    }

    /// Connects, and does so again on a terminal if sudo asks for one.
    fn connect_once(
        &self,
        target: &Target,
        fresh: bool,
        gate: &PasswordGate,
    ) -> Result<Box<dyn Connection>, Error> {
        let escalation = target.escalation.as_ref();
        let logins = &self.openssh_logins;
        let open = |on_terminal| match &target.remote {
            Some(remote) => {
                self.remote(Attempt { remote, escalation, on_terminal, settings: None, fresh, gate, logins })
            }
            None => local(&Launch::new(escalation, on_terminal, gate)),
        };
        let need_terminal = || self.need_terminal.lock().unwrap_or_else(PoisonError::into_inner);
        let on_terminal =
            escalation.is_some_and(|it| it.needs_terminal() || need_terminal().contains(&target.name));
        match open(on_terminal) {
            Err(Error::Privilege(why)) if !on_terminal && why.contains(" tty") => {
                need_terminal().insert(target.name.clone());
                open(true)
            }
            result => result,
        }
    }

    fn through_openssh(&self, attempt: &Attempt, why: &str) -> Result<Box<dyn Connection>, Error> {
        attempt.connect(why).map_err(|error| match error {
            Error::Unreachable(message) if message.contains(REFUSED_LOGIN) => {
                Error::Unreachable(self.explain_refusal(attempt.remote, message))
            }
            error => error,
        })
    }

    /// Adds to the message of a refused login what is wrong with the user's key or password.
    fn explain_refusal(&self, remote: &Remote, mut message: String) -> String {
        if let Some(name) = &remote.key {
            let fault = Identity::load(name.as_ref()).map_or(Some("cannot be read"), |key| key.unusable);
            message.extend(fault.map(|fault| format!(" ({} {fault})", printable(name))));
        }
        remote.password.explain(message)
    }

    fn remote(&self, attempt: Attempt) -> Result<Box<dyn Connection>, Error> {
        let (remote, deadline) = (attempt.remote, attempt.gate.deadline);
        let destination = (remote.host.clone(), remote.args.clone());
        let handed_over = || self.handed_over.lock().unwrap_or_else(PoisonError::into_inner);
        let decided = match self.choice {
            TransportChoice::Openssh => Some("--transport openssh".into()),
            TransportChoice::Auto if remote.program.is_some() => Some("ansible_ssh_executable".into()),
            TransportChoice::Auto => handed_over().get(&destination).cloned(),
            TransportChoice::Ssh2 => None,
        };
        // A program that wraps ssh may not know -G.
        if let (Some(why), Some(_), None) = (&decided, &remote.program, remote.password.get()) {
            return self.through_openssh(&attempt, why);
        }
        let settings = match self.has_ssh || decided.is_some() {
            true => self.resolver.resolve(remote, deadline),
            false => self.resolver.resolve_alone(remote),
        };
        let settings = settings.map_err(Error::Unreachable)?;
        let attempt = Attempt { settings: Some(&settings), ..attempt };
        if let Some(why) = decided {
            return self.through_openssh(&attempt, &why);
        }

        let (may_hand_over, why_ssh2) = match (self.choice, self.has_ssh) {
            (TransportChoice::Ssh2, _) => (false, "--transport ssh2"),
            (_, false) => (false, "ssh is not installed"),
            (_, true) => (true, "no setting needs OpenSSH"),
        };
        let login = match self.prepare(&attempt, &settings) {
            Ok(login) => login,
            Err(why) if may_hand_over => return self.through_openssh(&attempt, why),
            Err(why) => return Err(Error::Unreachable(format!("{why} needs OpenSSH ({why_ssh2})"))),
        };
        if may_hand_over && let Some(why) = self.prefers_openssh(&login, &attempt) {
            return self.through_openssh(&attempt, &why);
        }
        let launch = attempt.launch();
        let failure = match login.start(launch.command(), deadline) {
            Ok(channel) => {
                let shell = launch.attach(Box::new(channel), None, format!("ssh2 ({why_ssh2})"));
                return shell.map_err(|failure| failure.into_error("logged in, but no shell started"));
            }
            Err(failure) => failure,
        };
        let may_retry = may_hand_over && time_left(deadline).is_some();
        let (why, keep_message) = match failure {
            LoginFailure::Retry(why) | LoginFailure::Refused(why) if may_retry => (why, false),
            LoginFailure::UnknownKey(why) if may_retry => (why, true),
            LoginFailure::Refused(why) | LoginFailure::WrongPassword(why) => {
                return Err(Error::Unreachable(self.explain_refusal(remote, why)));
            }
            LoginFailure::Final(why) | LoginFailure::Retry(why) | LoginFailure::UnknownKey(why) => {
                return Err(Error::Unreachable(why));
            }
        };
        let reason = format!("with ssh2, {why}");
        match self.through_openssh(&attempt, &reason) {
            Err(Error::Unreachable(_)) if keep_message => Err(Error::Unreachable(why)),
            result => result.inspect(|_| drop(handed_over().insert(destination, reason))),
        }
    }

    /// Everything that ssh2 needs, or the setting that it cannot honour.
    fn prepare(&self, attempt: &Attempt, settings: &SshSettings) -> Result<Login, &'static str> {
        let remote = attempt.remote;
        if let Some(setting) =
            settings.forbids_ssh2().or(remote.program.as_ref().map(|_| "ansible_ssh_executable"))
        {
            return Err(setting);
        }
        let account = self.resolver.account();
        let paths = settings.known_hosts_files(account).ok_or("a token in UserKnownHostsFile")?;
        let load =
            |path: &PathBuf| self.known_hosts.get(path.clone(), || Arc::new(KnownHostsFile::load(path)));
        let files: Vec<_> = paths.iter().map(load).collect();
        let known =
            KnownKeys::find(&files, settings.hostname(), settings.port(), settings.get("hostkeyalias"));
        if known.is_new() && settings.checking() == Checking::AcceptNew {
            return Err("adding a host key for StrictHostKeyChecking accept-new");
        }
        let mut identities = Vec::new();
        for name in settings.all("identityfile") {
            let path = settings.path(name, account).ok_or("a token in IdentityFile")?;
            identities.extend(self.identities.get(path.clone(), || Identity::load(&path).map(Arc::new)));
        }
        let from_environment = |name: &str| std::env::var_os(name).map(PathBuf::from);
        let agent = match settings.get("identityagent") {
            None | Some("SSH_AUTH_SOCK") => from_environment("SSH_AUTH_SOCK"),
            Some("none") => None,
            Some(name) if name.starts_with('$') && !name.starts_with("${") => from_environment(&name[1..]),
            Some(name) => Some(settings.path(name, account).ok_or("a token in IdentityAgent")?),
        };
        Ok(Login {
            settings: settings.clone(),
            known,
            identities,
            agent: agent.filter(|socket| socket.exists()),
            password: remote.password.get().map(String::from),
            gate: attempt.gate.clone(),
            on_terminal: attempt.on_terminal,
        })
    }

    /// Why OpenSSH would serve this host better, although ssh2 could try.
    fn prefers_openssh(&self, login: &Login, attempt: &Attempt) -> Option<String> {
        let Login { settings, known, identities, agent, .. } = login;
        let master =
            settings.get("controlpath").and_then(|path| settings.path(path, self.resolver.account()));
        let reason = if known.has_authority() {
            Some("@cert-authority in known_hosts")
        } else if !attempt.fresh && master.is_some_and(|socket| socket.exists()) {
            Some("a ControlMaster is running")
        } else if attempt.escalation.is_some() && settings.switch("forwardagent") == Some(true) {
            Some("sudo may need ForwardAgent")
        } else if agent.as_ref().is_some_and(|socket| {
            self.agents.get(socket.clone(), || agent_needs_openssh(socket.clone(), attempt.gate.deadline))
        }) {
            Some("the agent has a certificate or a security key")
        } else {
            settings.prefers_openssh()
        };
        reason
            .map(String::from)
            .or_else(|| identities.iter().find_map(|key| key.prefers_openssh(agent.is_some())))
    }
}

fn local(launch: &Launch) -> Result<Box<dyn Connection>, Error> {
    let child = match launch.on_terminal {
        true => Child::on_terminal(&launch.command()),
        false => Child::spawn(Command::new("sh").arg("-c").arg(launch.command()), OnDrop::Finish),
    };
    let child = child.map_err(|error| Error::Unreachable(format!("cannot run sh: {error}")))?;
    launch.attach(Box::new(child), None, "local".into()).map_err(|failure| failure.into_error("sh failed"))
}

/// Raises the soft limit on open files if it can, and returns the limit now in force.
fn raise_open_files() -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, wanted) = (current.unwrap_or(u64::MAX), maximum.unwrap_or(u64::MAX).min(ENOUGH_FILES));
    let raised =
        current < wanted && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok();
    if raised { wanted } else { current }
}
