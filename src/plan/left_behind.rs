//! Rows for the NICs that a new default qdisc does not reach before the next boot.

use super::builder::PlanBuilder;
use super::row::{Row, State};
use crate::mechanism::kernel_file::{DEFAULT_QDISC, Queueing, sysctl_key};
use crate::mechanism::{Impact, Knob, Running};

pub fn add_rows(builder: &mut PlanBuilder) {
    let key = sysctl_key(DEFAULT_QDISC.trim_start_matches("/proc/sys/"));
    let mut more = vec![];
    for (position, row) in builder.rows.iter_mut().filter(|(_, row)| row.name == key && row.reason.is_none())
    {
        let [wanted] = row.wanted.as_slice() else { continue };
        let Queueing { is_behind, mut nics, earlier, chosen } = Queueing::of(wanted, builder.host.snapshot);
        let is_replaced = |nic: &String| {
            builder
                .changes
                .iter()
                .any(|it| !it.is_restore && matches!(&it.knob, Knob::Qdisc(knob) if knob.name == *nic))
        };
        let are_all_replaced = !nics.is_empty() && nics.iter().all(is_replaced);
        nics.retain(|nic| !is_replaced(nic));
        if is_behind == Some(true) && !are_all_replaced {
            let state = match row.state {
                State::InSync | State::Drifted => State::AwaitingReboot,
                State::ToRestore => State::ToRestore,
                _ => State::ToChange,
            };
            let note = "NICs that are up keep their qdisc until the next boot, or until tc replaces it.";
            let behind = Row {
                name: if nics.is_empty() { "each NIC's qdisc" } else { "qdisc" }.into(),
                devices: nics.into_iter().collect(),
                state,
                running: Running::Wrong,
                live: if earlier.is_empty() { vec!["another".into()] } else { earlier.into_iter().collect() },
                impact: Some(Impact::Reboot),
                notes: vec![note.into()],
                ..row.clone()
            };
            more.push((*position, behind));
        } else if is_behind.is_none() {
            row.notes.push("Whether the NICs have it was not checked: that takes tc on the host.".into());
        }
        let own = chosen
            .iter()
            .take(4)
            .map(|(nic, kind)| format!("{nic} was given {kind}, which no default replaces."));
        row.notes.extend(own);
    }
    builder.rows.extend(more);
}
