//! Fuzzes vaults. An input with a vault's header is opened. Any other stands for what a vault held, since no input
//! can forge a signature.

use std::sync::LazyLock;

use super::{assert_printable, samples};
use crate::base::text::decode_text;
use crate::inventory::{Keyring, VaultPassword, VaultPasswords, is_encrypted, parse_secret_vars};

/// The label and the password of the samples. Only that label's password is tried, as each try takes milliseconds.
const PASSWORDS: [(&str, &str); 2] = [("default", "open sesame"), ("prod", "pröd word")];
/// A value that no error may show.
const SECRET: &str = "hunter2";

static GENUINE: LazyLock<Vec<String>> = LazyLock::new(|| {
    let open = |vault: String| keyring().open(&vault.into()).unwrap().to_string();
    samples("tests/samples/vault", "*.vault").into_iter().map(open).collect()
});

fn keyring() -> Keyring {
    let password =
        |(label, secret): (&str, &str)| VaultPassword { label: label.into(), secret: secret.into() };
    let read = move || VaultPasswords { found: PASSWORDS.map(password).into(), failures: vec![] };
    Keyring::new(read, Some("default".into()))
}

pub fn seeds() -> Vec<String> {
    let held = format!(
        "a: {SECRET}\nb: &b [1, '{SECRET}']\nc: {{<<: {{d: *b}}, e: !unsafe {SECRET}}}\nf: |\n  {SECRET}\n"
    );
    [samples("tests/samples/vault", "*.vault"), vec![held, format!(r#"{{"a": "{SECRET}"}}"#)]].concat()
}

pub fn check(data: &[u8]) -> bool {
    let Ok(text) = decode_text("vault.yml", data) else { return false };
    let problems = match is_encrypted(&text).then(|| keyring().open(&text.as_str().into())) {
        Some(Ok(opened)) => {
            assert!(GENUINE.iter().any(|held| **held == *opened), "an altered vault opens");
            return true;
        }
        Some(Err(why)) => why.about("vault.yml").render(),
        None => match parse_secret_vars("vault.yml", &text) {
            Ok(_) => return true,
            Err(problems) => {
                assert!(
                    !problems.render().contains(SECRET),
                    "an error shows a secret: {}",
                    problems.render()
                );
                problems.render()
            }
        },
    };
    assert_printable(&problems);
    false
}
