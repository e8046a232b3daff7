//! The commands of `ethtool`, `ip` and `ifconfig` in an outline of shell code. outline.sh says what is left of them.

/// A command that sets a NIC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NicCommand {
    /// ethtool's flag, or `None` for a link's attributes.
    pub flag: Option<String>,
    /// `None` if it is not known.
    pub nic: Option<String>,
    /// Keys, with their values if those are known.
    pub arguments: Vec<(String, Option<String>)>,
    /// Whether a variable stands where further keys could.
    pub is_open: bool,
}

/// What an outline has in place of a plain word.
pub const HIDDEN: &str = "_";

/// Whether a word of an outline stands for something that only the shell would know.
pub fn is_unknown(word: &str) -> bool {
    word.contains(['$', '?', '*'])
}

impl NicCommand {
    /// `words` start with the program. `ip route` has an `mtu` too, which is not the link's.
    pub fn parse(words: &[&str]) -> Option<Self> {
        let (flag, nic, mut rest) = match words {
            ["ethtool", flag, nic, rest @ ..] if flag.starts_with('-') => (Some(*flag), *nic, rest),
            ["ifconfig", nic, rest @ ..] => (None, *nic, rest),
            ["ip", arguments @ ..] => {
                let rest = &arguments[arguments.iter().position(|word| *word == "set")? + 1..];
                match rest.windows(2).find(|pair| pair[0] == "dev") {
                    Some(pair) => (None, pair[1], rest),
                    None => (None, *rest.first()?, &rest[1..]),
                }
            }
            _ => return None,
        };
        // A hidden NIC is none of the host's. A hidden argument may be a variable's value.
        let nic = (!is_unknown(nic)).then(|| nic.into());
        let is_unknown = |word: &str| is_unknown(word) || word == HIDDEN;
        let mut command = Self { flag: flag.map(Into::into), nic, arguments: vec![], is_open: false };
        let is_value = |word: &str| {
            ["on", "off"].contains(&word)
                || word.starts_with(|c: char| c.is_ascii_digit())
                || is_unknown(word)
        };
        loop {
            rest = match rest {
                [key, value, later @ ..] if key.starts_with(char::is_alphabetic) && is_value(value) => {
                    command.arguments.push(((*key).into(), (!is_unknown(value)).then(|| (*value).into())));
                    later
                }
                [word, later @ ..] => {
                    command.is_open |= is_unknown(word);
                    later
                }
                [] => return Some(command),
            };
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(|(key, _)| key.as_str())
    }

    pub fn may_be_for(&self, nic: &str) -> bool {
        self.nic.as_deref().is_none_or(|own| own == nic)
    }
}
