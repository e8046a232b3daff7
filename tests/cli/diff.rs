//! `diff` and `capture` on the example site's snapshots, and on edited copies of them.

use serde_json::{Value, json};

use crate::support::snapshots::example_snapshot;
use crate::support::{Outcome, Sandbox, checkout};

/// An example's snapshot, to be edited.
struct Saved(Value);

impl Saved {
    fn of(host: &str) -> Self {
        Self(example_snapshot(host).unwrap())
    }

    fn with(mut self, path: &str, value: &str) -> Self {
        self.0["state"]["files"][path] = json!(format!("{value}\n"));
        self
    }

    fn without(mut self, part_of_path: &str) -> Self {
        self.0["state"]["files"].as_object_mut().unwrap().retain(|path, _| !path.contains(part_of_path));
        self
    }

    fn replacing(self, old: &str, new: &str) -> Self {
        Self(serde_json::from_str(&self.0.to_string().replace(old, new)).unwrap())
    }

    /// As if a probe had asked for the file too.
    fn with_read(mut self, path: &str, value: &str) -> Self {
        self.0["state"]["read"].as_array_mut().unwrap().push(json!(path));
        self.with(path, value)
    }

    fn with_module(mut self, module: &str) -> Self {
        let names = self.0["state"]["names"].as_array_mut().unwrap();
        names.extend(["", "/initstate"].map(|file| json!(format!("/sys/module/{module}{file}"))));
        self
    }

    fn on_kernel(self, release: &str) -> Self {
        let old = self.0["state"]["files"]["/proc/sys/kernel/osrelease"].as_str().unwrap().trim().to_owned();
        self.replacing(&old, release)
    }
}

fn pair(a: Saved, b: Saved) -> Sandbox {
    Sandbox::with(&[("a.json", &a.0.to_string()), ("b.json", &b.0.to_string())])
}

fn diff(sandbox: &Sandbox, code: i32) -> Value {
    sandbox
        .kerntune(&["diff", "a.json", "b.json", "--detailed-exitcode", "--format", "json"])
        .exits(code)
        .json()
}

fn names(differences: &Value) -> Vec<&str> {
    differences.as_array().unwrap().iter().map(|difference| difference["name"].as_str().unwrap()).collect()
}

#[test]
fn the_same_strict_config_on_5_15_and_6_8_puts_the_iommu_first() {
    let strict = |release| {
        Saved::of("z1")
            .on_kernel(release)
            .replacing(" iommu.strict=1", "")
            .replacing("# CONFIG_IOMMU_DEFAULT_DMA_STRICT is not set", "CONFIG_IOMMU_DEFAULT_DMA_STRICT=y")
            .replacing("CONFIG_IOMMU_DEFAULT_DMA_LAZY=y", "# CONFIG_IOMMU_DEFAULT_DMA_LAZY is not set")
    };
    let sandbox = pair(strict("5.15.0-91-generic"), strict("6.8.0-31-generic"));
    let report = diff(&sandbox, 2);
    assert_eq!(names(&report["differences"]), ["release"]);
    let first = &report["findings"][0];
    assert_eq!([&first["side"], &first["include"]], ["b", "builtin:s390x-lazy-iommu"]);

    let outcome = sandbox.kerntune(&["diff", "a.json", "b.json"]);
    outcome.succeeds().stdout_has("233,465");
    assert_eq!(outcome.stdout.lines().nth(3), Some("Known loss on B: Lazy IOMMU on IBM Z"), "{outcome}");
}

#[test]
fn names_ids_counters_and_what_follows_from_memory_are_left_out() {
    let web = |kilobytes: u64, min_free: &str| {
        Saved::of("web1")
            .with("/proc/meminfo", &format!("MemTotal: {kilobytes} kB"))
            .with("/proc/sys/vm/min_free_kbytes", min_free)
    };
    let other = web(8_000_000, "67584")
        .replacing("enp0s6", "eth0")
        .replacing("52:54:00", "02:00:00")
        .replacing("2274aded", "00000000")
        .with("/proc/sys/kernel/hostname", "other")
        .with("/proc/sys/kernel/ns_last_pid", "9")
        .with("/proc/sys/fs/file-nr", "1 2 3");
    let report = diff(&pair(web(1_000_000, "22528"), other), 0);
    assert_eq!((&report["differences"], names(&report["facts"])), (&json!([]), vec!["memory"]));
    let is_unread_on_both = |it: &Value| it["a"] == it["b"];
    assert!(report["unread"].as_array().unwrap().iter().all(is_unread_on_both), "{report}");
    let tuned = diff(&pair(web(1_000_000, "22528"), web(1_000_004, "40000")), 2);
    assert_eq!(names(&tuned["differences"]), ["vm.min_free_kbytes"]);
}

#[test]
fn a_cpu_mask_is_judged_by_the_cpus_that_are_present() {
    let web = |mask| Saved::of("web1").with("/sys/devices/virtual/workqueue/cpumask", mask);
    diff(&pair(web("3"), web("ffffffff")), 0);
    assert_eq!(names(&diff(&pair(web("ffffffff"), web("fffffffe")), 2)["differences"]).len(), 1);
}

fn tuned_web() -> Saved {
    Saved::of("web1")
        .replacing("enp0s6", "eth0")
        .replacing(" quiet", " nosmt")
        .with("/proc/sys/kernel/core_pattern", "{{ x }}: #y")
        .with("/proc/sys/net/ipv4/conf/eth0/arp_ignore", "1")
        .with("/sys/devices/system/cpu/cpu0/cpuidle/state3/disable", "1")
        .with("/sys/devices/system/cpu/cpu1/cpuidle/state3/disable", "1")
        .with("/sys/kernel/mm/transparent_hugepage/enabled", "always madvise [never]")
        .with("/sys/module/e1000e/parameters/copybreak", "0")
}

#[test]
fn each_setting_differs_once_whatever_its_nic_is_called() {
    let report = diff(&pair(Saved::of("web1"), tuned_web()), 2);
    let expected = "nosmt,quiet,state C3,transparent_hugepage/enabled,net.ipv4.conf.*.arp_ignore,kernel.core_pattern,copybreak";
    assert_eq!(names(&report["differences"]).join(","), expected);
    assert_eq!(report["differences"][4]["device_names"], json!(["enp0s6", "eth0"]));
}

#[test]
fn what_could_not_be_read_is_not_absent() {
    let mut denied = Saved::of("web1").without("/vm/swappiness");
    denied.0["state"]["unreadable"]["/proc/sys/vm/swappiness"] = json!("Permission denied");
    denied.0["state"]["outputs"]["ethtool -k enp0s6"] = json!({"status": 127, "text": ""});
    let report = diff(&pair(Saved::of("web1"), denied), 4);
    assert_eq!(report["differences"], json!([]));
    assert!(
        ["features", "vm.swappiness"].iter().all(|name| names(&report["unread"]).contains(name)),
        "{report}"
    );
}

#[test]
fn a_long_list_of_kernel_options_is_cut_without_verbose() {
    let sandbox = pair(Saved::of("web1"), Saved::of("z1"));
    let lines = |more: &[&str]| {
        sandbox.kerntune(&[&["diff", "a.json", "b.json"], more].concat()).stdout.lines().count()
    };
    assert!(lines(&[]) < 250 && lines(&["-v"]) > 2000);
}

#[test]
fn outliers_differ_from_hosts_on_the_same_hardware() {
    let sandbox = Sandbox::new();
    let odd = Saved::of("web1").with("/proc/sys/vm/swappiness", "1");
    for (name, mut saved) in
        [("w1", odd), ("w2", Saved::of("web1")), ("w3", Saved::of("web1")), ("z", Saved::of("z1"))]
    {
        saved.0["host"] = json!(name);
        sandbox.write(&format!("saved/{name}.json"), saved.0.to_string());
    }
    let args = ["diff", "--outliers", "--snapshots", "saved", "--detailed-exitcode"];
    let report = sandbox.kerntune(&[&args[..], &["--format", "json"]].concat()).exits(2).json();
    let outliers = &report["groups"][0]["outliers"][0];
    assert_eq!(
        (&outliers["hosts"], names(&outliers["differences"])),
        (&json!(["w1"]), vec!["vm.swappiness"])
    );
    sandbox.kerntune(&args).stdout_has("4 hosts in 2 groups: 1 outlier.");
    sandbox.kerntune(&[&args[..], &["!w1"]].concat()).succeeds();
    sandbox
        .kerntune(&["diff", "w2", "saved/w3.json", "--snapshots", "saved"])
        .succeeds()
        .stdout_has("No differences");
    sandbox.kerntune(&["diff", "w2", "w9", "--snapshots", "saved"]).exits(1).stderr_has("w9");
}

/// The settings that the playbook would change in the running kernel. The host must not be blocked.
fn live_changes(sandbox: &Sandbox, playbook: &str, snapshot: &str) -> usize {
    sandbox.write("captured.yaml", playbook);
    let plan = sandbox
        .kerntune(&["plan", "captured.yaml", "--snapshots", snapshot, "--format", "json"])
        .succeeds()
        .json();
    plan["hosts"][0]["settings"].as_array().unwrap().iter().filter(|row| !row["impact"].is_null()).count()
}

#[test]
fn a_capture_planned_on_its_source_has_no_live_change() {
    let sandbox = Sandbox::new();
    let files = std::fs::read_dir(checkout("examples/site/snapshots")).unwrap();
    for snapshot in files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let snapshot = snapshot.display().to_string();
        let outcome = sandbox.kerntune(&["capture", "--all", &snapshot]);
        outcome.succeeds().stdout_has("vm.swappiness: 60").stdout_has("mitigations=off");
        for word in ["hosts:", "root=", "console=", "hostname", "fastopen_key", "iommu_group", "file-nr"] {
            assert!(!outcome.stdout.contains(word), "{word} in the capture of {snapshot}");
        }
        assert_eq!(live_changes(&sandbox, &outcome.stdout, &snapshot), 0, "{snapshot}");
    }
}

#[test]
fn a_capture_against_another_host_holds_each_difference_as_text() {
    let sandbox = pair(tuned_web(), Saved::of("web1"));
    let outcome = sandbox.kerntune(&["capture", "a.json", "--against", "b.json"]);
    outcome.succeeds().stdout_has("!unsafe '{{ x }}: #y'").stdout_has("net.ipv4.conf.enp0s6.arp_ignore: 1");
    assert_eq!(
        ["a.json", "b.json"].map(|host| live_changes(&sandbox, &outcome.stdout, host)),
        [0, 7],
        "{outcome}"
    );
}

#[test]
fn the_schedulers_files_are_compared_and_captured_and_never_absent_for_want_of_debugfs() {
    let with = |preempt, features| {
        let sched = |file| format!("/sys/kernel/debug/sched/{file}");
        Saved::of("web1").with_read(&sched("preempt"), preempt).with_read(&sched("features"), features)
    };
    let stock = || with("none (voluntary) full", "TTWU_QUEUE NO_HRTICK SIS_UTIL");
    let sandbox = pair(with("none voluntary (full)", "NO_TTWU_QUEUE HRTICK SIS_UTIL"), stock());
    assert_eq!(names(&diff(&sandbox, 2)["differences"]), ["feature HRTICK", "feature TTWU_QUEUE", "preempt"]);
    let captured = sandbox.kerntune(&["capture", "a.json", "--against", "b.json"]);
    captured.succeeds().stdout_has("features: HRTICK NO_TTWU_QUEUE");
    assert_eq!(live_changes(&sandbox, &captured.stdout, "b.json"), 3);

    let sandbox = pair(stock(), Saved::of("web1").without("/kernel/debug/").replacing(r"debugfs\n", ""));
    assert_eq!(diff(&sandbox, 4)["differences"], json!([]));
    sandbox.kerntune(&["diff", "a.json", "b.json"]).stdout_has("scheduler: on B, debugfs is not mounted");
    let older = diff(&pair(stock(), Saved::of("web1")), 4);
    assert!(older["differences"] == json!([]) && names(&older["unread"]).contains(&"preempt"), "{older}");
}

#[test]
fn a_file_that_a_playbook_had_read_is_compared_by_its_path() {
    let path = "/sys/kernel/rcu_expedited";
    let with = |value| Saved::of("web1").with_read(path, value);
    assert_eq!(names(&diff(&pair(with("1"), with("0")), 2)["differences"]), [path]);
    assert_eq!(names(&diff(&pair(with("1"), with("0").without(path)), 2)["differences"]), [path]);
    assert!(names(&diff(&pair(with("1"), Saved::of("web1")), 4)["unread"]).contains(&path));
}

#[test]
fn a_module_is_the_same_whether_a_file_or_a_demand_loaded_it() {
    let listed = || Saved::of("web1").with_module("sctp").with("/etc/modules-load.d/a.conf", "sctp");
    let on_demand = || Saved::of("web1").with_module("sctp");
    let kept_out = || Saved::of("web1").with("/etc/modprobe.d/a.conf", "blacklist sctp");
    diff(&pair(listed(), on_demand()), 0);
    diff(&pair(kept_out(), Saved::of("web1")), 0);
    for (a, b, captured) in [
        (listed(), Saved::of("web1"), "modules_load:\n  - sctp"),
        (kept_out(), on_demand(), "modules_blacklist:\n  - sctp"),
        (on_demand(), Saved::of("web1"), "tunings: []"),
    ] {
        let sandbox = pair(a, b);
        let found = diff(&sandbox, 2)["differences"].take();
        assert_eq!((found.as_array().unwrap().len(), &found[0]["device"]), (1, &json!("sctp")), "{found}");
        sandbox.kerntune(&["capture", "a.json", "--against", "b.json"]).succeeds().stdout_has(captured);
    }
}

fn capture(saved: Saved) -> Outcome {
    Sandbox::with(&[("a.json", &saved.0.to_string())]).kerntune(&["capture", "a.json"])
}

#[test]
fn a_capture_leaves_out_the_defaults_and_counts_them() {
    let sandbox = pair(tuned_web(), Saved::of("web1"));
    let [short, all] =
        [&[][..], &["--all"]].map(|more| sandbox.kerntune(&[&["capture", "b.json"], more].concat()));
    let lines = |outcome: &Outcome| outcome.succeeds().stdout.lines().count();
    assert!(lines(&short) < 100 && lines(&all) > 900, "{short}");
    let counted: usize = short.stdout.split_whitespace().find_map(|word| word.parse().ok()).unwrap();
    assert!((800..lines(&all) - lines(&short)).contains(&counted), "{short}");

    let tuned = sandbox.kerntune(&["capture", "a.json"]);
    for kept in ["nosmt", "core_pattern", "eth0.arp_ignore: 1", "C3: off", "thp: never", "copybreak: 0"] {
        assert!(tuned.stdout.replace('\'', "").contains(kept), "no {kept} in {tuned}");
    }
    assert_eq!(live_changes(&sandbox, &short.stdout, "b.json"), 0);
}

#[test]
fn a_value_stays_in_a_capture_where_the_release_or_the_build_may_have_another_default() {
    let web = || Saved::of("web1");
    let keeps = |saved, key: &str| capture(saved).succeeds().stdout.contains(key);
    // 212992 was the default until Linux 6.18.
    for (release, is_kept) in [
        ("5.15.0-91", false),
        ("6.12.3", false),
        ("6.14.0", true),
        ("6.18.1", true),
        ("5.14.0-503.el9", true),
    ] {
        assert_eq!(keeps(web().on_kernel(release), "net.core.rmem_max"), is_kept, "{release}");
        assert!(!keeps(web().on_kernel(release), "vm.swappiness"), "{release}");
    }
    for release in ["4.18.0-553.el8", "99.1.0"] {
        capture(web().on_kernel(release))
            .stdout_has("vm.swappiness: 60")
            .stderr_has("known for Linux 5.10 to");
    }
    let congestion = "tcp_congestion_control: cubic";
    assert!(!keeps(web(), congestion));
    assert!(keeps(web().replacing(r#"DEFAULT_TCP_CONG=\"cubic"#, r#"DEFAULT_TCP_CONG=\"bbr"#), congestion));
    // A new NIC would get the value for new NICs, and not the kernel's.
    assert!(keeps(web().with("/proc/sys/net/ipv4/conf/default/arp_ignore", "1"), "enp0s2.arp_ignore: 0"));
}

#[test]
fn a_capture_keeps_what_its_own_writes_would_overwrite_and_writes_it_after_them() {
    let router = Saved::of("web1")
        .with("/proc/sys/net/ipv4/ip_forward", "1")
        .with("/proc/sys/net/ipv4/conf/all/forwarding", "1")
        .with("/proc/sys/net/ipv6/conf/all/forwarding", "1");
    let sandbox = pair(router, Saved::of("web1"));
    for more in [&[][..], &["--all"], &["--against", "b.json"]] {
        let outcome = sandbox.kerntune(&[&["capture", "a.json"], more].concat());
        let place =
            |line: &str| outcome.stdout.find(line).unwrap_or_else(|| panic!("no {line} in {outcome}"));
        for (write, kept) in [
            ("ipv4.ip_forward: 1", "ipv4.conf.default.forwarding: 0"),
            ("ipv4.ip_forward: 1", "ipv4.conf.enp0s2.forwarding: 0"),
            ("ipv4.ip_forward: 1", "ipv4.conf.all.accept_redirects: 1"),
            ("ipv6.conf.all.forwarding: 1", "ipv6.conf.enp0s2.forwarding: 0"),
        ] {
            assert!(place(write) < place(kept), "{kept} in {outcome}");
        }
        assert_eq!(live_changes(&sandbox, &outcome.stdout, "a.json"), 0);
    }
    assert!(!capture(Saved::of("web1")).succeeds().stdout.contains(".forwarding"));
}

#[test]
fn a_capture_names_what_it_leaves_out_for_its_name_or_as_sized_by_memory() {
    let odd = Saved::of("web1")
        .with("/proc/sys/net/ipv4/conf/enp0s2/arp_ignore", "1")
        .replacing("enp0s2", "v{{7}}");
    capture(odd)
        .succeeds()
        .stderr_has("would read its name as a template")
        .stderr_has("net.ipv4.tcp_max_syn_backlog")
        .stderr_has("net.ipv4.tcp_max_tw_buckets");
}
