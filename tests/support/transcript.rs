//! Runs the terminal transcripts in a page of the manual, and compares what they print.

use std::process::Command;

use super::{BINARY, Sandbox, run};

/// The language and text of each fenced block.
pub fn blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')).collect()
}

/// Saves each of a page's YAML blocks that starts with `# NAME.yaml`, and replays each `console` block.
#[track_caller]
pub fn follow(page: &str, files: &Sandbox, shell: impl Fn() -> Command) {
    for (language, text) in blocks(page) {
        let name = text.lines().next().and_then(|line| line.strip_prefix("# "));
        match (language, name) {
            ("yaml", Some(name)) if name.ends_with(".yaml") => drop(files.write(name, text)),
            ("console", _) => replay(text, &shell),
            _ => {}
        }
    }
}

/// Runs each `$ ` line with `shell`. The lines below it must be printed, in that order and however they are
/// spaced; `...` stands for any text.
#[track_caller]
pub fn replay(transcript: &str, shell: impl Fn() -> Command) {
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    for exchange in format!("\n{transcript}").split("\n$ ").skip(1) {
        let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let script =
            format!("kerntune() {{ \"$0\" \"$@\"; }}; {}", command.replace("cargo run --", "kerntune"));
        let outcome = run(shell().args(["-c", &script, BINARY]));
        let mut printed = outcome.succeeds().stdout.lines().map(words);
        for line in shown.lines().map(words).filter(|line| line != "...") {
            let pieces: Vec<_> = line.split("...").map(|piece| regex::escape(piece.trim())).collect();
            let pattern = regex::Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap();
            assert!(
                printed.any(|line| pattern.is_match(&line)),
                "`{command}` did not print `{line}`:\n{}",
                outcome.stdout
            );
        }
    }
}
