//! Where a value came from, and errors that point there.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

/// A place in a user's file. Lines and columns count characters from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Origin {
    pub file: Arc<str>,
    pub line: usize,
    pub column: usize,
    #[serde(skip)]
    pub width: usize,
    /// The source line. It is never stored, because the rest of the line may hold a secret.
    #[serde(skip)]
    pub text: Arc<str>,
}

impl Origin {
    /// `FILE:LINE`
    pub fn place(&self) -> String {
        [&*self.file, ":", itoa::Buffer::new().format(self.line)].concat()
    }

    /// The place alone, for a line that must not be shown.
    pub fn without_text(&self) -> Self {
        Self { text: Arc::default(), ..self.clone() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.place())
    }
}

/// Whether a diagnostic stops the command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// An error or a warning about the user's input, with its place in a file if it has one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Diagnostic {
    pub origin: Option<Origin>,
    pub severity: Severity,
    pub message: String,
    pub related: Vec<(Origin, String)>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { origin: None, severity: Severity::Error, message: message.into(), related: vec![], help: None }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    pub fn at(mut self, origin: &Origin) -> Self {
        self.origin = Some(origin.clone());
        self
    }

    pub fn also(mut self, origin: &Origin, label: impl Into<String>) -> Self {
        self.related.push((origin.clone(), label.into()));
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Adds a "did you mean" if one of `known` is close to `typed`.
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(typed, known) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// The diagnostic as text. It has colour codes, so print it through anstream.
    pub fn render(&self) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let mut group = Group::with_title(level.primary_title(printable_lines(&self.message)));
        let primary = self.origin.iter().map(|origin| (origin, AnnotationKind::Primary, None));
        let related =
            self.related.iter().map(|(origin, label)| (origin, AnnotationKind::Context, Some(label)));
        for (origin, kind, label) in primary.chain(related) {
            let (file, label) = (printable(&origin.file), label.map(|label| printable(label)));
            group = match (excerpt(origin), label) {
                (Some((line, span, false)), label) => group.element(
                    Snippet::source(line)
                        .line_start(origin.line)
                        .path(file)
                        .annotation(kind.span(span).label(label)),
                ),
                // The start of the line was cut off, so the renderer would compute a wrong column. Give the
                // place separately.
                (Some((line, span, true)), label) => group.element(place(origin)).element(
                    Snippet::source(line).line_start(origin.line).annotation(kind.span(span).label(label)),
                ),
                (None, Some(label)) => {
                    group.element(Level::NOTE.message(format!("{file}:{}: {label}", origin.line)))
                }
                (None, None) => group.element(place(origin)),
            };
        }
        if let Some(c) = self.origin.iter().flat_map(|origin| origin.text.chars()).find(|&c| is_invisible(c))
        {
            let note =
                format!("this line holds U+{:04X}, which looks like a space or like nothing", u32::from(c));
            group = group.element(Level::NOTE.message(note));
        }
        let help = self.help.iter().map(|help| Level::HELP.message(printable_lines(help)));
        Renderer::styled().term_width(2 * EXCERPT).render(&[group.elements(help)]) + "\n"
    }
}

/// The most characters of a source line that are shown.
const EXCERPT: usize = 140;

fn place(origin: &Origin) -> annotate_snippets::Origin<'static> {
    let file = annotate_snippets::Origin::path(printable(&origin.file));
    match origin.line {
        0 => file,
        line => file.line(line).char_column(origin.column.max(1)),
    }
}

/// The source line made safe to show, the bytes of it to underline, and whether its start was cut off.
fn excerpt(origin: &Origin) -> Option<(String, Range<usize>, bool)> {
    if origin.text.is_empty() {
        return None;
    }
    let start = origin.column.saturating_sub(1);
    let skipped = if start > EXCERPT - 20 { start - EXCERPT / 2 } else { 0 };
    let secret = super::secret::start_in_source(&origin.text).unwrap_or(usize::MAX);
    let mut line = String::from(if skipped > 0 { "..." } else { "" });
    let (mut from, mut to) = (None, None);
    for (column, (offset, c)) in origin.text.char_indices().enumerate().skip(skipped) {
        if column == start {
            from = Some(line.len());
        } else if column == start + origin.width.max(1) {
            to = Some(line.len());
        }
        if offset >= secret || column >= skipped + EXCERPT {
            from.get_or_insert(line.len());
            line.push_str(if offset >= secret { " (hidden)" } else { "..." });
            break;
        }
        // Replace each unsafe character with exactly one other, so that the columns stay right.
        line.push(match c {
            '\t' => ' ',
            c if is_harmful(c) => char::REPLACEMENT_CHARACTER,
            c => c,
        });
    }
    let span = from.unwrap_or(line.len())..to.unwrap_or(line.len());
    Some((line, span, skipped > 0))
}

/// Everything found wrong with the input, so that it is all reported at once.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Drops the source lines, for a file that was decrypted.
    pub fn without_excerpts(mut self) -> Self {
        for diagnostic in &mut self.0 {
            let related = diagnostic.related.iter_mut().map(|(origin, _)| origin);
            diagnostic.origin.iter_mut().chain(related).for_each(|origin| *origin = origin.without_text());
        }
        self
    }

    /// The diagnostics in file order, without repeats.
    pub fn sorted(&self) -> Vec<&Diagnostic> {
        self.0.iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// The sorted diagnostics as text. It has colour codes, so print it through anstream.
    pub fn render(&self) -> String {
        const MOST: usize = 200;
        let all = self.sorted();
        let mut shown: Vec<_> = all.iter().take(MOST).map(|diagnostic| diagnostic.render()).collect();
        if all.len() > MOST {
            shown.push(format!("... and {} more\n", all.len() - MOST));
        }
        shown.join("\n")
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

/// The known name that `typed` is most likely a misspelling of.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let limit = (typed.chars().count() / 3).clamp(1, 3);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= limit)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= limit)
        .min()
        .map(|(_, name)| name)
}

/// `; did you mean NAME?` to end a message with, or nothing if no known name is close.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    closest(typed, known).map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}

/// Makes untrusted text safe for one line of a terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\t' => safe.push(' '),
            c if c.is_control() => safe.extend(c.escape_debug()),
            c if is_harmful(c) => safe.extend(c.escape_unicode()),
            c => safe.push(c),
        }
    }
    safe
}

/// Whether a character looks like a space or like nothing. Text pasted from a web page often has these.
pub fn is_invisible(c: char) -> bool {
    (c.is_whitespace() && !c.is_ascii()) || matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// Whether a character moves a terminal's cursor, or changes the direction of the text after it.
pub fn is_harmful(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes a message safe for a terminal. A very long line loses its middle, because its end says what is
/// wrong.
fn printable_lines(text: &str) -> String {
    let shorten = |line: &str| {
        let chars: Vec<char> = printable(line).chars().collect();
        match chars.len() {
            0..=600 => String::from_iter(chars),
            length => String::from_iter(chars[..200].iter().chain(&['.'; 3]).chain(&chars[length - 200..])),
        }
    };
    text.lines().map(shorten).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str, column: usize, width: usize) -> String {
        let origin = Origin { file: "a.yaml".into(), line: 7, column, width, text: text.into() };
        let rendered = Diagnostic::error("bad \x07").at(&origin).suggest("hots", ["hosts"]).render();
        anstream::adapter::strip_str(&rendered).to_string()
    }

    #[test]
    fn an_error_shows_its_place_line_and_help() {
        let shown = shown("é: {hots: \x1b[2J}", 5, 4);
        for part in
            ["error: bad \\u{7}", "a.yaml:7:5", "7 | é: {hots: \u{fffd}[2J}\n  |     ^^^^\n", "`hosts`?"]
        {
            assert!(shown.contains(part), "{part} in {shown}");
        }
    }

    #[test]
    fn a_long_line_is_cut_around_the_place() {
        let shown = shown(&format!("{0}HERE{0}", "é".repeat(50_000)), 50_001, 4);
        assert!(shown.contains("a.yaml:7:50001") && shown.contains("éHEREé") && shown.len() < 900, "{shown}");
    }

    #[test]
    fn a_password_on_the_line_is_hidden() {
        for column in [1, 25, 99] {
            assert!(!shown("web ansible_become_pass=hunter2 x", column, 30).contains("hunter"));
        }
        for line in ["ansible_password hunter2", "a ansible_aws_ssm_secret_access_key=hunter2 x"] {
            assert!(!shown(line, 1, 1).contains("hunter"), "{line}");
        }
        assert!(shown("cmdline: iommu.passthrough=1", 1, 1).contains("passthrough=1"));
    }
}
