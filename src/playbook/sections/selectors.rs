//! The `match` of a rule: the keys that select NICs, and the lists of patterns that every selector takes.

use super::shape::{List, Shape, Text, mapping, schema};
use super::{Lowering, checked_name};
use crate::base::diagnostic::Diagnostic;
use crate::base::glob;
use crate::base::yaml::Node;
use crate::mechanism::shared::nic::NicSelector;

mapping! {
    #[schemars(transform = not_empty)]
    pub struct NicMatch {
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

/// One pattern, or a list of which one must match.
pub struct Patterns(pub Vec<Text>);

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

impl NicMatch {
    pub(super) fn lower(self, lowering: &mut Lowering) -> NicSelector {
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
