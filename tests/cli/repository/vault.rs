//! ansible-vault wrote the samples. `vars-1.2` has the label `prod` and its own password.

use super::*;
use crate::support::Running;

const WITH_PASSWORD: &str = "vault_password_file = password";

fn sample(name: &str) -> String {
    std::fs::read_to_string(checkout(&format!("tests/samples/vault/{name}.vault"))).unwrap()
}

fn inline(name: &str) -> String {
    format!("{name}: !vault |\n  {}", sample("value").replace('\n', "\n  ").trim_end()) + "\n"
}

fn with_vault(config: &str) -> Sandbox {
    let site = repository(config);
    site.write("group_vars/db/main.yml", "backlog: 30").write("group_vars/db/vault.yml", sample("vars-1.1"));
    site.write("password", "  open sesame\r\n").write("prod", "pröd word\n").write("wrong", "hunter2");
    site
}

#[test]
fn a_password_comes_from_a_file_a_script_or_a_prompt() {
    let site = with_vault("");
    site.write_executable("script", "#!/bin/sh\necho 'open sesame'\n");
    for flags in
        ["--vault-password-file password", "--vault-id script", "--vault-id a@wrong --vault-id b@password"]
    {
        assert_eq!(values(&plan(&site, flags)), "db1=15015 web1=4096");
    }
    let mut asking = site.command(BINARY);
    asking.args("plan tuning/site.yaml --snapshots snapshots --format json -J".split(' '));
    assert_eq!(values(&Running::with_input(&mut asking, b"open sesame\n").wait()), "db1=15015 web1=4096");
    for config in [WITH_PASSWORD, "vault_identity_list = one@missing, two@password"] {
        assert_eq!(values(&plan(&with_vault(config), "")), "db1=15015 web1=4096");
    }
}

#[test]
fn labels_are_hints_unless_they_must_match() {
    let site = with_vault("");
    site.write("group_vars/web.yml", sample("vars-1.2"));
    site.write_executable(
        "keys-client.sh",
        "#!/bin/sh\n[ \"$*\" = '--vault-id prod' ] || exit 2\ncat prod\n",
    );
    let swapped = "--vault-id prod@password --vault-id other@prod";
    for flags in [swapped, "--vault-id password --vault-id prod@keys-client.sh"] {
        assert_eq!(values(&plan(&site, flags)), "db1=15015 web1=16016");
    }
    let matching = format!("ANSIBLE_VAULT_ID_MATCH=true facts web {swapped}");
    assert_one_error(&site, &matching, "the vault password for the label `prod` is wrong");
    assert_one_error(&site, "facts --vault-id dev@keys-client.sh", "has no password for `dev`");
}

#[test]
fn values_inventories_and_extra_variables_are_opened_too() {
    let site = with_vault(WITH_PASSWORD);
    site.write("group_vars/web.yml", inline("backlog"))
        .write("extra", sample("vars-1.1"))
        .write("hosts", sample("inventory"));
    assert_eq!(values(&plan(&site, "")), "db1=15015 web1=17017");
    assert_eq!(values(&plan(&site, "-e @extra")), "db1=15015 web1=15015");
    assert_eq!(values(&plan(&site, "-i hosts -l db1")), "db1=18018");
    kerntune(&site, "inventory -i hosts --list").succeeds().never_says("18018");
    let windows = format!("\u{feff}{}", sample("vars-1.1").replace('\n', " \r\n"));
    assert_eq!(values(&plan(site.write("group_vars/db/vault.yml", windows), "-l db")), "db1=15015");
}

#[test]
fn what_stays_shut_is_one_error_before_any_host_is_contacted() {
    let site = with_vault("");
    site.write("host_vars/db1.yml", sample("vars-1.1")).write("group_vars/db/zone.yml", sample("vars-1.1"));
    for command in [
        "plan tuning/site.yaml",
        "apply tuning/site.yaml -y",
        "facts",
        "validate tuning/site.yaml",
        "inventory --list",
    ] {
        assert_one_error(&site, command, "group_vars/db/vault.yml and 2 more: no vault password was given");
        assert_one_error(&site, &format!("{command} --vault-id wrong"), "the vault password is wrong");
    }
    assert_eq!(values(&plan(&site, "-l web")), "web1=4096");

    let (site, whole) = (with_vault(WITH_PASSWORD), sample("vars-1.1"));
    let lines = Vec::from_iter(whole.lines());
    for (text, cause) in [
        (lines[..3].join("\n"), "a part of it is missing"),
        (format!("{whole}=======\n"), "merge conflict"),
        (whole.replace("1.1", "2.0"), "its first line"),
        (sample("bad-yaml"), "group_vars/db/vault.yml:"),
    ] {
        assert_one_error(site.write("group_vars/db/vault.yml", text), "plan tuning/site.yaml", cause);
    }
    let site = with_vault("vault_password_file = missing");
    assert_one_error(&site, "facts", "cannot read the vault password file missing");
    plan(&site, "-l web").succeeds();
}

#[test]
fn an_inline_value_matters_only_where_it_is_used() {
    let site = repository("");
    site.write("wrong", "hunter2")
        .write("group_vars/all.yml", inline("unused") + &inline("ansible_become_pass"));
    kerntune(&site, "plan tuning/site.yaml -b").exits(4);
    assert_eq!(take_logins(&site).len(), 2);
    assert_one_error(
        &site,
        "plan tuning/site.yaml -b --vault-id wrong",
        "`ansible_become_pass` at group_vars/all.yml:",
    );
    site.write("group_vars/all.yml", inline("backlog"));
    assert_one_error(&site, "plan tuning/site.yaml", "`backlog` at group_vars/all.yml:1: no vault password");
    site.write("tuning/site.yaml", PLAYBOOK.replace("{{ backlog", "{{ facts.cpus * backlog | int"));
    assert_one_error(&site, "plan tuning/site.yaml --vault-id wrong", "the vault password is wrong");
    site.write("tuning/site.yaml", PLAYBOOK.replace("[{", "[{when: facts.cpus < 0, "));
    plan(&site, "").succeeds();
}

#[test]
fn a_decrypted_value_shows_only_as_a_setting() {
    let site = with_vault(WITH_PASSWORD);
    site.write("group_vars/web.yml", inline("backlog") + "derived: '{{ backlog }}'");
    kerntune(&site, "inventory --list")
        .succeeds()
        .never_says("hunter2")
        .never_says("15015")
        .never_says("17017");
    kerntune(&site, "inventory --list --show-secrets").succeeds().stdout_has("hunter2").stdout_has("17017");

    let prose = "name: '{{ hush }}', why: '{{ hush | upper }}', advice: '{{ table | list | join }} {{ hostvars.db1.hush }}'";
    site.write("tuning/site.yaml", PLAYBOOK.replace("[{", &format!("[{{hosts: db, {prose}, ")));
    let outcome = plan(&site, "--out saved");
    assert_eq!(values(&outcome), "db1=15015 web1=");
    for text in [outcome.stdout, site.read("saved")] {
        assert!(!text.to_lowercase().contains("hunter2") && !text.contains("inner"), "{text}");
    }
    for tuning in [
        "optional: '{{ hush }}'",
        "ethtool: [{match: {name: a}, rings: {rx: '{{ hush }}'}}]",
        "when: 1 is version(1, hush)",
    ] {
        site.write("tuning/site.yaml", format!("name: site\nhosts: db\ntunings: [{{{tuning}}}]"));
        plan(&site, "").exits(1).never_says("hunter2");
    }
    site.write("tuning/site.yaml", PLAYBOOK).write("group_vars/web.yml", sample("bad-template"));
    for flags in ["", "-e backlog={{other}}"] {
        plan(&site, flags).exits(1).stderr_has("group_vars/web.yml:").never_says("ter2");
    }

    site.write_executable(
        "logging-ssh",
        "#!/bin/sh\necho \"$*: Permission denied\" | grep -o 'hidden.*' | cut -c-12 >&2; exit 1",
    );
    kerntune(&site, "facts db").exits(4).stdout_has("***").never_says("hidden-user");
    for name in ["ansible_port", "ansible_host"] {
        let outcome =
            kerntune(&site, &format!("plan tuning/site.yaml -l db --out saved -e {name}={{{{hush}}}}"));
        assert!(!(outcome.exits(4).to_string() + &site.read("saved")).contains("hunter2"), "{outcome}");
    }
}
