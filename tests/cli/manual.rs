//! The README and docs/ say what the program does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::transcript::{blocks, follow, replay};
use crate::support::{Sandbox, checkout};

/// Every Markdown file of the project, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    files(checkout(""), &["md"])
}

/// The files below `root` that have one of these extensions, with their text.
fn files(root: PathBuf, extensions: &[&str]) -> Vec<(PathBuf, String)> {
    let mut files = Vec::new();
    let mut folders = vec![root];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let is_hidden = path.file_name().unwrap().to_string_lossy().starts_with('.');
            // Cargo and the linters mark their output with CACHEDIR.TAG.
            if is_hidden
                || path.is_symlink()
                || path.ends_with("target")
                || path.join("CACHEDIR.TAG").exists()
            {
                continue;
            }
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|end| extensions.iter().any(|wanted| end == *wanted)) {
                files.push((path.clone(), fs::read_to_string(path).unwrap()));
            }
        }
    }
    files
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let outside_code = text.split("```").step_by(2).flat_map(str::lines);
    let headings = outside_code.filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
    };
    headings.map(anchor).collect()
}

#[test]
fn the_readme_shows_what_its_first_commands_print() {
    let readme = fs::read_to_string(checkout("README.md")).unwrap();
    let in_checkout = || {
        let mut shell = Command::new("sh");
        shell.current_dir(checkout(""));
        shell
    };
    assert_eq!(blocks(&readme)[0].0, "console");
    replay(blocks(&readme)[0].1, in_checkout);
    let local = readme.lines().find(|line| line.ends_with(" --local")).unwrap();
    replay(&format!("$ {}\n1 host: ...", local.trim()), in_checkout);
}

#[test]
fn each_concept_page_opens_with_an_example_and_prints_what_it_shows() {
    for entry in fs::read_dir(checkout("docs/concepts")).unwrap() {
        let path = entry.unwrap().path();
        let page = fs::read_to_string(&path).unwrap();
        let opening = page.split("\n## ").next().unwrap();
        assert!(opening.contains("```console\n$ kerntune "), "{} opens with no example", path.display());
        // These pages' examples need live hosts, so tests/hosts/tutorial.rs and symptoms.rs run them.
        if path.ends_with("safety.md") || path.ends_with("symptoms.md") {
            continue;
        }
        let sandbox = Sandbox::new();
        std::os::unix::fs::symlink(checkout("examples"), sandbox.path("examples")).unwrap();
        follow(&page, &sandbox, || sandbox.command("sh"));
    }
}

#[test]
fn the_troubleshooting_page_quotes_messages_that_are_in_the_source() {
    let sources = files(checkout("src"), &["rs", "sh"]).into_iter().map(|(_, text)| text.to_lowercase());
    let source: String = sources.collect();
    let page = fs::read_to_string(checkout("docs/guides/troubleshooting.md")).unwrap();
    let messages: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    assert!(messages.len() > 10, "{messages:?}");
    let placeholder = regex::Regex::new("[A-Z]{3,}").unwrap();
    for message in messages {
        for words in placeholder.split(message) {
            assert!(source.contains(&words.to_lowercase()), "`{words}` of `{message}` is not in src/");
        }
    }
}

/// Those that need no host are also run, here and in tests/hosts/tutorial.rs.
#[test]
fn every_command_in_the_manual_is_one_that_the_program_takes() {
    let sandbox = Sandbox::new();
    let mut count = 0;
    for (path, page) in pages() {
        for line in page.lines().filter(|line| line.starts_with("    ") || line.starts_with("$ ")) {
            let line = line.trim_start_matches(['$', ' ']).replace("cargo run --", "kerntune");
            let Some(command) = line.strip_prefix("kerntune ") else { continue };
            let command = command.split([';', '>', '|', '#']).next().unwrap();
            let mut words = shlex::split(command).unwrap();
            // An unknown flag or value is refused before help is shown, and help runs nothing.
            words.push("--help".into());
            let outcome = sandbox.kerntune(&words.iter().map(String::as_str).collect::<Vec<_>>());
            assert!(outcome.stdout.contains("Usage:"), "{}: {line}\n{}", path.display(), outcome.stderr);
            count += 1;
        }
    }
    assert!(count > 20, "only {count} commands were found");
}

#[test]
fn the_readmes_playbook_is_valid() {
    let readme = fs::read_to_string(checkout("README.md")).unwrap();
    let (_, playbook) = blocks(&readme).into_iter().find(|(language, _)| *language == "yaml").unwrap();
    Sandbox::with(&[("site.yaml", playbook)]).kerntune(&["validate", "site.yaml"]).succeeds();
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let (mut count, mut broken) = (0, Vec::new());
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            let has_anchor = |anchor: regex::Match| anchors(&target).iter().any(|has| has == anchor.as_str());
            if !target.exists() || !found.get(2).is_none_or(has_anchor) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
            count += 1;
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    assert!(count > 80, "only {count} links were found");
}
