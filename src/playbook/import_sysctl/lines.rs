//! Reads the lines of a sysctl file, and finds the comment that belongs to each. sysctl.d(5) and sysctl.conf(5)

use std::sync::Arc;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::secret;
use crate::playbook::imported::without_secret;

/// A line that names a key.
pub struct Line {
    pub origin: Origin,
    pub key: String,
    /// `None` for `-key`, which only exempts the key from patterns.
    pub value: Option<String>,
    /// It starts with `-`, so a failure to set it is ignored.
    pub may_fail: bool,
    pub paragraph: Arc<Paragraph>,
}

/// Lines with no gap or comment between them.
#[derive(Default)]
pub struct Paragraph {
    /// The comment that leads into them.
    pub why: String,
    /// Earlier comments that belong to no line, such as a file's title.
    pub headings: Vec<String>,
}

/// The comments since the last line with a key.
#[derive(Default)]
struct Comments {
    headings: Vec<String>,
    block: Vec<String>,
    has_gap: bool,
    /// The block ends in a line that was commented out, and so is about that one.
    is_spent: bool,
}

impl Comments {
    fn add(&mut self, text: &str) {
        let text = text.trim_matches(|c: char| "#;".contains(c) || c.is_whitespace());
        if is_assignment(text) {
            self.is_spent = true;
        } else if text.contains(char::is_alphanumeric) {
            if std::mem::take(&mut self.is_spent) {
                self.block.clear();
            } else if self.has_gap {
                self.headings.append(&mut self.block);
            }
            self.has_gap = false;
            self.block.push(without_secret(text));
        }
    }

    fn add_gap(&mut self) {
        self.has_gap = true;
        if std::mem::take(&mut self.is_spent) {
            self.block.clear();
        }
    }

    fn take(&mut self) -> Paragraph {
        let Self { headings, block, is_spent, .. } = std::mem::take(self);
        Paragraph { why: if is_spent { String::new() } else { block.join(" ") }, headings }
    }
}

fn is_assignment(text: &str) -> bool {
    text.split_once('=').is_some_and(|(key, _)| is_key(key.trim()) && !key.contains(':'))
}

fn is_key(text: &str) -> bool {
    text.contains(['.', '/']) && !text.contains(char::is_whitespace)
}

/// Fails if the file has text and none of it names a key.
pub fn read(file: &str, text: &str, notes: &mut Diagnostics) -> Result<Vec<Line>, Diagnostic> {
    let file: Arc<str> = file.into();
    let (mut lines, mut strays, mut comments, mut paragraph) = (vec![], vec![], Comments::default(), None);
    for (whole, line) in text.lines().zip(1..) {
        let text = whole.trim();
        if text.is_empty() || text.starts_with(['#', ';']) {
            if text.is_empty() {
                comments.add_gap()
            } else {
                comments.add(text)
            }
            paragraph = None;
            continue;
        }
        let origin =
            Origin { file: file.clone(), line, column: 1, width: whole.chars().count(), text: whole.into() };
        let (key, value) =
            text.split_once('=').map_or((text, None), |(key, value)| (key, Some(value.trim())));
        let (may_fail, key) = (key.starts_with('-'), key.strip_prefix('-').unwrap_or(key).trim());
        if is_key(key) && (value.is_some() || may_fail) {
            // A comment above a secret may hold an earlier one.
            comments.block.retain(|_| !secret::is_secret_key(key));
            let paragraph = Arc::clone(paragraph.get_or_insert_with(|| Arc::new(comments.take())));
            lines.push(Line { origin, key: key.into(), value: value.map(Into::into), may_fail, paragraph });
        } else {
            // A shell command has the value before the key.
            let is_secret =
                text.split_whitespace().any(|word| word.contains('/') && secret::is_secret_key(word));
            strays.push(if is_secret {
                Origin { text: secret::MASK.into(), width: secret::MASK.len(), ..origin }
            } else {
                origin
            });
        }
    }
    if let Some(origin) = strays.first().filter(|_| lines.is_empty()) {
        return Err(Diagnostic::error("expected `key = value`, like `vm.swappiness = 10`").at(origin));
    }
    let note = |origin| Diagnostic::warning("left out a line that sets no sysctl").at(origin);
    notes.0.extend(strays.iter().map(note));
    Ok(lines)
}
