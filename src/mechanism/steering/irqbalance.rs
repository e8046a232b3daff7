//! irqbalance, which moves interrupts whatever they were set to, unless it is told to leave them alone. irqbalance(1)

use std::collections::BTreeSet;

use super::placement::{CONFINED, RESERVED};
use super::probe::{ISOLATED, STEERING_PROBE, isolated_cpus};
use crate::base::cpu_set::CpuSet;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::HostState;
use crate::script::probe::{Query, Snapshot};
use crate::script::step::Daemon;

/// As `kt_steered_nics` in irqbalance.sh.
const STEERED_NICS: &str = "/run/kerntune/steered";
/// As `kt_banned_cpus` there.
const BANNED_CPUS: &str = "/run/kerntune/housekeeping/isolated";

pub fn queries() -> Vec<Query> {
    let calls = ["kt_probe_irqbalance", "kt_probe_irqbalance_unit"]
        .map(|it| Query::Call(STEERING_PROBE.call_bare(it)));
    calls
        .into_iter()
        .chain(ISOLATED.map(Query::read))
        .chain([Query::List(format!("{STEERED_NICS}/*")), Query::list(BANNED_CPUS)])
        .collect()
}

/// Whether kerntune has steered the NIC's interrupts in this boot, and so keeps them from irqbalance and `isolation`.
pub fn is_reserved(nic: &str, snapshot: &Snapshot) -> bool {
    snapshot.exists(&format!("{STEERED_NICS}/{nic}"))
}

pub fn placement(nic: &str, snapshot: &Snapshot) -> Option<&'static str> {
    if is_reserved(nic, snapshot) { Some(RESERVED) } else { snapshot.exists(BANNED_CPUS).then_some(CONFINED) }
}

/// A running irqbalance.
pub struct Irqbalance<'s> {
    arguments: Vec<&'s str>,
    /// The lines of `kt_show_irqbalance_unit`.
    unit: Vec<&'s str>,
    /// False for a snapshot that is too old to have them.
    is_unit_known: bool,
}

impl<'s> Irqbalance<'s> {
    pub fn running(snapshot: &'s Snapshot) -> Option<Self> {
        let output = snapshot.output("irqbalance's unit");
        let unit = output.into_iter().flat_map(|it| it.text.lines()).collect();
        Some(Self {
            arguments: snapshot.success("irqbalance")?.split(' ').collect(),
            unit,
            is_unit_known: output.is_some(),
        })
    }

    /// Whether it is systemd's service, which kerntune can give options to.
    fn can_be_restrained(&self) -> bool {
        self.unit.contains(&"takes options")
    }

    /// Whether it has an option that bans interrupts by rules which only it can work out.
    fn has_rules_of_its_own(&self) -> bool {
        let options = ["--banmod", "--policyscript", "-m", "-l"];
        self.arguments.iter().any(|word| options.iter().any(|option| word.starts_with(option)))
    }

    fn banned_interrupts(&self) -> BTreeSet<&'s str> {
        let joined =
            self.arguments.iter().filter_map(|it| it.strip_prefix("--banirq=").or(it.strip_prefix("-i")));
        let apart = self.arguments.windows(2).filter(|pair| ["--banirq", "-i"].contains(&pair[0]));
        joined.chain(apart.map(|pair| pair[1])).collect()
    }

    /// Whether it is known to move some of the interrupts with these numbers.
    pub fn moves_any<'n>(&self, mut numbers: impl Iterator<Item = &'n str>) -> bool {
        let banned = self.banned_interrupts();
        !self.has_rules_of_its_own() && numbers.any(|number| !banned.contains(number))
    }

    /// The CPUs that it gives no interrupt.
    pub fn banned_cpus(&self, snapshot: &Snapshot) -> CpuSet {
        let variable = |name: &str| self.unit.iter().find_map(|line| line.strip_prefix(name));
        match (variable("IRQBALANCE_BANNED_CPUS="), variable("IRQBALANCE_BANNED_CPULIST=")) {
            (Some(mask), _) if !mask.is_empty() => CpuSet::from_mask(mask).unwrap_or_default(),
            (_, Some(list)) => CpuSet::from_list(list).unwrap_or_default(),
            _ => isolated_cpus(snapshot),
        }
    }
}

/// Refuses to place interrupts beside an irqbalance that cannot be told to leave them alone.
pub fn refusal(host: &HostState) -> Option<Refusal> {
    let running = Irqbalance::running(host.snapshot).filter(|_| !host.takes_over(Daemon::Irqbalance))?;
    let why = "irqbalance is running and would undo it. It is not systemd's service with $IRQBALANCE_ARGS, so kerntune \
               cannot restrain it: disable it, or have it leave these interrupts alone";
    (running.is_unit_known && !running.can_be_restrained()).then(|| ReasonCode::Overridden.because(why))
}

/// For steering that irqbalance is not known to undo, nor to leave alone.
pub fn warning(nic: &str, host: &HostState) -> Option<String> {
    let running = Irqbalance::running(host.snapshot).filter(|_| !host.takes_over(Daemon::Irqbalance))?;
    if !running.is_unit_known {
        return Some(
            "irqbalance is running. The snapshot is too old to show whether it can be restrained.".into(),
        );
    }
    let will_be_banned = running.can_be_restrained() && is_reserved(nic, host.snapshot);
    (running.has_rules_of_its_own() && !will_be_banned)
        .then(|| "irqbalance is running, and undoes it unless its options ban this NIC's interrupts.".into())
}
