//! `cpu`: frequency scaling and SMT.

use super::isolation::on_cpus;
use super::shape::{List, Placed, Switch, Text, items, mapping};
use super::{Lowering, Section, checked_name};
use crate::mechanism::DesiredValue;

const CPU: &str = "/sys/devices/system/cpu";

mapping! {
    /// How fast CPUs run, and how many threads each core has. For idle states, see `idle`.
    pub struct Cpu {
        /// Limits the other keys to some CPUs: `isolated` or `housekeeping`, as the playbook's `isolation` has them,
        /// or a list like `2-7`.
        cpus: Text,
        /// Simultaneous multithreading. Off takes all but one thread of each core offline.
        smt: Placed<Switch>,
        /// The cpufreq governor: `performance`, `schedutil`, `powersave`. Of a list, each CPU gets the first
        /// that it offers.
        governor: List<Text>,
        /// The hint for a CPU that picks its own frequency: `performance`, `balance_performance`,
        /// `balance_power` or `power`. Of a list, each CPU gets the first that it offers.
        energy_preference: List<Text>,
        /// Frequencies above the base one: Turbo Boost, Core Performance Boost.
        boost: Placed<Switch>,
    }
}

impl Section for Cpu {
    fn lower(mut self, lowering: &mut Lowering) {
        on_cpus(self.cpus.take(), lowering, |lowering| self.lower_keys(lowering));
    }
}

impl Cpu {
    fn lower_keys(self, lowering: &mut Lowering) {
        if let Some(Placed(on, origin)) = self.smt {
            lowering.file(
                "smt",
                &origin,
                format!("{CPU}/smt/control"),
                DesiredValue::Exactly(on.word().into()),
            );
        }
        for (label, file, choices) in [
            ("governor", "scaling_governor", items(self.governor)),
            ("energy_preference", "energy_performance_preference", items(self.energy_preference)),
        ] {
            let names = choices.iter().filter_map(|name| lowering.check(checked_choice(name)));
            let value = match names.collect::<Vec<_>>() {
                names if names.is_empty() => continue,
                mut names if names.len() == 1 => DesiredValue::Exactly(names.remove(0)),
                names => DesiredValue::FirstOf(names),
            };
            lowering.file(label, &choices[0].origin, format!("{CPU}/cpu[0-9]*/cpufreq/{file}"), value);
        }
        if let Some(Placed(Switch(on), origin)) = self.boost {
            let value = DesiredValue::Exactly(u8::from(on).to_string());
            lowering.file("boost", &origin, format!("{CPU}/cpufreq/boost"), value);
        }
    }
}

fn checked_choice(name: &Text) -> Result<String, crate::base::diagnostic::Diagnostic> {
    match checked_name(name, "a governor's or a preference's name", "_-")?.to_lowercase() {
        text if text == "default" => Err(name
            .error("`default` reads back as another value, so it would never be in sync")
            .help("leave the key out to keep the host's own")),
        text => Ok(text),
    }
}
