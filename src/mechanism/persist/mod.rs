//! The files that bring settings back at boot. Each is rendered whole, from everything that is owned.

mod replay;

use std::fmt::Write;

use replay::Replay;

use super::HostState;
use super::kernel_file::{lore, sysctl_path};
use crate::mechanism::want::{DesiredValue, Setting};
use crate::script::probe::Query;
use crate::script::step::{FileEdit, Refresh, Step};

pub(super) use replay::REPLAY;
pub use replay::SCRIPT as REPLAY_SCRIPT;

// `zz-` sorts after `99-sysctl.conf` and after names with no number.
pub const SYSCTL_FILE: &str = "/etc/sysctl.d/zz-kerntune.conf";
pub const MODPROBE_FILE: &str = "/etc/modprobe.d/zz-kerntune.conf";
const MODULES_FILE: &str = "/etc/modules-load.d/kerntune.conf";
const UDEV_FILE: &str = "/etc/udev/rules.d/zz-kerntune.rules";
const UNIT_FILE: &str = "/etc/systemd/system/kerntune.service";
const UNIT_LINK: &str = "/etc/systemd/system/multi-user.target.wants/kerntune.service";

const HEADER: &str = "# Written by kerntune, which overwrites edits. Change the playbook instead.\n";

/// It follows everything else that writes to sysfs at boot, and is over before the network starts.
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
pub struct Kept<'a> {
    pub setting: &'a Setting,
    /// sysctl.d knows no bounds, so it gets a value that is within them.
    pub pinned: Option<&'a str>,
}

pub fn queries() -> Vec<Query> {
    let files = [SYSCTL_FILE, MODPROBE_FILE, MODULES_FILE, REPLAY_SCRIPT, UNIT_FILE, UDEV_FILE];
    files.into_iter().map(Query::read).chain([Query::list(UNIT_LINK)]).collect()
}

/// Each of our files with what it should hold, or `None` if it should not exist.
pub fn render(kept: &[Kept]) -> Vec<(&'static str, Option<String>)> {
    let replay = Replay::of(kept);
    let replayed = |render: fn(&Replay) -> String| replay.as_ref().map(render).unwrap_or_default();
    let bodies = [
        (SYSCTL_FILE, sysctl_lines(kept)),
        (MODULES_FILE, module_names(kept)),
        (MODPROBE_FILE, modprobe_lines(kept)),
        (REPLAY_SCRIPT, replayed(|replay| replay.script.text())),
        (UNIT_FILE, replayed(|_| UNIT.into())),
        (UDEV_FILE, replayed(Replay::udev_rules)),
    ];
    bodies
        .into_iter()
        .map(|(path, body)| (path, (!body.is_empty()).then(|| format!("{HEADER}{body}"))))
        .collect()
}

/// What makes the host's files equal to `files`.
pub fn steps(files: &[(&str, Option<String>)], host: &HostState) -> Result<Vec<Step>, String> {
    let mut steps = vec![];
    for (path, after) in files {
        let before = host.snapshot.file(path).known()?;
        let is_linked = host.snapshot.exists(UNIT_LINK);
        let link = (*path == UNIT_FILE && is_linked != after.is_some()).then(|| Step::Link {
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

/// Whether the next boot will replay just these settings. The functions above the calls may be of any version.
pub fn is_replayed(kept: &[Kept], host: &HostState) -> bool {
    let Some(replay) = Replay::of(kept) else { return false };
    let text = |path| host.snapshot.file(path).value().unwrap_or_default();
    text(REPLAY_SCRIPT).contains(&format!("\n:\n{}}}\n", replay.script.body()))
        && text(UDEV_FILE).contains(&replay.udev_rules())
        && text(UNIT_FILE).contains(REPLAY_SCRIPT)
        && host.snapshot.exists(UNIT_LINK)
}

fn sysctl_lines(kept: &[Kept]) -> String {
    let mut lines = indexmap::IndexMap::new();
    for Kept { setting, pinned } in kept {
        match (setting, pinned) {
            (Setting::Sysctl { path, value: DesiredValue::Exactly(value) }, _) => {
                lines.insert(path, value.as_str());
            }
            (Setting::Sysctl { path, .. }, Some(pinned)) => drop(lines.entry(path).or_insert(pinned)),
            _ => {}
        }
    }
    lines.into_iter().fold(String::new(), |mut text, (path, value)| {
        let _ = writeln!(text, "{} = {value}", super::kernel_file::sysctl_key(path));
        text
    })
}

fn module_names(kept: &[Kept]) -> String {
    let needed = kept.iter().filter_map(|kept| match kept.setting {
        Setting::Sysctl { path, .. } => lore::providing_module(&sysctl_path(path)),
        _ => None,
    });
    needed.collect::<std::collections::BTreeSet<_>>().into_iter().flat_map(|module| [module, "\n"]).collect()
}

fn modprobe_lines(kept: &[Kept]) -> String {
    let lines = kept.iter().filter_map(|kept| match kept.setting {
        Setting::Module { module, parameter, value } => {
            // kmod drops one level of backslashes, and hands the kernel the quotes.
            let quote = if value.contains(char::is_whitespace) { "\"" } else { "" };
            Some(format!("options {module} {parameter}={quote}{}{quote}\n", value.replace('\\', "\\\\")))
        }
        _ => None,
    });
    lines.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}
