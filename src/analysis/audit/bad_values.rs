//! A tuning's `bad_values`: of all that differs from its fix, only those are a known loss.

use crate::mechanism::{HostState, Running};
use crate::plan::Row;
use crate::playbook::desired::Tuning;

/// Leaves in a wrong row only the bad values and the devices that have them. With none, the row counts as right.
pub fn narrow(row: &mut Row, tuning: &Tuning, host: &HostState) {
    if tuning.bad_values.is_empty() || row.running != Running::Wrong {
        return;
    }
    let is_bad = |live: &str| tuning.bad_values.iter().any(|bad| bad.matches(live));
    let values = row.live.len();
    row.live.retain(|live| is_bad(live));
    if row.live.is_empty() {
        row.running = Running::Right;
    } else if row.live.len() < values {
        let knobs = tuning.requirements.iter().flat_map(|it| it.setting.resolve(host).unwrap_or_default());
        let bad =
            Vec::from_iter(knobs.filter(|it| it.live_text().is_some_and(|live| is_bad(it.knob.shown(live)))));
        let devices = Vec::from_iter(bad.iter().filter_map(|it| it.knob.device(host)));
        row.devices.retain(|device| devices.contains(device));
        // A value such as `max` is another for each device.
        if row.wanted.len() > 1 {
            row.wanted.retain(|wanted| bad.iter().any(|it| it.knob.shown(&it.target) == wanted));
        }
    }
}
