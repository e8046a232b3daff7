//! The files that bring settings back at boot. Each is rendered whole, from everything that is owned.

pub mod foreign;
pub mod initramfs;
pub mod this_boot;
pub mod udev;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};

use super::host::HostState;
use crate::base::refusal::Refusal;
use crate::mechanism::{MECHANISMS, Setting};
use crate::script::probe::{PROBE, Query};
use crate::script::shell::{Call, Library, Script};
use crate::script::step::{Daemon, FileEdit, Refresh, Step};

/// `kt_event` and `kt_device`, which every function of the replay script reads, and `kt_failed`.
pub static REPLAY: Library = Library { source: include_str!("replay.sh"), needs: &[] };
static BOOT_FILES_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&PROBE] };

/// The script that restores what no configuration file can. A unit runs it at boot, and udev for a new device.
pub const REPLAY_SCRIPT: &str = "/etc/kerntune-replay.sh";

// `zz-` sorts after `99-sysctl.conf` and after names with no number.
pub const SYSCTL_FILE: &str = "/etc/sysctl.d/zz-kerntune.conf";
pub const MODPROBE_FILE: &str = "/etc/modprobe.d/zz-kerntune.conf";
pub const MODULES_FILE: &str = "/etc/modules-load.d/kerntune.conf";
pub const UDEV_FILE: &str = "/etc/udev/rules.d/zz-kerntune.rules";
pub const UNIT_FILE: &str = "/etc/systemd/system/kerntune.service";
const UNIT_LINK: &str = "/etc/systemd/system/multi-user.target.wants/kerntune.service";

/// Where the replay script's functions end and its calls begin.
pub const CALLS: &str = "kt_main() {\n";

const HEADER: &str = "# Written by kerntune, which overwrites edits. Change the playbook instead.\n";

/// The unit runs after everything else that writes to sysfs at boot, and ends before the network starts.
const UNIT: &str = "\
[Unit]
Description=Restore the settings that kerntune applied
After=systemd-modules-load.service systemd-sysctl.service systemd-tmpfiles-setup.service sysfsutils.service
Before=network-pre.target
Wants=network-pre.target

[Service]
Type=oneshot
ExecStart=/bin/sh /etc/kerntune-replay.sh
TimeoutStartSec=120

[Install]
WantedBy=multi-user.target
";

/// A setting that some playbook owns.
#[derive(Clone, Copy)]
pub struct OwnedRule<'a> {
    pub setting: &'a Setting,
    /// For a sysctl with bounds, the value within them that goes into sysctl.d, which takes no bounds.
    pub pinned: Option<&'a str>,
    /// Whether a device may refuse it without failing the replay.
    pub is_optional: bool,
}

impl<'a> OwnedRule<'a> {
    pub fn of(setting: &'a Setting) -> Self {
        Self { setting, pinned: None, is_optional: false }
    }
}

pub fn queries() -> Vec<Query> {
    let files = [SYSCTL_FILE, MODPROBE_FILE, MODULES_FILE, REPLAY_SCRIPT, UNIT_FILE, UDEV_FILE];
    let others = [Query::list(UNIT_LINK), this_boot::query()];
    files.into_iter().map(Query::read).chain(others).chain(initramfs::queries()).collect()
}

/// What the link that masks a unit points to.
pub const MASK_TARGET: &str = "/dev/null";

pub fn is_masked(daemon: Daemon, host: &HostState) -> bool {
    host.snapshot.link(&daemon.mask()) == Some(MASK_TARGET)
}

/// Whether an earlier release wrote this replay script, with functions that behave otherwise than today's.
pub fn is_outdated(script: &str) -> bool {
    let revision =
        |text: &str| text.lines().find_map(|line| line.strip_prefix("kt_revision=")?.parse::<u32>().ok());
    revision(script) < revision(REPLAY.source)
}

/// The contents of kerntune's boot files, which each mechanism adds its rules to.
#[derive(Default)]
pub struct BootFiles {
    /// Keys and values for sysctl.d.
    pub sysctls: IndexMap<String, String>,
    /// Names for modules-load.d.
    pub modules: BTreeSet<String>,
    /// Lines for modprobe.d.
    pub module_options: IndexSet<String>,
    /// Whether the replay script changes how many queues a NIC has.
    pub remakes_queues: bool,
    /// Calls of the replay script that set each queue. They are made again at its end if it remakes queues.
    pub per_queue: Vec<Call>,
    replay: Script,
    subsystems: BTreeSet<String>,
    /// Each subject of `kt_failed`, and whether all rules for it are optional.
    subjects: BTreeMap<String, bool>,
}

impl BootFiles {
    pub fn of(owned: &[OwnedRule]) -> Self {
        let mut files = Self::default();
        MECHANISMS.iter().for_each(|mechanism| (mechanism.persist)(owned, &mut files));
        if files.remakes_queues {
            files.replay.extend(std::mem::take(&mut files.per_queue));
        }
        files.replay.push(REPLAY.call_bare("kt_replay_end"));
        let optional =
            Vec::from_iter(files.subjects.iter().filter(|(_, is)| **is).map(|(subject, _)| subject));
        let first = Script::from_iter((!optional.is_empty()).then(|| REPLAY.call("kt_optional", optional)));
        files.replay = first.then(files.replay);
        files
    }

    /// Says what the replay passes to `kt_failed` as the subject when a device refuses this rule.
    pub fn name_subject(&mut self, rule: &OwnedRule, subject: &str) {
        *self.subjects.entry(subject.into()).or_insert(true) &= rule.is_optional;
    }

    /// Adds calls to the replay script, and has udev run it for this subsystem's events. The subsystem is empty
    /// for devices that are all there at boot.
    pub fn replay(&mut self, subsystem: &str, calls: impl IntoIterator<Item = Call>) {
        for call in calls {
            self.replay.push(call);
            self.subsystems.insert(subsystem.into());
        }
    }

    pub fn needs_replay(&self) -> bool {
        !self.subsystems.is_empty()
    }

    /// Each file with what it should hold, or `None` if it should not exist.
    pub fn render(&self) -> Vec<(&'static str, Option<String>)> {
        let replayed = |text: String| if self.needs_replay() { text } else { String::new() };
        let bodies = [
            (SYSCTL_FILE, lines(self.sysctls.iter().map(|(key, value)| format!("{key} = {value}")))),
            (MODULES_FILE, lines(&self.modules)),
            (MODPROBE_FILE, lines(&self.module_options)),
            (REPLAY_SCRIPT, replayed(self.replay.text())),
            (UNIT_FILE, replayed(UNIT.into())),
            (UDEV_FILE, self.udev_rules()),
        ];
        bodies
            .into_iter()
            .map(|(path, body)| (path, (!body.is_empty()).then(|| format!("{HEADER}{body}"))))
            .collect()
    }

    /// Whether a replay script makes exactly these calls. The functions above them may be of any release.
    pub fn has_same_calls(&self, script: &str) -> bool {
        self.needs_replay() && script.contains(&format!("\n:\n{}}}\n", self.replay.body()))
    }

    /// Whether the host's next boot will replay exactly these settings.
    pub fn is_replayed(&self, host: &HostState) -> bool {
        let text = |path| host.snapshot.file(path).value().unwrap_or_default();
        self.has_same_calls(text(REPLAY_SCRIPT))
            && udev::as_in_format_1(text(UDEV_FILE)).contains(&udev::as_in_format_1(&self.udev_rules()))
            && text(UNIT_FILE).contains(REPLAY_SCRIPT)
            && host.snapshot.exists(UNIT_LINK)
    }

    fn udev_rules(&self) -> String {
        lines(self.subsystems.iter().filter(|subsystem| !subsystem.is_empty()).map(|name| udev::rule(name)))
    }
}

fn lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    lines.into_iter().fold(String::new(), |text, line| text + line.as_ref() + "\n")
}

/// The steps that make the host's files equal to `files`.
pub fn steps(files: &[(&str, Option<String>)], host: &HostState) -> Result<Vec<Step>, Refusal> {
    let mut steps = vec![];
    for (path, after) in files {
        let before = host.snapshot.file(path).known()?;
        let is_linked = host.snapshot.exists(UNIT_LINK);
        // What is left of a unit that someone has added to is not to be started.
        let is_started = after.as_ref().is_some_and(|unit| unit.contains(REPLAY_SCRIPT));
        let link = (*path == UNIT_FILE && is_linked != is_started).then(|| Step::Link {
            path: UNIT_LINK.into(),
            target: UNIT_FILE.into(),
            create: !is_linked,
        });
        if before != after.as_deref() {
            let edit =
                FileEdit { path: (*path).into(), before: before.map(Into::into), after: after.clone() };
            let refresh = (*path == UDEV_FILE && host.runs_systemd()).then_some(Refresh::Udev);
            steps.extend(Step::refreshing([Step::File(edit)], refresh));
        }
        steps.extend(link);
    }
    Ok(steps)
}
