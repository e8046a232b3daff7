//! Becoming another user on a host, with sudo, su or doas.

use super::variables::{ConnectionVariables, Password, TargetError, plugin_name};

/// The values of `ansible_become_method`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BecomeMethod {
    Sudo,
    Su,
    Doas,
}

impl BecomeMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sudo => "sudo",
            Self::Su => "su",
            Self::Doas => "doas",
        }
    }
}

/// How to become another user on a host.
#[derive(Clone)]
pub struct Escalation {
    pub method: BecomeMethod,
    /// The program and its flags.
    command: Vec<String>,
    pub user: String,
    pub password: Password,
}

impl Escalation {
    pub fn new(variables: &ConnectionVariables) -> Result<Self, TargetError> {
        let methods = [BecomeMethod::Sudo, BecomeMethod::Su, BecomeMethod::Doas];
        let method = |text: &str| methods.into_iter().find(|method| method.name() == plugin_name(text));
        let method = variables
            .parse(&["ansible_become_method"], "sudo, su or doas", method)?
            .unwrap_or(BecomeMethod::Sudo);
        let [own_user, own_exe, own_flags, own_pass] =
            ["user", "exe", "flags", "pass"].map(|part| format!("ansible_{}_{part}", method.name()));
        // Allow only plain words: they pass through the user's login shell, and shells disagree on escapes.
        let plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || " ._-@#+/=,".contains(c));
        let name = |text: &str| (plain(text) && !text.starts_with('-')).then(|| text.to_owned());
        let words = |text: &str| shlex::split(text).filter(|words| words.iter().all(|word| plain(word)));
        let program =
            |text: &str| words(text).filter(|words| words.first().is_some_and(|it| name(it).is_some()));
        let program = variables.parse(&[&own_exe, "ansible_become_exe"], "plain words", program)?;
        let flags = variables.parse(&[&own_flags, "ansible_become_flags"], "plain words", words)?;
        let flags = match (method, flags) {
            (BecomeMethod::Sudo, None) => vec!["-H".into()],
            (_, flags) => {
                flags.unwrap_or_default().iter().filter_map(|flag| without_no_prompt(flag)).collect()
            }
        };
        let user = variables.parse(&[&own_user, "ansible_become_user"], "a plain user name", name)?;
        Ok(Self {
            method,
            command: [program.unwrap_or_else(|| vec![method.name().into()]), flags].concat(),
            user: user.unwrap_or_else(|| "root".into()),
            password: variables.password(&[&own_pass, "ansible_become_pass", "ansible_become_password"])?,
        })
    }

    /// su and doas read a password from a terminal only.
    pub fn needs_terminal(&self) -> bool {
        self.method != BecomeMethod::Sudo && self.password.get().is_some()
    }

    /// Shell text that runs `script` as the user. Neither has a single quote. sudo asks with `prompt`.
    pub fn invocation(&self, script: &str, prompt: &str) -> String {
        let program = Vec::from_iter(self.command.iter().map(|word| format!("\"{word}\""))).join(" ");
        let user = &self.user;
        let asking = match (self.method, self.password.get().is_some()) {
            (BecomeMethod::Su, _) => return format!("{program} \"{user}\" -c \"{script}\""),
            (BecomeMethod::Sudo, true) => format!("-S -p {prompt}"),
            (BecomeMethod::Doas, true) => String::new(),
            (_, false) => "-n".into(),
        };
        format!("{program} {asking} -u \"{user}\" -- sh -c \"{script}\"")
    }
}

/// A flag less `-n`, which would keep the program from asking for the password. `None` if nothing is left.
fn without_no_prompt(flag: &str) -> Option<String> {
    let Some(letters) = flag.strip_prefix('-').filter(|it| !it.is_empty() && !it.starts_with('-')) else {
        return (flag != "--non-interactive").then(|| flag.into());
    };
    // After a letter that takes a value, the rest is that value.
    let (switches, value) =
        letters.split_at(letters.find(|c| "aCcDGgpRrTtUuw/".contains(c)).unwrap_or(letters.len()));
    Some(format!("-{}{value}", switches.replace('n', ""))).filter(|rest| rest != "-")
}
