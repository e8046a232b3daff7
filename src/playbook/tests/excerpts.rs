//! Single settings, written back as YAML.

use super::*;

/// Each setting of the playbook, with its excerpt.
fn excerpts(text: &str) -> Vec<(Setting, String)> {
    let (playbook, shared) = (load(&[("site.yaml", text)]).unwrap(), shared(""));
    let per_host = playbook.bind(&inventory(), &shared).unwrap();
    let scope = Scope { host: &host("db1", "ttl: 70"), shared: &shared, facts: &x86() };
    let desired = per_host.desired(scope, &mut Diagnostics::default());
    let mut excerpts = vec![];
    for (tuning, body) in desired.tunings.iter().zip(per_host.rendered(scope)) {
        for setting in tuning.requirements.iter().map(|it| &it.setting) {
            excerpts.push((setting.clone(), serde_yaml::to_string(&body.excerpt(&[setting])).unwrap()));
        }
    }
    excerpts
}

#[test]
fn an_excerpt_asks_for_its_setting_and_no_other() {
    let excerpts = excerpts(include_str!("../../fuzz/every-section.yaml"));
    assert!(excerpts.len() > 20);
    for (setting, excerpt) in excerpts {
        let text = format!("name: a\ntunings:\n- name: a\n{}", textwrap::indent(&excerpt, "  "));
        let again = desired(&load(&[("a.yaml", &text)]).unwrap(), &host("db1", ""), "").unwrap();
        assert_eq!(settings(&again), [setting], "{text}");
    }
}

#[test]
fn templates_are_rendered_once_and_words_are_taken_apart() {
    let text = "name: a\ntunings:\n\
        - {name: a, cmdline: 'audit=0 hugepagesz=1G hugepages=4', sysctl: {net.ipv4.ip_default_ttl: '{{ ttl }}'}}\n\
        - {name: b, sysctl: {kernel.domainname: !unsafe '{{ ttl }}'}}";
    let expected = [
        "cmdline: audit=0\n",
        "cmdline: hugepagesz=1G hugepages=4\n",
        "sysctl:\n  net.ipv4.ip_default_ttl: 70\n",
        "sysctl:\n  kernel.domainname: !unsafe '{{ ttl }}'\n",
    ];
    assert_eq!(Vec::from_iter(excerpts(text).into_iter().map(|(_, excerpt)| excerpt)), expected);
}
