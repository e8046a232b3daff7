//! Files as people save them give the same result as clean ones, or a message that names the cause.

use std::fs;

use crate::support::{Outcome, Sandbox, checkout};

const PLAYBOOK: &str = "---\nname: site  # note\nrollout:\ntunings:\n  - &a\n    hosts: web \n    \
    sysctl:\n      vm.swappiness:\t'{{ a + b + c }}'\n  - <<: *a\n    cmdline:\n...\n";

/// With a byte-order mark, with Windows line ends, and as Notepad's "Unicode".
const WAYS: [fn(&str) -> Vec<u8>; 3] = [
    |text| format!("\u{feff}{text}").into(),
    |text| text.replace('\n', "\r\n").into(),
    |text| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    },
];

fn site(save: fn(&str) -> Vec<u8>) -> Sandbox {
    let snapshot = fs::read_to_string(checkout("examples/site/snapshots/web1.example.json")).unwrap();
    let sandbox = Sandbox::new();
    for (name, text) in [
        ("site.yaml", PLAYBOOK),
        ("hosts", "; note\n[web] \nweb1.example\ta=1 # note\n[empty]\n[web:vars]\n"),
        ("group_vars/web.yaml", "---\nb: 2 \n"),
        ("extra.json", "{\n\t\"c\": 4\n}\n"),
        ("snapshots/web1.example.json", &snapshot),
    ] {
        sandbox.write(name, save(text));
    }
    for config in fs::read_dir(checkout("examples/site/snapshots/kconfig")).unwrap().map(Result::unwrap) {
        let name = format!("snapshots/kconfig/{}", config.file_name().display());
        sandbox.write(&name, save(&fs::read_to_string(config.path()).unwrap()));
    }
    sandbox
}

fn plan(sandbox: &Sandbox) -> Outcome {
    let command =
        "plan site.yaml -i hosts -e @extra.json --snapshots snapshots --format json --out plan.json";
    sandbox.kerntune(&Vec::from_iter(command.split(' ')))
}

#[test]
fn every_kind_of_file_may_be_saved_in_any_way() {
    let clean = plan(&site(|text| text.into())).succeeds().json();
    assert_eq!(clean["hosts"][0]["settings"][0]["wanted"][0], "7");
    for save in WAYS {
        let sandbox = site(save);
        assert_eq!(plan(&sandbox).succeeds().json(), clean);
        // A saved plan is still known for one, and so is replaced; any other file is not.
        sandbox.write("plan.json", save(&sandbox.read("plan.json")));
        plan(&sandbox).succeeds();
        sandbox.write("plan.json", save(PLAYBOOK));
        plan(&sandbox).exits(1).stderr_has("is not a saved plan");
        assert_eq!(fs::read(sandbox.path("plan.json")).unwrap(), save(PLAYBOOK));
    }
}

#[test]
fn a_kernel_config_that_is_lost_or_damaged_is_named_and_unknown() {
    for save in WAYS {
        let sandbox = site(save);
        let plan = || sandbox.kerntune(&["plan", "hz.yaml", "--snapshots", "snapshots"]);
        sandbox.write("hz.yaml", "name: hz\ntunings: [{kconfig: {HZ: 250}}]");
        plan().succeeds().never_says("unknown");
        for config in fs::read_dir(sandbox.path("snapshots/kconfig")).unwrap() {
            fs::write(config.unwrap().path(), "CONFIG_HZ=250\n").unwrap();
        }
        plan().exits(4).stderr_has(".config is damaged");
        fs::remove_dir_all(sandbox.path("snapshots/kconfig")).unwrap();
        plan().exits(4).stderr_has("copy the folder `kconfig`");
    }
}

#[test]
fn what_cannot_be_seen_is_named() {
    for (name, text, cause) in [
        ("site.yaml", "name: a\ntunings: [{sysctl: {net.ipv4.tcp_rmem: 1\u{a0}2 3}}]", "U+00A0"),
        ("site.yaml", "name: a\ntunings:\n\t- name: b\n", "indented with a tab"),
        ("hosts", "[web]\nweb1.example\u{200b}\n", "U+200B"),
        ("hosts", "web:\n  hosts:\n    web1.example:\n      a:\u{a0}1\n", "U+00A0"),
    ] {
        plan(site(|text| text.into()).write(name, text)).exits(1).stderr_has(cause);
    }
}

#[test]
fn a_comment_that_ansible_takes_for_part_of_a_value_gets_a_warning() {
    let sandbox =
        Sandbox::with(&[("hosts", "a\n[all:vars]\nmode=fast # note\nsize=1 # note\nsign='a # b'\n")]);
    let outcome = sandbox.kerntune(&["inventory", "--list", "-i", "hosts"]);
    outcome
        .succeeds()
        .stdout_has("fast # note")
        .stderr_has("hosts:3")
        .never_says("hosts:4")
        .never_says("hosts:5");
}
