//! `${name}` and `${f:function:argument}`. tuned/profiles/variables.py and functions/functions.py

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use super::any_host::{AnyHost, HostAnswer, HostQuestion};
use super::functions;
use super::host_cpus::HostCpus;
use super::machine::TunedMachine;

const MAX_BYTES: usize = 64 << 10;
const UNREAD: &str = "a file that was not read may define a variable in it";

/// A profile's variables, and the machine that its functions ask about.
pub struct TunedVariables {
    /// A value, or why it cannot be known here.
    values: BTreeMap<String, Result<String, String>>,
    given: BTreeSet<String>,
    /// Names that were used and not defined. TuneD leaves them in the text, where a function may still test
    /// for them.
    undefined: RefCell<BTreeSet<String>>,
    /// Whether a file that could not be read may define any name.
    has_gaps: bool,
    pub machine: TunedMachine,
    /// For an import, which has no machine.
    any_host: Option<AnyHost>,
    has_failed_an_assertion: Cell<bool>,
}

impl TunedVariables {
    pub fn new(given: &[(String, String)], machine: TunedMachine) -> Self {
        Self {
            values: given.iter().map(|(name, value)| (name.clone(), Ok(value.clone()))).collect(),
            given: given.iter().map(|(name, _)| name.clone()).collect(),
            undefined: RefCell::default(),
            has_gaps: false,
            machine,
            any_host: None,
            has_failed_an_assertion: Cell::new(false),
        }
    }

    /// For every host that gives these answers.
    pub fn for_import(given: &[(String, String)], answers: &[HostAnswer]) -> Self {
        Self { any_host: Some(AnyHost::new(given, answers)), ..Self::new(given, TunedMachine::default()) }
    }

    /// The first question that an import met and had no answer to. What it worked out holds only for a "no".
    pub fn open_question(&self) -> Option<HostQuestion> {
        self.any_host.as_ref()?.open_question()
    }

    /// The first call that an import could not work out, as `f:exec:uname:-r`.
    pub fn failed_call(&self) -> Option<String> {
        self.any_host.as_ref()?.failed_call()
    }

    pub(super) fn has_failed_an_assertion(&self) -> bool {
        self.has_failed_an_assertion.get()
    }

    pub(super) fn forget(&mut self, name: &str) {
        self.values.insert(name.into(), Err(UNREAD.into()));
    }

    /// Takes every variable as unknown until it is defined again.
    pub(super) fn forget_all(&mut self) {
        self.values.retain(|name, _| self.given.contains(name));
        self.has_gaps = true;
    }

    pub(super) fn define(&mut self, name: &str, text: &str) {
        if self.given.contains(name) {
            return;
        }
        let value = self.substitute(text).and_then(|text| {
            self.call_functions(&text).map_err(|why| format!("{why}; give `-e {name}=VALUE`"))
        });
        self.values.insert(name.into(), value);
    }

    /// Expands as TuneD does, which leaves a name that is not defined in the text.
    pub fn expand_defined(&self, text: &str) -> Result<String, String> {
        self.call_functions(&self.substitute(text)?)
    }

    pub fn expand(&self, text: &str) -> Result<String, String> {
        Some(self.expand_with_host_cpus(text)?)
            .filter(|text| !HostCpus::are_in(text))
            .ok_or_else(|| "it depends on the CPUs of a host".into())
    }

    /// In an import, the result may hold `HostCpus`.
    pub fn expand_with_host_cpus(&self, text: &str) -> Result<String, String> {
        let text = self.expand_defined(text)?;
        match self.undefined.borrow().iter().find(|name| text.contains(&format!("${{{name}}}"))) {
            Some(name) => Err(format!("`{name}` is not defined; give `-e {name}=VALUE`")),
            None => Ok(text),
        }
    }

    fn substitute(&self, text: &str) -> Result<String, String> {
        let mut pieces = text.split("${");
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
            match piece.split_once('}').filter(|(name, _)| is_name(name)) {
                Some(_) if result.ends_with('\\') => drop(result.pop()),
                Some((name, rest)) if self.values.contains_key(name) => {
                    // TuneD takes one backslash off after it has substituted, so off the value too.
                    let value = self.values[name].as_ref()?.replace(r"\${", "${");
                    result.extend([&value, rest]);
                    check_size(&result)?;
                    continue;
                }
                Some(_) if self.has_gaps => return Err(UNREAD.into()),
                Some((name, _)) => drop(self.undefined.borrow_mut().insert(name.into())),
                None => {}
            }
            result.extend(["${", piece]);
        }
        Ok(result)
    }

    /// Replaces each `${f:...}` with its result, innermost first.
    fn call_functions(&self, text: &str) -> Result<String, String> {
        check_size(text)?;
        let (mut result, mut open) = (String::new(), vec![]);
        for c in text.chars() {
            if c == '{' && result.ends_with('$') {
                open.push(result.len() - 1);
            }
            if c == '}'
                && let Some(start) = open.pop()
                && let Some(call) = result[start..].strip_prefix("${f:")
                && !result[..start].ends_with('\\')
            {
                let value = self.call(call)?;
                result.replace_range(start.., &value);
                check_size(&result)?;
            } else {
                result.push(c);
            }
        }
        if open.is_empty() {
            Ok(result.replace(r"\${f:", "${f:"))
        } else {
            Err("a `${` is not closed".into())
        }
    }

    fn call(&self, call: &str) -> Result<String, String> {
        let words: Vec<_> =
            call.replace(r"\:", "\u{1}").split(':').map(|word| word.replace('\u{1}', ":")).collect();
        let words = Vec::from_iter(words.iter().map(String::as_str));
        if let (Some(host), [name, arguments @ ..]) = (&self.any_host, words.as_slice()) {
            let isolated = self.values.get("isolated_cores").map(Result::as_deref);
            return host.call(call, name, arguments, isolated.unwrap_or(Ok("")).ok());
        }
        match words[..] {
            ["virt_check", in_guest, on_metal] => {
                let is_guest = self.machine.is_guest.ok_or("it is not known whether the host is a guest")?;
                Ok(if is_guest { in_guest } else { on_metal }.into())
            }
            // Assertions have no value: they only stop a profile from loading.
            [name @ ("assertion" | "assertion_non_equal"), ref arguments @ ..] => {
                let fails = matches!(arguments, [_, a, b] if (a == b) != (name == "assertion"));
                if fails && self.machine.present.is_some() {
                    self.has_failed_an_assertion.set(true);
                }
                Ok(String::new())
            }
            [name, ref arguments @ ..] => functions::call(name, arguments, &self.machine),
            [] => Ok(String::new()),
        }
    }
}

fn check_size(text: &str) -> Result<(), String> {
    if text.len() > MAX_BYTES {
        Err(format!("it expands past the limit of {} KiB", MAX_BYTES >> 10))
    } else {
        Ok(())
    }
}
