//! Skips an optional setting whose value the kernel has refused before. Without that, every plan would offer it again.

use super::builder::PlanBuilder;
use super::records::ledger::RefusedWrite;
use crate::base::refusal::ReasonCode;
use crate::mechanism::{Change, HostState, Resolved};

impl RefusedWrite {
    pub fn new(owner: &str, change: &Change, host: &HostState) -> Self {
        Self {
            owner: owner.into(),
            knob: change.knob.identity(host),
            value: change.to.text.clone(),
            kernel: host.facts().kernel.clone(),
        }
    }
}

/// Refuses the knobs among `optional`, each with its playbook, that the same kernel would be asked the same for again.
/// The other records of the run's playbooks are dropped.
pub fn skip<'r>(optional: impl Iterator<Item = (&'r str, &'r mut Resolved)>, builder: &mut PlanBuilder) {
    let recorded = std::mem::take(&mut builder.refused);
    let (own, others): (Vec<_>, _) = recorded.into_iter().partition(|write| builder.applies(&write.owner));
    builder.refused = others;
    for (owner, resolved) in optional.filter(|(_, resolved)| !own.is_empty() && !resolved.live_is_right) {
        let write = resolved.change().map(|change| RefusedWrite::new(owner, &change, builder.host));
        if let Some(write) = write.filter(|write| own.contains(write)) {
            let why = "the kernel refused this value; it is tried again under another kernel, or without `optional`";
            resolved.refuse(ReasonCode::Refused.because(why));
            builder.refused.push(write);
        }
    }
}
