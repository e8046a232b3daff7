//! The planner: a pure function from a goal and a snapshot to a plan. A run is verified by planning again.

mod boot_params;
mod boot_trial;
mod builder;
mod converge;
mod drain_of_runs;
pub mod drained;
pub mod expect;
mod failed_undo;
mod feature_originals;
mod finish;
mod goal;
mod host_plan;
pub mod host_report;
mod left_behind;
pub mod needs;
pub mod outcome;
mod own_files;
mod pending_refreshes;
pub mod put_back;
pub mod records;
mod refused;
mod release;
mod request;
mod rollback;
pub mod rollback_choice;
mod row;
mod sharing;
mod superseded;
mod take_over;
mod unrestored;
pub mod until_reboot;
mod upgrade;
pub mod waves;

pub use goal::{Goal, Operation, RollbackScope};
pub use host_plan::{Actions, BootPlan, FailedTrial, FallbackLevel, HostPlan, Verdict, boot_steps};
pub use needs::{basics, needs};
pub use row::{Row, RowKind, State, for_report, or_unset};

use crate::base::refusal::Refusal;
use crate::mechanism::HostState;
use crate::playbook::desired::Desired;
use crate::script::probe::Snapshot;
use builder::PlanBuilder;
use finish::finish;
use records::history::History;
use records::ledger::Ledger;

pub fn plan(goal: &Goal, snapshot: &Snapshot) -> HostPlan {
    let host = HostState::new(snapshot);
    plan_from(Ledger::read(&host), goal, &host)
}

/// `plan`, with the ledger given.
pub fn plan_from(ledger: Result<Ledger, Refusal>, goal: &Goal, host: &HostState) -> HostPlan {
    ledger
        .and_then(|ledger| try_plan(ledger, goal, host))
        .unwrap_or_else(|why| HostPlan { blockers: vec![why], ..HostPlan::default() })
}

fn try_plan(before: Ledger, goal: &Goal, host: &HostState) -> Result<HostPlan, Refusal> {
    let requirements = goal.operation.playbooks().iter().flat_map(Desired::requirements);
    host.lay_groundwork(requirements.map(|requirement| &requirement.setting));
    let mut builder = PlanBuilder::new(host, &before, goal);
    boot_trial::prepare(&mut builder, !goal.skips_trial);
    let playbooks = match &goal.operation {
        Operation::Converge(playbooks) => playbooks,
        Operation::Rollback(scope) => {
            rollback::plan(scope, &History::read(host.snapshot)?, &mut builder)?;
            return Ok(finish(builder));
        }
    };
    let mut requests = request::requests(playbooks, &mut builder);
    requests.extend(take_over::without_tuned_parameters(&requests, &builder));
    let (mut claims, mut covered) = converge::converge(&requests, &mut builder);
    claims.extend(boot_params::converge(&requests, &mut builder));
    for owner in goal.operation.owners() {
        let own = claims.iter().filter(|(claimant, _)| *claimant == owner);
        builder.claims.set(owner, own.map(|(_, claim)| claim.clone()).collect());
    }
    let is_shared = |holders: &[builder::Owned]| holders.iter().any(|holder| !builder.applies(holder.owner));
    covered
        .extend(builder.owned.iter().filter(|(_, holders)| is_shared(holders)).map(|(knob, _)| knob.clone()));
    builder.block_unreadable_claims();
    // A blocked setting makes no claim. Releasing now would treat it as if it had left the playbook.
    if builder.is_blocked() {
        builder.claims = before.claims.clone();
    } else {
        release::release(&covered, &mut builder);
        sharing::add_handovers(playbooks, &mut builder);
    }

    let mut plan = finish(builder);
    for desired in playbooks {
        plan.rows.extend(expect::failures(desired, &plan.rows, host.snapshot));
        plan.advice.extend(desired.tunings.iter().filter(|tuning| tuning.advice.is_some()).cloned());
    }
    Ok(plan)
}
