//! Which keys and parameters hold a secret, and how their values are kept out of what is shown or saved.
//!
//! Planning and editing use the real text. A mask is put on only at the way out, so none is ever written to a host.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::glob::matches_any;

pub const MASK: &str = "***";

/// The secret sysctls, module parameters, boot parameters and variables, in lower case and with `_` for `-`.
const SECRET_KEYS: &str = "\
    *passw* *passphrase* pass *[._]pass *secret* *token* *credential* *key *key[0-9] *psk *pkcs11_pin \
    pw *[._]pw *pwd sig *signature systemd.setenv systemd.random_seed dm_mod.create";
/// Keys that only look secret. The last three are kernel build options, and variables of kerntune's scripts.
const PLAIN_KEYS: &str = "*_interval secretmem.* *hotkey *fn_key *sysrq_key config_* kt_* kerntune_*";
/// In a user's own file these are secret whatever the name's start, as in `rootpass` and `config_token`.
const SECRET_VARIABLES: &str = "*pass *passwd *password *passphrase *secret *token *private_key *access_key";

/// One word of a command line or a script. A quote that ends it may close the string around it, and is left out.
const WORD: &str = r#"(?:\\"[^"\n]*\\"|"[^"\n]*"|'[^'\n]*'|(?:\\\S|[^\s"']|["']+[^\s"'])+)"#;

fn compiled(pattern: &str) -> Regex {
    #[allow(clippy::expect_used, reason = "the patterns are constants, which the tests compile")]
    Regex::new(pattern).expect("a valid pattern")
}

/// Text without one of these holds no secret, which spares most of it the search.
static HINT: LazyLock<Regex> = LazyLock::new(|| {
    compiled("(?i-u)pass|secret|token|credential|key|psk|pkcs11|pw|sig|mod[.]create|setenv|random[-_]seed|@")
});
static ASSIGNED_KEY: LazyLock<Regex> = LazyLock::new(|| compiled(r"([A-Za-z0-9_./*-]+)([ \t]*=[ \t]*)"));
static FIRST_WORD: LazyLock<Regex> = LazyLock::new(|| compiled(&format!("^{WORD}")));
static LOGIN: LazyLock<Regex> = LazyLock::new(|| compiled(r"(iscsi:|://)(?:[^\s@/:]*:\S*|[^\s@/]+)@"));
static KERNEL_FILE: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"/(?:proc/sys|sys/module)/[A-Za-z0-9_./*-]+"));
static ASSIGNED_VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| compiled(r#"([A-Za-z0-9_.-]+)=["'\\]*\$\{?([A-Za-z_][A-Za-z0-9_]*)"#));
/// A key, and the sign after it if there is one.
static NAMED_KEY: LazyLock<Regex> = LazyLock::new(|| compiled(r#"([A-Za-z0-9_./*-]+)(["']?[ \t]*[:=])?"#));
static PRINTED: LazyLock<Regex> = LazyLock::new(|| compiled(r"\b(echo|printf)[ \t][^>|]*"));

/// `key` may be a sysctl, a parameter, or the path of either.
pub fn is_secret_key(key: &str) -> bool {
    let name = key.rsplit('/').next().unwrap_or(key);
    if !HINT.is_match(name) {
        return false;
    }
    let name = name.to_ascii_lowercase().replace('-', "_");
    matches_any(SECRET_KEYS, &name) && !matches_any(PLAIN_KEYS, &name)
}

/// The value of `key`, as it may be shown.
pub fn shown_value<'v>(key: &str, value: &'v str) -> Cow<'v, str> {
    if is_secret_key(key) { MASK.into() } else { mask(value) }
}

/// Masks the secrets in a command line, a configuration file, a script or a record in JSON.
pub fn mask(text: &str) -> Cow<'_, str> {
    if !HINT.is_match(text) {
        return text.into();
    }
    let masked = match text.starts_with('{').then(|| serde_json::from_str::<Value>(text).ok()).flatten() {
        Some(mut record) => mask_record(&mut record).then(|| record.to_string()),
        None => Some(mask_lines(text)),
    };
    masked.filter(|masked| masked != text).map_or(text.into(), Cow::Owned)
}

pub fn holds_secret(text: &str) -> bool {
    matches!(mask(text), Cow::Owned(_))
}

/// The offset after which a line of a playbook or an inventory may hold a secret.
pub fn start_in_source(line: &str) -> Option<usize> {
    // A path has no sign after it, and nor has `ansible_become_pass hush`, with the `=` forgotten.
    let is_secret = |found: &Captures| {
        let name = &found[1];
        (is_secret_key(name) || matches_any(SECRET_VARIABLES, &name.to_ascii_lowercase()))
            && (found.get(2).is_some() || name.starts_with('/') || name.contains('_'))
    };
    let after_key = NAMED_KEY.captures_iter(line).find(is_secret).and_then(|found| found.get(0));
    let before_login = LOGIN.captures(line).and_then(|found| found.get(1));
    after_key.into_iter().chain(before_login).map(|found| found.end()).min()
}

fn mask_lines(text: &str) -> String {
    let assigned = ASSIGNED_VARIABLE.captures_iter(text).map(|found| found.extract().1);
    let variables = HashSet::from_iter(assigned.filter(|[key, _]| is_secret_key(key)).map(|[_, name]| name));
    let (mut masked, mut is_continued) = (String::new(), false);
    for line in text.split_inclusive('\n') {
        let words = line.trim_start();
        let rest = FIRST_WORD.find(words).filter(|_| is_continued).map(|word| &words[word.end()..]);
        let shown = mask_line(rest.unwrap_or(line), &variables);
        // A value that ends in a backslash goes on in the next line.
        is_continued =
            line.trim_end().ends_with('\\') && (shown.trim_end().ends_with(MASK) || shown.trim().is_empty());
        masked += &shown;
    }
    masked
}

/// `variables` are those of a script whose values are given to a secret key.
fn mask_line<'l>(line: &'l str, variables: &HashSet<&str>) -> Cow<'l, str> {
    if variables.is_empty() && !HINT.is_match(line) {
        return line.into();
    }
    let text = line.trim_end_matches(['\r', '\n']);
    let masked = mask_write(&mask_assignments(text, variables));
    (LOGIN.replace_all(&masked, format!("${{1}}{MASK}@")).into_owned() + &line[text.len()..]).into()
}

fn mask_assignments(line: &str, variables: &HashSet<&str>) -> String {
    let (mut masked, mut copied) = (String::new(), 0);
    for found in ASSIGNED_KEY.captures_iter(line) {
        let (whole, [key, sign]) = found.extract();
        let start = found.get(0).map_or(0, |whole| whole.start());
        let (end, before) = (start + whole.len(), &line[..start]);
        if start < copied || !(is_secret_key(key) || variables.contains(key)) {
            continue;
        }
        let length = match &line[end..] {
            // On a command line, `key= word` is an empty value and another parameter.
            _ if sign.starts_with('=') && sign != "=" && !before.trim().is_empty() => 0,
            rest if sign != "=" => rest.len(),
            rest if before.ends_with(" \"") && rest.contains('"') => rest.find('"').unwrap_or(0),
            rest => FIRST_WORD.find(rest).map_or(0, |word| word.len()),
        };
        if length > 0 {
            masked += &line[copied..end];
            masked += MASK;
            copied = end + length;
        }
    }
    masked + &line[copied..]
}

/// Masks what a line writes to a secret kernel file: the words after its path, and those that are printed into it.
fn mask_write(line: &str) -> String {
    let Some(path) = KERNEL_FILE.find_iter(line).find(|path| is_secret_key(path.as_str())) else {
        return line.into();
    };
    let before =
        PRINTED.replace_all(&line[..path.start()], |call: &Captures| format!("{} {MASK} ", &call[1]));
    let after = &line[path.end()..];
    match after.split_once([' ', '\t']) {
        Some((rest_of_word, _)) if !after.trim_start().starts_with('=') => {
            format!("{before}{}{rest_of_word} {MASK}", path.as_str())
        }
        _ => format!("{before}{}{after}", path.as_str()),
    }
}

/// Masks the values of secret settings and knobs in one of kerntune's records. Returns whether it had any.
pub fn mask_record(record: &mut Value) -> bool {
    match record {
        Value::String(text) => {
            let Cow::Owned(masked) = mask(text) else { return false };
            *text = masked;
            true
        }
        Value::Array(items) => items.iter_mut().fold(false, |had, item| mask_record(item) | had),
        Value::Object(fields) => {
            let subjects =
                ["path", "pattern", "parameter", "knob"].into_iter().filter_map(|it| fields.get(it));
            let is_secret = subjects.into_iter().any(names_secret);
            fields.iter_mut().fold(false, |had, (name, field)| match name.as_str() {
                "value" | "from" | "to" if is_secret => mask_strings(field) | had,
                _ => mask_record(field) | had,
            })
        }
        _ => false,
    }
}

fn names_secret(subject: &Value) -> bool {
    match subject {
        Value::String(key) => is_secret_key(key),
        Value::Object(fields) => fields.values().any(names_secret),
        _ => false,
    }
}

fn mask_strings(value: &mut Value) -> bool {
    match value {
        Value::String(text) => std::mem::replace(text, MASK.into()) != MASK,
        Value::Array(items) => items.iter_mut().fold(false, |had, item| mask_strings(item) | had),
        Value::Object(fields) => fields.values_mut().fold(false, |had, field| mask_strings(field) | had),
        _ => false,
    }
}

/// Masks `values` wherever they stand in a message, and any other secret that can be recognised.
pub fn mask_values<'v>(message: &str, values: impl IntoIterator<Item = &'v String>) -> String {
    let mut values = Vec::from_iter(values.into_iter().filter(|value| !value.is_empty()));
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let masked = values.into_iter().fold(message.to_owned(), |text, value| text.replace(value, MASK));
    LOGIN.replace_all(&mask_assignments(&masked, &HashSet::new()), format!("${{1}}{MASK}@")).into()
}

/// A message from a host's history. One that names a secret key, and has no mask, may quote its value anywhere.
pub fn mask_recorded(message: &str) -> String {
    let masked = mask_values(message, []);
    let mut words = masked.split_whitespace().map(|word| word.trim_end_matches([':', ',', ';', '.']));
    match words.find(|word| word.contains(['.', '/', '_']) && is_secret_key(word)) {
        Some(key) if !masked.contains(MASK) => format!("{key}: {MASK}"),
        _ => masked.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_however_it_is_written() {
        for (text, masked) in [
            ("ro rd.iscsi.password=hush quiet\n", "ro rd.iscsi.password=*** quiet\n"),
            (r#"LINE="a=1 rd.iscsi.in.password=hu\$sh""#, r#"LINE="a=1 rd.iscsi.in.password=***""#),
            (r#"LINE="x.password=\"hu sh\" b""#, r#"LINE="x.password=*** b""#),
            (r#"ro "x.password=hu sh" b"#, r#"ro "x.password=***" b"#),
            ("options a password=\\\nhush b=2\n", "options a password=***\n b=2\n"),
            ("X=hush\nLINE=\"x.password=${X}\"", "X=***\nLINE=\"x.password=***\""),
            ("options a pwd=hush key1=hush", "options a pwd=*** key1=***"),
            ("a=https://example.org/b?sig=hush ro", "a=https://example.org/b?sig=*** ro"),
            ("dm-mod.create=\"a,,,rw,0 1 crypt aes hush 0\" ro", "dm-mod.create=*** ro"),
            ("ro x.password=hu'sh=a b", "ro x.password=*** b"),
            (
                "netroot=iscsi:me:hu/sh:it:h@sh@192.0.2.1::::iqn.x ro",
                "netroot=iscsi:***@192.0.2.1::::iqn.x ro",
            ),
            ("inst.repo=https://hush@example.org/a", "inst.repo=https://***@example.org/a"),
            ("net.ipv4.tcp_fastopen_key = hush, hush\r\na = 1", "net.ipv4.tcp_fastopen_key = ***\r\na = 1"),
            ("-net/ipv6/conf/*/stable_secret=hush", "-net/ipv6/conf/*/stable_secret=***"),
            ("options cifs a=1 password=\"hu sh\" b=2", "options cifs a=1 password=*** b=2"),
            (
                "echo -n hush > /proc/sys/net/core/netdev_rss_key",
                "echo *** > /proc/sys/net/core/netdev_rss_key",
            ),
            ("w /sys/module/a/parameters/key - - - - hush", "w /sys/module/a/parameters/key ***"),
            (
                "systemd.set_credential=a:hush systemd.setenv=A=hush",
                "systemd.set_credential=*** systemd.setenv=***",
            ),
            (
                r#"{"a":{"knob":{"file":"/proc/sys/net/ipv4/tcp_fastopen_key"},"value":{"text":"hush"}},"b":["x.psk=hush"]}"#,
                r#"{"a":{"knob":{"file":"/proc/sys/net/ipv4/tcp_fastopen_key"},"value":{"text":"***"}},"b":["x.psk=***"]}"#,
            ),
        ] {
            assert_eq!(mask(text), masked);
            assert!(holds_secret(text) && !holds_secret(masked), "{text}");
        }
    }

    #[test]
    fn what_only_looks_secret_is_left() {
        for text in [
            "CONFIG_MODULE_SIG_KEY=\"certs/signing_key.pem\"\nCONFIG_SECRETMEM=y",
            "iommu.passthrough=1 vconsole.keymap=us secretmem.enable=1 x.password= quiet",
            "net.ipv4.ipfrag_secret_interval = 0\nkernel.keys.maxkeys = 200",
            "netroot=iscsi:@192.0.2.1::::iqn.x menuentry --hotkey=f kt_key=$1",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    #[test]
    fn a_source_line_is_cut_before_its_secret() {
        for (line, shown) in [
            ("  net.ipv4.tcp_fastopen_key: hush", "  net.ipv4.tcp_fastopen_key:"),
            ("{file: /sys/module/a/parameters/psk, equals: hush}", "{file: /sys/module/a/parameters/psk"),
            ("cmdline: a=https://hush@example.org", "cmdline: a=https://"),
            ("h1 ansible_become_pass hush", "h1 ansible_become_pass"),
            ("h1 ansible_ssh_pkcs11_pin=1234", "h1 ansible_ssh_pkcs11_pin="),
            ("rootpass: hush", "rootpass:"),
            ("config_token: hush", "config_token:"),
            ("kerntune_password = hush", "kerntune_password ="),
            ("name: the key of the pass", "name: the key of the pass"),
        ] {
            assert_eq!(&line[..start_in_source(line).unwrap_or(line.len())], shown);
        }
    }

    #[test]
    fn a_recorded_message_loses_the_values_of_a_secret_key() {
        let key = "net.ipv4.tcp_fastopen_key";
        assert_eq!(mask_recorded(&format!("sysctl {key}: a -> hush")), format!("{key}: ***"));
        assert_eq!(mask_recorded(&format!("sysctl {key}: *** -> ***")), format!("sysctl {key}: *** -> ***"));
        assert_eq!(mask_recorded("this kernel has no such key"), "this kernel has no such key");
    }
}
