//! Fuzzes a sysctl file, which is imported. The playbook is then planned on a host that still has the file.

use super::parts::{self, part};
use super::{assert_printable, probe, sample};
use crate::base::diagnostic::Diagnostics;
use crate::base::refusal::ReasonCode;
use crate::base::text::decode_text;
use crate::playbook::{Playbook, import_sysctl};

/// It is read after kerntune's own file, so a plan blocks wherever the two disagree.
const FILE: &str = "/etc/sysctl.d/zzz.conf";
const SECRET_LINE: &str = "net.ipv4.tcp_fastopen_key = ";
const SECRET: &str = "0badc0de";

pub fn seeds() -> Vec<String> {
    let copied = sample("tests/samples/sysctl/much-copied.conf");
    let paragraphs = copied.split("\n\n").filter(|paragraph| paragraph.contains('='));
    let patterns =
        "net.core.*mem_max = 5\n-net.core.wmem_max\n-vm/swappiness=1\nnet.ipv4.tcp_rmem = 1 2  3\n";
    paragraphs
        .chain([&copied, patterns, "vm.swappiness = 15 # was 60", "vm.swappiness = 15;"])
        .map(String::from)
        .collect()
}

pub fn check(data: &[u8]) -> bool {
    let Ok(text) = decode_text(FILE, data) else { return false };
    let import = match import_sysctl::sysctl("site", &[(FILE.into(), text.clone())], Diagnostics::default()) {
        Ok(import) => import,
        Err(problem) => {
            assert_printable(&problem.render());
            assert!(problem.origin.is_some(), "no line is at fault: {}", problem.message);
            return false;
        }
    };
    let printed = import.notes.render() + &import.playbook;
    assert_printable(&printed);
    let is_marked = text.lines().all(|line| !line.contains(SECRET) || line.starts_with(SECRET_LINE));
    assert!(!(is_marked && printed.contains(SECRET)), "a secret is printed:\n{printed}");

    let playbook = Playbook::from_text("site.yaml", &import.playbook, &mut Diagnostics::default()).unwrap();
    let mut host = probe::HOST.clone();
    parts::add(&part(FILE, &text), &mut host);
    let Some(plan) = probe::converge(&playbook, &host, false) else { return false };
    let overridden = plan.rows.iter().find(|row| row.reason_code == Some(ReasonCode::Overridden));
    if let Some(row) = overridden.filter(|_| import.notes.0.is_empty() && !text.contains(">>> ")) {
        panic!("the import and the plan read {} differently:\n{}", row.name, import.playbook);
    }
    true
}
