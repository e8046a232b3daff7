//! The examples. The whole plan of the example site is a golden case in tests/plans.

use serde_json::Value;

use crate::support::overlay::{example_state, snapshot_text};
use crate::support::{BINARY, Outcome, Sandbox, checkout, run};

fn in_checkout(args: &[&str]) -> Outcome {
    run(Sandbox::new().command(BINARY).current_dir(checkout("")).args(args))
}

fn plan_site(more: &[&str]) -> Outcome {
    in_checkout(
        &[&["plan", "examples/site/site.yaml", "--snapshots", "examples/site/snapshots"], more].concat(),
    )
}

/// The settings of a host that are not in sync, as `section name: live -> wanted (impact)`.
fn changes(host: &Value) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let rows = host["settings"].as_array().unwrap().iter().filter(|row| row["state"] != "in_sync");
    let describe = |row: &Value| {
        let [section, name, live, wanted, impact] =
            [&row["section"], &row["name"], &row["live"][0], &row["wanted"][0], &row["impact"]].map(word);
        format!("{section} {name}: {live} -> {wanted} ({impact})")
    };
    rows.map(describe).collect()
}

#[test]
fn the_sites_plan_fits_a_screen() {
    let plan = plan_site(&[]);
    assert!(plan.succeeds().stdout.lines().count() <= 55, "{plan}");
}

#[test]
fn the_sites_inventory_agrees_with_its_snapshots() {
    let settings = |plan: Outcome| {
        let plan = plan.succeeds().json();
        let hosts = plan["hosts"].as_array().unwrap().iter();
        let mut hosts: Vec<_> = hosts.map(|host| (host["name"].to_string(), changes(host))).collect();
        hosts.sort();
        hosts
    };
    assert_eq!(
        settings(plan_site(&["--format", "json", "-i", "examples/site/inventory.ini"])),
        settings(plan_site(&["--format", "json"]))
    );
}

#[test]
fn a_snapshot_holds_all_that_every_built_in_playbook_reads() {
    let mut names = vec![];
    for directory in ["playbooks", "playbooks/catalog"] {
        for entry in std::fs::read_dir(checkout(directory)).unwrap() {
            let file = entry.unwrap().file_name().into_string().unwrap();
            names.extend(file.strip_suffix(".yaml").map(|name| format!("builtin:{name}")));
        }
    }
    assert!(names.len() > 3);
    for name in names {
        let plan = in_checkout(&["plan", &name, "-v", "--snapshots", "examples/site/snapshots"]);
        plan.stdout_has("hosts: ").never_says("is not in the snapshot");
    }
}

#[test]
fn the_local_example_plans_on_this_machine() {
    in_checkout(&["plan", "examples/local.yaml", "--local", "-v"]).succeeds().stdout_has("vm.swappiness");
}

#[test]
fn a_plan_that_shows_a_trial_is_not_applied_without_one() {
    let sandbox = Sandbox::with(&[("site.yaml", "name: site\ntunings: [{name: Audit, cmdline: audit=0}]")]);
    sandbox.write("saved/web1.json", snapshot_text("web1", &example_state("web1").unwrap()));
    sandbox
        .kerntune(&["plan", "site.yaml", "--snapshots", "saved", "--reboot", "--out", "trial.plan"])
        .succeeds()
        .stdout_has("as a trial");
    sandbox.kerntune(&["apply", "trial.plan", "--yes"]).exits(1).stderr_has("add --reboot");
}
