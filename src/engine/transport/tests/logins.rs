//! Keys, agents and passwords, and which transport each gets.

use std::process::{Command, Stdio};

use super::*;

/// Holds the keys of these names, in this order.
fn agent(server: &Server, keys: &str) -> ChildGuard {
    let mut command = Command::new("ssh-agent");
    let agent =
        ChildGuard(command.args(["-D", "-a", &server.path("agent")]).stdout(Stdio::null()).spawn().unwrap());
    assert!(eventually(|| server.has("agent")));
    server.shell(&format!("SSH_AUTH_SOCK=agent ssh-add -q {keys}"));
    agent
}

fn ssh_command_lines() -> Vec<String> {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let lines = processes.filter_map(|process| std::fs::read_to_string(process.path().join("cmdline")).ok());
    lines.filter(|line| line.starts_with("ssh\0")).collect()
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn every_common_kind_of_key_file() {
    let server = Server::start();
    for (name, kind) in
        [("a", "rsa -b 2048"), ("b", "rsa -b 2048 -m PEM"), ("c", "ecdsa"), ("d e", "ed25519")]
    {
        server.shell(&format!(
            "ssh-keygen -q -N '' -f '{name}' -t {kind}; mv '{name}.pub' authorized_keys; chmod a+r authorized_keys"
        ));
        let key = server.path(name);
        assert_works(
            server.connect(TransportChoice::Auto, &[("ansible_private_key_file", &key)]),
            "ssh2 (no setting",
        );
    }
    for choice in [TransportChoice::Auto, TransportChoice::Ssh2, TransportChoice::Openssh] {
        let refusal =
            unreachable(server.connect(choice, &[("ansible_private_key_file", &server.path("typo"))]));
        assert_has(&refusal, "typo cannot be read");
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn every_key_in_the_agent_is_tried() {
    let server = Server::start();
    let _agent = agent(&server, "other ca id");
    server.configure("IdentityAgent DIR/agent\nIdentityFile DIR/missing");
    assert_works(server.connect(TransportChoice::Auto, &[]), "ssh2 (no setting");
    server.configure("IdentityAgent DIR/agent\nIdentityFile DIR/other\nIdentitiesOnly yes");
    for choice in BOTH {
        unreachable(server.connect(choice, &[]));
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn an_encrypted_key_works_through_the_agent() {
    let server = Server::start();
    let _agent = agent(&server, "id");
    server.shell("ssh-keygen -q -p -a 1 -P '' -N secret -f id; rm id.pub");
    assert_has(
        &unreachable(
            server.connect(TransportChoice::Auto, &[("ansible_private_key_file", &server.path("id"))]),
        ),
        "encrypted",
    );
    server.configure("IdentityAgent DIR/agent\nIdentitiesOnly yes");
    assert_works(server.connect(TransportChoice::Auto, &[]), "ssh2 (no setting");
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn certificates_go_to_openssh() {
    let server = Server::with("TrustedUserCAKeys DIR/ca.pub");
    server.shell("ssh-keygen -q -t rsa -b 2048 -N '' -f rsa; ssh-keygen -q -s ca -I user -n root rsa.pub");
    server.configure("IdentityFile DIR/rsa");
    assert_works(server.connect(TransportChoice::Auto, &[]), "has a certificate");
}

#[test]
#[ignore = "needs the current sshd: tests/run"]
fn a_certificate_in_the_agent_costs_no_failed_login() {
    let server = Server::current("TrustedUserCAKeys DIR/ca.pub\nPerSourcePenalties authfail:60 min:1");
    server.shell("ssh-keygen -q -t ed25519 -N '' -f signed; ssh-keygen -q -s ca -I user -n root signed.pub");
    let _agent = agent(&server, "signed");
    server.configure("IdentityAgent DIR/agent\nIdentityFile DIR/missing");
    for variables in [&[][..], &[("ansible_password", "wrong")]] {
        assert_works(server.connect(TransportChoice::Auto, variables), "the agent has a certificate");
    }
    assert_eq!((server.logged("Connection from"), server.logged("Accepted publickey")), (2, 2));
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn settings_that_would_leave_no_shell_are_overridden() {
    let server = Server::start();
    server.configure("SessionType none\nStdinNull yes\nForkAfterAuthentication yes");
    for choice in BOTH {
        assert_works(server.connect(choice, &[]), "");
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_busy_jump_host_loses_no_host_however_quiet_ssh_is() {
    // It turns away more than the default of 10:30:100 does, so that it surely turns some away.
    let (jump, server) = (Server::with("MaxStartups 5"), Server::with("MaxStartups 100"));
    server.configure(&format!(
        "LogLevel QUIET\nKexAlgorithms curve25519-sha256\nHost h*\nProxyJump gate\nIdentityFile DIR/id\n\
         Host gate\nPort {}\nIdentityFile {}\nUserKnownHostsFile {}",
        jump.port,
        jump.path("id"),
        jump.path("known_hosts")
    ));
    let connections = connect_all(&server.options(TransportChoice::Auto), &[], 40);
    connections.into_iter().for_each(|connected| assert_works(connected, "ProxyJump"));
    assert!(jump.logged("drop connection") > 0);
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_lasting_failure_is_not_tried_again_however_quiet_ssh_is() {
    let server = Server::start();
    let fail = |config: &str, reason| {
        server.configure(&format!("LogLevel QUIET\n{config}"));
        let before = server.logged("Connection from");
        assert_has(&unreachable(server.connect(BOTH[1], &[("ansible_ssh_args", "-Cq")])), reason);
        assert_eq!(server.logged("Connection from"), before + 1, "{config}");
    };
    fail("IdentityFile DIR/other", "Permission denied");
    fail("UserKnownHostsFile /dev/null", "Host key verification failed");
    fail("Ciphers aes128-cbc", "Unable to negotiate");
    fail("User nologin", "not available");
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn passwords() {
    let methods = [
        ("", "password"),
        (
            "UsePAM yes\nPasswordAuthentication no\nKbdInteractiveAuthentication yes",
            "keyboard-interactive/pam",
        ),
    ];
    for (setting, method) in methods {
        let server = Server::with(&format!("PubkeyAuthentication no\n{setting}"));
        let login = |choice, password| {
            server.connect(choice, &[("ansible_user", "asked"), ("ansible_password", password)])
        };
        for choice in BOTH {
            let _open = login(choice, PASSWORD).unwrap();
            let clients = ssh_command_lines();
            assert!(clients.iter().all(|line| !line.contains("home/pw")));
            assert_eq!(
                clients.iter().any(|line| line.contains(&server.path("ssh_config"))),
                choice == TransportChoice::Openssh
            );
            assert_has(&unreachable(login(choice, "!vault")), "ansible_password is a vault value");
        }
        assert_eq!(server.logged(&format!("Accepted {method}")), 2);
        for (choice, failures) in [(TransportChoice::Auto, 1), (TransportChoice::Openssh, 2)] {
            assert!(!unreachable(login(choice, "not-this-one")).contains("not-this-one"));
            assert!(eventually(|| server.logged(&format!("Failed {method}")) >= failures));
            assert_eq!(server.logged(&format!("Failed {method}")), failures);
        }
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_jump_host_is_used_and_never_told_the_password() {
    let (jump, server) = (Server::start(), Server::start());
    let route = |key: &str| {
        server.configure(&format!(
            "Host lab\nProxyJump gate\nHost gate\nUser trusted\nPort {}\nIdentityFile {}\nUserKnownHostsFile {}\n\
             Host lab\nIdentityFile DIR/id",
            jump.port,
            jump.path(key),
            jump.path("known_hosts")
        ));
    };
    route("id");
    assert_works(server.connect(TransportChoice::Auto, &[]), "OpenSSH (ProxyJump)");
    assert_eq!(jump.logged("Accepted publickey"), 1);
    assert_has(&unreachable(server.connect(TransportChoice::Ssh2, &[])), "ProxyJump needs OpenSSH");
    // The jump host would accept this password.
    route("other");
    unreachable(server.connect(TransportChoice::Auto, &[("ansible_password", PASSWORD)]));
    assert_eq!(jump.logged("Accepted password"), 0);
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn algorithms_that_ssh2_lacks_go_to_openssh() {
    let post_quantum = "KexAlgorithms sntrup761x25519-sha512@openssh.com";
    assert_works(
        Server::with(post_quantum).connect(TransportChoice::Auto, &[]),
        "OpenSSH (with ssh2, the SSH handshake",
    );

    let server = Server::with("LogLevel DEBUG1");
    server.configure(post_quantum);
    assert_works(server.connect(TransportChoice::Auto, &[]), "OpenSSH (");
    server.configure("KexAlgorithms ecdh-sha2-nistp384\nCiphers aes256-ctr");
    assert_works(server.connect(TransportChoice::Auto, &[]), "ssh2 (no setting");
    assert_eq!(server.logged("algorithm: ecdh-sha2-nistp384"), 1);
    assert_eq!(server.logged("cipher: aes256-ctr"), 2);
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_running_master_is_reused_but_never_for_a_fresh_connection() {
    let server = Server::start();
    server.configure("ControlMaster auto\nControlPath DIR/master-%p\nRequestTTY force\nRemoteCommand top");
    assert_works(server.connect(TransportChoice::Auto, &[]), "ssh2 (no setting");
    let mut command = Command::new("ssh");
    let _master = ChildGuard(
        command
            .args(["-F", &server.path("ssh_config"), "-oRemoteCommand=none", "-MNT", "lab"])
            .spawn()
            .unwrap(),
    );
    assert!(eventually(|| server.has(&format!("master-{}", server.port))));
    for choice in [TransportChoice::Auto, TransportChoice::Openssh] {
        let options = server.options(choice);
        let (dialer, target) = (Dialer::new(&options), target("lab", &options, &[]).unwrap());
        let client =
            |fresh| output(&mut *dialer.connect(&target, fresh, soon()).unwrap(), "echo $SSH_CLIENT");
        assert_eq!(client(false), client(false));
        assert_ne!(client(true), client(false));
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn ssh2_needs_no_ssh_program() {
    let server = Server::start();
    let connect = || {
        let options = server.options(TransportChoice::Auto);
        let mut dialer = Dialer::new(&options);
        dialer.has_ssh = false;
        dialer.connect(&target("lab", &options, &[]).unwrap(), false, soon())
    };
    assert_works(connect(), "ssh2 (ssh is not installed)");
    server.configure("ProxyJump gate");
    assert_has(&unreachable(connect()), "ProxyJump needs OpenSSH (ssh is not installed)");
    server.configure("\nMatch user root");
    assert_has(&unreachable(connect()), "ssh_config:2");
}

#[test]
#[ignore = "needs the current sshd: tests/run"]
fn ssh2_offers_a_post_quantum_key_exchange_first_if_it_has_one() {
    let built = ssh2::Session::new().unwrap().supported_algs(ssh2::MethodType::Kex).unwrap();
    let has_it = built.contains(&"mlkem768x25519-sha256");
    assert!(has_it || !cfg!(feature = "vendored-openssl"));
    let server = Server::current("LogLevel DEBUG1");
    assert_works(server.connect(TransportChoice::Auto, &[]), "ssh2 (no setting");
    let expected = if has_it { "mlkem768x25519-sha256" } else { "curve25519-sha256" };
    assert_eq!(server.logged(&format!("kex: algorithm: {expected}")), 1, "{}", server.read("log"));
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_host_may_want_a_key_after_the_password() {
    let server = Server::with("AuthenticationMethods password,publickey");
    for choice in BOTH {
        assert_works(
            server.connect(choice, &[("ansible_user", "asked"), ("ansible_password", PASSWORD)]),
            "",
        );
    }
}
