//! TuneD, which applies its active profile late in the boot. Each mechanism's `by_tuned` says which options reach its
//! knobs. Sources are paths in TuneD 2.28.

mod active;
mod devices;
mod machine;
mod section;
mod writes;

use std::rc::Rc;

pub use active::ActiveProfile;
pub use machine::is_older_than;
pub use section::{ActiveOption, ActiveSection};
pub use writes::{TunedEffect, TunedWrite};

use crate::facts::FACTS;
use crate::mechanism::shared::host::HostState;
use crate::script::probe::{PROBE, Query};
use crate::script::shell::Library;
use crate::script::step::Daemon;

static TUNED: Library = Library { source: include_str!("probe.sh"), needs: &[&PROBE, &FACTS] };

pub fn query() -> Query {
    Query::Call(TUNED.call_bare("kt_probe_tuned"))
}

/// `None` where TuneD does not start, will apply nothing, or is taken over from.
pub fn active_profile(host: &HostState) -> Rc<Option<ActiveProfile>> {
    host.parsed(|| ActiveProfile::read(host.snapshot).filter(|_| !host.takes_over(Daemon::Tuned)))
}
