use super::*;

const CONSTRUCTED: &str =
    "plugin: constructed\nstrict: true\nkeyed_groups: [{key: rack | string, prefix: rack}]\n";

fn with_plugin(plugin: &str) -> Sandbox {
    let site = repository("");
    site.write(
        "inventories/prod/hosts",
        "all: {vars: {mode: off}, children: {web: {hosts: {web1: {rack: 1}}}}}".replace("all: ", "all:\n  "),
    )
    .write("inventories/prod/more.toml", "[db.hosts.db1]\nrack = 2\n[db.vars]\nbacklog = 14\n")
    .write("inventories/prod/rules.yml", plugin);
    site
}

#[test]
#[ignore = "needs ansible-core: tests/run"]
fn plugins_and_toml_see_all_sources_and_values_keep_their_spelling() {
    let site = with_plugin(CONSTRUCTED);
    site.write("group_vars/rack_1.yml", "backlog: 0010").write(
        "tuning/site.yaml",
        "name: site\ntunings: [{sysctl: {vm.a: '{{ backlog }}', vm.b: '{{ mode }}', vm.c: '{{ inventory_dir | basename }}'}}]",
    );
    let outcome = plan(&site, "-i inventories/prod");
    assert_eq!(
        (&*values(&outcome), &*outcome.stderr),
        ("db1=14,off,prod web1=0010,off,prod", "Using ./ansible.cfg\nReading 2 hosts\n")
    );
    assert_eq!(kerntune(&site, "inventory --list-hosts rack_2").succeeds().stdout, "db1\n");
}

#[test]
#[ignore = "needs ansible-core: tests/run"]
fn a_plugin_gets_the_vault_password_and_what_it_opens_stays_masked() {
    let site = with_plugin("plugin: constructed\nuse_vars_plugins: true\ngroups: {quiet: hush is defined}\n");
    let vault = std::fs::read(checkout("tests/samples/vault/vars-1.1.vault")).unwrap();
    site.write("inventories/prod/group_vars/db.yml", vault).write("password", "open sesame");
    let listing = kerntune(&site, "inventory --list --vault-id password");
    assert_eq!(listing.succeeds().never_says("hunter2").json()["quiet"]["hosts"][0], "db1");
}

#[test]
#[ignore = "needs ansible-core: tests/run"]
fn a_plugin_that_fails_is_one_error() {
    for (plugin, cause) in [
        ("plugin: no.such.plugin", "unknown plugin 'no.such.plugin'"),
        (
            "plugin: constructed\nstrict: true\ncompose: {a: nowhere + 1}\npassword: hunter2",
            "'nowhere' is undefined",
        ),
    ] {
        assert_one_error(&with_plugin(plugin), "plan tuning/site.yaml", cause);
    }
}

#[test]
fn only_plugins_and_toml_need_ansible() {
    assert_one_error(
        &with_plugin(CONSTRUCTED),
        "PATH=/nowhere facts",
        "more.toml, and ansible-inventory is not installed",
    );
    let site = repository("[inventory]\nenable_plugins = amazon.aws.aws_ec2, ini");
    kerntune(&site, "PATH=/nowhere inventory --list").succeeds();
}

#[test]
#[ignore = "needs ansible-core: tests/run"]
fn an_encrypted_source_stays_hidden_on_its_way_through_ansible() {
    for (name, text, error) in [
        ("a.toml", "[db.hosts.db1]\nword = 'hunter2'", None),
        ("a.yml", "db: {hosts: {db1: {table: {word: hunter2, at: 2027-01-01 10:00:00}}}}", None),
        ("a.ini", "[all:vars]\nword: hunter2", Some("a.ini:2")),
        ("a.toml", "[db]\nhosts = 'hunter2'", Some("it failed on inventories/prod/a.toml")),
    ] {
        let (site, file) = (with_plugin("plugin: constructed"), format!("inventories/prod/{name}"));
        site.write("password", "word").write(&file, text);
        let mut vault = site.command("ansible-vault");
        run(vault.env("LC_ALL", "C.UTF-8").args(["encrypt", "--vault-id=password", &file])).succeeds();
        let line = "inventory --host db1 --vault-id password";
        match error {
            Some(cause) => assert_one_error(&site, line, cause),
            None => _ = kerntune(&site, line).succeeds().stdout_has("********").never_says("hunter2"),
        }
    }
}
