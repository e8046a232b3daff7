//! The collection, under the real ansible-playbook.

use std::path::Path;
use std::process::Command;

use crate::lab::{Fleet, Host, Shell};
use crate::support::{BINARY, Outcome, Running, Sandbox, checkout, run, wait_until};

const TTL: &str = "/proc/sys/net/ipv4/ip_default_ttl";
const PENDING: &str = "/var/lib/kerntune/pending";

/// Has `command`, a program of Ansible's that runs in `files`, find the collection and kerntune.
pub fn with_collection(mut command: Command, files: &Sandbox) -> Command {
    let collections = files.path("ansible_collections");
    if !collections.exists() {
        std::os::unix::fs::symlink(checkout("ansible"), collections).unwrap();
    }
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    command.env("PATH", path).env("LC_ALL", "C.UTF-8");
    command.env("ANSIBLE_COLLECTIONS_PATH", files.root()).env("PYTHONDONTWRITEBYTECODE", "1");
    // No master connection may outlive its test for long.
    command.env("ANSIBLE_SSH_ARGS", "-o ControlMaster=auto -o ControlPersist=10s");
    command
}

/// Without sftp or Python.
fn bare_fleet(size: usize) -> Fleet {
    let fleet = Fleet::up(size);
    for host in fleet.hosts() {
        host.sh("rm -f /usr/bin/python*; sed -i /^Subsystem/d /etc/ssh/sshd_config");
        host.sh("pid=$(cat /run/sshd.pid); rm /run/sshd.pid; kill -HUP $pid; until [ -s /run/sshd.pid ]; do sleep 0.02; done");
    }
    fleet
}

fn start(fleet: &Fleet, tasks: &str, args: &[&str]) -> Running {
    fleet.files.write("play.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}"));
    let mut command = with_collection(fleet.controller("ansible-playbook"), &fleet.files);
    Running::start(command.args(["play.yml", "-i", &fleet.path("inventory.ini")]).args(args))
}

fn play(fleet: &Fleet, tasks: &str, args: &[&str]) -> Outcome {
    start(fleet, tasks, args).wait()
}

const FROM_FILE: &str = "
  - kerntune.core.apply: {playbook: site.yaml}
    register: tuning
  - debug: {msg: '{{ inventory_hostname }} {{ tuning.state | default(0) }}, reboot {{ tuning.reboot_required }}'}
";

#[test]
#[ignore = "needs root and Ansible: tests/run"]
fn checks_applies_and_then_rests_with_the_plays_groups_and_variables() {
    let fleet = bare_fleet(3);
    fleet.files.write("groups.ini", "[web]\nh1\n[db]\nh2\n[live:children]\nweb\ndb\n[empty]\n");
    fleet.files.write(
        "group_vars/all.yml",
        "base: 70\nttl: \"{{ base + lookup('env', 'NOTHING') | length }}\"\nuse_gro: off\n\
         backlog: '{{ step * (facts.cpus > 0) | int }}'\nunrelated: '{{ nowhere }}'\n\
         locked: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  3030\n",
    );
    fleet.files.write(
        "files/site.yaml",
        "name: site\nhosts: live:!empty\nvars: {ttl: 9, step: 777}\ntunings:
  - {name: TTL, sysctl: {net.ipv4.ip_default_ttl: '{{ ttl }}'}}
  - {name: Web, hosts: web, sysctl: {net.core.somaxconn: '{{ backlog }}'}}
  - {name: Offloads, when: not use_gro, ethtool: [{match: {name: eth0}, features: {tso: '{{ use_gro }}'}}]}",
    );
    let backlog = fleet.host(2).read("/proc/sys/net/core/somaxconn");

    play(&fleet, FROM_FILE, &["-i", "groups.ini", "--check", "--diff"])
        .succeeds()
        .stdout_has("changed: [h1]")
        .stdout_has("-sysctl net.ipv4.ip_default_ttl: 64\n")
        .stdout_has("+sysctl net.ipv4.ip_default_ttl: 70\n")
        .stdout_has("h2 to_change, reboot False")
        .stdout_has("skipping: [h3]");
    assert_eq!(fleet.host(1).read(TTL), "64");
    assert!(!fleet.host(1).exists("/var/lib/kerntune"));

    let logins = || std::fs::read_to_string(fleet.path("logs/h1")).unwrap().matches("Accepted").count();
    let before = logins();
    play(&fleet, FROM_FILE, &["-i", "groups.ini"]).succeeds().stdout_has("h1 changed, reboot False");
    assert!(logins() > before, "the change was not confirmed over a new connection");
    assert_eq!([1, 2, 3].map(|host| fleet.host(host).read(TTL)), ["70", "70", "64"]);
    assert_eq!([1, 2].map(|host| fleet.host(host).read("/proc/sys/net/core/somaxconn")), ["777", &backlog]);
    assert!(fleet.sh(1, "ethtool -k eth0").contains("tcp-segmentation-offload: off"));

    play(&fleet, FROM_FILE, &["-i", "groups.ini", "--diff", "-e", "ansible_pipelining=true"])
        .succeeds()
        .stdout_has("h1 in_sync")
        .never_says("changed: [");
    fleet.kerntune(&["rollback", "--playbook", "site", "--yes"]).succeeds();
    assert_eq!(fleet.host(1).read(TTL), "64");
}

#[test]
#[ignore = "needs root and Ansible: tests/run"]
fn inline_tunings_keep_their_spelling_and_a_lost_one_is_refused() {
    let fleet = bare_fleet(1);
    let host = fleet.host(1);
    let names = ["switch", "octal", "address", "arch", "nested", "item", "inert"];
    host.replace_directory("/sys/kernel/mm", &names.map(|name| (name, "old\n")));
    let tasks = "
  - kerntune.core.apply:
      name: inline
      tunings:
        - name: Spelling
          when: facts.cpus > 0
          optional: no
          sysfs:
            /sys/kernel/mm/switch: off
            /sys/kernel/mm/octal: 0010
            /sys/kernel/mm/address: '{{ address }}'
            /sys/kernel/mm/arch: '{{ facts.arch }}'
            /sys/kernel/mm/nested: '{{ modes.smt }}'
            /sys/kernel/mm/item: '{{ item }}'
            /sys/kernel/mm/inert: '{{ said }}'
    loop: [one]
    vars: {address: 0000:00:01.0, modes: {smt: no}, said: !unsafe '{{ 1 + 1 }}'}
  - kerntune.core.apply: {name: listed, tunings: '{{ list }}'}
    vars:
      list: [{name: TTL, sysctl: {net.ipv4.ip_default_ttl: '{{ 70 + (facts.cpus > 0) | int }}'}}]
  - kerntune.core.apply: {name: lost, tunings: [{name: Mode, sysfs: {/sys/kernel/mm/switch: '{{ mode }}'}}]}
    vars: {mode: off}
    ignore_errors: true
  - kerntune.core.apply: {name: typo, tunings: [{name: Typo, sysctls: {}}]}
    ignore_errors: true
  - kerntune.core.apply: {name: blocked, tunings: [{name: Unknown, sysctl: {net.ipv4.no_such_key: 1}}]}
";
    play(&fleet, tasks, &[])
        .exits(2)
        .stdout_has("Ansible made a boolean of `mode`")
        .stdout_has("did you mean `sysctl`?")
        .stdout_has("blocked: sysctl net.ipv4.no_such_key")
        .stdout_has("changed=2");
    let values = names.map(|name| host.read(&format!("/sys/kernel/mm/{name}")));
    assert_eq!(values, ["off", "0010", "0000:00:01.0", &host.sh("uname -m"), "no", "one", "{{ 1 + 1 }}"]);
    assert_eq!(host.read(TTL), "71");
}

#[test]
#[ignore = "needs root and Ansible: tests/run"]
fn becomes_root_with_a_password_from_the_vault() {
    let fleet = bare_fleet(3);
    for (host, password) in fleet.hosts().zip(["s3cret-word", "another", "unused"]) {
        host.sh(&format!(
            "useradd -m -s /bin/sh -p \"$(openssl passwd -6 {password})\" admin
            echo 'admin ALL=(ALL) ALL' >/etc/sudoers.d/admin"
        ));
    }
    fleet.sh(3, "kill $(cat /run/sshd.pid)");
    fleet.files.write(
        "site.yaml",
        "name: site\ntunings: [{name: TTL, sysctl: {net.ipv4.ip_default_ttl: '{{ ttl }}'}}]",
    );
    fleet
        .files
        .write("key", "vault key")
        .write("secrets.yml", "ansible_become_password: s3cret-word\nttl: 72");
    let mut vault = with_collection(fleet.files.command("ansible-vault"), &fleet.files);
    run(vault.args(["encrypt", "--vault-password-file=key", "secrets.yml"])).succeeds();

    let args = ["-b", "-vvv", "-e", "ansible_user=admin", "-e", "@secrets.yml", "--vault-password-file=key"];
    play(&fleet, FROM_FILE, &args)
        .stdout_has("h1 changed")
        .stdout_has("fatal: [h2]: FAILED!")
        .stdout_has("Incorrect sudo password")
        .stdout_has("fatal: [h3]: UNREACHABLE!")
        .never_says("s3cret-word");
    assert_eq!([1, 2].map(|host| fleet.host(host).read(TTL)), ["72", "64"]);
}

#[test]
#[ignore = "needs root and Ansible: tests/run"]
fn a_diff_shows_a_hosts_control_characters_as_text() {
    let fleet = bare_fleet(1);
    fleet.host(1).replace_directory("/sys/kernel/mm", &[("mode", "old\x1b]0;title\x07\n")]);
    let task = "  - kerntune.core.apply: {name: a, tunings: [{name: A, sysfs: {/sys/kernel/mm/mode: new}}]}";
    play(&fleet, task, &["--check", "--diff"])
        .succeeds()
        .stdout_has(r"mode: old\x1b]0;title\x07")
        .never_says("\x1b]0");
}

fn outcomes(host: Host) -> String {
    host.sh("cat /var/lib/kerntune/history/*.outcome")
}

#[test]
#[ignore = "needs root and Ansible: tests/run"]
fn a_change_that_cuts_the_host_off_is_reverted_by_the_host() {
    let fleet = bare_fleet(2);
    // h1 loses every packet, and h2 only those of new connections.
    for (host, packets) in fleet.hosts().zip(["", "tcp flags syn"]) {
        host.sh(&format!(
            "nft 'add table ip t; add chain ip t out {{ type filter hook output priority 0; }}'
            nft 'add rule ip t out ip ttl 33 {packets} drop'"
        ));
    }
    let tasks = "
  - kerntune.core.apply:
      name: cut
      tunings: [{name: TTL, sysctl: {net.ipv4.ip_default_ttl: 33}}]
      rollout: {confirm_within: 5s}
";
    let outcome = play(&fleet, tasks, &[]);
    assert_eq!(outcome.exits(2).stdout.matches("\"state\": \"rolled_back\"").count(), 2, "{outcome}");
    for host in fleet.hosts() {
        assert_eq!(host.read(TTL), "64");
        assert!(outcomes(host).contains("reverted by itself"));
        assert!(!host.exists(PENDING));
    }
}

#[test]
#[ignore = "needs root and Ansible: tests/run"]
fn a_hook_may_outlast_confirm_within_but_a_dead_run_may_not() {
    let fleet = bare_fleet(2);
    let tasks = "
  - kerntune.core.apply:
      name: slow
      tunings: [{name: TTL, sysctl: {net.ipv4.ip_default_ttl: 70}}]
      rollout: {confirm_within: 10s, health: {remote: 'sleep {{ 13 if inventory_hostname == \"h1\" else 0 }}'}}
    vars: {ansible_ssh_executable: '{{ playbook_dir }}/ssh'}
";
    // h2's run dies as late as it can: confirmed, healthy and stored, but not committed.
    fleet.files.write_executable(
        "ssh",
        r#"#!/bin/bash
script=$(if [[ $* == */bin/sh* ]]; then cat; fi)
if [[ $* == *192.0.2.2* && $script == *$'\nkt_commit 2'* ]]; then exec sleep 600; fi
exec ssh "$@" <<<"$script"
"#,
    );
    let mut running = start(&fleet, tasks, &[]);
    let (slow, dead) = (fleet.host(1), fleet.host(2));
    let has_ended = |host: Host| host.try_sh("cat /var/lib/kerntune/history/*.outcome").code == 0;
    wait_until("both runs end", 120, || running.has_ended() || (has_ended(slow) && has_ended(dead)));
    wait_until("both locks end", 60, || !slow.exists(PENDING) && !dead.exists(PENDING));
    if !running.has_ended() {
        running.signal(rustix::process::Signal::TERM);
    }
    let outcome = running.wait();
    assert_eq!((outcomes(slow), slow.read(TTL)), ("applied".into(), "70".into()), "{outcome}");
    assert!(outcomes(dead).contains("reverted by itself"), "{outcome}");
    assert_eq!(dead.read(TTL), "64");
    assert_eq!(dead.sh("ls /etc/sysctl.d"), "");
}

#[test]
#[ignore = "needs root and Ansible: tests/run"]
fn the_collection_and_the_command_line_want_the_same_or_say_why_not() {
    let fleet = bare_fleet(2);
    let config = format!("[defaults]\ninventory = {}\nhash_behaviour = merge\n", fleet.path("inventory.ini"));
    fleet
        .files
        .write("ansible.cfg", config + "vault_password_file = password")
        .write("password", "open sesame")
        .write(
            "group_vars/all/vault.yml",
            std::fs::read(checkout("tests/samples/vault/vars-1.1.vault")).unwrap(),
        )
        .write("host_vars/h1.yml", "ansible_user: root\nown: 31")
        .write("host_vars/h2.yml", "ansible_user: root\nown: '{{ 30 + 2 }}'")
        .write(
            "group_vars/all/main.yml",
            "ttl: 70\nmore: {net.ipv4.tcp_syn_retries: '{{ retries | default(1) }}'}",
        )
        .write(
            "tuning/group_vars/all.yml",
            "ttl: '{{ 71 + (facts.cpus > 0) | default(0) | int }}'\ngone: '{{ omit }}'",
        )
        .write(
            "tuning/site.yaml",
            "name: site\nvars: {retries: 3, more: {net.ipv4.tcp_synack_retries: 4}}\ntunings:
  - sysctl: '{{ more }}'
  - sysctl:
      net.ipv4.ip_default_ttl: '{{ ttl }}'
      net.core.somaxconn: '{{ backlog }}'
      net.ipv4.tcp_fin_timeout: '{{ hostvars[groups.all[-1]].own }}'
      net.ipv4.tcp_retries2: '{{ gone }}'",
        );
    let task = "  - kerntune.core.apply: {playbook: tuning/site.yaml}\n";
    play(&fleet, task, &[]).succeeds().stdout_has("changed: [h1]").never_says("command line");
    let keys = "ip_default_ttl tcp_syn_retries tcp_synack_retries tcp_fin_timeout ../core/somaxconn";
    assert_eq!(fleet.sh(1, &format!("cd /proc/sys/net/ipv4; echo $(cat {keys})")), "72 3 4 32 15015");
    run(fleet.controller(BINARY).args(["plan", "tuning/site.yaml", "--detailed-exitcode"])).succeeds();

    fleet.files.write("group_vars/big.yml", "backlog: 9000");
    for (tasks, setting) in [
        (format!("{task}    vars: {{ttl: 80}}"), "net.ipv4.ip_default_ttl"),
        (format!("  - group_by: {{key: big}}\n{task}"), "net.core.somaxconn"),
        (format!("  - set_fact: {{own: 40}}\n{task}"), "net.ipv4.tcp_fin_timeout"),
    ] {
        play(&fleet, &tasks, &["--check"])
            .succeeds()
            .stderr_has(&format!("command line would undo {setting},"));
    }
    fleet
        .files
        .write("tuning/group_vars/all.yml", "ttl: '{{ ansible_processor_vcpus | default(1) }}'\ngone: 5");
    play(&fleet, task, &[]).exits(2).stdout_has("did you mean `facts.cpus`?");
}
