//! What an earlier release left on a host: an outdated replay script, and an initramfs with no hook.

use super::builder::{LAST, PlanBuilder};
use super::records::versioned;
use super::row::{Row, RowKind, State};
use crate::mechanism::shared::persist::{self, REPLAY_SCRIPT, UDEV_FILE, initramfs};

/// Adds a row for each of `files` that is written to bring the host up to date. A rollback that changes no claim
/// leaves that to the next apply.
pub fn explain(files: &mut Vec<(&'static str, Option<String>)>, builder: &mut PlanBuilder) {
    let kept = files.iter().filter(|(_, text)| text.is_some());
    let mut renewed = Vec::from_iter(kept.filter_map(|(path, _)| Some((*path, why_renewed(path, builder)?))));
    if builder.is_rollback && builder.claims == builder.before.claims {
        let is_renewed = |path: &str| renewed.iter().any(|(name, _)| *name == path);
        files.retain(|(path, _)| !is_renewed(if *path == UDEV_FILE { REPLAY_SCRIPT } else { path }));
        renewed.clear();
    }
    let row = |name: &str, state, note: &str| Row {
        notes: vec![note.into()],
        ..Row::of_kind(RowKind::Upgrade, name, state)
    };
    builder.add(LAST, renewed.into_iter().map(|(path, why)| row(path, State::ToPersist, why)));
    let warning = "It was built before kerntune kept its files out, so it may set the old values again at boot. \
                   Rebuild it afterwards, with `dracut -f` or `update-initramfs -u`.";
    let stale = initramfs::stale_images(files, builder.host);
    builder.add(LAST, stale.into_iter().map(|image| row(image, State::InSync, warning)));
}

fn why_renewed(path: &str, builder: &PlanBuilder) -> Option<&'static str> {
    let (host, written) = (builder.host, &builder.before.written);
    match host.snapshot.file(path).value() {
        Some(now) if path == REPLAY_SCRIPT => (persist::is_outdated(now)
            && written.get(path) == Some(&versioned::digest(now)))
        .then_some(
            "An earlier release wrote it. It hides its failures, and may set the wrong device or interrupt.",
        ),
        None if initramfs::HOOKS.contains(&path) && initramfs::has_copied_files(host) => {
            Some("It keeps kerntune's files out of the initramfs, where a copy would outlast a rollback.")
        }
        _ => None,
    }
}
