//! Finds the lines of kerntune's boot files that it cannot account for: someone else's, or those of a lost ledger.

use std::collections::HashSet;

use super::{CALLS, HEADER, MODPROBE_FILE, MODULES_FILE, REPLAY_SCRIPT, SYSCTL_FILE, UDEV_FILE, is_outdated};
use crate::script::probe::Snapshot;

pub fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

pub fn stores_anything(snapshot: &Snapshot) -> bool {
    let mut lines = [SYSCTL_FILE, MODULES_FILE, MODPROBE_FILE, REPLAY_SCRIPT]
        .into_iter()
        .flat_map(|path| snapshot.value(path))
        .flat_map(str::lines);
    lines.any(|line| !line.trim().is_empty() && !is_comment(line))
}

/// Whether each line of the file stands alone, so that others' lines can be kept beside kerntune's.
pub fn is_list(path: &str) -> bool {
    [SYSCTL_FILE, MODULES_FILE, MODPROBE_FILE, UDEV_FILE].contains(&path)
}

/// What a line sets, and to what, however it is spaced.
fn key_and_value(path: &str, line: &str) -> (String, String) {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    match (path, line.split(" #").next().unwrap_or(line).split_once('=')) {
        _ if is_comment(line) => (words(line), String::new()),
        (SYSCTL_FILE | MODPROBE_FILE, Some((key, value))) => (
            words(key).trim_start_matches('-').replace('/', "."),
            words(value).trim_start_matches('0').into(),
        ),
        // The events of a rule and the subjects of `kt_optional` follow from the other lines.
        (UDEV_FILE, _) if line.contains(REPLAY_SCRIPT) => {
            (words(line.split_once("SUBSYSTEM").map_or(line, |(_, rest)| rest)), String::new())
        }
        (REPLAY_SCRIPT, _) if line.starts_with("kt_optional ") => Default::default(),
        _ => (words(line), String::new()),
    }
}

/// The lines of `now` that are neither in what kerntune stored `earlier`, nor replaced by what is `wanted`.
pub fn lines<'t>(path: &str, now: &'t str, earlier: Option<&str>, wanted: Option<&str>) -> Vec<&'t str> {
    let parsed = |text: Option<&str>| {
        HashSet::<_>::from_iter(text.unwrap_or_default().lines().map(|line| key_and_value(path, line)))
    };
    let (known, replaced) =
        (parsed(earlier), HashSet::<_>::from_iter(parsed(wanted).into_iter().map(|it| it.0)));
    // Another release's functions are not known, so there only comments can be told from them.
    let functions = now.find(CALLS).filter(|_| path == REPLAY_SCRIPT && is_outdated(now)).unwrap_or(0);
    let cut_off = now.lines().next_back().filter(|_| !now.ends_with('\n'));
    let is_cut_off = |line: &str| {
        let mut own = [earlier, wanted, Some(HEADER)].into_iter().flatten().flat_map(str::lines);
        Some(line) == cut_off && own.any(|whole| whole.starts_with(line))
    };
    let is_foreign = |line: &&str| {
        let setting = key_and_value(path, line);
        !(setting.0.is_empty()
            || line.trim() == HEADER.trim()
            || known.contains(&setting)
            || replaced.contains(&setting.0)
            || is_cut_off(line))
    };
    let comments = now[..functions].lines().filter(|line| line.starts_with('#'));
    comments.chain(now[functions..].lines()).filter(is_foreign).collect()
}

/// The first of the `foreign` lines of modprobe.d that has, among its options, one that kerntune stored `earlier` and
/// no longer wants.
pub fn repeating<'t>(
    path: &str,
    foreign: &[&'t str],
    earlier: Option<&str>,
    wanted: Option<&str>,
) -> Option<&'t str> {
    let options = |text: &str| -> HashSet<(String, String)> {
        let lines = text
            .lines()
            .filter_map(|line| line.trim().strip_prefix("options")?.trim().split_once([' ', '\t']));
        lines
            .flat_map(|(module, rest)| rest.split_whitespace().map(move |it| (module.into(), it.into())))
            .collect()
    };
    let given_up =
        &options(earlier.filter(|_| path == MODPROBE_FILE)?) - &options(wanted.unwrap_or_default());
    foreign.iter().copied().find(|line| !options(line).is_disjoint(&given_up))
}

/// Whether `now` sets all that `text` does. Of the replay script only the calls count.
pub fn has_settings_of(path: &str, now: &str, text: &str) -> bool {
    let calls = text.find(CALLS).filter(|_| path == REPLAY_SCRIPT).map_or(text, |at| &text[at..]);
    lines(path, calls, Some(now), None).is_empty()
}

/// `wanted` with the `foreign` lines. They come first, so that none of them overrides a line of kerntune's.
pub fn merged(wanted: Option<&str>, foreign: &[&str]) -> String {
    let own = wanted.and_then(|text| text.strip_prefix(HEADER)).unwrap_or_default();
    format!("{HEADER}{}{own}", super::lines(foreign))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_kerntunes_if_it_was_stored_or_is_replaced() {
        let now = format!("{HEADER}# why\r\n-a.b=1\r\nc.d = 2 # tuned\ne.f = 9\ng.h = 9\ni.j = 1\n\nk.");
        let (earlier, wanted) = ("a.b = 1\nc.d = 02\ne.f = 3\nk.l = 1\n", "g.h = 4\n");
        assert_eq!(lines(SYSCTL_FILE, &now, Some(earlier), Some(wanted)), ["# why", "e.f = 9", "i.j = 1"]);
    }

    #[test]
    fn an_option_that_is_given_up_is_found_in_a_line_that_someone_has_extended() {
        let (earlier, foreign) =
            ("options a x=5\noptions b y=1\n", ["options b x=5 y=1", "options a z=9 x=5"]);
        assert_eq!(
            repeating(MODPROBE_FILE, &foreign, Some(earlier), Some("options b y=1\n")),
            Some(foreign[1])
        );
        assert_eq!(repeating(MODPROBE_FILE, &foreign, Some(earlier), Some(earlier)), None);
    }
}
