//! Fuzzes playbooks, from their bytes to a plan for one host.

use std::path::Path;

use super::{assert_printable, probe, sample, samples};
use crate::base::diagnostic::Diagnostic;
use crate::base::text::decode_text;
use crate::playbook::{Contents, Playbook, validate};

const FILE: &str = "site.yaml";

pub fn seeds() -> Vec<String> {
    let mut seeds = [samples("playbooks", "*.yaml"), samples("playbooks/catalog", "*.yaml")].concat();
    seeds.push(sample("src/fuzz/every-section.yaml"));
    seeds
}

pub fn check(data: &[u8]) -> bool {
    let Ok(text) = decode_text(FILE, data) else { return false };
    let read = |path: &Path| match path == Path::new(FILE) {
        true => Ok(Contents { identity: path.into(), text: text.clone() }),
        false => Err(Diagnostic::error("no such file")),
    };
    let mut diagnostics = validate(Path::new(FILE), &read, &Default::default(), &|_, hosts| Ok(hosts));
    assert_printable(&diagnostics.render());
    if diagnostics.has_errors() {
        return false;
    }
    let playbook = Playbook::from_text(FILE, &text, &mut diagnostics).unwrap();
    let _ = playbook.rollout(&Default::default());
    probe::converge(&playbook, &probe::HOST, true).is_some()
}
