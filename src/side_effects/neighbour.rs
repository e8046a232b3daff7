//! One thing that a change to another may move.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::routing::{self, IpObject, Routing};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::ethtool::listing;
use crate::mechanism::kernel_file::resets::InterfaceKey;
use crate::mechanism::kernel_file::sysctl_key;
use crate::mechanism::{Change, HostState, Impact, Knob, Value};
use crate::script::probe::{Query, not_in_snapshot};

/// A file that every interface has.
pub const INTERFACES: &str = "/sys/class/net/*/address";

/// A kernel file by its canonical path, a single setting of a NIC, an MTU, or an address or route.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Neighbour {
    Knob(Knob),
    Ip(IpObject),
}

impl fmt::Display for Neighbour {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Knob(knob) => f.write_str(&name_of(&knob.to_string())),
            Self::Ip(object) => object.fmt(f),
        }
    }
}

/// A sysctl by its key, and anything else as it is.
pub fn name_of(path: &str) -> String {
    path.strip_prefix("/proc/sys/").map_or_else(|| path.into(), sysctl_key)
}

/// A kernel file's value. `kt_look` in watch.sh must make the same of the file's text.
pub fn file_value(path: &str, text: &str) -> String {
    let chosen = || text.rsplit_once('[')?.1.split_once(']').map(|(choice, _)| choice);
    path.starts_with("/sys").then(chosen).flatten().unwrap_or(text).trim_end().replace('\t', " ")
}

/// The interface that a knob belongs to.
pub fn interface_of(knob: &Knob) -> Option<&str> {
    match knob {
        Knob::File(file) => match file.0.strip_prefix("/sys/class/net/") {
            Some(below) => below.split_once('/').map(|(interface, _)| interface),
            None => InterfaceKey::of(&file.0)?.interface(),
        },
        Knob::Nic(knob) => Some(&knob.name),
        Knob::Steering(knob) => Some(&knob.name),
        Knob::Link(knob) => Some(&knob.name),
        Knob::Qdisc(knob) => Some(&knob.name),
        Knob::Rss(knob) => Some(&knob.name),
        Knob::Vfs(knob) => Some(&knob.name),
        Knob::Pci(_) | Knob::Module(_) | Knob::Daemon(_) | Knob::Housekeeping(_) => None,
    }
}

impl Neighbour {
    pub fn knob(&self) -> Option<&Knob> {
        if let Self::Knob(knob) = self { Some(knob) } else { None }
    }

    pub fn interface(&self) -> Option<&str> {
        match self {
            Self::Knob(knob) => interface_of(knob),
            Self::Ip(object) => object.interface(),
        }
    }

    /// Whether a change is taken to have added it, if it appears. Any other that appears is someone else's, or belongs
    /// to a new mode.
    pub fn may_be_added(&self) -> bool {
        matches!(self, Self::Ip(object) if object.is_link_local_address())
    }

    /// What `read` and `is_orphaned` need.
    pub fn queries(&self) -> Vec<Query> {
        let own = self.knob().map_or_else(routing::queries, |knob| knob.queries());
        [own, vec![Query::list(INTERFACES)]].concat()
    }

    /// Whether its interface is known to be gone.
    pub fn is_orphaned(&self, host: &HostState) -> bool {
        let is_gone = |interface| {
            host.snapshot.answers(&Query::list(INTERFACES))
                && !host.snapshot.exists(&INTERFACES.replace('*', interface))
        };
        self.interface().is_some_and(is_gone)
    }

    /// The interfaces that it needs in order to have this value: its own, or those of a route's next hops.
    pub fn interfaces<'n>(&'n self, value: Option<&'n str>) -> impl Iterator<Item = &'n str> {
        let next_hops = value.filter(|_| self.knob().is_none()).unwrap_or_default().split("nexthop");
        self.interface().into_iter().chain(next_hops.filter_map(|hop| routing::word_after("dev", hop)))
    }

    /// Its value, or `None` if it is not there.
    pub fn read(&self, host: &HostState) -> Result<Option<String>, Refusal> {
        match self {
            Self::Knob(knob) => {
                let Some(value) = knob.read(host).known()? else { return Ok(None) };
                Ok(match knob {
                    Knob::File(file) => {
                        host.snapshot.file(&file.0).value().map(|text| file_value(&file.0, text))
                    }
                    Knob::Nic(knob) => {
                        let mut settings = listing::settings(&knob.name, host).into_iter();
                        settings.find(|setting| setting.knob == *knob).map(|setting| setting.value)
                    }
                    _ => Some(value.text),
                })
            }
            Self::Ip(object) => {
                let routing =
                    Routing::of(host).ok_or_else(|| match Routing::was_asked_for(host.snapshot) {
                        true => ReasonCode::Unreadable.because("it takes `ip` from iproute2 to put it back"),
                        false => not_in_snapshot("the list of addresses and routes"),
                    })?;
                let entry = routing.entries.iter().find(|entry| entry.object == *object);
                Ok(entry.map(|entry| entry.attributes.clone()))
            }
        }
    }

    /// The change that takes a knob from one of its values to another.
    pub fn change(&self, from: &str, to: &str) -> Option<Change> {
        let knob = self.knob()?;
        let [from, to] = [from, to]
            .map(|it| Value::plain(if matches!(knob, Knob::Nic(_)) { listing::asked_for(it) } else { it }));
        Some(Change { is_restore: true, ..Change::new(knob.clone(), from, to) })
    }

    pub fn impact(&self, from: Option<&str>, to: Option<&str>, host: &HostState) -> Impact {
        let change = self.change(from.unwrap_or_default(), to.unwrap_or_default());
        change.map_or(Impact::Live, |it| it.knob.impact(&it.from.text, &it.to.text, host))
    }

    /// A value, for people. Of an address or a route it matters only whether it is there.
    pub fn shown(&self, value: Option<&str>) -> String {
        match (self, value) {
            (_, None) => "absent".into(),
            (Self::Ip(_), Some(_)) => "present".into(),
            (Self::Knob(_), Some(value)) => value.into(),
        }
    }

    /// Its name with `*` for its device, by which many that are alike are shown as one.
    pub fn general_name(&self) -> String {
        let Self::Knob(knob) = self else { return self.to_string() };
        let is_device = |word: &str| {
            let numbered =
                |stem| word.strip_prefix(stem).is_some_and(|number: &str| number.parse::<u32>().is_ok());
            Some(word) == self.interface() || ["cpu", "rx-", "tx-"].into_iter().any(numbered)
        };
        let (name, separator) = (knob.to_string(), if matches!(knob, Knob::File(_)) { "/" } else { " " });
        let words = name.split(separator).map(|word| if is_device(word) { "*" } else { word });
        name_of(&Vec::from_iter(words).join(separator))
    }
}
