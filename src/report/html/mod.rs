//! Reports as one HTML page that needs nothing else: a map of hosts by settings.
//!
//! All text travels as JSON, and page.js puts it into text nodes.

mod audit;
mod plan;

use base64::Engine;
use indexmap::IndexSet;
use serde::Serialize;

pub use audit::render as audit;
pub use plan::render as plan;

use super::caption::Caption;
use crate::base::diagnostic::printable;

const BODY: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// A state of a host or of a cell. Its sign tells it apart without its colour.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
struct Mark {
    label: &'static str,
    sign: &'static str,
    tone: Tone,
}

/// From the least pressing to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
enum Tone {
    Good,
    Muted,
    Note,
    Change,
    /// A change that resets a link, or cannot be taken back.
    Disrupt,
    Reboot,
    Bad,
}

/// A labelled piece of text, and whether it is a link.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct LabelledText(&'static str, String, bool);

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Column {
    section: String,
    name: String,
    lines: Vec<usize>,
}

/// A column, a mark, the line that the map shows where it has room, and all its lines.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct Cell(usize, usize, usize, Vec<usize>);

#[derive(Serialize)]
struct HostRow {
    name: String,
    mark: usize,
    lines: Vec<usize>,
    cells: Vec<usize>,
}

/// The data of a page. What hosts have in common is stored once and referred to by index, which keeps a large
/// fleet's page small.
#[derive(Default, Serialize)]
struct Page {
    /// What the page calls a column: `setting` or `check`.
    noun: &'static str,
    marks: IndexSet<Mark>,
    lines: IndexSet<LabelledText>,
    columns: IndexSet<Column>,
    cells: IndexSet<Cell>,
    hosts: Vec<HostRow>,
    /// What is said of the whole fleet, while nothing is selected.
    about: Vec<usize>,
}

impl Page {
    fn mark(&mut self, mark: Mark) -> usize {
        self.marks.insert_full(mark).0
    }

    fn line(&mut self, caption: Caption, text: &str) -> usize {
        let is_link = matches!(caption, Caption::Why | Caption::Source) && web_address(text).is_some();
        let text = text.lines().map(printable).collect::<Vec<_>>().join("\n");
        self.lines.insert_full(LabelledText(caption.label(), text, is_link)).0
    }

    fn lines(
        &mut self,
        lines: impl IntoIterator<Item = (impl Into<Caption>, impl AsRef<str>)>,
    ) -> Vec<usize> {
        let lines = lines.into_iter().filter(|(_, text)| !text.as_ref().is_empty());
        lines.map(|(caption, text)| self.line(caption.into(), text.as_ref())).collect()
    }

    fn column(&mut self, section: &str, name: &str, lines: Vec<usize>) -> usize {
        self.columns.insert_full(Column { section: printable(section), name: printable(name), lines }).0
    }

    fn cell(&mut self, column: usize, mark: Mark, brief: &str, lines: Vec<usize>) -> usize {
        let cell = Cell(column, self.mark(mark), self.line(Caption::Prose(""), brief), lines);
        self.cells.insert_full(cell).0
    }

    fn host(&mut self, name: &str, mark: Mark, lines: Vec<usize>, cells: Vec<usize>) {
        let mark = self.mark(mark);
        self.hosts.push(HostRow { name: printable(name), mark, lines, cells });
    }

    fn render(&self, title: &str, summary: &str) -> String {
        // Escape `<`, so that nothing in the data can end its element or open a comment.
        let data = serde_json::to_string(self).unwrap_or_default().replace('<', "\\u003c");
        let (title, summary) = (escape(&printable(title)), escape(summary));
        let policy = format!(
            "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src '{}'; script-src '{}'",
            digest(STYLE),
            digest(SCRIPT)
        );
        let mut page = String::new();
        for (index, part) in BODY.split('$').enumerate() {
            match part {
                _ if index % 2 == 0 => page += part,
                "policy" => page += &policy,
                "title" => page += &title,
                "summary" => page += &summary,
                "style" => page += STYLE,
                "data" => page += &data,
                "script" => page += SCRIPT,
                _ => {}
            }
        }
        page
    }
}

/// The hash by which a Content-Security-Policy allows one script or style sheet. CRLF, which a checkout may
/// have, is hashed as LF, as a browser does.
fn digest(text: &str) -> String {
    let hash = <sha2::Sha256 as sha2::Digest>::digest(text.replace("\r\n", "\n"));
    format!("sha256-{}", base64::engine::general_purpose::STANDARD.encode(hash))
}

/// Escapes text for an HTML element's content.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// `text`, if all of it is one plain http or https address. One with a user name is refused, as it can
/// disguise its host.
pub fn web_address(text: &str) -> Option<&str> {
    let text = text.trim();
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"))?;
    let host = rest.split(['/', '?', '#']).next()?;
    let is_plain = rest.chars().all(|c| c.is_ascii_graphic() && !"<>\"`\\|".contains(c));
    (is_plain && !host.is_empty() && !host.contains('@')).then_some(text)
}
