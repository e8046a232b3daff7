//! ifupdown's stanzas and ifcfg files, and the commands of `ip` and `ifconfig` in those, rc.local, units and udev rules.

use super::assignment::{Applies, LinkAssignment};
use crate::facts::Nic;
use crate::mechanism::link::attribute::LinkAttribute;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::{Setter, drop_ins};

/// The endings of copies that editors and package managers leave, and that no tool reads.
const BACKUPS: [&str; 8] = ["~", ".bak", ".old", ".orig", ".rpmnew", ".rpmorig", ".rpmsave", ".dpkg-old"];

pub fn assignments(lines: &ConfigLines, nic: &Nic, attribute: LinkAttribute) -> Vec<LinkAssignment> {
    // kerntune's udev rule runs after those whose names sort before it.
    let runs_later = |path: &str| !path.ends_with(".rules") || drop_ins::name(path) > "zz-kerntune.rules";
    let is_read = |path: &str| !BACKUPS.iter().any(|ending| path.ends_with(ending));
    let files = lines.files.iter().filter(|(path, _)| runs_later(path) && is_read(path));
    files.flat_map(|(path, text)| in_file(path, text, nic, attribute)).collect()
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| c.is_whitespace() || "\"'={}".contains(c)).filter(|word| !word.is_empty()).collect()
}

fn in_file(path: &str, text: &str, nic: &Nic, attribute: LinkAttribute) -> Vec<LinkAssignment> {
    let lines: Vec<_> = text.lines().flat_map(|line| line.split([';', '&', '|'])).map(words).collect();
    if lines.iter().any(|words| matches!(words[..], ["ONBOOT", "no"] | ["STARTMODE", "off" | "manual"])) {
        return vec![];
    }
    let device =
        lines.iter().find_map(|words| if let ["DEVICE", name] = words[..] { Some(name) } else { None });
    let mut stanza = device.or(path.rsplit_once("/ifcfg-").map(|(_, name)| name));
    // A unit may be disabled, and a udev rule has conditions of its own.
    let may_not_run = path.ends_with(".service") || path.ends_with(".rules");
    let mut found = vec![];
    for words in &lines {
        let (named, value) = match words[..] {
            ["iface", name, ..] => {
                stanza = Some(name);
                continue;
            }
            ["mtu" | "MTU", value] if attribute == LinkAttribute::Mtu => (stanza, Some(value)),
            _ => (
                device_in(words).filter(|name| !name.contains(['$', '%'])).or(stanza),
                value_in(words, attribute),
            ),
        };
        let applies = Applies::given([named.map(|name| name == nic.name), (!may_not_run).then_some(true)]);
        found.extend(applies.zip(value.map(|value| Setter::new(value, path))));
    }
    found
}

fn after<'w>(words: &[&'w str], is_keyword: impl Fn(&str) -> bool) -> Option<&'w str> {
    words.windows(2).find(|pair| is_keyword(pair[0])).map(|pair| pair[1])
}

/// The interface that a command names.
fn device_in<'w>(words: &[&'w str]) -> Option<&'w str> {
    after(words, |word| word == "dev")
        .or_else(|| after(words, |word| word == "set" || word.ends_with("ifconfig")))
}

/// The value that a command gives the attribute. `ip route` has an `mtu` too, which is not the link's.
fn value_in<'w>(words: &[&'w str], attribute: LinkAttribute) -> Option<&'w str> {
    let sets_a_link = words.iter().any(|word| ["set", "ATTR"].contains(word) || word.ends_with("ifconfig"));
    let keywords: &[&str] = match attribute {
        LinkAttribute::Mtu => &["mtu"],
        LinkAttribute::Txqueuelen => &["txqueuelen", "txqlen", "qlen", "tx_queue_len"],
    };
    after(words, |word| keywords.contains(&word)).filter(|_| sets_a_link)
}
