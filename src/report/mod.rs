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

use serde::Serialize;

use crate::base::diagnostic::is_harmful;

/// The version of every command's JSON.
pub const FORMAT: u32 = 1;

/// A report as JSON. Also escapes the characters that JSON allows but a terminal would act on.
pub fn json(report: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(report).unwrap_or_default();
    let mut safe = String::with_capacity(text.len() + 1);
    for c in text.chars().chain(['\n']) {
        if c > '~' && is_harmful(c) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// A number with its noun: `3 hosts`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_holds_nothing_that_a_terminal_acts_on() {
        assert_eq!(super::json(&"é\u{9b}2J\u{202e}"), "\"é\\u009b2J\\u202e\"\n");
    }
}
