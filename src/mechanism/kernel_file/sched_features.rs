//! The scheduler's features. Their file lists them all, as `NAME` or `NO_NAME`, and takes one such word at a time.
//! So each is a knob of its own, named `FILE#NAME`. kernel/sched/debug.c in Linux 6.12

use crate::base::diagnostic::did_you_mean;
use crate::base::refusal::{ReasonCode, Refusal};

/// The first is its name before Linux 5.13.
pub const FILES: [&str; 2] = ["/sys/kernel/debug/sched_features", "/sys/kernel/debug/sched/features"];

pub fn is_their_file(path: &str) -> bool {
    FILES.contains(&path)
}

pub fn name(word: &str) -> &str {
    word.strip_prefix("NO_").unwrap_or(word)
}

/// The knob that a write of `word` to this file sets.
pub fn knob_name(path: &str, word: &str) -> String {
    if is_their_file(path) { format!("{path}#{}", name(word)) } else { path.into() }
}

/// The file and the feature, if the knob is one.
pub fn split(knob: &str) -> Option<(&str, &str)> {
    knob.split_once('#').filter(|(file, _)| is_their_file(file))
}

/// The file that holds a knob, which for any other knob is its own name.
pub fn file_of(knob: &str) -> &str {
    split(knob).map_or(knob, |(file, _)| file)
}

/// `NAME` or `NO_NAME`, as the file's text has it.
pub fn state<'t>(feature: &str, text: &'t str) -> Option<&'t str> {
    text.split_whitespace().find(|word| name(word) == feature)
}

pub fn unknown(feature: &str, text: &str) -> Refusal {
    let suggestion = did_you_mean(feature, text.split_whitespace().map(name));
    ReasonCode::Unsupported.because(format!("this kernel's scheduler has no feature {feature}{suggestion}"))
}
