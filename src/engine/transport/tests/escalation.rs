use super::*;

#[track_caller]
fn refused(connected: Connected) -> String {
    match connected.map(|connection| connection.describe()) {
        Err(Error::Privilege(message)) => message,
        other => panic!("expected sudo to refuse, got {other:?}"),
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn sudo_with_and_without_a_password() {
    let server = Server::start();
    for choice in BOTH {
        let sudo = |user, password| {
            let variables =
                [("ansible_user", user), ("ansible_become", "true"), ("ansible_become_password", password)];
            server.connect(choice, &variables)
        };
        let welcome = [
            ("trusted", ""),
            ("trusted", PASSWORD),
            ("trusted", "!vault"),
            ("asked", PASSWORD),
            ("root", PASSWORD),
        ];
        for (user, password) in welcome {
            // The password is also a command, which would make this file.
            assert_eq!(
                output(&mut *sudo(user, password).unwrap(), "[ ! -e /run/home/pw ] && id -un"),
                "root"
            );
        }
        assert_has(&refused(sudo("asked", "")), "sudo refused, with status 1: sudo:");
        assert_has(&refused(sudo("asked", "!vault")), "is a vault value");
        assert_eq!(refused(sudo("asked", "wrong")), "sudo did not accept the password");
        assert!(!refused(sudo("denied", PASSWORD)).contains("kerntune-"));

        let killed = sudo("trusted", "").unwrap().run(b"kill -KILL $$", soon()).err().unwrap();
        assert!(matches!(&killed, Error::Lost(message) if !message.contains("kerntune-")), "{killed}");

        let other = [("ansible_become", "true"), ("ansible_become_user", "denied")];
        assert_eq!(output(&mut *server.connect(choice, &other).unwrap(), "id -un"), "denied");
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn su_doas_and_a_sudo_that_wants_a_terminal() {
    let server = Server::start();
    for choice in BOTH {
        let through = |method, user, password| {
            let variables = [
                ("ansible_user", user),
                ("ansible_become", "true"),
                ("ansible_become_method", method),
                ("ansible_become_password", password),
            ];
            server.connect(choice, &variables)
        };
        for (method, user, password) in [
            ("su", "root", ""),
            ("su", "root", PASSWORD),
            ("su", "denied", PASSWORD),
            ("community.general.doas", "trusted", ""),
            ("doas", "trusted", PASSWORD),
            ("doas", "asked", PASSWORD),
            ("sudo", "seated", PASSWORD),
        ] {
            let mut connection = through(method, user, password).unwrap();
            assert_eq!(
                output(&mut *connection, "[ ! -e /run/home/pw ] && id -un"),
                "root",
                "{method} {user}"
            );
        }
        for (method, user, password, reason) in [
            ("su", "asked", "", "su asks for a password"),
            ("su", "asked", "wrong", "su refused, with status 1: su: Authentication failure"),
            ("doas", "asked", "", "doas refused, with status 1"),
            ("doas", "asked", "wrong", "doas refused, with status 1"),
            ("doas", "denied", PASSWORD, "not permitted"),
            ("sudo", "seated", "", "a password is required"),
            ("sudo", "seated", "wrong", "sudo did not accept the password"),
        ] {
            assert_has(&refused(through(method, user, password)), reason);
        }
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn the_program_and_its_flags_are_read_as_ansible_reads_them() {
    let server = Server::start();
    for (name, value) in [
        ("ansible_become_flags", "-HSn"),
        ("ansible_become_flags", "-H -S -n"),
        ("ansible_become_exe", "sudo -E"),
    ] {
        let variables = [
            ("ansible_user", "asked"),
            ("ansible_become", "true"),
            ("ansible_become_pass", PASSWORD),
            (name, value),
        ];
        assert_eq!(output(&mut *server.connect(BOTH[0], &variables).unwrap(), "id -un"), "root");
    }
    let on_terminal = [
        ("ansible_user", "perched"),
        ("ansible_become", "true"),
        ("ansible_become_method", "su"),
        ("ansible_become_exe", "sudo su -"),
    ];
    assert_works(server.connect(BOTH[0], &on_terminal), "on a terminal");
    let sudo_su = [
        ("ansible_user", "asked"),
        ("ansible_become", "true"),
        ("ansible_become_pass", PASSWORD),
        ("ansible_become_method", "su"),
        ("ansible_become_exe", "sudo su -"),
    ];
    assert_eq!(output(&mut *server.connect(BOTH[0], &sudo_su).unwrap(), "id -un"), "root");
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_wrong_password_is_tried_once_in_a_run_and_a_right_one_everywhere() {
    let server = Server::with("UsePAM yes\nKbdInteractiveAuthentication yes\nMaxStartups 100");
    let tries = || server.read("tries").lines().count();
    for choice in BOTH {
        let keyless = ("ansible_ssh_common_args", "-oPubkeyAuthentication=no");
        for (name, how) in [
            ("ansible_become_pass", ("ansible_become_method", "sudo")),
            ("ansible_become_pass", ("ansible_become_method", "su")),
            ("ansible_password", keyless),
        ] {
            let escalates = ("ansible_become", if how == keyless { "no" } else { "yes" });
            let run = |password| {
                let variables = [("ansible_user", "asked"), escalates, how, (name, password)];
                connect_all(&server.options(choice), &variables, 8)
            };
            let before = tries();
            let errors = Vec::from_iter(run("wrong").into_iter().map(|it| it.err().unwrap().to_string()));
            assert_eq!(
                errors.iter().filter(|it| it.contains("password was not tried: h")).count(),
                7,
                "{errors:?}"
            );
            assert_eq!(tries(), before + 1, "{how:?}");
            run(PASSWORD).into_iter().for_each(|connected| assert_works(connected, ""));
            assert_eq!(tries(), before + 9, "{how:?}");
        }
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_host_that_stalls_or_fails_otherwise_does_not_keep_the_password_from_the_others() {
    let server = Server::start();
    server.write("stalling-su", "printf 'Password: '; read -r _; : >DIR/open/asked; sleep 600");
    server.shell("mkdir -m 777 open");
    let options = server.options(BOTH[0]);
    let dialer = Dialer::new(&options);
    let connect = |more: &[(&str, &str)]| {
        let usual = [
            ("ansible_user", "asked"),
            ("ansible_become", "yes"),
            ("ansible_become_method", "su"),
            ("ansible_become_pass", PASSWORD),
            ("ansible_timeout", "10"),
        ];
        dialer.connect(&target("lab", &options, &[more, &usual].concat()).unwrap(), false, soon())
    };
    assert_has(&refused(connect(&[("ansible_become_flags", "--shell=/usr/sbin/nologin")])), "not available");
    std::thread::scope(|scope| {
        let stalling = format!("sh {}", server.path("stalling-su"));
        scope.spawn(move || assert_has(&refused(connect(&[("ansible_become_exe", &stalling)])), "timed out"));
        assert!(eventually(|| server.has("open/asked")));
        assert_works(connect(&[]), "");
    });
}

/// The stand-ins for sudo print no English, so only their exit status can be used.
#[test]
fn a_refusal_is_known_by_its_status() {
    let dir = tempfile::tempdir().unwrap();
    let program = dir.path().join("sudo").display().to_string();
    let options = Options {
        local: true,
        defaults: flags(&[("ansible_become", "true"), ("ansible_become_password", "geheim")]),
        connect_timeout: PATIENCE,
        ..Options::default()
    };
    let sudo = |script: &str, timeout| {
        std::fs::write(&program, script).unwrap();
        let variables = [
            ("ansible_become_user", "somebody"),
            ("ansible_become_exe", "sh"),
            ("ansible_become_flags", &program),
            ("ansible_timeout", timeout),
        ];
        refused(connect(&options, &variables))
    };
    assert_eq!(
        sudo("echo 'sudo: Ein Passwort ist notwendig' >&2; exit 1", ""),
        "sudo refused, with status 1: sudo: Ein Passwort ist notwendig"
    );
    assert_eq!(sudo("exit 0", ""), "sudo refused, with status 0");
    assert_eq!(
        sudo("printf %s \"$3\" >&2; read -r word; printf '%s? \\033[2J' \"$word\" >&2; exit 1", ""),
        "sudo refused, with status 1: ***? \\u{1b}[2J"
    );
    assert_has(&sudo("read -r never", "1"), "timed out");
    let missing = [("ansible_become_user", "somebody"), ("ansible_become_exe", "/nowhere/sudo")];
    assert_has(&refused(connect(&options, &missing)), "sudo was not found");
}
