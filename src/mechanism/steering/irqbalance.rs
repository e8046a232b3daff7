//! irqbalance, which moves interrupts whatever they were set to. irqbalance(1)

use crate::base::refusal::{ReasonCode, Refusal};
use crate::facts::IRQBALANCE;
use crate::script::probe::{Query, Snapshot};

pub fn enabled_query() -> Query {
    Query::list(IRQBALANCE)
}

/// Whether it runs, with none of the options that could make it leave a device alone.
pub fn moves_all_interrupts(snapshot: &Snapshot) -> bool {
    let options = ["--banirq", "--banmod", "--policyscript", "-i", "-m", "-l"];
    let restrains = |word: &str| options.iter().any(|option| word.starts_with(option));
    snapshot.success("irqbalance").is_some_and(|arguments| !arguments.split(' ').any(restrains))
}

pub fn refusal(snapshot: &Snapshot) -> Option<Refusal> {
    let why =
        "irqbalance is running and would undo it; disable that, or give it `--banirq` or `--policyscript`";
    moves_all_interrupts(snapshot).then(|| ReasonCode::Overridden.because(why))
}

pub fn warning(snapshot: &Snapshot) -> Option<String> {
    let warning = match snapshot.success("irqbalance") {
        Some(_) => "irqbalance is running, and undoes it unless its options ban this NIC's interrupts.",
        None if snapshot.exists(IRQBALANCE) => "irqbalance is enabled, and may undo it after a boot.",
        None => return None,
    };
    Some(warning.into())
}
