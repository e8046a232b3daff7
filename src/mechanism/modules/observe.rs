//! Which modules are in a host's kernel, however they got there. `capture` writes those that its own files list.

use super::{LOADED, ModuleKnob, NOT_LOADED, blacklists};
use crate::mechanism::Tunable;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};

pub fn observe(observer: &mut Observer) {
    let host = observer.host;
    // A module that is built in has a directory too, if it has a version or parameters.
    for pattern in ["/sys/module/*", "/sys/module/*/initstate"] {
        let paths = host.snapshot.paths(pattern).unwrap_or_else(|why| {
            observer.add_unknown(Area::Modules, SettingKey::default(), why);
            host.snapshot.seen(pattern)
        });
        for module in paths.into_iter().filter_map(|path| path.split('/').nth(3)) {
            observer.add(
                Area::Modules,
                SettingKey::new(module, ""),
                Observed::Value("present".into()),
                Place::Fixed,
            );
        }
    }
    // A line for a module that is built in changes nothing.
    let lists = [
        ("modules_load", blacklists::listed(host.snapshot), LOADED),
        ("modules_blacklist", blacklists::blacklisted(host.snapshot), NOT_LOADED),
    ];
    for (section, list, effect) in lists {
        let list = list.unwrap_or_else(|why| {
            observer.add_unknown(Area::Modules, SettingKey::new("", section), why);
            vec![]
        });
        // The distribution's own lists come with any host of that kind.
        for (module, _) in list.into_iter().filter(|(_, file)| file.starts_with("/etc/")) {
            if ModuleKnob(module.clone()).read(host).value().is_some_and(|live| live.text == effect) {
                let state =
                    if effect == LOADED { Observed::Value("present".into()) } else { Observed::Absent };
                observer.add(
                    Area::Modules,
                    SettingKey::new(&module, ""),
                    state,
                    Place::Item { section, item: module },
                );
            }
        }
    }
}
