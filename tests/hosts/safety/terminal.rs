//! The question before a run, and Ctrl-C during one.

use std::io::Write;

use rustix::process::Signal;

use super::*;
use crate::support::{BINARY, Running};

/// kerntune on a pseudo-terminal of its own.
struct Terminal {
    running: Running,
    keyboard: fs::File,
}

impl Terminal {
    fn start(fleet: &Fleet, args: &str) -> Self {
        run(fleet.files.command("sh").args(["-c", "rm -f keys; mkfifo keys"])).succeeds();
        let keyboard = fs::File::options().read(true).write(true).open(fleet.files.path("keys")).unwrap();
        // A test run that was started in the background inherits an ignored SIGINT.
        let line =
            format!("exec env --default-signal=INT '{BINARY}' {args} -i {}", fleet.path("inventory.ini"));
        let mut command = fleet.controller("sh");
        command.args(["-c", r#"exec script -qec "$0" /dev/null <keys"#, &line]);
        Self { running: Running::start(command.env("TERM", "xterm").env("SHELL", "/bin/sh")), keyboard }
    }

    fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn await_text(&self, text: &str) {
        wait_until(text, PATIENCE, || self.running.stdout_so_far().contains(text));
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn nothing_changes_without_a_yes() {
    let fleet = Fleet::up(1);
    playbook(&fleet, "site", &ttl(70), "");
    fleet.kerntune(&["apply", "site.yaml"]).exits(1).stdout_has("ip_default_ttl").stderr_has("--yes");
    for (answer, code, value) in [("\n", 1, "64"), ("no\n", 1, "64"), ("\x03", 130, "64"), ("y\n", 0, "70")] {
        let mut terminal = Terminal::start(&fleet, "apply site.yaml");
        terminal.await_text("Change 1 host? [y/N]");
        terminal.press(answer);
        terminal.running.wait().exits(code);
        assert_eq!(ttls(&fleet), [value]);
    }
    fleet.kerntune(&["apply", "site.yaml"]).succeeds().stdout_has("in sync");
    fleet.kerntune(&["rollback"]).exits(1).stderr_has("--yes");
    assert_eq!(ttls(&fleet), ["70"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_signal_lets_the_running_host_finish_and_starts_no_other() {
    for signal in [Signal::INT, Signal::TERM] {
        let fleet = Fleet::up(2);
        let gate = Gate::shut(&fleet);
        playbook(&fleet, "site", &ttl(70), &gate.health_hook());
        let running = fleet.spawn(&["apply", "site.yaml", "--yes", "--format", "json"]);
        gate.await_arrival();
        running.signal(signal);
        wait_until("it is noticed", PATIENCE, || running.stderr_so_far().contains("Interrupted"));
        gate.open();
        assert_eq!(outcomes(running.wait().exits(1)), ["changed", "not_started"]);
        assert_eq!(ttls(&fleet), ["70", "64"]);
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn ctrl_c_on_a_terminal_spares_ssh_and_the_hook() {
    let fleet = Fleet::up(2);
    let gate = Gate::shut(&fleet);
    playbook(&fleet, "site", &ttl(70), &gate.health_hook());
    let mut terminal = Terminal::start(&fleet, "apply site.yaml --yes --transport openssh");
    gate.await_arrival();
    terminal.press("\x03");
    terminal.await_text("Interrupted");
    gate.open();
    terminal.running.wait().exits(1).stdout_has("not started").stdout_has("the run was interrupted");
    assert_eq!(ttls(&fleet), ["70", "64"]);
    assert!(fleet.host(1).exists(SYSCTL_FILE));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_second_ctrl_c_leaves_the_host_to_revert() {
    let fleet = Fleet::up(1);
    let gate = Gate::shut(&fleet);
    playbook(&fleet, "site", &ttl(70), &format!("confirm_within: 10s, {}", gate.health_hook()));
    let mut terminal = Terminal::start(&fleet, "apply site.yaml --yes --transport openssh");
    gate.await_arrival();
    terminal.press("\x03");
    terminal.await_text("Interrupted");
    terminal.press("\x03");
    terminal.running.wait().exits(1);
    await_no_pending_run(fleet.host(1));
    assert_eq!(ttls(&fleet), ["64"]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn among_ten_thousand_hosts_progress_counts_the_failures_and_ctrl_c_waits_for_none() {
    // The first names meet a closed port. The others log in, and then never get a shell.
    let fleet = Fleet::with_sshd_config(1, "ForceCommand sleep 3600");
    playbook(&fleet, "site", &ttl(70), "");
    let names = "[many]\nshut[001:500] ansible_port=1\nstalled[0001:9499]\n[many:vars]\nansible_host=h1\n";
    fleet.files.write("many.ini", names);
    let args = format!("plan site.yaml --forks 4 --timeout 1h -F {} -i many.ini", fleet.path("ssh_config"));
    let mut terminal = Terminal::start(&fleet, &args);
    terminal.await_text("500/10000 hosts, 500 failed, about ");
    terminal.press("\x03");
    terminal.running.wait().exits(130);
}
