//! The rule that stops and masks a daemon.

use serde::{Deserialize, Serialize};

use super::MECHANISM;
use super::knob::{DaemonKnob, STOPPED};
use crate::base::refusal::Refusal;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{DesiredValue, HostState, Mechanism, Resolved, Rule, Tunable};
use crate::script::probe::{Query, Snapshot};
use crate::script::step::Daemon;

/// An item of `take_over`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TakeOverRule(pub Daemon);

impl Rule for TakeOverRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        let value = DemandedValue::exactly(ValueSyntax::Words, STOPPED);
        Demand { subject: format!("daemon {}", self.0.name()), devices: DeviceFilter::NONE, value }
    }

    fn wanted(&self) -> String {
        STOPPED.into()
    }

    /// TuneD may have parameters on the command line.
    fn queries(&self, _: &Snapshot) -> Vec<Query> {
        let boot = if self.0 == Daemon::Tuned { HostState::boot_queries() } else { vec![] };
        [DaemonKnob(self.0).queries(), boot].concat()
    }

    fn expand(&self, context: &ExpansionContext) -> Expansion {
        let live = DaemonKnob(self.0).read(context.host).value();
        match live.filter(|live| live.text == STOPPED && !context.host.runs_systemd()) {
            Some(_) => {
                Expansion::Met { note: "It does not run, and there is no systemd to mask it in.".into() }
            }
            None => Expansion::Unchanged,
        }
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        Ok(vec![DaemonKnob(self.0).assess(&DesiredValue::Exactly(self.wanted()), host)])
    }

    fn awaits_devices(&self) -> Option<String> {
        None
    }
}
