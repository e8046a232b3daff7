//! Fuzzes ansible.cfg, from its bytes to the settings that kerntune takes from it.

use std::path::Path;

use super::{assert_printable, sample};
use crate::base::diagnostic::Diagnostics;
use crate::base::text::decode_text;
use crate::inventory::config::{AnsibleConfig, ConnectionDefault};

pub fn seeds() -> Vec<String> {
    let whole = sample("tests/samples/ansible.cfg");
    whole.split("\n\n").map(String::from).chain([whole.clone()]).collect()
}

/// The connection's defaults, with `environment` set. Every other setting is only read.
fn defaults(text: &str, environment: &[(&str, &str)]) -> Result<Vec<ConnectionDefault>, Diagnostics> {
    let environment = environment.iter().chain(&[("HOME", "/home/ops")]);
    let environment = environment.map(|&(name, value)| (name.into(), value.into())).collect();
    let config = AnsibleConfig::new(Some((Path::new("site/ansible.cfg"), text)), environment)?;
    assert_printable(&config.unsupported().render());
    config.hash_behaviour()?;
    config.source_rules()?.ignores("old-hosts");
    Ok(config.connection_defaults()?)
}

fn values(defaults: &[ConnectionDefault]) -> Vec<(&str, &str)> {
    defaults.iter().map(|default| (default.variable, &*default.value.text)).collect()
}

pub fn check(data: &[u8]) -> bool {
    let Ok(text) = decode_text("ansible.cfg", data) else { return false };
    let commented = defaults(&text.replace('\n', "\n# a = b\n\n  ; [c]\n"), &[]);
    let found = match defaults(&text, &[]) {
        Ok(found) => found,
        Err(problems) => {
            assert_printable(&problems.render());
            assert!(commented.is_err(), "comments make a bad file good");
            return false;
        }
    };
    assert_eq!(values(&commented.unwrap()), values(&found), "comments change a setting");
    for default in &found {
        default.turns_host_key_checking_off();
        let line = text.lines().nth(default.value.origin.as_ref().unwrap().line - 1).unwrap();
        assert!(
            line.trim().to_lowercase().starts_with(&default.value.name),
            "{} is not on its line",
            default.value.name
        );
    }
    let overridden = defaults(&text, &[("ANSIBLE_REMOTE_USER", "outside")]).unwrap();
    let user = values(&overridden).into_iter().find(|(variable, _)| *variable == "ansible_user");
    assert_eq!(user, Some(("ansible_user", "outside")), "the file wins over the environment");
    true
}
