//! `isolation`, and the `cpus` of other sections that refer to it.

use serde_json::json;

use super::shape::{Count, Switch, Text, mapping};
use super::{Lowering, Section};
use crate::base::cpu_set::CpuSet;
use crate::base::diagnostic::Diagnostic;
use crate::mechanism::Setting;
use crate::mechanism::isolation::{CpuScope, IsolationRule, OnCpusRule, PartitionBy, Unbalanced};

mapping! {
    /// Keeps the tick, RCU callbacks, interrupts, workqueues and services off some CPUs. Give one of `cpus`,
    /// `housekeeping` and `housekeeping_cores_per_node`.
    #[schemars(transform = super::selectors::not_empty, transform = needs_cpus)]
    pub struct Isolation {
        /// The CPUs to isolate, like `2-7,10-15`. They must be whole cores, and not CPU 0.
        cpus: Text,
        /// The CPUs that do all other work. The rest are isolated.
        housekeeping: Text,
        /// How many cores of each NUMA node do all other work: its first. The rest are isolated.
        housekeeping_cores_per_node: Count,
        /// `true`, or a list of some isolated CPUs. The scheduler then moves no thread between them, so each thread
        /// there must be pinned to one.
        no_load_balancing: Text,
    }
}

fn needs_cpus(schema: &mut schemars::Schema) {
    let forms =
        ["cpus", "housekeeping", "housekeeping_cores_per_node"].map(|key| json!({ "required": [key] }));
    schema.insert("dependencies".into(), json!({ "no_load_balancing": { "anyOf": forms } }));
}

impl Section for Isolation {
    fn lower(self, lowering: &mut Lowering) {
        let list = |text: Option<Text>, form: fn(String) -> PartitionBy| {
            text.map(|text| (cpu_list(&text).map(form), text.origin))
        };
        let per_node = self.housekeeping_cores_per_node.map(|Count(count, origin)| {
            let error = || Diagnostic::error("each node needs a core for housekeeping").at(&origin);
            ((count > 0).then_some(PartitionBy::CoresPerNode(count)).ok_or_else(error), origin)
        });
        let forms = [
            list(self.cpus, PartitionBy::Isolated),
            list(self.housekeeping, PartitionBy::Housekeeping),
            per_node,
        ];
        let mut forms = forms.into_iter().flatten();
        let Some((by, origin)) = forms.next() else { return };
        if let Some((_, second)) = forms.next() {
            let error = Diagnostic::error(
                "give only one of `cpus`, `housekeeping` and `housekeeping_cores_per_node`",
            );
            return lowering
                .diagnostics
                .push(error.at(&second).also(&origin, "this one gives the CPUs already"));
        }
        let unbalanced = self.no_load_balancing.map_or(Ok(Unbalanced::None), |text| unbalanced(&text));
        if let (Some(by), Some(unbalanced)) = (lowering.check(by), lowering.check(unbalanced)) {
            lowering.require("cpus", &origin, Setting::Isolation(IsolationRule { by, unbalanced }));
        }
    }
}

/// `1` is a CPU here, and not a switch.
fn unbalanced(written: &Text) -> Result<Unbalanced, Diagnostic> {
    match Switch::parse(&written.text).filter(|_| !written.text.starts_with(char::is_numeric)) {
        Some(Switch(on)) => Ok(if on { Unbalanced::All } else { Unbalanced::None }),
        None => cpu_list(written).map(Unbalanced::Only),
    }
}

fn cpu_list(written: &Text) -> Result<String, Diagnostic> {
    let cpus = CpuSet::from_typed_list(written.line()?).filter(|cpus| !cpus.0.is_empty());
    cpus.map(|cpus| cpus.to_string()).ok_or_else(|| {
        written
            .error(format!("`{}` is not a list of CPUs", written.text))
            .help("write numbers and ranges like `2-5,8`; not a mask")
    })
}

/// Runs `lower`, and limits the settings that it adds to `cpus`.
pub(super) fn on_cpus(cpus: Option<Text>, lowering: &mut Lowering, lower: impl FnOnce(&mut Lowering)) {
    let start = lowering.requirements.len();
    lower(lowering);
    let Some(written) = cpus else { return };
    let scope = match written.text.as_str() {
        "isolated" => Ok(CpuScope::Isolated),
        "housekeeping" => Ok(CpuScope::Housekeeping),
        _ => cpu_list(&written).map(CpuScope::Listed).map_err(|error| {
            error.help("write `isolated`, `housekeeping`, or numbers and ranges like `2-5,8`")
        }),
    };
    let scope = lowering.check(scope);
    for mut requirement in lowering.requirements.split_off(start) {
        match (requirement.setting, &scope) {
            (Setting::File(rule), Some(cpus)) if OnCpusRule::takes(&rule) => {
                requirement.label += &format!(" on {}", written.text);
                requirement.setting = Setting::OnCpus(OnCpusRule { cpus: cpus.clone(), rule });
                lowering.requirements.push(requirement);
            }
            (_, Some(_)) => lowering.diagnostics.push(
                Diagnostic::error(format!(
                    "`{}` is for the whole host, so `cpus` cannot limit it",
                    requirement.label
                ))
                .at(&requirement.origin)
                .help("move it to a tuning without `cpus`"),
            ),
            (_, None) => {}
        }
    }
}
