//! The commands of `ethtool`, `ip`, `ifconfig` and `tc` in an outline of shell code. outline.sh says what is left of them.

/// A command that sets a NIC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NicCommand {
    /// ethtool's flag, `TC_QDISC`, or `None` for a link's attributes.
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

/// The flag of a `tc qdisc` command that changes how a NIC sends. Its one key is `root`.
pub const TC_QDISC: &str = "qdisc";
/// ethtool's flags for the RSS table, and the one key that such a command has.
pub const SETS_TABLE: &[&str] = &["-X", "--rxfh", "--set-rxfh-indir"];
pub const TABLE: &str = "table";
/// ethtool's flags for hash fields. The key of such a command is its kind of flow.
pub const SETS_HASH: &[&str] = &["-N", "-U", "--config-nfc", "--config-ntuple"];

/// Whether a word of an outline stands for something that only the shell would know.
pub fn is_unknown(word: &str) -> bool {
    word.contains(['$', '?', '*'])
}

impl NicCommand {
    /// `words` start with the program. `ip route` has an `mtu` too, which is not the link's.
    pub fn parse(words: &[&str]) -> Option<Self> {
        let (flag, nic, mut rest) = match words {
            ["ethtool", flag, nic, rest @ ..] if flag.starts_with('-') => (Some(*flag), *nic, rest),
            ["tc", "qdisc", "add" | "replace" | "change" | "del" | "delete", rest @ ..] => {
                (Some(TC_QDISC), rest.windows(2).find(|pair| pair[0] == "dev")?[1], rest)
            }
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
        if let Some(flag) =
            flag.filter(|it| *it == TC_QDISC || SETS_TABLE.contains(it) || SETS_HASH.contains(it))
        {
            let setting = queue_setting(flag, rest);
            command.is_open = setting.is_none()
                && flag != TC_QDISC
                && rest.iter().take(2).any(|word| self::is_unknown(word));
            let argument =
                |(key, value): (&str, &str)| (key.into(), (!is_unknown(value)).then(|| value.into()));
            command.arguments.extend(setting.map(argument));
            return Some(command);
        }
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

/// The one key and value of a command for qdiscs or RSS. `None` if it sets something else, such as a hash key.
fn queue_setting<'w>(flag: &str, arguments: &[&'w str]) -> Option<(&'w str, &'w str)> {
    let has = |words: &[&str]| arguments.iter().any(|word| words.contains(word));
    match arguments {
        _ if has(&["ingress", "clsact", "context"]) => None,
        _ if flag == TC_QDISC => has(&["root", "parent"]).then_some(("root", "a qdisc of its own")),
        ["rx-flow-hash", flow, fields, ..] => (!is_unknown(flow)).then_some((flow, fields)),
        _ if !SETS_TABLE.contains(&flag) => None,
        _ if has(&["weight", "start"]) => Some((TABLE, "a table of its own")),
        _ if has(&["default"]) => Some((TABLE, "the default")),
        _ => arguments.windows(2).find(|pair| pair[0] == "equal").map(|pair| (TABLE, pair[1])),
    }
}
