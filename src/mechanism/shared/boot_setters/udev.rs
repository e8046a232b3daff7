//! Other udev rules that write a device's attribute with `ATTR{}`. udev(7)
//!
//! udev writes attributes while it goes through the rules, and starts `RUN` programs after the last one. So at each
//! event that kerntune's rule follows, the replay comes later, whatever the other file is called.

use std::collections::BTreeMap;

use super::applies::Applies;
use super::{ACTIVE, BootSetters, Setter, drop_ins};
use crate::base::glob;
use crate::mechanism::shared::host::HostState;
use crate::mechanism::shared::{persist, spelling};
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Library;

static UDEV_PROBE: Library = Library { source: include_str!("udev.sh"), needs: &[&ACTIVE] };

/// The events that a device gets at boot.
const BOOT_ACTIONS: [&str; 2] = ["add", "change"];

/// One line of a rules file.
#[derive(Default)]
struct UdevRule {
    /// Each key, whether it must match or must not, and its patterns.
    conditions: Vec<(String, bool, String)>,
    has_untestable_condition: bool,
    /// Attributes, with their values unless udev has to work those out.
    writes: Vec<(String, Option<String>)>,
    goto: Option<String>,
    label: Option<String>,
}

/// The rules of each file, with its path, in the order of the files' names.
struct UdevFiles(BTreeMap<String, (String, Vec<UdevRule>)>);

/// A device as udev knows it, and one of its files.
struct Attribute<'p> {
    subsystem: &'p str,
    kernel: &'p str,
    name: &'p str,
}

/// What `add_to` reads for the files of a pattern.
pub fn queries(pattern: &str) -> Vec<Query> {
    let pattern = spelling::canonical(pattern);
    let Some(attribute) = Attribute::of(&pattern) else { return vec![] };
    let rotational = format!("/sys/block/{}/queue/rotational", attribute.kernel);
    [query()].into_iter().chain((attribute.subsystem == "block").then_some(Query::Read(rotational))).collect()
}

pub fn query() -> Query {
    Query::Call(UDEV_PROBE.call_bare("kt_probe_udev_rules"))
}

pub fn add_to(setters: &mut BootSetters, path: &str, host: &HostState) {
    let files = host.parsed(|| UdevFiles::read(host.snapshot));
    let path = spelling::canonical(path);
    let Some(attribute) = Attribute::of(&path) else { return };
    for action in BOOT_ACTIONS {
        let is_followed = persist::udev::actions(attribute.subsystem).split('|').any(|ours| ours == action);
        for (applies, setter) in files.writes(&attribute, action, host.snapshot) {
            if !is_followed {
                setters.possible.push(setter);
                continue;
            }
            if applies == Applies::Surely && action == "add" {
                setters.before = Some(setter.clone());
            }
            setters.outrun.push(setter);
        }
    }
}

impl<'p> Attribute<'p> {
    fn of(path: &'p str) -> Option<Self> {
        let (subsystem, below) = match path.strip_prefix("/sys/")?.split_once('/')? {
            (subsystem @ ("block" | "module"), below) => (subsystem, below),
            ("class", below) => below.split_once('/')?,
            ("bus", below) => below.split_once("/devices/")?,
            ("devices", below) => below.strip_prefix("system/")?.split_once('/')?,
            _ => return None,
        };
        let (kernel, name) = below.split_once('/')?;
        Some(Self { subsystem, kernel, name })
    }

    /// A disk's read-ahead has a second name. block/blk-sysfs.c, queue_ra_store
    fn is_called(&self, name: &str) -> bool {
        name == self.name || (name, self.name) == ("bdi/read_ahead_kb", "queue/read_ahead_kb")
    }

    /// What a condition's key stands for, if that is known.
    fn property<'v>(&'v self, key: &str, action: &'v str, snapshot: &'v Snapshot) -> Option<&'v str> {
        let (kernel, is_disk) = (self.kernel, self.subsystem == "block");
        match key {
            "ACTION" => Some(action),
            "SUBSYSTEM" => Some(self.subsystem),
            "KERNEL" => Some(kernel),
            "ENV{DEVTYPE}" if is_disk => Some("disk"),
            "ATTR{queue/rotational}" if is_disk => {
                snapshot.value(&format!("/sys/block/{kernel}/queue/rotational"))
            }
            "ATTR{address}" => snapshot.value(&format!("/sys/class/{}/{kernel}/address", self.subsystem)),
            _ => None,
        }
    }
}

impl UdevRule {
    fn add(&mut self, token: &str) {
        let (head, value) =
            token.split_once('"').map_or((token, None), |(head, it)| (head, it.strip_suffix('"')));
        let value = value.map(String::from);
        let condition = |operator, must_match| Some((head.strip_suffix(operator)?.to_owned(), must_match));
        if let Some((key, must_match)) = condition("==", true).or_else(|| condition("!=", false)) {
            self.conditions.push((key, must_match, value.unwrap_or_default()));
        } else if let Some((name, _)) = head.strip_prefix("ATTR{").and_then(|rest| rest.split_once('}')) {
            self.writes.push((name.into(), value));
        } else if head == "GOTO=" {
            self.goto = value;
        } else if head == "LABEL=" {
            self.label = value;
        } else {
            self.has_untestable_condition = true;
        }
    }

    fn applies(&self, attribute: &Attribute, action: &str, snapshot: &Snapshot) -> Option<Applies> {
        let holds = |(key, must_match, patterns): &(String, bool, String)| {
            let value = attribute.property(key, action, snapshot)?;
            let matches = patterns.split('|').any(|pattern| glob::matches(pattern, value));
            // At `add`, a NIC may still have the kernel's name for it, which is no longer known.
            let may_be_renamed = key == "KERNEL" && attribute.subsystem == "net" && patterns.contains("eth");
            (matches || !may_be_renamed || value.starts_with("eth")).then_some(matches == *must_match)
        };
        Applies::given(self.conditions.iter().map(holds).chain(self.has_untestable_condition.then_some(None)))
    }
}

impl UdevFiles {
    fn read(snapshot: &Snapshot) -> Self {
        let mut files = BTreeMap::<String, (String, Vec<UdevRule>)>::new();
        // The line that was read last, and the one that continues it.
        let (mut last, mut continuation) = (None, None);
        for line in snapshot.output("udev rules").into_iter().flat_map(|output| output.text.lines()) {
            let Some((path, (number, token))) =
                line.split_once(':').and_then(|(path, rest)| Some((path, rest.split_once(':')?)))
            else {
                continue;
            };
            let place = number.parse::<usize>().ok().map(|number| (path, number));
            let (_, rules) =
                files.entry(drop_ins::name(path).into()).or_insert_with(|| (path.into(), vec![]));
            if place != last && place != continuation {
                rules.push(UdevRule::default());
            }
            last = place;
            if token == "\\" {
                continuation = place.map(|(path, number)| (path, number.saturating_add(1)));
            } else if let Some(rule) = rules.last_mut() {
                rule.add(token);
            }
        }
        Self(files)
    }

    /// What the rules write to the attribute at one event, from the last write that is sure.
    fn writes(&self, attribute: &Attribute, action: &str, snapshot: &Snapshot) -> Vec<(Applies, Setter)> {
        let mut found = vec![];
        let writes_it = |rule: &UdevRule| rule.writes.iter().any(|(name, _)| attribute.is_called(name));
        for (path, rules) in self.0.values().filter(|(_, rules)| rules.iter().any(writes_it)) {
            // The labels that a rule has jumped to, or may have.
            let mut jumps: Vec<(Applies, &String)> = vec![];
            for rule in rules {
                jumps.retain(|(_, label)| rule.label.as_ref() != Some(label));
                let is_reached = jumps.iter().map(|(jump, _)| (*jump == Applies::Surely).then_some(false));
                let own = rule.applies(attribute, action, snapshot);
                let Some(applies) = own.zip(Applies::given(is_reached)).map(|(own, reach)| own.max(reach))
                else {
                    continue;
                };
                for (_, value) in rule.writes.iter().filter(|(name, _)| attribute.is_called(name)) {
                    let (applies, setter) = Setter::computed(applies, value.as_deref(), path);
                    if applies == Applies::Surely {
                        found.clear();
                    }
                    found.push((applies, setter));
                }
                jumps.extend(rule.goto.as_ref().map(|label| (applies, label)));
            }
        }
        found
    }
}
