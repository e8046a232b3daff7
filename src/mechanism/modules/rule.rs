//! The rule that has a module loaded, or kept out.

use serde::{Deserialize, Serialize};

use super::knob::ModuleKnob;
use super::{LOADED, Loading, MECHANISM, NOT_LOADED, blacklists, probe};
use crate::base::refusal::Refusal;
use crate::boot::{Edit, Fallback};
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext, ParameterProof, Substitute};
use crate::mechanism::shared::persist::{BootFiles, MODPROBE_FILE, OwnedRule};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{DesiredValue, HostState, Mechanism, Resolved, Rule, Setting, Tunable};
use crate::script::probe::{Query, Snapshot};

/// An item of `modules_load` or `modules_blacklist`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LoadRule {
    /// With `_` for `-`.
    pub module: String,
    pub loading: Loading,
}

impl Rule for LoadRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        let value = DemandedValue::exactly(ValueSyntax::Words, &self.wanted());
        Demand { subject: format!("module {}", self.module), devices: DeviceFilter::NONE, value }
    }

    fn wanted(&self) -> String {
        if self.loading == Loading::Load { LOADED } else { NOT_LOADED }.into()
    }

    fn queries(&self, snapshot: &Snapshot) -> Vec<Query> {
        let mut queries = probe::queries(&self.module);
        if self.loading != Loading::Load {
            queries.extend(probe::blacklist_queries(&self.module));
            queries.extend(self.boot_parameter().queries(snapshot));
        }
        queries
    }

    /// kerntune's modprobe.d file is kept out of the initramfs, so a blacklist goes on the command line.
    fn expand(&self, context: &ExpansionContext) -> Expansion {
        let host = context.host;
        if self.loading != Loading::Blacklist || host.boot().is_err() {
            return Expansion::Unchanged;
        }
        let (resolved, parameter) = (self.assess(host), Setting::Boot(self.boot_parameter()));
        let mut lines = blacklists::blacklisted(host.snapshot).unwrap_or_default().into_iter();
        // For a module that is not loaded, it is not worth a line that could not be tried.
        let has_no_trial =
            host.boot().is_ok_and(|boot| matches!(boot.unattended_fallback(), Fallback::None(_)));
        let is_needless = resolved.live_is_right
            && !context.owned.contains(&&parameter)
            && (has_no_trial || lines.any(|(module, file)| module == self.module && file != MODPROBE_FILE));
        if is_needless || resolved.refusal.is_some() {
            return Expansion::Unchanged;
        }
        Expansion::Into(vec![
            Substitute::new(Setting::Load(Self { loading: Loading::BlacklistOnCmdline, ..self.clone() })),
            Substitute {
                label: Some(format!("{}, at boot", self.module)),
                proof: ParameterProof::Knob(Box::new(resolved)),
                ..Substitute::new(parameter)
            },
        ])
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        Ok(vec![self.assess(host)])
    }

    fn awaits_devices(&self) -> Option<String> {
        None
    }
}

impl LoadRule {
    fn assess(&self, host: &HostState) -> Resolved {
        ModuleKnob(self.module.clone()).assess(&DesiredValue::Exactly(self.wanted()), host)
    }

    fn boot_parameter(&self) -> Edit {
        Edit::Present(format!("{}={}", blacklists::BY_MODPROBE, self.module))
    }
}

pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    for owned in owned {
        match owned.setting {
            Setting::Load(LoadRule { module, loading: Loading::Load }) => {
                files.modules.insert(module.clone())
            }
            Setting::Load(LoadRule { module, loading: Loading::Blacklist }) => {
                files.module_options.insert(format!("blacklist {module}"))
            }
            _ => continue,
        };
    }
}

/// The modules that the run is yet to load, with those that they need.
pub fn about_to_load(host: &HostState) -> Vec<String> {
    let brought = |setting: &Setting| match setting {
        Setting::Load(LoadRule { module, loading: Loading::Load }) => {
            probe::brought_by(module, host.snapshot)
        }
        _ => vec![],
    };
    host.groundwork().iter().flat_map(brought).collect()
}

/// Whether the run loads this module, which is not loaded yet.
pub fn will_load(module: &str, context: &ExpansionContext) -> bool {
    about_to_load(context.host).contains(&module.replace('-', "_"))
}
