//! `kerntune validate`, and playbooks as people write and save them.

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, checkout};

/// What `validate` finds, each as `severity file:line:column message (help)`.
fn findings(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let outcome = sandbox.kerntune(&[&["validate", "--format", "json"], args].concat());
    let report = outcome.json();
    outcome.exits(if report["valid"] == true { 0 } else { 1 });
    let line = |finding: &Value| {
        let text = |key: &str| finding[key].as_str().unwrap_or_default().to_owned();
        let place = format!("{}:{}:{}", text("file"), finding["line"], finding["column"]);
        format!("{} {place} {} ({})", text("severity"), text("message"), text("help"))
    };
    report["diagnostics"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn assert_findings(found: &[String], expected: &[(&str, &str)]) {
    let fits =
        |(line, (start, part)): (&String, &(&str, &str))| line.starts_with(start) && line.contains(part);
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(fits), "{found:#?}");
}

/// The whole playbooks that the guide shows.
fn guide() -> Vec<String> {
    let guide = fs::read_to_string(checkout("docs/concepts/playbooks.md")).unwrap();
    let blocks = guide.split("```yaml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    blocks.filter(|block| block.lines().any(|line| line.starts_with("name: "))).map(str::to_owned).collect()
}

#[test]
fn the_guides_playbooks_are_valid_here_and_in_an_editor() {
    let sandbox = Sandbox::with(&[("common.yaml", "name: common")]);
    let schema = jsonschema::draft7::new(&sandbox.kerntune(&["schema"]).json()).unwrap();
    assert!(guide().len() >= 2);
    for playbook in guide() {
        sandbox.write("site.yaml", &playbook);
        assert_findings(&findings(&sandbox, &["site.yaml"]), &[]);
        // An editor types bare numbers and switches as YAML 1.2 does.
        schema.validate(&serde_yaml::from_str(&playbook).unwrap()).unwrap();
    }
}

#[test]
fn every_error_is_reported_at_once_across_includes() {
    let site = "\
name: site
hots: web
include: [common.yaml, comon.yaml]
vars: {rx_ring: 4096}
tunings:
  - when: facts.arhc == 's390x'
    cmdline: iommu.strcit=0
    sysfs: {/etc/motd: x}
  - ethtool:
      - match: {driver: igb}
        rings: {rx: '{{ rx_rnig }}', tx: lots}
        pause: {rx: '{{ a | bol }}', rx: on}
";
    let common = "name: common\ntunings:\n  - sysclt: {vm.a: 1}\n    why: '{{ 1 +'\n";
    let sandbox = Sandbox::with(&[("site.yaml", site), ("common.yaml", common)]);
    assert_findings(
        &findings(&sandbox, &["site.yaml"]),
        &[
            ("error common.yaml:3:5", "did you mean `sysctl`?"),
            ("error common.yaml:4:10", "invalid template"),
            ("error site.yaml:2:1", "did you mean `hosts`?"),
            ("error site.yaml:3:24", "did you mean `common.yaml`?"),
            ("error site.yaml:6:17", "did you mean `arch`?"),
            ("warning site.yaml:7:14", "did you mean `iommu.strict`?"),
            ("error site.yaml:8:13", "not under /sys"),
            ("warning site.yaml:11:25", "did you mean `rx_ring`?"),
            ("error site.yaml:11:42", "expected a whole number or `max`, found `lots`"),
            ("error site.yaml:12:38", "given twice"),
        ],
    );
    let text = sandbox.kerntune(&["validate", "site.yaml"]);
    text.exits(1).stderr_has("--> site.yaml:2:1").stderr_has("2 | hots: web\n  | ^^^^\n");
    assert_eq!(text.stdout, "");
}

#[test]
fn a_name_that_an_inventory_could_define_is_checked_only_with_one() {
    let sandbox = Sandbox::with(&[
        ("site.yaml", "name: site\ntunings:\n  - sysctl: {vm.a: '{{ size }}', vm.b: '{{ facts.cpus }}'}\n"),
        ("hosts", "a size=1\nb\nc\n"),
    ]);
    sandbox.kerntune(&["validate", "site.yaml"]).succeeds().stdout_has("site.yaml: valid");
    let with_hosts = |more: &[&str]| findings(&sandbox, &[&["site.yaml", "-i", "hosts"], more].concat());
    assert_findings(&with_hosts(&[]), &[("error site.yaml:3:24", "`size` is undefined (for b and 1 more)")]);
    assert_findings(&with_hosts(&["-e", "size=2"]), &[]);
    assert_findings(&with_hosts(&["-l", "a"]), &[]);
}

#[test]
fn tunings_that_are_sure_to_meet_must_agree() {
    let check = |later: &str, args: &[&str]| {
        let site =
            format!("name: site\ntunings:\n  - sysctl: {{vm.a: 1}}\n  - {{sysctl: {{vm/a: 2}}, {later}}}\n");
        let sandbox = Sandbox::with(&[("site.yaml", &site), ("hosts", "[db]\ndb1\n")]);
        sandbox.kerntune(&[&["validate", "site.yaml"], args].concat())
    };
    check("", &[])
        .exits(1)
        .stderr_has("site.yaml:4:15")
        .stderr_has("3 |   - sysctl: {vm.a: 1}")
        .stderr_has("override");
    for apart in ["override: true", "when: facts.cpus > 1", "hosts: db"] {
        check(apart, &[]).succeeds();
    }
    check("hosts: db", &["-i", "hosts"]).exits(1).stderr_has("two different values");
    check("override: true", &["-i", "hosts"]).succeeds();
}

#[test]
fn a_playbook_reads_the_same_however_it_was_saved() {
    let text = "---\nname: site  \nvars: {base: &base {vm.a: 1}}\ntunings:\n  - sysctl:\n      <<: *base # shared\n      é: 1\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::new();
    for bytes in [text.as_bytes(), windows.as_bytes(), &utf16] {
        assert_findings(
            &findings(sandbox.write("site.yaml", bytes), &["site.yaml"]),
            &[("error site.yaml:7:7", "`é`")],
        );
    }
}

#[test]
fn a_file_that_is_no_playbook_gets_a_clear_error() {
    let cases = [
        ("", "found nothing"),
        ("- hosts: all\n  tasks: []\n", "a playbook is a mapping"),
        ("tunings: []\n", "`name` is missing"),
        ("name: a\nversion: 2\n", "expected 1"),
        ("name: a\nsysctl: {vm.a: 1}\n", "belongs under `tunings`"),
        ("name: a\ntunings:\n\t- why: x\n", "tab"),
        ("name:\u{a0}a\ntunings: []\n", "line 1 has a no-break space"),
        ("$ANSIBLE_VAULT;1.1;AES256\n3132\n", "ansible-vault"),
        (&"# padding\n".repeat(200_000), "limit of 1 MiB"),
    ];
    for (text, cause) in cases {
        assert_findings(
            &findings(&Sandbox::with(&[("site.yaml", text)]), &["site.yaml"]),
            &[("error", cause)],
        );
    }
}
