//! The command line in an Ansible repository, with no flag.

use crate::lab::{Fleet, Shell};
use crate::support::{BINARY, Outcome, Running, checkout, run, wait_until};

const TTL: &str = "/proc/sys/net/ipv4/ip_default_ttl";

/// Hosts whose sudo wants a terminal. The user's name and both passwords are in a vault.
fn repository(size: usize) -> Fleet {
    let fleet = Fleet::up(size);
    for host in fleet.hosts() {
        host.sh("useradd -m -s /bin/sh -p \"$(openssl passwd -6 hunter2)\" hidden-user
            echo root:hunter2 | chpasswd
            printf '%s\\n' 'Defaults requiretty, use_pty' 'hidden-user ALL=(ALL) ALL' >/etc/sudoers");
    }
    let config = format!(
        "[defaults]\ninventory = {}\nvault_password_file = password\n[privilege_escalation]\nbecome = true\n",
        fleet.path("inventory.ini")
    );
    fleet
        .files
        .write("ansible.cfg", config)
        .write("password", "open sesame")
        .write(
            "group_vars/all/vault.yml",
            std::fs::read(checkout("tests/samples/vault/vars-1.1.vault")).unwrap(),
        )
        .write(
            "group_vars/all/main.yml",
            "ansible_ssh_user: '{{ ansible_user }}'\nansible_become_pass: '{{ hush }}'",
        );
    fleet
}

fn kerntune(fleet: &Fleet, args: &[&str]) -> Outcome {
    let outcome = run(fleet.controller(BINARY).args(args));
    outcome.never_says("hunter2").never_says("hidden-user");
    outcome
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_saved_plan_is_applied_from_anywhere_and_leaves_no_secret_behind() {
    let fleet = repository(2);
    fleet.files.write(
        "tuning/site.yaml",
        "name: site\nrollout: {health: {remote: 'test {{ hush }} = hunter$((1 + 1))'}}
tunings: [{name: '{{ hush }}', sysctl: {net.core.somaxconn: '{{ backlog }}'}}]",
    );
    let backlog = || fleet.host(2).read("/proc/sys/net/core/somaxconn");
    let before = backlog();
    kerntune(&fleet, &["plan", "tuning/site.yaml", "--out", "saved", "-v"])
        .succeeds()
        .stderr_has("on a terminal");
    let mut elsewhere = fleet.controller("env");
    run(elsewhere.args(["-C", "/", BINARY, "apply", &fleet.files.path("saved").to_string_lossy(), "--yes"]))
        .succeeds();
    assert_eq!(backlog(), "15015");
    assert_eq!(fleet.sh(1, "grep -rl hunter2 /var/lib/kerntune /etc/sysctl.d || :"), "");
    assert!(!fleet.files.read("saved").contains("hunter2"));
    kerntune(&fleet, &["rollback", "--yes", "--become-method", "su", "--transport", "openssh"]).succeeds();
    assert_eq!(backlog(), before);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_host_on_a_terminal_reverts_when_it_is_cut_off_or_hung_up_on() {
    let fleet = repository(3);
    fleet.sh(
        1,
        "nft 'add table ip t; add chain ip t out { type filter hook output priority 0; }; add rule ip t out ip ttl 33 drop'",
    );
    fleet.files.write(
        "site.yaml",
        "name: site\ntunings: [{sysctl: {net.ipv4.ip_default_ttl: 33}}]
rollout: {confirm_within: 5s, health: {local: 'touch healthy; sleep 3'}}",
    );
    for (host, transport) in [(2, "ssh2"), (3, "openssh")] {
        let args = ["apply", "site.yaml", "--yes", "-l", &format!("h{host}"), "--transport", transport];
        let running = Running::start(fleet.controller(BINARY).args(args));
        wait_until("the hook runs", 60, || std::fs::remove_file(fleet.files.path("healthy")).is_ok());
        assert_eq!(fleet.host(host).read(TTL), "33");
        // Only kerntune is killed, and not the ssh that it has started.
        running.signal(rustix::process::Signal::KILL);
        running.wait().never_says("hunter2");
    }
    kerntune(&fleet, &["apply", "site.yaml", "--yes", "-l", "h1"]).exits(1);
    for host in fleet.hosts() {
        wait_until("the lock ends", 60, || !host.exists("/var/lib/kerntune/pending"));
        assert!(host.sh("cat /var/lib/kerntune/history/*.outcome").contains("reverted by itself"));
        assert_eq!(host.read(TTL), "64");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn passwords_are_asked_for_and_a_local_sudo_gets_its_terminal() {
    let fleet = repository(1);
    fleet.files.write("group_vars/all/main.yml", "ansible_ssh_user: hidden-user");
    fleet.sh(1, "sed -i '1i PasswordAuthentication yes' /etc/ssh/sshd_config
        pid=$(cat /run/sshd.pid); rm /run/sshd.pid; kill -HUP $pid; until [ -s /run/sshd.pid ]; do sleep 0.02; done");
    let mut asking = fleet.controller(BINARY);
    asking.args(["history", "-k", "-K", "-e", "ansible_ssh_extra_args=-oPubkeyAuthentication=no"]);
    Running::with_input(&mut asking, b"hunter2\n\n").wait().succeeds();
    assert!(std::fs::read_to_string(fleet.path("logs/h1")).unwrap().contains("Accepted password"));

    let local = "cd /; echo hunter2 | su hidden-user -c '/var/tmp/kerntune history --local -K -v' 2>&1";
    assert!(fleet.sh(1, &format!("cp {BINARY} /var/tmp; {local}")).contains("local, on a terminal"));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_host_does_not_tune_itself_from_part_of_a_configured_inventory() {
    let fleet = Fleet::up(1);
    let said = fleet.sh(
        1,
        &format!(
            "mkdir /srv/site; cd /srv/site; printf '[defaults]\\ninventory = typo' >ansible.cfg
            echo '{{name: site, tunings: [{{sysctl: {{net.ipv4.ip_default_ttl: 70}}}}]}}' >site.yaml
            {BINARY} apply site.yaml --local --yes 2>&1 || :"
        ),
    );
    assert!(said.contains("error: there is no inventory at typo"), "{said}");
    assert_eq!(fleet.host(1).read(TTL), "64");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_hook_that_fails_with_a_long_line_is_undone_and_shows_no_line_of_a_secret() {
    let fleet = repository(1);
    for hook in ["head -c 140000 /dev/zero | tr -c x x", "echo {{ lines }} | tail -n 1"] {
        let playbook = format!(
            "name: site\nvars: {{lines: \"first\\n{{{{ hush }}}}\"}}\nrollout: {{health: {{remote: '{hook}; false'}}}}
tunings: [{{sysctl: {{net.ipv4.ip_default_ttl: 70}}}}]"
        );
        fleet.files.write("site.yaml", playbook);
        kerntune(&fleet, &["apply", "site.yaml", "--yes"]).exits(1).stdout_has("rolled back  1 host");
        assert_eq!(fleet.host(1).read(TTL), "64");
    }
}
