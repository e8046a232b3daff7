use super::*;

fn with_settings(settings: &str) -> Sandbox {
    let site = repository("");
    site.write("tuning/site.yaml", format!("name: site\ntunings:\n  - sysctl: {{{settings}}}\n"));
    site
}

#[test]
fn omit_leaves_a_setting_out() {
    let site = with_settings("vm.a: '{{ a | default(omit) }}', vm.b: '{{ b }}'");
    site.write("group_vars/all.yml", "b: '{{ 2 if a is defined else omit }}'")
        .write("host_vars/db1.yml", "a: 1");
    assert_eq!(values(&plan(&site, "")), "db1=1,2 web1=");
    plan(&with_settings("vm.a: 'x{{ omit }}'"), "").exits(1).stderr_has("it must be the whole value");
}

#[test]
fn connection_variables_see_the_whole_inventory() {
    let site = repository("");
    site.write("key", "").write("host_vars/db1.yml", "ansible_host: 192.0.2.1").write(
        "group_vars/web.yml",
        "ansible_ssh_common_args: -J {{ hostvars[groups.db[0]].ansible_host }}\n\
         ansible_private_key_file: '{{ playbook_dir }}/key'\nansible_user: '{{ own | default(omit) }}'",
    );
    for command in ["facts web", "plan tuning/site.yaml -l web"] {
        kerntune(&site, &format!("{command} -u flag")).exits(4);
        let login = take_logins(&site).concat();
        let key = format!("identityfile {} ", site.path("key").display());
        assert!(["192.0.2.1", "user flag", &key].iter().all(|part| login.contains(part)), "{login}");
    }
}

#[test]
fn no_default_stands_in_for_one_of_ansibles_facts() {
    let site = with_settings("vm.a: '{{ a | default(2) }}'");
    for (value, cause) in [
        ("ansible_processor_vcpus | default(1)", "did you mean `facts.cpus`?"),
        ("ansible_facts.memtotal_mb | default(1)", "has neither Ansible's facts"),
        ("1 if ansible_eth0 is defined else 0", "`ansible_eth0` is undefined"),
        ("hostvars.db1.ansible_default_ipv4.mtu | default(1)", "`ansible_default_ipv4` is undefined"),
    ] {
        site.write("group_vars/all.yml", format!("a: '{{{{ {value} }}}}'"));
        plan(&site, "").exits(1).stderr_has(cause).stderr_has("group_vars/all.yml:1");
    }
    site.write("group_vars/all.yml", "a: '{{ ansible_port | default(22) }}'");
    assert_eq!(values(&plan(&site, "")), "db1=22 web1=22");
}

#[test]
fn an_error_in_a_variable_points_at_its_line() {
    let site = repository("");
    site.write(
        "tuning/site.yaml",
        "name: site\ntunings:\n  - optional: '{{ table.a }}'\n  - why: 'a {{ other }}'",
    );
    for (file, text, place) in [
        ("group_vars/all.yml", "other: 1\ntable:\n  b: 1\n  a: '{{ nowhere }}'", "group_vars/all.yml:4:10"),
        ("group_vars/all.yml", "other: 1\ntable:\n  a: '{{ 1 | nosuch }}'", "group_vars/all.yml:3"),
        ("group_vars/all.yml", "other: 1\ntable: {a: maybe}", "`table` is defined here"),
        ("group_vars/all.yml", "table: {a: yes}\nother: [1]", "`other` is defined here"),
        ("inventories/prod/more", "\nweb1 other='{{ 1 + }}'\ndb1 other=1", "inventories/prod/more:2"),
        (
            "inventories/prod/more",
            "[all:vars]\nloop={{ groups.all | map('extract', hostvars, 'loop') | list }}\n[web]\nweb1 other={{loop}}",
            "in a circle",
        ),
    ] {
        plan(site.write(file, text), "").exits(1).stderr_has(place).stderr_has("tuning/site.yaml:");
    }
    site.write("host_vars/web1.yml", "\nansible_port: ssh");
    kerntune(&site, "facts web1").exits(4).stdout_has("(host_vars/web1.yml:2)");
}
