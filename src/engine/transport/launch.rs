//! Starts the shell on a host, as the login user or another, and answers the prompts on the way.

use memchr::memmem;

use super::askpass::Askpass;
use super::escalation::{BecomeMethod, Escalation};
use super::framing::{new_marker, status_after};
use super::password_trials::{PasswordGate, PasswordTurn};
use super::session::{Interruption, Pipe, Received, ShellConnection};
use super::{Connection, Error, with_output};
use crate::base::secret::MASK;

const BANNER_LIMIT: usize = 1 << 20;

/// The exit status of ssh's own failures.
pub const SSH_FAILED: i32 = 255;

/// How sudo, su and doas say that a password is wrong. After any other failure, it is not known whether it is.
const WRONG_PASSWORD: [&str; 3] = ["uthentication fail", "ncorrect password", "Sorry, try again"];

/// Why no shell started on a host.
pub enum NoShell {
    /// The command never ran.
    Login {
        stop: Interruption,
        /// What was printed instead.
        output: String,
        /// The exit status of `ssh`, if it has ended.
        status: Option<i32>,
    },
    /// The host refused the login password, or it was held back.
    LoginPassword(String),
    Escalation(String),
}

impl NoShell {
    pub fn into_error(self, closed: &str) -> Error {
        match self {
            Self::Escalation(message) => Error::Privilege(message),
            Self::LoginPassword(message) => Error::Unreachable(message),
            Self::Login { stop, output, .. } => Error::Unreachable(match stop {
                Interruption::Closed => with_output(closed, output.as_bytes()),
                Interruption::TimedOut => with_output("timed out before a shell started", output.as_bytes()),
                Interruption::TooMuch => "the host printed over 1 MiB before a shell started".into(),
            }),
        }
    }
}

/// Starts the shell on a host. Its command prints a marker at each stage, so only a password or a terminal
/// costs a round trip.
pub struct Launch<'a> {
    marker: String,
    escalation: Option<&'a Escalation>,
    pub on_terminal: bool,
    gate: &'a PasswordGate,
}

/// What a launch has to act on next.
#[derive(PartialEq, Eq)]
enum LaunchStage {
    AskedForLogin,
    LoggedIn,
    AskedToBecome,
    Ready,
    /// sudo, su or doas has exited with this status.
    Gone(i32),
}

/// How far a launch has come.
#[derive(Default)]
struct LaunchProgress {
    has_sent_login: bool,
    is_logged_in: bool,
    /// How much had been printed on each stream when the password for becoming was sent.
    answered_at: Option<(usize, usize)>,
}

impl<'a> Launch<'a> {
    pub fn new(escalation: Option<&'a Escalation>, on_terminal: bool, gate: &'a PasswordGate) -> Self {
        Self { marker: new_marker(), escalation, on_terminal, gate }
    }

    pub fn tag(&self, stage: &str) -> String {
        format!("{}:{stage}", self.marker)
    }

    fn password(&self) -> Option<&str> {
        self.escalation?.password.get()
    }

    /// The command for the user's login shell. It is one line with no `\` and no `!`, so that sh, zsh, fish
    /// and tcsh read it alike. So is the part that su gives to the other user's shell.
    pub fn command(&self) -> String {
        let marker = &self.marker;
        // grep lets only kerntune's own line through, so a password that nothing asked for is never run.
        let (raw, shell) = match self.on_terminal {
            true => (
                "stty raw -echo; ",
                format!("stty raw -echo; echo {marker}:ready; grep -m 1 {marker} | sh; exit"),
            ),
            false => ("", format!("echo {marker}:ready; exec sh")),
        };
        let Some(escalation) = self.escalation else { return shell };
        let invocation = escalation.invocation(&shell, &self.tag("prompt"));
        let unless_root = match escalation.user.as_str() {
            "root" => format!("if [ \"$(id -u)\" = 0 ]; then {shell}; fi; "),
            _ => String::new(),
        };
        format!(
            "exec sh -c '{raw}{unless_root}echo {marker}:become; LC_ALL=C {invocation}; s=$?; \
             echo {marker}:gone $s >&2; echo {marker}:gone $s'"
        )
    }

    fn stage(&self, received: &Received, progress: &LaunchProgress) -> Option<LaunchStage> {
        let find = |bytes: &[u8], stage: &str| memmem::find(bytes, self.tag(stage).as_bytes());
        let Received { out, err } = received;
        if !progress.is_logged_in {
            let prompts = memmem::find_iter(err, &self.tag("login")).count();
            let is_asked = prompts > usize::from(progress.has_sent_login);
            return find(out, "")
                .map(|_| LaunchStage::LoggedIn)
                .or(is_asked.then_some(LaunchStage::AskedForLogin));
        } else if find(out, "ready\n").is_some() {
            return Some(LaunchStage::Ready);
        } else if let Some(status) = find(out, "gone").and_then(|at| status_after(out, at)) {
            return (self.on_terminal || find(err, "gone").is_some()).then_some(LaunchStage::Gone(status));
        }
        let (out_from, err_from) = progress.answered_at.unwrap_or((find(out, "become")?, 0));
        let said = if self.on_terminal { &out[out_from..] } else { &err[err_from..] };
        let is_asked = match self.escalation?.method {
            BecomeMethod::Sudo => find(said, "prompt").is_some(),
            // Their prompts cannot be set, but the locale can.
            BecomeMethod::Su | BecomeMethod::Doas => {
                let line = said.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
                line.trim_ascii_end().ends_with(b":") && memmem::find(line, b"assword").is_some()
            }
        };
        is_asked.then_some(LaunchStage::AskedToBecome)
    }

    /// Waits for the shell that `command` starts at the other end of `pipe`.
    pub fn attach(
        &self,
        mut pipe: Box<dyn Pipe>,
        askpass: Option<&Askpass>,
        description: String,
    ) -> Result<Box<dyn Connection>, NoShell> {
        let (mut received, mut progress) = (Received::default(), LaunchProgress::default());
        // A password is sent only in answer to a prompt, and only once.
        let (mut input, mut turn) = (String::new(), None::<PasswordTurn>);
        let stop = loop {
            let is_due = |received: &Received| self.stage(received, &progress).is_some();
            if !is_due(&received) {
                let input = std::mem::take(&mut input);
                let result =
                    received.exchange(&mut *pipe, input.as_bytes(), BANNER_LIMIT, self.gate.deadline, is_due);
                if let (Err(stop), false) = (result, is_due(&received)) {
                    break stop;
                }
            }
            let mut conclude =
                |is_accepted| turn.take().into_iter().for_each(|turn| turn.conclude(is_accepted));
            match (self.stage(&received, &progress), askpass, self.escalation) {
                // ssh has gone on to another method that takes a password.
                (Some(LaunchStage::AskedForLogin), ..) if progress.has_sent_login => {
                    conclude(false);
                    return Err(NoShell::LoginPassword(
                        "the host refused the login with the given password".into(),
                    ));
                }
                (Some(LaunchStage::AskedForLogin), Some(askpass), _) => {
                    turn = Some(
                        self.gate.turn("login", None, askpass.password).map_err(NoShell::LoginPassword)?,
                    );
                    askpass.answer().map_err(|error| NoShell::LoginPassword(error.to_string()))?;
                    progress.has_sent_login = true;
                }
                (Some(LaunchStage::LoggedIn), ..) => {
                    conclude(true);
                    progress.is_logged_in = true;
                }
                (Some(LaunchStage::Ready), ..) => {
                    conclude(true);
                    return self.established(pipe, description);
                }
                (Some(LaunchStage::AskedToBecome), _, Some(escalation)) => {
                    let name = escalation.method.name();
                    let Some(password) = self.password().filter(|_| progress.answered_at.is_none()) else {
                        conclude(false);
                        return Err(NoShell::Escalation(match self.password() {
                            Some(_) => format!("{name} did not accept the password"),
                            None => escalation.password.explain(format!("{name} asks for a password")),
                        }));
                    };
                    let account = (escalation.method == BecomeMethod::Su).then_some(&*escalation.user);
                    turn = Some(self.gate.turn(name, account, password).map_err(NoShell::Escalation)?);
                    progress.answered_at = Some((received.out.len(), received.err.len()));
                    input = format!("{password}\n");
                }
                (Some(LaunchStage::Gone(status)), _, Some(escalation)) => {
                    let said = self.said_by_escalation(&received, &progress);
                    if WRONG_PASSWORD.iter().any(|words| said.contains(words)) {
                        conclude(false);
                    } else if said.contains("sudoers") || said.contains("not allowed") {
                        // sudo says that it has no rule for a user only once their password is right.
                        conclude(true);
                    }
                    return Err(refusal(escalation, status, &said));
                }
                _ => break Interruption::Closed,
            }
        };
        let output = self.clean(&[&received.out[..], &received.err].concat());
        Err(match (stop, turn, self.escalation.filter(|_| progress.is_logged_in)) {
            (Interruption::TimedOut, _, Some(escalation)) => {
                let summary = format!("timed out waiting for {}", escalation.method.name());
                NoShell::Escalation(with_output(
                    &summary,
                    self.said_by_escalation(&received, &progress).as_bytes(),
                ))
            }
            (Interruption::Closed, Some(turn), None) => {
                // With any other status, the login succeeded and the session failed.
                turn.conclude(pipe.exit_status().is_some_and(|status| status != SSH_FAILED));
                NoShell::LoginPassword(with_output(
                    "the login with the given password failed",
                    output.as_bytes(),
                ))
            }
            (stop, ..) => {
                let has_ended = matches!(stop, Interruption::Closed) && !progress.is_logged_in;
                NoShell::Login { stop, output, status: has_ended.then(|| pipe.exit_status()).flatten() }
            }
        })
    }

    fn established(
        &self,
        mut pipe: Box<dyn Pipe>,
        mut description: String,
    ) -> Result<Box<dyn Connection>, NoShell> {
        if self.on_terminal {
            let lines = include_str!("terminal.sh").lines().filter(|line| !line.starts_with('#'));
            let piped = self.tag("piped");
            let script = format!("marker={piped}; {}\n", Vec::from_iter(lines).join(" "));
            let mut received = Received::default();
            let is_piped = |received: &Received| received.out.ends_with(format!("{piped}\n").as_bytes());
            if received
                .exchange(&mut *pipe, script.as_bytes(), BANNER_LIMIT, self.gate.deadline, is_piped)
                .is_err()
            {
                let said = self.clean(&received.out);
                return Err(NoShell::Escalation(with_output(
                    "no shell started on the terminal",
                    said.as_bytes(),
                )));
            }
            description += ", on a terminal";
        }
        pipe.established();
        Ok(Box::new(ShellConnection::new(pipe, description, self.tag("gone"), self.on_terminal)))
    }

    /// What sudo, su or doas printed, from the answer to its prompt on.
    fn said_by_escalation(&self, received: &Received, progress: &LaunchProgress) -> String {
        let start = memmem::find(&received.out, self.tag("become").as_bytes()).unwrap_or(0);
        let (out_from, err_from) = progress.answered_at.unwrap_or((start, 0));
        let said = if self.on_terminal { &received.out[out_from..] } else { &received.err[err_from..] };
        self.clean(&said[..memmem::find(said, self.tag("gone").as_bytes()).unwrap_or(said.len())])
    }

    /// Output for a message: without our markers, and without a password that was echoed.
    fn clean(&self, output: &[u8]) -> String {
        let mut text = String::from_utf8_lossy(output).into_owned();
        for stage in ["login", "prompt", "gone", "become", "ready"] {
            text = text.replace(&self.tag(stage), "");
        }
        match self.password() {
            Some(password) if !password.is_empty() => text.replace(password, MASK),
            _ => text,
        }
    }
}

fn refusal(escalation: &Escalation, status: i32, said: &str) -> NoShell {
    let summary = match (status, escalation.method.name()) {
        (127, name) => format!("{name} was not found"),
        (_, name) => format!("{name} refused, with status {status}"),
    };
    NoShell::Escalation(escalation.password.explain(with_output(&summary, said.as_bytes())))
}
