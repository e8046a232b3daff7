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
        observe_versions(name, role, observer);
    }
}

fn observe_versions(name: &str, role: &str, observer: &mut Observer) {
    let text = match output::shown_by_ethtool(&format!("ethtool -i {name}"), name, observer.host.snapshot) {
        Reading::Value(text) => text,
        Reading::Unreadable(why) => {
            return observer.add_unknown(Area::Nic, SettingKey::new(role, "version"), why);
        }
        Reading::Unset | Reading::Unsupported => return,
    };
    for (label, part) in [("version:", "driver"), ("firmware-version:", "firmware")] {
        let Some(version) = text.lines().find_map(|line| line.strip_prefix(label)).map(str::trim) else {
            continue;
        };
        // A driver in the kernel's tree gives the kernel's release, which ethtool cuts at 31 characters.
        let is_the_kernels =
            !version.is_empty() && observer.facts.kernel.as_ref().is_some_and(|it| it.starts_with(version));
        let shown = if is_the_kernels { "the kernel's" } else { version };
        observer.add_fact(Area::Nic, SettingKey::new(role, &format!("version of its {part}")), shown);
    }
}

fn observe_group(name: &str, role: &str, group: NicGroup, observer: &mut Observer) {
    let noun = group.noun();
    let fields = match output::fields_of(name, group, observer.host) {
        Reading::Value(fields) => fields,
        Reading::Unreadable(why) => return observer.add_unknown(Area::Nic, SettingKey::new(role, noun), why),
        Reading::Unset | Reading::Unsupported => return,
    };
    for field in fields.iter() {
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
