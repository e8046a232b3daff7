//! All that can be set on a NIC, as ethtool showed it, for finding what a change has moved.

use super::group::NicGroup;
use super::knob::EthtoolKnob;
use super::order::rank;
use super::output::{self, Field};
use crate::mechanism::HostState;
use crate::script::probe::Snapshot;

const REQUESTED: &str = " [requested ";

/// One setting of a NIC. A feature group is not one: its members are.
pub struct NicSetting {
    pub knob: EthtoolKnob,
    /// As ethtool shows it: `on`, or `off [requested on]`.
    pub value: String,
    /// The feature group that it is a member of.
    pub parent: Option<String>,
    /// The command that showed it, and the number and text of its line.
    pub line: String,
}

/// The value to ask for, so that a setting reads as `value` again.
pub fn asked_for(value: &str) -> &str {
    value.split_once(REQUESTED).map_or(value, |(_, requested)| requested.trim_end_matches(']'))
}

/// The NICs of which the snapshot has the features, which is the one group that every NIC has.
pub fn listed_nics(snapshot: &Snapshot) -> impl Iterator<Item = &str> {
    snapshot.outputs.keys().filter_map(|command| command.strip_prefix("ethtool -k "))
}

/// A NIC's settings in those groups that the snapshot has, in the order in which they can be set.
pub fn settings(nic: &str, host: &HostState) -> Vec<NicSetting> {
    let mut settings = vec![];
    for group in NicGroup::ALL {
        let command = group.show_command(nic);
        let Some(output) = host.snapshot.output(&command) else { continue };
        let fields = output::fields_of(nic, group, host).value().unwrap_or_default();
        let lines = Vec::from_iter(output.text.lines());
        settings.extend(fields.iter().filter(|field| is_settable(field, group, &fields)).map(|field| {
            let requested = field.requested.as_ref().map(|requested| format!("{REQUESTED}{requested}]"));
            NicSetting {
                knob: EthtoolKnob { name: nic.into(), group, key: field.key.clone() },
                value: field.value.clone() + &requested.unwrap_or_default(),
                parent: field.parent.clone(),
                line: format!("{command} {} {}", field.line + 1, lines.get(field.line).unwrap_or(&"")),
            }
        }));
    }
    settings.sort_by_key(|it| rank(it.knob.group, &it.knob.key, asked_for(&it.value)));
    settings
}

/// A value that the driver is choosing by itself, as it adapts or negotiates, is no setting.
fn is_settable(field: &Field, group: NicGroup, all: &[Field]) -> bool {
    let chosen_under = match (group, field.key.as_str()) {
        (NicGroup::Coalesce, "rx-usecs" | "rx-frames") => "adaptive-rx",
        (NicGroup::Coalesce, "tx-usecs" | "tx-frames") => "adaptive-tx",
        (NicGroup::Pause, "rx" | "tx") => "autoneg",
        _ => "",
    };
    let rules_out = |other: &Field| {
        other.parent.as_ref() == Some(&field.key) || (other.key == chosen_under && other.value == "on")
    };
    !field.fixed && !all.iter().any(rules_out)
}
