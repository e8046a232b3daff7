//! sysctl.d as systemd-sysctl reads it at boot, and /etc/sysctl.conf, which `sysctl --system` and TuneD read.

use std::collections::BTreeMap;

use super::paths::path_of_key;
use super::{resets, table};
use crate::base::glob;
use crate::base::refusal::Refusal;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, drop_ins};
use crate::mechanism::shared::persist;
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{HostState, Setting};
use crate::script::probe::{Query, Snapshot};

const DROP_INS: &str = "sysctl.d/*.conf";
const MAIN_FILE: &str = "/etc/sysctl.conf";
const MODULE_LISTS: &str = "modules-load.d/*.conf";

#[derive(Default)]
struct SysctlFiles {
    /// A key with no setters was named as `-key`, which only exempts it from patterns.
    by_path: BTreeMap<String, Vec<Setter>>,
    patterns: Vec<(String, Setter)>,
    /// The lines that make the kernel set other keys, in order.
    resets: Vec<ResetAtBoot>,
    main_file: BTreeMap<String, Setter>,
}

struct ResetAtBoot {
    cause: String,
    pattern: String,
    setter: Setter,
    /// The keys that a later line sets again.
    set_again: Vec<String>,
}

pub fn queries() -> Vec<Query> {
    [drop_ins::queries(DROP_INS), vec![Query::read(MAIN_FILE)]].concat()
}

pub fn module_queries() -> Vec<Query> {
    drop_ins::queries(MODULE_LISTS)
}

fn assignments<'t>(file: &'t str, text: &'t str) -> impl Iterator<Item = (String, Option<Setter>)> + 't {
    drop_ins::lines(text).filter_map(move |line| {
        let (key, value) = line.split_once('=').map_or((line, None), |(key, value)| (key, Some(value)));
        let path = path_of_key(key.trim().trim_start_matches('-'));
        let setter = value.map(|value| Setter::new(&as_the_kernel_takes(&path, value), file));
        (setter.is_some() || key.starts_with('-')).then_some((path, setter))
    })
}

/// sysctl has no comments after a value, but the kernel has stored a sysctl's numbers before it comes to one.
fn as_the_kernel_takes(path: &str, value: &str) -> String {
    let mut words = Vec::from_iter(value.split_whitespace());
    if let Some(comment @ 1..) = words.iter().position(|word| word.starts_with(['#', ';']))
        && words[0].starts_with(|c: char| c.is_ascii_digit() || c == '-')
        && table::syntax(path) == ValueSyntax::Numbers
    {
        words.truncate(comment);
    }
    words.join(" ")
}

impl SysctlFiles {
    fn read(snapshot: &Snapshot) -> Result<Self, Refusal> {
        let mut files = Self::default();
        for (file, text) in drop_ins::read(DROP_INS, snapshot)? {
            for (path, setter) in assignments(file, text) {
                if glob::is_pattern(&path) {
                    files.patterns.extend(setter.map(|setter| (path, setter)));
                } else {
                    setter.iter().for_each(|setter| files.note_resets(&path, setter));
                    files.by_path.entry(path).or_default().extend(setter);
                }
            }
        }
        let main_file = assignments(MAIN_FILE, snapshot.file(MAIN_FILE).value().unwrap_or_default());
        files.main_file = main_file.filter_map(|(path, setter)| Some((path, setter?))).collect();
        Ok(files)
    }

    /// systemd-sysctl writes a key once. A line that only repeats its value does not move it to a later place.
    fn note_resets(&mut self, path: &str, setter: &Setter) {
        if self
            .by_path
            .get(path)
            .and_then(|earlier| earlier.last())
            .is_some_and(|it| it.value == setter.value)
        {
            return;
        }
        self.resets.retain(|reset| reset.cause != path);
        for reset in self.resets.iter_mut().filter(|reset| glob::matches_path(&reset.pattern, path)) {
            reset.set_again.push(path.into());
        }
        self.resets.extend(resets::at_boot(path, &setter.value).map(|(pattern, value)| ResetAtBoot {
            cause: path.into(),
            pattern,
            setter: Setter::new(&value, &setter.by),
            set_again: vec![path.into()],
        }));
    }
}

pub fn add_to(
    setters: &mut BootSetters,
    path: &str,
    setting: &Setting,
    host: &HostState,
) -> Result<(), Refusal> {
    let files = host.parsed(|| SysctlFiles::read(host.snapshot));
    let files = files.as_ref().as_ref().map_err(Clone::clone)?;
    setters.on_reload = files.main_file.get(path).cloned();
    let rule = if let Setting::Sysctl(rule) = setting { Some(rule) } else { None };
    let ours_is_a_pattern = rule.is_some_and(|rule| glob::is_pattern(&rule.path));
    let named = files.by_path.get(path);
    let by_pattern =
        files.patterns.iter().filter(|(pattern, _)| named.is_none() && glob::matches_path(pattern, path));
    for setter in named.into_iter().flatten().chain(by_pattern.map(|(_, setter)| setter)) {
        setters.add_drop_in(setter.clone(), persist::SYSCTL_FILE);
    }
    // A key that is named beats every pattern, whichever file comes first.
    match (named, ours_is_a_pattern) {
        (Some(named), true) if named.is_empty() => {
            setters.after =
                Some(Setter::new("nothing", "a `-key` line in sysctl.d, which exempts it from patterns,"));
        }
        (Some(_), true) => setters.after = setters.winner().cloned(),
        (None, false) => setters.before = setters.after.take().or(setters.before.take()),
        _ => {}
    }
    let is_reset = |it: &&ResetAtBoot| {
        glob::matches_path(&it.pattern, path) && !it.set_again.iter().any(|key| key == path)
    };
    for reset in files.resets.iter().filter(is_reset) {
        // A key that is right only through another of kerntune's keys would go with that one, so it needs its own line.
        let is_borrowed = reset.setter.by == persist::SYSCTL_FILE
            && setters.ours.is_none()
            && table::row(path).zeroes.is_none()
            && rule.is_some_and(|rule| table::syntax(path).accepts(&rule.value, &reset.setter.value));
        if !is_borrowed {
            setters.add_drop_in(reset.setter.clone(), persist::SYSCTL_FILE);
        }
    }
    // Another name of the same value counts if its file is read later than all that name this key.
    let by_other_names = table::other_names(path).filter_map(|name| files.by_path.get(name)?.last());
    for setter in by_other_names {
        let last = setters.after.as_ref().map_or(persist::SYSCTL_FILE, |after| &after.by);
        if drop_ins::name(&setter.by) > drop_ins::name(last) {
            setters.after = Some(setter.clone());
        }
    }
    if let Some(module) = table::row(path).module {
        let lists = drop_ins::read(MODULE_LISTS, host.snapshot)?;
        if !lists.iter().any(|(_, text)| drop_ins::lines(text).any(|name| name.replace('-', "_") == module)) {
            // The key will not exist yet when these are read.
            (setters.before, setters.ours) = (None, None);
            setters.after.take_if(|after| {
                rule.is_some_and(|rule| table::syntax(path).accepts(&rule.value, &after.value))
            });
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_end_before_a_comment() {
        for (line, value) in [
            ("vm.swappiness = 15 # was 60", "15"),
            ("net.ipv4.tcp_rmem = 1\t2 3 ;x", "1 2 3"),
            ("vm.swappiness = 15;", "15;"),
            ("net.ipv4.tcp_congestion_control = bbr # fast", "bbr # fast"),
            ("kernel.core_pattern = 1 # core", "1 # core"),
        ] {
            let setter = assignments("", line).next().and_then(|(_, setter)| setter);
            assert_eq!(setter.unwrap().value, value);
        }
    }
}
