//! Checks a tuning's `expect`: files that show whether its settings have their effect.

use std::sync::Arc;

use super::row::{Row, RowKind, State};
use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret::is_secret_key;
use crate::mechanism::kernel_file::{table, value_in};
use crate::mechanism::{DesiredValue, Impact, Running};
use crate::playbook::desired::{Desired, Expect, Tuning};
use crate::script::probe::Snapshot;

/// A blocking row for each expectation that fails. An expectation is checked only once its tuning's settings are live.
pub fn failures(desired: &Desired, rows: &[Row], snapshot: &Snapshot) -> Vec<Row> {
    if rows.iter().any(|row| row.impact.is_some_and(|impact| impact != Impact::Reboot)) {
        return vec![];
    }
    let awaits_reboot = rows.iter().any(|row| row.impact.is_some());
    let is_due = |tuning: &&Arc<Tuning>| {
        let mut own = rows
            .iter()
            .filter(|row| row.tuning.as_ref().is_some_and(|other| Arc::ptr_eq(other, tuning)))
            .peekable();
        // A tuning with no settings of its own checks the other tunings' settings, so it waits for those.
        (own.peek().is_some() || !awaits_reboot)
            && own.all(|row| row.impact.is_none() && row.reason.is_none())
    };
    let mut failures = vec![];
    for tuning in desired.tunings.iter().filter(|tuning| !tuning.expects.is_empty()).filter(is_due) {
        failures.extend(tuning.expects.iter().filter_map(|expect| failure(tuning, expect, snapshot)));
    }
    failures
}

pub fn failure(tuning: &Arc<Tuning>, expect: &Expect, snapshot: &Snapshot) -> Option<Row> {
    let refusal = check(expect, snapshot).err()?;
    let mut row = Row {
        running: if refusal.code == ReasonCode::Unreadable { Running::Unreadable } else { Running::Wrong },
        wanted: vec![expect.equals.clone()],
        source: Some(expect.origin.to_string()),
        tuning: Some(tuning.clone()),
        ..Row::of_kind(RowKind::Expectation, &expect.file, State::Blocked)
    };
    row.refuse_as(State::Blocked, refusal);
    Some(row)
}

fn check(expect: &Expect, snapshot: &Snapshot) -> Result<(), Refusal> {
    let failed = |why: String| ReasonCode::ExpectationFailed.because(why);
    let mut paths = snapshot.paths(&expect.file)?;
    paths.retain(|path| !expect.except.iter().any(|pattern| glob::matches(pattern, path)));
    if paths.is_empty() && !expect.if_present {
        return Err(failed("no file matches".into()));
    }
    let wanted = DesiredValue::Exactly(expect.equals.clone());
    for path in paths {
        let text = snapshot.file(path).known()?.ok_or_else(|| failed(format!("{path} is not a file")))?;
        let value = value_in(path, text);
        if !table::syntax(path).accepts(&wanted, &value) && !table::syntax(path).accepts(&wanted, text) {
            // An `expect` can name any file, and one outside the kernel's trees may hold a secret.
            let shown =
                if (path.starts_with("/sys/") || path.starts_with("/proc/sys/")) && !is_secret_key(path) {
                    &value
                } else {
                    "something else"
                };
            return Err(failed(format!("{path} reads {shown}, not {}", expect.equals)));
        }
    }
    Ok(())
}
