//! The `isolation` statement, and the settings that it stands for on a host.

use serde::{Deserialize, Serialize};

use super::MECHANISM;
use super::housekeeping::HousekeepingRule;
use super::knob::HousekeepingKnob;
use super::partition::{self, Partition, PartitionBy};
use crate::base::cpu_set::CpuSet;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::boot::Edit;
use crate::mechanism::kconfig::Kernel;
use crate::mechanism::kernel_file::FileRule;
use crate::mechanism::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext, Substitute};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{DesiredValue, HostState, Mechanism, Resolved, Rule, Running, Setting};
use crate::script::probe::{Query, Snapshot};

/// The first mask limits every unbound workqueue. The others are of those that show one of their own.
pub const WORKQUEUES: [(&str, &str); 2] = [
    ("workqueues", "/sys/devices/virtual/workqueue/cpumask"),
    ("named workqueues", "/sys/devices/virtual/workqueue/*/cpumask"),
];
const SMT: &str = "/sys/devices/system/cpu/smt/control";

/// The isolated CPUs that the scheduler moves no thread to or from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unbalanced {
    None,
    All,
    Only(String),
}

/// A playbook's `isolation`. Only the settings that it expands into are owned on a host.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct IsolationRule {
    pub by: PartitionBy,
    pub unbalanced: Unbalanced,
}

impl Rule for IsolationRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        let value = DemandedValue::exactly(ValueSyntax::Words, &self.wanted().replace(' ', "_"));
        Demand { subject: "isolation".into(), devices: DeviceFilter::NONE, value }
    }

    fn wanted(&self) -> String {
        let split = match &self.by {
            PartitionBy::Isolated(list) => list.clone(),
            PartitionBy::Housekeeping(list) => format!("all but {list}"),
            PartitionBy::CoresPerNode(count) => format!("all but {count} of each node's cores"),
        };
        match &self.unbalanced {
            Unbalanced::None => split,
            Unbalanced::All => format!("{split}, unbalanced"),
            Unbalanced::Only(list) => format!("{split}, {list} unbalanced"),
        }
    }

    /// No setting's queries depend on its CPUs, so any will do for them.
    fn queries(&self, snapshot: &Snapshot) -> Vec<Query> {
        let any = Partition { isolated: CpuSet([1].into()), housekeeping: CpuSet([0].into()) };
        let settings = self
            .settings(&any, &Booting { keeps_ticking: true, has_systemd: true, has_managed_irq: true })
            .into_iter();
        settings.flat_map(|(_, setting)| setting.queries(snapshot)).chain(partition::queries()).collect()
    }

    fn expand(&self, context: &ExpansionContext) -> Expansion {
        let partition = match self.partition(context) {
            Ok(partition) => partition,
            Err(refusal) => {
                let running = if refusal.code.is_unread() { Running::Unreadable } else { Running::Lacking };
                return Expansion::Refused { refusal, live: None, running };
            }
        };
        let host = context.host;
        let keeps_ticking = host.next_cmdline().is_ok_and(|next| next.cmdline.last("nohz") == Some("off"))
            || context.owned.contains(&&boot("nohz=on".into()));
        let substitute = |(label, setting): (&str, _)| Substitute {
            label: Some(label.into()),
            ..Substitute::new(setting)
        };
        let has_managed_irq = !Kernel::of(host.next_facts()).is_before((5, 6));
        let booting = Booting { keeps_ticking, has_systemd: host.runs_systemd(), has_managed_irq };
        let settings = self.settings(&partition, &booting);
        Expansion::Into(settings.into_iter().map(substitute).collect())
    }

    fn resolve(&self, _: &HostState) -> Result<Vec<Resolved>, Refusal> {
        Ok(vec![])
    }

    fn awaits_devices(&self) -> Option<String> {
        None
    }
}

/// What decides which parameters a host's next boot needs, and takes.
struct Booting {
    keeps_ticking: bool,
    has_systemd: bool,
    /// An older kernel drops the whole of an `isolcpus` that has this flag.
    has_managed_irq: bool,
}

fn boot(token: String) -> Setting {
    Setting::Boot(Edit::Present(token))
}

impl IsolationRule {
    pub fn partition(&self, context: &ExpansionContext) -> Result<Partition, Refusal> {
        let turns_smt_off = |setting: &&Setting| match setting {
            Setting::File(rule) => rule.pattern == SMT && rule.value.to_string().ends_with("off"),
            Setting::Boot(edit @ Edit::Present(_)) => edit.key() == "nosmt",
            _ => false,
        };
        let partition = self.by.on(context.host.snapshot, context.requested.iter().any(turns_smt_off))?;
        match &self.unbalanced {
            Unbalanced::Only(list)
                if !CpuSet::from_list(list).unwrap_or_default().0.is_subset(&partition.isolated.0) =>
            {
                let why = format!(
                    "`no_load_balancing` names CPUs that are not among the isolated {}",
                    partition.isolated
                );
                Err(ReasonCode::Conflict.because(why))
            }
            _ => Ok(partition),
        }
    }

    /// `isolcpus` has one list for all of its flags, and any flag replaces the default one, `domain`.
    /// kernel/sched/isolation.c
    fn settings(&self, partition: &Partition, booting: &Booting) -> Vec<(&'static str, Setting)> {
        let Partition { isolated, housekeeping } = partition;
        let managed = if booting.has_managed_irq { "managed_irq," } else { "" };
        let isolcpus = match &self.unbalanced {
            Unbalanced::None => booting.has_managed_irq.then(|| format!("{managed}{isolated}")),
            Unbalanced::All => Some(format!("{managed}domain,{isolated}")),
            Unbalanced::Only(list) => Some(format!("{managed}domain,{list}")),
        };
        let parameters = [
            booting.keeps_ticking.then(|| ("nohz", "on".into())),
            Some(("nohz_full", isolated.to_string())),
            Some(("rcu_nocbs", isolated.to_string())),
            isolcpus.map(|value| ("isolcpus", value)),
            Some(("irqaffinity", housekeeping.to_string())),
            booting.has_systemd.then(|| ("systemd.cpu_affinity", housekeeping.to_string())),
        ];
        let parameters =
            parameters.into_iter().flatten().map(|(key, value)| (key, boot(format!("{key}={value}"))));
        let masks = WORKQUEUES.map(|(label, pattern)| {
            let value = DesiredValue::Exactly(housekeeping.mask());
            (
                label,
                Setting::File(FileRule { pattern: pattern.into(), guards: vec![], value, must_match: false }),
            )
        });
        let work = HousekeepingKnob::ALL.map(|work| {
            (work.name(), Setting::Housekeeping(HousekeepingRule { work, cpus: housekeeping.to_string() }))
        });
        parameters.chain(masks).chain(work).collect()
    }
}
