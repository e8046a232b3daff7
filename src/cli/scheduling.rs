//! The last step of planning a fleet: the playbooks' errors, or else the waves.

use super::show;
use super::site::Site;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::engine::Machine;
use crate::engine::planning::Planned;
use crate::plan::waves::schedule;
use crate::playbook::desired::Rollout;
use crate::playbook::variable;
use crate::report::plan::WaveReport;

/// Reports the playbook's errors from all hosts, before any is changed. If there is none, schedules the hosts
/// in waves.
pub fn check(
    site: &Site,
    machines: &[Machine],
    planned: &mut [Planned],
    rollout: &Rollout,
) -> Result<Vec<WaveReport>, Diagnostics> {
    let mut hosts_by_problem = std::collections::BTreeMap::<Diagnostic, Vec<&str>>::new();
    let (mut candidates, mut names) = (vec![], vec![]);
    for (host, machine) in planned.iter_mut().zip(machines) {
        if let Some(candidate) = &mut host.candidate {
            for (name, _) in &rollout.per {
                let place = variable(name, &machine.host, &site.shared).map(|place| place.map(|it| it.text));
                let place = place.map_err(|error| host.diagnostics.push(*error.diagnostic));
                if place == Ok(None) {
                    let message = format!(
                        "`per` names {name}, which is not set; hosts without it count as sharing one value"
                    );
                    host.diagnostics.push(Diagnostic::warning(message));
                }
                candidate.places.push(place.unwrap_or_default());
            }
            candidates.push(candidate.clone());
            names.push(&machine.host.name);
        }
        for problem in std::mem::take(&mut host.diagnostics.0) {
            hosts_by_problem.entry(problem).or_default().push(&machine.host.name);
        }
    }
    let on_hosts = |(mut problem, hosts): (Diagnostic, Vec<&str>)| {
        problem.message += &format!(" (on {})", crate::report::names::compress(hosts, 4));
        problem
    };
    let problems = Diagnostics(hosts_by_problem.into_iter().map(on_hosts).collect());
    if problems.has_errors() {
        return Err(problems);
    }
    show(&problems);
    let waves = schedule(&candidates, rollout, machines.len(), &Default::default()).into_iter();
    Ok(waves
        .map(|wave| WaveReport {
            stage: wave.stage,
            hosts: wave.hosts.iter().map(|&at| names[at].clone()).collect(),
        })
        .collect())
}
