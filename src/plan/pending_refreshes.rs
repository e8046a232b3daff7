//! Refreshes that an earlier run began and did not finish. Each is left to a run whose own settings need it.

use super::builder::{LAST, PlanBuilder};
use super::records::ledger::{Claim, Claims};
use super::row::{Row, RowKind, State};
use crate::base::refusal::Refusal;
use crate::mechanism::shared::host::bootloader_refusal;
use crate::mechanism::shared::persist::{BootFiles, UDEV_FILE};
use crate::script::step::{PENDING_REFRESH, Refresh, Step};

/// The pending refreshes that this run needs, and that are not among its `planned` steps.
pub fn steps(builder: &mut PlanBuilder, planned: &[Step]) -> Vec<Step> {
    let (snapshot, mut steps) = (builder.host.snapshot, vec![]);
    let markers = snapshot.seen(&format!("{PENDING_REFRESH}*")).into_iter();
    for marked in markers.filter_map(|path| serde_json::from_str::<Refresh>(snapshot.value(path)?).ok()) {
        if planned.iter().any(|step| matches!(step, Step::Refresh(other) if other.name() == marked.name())) {
            continue;
        }
        match is_needed(builder, &claims_at_stake(builder), &marked) {
            Ok(is_needed) => steps.extend(is_needed.then_some(Step::Refresh(marked))),
            Err(why) => {
                let mut row =
                    Row::of_kind(RowKind::OwnFile, &format!("refresh {}", marked.name()), State::Blocked);
                row.refuse(why);
                builder.add(LAST, [row]);
            }
        }
    }
    steps
}

/// The claims of the playbooks being applied, or those that a rollback changes. A rollback that has failed leaves the
/// ledger as it was, so its repeat changes the same claims.
fn claims_at_stake(builder: &PlanBuilder) -> Vec<Claim> {
    let (before, after) = (&builder.before.claims, &builder.claims);
    if !builder.is_rollback {
        return builder.at_stake(before).chain(builder.at_stake(after)).cloned().collect();
    }
    let pairs = [(before, after), (after, before)].into_iter();
    let changed = pairs.flat_map(|(one, other)| one.iter().filter(|(_, claim)| !other.has(&claim.setting)));
    changed.map(|(_, claim)| claim.clone()).collect()
}

fn is_needed(builder: &PlanBuilder, at_stake: &[Claim], marked: &Refresh) -> Result<bool, Refusal> {
    match marked {
        Refresh::Udev => {
            let mut claims = Claims::default();
            claims.set("", at_stake.to_vec());
            let files = BootFiles::of(&claims.rules()).render();
            Ok(files.iter().any(|(path, text)| *path == UDEV_FILE && text.is_some()))
        }
        Refresh::Boot(_) if at_stake.iter().all(|claim| claim.edit().is_none()) => Ok(false),
        Refresh::Boot(marked) => builder.host.boot()?.owes(marked).map_err(bootloader_refusal),
    }
}
