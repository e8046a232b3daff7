use std::process::Command;

use super::evidence::{self, Shortfall};
use super::outlook::BootOutlook;
use super::table::{Effect, GROUPS, OFF, ON, TABLE, Values};
use super::{assess, effect_checks, huge_pages, is_harmless, is_harmless_among, values};
use crate::boot::{Cmdline, Edit};
use crate::mechanism::HostState;
use crate::mechanism::shared::expansion::ParameterProof;
use crate::script::probe::{Probe, Query, Snapshot};
use crate::script::shell::Script;

const ISOLATED: &str = "/sys/devices/system/cpu/isolated";
const NOHZ_FULL: &str = "/sys/devices/system/cpu/nohz_full";
const SMALL_POOL: &str = "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages";
const LARGE_POOL: &str = "/sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages";
const GROUP: &str = "/sys/kernel/iommu_groups/1/type";
const OTHER_GROUP: &str = "/sys/kernel/iommu_groups/2/type";
const RELEASE: &str = "/proc/sys/kernel/osrelease";

/// Paths and their contents.
type Files<'a> = [(&'a str, &'a str)];

/// An x86 host with 8 CPUs and 16 GiB, booted with `line`.
fn host_with(line: &str, files: &Files) -> Snapshot {
    let usual = [
        ("/proc/cmdline", line),
        ("/proc/sys/kernel/arch", "x86_64"),
        (RELEASE, "6.12.9"),
        ("/proc/meminfo", "MemTotal: 16777216 kB"),
        ("/sys/devices/system/cpu/present", "0-7"),
        ("/sys/devices/system/cpu/possible", "0-15"),
        ("/sys/devices/system/node/online", "0-1"),
        ("/sys/module/nvme_core/parameters/multipath", "Y"),
        ("/sys/module/nvme_core/parameters/io_timeout", "30"),
        (SMALL_POOL, "0"),
        (LARGE_POOL, "0"),
    ];
    Snapshot::of_files(usual.iter().chain(files).copied())
}

fn edit(text: &str) -> Edit {
    text.strip_prefix('-').map_or_else(|| Edit::Present(text.into()), |key| Edit::Absent(key.into()))
}

/// Why the last parameter of `line` is refused.
fn refusal(line: &str, snapshot: &Snapshot) -> Option<String> {
    let edit = Edit::present(line).unwrap().pop().unwrap();
    let host = HostState::new(snapshot);
    assess(&edit, &ParameterProof::default(), &Cmdline::parse(line), &host).refusal.map(Into::into)
}

#[test]
fn values_that_the_kernel_takes_pass() {
    let snapshot = host_with("ro", &[]);
    for line in "isolcpus=2-7|isolcpus=managed_irq,domain,1,3|isolcpus=0-7:2/4|nohz_full=1-N|rcu_nocbs=all|rcu_nocbs|\
                 nohz_full=2-7 isolcpus=nohz,2-7|irqaffinity=0|hugepagesz=1G hugepages=12|hugepages=0:8,1:8|\
                 default_hugepagesz=1024M|psi=Y|zswap.enabled|mitigations=auto,nosmt|intel_iommu=on,sm_on|nosmt=force|\
                 powersave=off|site.role=db|splash|mlx5_core.anything=x|panic=-1|nvme_core.io_timeout=0x100"
        .split('|')
    {
        assert_eq!(refusal(line, &snapshot), None, "{line}");
    }
}

#[test]
fn values_that_the_kernel_would_reject_are_refused() {
    let snapshot = host_with("ro", &[]);
    for (line, why) in [
        ("isolcpus=2-9", "lacks: it has 0-7"),
        ("isolcpus=7-2", "not `7-2`"),
        ("isolcpus=0xfc", "not `0xfc`"),
        ("isolcpus=domain", "takes a list of CPUs"),
        ("isolcpus=domian,2", "did you mean domain"),
        ("isolcpus=0-7", "leaves none of CPUs 0-7"),
        ("nohz_full=all", "leaves none of CPUs 0-7"),
        ("nohz_full=0-3 isolcpus=4-7", "with nohz_full, it leaves none"),
        ("nohz_full=2-3 isolcpus=nohz,2-7", "same CPUs as nohz_full"),
        ("nr_cpus=4 irqaffinity=6", "it has 0-3"),
        ("hugepagesz=4M hugepages=1", "only of 2M and 1G"),
        ("default_hugepagesz=big", "no size of a huge page"),
        ("hugepages=4G", "a number of pages"),
        ("hugepages=2:8", "no NUMA node 2"),
        ("hugepagesz=1G hugepages=16", "take 16384 MiB"),
        ("default_hugepagesz=1G hugepages=512", "take 524288 MiB"),
        ("hugepages=4096 hugepagesz=1G hugepages=8", "take 16384 MiB"),
        ("transparent_hugepage=nevr", "did you mean never"),
        ("intel_iommu=on,pt", "not `on,pt`"),
        ("amd_iommu=on", "not `on`"),
        ("iommu=passthru", "not `passthru`"),
        ("nvme_core.multipath=maybe", "takes 1 or 0"),
        ("nvme_core.io_timeout=long", "takes a number"),
        ("psi", "needs a value"),
        ("psi=2", "1 or 0"),
        ("intel_idle.max_cstate=C1", "a number from 0"),
        ("elevator=none", "does nothing since Linux 5.0: set `disk.scheduler`"),
        ("transparent_hugepage_shmem=always", "came with Linux 6.13"),
        ("smt=2", "no such parameter on x86_64"),
    ] {
        let refusal = refusal(line, &snapshot).unwrap_or_default();
        assert!(refusal.contains(why), "{line}: {refusal}");
    }
}

#[test]
fn a_parameter_is_judged_by_its_kernel() {
    let lazy = "CONFIG_PREEMPT_DYNAMIC=y\nCONFIG_ARCH_HAS_PREEMPT_LAZY=y";
    for (line, release, config, is_taken) in [
        ("elevator=noop", "3.10.0-1160.el7.x86_64", "", true),
        ("elevator=none", "4.18.0-553.el8_10.x86_64", "", false),
        ("workqueue.unbound_cpus=0", "6.1.0", "", false),
        ("workqueue.unbound_cpus=0", "5.14.0-570.el9.x86_64", "", true),
        ("preempt=none", "6.18.1", lazy, true),
        ("preempt=none", "7.0.0", lazy, false),
        ("preempt=voluntary", "7.1.0", "", false),
        ("preempt=none", "7.0.0", "CONFIG_PREEMPT_DYNAMIC=y", true),
        ("preempt=none", "6.13.0", "CONFIG_PREEMPT_DYNAMIC=y\nCONFIG_PREEMPT_RT=y", false),
        ("preempt=lazy", "7.0.0", lazy, true),
        ("preempt=lazy", "6.12.9", "CONFIG_PREEMPT_DYNAMIC=y", false),
        ("isolcpus=nohz,2", "6.12.9", "CONFIG_CPU_ISOLATION=y", false),
    ] {
        let snapshot = host_with("ro", &[(RELEASE, release)]).with_output("kconfig", 0, config);
        assert_eq!(refusal(line, &snapshot).is_none(), is_taken, "{line} on {release}");
    }
}

#[test]
fn only_what_is_known_is_harmless() {
    let snapshot = host_with("ro quiet iommu=soft intel_iommu=on intel_iommu=strict pcie_aspm=off", &[]);
    let host = HostState::new(&snapshot);
    let harmless = "iommu.strict=0|preempt=full|psi=1|audit=0|nosmt|idle=poll|transparent_hugepage=never|mitigations=off|\
                    isolcpus=2-7|hugepagesz=1G hugepages=12|intel_idle.max_cstate=1|consoleblank=77|nvme_core.multipath=1|\
                    -quiet|-psi|-elevator|-intel_iommu=strict|-hugepages";
    let risky = "fips=1|mem=64M|modprobe.blacklist=nvme|module_blacklist=virtio_blk|systemd.mask=ssh.service|selinux=1|\
                 intel_iommu=sm_on|iommu=off|iommu=pt|pci=nomsi|acpi=off|site.role=db|root=/dev/vdb|isolcpus=2-9|\
                 nohz_full=0-2|isolcpus=0|hugepagesz=1G hugepages=13|nvme_core.multipath=0|gather_data_sampling=force|psi=maybe|\
                 -intel_iommu|-iommu|-pcie_aspm|-ro|-fips";
    harmless.split('|').for_each(|text| assert!(is_harmless(&edit(text), &host), "{text}"));
    risky.split('|').for_each(|text| assert!(!is_harmless(&edit(text), &host), "{text}"));

    let (count, size) = (edit("hugepages=14"), edit("default_hugepagesz=1G"));
    assert!(is_harmless(&count, &host) && !is_harmless_among(&count, &[&size, &count], &host));

    let unread = Snapshot::of_files([("/proc/cmdline", "ro")]);
    for text in ["isolcpus=1", "hugepagesz=2M hugepages=1"] {
        assert!(!is_harmless(&edit(text), &HostState::new(&unread)), "{text}");
    }
}

/// Runs a script in which /sys is a directory with `files`, and `dmesg` prints `log`.
fn run_on_files(script: &str, files: &Files, log: &str) -> std::process::Output {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files.iter().chain(&[("/log", log)]) {
        let path = root.path().join(&path[1..]);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, format!("{text}\n")).unwrap();
    }
    let stand_ins = "dmesg() { cat log; }; journalctl() { :; }";
    let script = format!("{stand_ins}\n{}", script.replace("/sys/", "./sys/"));
    Command::new("sh").args(["-c", &script]).current_dir(root.path()).output().unwrap()
}

#[test]
fn the_planner_and_the_host_agree_on_what_the_kernel_took() {
    let ept = "/sys/module/kvm_intel/parameters/ept";
    let thp = "/sys/kernel/mm/transparent_hugepage/enabled";
    let unknown = "Unknown kernel command line parameters \"splash nopti psi=1 isolcpu=1 nohz=off\", will be passed to user space.";
    let short = "HugeTLB: allocating 8 of page size 1.00 GiB failed.  Only allocated 3 hugepages.";
    let pool = "hugepagesz=1G hugepages=8";
    #[rustfmt::skip]
    let cases: &[(&str, &Files, &str, Option<&str>)] = &[
        ("isolcpus=3,2", &[(ISOLATED, "2-3")], "", None),
        ("isolcpus=2-3", &[(ISOLATED, "")], "", Some("isolated reads \"\"")),
        ("isolcpus=managed_irq,2-3", &[(ISOLATED, "")], "", None),
        ("nohz_full=0-3", &[(NOHZ_FULL, "1-3")], "", None),
        ("nohz_full=2-3", &[(NOHZ_FULL, "(null)")], "", Some("reads \"(null)\"")),
        (pool, &[(LARGE_POOL, "8")], "", None),
        (pool, &[(LARGE_POOL, "3")], short, Some("Only allocated 3")),
        (pool, &[(LARGE_POOL, "3")], "", Some("nr_hugepages reads \"3\"")),
        (pool, &[(LARGE_POOL, "3")], "Kernel command line: ro hugepagesz=1G hugepages=8", None),
        ("hugepages=8", &[(SMALL_POOL, "8")], short, None),
        ("iommu.strict=0", &[(GROUP, "DMA"), (OTHER_GROUP, "DMA-FQ")], "", None),
        ("iommu.strict=0", &[(GROUP, "identity"), (OTHER_GROUP, "DMA")], "", Some("2/type reads \"DMA\"")),
        ("iommu.strict=0", &[(GROUP, "identity")], "", None),
        ("iommu.passthrough=1", &[(GROUP, "DMA-FQ")], "", Some("reads \"DMA-FQ\"")),
        ("iommu=pt", &[(GROUP, "DMA-FQ")], "", Some("reads \"DMA-FQ\"")),
        ("iommu=pt", &[(GROUP, "DMA-FQ"), (OTHER_GROUP, "identity")], "", None),
        ("iommu=pt", &[], "", None),
        ("intel_iommu=on,sm_on", &[], "", Some("no IOMMU groups")),
        ("intel_iommu=on", &[(GROUP, "DMA")], "", None),
        ("intel_iommu=off", &[], "", None),
        ("spectre_v2=of", &[], "Spectre V2 : unknown option (of). Switching to default mode", Some("unknown option")),
        ("retbleed=of", &[], "RETBleed: Ignoring unknown retbleed option (of).", Some("retbleed option")),
        ("transparent_hugepage=never", &[(thp, "[always] madvise never")], "", None),
        ("preempt=full", &[], "Dynamic Preempt: unsupported mode: full", Some("unsupported mode")),
        ("psi=1", &[], unknown, Some("unknown parameter")),
        ("isolcpu=1", &[], unknown, Some("unknown parameter")),
        ("splash", &[], unknown, None),
        ("nopti", &[], unknown, None),
        ("nohz=off", &[], unknown, None),
        ("numa=of", &[], "Malformed early option 'numa'", Some("Malformed")),
        ("printk.dev-x=a*", &[], "Booting kernel: `a*' invalid for parameter `printk.dev-x'", Some("invalid for")),
        ("printk.dev-x=a*", &[], "Booting kernel: `ab' invalid for parameter `printk.dev-x'", None),
        ("loop.max_lop=8", &[], "loop: unknown parameter 'max_lop' ignored", Some("max_lop")),
        ("sysctl.vm.swapiness=1", &[], "Failed to set sysctl parameter 'vm.swapiness=1': parameter not found", Some("not found")),
        ("kvm-intel.ept=1", &[(ept, "Y")], "", None),
        ("kvm-intel.ept=1", &[(ept, "N")], "", Some("ept reads \"N\"")),
    ];
    for &(text, files, log, expected) in cases {
        let (edit, log) = (edit(text), format!("[    0.012345] {log}\n[    1.000000] eth0: link up"));
        let mut snapshot = host_with(text, files);
        snapshot.read_only.insert(ept);
        let probe =
            Probe::new(evidence::queries(&edit).into_iter().filter(|query| matches!(query, Query::Call(_))));
        probe.absorb(&run_on_files(&probe.script().text(), &[], &log).stdout, &mut snapshot).unwrap();

        let planner = refusal(text, &snapshot);
        assert_eq!(planner.is_some(), expected.is_some(), "{text}: {planner:?}");
        let planner = planner.unwrap_or_default().replace(" take it:", &format!(" take {text}:"));
        assert!(planner.contains(expected.unwrap_or_default()), "{text}: {planner}");

        let checks = effect_checks(&[&edit], &Cmdline::parse(text), &HostState::new(&snapshot)).into_iter();
        let mut results = checks.map(|call| run_on_files(&Script::from_iter([call]).text(), files, &log));
        let said =
            results.find(|result| !result.status.success()).map(|result| result.stderr).unwrap_or_default();
        assert_eq!(String::from_utf8_lossy(&said).replace("./sys/", "/sys/").trim_end(), planner, "{text}");
    }
}

#[test]
fn the_probe_keeps_every_complaint_of_the_table() {
    let complaints = TABLE.iter().flat_map(|row| row.complaints);
    let lines: Vec<_> = complaints.map(|pattern| pattern.replace("{}", "x").replace('*', " ")).collect();
    let (probe, mut snapshot) = (Probe::new(evidence::queries(&edit("ro"))), Snapshot::default());
    probe
        .absorb(&run_on_files(&probe.script().text(), &[], &lines.join("\n")).stdout, &mut snapshot)
        .unwrap();
    let kept: Vec<_> = snapshot.output("boot log").unwrap().text.lines().collect();
    lines.iter().for_each(|line| assert!(kept.contains(&line.as_str()), "{line}"));
}

#[test]
fn a_pool_that_kerntune_resizes_was_not_rejected() {
    let files = [(SMALL_POOL, "4"), ("/etc/sysctl.d/zz-kerntune.conf", "vm.nr_hugepages = 4")];
    let (snapshot, line) = (host_with("hugepages=8", &files), Cmdline::parse("hugepages=8"));
    let host = HostState::new(&snapshot);
    let signs = evidence::signs(&edit("hugepages=8"), BootOutlook::next(&host, &line));
    let found: Vec<_> = signs.iter().filter_map(|sign| sign.read(&snapshot)).collect();
    assert!(matches!(found[..], [Shortfall::Changed(_)]));
}

/// The reference page ends in a table of `TABLE`. `KERNTUNE_UPDATE=1` writes it anew.
#[test]
fn the_reference_lists_the_table() {
    const HEAD: &str =
        "| parameter | takes | effect is read from | harmless | source |\n| --- | --- | --- | --- | --- |\n";
    let code =
        |words: &str| Vec::from_iter(words.split_whitespace().map(|word| format!("`{word}`"))).join(" ");
    let rows = TABLE.iter().map(|row| {
        let mut takes = match row.gone {
            Some(((major, minor), _)) => format!("nothing since {major}.{minor}"),
            None => values::described(row.values).replace(" | ", ", ").replace('*', "\\*"),
        };
        takes.extend((row.since > (0, 0)).then(|| format!("; since {}.{}", row.since.0, row.since.1)));
        let arch = [("x86_64", " (x86)"), ("ppc64le", " (POWER)"), ("s390x", " (IBM Z)")];
        let arch =
            arch.iter().find(|(arch, _)| row.arch != "*" && row.is_on(arch)).map_or("", |(_, name)| name);
        let file = match row.effect {
            Some(Effect::CpuFile(file) | Effect::Fixed(file, _) | Effect::Changeable(file, _)) => file,
            Some(Effect::Domains { files, .. }) => files,
            Some(Effect::Groups { .. } | Effect::Passthrough { .. }) => GROUPS,
            None if row.values == Values::Pool => huge_pages::POOLS,
            None => "",
        };
        let harmless = match row.harmless {
            "" => "no".into(),
            "*" => format!("yes: {}", row.why_harmless),
            OFF => format!("off: {}", row.why_harmless),
            ON => format!("on: {}", row.why_harmless),
            some => format!("{}: {}", code(some), row.why_harmless),
        };
        format!("| {}{arch} | {takes} | {} | {harmless} | {} |\n", code(row.keys), code(file), row.source)
    });
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/boot-parameters.md");
    let page = std::fs::read_to_string(path).unwrap();
    let wanted = format!("{}{HEAD}{}", page.split(HEAD).next().unwrap(), String::from_iter(rows));
    if std::env::var_os("KERNTUNE_UPDATE").is_some() {
        return std::fs::write(path, wanted).unwrap();
    }
    assert!(page == wanted, "{path} is stale: run `KERNTUNE_UPDATE=1 cargo test --lib cmdline::`");
}
