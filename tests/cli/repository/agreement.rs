//! kerntune against ansible-playbook, in one repository that has variables in every place that there is.

use serde_json::{Map, Value, json};

use super::*;

const HOSTS: [&str; 6] = ["web1", "web2", "db1", "db2", "edge1", "lone"];
const GROUPS: [&str; 7] = ["all", "web", "db", "prod", "canary", "edge", "rack_1"];
const PASSWORDS: [&str; 2] = ["--vault-id=one@password", "--vault-id=two@second"];

fn ansible(site: &Sandbox, program: &str, args: &[&str]) -> Outcome {
    let mut command = site.command(program);
    command.env("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true").env("LC_ALL", "C.UTF-8");
    run(command.env("ANSIBLE_SSH_EXECUTABLE", site.path("logging-ssh")).args(args))
}

/// Has Ansible render `expressions` for each host, and kerntune plan them as settings, and compares the two.
fn assert_same_values(site: &Sandbox, expressions: &[String], flags: &[&str]) {
    let template =
        |(index, expression)| (format!("vm.e{index:03}"), json!(format!("={{{{ {expression} }}}}")));
    let settings = Map::from_iter(expressions.iter().enumerate().map(template));
    let task = json!({"debug": {"msg": {"of": "{{ inventory_hostname }}", "values": settings}}});
    site.write("tuning/site.yaml", json!({"name": "site", "tunings": [{"sysctl": settings}]}).to_string())
        .write("site.yml", json!([{"hosts": "all", "gather_facts": false, "tasks": [task]}]).to_string());
    let played = ansible(site, "ansible-playbook", &[&["site.yml"], flags].concat());
    let results = played.succeeds().stdout.split("] => ").skip(1);
    let results = results
        .map(|text| serde_json::Deserializer::from_str(text).into_iter::<Value>().next().unwrap().unwrap());
    let theirs = BTreeMap::from_iter(
        results.map(|it| (it["msg"]["of"].as_str().unwrap().to_owned(), it["msg"]["values"].clone())),
    );
    let ours = wanted(&plan(site, &[&["-i", "inventories/prod"], flags].concat().join(" ")));
    assert!(ours.keys().eq(theirs.keys()), "{ours:?} {played}");
    // ansible-inventory sorts a mapping's keys, so their order is not compared.
    let meaning = |text: &str| serde_json::from_str(&text[1..]).unwrap_or_else(|_| json!(text));
    let mut differences = vec![];
    for (host, values) in &ours {
        for (expression, name) in expressions.iter().zip(settings.keys()) {
            if meaning(&values[name]) != meaning(theirs[host][name].as_str().unwrap()) {
                differences
                    .push(format!("{host}: {expression}: {} against {}", values[name], theirs[host][name]));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// A repository in which each variable is defined in a few places that `seed` picks, each time with another value.
fn scattered(seed: u64, has_plugin: bool, merges: bool) -> Sandbox {
    let mut random = fastrand::Rng::with_seed(seed);
    let site = repository(&format!(
        "remote_user = configured\nremote_port = 2000\nprivate_key_file = keys/0\nhash_behaviour = {}\n\
         [ssh_connection]\nssh_args = -o AddressFamily=inet\n",
        if merges { "merge" } else { "replace" }
    ));
    add_snapshots(&site, HOSTS);
    site.write("password", "one\n").write("second", "two\n").write("keys/0", "");
    let mut number = 0;
    let mut vars = |chance: f64| {
        let mut vars = Map::new();
        let names = (0..12).map(|n| format!("v{n}")).chain((0..4).map(|n| format!("m{n}")));
        let logins =
            "user ssh_user port host private_key_file ssh_common_args become become_method host_key_checking";
        for name in names.chain(logins.split(' ').map(|name| format!("ansible_{name}"))) {
            number += 1;
            let key = format!("k{}", random.u8(..3));
            let value = match name.trim_start_matches("ansible_") {
                _ if random.f64() > chance => continue,
                "ssh_user" if random.u8(..4) > 0 => continue,
                "user" | "ssh_user" => json!(format!("user{number}")),
                "port" => json!(2000 + number),
                "host" => json!(format!("{{{{ inventory_hostname }}}}.n{number}.invalid")),
                "private_key_file" => {
                    site.write(&format!("keys/{number}"), "");
                    json!(format!("{{{{ playbook_dir }}}}/keys/{number}"))
                }
                "ssh_common_args" => json!(format!("-o ProxyJump={{{{ groups.db[0] }}}}.n{number}.invalid")),
                "become" | "host_key_checking" => json!(random.bool()),
                "become_method" => json!(["sudo", "su"][random.usize(..2)]),
                _ if name.starts_with('m') && random.u8(..6) > 0 => {
                    json!({&key: number, "deep": {&key: number}})
                }
                _ if random.u8(..4) == 0 => json!(format!("{{{{ inventory_hostname }}}}{number}")),
                _ => json!(number),
            };
            vars.insert(name, value);
        }
        Value::Object(vars)
    };
    let first = json!({
        "all": {"vars": vars(0.5), "hosts": {"lone": vars(0.1)}},
        "prod": {"vars": vars(0.3), "children": {
            "web": {"vars": vars(0.3), "hosts": {"web1": vars(0.1), "web2": vars(0.1)}},
            "db": {"vars": vars(0.3), "hosts": {"db1": vars(0.1), "db2": vars(0.1)}},
        }},
        "canary": {"vars": {"ansible_group_priority": 5}, "hosts": {"web1": {"rack": 1}, "db2": {"rack": 1}}},
    });
    let script = json!({
        "edge": {"hosts": ["edge1", "web2"], "vars": vars(0.3)},
        "canary": {"vars": vars(0.3)},
        "db": {"vars": vars(0.2)},
        "_meta": {"hostvars": {"edge1": vars(0.1), "web2": vars(0.1)}},
    });
    site.write("inventories/prod/10.json", first.to_string());
    std::fs::remove_file(site.path("inventories/prod/hosts")).unwrap();
    site.write_executable("inventories/prod/20.sh", &format!("#!/bin/sh\ncat <<'END'\n{script}\nEND\n"));
    if has_plugin {
        site.write(
            "inventories/prod/30.yml",
            "plugin: constructed\nkeyed_groups: [{key: rack | string, prefix: rack}]",
        );
    }
    let mut files = vec![];
    for directory in ["inventories/prod/", ""] {
        let groups =
            GROUPS.iter().flat_map(|it| ["a", "b"].map(|part| (format!("group_vars/{it}/{part}.yml"), 0.08)));
        for (name, chance) in groups.chain(HOSTS.map(|host| (format!("host_vars/{host}.yml"), 0.08))) {
            files.push(format!("{directory}{name}"));
            site.write(&files[files.len() - 1], vars(chance).to_string());
        }
    }
    site.write("extra.yml", vars(0.05).to_string());
    random.shuffle(&mut files);
    for (password, files) in PASSWORDS.iter().zip(files.chunks(8)) {
        let args = ["encrypt", password].into_iter().chain(files.iter().map(String::as_str));
        ansible(&site, "ansible-vault", &Vec::from_iter(args)).succeeds();
    }
    site
}

#[test]
#[ignore = "needs ansible-core: tests/run"]
fn scattered_variables_and_logins_agree_with_ansible() {
    let rounds = std::env::var("KERNTUNE_SEEDS").map_or(4, |count| count.parse().unwrap());
    for seed in 0..rounds {
        println!("seed {seed}");
        let site = scattered(seed, seed % 2 == 1, seed % 4 >= 2);
        let flags = [&PASSWORDS[..], &["-e", "@extra.yml"]].concat();
        let own = (0..12).map(|n| format!("v{n} | default('none')"));
        let mappings = (0..4).map(|n| format!("m{n} | default('none') | to_json | replace(' ', '')"));
        let others = (0..3).map(|n| {
            format!("groups.prod | map('extract', hostvars, 'v{n}') | map('default', 0) | join(',')")
        });
        let names =
            ["group_names | join(',')".into(), "groups.all | join(',')".into(), "playbook_dir".into()];
        assert_same_values(&site, &Vec::from_iter(own.chain(mappings).chain(others).chain(names)), &flags);

        let in_full =
            |logins: Vec<String>| logins.join("\n").replace(&format!("{}/", site.root().display()), "");
        site.write("site.yml", "[{hosts: all, gather_facts: false, tasks: [{raw: 'true'}]}]");
        ansible(&site, "ansible-playbook", &[&["site.yml"], &flags[..]].concat()).exits(4);
        let theirs = take_logins(&site);
        assert_eq!(theirs.len(), HOSTS.len());
        kerntune(&site, &format!("facts {}", flags.join(" "))).exits(4);
        assert_eq!(in_full(take_logins(&site)), in_full(theirs));
    }
}

#[test]
#[ignore = "needs ansible-core: tests/run"]
fn filters_agree_with_ansible() {
    let site = repository("");
    site.write(
        "group_vars/all.yml",
        "base: {a: 1, deep: {x: 1, list: [1, 2]}}\nover: {b: 2, deep: {y: 2, list: [2, 3]}}\n\
         pairs: [{name: a, value: 1, state: present}, {name: b, value: 2, state: absent}]\nrack: '{{ inventory_hostname }}-r'\n\
         flag: yes\nlines: |-\n  {% for n in [1, 2] %}\n  n{{ n }}{% endfor %}",
    );
    let expressions = r#"
        base | combine(over)
        base | combine(over, recursive=true)
        [base, over] | combine(recursive=True, list_merge='append')
        base | ansible.builtin.combine(over, {'a': 3}, recursive=true, list_merge='prepend_rp')
        base | combine(over, recursive=true, list_merge='keep')
        base | combine(base, recursive=true, list_merge='append')
        base | dict2items
        base | dict2items(key_name='k', value_name='v') | map(attribute='k') | list
        base | dict2items | rejectattr('key', 'equalto', 'deep') | items2dict
        pairs | selectattr('state', '==', 'present') | items2dict(key_name='name', value_name='value')
        pairs | sum(attribute='value')
        dict(['a', 'b'] | zip([1, 2]))
        ['a', 'b'] | product([1, 2]) | map('join', '=') | list
        [1, [2, [3, [4]]], none] | flatten(levels=1)
        [1, 2, 3] | symmetric_difference([3, 4]) | sort
        groups.all | map('extract', hostvars, 'rack') | list
        ['db1'] | map('extract', hostvars, ['base', 'deep', 'x']) | list
        [groups.all.index(inventory_hostname), inventory_hostname in groups.db, groups.web | length]
        [groups.web + groups.db, groups.all | difference(groups.db), groups.all[1:], groups.ungrouped]
        [hostvars[groups['db'] | first].rack, hostvars.db1.nothing | default(7), 'db1' in hostvars]
        [hostvars.db1.inventory_hostname, hostvars.db1.group_names, groups.nothing | default([])]
        [2 | pow(10) | int, 1024 | log(2) | int, 1000 | log(10) | int, (7 / 2) | round(0, 'ceil') | int]
        ['/a/b/c.d' | basename, '/a/b/c.d' | dirname, '/a' | dirname, 'a' | dirname]
        ['é' | b64encode, 'w6k=' | b64decode, '{"a": [1]}' | from_json]
        ['eth1 eth22' | regex_findall('eth[0-9]+'), 'a=1,b=2' | regex_findall('(.)=(.)'), 'a1' | regex_findall('a(.)')]
        ['6.8.0' | regex_search('([0-9])[.]([0-9])', '\2', '\1'), 'a.b' | regex_escape, 'ABC' | regex_search('b', ignorecase=true)]
        ['a.b1 c' | regex_replace('\.(\w)\d\s', '\g<1>-'), 'ab b' | regex_replace('\bb', '_'), 'a12' | regex_search('\d+')]
        [no.such.key | default(1), no['key'] is defined, base.no.key is undefined, hostvars.db1.no.key | d(2)]
        [flag | string | lower == 'true', flag | string == 'True', flag | lower != 'true', 'a b' | quote, 'a' | quote]
        [ansible_connection | default(0), hostvars.db1.ansible_host is defined, lines]
        [','.join(['a', 'b']), 'ff' | int(base=16), '1.5 GB' | human_to_bytes]
    "#;
    let as_json =
        |line: &str| format!("({}) | to_json | from_json | to_json | replace(' ', '')", line.trim());
    assert_same_values(&site, &Vec::from_iter(expressions.trim().lines().map(as_json)), &[]);
}
