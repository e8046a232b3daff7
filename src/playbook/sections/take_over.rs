//! `take_over`: the daemons whose work the playbook does.

use schemars::json_schema;

use super::shape::{List, Shape, TEMPLATE, Text, schema, section};
use super::{Lowering, Section};
use crate::base::diagnostic::Origin;
use crate::base::yaml::Node;
use crate::mechanism::Setting;
use crate::mechanism::daemon::TakeOverRule;
use crate::script::step::Daemon;

section! {
    /// Daemons to stop and mask, because the playbook does their work: `tuned`, `irqbalance`. A rollback starts
    /// them again.
    pub struct TakeOver(List<DaemonName>);
}

struct DaemonName(Daemon, Origin);

schema!(DaemonName, |_| json_schema!({
    "type": ["string"],
    "pattern": format!("^(?:{})$|{TEMPLATE}", Daemon::ALL.map(Daemon::name).join("|")),
    "examples": Daemon::ALL.map(Daemon::name),
    "errorMessage": "expected `tuned` or `irqbalance`",
}));

impl Shape for DaemonName {
    fn read(node: &Node) -> Option<Self> {
        let Text { text, origin } = Text::read(node)?;
        Some(Self(Daemon::ALL.into_iter().find(|daemon| daemon.name() == text)?, origin))
    }
}

impl Section for TakeOver {
    fn lower(self, lowering: &mut Lowering) {
        for DaemonName(daemon, origin) in self.0.0 {
            lowering.require(daemon.name(), &origin, Setting::TakeOver(TakeOverRule(daemon)));
        }
    }
}
