//! `ethtool`: NIC settings.

mod keys;
mod rss;
mod steering;

use super::selectors::NicMatch;
use super::shape::{List, Map, Shape, Switch, Text, entries, mapping, require, schema, section};
use super::{Lowering, Section, checked_name};
use crate::base::yaml::Node;
use crate::mechanism::Setting;
use crate::mechanism::ethtool::{EthtoolRule, NicGroup};
use keys::Takes;

section! {
    /// NIC settings: a list of rules, each for the NICs that it matches.
    pub struct Ethtool(List<EthtoolRuleKeys>);
}

mapping! {
    #[schemars(transform = require(&["match"]))]
    struct EthtoolRuleKeys {
        /// Which NICs. Every key must match. Each takes a pattern, or a list of which one must match. A plain
        /// `name` must exist; anything else may match nothing today, and applies to a NIC that appears later.
        r#match: NicMatch,
        /// The driver's own flags, as `ethtool --show-priv-flags` names them, each on or off.
        private_flags: Map<Switch>,
        /// Offloads, by their short or long names in `ethtool -k`, each on or off.
        features: Map<Switch>,
        /// Ring sizes, as for `ethtool -G`.
        rings: Rings,
        /// Numbers of queues, as for `ethtool -L`.
        channels: Channels,
        /// Interrupt coalescing, as for `ethtool -C`.
        coalesce: Coalesce,
        /// Flow control, as for `ethtool -A`.
        pause: Pause,
        /// Receive-side scaling: which queues get flows, and how one is chosen.
        rss: rss::Rss,
        /// Which CPUs do the NIC's work. Each key takes `numa-local`, or a list like `2-5,8`.
        steering: steering::Steering,
    }
}

macro_rules! groups {
    ($($name:ident: $keys:expr),+) => {$(
        struct $name(Vec<(Text, String)>);

        schema!($name, |generator| keys::schema($keys, generator));

        impl Shape for $name {
            fn read(node: &Node) -> Option<Self> {
                Some(Self(read_group($keys, node)))
            }
        }
    )+};
}

groups!(Rings: keys::RINGS, Channels: keys::CHANNELS, Coalesce: keys::COALESCE, Pause: keys::PAUSE);

fn read_group(keys: &[keys::Key], node: &Node) -> Vec<(Text, String)> {
    let normalised = |(key, value): (Text, Text)| {
        let value = match keys.iter().find(|(name, ..)| *name == key.text)? {
            (_, Takes::OnOff, _) => Switch::parse(&value.text)?.word().into(),
            _ => value.text.to_lowercase(),
        };
        Some((key, value))
    };
    entries(Map::read(node)).into_iter().filter_map(normalised).collect()
}

impl Section for Ethtool {
    fn lower(self, lowering: &mut Lowering) {
        for rule in self.0.0 {
            let selector = rule.r#match.map(|selector| selector.lower(lowering)).unwrap_or_default();
            let switches = |map| -> Vec<_> {
                entries::<Switch>(map).into_iter().map(|(key, switch)| (key, switch.word().into())).collect()
            };
            let groups = [
                (NicGroup::PrivateFlags, Some(switches(rule.private_flags))),
                (NicGroup::Features, Some(switches(rule.features))),
                (NicGroup::Rings, rule.rings.map(|group| group.0)),
                (NicGroup::Channels, rule.channels.map(|group| group.0)),
                (NicGroup::Coalesce, rule.coalesce.map(|group| group.0)),
                (NicGroup::Pause, rule.pause.map(|group| group.0)),
            ];
            lowering.in_document_order(|lowering| {
                for (group, settings) in groups {
                    for (key, value) in settings.unwrap_or_default() {
                        if let Some(name) = lowering.check(checked_name(&key, "a name for ethtool", "_-.")) {
                            let rule =
                                EthtoolRule { selector: selector.clone(), group, key: name.into(), value };
                            lowering.require(label(group, name), &key.origin, Setting::Nic(rule));
                        }
                    }
                }
            });
            if let Some(rss) = rule.rss {
                rss.lower(&selector, lowering);
            }
            if let Some(steering) = rule.steering {
                steering.lower(&selector, lowering);
            }
        }
    }
}

/// Labels name the group too, since rings, channels and pause all have an `rx`.
fn label(group: NicGroup, key: &str) -> String {
    match group {
        NicGroup::Rings => format!("rings.{key}"),
        NicGroup::Channels => format!("channels.{key}"),
        NicGroup::Pause => format!("pause.{key}"),
        NicGroup::PrivateFlags | NicGroup::Features | NicGroup::Coalesce => key.into(),
    }
}
