//! The rule for a count of virtual functions, and its calls in the replay script.

use serde::{Deserialize, Serialize};

use super::MECHANISM;
use super::knob::{self, FILE, VfsKnob};
use crate::base::refusal::Refusal;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext};
use crate::mechanism::shared::nic::{NicSelector, SELECTION_REPLAY};
use crate::mechanism::shared::pci_devices::{CHANGE_DEVICES, PciDevices, departures};
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::mechanism::shared::spelling::counts_vfs;
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::shared::traits::AWAITS_A_DEVICE;
use crate::mechanism::{DesiredValue, HostState, Knob, Mechanism, Resolved, Rule, Running, Setting, Tunable};
use crate::script::probe::{Query, Reading, Snapshot};
use crate::script::shell::Library;

static REPLAY_VFS: Library =
    Library { source: include_str!("replay.sh"), needs: &[&SELECTION_REPLAY, &CHANGE_DEVICES] };

/// A count for the device of every interface that the selector matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct VfsRule {
    pub selector: NicSelector,
    pub count: u32,
}

impl Rule for VfsRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        let value = DemandedValue::exactly(ValueSyntax::Numbers, &self.wanted());
        Demand { subject: format!("link {FILE}"), devices: DeviceFilter::Nics(&self.selector), value }
    }

    fn wanted(&self) -> String {
        self.count.to_string()
    }

    fn queries(&self, _: &Snapshot) -> Vec<Query> {
        [self.selector.queries(), knob::queries("*")].concat()
    }

    fn expand(&self, context: &ExpansionContext) -> Expansion {
        let all = PciDevices::of(context.host).unwrap_or_default();
        for resolved in self.resolve(context.host).unwrap_or_default() {
            let Knob::Vfs(knob) = &resolved.knob else { continue };
            let leaving = knob.leaving_vfs(&resolved.target, &all);
            if let Some(refusal) =
                departures::refusal_of_named(leaving.iter().flat_map(|vf| &vf.nics), context)
            {
                let live = resolved.live_text().map(Into::into);
                return Expansion::Refused { refusal, live, running: Running::Wrong };
            }
        }
        Expansion::Unchanged
    }

    /// Many virtual functions have their parent's driver, and a name that starts with its name. They are passed over.
    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        let (wanted, all) = (DesiredValue::Exactly(self.wanted()), PciDevices::of(host)?);
        let mut nics = self.selector.select(host)?;
        nics.retain(|nic| {
            let device = nic.pci_address.as_ref().and_then(|address| all.devices.get(address));
            self.selector.has_fixed_names() || !device.is_some_and(|device| device.is_virtual)
        });
        let knobs = nics.into_iter().map(|nic| VfsKnob { name: nic.name.clone() });
        let has_none_anyway = |knob: &VfsKnob| self.count == 0 && knob.read(host) == Reading::Unset;
        let is_kept = |knob: &VfsKnob| self.selector.has_fixed_names() || !has_none_anyway(knob);
        Ok(knobs.filter(is_kept).map(|knob| knob.assess(&wanted, host)).collect())
    }

    fn awaits_devices(&self) -> Option<String> {
        (!self.selector.has_fixed_names()).then(|| AWAITS_A_DEVICE.into())
    }
}

/// The last rule for a device wins, so the calls go backwards and each device is set once.
pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    let mut calls = vec![];
    for owned in owned.iter().rev() {
        match owned.setting {
            Setting::Vfs(rule) => {
                let count = REPLAY_VFS.call("kt_give_selected_vfs", [rule.wanted()]);
                calls.extend(
                    rule.selector.replay_calls([].iter()).into_iter().chain([count]).map(|it| ("net", it)),
                );
            }
            Setting::File(rule) if counts_vfs(&rule.pattern) => {
                let first = |bounds: &[i64]| bounds.first().map(i64::to_string).unwrap_or_default();
                let [least, most] = match &rule.value {
                    DesiredValue::Between { at_least, at_most } => [first(at_least), first(at_most)],
                    exact => [exact.to_string(), exact.to_string()],
                };
                let subsystem = if rule.pattern.contains("/net/") { "net" } else { "pci" };
                calls.push((
                    subsystem,
                    REPLAY_VFS.call("kt_give_vfs_by_file", [rule.pattern.clone(), least, most]),
                ));
            }
            _ => continue,
        }
        files.name_subject(owned, FILE);
    }
    let begin = calls.first().map(|&(subsystem, _)| (subsystem, REPLAY_VFS.call_bare("kt_begin_vfs")));
    begin.into_iter().chain(calls).for_each(|(subsystem, call)| files.replay(subsystem, [call]));
}
