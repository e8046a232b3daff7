//! Isolation as `diff` compares it and `capture` writes it.

use super::expansion::WORKQUEUES;
use super::knob::HousekeepingKnob;
use super::partition::{self, ONLINE};
use crate::mechanism::Tunable;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::script::probe::{Query, Reading};

pub fn snapshot_queries() -> Vec<Query> {
    let knobs = HousekeepingKnob::ALL.into_iter().flat_map(|work| work.queries());
    knobs.chain(partition::queries()).chain(WORKQUEUES.map(|(_, pattern)| Query::read(pattern))).collect()
}

pub fn observe(observer: &mut Observer) {
    let host = observer.host;
    let online = partition::cpus_in(ONLINE, host.snapshot).unwrap_or_default().to_string();
    let [interrupts, services] = HousekeepingKnob::ALL.map(|work| work.read(host));
    let isolcpus = host.running_cmdline().ok().and_then(|line| line.last("isolcpus")).unwrap_or_default();
    // Any other `isolcpus` would disagree with the one that `isolation` adds.
    let is_whole =
        interrupts == services && isolcpus.starts_with("managed_irq,") && !isolcpus.contains("domain");
    for (work, reading) in HousekeepingKnob::ALL.into_iter().zip([interrupts, services]) {
        let key = SettingKey::new("", &format!("CPUs of {}", work.name()));
        match reading {
            Reading::Value(cpus) if cpus.text == online => {
                observer.add(Area::Cpu, key, Observed::Value("all".into()), Place::Fixed);
            }
            Reading::Value(cpus) => {
                let keys = Place::Keys { keys: &["isolation", "housekeeping"], value: cpus.text.clone() };
                observer.add(
                    Area::Cpu,
                    key,
                    Observed::Value(cpus.text),
                    if is_whole { keys } else { Place::Fixed },
                );
            }
            Reading::Unreadable(why) => observer.add_unknown(Area::Cpu, key, why),
            Reading::Unset | Reading::Unsupported => {}
        }
    }
}
