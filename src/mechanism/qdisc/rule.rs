//! The rule for a qdisc, and its calls in the replay script.

use serde::{Deserialize, Serialize};

use super::knob::QdiscKnob;
use super::layout::OUR_HANDLE;
use super::spec::Qdisc;
use super::step::SET_QDISCS;
use super::{MECHANISM, probe};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext};
use crate::mechanism::shared::nic::{NicSelector, Precedence, SELECTION_REPLAY};
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::shared::traits::AWAITS_A_DEVICE;
use crate::mechanism::{DesiredValue, HostState, Mechanism, Resolved, Rule, Setting, Tunable};
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Library;

static QDISC_REPLAY: Library =
    Library { source: include_str!("replay.sh"), needs: &[&SELECTION_REPLAY, &SET_QDISCS, &probe::FILTERS] };

/// A qdisc for each queue of every NIC that the selector matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct QdiscRule {
    pub selector: NicSelector,
    /// As a `Qdisc` prints, which is the same for every spelling.
    pub qdisc: String,
}

impl Rule for QdiscRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        Demand {
            subject: "link qdisc".into(),
            devices: DeviceFilter::Nics(&self.selector),
            value: DemandedValue::exactly(ValueSyntax::Text, &self.qdisc),
        }
    }

    fn wanted(&self) -> String {
        self.qdisc.clone()
    }

    fn queries(&self, snapshot: &Snapshot) -> Vec<Query> {
        probe::queries(&self.selector, snapshot)
    }

    fn expand(&self, _: &ExpansionContext) -> Expansion {
        Expansion::Unchanged
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        if Qdisc::parse(&self.qdisc).is_none() {
            return Err(ReasonCode::InvalidValue.because("this release of kerntune does not know the qdisc"));
        }
        let wanted = DesiredValue::Exactly(self.wanted());
        let nics = self.selector.select(host)?;
        Ok(nics.into_iter().map(|nic| QdiscKnob { name: nic.name.clone() }.assess(&wanted, host)).collect())
    }

    fn awaits_devices(&self) -> Option<String> {
        (!self.selector.has_fixed_names()).then(|| AWAITS_A_DEVICE.into())
    }
}

pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    let (mut selectors, mut qdiscs) = (vec![], vec![]);
    for owned in owned {
        if let Setting::Qdisc(rule) = owned.setting
            && let Some(qdisc) = Qdisc::parse(&rule.qdisc)
        {
            files.name_subject(owned, "qdisc");
            selectors.push(&rule.selector);
            qdiscs.push(qdisc.tc_arguments());
        }
    }
    for (selection, qdisc) in Precedence::new("qdisc").selections(&selectors, files).into_iter().zip(qdiscs) {
        files.replay("net", selection);
        files.replay("net", [QDISC_REPLAY.call("kt_set_selected_qdiscs", [OUR_HANDLE, &qdisc])]);
    }
}
