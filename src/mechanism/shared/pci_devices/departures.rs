//! What becomes of other settings when a run takes their device away.

use std::collections::BTreeSet;

use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::expansion::ExpansionContext;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::shared::nic::selector_of;
use crate::mechanism::{HostState, Knob, Resolved};

/// Drops the changes to the devices of these names, which would fail once the devices are gone.
pub fn drop_changes(leaving: &BTreeSet<&str>, resolutions: &mut Resolutions, host: &HostState) {
    if leaving.is_empty() {
        return;
    }
    // A device must lose its virtual functions before it goes.
    let comes_first = |it: &Resolved| matches!(it.knob, Knob::Vfs(_)) && it.target == "0";
    for resolved in resolutions.wanted.iter_mut().filter(|it| is_changing(it) && !comes_first(it)) {
        if let Some(device) = resolved.knob.device(host).filter(|it| leaving.contains(it.as_str())) {
            resolved.live_is_right = true;
            resolved.notes.push(format!("It is not set on {device}, which this run takes away."));
        }
    }
}

pub fn is_changing(resolved: &Resolved) -> bool {
    !resolved.live_is_right && resolved.refusal.is_none()
}

/// A rule that names a NIC blocks a host which lacks it, so that NIC must stay.
pub fn refusal_of_named<'n>(
    mut leaving: impl Iterator<Item = &'n String>,
    context: &ExpansionContext,
) -> Option<Refusal> {
    let selectors = context.requested.iter().filter_map(|setting| selector_of(setting));
    let named = BTreeSet::from_iter(selectors.flat_map(|selector| &selector.name));
    let nic = leaving.find(|nic| named.contains(nic))?;
    Some(ReasonCode::Conflict.because(format!("it takes {nic} away, which another rule matches by name")))
}
