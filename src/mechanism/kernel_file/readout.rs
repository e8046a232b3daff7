//! From the text that a file shows to the value that can be written to it. Sources are paths in Linux 6.12.

use super::paths::file_name;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::shared::syntax::{self, NULL};

/// The value in a file's text.
pub fn value_in(path: &str, text: &str) -> String {
    if !text.contains('(') {
        return syntax::current(text);
    }
    let words: Vec<_> = text.split_whitespace().collect();
    match words[..] {
        // An md array shows the system's speed limit unless it has its own. drivers/md/md.c, sync_min_show
        [_, "(system)"] if file_name(path).starts_with("sync_speed_") => "system".into(),
        [own, "(local)"] if file_name(path).starts_with("sync_speed_") => own.into(),
        _ => in_parentheses(path, &words).map_or_else(|| syntax::current(text), Into::into),
    }
}

/// The choices that a file lists in itself.
pub fn menu_in<'t>(path: &str, text: &'t str) -> Option<Vec<&'t str>> {
    let words: Vec<_> = text.split_whitespace().collect();
    match in_parentheses(path, &words) {
        Some(_) => Some(words.iter().map(|word| word.trim_matches(['(', ')'])).collect()),
        None => syntax::choices(text),
    }
}

/// debugfs marks a menu's choice as in `none voluntary (full)`. kernel/sched/debug.c, sched_dynamic_show
fn in_parentheses<'t>(path: &str, words: &[&'t str]) -> Option<&'t str> {
    let is_name =
        |word: &&str| word.trim_matches(['(', ')']).chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let is_menu = path.starts_with("/sys/kernel/debug/") && words.iter().all(is_name) && words != [NULL];
    words.iter().filter(|_| is_menu).find_map(|word| word.strip_prefix('(')?.strip_suffix(')'))
}

/// What to write so that a file reads as `value`. An empty line clears a string. drivers/base/driver.c,
/// driver_set_override
pub fn text_to_write(value: &str) -> &str {
    if value == NULL { "" } else { value }
}

/// Refuses to change a file whose text is no value, as an undo would have nothing to write.
pub fn cannot_go_back(now: &str) -> Option<Refusal> {
    let shows = match now {
        _ if now.contains('\n') => "several lines",
        _ if now.starts_with('<') && now.ends_with('>') => now,
        _ => return None,
    };
    Some(ReasonCode::NotWritable.because(format!("it shows {shows}, which an undo could not write back")))
}
