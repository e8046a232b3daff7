//! A tuning's proof of effect.

use std::sync::Arc;

use super::row::{Row, Running, State};
use crate::base::glob;
use crate::mechanism::want::DesiredValue;
use crate::mechanism::{Impact, kernel_file};
use crate::playbook::desired::{Desired, Expect, Tuning};
use crate::script::probe::Snapshot;

/// Blocking rows for the expectations that fail, of those whose settings are live.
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
        // A tuning with no settings of its own proves those of the others.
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
    let reason = check(expect, snapshot).err()?;
    Some(Row {
        running: if Snapshot::means_unknown(&reason) { Running::Unreadable } else { Running::Wrong },
        wanted: vec![expect.equals.clone()],
        source: Some(expect.origin.to_string()),
        reason: Some(reason),
        tuning: Some(tuning.clone()),
        ..Row::new("expect", &expect.file, State::Blocked)
    })
}

fn check(expect: &Expect, snapshot: &Snapshot) -> Result<(), String> {
    let mut paths = snapshot.paths(&expect.file)?;
    paths.retain(|path| !expect.except.iter().any(|pattern| glob::matches(pattern, path)));
    if paths.is_empty() && !expect.if_present {
        return Err("no file matches".into());
    }
    let wanted = DesiredValue::Exactly(expect.equals.clone());
    for path in paths {
        let text = snapshot.file(path).known()?.ok_or_else(|| format!("{path} is not a file"))?;
        let value = kernel_file::current(text);
        if !kernel_file::accepts(path, &wanted, &value) && !kernel_file::accepts(path, &wanted, text) {
            // Any file can be named here, and it is not ours to print whole.
            let shown = if path.starts_with("/sys/") || path.starts_with("/proc/sys/") {
                &value
            } else {
                "something else"
            };
            return Err(format!("{path} reads {shown}, not {}", expect.equals));
        }
    }
    Ok(())
}
