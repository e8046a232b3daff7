//! Rules that turn into other settings on a host, as a kernel build option turns into a boot parameter.

use super::host::HostState;
use super::knob::{Impact, Resolved, Running};
use crate::base::refusal::Refusal;
use crate::mechanism::Setting;

/// What a rule may look at to choose its expansion.
pub struct ExpansionContext<'c, 's> {
    pub host: &'c HostState<'s>,
    /// All that the playbook asks of the host.
    pub requested: &'c [&'c Setting],
    /// All that playbooks own on the host.
    pub owned: &'c [&'c Setting],
}

/// What a rule comes to on one host.
pub enum Expansion {
    /// The rule is planned as it is.
    Unchanged,
    /// These settings are planned in its place.
    Into(Vec<Substitute>),
    /// Its knobs appear once an earlier stage of the same run has loaded a module or made a device. It is planned as
    /// a change of this cost, and read and checked then. The note says what it waits for.
    Later { note: String, impact: Impact },
    /// The host meets the rule with no setting at all. The note says how.
    Met { note: String },
    /// The kernel that boots next meets the rule with no setting, and the running one does not.
    MetAtNextBoot { note: String, live: Option<String>, running: Running },
    /// No setting can meet the rule. `live` is the host's value, where that is known.
    Refused { refusal: Refusal, live: Option<String>, running: Running },
}

/// A setting that stands in for a rule.
pub struct Substitute {
    pub setting: Setting,
    /// Its name in the plan, if that is not the rule's own.
    pub label: Option<String>,
    pub note: Option<String>,
    /// For a boot parameter, how to tell whether it is in effect.
    pub proof: ParameterProof,
}

impl Substitute {
    pub fn new(setting: Setting) -> Self {
        Self { setting, label: None, note: None, proof: ParameterProof::default() }
    }
}

/// What shows that the running kernel behaves as a boot parameter would make it.
#[derive(Clone)]
pub enum ParameterProof {
    /// The parameter is on the running command line. If it is not, the kernel's build gives this result.
    Cmdline { without_it: Running },
    /// A knob shows the value in effect, as for a module's parameter.
    Knob(Box<Resolved>),
}

impl Default for ParameterProof {
    fn default() -> Self {
        Self::Cmdline { without_it: Running::Wrong }
    }
}
