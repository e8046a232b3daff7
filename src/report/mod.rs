//! Views of plans and runs.

pub mod audit;
pub mod audit_playbook;
pub mod audit_text;
pub mod bisect;
mod caption;
pub mod diff;
pub mod history;
pub mod html;
pub mod markdown;
pub mod measure;
pub mod names;
pub mod offline;
mod overview;
pub mod plan;
pub mod plan_text;
pub mod prometheus;
mod row_text;
pub mod run;
mod skips;
pub mod status;
pub mod status_text;
pub mod style;
pub mod symptoms;

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::base::diagnostic::is_harmful;

/// The version of every command's JSON.
pub const FORMAT: u32 = 1;

/// Writes a report as JSON, piece by piece: that of a large fleet is many times the size of the report.
pub fn write_json(out: impl Write, report: &impl Serialize) -> io::Result<()> {
    let mut out = TerminalSafe(BufWriter::with_capacity(1 << 16, out));
    serde_json::to_writer_pretty(&mut out, report)?;
    out.write_all(b"\n")?;
    out.flush()
}

/// Escapes the characters that JSON allows but a terminal would act on. serde_json writes whole characters.
struct TerminalSafe<W>(W);

impl<W: Write> Write for TerminalSafe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|byte| *byte <= b'~') {
            return self.0.write_all(bytes).map(|()| bytes.len());
        }
        for c in String::from_utf8_lossy(bytes).chars() {
            if c > '~' && is_harmful(c) {
                write!(self.0, "\\u{:04x}", u32::from(c))
            } else {
                write!(self.0, "{c}")
            }?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A number with its noun: `3 hosts`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_holds_nothing_that_a_terminal_acts_on() {
        let mut json = vec![];
        super::write_json(&mut json, &"é\u{9b}2J\u{202e}").unwrap();
        assert_eq!(String::from_utf8(json).unwrap(), "\"é\\u009b2J\\u202e\"\n");
    }
}
