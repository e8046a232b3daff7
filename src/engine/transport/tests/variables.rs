use super::*;

fn with(variables: &[(&str, &str)]) -> Result<Target, String> {
    target("web1", &Options { defaults: flags(&[("ansible_user", "flag")]), ..Options::default() }, variables)
}

#[test]
fn variables_win_over_flags_and_aliases_rank_as_in_ansible() {
    assert_eq!(with(&[]).unwrap().remote.unwrap().args, ["-lflag"]);
    let target = with(&[
        ("ansible_host", "loses"),
        ("ansible_ssh_host", "[2001:db8::1]"),
        ("ansible_port", "2222"),
        ("ansible_user", "ops"),
        ("ansible_ssh_private_key_file", "/my key"),
        ("ansible_ssh_extra_args", "-4"),
        ("ansible_ssh_common_args", "-o ProxyCommand='ssh -W %h:%p gate'"),
        ("ansible_ssh_args", "-C"),
        ("ansible_timeout", "2.5"),
    ]);
    let target = target.unwrap();
    assert_eq!((&*target.address(), target.timeout), ("[2001:db8::1]:2222", Duration::from_millis(2500)));
    assert_eq!(
        target.remote.unwrap().args,
        ["-C", "-p2222", "-i/my key", "-lops", "-o", "ProxyCommand=ssh -W %h:%p gate", "-4"]
    );
}

#[test]
fn a_variable_that_is_not_used_may_be_unreadable() {
    assert!(with(&[("ansible_connection", "local"), ("ansible_user", "!vault")]).unwrap().is_local());
    assert!(with(&[("ansible_become_method", "pbrun"), ("ansible_password", "!vault")]).is_ok());
}

#[test]
fn a_bad_value_is_named() {
    for (name, value, message) in [
        ("ansible_host", "-oProxyCommand=x", "starts with `-`"),
        ("ansible_host", "a;b", "it holds ';'"),
        ("ansible_user", "-x", "starts with `-`"),
        ("ansible_user", "$(id)", "it holds '('"),
        ("ansible_port", "65536", "ansible_port is `65536`; expected a port"),
        ("ansible_timeout", "inf", "ansible_timeout is `inf`"),
        ("ansible_connection", "winrm", "ansible_connection is `winrm`; expected ssh or local"),
        ("ansible_become", "maybe", "expected true or false"),
        ("ansible_become_method", "pbrun", "ansible_become_method is `pbrun`; expected sudo, su or doas"),
        ("ansible_become_exe", "sudo; id", "expected plain words"),
        ("ansible_private_key", "-----BEGIN", "ansible_private_key is not supported"),
        ("ansible_paramiko_host", "other", "ansible_paramiko_host counts only under paramiko"),
        ("ansible_become_user", "a'b", "a plain user name"),
        ("ansible_become_pass", "one\ntwo", "ansible_become_pass must be one line"),
        ("ansible_ssh_common_args", "-o 'x", "not closed"),
        ("ansible_ssh_common_args", "-C elsewhere", "neither an option"),
        ("ansible_ssh_extra_args", "-o", "-o needs a value"),
        ("ansible_ssh_args", "-CN", "with -N"),
    ] {
        assert_has(&with(&[(name, value), ("ansible_become", "on")]).err().unwrap(), message);
    }
}

#[test]
fn paramikos_variables_count_only_under_paramiko() {
    let address = |connection| {
        let variables =
            [("ansible_connection", connection), ("ansible_host", "plain"), ("ansible_paramiko_host", "own")];
        with(&variables).unwrap().address()
    };
    assert_eq!([address("paramiko"), address("ssh")], ["own", "plain"]);
}

#[test]
fn a_local_connection_must_be_to_this_machine() {
    let mistake = |name, address| {
        let variables = [("ansible_connection", "local"), ("ansible_host", address)];
        target(name, &Options::default(), &variables).unwrap().mistaken_identity()
    };
    let own_name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    for (name, address) in [("localhost", ""), ("sw1", "127.0.0.1"), (&own_name, "")] {
        assert_eq!(mistake(name, address), None);
    }
    for (name, address) in [("sw1", "198.51.100.9"), ("198.51.100.9", ""), (&own_name, "198.51.100.9")] {
        assert_has(&mistake(name, address).unwrap(), "198.51.100.9 is not this machine");
    }
}
