//! What playbooks that name the same setting mean for each other, and the hand-over from a former name.

use super::builder::{LAST, PlanBuilder};
use super::request::SettingRequest;
use super::row::{Row, RowKind, State};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret;
use crate::mechanism::{Resolved, Setting};
use crate::playbook::desired::Desired;

/// Another playbook's demand on a knob: a claim in the ledger, or a request of the same run.
pub struct CoOwner<'r> {
    pub name: &'r str,
    pub label: &'r str,
    pub setting: &'r Setting,
    pub resolved: &'r Resolved,
}

/// The refusal of a value that the playbook `other` contradicts.
pub fn contested(other: &str, label: &str, setting: &Setting, builder: &PlanBuilder) -> Refusal {
    let wanted = setting.wanted();
    let wanted = secret::shown_value(label, &wanted);
    ReasonCode::Owned.because(if builder.applies(other) {
        format!(
            "the playbook {other} wants {wanted} in the same run. Give both one value, or take it out of one"
        )
    } else {
        format!("the playbook {other} owns it, and wants {wanted}. {}", way_out(other))
    })
}

pub fn way_out(other: &str) -> String {
    format!(
        "To change what {other} owns, give both files to one `kerntune apply`. If {other} was renamed, add \
         `formerly: {other}`; if it is gone, run `kerntune rollback --playbook {}`",
        crate::script::shell::quote(other)
    )
}

/// Refuses a request that another playbook contradicts, whichever devices the two select.
pub fn rival_of(request: &SettingRequest, all: &[SettingRequest], builder: &PlanBuilder) -> Option<Refusal> {
    let claimed = builder.before.claims.iter().filter(|(owner, _)| !builder.applies(owner));
    let requested = all.iter().filter(|other| other.owner != request.owner);
    let demand = request.setting.demand();
    let (other, label, setting) = claimed
        .map(|(owner, claim)| (owner, claim.label.as_str(), &claim.setting))
        .chain(requested.map(|other| (&*other.owner, &*other.label, &*other.setting)))
        .find(|(.., setting)| setting.demand().conflicts_with(&demand))?;
    Some(contested(other, label, setting, builder))
}

/// Adds a row for each former name that still owns something.
pub fn add_handovers(playbooks: &[Desired], builder: &mut PlanBuilder) {
    for desired in playbooks {
        for former in desired.formerly.iter().filter(|name| !builder.before.claims.of(name).is_empty()) {
            let row = Row {
                live: vec![former.clone()],
                next_boot: vec![former.clone()],
                wanted: vec![desired.owner.clone()],
                playbook: Some(desired.owner.as_str().into()),
                ..Row::of_kind(RowKind::Handover, &format!("settings of {former}"), State::ToChange)
            };
            builder.rows.push((LAST, row));
        }
    }
}
