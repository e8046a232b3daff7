//! The rule for one kind of steering, and its calls in the replay script.

use serde::{Deserialize, Serialize};

use super::MECHANISM;
use super::cpus::{SPREAD, SteeringKind};
use super::knob::{self, SteeringKnob};
use super::step::STEER;
use crate::base::refusal::Refusal;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext};
use crate::mechanism::shared::nic::{AWAIT_LINK, NicSelector};
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::shared::traits::AWAITS_A_DEVICE;
use crate::mechanism::{DesiredValue, HostState, Mechanism, Resolved, Rule, Setting, Tunable};
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Library;

static STEERING_REPLAY: Library =
    Library { source: include_str!("replay.sh"), needs: &[&AWAIT_LINK, &STEER] };

/// The CPUs for one kind of work, on every NIC that the selector matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SteeringRule {
    pub selector: NicSelector,
    #[serde(rename = "work")]
    pub kind: SteeringKind,
    /// `NUMA_LOCAL`, or a `CpuSet` as it prints.
    pub cpus: String,
}

impl Rule for SteeringRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        Demand {
            subject: format!("steering {}", self.kind.key()),
            devices: DeviceFilter::Nics(&self.selector),
            value: DemandedValue::exactly(ValueSyntax::List, &self.cpus),
        }
    }

    fn wanted(&self) -> String {
        let is_shared_out = self.kind != SteeringKind::Rps && self.cpus != "none";
        if is_shared_out { format!("{SPREAD} {}", self.cpus) } else { self.cpus.clone() }
    }

    fn queries(&self, _: &Snapshot) -> Vec<Query> {
        knob::queries(&self.selector, self.kind)
    }

    fn expand(&self, _: &ExpansionContext) -> Expansion {
        Expansion::Unchanged
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        let wanted = DesiredValue::Exactly(self.wanted());
        let knob = |name: &str| SteeringKnob { name: name.into(), kind: self.kind };
        Ok(self.selector.select(host)?.into_iter().map(|nic| knob(&nic.name).assess(&wanted, host)).collect())
    }

    /// Even a NIC of a fixed name may get its interrupts later, when its link comes up.
    fn awaits_devices(&self) -> Option<String> {
        Some(AWAITS_A_DEVICE.into())
    }
}

pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    let steer = |owned: &OwnedRule| {
        let Setting::Steering(rule) = owned.setting else { return None };
        files.name_subject(owned, rule.kind.key());
        let arguments =
            rule.selector.replay_arguments().into_iter().chain([rule.kind.key().into(), rule.wanted()]);
        Some(STEERING_REPLAY.call("kt_steer_matching", arguments))
    };
    let calls: Vec<_> = owned.iter().filter_map(steer).collect();
    files.replay("net", (!calls.is_empty()).then(|| STEERING_REPLAY.call_bare("kt_await_link")));
    files.replay("net", calls);
}
