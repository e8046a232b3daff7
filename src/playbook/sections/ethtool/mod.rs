//! `ethtool`: NIC settings.

mod keys;
mod steering;

use super::shape::{List, Map, Shape, Switch, Text, entries, mapping, require, schema, section};
use super::{Lowering, Section, checked_name};
use crate::base::diagnostic::Diagnostic;
use crate::base::glob;
use crate::base::yaml::Node;
use crate::mechanism::Setting;
use crate::mechanism::ethtool::{EthtoolRule, NicGroup};
use crate::mechanism::shared::nic::NicSelector;
use keys::Takes;

section! {
    /// NIC settings: a list of rules, each for the NICs that it matches.
    pub struct Ethtool(List<Rule>);
}

mapping! {
    #[schemars(transform = require(&["match"]))]
    struct Rule {
        /// Which NICs. Every key must match. Each takes a pattern, or a list of which one must match. A plain
        /// `name` must exist; anything else may match nothing today, and applies to a NIC that appears later.
        r#match: Selector,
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
        /// Which CPUs do the NIC's work. Each key takes `numa-local`, or a list like `2-5,8`.
        steering: steering::Steering,
    }
}

mapping! {
    #[schemars(transform = not_empty)]
    struct Selector {
        /// The interface's name: `ens1`, `eth*`.
        name: Patterns,
        /// The driver's name: `mlx5_core`.
        driver: Patterns,
        /// The PCI vendor and device: `15b3:1013`.
        pci_id: Patterns,
        /// The PCI address: `0000:00:01.0`.
        pci_address: Patterns,
        /// The MAC address: `52:54:00:12:34:56`.
        mac: Patterns,
    }
}

/// An empty selector would quietly match every device.
pub(super) fn not_empty(schema: &mut schemars::Schema) {
    schema.insert("type".into(), vec!["object", "string"].into());
    schema.insert("minProperties".into(), 1.into());
    schema.insert("errorMessage".into(), "expected a mapping with at least one key".into());
}

pub(super) struct Patterns(pub Vec<Text>);

schema!(Patterns, |generator| {
    let mut schema = generator.subschema_for::<List<Text>>();
    schema.insert("type".into(), vec!["string", "number", "array"].into());
    schema.insert("minItems".into(), 1.into());
    schema.insert("errorMessage".into(), "expected a pattern or a list of at least one".into());
    schema
});

impl Shape for Patterns {
    fn read(node: &Node) -> Option<Self> {
        node.items().iter().map(Text::read).collect::<Option<_>>().map(Self)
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
            if let Some(steering) = rule.steering {
                steering.lower(&selector, lowering);
            }
        }
    }
}

impl Selector {
    fn lower(self, lowering: &mut Lowering) -> NicSelector {
        let mut each = |patterns: Option<Patterns>, check: &dyn Fn(&Text) -> Result<String, Diagnostic>| {
            patterns.iter().flat_map(|list| &list.0).filter_map(|text| lowering.check(check(text))).collect()
        };
        let name = |text: &Text, what| checked_name(text, what, "_-.:+@*?[]!").map(str::to_owned);
        NicSelector {
            name: each(self.name, &|text| name(text, "an interface's name")),
            driver: each(self.driver, &|text| name(text, "a driver's name")),
            pci_id: each(self.pci_id, &|text| address(text, "a PCI id", "15b3:1013")),
            pci_address: each(self.pci_address, &|text| address(text, "a PCI address", "0000:00:01.0")),
            mac: each(self.mac, &|text| address(text, "a MAC address", "52:54:00:12:34:56")),
        }
    }
}

/// Hexadecimal fields laid out like `example`. In any other form it would match nothing, with no word of why.
fn address(written: &Text, what: &str, example: &str) -> Result<String, Diagnostic> {
    let text = checked_name(written, what, ":.-*?[]!")?.to_lowercase();
    let layout = |text: &str| text.replace(|c: char| c.is_ascii_hexdigit(), "0");
    // InfiniBand's hardware addresses have more fields, and some PCI domains more digits.
    let is_longer_form = example.len() > "15b3:1013".len() && layout(&text).ends_with(&layout(example));
    if glob::is_pattern(&text) || layout(&text) == layout(example) || is_longer_form {
        Ok(text)
    } else {
        Err(written
            .error(format!("`{}` is not {what}", written.text))
            .help(format!("write it like `{example}`")))
    }
}

/// Rings, channels and pause all have an `rx`.
fn label(group: NicGroup, key: &str) -> String {
    match group {
        NicGroup::Rings => format!("rings.{key}"),
        NicGroup::Channels => format!("channels.{key}"),
        NicGroup::Pause => format!("pause.{key}"),
        NicGroup::PrivateFlags | NicGroup::Features | NicGroup::Coalesce => key.into(),
    }
}
