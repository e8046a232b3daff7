//! Tables and channels that do not fit each other.

use std::collections::{BTreeMap, BTreeSet};

use super::knob::RssKey;
use super::spread::{Spread, Table};
use crate::base::refusal::ReasonCode;
use crate::mechanism::ethtool::NicGroup;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::{HostState, Knob, Resolved};

pub fn refuse(resolutions: &mut Resolutions, host: &HostState) {
    let channels =
        BTreeMap::from_iter(resolutions.wanted.iter().filter_map(|it| Some((it.id.clone(), added(it)?))));
    let mut growth = BTreeMap::<String, i64>::new();
    for (nic, count) in channels.values() {
        *growth.entry(nic.clone()).or_default() += count;
    }
    let reaches = BTreeMap::from_iter(resolutions.all().filter_map(reach));
    // Knobs that the playbook drops go back to values which only the ledger holds.
    let dropped = resolutions.owned.iter().filter(|it| !channels.contains_key(&it.id));
    let unknown_channels = BTreeSet::from_iter(dropped.filter_map(|it| Some(added(it)?.0)));
    let owned_tables = BTreeSet::from_iter(resolutions.owned.iter().filter_map(|it| Some(reach(it)?.0)));

    for resolved in &mut resolutions.wanted {
        let (as_table, as_channels) = (reach(resolved), added(resolved).filter(|(_, count)| *count < 0));
        let Some(nic) = as_table.as_ref().map(|it| &it.0).or(as_channels.as_ref().map(|it| &it.0)) else {
            continue;
        };
        let Some(table) = Table::read(nic, host).value().filter(|_| !unknown_channels.contains(nic)) else {
            continue;
        };
        let queues = i64::from(table.queues) + growth.get(nic).unwrap_or(&0);
        let is_short = |reach: &u32| i64::from(*reach) > queues;
        let refusal = match (&as_table, reaches.get(nic)) {
            (Some((_, reach)), _) if is_short(reach) => ReasonCode::OutOfRange
                .because(format!("it will have {queues} receive queues; `channels` sets how many")),
            (None, Some(reach)) if is_short(reach) => {
                ReasonCode::Conflict.because(format!("`rss` spreads flows over {reach} queues"))
            }
            // A table that someone has set. net/ethtool/channels.c, ethnl_set_channels
            (None, None)
                if resolved.shows_target
                    && !owned_tables.contains(nic)
                    && !table.spread.is_default()
                    && is_short(&table.spread.reach()) =>
            {
                ReasonCode::Conflict.because(format!(
                    "its RSS table uses {} queues, which the kernel then keeps; add `rss: {{queues: {queues}}}`",
                    table.spread.reach()
                ))
            }
            _ => continue,
        };
        resolved.refuse(refusal);
    }
}

/// For channels that receive, their NIC and how many more it is to get.
fn added(resolved: &Resolved) -> Option<(String, i64)> {
    let Knob::Nic(knob) = &resolved.knob else { return None };
    let count = |text: &str| text.parse::<u32>().ok().map(i64::from);
    let receives = knob.group == NicGroup::Channels && ["rx", "combined"].contains(&knob.key.as_str());
    receives.then(|| Some((knob.name.clone(), count(&resolved.target)? - count(resolved.live_text()?)?)))?
}

/// For a table, its NIC and the queues that it is to use. The default fits any number.
fn reach(resolved: &Resolved) -> Option<(String, u32)> {
    let Knob::Rss(knob) = &resolved.knob else { return None };
    let spread = Spread::parse(&resolved.target).filter(|_| knob.key == RssKey::Queues)?;
    Some((knob.name.clone(), if spread.is_default() { 0 } else { spread.reach() }))
}
