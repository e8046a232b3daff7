//! The rule that keeps one kind of work on the housekeeping CPUs, and its calls in the replay script.

use serde::{Deserialize, Serialize};

use super::CONFINE;
use super::MECHANISM;
use super::knob::HousekeepingKnob;
use crate::base::refusal::Refusal;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext};
use crate::mechanism::shared::nic::AWAIT_LINK;
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{DesiredValue, HostState, Mechanism, Resolved, Rule, Setting, Tunable};
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Library;

static CONFINE_REPLAY: Library =
    Library { source: include_str!("replay.sh"), needs: &[&CONFINE, &AWAIT_LINK] };

/// The CPUs that interrupts, or services, may use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct HousekeepingRule {
    pub work: HousekeepingKnob,
    /// As a `CpuSet` prints.
    pub cpus: String,
}

impl Rule for HousekeepingRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        let value = DemandedValue::exactly(ValueSyntax::List, &self.cpus);
        Demand { subject: self.work.to_string(), devices: DeviceFilter::NONE, value }
    }

    fn wanted(&self) -> String {
        self.cpus.clone()
    }

    fn queries(&self, _: &Snapshot) -> Vec<Query> {
        self.work.queries()
    }

    fn expand(&self, _: &ExpansionContext) -> Expansion {
        Expansion::Unchanged
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        Ok(vec![self.work.assess(&DesiredValue::Exactly(self.wanted()), host)])
    }

    fn awaits_devices(&self) -> Option<String> {
        None
    }
}

/// `irqaffinity=` is only the default: many drivers give each queue's interrupt a CPU of their own choice.
pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    for owned in owned {
        let Setting::Housekeeping(HousekeepingRule { work, cpus }) = owned.setting else { continue };
        files.name_subject(owned, work.name());
        match work {
            HousekeepingKnob::Interrupts => {
                files.replay("net", [AWAIT_LINK.call_bare("kt_await_link")]);
                files.replay("pci", [CONFINE_REPLAY.call("kt_replay_interrupts", [cpus])]);
            }
            HousekeepingKnob::Services => {
                files.replay("", [CONFINE_REPLAY.call("kt_replay_services", [cpus])])
            }
        }
    }
}
