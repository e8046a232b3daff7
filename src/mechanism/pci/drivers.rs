//! What is known of drivers, and whether a host has one.

use crate::base::diagnostic::did_you_mean;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::modules::{LoadRule, Loading, ModuleKnob, will_load};
use crate::mechanism::shared::expansion::ExpansionContext;
use crate::mechanism::shared::pci_devices::PciDevices;
use crate::mechanism::{Setting, Tunable};
use crate::script::probe::{Query, Snapshot};

/// Drivers that list no devices of their own, besides vfio's variants. So udev never loads them.
const GENERIC: [&str; 6] = ["vfio-pci", "uio_pci_generic", "igb_uio", "pci-stub", "pci-pf-stub", "pciback"];

/// A driver's name in /sys/bus/pci/drivers, which for some differs from its module's by a dash.
pub fn registered_name(written: &str) -> &str {
    GENERIC.into_iter().find(|name| name.replace('-', "_") == written.replace('-', "_")).unwrap_or(written)
}

pub fn is_vfio(driver: &str) -> bool {
    driver.contains("vfio")
}

/// Whether it may be forced on any device. Another driver could crash on hardware that it does not know.
pub fn is_generic(driver: &str) -> bool {
    is_vfio(driver) || GENERIC.contains(&driver)
}

/// Whether vfio can use an IOMMU group that has a device with this driver. They set `driver_managed_dma`.
pub fn leaves_group_free(driver: &str) -> bool {
    is_vfio(driver) || ["pci-stub", "pcieport"].contains(&driver)
}

fn load_rule(module: &str) -> Setting {
    Setting::Load(LoadRule { module: module.replace('-', "_"), loading: Loading::Load })
}

/// What `refusal` reads.
pub fn queries(driver: &str, snapshot: &Snapshot) -> Vec<Query> {
    if is_generic(driver) { load_rule(driver).queries(snapshot) } else { vec![] }
}

/// Whether the playbook or one of the host's own files has the module loaded at boot.
fn is_loaded_at_boot(module: &str, context: &ExpansionContext) -> bool {
    let rule = load_rule(module);
    let setters = || ModuleKnob(module.into()).boot_setters(&rule, None, context.host);
    context.requested.contains(&&rule) || setters().is_ok_and(|setters| setters.before.is_some())
}

/// Why the host does not have the driver, now or at the next boot.
pub fn refusal(driver: &str, all: &PciDevices, context: &ExpansionContext) -> Option<Refusal> {
    let why = match all.drivers.get(driver) {
        Some(Some(module)) if is_generic(driver) && !is_loaded_at_boot(module, context) => {
            format!(
                "neither this playbook nor a file of the host's own loads {driver} at boot: add `modules_load: [{}]`",
                registered_name(module)
            )
        }
        Some(_) => return None,
        None if will_load(driver, context) => return None,
        None => {
            let way_out = match context.requested.contains(&&load_rule(driver)) {
                true => String::new(),
                false => format!(": add `modules_load: [{driver}]`"),
            };
            let hint = did_you_mean(driver, all.drivers.keys().map(String::as_str));
            format!("the kernel has no PCI driver named {driver} loaded{way_out}{hint}")
        }
    };
    Some(ReasonCode::Unsupported.because(why))
}
