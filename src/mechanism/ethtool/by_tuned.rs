//! What a running TuneD does to a NIC's ethtool settings. tuned/plugins/plugin_net.py

use super::group::NicGroup::{self, Channels, Features, PrivateFlags, Rings};
use super::output::{Field, fields_of};
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::tuned::{self, TunedEffect, TunedWrite};
use crate::tuned::values::net_words;

/// _get_config_options_ring
const RINGS: [&str; 4] = ["rx", "rx-mini", "rx-jumbo", "tx"];

pub fn writes(name: &str, group: NicGroup, key: &str, host: &HostState) -> Vec<TunedWrite> {
    let profile = tuned::active_profile(host);
    let Some(profile) = profile.as_ref() else { return vec![] };
    let option_key = if group == Rings { "ring" } else { group.playbook_key() };
    profile.writes(|section| {
        let option = section.option(option_key).filter(|_| section.plugin == "net" && group != PrivateFlags);
        let effect = |text: &str| {
            let fields = fields_of(name, group, host).value()?;
            TunedEffect::set(value_of(key, group, &net_words(text), &fields)?)
        };
        let reaches = || profile.gets(section, name, host.snapshot);
        option.and_then(|option| section.write(option, reaches(), effect)).into_iter().collect()
    })
}

/// The value that an option's words give to `key`, on a NIC that shows `fields`. _set_device_parameters
fn value_of<'w>(key: &str, group: NicGroup, words: &[&'w str], fields: &[Field]) -> Option<&'w str> {
    let pairs = words.chunks_exact(2).filter(|_| words.len().is_multiple_of(2));
    let given = |name: &str| pairs.clone().rfind(|pair| pair[0] == name).map(|pair| pair[1]);
    let field = |name: &str| fields.iter().find(|field| field.key == name);
    match group {
        // TuneD knows a feature only by the short name of a line that `ethtool -k` does not indent, and passes over
        // any other name. _parse_device_parameters
        Features => {
            let field = field(key).filter(|field| !field.fixed)?;
            given(field.parent.as_deref().map_or(key, |parent| group.canonical(parent)))
        }
        Rings => given(key).filter(|_| RINGS.contains(&key)),
        // If the NIC uses none of the kind of channel that comes first, TuneD asks for the other kind.
        // _replace_channels_parameters
        Channels if field(words.first()?).is_none_or(|first| first.value == "0") => {
            match (given("combined"), key) {
                (Some(_), "rx" | "tx") => words.get(1).copied(),
                (None, "combined") => {
                    [*words.get(1)?, *words.get(3)?].into_iter().max_by_key(|it| it.parse::<u32>().ok())
                }
                _ => None,
            }
        }
        _ => given(key),
    }
}
