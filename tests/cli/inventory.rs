//! Inventories and patterns: the right values, the errors, and agreement with Ansible itself.

use serde_json::{Value, json};

use crate::support::{BINARY, Outcome, Sandbox, run};

const INI: &str = r#"# A comment
; Another
lone ansible_host=192.0.2.1
moved

[prod:children]
db   # declared below
web

[web]
web[01:03].example.com:2222	rack=070 mode=off ring=4096
edge-[a:e:2] note="two words" list="[1, 'b', None]" cut=a#b
moved quoted='"8"' path=C:\\tmp pair=1,2 cpus=2-5 empty=

[db]  # a note
db[8:10] ratio=6.10 map="{'a': {'b': True}}" big=1_000 negative=-3 hex=0xff
2001:db8::1
[2001:db8::2]:2200
192.0.2.[1:2]:22
[x:y].example.com

[canary]
db9:2022
web01.example.com winner=host

[spare]

[prod:vars]
a=False
b=FALSE
c=0x10
d=1 # note
e = some text # kept
f="quoted\ttext"
g={{ undefined_template }}
h=(1, 2.5e3, 'x' "y")
winner=prod

[web:vars]
winner=web

[canary:vars]
ansible_group_priority=10
winner=canary
tie=canary

[all:vars]
winner=all
"#;

const YAML: &str = r#"---
all:
  vars: {winner: all, octal: 0010, text: 0080, mac: 52:54:00:12:34:56, switch: off, nothing: ~}
  hosts:
    top:
  children:
    east:
      vars: &shared {winner: east, raw: !unsafe "{{ raw }}"}
      children:
        deep:
          hosts:
            n[1:3]:2201: {ring: 1024}
          vars:
            <<: *shared
            winner: deep
    west:
      hosts: n2
      vars:
        winner: west
        locked: !vault |
          $ANSIBLE_VAULT;1.1;AES256
          6162
alpha: {hosts: {tied: }, vars: {by_priority: alpha, by_name: alpha, ansible_group_priority: 2}}
beta: {hosts: {tied: }, vars: {by_priority: beta, by_name: beta}}
gamma: {hosts: {tied: }, vars: {by_name: gamma, ansible_group_priority: 2}}
deep:
"#;

const SCRIPT_WITH_META: &str = r#"#!/bin/sh
[ "$1" = --list ] || exit 1
echo '{"cloud": {"hosts": ["c2", "c1"], "vars": {"zone": "a"}, "children": ["bare"]}, "bare": ["c3"],
  "_meta": {"hostvars": {"c1": {"n": 1.5, "raw": {"__ansible_unsafe": "{{ x }}"}}, "stranger": {"n": 2}}}}'
"#;

const SCRIPT_BY_HOST: &str = r#"#!/bin/sh
if [ "$1" = --list ]; then echo '{"old": ["o1", "o2"]}'; else echo "{\"me\": \"$2\"}"; fi
"#;

fn site() -> Sandbox {
    let site = Sandbox::with(&[
        ("hosts.ini", INI),
        ("hosts.yml", YAML),
        ("bare-yaml", YAML),
        ("hosts.json", "{\n\t\"g\": {\"hosts\": {\"j1\": {\"face\": \"\\ud83d\\ude00\", \"n\": 1e3}}}\n}"),
        ("limit.txt", "db9\n\nweb01.example.com\n"),
        ("extra.yml", "winner: file\nswitch: on\n"),
        ("dir/10-first", "[app]\na1 order=first own=line\n[app:vars]\nlayer=source\n[site:children]\napp\n"),
        ("dir/20-more/second.yml", "app: {hosts: {a1: {order: second}, a2: }}"),
        ("dir/README.md", "not [an inventory"),
        ("dir/10-first.bak", "stale"),
        ("dir/.hidden", "hidden"),
        ("dir/group_vars/all.yml", "layer: all-file\nbeside: inventory\ngroup: all"),
        ("dir/group_vars/site.json", r#"{"group": "site", "depth": "site"}"#),
        ("dir/group_vars/app/0.json", r#"{"e": 1e3, "t": true, "u": {"__ansible_unsafe": "{{ u }}"}}"#),
        ("dir/group_vars/app/1.yml", "depth: app\npart: 1\nown: group"),
        ("dir/group_vars/app/2/nested", "part: 2"),
        ("dir/group_vars/app/3.txt", "part: 3"),
        ("dir/group_vars/app.yml", "part: shadowed"),
        ("dir/group_vars/unused.yml", "[broken"),
        ("dir/host_vars/a2.yaml", "own: file\nplace: inventory"),
        ("dir/host_vars/a1.yml", "---\n# nothing yet\n"),
        ("play/group_vars/all", "beside: playbook\ngroup: playbook-all"),
        ("play/group_vars/site.yml", "depth: playbook-site"),
        ("play/host_vars/a2.yml", "place: playbook"),
    ]);
    site.write_executable("cloud.sh", SCRIPT_WITH_META).write_executable("old.sh", SCRIPT_BY_HOST);
    site
}

fn inventory(site: &Sandbox, args: &str) -> Outcome {
    run(site.command(BINARY).arg("inventory").args(args.split(' ')))
}

#[track_caller]
fn assert_vars(site: &Sandbox, args: &str, expected: Value) {
    let vars = inventory(site, args).succeeds().json();
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&vars[name], value, "{name} with {args}");
    }
}

const PATTERNS: &[(&str, &str)] = &[
    ("ungrouped", "lone"),
    ("spare", ""),
    ("canary:lone", "db9 web01.example.com lone"),
    ("&canary,web", "web01.example.com"),
    ("!prod", "lone"),
    ("canary:!db", "web01.example.com"),
    ("lone moved", "lone moved"),
    ("edge-*", "edge-a edge-c edge-e"),
    ("can*:db?", "db9 web01.example.com db8"),
    ("edge-[ac]", "edge-a edge-c"),
    (r"~(db|edge-)[1a]", "edge-a db10"),
    ("db[0]", "db8"),
    ("web[-1]", "moved"),
    ("db[1:2]:lone", "db9 db10 lone"),
    ("web[5:]", "edge-e moved"),
    ("prod[0]", "web01.example.com"),
    ("2001:db8::1", "2001:db8::1"),
    ("2001:db8::2,192.0.2.*", "2001:db8::2 192.0.2.1 192.0.2.2"),
    ("localhost", "localhost"),
];

#[test]
fn patterns_select_in_ansibles_order() {
    let site = site();
    for (pattern, expected) in PATTERNS {
        let outcome = site.kerntune(&["inventory", "-i", "hosts.ini", "--list-hosts", pattern]);
        assert_eq!(outcome.succeeds().stdout.lines().collect::<Vec<_>>().join(" "), *expected, "{pattern}");
    }
    assert_eq!(inventory(&site, "-i hosts.ini --list-hosts db -l @limit.txt").succeeds().stdout, "db9\n");
}

#[test]
fn a_term_that_names_nothing_is_an_error() {
    let site = site();
    inventory(&site, "-i hosts.ini --list-hosts web:!canery").exits(1).stderr_has("did you mean `canary`?");
    inventory(&site, "-i hosts.ini --list -l wbe,x9*").exits(1).stderr_has("`wbe`").stderr_has("`x9*`");
    for pattern in ["canary[2]", "canary[-3]", "~(", "!", ","] {
        inventory(&site, &format!("-i hosts.ini --list -l {pattern}")).exits(1);
    }
    // An empty limit, from an unset shell variable or an empty file, must not mean every host.
    site.write("empty", "");
    inventory(&site, "-i hosts.ini --list -l @empty").exits(1).stderr_has("empty");
    inventory(&site, "-i hosts.ini --list --limit=").exits(1).stderr_has("empty");
}

#[test]
fn values_have_ansibles_types() {
    let site = site();
    let ini = json!({"a": false, "b": "FALSE", "c": 16, "d": 1, "rack": "070", "mode": "off", "ansible_port": 2222});
    assert_vars(&site, "-i hosts.ini --host web02.example.com", ini);
    let yaml = json!({"octal": 8, "text": "0080", "mac": 41135085296_u64, "switch": false});
    assert_vars(&site, "-i hosts.yml --host top", yaml);
    assert_vars(&site, "-i hosts.json --host j1", json!({"face": "😀", "n": 1000.0}));
    let extra = json!({"n": "1", "m": 2, "switch": true, "winner": "last"});
    assert_vars(&site, "-i hosts.yml --host top -e n=1 -e {\"m\":2} -e @extra.yml -e winner=last", extra);
}

#[test]
fn depth_then_priority_then_name_decides() {
    let site = site();
    assert_vars(&site, "-i hosts.yml --host n2", json!({"winner": "deep"}));
    assert_vars(&site, "-i hosts.yml --host tied", json!({"by_priority": "alpha", "by_name": "gamma"}));
}

#[test]
fn variable_files_layer_as_in_ansible() {
    let site = site();
    let expected = json!({"order": "second", "own": "line", "layer": "all-file", "depth": "app", "part": 2});
    assert_vars(&site, "-i dir --host a1", expected);
    assert_vars(&site, "-i dir --host a1", json!({"e": 1000.0, "t": true}));
    let expected =
        json!({"beside": "playbook", "group": "site", "depth": "playbook-site", "place": "playbook"});
    assert_vars(&site, "-i dir --playbook-dir play --host a2", expected);
    let mut from_environment = site.command(BINARY);
    from_environment.env("ANSIBLE_INVENTORY", "dir,old.sh").args(["inventory", "--list-hosts"]);
    assert_eq!(run(&mut from_environment).succeeds().stdout, "o1\no2\na1\na2\n");
}

#[test]
fn a_saved_listing_reads_back_the_same() {
    let site = site();
    let first = inventory(&site, "-i hosts.ini -i hosts.yml -i cloud.sh --list");
    site.write("saved.json", &first.succeeds().stdout);
    assert_eq!(inventory(&site, "-i saved.json --list").succeeds().json(), first.json());
}

#[test]
fn a_failed_export_is_named() {
    let site = Sandbox::with(&[("empty.json", ""), ("bad.json", r#"{"_meta": {}, "web": ["w1",]}"#)]);
    inventory(&site, "-i empty.json --list").succeeds().stderr_has("empty.json is empty");
    inventory(&site, "-i bad.json --list").exits(1).stderr_has("trailing comma").stderr_has("bad.json:1:28");
}

#[test]
fn files_are_read_as_people_save_them() {
    let site = site();
    for (name, text) in [("hosts.ini", INI), ("hosts.yml", YAML)] {
        let args = format!("-i {name} --list");
        let clean = inventory(&site, &args).succeeds().json();
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        // A Windows share marks every file executable.
        site.write_executable(name, text);
        for bytes in [text.as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(inventory(site.write(name, bytes), &args).succeeds().json(), clean);
        }
    }
}

#[test]
fn every_error_is_reported_at_its_place() {
    let ini = "[web]\nw[3:1]\nw1 stray\nw2 a='open\n[wbe:vars]\nnovalue\n[web:chidlren]\n[a:children]\nb\n[b:children]\na\n";
    let site = Sandbox::with(&[
        ("hosts", ini),
        ("more.yml", "db:\n  hosts:\n    - d1\n"),
        ("group_vars/web.yml", "- a list\n"),
    ]);
    let outcome = inventory(&site, "-i hosts -i more.yml -i hots --list");
    let places = ["hosts:2:1", "hosts:3:4", "hosts:4:6", "hosts:5:1", "hosts:6:1", "hosts:7:1", "hosts:11:1"];
    let others = ["more.yml:3:", "group_vars/web.yml:1:", "w1 stray"];
    let hints = ["mean `web`", "mean `children`", "mean `hosts`", "form a loop"];
    for text in places.iter().chain(&others).chain(&hints) {
        outcome.exits(1).stderr_has(text);
    }
}

#[test]
fn scripts_answer_or_say_why_not() {
    let site = site();
    assert_vars(&site, "-i cloud.sh --host c3", json!({"zone": "a"}));
    assert_vars(&site, "-i old.sh --host o2", json!({"me": "o2"}));
    for (body, reason) in [
        ("echo expired >&2; exit 3", "expired"),
        ("echo hello", "not JSON"),
        (r#"echo '{"g": {"hosts": "h"}}'"#, "must be a list"),
        (r#"echo '{"g": ["-oOption"]}'"#, "cannot be a host's name"),
    ] {
        site.write_executable("bad.sh", &format!("#!/bin/sh\n{body}\n"));
        inventory(&site, "-i bad.sh --list").exits(1).stderr_has(reason);
    }
    site.write("plain.sh", SCRIPT_BY_HOST).write_executable("slow.sh", "#!/bin/sh\nexec sleep 600\n");
    inventory(&site, "-i plain.sh --list").exits(1).stderr_has("chmod +x");
    let mut slow = site.command(BINARY);
    slow.env("KERNTUNE_INVENTORY_TIMEOUT", "100ms").args(["inventory", "-i", "slow.sh", "--list"]);
    run(&mut slow).exits(1).stderr_has("no answer within 100ms");
}

const SHARED_NAME: &str = "other\n[db]\ndb\ndb2\n[a.b]\nx\n[web]\na.b\n";
const SHARED_NAME_PATTERNS: [(&str, &str); 5] = [
    ("db", "db"),
    ("all:!db", "other x a.b"),
    ("all:&db", "db db2"),
    ("db[1]", "db2"),
    ("all:!a.b", "other db db2"),
];

#[test]
fn a_name_of_both_a_host_and_a_group_is_the_group_after_an_operator() {
    let site = Sandbox::with(&[("hosts", SHARED_NAME)]);
    for (pattern, expected) in SHARED_NAME_PATTERNS {
        let outcome = inventory(&site, &format!("-i hosts --list-hosts {pattern}"));
        outcome.succeeds().stderr_has("a group and a host are both named `db`");
        assert_eq!(outcome.stdout.lines().collect::<Vec<_>>().join(" "), expected, "{pattern}");
    }
}

#[test]
fn passwords_stay_out_of_listings_and_errors() {
    let site = Sandbox::with(&[
        ("hosts", "h1 ansible_become_pass=hunter2"),
        (
            "bad.ini",
            "h1 ansible_password=my hunter2\nh[2:1] ansible_ssh_pass=hunter2\nansible_password=hunter2",
        ),
        ("bad.yml", "ansible_password: 'hunter2\n"),
        ("alias.yml", "ansible_password: *hunter2\n"),
        ("tag.yml", "ansible_password: !hunter2\n"),
    ]);
    inventory(&site, "-i hosts --list").succeeds().never_says("hunter2");
    inventory(&site, "-i hosts --list --show-secrets").succeeds().stdout_has("hunter2");
    let args = "-i bad.ini -e @bad.yml -e @alias.yml -e @tag.yml -e hunter2 --list";
    inventory(&site, args).exits(1).stderr_has("tag.yml:1").never_says("hunter2");
}

#[test]
fn ten_thousand_hosts_are_listed() {
    let site = Sandbox::with(&[("hosts", "[big]\nn[0000:9999] a=1\n")]);
    let listing = inventory(&site, "-i hosts --list -l big:!n0000").succeeds().json();
    assert_eq!(listing["_meta"]["hostvars"].as_object().unwrap().len(), 9999);
}

/// Runs one of Ansible's programs so that a source which it cannot parse fails the test.
fn ansible(site: &Sandbox, program: &str, args: &[&str]) -> Outcome {
    let mut command = site.command(program);
    command.env("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true").env("LC_ALL", "C.UTF-8");
    run(command.args(args))
}

#[test]
#[ignore = "needs ansible-core: tests/run"]
fn listings_agree_with_ansible() {
    let site = site();
    site.write("group_vars/cloud.yml", "here: true");
    for args in [
        "-i hosts.ini --list",
        "-i hosts.ini --list -l prod:!canary",
        "-i hosts.yml --list",
        "-i bare-yaml -i hosts.json -i hosts.ini --list",
        "-i dir --list",
        "-i dir -i cloud.sh --list",
        "-i dir --playbook-dir play --list",
        "-i cloud.sh -i old.sh --list",
        "-i a,b:2222,[::2]:22,2001:db8::9, --list",
        "-i hosts.yml --list -e n=1 -e {\"m\":2} -e @extra.yml",
    ] {
        let theirs = ansible(&site, "ansible-inventory", &args.split(' ').collect::<Vec<_>>());
        assert_eq!(inventory(&site, args).succeeds().json(), theirs.succeeds().json(), "{args}");
        let saved = Sandbox::with(&[("saved.json", &theirs.stdout)]);
        assert_eq!(
            inventory(&saved, "-i saved.json --list").succeeds().json(),
            theirs.json(),
            "saved {args}"
        );
    }
}

#[test]
#[ignore = "needs ansible-core: tests/run"]
fn patterns_agree_with_ansible() {
    let site = site();
    site.write("shared.ini", SHARED_NAME);
    let usual =
        PATTERNS.iter().map(|(pattern, _)| *pattern).chain(["all", "*", "prod"]).map(|it| ("hosts.ini", it));
    for (file, pattern) in usual.chain(SHARED_NAME_PATTERNS.map(|(pattern, _)| ("shared.ini", pattern))) {
        let args = ["-i", file, "--list-hosts", pattern];
        let theirs = ansible(&site, "ansible", &args);
        let theirs: Vec<&str> = theirs.succeeds().stdout.lines().skip(1).map(str::trim).collect();
        let ours = run(site.command(BINARY).arg("inventory").args(args));
        assert_eq!(ours.succeeds().stdout.lines().collect::<Vec<_>>(), theirs, "{pattern}");
    }
}
