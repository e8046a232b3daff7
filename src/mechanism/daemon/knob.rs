//! Whether one daemon runs.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::MECHANISM;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::boot_setters::{BootSetters, Setter};
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::mechanism::shared::persist::is_masked;
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{PROBE, Query, Reading, not_in_snapshot};
use crate::script::shell::Library;
use crate::script::step::Daemon;

static DAEMON_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&PROBE] };

pub const RUNNING: &str = "running";
pub const STOPPED: &str = "stopped";

/// A daemon's process.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct DaemonKnob(pub Daemon);

impl fmt::Display for DaemonKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "daemon {}", self.0.name())
    }
}

impl DaemonKnob {
    /// The link by which a boot starts it.
    fn enabling_link(&self) -> String {
        format!("/etc/systemd/system/multi-user.target.wants/{}.service", self.0.name())
    }
}

impl Tunable for DaemonKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, _: &HostState) -> Knob {
        Knob::Daemon(self.clone())
    }

    fn sysfs_path(&self) -> Option<String> {
        None
    }

    fn queries(&self) -> Vec<Query> {
        let process = Query::Call(DAEMON_PROBE.call("kt_probe_daemon", [self.0.name()]));
        vec![process, Query::links(self.0.mask()), Query::list(self.enabling_link())]
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        match host.snapshot.output(&self.to_string()) {
            Some(output) => Reading::Value(Value::plain(if output.status == 0 { RUNNING } else { STOPPED })),
            None => Reading::Unreadable(not_in_snapshot(&format!("whether {} runs", self.0.name()))),
        }
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let mut resolved = Resolved::new(Knob::Daemon(self.clone()), wanted.clone(), host);
        let (unit, mask) = (format!("{}.service", self.0.name()), self.0.mask());
        if let Some(group) = host.snapshot.success(&self.to_string()) {
            if !host.runs_systemd() || !group.lines().any(|path| path.ends_with(&format!("/{unit}"))) {
                let why =
                    format!("it runs outside {unit}, so kerntune could neither stop it nor start it again");
                resolved.refuse(ReasonCode::Overridden.because(why));
            }
            if self.0 == Daemon::Tuned {
                let note =
                    "As it stops it takes its settings back, and the same run sets the playbook's again.";
                resolved.notes.push(note.into());
            }
        }
        if host.snapshot.exists(&mask) && !is_masked(self.0, host) {
            let why = format!("{mask} is in the place of its mask: turn that file into a drop-in");
            resolved.refuse(ReasonCode::Conflict.because(why));
        }
        resolved
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        wanted.to_string() == value
    }

    /// TuneD's settings are gone for a moment, and some of them reset links.
    fn impact(&self, _: &str, _: &str, _: &HostState) -> Impact {
        if self.0 == Daemon::Tuned { Impact::Disruptive } else { Impact::Live }
    }

    fn stage(&self, _: &Change) -> Stage {
        Stage::Daemons
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        vec![]
    }

    fn reset_by(&self) -> Option<Disturbance> {
        None
    }

    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    /// Only a mask keeps it stopped: D-Bus, another unit or a package's script may start one that is disabled.
    fn boot_setters(&self, _: &Setting, _: Option<&str>, host: &HostState) -> Result<BootSetters, Refusal> {
        host.snapshot.paths(&self.0.mask())?;
        let link = self.enabling_link();
        Ok(BootSetters {
            before: host.snapshot.exists(&link).then(|| Setter::new(RUNNING, &link)),
            ours: is_masked(self.0, host).then(|| Setter::new(STOPPED, &self.0.mask())),
            ..BootSetters::default()
        })
    }

    fn device(&self, _: &HostState) -> Option<String> {
        None
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        value
    }
}

pub fn snapshot_queries() -> Vec<Query> {
    Daemon::ALL.into_iter().flat_map(|daemon| DaemonKnob(daemon).queries()).collect()
}

pub fn observe(observer: &mut Observer) {
    for daemon in Daemon::ALL {
        let key = SettingKey::new("", daemon.name());
        match DaemonKnob(daemon).read(observer.host) {
            Reading::Value(live) => {
                if daemon == Daemon::Tuned && live.text == RUNNING {
                    observe_tuned_profile(observer);
                }
                let is_taken_over = live.text == STOPPED && is_masked(daemon, observer.host);
                let item =
                    is_taken_over.then(|| Place::Item { section: "take_over", item: daemon.name().into() });
                observer.add(Area::Daemons, key, Observed::Value(live.text), item.unwrap_or(Place::Fixed));
            }
            Reading::Unreadable(why) => observer.add_unknown(Area::Daemons, key, why),
            Reading::Unset | Reading::Unsupported => {}
        }
    }
}

fn observe_tuned_profile(observer: &mut Observer) {
    let key = SettingKey::new("", "tuned's profile");
    match observer.host.snapshot.file("/etc/tuned/active_profile").known() {
        Ok(names) => observer.add(
            Area::Daemons,
            key,
            Observed::Value(names.unwrap_or_default().trim().into()),
            Place::Fixed,
        ),
        Err(why) => observer.add_unknown(Area::Daemons, key, why),
    }
}
