//! What a host's own files will do to a knob at the next boot, whoever wrote them.

mod drop_ins;
mod modprobe;
mod network;
mod sysctl;
mod sysfs;
pub mod tuned;
pub mod tuned_conf;

use std::cell::OnceCell;

use super::kernel_file::{self, lore, module};
use super::{HostState, Knob, persist};
use crate::boot::Cmdline;
use crate::mechanism::want::Setting;
use crate::script::probe::{Query, Snapshot};

/// A value, and the file or daemon that sets it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub value: String,
    pub by: String,
}

impl Source {
    fn new(value: &str, by: &str) -> Self {
        Self { value: value.into(), by: by.into() }
    }
}

/// Who sets one knob at boot.
#[derive(Debug, Default)]
pub struct Order {
    /// The last of those that our files follow, or would.
    pub before: Option<Source>,
    pub ours: Option<Source>,
    /// The last of those that follow our files.
    pub after: Option<Source>,
    /// Wins only when someone reloads it by hand.
    pub on_reload: Option<Source>,
    /// Others that touch the knob with an effect that cannot be told.
    pub warnings: Vec<String>,
}

impl Order {
    pub fn winner(&self) -> Option<&Source> {
        self.after.as_ref().or(self.ours.as_ref()).or(self.before.as_ref())
    }

    /// Takes the next assignment from a directory of drop-ins, one of which is, or would be, `our_file`.
    fn add_drop_in(&mut self, source: Source, our_file: &str) {
        let slot = match drop_ins::name(&source.by).cmp(drop_ins::name(our_file)) {
            std::cmp::Ordering::Less => &mut self.before,
            std::cmp::Ordering::Equal => &mut self.ours,
            std::cmp::Ordering::Greater => &mut self.after,
        };
        *slot = Some(source);
    }
}

/// A host's configuration files, each kind parsed at most once.
#[derive(Default)]
pub struct BootFiles {
    sysctl: OnceCell<Result<sysctl::Files, String>>,
    sysfs: OnceCell<Result<Vec<(String, Source)>, String>>,
    network: OnceCell<network::Files>,
    tuned: OnceCell<Option<tuned::Active>>,
}

/// What `order` reads for every kind of setting.
pub fn all_queries() -> Vec<Query> {
    let mut queries = [sysctl::queries(), sysfs::queries(), modprobe::queries(), network::queries()].concat();
    queries.extend([tuned::query()].into_iter().chain(sysctl::module_queries()));
    queries
}

pub fn queries(setting: &Setting, snapshot: &Snapshot) -> Vec<Query> {
    let (mut queries, path) = match setting {
        Setting::Sysctl { path, .. } => (sysctl::queries(), kernel_file::sysctl_path(path)),
        Setting::File(rule) => {
            ([sysfs::queries(), modprobe::queries_for(&rule.pattern)].concat(), rule.pattern.clone())
        }
        Setting::Module { module, parameter, .. } => (
            [sysfs::queries(), modprobe::queries(), HostState::boot_queries()].concat(),
            module::path(module, parameter),
        ),
        Setting::Nic(_) => (network::queries(), String::new()),
        Setting::Steering(_) | Setting::Boot(_) | Setting::Kconfig { .. } => return vec![],
    };
    queries.push(tuned::query());
    if lore::providing_module(&path).is_some() {
        queries.extend(sysctl::module_queries());
    }
    // Reading the bootloader is dear, and matters only where its line is in use for this knob.
    let running = snapshot.value("/proc/cmdline").unwrap_or_default().replace('-', "_");
    if lore::boot_parameters(&path).iter().any(|key| running.contains(&format!("{}=", key.replace('-', "_"))))
    {
        queries.extend(crate::boot::queries());
    }
    queries
}

/// `replayed` is what our replay script will give the knob.
pub fn order(
    knob: &Knob,
    setting: &Setting,
    replayed: Option<&str>,
    host: &HostState,
) -> Result<Order, String> {
    let mut order = Order::default();
    let replayed = replayed.map(|value| Source::new(value, persist::REPLAY_SCRIPT));
    match knob {
        Knob::File(path) if path.starts_with("/proc/") => {
            order.before = from_cmdline(path, host);
            sysctl::fill(&mut order, path, setting, host)?;
        }
        Knob::File(path) => {
            modprobe::fill(&mut order, path, from_cmdline(path, host), host)?;
            if !matches!(setting, Setting::Module { .. }) || module::is_live(path, host.snapshot) {
                // The replay follows the loading of modules, whatever gave them their options.
                let loaded_with = order.winner().cloned();
                order = Order {
                    before: sysfs::find(path, host)?.or(loaded_with),
                    ours: replayed,
                    ..Order::default()
                };
            }
        }
        Knob::Nic { name, group, key } => {
            order.ours = replayed;
            network::fill(&mut order, name, *group, key, host);
        }
        Knob::Steering { work, .. } => {
            order.ours = replayed;
            order.warnings.extend(super::steering::warning(*work, host.snapshot));
        }
    }
    tuned::fill(&mut order, knob, host);
    Ok(order)
}

fn from_cmdline(path: &str, host: &HostState) -> Option<Source> {
    let keys = lore::boot_parameters(path);
    let value = |cmdline: &Cmdline| keys.iter().find_map(|key| cmdline.last(key).map(str::to_owned));
    if keys.is_empty()
        || (module::parameter_of(path).is_none() && value(host.running_cmdline().ok()?).is_none())
    {
        return None;
    }
    let next = host.next_cmdline().ok()?;
    Some(Source { value: value(&next.cmdline)?, by: next.file.clone() })
}
