use super::*;
use crate::boot::Edit;
use crate::mechanism::ethtool::NicGroup;
use crate::mechanism::kconfig::KconfigRule;
use crate::mechanism::kernel_file::FileRule;
use crate::mechanism::kernel_file::ModuleRule;
use crate::mechanism::kernel_file::SysctlRule;
use crate::mechanism::shared::guard::{Guard, Test};

fn lowered(tuning: &str) -> Vec<Setting> {
    settings(&one_tuning(tuning, "").unwrap())
}

#[test]
fn sysctls_keep_their_spelling_and_order() {
    let tuning = "sysctl: {vm.z: 0010, vm.a: 6.10, net.ipv4.conf.eth0/100.rp_filter: off, net/ipv4/conf/eth0.7/x: 0x10}";
    assert_eq!(
        sysctls(&one_tuning(tuning, "").unwrap()),
        ["vm/z=0010", "vm/a=6.10", "net/ipv4/conf/eth0.100/rp_filter=off", "net/ipv4/conf/eth0.7/x=0x10"]
    );
    let value = DesiredValue::Between { at_least: vec![4096, 16 << 20], at_most: vec![] };
    assert_eq!(
        lowered("sysctl: {net.a: {at_least: 4096 16 MiB}}"),
        [Setting::Sysctl(SysctlRule { path: "net/a".into(), value })]
    );
}

#[test]
fn a_cmdline_is_a_string_a_list_or_a_mapping() {
    let present = |token: &str| Setting::Boot(Edit::Present(token.into()));
    for form in ["nosmt preempt=none", "[nosmt, preempt=none]", "{present: nosmt preempt=none, absent: }"] {
        assert_eq!(lowered(&format!("cmdline: {form}")), [present("nosmt"), present("preempt=none")]);
    }
    assert_eq!(lowered("cmdline: {absent: quiet}"), [Setting::Boot(Edit::Absent("quiet".into()))]);
    assert_eq!(lowered("cmdline: [hugepagesz=1G, hugepages=4]"), [present("hugepagesz=1G hugepages=4")]);
}

#[test]
fn kconfig_values_are_as_in_a_config() {
    let option = |option: &str, value: &str| {
        Setting::Kconfig(KconfigRule { option: option.into(), value: value.into() })
    };
    assert_eq!(
        lowered(r#"kconfig: {CONFIG_A: Yes, B: off, HZ: 1000, C: 1, D: '"text"'}"#),
        [option("A", "y"), option("B", "n"), option("HZ", "1000"), option("C", "1"), option("D", "text")]
    );
}

#[test]
fn nic_rules_are_normalised_and_in_document_order() {
    let tuning = "ethtool: [{rings: {tx: MAX, rx: 512}, features: {gro: True}, coalesce: {adaptive-rx: No}, \
                  match: {pci_id: [15B3:1013], pci_address: 0000:00:01.0, mac: 52:54:00:12:34:56}}]";
    let rules: Vec<_> = lowered(tuning)
        .into_iter()
        .map(|setting| if let Setting::Nic(rule) = setting { rule } else { panic!() })
        .collect();
    assert_eq!(
        rules.iter().map(|rule| (rule.group, &*rule.key, &*rule.value)).collect::<Vec<_>>(),
        [
            (NicGroup::Rings, "tx", "max"),
            (NicGroup::Rings, "rx", "512"),
            (NicGroup::Features, "gro", "on"),
            (NicGroup::Coalesce, "adaptive-rx", "off")
        ]
    );
    let selector = &rules[0].selector;
    let patterns = [&selector.pci_id[0], &selector.pci_address[0], &selector.mac[0]];
    assert_eq!(patterns, ["15b3:1013", "0000:00:01.0", "52:54:00:12:34:56"]);
}

#[test]
fn idle_and_sysfs_lower_to_files_and_modules() {
    let file = |pattern: &str, guard: Option<(&str, Test)>, value: &str, must_match| {
        let guards =
            guard.into_iter().map(|(sibling, test)| Guard { sibling: sibling.into(), test }).collect();
        Setting::File(FileRule {
            pattern: pattern.into(),
            guards,
            value: DesiredValue::Exactly(value.into()),
            must_match,
        })
    };
    let module = |module: &str, parameter: &str| {
        Setting::Module(ModuleRule { module: module.into(), parameter: parameter.into(), value: "2".into() })
    };
    let disable = "/sys/devices/system/cpu/cpu[0-9]*/cpuidle/state[0-9]*/disable";
    let tuning = "idle: {kvm: {halt_poll_ns: 2}, states: {'*CEDE': off, C1: on}, max_latency_us: 70, governor: teo, \
                  haltpoll: {guest_halt_poll_ns: 5}}, sysfs: {/sys/a/b: x, /sys/*/b: y}, modules: {vfio-pci: {p: 2}}";
    assert_eq!(
        lowered(tuning),
        [
            module("kvm", "halt_poll_ns"),
            file(disable, Some(("name", Test::Matches("*cede".into()))), "1", true),
            file(disable, Some(("name", Test::Matches("c1".into()))), "0", true),
            file(disable, Some(("latency", Test::Above(70))), "1", false),
            file("/sys/devices/system/cpu/cpuidle/current_governor", None, "teo", true),
            file("/sys/module/haltpoll/parameters/guest_halt_poll_ns", None, "5", true),
            file("/sys/a/b", None, "x", true),
            file("/sys/*/b", None, "y", false),
            module("vfio_pci", "p"),
        ]
    );
}

#[test]
fn empty_sections_are_fine() {
    assert_eq!(
        lowered("cmdline: , kconfig: , ethtool: , idle: {states: }, sysctl: {}, modules: , expect: , why: "),
        []
    );
    assert!(load(&[("site.yaml", "name: site\nvars:\ninclude:\ntunings:\nrollout:\n")]).is_ok());
}

#[test]
fn commas_between_boot_parameters_are_not_taken_for_part_of_a_value() {
    for list in ["[psi=1, nosmt]", "[psi=1,audit=0]", "[quiet,nosmt]", r#"["isolcpus=1,2","nosmt"]"#] {
        assert_eq!(settings(&one_tuning(&format!("cmdline: {list}"), "").unwrap()).len(), 2, "{list}");
    }
}

#[test]
fn a_bad_value_gets_one_error_that_names_its_cause() {
    let cases = [
        (r#"sysctl: {vm.a: "1\nvm.b=2"}"#, "must be one line"),
        (r#"sysctl: {vm.a: "\e[2J"}"#, "control character"),
        ("cmdline: [isolcpus=1,2]", "this value is cut off"),
        ("cmdline: {absent: [quiet, console=ttyS0,115200n8]}", "this value is cut off"),
        ("cmdline: 'psi=1, audit=0'", "ends in a comma"),
        ("sysctl: {vm.a: }", "found nothing"),
        ("sysctl: {vm.a: {at_least: }}", "found nothing"),
        ("sysctl: {vm.a: 16MiB}", "did you mean `16777216`?"),
        ("sysctl: {vm.a: {at_least: 2, at_most: 1}}", "less than"),
        ("sysctl: {vm.a: {at_least: lots}}", "not a whole number"),
        ("sysctl: {vm.a: {atleast: 1}}", "did you mean `at_least`?"),
        ("sysctl: {swappiness: 1}", "not a whole sysctl key"),
        ("sysctl: {vm/../../x: 1}", "`..`"),
        ("sysctl: {vm.//.x: 1}", "`..`"),
        ("sysctl: {-vm.a: 1}", "optional: true"),
        ("sysctl: vm.a=1", "write `key: value`"),
        ("sysfs: {/etc/passwd: x}", "not under /sys"),
        ("sysfs: {/sys/.*/etc/passwd: x}", "`..`"),
        ("sysfs: {/sys/**/x: x}", "`**`"),
        ("sysfs: {'/sys/cpu[[:digit:]]/x': x}", "shells differ"),
        ("modules: {../x: {a: 1}}", "not a module's name"),
        ("kconfig: {hz: 100}", "did you mean `HZ`?"),
        ("idle: {states: {state3: off}}", "an index"),
        ("idle: {states: {C6: of}}", "did you mean `off`?"),
        ("idle: {max_latency_us: 10us}", "a whole number"),
        ("ethtool: [{rings: {rx: 1}}]", "`match` is missing"),
        ("ethtool: [{match: {}}]", "at least one key"),
        ("ethtool: [{match: {driver: []}}]", "at least one"),
        ("ethtool: [{match: {driver: }}]", "found nothing"),
        ("ethtool: [{driver: igb, match: {name: a}}]", "belongs under `match`"),
        ("ethtool: [{match: {pci_address: '00:01.0'}}]", "not a PCI address"),
        ("ethtool: [{match: {name: a}, coalesce: {rx_usecs: 8}}]", "did you mean `rx-usecs`?"),
        ("ethtool: [{match: {name: a}, coalesce: {rx-usecs: max}}]", "a whole number"),
        ("ethtool: [{match: {name: a}, features: {--reset: on}}]", "starts with `-`"),
        ("expect: [{file: sys/a, equals: 1}]", "must start with `/`"),
        ("hosts: !db , advice: x", "needs quotes"),
    ];
    for (tuning, cause) in cases {
        let errors = one_tuning(tuning, "").unwrap_err();
        assert!(errors.iter().any(|error| error.contains(cause)), "{tuning}: {errors:?}");
        assert!(errors.len() == 1 || tuning.starts_with("hosts"), "{tuning}: {errors:?}");
    }
}
