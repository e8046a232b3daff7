//! A rule for the files of each CPU, limited to some CPUs.

use serde::{Deserialize, Serialize};

use super::MECHANISM;
use super::partition::{self, ONLINE};
use crate::base::cpu_set::CpuSet;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::kernel_file::{FileRule, replay_file};
use crate::mechanism::shared::conflict::Demand;
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext, Substitute};
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::mechanism::{HostState, Mechanism, Resolved, Rule, Running, Setting};
use crate::script::probe::{Query, Snapshot};

/// The part of a pattern that stands for every CPU.
const EVERY_CPU: &str = "/cpu[0-9]*/";

/// The value of `cpus` under `idle` or `cpu`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CpuScope {
    Isolated,
    Housekeeping,
    /// As a `CpuSet` prints. A host owns only this form.
    Listed(String),
}

/// `rule`, whose pattern has `EVERY_CPU`, on only these CPUs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OnCpusRule {
    pub cpus: CpuScope,
    pub rule: FileRule,
}

impl OnCpusRule {
    /// Whether the rule is one that can be limited.
    pub fn takes(rule: &FileRule) -> bool {
        rule.pattern.contains(EVERY_CPU)
    }

    fn listed(&self) -> CpuSet {
        if let CpuScope::Listed(list) = &self.cpus {
            CpuSet::from_list(list).unwrap_or_default()
        } else {
            CpuSet::default()
        }
    }

    /// The rule once for each ten CPUs, with patterns such as `cpu1[2357]`.
    fn rules(&self) -> Vec<FileRule> {
        let cpus = Vec::from_iter(self.listed().0);
        let rule = |ten: &[u16]| {
            let tens = ten.first().map(|cpu| cpu / 10).filter(|tens| *tens > 0).map(|tens| tens.to_string());
            let units = String::from_iter(ten.iter().map(|cpu| (cpu % 10).to_string()));
            let directory = format!("/cpu{}[{units}]/", tens.unwrap_or_default());
            FileRule { pattern: self.rule.pattern.replace(EVERY_CPU, &directory), ..self.rule.clone() }
        };
        cpus.chunk_by(|a, b| a / 10 == b / 10).map(rule).collect()
    }

    /// The CPUs that the playbook's `isolation` gives a name to.
    fn named(&self, context: &ExpansionContext) -> Result<CpuSet, Refusal> {
        let mut rules = context.requested.iter().rev();
        let isolation =
            rules.find_map(|it| if let Setting::Isolation(rule) = it { Some(rule) } else { None });
        let why = "its `cpus` refer to `isolation`, which the playbook does not give this host";
        let partition = isolation.ok_or_else(|| ReasonCode::InvalidValue.because(why))?.partition(context)?;
        Ok(if self.cpus == CpuScope::Isolated { partition.isolated } else { partition.housekeeping })
    }
}

impl Rule for OnCpusRule {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        let demand = self.rule.demand();
        Demand { subject: format!("{} on {:?}", demand.subject, self.cpus), ..demand }
    }

    fn wanted(&self) -> String {
        self.rule.wanted()
    }

    fn queries(&self, snapshot: &Snapshot) -> Vec<Query> {
        [self.rule.queries(snapshot), partition::queries()].concat()
    }

    fn expand(&self, context: &ExpansionContext) -> Expansion {
        if matches!(self.cpus, CpuScope::Listed(_)) {
            return Expansion::Unchanged;
        }
        match self.named(context) {
            Ok(cpus) => {
                let listed = Self { cpus: CpuScope::Listed(cpus.to_string()), rule: self.rule.clone() };
                Expansion::Into(vec![Substitute::new(Setting::OnCpus(listed))])
            }
            Err(refusal) => Expansion::Refused { refusal, live: None, running: Running::Lacking },
        }
    }

    fn resolve(&self, host: &HostState) -> Result<Vec<Resolved>, Refusal> {
        let cpus = self.listed().0;
        partition::require_present(&cpus, host.snapshot)?;
        let is_listed = |resolved: &Resolved| {
            let path = resolved.knob.to_string();
            let number = path.split('/').find_map(|part| part.strip_prefix("cpu")?.parse().ok());
            number.is_some_and(|cpu| cpus.contains(&cpu))
        };
        let mut resolved = self.rule.resolve(host)?;
        resolved.retain(is_listed);
        let is_any_online = !partition::cpus_in(ONLINE, host.snapshot)?.0.is_disjoint(&cpus);
        if resolved.is_empty() && self.rule.must_match && is_any_online {
            return Err(ReasonCode::Unsupported.because("none of these CPUs has it"));
        }
        Ok(resolved)
    }

    fn awaits_devices(&self) -> Option<String> {
        self.rule.awaits_devices()
    }
}

pub fn persist(owned: &[OwnedRule], files: &mut BootFiles) {
    for owned in owned {
        let Setting::OnCpus(limited) = owned.setting else { continue };
        for rule in limited.rules() {
            files.name_subject(owned, &rule.pattern);
            replay_file(&rule, files);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mechanism::DesiredValue;

    #[test]
    fn the_replay_gets_a_pattern_for_each_ten_cpus() {
        let value = DesiredValue::Exactly("1".into());
        let rule = FileRule { pattern: "/cpu[0-9]*/x".into(), guards: vec![], value, must_match: true };
        let limited = OnCpusRule { cpus: CpuScope::Listed("2-3,9-11,100".into()), rule };
        let patterns = Vec::from_iter(limited.rules().into_iter().map(|rule| rule.pattern));
        assert_eq!(patterns, ["/cpu[239]/x", "/cpu1[01]/x", "/cpu10[0]/x"]);
    }
}
