//! The kernel command line, split as the kernel splits it (`next_arg` in lib/cmdline.c).

use std::fmt;

use crate::script::probe::Snapshot;

/// The key of the token that marks a trial boot.
pub const TRIAL_KEY: &str = "kerntune.trial";

/// The keys that a trial may add. They directly follow the marker, which is how they are told from the user's
/// own.
pub(super) const TRIAL_EXTRAS: &[&str] = &["panic", "rd.shell", "rd.emergency"];

/// A `hugepages=` counts pages of the `hugepagesz=` before it, or else of the default size (mm/hugetlb.c).
pub(super) const PAGE_SIZE: &str = "hugepagesz";
pub(super) const PAGE_COUNT: &str = "hugepages";
pub(super) const DEFAULT_PAGE_SIZE: &str = "default_hugepagesz";

/// One argument, with its spelling. Two are equal if the kernel cannot tell them apart.
#[derive(Clone, Debug)]
pub struct Token {
    text: String,
    key: String,
    value: Option<String>,
    /// The white space before the token and its exact spelling, if it comes from a file that is being edited.
    written: Option<Box<(String, String)>>,
}

impl Token {
    pub fn new(text: &str) -> Self {
        let unclosed = |text: &str| text.strip_suffix('"').unwrap_or(text).to_owned();
        let inner = text.strip_prefix('"');
        let (key, value) = match inner.unwrap_or(text).split_once('=') {
            Some((key, value)) => match value.strip_prefix('"').or(inner.and(Some(value))) {
                Some(quoted) => (key.to_owned(), Some(unclosed(quoted))),
                None => (key.to_owned(), Some(value.to_owned())),
            },
            None => (inner.map_or_else(|| text.to_owned(), unclosed), None),
        };
        Self { text: text.into(), key: key.replace('-', "_"), value, written: None }
    }

    /// The token for a word that has no quotes of its own and may hold spaces.
    pub(super) fn of_word(word: &str) -> Self {
        match word.split_once('=') {
            _ if !word.contains(is_space) || word.contains('"') => Self::new(word),
            Some((key, value)) if !key.contains(is_space) => Self::new(&format!("{key}=\"{value}\"")),
            _ => Self::new(&format!("\"{word}\"")),
        }
    }

    pub(super) fn written(self, gap: &str, word: &str) -> Self {
        Self { written: Some(Box::new((gap.into(), word.into()))), ..self }
    }

    pub(super) fn as_written(&self) -> Option<(&str, &str)> {
        self.written.as_deref().map(|(gap, word)| (gap.as_str(), word.as_str()))
    }

    /// The key as it is spelt.
    pub(super) fn name(&self) -> &str {
        self.text.strip_prefix('"').unwrap_or(&self.text).get(..self.key.len()).unwrap_or(&self.key)
    }

    /// The key, except that `hugepagesz` gives `hugepages`: the two are edited together.
    pub fn family(&self) -> &str {
        if self.key == PAGE_SIZE { PAGE_COUNT } else { &self.key }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The key, with `-` as `_`, which the kernel treats alike.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The value without its quotes. `None` for a bare flag.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.value == other.value
    }
}

impl Eq for Token {}

/// A kernel command line, split into tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cmdline {
    pub(super) tokens: Vec<Token>,
    /// `--` and what follows it, which belongs to init and is never edited.
    pub(super) tail: Vec<Token>,
}

pub(super) fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t'..='\r')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut quoted = false;
    let ends_word = move |c| {
        quoted ^= c == '"';
        is_space(c) && !quoted
    };
    text.trim_matches(is_space).split(ends_word).filter(|word| !word.is_empty())
}

impl Cmdline {
    pub fn parse(text: &str) -> Self {
        words(text).map(Token::new).collect()
    }

    /// The running kernel's command line, without the loader's escapes and the tokens that the loader or a
    /// trial added.
    pub fn running(snapshot: &Snapshot) -> Result<Self, String> {
        let text = snapshot.file("/proc/cmdline").known()?.ok_or("the host has no /proc/cmdline")?;
        let from_grub =
            words(text).any(|word| word.strip_prefix("BOOT_IMAGE=").is_some_and(|path| path.contains('/')));
        let mut cmdline: Self = words(text)
            .map(|word| if from_grub { Token::new(&without_escapes(word)) } else { Token::new(word) })
            .collect();
        let mut after_marker = false;
        cmdline.tokens.retain(|token| {
            after_marker = token.key == TRIAL_KEY || (after_marker && TRIAL_EXTRAS.contains(&token.key()));
            // systemd-boot names each initrd by its EFI path.
            let is_efi_initrd =
                token.key == "initrd" && token.value().is_some_and(|path| path.starts_with('\\'));
            !after_marker && !is_efi_initrd && token.key != "BOOT_IMAGE"
        });
        Ok(cmdline)
    }

    /// The kernel's own tokens: those before `--`.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// The value that the last `key=value` gives.
    pub fn last(&self, key: &str) -> Option<&str> {
        let key = key.replace('-', "_");
        self.tokens.iter().rev().filter(|token| token.key == key).find_map(Token::value)
    }

    /// True if `key` is there, bare or with a value.
    pub fn has(&self, key: &str) -> bool {
        let key = key.replace('-', "_");
        self.tokens.iter().any(|token| token.key == key)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Token> {
        self.tokens.iter().chain(&self.tail)
    }
}

/// Removes the backslash that GRUB puts before each backslash and quote (grub-core/lib/cmdline.c).
fn without_escapes(word: &str) -> String {
    let mut chars = word.chars().peekable();
    let mut plain = String::new();
    while let Some(c) = chars.next() {
        plain.push(chars.next_if(|next| c == '\\' && "\\'\"".contains(*next)).unwrap_or(c));
    }
    plain
}

impl FromIterator<Token> for Cmdline {
    fn from_iter<I: IntoIterator<Item = Token>>(tokens: I) -> Self {
        let mut tokens: Vec<_> = tokens.into_iter().collect();
        let end = tokens.iter().position(|token| token.text.trim_matches('"') == "--");
        Self { tail: tokens.split_off(end.unwrap_or(tokens.len())), tokens }
    }
}

impl fmt::Display for Cmdline {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.all().map(Token::text).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn running(text: &str) -> String {
        Cmdline::running(&Snapshot::of_files([("/proc/cmdline", text)])).unwrap().to_string()
    }

    #[test]
    fn splits_and_compares_as_the_kernel_does() {
        let line = Cmdline::parse(" ro\tdyndbg=\"file a.c +p\"  log-buf-len=1M a=b=c -- psi=1\n");
        assert_eq!(line.to_string(), "ro dyndbg=\"file a.c +p\" log-buf-len=1M a=b=c -- psi=1");
        assert_eq!(line.last("dyndbg"), Some("file a.c +p"));
        assert_eq!(line.last("log_buf_len"), Some("1M"));
        assert_eq!(line.last("a"), Some("b=c"));
        assert_eq!(line.last("psi"), None);
        assert_eq!(Cmdline::parse("k=\"a b\""), Cmdline::parse("\"k=a b\""));
        for (one, other) in [("k", "k="), ("k=", "k=v"), ("k=a-b", "k=a_b"), ("K", "k")] {
            assert_ne!(Cmdline::parse(one), Cmdline::parse(other));
        }
    }

    #[test]
    fn the_running_line_is_without_the_loaders_additions() {
        assert_eq!(running("BOOT_IMAGE=(hd0,gpt2)/vmlinuz ro a=it\\'s\n"), "ro a=it's");
        assert_eq!(running("initrd=\\id\\6.1\\initrd ro a=b\\'\n"), "ro a=b\\'");
        assert_eq!(running("root=/dev/vda1 BOOT_IMAGE=0\n"), "root=/dev/vda1");
    }

    #[test]
    fn a_trial_leaves_no_trace_and_hides_nothing_of_the_users() {
        assert_eq!(running("panic=10 ro kerntune.trial=7 rd.shell=0 -- x"), "panic=10 ro -- x");
        assert_eq!(running("ro kerntune.trial=7 panic=5 vmhalt=x panic=3"), "ro vmhalt=x panic=3");
    }
}
