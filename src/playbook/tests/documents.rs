use std::time::Duration;

use super::*;
use crate::playbook::desired::Amount;

#[test]
fn includes_come_first_with_their_hosts_and_vars() {
    let playbook = load(&[
        ("site.yaml", "name: site\nvars: {a: top}\ninclude: lib/web.yaml\ntunings: [{sysctl: {vm.top: '{{ c is defined }}'}}]"),
        ("lib/web.yaml", "name: web\nhosts: web\nvars: {a: own, b: own, c: own, d: own}\ninclude: [./base.yaml]"),
        ("lib/base.yaml", "name: base\ntunings: [{sysctl: {vm.base: '{{ a }} {{ b }} {{ c }} {{ d }}'}}]"),
    ])
    .unwrap();
    let web = desired(&playbook, &host("web1.example.org", "b: host\nd: host"), "d: extra").unwrap();
    assert_eq!(
        (&*web.owner, sysctls(&web)),
        ("site", vec!["vm/base=top host own extra".into(), "vm/top=false".into()])
    );
    assert_eq!(sysctls(&desired(&playbook, &host("db1", ""), "").unwrap()), ["vm/top=false"]);
}

#[test]
fn a_file_included_twice_applies_once_to_the_hosts_of_either() {
    let playbook = load(&[
        ("site", "name: site\ninclude: [web, both, web]"),
        ("web", "name: web\nhosts: web\ninclude: common"),
        ("both", "name: both\nhosts: [web, db]\ninclude: common"),
        ("common", "name: common\ntunings: [{sysctl: {vm.a: 1}}]"),
    ])
    .unwrap();
    let count = |name| desired(&playbook, &host(name, ""), "").unwrap().tunings.len();
    assert_eq!(["web1.example.org", "db1", "other"].map(count), [1, 1, 0]);
}

#[test]
fn includes_cannot_loop_or_nest_without_limit() {
    assert_refused(
        load(&[("a", "name: a\ninclude: b"), ("b", "name: b\ninclude: a")]),
        "2:10 playbooks include each other: a -> b -> a",
    );
    assert_refused(
        load(&[("a", "name: a\ninclude: builtin:nope")]),
        "2:10 there is no built-in playbook `nope`",
    );
    let files: Vec<_> = (0..30).map(|n| (n.to_string(), format!("name: a\ninclude: {}", n + 1))).collect();
    assert_refused(
        load(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>()),
        "nested deeper",
    );
}

#[test]
fn patterns_are_checked_everywhere_and_may_be_templates() {
    let playbook = load(&[("p", "name: p\nvars: {target: web}\nhosts: '{{ target }}'")]).unwrap();
    let hosts = |extra| playbook.bind(&inventory(), &shared(extra)).unwrap().hosts().to_vec();
    assert_eq!([hosts(""), hosts("target: 'all:!web:!rest'")], [["web1.example.org"], ["db1"]]);
    assert_eq!(hosts("target: '~(?:db)1,'"), ["db1"]);
    assert_refused(one_tuning("hosts: wbe", ""), "did you mean `web`?");
}

#[test]
fn a_tuning_that_does_not_apply_says_why() {
    let text = "name: p\ntunings:\n- {hosts: web}\n- {when: [true, x is defined, x > 1], advice: '{{ x }}'}";
    let playbook = load(&[("p", text)]).unwrap();
    let (scope, mut diagnostics) = (
        Scope { host: &host("db1", ""), shared: &Default::default(), facts: &x86() },
        Diagnostics::default(),
    );
    let (desired, skipped) = playbook.bind(&inventory(), &Default::default()).unwrap().explain(
        scope,
        &crate::playbook::TemplateFacts::of(scope.facts),
        &mut diagnostics,
    );
    assert!(desired.tunings.is_empty() && diagnostics.0.is_empty());
    let reasons: Vec<_> = skipped.into_iter().map(|skipped| skipped.reason).collect();
    assert_eq!(reasons, [Reason::Hosts("web".into()), Reason::When("x is defined".into())]);
}

#[test]
fn without_a_host_a_condition_that_needs_one_counts_as_true() {
    let text = "name: p\ntunings:\n\
                - {when: facts.arch == 's390x', kconfig: {A: y}}\n\
                - {when: [facts.cpus > 1, facts.arch == 's390x'], kconfig: {B: y}}\n\
                - {when: facts.cpus > 1, hosts: db, kconfig: {C: y}, sysctl: {vm.a: '{{ facts.cpus }}'}}";
    let playbook = load(&[("p", text)]).unwrap();
    let options_and_notes = |arch| {
        let mut notes = Diagnostics::default();
        let desired = playbook.without_host(arch, &Default::default(), "kconfig", &mut notes);
        assert!(!notes.has_errors());
        (settings(&desired).len(), notes.0.len())
    };
    assert_eq!([Some("x86_64"), Some("s390x"), None].map(options_and_notes), [(1, 1), (3, 2), (3, 3)]);
}

#[test]
fn a_rollout_is_rendered_once_and_its_hooks_stay_templates() {
    let rollout = |keys: &str| {
        let playbook = load(&[("p", &format!("name: p\nvars: {{n: 1}}\nrollout: {{{keys}}}"))])?;
        playbook.rollout(&shared("n: 25%")).map_err(|errors| listed(&errors))
    };
    let read = rollout(
        "canary: 0, batch: '{{ n }}', per: {rack: 2}, reboot_timeout: 1m 30s, drain: {local: 'x {{ y }}'}",
    )
    .unwrap();
    assert_eq!(
        (read.canary, read.batch, read.per),
        (Amount::Hosts(0), Amount::Percent(25), vec![("rack".into(), 2)])
    );
    assert_eq!(
        (read.reboot_timeout, read.confirm_within),
        (Duration::from_secs(90), Duration::from_secs(60))
    );
    assert_eq!(read.drain.map(|hook| (hook.on_controller, hook.template)), Some((true, "x {{ y }}".into())));
    let cases = [
        ("batch: 0", "no host could ever go"),
        ("batch: 150%", "a percentage"),
        ("per: {rack: '{{ n }}'}", "a whole number"),
        ("confirm_within: 5 fortnights", "not a time"),
        ("health: systemctl status", "`local: COMMAND`"),
        ("health: {local: a, remote: b}", "either"),
        ("health: {local: '{{ a'}", "invalid template"),
    ];
    for (keys, cause) in cases {
        assert_refused(rollout(keys), cause);
    }
}

#[test]
fn every_built_in_playbook_is_clean() {
    for builtin in builtins() {
        let path = format!("{BUILTIN_PREFIX}{}", builtin.name);
        let found = validate(
            Path::new(&path),
            &|_| Err(Diagnostic::error("no files")),
            &Default::default(),
            &|_, hosts| Ok(hosts),
        );
        assert!(found.0.is_empty(), "{}", found.render());
    }
}

#[test]
fn the_hint_for_a_wrong_value_follows_from_what_the_key_takes() {
    let error = |tuning: &str| one_tuning(tuning, "").unwrap_err().join("\n");
    for (tuning, hint) in [
        ("optional: of", "(did you mean `off`?)"),
        ("ethtool: [{match: {name: eth0}, rings: {rx: mx}}]", "(did you mean `max`?)"),
        ("sysctl: vm.swappiness=1", "with a space after the colon)"),
        ("optional: a=b", "found `a=b`"),
        ("optional: mx", "found `mx`"),
    ] {
        assert!(error(tuning).ends_with(hint), "{tuning}: {}", error(tuning));
    }
}

#[test]
fn an_error_names_the_innermost_variable_whatever_its_words() {
    let errors =
        one_tuning("sysctl: {vm.a: '{{ outer }}'}", "{outer: '{{ inner }}', inner: '{{ 1 | variable }}'}");
    let error = errors.unwrap_err().join("\n");
    assert!(error.contains(" in the variable `inner`: there is no filter `variable`"), "{error}");
    assert!(!error.contains("`outer`"), "{error}");
}
