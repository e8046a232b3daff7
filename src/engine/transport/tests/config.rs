//! Compares the cached settings, and kerntune's own reading of ssh_config, with `ssh -G` for each host.
//! Nothing connects.

use std::sync::atomic::Ordering;

use super::super::resolver::Resolver;
use super::*;

const HOSTS: &[(&str, &[(&str, &str)])] = &[
    ("web1", &[]),
    ("web2", &[("ansible_port", "2200"), ("ansible_user", "ops")]),
    ("web3", &[("ansible_port", "2201"), ("ansible_user", "dev")]),
    ("WEB4", &[]),
    ("db1", &[]),
    ("db2", &[("ansible_ssh_common_args", "-o User=late -oHostName=Other.test -p 5")]),
    ("db3", &[("ansible_ssh_common_args", "-J gate")]),
    ("192.0.2.1", &[]),
    ("192.0.513", &[]),
    ("2001:db8:0::1", &[]),
    ("me@web1", &[]),
];

fn resolve_all(
    config: &str,
    hosts: &[(&str, &[(&str, &str)])],
    check: impl Fn(&Resolver, &target::Remote),
) -> usize {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("a.inc"), "Port 7\nHost db1\nProxyJump inner\n").unwrap();
    std::fs::write(dir.path().join("config"), config.replace("DIR", dir.path().to_str().unwrap())).unwrap();
    let options = Options { ssh_config: Some(dir.path().join("config")), ..Options::default() };
    let resolver = Resolver::default();
    for (name, variables) in hosts {
        check(&resolver, &target(name, &options, variables).unwrap().remote.unwrap());
    }
    resolver.queries.load(Ordering::Relaxed)
}

#[test]
#[ignore = "needs ssh: tests/run"]
fn every_host_gets_the_settings_that_ssh_gives_it() {
    for config in [
        "",
        "Host web1\n HostName 192.0.2.9\nHost web* !web3\n User=a\n ProxyJump gate\nHost *\n User b\n Port 23",
        "HOST \"db1\" web? # note\r\n\thostname = %h.Test\r\n\tHostKeyAlias Pinned\r\n\tCiphers -aes*\r\n",
        "Host db*\n Include DIR/*.inc\n IdentitiesOnly yes\nHost *\n StrictHostKeyChecking accept-new",
        "Host db1 db1 web2\n User a\n Include DIR/*.inc\n Ciphers -aes*\nHost *\n User b\nHost web1\n User c",
        "Host db1\n HostName real.test\nHost real.test\n ProxyJump gate\nMatch final all\n Port 9",
        "Match host db*\n ProxyJump gate\nMatch user ops\n Port 1",
        "UserKnownHostsFile DIR/%h\nControlPath DIR/%C",
        "Host 192.0.2.1 web[12] web4\n KexAlgorithms sntrup761x25519-sha512@openssh.com",
    ] {
        resolve_all(config, HOSTS, |resolver, remote| {
            let (truth, _) = resolver.ask(remote, false, soon()).unwrap();
            let case = format!("{} in {config}", remote.host);
            assert_eq!(resolver.resolve(remote, soon()).unwrap().sorted(), truth.clone().sorted(), "{case}");
            let Ok(alone) = resolver.resolve_alone(remote) else {
                return assert!(config.contains("Match host") || remote.host.contains('@'), "{case}");
            };
            let digest = |settings: &settings::SshSettings| {
                let login = (
                    settings.user().to_owned(),
                    settings.port(),
                    settings.switch("identitiesonly") == Some(true),
                );
                (login, settings.forbids_ssh2(), settings.checking(), settings.algorithms().ciphers)
            };
            assert_eq!(digest(&alone), digest(&truth), "{case}");
        });
    }
}

#[test]
#[ignore = "needs ssh: tests/run"]
fn like_hosts_share_one_query() {
    let names: Vec<_> = (1..=20).map(|n| format!("h{n}")).collect();
    let hosts: Vec<(&str, &[_])> = names.iter().map(|name| (name.as_str(), &[][..])).collect();
    let blocks: String = (1..=20).map(|n| format!("Host h{n}\nHostName 192.0.2.{n}\nPort {n}\n")).collect();
    let queries = |config: &str| {
        resolve_all(config, &hosts, |resolver, remote| drop(resolver.resolve(remote, soon()).unwrap()))
    };
    assert_eq!(queries(&format!("{blocks}Host *\nUser root\nMatch final all\nGSSAPIAuthentication yes")), 1);
    assert_eq!(queries("Host h7\nCompression yes"), 2);
    assert_eq!(queries("Match host h7\nCompression yes"), 20);
}

#[test]
#[ignore = "needs ssh: tests/run"]
fn a_bad_line_is_reported_in_the_words_of_ssh() {
    resolve_all("\nProxyJmup gate", &HOSTS[..1], |resolver, remote| {
        assert_has(&resolver.resolve(remote, soon()).unwrap_err(), "line 2: Bad configuration option");
    });
}
