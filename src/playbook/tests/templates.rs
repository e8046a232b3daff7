use super::*;
use crate::playbook::desired::Hook;

const VARS: &str = r#"
mode: off
mask: 0x10
release: 6.10
nothing:
modes: [on, 0010, text]
table: {z: yes, a: 0x1, secret: !vault x, broken: "{{ 1 +", own: "{{ table.a }}"}
alias: "{{ mode }}"
dangling: "{{ nowhere }}"
literal: !unsafe "{{ mode }}"
secret: !vault x
ping: "{{ pong }}"
pong: ["{{ ping }}"]
word: "false"
"#;

fn render(template: &str) -> Result<String, Vec<String>> {
    let desired = one_tuning(&format!("advice: {template:?}"), VARS)?;
    Ok(desired.tunings[0].advice.clone().unwrap_or_default())
}

fn holds(when: &str) -> Result<bool, Vec<String>> {
    Ok(!one_tuning(&format!("when: {when:?}"), VARS)?.tunings.is_empty())
}

#[test]
fn cpus_convert_between_lists_numbers_and_masks() {
    for (expression, expected) in [
        ("[[8, 0], '1-2', 2] | cpu_list", "0-2,8"),
        ("'0-2,8' | cpu_numbers | join(' ')", "0 1 2 8"),
        ("'4-7,32' | cpu_mask", "00000001,000000f0"),
        ("'00000001,000000f0' | from_cpu_mask", "4-7,32"),
        ("mask | from_cpu_mask", "4"),
        ("range(facts.cpus) | cpus_except('2-5') | cpus_except(7)", "0-1,6"),
        ("3 | cpus_except('0-3')", "none"),
        ("3 | cpus_except(3) | cpu_mask", "00000000"),
    ] {
        assert_eq!(render(&format!("{{{{ {expression} }}}}")).unwrap(), expected, "{expression}");
    }
    assert_refused(render("{{ facts.cores | cpu_list }}"), "a fact could not be read");
    assert_refused(render("{{ mask | cpu_list }}"), "expected CPUs");
    assert_refused(render("{{ '0-9000' | cpu_mask }}"), "expected CPUs below 8192");
    assert_refused(render("{{ '0-3' | from_cpu_mask }}"), "expected a mask");
}

#[test]
fn variables_print_with_their_spelling() {
    let cases = [
        ("mitigations={{ mode }}", "mitigations=off"),
        ("{{ alias }} {{ mask }} {{ release }} {{ table.z }} {{ table.own }}", "off 0x10 6.10 yes 0x1"),
        ("{{ mode | default('auto') }} {{ dangling | default(mask) }}", "off 0x10"),
        ("{{ 'a=' ~ mode }} {{ mode | upper }} {{ mask if cpus is undefined else 1 }}", "a=off OFF 0x10"),
        ("{{ (modes + [mask]) | join(',') }}", "on,0010,text,0x10"),
        ("{% for m in modes %}{{ m }};{% endfor %}", "on;0010;text;"),
        (
            "{{ mask + 1 }} {{ -mask }} {{ mask | int }} {{ [mask, 3] | max }} {{ mask == 16 }}",
            "17 -16 16 16 true",
        ),
        ("{{ literal }}", "{{ mode }}"),
        ("{{ 'nosmt' if mode }}", ""),
        (
            "{{ inventory_hostname_short }} {{ group_names | join(',') }} {{ facts.cpus // 2 }}",
            "web1 prod,web 4",
        ),
        ("{{ mode | ternary('a', 'b') }} {{ '1.5 MB' | human_to_bytes }}", "b 1572864"),
        (
            r"{{ 'eth12' | regex_replace('eth(\\d+)', 'n\\1$') }} {{ 'ab' | regex_replace('(a)', '\1\1') }}",
            "n12$ aab",
        ),
        ("{{ lookup('env', 'CARGO_PKG_NAME') }} {{ lookup('env', 'NOT SET', default=1) }}", "kerntune 1"),
        (
            "{{ {'z': 1} | combine({'a': 2, 'z': 3}) | items | flatten | join }} {{ [1, 2] | union([2, 3]) | join }}",
            "z3a2 123",
        ),
        ("{{ facts.kernel.split('-')[0] }} {{ table.get('q', 7) }} {{ '%x' | format(255) }}", "6.8.0 7 ff"),
    ];
    for (template, text) in cases {
        assert_eq!(render(template).as_deref(), Ok(text), "{template}");
    }
}

#[test]
fn variables_are_tested_with_their_type() {
    let truths = [
        "not mode",
        "mode == false and mode != 'off' and mode is boolean and alias is false",
        "mask == 16 and mask > 9 and 1 < mask < 17 and mask in [16] and mask in (1, 16) and 8 in modes",
        "modes | select('equalto', 8) | join == '0010'",
        "not (word | bool)",
        "'web' in group_names and 'db' not in group_names and ['web'] is subset(group_names)",
        "facts.kernel is version('6.7', '>=') and facts.kernel is version('6.8.0-40', 'lt')",
        "facts.kernel is version(release, '<')",
        "facts.arch is match('X86', ignorecase=true) and facts.arch is search('_64') and facts.arch is not match('64')",
        "facts['arch'].startswith(('arm', 'x86'))",
        "{{ mask == 16 }}",
        "yes",
    ];
    for when in truths {
        assert_eq!(holds(when), Ok(true), "{when}");
    }
}

#[test]
fn numbers_with_commas_in_an_ini_file_are_a_list_that_prints_as_written() {
    let mut inventory = Inventory::default();
    let ini = "[web]\nweb1 cpus=1,0x2\n[web:vars]\nports = 80, 443 # note\nlist = [1, 2]\n";
    inventory.read_file("hosts", ini, &mut Diagnostics::default());
    let run = |template: &str| {
        let text = format!("name: a\ntunings: [{{sysctl: {{vm.a: {template:?}}}}}]");
        desired(&load(&[("a", &text)])?, &inventory.host("web1").unwrap(), "").map(|it| sysctls(&it).join(""))
    };
    for (template, text) in [
        ("{{ cpus }}", "1,0x2"),
        ("a={{ cpus }} {{ 'b=' ~ ports }} {{ cpus | replace(',', '+') }}", "a=1,0x2 b=80, 443 1+0x2"),
        ("{{ cpus | join(' ') }} {{ cpus[1] }} {{ cpus | length }} {{ cpus | max }}", "1 0x2 0x2 2 2"),
        ("{{ cpus == [1, 2] and 2 in cpus }} {{ (cpus + ports) | join(',') }}", "true 1,0x2,80,443"),
    ] {
        assert_eq!(run(template), Ok(format!("vm/a={text}")), "{template}");
    }
    assert_refused(run("a={{ list }}"), "join");
}

#[test]
fn a_fact_that_is_text_compares_with_a_number_too() {
    let kconfig = Some(crate::facts::parse_kconfig("CONFIG_HZ=250\nCONFIG_START=0x100\n"));
    let facts = Facts { kconfig: kconfig.map(Into::into), distro_version: Some("12".into()), ..x86() };
    let holds = |when: &str| {
        let playbook = load(&[("a", &format!("name: a\ntunings: [{{when: {when:?}}}]"))])?;
        let scope = Scope { host: &host("db1", VARS), shared: &Default::default(), facts: &facts };
        let mut errors = Diagnostics::default();
        let desired = playbook.bind(&inventory(), &Default::default()).unwrap().desired(scope, &mut errors);
        if errors.has_errors() { Err(listed(&errors)) } else { Ok(!desired.tunings.is_empty()) }
    };
    for when in [
        "facts.kconfig.HZ == 250 and 250 == facts.kconfig.HZ and facts.kconfig.HZ == '250'",
        "facts.kconfig.HZ != 100 and not facts.kconfig.HZ != 250 and facts.kconfig.UNSET != 0",
        "facts.kconfig.HZ in [100, 250] and facts.kconfig.HZ in ['250', 1] and facts.kconfig.HZ is eq(250)",
        "facts.kconfig.HZ < 1000 and 100 < facts.kconfig.HZ < 1000 and facts.kconfig.HZ | int == 250",
        "facts.kconfig.START == 256 and facts.kconfig.START == '0x100'",
        "facts.distro_version == 12 and facts.distro_version == '12' and facts.distro_version >= 9",
        "'250' != 250",
    ] {
        assert_eq!(holds(when), Ok(true), "{when}");
    }
    assert_refused(holds("facts.distro_version == 24.04"), "in quotes");
}

#[test]
fn a_test_of_a_fact_that_is_none_is_false() {
    let tests = [
        "facts.z_generation >= 14",
        "facts.z_generation < 14",
        "facts.machine is match('z')",
        "facts.machine.startswith('z')",
        "facts.distro_version is version('9', '<')",
        "'sve' in facts.cpu_flags",
        "facts.kconfig.HZ == '100' or facts.kconfig['HZ'] == '100'",
    ];
    for when in tests {
        assert_eq!(holds(when), Ok(false), "{when}");
    }
}

#[test]
fn what_would_give_a_wrong_value_is_an_error() {
    let templates = [
        ("a={{ msak }}", "`msak` is undefined (did you mean `mask`?)"),
        ("{{ msak + 1 }}", "`msak` is undefined"),
        ("{{ msak | int }}", "`msak` is undefined"),
        ("{{ msak | length }}", "`msak` is undefined"),
        ("{{ dangling }}", "`nowhere` is undefined"),
        ("{{ msak.a.b }} {{ 1 | default(2) }}", "`msak` is undefined"),
        ("{{ dangling['a'] }} {{ 1 | default(2) }}", "`nowhere` is undefined"),
        ("{{ table.q.r }} {{ 1 | default(2) }}", "`table.q` is undefined"),
        ("{{ table.q }}", "`table.q` is undefined"),
        ("{{ ansible_kernel }}", "did you mean `facts.kernel`?"),
        ("{{ facts.kernal }}", "there is no fact `kernal` (did you mean `kernel`?)"),
        ("{{ mode | defualt(1) }}", "did you mean `default`?"),
        ("{{ mode is verison('1') }}", "did you mean `version`?"),
        ("a={{ nothing }}", "is none"),
        ("{{ 'a=' ~ nothing }}", "is none"),
        ("a={{ nothing | lower | trim }}", "is none"),
        ("a={{ modes }}", "join"),
        ("a={{ modes | replace(' ', '') }}", "join"),
        ("{{ secret }}", "cannot decrypt the variable `secret`"),
        ("{{ table.broken }}", "in the variable `table`: invalid template"),
        ("{{ ping }}", "ping -> pong -> ping"),
        ("{{ nope | mandatory('set nope') }}", "`nope` is undefined (set nope)"),
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "more work"),
        ("{{ 'x' * 90000000 }}", "more work"),
    ];
    for (template, cause) in templates {
        assert_refused(render(template), cause);
    }
    assert_refused(holds("word"), "add `| bool`");
    assert_refused(holds("msak > 1"), "`msak` is undefined");
    assert_refused(holds("word > 1"), "cannot compare");
    assert_refused(holds("facts.kernel < '6.10'"), "is version");
    assert_refused(holds("'6.10' <= facts.kernel < '7'"), "is version");
    assert_refused(holds("facts.kernel is version(6.10, '<')"), "in quotes");
}

#[test]
fn a_long_or_deep_template_is_refused_and_fits_a_threads_stack() {
    for link in ["|d", ".a", "[0]", "()", " is none", "+1", " or 1"] {
        assert_refused(render(&format!("{{{{ 1{} }}}}", link.repeat(2000))), "limit of 200");
        assert_refused(holds(&format!("mask{}", link.repeat(2000))), "limit of 200");
    }
    assert_eq!(render(&format!("{{{{ 1{} }}}}", "|d".repeat(200))).unwrap(), "1");
    assert_eq!(render(&format!("{{{{ 1{} }}}}", "+1".repeat(200))).unwrap(), "201");
    assert_refused(render(&format!("{{{{ 1{} }}}}", "+1".repeat(9000))), "limit of 16384 bytes");
    let nest = "{% set n = namespace(a=1) %}{% for _ in range(N) %}{% set n.a = [n.a] %}{% endfor %}{{ n.a | tojson }}";
    assert_eq!(render(&nest.replace('N', "2")).unwrap(), "[[1]]");
    assert_refused(render(&nest.replace('N', "50000")), "32 levels");
    assert_eq!(render("{{ [mask] | tojson(indent=1) }}").unwrap(), "[\n 16\n]");
    assert_refused(render("{{ [1] | tojson(indent=9999999999) }}"), "limit of 16");
}

#[test]
fn variables_cannot_multiply_or_chain_without_limit() {
    let chain = |link: &str| {
        (0..40).map(|n| format!("v{}: {}\n", n + 1, link.replace('N', &format!("v{n}")))).collect::<String>()
            + "v0: xxxxxxxx"
    };
    assert_refused(one_tuning("advice: '{{ v40 }}'", &chain("'{{ N }}'")), "deeper than the limit");
    assert_refused(one_tuning("advice: '{{ v20 }}'", &chain("'{{ N }}{{ N }}'")), "limit");
    assert_refused(one_tuning("advice: '{{ v20 }}'", &chain("['{{ N }}', '{{ N }}']")), "limit");
}

#[test]
fn a_whole_template_may_stand_for_a_key_a_list_or_a_mapping() {
    let vars = "all: {vm.z: 0x1, vm.a: off}\nnic: eth0\nmore: [a, b]\nbad: {rxx: 1}\nnone: []\nodd: !unsafe '{{ x }}'";
    let run = |tuning| one_tuning(tuning, vars);
    assert_eq!(sysctls(&run("sysctl: '{{ all }}'").unwrap()), ["vm/z=0x1", "vm/a=off"]);
    assert_eq!(sysctls(&run("sysctl: {'net.{{ nic }}.x': 1}").unwrap()), ["net/eth0/x=1"]);
    assert_eq!(settings(&run("cmdline: [c, '{{ more }}']").unwrap()).len(), 3);
    assert_refused(run("ethtool: {match: {name: a}, rings: '{{ bad }}'}"), "did you mean `rx`?");
    assert_refused(run("ethtool: {match: {name: '{{ none }}'}}"), "at least one");
    assert_refused(run("sysctl: '{{ odd }}'"), "expected a mapping");
    assert_refused(run("sysctl: {'vm.{{ nic }}': 1, vm.eth0: 2}"), "given twice");
}

#[test]
fn hosts_that_render_the_same_share_one_tuning() {
    let playbook =
        load(&[("p", "name: p\ntunings: [{sysctl: {vm.a: 1}}, {sysctl: {vm.b: '{{ n }}'}}]")]).unwrap();
    let [a, b, c] =
        ["n: 1", "n: 1", "n: 2"].map(|vars| desired(&playbook, &host("db1", vars), "").unwrap().tunings);
    assert!(Arc::ptr_eq(&a[0], &c[0]) && Arc::ptr_eq(&a[1], &b[1]) && a[1] != c[1]);
}

#[test]
fn the_facts_used_are_followed_through_variables() {
    let text = "name: p\nvars: {a: '{{ facts.cpus }}', unused: '{{ facts.nics }}'}\n\
                tunings: [{when: \"facts['virt']\", advice: '{{ a }}{{ b }}'}]\n\
                rollout: {health: {local: '{{ facts.machine }}'}}";
    let playbook = load(&[("p", text)]).unwrap();
    assert_eq!(playbook.facts_used, FactsUsed::named(&["cpus", "virt", "machine"]));
    let used = |vars| {
        playbook
            .bind(&inventory(), &Default::default())
            .unwrap()
            .facts_used(&host("db1", vars), &Default::default())
    };
    assert_eq!(
        used("b: ['{{ facts.kconfig.HZ }}']\na: 1"),
        FactsUsed::named(&["kconfig", "virt", "machine"])
    );
    assert!(used("b: '{{ facts | tojson }}'").all);
}

#[test]
fn a_connection_variable_is_rendered() {
    let host = host("db1", "user: '{{ inventory_hostname }}-{{ n }}'\nn: 010\nsecret: !vault x");
    let get = |name| {
        let found =
            variable(name, &host, &Default::default()).map_err(|error| vec![error.diagnostic.message]);
        found.map(|found| found.map(|it| it.text))
    };
    assert_eq!(
        [get("user"), get("n"), get("unset")],
        [Ok(Some("db1-010".into())), Ok(Some("010".into())), Ok(None)]
    );
    assert_refused(get("secret"), "the vault is damaged");
}

#[test]
fn a_value_in_a_hook_stays_data_however_it_is_quoted() {
    let commands = [
        "printf %s {{ v }}",
        "printf %s '{{ v }}'",
        r#"printf %s "{{ v }}""#,
        "printf %s {{ v | quote }}",
        r#"printf %s "$(printf %s {{ v }})""#,
        r#"printf %s "`printf %s '{{ v }}'`""#,
        "# it's {{ v }}\n: \\' \"'\"; printf %s {{ v }}",
    ];
    for value in [
        "plain",
        "",
        "a  b *",
        "'; echo run; '",
        "\"; echo run; \"",
        "$(echo run)`echo run`\\",
        "a\necho run",
    ] {
        let host =
            Host { vars: Vars::from([("v".into(), Var::Text(value.into()).into())]), ..Host::default() };
        for template in commands {
            let hook = Hook { on_controller: true, template: template.into(), origin: Origin::default() };
            let scope = Scope { host: &host, shared: &Default::default(), facts: &x86() };
            let command = render_hook(&hook, &Vars::new(), scope).unwrap();
            let output = std::process::Command::new("sh").args(["-c", &command]).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), value, "{command}");
        }
    }
}
