//! The qdiscs of one NIC.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::kinds::KINDS;
use super::layout::{self, CUSTOM, DEFAULT};
use super::spec::Qdisc;
use super::{MECHANISM, at_boot, probe};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::kernel_file::{DEFAULT_QDISC, is_refused};
use crate::mechanism::shared::boot_setters::BootSetters;
use crate::mechanism::shared::nic::NicSelector;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::mechanism::shared::schedule::{Disturbance, Stage};
use crate::mechanism::{
    Change, DesiredValue, HostState, Impact, Knob, Mechanism, Resolved, Setting, Tunable, Value,
};
use crate::script::probe::{Query, Reading};

/// Everything at and below a NIC's root qdisc.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct QdiscKnob {
    pub name: String,
}

impl fmt::Display for QdiscKnob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} qdisc", self.name)
    }
}

impl Tunable for QdiscKnob {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn identity(&self, _: &HostState) -> Knob {
        Knob::Qdisc(self.clone())
    }

    fn sysfs_path(&self) -> Option<String> {
        None
    }

    fn queries(&self) -> Vec<Query> {
        probe::live_queries(&NicSelector::named(&self.name))
    }

    fn read(&self, host: &HostState) -> Reading<Value> {
        layout::read(&self.name, host)
    }

    fn knobs_moved_along(&self, _: &Value) -> Vec<(Knob, String)> {
        vec![]
    }

    fn assess(&self, wanted: &DesiredValue, host: &HostState) -> Resolved {
        let mut resolved = Resolved::new(Knob::Qdisc(self.clone()), wanted.clone(), host);
        resolved.impact = Impact::Live;
        let Some(live) = resolved.live_text().map(String::from) else {
            resolved.refuse(ReasonCode::Unsupported.because("its ip does not tell how many queues it has"));
            return resolved;
        };
        if resolved.live_is_right {
            return resolved;
        }
        let kind = resolved.target.split(' ').next().unwrap_or_default().to_owned();
        if is_refused(DEFAULT_QDISC, &kind, host) {
            resolved.refuse(ReasonCode::Unsupported.because(format!("this kernel is built without {kind}")));
        }
        if let Some(custom) = live.strip_prefix(CUSTOM) {
            let why = format!("someone has set up {custom} on it, which kerntune could not put back");
            resolved.refuse(ReasonCode::Conflict.because(why));
        }
        if layout::shown(&live).strip_prefix(DEFAULT).is_some_and(|kinds| kinds.trim() == resolved.target) {
            resolved
                .notes
                .push("The default does not reach the queues that more channels would bring.".into());
        }
        if live != DEFAULT {
            resolved.notes.push("The packets that are queued at that moment are dropped.".into());
        }
        resolved
    }

    fn accepts(&self, wanted: &DesiredValue, value: &str) -> bool {
        matches!(wanted, DesiredValue::Exactly(wanted) if layout::accepts(wanted, value))
    }

    /// Nothing is restored over what could not be put back, so that lasts until a reboot.
    fn impact(&self, from: &str, _: &str, _: &HostState) -> Impact {
        if from.starts_with(CUSTOM) { Impact::Reboot } else { Impact::Live }
    }

    /// The kernel picks its default from `net.core.default_qdisc` and the channels in use. So a qdisc is set before
    /// those change, and is undone or restored after they have gone back.
    fn stage(&self, change: &Change) -> Stage {
        if change.is_restore { Stage::Dependents } else { Stage::Link }
    }

    fn disturbs(&self, _: &Change) -> Vec<Disturbance> {
        vec![]
    }

    fn reset_by(&self) -> Option<Disturbance> {
        Some(Disturbance::Functions(self.name.clone()))
    }

    fn changes_for_new_devices(&self, _: &Change, _: &[&Change], _: &HostState) -> Vec<Change> {
        vec![]
    }

    fn boot_setters(
        &self,
        _: &Setting,
        replayed: Option<&str>,
        host: &HostState,
    ) -> Result<BootSetters, Refusal> {
        Ok(at_boot::setters(&self.name, replayed, host))
    }

    fn device(&self, _: &HostState) -> Option<String> {
        Some(self.name.clone())
    }

    fn shown<'v>(&self, value: &'v str) -> &'v str {
        layout::shown(value)
    }
}

pub fn observe(observer: &mut Observer) {
    for (name, role) in observer.nics {
        let key = SettingKey::new(role, "qdisc");
        match layout::read(name, observer.host) {
            Reading::Value(live) => {
                let text = layout::shown(&live.text).to_owned();
                if text.starts_with(CUSTOM) {
                    let why = "kerntune does not read the classes, filters and parameters of such a qdisc";
                    observer.add_unknown(Area::Nic, SettingKey::new(role, "qdisc details"), why);
                }
                let place = place_of(&text);
                observer.add(Area::Nic, key, Observed::Value(text), place);
            }
            Reading::Unreadable(why) => observer.add_unknown(Area::Nic, key, why),
            Reading::Unset | Reading::Unsupported => {}
        }
    }
}

/// No playbook can ask for the kernel's default, so the nearest is a qdisc of its kind, or a plain queue for none.
fn place_of(text: &str) -> Place {
    let rule = |text: &str| {
        let is_settable = Qdisc::parse(text).is_some_and(|qdisc| KINDS.contains(qdisc.kind));
        is_settable.then(|| Place::DeviceRule {
            section: "link",
            keys: vec!["qdisc".into()],
            value: text.into(),
        })
    };
    let nearest = match text.strip_prefix(DEFAULT).map(str::trim) {
        Some("noqueue") => "pfifo",
        Some(kind) => kind,
        None => text.split(layout::SHARED).next().unwrap_or(text),
    };
    rule(text).or_else(|| Some(Place::Nearest(rule(nearest)?.into()))).unwrap_or(Place::Fixed)
}
