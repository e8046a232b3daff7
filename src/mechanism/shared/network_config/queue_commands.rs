//! The commands in others' scripts that set a NIC's qdisc or its RSS at boot.

use super::NETWORK_CONFIG;
use super::hooks::{self, NetworkHooks};
use super::is_unused_ifcfg;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::nic_command::NicCommand;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, suspects};
use crate::mechanism::shared::host::HostState;
use crate::script::probe::Query;

/// The commands in ifupdown's stanzas and in ifcfg files, each with its file.
struct StanzaCommands(Vec<(String, NicCommand)>);

pub fn queries() -> Vec<Query> {
    vec![hooks::query(), suspects::query(), Query::Call(NETWORK_CONFIG.call_bare("kt_probe_queue_commands"))]
}

impl StanzaCommands {
    fn read(host: &HostState) -> Self {
        let lines =
            ConfigLines::parse(host.snapshot.output("queue commands").map_or("", |output| &output.text));
        let mut commands = vec![];
        for (file, text) in lines.files.iter().filter(|(path, text)| !is_unused_ifcfg(path, text)) {
            let mut stanza = file.rsplit_once("/ifcfg-").map(|(_, name)| name);
            for line in text.lines() {
                let words = line.split([' ', '\t', '"', '=']).filter(|word| !word.is_empty());
                let mut words = Vec::from_iter(words);
                match words[..] {
                    ["iface" | "DEVICE", name, ..] => stanza = Some(name),
                    // ETHTOOL_OPTS has the flag with no program before it.
                    [flag, ..] if flag.starts_with('-') => words.insert(0, "ethtool"),
                    _ => {}
                }
                let Some(mut command) = NicCommand::parse(&words) else { continue };
                command.nic = command.nic.or(stanza.map(Into::into));
                commands.push((file.clone(), command));
            }
        }
        Self(commands)
    }
}

/// Adds the commands with one of these flags that give `key` a value on this NIC.
pub fn add_to(
    setters: &mut BootSetters,
    nic: &str,
    host: &HostState,
    is_its_flag: impl Fn(&str) -> bool,
    key: &str,
) {
    let has_flag = |command: &NicCommand| command.flag.as_deref().is_some_and(&is_its_flag);
    let (stanzas, hooks) = (host.parsed(|| StanzaCommands::read(host)), NetworkHooks::of(host));
    for (file, command) in
        stanzas.0.iter().filter(|(_, command)| has_flag(command) && command.may_be_for(nic))
    {
        let applies = if command.nic.is_some() { Applies::Surely } else { Applies::Perhaps };
        for (_, value) in command.arguments.iter().filter(|(name, _)| name == key) {
            let (applies, setter) = Setter::computed(applies, value.as_deref(), file);
            setters.add_later(applies, setter);
        }
    }
    for (_, (applies, setter)) in
        hooks.assignments(nic, |flag| flag.is_some_and(&is_its_flag)).filter(|it| it.0 == key)
    {
        setters.add_later(applies, setter);
    }
    setters
        .warnings
        .extend(hooks.unreadable.iter().map(|why| format!("This may differ at boot: cannot read {why}.")));
    let is_parsed = |file: &str, command: &NicCommand| {
        hooks.accounts_for(file, command, nic)
            || (!command.is_open && stanzas.0.iter().any(|it| it.0 == file))
    };
    suspects::add_to(setters, host, |mention| {
        let command = mention.command_for(nic, is_parsed).filter(|command| has_flag(command));
        command.is_some_and(|command| command.is_open || command.keys().any(|name| name == key))
    });
}
