//! Colour, and text that is safe for a terminal. anstream strips the colour where it is not wanted.

use anstyle::{AnsiColor, Style};

use crate::base::diagnostic::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CHANGE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// Indented lines of at most `width` characters, unless one word is longer.
pub fn paragraph(style: Style, indent: usize, text: &str, width: usize) -> String {
    let mut lines: Vec<String> = vec![];
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| indent + line.chars().count() + word.chars().count() < width) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines.iter().map(|line| format!("{:indent$}{}\n", "", paint(style, line))).collect()
}

/// Cells side by side. One that does not fit starts a new line, further in.
pub fn heading(cells: &[(Style, &str)], width: usize) -> String {
    let (mut text, mut used) = (String::new(), 0);
    for (style, cell) in cells.iter().filter(|(_, cell)| !cell.is_empty()) {
        let length = printable(cell).chars().count() + 2;
        if used > 0 && used + length > width {
            text += "\n    ";
            used = 4;
        }
        text += &format!("  {}", paint(*style, cell));
        used += length;
    }
    text + "\n"
}

/// Columns as wide as their widest cell.
pub struct Table<const COLUMNS: usize>([usize; COLUMNS]);

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn fitting<'c>(lines: impl IntoIterator<Item = &'c [String; COLUMNS]>) -> Self {
        let mut widths = [0; COLUMNS];
        for line in lines {
            widths
                .iter_mut()
                .zip(line)
                .for_each(|(width, cell)| *width = printable(cell).chars().count().max(*width));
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
            gap += width + 2 - printable(cell).chars().count();
        }
        line + "\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_terminal_breaks_a_heading_between_its_cells() {
        let cells = ["~ idle", "", "live", "site.yaml:20"].map(|cell| (PLAIN, cell));
        assert_eq!(heading(&cells, 28), "  ~ idle  live  site.yaml:20\n");
        assert_eq!(heading(&cells, 27), "  ~ idle  live\n      site.yaml:20\n");
    }
}
