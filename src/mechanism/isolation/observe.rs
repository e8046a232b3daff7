//! Isolation as `diff` compares it and `capture` writes it.

use super::expansion::WORKQUEUES;
use super::knob::HousekeepingKnob;
use super::partition::{self, ONLINE};
use super::readout::DEFAULT_AFFINITY;
use crate::base::cpu_set::CpuSet;
use crate::mechanism::Tunable;
use crate::mechanism::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use crate::script::probe::{Query, Reading};

pub fn snapshot_queries() -> Vec<Query> {
    let knobs = HousekeepingKnob::ALL.into_iter().flat_map(|work| work.queries());
    knobs.chain(partition::queries()).chain(WORKQUEUES.map(|(_, pattern)| Query::read(pattern))).collect()
}

const PRESENT: &str = "/sys/devices/system/cpu/present";

type ShowCpus<'a> = dyn Fn(&str) -> Option<String> + 'a;

pub fn observe(observer: &mut Observer) {
    observe_housekeeping(observer);
    let snapshot = observer.host.snapshot;
    let online = partition::cpus_in(ONLINE, snapshot).unwrap_or_default().0;
    let offline = |list: &str| Some(CpuSet(&CpuSet::from_list(list)?.0 - &online).to_string());
    let for_new_interrupts = |mask: &str| {
        let cpus = &CpuSet::from_mask(mask)?.0 & &online;
        Some(if cpus == online { "all".into() } else { CpuSet(cpus).to_string() })
    };
    // Without `nohz_full=`, some kernels show `(null)`.
    let listed = |list: &str| Some(CpuSet::from_list(list).unwrap_or_default().to_string());
    let sets: [(&str, &str, &ShowCpus<'_>); 4] = [
        ("offline CPUs", PRESENT, &offline),
        ("isolated CPUs", "/sys/devices/system/cpu/isolated", &listed),
        ("tickless CPUs", "/sys/devices/system/cpu/nohz_full", &listed),
        ("CPUs of new interrupts", DEFAULT_AFFINITY, &for_new_interrupts),
    ];
    for (name, path, shown) in sets {
        let key = SettingKey::new("", name);
        match snapshot.file(ONLINE).known().and(snapshot.file(path).known()) {
            Ok(text) => {
                let cpus =
                    shown(text.unwrap_or_default().trim()).unwrap_or_else(|| CpuSet::default().to_string());
                observer.add(Area::Cpu, key, Observed::Value(cpus), Place::Fixed);
            }
            Err(why) => observer.add_unknown(Area::Cpu, key, why),
        }
    }
}

fn observe_housekeeping(observer: &mut Observer) {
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
