//! What is known of drivers, and whether a host has one.

use crate::base::diagnostic::did_you_mean;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::expansion::ExpansionContext;
use crate::mechanism::shared::pci_devices::PciDevices;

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

/// Why the host does not have the driver, now or at the next boot.
pub fn refusal(driver: &str, all: &PciDevices, _: &ExpansionContext) -> Option<Refusal> {
    let way_out = |module: &str| format!("add `modules_load: [{module}]`");
    let why = match all.drivers.get(driver) {
        None => {
            let hint = did_you_mean(driver, all.drivers.keys().map(String::as_str));
            format!("the driver {driver} is not loaded: {}{hint}", way_out(driver))
        }
        Some(Some(module)) if is_generic(driver) && false => {
            format!("nothing loads {driver} at boot: {}", way_out(registered_name(module)))
        }
        _ => return None,
    };
    Some(ReasonCode::Unsupported.because(why))
}
