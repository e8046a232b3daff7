//! `pci`: the drivers of PCI devices.

use super::selectors::{NicMatch, Patterns, not_empty};
use super::shape::{List, Text, mapping, require, section};
use super::{Lowering, Section, checked_name};
use crate::mechanism::Setting;
use crate::mechanism::pci::{PciRule, PciSelector, registered_name};

section! {
    /// Drivers for PCI devices: a list of rules, each for the devices that it matches.
    pub struct Pci(List<PciRuleKeys>);
}

mapping! {
    #[schemars(transform = require(&["match", "driver"]))]
    struct PciRuleKeys {
        /// Which devices. Every key must match. A plain `pci_address` must exist, or be a virtual function that the
        /// playbook makes; anything else may match nothing today, and applies to a device that appears later.
        r#match: PciMatch,
        /// The driver to bind them to: `vfio-pci`. List its module under `modules_load`.
        driver: Text,
    }
}

mapping! {
    #[schemars(transform = not_empty)]
    struct PciMatch {
        /// The PCI address, or a list of them: `0000:3b:00.1`.
        pci_address: Patterns,
        /// The PCI vendor and device, or a list of them: `8086:1889`.
        pci_id: Patterns,
    }
}

impl Section for Pci {
    fn lower(self, lowering: &mut Lowering) {
        for keys in self.0.0 {
            let (Some(PciMatch { pci_address, pci_id }), Some(written)) = (keys.r#match, keys.driver) else {
                continue;
            };
            let mut selector =
                NicMatch { pci_address, pci_id, name: None, driver: None, mac: None }.lower(lowering);
            let Some(driver) = lowering.check(checked_name(&written, "a driver's name", "_-")) else {
                continue;
            };
            if selector.pci_address.is_empty() && !selector.pci_id.is_empty() {
                selector.pci_address.push("*".into());
            }
            // Each address has a rule of its own, since some may exist and others be made by the run.
            for pci_address in selector.pci_address {
                let selector = PciSelector { pci_id: selector.pci_id.clone(), pci_address };
                let rule = PciRule { selector, driver: registered_name(driver).into(), spared: None };
                lowering.require("driver", &written.origin, Setting::Pci(rule));
            }
        }
    }
}
