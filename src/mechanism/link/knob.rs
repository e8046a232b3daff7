//! One attribute of one interface.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::attribute::LinkAttribute;
use super::{MECHANISM, checks, details, managers, probe, stack};
use crate::base::refusal::Refusal;
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::nic::{self, NicSelector};
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading};

/// One attribute of an interface. The parts of an MTU's value are the MTUs of the interfaces above it, since the kernel
/// lowers those along with it and does not raise them again. The part of a GSO or GRO size is the interface's IPv4 size.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LinkKnob {
    pub name: String,
    pub attribute: LinkAttribute,
}

impl fmt::Display for LinkKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.name, self.attribute.key())
    }
}

impl LinkKnob {
    pub fn of(name: &str, attribute: LinkAttribute) -> Knob {
        Knob::Link(Self { name: name.into(), attribute })
    }

    /// As `assess`, for a change that `peer` is to prove.
    pub fn assess_with(&self, wanted: &DesiredValue, peer: Option<&str>, host: &HostState) -> Resolved {
        let mut resolved = Resolved::new(Knob::Link(self.clone()), wanted.clone(), host);
        resolved.peer = peer.map(Into::into);
        checks::run(&self.name, self.attribute, &mut resolved, host);
        resolved
    }

    fn read_size(&self, host: &HostState) -> Reading<Value> {
        let size = |attribute: LinkAttribute| {
            details::number(&self.name, attribute.key(), host).map(|it| it.to_string())
        };
        let ipv4 = self.attribute.for_ipv4().and_then(|ipv4| Some((self.name.clone(), size(ipv4).value()?)));
        size(self.attribute).map(|text| Value { text, parts: Vec::from_iter(ipv4) })
    }

    fn overwriting(&self, attribute: LinkAttribute) -> Disturbance {
        Disturbance::DriverGroup { nic: self.name.clone(), group: attribute.key() }
    }
}

impl Tunable for LinkKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, _: &HostState) -> Knob {
        Knob::Link(self.clone())
    }

    fn sysfs_path(&self) -> Option<String> {
        self.attribute.is_in_sysfs().then(|| self.attribute.path(&self.name))
    }

    fn queries(&self) -> Vec<Query> {
        let ipv6 = Vec::from_iter((self.attribute == LinkAttribute::Mtu).then(probe::ipv6_query));
        [probe::queries(&NicSelector::named(&self.name), self.attribute), ipv6].concat()
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        if !self.attribute.is_in_sysfs() {
            return self.read_size(host);
        }
        let snapshot = host.snapshot;
        let part =
            |upper: &str| Some((upper.to_owned(), snapshot.value(&self.attribute.path(upper))?.to_owned()));
        snapshot.file(&self.attribute.path(&self.name)).map(|text| {
            let uppers = (self.attribute == LinkAttribute::Mtu).then(|| stack::uppers(&self.name, snapshot));
            Value { text: text.trim().into(), parts: uppers.into_iter().flatten().filter_map(part).collect() }
        })
    }

    fn knobs_moved_along(&self, value: &Value) -> Vec<(Knob, String)> {
        let moved = self.attribute.for_ipv4().unwrap_or(self.attribute);
        value.parts.iter().map(|(nic, text)| (Self::of(nic, moved), text.clone())).collect()
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        self.assess_with(wanted, None, host)
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        ValueSyntax::Numbers.accepts(wanted, value)
    }

    /// Most drivers stop and restart the device for a new MTU, as igb_change_mtu does. All are taken to.
    fn impact(&self, _: &str, _: &str, _: &HostState) -> Impact {
        match self.attribute {
            LinkAttribute::Mtu => Impact::LinkReset,
            _ => Impact::Live,
        }
    }

    fn stage(&self, _: &Change) -> Stage {
        Stage::Link
    }

    fn disturbs(&self, change: &Change) -> Vec<Disturbance> {
        if let Some(ipv4) = self.attribute.for_ipv4() {
            return vec![self.overwriting(ipv4)];
        }
        // Jumbo frames lower the largest ring of some drivers.
        let rings = Disturbance::DriverGroup { nic: self.name.clone(), group: "rings" };
        let is_mtu = self.attribute == LinkAttribute::Mtu;
        let queues = [Disturbance::Queues(self.name.clone()), rings].into_iter().filter(|_| is_mtu);
        change
            .from
            .parts
            .iter()
            .map(|(upper, _)| Disturbance::LowerMtu(upper.clone()))
            .chain(queues)
            .collect()
    }

    fn reset_by(&self) -> Option<Disturbance> {
        match self.attribute {
            LinkAttribute::Mtu => Some(Disturbance::LowerMtu(self.name.clone())),
            LinkAttribute::GsoIpv4MaxSize | LinkAttribute::GroIpv4MaxSize => {
                Some(self.overwriting(self.attribute))
            }
            _ => None,
        }
    }

    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    fn boot_setters(
        &self,
        _: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        managers::setters(&self.name, self.attribute, replayed, host)
    }

    fn device(&self, _: &HostState) -> Option<String> {
        Some(self.name.clone())
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        value
    }
}

pub fn observe(observer: &mut Observer) {
    for (name, role) in observer.nics {
        observe_the_rest(name, role, observer);
        for attribute in LinkAttribute::ALL {
            let key = SettingKey::new(role, attribute.file());
            match (LinkKnob { name: name.clone(), attribute }).read(observer.host) {
                Reading::Value(Value { text, .. }) => {
                    let keys = vec![attribute.key().into()];
                    let place = Place::DeviceRule { section: "link", keys, value: text.clone() };
                    observer.add(Area::Nic, key, Observed::Value(text), place);
                }
                Reading::Unreadable(why) if !attribute.is_in_sysfs() => {
                    observer.add_unknown(Area::Nic, key, why)
                }
                Reading::Unreadable(why) => {
                    observer.add(Area::Nic, key, Observed::Unreadable(why.into()), Place::Fixed)
                }
                Reading::Unset | Reading::Unsupported => {}
            }
        }
    }
}

/// What is read of a link, and no playbook sets.
fn observe_the_rest(name: &str, role: &str, observer: &mut Observer) {
    let host = observer.host;
    for detail in ["gso_max_segs", "tso_max_size", "tso_max_segs"] {
        let (key, place) = (
            SettingKey::new(role, detail),
            if detail == "gso_max_segs" { Place::Fixed } else { Place::Fact },
        );
        match super::details::number(name, detail, host) {
            Reading::Value(number) => {
                observer.add(Area::Nic, key, Observed::Value(number.to_string()), place)
            }
            Reading::Unreadable(why) => observer.add_unknown(Area::Nic, key, why),
            Reading::Unset | Reading::Unsupported => {}
        }
    }
    let key = SettingKey::new(role, "link");
    match host.snapshot.file(&format!("/sys/class/net/{name}/flags")).known() {
        Ok(_) => {
            observer.add_fact(Area::Nic, key, if nic::is_down(name, host.snapshot) { "down" } else { "up" })
        }
        Err(why) => observer.add_unknown(Area::Nic, key, why),
    }
    if let Some(master) = host.nic(name).and_then(|nic| nic.master.as_ref()) {
        observer.add_fact(
            Area::Nic,
            SettingKey::new(role, "member of"),
            observer.nics.get(master).unwrap_or(master),
        );
    }
}
