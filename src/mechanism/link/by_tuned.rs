//! What a running TuneD does to a link's attributes. tuned/plugins/plugin_net.py

use super::attribute::LinkAttribute;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::tuned::{self, TunedEffect, TunedWrite};
use crate::mechanism::shared::spelling;

pub fn writes(name: &str, attribute: LinkAttribute, host: &HostState) -> Vec<TunedWrite> {
    let (profile, path) = (tuned::active_profile(host), attribute.path(name));
    let Some(profile) = profile.as_ref() else { return vec![] };
    profile.writes(|section| {
        let option = section.option(attribute.key()).filter(|_| section.plugin == "net");
        let reaches = || profile.gets(section, name, host.snapshot);
        let mut writes = section.sysfs_writes(|pattern| spelling::names(pattern, &path), TunedEffect::set);
        writes.extend(option.and_then(|option| section.write(option, reaches(), TunedEffect::bounded)));
        writes
    })
}
