//! A requirement on a command line, and the smallest change that meets it.

use serde::{Deserialize, Serialize};

use super::cmdline::{DEFAULT_PAGE_SIZE, PAGE_COUNT, PAGE_SIZE, TRIAL_KEY, is_space};
use super::repeats::{displaces, page_size};
use super::{Cmdline, Token};

/// grub-mkconfig always writes its own `root=`. So an edit adds a second one after it, and only the last
/// counts.
pub(super) const ROOT: &str = "root";

/// Keys without which a host may not find its root, its init or its network.
const CRITICAL: &str = "root rootflags rootfstype rootwait rootdelay ro rw init rdinit initrd noinitrd boot resume \
    nfsroot netroot ip ifname bond bridge vlan cryptdevice cryptopts dasd cio_ignore net.ifnames \
    net.naming_scheme biosdevname systemd.unit single emergency rescue break ostree BOOTIF";
const CRITICAL_PREFIXES: &[&str] = &["rd.", "luks.", "zfcp.", "mount.usr"];

/// A parameter that a command line must have, or must not have. Stored in ledgers and saved plans.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// One token, or a `hugepagesz=` and `hugepages=` pair.
    Present(String),
    /// A bare key removes every value of it, and `key=value` only that one. Removing a huge page size also
    /// removes its count.
    Absent(String),
}

/// The tokens of playbook text, with each huge page count joined to the size before it.
fn units(text: &str) -> Result<Vec<String>, String> {
    if let Some(odd) = text.chars().find(|c| !c.is_ascii_graphic() && !is_space(*c)) {
        return Err(format!("a boot parameter is printable ASCII, and this has U+{:04X}", u32::from(odd)));
    }
    if text.matches('"').count() % 2 == 1 {
        return Err("a double quote is not closed".into());
    }
    let cmdline = Cmdline::parse(text);
    if !cmdline.tail.is_empty() {
        return Err("`--` ends the kernel's parameters, and what follows it is never edited".into());
    }
    let mut units: Vec<String> = vec![];
    let mut after_size = false;
    for token in cmdline.tokens() {
        let (text, key) = (token.text(), token.key());
        if key.is_empty() {
            return Err(format!("`{text}` has no name: write key=value with no spaces around the `=`"));
        } else if key == TRIAL_KEY || key == "BOOT_IMAGE" {
            return Err(format!("`{key}` is set for each boot, and cannot be tuned"));
        } else if text.contains(|c: char| c.is_ascii_control()) {
            return Err(format!("the value of `{key}` holds a tab or a line break"));
        } else if text.ends_with(',') {
            return Err(format!("`{text}` ends in a comma: spaces alone part parameters"));
        } else if key.contains(['"', ' ']) || token.value().is_some_and(|value| value.contains('"')) {
            return Err(format!("in `{text}`, quotes must go around the whole value: key=\"a b\""));
        }
        match units.last_mut() {
            Some(size) if after_size && key == PAGE_COUNT => *size = format!("{size} {text}"),
            _ => units.push(text.into()),
        }
        after_size = key == PAGE_SIZE;
    }
    Ok(units)
}

fn same_size(one: &Token, other: &Token) -> bool {
    let bytes = |token: &Token| page_size(token.value()?);
    one == other || (one.key() == other.key() && bytes(one).is_some() && bytes(one) == bytes(other))
}

/// Pairs each `hugepagesz=` and `hugepages=` token with the `hugepagesz=` that applies to it, and other
/// tokens with `None`.
fn with_sizes(tokens: &[Token]) -> impl Iterator<Item = (&Token, Option<&Token>)> {
    tokens.iter().scan(None, |size, token| {
        match token.key() {
            PAGE_SIZE => *size = Some(token),
            DEFAULT_PAGE_SIZE => *size = None,
            _ => {}
        }
        Some((token, size.filter(|_| [PAGE_SIZE, PAGE_COUNT].contains(&token.key()))))
    })
}

impl Edit {
    /// Splits playbook text into `Present` edits, or says why it cannot go on a command line.
    /// Give it a list's items joined by spaces, so that huge page pairs stay together.
    pub fn present(text: &str) -> Result<Vec<Self>, String> {
        Ok(units(text)?.into_iter().map(Self::Present).collect())
    }

    pub fn absent(text: &str) -> Result<Vec<Self>, String> {
        Ok(units(text)?.into_iter().map(Self::Absent).collect())
    }

    pub fn text(&self) -> &str {
        let (Self::Present(text) | Self::Absent(text)) = self;
        text
    }

    pub(super) fn tokens(&self) -> Vec<Token> {
        Cmdline::parse(self.text()).tokens
    }

    /// The tokens that this edit puts on a command line.
    pub(super) fn added_tokens(&self) -> Vec<Token> {
        if matches!(self, Self::Present(_)) { self.tokens() } else { vec![] }
    }

    /// Whether this edit cannot hold on a line that has the tokens of `fixed`.
    pub(super) fn is_contradicted_by(&self, fixed: &Cmdline) -> bool {
        let overrides = matches!(self, Self::Present(_)) && self.key() == ROOT;
        !overrides && !self.claims(&fixed.tokens).is_empty() && !self.holds_in(fixed)
    }

    pub(super) fn first(&self) -> Token {
        self.tokens().into_iter().next().unwrap_or_else(|| Token::new(""))
    }

    /// The key, with `-` as `_`. Edits with different keys never conflict, so `hugepagesz` counts as `hugepages`.
    pub fn key(&self) -> String {
        self.first().family().into()
    }

    /// The indexes of the tokens that this edit would replace, keep or remove.
    pub(super) fn claims(&self, tokens: &[Token]) -> Vec<usize> {
        let (ours, is_pair) = (self.first(), self.tokens().len() > 1);
        let claimed = |(token, size): (&Token, Option<&Token>)| match (self, ours.key()) {
            (Self::Absent(_), PAGE_SIZE) => {
                size.is_some_and(|size| ours.value().is_none() || same_size(size, &ours))
            }
            (Self::Absent(_), key) => token.key() == key && (ours.value().is_none() || *token == ours),
            (Self::Present(_), PAGE_SIZE) if is_pair => size.is_some_and(|size| same_size(size, &ours)),
            (Self::Present(_), PAGE_SIZE) => same_size(token, &ours),
            (Self::Present(_), PAGE_COUNT) => token.key() == PAGE_COUNT && size.is_none(),
            (Self::Present(_), _) => displaces(&ours, token),
        };
        with_sizes(tokens).enumerate().filter(|(_, token)| claimed(*token)).map(|(at, _)| at).collect()
    }

    fn holds(&self, tokens: &[Token]) -> bool {
        let (claims, wanted) = (self.claims(tokens), self.tokens());
        let is_wanted = |(at, wanted): (&usize, &Token)| match wanted.key() {
            PAGE_SIZE => same_size(&tokens[*at], wanted),
            _ => tokens[*at] == *wanted,
        };
        match self {
            Self::Absent(_) => claims.is_empty(),
            Self::Present(_) if self.key() == ROOT => {
                claims.last().is_some_and(|at| wanted.first() == tokens.get(*at))
            }
            Self::Present(_) => {
                claims.len() >= wanted.len() && claims.iter().zip(wanted.iter().cycle()).all(is_wanted)
            }
        }
    }

    pub(super) fn apply(&self, tokens: &mut Vec<Token>) {
        if !self.holds(tokens) {
            self.replace(tokens, self.added_tokens());
        }
    }

    /// Puts `new` in the place of the tokens that this edit claims.
    pub(super) fn replace(&self, tokens: &mut Vec<Token>, new: Vec<Token>) {
        let claims = self.claims(tokens);
        // A count for the default page size goes before any `hugepagesz=`, or it would count pages of that
        // size.
        let is_count = new.first().is_some_and(|token| token.key() == PAGE_COUNT);
        let before_sizes = tokens.iter().position(|token| is_count && token.key() == PAGE_SIZE);
        let place = claims.first().copied().or(before_sizes).unwrap_or(tokens.len());
        claims.iter().rev().for_each(|at| drop(tokens.remove(*at)));
        tokens.splice(place..place, new);
    }

    /// Finds an earlier `hugepages=` that overrides this edit's size and count. The kernel keeps an earlier
    /// count for the default size, if that is the same size. `usual_size` is the architecture's default.
    pub fn earlier_count<'c>(&self, cmdline: &'c Cmdline, usual_size: Option<&str>) -> Option<&'c str> {
        let [size, count] = &self.added_tokens()[..] else { return None };
        let default = page_size(cmdline.last(DEFAULT_PAGE_SIZE).or(usual_size)?)?;
        let earlier = &cmdline.tokens[..*self.claims(&cmdline.tokens).first()?];
        let (lone, _) =
            with_sizes(earlier).find(|(token, size)| token.key() == PAGE_COUNT && size.is_none())?;
        let wins = page_size(size.value()?) == Some(default) && lone != count && lone.value() != Some("0");
        wins.then(|| lone.text())
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        let undoes = |one: &Self, other: &Self| !one.holds_in(&Cmdline::default().edited(&[one, other]));
        self.key() == other.key() && (undoes(self, other) || undoes(other, self))
    }

    pub fn holds_in(&self, cmdline: &Cmdline) -> bool {
        self.holds(&cmdline.tokens)
    }

    /// For a plan's columns: this key's values in `cmdline`, `set` for a bare flag, `None` if it is not there.
    pub fn shown_in(&self, cmdline: &Cmdline) -> Option<String> {
        let ours = self.first();
        let tokens: Vec<_> = match ours.key() {
            PAGE_SIZE | PAGE_COUNT => {
                self.claims(&cmdline.tokens).iter().map(|at| &cmdline.tokens[*at]).collect()
            }
            key => cmdline.tokens.iter().filter(|token| token.key() == key).collect(),
        };
        (!tokens.is_empty()).then(|| values(tokens))
    }

    /// For a plan's columns: the value, `set` or `absent`.
    pub fn shown(&self) -> String {
        match self {
            Self::Present(_) => values(&self.tokens()),
            Self::Absent(_) => "absent".into(),
        }
    }

    /// Whether booting depends on this key (`root`, `init`, `rd.*`). Such a key may change only through a
    /// trial boot.
    pub fn is_critical(&self) -> bool {
        let key = self.key();
        CRITICAL.split_whitespace().any(|critical| critical == key)
            || CRITICAL_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
    }
}

impl Cmdline {
    /// The tokens about which none of `edits` has a say.
    pub fn untouched_by(&self, edits: &[&Edit]) -> Self {
        let mut cmdline = self.clone();
        edits.iter().for_each(|edit| edit.replace(&mut cmdline.tokens, vec![]));
        cmdline
    }

    pub fn edited(&self, edits: &[&Edit]) -> Self {
        let mut cmdline = self.clone();
        edits.iter().for_each(|edit| edit.apply(&mut cmdline.tokens));
        cmdline
    }
}

fn values<'a>(tokens: impl IntoIterator<Item = &'a Token>) -> String {
    let shown = |token: &'a Token| match token.value() {
        None => "set",
        Some("") => "\"\"",
        Some(value) => value,
    };
    tokens.into_iter().map(shown).collect::<Vec<_>>().join(" ")
}

/// Parses a test's edits, which `; ` separates. A leading `-` makes an edit `Absent`.
#[cfg(test)]
pub(super) fn edits(text: &str) -> Vec<Edit> {
    let group = |group: &str| match group.trim().strip_prefix('-') {
        Some(absent) => Edit::absent(absent).unwrap(),
        None => Edit::present(group).unwrap(),
    };
    text.split("; ").flat_map(group).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_change_what_they_name_and_no_more() {
        for (before, wanted, after) in [
            ("ro audit=1", "audit=1", "ro audit=1"),
            ("preempt=none ro preempt=voluntary", "preempt=full", "preempt=full ro"),
            ("", "iommu=pt", "iommu=pt"),
            ("console=tty0 console=ttyS2,9600", "-console=ttyS2,9600", "console=tty0"),
            ("console=ttyS0,9600 console=tty0", "console=ttyS0,115200", "console=ttyS0,115200 console=tty0"),
            ("console=tty0", "console=ttyS1", "console=tty0 console=ttyS1"),
            ("rd.lvm.lv=v/root", "rd.lvm.lv=v/data", "rd.lvm.lv=v/root rd.lvm.lv=v/data"),
            ("intel_iommu=off ro", "intel_iommu=on intel_iommu=sm_on", "intel_iommu=on ro intel_iommu=sm_on"),
            ("tsc=reliable", "tsc=nowatchdog", "tsc=reliable tsc=nowatchdog"),
            ("tsc=unstable tsc=nowatchdog", "tsc=reliable", "tsc=reliable tsc=nowatchdog"),
            (
                "intel_pstate=disable",
                "intel_pstate=passive intel_pstate=no_hwp",
                "intel_pstate=passive intel_pstate=no_hwp",
            ),
            ("dasd=0.0.0100", "dasd=0.0.0200", "dasd=0.0.0100 dasd=0.0.0200"),
            (
                "crashkernel=1G crashkernel=9M,low",
                "crashkernel=2G,high",
                "crashkernel=2G,high crashkernel=9M,low",
            ),
            ("ro nosmt=force nosmtx", "-nosmt", "ro nosmtx"),
            ("ro $tuned_params", "psi=1", "ro $tuned_params psi=1"),
            ("ro -- psi=0", "psi=1", "ro psi=1 -- psi=0"),
            ("log-buf-len=1M", "log_buf_len=4M", "log_buf_len=4M"),
            ("dyndbg=\"file a.c +p\" ro", "-dyndbg", "ro"),
            (
                "hugepagesz=2M hugepages=9",
                "hugepagesz=1G hugepages=4",
                "hugepagesz=2M hugepages=9 hugepagesz=1G hugepages=4",
            ),
            ("hugepagesz=1024M ro hugepages=9", "hugepagesz=1G hugepages=4", "hugepagesz=1G hugepages=4 ro"),
            ("hugepagesz=1G hugepages=4", "hugepages=64", "hugepages=64 hugepagesz=1G hugepages=4"),
            (
                "hugepagesz=1G hugepages=4 hugepagesz=2M hugepages=4",
                "-hugepagesz=1G",
                "hugepagesz=2M hugepages=4",
            ),
        ] {
            let edits = edits(wanted);
            assert_eq!(Cmdline::parse(before).edited(&Vec::from_iter(&edits)).to_string(), after);
        }
    }

    #[test]
    fn conflicts_are_edits_that_cannot_both_hold() {
        for (pair, conflict) in [
            ("psi=1; psi=0", true),
            ("psi=1; -psi", true),
            ("psi=1; -psi=0", false),
            ("tsc=reliable; tsc=nowatchdog", false),
            ("tsc=watchdog; tsc=nowatchdog", true),
            ("a-b=1; a_b=1", false),
            ("console=tty0; console=ttyS0", false),
            ("hugepagesz=1G hugepages=1; hugepagesz=1G hugepages=2", true),
            ("hugepagesz=1G hugepages=1; hugepagesz=2M hugepages=2", false),
            ("hugepagesz=1G hugepages=1; -hugepages", true),
        ] {
            let edits = edits(pair);
            assert_eq!(edits[0].conflicts_with(&edits[1]), conflict, "{pair}");
        }
    }

    #[test]
    fn text_that_the_kernel_would_misread_is_refused() {
        for text in ["a=\"b", "a -- b", "psi = 1", "a=\"b\nc\"", "a=b\"c\"d", "a\u{a0}b", "kerntune.trial=1"]
        {
            assert!(Edit::present(text).is_err(), "{text}");
        }
    }

    #[test]
    fn an_edit_holds_afterwards_and_keeps_other_keys_in_order() {
        let pool = "ro|a=1|a=2|a|a-b=1|a_b=2|q=\"x y\"|console=tty0|console=tty0,9|console=hvc0|pci=a|pci=b|\
                    hugepages=1|hugepages=2|hugepagesz=1G|hugepagesz=2M hugepages=3|default_hugepagesz=1G|--";
        let pool: Vec<_> = pool.split('|').collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let words: Vec<_> = (0..random.usize(..9)).map(|_| pool[random.usize(..pool.len())]).collect();
            let before = Cmdline::parse(&words.join(" "));
            let text = pool[random.usize(..pool.len() - 1)].to_owned();
            let edit = if random.bool() { Edit::Present(text) } else { Edit::Absent(text) };
            let after = before.edited(&[&edit]);
            let others = |line: &Cmdline| -> Vec<String> {
                let texts = line.tokens.iter().map(|token| token.text().to_owned());
                texts.filter(|text| Edit::Present(text.clone()).key() != edit.key()).collect()
            };
            assert!(edit.holds_in(&after), "{edit:?} in {after}");
            assert_eq!((others(&after), &after.tail), (others(&before), &before.tail));
            assert_eq!(after.edited(&[&edit]).to_string(), after.to_string());
            assert_eq!(Cmdline::parse(&after.to_string()), after);
        }
    }
}
