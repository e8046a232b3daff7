//! The step that writes a kernel file.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::knob::FileKnob;
use super::{readout, sched_features, table};
use crate::mechanism::shared::knob::Pair;
use crate::mechanism::shared::schedule::Scheduled;
use crate::mechanism::{HostState, KernelAction, LiveStep, Value};
use crate::script::shell::{Call, Library};
use crate::script::step::FILES;

static WRITE: Library = Library { source: include_str!("write.sh"), needs: &[&FILES] };

/// A write of a value to a path. A one-way write has no undo.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WriteFile {
    set: Pair,
    undo: Option<Pair>,
    #[serde(skip)]
    is_optional: bool,
}

impl KernelAction for WriteFile {
    fn command(&self) -> Call {
        WRITE.call(if self.is_optional { "kt_try_write" } else { "kt_write" }, [&self.set.0, &self.set.1])
    }

    fn undo(&self) -> Option<Call> {
        self.undo.as_ref().map(|(path, value)| WRITE.call("kt_write_back", [path, value]))
    }

    fn time_limit(&self, _: &HostState) -> Duration {
        Duration::ZERO
    }
}

/// One write for each change, in the same order, since one write can decide whether the next is allowed.
pub fn steps(scheduled: &[Scheduled]) -> Vec<LiveStep> {
    let step = |Scheduled { change, needs_undo }: &Scheduled| {
        let path = FileKnob::path_of(&change.knob)?;
        let write = |value: &Value| {
            value.parts.first().cloned().unwrap_or_else(|| {
                (sched_features::file_of(path).into(), readout::text_to_write(&value.text).into())
            })
        };
        let is_one_way = table::is_one_way_change(path, &change.from.text, &change.to.text);
        let undo = (*needs_undo && !is_one_way).then(|| write(&change.from));
        Some(LiveStep::Write(WriteFile { set: write(&change.to), undo, is_optional: change.is_optional() }))
    };
    // Forwarding deletes an interface's advertised routes unless its accept_ra is 2 by then.
    let keeps_routes =
        |it: &&Scheduled| it.change.to.text == "2" && it.change.knob.to_string().ends_with("/accept_ra");
    let (first, rest): (Vec<_>, Vec<_>) = scheduled.iter().partition(keeps_routes);
    first.into_iter().chain(rest).filter_map(step).collect()
}
