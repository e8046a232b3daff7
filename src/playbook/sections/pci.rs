//! `pci`: the drivers of PCI devices.

use super::shape::{List, Text, section};
use super::{Lowering, Section};

section! {
    /// Not built yet.
    pub struct Pci(List<Text>);
}

impl Section for Pci {
    fn lower(self, _: &mut Lowering) {}
}
