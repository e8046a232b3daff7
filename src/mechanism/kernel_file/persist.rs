//! Stores kernel files for the next boot: sysctls in sysctl.d, options in modprobe.d, and sysfs in the replay script.

use super::module::ModuleRule;
use super::paths::{path_of_key, sysctl_key, sysctl_path};
use super::rules::{FileRule, SysctlRule};
use super::{live_parameters, pairs, readout, resets, table};
use crate::base::glob;
use crate::mechanism::shared::guard::Test;
use crate::mechanism::shared::persist::{BootFiles, OwnedRule, REPLAY};
use crate::mechanism::shared::spelling;
use crate::mechanism::{DesiredValue, Setting};
use crate::script::shell::Library;

static SET: Library = Library { source: include_str!("replay.sh"), needs: &[&REPLAY] };

pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    let mut dependents = vec![];
    for owned @ OwnedRule { setting, pinned, .. } in owned {
        patterns(setting).iter().for_each(|pattern| files.name_subject(owned, pattern));
        match setting {
            Setting::Sysctl(rule) => store_sysctl(rule, *pinned, files),
            Setting::Module(rule) => store_parameter(rule, files),
            Setting::File(rule) if spelling::counts_vfs(&rule.pattern) => {}
            Setting::File(rule) if table::row(&rule.pattern).reset_by.is_some() => dependents.push(rule),
            Setting::File(rule) => replay_file(rule, files),
            _ => {}
        }
    }
    narrow_pins(owned, files);
    pairs::order_for_boot(&mut files.sysctls);
    put_reset_keys_last(files);
    dependents.into_iter().for_each(|rule| replay_file(rule, files));
}

/// The patterns by which the replay script writes a setting.
fn patterns(setting: &Setting) -> Vec<String> {
    match setting {
        Setting::Module(rule) => vec![rule.path()],
        Setting::File(rule) => {
            [rule.pattern.clone()].into_iter().chain(rule.inverse().map(|it| it.pattern)).collect()
        }
        _ => vec![],
    }
}

/// sysctl.d is applied in order, so a key that another resets goes after it. systemd-sysctl would apply it where an
/// earlier file has the same text, so its number gets a leading zero. systemd 257, src/sysctl/sysctl.c
fn put_reset_keys_last(files: &mut BootFiles) {
    let resets = files.sysctls.iter().flat_map(|(key, value)| resets::at_boot(&path_of_key(key), value));
    let resets = Vec::from_iter(resets);
    let is_reset = |(key, value): &(String, String)| {
        resets.iter().any(|(pattern, reset)| reset != value && glob::matches_path(pattern, &path_of_key(key)))
    };
    let (reset, rest): (Vec<_>, Vec<_>) = files.sysctls.drain(..).partition(is_reset);
    let padded =
        |(key, value): (String, String)| (key, if value.len() == 1 { format!("0{value}") } else { value });
    files.sysctls.extend(rest.into_iter().chain(reset.into_iter().map(padded)));
}

/// Adds a sysctl to sysctl.d. An exact value replaces a pinned one, since it is within the bounds of every owner.
fn store_sysctl(SysctlRule { path, value }: &SysctlRule, pinned: Option<&str>, files: &mut BootFiles) {
    if let DesiredValue::Exactly(value) = value {
        files.sysctls.insert(sysctl_key(path), value.clone());
    } else if let Some(pinned) = pinned {
        files.sysctls.entry(sysctl_key(path)).or_insert(pinned.into());
    }
    files.modules.extend(table::row(&sysctl_path(path)).module.map(String::from));
}

/// Moves each stored sysctl into the bounds of all its owners.
fn narrow_pins(owned: &[OwnedRule], files: &mut BootFiles) {
    for rule in owned {
        if let Setting::Sysctl(SysctlRule { path, value: bounds @ DesiredValue::Between { .. } }) =
            rule.setting
            && let Some(stored) = files.sysctls.get_mut(&sysctl_key(path))
            && !table::syntax(&sysctl_path(path)).accepts(bounds, stored)
            && let Some(nearest) = bounds.nearest(stored)
        {
            *stored = nearest;
        }
    }
}

fn store_parameter(rule: &ModuleRule, files: &mut BootFiles) {
    // kmod drops one level of backslashes, and hands the kernel the quotes.
    files.module_options.insert(format!(
        "options {} {}",
        rule.module,
        rule.assignment().replace('\\', "\\\\")
    ));
    let (pattern, value) = (rule.path(), DesiredValue::Exactly(rule.value.clone()));
    if live_parameters::is_read_at_run_time(&pattern) {
        replay_file(&FileRule { pattern, guards: vec![], value, must_match: false }, files);
    }
}

pub fn replay_file(rule: &FileRule, files: &mut BootFiles) {
    let mut guards: Vec<String> = vec![];
    for guard in &rule.guards {
        let (test, operand) = match &guard.test {
            Test::Matches(pattern) => ("matches", in_any_case(pattern)),
            Test::Above(limit) => ("above", limit.to_string()),
            Test::Exists => ("exists", String::new()),
            Test::PathIsNot(pattern) => ("is_not", pattern.clone()),
        };
        guards.extend([guard.sibling.clone(), test.into(), operand]);
    }
    let first = |bounds: &[i64]| bounds.first().map(i64::to_string).unwrap_or_default();
    match &rule.value {
        DesiredValue::Exactly(value) => {
            replay_write(files, &rule.pattern, [readout::text_to_write(value), "", ""], &guards);
        }
        DesiredValue::Between { at_least, at_most } => {
            replay_write(files, &rule.pattern, ["", &first(at_least), &first(at_most)], &guards);
        }
        // Under intel_pstate's performance governor the menu stays whole, and only `performance` is taken.
        DesiredValue::FirstOf(choices)
            if rule.pattern.ends_with("_preference")
                && choices.iter().skip(1).any(|it| it == "performance") =>
        {
            let with = |more: &str| [guards.clone(), more.split(' ').map(Into::into).collect()].concat();
            let forced = with("scaling_governor offers performance scaling_driver offers intel_pstate");
            replay_write(files, &rule.pattern, ["performance", "", ""], &forced);
            let other_driver = with("scaling_governor offers performance scaling_driver lacks intel_pstate");
            replay_choices(files, &rule.pattern, choices, other_driver);
            replay_choices(files, &rule.pattern, choices, with("scaling_governor lacks performance"));
        }
        DesiredValue::FirstOf(choices) => replay_choices(files, &rule.pattern, choices, guards),
    }
    if let Some(inverse) = rule.inverse() {
        replay_file(&inverse, files);
    }
}

fn replay_choices(files: &mut BootFiles, pattern: &str, choices: &[String], mut guards: Vec<String>) {
    let menu = table::row(pattern).choices.unwrap_or_default();
    for choice in choices {
        let offered = [guards.as_slice(), &[menu.into(), "offers".into(), choice.clone()]].concat();
        replay_write(files, pattern, [choice, "", ""], &offered);
        guards.extend([menu.into(), "lacks".into(), choice.clone()]);
    }
    // If the file offers none of the choices, the first is tried all the same.
    replay_write(files, pattern, [choices.first().map_or("", String::as_str), "", ""], &guards);
}

fn replay_write(files: &mut BootFiles, pattern: &str, value: [&str; 3], guards: &[String]) {
    // A cpufreq driver may be a module, which udev can load after the replay at boot.
    let late = pattern.contains("/cpufreq/").then_some("module");
    for subsystem in [subsystem(pattern)].into_iter().chain(late) {
        let arguments =
            [subsystem, pattern].into_iter().chain(value).chain(guards.iter().map(String::as_str));
        let call = SET.call("kt_set", arguments);
        files.per_queue.extend(pattern.contains("/queues/").then(|| call.clone()));
        files.replay(subsystem, [call]);
    }
}

/// The udev subsystem whose events can bring new matches of a pattern, or "" if they are all there at boot.
fn subsystem(pattern: &str) -> &str {
    let parts: Vec<_> = pattern.split('/').skip(2).collect();
    let name = match parts.as_slice() {
        // Turning SMT on sends an event for each CPU, and the replay must not turn it off again.
        ["devices", "system", "cpu", "smt", ..] => "",
        ["block", ..] => "block",
        ["module", ..] => "module",
        ["class" | "bus", name, ..] | ["devices", "system" | "virtual", name, ..] => name,
        ["devices", ..] => ["net", "block"].into_iter().find(|name| parts.contains(name)).unwrap_or("pci"),
        ["kernel", "iommu_groups", ..] => "pci",
        _ => "",
    };
    // The name goes into a udev rule, where nothing can be quoted.
    if name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) { name } else { "" }
}

/// `*cede` as `*[cC][eE][dD][eE]`, since sh has no way to ignore case without a fork.
fn in_any_case(pattern: &str) -> String {
    let both = |c: char| format!("{}{}", c.to_ascii_lowercase(), c.to_ascii_uppercase());
    let mut result = String::new();
    let mut rest = pattern;
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match rest.find(']').filter(|end| c == '[' && *end > 1) {
            Some(end) => {
                let (negation, members) = rest[1..end].split_at(usize::from(rest.starts_with("[!")));
                result +=
                    &format!("[{negation}{}{}]", members.to_ascii_lowercase(), members.to_ascii_uppercase());
                length = end + 1;
            }
            None if c.is_ascii_alphabetic() => result += &format!("[{}]", both(c)),
            None => result.push(c),
        }
        rest = &rest[length..];
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_made_to_match_in_any_case() {
        assert_eq!(in_any_case("*ce de"), "*[cC][eE] [dD][eE]");
        assert_eq!(in_any_case("c[!a-b]1"), "[cC][!a-bA-B]1");
    }

    #[test]
    fn a_file_is_written_after_the_one_that_resets_it() {
        let settings = ["nr_requests", "scheduler"].map(|file| {
            let (pattern, value) = (format!("/sys/block/*/queue/{file}"), DesiredValue::Exactly("1".into()));
            Setting::File(FileRule { pattern, guards: vec![], value, must_match: false })
        });
        let owned = settings.each_ref().map(OwnedRule::of);
        let script =
            String::from_iter(BootFiles::of(&owned).render().into_iter().filter_map(|(_, text)| text));
        assert!(script.find("scheduler").unwrap() < script.find("nr_requests").unwrap(), "{script}");
    }

    #[test]
    fn only_a_plain_subsystem_reaches_a_udev_rule() {
        assert_eq!(subsystem("/sys/block/nvme*/queue/scheduler"), "block");
        assert_eq!(subsystem("/sys/devices/system/cpu/cpu*/cpuidle/state*/disable"), "cpu");
        assert_eq!(subsystem("/sys/class/\",RUN+=\"x/a"), "");
    }
}
