//! Plans the contents of kerntune's own boot files. A line that it cannot account for is never deleted.

use super::builder::{LAST, PlanBuilder};
use super::goal::{Operation, RollbackScope};
use super::records::ledger::{self, Claims, Ledger};
use super::records::versioned::digest;
use super::row::{Row, RowKind, State};
use super::upgrade;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret;
use crate::boot::{DROP_IN, drop_in_edits};
use crate::mechanism::shared::persist::{self, BootFiles, REPLAY_SCRIPT, UDEV_FILE, UNIT_FILE, foreign};
use crate::script::step::{FileEdit, Step};

/// The replay script, and the files that start it.
const REPLAY_FILES: [&str; 3] = [REPLAY_SCRIPT, UNIT_FILE, UDEV_FILE];

/// What a rollback leaves in place although it was asked to take it back.
#[derive(Clone, Debug, Default)]
pub struct StillStored {
    pub reasons: Vec<String>,
    /// The ledger must keep its claims, so that the same command can finish the work.
    pub keeps_claims: bool,
}

#[derive(Default)]
pub struct OwnFiles {
    pub steps: Vec<Step>,
    pub still_stored: StillStored,
}

/// What becomes of a file that differs from what the playbooks own.
enum Treatment {
    Write(Option<String>),
    Leave,
    /// It must change, and that would lose someone else's line.
    Stuck(Refusal),
}

pub fn plan(builder: &mut PlanBuilder, after: &mut Ledger) -> Result<OwnFiles, Refusal> {
    let (snapshot, before) = (builder.host.snapshot, builder.before);
    let boot_files = BootFiles::of(&after.claims.rules());
    let mut files = boot_files.render();
    files.extend(persist::initramfs::hooks(&files, builder.host));
    upgrade::explain(&mut files, builder);

    let (mut own, mut left, mut digests) = (OwnFiles::default(), vec![], vec![]);
    let mut earlier_files = None;
    for (path, wanted) in &mut files {
        let now = snapshot.file(path).value().filter(|now| Some(*now) != wanted.as_deref());
        let is_as_written = now.is_none_or(|now| before.written.get(*path) == Some(&digest(now)));
        // A replay script from another release is not drift if it restores the same settings in the same way.
        let may_stay = |now: &&str| *path == REPLAY_SCRIPT && !persist::is_outdated(now);
        if let Some(now) = now.filter(may_stay).filter(|now| is_as_written && boot_files.has_same_calls(now))
        {
            *wanted = Some(now.into());
        }
        digests.push((*path, wanted.as_deref().map(digest)));
        let Some(now) = now.filter(|_| !is_as_written && !left.contains(path)) else { continue };

        let earlier_files = earlier_files.get_or_insert_with(|| rendered(&before.claims, builder));
        let earlier = earlier_files.iter().find(|file| file.0 == *path).and_then(|file| file.1.as_deref());
        let lines = foreign::lines(path, now, earlier, wanted.as_deref());
        let settings = Vec::from_iter(lines.iter().copied().filter(|line| !foreign::is_comment(line)));
        if builder.is_rollback
            && let Some(line) = foreign::repeating(path, &settings, earlier, wanted.as_deref())
        {
            let line = quoted(path, &[line]);
            own.still_stored
                .reasons
                .push(format!("{path} has {line}, so it is still stored. Edit that by hand"));
            own.still_stored.keeps_claims = true;
        }
        let is_replay = |path: &str| path == REPLAY_SCRIPT;
        let does_its_job = match (*path, wanted.is_some()) {
            (REPLAY_SCRIPT, true) => boot_files.has_same_calls(now),
            (REPLAY_SCRIPT, false) => earlier.is_none(),
            (UNIT_FILE, true) => now.contains(REPLAY_SCRIPT),
            (_, is_wanted) => is_wanted || earlier.is_none(),
        };
        let treatment = match settings.first() {
            _ if lines.is_empty() => continue,
            Some(_) if !foreign::is_list(path) && does_its_job => Treatment::Leave,
            Some(_) if is_replay(path) || (*path == UNIT_FILE && wanted.is_some()) => {
                Treatment::Stuck(stuck(path, &settings))
            }
            _ => Treatment::Write(with_foreign_lines(now, wanted.as_deref(), &lines)),
        };
        let leaves_replay = is_replay(path) && (wanted.is_none() || matches!(treatment, Treatment::Stuck(_)));
        match treatment {
            Treatment::Write(text) => *wanted = text,
            Treatment::Stuck(why) if !builder.is_rollback => return Err(why),
            Treatment::Stuck(why) => {
                own.still_stored.reasons.push(why.message);
                own.still_stored.keeps_claims = true;
                left.extend(if leaves_replay { &REPLAY_FILES[..] } else { std::slice::from_ref(path) });
                continue;
            }
            Treatment::Leave => {
                left.extend(if leaves_replay { &REPLAY_FILES[..] } else { std::slice::from_ref(path) })
            }
        }
        if foreign::is_list(path) || is_replay(path) {
            name_unowned(path, &settings, builder, &mut own.still_stored);
        }
    }
    let edits = drop_in_edits(snapshot);
    let unowned = edits.iter().filter(|edit| {
        !before.claims.edits().contains(edit) && !before.booted_claims().edits().contains(edit)
    });
    let unowned = Vec::from_iter(unowned.filter(|_| builder.is_rollback).map(|edit| edit.text()));
    name_unowned(DROP_IN, &unowned, builder, &mut own.still_stored);

    if builder.is_idle_rollback() {
        return Ok(own);
    }
    files.retain(|(path, _)| !left.contains(path));
    digests.retain(|(path, _)| !left.contains(path));
    after
        .written
        .retain(|path, _| after.claims != Claims::default() && digests.iter().all(|it| it.0 != path));
    after.written.extend(digests.into_iter().filter_map(|(path, digest)| Some((path.into(), digest?))));
    own.steps = persist::steps(&files, builder.host)?;
    own.steps.splice(..0, hide_secrets(&files, builder));
    Ok(own)
}

fn rendered(claims: &Claims, builder: &PlanBuilder) -> Vec<(&'static str, Option<String>)> {
    let mut files = BootFiles::of(&claims.rules()).render();
    files.extend(persist::initramfs::hooks(&files, builder.host));
    files
}

/// A file that differs only in where its comments stand is not written again.
fn with_foreign_lines(now: &str, wanted: Option<&str>, foreign: &[&str]) -> Option<String> {
    let merged = foreign::merged(wanted, foreign);
    let is_read = |line: &&str| !foreign::is_comment(line) && !line.trim().is_empty();
    let is_same = now.lines().filter(is_read).eq(merged.lines().filter(is_read));
    Some(if is_same { now.into() } else { merged })
}

fn quoted(path: &str, lines: &[&str]) -> String {
    // A script's calls follow its functions.
    let first = if path == REPLAY_SCRIPT { lines.last() } else { lines.first() }.copied().unwrap_or_default();
    let first = format!("{:.100}", secret::mask(first.trim()));
    if lines.len() > 1 { format!("lines such as `{first}`") } else { format!("the line `{first}`") }
}

fn stuck(path: &str, lines: &[&str]) -> Refusal {
    ReasonCode::BadRecord.because(format!(
        "{path} must be written anew, and has {}, which no playbook is known to own. If the host's records were lost, \
         apply all of its playbooks in one command. Otherwise move your lines elsewhere, and delete the file",
        quoted(path, lines)
    ))
}

/// Names the settings in a file that have no owner. They stay, so a rollback that may have meant them is not complete.
fn name_unowned(path: &str, settings: &[&str], builder: &mut PlanBuilder, still_stored: &mut StillStored) {
    if settings.is_empty() {
        return;
    }
    builder.has_unowned_lines = true;
    let what = format!("{path} has {}, which no playbook is known to own", quoted(path, settings));
    let way_out = "Apply the playbook that wrote it, to own it again, or delete it by hand";
    let is_meant = match builder.goal.operation {
        Operation::Converge(_) => false,
        Operation::Rollback(RollbackScope::All) => true,
        Operation::Rollback(RollbackScope::Playbook(ref name)) => builder.before.claims.of(name).is_empty(),
        Operation::Rollback(RollbackScope::Run(_)) => builder.lacks_claims_of_run,
    };
    if is_meant {
        still_stored.keeps_claims |= builder.takes_back_one_run();
        still_stored.reasons.push(format!("{what}, so it is still stored. {way_out}"));
    } else {
        builder.notes.push(format!("{what}. It stays. {way_out}."));
    }
}

/// Steps that only take the permission to read from the files which hold a secret and do not change otherwise.
fn hide_secrets(files: &[(&str, Option<String>)], builder: &mut PlanBuilder) -> Vec<Step> {
    let snapshot = builder.host.snapshot;
    let unchanged = files.iter().filter(|(path, text)| snapshot.file(path).value() == text.as_deref());
    let mut steps = vec![];
    for path in unchanged.map(|(path, _)| *path).chain([ledger::PATH]) {
        let exposed = |text: &&str| !snapshot.private.contains(path) && secret::holds_secret(text);
        let Some(text) = snapshot.file(path).value().filter(exposed).map(String::from) else { continue };
        let notes =
            vec!["It holds a secret that every user can read, and becomes readable by root alone.".into()];
        builder.add(LAST, [Row { notes, ..Row::of_kind(RowKind::Upgrade, path, State::ToPersist) }]);
        steps.push(Step::File(FileEdit { path: path.into(), before: Some(text.clone()), after: Some(text) }));
    }
    steps
}
