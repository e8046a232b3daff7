//! Scripts for a host. Logic lives in `.sh` libraries; generated text is only calls with quoted words.

pub mod bytes;

use std::borrow::Cow;
use std::fmt::{self, Write};

/// A `.sh` file of functions, and the libraries that those call.
#[derive(Debug)]
pub struct Library {
    pub source: &'static str,
    pub needs: &'static [&'static Library],
}

impl Library {
    pub fn call<S: Into<String>>(
        &'static self,
        function: &'static str,
        args: impl IntoIterator<Item = S>,
    ) -> Call {
        Call { libraries: vec![self], function, args: args.into_iter().map(Into::into).collect() }
    }

    pub fn call_bare(&'static self, function: &'static str) -> Call {
        Call { libraries: vec![self], function, args: vec![] }
    }

    fn collect(&'static self, found: &mut Vec<&'static Library>) {
        if !found.iter().any(|known| std::ptr::eq(*known, self)) {
            found.push(self);
            self.needs.iter().for_each(|needed| needed.collect(found));
        }
    }

    /// The source without comments and indentation, which are not worth sending.
    fn code(&self) -> impl Iterator<Item = &'static str> {
        self.source.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with('#'))
    }
}

/// One call of a library's shell function, with its arguments.
#[derive(Clone, Debug)]
pub struct Call {
    libraries: Vec<&'static Library>,
    function: &'static str,
    args: Vec<String>,
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        (self.function, &self.args) == (other.function, &other.args)
    }
}

impl Eq for Call {}

impl std::hash::Hash for Call {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.function, &self.args).hash(state);
    }
}

impl Call {
    /// Appends `inner` as the last arguments, for a function that runs them as a command.
    pub fn around(mut self, inner: Call) -> Self {
        self.libraries.extend(inner.libraries);
        self.args.push(inner.function.into());
        self.args.extend(inner.args);
        self
    }

    /// The function and its arguments, for a script that keeps calls as data.
    pub fn words(&self) -> Vec<&str> {
        [self.function].into_iter().chain(self.args.iter().map(String::as_str)).collect()
    }

    /// Also needs the libraries of the calls that its arguments hold as data.
    pub fn with_libraries_of<'c>(mut self, calls: impl IntoIterator<Item = &'c Call>) -> Self {
        calls
            .into_iter()
            .flat_map(|call| &call.libraries)
            .for_each(|library| library.collect(&mut self.libraries));
        self
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.function)?;
        self.args.iter().try_for_each(|arg| write!(f, " {}", quote(arg)))
    }
}

/// The one place where text becomes a shell word. A shell cannot hold NUL, so that is dropped.
pub fn quote(text: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:,+@%".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(format!("'{}'", text.replace('\0', "").replace('\'', r"'\''")))
    }
}

/// A list of calls. Its text also holds the libraries that they need.
#[derive(Clone, Debug, Default)]
pub struct Script {
    calls: Vec<Call>,
}

impl Script {
    pub fn push(&mut self, call: Call) {
        self.calls.push(call);
    }

    /// The calls alone, one a line.
    pub fn body(&self) -> String {
        self.calls.iter().fold(String::new(), |mut body, call| {
            let _ = writeln!(body, "{call}");
            body
        })
    }

    pub fn then(mut self, next: Self) -> Self {
        self.calls.extend(next.calls);
        self
    }

    /// The whole script. Only its last line runs anything, so a cut-off upload does nothing.
    pub fn text(&self) -> String {
        let mut libraries = Vec::new();
        self.calls
            .iter()
            .flat_map(|call| &call.libraries)
            .for_each(|library| library.collect(&mut libraries));
        let mut text = String::from(PRELUDE);
        for line in libraries.iter().flat_map(|library| library.code()) {
            text.push_str(line);
            text.push('\n');
        }
        let _ = write!(text, "kt_main() {{\n:\n{}}}\n{{ kt_main; }}\n", self.body());
        text
    }
}

/// The sudo user's PATH often lacks the sbin directories; the locale would change tools' output.
const PRELUDE: &str =
    "export PATH=\"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin${PATH:+:$PATH}\" LC_ALL=C\n";

impl Extend<Call> for Script {
    fn extend<I: IntoIterator<Item = Call>>(&mut self, calls: I) {
        self.calls.extend(calls);
    }
}

impl FromIterator<Call> for Script {
    fn from_iter<I: IntoIterator<Item = Call>>(calls: I) -> Self {
        Self { calls: calls.into_iter().collect() }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    static ECHO: Library =
        Library { source: "# Prints.\nkt_print() {\n    printf '%s\\0' \"$@\"\n}\n", needs: &[] };

    fn run(script: &[u8]) -> Vec<u8> {
        let mut shell = Command::new("sh");
        let mut shell =
            shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        shell.stdin.take().unwrap().write_all(script).unwrap();
        shell.wait_with_output().unwrap().stdout
    }

    proptest! {
        #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_survives_quoting_as_data(
            hostile in r#"[ -~\n\té]{0,30}|[$`'"\\;*~#= \n(){}]{0,12}"#,
            raw in proptest::collection::vec(1u8.., 0..30),
        ) {
            let script: Script = [ECHO.call("kt_print", [hostile.clone(), bytes::to_text(&raw)])].into_iter().collect();
            let expected = [hostile.as_bytes(), b"\0", &raw, b"\0"].concat();
            prop_assert_eq!(run(&bytes::from_text(&script.text())), expected);
        }
    }

    #[test]
    fn a_character_from_the_escape_range_survives_too() {
        let text = "a\u{10feff}b".as_bytes();
        assert_eq!(bytes::from_text(&bytes::to_text(text)), text);
    }

    #[test]
    fn a_cut_off_script_runs_nothing() {
        let text = [ECHO.call("kt_print", ["ran"])].into_iter().collect::<Script>().text();
        let whole = text.trim_end().len();
        assert_eq!(run(&text.as_bytes()[..whole]), b"ran\0");
        for length in text.find("kt_print").unwrap()..whole {
            assert_eq!(run(&text.as_bytes()[..length]), b"", "cut at {length}");
        }
    }
}
