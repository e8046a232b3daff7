//! Colour, and text that is safe for a terminal. anstream strips the colour where it is not wanted.

use anstyle::{AnsiColor, Style};
use textwrap::{WordSeparator, WordSplitter, WrapAlgorithm};

use crate::base::diagnostic::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CHANGE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// The terminal's width, and whether `-v` was given.
#[derive(Clone, Copy)]
pub struct View {
    pub width: usize,
    pub verbose: bool,
}

impl View {
    /// How many of something to show before the rest are only counted.
    pub fn most(self, usually: usize) -> usize {
        if self.verbose { usize::MAX } else { usually }
    }
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// Wraps text into indented lines of at most `width` columns. A longer word stays whole, so that it can be copied.
pub fn paragraph(style: Style, indent: usize, text: &str, width: usize) -> String {
    let text = printable(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let options = textwrap::Options::new(width.saturating_sub(indent))
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation)
        .word_separator(WordSeparator::AsciiSpace)
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    let lines = textwrap::wrap(&text, options).into_iter().filter(|line| !line.is_empty());
    lines.map(|line| format!("{:indent$}{}\n", "", paint(style, &line))).collect()
}

/// How many columns of a terminal `paint` fills with this text.
pub fn shown_width(text: &str) -> usize {
    textwrap::core::display_width(&printable(text))
}

/// Prints cells side by side. One that does not fit starts a new, indented line.
pub fn heading(cells: &[(Style, &str)], width: usize) -> String {
    let (mut text, mut used) = (String::new(), 0);
    for (style, cell) in cells.iter().filter(|(_, cell)| !cell.is_empty()) {
        let length = shown_width(cell) + 2;
        if used > 0 && used + length > width {
            text += "\n    ";
            used = 4;
        }
        text += &format!("  {}", paint(*style, cell));
        used += length;
    }
    text + "\n"
}

/// The widths of a table's columns, each as wide as its widest cell.
pub struct TextTable<const COLUMNS: usize>([usize; COLUMNS]);

impl<const COLUMNS: usize> TextTable<COLUMNS> {
    pub fn fitting<'c>(lines: impl IntoIterator<Item = &'c [String; COLUMNS]>) -> Self {
        let mut widths = [0; COLUMNS];
        for line in lines {
            widths.iter_mut().zip(line).for_each(|(width, cell)| *width = shown_width(cell).max(*width));
        }
        Self(widths)
    }

    pub fn width(&self) -> usize {
        self.0.iter().filter(|width| **width > 0).map(|width| width + 2).sum()
    }

    pub fn line(&self, cells: &[String; COLUMNS], styles: [Style; COLUMNS]) -> String {
        let mut line = String::new();
        let mut gap = 2;
        for ((cell, style), width) in cells.iter().zip(styles).zip(self.0).filter(|(_, width)| *width > 0) {
            if !cell.is_empty() {
                line += &format!("{:gap$}{}", "", paint(style, cell));
                gap = 0;
            }
            gap += width + 2 - shown_width(cell);
        }
        line + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_breaks_only_between_words() {
        let text = "set  rx-usecs\nin /etc/sysctl.d/10-network.conf now";
        assert_eq!(
            paragraph(PLAIN, 2, text, 14),
            "  set rx-usecs\n  in\n  /etc/sysctl.d/10-network.conf\n  now\n"
        );
        assert_eq!(paragraph(PLAIN, 2, "set rx-usecs", 13), "  set\n  rx-usecs\n");
        assert_eq!(paragraph(PLAIN, 2, "set rx-usecs", 1), "  set\n  rx-usecs\n");
        assert_eq!(paragraph(PLAIN, 2, "set rx-usecs", usize::MAX), "  set rx-usecs\n");
        assert_eq!(paragraph(PLAIN, 2, " ", 13), "");
    }

    #[test]
    fn a_wide_character_takes_two_columns() {
        assert_eq!(paragraph(PLAIN, 0, "東京 大阪", 9), "東京 大阪\n");
        assert_eq!(paragraph(PLAIN, 0, "東京 大阪", 8), "東京\n大阪\n");
        let lines = [["東京", "1"], ["db", "2"]].map(|line| line.map(String::from));
        let table = TextTable::fitting(&lines);
        assert_eq!(lines.each_ref().map(|line| table.line(line, [PLAIN; 2])), ["  東京  1\n", "  db    2\n"]);
    }

    #[test]
    fn a_narrow_terminal_breaks_a_heading_between_its_cells() {
        let cells = ["~ idle", "", "live", "site.yaml:20"].map(|cell| (PLAIN, cell));
        assert_eq!(heading(&cells, 28), "  ~ idle  live  site.yaml:20\n");
        assert_eq!(heading(&cells, 27), "  ~ idle  live\n      site.yaml:20\n");
    }
}
