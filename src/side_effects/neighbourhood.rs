//! The part of a host in which to look for a change's side effects.

use std::collections::BTreeSet;
use std::time::Duration;

use super::neighbour::{INTERFACES, Neighbour, interface_of};
use super::routing;
use crate::base::glob;
use crate::mechanism::ethtool::NicGroup;
use crate::mechanism::kernel_file::resets::{self, InterfaceKey};
use crate::mechanism::link::LinkAttribute;
use crate::mechanism::{HostState, Impact, Knob};
use crate::script::probe::Query;
use crate::script::shell::{Call, Library};

pub static SHOW_NICS: Library = Library { source: include_str!("neighbourhood.sh"), needs: &[] };

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbourhood {
    /// Patterns of kernel files.
    pub files: BTreeSet<String>,
    /// The NICs of which every ethtool group is read.
    pub nics: BTreeSet<String>,
    /// Whether the features of all NICs are read.
    pub has_features: bool,
    pub has_routing: bool,
}

impl Neighbourhood {
    /// `knob` is an identity.
    pub fn of(knob: &Knob, host: &HostState) -> Self {
        let mut around = Self::default();
        match knob {
            Knob::File(file) => {
                let path = &file.0;
                around.files.extend(resets::neighbours(path));
                around.has_routing = resets::is_of_ip(path);
                around.has_features = turns_lro_off(path);
                let is_of_driver =
                    path.starts_with("/sys/") && knob.impact("", "", host) == Impact::LinkReset;
                interface_of(knob).filter(|_| is_of_driver).inspect(|nic| around.add_nic(nic));
            }
            Knob::Nic(knob) => around.add_nic(&knob.name),
            Knob::Link(knob) if knob.attribute == LinkAttribute::Mtu => {
                around.add_nic(&knob.name);
                around.files.extend([LinkAttribute::Mtu.path("*"), "/proc/sys/net/ipv6/conf/*/mtu".into()]);
            }
            Knob::Vfs(knob) => around.add_nic(&knob.name),
            // The kernel gives a txqueuelen of 0 another value along with a qdisc. net/sched/sch_api.c, qdisc_create
            Knob::Qdisc(knob) => around.files.extend([LinkAttribute::Txqueuelen.path(&knob.name)]),
            Knob::Link(_) | Knob::Steering(_) | Knob::Rss(_) | Knob::Pci(_) => {}
            Knob::Module(_) | Knob::Daemon(_) | Knob::Housekeeping(_) => {}
        }
        around
    }

    /// The least in which a neighbour is seen.
    pub fn holding(neighbour: &Neighbour) -> Self {
        match neighbour {
            Neighbour::Knob(Knob::Nic(knob)) => Self { nics: [knob.name.clone()].into(), ..Self::default() },
            Neighbour::Knob(knob) => Self {
                files: [knob.sysfs_path().unwrap_or_else(|| knob.to_string())].into(),
                ..Self::default()
            },
            Neighbour::Ip(_) => Self { has_routing: true, ..Self::default() },
        }
    }

    /// A driver that restarts may make its queues anew, and may take the interface down, with its routes.
    fn add_nic(&mut self, nic: &str) {
        self.nics.insert(nic.into());
        self.files.insert(format!("/sys/class/net/{nic}/queues/*/?ps_[cf]*"));
        self.has_routing = true;
    }

    pub fn absorb(&mut self, other: Self) {
        let new = Vec::from_iter(other.files.into_iter().filter(|pattern| !self.has_file(pattern)));
        self.files.extend(new);
        self.nics.extend(other.nics);
        self.has_features |= other.has_features;
        self.has_routing |= other.has_routing;
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn has_file(&self, path: &str) -> bool {
        self.files.contains(path) || self.files.iter().any(|pattern| glob::covers(pattern, path))
    }

    pub fn contains(&self, neighbour: &Neighbour) -> bool {
        match neighbour {
            Neighbour::Knob(Knob::Nic(knob)) if knob.group == NicGroup::Features => {
                self.has_features || !self.nics.is_empty()
            }
            Neighbour::Knob(Knob::Nic(knob)) => self.nics.contains(&knob.name),
            Neighbour::Knob(knob) => self.has_file(&knob.sysfs_path().unwrap_or_else(|| knob.to_string())),
            Neighbour::Ip(_) => self.has_routing,
        }
    }

    pub fn queries(&self) -> Vec<Query> {
        let files = self.files.iter().map(Query::read).chain([Query::list(INTERFACES)]);
        let nics = self.nic_calls("kt_record").into_iter().map(Query::Call);
        files.chain(nics).chain(self.has_routing.then(routing::queries).into_iter().flatten()).collect()
    }

    /// The calls that show the NICs' settings through the shell function `recorder`.
    pub fn nic_calls(&self, recorder: &str) -> Vec<Call> {
        let flags = NicGroup::ALL.map(|group| group.flags()[0]).join(" ");
        let nics = Vec::from_iter(self.nics.iter().map(String::as_str)).join(" ");
        let named = (!nics.is_empty()).then(|| SHOW_NICS.call("kt_show_nics", [recorder, &flags, &nics]));
        named
            .into_iter()
            .chain(self.has_features.then(|| SHOW_NICS.call("kt_show_all_features", [recorder])))
            .collect()
    }

    /// How much longer than a plain probe it may take to read.
    pub fn reading_time(&self, host: &HostState) -> Duration {
        Duration::from_secs((self.nics.len() / 10 + host.nics().len() / 100) as u64)
    }
}

/// Whether the file switches forwarding, for which the kernel turns LRO off. net/core/dev.c, dev_disable_lro
pub fn turns_lro_off(path: &str) -> bool {
    path == resets::IP_FORWARD
        || InterfaceKey::of(path).is_some_and(|key| key.key == "forwarding" && key.scope != "default")
}
