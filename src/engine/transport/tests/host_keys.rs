//! Each case runs on both transports, so OpenSSH confirms the expected answer.

use super::*;

#[test]
#[ignore = "needs sshd: tests/run"]
fn known_hosts_is_read_as_ssh_reads_it() {
    let server = Server::start();
    let [host, ecdsa, other] = ["host.pub", "host_ecdsa.pub", "other.pub"].map(|name| server.read(name));
    // A key of the made-up type `ssh-future`.
    let future = "ssh-future AAAACnNzaC1mdXR1cmUAAAABeA==\n";
    let cases = [
        (format!("NAME {future}@revoked NAME {future}NAME {host}"), None),
        (format!("NAME {} a comment, with # and é\n", host.trim()), None),
        (format!("NAME {future}"), Some("is not in known_hosts")),
        (format!("NAME {host}"), None),
        (format!("NAME {ecdsa}"), None),
        (format!("NAME {other}NAME {host}"), None),
        (format!("elsewhere,[127.0.?.*]:* {host}"), None),
        (format!("127.0.0.1 {host}"), None),
        (
            format!("nonsense\nNAME ssh-ed25519 !!\n|1|x {host}@what NAME {other}\n# note\n \tNAME\t{host}"),
            None,
        ),
        (format!("NAME {}\r\n", host.trim()), None),
        (format!("@revoked * {other}NAME {host}"), None),
        (String::new(), Some("is not in known_hosts")),
        (format!("#NAME {host}[127.0.0.1]:1 {host}"), Some("is not in known_hosts")),
        (format!("127.0.0.1 {other}"), Some("is not in known_hosts")),
        (format!("[*]:*,!NAME {host}"), Some("is not in known_hosts")),
        (format!("NAME ssh-rsa {}", host.split(' ').nth(1).unwrap()), Some("is not in known_hosts")),
        (format!("\nNAME {other}"), Some("known_hosts:2; the host was reinstalled")),
        (format!("NAME {other}127.0.0.1 {host}"), Some("differs")),
        (format!("NAME {host}@revoked NAME {host}"), Some("is revoked at")),
        (format!("@revoked * {host}NAME {host}"), Some("is revoked at")),
    ];
    for (text, refusal) in cases {
        println!("{text}");
        server.known_hosts(&text);
        let logins = server.logged("Accepted");
        let Some(refusal) = refusal else {
            assert_works(server.connect(TransportChoice::Auto, &[]), "ssh2 (no setting");
            assert_works(server.connect(TransportChoice::Openssh, &[]), "OpenSSH");
            continue;
        };
        assert_has(&unreachable(server.connect(TransportChoice::Ssh2, &[])), refusal);
        assert_has(&unreachable(server.connect(TransportChoice::Auto, &[])), refusal);
        assert_has(
            &unreachable(server.connect(TransportChoice::Openssh, &[])),
            "Host key verification failed",
        );
        assert_eq!(server.logged("Accepted"), logins);
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn an_rsa_key_is_known_under_its_signature_algorithms_too() {
    let keys = Server::start();
    keys.shell("ssh-keygen -q -t rsa -b 2047 -N '' -f rsa");
    let (server, key) = (Server::with(&format!("HostKey {}", keys.path("rsa"))), keys.read("rsa.pub"));
    let relabelled = key.replace("ssh-rsa", "rsa-sha2-512");
    for choice in BOTH {
        server.configure("");
        server.known_hosts(&format!("NAME {relabelled}"));
        assert_works(server.connect(choice, &[]), "");
        server.known_hosts(&format!("NAME {key}@revoked NAME {relabelled}"));
        unreachable(server.connect(choice, &[]));
        server.known_hosts(&format!("NAME {key}"));
        server.configure("RequiredRSASize 2048");
        unreachable(server.connect(choice, &[]));
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn hashed_names_aliases_and_odd_file_names() {
    let server = Server::start();
    server.shell("ssh-keygen -H -f known_hosts; ! grep -q '127.0' known_hosts");
    assert_works(server.connect(TransportChoice::Ssh2, &[]), "ssh2");
    server.configure("HostKeyAlias Stable");
    for choice in BOTH {
        unreachable(server.connect(choice, &[]));
    }
    server.write("my hosts", &format!("stable {}", server.read("host.pub")));
    server.configure("HostKeyAlias Stable\nUserKnownHostsFile DIR/known_hosts \"DIR/my hosts\"");
    for choice in BOTH {
        assert_works(server.connect(choice, &[]), "");
    }
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn a_host_certificate_goes_to_openssh() {
    let server = Server::with("HostCertificate DIR/host-cert.pub");
    server.known_hosts(&format!("@cert-authority * {}", server.read("ca.pub")));
    assert_works(server.connect(TransportChoice::Auto, &[]), "OpenSSH (@cert-authority");
    unreachable(server.connect(TransportChoice::Ssh2, &[]));
}

#[test]
#[ignore = "needs sshd: tests/run"]
fn checking_is_relaxed_only_on_request() {
    let server = Server::start();
    let unchecked = [("ansible_host_key_checking", "False")];
    for choice in BOTH {
        server.known_hosts("");
        assert_works(server.connect(choice, &unchecked), "");
        // A changed key is let through, but is not told the password.
        server.known_hosts(&format!("NAME {}", server.read("other.pub")));
        assert_works(server.connect(choice, &unchecked), "");
        let login = [unchecked[0], ("ansible_user", "asked"), ("ansible_password", PASSWORD)];
        server.configure("PubkeyAuthentication no");
        unreachable(server.connect(choice, &login));
        server.configure("");
    }
    server.configure("StrictHostKeyChecking accept-new");
    assert_has(&unreachable(server.connect(TransportChoice::Auto, &[])), "differs");
    // Another machine answers on port 22.
    server.known_hosts(&format!("127.0.0.1 {}", server.read("other.pub")));
    assert_has(&unreachable(server.connect(TransportChoice::Ssh2, &[])), "needs OpenSSH");
    assert_works(server.connect(TransportChoice::Auto, &[]), "accept-new");
    assert_works(server.connect(TransportChoice::Auto, &[]), "ssh2 (no setting");
}
