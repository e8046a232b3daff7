//! Plans a run of grub-mkconfig: what it must produce, and when it must not run.

use super::{DEFAULTS, Grub, Layout, broken_defaults, drop_in, generator};
use crate::boot::edit::ROOT;
use crate::boot::host::HostFiles;
use crate::boot::line::{LineTokens, Syntax};
use crate::boot::unasked::{Asked, Untouched};
use crate::boot::{Cmdline, Edit, Loader, Token};
use crate::script::step::{BootRefresh, ExpectedEntry};

/// Ubuntu's script adds and removes this key with `splash`.
const HANDOFF: &str = "vt.handoff";

pub fn checked(grub: &Grub, asked: &Asked) -> Result<BootRefresh, String> {
    // The files are taken as the host has them, so that a line number is one that the user can find.
    let files = grub.defaults_files(HostFiles::new(grub.host.snapshot))?;
    let mut foreign = files.into_iter().filter(|(path, _)| *path != drop_in::PATH);
    foreign.try_for_each(|(path, text)| broken_defaults::check(path, text))?;
    let settings = grub.settings()?.0;
    generator::check(grub, &settings)?;
    let expected = match (grub.layout, grub.generated_arguments(&settings)) {
        (Layout::Bls(copied), _) => ExpectedEntry { arguments: copied.options(), open_keys: None },
        (_, Some(arguments)) => ExpectedEntry { arguments, open_keys: None },
        (_, None) => edited_entry(grub, asked)?,
    };
    Ok(BootRefresh::Grub { config: grub.config.into(), expected: Some(expected) })
}

/// The default entry with the asked changes and no others, for defaults files that cannot be followed. Only they
/// know what a dropped key goes back to, and whether they hold a `root=` beside the generator's.
fn edited_entry(grub: &Grub, asked: &Asked) -> Result<ExpectedEntry, String> {
    let written = stored_edits(grub);
    let dropped =
        asked.dropped.iter().copied().chain(written.iter().filter(|edit| !asked.edits.contains(edit)));
    let is_replaced = |old: &&Edit| asked.edits.iter().any(|new| new.conflicts_with(old));
    let open = dropped
        .filter(|old| !is_replaced(old))
        .chain(asked.edits.iter().copied().filter(|edit| edit.key() == ROOT));
    let pattern = |token: Token| token.key().replace('_', "[-_]");
    let mut open_keys = Vec::from_iter(open.flat_map(Edit::tokens).map(pattern));
    if open_keys.iter().any(|key| key.starts_with("hugepages")) {
        open_keys.push("hugepages*".into());
    }
    open_keys.sort();
    open_keys.dedup();
    let mut words = LineTokens::new(Syntax::Grub, &[grub.entry.arguments().join(" ")]);
    asked.edits.iter().for_each(|edit| words.put(edit, edit.added_tokens(), Some(0)));
    Ok(ExpectedEntry { arguments: words.values()?.concat(), open_keys: Some(open_keys) })
}

/// The edits in the host's present drop-in. The ledger has them too, unless it was lost.
fn stored_edits(grub: &Grub) -> Vec<Edit> {
    drop_in::stored_edits(grub.host.snapshot)
}

/// Each line that a refresh rewrites, as it is and as it would be, with the file that holds it.
fn rewritten_lines(grub: &Grub) -> Result<Vec<(Cmdline, Cmdline, String)>, String> {
    let entry = grub.refreshed()?.map(|new| (grub.entry.cmdline(), new.cmdline, grub.config.into()));
    // Where the entries are copies of BLS ones, the generator also sets `kernelopts` from the defaults.
    let kernelopts = grub.entry.variables.arguments(grub.entry.variables.get("kernelopts"));
    let values =
        grub.settings()?.0.cmdline().filter(|_| grub.entry.copy_of.is_some() && kernelopts.has(ROOT));
    let variable = values.map(|values| {
        let added = kernelopts.all().take(2).filter(|token| [ROOT, "ro"].contains(&token.key()));
        let words = Vec::from_iter(added.map(Token::text).chain(values.iter().map(String::as_str)));
        (kernelopts.clone(), grub.entry.variables.arguments(&words.join(" ")), grub.grubenv())
    });
    Ok(entry.into_iter().chain(variable).collect())
}

pub fn check_unasked(grub: &Grub, asked: &Asked) -> Result<(), String> {
    let written = stored_edits(grub);
    let edits = Vec::from_iter(asked.edits.iter().chain(&asked.dropped).copied().chain(&written));
    let mut differences = vec![];
    for (current, generated, file) in rewritten_lines(grub)? {
        let (now, then) = (Untouched::of(&current, &edits), Untouched::of(&generated, &edits));
        for key in now.differing_keys(&then).into_iter().filter(|key| *key != HANDOFF) {
            let [old, new] = [&now, &then].map(|line| shown(&line.with_key(key)));
            let origin = origin(grub, key)?.unwrap_or_else(|| format!("it is only in {file}"));
            differences.push(format!("{key} from {old} to {new} ({origin})"));
        }
    }
    if differences.is_empty() {
        return Ok(());
    }
    let config = grub.config;
    let tool = if config == "/boot/grub/grub.cfg" { "grub-mkconfig" } else { "grub2-mkconfig" };
    Err(format!(
        "generating {config} again would also change {}: make {DEFAULTS} agree with the entry, or accept that with \
         `{tool} -o {config}`",
        differences.join(", ")
    ))
}

fn shown(tokens: &[&Token]) -> String {
    match tokens {
        [] => "unset".into(),
        _ => format!("`{}`", Vec::from_iter(tokens.iter().map(|token| token.text())).join(" ")),
    }
}

/// Says which defaults file is the last to change `key`.
fn origin(grub: &Grub, key: &str) -> Result<Option<String>, String> {
    let (mut origin, mut before) = (None, vec![]);
    for (path, settings, _) in grub.settings_by_file()? {
        let Some(values) = settings.cmdline() else { continue };
        let line = grub.entry.variables.arguments(&values.join(" "));
        let after = Vec::from_iter(line.all().filter(|token| token.family() == key).cloned());
        if after != before {
            origin = Some(format!("{} by {path}", if after.is_empty() { "removed" } else { "set" }));
        }
        before = after;
    }
    Ok(origin)
}
