//! ifupdown's stanzas and ifcfg files, and the commands of `ip` and `ifconfig` in those and in hooks.

use crate::facts::Nic;
use crate::mechanism::link::attribute::LinkAttribute;
use crate::mechanism::shared::boot_setters::Setter;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::network_config::hooks::NetworkHooks;
use crate::mechanism::shared::network_config::is_unused_ifcfg;

pub fn assignments(lines: &ConfigLines, nic: &Nic, attribute: LinkAttribute) -> Vec<(Applies, Setter)> {
    let files = lines.files.iter().filter(|(path, text)| !is_unused_ifcfg(path, text));
    files.flat_map(|(path, text)| in_file(path, text, nic, attribute)).collect()
}

pub fn from_hooks(hooks: &NetworkHooks, nic: &Nic, attribute: LinkAttribute) -> Vec<(Applies, Setter)> {
    let all = hooks.assignments(&nic.name, |flag| flag.is_none());
    all.filter(|(key, _)| keywords(attribute).contains(key)).map(|(_, assignment)| assignment).collect()
}

/// What `ip` and `ifconfig` call the attribute.
pub fn keywords(attribute: LinkAttribute) -> &'static [&'static str] {
    match attribute {
        LinkAttribute::Mtu => &["mtu"],
        LinkAttribute::Txqueuelen => &["txqueuelen", "txqlen", "qlen"],
        LinkAttribute::GsoMaxSize => &["gso_max_size"],
        LinkAttribute::GroMaxSize => &["gro_max_size"],
        LinkAttribute::GsoIpv4MaxSize => &["gso_ipv4_max_size"],
        LinkAttribute::GroIpv4MaxSize => &["gro_ipv4_max_size"],
    }
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| c.is_whitespace() || "\"'={}".contains(c)).filter(|word| !word.is_empty()).collect()
}

fn in_file(path: &str, text: &str, nic: &Nic, attribute: LinkAttribute) -> Vec<(Applies, Setter)> {
    let lines: Vec<_> = text.lines().flat_map(|line| line.split([';', '&', '|'])).map(words).collect();
    let device =
        lines.iter().find_map(|words| if let ["DEVICE", name] = words[..] { Some(name) } else { None });
    let mut stanza = device.or(path.rsplit_once("/ifcfg-").map(|(_, name)| name));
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
        let applies = Applies::given([named.map(|name| name == nic.name)]);
        found.extend(applies.zip(value).map(|(applies, value)| {
            Setter::computed(applies, Some(value).filter(|value| !value.contains('$')), path)
        }));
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
    let sets_a_link = words.iter().any(|word| *word == "set" || word.ends_with("ifconfig"));
    after(words, |word| keywords(attribute).contains(&word)).filter(|_| sets_a_link)
}
