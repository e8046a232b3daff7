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

/// Refuses the knobs among `optional` that the same kernel would be asked the same for again. The playbook's other
/// records are dropped.
pub fn skip<'r>(owner: &str, optional: impl Iterator<Item = &'r mut Resolved>, builder: &mut PlanBuilder) {
    let (own, others): (Vec<_>, _) = builder.refused.drain(..).partition(|write| write.owner == owner);
    builder.refused = others;
    for resolved in optional.filter(|resolved| !own.is_empty() && !resolved.live_is_right) {
        let write = resolved.change().map(|change| RefusedWrite::new(owner, &change, builder.host));
        if let Some(write) = write.filter(|write| own.contains(write)) {
            let why = "the kernel refused this value; it is tried again under another kernel, or without `optional`";
            resolved.refuse(ReasonCode::Refused.because(why));
            builder.refused.push(write);
        }
    }
}
