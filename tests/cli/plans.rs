//! Golden cases: each folder in tests/plans holds hosts, commands and their whole output.

use std::fs;
use std::path::Path;

use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use similar::TextDiff;

use crate::support::overlay::{Overlay, example_state, snapshot_text};
use crate::support::{BINARY, Sandbox, checkout, run};

/// A plan for each host alone, because a plan for several merges the rows of hosts that are alike.
const PLAN: &str = "plan playbook.yaml --snapshots hosts --detailed-exitcode -v -l {host}";

/// The contents of a case.yaml.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    #[serde(default = "only_plan")]
    commands: Vec<String>,
    #[serde(default)]
    every_host: Overlay,
    #[serde(default)]
    hosts: IndexMap<String, Overlay>,
}

fn only_plan() -> Vec<String> {
    vec![PLAN.into()]
}

impl Case {
    /// The commands to run. One that holds `{host}` is repeated for each host.
    fn command_lines(&self) -> Vec<String> {
        let repeated = |command: &String| {
            if command.contains("{host}") {
                self.hosts.keys().map(|host| command.replace("{host}", host)).collect()
            } else {
                vec![command.clone()]
            }
        };
        self.commands.iter().flat_map(repeated).collect()
    }

    /// Each host's state. A host starts from an earlier one, or from an example with `every_host` laid over it.
    fn states(&self) -> Result<IndexMap<&str, Value>, String> {
        let mut states = IndexMap::<&str, Value>::new();
        for (name, overlay) in &self.hosts {
            let base = overlay.base.as_deref().or(self.every_host.base.as_deref()).unwrap_or("web1");
            let mut state = match states.get(base) {
                Some(earlier) => earlier.clone(),
                None => {
                    let mut state = example_state(base)?;
                    self.every_host.apply(&mut state).map_err(|error| format!("every_host: {error}"))?;
                    state
                }
            };
            overlay.apply(&mut state).map_err(|error| format!("host {name}: {error}"))?;
            states.insert(name, state);
        }
        Ok(states)
    }
}

fn read(folder: &Path, name: &str) -> Result<String, String> {
    fs::read_to_string(folder.join(name)).map_err(|error| format!("cannot read {name}: {error}"))
}

/// A working directory with the folder's files, the snapshots in `hosts`, and a link to `examples`.
fn prepare(folder: &Path, case: &Case) -> Result<Sandbox, String> {
    let sandbox = Sandbox::new();
    for entry in fs::read_dir(folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        sandbox.write(&name, read(folder, &name)?);
    }
    for (host, state) in case.states()? {
        sandbox.write(&format!("hosts/{host}.json"), snapshot_text(host, &state));
    }
    std::os::unix::fs::symlink(checkout("examples"), sandbox.path("examples")).unwrap();
    Ok(sandbox)
}

/// Runs one command. Its output is a file, so no terminal's width or colour reaches it.
fn transcript(sandbox: &Sandbox, command: &str) -> Result<String, String> {
    let args = shlex::split(command).ok_or_else(|| format!("cannot split the command: {command}"))?;
    if let Some(missing) = args.iter().find(|arg| arg.ends_with(".yaml") && !sandbox.path(arg).exists()) {
        return Err(format!("{missing} is missing"));
    }
    let outcome = run(sandbox.command(BINARY).args(args));
    let stderr = if outcome.stderr.is_empty() { "" } else { "--- stderr\n" };
    // Every case would start with this.
    let stdout = outcome.stdout.replace("Offline: from snapshots of unknown age.\n\n", "");
    // The examples' snapshots grow older every day. The age has tests of its own.
    let age = regex::Regex::new(r#"(taken \d{4}-\d\d-\d\d, )[\w ]+ ago|("age_days": )\d+"#).unwrap();
    let stdout = age.replace_all(&stdout, "$1${2}AGE");
    Ok(format!("$ kerntune {command}\n{stdout}{stderr}{}--- exit {}\n", outcome.stderr, outcome.code))
}

fn check(folder: &Path, update: bool) -> Result<(), String> {
    let case: Case =
        serde_yaml::from_str(&read(folder, "case.yaml")?).map_err(|error| format!("case.yaml: {error}"))?;
    let commands = case.command_lines();
    if commands.is_empty() {
        return Err("case.yaml has nothing to run".into());
    }
    let sandbox = prepare(folder, &case)?;
    let transcripts = commands.iter().map(|command| transcript(&sandbox, command));
    let actual = transcripts.collect::<Result<Vec<_>, _>>()?.join("\n");
    if update {
        fs::write(folder.join("expected.txt"), &actual).unwrap();
    }
    let expected = read(folder, "expected.txt")?;
    if expected == actual {
        return Ok(());
    }
    Err(TextDiff::from_lines(&expected, &actual).unified_diff().header("expected.txt", "actual").to_string())
}

#[test]
fn every_case_prints_what_is_expected() {
    let update = std::env::var_os("KERNTUNE_UPDATE").is_some();
    let filter = std::env::var("KERNTUNE_CASE").unwrap_or_default();
    let entries = fs::read_dir(checkout("tests/plans")).unwrap().map(Result::unwrap);
    let mut names: Vec<_> = entries
        .filter(|entry| entry.path().is_dir())
        .map(|entry| entry.file_name().into_string().unwrap())
        .filter(|name| name.contains(&filter))
        .collect();
    names.sort();
    assert!(!names.is_empty(), "no case in tests/plans has {filter:?} in its name");

    let failure = |name: &String| {
        let error = check(&checkout("tests/plans").join(name), update).err()?;
        Some(format!("=== tests/plans/{name}\n{error}\n"))
    };
    let failures: Vec<_> = names.par_iter().filter_map(failure).collect();
    assert!(
        failures.is_empty(),
        "\n{}{} of {} cases failed. If the new output is right, run again with KERNTUNE_UPDATE=1.",
        failures.concat(),
        failures.len(),
        names.len()
    );
}

#[test]
fn a_wrong_or_incomplete_case_fails() {
    let whole = [
        ("case.yaml", "hosts: {a: {files: {/proc/sys/vm/swappiness: 33}}}"),
        ("playbook.yaml", "name: site\ntunings: [{name: Swap, sysctl: {vm.swappiness: 1}}]"),
        ("expected.txt", "something else\n"),
    ];
    let folder = Sandbox::with(&whole);
    let diff = check(folder.root(), false).unwrap_err();
    assert!(diff.contains("\n-something else\n") && diff.contains("\n+--- exit 2\n"), "{diff}");
    assert_eq!(check(folder.root(), true), Ok(()));
    assert!(folder.read("expected.txt").contains("vm.swappiness  33"));
    assert_eq!(check(folder.root(), false), Ok(()));

    for (name, _) in whole {
        let folder = Sandbox::with(&whole);
        fs::remove_file(folder.path(name)).unwrap();
        let error = check(folder.root(), false).unwrap_err();
        assert!(error.contains(name) && error.lines().count() == 1, "{error}");
    }
    for (overlay, error) in [
        ("{fils: {}}", "unknown field `fils`"),
        ("{remove: {paths: [/nowhere]}}", "nothing in paths matches /nowhere"),
        ("{replace: {/proc/cmdline: {nothing: x}}}", "\"nothing\" is not in /proc/cmdline"),
    ] {
        folder.write("case.yaml", format!("hosts: {{a: {overlay}}}"));
        assert!(check(folder.root(), true).unwrap_err().contains(error), "{overlay}");
    }
}
