//! The ethtool settings that a snapshot holds and that `diff` compares: every group of every NIC.

use super::group::NicGroup;
use super::{at_boot, features, maximum, output, prerequisites};
use crate::mechanism::shared::nic::NicSelector;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::script::probe::{Query, Reading};

pub fn snapshot_queries() -> Vec<Query> {
    let all = NicSelector { name: vec!["*".into(), "lo".into()], ..NicSelector::default() };
    let groups = NicGroup::ALL.into_iter().flat_map(|group| output::queries(&all, group));
    let limits =
        NicGroup::ALL.into_iter().filter_map(maximum::queries).chain(prerequisites::snapshot_queries());
    groups.chain(limits).chain([output::query(&all, "-i")]).chain(at_boot::queries()).collect()
}

pub fn observe(observer: &mut Observer) {
    for (name, role) in observer.nics {
        NicGroup::ALL.into_iter().for_each(|group| observe_group(name, role, group, observer));
    }
}

fn observe_group(name: &str, role: &str, group: NicGroup, observer: &mut Observer) {
    let noun = group.noun();
    let fields = match output::fields_of(name, group, observer.host.snapshot) {
        Reading::Value(fields) => fields,
        Reading::Unreadable(why) => return observer.add_unknown(Area::Nic, SettingKey::new(role, noun), why),
        Reading::Unset | Reading::Unsupported => return,
    };
    for field in &fields {
        // Setting a group of features would also set the members that differ from it.
        let is_group = features::members(&field.key, &fields).next().is_some();
        let place = if field.fixed || is_group {
            Place::Fixed
        } else {
            let keys = vec![group.playbook_key().into(), field.key.clone()];
            Place::DeviceRule { section: "ethtool", keys, value: field.value.clone() }
        };
        let key = SettingKey::new(role, &format!("{noun} {}", field.key));
        observer.add(Area::Nic, key, Observed::Value(features::state(field, &fields).into()), place);
    }
}
