//! Logs in with ssh2: TCP, the key exchange, the check of the host's key, and then the user's keys or
//! password.

use std::io;
use std::net::{IpAddr, Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use rustix::event::{PollFd, PollFlags};
use rustix::net::sockopt;
use ssh_key::public::KeyData;
use ssh2::{ErrorCode, HashType, KeyboardInteractivePrompt, MethodType, Prompt, Session};

use super::deadline::{time_left, within};
use super::identity::{Identity, is_plain, public_key, rsa_bits};
use super::known_hosts::{HostKeyStatus, KnownKeys};
use super::native::{Channel, ServerAlive, is_sending};
use super::password_trials::PasswordGate;
use super::session::poll;
use super::settings::{Checking, SshSettings};
use crate::base::diagnostic::printable;

/// LIBSSH2_ERROR_EAGAIN, which ssh2 does not export.
const WOULD_BLOCK: ErrorCode = ErrorCode::Session(-37);

/// Why ssh2 could not log in. It decides whether OpenSSH gets a try.
pub enum LoginFailure {
    /// OpenSSH would do no better, or must not try: a dead host, or a wrong host key.
    Final(String),
    /// The host refused the password. OpenSSH must not try it again.
    WrongPassword(String),
    /// The host took none of the keys. OpenSSH may know a way to log in that ssh2 does not.
    Refused(String),
    /// OpenSSH may know an algorithm that ssh2 does not.
    Retry(String),
    /// The host's key is not on record. OpenSSH may still find it; if OpenSSH fails too, this message is the
    /// one to show.
    UnknownKey(String),
}

/// Everything that ssh2 needs to log in to one host.
pub struct Login {
    pub settings: SshSettings,
    pub known: KnownKeys,
    pub identities: Vec<Arc<Identity>>,
    pub agent: Option<PathBuf>,
    pub password: Option<String>,
    pub gate: PasswordGate,
    pub on_terminal: bool,
}

impl Login {
    /// Logs in and starts `command`.
    pub fn start(self, command: String, deadline: Instant) -> Result<Channel, LoginFailure> {
        let place = format!("{} port {}", printable(self.settings.hostname()), self.settings.port());
        let socket = dial(&self.settings, deadline)
            .map(Arc::new)
            .map_err(|error| LoginFailure::Final(format!("cannot connect to {place}: {error}")))?;
        let shared = Arc::clone(&socket);
        within(deadline, move || self.open(shared, &command)).unwrap_or_else(|error| {
            // Closing the socket also unblocks the thread that is still logging in.
            let _ = socket.shutdown(Shutdown::Both);
            Err(LoginFailure::Final(format!("cannot log in to {place}: {error}")))
        })
    }

    fn open(&self, socket: Arc<TcpStream>, command: &str) -> Result<Channel, LoginFailure> {
        let failed = |what: &'static str| {
            move |error: ssh2::Error| LoginFailure::Retry(format!("{what}: {}", printable(error.message())))
        };
        let mut session = Session::new().map_err(failed("cannot start ssh2"))?;
        session.set_tcp_stream(Arc::clone(&socket));
        self.negotiate(&mut session).map_err(failed("the SSH handshake failed"))?;
        let may_send_password = self.check_host_key(&session)?;
        self.authenticate(&session, may_send_password)?;
        let mut channel = open_channel(&session, &socket).map_err(failed("the host refused a session"))?;
        if self.on_terminal {
            channel.request_pty("dumb", None, None).map_err(failed("the host refused a terminal"))?;
        }
        channel.exec(command).map_err(failed("the host refused to run a command"))?;
        Ok(Channel::new(socket, session, channel, ServerAlive::of(&self.settings)))
    }

    fn negotiate(&self, session: &mut Session) -> Result<(), ssh2::Error> {
        let mut algorithms = self.settings.algorithms();
        self.known.prefer(&mut algorithms.host_keys);
        for (method, names) in [
            (MethodType::Kex, &algorithms.key_exchanges),
            (MethodType::HostKey, &algorithms.host_keys),
            (MethodType::CryptCs, &algorithms.ciphers),
            (MethodType::CryptSc, &algorithms.ciphers),
            (MethodType::MacCs, &algorithms.macs),
            (MethodType::MacSc, &algorithms.macs),
        ] {
            session.method_pref(method, &names.join(","))?;
        }
        session.handshake()
    }

    /// Checks the host's key, and returns whether the password may be sent. As in ssh, it may not if a
    /// changed key is let through.
    fn check_host_key(&self, session: &Session) -> Result<bool, LoginFailure> {
        let offered = session.host_key().and_then(|(blob, _)| public_key(blob));
        let offered = &offered.ok_or_else(|| LoginFailure::Retry("the host sent no valid key".into()))?;
        let key = format!(
            "the host key of {} ({} SHA256:{})",
            printable(&self.known.name),
            printable(offered.algorithm().as_str()),
            STANDARD_NO_PAD.encode(session.host_key_hash(HashType::Sha256).unwrap_or_default()),
        );
        if self.is_too_short(offered) {
            return Err(LoginFailure::Retry(format!("{key} is shorter than RequiredRSASize")));
        }
        match (self.known.judge(offered), self.settings.checking()) {
            (HostKeyStatus::Revoked(place), _) => {
                Err(LoginFailure::Final(format!("{key} is revoked at {place}")))
            }
            (HostKeyStatus::Trusted, _) | (HostKeyStatus::Unknown, Checking::Off) => Ok(true),
            (HostKeyStatus::Changed(_), Checking::Off) => Ok(false),
            (HostKeyStatus::Changed(place), _) => Err(LoginFailure::Final(format!(
                "{key} differs from the one at {place}; the host was reinstalled, or is not the same host"
            ))),
            (HostKeyStatus::Unknown, _) => Err(LoginFailure::UnknownKey(format!(
                "{key} is not in known_hosts; connect once with ssh to check it and add it"
            ))),
        }
    }

    fn is_too_short(&self, key: &KeyData) -> bool {
        let least = self.settings.number("requiredrsasize").unwrap_or(1024);
        rsa_bits(key).is_some_and(|bits| bits < least as usize)
    }

    fn authenticate(&self, session: &Session, may_send_password: bool) -> Result<(), LoginFailure> {
        let user = self.settings.user();
        if self.settings.allows("publickey", "pubkeyauthentication") && self.try_keys(session) {
            return Ok(());
        }
        let refused = format!("the host refused the login of {}", printable(user));
        if let Some(password) = self.password.as_deref().filter(|_| may_send_password) {
            let offered = session.auth_methods(user).unwrap_or_default().to_owned();
            let can = |method, keyword| offered.contains(method) && self.settings.allows(method, keyword);
            let is_plain = can("password", "passwordauthentication");
            if is_plain || can("keyboard-interactive", "kbdinteractiveauthentication") {
                let turn = self.gate.turn("login", None, password).map_err(LoginFailure::Final)?;
                let _ = match is_plain {
                    true => session.userauth_password(user, password),
                    false => {
                        session.userauth_keyboard_interactive(user, &mut PasswordResponder(Some(password)))
                    }
                };
                // A host that takes the password and wants a key as well no longer offers that method.
                let wants_key = !session.authenticated()
                    && session.auth_methods(user).is_ok_and(|methods| methods == "publickey");
                turn.conclude(session.authenticated() || wants_key);
                if wants_key {
                    return self.try_keys(session).then_some(()).ok_or(LoginFailure::Refused(refused));
                }
                // A second try would count against the account's lock-out.
                let wrong = LoginFailure::WrongPassword(format!("{refused} with the given password"));
                return session.authenticated().then_some(()).ok_or(wrong);
            } else if session.authenticated() {
                return Ok(());
            }
        }
        Err(LoginFailure::Refused(refused))
    }

    /// Tries the user's keys in ssh's order: the agent's keys that the settings name, its other keys, then
    /// files.
    fn try_keys(&self, session: &Session) -> bool {
        let user = self.settings.user();
        let agent = self.agent.as_ref().and_then(|path| {
            let mut agent = session.agent().ok()?;
            agent.set_identity_path(path).ok()?;
            agent.connect().and_then(|()| agent.list_identities()).ok()?;
            Some(agent)
        });
        let usable = |key: &KeyData| is_plain(key) && !self.is_too_short(key);
        let named = |key: &KeyData| self.identities.iter().any(|file| file.public.as_ref() == Some(key));
        let only_named = self.settings.switch("identitiesonly") == Some(true);
        let held = agent.as_ref().and_then(|agent| agent.identities().ok()).unwrap_or_default();
        let mut held: Vec<_> =
            held.iter().filter_map(|handle| Some((public_key(handle.blob())?, handle))).collect();
        held.retain(|(key, _)| usable(key) && (!only_named || named(key)));
        held.sort_by_key(|(key, _)| !named(key));
        let mut files = self.identities.iter().filter(|file| {
            let untried = |key: &KeyData| usable(key) && held.iter().all(|(tried, _)| tried != key);
            file.unusable.is_none() && file.public.as_ref().is_none_or(untried)
        });
        agent.is_some_and(|agent| held.iter().any(|(_, handle)| agent.userauth(user, handle).is_ok()))
            || files.any(|key| key.log_in(session, user))
    }
}

/// Opens a channel with delayed acknowledgements turned off. After a login sshd sends a notice, and holds
/// back its next answer until that is acknowledged. Linux would wait 40 ms, which on a LAN is longer than the
/// rest of the connection takes.
fn open_channel(session: &Session, socket: &TcpStream) -> Result<ssh2::Channel, ssh2::Error> {
    session.set_blocking(false);
    let channel = loop {
        match session.channel_session() {
            Err(error) if error.code() == WOULD_BLOCK => {
                // Linux clears TCP_QUICKACK at each send, so set it every time.
                #[cfg(target_os = "linux")]
                let _ = sockopt::set_tcp_quickack(socket, true);
                let events = if is_sending(session) { PollFlags::OUT } else { PollFlags::IN };
                if poll(&mut [PollFd::new(socket, events)], Duration::MAX).is_err() {
                    break Err(error);
                }
            }
            result => break result,
        }
    };
    session.set_blocking(true);
    channel
}

/// Types the password at the first hidden prompt, and nothing at any other.
struct PasswordResponder<'a>(Option<&'a str>);

impl KeyboardInteractivePrompt for PasswordResponder<'_> {
    fn prompt(&mut self, _user: &str, _instructions: &str, prompts: &[Prompt]) -> Vec<String> {
        prompts.iter().map(|prompt| self.0.take_if(|_| !prompt.echo).unwrap_or_default().into()).collect()
    }
}

fn dial(settings: &SshSettings, deadline: Instant) -> io::Result<TcpStream> {
    let (host, port) = (settings.hostname().to_owned(), settings.port());
    let mut addresses = match host.parse::<IpAddr>() {
        Ok(address) => vec![SocketAddr::new(address, port)],
        Err(_) => within(deadline, move || (host, port).to_socket_addrs())??.collect(),
    };
    addresses.retain(|address| match settings.get("addressfamily") {
        Some("inet") => address.is_ipv4(),
        Some("inet6") => address.is_ipv6(),
        _ => true,
    });
    let seconds = |keyword| settings.number(keyword).map(|seconds| Duration::from_secs(seconds.into()));
    let mut last_error = io::Error::other("it has no address in the AddressFamily");
    for (index, address) in addresses.iter().enumerate() {
        // Divide the time among the addresses, so that a silent one does not use it all.
        let share = time_left(deadline).ok_or(io::ErrorKind::TimedOut)? / (addresses.len() - index) as u32;
        match TcpStream::connect_timeout(address, share.min(seconds("connecttimeout").unwrap_or(share))) {
            Ok(socket) => {
                socket.set_nodelay(true)?;
                let _ =
                    sockopt::set_socket_keepalive(&socket, settings.switch("tcpkeepalive") != Some(false));
                return Ok(socket);
            }
            Err(error) => last_error = error,
        }
    }
    Err(last_error)
}
