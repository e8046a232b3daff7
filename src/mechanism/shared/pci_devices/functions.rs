//! SR-IOV: what a physical function says of its virtual ones.

use std::collections::BTreeMap;

use super::PciDevice;

#[derive(Clone, Debug)]
pub struct PhysicalFunction {
    pub count: u32,
    pub total: u32,
    /// The address of each virtual function, by its index.
    pub vfs: BTreeMap<u32, String>,
    /// Its other names below /sys/class: `infiniband/mlx5_0`.
    pub aliases: Vec<String>,
    /// Linux shows it from 4.15 on.
    placement: Option<VfPlacement>,
}

/// Where the virtual functions appear, and as what.
#[derive(Clone, Copy, Debug)]
struct VfPlacement {
    offset: u16,
    stride: u16,
    model: u16,
}

impl PhysicalFunction {
    pub(super) fn parse(fields: &[&str]) -> Option<Self> {
        let [count, total, offset, stride, model] = fields else { return None };
        let placement = || {
            let model = u16::from_str_radix(model, 16).ok()?;
            Some(VfPlacement { offset: offset.parse().ok()?, stride: stride.parse().ok()?, model })
        };
        let (count, total) = (count.parse().ok()?, total.parse().ok()?);
        Some(Self { count, total, vfs: BTreeMap::new(), aliases: vec![], placement: placement() })
    }
}

impl PciDevice {
    /// The virtual functions that it would gain by having `count`.
    pub fn coming_vfs(&self, count: u32) -> impl Iterator<Item = Self> {
        let indices = self.sriov.iter().flat_map(move |sriov| sriov.count..count.min(sriov.total));
        indices.filter_map(|index| self.coming_vf(index))
    }

    /// drivers/pci/iov.c, pci_iov_virtfn_bus and pci_iov_virtfn_devfn
    fn coming_vf(&self, index: u32) -> Option<Self> {
        let VfPlacement { offset, stride, model } = self.sriov.as_ref()?.placement?;
        let (domain, place) = self.address.split_once(':')?;
        let numbers =
            place.split([':', '.']).map(|number| u8::from_str_radix(number, 16).ok().map(u64::from));
        let [bus, slot, function] = numbers.collect::<Option<Vec<_>>>()?[..] else { return None };
        let own = (bus << 8) + (slot << 3) + function;
        let routing_id = own + u64::from(offset) + u64::from(stride) * u64::from(index);
        Some(Self {
            address: format!(
                "{domain}:{:02x}:{:02x}.{}",
                routing_id >> 8,
                (routing_id >> 3) & 31,
                routing_id & 7
            ),
            id: format!("{}:{model:04x}", self.id.split(':').next()?),
            class: self.class.clone(),
            iommu_group: self.iommu_group.clone(),
            is_virtual: true,
            ..Self::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn coming(address: &str, fields: [&str; 5], count: u32) -> Vec<String> {
        let sriov = PhysicalFunction::parse(&fields);
        let device =
            PciDevice { address: address.into(), id: "8086:10c9".into(), sriov, ..PciDevice::default() };
        device.coming_vfs(count).map(|vf| format!("{} {}", vf.address, vf.id)).collect()
    }

    #[test]
    fn a_virtual_function_is_foretold_from_its_offset_and_stride() {
        let igb = ["1", "7", "128", "2", "10ca"];
        assert_eq!(coming("0000:00:06.0", igb, 3), ["0000:00:16.2 8086:10ca", "0000:00:16.4 8086:10ca"]);
        assert_eq!(coming("0000:3b:00.1", ["0", "1", "384", "2", "4"], 9), ["0000:3c:10.1 8086:0004"]);
        assert!(coming("0000:3b:00.1", ["0", "7", "-", "-", "-"], 2).is_empty());
    }
}
