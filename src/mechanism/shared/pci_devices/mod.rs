//! A host's PCI devices, with their drivers, their virtual functions and what uses them.

pub mod departures;
mod functions;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use functions::PhysicalFunction;

use super::host::HostState;
use super::nic::SELECT;
use super::vital_devices::{self, VITAL_DEVICES};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::script::probe::{PROBE, Query, not_in_snapshot};
use crate::script::shell::Library;

static USE: Library = Library { source: include_str!("use.sh"), needs: &[&VITAL_DEVICES, &SELECT] };
static LIST: Library = Library { source: include_str!("probe.sh"), needs: &[&PROBE, &USE] };
/// `kt_bind`, `kt_make_vfs`, and the functions that find what uses a device.
pub static CHANGE_DEVICES: Library = Library { source: include_str!("change.sh"), needs: &[&USE] };

pub const DEVICES: &str = "/sys/bus/pci/devices";
/// The file in which a device names the only driver that may take it.
pub const OVERRIDE: &str = "driver_override";
/// The most that `kt_await_udev` waits.
pub const SETTLE_SECONDS: u64 = 20;
const KEY: &str = "PCI devices";

#[derive(Clone, Debug, Default)]
pub struct PciDevice {
    pub address: String,
    /// Its vendor and model: `8086:10c9`.
    pub id: String,
    /// Six hexadecimal digits, of which the first two are `02` for a NIC.
    pub class: String,
    pub driver: Option<String>,
    /// The only driver that may take it.
    pub driver_override: Option<String>,
    pub iommu_group: Option<String>,
    pub is_read_only: bool,
    pub is_virtual: bool,
    /// Its interfaces in this namespace.
    pub nics: Vec<String>,
    /// One of those that is up.
    pub nic_that_is_up: Option<String>,
    pub sriov: Option<PhysicalFunction>,
    /// What the listing found to use it.
    usage: Option<String>,
}

#[derive(Default)]
pub struct PciDevices {
    pub devices: BTreeMap<String, PciDevice>,
    /// The registered drivers, each with its module unless it is built in.
    pub drivers: BTreeMap<String, Option<String>>,
}

/// What `PciDevices::of` and `PciDevice::refusal_to_take` read.
pub fn queries() -> Vec<Query> {
    let listing = Query::Call(PROBE.call("kt_record", [KEY]).around(LIST.call_bare("kt_list_pci_devices")));
    [vec![listing], vital_devices::queries()].concat()
}

/// Looks for the processes that have these devices open, which the listing does only for some.
pub fn holders_query(ids: &str, addresses: &str) -> Query {
    Query::Call(LIST.call("kt_probe_pci_holders", [ids, addresses]))
}

impl PciDevices {
    pub fn of(host: &HostState) -> Result<Rc<Self>, Refusal> {
        let parse = || match host.snapshot.output(KEY) {
            None => Err(not_in_snapshot("the list of PCI devices")),
            Some(output) if output.status == 0 => Ok(Rc::new(Self::parse(&output.text))),
            Some(_) => Err(ReasonCode::Unreadable.because("cannot list the PCI devices: is /sys mounted?")),
        };
        host.parsed(parse).as_ref().clone()
    }

    fn parse(listing: &str) -> Self {
        let (mut devices, mut drivers) = (Vec::<PciDevice>::new(), BTreeMap::new());
        let given = |field: &str| (field != "-").then(|| field.to_owned());
        for line in listing.lines() {
            match (&Vec::from_iter(line.split('\t'))[..], devices.last_mut()) {
                (&["driver", name, module], _) => drop(drivers.insert(name.into(), given(module))),
                (&["device", address, id, class, driver, driver_override, group], _) => {
                    devices.push(PciDevice {
                        address: address.into(),
                        id: id.into(),
                        class: class.into(),
                        driver: given(driver),
                        driver_override: given(driver_override),
                        iommu_group: given(group),
                        ..PciDevice::default()
                    });
                }
                (fields, Some(device)) => device.add(fields),
                (_, None) => {}
            }
        }
        Self { devices: devices.into_iter().map(|it| (it.address.clone(), it)).collect(), drivers }
    }

    /// The virtual functions that `device` has now, each with its index.
    pub fn vfs_of<'d>(&'d self, device: &'d PciDevice) -> impl Iterator<Item = (u32, &'d PciDevice)> {
        let vfs = device.sriov.iter().flat_map(|sriov| &sriov.vfs);
        vfs.filter_map(|(&index, address)| Some((index, self.devices.get(address)?)))
    }

    /// Why the virtual functions of `device` cannot be removed. One that is merely up counts as in use.
    pub fn refusal_to_remove_vfs(&self, device: &PciDevice, host: &HostState) -> Option<Refusal> {
        self.vfs_of(device).find_map(|(_, vf)| {
            let is_up = || vf.nic_that_is_up.as_ref().map(|nic| vf.in_use(&format!("{nic} is up")));
            let mut refusal = vf.refusal_to_take(host).or_else(is_up)?;
            refusal.message = format!("it would remove every virtual function, and {refusal}");
            Some(refusal)
        })
    }
}

impl PciDevice {
    fn add(&mut self, fields: &[&str]) {
        match (fields, &mut self.sriov) {
            (["read-only"], _) => self.is_read_only = true,
            (["virtual"], _) => self.is_virtual = true,
            (&["nic", name, state], _) => {
                self.nics.push(name.into());
                if state == "up" {
                    self.nic_that_is_up = Some(name.into());
                }
            }
            (&["use", words], _) => self.usage = Some(words.into()),
            (["sriov", numbers @ ..], sriov) => *sriov = PhysicalFunction::parse(numbers),
            (&["vf", index, address], Some(sriov)) => {
                sriov.vfs.extend(index.parse().ok().map(|index| (index, address.into())));
            }
            (&["alias", name], Some(sriov)) => sriov.aliases.push(name.into()),
            _ => {}
        }
    }

    pub fn is_nic(&self) -> bool {
        self.class.starts_with("02")
    }

    /// Whether its driver hands it to a process or a guest, as `kt_is_passed_through` has it.
    pub fn is_passed_through(&self) -> bool {
        self.driver.as_ref().is_some_and(|driver| driver.contains("vfio") || driver.contains("uio"))
    }

    fn holder<'s>(&self, host: &HostState<'s>) -> Option<&'s str> {
        host.snapshot.success(&format!("holder of {}", self.address))
    }

    /// Whether every process's open files were searched for it.
    pub fn has_known_holders(&self, host: &HostState) -> bool {
        host.was_read_as_root()
            && (self.is_virtual || self.is_passed_through() || self.holder(host).is_some())
    }

    /// Why it cannot be taken from its driver.
    pub fn refusal_to_take(&self, host: &HostState) -> Option<Refusal> {
        let vital = host.parsed(|| vital_devices::of(host));
        let vital = match vital.as_ref() {
            Ok(vital) => vital,
            Err(why) => return Some(why.clone()),
        };
        if let Some(needed) = vital.iter().find(|it| it.path.rsplit('/').next() == Some(&self.address)) {
            return Some(ReasonCode::Unsafe.because(format!("{} depends on {}", needed.role, self.address)));
        }
        let usage = self.usage.as_deref().or(self.holder(host).filter(|words| !words.is_empty()));
        usage.map(|words| self.in_use(words))
    }

    fn in_use(&self, words: &str) -> Refusal {
        ReasonCode::Unsafe.because(format!("{} is in use: {words}", self.address))
    }
}
