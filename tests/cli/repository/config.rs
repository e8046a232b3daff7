use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::*;

#[test]
fn every_command_sees_the_variables_beside_the_file() {
    let site = repository("");
    site.write("inventories/prod/group_vars/web.yml", "backlog: 1")
        .write("group_vars/web.yml", "backlog: 65535");
    let outcome = plan(&site, "");
    assert_eq!(
        (&*values(&outcome), &*outcome.stderr),
        ("db1=4096 web1=65535", "Using ./ansible.cfg\nReading 2 hosts\n")
    );
    assert_eq!(kerntune(&site, "inventory --host web1").succeeds().json()["backlog"], 65535);
    site.write("tuning/group_vars/web.yml", "backlog: 2");
    assert_eq!(values(&plan(&site, "")), "db1=4096 web1=2");

    site.write("group_vars/web.yml", "ansible_port: 2201");
    for command in ["facts", "history", "status", "audit", "rollback --yes", "plan builtin:throughput-100g"] {
        kerntune(&site, &format!("{command} -l web")).exits(4);
        assert!(take_logins(&site)[0].contains("port 2201"), "{command}");
    }
    site.write("group_vars/web.yml", "backlog: '{{ nowhere }}'").write("tuning/group_vars/web.yml", "");
    kerntune(&site, "validate tuning/site.yaml").exits(1).stderr_has("group_vars/web.yml:1");
    kerntune(&site, "ANSIBLE_INVENTORY= validate tuning/site.yaml").succeeds();
}

#[test]
fn with_no_file_variables_at_the_top_are_not_passed_over_in_silence() {
    let site = repository("");
    std::fs::remove_file(site.path("ansible.cfg")).unwrap();
    site.write("group_vars/web.yml", "backlog: 65535");
    let outcome = plan(&site, "-i inventories/prod");
    assert_eq!(values(outcome.stderr_has("./group_vars and ./host_vars do not count")), "db1=4096 web1=4096");
}

#[test]
fn variables_beside_plays_in_another_directory_count_once_it_is_named() {
    for (config, expected) in [("", "db1=1 web1=4096"), ("playbook_dir = plays", "db1=1 web1=2")] {
        let site = repository(config);
        site.write("group_vars/db.yml", "backlog: 1").write("plays/group_vars/web.yml", "backlog: 2");
        site.write("staging/hosts.yml", "web:\n  hosts:\n").write("staging/group_vars/web.yml", "backlog: 3");
        let outcome = plan(site.write("plays/site.yml", "- hosts: all\n"), "");
        assert_eq!(values(outcome.never_says("staging")), expected);
        assert_eq!(outcome.stderr.contains("plays/group_vars and"), config.is_empty());
    }
}

#[test]
fn the_first_file_in_ansibles_order_is_used() {
    let site = repository("");
    for (file, host) in [("named/ansible.cfg", "named"), (".ansible.cfg", "home")] {
        site.write(file, format!("[defaults]\ninventory = {host}.ini ; a note\n"));
        site.write(&Path::new(file).with_file_name(format!("{host}.ini")).to_string_lossy(), host);
    }
    let hosts = |environment: &str| kerntune(&site, format!("{environment} inventory --list-hosts").trim());
    assert_eq!(hosts("").succeeds().stdout, "web1\ndb1\n");
    assert_eq!(hosts("ANSIBLE_CONFIG=named").stderr_has("Using named/ansible.cfg").stdout, "named\n");
    assert_eq!(hosts("ANSIBLE_CONFIG=typo.cfg").stderr_has("cannot read typo.cfg").stdout, "web1\ndb1\n");
    assert_eq!(hosts("ANSIBLE_INVENTORY=home.ini").stdout, "home\n");
    set_permissions(site.root(), Permissions::from_mode(0o777)).unwrap();
    assert_eq!(hosts("").stderr_has("anyone can write").stdout, "home\n");
    assert_eq!(hosts("ANSIBLE_CONFIG=ansible.cfg").stdout, "web1\ndb1\n");
}

#[test]
fn no_host_is_changed_on_the_word_of_the_home_directorys_file() {
    let site = repository("");
    std::fs::rename(site.path("ansible.cfg"), site.path(".ansible.cfg")).unwrap();
    kerntune(&site, "plan tuning/site.yaml --out saved").exits(4);
    assert_eq!(take_logins(&site).len(), 2);
    for command in ["apply tuning/site.yaml", "apply saved", "rollback", "measure tuning/site.yaml"] {
        assert_one_error(&site, &format!("{command} --yes"), "does not take them from");
    }
}

#[test]
fn local_and_snapshots_take_no_hosts_from_the_file_and_run_nothing() {
    let site = repository("");
    std::fs::remove_file(site.path("snapshots/db1.json")).unwrap();
    site.write_executable("inventories/prod/cloud.sh", "#!/bin/sh\ntouch ran\n");
    assert_eq!(values(plan(&site, "").stderr_has("cloud.sh is not run")), "web1=4096");
    let local = kerntune(&site, "plan tuning/site.yaml --local --format json");
    assert_eq!(values(local.stdout_has("This is the machine that kerntune runs on")), "localhost=4096");
    assert_eq!(values(&kerntune(&site, "plan tuning/site.yaml --local -l web1 --format json")), "");
    assert!(!site.path("ran").exists());
    plan(site.write("ansible.cfg", "[defaults]\ninventory = typo"), "")
        .succeeds()
        .stderr_has("no inventory at typo");
}

#[test]
fn logins_come_from_variables_then_flags_then_the_environment_then_the_file() {
    let site = repository(
        "remote_user = file\nremote_port: 2200\nprivate_key_file = keys/id\nhost_key_checking = False # the lab\n\
         [ssh_connection]\nssh_args = -o ControlMaster=auto\n  -o AddressFamily=inet\n[privilege_escalation]\nbecome = yes\n",
    );
    site.write("keys/id", "")
        .write("host_vars/db1.yml", "ansible_user: variable\nansible_ssh_private_key_file: ~/keys/id");
    let outcome = kerntune(&site, "facts");
    outcome.exits(4).stderr_has("Using ./ansible.cfg, which turns host key checking off\n");
    let login = |host, key: &str, user| {
        format!(
            "addressfamily inet host {host} hostname {host} identityfile {key} port 2200 stricthostkeychecking false \
             user {user} become sudo"
        )
    };
    let in_home = site.path("keys/id").display().to_string();
    assert_eq!(take_logins(&site), [login("db1", &in_home, "variable"), login("web1", "keys/id", "file")]);
    for (line, part) in [
        ("ANSIBLE_REMOTE_USER=environment facts web1", "user environment"),
        ("ANSIBLE_REMOTE_USER=environment facts web1 -u flag", "user flag"),
        ("facts db1 -u flag", "user variable"),
        ("facts web1 -e ansible_port=", "port 22 "),
        ("facts web1 --ssh-common-args -Jgate", "proxyjump gate"),
        ("facts web1 --become-method su", "become su"),
        ("ANSIBLE_BECOME=no facts web1", "become none"),
    ] {
        kerntune(&site, line).exits(4);
        assert!(take_logins(&site)[0].contains(part), "{line}");
    }
    kerntune(&site, "ANSIBLE_HOST_KEY_CHECKING=true facts").never_says("checking off");
    let by_args = repository("[ssh_connection]\nssh_args = -o 'StrictHostKeyChecking no'");
    plan(&by_args, "").stderr_has("which turns host key checking off");
}

#[test]
fn what_cannot_be_honoured_is_one_error_at_its_line() {
    for (config, cause) in [
        ("precedence = all_inventory", "precedence changes the hosts' variables"),
        ("vars_plugins_enabled = host_group_vars, community.sops.sops", "vars_plugins_enabled changes"),
        ("hash_behaviour = marge", "expected replace or merge"),
        ("host_key_checking = True # safe", "Ansible would take this for false"),
        ("remote_port = ssh", "remote_port is `ssh`; expected a port"),
        ("transport = winrm", "expected ssh or local"),
        ("inventory = again", "`inventory` is given twice"),
        ("a stray line", "expected `key = value`"),
        ("[privilege_escalation]\nbecome_method = pbrun\nbecome = true", "expected sudo, su or doas"),
        ("[ssh_connection]\npkcs11_provider = /lib/token.so", "pkcs11_provider is not supported"),
    ] {
        let site = repository(config);
        assert_one_error(&site, "plan tuning/site.yaml", cause);
        kerntune(&site, "plan tuning/site.yaml")
            .stderr_has(&format!("ansible.cfg:{}", 3 + u8::from(config.starts_with('['))));
    }
    let site = repository("force_valid_group_names = always");
    plan(&site, "").succeeds();
    assert_one_error(site.write("inventories/prod/more", "[eu-west]"), "facts", "rename the group `eu-west`");
    let site = repository("");
    assert_one_error(
        site.write("vars_plugins/own.py", "class VarsModule: ..."),
        "facts",
        "only Ansible can run it",
    );
}

#[test]
fn mappings_are_merged_if_the_file_says_so() {
    for (config, expected) in [("", "db1=1,2 web1=3"), ("hash_behaviour = merge", "db1=9,1,2 web1=9,1,3")] {
        let site = repository(config);
        site.write(
            "tuning/site.yaml",
            "name: site\nvars: {all: {vm.a: 9}}\ntunings: [{sysctl: '{{ all }}'}]",
        )
        .write("group_vars/all.yml", "all: {vm.b: 1, vm.c: 2}")
        .write("group_vars/web.yml", "all: {vm.c: 3}");
        assert_eq!(values(&plan(&site, "")), expected);
    }
}

#[test]
fn the_file_says_what_a_directory_leaves_out() {
    let site = repository("inventory_ignore_extensions = .old\n[inventory]\nignore_patterns = ^draft");
    for name in ["a.old", "draft-b", "c.txt"] {
        site.write(&format!("inventories/prod/{name}"), name);
    }
    assert_eq!(kerntune(&site, "inventory --list-hosts").succeeds().stdout, "c.txt\nweb1\ndb1\n");
}

#[test]
fn a_login_in_a_playbook_is_refused_and_another_machine_is_not_this_one() {
    let site = repository("");
    site.write("user.yaml", "name: user\nvars: {ansible_user: ops}\n");
    assert_one_error(&site, "plan user.yaml", "`ansible_user` in a playbook would not change");
    site.write("switch", "sw1 ansible_host=198.51.100.9 ansible_connection=local");
    let outcome = kerntune(&site, "plan tuning/site.yaml -i switch");
    outcome.exits(4).stdout_has("198.51.100.9 is not this machine").stdout_has("1 blocked");
    kerntune(&site, "plan tuning/site.yaml -i localhost, -e ansible_connection=local")
        .stdout_has("This is the machine that kerntune runs on");
}
