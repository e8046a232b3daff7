//! What a script may count on, over every transport and under every `sh`.

use std::io::Write;
use std::process::{Command, Stdio};

use super::super::child::{Child, OnDrop};
use super::super::framing::frame;
use super::super::launch::Launch;
use super::super::password_trials::PasswordGate;
use super::super::session::OUTPUT_LIMIT;
use super::*;

fn keeps_its_promises(connection: &mut dyn Connection) {
    let shell = output(connection, "echo $$");
    let on_terminal = connection.describe().contains("on a terminal");
    let mut run = |script: &[u8]| {
        let finished = connection.run(script, soon()).unwrap();
        (finished.status, finished.stdout, finished.stderr)
    };
    assert_eq!(run(b"printf out; printf err >&2; exit 3"), (3, b"out".into(), "err".into()));
    assert_eq!(run(b""), (0, vec![], String::new()));
    assert_eq!(run(b"cat; x=1; cd /; exec >/dev/null 2>&1; set -e; trap '' TERM # no line break").0, 0);
    assert_eq!(run(b"printf %s \"${x-unset} $#\"").1, b"unset 0");
    assert_ne!(run(b"echo 'never closed; )}").0, 0);
    assert_eq!(run(b"exec sh -c 'kill -KILL $$'").0, 137);
    assert_eq!(run(b"printf 'a\\0b'").1, b"a\0b");
    // The background process holds standard output open, which must not delay the answer.
    let sleeper = String::from_utf8(run(b"sleep 600 & printf $!").1).unwrap();
    assert_eq!(run(format!("kill {sleeper}").as_bytes()).0, 0);

    let bytes: Vec<u8> = (1..=255).filter(|byte| *byte != b'\'').cycle().take(300_000).collect();
    assert!(run(&[b"printf %s '", &bytes[..], b"'"].concat()) == (0, bytes, String::new()));

    let (lines, kept) = if on_terminal { (20_000, 500) } else { (2_500_000, 2_500_000) };
    let (status, out, err) =
        run(format!("yes e | head -n {lines} >&2 & yes o | head -n 2500000; wait").as_bytes());
    assert!(status == 0 && out == b"o\n".repeat(2_500_000) && err.matches("e\n").count() >= kept);
    assert!(!on_terminal || run(b"stty sane </dev/tty").0 != 0);
    assert_eq!(run(b"[ -t 0 ] || [ -t 1 ] || [ -t 2 ]").0, 1);
    assert_eq!(output(connection, "echo $$"), shell);
}

#[track_caller]
fn lost(connection: &mut dyn Connection, script: &str, deadline: Instant) -> String {
    let Err(Error::Lost(message)) = connection.run(script.as_bytes(), deadline) else {
        panic!("not lost: {script}")
    };
    assert!(matches!(connection.run(b"true", soon()), Err(Error::Lost(_))));
    message
}

fn ends_well(connect: impl Fn() -> Box<dyn Connection>) {
    let mut watcher = connect();
    let mut is_gone =
        |pid: &str| output(&mut *watcher, &format!("[ -e /proc/{pid} ] || echo gone")) == "gone";
    let mut idle = connect();
    let shell = output(&mut *idle, "echo $$");
    assert!(!is_gone(&shell));
    drop(idle);
    assert!(eventually(|| is_gone(&shell)));

    assert_has(&lost(&mut *connect(), "kill -KILL $$", soon()), "closed");
    assert_has(
        &lost(&mut *connect(), &format!("head -c {} /dev/zero", OUTPUT_LIMIT + 100), soon()),
        "64 MiB",
    );

    // The script outlives its deadline and its connection, and then the shell goes too.
    let dir = tempfile::tempdir().unwrap();
    let mut cut = connect();
    let shell = output(&mut *cut, "echo $$");
    let script = format!(
        "trap '' HUP PIPE; cd {}; until [ -e go ]; do sleep 0.05; done; echo unheard; touch done",
        dir.path().display()
    );
    assert_has(&lost(&mut *cut, &script, Instant::now() + Duration::from_secs(1)), "timed out");
    std::fs::write(dir.path().join("go"), "").unwrap();
    assert!(eventually(|| dir.path().join("done").exists() && is_gone(&shell)));
}

#[test]
fn local_scripts() {
    keeps_its_promises(&mut *local());
    ends_well(local);
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn remote_scripts() {
    let server = Server::start();
    for choice in BOTH {
        keeps_its_promises(&mut *server.connect(choice, &[]).unwrap());
        ends_well(|| server.connect(choice, &[]).unwrap());
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn scripts_on_a_terminal() {
    let server = Server::start();
    for (choice, user, method) in
        [(BOTH[0], "seated", "sudo"), (BOTH[1], "asked", "su"), (BOTH[1], "asked", "doas")]
    {
        let variables = [
            ("ansible_user", user),
            ("ansible_become", "yes"),
            ("ansible_become_method", method),
            ("ansible_become_pass", PASSWORD),
        ];
        keeps_its_promises(&mut *server.connect(choice, &variables).unwrap());
        ends_well(|| server.connect(choice, &variables).unwrap());
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn new_session_keys_in_the_middle_of_a_script_lose_nothing() {
    let server = Server::with("RekeyLimit 500K");
    keeps_its_promises(&mut *server.connect(TransportChoice::Ssh2, &[]).unwrap());
}

#[test]
#[ignore = "needs busybox: tests/run"]
fn every_sh_will_do() {
    let cases = ["dash", "bash", "busybox"].into_iter().flat_map(|shell| [(shell, false), (shell, true)]);
    for (shell, on_terminal) in cases {
        let dir = tempfile::tempdir().unwrap();
        let gate = PasswordGate::new(&Default::default(), shell, None, soon());
        let launch = Launch::new(None, on_terminal, &gate);
        let script = format!(
            "for name in sh grep stty cat setsid; do ln -s \"$(command -v {shell})\" {0}/$name; [ {shell} = busybox ] || break; done
            export PATH={0}:$PATH LC_ALL=C.UTF-8; {1}",
            dir.path().display(),
            launch.command()
        );
        let child = match on_terminal {
            true => Child::on_terminal(&script),
            false => Child::spawn(Command::new("sh").args(["-c", &script]), OnDrop::Finish),
        };
        let mut connection = launch.attach(Box::new(child.unwrap()), None, String::new()).ok().unwrap();
        assert_has(&output(&mut *connection, "readlink /proc/$$/exe"), shell);
        keeps_its_promises(&mut *connection);
    }
}

#[test]
fn a_cut_off_upload_runs_nothing() {
    let whole = frame(b"echo ran\necho 'r''an'\n", "m");
    for length in 0..=whole.len() {
        let mut shell = Command::new("sh")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        shell.stdin.take().unwrap().write_all(&whole[..length]).unwrap();
        let printed = String::from_utf8(shell.wait_with_output().unwrap().stdout).unwrap();
        let expected = if length + 1 < whole.len() { "" } else { "m:begin\nran\nran\nm:end 0\n" };
        assert_eq!(printed, expected, "after {length} bytes");
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn every_login_shell_will_do_whatever_it_prints() {
    let server = Server::start();
    for choice in BOTH {
        for user in ["bash", "zsh", "fish", "tcsh"] {
            let mut plain = server.connect(choice, &[("ansible_user", user)]).unwrap();
            assert_has(&output(&mut *plain, "echo $SHELL"), user);
            assert_eq!(output(&mut *plain, "id -un"), user);
            for password in ["", PASSWORD] {
                let variables =
                    [("ansible_user", user), ("ansible_become", "yes"), ("ansible_become_pass", password)];
                assert_eq!(output(&mut *server.connect(choice, &variables).unwrap(), "id -un"), "root");
            }
            let through_su = [
                ("ansible_user", user),
                ("ansible_become", "yes"),
                ("ansible_become_method", "su"),
                ("ansible_become_user", if user == "tcsh" { "fish" } else { "tcsh" }),
                ("ansible_become_pass", PASSWORD),
            ];
            assert_eq!(output(&mut *server.connect(choice, &through_su).unwrap(), "id -un"), through_su[3].1);
        }
        assert_has(&unreachable(server.connect(choice, &[("ansible_user", "nologin")])), "not available");
    }
}
