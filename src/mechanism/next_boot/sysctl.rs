//! sysctl.d as systemd-sysctl reads it at boot, and /etc/sysctl.conf, which `sysctl --system` and TuneD read.

use std::collections::BTreeMap;

use super::{Order, Source, drop_ins};
use crate::base::glob;
use crate::mechanism::kernel_file::{lore, sysctl_key, sysctl_path};
use crate::mechanism::want::Setting;
use crate::mechanism::{HostState, persist};
use crate::script::probe::{Query, Snapshot};

const DROP_INS: &str = "sysctl.d/*.conf";
const MAIN_FILE: &str = "/etc/sysctl.conf";
const MODULE_LISTS: &str = "modules-load.d/*.conf";

#[derive(Default)]
pub struct Files {
    /// A key that is named with no value is only kept out of the patterns' reach.
    by_path: BTreeMap<String, Vec<Source>>,
    patterns: Vec<(String, Source)>,
    main_file: BTreeMap<String, Source>,
}

pub fn queries() -> Vec<Query> {
    [drop_ins::queries(DROP_INS), vec![Query::read(MAIN_FILE)]].concat()
}

pub fn module_queries() -> Vec<Query> {
    drop_ins::queries(MODULE_LISTS)
}

/// If a key's first separator is a dot, dots and slashes swap.
pub fn path_of(key: &str) -> String {
    let is_dotted = key.find(['.', '/']).is_some_and(|at| key[at..].starts_with('.'));
    sysctl_path(&if is_dotted { sysctl_key(key) } else { key.trim_start_matches('/').into() })
}

fn assignments<'t>(file: &'t str, text: &'t str) -> impl Iterator<Item = (String, Option<Source>)> + 't {
    drop_ins::lines(text).filter_map(move |line| {
        let (key, value) = line.split_once('=').map_or((line, None), |(key, value)| (key, Some(value)));
        let source =
            value.map(|value| Source::new(&value.split_whitespace().collect::<Vec<_>>().join(" "), file));
        (source.is_some() || key.starts_with('-'))
            .then(|| (path_of(key.trim().trim_start_matches('-')), source))
    })
}

impl Files {
    fn read(snapshot: &Snapshot) -> Result<Self, String> {
        let mut files = Self::default();
        for (file, text) in drop_ins::read(DROP_INS, snapshot)? {
            for (path, source) in assignments(file, text) {
                if glob::is_pattern(&path) {
                    files.patterns.extend(source.map(|source| (path, source)));
                } else {
                    if let Some(zeroed) = lore::counterpart(&path)
                        .filter(|_| source.as_ref().is_some_and(|set| set.value != "0"))
                    {
                        files.by_path.entry(zeroed.into()).or_default().push(Source::new("0", file));
                    }
                    files.by_path.entry(path).or_default().extend(source);
                }
            }
        }
        let main_file = assignments(MAIN_FILE, snapshot.file(MAIN_FILE).value().unwrap_or_default());
        files.main_file = main_file.filter_map(|(path, source)| Some((path, source?))).collect();
        Ok(files)
    }
}

pub fn fill(order: &mut Order, path: &str, setting: &Setting, host: &HostState) -> Result<(), String> {
    let files =
        host.boot_files.sysctl.get_or_init(|| Files::read(host.snapshot)).as_ref().map_err(Clone::clone)?;
    order.on_reload = files.main_file.get(path).cloned();
    let ours_is_a_pattern = matches!(setting, Setting::Sysctl { path, .. } if glob::is_pattern(path));
    let named = files.by_path.get(path);
    let by_pattern =
        files.patterns.iter().filter(|(pattern, _)| named.is_none() && glob::matches_path(pattern, path));
    for source in named.into_iter().flatten().chain(by_pattern.map(|(_, source)| source)) {
        order.add_drop_in(source.clone(), persist::SYSCTL_FILE);
    }
    // A key that is named beats every pattern, whichever file comes first.
    match (named, ours_is_a_pattern) {
        (Some(named), true) if named.is_empty() => {
            order.after =
                Some(Source::new("nothing", "a `-key` line in sysctl.d, which exempts it from patterns,"));
        }
        (Some(_), true) => order.after = order.winner().cloned(),
        (None, false) => order.before = order.after.take().or(order.before.take()),
        _ => {}
    }
    if let Some(module) = lore::providing_module(path) {
        let lists = drop_ins::read(MODULE_LISTS, host.snapshot)?;
        if !lists.iter().any(|(_, text)| drop_ins::lines(text).any(|name| name.replace('-', "_") == module)) {
            // The key will not exist yet when these are read.
            (order.before, order.ours) = (None, None);
            order.after.take_if(|after| {
                matches!(setting, Setting::Sysctl { value, .. }
                if crate::mechanism::kernel_file::accepts(path, value, &after.value))
            });
        }
    }
    Ok(())
}
