//! What `diff` and `capture` see of the modules that a host's own files load or keep out.

use super::{LOADED, ModuleKnob, NOT_LOADED, blacklists};
use crate::mechanism::Tunable;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};

pub fn observe(observer: &mut Observer) {
    let host = observer.host;
    // A line for a module that is built in changes nothing, so it is no difference between hosts.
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
            let live = ModuleKnob(module.clone()).read(host).value();
            if let Some(live) = live.filter(|live| live.text == effect) {
                let key = SettingKey::new("", &format!("{section} {module}"));
                observer.add(
                    Area::Modules,
                    key,
                    Observed::Value(live.text),
                    Place::Item { section, item: module },
                );
            }
        }
    }
}
