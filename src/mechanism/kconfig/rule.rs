//! The rule for a kernel build option. It is never applied itself: it expands to its equivalents on each host.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::choice::is_implied;
use super::{Kernel, MECHANISM, Route, boot_edits, possible_equivalents, route};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::sharing::RecentResults;
use crate::mechanism::kernel_file::sysctl_key;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext, ParameterProof, Substitute};
use crate::mechanism::shared::observation::{
    Area, Observation, Observations, Observed, Observer, Place, SettingKey,
};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{HostState, Mechanism, Resolved, Rule, Running, Setting};
use crate::script::probe::{Query, Snapshot};

/// A value for one option of the kernel's build.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KconfigRule {
    /// Without the `CONFIG_` prefix.
    pub option: String,
    /// As in a .config, without quotes, and with `n` for "is not set".
    pub value: String,
}

impl Rule for KconfigRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        let value = DemandedValue::exactly(ValueSyntax::Text, &self.value);
        Demand { subject: format!("CONFIG_{}", self.option), devices: DeviceFilter::NONE, value }
    }

    fn wanted(&self) -> String {
        self.value.clone()
    }

    fn queries(&self, snapshot: &Snapshot) -> Vec<Query> {
        let equivalents = possible_equivalents(&self.option, &self.value);
        equivalents
            .iter()
            .flat_map(|setting| setting.queries(snapshot))
            .chain(HostState::boot_queries())
            .collect()
    }

    fn expand(&self, context: &ExpansionContext) -> Expansion {
        let (Self { option, value }, host) = (self, context.host);
        let requested = context.requested.iter().filter_map(|setting| match setting {
            Setting::Kconfig(rule) => Some((rule.option.as_str(), rule.value.as_str())),
            _ => None,
        });
        // Choosing one member of a Kconfig choice already turns its siblings off.
        if is_implied(option, value, requested) {
            return Expansion::Into(vec![]);
        }
        let cmdlines = [host.running_cmdline().ok(), host.next_cmdline().ok().map(|next| &next.cmdline)];
        let settings =
            match route(option, value, host.next_facts(), &Vec::from_iter(cmdlines.into_iter().flatten())) {
                Route::Equivalent(settings) if !settings.is_empty() => settings,
                Route::Built | Route::Equivalent(_) => {
                    let mut settings = possible_equivalents(option, value);
                    settings.retain(|setting| is_overridden_at_run_time(setting, context));
                    settings
                }
                Route::Rebuild(why) => return self.refuse(&why, host),
            };
        if settings.is_empty() {
            return match host.other_next_kernel().filter(|_| self.running(host) != Running::Right) {
                None => Expansion::Met { note: "Met by the running kernel.".into() },
                Some(release) => Expansion::MetAtNextBoot {
                    note: format!("Met by the next kernel ({release})."),
                    live: self.built_with(host),
                    running: self.running(host),
                },
            };
        }
        Expansion::Into(settings.into_iter().map(|setting| self.substitute(setting, host)).collect())
    }

    fn resolve(&self, _: &HostState) -> Result<Vec<Resolved>, Refusal> {
        Ok(vec![])
    }

    fn awaits_devices(&self) -> Option<String> {
        None
    }
}

impl KconfigRule {
    fn refuse(&self, why: &str, host: &HostState) -> Expansion {
        let refusal = match host.next_facts().kconfig {
            None => ReasonCode::Unreadable.because(why),
            Some(_) => ReasonCode::NeedsRebuild
                .because(format!("it needs a rebuild: {why}. `kerntune kconfig` writes the build input")),
        };
        Expansion::Refused { refusal, live: self.built_with(host), running: self.running(host) }
    }

    fn built_with(&self, host: &HostState) -> Option<String> {
        Kernel::of(host.facts()).value(&self.option).map(Into::into)
    }

    /// Whether the running kernel behaves as wanted, by its build and its command line.
    fn running(&self, host: &HostState) -> Running {
        let line = host.running_cmdline().ok();
        match route(&self.option, &self.value, host.facts(), line.as_slice()) {
            Route::Built => Running::Right,
            Route::Equivalent(settings) => {
                Running::of(boot_edits(&settings).all(|edit| line.is_some_and(|line| edit.holds_in(line))))
            }
            Route::Rebuild(_) if host.facts().kconfig.is_none() => Running::Unreadable,
            Route::Rebuild(_) => Running::Wrong,
        }
    }

    fn substitute(&self, setting: Setting, host: &HostState) -> Substitute {
        let label = match &setting {
            Setting::Boot(edit) => Some(edit.key()),
            Setting::Sysctl(rule) => Some(sysctl_key(&rule.path)),
            Setting::File(rule) => Some(rule.pattern.clone()),
            _ => None,
        };
        let note = Some(format!("The equivalent of CONFIG_{}={}.", self.option, self.value));
        let proof = ParameterProof::Cmdline {
            without_it: without_parameter(&self.option, &self.value, &setting, host),
        };
        Substitute { setting, label, note, proof }
    }
}

/// Whether the running kernel behaves as wanted without the equivalent. It may: an equivalent is also asked for when
/// only the next boot needs it, or when the kernel's config is unknown.
fn without_parameter(option: &str, value: &str, equivalent: &Setting, host: &HostState) -> Running {
    let (Setting::Boot(edit), Ok(running)) = (equivalent, host.running_cmdline()) else {
        return Running::Wrong;
    };
    match route(option, value, host.facts(), &[running]) {
        Route::Built => Running::Right,
        Route::Equivalent(settings) if !settings.contains(equivalent) => Running::Right,
        _ if host.facts().kconfig.is_none() && edit.shown_in(running).is_none() => Running::Unreadable,
        _ => Running::Wrong,
    }
}

/// Whether a file's value, now or at boot, is not the default that the kernel was built with.
fn is_overridden_at_run_time(setting: &Setting, context: &ExpansionContext) -> bool {
    let differs = |resolved: &Resolved| {
        let setters = resolved.knob.boot_setters(setting, None, context.host).unwrap_or_default();
        let setters = setters.after_tuned(&resolved.target, |value| resolved.accepts(value));
        !resolved.live_is_right || setters.winner().is_some_and(|winner| !resolved.accepts(&winner.value))
    };
    context.owned.contains(&setting) || setting.resolve(context.host).unwrap_or_default().iter().any(differs)
}

pub fn observe(observer: &mut Observer) {
    let facts = observer.facts;
    let Some(options) = &facts.kconfig else {
        let why = facts.kconfig_problem.clone().unwrap_or_else(|| "the kernel's config was not found".into());
        return observer.add_unknown(Area::Kconfig, SettingKey::default(), why);
    };
    static OBSERVED: RecentResults<Arc<BTreeMap<String, String>>, Arc<Observations>> = RecentResults::new();
    let entry = |(option, value): (&String, &String)| {
        let state = Observed::Value(value.clone());
        (SettingKey::new("", option), Observation { state, place: Place::Fixed, follows_memory: false })
    };
    let work_out = || {
        let entries = options.iter().filter(|(_, value)| *value != "n").map(entry).collect();
        (options.clone(), Arc::new(Observations { entries, ..Observations::default() }))
    };
    observer.shared_areas.insert(Area::Kconfig, OBSERVED.get(|known| Arc::ptr_eq(known, options), work_out));
}
