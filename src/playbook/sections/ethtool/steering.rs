//! The `steering` of an `ethtool` rule.

use crate::base::cpu_set::CpuSet;
use crate::base::diagnostic::Diagnostic;
use crate::mechanism::Setting;
use crate::mechanism::shared::nic::NicSelector;
use crate::mechanism::steering::{NUMA_LOCAL, SteeringKind, SteeringRule};
use crate::playbook::sections::Lowering;
use crate::playbook::sections::shape::{Switch, Text, mapping};

mapping! {
    pub struct Steering {
        /// The CPUs for the interrupts of the NIC's queues. Each queue gets one, in turn.
        irqs: Text,
        /// The CPUs that every receive queue may hand packets to, or `none`.
        rps: Text,
        /// The CPUs to share out among the transmit queues, or `none`.
        xps: Text,
    }
}

impl Steering {
    pub(super) fn lower(self, selector: &NicSelector, lowering: &mut Lowering) {
        for (kind, text) in SteeringKind::ALL.into_iter().zip([self.irqs, self.rps, self.xps]) {
            if let Some(text) = text
                && let Some(cpus) = lowering.check(cpus(kind, &text))
            {
                let rule = SteeringRule { selector: selector.clone(), kind, cpus };
                lowering.require(kind.key(), &text.origin, Setting::Steering(rule));
            }
        }
    }
}

fn cpus(kind: SteeringKind, written: &Text) -> Result<String, Diagnostic> {
    let text = written.line()?.to_lowercase();
    let is_off = || matches!(Switch::parse(&text), Some(Switch(false))).then(CpuSet::default);
    // `00000010` is a mask, and would be read as CPU 10.
    let is_mask =
        text.split(',').any(|part| part.starts_with('0') && part[1..].starts_with(char::is_numeric));
    match CpuSet::from_list(&text).filter(|_| !is_mask).or_else(is_off) {
        Some(cpus) if cpus.0.is_empty() && kind == SteeringKind::Irqs => {
            Err(written.error("an interrupt needs a CPU"))
        }
        Some(cpus) => Ok(cpus.to_string()),
        None if text == NUMA_LOCAL => Ok(text),
        None => Err(written
            .error(format!("`{}` is not a list of CPUs", written.text))
            .help("write `numa-local`, or numbers and ranges like `2-5,8`; not a mask")),
    }
}
