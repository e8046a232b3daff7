//! The script that restores sysfs and NIC settings, and the udev rules that run it for a new device.

use std::collections::BTreeSet;

use super::Kept;
use crate::mechanism::kernel_file::{hardware, lore, module};
use crate::mechanism::nic::{SELECT, ethtool, order};
use crate::mechanism::want::{DesiredValue, FileRule, NicRule, NicSelector, Setting, Test};
use crate::mechanism::{interplay, steering};
use crate::script::shell::{Call, Library, Script};

pub static REPLAY: Library = Library { source: include_str!("replay.sh"), needs: &[&SELECT] };

pub const SCRIPT: &str = "/etc/kerntune-replay.sh";

pub struct Replay {
    pub script: Script,
    subsystems: BTreeSet<String>,
}

impl Replay {
    /// `None` if no setting needs replaying.
    pub fn of(kept: &[Kept]) -> Option<Self> {
        let mut replay = Self { script: Script::default(), subsystems: BTreeSet::new() };
        let (mut nic_rules, mut steering_rules) = (vec![], vec![]);
        let mut followers = vec![];
        for kept in kept {
            match kept.setting {
                Setting::File(rule) if interplay::leader(&rule.pattern).is_some() => followers.push(rule),
                Setting::File(rule) => replay.add_file(rule),
                Setting::Module { module, parameter, value } => {
                    let (pattern, value) =
                        (module::path(module, parameter), DesiredValue::Exactly(value.clone()));
                    if !lore::is_read_at_probe(&pattern) {
                        replay.add_file(&FileRule { pattern, guards: vec![], value, must_match: false });
                    }
                }
                Setting::Nic(rule) => nic_rules.push(rule),
                Setting::Steering(rule) => steering_rules.push(rule),
                Setting::Sysctl { .. } | Setting::Boot(_) | Setting::Kconfig { .. } => {}
            }
        }
        followers.into_iter().for_each(|rule| replay.add_file(rule));
        replay.add_nics(&nic_rules);
        replay.script.extend(steering::replay(&steering_rules));
        replay.subsystems.extend((!steering_rules.is_empty()).then(|| "net".into()));
        replay.script.push(REPLAY.call_bare("kt_replay_end"));
        (!replay.subsystems.is_empty()).then_some(replay)
    }

    pub fn udev_rules(&self) -> String {
        let rule = |subsystem: &String| {
            let (actions, device) = match subsystem.as_str() {
                "" => return String::new(),
                // `$name` is the NIC's name once udev has renamed it.
                "net" => ("add|move", "$name"),
                "cpu" => ("online", "$kernel"),
                _ => ("add|bind", "$kernel"),
            };
            format!(
                "ACTION==\"{actions}\", SUBSYSTEM==\"{subsystem}\", RUN+=\"/bin/sh {SCRIPT} {subsystem} {device}\"\n"
            )
        };
        self.subsystems.iter().map(rule).collect()
    }

    fn add_file(&mut self, rule: &FileRule) {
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
            DesiredValue::Exactly(value) => self.add_set(&rule.pattern, [value, "", ""], &guards),
            DesiredValue::Between { at_least, at_most } => {
                self.add_set(&rule.pattern, ["", &first(at_least), &first(at_most)], &guards);
            }
            DesiredValue::FirstOf(choices) => {
                let menu = hardware::menu(&rule.pattern).unwrap_or_default();
                let lacks = |choice: &String| [menu.into(), "lacks".into(), choice.clone()];
                // The first is also what is tried if none is offered.
                let none = [guards.clone(), choices.iter().flat_map(lacks).collect()].concat();
                for choice in choices {
                    let offered =
                        [guards.as_slice(), &[menu.into(), "offers".into(), choice.clone()]].concat();
                    self.add_set(&rule.pattern, [choice, "", ""], &offered);
                    guards.extend(lacks(choice));
                }
                self.add_set(&rule.pattern, [choices.first().map_or("", String::as_str), "", ""], &none);
            }
        }
        if let Some(inverse) = hardware::inverse(rule) {
            self.add_file(&inverse);
        }
    }

    fn add_set(&mut self, pattern: &str, value: [&str; 3], guards: &[String]) {
        // A cpufreq driver may be a module, which udev can load after the replay at boot.
        let late = pattern.contains("/cpufreq/").then_some("module");
        for subsystem in [subsystem(pattern)].into_iter().chain(late) {
            let arguments =
                [subsystem, pattern].into_iter().chain(value).chain(guards.iter().map(String::as_str));
            self.script.push(REPLAY.call("kt_set", arguments));
            self.subsystems.insert(subsystem.into());
        }
    }

    fn add_nics(&mut self, rules: &[&NicRule]) {
        let key = |rule: &NicRule| (rule.group, ethtool::canonical(rule.group, &rule.key).to_owned());
        let mut calls = indexmap::IndexMap::<_, Vec<String>>::new();
        for (index, rule) in rules.iter().enumerate() {
            let overriding = rules[index + 1..].iter().filter(|later| key(later) == key(rule));
            let selection: Vec<Call> = [select("kt_select", &rule.selector)]
                .into_iter()
                .chain(overriding.map(|later| select("kt_except", &later.selector)))
                .collect();
            let alone = (!order::is_set_together(rule.group)).then_some(index);
            let rank = order::rank(rule.group, &rule.key, &rule.value);
            let words = calls.entry((rank, alone, selection)).or_default();
            words.extend([key(rule).1, rule.value.clone()]);
            self.subsystems.insert("net".into());
        }
        calls.sort_by(|(left, ..), _, (right, ..), _| left.cmp(right));
        for ((rank, _, selection), words) in calls {
            let [show, set, _] = ethtool::flags(rank.group);
            self.script.extend(selection);
            self.script.push(REPLAY.call("kt_tune", [show.into(), set.into()].into_iter().chain(words)));
        }
    }
}

fn select(function: &'static str, selector: &NicSelector) -> Call {
    let NicSelector { name, driver, pci_id, pci_address, mac } = selector;
    REPLAY.call(function, [name, driver, pci_id, pci_address, mac].map(|patterns| patterns.join(" ")))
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
    // It goes into a udev rule as it is.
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
        let kept = settings.each_ref().map(|setting| Kept { setting, pinned: None });
        let script = Replay::of(&kept).unwrap().script.body();
        assert!(script.find("scheduler").unwrap() < script.find("nr_requests").unwrap(), "{script}");
    }

    #[test]
    fn only_a_plain_subsystem_reaches_a_udev_rule() {
        assert_eq!(subsystem("/sys/block/nvme*/queue/scheduler"), "block");
        assert_eq!(subsystem("/sys/devices/system/cpu/cpu*/cpuidle/state*/disable"), "cpu");
        assert_eq!(subsystem("/sys/class/\",RUN+=\"x/a"), "");
    }
}
