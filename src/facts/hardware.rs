//! What makes two hosts alike, so that they should run alike.

use super::{Facts, FactsUsed};

impl FactsUsed {
    /// What `Facts::hardware` reads.
    pub fn hardware() -> Self {
        Self::named(&["arch", "machine", "cpu_vendor", "cpu_family", "cpu_model", "virt", "cpus"])
    }
}

impl Facts {
    /// The architecture, the machine and the CPUs, in words that are equal for like hosts. Empty if none is known.
    pub fn hardware(&self) -> String {
        let model = self.cpu_model.map(|model| format!("model {}/{model}", self.cpu_family.unwrap_or(0)));
        let processor = Vec::from_iter(self.cpu_vendor.clone().into_iter().chain(model)).join(" ");
        let processor = self.machine.clone().or(Some(processor).filter(|words| !words.is_empty()));
        let cpus = self.cpus.map(|cpus| format!("{cpus} CPU{}", if cpus == 1 { "" } else { "s" }));
        Vec::from_iter([self.arch.clone(), processor, self.virt.clone(), cpus].into_iter().flatten())
            .join(", ")
    }
}
