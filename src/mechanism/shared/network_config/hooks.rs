//! The commands for NICs in rc.local, and in the scripts that ifupdown and the dispatchers of NetworkManager and
//! networkd run when an interface comes up.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::NETWORK_CONFIG;
use super::shell_flow::{self, Variables};
use crate::mechanism::shared::boot_setters::Setter;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::config_lines::ConfigLines;
use crate::mechanism::shared::boot_setters::nic_command::NicCommand;
use crate::mechanism::shared::host::HostState;
use crate::script::probe::Query;

/// A command that a hook runs at boot, or may.
struct HookCommand {
    file: String,
    applies: Applies,
    command: NicCommand,
}

pub struct NetworkHooks {
    /// By the NIC that they name, in the order in which they run.
    commands: BTreeMap<Option<String>, Vec<HookCommand>>,
    files: BTreeSet<String>,
    pub unreadable: Option<String>,
}

pub fn query() -> Query {
    Query::Call(NETWORK_CONFIG.call_bare("kt_probe_hooks"))
}

/// The events at which a hook may run during a boot, and whether each is sure to come.
/// NetworkManager-dispatcher(8), networkd-dispatcher(8), interfaces(5)
fn events<'n>(file: &str, nic: &'n str) -> Vec<(Applies, Variables<'n>)> {
    use Applies::{Perhaps, Surely};
    let dispatched = |action| {
        let names = ["1", "DEVICE_IFACE", "DEVICE_IP_IFACE"].map(|name| (name, nic));
        names.into_iter().chain([("2", action), ("NM_DISPATCHER_ACTION", action)]).collect()
    };
    if file.contains("/dispatcher.d/pre-up.d/") {
        vec![(Surely, dispatched("pre-up"))]
    } else if file.contains("/dispatcher.d/") {
        let actions = [(Surely, "up"), (Perhaps, "dhcp4-change"), (Perhaps, "connectivity-change")];
        actions.map(|(applies, action)| (applies, dispatched(action))).into()
    } else if file.ends_with(".local") {
        vec![(Surely, Variables::new())]
    } else {
        vec![(if file.contains("/degraded.d/") { Perhaps } else { Surely }, [("IFACE", nic)].into())]
    }
}

impl NetworkHooks {
    pub fn of(host: &HostState) -> Rc<Self> {
        host.parsed(|| Self::read(host))
    }

    fn read(host: &HostState) -> Self {
        let output = |key| host.snapshot.output(key).map_or("", |output| &output.text);
        let ConfigLines { files, unreadable } = ConfigLines::parse(output("hooks"));
        let left_alone: Vec<_> =
            output("NICs without hooks").lines().filter_map(|it| it.split_once(' ')).collect();
        let mut commands = BTreeMap::<_, Vec<HookCommand>>::new();
        for (file, outline) in &files {
            let words = shell_flow::words(outline);
            // By their place in the script. A command that names its NIC runs at each other NIC's event too.
            let mut reached = BTreeMap::new();
            for nic in host.nics() {
                let is_left_alone =
                    left_alone.iter().any(|(by, name)| *name == nic.name && file.contains(by));
                let comes_up = if is_left_alone { Applies::Perhaps } else { Applies::Surely };
                for (event, variables) in events(file, &nic.name) {
                    for (at, reach, command) in shell_flow::run(&words, &nic.name, variables) {
                        let is_named = if command.nic.is_some() { Applies::Surely } else { Applies::Perhaps };
                        let applies = comes_up.max(event).max(reach).max(is_named);
                        let (surest, _) =
                            reached.entry((at, command.nic.clone())).or_insert((applies, command));
                        *surest = applies.min(*surest);
                    }
                }
            }
            for ((_, nic), (applies, command)) in reached {
                commands.entry(nic).or_default().push(HookCommand { file: file.clone(), applies, command });
            }
        }
        Self { commands, files: files.into_keys().collect(), unreadable }
    }

    fn commands_for(&self, nic: &str) -> impl Iterator<Item = &HookCommand> + use<'_> {
        [Some(nic.to_owned()), None].map(|nic| self.commands.get(&nic)).into_iter().flatten().flatten()
    }

    /// Whether `assignments` has all that a command of this file does to a NIC.
    pub fn accounts_for(&self, file: &str, command: &NicCommand, nic: &str) -> bool {
        let runs_open = || self.commands_for(nic).any(|hook| hook.file == file && hook.command.is_open);
        self.files.contains(file) && !(command.is_open && runs_open())
    }

    /// The keys that hooks may set on a NIC, in the commands whose flag is wanted.
    pub fn assignments(
        &self,
        nic: &str,
        wants_flag: impl Fn(Option<&str>) -> bool,
    ) -> impl Iterator<Item = (&str, (Applies, Setter))> {
        self.commands_for(nic).filter(move |hook| wants_flag(hook.command.flag.as_deref())).flat_map(|hook| {
            let arguments = hook.command.arguments.iter();
            arguments.map(|(key, value)| {
                (key.as_str(), Setter::computed(hook.applies, value.as_deref(), &hook.file))
            })
        })
    }
}
