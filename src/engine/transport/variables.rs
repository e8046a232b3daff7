//! Reads Ansible's connection variables, and the defaults behind them.

use std::cell::RefCell;

use super::ssh_config::split_options;
use crate::base::diagnostic::{Diagnostic, printable};
use crate::base::secret::MASK;
use crate::inventory::config::{ConfigValue, ConnectionDefault, ansible_boolean};
use crate::playbook::HostVariable;

/// Gives the rendered value of an inventory variable such as `ansible_host`.
pub type ReadVariable<'a> = &'a dyn Fn(&str) -> Result<Option<HostVariable>, String>;

/// Why there is no way to reach a host.
#[derive(Debug)]
pub enum TargetError {
    /// One of this host's variables is wrong.
    Variable(String),
    /// A flag or one of Ansible's settings is wrong.
    Default(Box<Diagnostic>),
}

/// A host's login or become password. One that cannot be read, such as a vault value, is an error only if the
/// host needs it.
#[derive(Clone)]
pub enum Password {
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

/// The value of a connection variable, and where it comes from.
pub struct GivenValue {
    value: ConfigValue,
    pub is_default: bool,
    is_secret: bool,
}

impl GivenValue {
    pub fn text(&self) -> &str {
        self.value.text.trim()
    }

    /// `fault` continues a sentence that starts with the variable's name.
    pub fn error(&self, fault: &str) -> TargetError {
        match self.value.error(fault) {
            error if self.is_default => TargetError::Default(error.into()),
            Diagnostic { message, origin: Some(origin), .. } => {
                TargetError::Variable(format!("{message} ({origin})"))
            }
            Diagnostic { message, .. } => TargetError::Variable(message),
        }
    }

    pub fn expected(&self, what: &str) -> TargetError {
        let shown = if self.is_secret { MASK.into() } else { printable(&self.value.text) };
        self.error(&format!("is `{shown}`; expected {what}"))
    }

    /// Splits it into arguments for ssh. Errors never quote it, because a ProxyCommand may hold a secret.
    pub fn ssh_args(&self) -> Result<Vec<String>, TargetError> {
        let words = shlex::split(self.text()).ok_or_else(|| self.error("has a quote that is not closed"))?;
        let options =
            split_options(&words).map_err(|fault| self.error(&format!("cannot be used: {fault}")))?;
        // With -q, ssh would not say why it failed.
        let loud =
            options.iter().filter(|(flag, _)| *flag != 'q').map(|(flag, value)| format!("-{flag}{value}"));
        Ok(if options.contains(&('q', "")) { loud.collect() } else { words })
    }
}

/// One host's connection variables. Each method takes the names of one variable, and the first that is set wins.
pub struct ConnectionVariables<'a> {
    read: ReadVariable<'a>,
    defaults: &'a [ConnectionDefault],
    /// The decrypted values that were read.
    pub secrets: RefCell<Vec<String>>,
}

impl<'a> ConnectionVariables<'a> {
    pub fn new(read: ReadVariable<'a>, defaults: &'a [ConnectionDefault]) -> Self {
        Self { read, defaults, secrets: RefCell::default() }
    }

    fn of_host(&self, names: &[&str]) -> Result<Option<GivenValue>, String> {
        for name in names {
            if let Some(HostVariable { text, origin, is_secret }) =
                (self.read)(name)?.filter(|it| !it.text.is_empty())
            {
                let value = ConfigValue { text, name: (*name).into(), origin: origin.as_deref().cloned() };
                return Ok(Some(GivenValue { value, is_default: false, is_secret }));
            }
        }
        Ok(None)
    }

    fn default(&self, names: &[&str]) -> Option<GivenValue> {
        let default = self.defaults.iter().find(|default| names.contains(&default.variable))?;
        let is_set = !default.value.text.is_empty();
        is_set.then(|| GivenValue { value: default.value.clone(), is_default: true, is_secret: false })
    }

    pub fn find(&self, names: &[&str]) -> Result<Option<GivenValue>, TargetError> {
        // An empty variable is how a host does without a default.
        let is_cleared = |name: &&str| matches!((self.read)(name), Ok(Some(_)));
        let given = self.of_host(names).map_err(TargetError::Variable)?;
        let given = given.or_else(|| self.default(names).filter(|_| !names.iter().any(is_cleared)));
        let Some(given) = given.filter(|given| !given.text().is_empty()) else { return Ok(None) };
        if given.text().contains('\0') {
            return Err(given.expected("text"));
        }
        self.secrets.borrow_mut().extend(given.is_secret.then(|| given.text().to_owned()));
        Ok(Some(given))
    }

    pub fn parse<T>(
        &self,
        names: &[&str],
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, TargetError> {
        self.find(names)?.map(|given| parse(given.text()).ok_or_else(|| given.expected(expected))).transpose()
    }

    pub fn text(&self, names: &[&str]) -> Result<Option<String>, TargetError> {
        Ok(self.find(names)?.map(|given| given.text().into()))
    }

    pub fn switch(&self, names: &[&str]) -> Result<Option<bool>, TargetError> {
        self.parse(names, "true or false", ansible_boolean)
    }

    pub fn password(&self, names: &[&str]) -> Result<Password, TargetError> {
        let given = match (self.of_host(names), self.default(names)) {
            (Ok(Some(given)), _) | (_, Some(given)) => given,
            (Ok(None), None) => return Ok(Password::None),
            (Err(why), None) => return Ok(Password::Unreadable(why)),
        };
        // A YAML block scalar or a file leaves a final line break.
        let password = given.value.text.trim_end_matches(['\n', '\r']);
        if password.contains(['\n', '\r', '\0']) {
            return Err(given.error("must be one line"));
        }
        Ok(Password::Given(password.into()))
    }
}

/// A plugin's name without its collection.
pub fn plugin_name(plugin: &str) -> &str {
    let collections = ["ansible.builtin.", "ansible.legacy.", "community.general."];
    collections.iter().find_map(|collection| plugin.strip_prefix(collection)).unwrap_or(plugin)
}
