//! The step that loads a module with its parameters.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::secret;
use crate::mechanism::shared::knob::Pair;
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{Change, HostState, KernelAction, Knob, LiveStep, Setting};
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::{Call, Library};
use crate::script::step::FILES;

static STEP: Library = Library { source: include_str!("step.sh"), needs: &[&FILES] };

/// As `kt_loaded` in step.sh.
const RECORDS: &str = "/run/kerntune/loaded";

/// Loads a module, and those that it needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadModule {
    module: String,
    /// The modules that this adds, in the order of loading.
    brings: Vec<String>,
    /// Each is a module and one `parameter=value`.
    options: Vec<Pair>,
}

impl KernelAction for LoadModule {
    fn command(&self) -> Call {
        let has_secret = self.options.iter().any(|(_, option)| secret::holds_secret(option));
        let head =
            [self.module.clone(), self.brings.join(" "), if has_secret { "077" } else { "022" }.into()];
        STEP.call(
            "kt_load_module",
            head.into_iter().chain(self.options.iter().cloned().flat_map(<[_; 2]>::from)),
        )
    }

    fn undo(&self) -> Option<Call> {
        Some(STEP.call("kt_unload_modules", self.brings.iter().rev()))
    }

    /// A driver may probe its devices while it loads, and udev is waited for.
    fn time_limit(&self, _: &HostState) -> Duration {
        Duration::from_secs(60)
    }
}

pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |Scheduled { change, .. }: &Scheduled| {
        let Knob::Module(knob) = &change.knob else { return None };
        let brings = change.from.parts.iter().map(|(module, _)| module.clone()).collect();
        let step = LoadModule { module: knob.0.clone(), brings, options: change.to.parts.clone() };
        Some(LiveStep::LoadModule(step))
    };
    scheduled.iter().filter_map(step).collect()
}

/// Adds to each change that loads modules the parameters that `settings` give them.
pub fn give_parameters(changes: &mut [Change], settings: &[&Setting]) {
    for change in changes.iter_mut().filter(|change| matches!(change.knob, Knob::Module(_))) {
        let option = |setting: &Setting| match setting {
            Setting::Module(rule) if change.from.parts.iter().any(|(module, _)| *module == rule.module) => {
                Some((rule.module.clone(), rule.assignment()))
            }
            _ => None,
        };
        change.to.parts = settings.iter().copied().filter_map(option).collect();
    }
}

/// What `was_loaded_with` reads.
pub fn options_query(module: &str) -> Query {
    Query::Read(format!("{RECORDS}/{module}"))
}

/// Whether kerntune loaded the module in this boot, and gave it this `parameter=value`.
pub fn was_loaded_with(module: &str, assignment: &str, snapshot: &Snapshot) -> bool {
    snapshot.value(&format!("{RECORDS}/{module}")).is_some_and(|text| text.lines().any(|it| it == assignment))
}
