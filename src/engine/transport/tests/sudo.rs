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

/// The stand-ins for sudo print no English, so only their exit status can be used.
#[test]
fn a_refusal_is_known_by_its_status() {
    let dir = tempfile::tempdir().unwrap();
    let program = dir.path().join("sudo").display().to_string();
    let options = Options {
        local: true,
        use_sudo: true,
        sudo_password: Some("geheim".into()),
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
