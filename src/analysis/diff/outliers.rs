//! Finds the hosts that differ from the others on the same hardware.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::profile::{Difference, Profile, difference, unlisted};
use crate::mechanism::shared::observation::{Area, Observed, SettingKey};

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Group")]
pub struct HardwareGroup {
    /// What its hosts have in common.
    pub hardware: String,
    pub hosts: Vec<String>,
    /// Hosts that differ in the same way are listed together, the fewest first, and those with no differing setting last.
    pub outliers: Vec<Outliers>,
    /// What could not be read from any of its hosts.
    pub unread: Vec<Difference>,
}

#[derive(Serialize, JsonSchema)]
pub struct Outliers {
    pub hosts: Vec<String>,
    /// `a` is what is most common in the group, and `b` what these hosts have.
    pub differences: Vec<Difference>,
    /// The same for what the hosts and their devices are. These alone make no outlier.
    pub facts: Vec<Difference>,
}

/// Groups hosts by their hardware, the largest group first.
pub fn groups(hosts: &[(&str, Profile)]) -> Vec<HardwareGroup> {
    let mut alike = IndexMap::<&str, Vec<_>>::new();
    for (name, profile) in hosts {
        alike.entry(&profile.hardware).or_default().push((*name, profile));
    }
    alike.sort_by_key(|_, hosts| std::cmp::Reverse(hosts.len()));
    alike.into_iter().map(|(hardware, hosts)| group(hardware, hosts)).collect()
}

fn group(hardware: &str, hosts: Vec<(&str, &Profile)>) -> HardwareGroup {
    let (names, profiles): (Vec<_>, Vec<_>) = hosts.into_iter().unzip();
    let mut found: Vec<_> = profiles.iter().map(|profile| unlisted(profile, profile)).collect();
    let mut unread = found.first().cloned().unwrap_or_default();
    unread.retain(|gap| found.iter().all(|own| own.contains(gap)));
    found.iter_mut().for_each(|own| own.retain(|gap| !unread.contains(gap)));
    for (area, key) in contested(&profiles) {
        let Some(usual) = most_common(&profiles, area, key) else { continue };
        for (profile, found) in profiles.iter().zip(&mut found) {
            let Some(mut difference) = difference(usual, profile, area, key) else { continue };
            // The usual value stands for many hosts, so only this host's name for the device is shown.
            difference.device_names.drain(..difference.device_names.len().saturating_sub(1));
            found.push(difference);
        }
    }
    let mut outliers = IndexMap::<_, Vec<String>>::new();
    for (name, mut differences) in names.iter().zip(found).filter(|(_, found)| !found.is_empty()) {
        differences.sort_by_key(|difference| difference.area);
        outliers.entry(differences).or_default().push((*name).into());
    }
    outliers.sort_by_key(|all, hosts| (all.iter().all(|it| it.is_of_facts || it.is_unread()), hosts.len()));
    HardwareGroup {
        hardware: hardware.into(),
        unread,
        hosts: names.into_iter().map(Into::into).collect(),
        outliers: outliers
            .into_iter()
            .map(|(differences, hosts)| Outliers::new(hosts, differences))
            .collect(),
    }
}

impl Outliers {
    fn new(hosts: Vec<String>, all: Vec<Difference>) -> Self {
        let (facts, differences) = all.into_iter().partition(|it| it.is_of_facts && !it.is_unread());
        Self { hosts, differences, facts }
    }
}

/// The settings on which the hosts may not agree. Only tables that are not shared need a look.
fn contested<'p>(profiles: &[&'p Profile]) -> BTreeSet<(Area, &'p SettingKey)> {
    let areas: BTreeSet<_> = profiles.iter().flat_map(|profile| profile.areas.keys()).collect();
    let mut keys = BTreeSet::new();
    for &area in areas {
        let mut tables: Vec<_> = profiles.iter().map(|profile| profile.areas.get(&area)).collect();
        tables.sort_by_key(|table| table.map(Arc::as_ptr));
        tables.dedup_by_key(|table| table.map(Arc::as_ptr));
        let all: BTreeSet<_> = tables.iter().flatten().flat_map(|table| table.entries.keys()).collect();
        for key in all {
            let mut states = tables.iter().map(|table| Some(&table.as_ref()?.entries.get(key)?.state));
            let first = states.next().flatten();
            if states.any(|state| state != first) {
                keys.insert((area, key));
            }
        }
    }
    keys
}

/// A host that has the most common value, of those that could be read. In a tie, the first.
fn most_common<'p>(profiles: &[&'p Profile], area: Area, key: &SettingKey) -> Option<&'p Profile> {
    let mut tallies: Vec<(&Profile, usize)> = vec![];
    for profile in profiles {
        if let None | Some(Observed::Unreadable(_)) = profile.state(area, key) {
            continue;
        }
        match tallies.iter_mut().find(|(first, _)| difference(first, profile, area, key).is_none()) {
            Some((_, size)) => *size += 1,
            None => tallies.push((profile, 1)),
        }
    }
    tallies.into_iter().rev().max_by_key(|(_, size)| *size).map(|(profile, _)| profile)
}
