use std::io::Write;
use std::process::{Command, Stdio};

use super::*;
use crate::script::probe::Probe;

const Z_SYSINFO: &str = include_str!("../../tests/samples/s390x/proc-sysinfo.txt");
const POWER_CPUINFO: &str = include_str!("../../tests/samples/ppc64le/proc-cpuinfo.txt");

fn host(arch: &str, files: &[(&str, &str)]) -> Facts {
    let files = files.iter().copied().chain([("/proc/sys/kernel/arch", arch)]);
    Facts::of(&Snapshot::of_files(files), &FactsUsed::everything())
}

fn output_of(program: &str, arg: &str) -> String {
    String::from_utf8(Command::new(program).arg(arg).output().unwrap().stdout).unwrap().trim().into()
}

#[test]
fn names_are_the_documented_fields() {
    let schema = schemars::schema_for!(Facts).to_value();
    let fields = schema["properties"].as_object().unwrap();
    assert_eq!(fields.keys().collect::<Vec<_>>(), NAMES);
    assert!(fields.values().all(|field| field["description"].is_string()));
}

#[test]
fn the_real_probe_agrees_with_uname() {
    let used = FactsUsed::everything();
    let probe = Probe::new(queries(&used));
    let mut shell = Command::new("sh").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    shell.stdin.take().unwrap().write_all(probe.script().text().as_bytes()).unwrap();
    let mut snapshot = Snapshot::default();
    probe.absorb(&shell.wait_with_output().unwrap().stdout, &mut snapshot).unwrap();
    let facts = Facts::of(&snapshot, &used);
    assert_eq!(facts.arch, Some(output_of("uname", "-m")));
    assert_eq!(facts.kernel, Some(output_of("uname", "-r")));
    assert!(facts.cpus >= output_of("getconf", "_NPROCESSORS_ONLN").parse().ok());
    assert!(facts.cpu_vendor.is_some() && facts.memory_bytes.is_some() && facts.kvm_host.is_some());
    let online = output_of("getconf", "_NPROCESSORS_ONLN");
    assert_eq!(facts.cores.unwrap().concat().len().to_string(), online);
    assert_eq!(facts.sockets.unwrap().iter().flat_map(|socket| &socket.cpus).count().to_string(), online);
    assert!(facts.cpuinfo.is_some_and(|text| text.contains("processor") && !text.contains("cpu MHz")));
    assert!(facts.nics.iter().any(|nic| nic.name == "lo"));
    assert_ne!(facts.kconfig.is_some(), facts.kconfig_problem.is_some());
}

#[test]
fn only_what_is_used_is_probed() {
    let script = |names| Probe::new(queries(&FactsUsed::named(names))).script().body();
    for word in ["kconfig", "cpuinfo", " /sys/", "kt_links"] {
        assert!(!script(&["arch", "kernel"]).contains(word), "{word}");
    }
    assert!(script(&["kconfig"]).contains("kt_facts_kconfig"));
}

#[test]
fn the_search_for_split_locks_counts_the_traps_and_reports_a_closed_log() {
    let search = |dmesg: &str| {
        let script = format!("{}\ndmesg() {{ {dmesg}; }}\nkt_count_split_locks 2>&1", FACTS.source);
        let output = Command::new("sh").args(["-c", &script]).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let snapshot = Snapshot::default().with_output("split locks", output.status.code().unwrap(), &text);
        (Facts::of(&snapshot, &FactsUsed::everything()).split_locks, split_lock_problem(&snapshot))
    };
    let trap = "echo 'x86/split lock detection: #AC: game/7 took a split_lock trap at address: 0x1'";
    assert_eq!(search(&format!("{trap}; echo other; {trap}")), (Some(2), None));
    assert_eq!(
        search("echo 'x86/split lock detection: #AC: warning on user-space split_locks'"),
        (Some(0), None)
    );
    assert_eq!(
        search("echo denied >&2; return 1"),
        (None, Some("cannot read the kernel's log: denied".into()))
    );
}

#[test]
fn an_old_kernel_gives_its_architecture_through_uname() {
    let snapshot = Snapshot::default().with_output("uname -m", 0, "s390x\n");
    assert_eq!(Facts::of(&snapshot, &FactsUsed::default()).arch.as_deref(), Some("s390x"));
}

#[test]
fn os_release_is_read_as_shell() {
    let text = "\u{feff}ID='ubuntu'\r\nID_LIKE=debian\r\n#VERSION_ID=1\r\nVERSION_ID=\"24.10\"\r\n";
    let facts = host("x86_64", &[("/etc/os-release", text), ("/usr/lib/os-release", "ID=other")]);
    assert_eq!((facts.distro.as_deref(), facts.distro_version.as_deref()), (Some("ubuntu"), Some("24.10")));
    let facts = host("x86_64", &[("/usr/lib/os-release", "ID=arch")]);
    assert_eq!((facts.distro.as_deref(), facts.distro_version), (Some("arch"), None));
}

#[test]
fn sizes() {
    let facts = host(
        "ppc64le",
        &[
            (system::CPUS, "0-95,100\n"),
            (system::NODES, "0,8\n"),
            (system::MEMORY, "MemTotal:     2048 kB\nMemFree: 1 kB\n"),
        ],
    );
    assert_eq!((facts.cpus, facts.numa_nodes, facts.memory_bytes), (Some(97), Some(2), Some(2 << 20)));
    for bad in ["", "3-1", "0-4294967295", "x"] {
        assert_eq!(system::count_list(bad), None);
    }
}

#[test]
fn the_topology_is_in_numeric_order_and_none_unless_all_of_it_was_read() {
    let mut files = vec![];
    for (cpu, socket, siblings) in [(0, "0", "0,10"), (2, "1", "2,11"), (10, "0", "0,10"), (11, "1", "2,11")]
    {
        let directory = format!("/sys/devices/system/cpu/cpu{cpu}/topology");
        files.push((format!("{directory}/physical_package_id"), socket));
        files.push((format!("{directory}/thread_siblings_list"), siblings));
    }
    for (node, list) in [(0, "0,10\n"), (2, "2,11\n"), (10, "\n")] {
        files.push((format!("/sys/devices/system/node/node{node}/cpulist"), list));
    }
    let used = FactsUsed::named(&["nodes", "sockets", "cores"]);
    let mut snapshot = Snapshot { files: Snapshot::of_files(files).files, ..Snapshot::default() };
    assert_eq!(Facts::of(&snapshot, &used).cores, None);
    queries(&used).iter().for_each(|query| snapshot.mark_answered(query));
    let facts = Facts::of(&snapshot, &used);
    let group = |id, cpus: &[u16]| CpuGroup { id, cpus: cpus.into() };
    assert_eq!(facts.nodes.unwrap(), [group(0, &[0, 10]), group(2, &[2, 11]), group(10, &[])]);
    assert_eq!(facts.sockets.unwrap(), [group(0, &[0, 10]), group(1, &[2, 11])]);
    assert_eq!(facts.cores.unwrap(), [[0, 10], [2, 11]]);
}

#[test]
fn local_choices_are_those_made_outside_kerntune() {
    let facts = host(
        "x86_64",
        &[
            ("/etc/sysctl.conf", "#vm.a = 1\n -vm.b = 1\nnet/ipv4/conf/eth0.7/rp_filter=2\n-vm.c\n"),
            ("/etc/sysctl.d/10-db.conf", "vm.swappiness=1"),
            ("/etc/sysctl.d/zz-kerntune.conf", "vm.d = 1"),
            ("/usr/lib/sysctl.d/50-default.conf", "vm.e = 1"),
            ("/proc/cmdline", "ro transparent_hugepage=always transparent_hugepage=never\n"),
        ],
    );
    assert_eq!(facts.local_sysctls.unwrap(), ["net.ipv4.conf.eth0/7.rp_filter", "vm.b", "vm.swappiness"]);
    assert_eq!(facts.boot_thp.as_deref(), Some("never"));
}

#[test]
fn z_generations_do_not_follow_type_numbers() {
    for (id, name, generation) in [("2965", "z13", 13), ("8561", "z15", 15), ("3931", "z16", 16)] {
        let facts = host("s390x", &[("/proc/sysinfo", &Z_SYSINFO.replace("8561", id))]);
        assert_eq!((facts.machine.as_deref(), facts.z_generation), (Some(name), Some(generation)));
        assert_eq!(facts.power_generation, None);
    }
    assert_eq!(host("s390x", &[("/proc/sysinfo", "Type: 1234")]).z_generation, None);
}

#[test]
fn power_is_named_by_its_silicon() {
    let compatible = POWER_CPUINFO.replace("POWER10 (", "POWER9 (");
    let facts = host("ppc64le", &[("/proc/cpuinfo", &compatible)]);
    assert_eq!((facts.machine.as_deref(), facts.power_generation), (Some("POWER10"), Some(10)));
    assert_eq!((facts.z_generation, facts.cpu_model), (None, None));
}

#[test]
fn processors() {
    let x86 =
        "vendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17\nmodel name\t: EPYC\nflags\t: fpu svm\n";
    let facts = host("x86_64", &[("/proc/cpuinfo", x86)]);
    assert_eq!(
        (facts.cpu_vendor.as_deref(), facts.cpu_family, facts.cpu_model),
        (Some("amd"), Some(25), Some(17))
    );
    let arm = "Features\t: fp atomics\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f\n";
    let facts = host("aarch64", &[("/proc/cpuinfo", arm)]);
    assert_eq!((facts.cpu_vendor.as_deref(), facts.cpu_model), (Some("arm"), Some(0xd4f)));
    assert_eq!(facts.cpu_flags.unwrap(), ["fp", "atomics"]);
    let socs = [("/sys/devices/soc0/soc_id", "36"), ("/sys/devices/soc1/soc_id", "jep106:036b:0241")];
    assert_eq!(host("aarch64", &socs).soc_id.as_deref(), Some("jep106:036b:0241"));
}

#[test]
fn kinds_of_guest() {
    let guest = ("/proc/cpuinfo", "flags : fpu hypervisor");
    let metal = ("/proc/cpuinfo", "flags : fpu vmx");
    let vendor = |name| ("/sys/class/dmi/id/sys_vendor", name);
    let product = |name| ("/sys/class/dmi/id/product_name", name);
    let kvm_clock = ("/sys/devices/system/clocksource/clocksource0/available_clocksource", "tsc kvm-clock");
    let xen = ("/sys/hypervisor/type", "xen");
    let sysinfo = |text| ("/proc/sysinfo", text);
    let kvm_node = ("/proc/device-tree/hypervisor/compatible", "linux,kvm\0");
    let cases = [
        ("x86_64", vec![metal, vendor("Amazon EC2")], None),
        ("x86_64", vec![guest, vendor("QEMU")], Some("qemu")),
        ("x86_64", vec![guest, vendor("QEMU"), kvm_clock], Some("kvm")),
        ("x86_64", vec![guest, kvm_clock], Some("kvm")),
        ("x86_64", vec![guest, product("VirtualBox"), kvm_clock], Some("virtualbox")),
        ("x86_64", vec![guest, vendor("VMware, Inc.")], Some("vmware")),
        ("x86_64", vec![guest, product("Virtual Machine")], Some("hyperv")),
        ("x86_64", vec![guest], Some("other")),
        ("x86_64", vec![guest, xen], Some("xen")),
        ("x86_64", vec![guest, xen, ("/proc/xen/capabilities", "control_d")], None),
        ("x86_64", vec![guest, ("/.dockerenv", "")], Some("container")),
        ("aarch64", vec![vendor("Amazon EC2"), product("c7g.large")], Some("kvm")),
        ("aarch64", vec![vendor("Amazon EC2"), product("c7g.metal")], None),
        ("s390x", vec![sysinfo(Z_SYSINFO)], Some("qemu")),
        ("s390x", vec![sysinfo("Manufacturer: IBM\nLPAR Number: 47")], Some("lpar")),
        ("s390x", vec![sysinfo("LPAR Number: 4\nVM00 Control Program: z/VM    7.3.0")], Some("zvm")),
        ("s390x", vec![sysinfo("VM00 Control Program: KVM/Linux\nVM01 Control Program: z/VM")], Some("kvm")),
        ("ppc64le", vec![("/proc/cpuinfo", POWER_CPUINFO)], Some("qemu")),
        ("ppc64le", vec![("/proc/cpuinfo", POWER_CPUINFO), kvm_node], Some("kvm")),
        ("ppc64le", vec![("/proc/cpuinfo", "platform : pSeries\nmodel : IBM,9080-HEX")], Some("powervm")),
        ("ppc64le", vec![("/proc/cpuinfo", "platform : PowerNV\nmodel : 9006-22P")], None),
    ];
    for (arch, files, virt) in cases {
        assert_eq!(host(arch, &files).virt.as_deref(), virt, "{arch} {files:?}");
    }
}

#[test]
fn a_container_is_known_without_asking_but_not_from_a_denied_path() {
    let mut snapshot = Snapshot::default();
    snapshot.unreadable.insert("/run/host/container-manager".into(), "Permission denied".into());
    assert!(!Facts::of(&snapshot, &FactsUsed::default()).is_container());
    snapshot.names.insert("/run/.containerenv");
    assert!(Facts::of(&snapshot, &FactsUsed::default()).is_container());
}

#[test]
fn power_hosts_guests_only_with_kvm_hv() {
    let device = ("/sys/class/misc/kvm/dev", "10:232");
    assert_eq!(host("x86_64", &[device]).kvm_host, Some(true));
    assert_eq!(host("ppc64le", &[device]).kvm_host, Some(false));
    assert_eq!(host("ppc64le", &[device, ("/sys/module/kvm_hv/refcnt", "0")]).kvm_host, Some(true));
    assert_eq!(Facts::of(&Snapshot::default(), &FactsUsed::everything()).kvm_host, None);
}

#[test]
fn nics_find_their_pci_function() {
    let mut snapshot = Snapshot::of_files([
        ("/sys/class/net/bonding_masters", "bond0"),
        ("/sys/class/net/bond0/address", "02:00:00:00:00:01"),
        ("/sys/class/net/bond0/uevent", "DEVTYPE=bond\nINTERFACE=bond0"),
        ("/sys/class/net/ens1/address", "02:00:00:00:00:01"),
        ("/sys/class/net/ens1/device/uevent", "PCI_ID=15B3:1014\nPCI_SLOT_NAME=0000:3b:00.2"),
        ("/sys/class/net/ens1/device/../uevent", "PCI_ID=8086:2030\nPCI_SLOT_NAME=0000:3a:00.0"),
        ("/sys/class/net/ens1.5/address", "\n"),
        ("/sys/class/net/eth0/address", "52:54:00:12:34:56"),
        ("/sys/class/net/eth0/device/uevent", "DRIVER=virtio_net"),
        ("/sys/class/net/eth0/device/../uevent", "PCI_ID=1AF4:1041\nPCI_SLOT_NAME=0000:00:03.0"),
    ]);
    snapshot.links.insert("/sys/class/net/ens1/device/driver".into(), "../../drivers/mlx5_core".into());
    snapshot.links.insert("/sys/class/net/ens1/master".into(), "../../virtual/net/bond0".into());
    let [bond, mlx5, bare, virtio] = nics(&snapshot).try_into().unwrap();
    assert_eq!((bond.driver.as_deref(), bond.pci_id), (Some("bond"), None));
    assert_eq!((mlx5.driver.as_deref(), mlx5.master.as_deref()), (Some("mlx5_core"), Some("bond0")));
    assert_eq!(mlx5.pci_id.as_deref(), Some("15b3:1014"));
    assert_eq!(bare, Nic { name: "ens1.5".into(), ..Nic::default() });
    assert_eq!(virtio.pci_address.as_deref(), Some("0000:00:03.0"));
}

#[test]
fn templates_read_the_config_in_either_spelling() {
    let text = "CONFIG_HZ=250\nCONFIG_PSI=y\n# CONFIG_KASAN is not set\nCONFIG_CMDLINE=\"a=\\\"b\\\"\"\n";
    let facts = Facts::of(&Snapshot::default().with_output("kconfig", 0, text), &FactsUsed::everything());
    assert_eq!(serde_json::to_value(&facts).unwrap()["kconfig"]["CMDLINE"], "a=\"b\"");
    let context = minijinja::Value::from(minijinja::value::Serde(&facts));
    let mut templates = minijinja::Environment::new();
    templates.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
    for test in [
        "kconfig.HZ == '250' and kconfig.CONFIG_HZ == '250' and kconfig['CONFIG_PSI'] == 'y'",
        "kconfig.KASAN == 'n' and kconfig.PREEMPT_RT == 'n' and kconfig['PREEMPT_RT'] == 'n'",
        "'PSI' in kconfig and 'CONFIG_PSI' in kconfig",
        "'KASAN' not in kconfig and 'PREEMPT_RT' not in kconfig",
    ] {
        assert!(
            templates.compile_expression(test).unwrap().eval(context.clone()).unwrap().is_true(),
            "{test}"
        );
    }
}

#[test]
fn a_missing_config_says_why() {
    let problem =
        |snapshot: &Snapshot| Facts::of(snapshot, &FactsUsed::everything()).kconfig_problem.unwrap();
    let mut snapshot = Snapshot::of_files([("/proc/sys/kernel/osrelease", "6.1.0-9")]);
    assert!(problem(&snapshot).contains("not in the snapshot"));
    snapshot.mark_answered(&config::query());
    assert!(problem(&snapshot).contains("/boot/config-6.1.0-9"));
    let denied = snapshot.with_output("kconfig", 2, "grep: /boot/config-6.1.0-9: Permission denied\n");
    assert!(problem(&denied).ends_with("Permission denied"));
}

#[test]
fn irqbalance_counts_once_its_service_is_enabled() {
    assert!(host("x86_64", &[(system::IRQBALANCE, "")]).irqbalance);
    assert!(!host("x86_64", &[]).irqbalance);
}
