//! Who else chooses a device's driver at boot: driverctl, udev rules, and the `ids` of vfio-pci and pci-stub.

use crate::base::refusal::Refusal;
use crate::boot::Cmdline;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, drop_ins, suspects, udev};
use crate::mechanism::shared::pci_devices::{DEVICES, OVERRIDE, PciDevice};
use crate::script::probe::Query;

/// Followed by an address, it is a file that holds a driver's name. driverctl(8)
const DRIVERCTL: &str = "/etc/driverctl.d/pci-";
const MODPROBE_D: &str = "modprobe.d/*.conf";

pub fn queries() -> Vec<Query> {
    let single = vec![Query::Read(format!("{DRIVERCTL}*")), udev::query(), suspects::query()];
    [single, drop_ins::queries(MODPROBE_D)].concat()
}

pub fn setters(
    device: &PciDevice,
    wanted: &str,
    replayed: Option<&str>,
    host: &HostState,
) -> Result<BootSetters, Refusal> {
    let (mut setters, path) =
        (BootSetters::replaying(replayed), format!("{DEVICES}/{}/{OVERRIDE}", device.address));
    udev::add_to(&mut setters, &path, host);
    // Neither an override alone nor an id takes a device from a driver that came first, so neither can be relied on.
    setters.before = None;
    for driver in ["vfio-pci", "pci-stub"].into_iter().filter(|driver| *driver != wanted) {
        setters.outrun.extend(listing_its_id(device, driver, host)?.map(|by| Setter::new(driver, &by)));
    }
    // udev starts driverctl as a service, which nothing orders against kerntune's rule.
    let file = format!("{DRIVERCTL}{}", device.address);
    if let Some(driver) = host.snapshot.file(&file).known()? {
        let setter = Setter::new(driver.trim(), &format!("driverctl's {file}"));
        setters.before = Some(setter.clone());
        setters.contenders.push(setter);
    }
    suspects::add_to(&mut setters, host, suspects::naming(&path));
    Ok(setters)
}

/// The place where the driver's parameter `ids` has the device's.
fn listing_its_id(device: &PciDevice, driver: &str, host: &HostState) -> Result<Option<String>, Refusal> {
    let lists = |line: &Cmdline, key: &str| {
        let ids = line.last(key).unwrap_or_default().to_ascii_lowercase();
        ids.split(',').any(|id| id.starts_with(&device.id))
    };
    if host.running_cmdline().is_ok_and(|line| lists(line, &format!("{driver}.ids"))) {
        return Ok(Some(format!("The boot parameter {driver}.ids")));
    }
    let is_its_option = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        ["options", module, ..] => module.replace('_', "-") == driver && lists(&Cmdline::parse(line), "ids"),
        _ => false,
    };
    let mut files = drop_ins::read(MODPROBE_D, host.snapshot)?.into_iter();
    Ok(files.find(|(_, text)| drop_ins::lines(text).any(is_its_option)).map(|(file, _)| file.into()))
}
