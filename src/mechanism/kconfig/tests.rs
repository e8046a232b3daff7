use super::choice::is_implied;
use super::equivalents::{TABLE, ValueMapping};
use super::*;
use crate::mechanism::DesiredValue;
use crate::mechanism::kernel_file::SysctlRule;

const LAZY: &str = "IOMMU_DEFAULT_DMA_LAZY";
const STRICT_BUILD: &str = "IOMMU_API IOMMU_DEFAULT_DMA_STRICT IOMMU_DEFAULT_DMA_LAZY=n";
const LAZY_BUILD: &str = "IOMMU_API IOMMU_DEFAULT_DMA_LAZY IOMMU_DEFAULT_DMA_STRICT=n";

/// `config` is words: `NAME=value`, or `NAME` for `y`.
fn host(arch: &str, kernel: &str, config: &str) -> Facts {
    let options = config.split_whitespace().map(|word| word.split_once('=').unwrap_or((word, "y")));
    Facts {
        arch: Some(arch.into()),
        kernel: Some(kernel.into()),
        kconfig: Some(std::sync::Arc::new(
            options.map(|(name, value)| (name.into(), value.into())).collect(),
        )),
        ..Facts::default()
    }
}

fn x86(config: &str) -> Facts {
    host("x86_64", "6.12.0", config)
}

fn shown(option: &str, value: &str, facts: &Facts, cmdline: &str) -> String {
    let show = |setting: &Setting| match setting {
        Setting::Boot(Edit::Present(token)) => token.clone(),
        Setting::Boot(Edit::Absent(token)) => format!("-{token}"),
        Setting::Sysctl(SysctlRule { path, value: DesiredValue::Exactly(value) }) => {
            format!("{path}:{value}")
        }
        Setting::File(rule) => format!("{}:{:?}", rule.pattern.rsplit('/').next().unwrap(), rule.value),
        other => panic!("{other:?}"),
    };
    match route(option, value, facts, &[&Cmdline::parse(cmdline)]) {
        Route::Built => "built".into(),
        Route::Equivalent(settings) => settings.iter().map(show).collect::<Vec<_>>().join(" "),
        Route::Rebuild(why) => format!("rebuild: {why}"),
    }
}

fn why_ineffective(token: &str, rest: &str, facts: &Facts) -> Option<String> {
    super::why_ineffective(&Edit::Present(token.into()), &Cmdline::parse(&format!("{rest} {token}")), facts)
        .map(Into::into)
}

fn every_row() -> impl Iterator<Item = (&'static str, &'static str, Option<&'static str>)> {
    let rows = TABLE.iter().flat_map(|row| {
        let values = match row.values {
            ValueMapping::Switch(..) => vec!["y", "n"],
            ValueMapping::Only(value, _) => vec![value],
            ValueMapping::Number => vec!["1"],
            ValueMapping::Name => vec!["word"],
        };
        values.into_iter().map(|value| (row.option, value, row.needs))
    });
    let iommu = [LAZY, "IOMMU_DEFAULT_DMA_STRICT", "IOMMU_DEFAULT_PASSTHROUGH"];
    rows.chain(
        iommu.into_iter().flat_map(|option| ["y", "n"].map(|value| (option, value, Some("IOMMU_API")))),
    )
}

#[test]
fn lazy_iommu_on_z() {
    let fix = "iommu.strict=0 -s390_iommu=strict";
    for (kernel, config, cmdline, expected) in [
        ("6.8.0-31-generic", STRICT_BUILD, "ro", fix),
        ("6.8.0-40-generic", LAZY_BUILD, "ro", "built"),
        ("6.8.0-40-generic", LAZY_BUILD, "iommu.strict=1", fix),
        ("6.8.0-40-generic", LAZY_BUILD, "s390_iommu=strict", fix),
        ("6.8.0-40-generic", LAZY_BUILD, "iommu.strict=0", fix),
        ("6.10.0", STRICT_BUILD, "ro", fix),
        ("5.15.0-91-generic", STRICT_BUILD, "ro", "-s390_iommu=strict"),
        ("5.14.0-503.el9", &format!("{STRICT_BUILD} IOMMU_DMA"), "ro", fix),
    ] {
        let facts = host("s390x", kernel, config);
        assert_eq!(shown(LAZY, "y", &facts, cmdline), expected, "{kernel} {cmdline}");
        assert_eq!(shown("IOMMU_DEFAULT_DMA_STRICT", "n", &facts, cmdline), expected, "{kernel} {cmdline}");
    }
}

#[test]
fn lazy_is_not_passthrough_and_not_for_power() {
    assert!(shown(LAZY, "y", &x86(LAZY_BUILD), "iommu=pt").ends_with("iommu.passthrough=0 -iommu=pt"));
    let passthrough = host("aarch64", "6.1.0", "IOMMU_API IOMMU_DEFAULT_PASSTHROUGH");
    assert_eq!(shown(LAZY, "y", &passthrough, ""), "iommu.strict=0 iommu.passthrough=0");
    let strict = host("aarch64", "6.1.0", STRICT_BUILD);
    assert_eq!(shown("IOMMU_DEFAULT_DMA_STRICT", "n", &strict, "iommu.passthrough=1"), "");
    assert!(shown(LAZY, "y", &host("ppc64le", "6.8.0", STRICT_BUILD), "").contains("POWER has DMA mapping"));
}

#[test]
fn the_next_boot_counts_too() {
    let (running, next) = (Cmdline::parse("ro"), Cmdline::parse("ro iommu.strict=1"));
    assert!(matches!(route(LAZY, "y", &x86(LAZY_BUILD), &[&running, &next]), Route::Equivalent(_)));
}

#[test]
fn every_equivalent_is_foreseen_and_stays_once_it_is_applied() {
    let lines = ["", "iommu=pt s390_iommu=strict slab_nomerge", "iommu.strict=1 preempt=full psi=1 panic=3"];
    let mut equivalents = 0;
    for (option, value, needs) in every_row() {
        let parent = needs.unwrap_or("NOTHING").replace("{}", "WORD");
        for (arch, built) in [("x86_64", "other"), ("x86_64", value), ("s390x", "other"), ("s390x", value)] {
            let facts =
                host(arch, "6.12.0", &format!("CPU_FREQ ARCH_HAS_PREEMPT_LAZY {parent} {option}={built}"));
            for before in lines.map(Cmdline::parse) {
                let first = route(option, value, &facts, &[&before]);
                let Route::Equivalent(settings) = &first else {
                    assert!(first == Route::Built && built == value, "{option}={value}: {first:?}");
                    continue;
                };
                equivalents += 1;
                let possible = possible_equivalents(option, value);
                assert!(settings.iter().all(|setting| possible.contains(setting)), "{option}={value}");
                let after = before.edited(&boot_edits(settings).collect::<Vec<_>>());
                assert_eq!(route(option, value, &facts, &[&before, &after]), first, "{option}={value}");
                assert_eq!(route(option, value, &facts, &[&after]), first, "{option}={value}");
                assert!(
                    boot_edits(settings).all(|edit| super::why_ineffective(edit, &after, &facts).is_none())
                );
            }
        }
    }
    assert!(equivalents > TABLE.len());
}

#[test]
fn routes_by_table() {
    let dynamic = "PREEMPT_DYNAMIC PREEMPT_VOLUNTARY";
    for (option, value, config, cmdline, expected) in [
        ("PREEMPT_NONE", "y", dynamic, "", "preempt=none"),
        ("PREEMPT_NONE", "y", "PREEMPT_VOLUNTARY", "", "needs CONFIG_PREEMPT_DYNAMIC=y"),
        ("PREEMPT_NONE", "y", "PREEMPT_NONE", "preempt=full", "built"),
        ("PREEMPT", "n", dynamic, "", "built"),
        ("PREEMPT", "n", dynamic, "preempt=full", "preempt=full selects it"),
        ("PREEMPT_VOLUNTARY", "n", dynamic, "", "name the alternative"),
        ("PSI_DEFAULT_DISABLED", "n", "PSI PSI_DEFAULT_DISABLED", "", "psi=1"),
        ("DEFAULT_BBR", "y", "TCP_CONG_BBR=m", "", "tcp_congestion_control:bbr"),
        ("DEFAULT_TCP_CONG", "bbr", "TCP_CONG_CUBIC", "", "needs CONFIG_TCP_CONG_BBR"),
        ("DEFAULT_TCP_CONG", "a b", "", "", "no equivalent"),
        (
            "CPU_FREQ_DEFAULT_GOV_ONDEMAND",
            "y",
            "CPU_FREQ_GOV_ONDEMAND=m",
            "",
            "needs CONFIG_CPU_FREQ_GOV_ONDEMAND=y",
        ),
        ("TRANSPARENT_HUGEPAGE_MADVISE", "y", "TRANSPARENT_HUGEPAGE", "", "enabled:Exactly(\"madvise\")"),
        ("PANIC_TIMEOUT", "0x10", "PANIC_TIMEOUT=16", "", "built"),
        ("PANIC_TIMEOUT", "0x10", "PANIC_TIMEOUT=16", "sysctl.kernel.panic=1", "kernel/panic:16"),
        ("HZ", "1000", "HZ=250", "", "rebuild: the running kernel is built with CONFIG_HZ=250"),
        ("KASAN", "n", "HZ=250", "", "built"),
        ("NO_HZ_FUL", "y", "NO_HZ_FULL", "", "it has CONFIG_NO_HZ_FULL"),
        (
            "PREEMPT_NONE",
            "y",
            "PREEMPT_DYNAMIC CMDLINE_OVERRIDE CMDLINE=ro",
            "",
            "CONFIG_CMDLINE_OVERRIDE makes",
        ),
    ] {
        let route = shown(option, value, &x86(config), cmdline);
        assert!(route.contains(expected), "{option}={value}: {route}");
    }
    assert!(
        shown("LEGACY_TIOCSTI", "y", &host("x86_64", "5.15.0", "HZ=250"), "").contains("needs Linux 6.2")
    );
}

#[test]
fn an_unreadable_config_is_not_an_empty_one() {
    let facts = Facts { kconfig: None, kconfig_problem: Some("denied".into()), ..x86("") };
    assert!(shown("KASAN", "n", &facts, "").starts_with("rebuild: denied"));
    assert!(shown("PREEMPT_NONE", "y", &facts, "").starts_with("rebuild: denied"));
    assert!(shown(LAZY, "y", &facts, "").starts_with("iommu.strict=0"));
    assert_eq!(shown("PANIC_ON_OOPS", "y", &facts, ""), "kernel/panic_on_oops:1");
    assert_eq!(why_ineffective("nohz_full=1-3", "", &facts), None);
}

#[test]
fn parameters_that_do_nothing() {
    let z = |kernel| host("s390x", kernel, STRICT_BUILD);
    for (token, rest, facts, expected) in [
        ("iommu.strict=0", "s390_iommu=strict", z("6.8.0"), Some("s390_iommu=strict")),
        ("iommu.strict=0", "intel_iommu=on,strict", x86(""), Some("intel_iommu=strict")),
        ("iommu.strict=off", "amd_iommu=fullflush", x86(""), Some("amd_iommu=fullflush")),
        ("iommu.strict=0", "s390_iommu=strict iommu=pt", x86(""), None),
        ("iommu.strict=1", "s390_iommu=strict", z("6.8.0"), None),
        ("iommu.strict=0", "", z("5.15.0"), Some("before Linux 6.7")),
        ("psi=1", "", x86("PSI CMDLINE_FORCE CMDLINE=ro"), Some("CONFIG_CMDLINE_FORCE")),
        ("psi=1", "", x86("PSI CMDLINE_FORCE CMDLINE=psi=1"), None),
        ("nohz_full=0", "", x86("NO_HZ_IDLE"), Some("CONFIG_NO_HZ_FULL")),
        ("nohz_full=1-3", "", x86("NO_HZ_FULL"), None),
        ("preempt=full", "", x86("PREEMPT_NONE"), Some("CONFIG_PREEMPT_DYNAMIC")),
        ("preempt=none", "", x86("PREEMPT_NONE"), None),
        ("psi=0", "", x86(""), None),
        ("cpuidle.governor=teo", "cpuidle.off=1", x86("CPU_IDLE CPU_IDLE_GOV_TEO"), Some("cpuidle.off=1")),
    ] {
        let why = why_ineffective(token, rest, &facts);
        assert_eq!(why.is_some(), expected.is_some(), "{token} {rest}: {why:?}");
        assert!(why.unwrap_or_default().contains(expected.unwrap_or_default()), "{token} {rest}");
    }
    let removal =
        |config| super::why_ineffective(&Edit::Absent("nosmt".into()), &Cmdline::default(), &x86(config));
    assert!(removal("CMDLINE_BOOL CMDLINE=nosmt").is_some());
    assert_eq!(removal("CMDLINE=nosmt"), None);
}

#[test]
fn a_count_for_the_default_size_beats_a_later_one_for_the_same_size() {
    for (pair, rest, is_ineffective) in [
        ("hugepagesz=1G hugepages=4", "default_hugepagesz=1G hugepages=16", true),
        ("hugepagesz=2M hugepages=4", "hugepages=16", true),
        ("hugepagesz=1G hugepages=4", "hugepages=16", false),
        ("hugepagesz=1G hugepages=4", "default_hugepagesz=1G", false),
        ("hugepagesz=1G hugepages=4", "default_hugepagesz=1G hugepagesz=2M hugepages=16", false),
    ] {
        assert_eq!(why_ineffective(pair, rest, &x86("HUGETLBFS")).is_some(), is_ineffective, "{rest} {pair}");
    }
}

#[test]
fn a_member_of_a_choice_brings_its_siblings() {
    let words = |option, value| {
        super::choice::implied(option, value)
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(words(LAZY, "y"), "IOMMU_DEFAULT_DMA_STRICT=n IOMMU_DEFAULT_PASSTHROUGH=n");
    assert_eq!(words("HZ", "1000"), "HZ_100=n HZ_250=n HZ_300=n HZ_1000=y");
    assert_eq!(words("HZ_100", "y"), "HZ_250=n HZ_300=n HZ_1000=n HZ=100");
    assert_eq!(words("PREEMPT_NONE", "y"), "PREEMPT_VOLUNTARY=n PREEMPT=n PREEMPT_LAZY=n PREEMPT_RT=n");
    assert_eq!(words(LAZY, "n") + &words("KASAN", "y"), "");
    assert!(is_implied("PREEMPT", "n", [("HZ", "100"), ("PREEMPT_NONE", "y")]));
    assert!(!is_implied("PREEMPT", "n", [("PREEMPT_NONE", "n")]));
}
