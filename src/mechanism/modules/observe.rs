//! What `diff` and `capture` see of the modules that a host's own files load or keep out.

use super::NOT_LOADED;
use super::{ModuleKnob, blacklists};
use crate::mechanism::Tunable;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};

pub fn observe(observer: &mut Observer) {
    let host = observer.host;
    let lists = [
        ("modules_load", blacklists::listed(host.snapshot), true),
        ("modules_blacklist", blacklists::blacklisted(host.snapshot), false),
    ];
    for (section, list, loads) in lists {
        let list = list.unwrap_or_else(|why| {
            observer.add_unknown(Area::Modules, SettingKey::new("", section), why);
            vec![]
        });
        // The distribution's own lists come with any host of that kind.
        for (module, _) in list.into_iter().filter(|(_, file)| file.starts_with("/etc/")) {
            let live = ModuleKnob(module.clone()).read(host).value();
            if let Some(live) = live.filter(|live| (live.text != NOT_LOADED) == loads) {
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
