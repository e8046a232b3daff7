//! `import tuned`, and what the tests of the other import and of the starters share with it.

mod isolation;
mod starters;
mod sysctl;

use serde_json::{Value, json};

use crate::support::overlay::{example_state, overlaid, snapshot_text};
use crate::support::{Outcome, Sandbox, tuned_package};

#[track_caller]
fn playbook(outcome: &Outcome) -> Value {
    serde_yaml::from_str(&outcome.succeeds().stdout.replace("!unsafe ", "")).unwrap()
}

/// The sections of each tuning, with its `when`.
#[track_caller]
fn tunings(outcome: &Outcome) -> Value {
    let mut tunings = playbook(outcome)["tunings"].clone();
    for tuning in tunings.as_array_mut().unwrap() {
        assert_eq!(tuning["optional"] == true, tuning.get("isolation").is_none());
        tuning
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["name", "optional", "override"].contains(&key.as_str()));
    }
    tunings
}

/// A host's tree where the profile wins over sysctl.d, so that its sysctls need no `when`.
fn tree(files: &[(&str, &str)]) -> Sandbox {
    Sandbox::with(&[files, &[("etc/tuned/tuned-main.conf", "reapply_sysctl = 0")]].concat())
}

const OWN: [&str; 3] = ["import", "tuned", "etc/tuned/own"];

fn import(profile: &str) -> Outcome {
    tree(&[("etc/tuned/own/tuned.conf", profile)]).kerntune(&OWN)
}

/// The rows of a playbook's plan for the example's x86 guest, with these changes to it.
#[track_caller]
fn rows_on(host: &Value, playbook: &str, more: &[&str]) -> Vec<Value> {
    let state = overlaid(&example_state("web1").unwrap(), host);
    let sandbox =
        Sandbox::with(&[("hosts/host.json", &snapshot_text("host", &state)), ("site.yaml", playbook)]);
    let arguments = [&["plan", "site.yaml", "--snapshots", "hosts", "--format", "json"], more].concat();
    let plan = sandbox.kerntune(&arguments).json();
    plan["hosts"][0]["settings"].as_array().unwrap().clone()
}

fn has_row(rows: &[Value], name: &str) -> bool {
    rows.iter().any(|row| row["name"] == name)
}

const THP_WHEN: &str = "facts.boot_thp is none";

#[test]
fn each_plugin_becomes_its_section() {
    let outcome = import(
        "[cpu]\ngovernor=schedutil | powersave\nforce_latency=cstate.id:1|7\nboost=0\n\
         [vm]\ntransparent_hugepages=never\n\
         [sysctl]\nnet.core.somaxconn=>2048\nvm.swappiness=<10 # low\nkernel.printk=\"4 4 1 7\"\n\
         [sysfs]\n/sys//kernel/mm/ksm/run=010\n\
         [net]\ndevices=ens*\nring=rx 1024 tx: 512\nfeatures=gro off\nmtu=9000\ntxqueuelen=10000\n\
         [disk]\nreadahead=>8192 s\n\
         [modules]\nnvme=+r poll_queues=2\n\
         [bootloader]\ncmdline_a=+nosmt quiet\n  skew_tick=1\ncmdline_b=-quiet\n",
    );
    let net =
        json!({"match": {"name": "ens*"}, "rings": {"rx": 1024, "tx": 512}, "features": {"gro": "off"}});
    let sysctl = json!({"net.core.somaxconn": {"at_least": 2048}, "vm.swappiness": {"at_most": 10}, "kernel.printk": "4 4 1 7"});
    assert_eq!(
        tunings(&outcome),
        json!([
            {"cpu": {"governor": ["schedutil", "powersave"], "boost": false}, "idle": {"max_latency_us": 7}},
            {"when": THP_WHEN, "memory": {"thp": "never"}},
            {"sysctl": sysctl},
            {"sysfs": {"/sys/kernel/mm/ksm/run": "010"}},
            {"ethtool": [net], "link": [{"match": {"name": "ens*"}, "mtu": 9000, "txqueuelen": 10000}]},
            {"disk": [{"match": {"name": "*"}, "read_ahead_kb": {"at_least": 4096}}]},
            {"modules_load": ["nvme"], "modules": {"nvme": {"poll_queues": 2}}},
            {"cmdline": ["nosmt", "skew_tick=1"]},
        ])
    );
    outcome.stderr_has("its fall-back, 7").stderr_has("never reloaded");
    assert_eq!(playbook(&outcome)["take_over"], json!(["tuned"]));
}

#[test]
fn includes_merge_as_in_tuned_and_a_cycle_ends() {
    let base = "[main]\ninclude=own\n[variables]\ninclude=/etc/tuned/site.conf\n\
        [sysctl]\nvm.a=${level}\nvm.b=1\nvm.c=1\nvm.dirty_ratio=40\n[vm]\ntransparent_hugepage.defrag=never\n[cpu]\nboost=1";
    let own = "[main]\ninclude=own, -absent\n[sysctl]\ndrop=vm.c\nvm.b=${f:kb2s:${level}}\nvm.dirty_bytes=8192\n\
        [vm]\nreplace=true\ntransparent_hugepages=madvise\n[cpu]\nenabled=false";
    let sandbox = tree(&[
        ("usr/lib/tuned/own/tuned.conf", base),
        ("etc/tuned/own/tuned.conf", own),
        ("etc/tuned/site.conf", "level=3"),
    ]);
    let outcome = sandbox.kerntune(&["import", "tuned", "etc/tuned/own/"]);
    let sysctl = json!({"vm.a": 3, "vm.b": 6, "vm.dirty_bytes": 8192});
    assert_eq!(
        tunings(&outcome),
        json!([{"sysctl": sysctl}, {"when": THP_WHEN, "memory": {"thp": "madvise"}}])
    );
    outcome.stderr_has("`absent`").stderr_has("vm.dirty_bytes comes later");
    let given = sandbox.kerntune(&["import", "tuned", "etc/tuned/own/tuned.conf", "-e", "level=5"]);
    assert_eq!(tunings(&given)[0]["sysctl"]["vm.b"], 10);
}

#[test]
fn a_profile_overrides_the_one_that_it_includes() {
    let base = "[variables]\na=1\nb=2\n[vm]\ndirty_bytes=40%\n[bootloader]\ncmdline_base=psi=1 audit=0";
    let own = "[main]\ninclude=base\n[variables]\nprepend=true\nb=${a}0\n\
        [sysctl]\nvm.dirty_bytes=8192\nvm.b=${b}\n[bootloader]\ncmdline_own=psi=0";
    let sandbox = tree(&[("etc/tuned/base/tuned.conf", base), ("etc/tuned/own/tuned.conf", own)]);
    let outcome = sandbox.kerntune(&OWN);
    let expected =
        json!([{"cmdline": ["audit=0", "psi=0"]}, {"sysctl": {"vm.dirty_bytes": 8192, "vm.b": 10}}]);
    assert_eq!(tunings(&outcome), expected);
    outcome.stderr_has("vm.dirty_bytes comes later").stderr_has("psi=0 comes later");
}

#[test]
fn a_device_belongs_to_the_first_section_that_matches_it() {
    let outcome = import(
        "[rest]\ntype=disk\nelevator=bfq\n[fast]\ntype=disk\npriority=-1\ndevices=nvme*, sda\nelevator=none\n\
         [late]\ntype=disk\ndevices=sdb\nelevator=kyber\n",
    );
    assert_eq!(
        tunings(&outcome),
        json!([
            {"disk": [{"match": {"name": "*", "except": ["nvme*", "sda"]}, "scheduler": "bfq"}]},
            {"disk": [{"match": {"name": ["nvme*", "sda"]}, "scheduler": "none"}]},
        ])
    );
    outcome.stderr_has("[rest] takes all its devices");
}

#[test]
fn conditions_carry_over_only_where_they_are_exact() {
    let outcome = import(
        "[power]\ntype=sysctl\nuname_regex=ppc64\nvm.a=1\n[named]\ntype=sysctl\nuname_regex=^Linux db\nvm.b=1\n\
         [amd]\ntype=sysctl\ncpuinfo_regex=processor.*7\nvm.c=1\n[scheduler]\nsched_min_granularity_ns=9\n",
    );
    let found = tunings(&outcome);
    assert_eq!(found[0], json!({"when": r#"facts.arch in ["ppc64","ppc64le"]"#, "sysctl": {"vm.a": 1}}));
    assert_eq!(found[1]["sysctl"], json!({"kernel.sched_min_granularity_ns": 9}));
    assert_eq!(found[2]["sysfs"], json!({"/sys/kernel/debug/sched/min_granularity_ns": 9}));
    let eevdf = json!({"/sys/kernel/debug/sched/base_slice_ns": 9});
    assert_eq!(found[3], json!({"when": r#"facts.kernel is version("6.6", ">=")"#, "sysfs": eevdf}));
    outcome.stderr_has("own/tuned.conf:8:").stderr_has("own/tuned.conf:12:");
}

#[test]
fn the_hosts_own_files_and_command_line_still_win() {
    let profile =
        "[vm]\ntransparent_hugepages=never\ndirty_bytes=30%\n[sysctl]\nvm.swappiness=10\nvm.stat_interval=9";
    let sandbox = Sandbox::with(&[("etc/tuned/own/tuned.conf", profile)]);
    let text = sandbox.kerntune(&OWN).succeeds().stdout.clone();
    let names = ["thp", "vm.dirty_ratio", "vm.swappiness", "vm.stat_interval"];
    let planned = |host: &Value, more: &[&str]| {
        let rows = rows_on(host, &text, more);
        names.map(|name| has_row(&rows, name))
    };
    assert_eq!(planned(&json!({}), &[]), [true; 4]);
    let own_choices = json!({"files": {
        "/etc/sysctl.d/99-db.conf": "vm/swappiness = 1\nvm.dirty_bytes = 8192",
        "/proc/cmdline": "ro transparent_hugepage=madvise",
    }});
    assert_eq!(planned(&own_choices, &[]), [false, false, false, true]);
    assert_eq!(planned(&own_choices, &["-e", "{sysctls_left_to_the_host: []}"]), [false, true, true, true]);

    // Only a [sysctl] section applies sysctl.d again.
    sandbox.write("etc/tuned/own/tuned.conf", "[vm]\ndirty_bytes=8192");
    assert_eq!(tunings(&sandbox.kerntune(&OWN)), json!([{"sysctl": {"vm.dirty_bytes": 8192}}]));

    let with_parameter =
        "[vm]\ntransparent_hugepages=never\n[bootloader]\ncmdline=transparent_hugepage=madvise\n";
    assert_eq!(tunings(&import(with_parameter)), json!([{"cmdline": ["transparent_hugepage=madvise"]}]));
    let taken_back = import(&format!("{with_parameter}cmdline_b=-transparent_hugepage=madvise"));
    assert_eq!(tunings(&taken_back), json!([{"when": THP_WHEN, "memory": {"thp": "never"}}]));
}

#[test]
fn what_a_profile_asks_of_cpuinfo_is_asked_of_each_host() {
    let text = import(
        "[variables]\nlevel=${f:cpuinfo_check:GenuineIntel:1:AuthenticAMD:2:3}\n[sysctl]\nvm.swappiness=${level}\n\
         [vm]\ndirty_bytes=8192\n[epyc]\ntype=sysctl\ncpuinfo_regex=^model name\\s+:.*\\bEPYC\\b \\d{4}$\nvm.stat_interval=9",
    );
    assert_eq!(text.succeeds().stdout.matches("vm.dirty_bytes").count(), 1);
    for (vendor, model, level, is_epyc) in [
        ("GenuineIntel", "Xeon", "1", false),
        ("AuthenticAMD", "AMD EPYC 7763", "2", true),
        ("HygonGenuine", "NOTEPYC 7763", "3", false),
    ] {
        let cpuinfo = format!("vendor_id\t: {vendor}\nmodel name\t: {model}\nflags\t: fpu");
        let rows = rows_on(&json!({"outputs": {"cpuinfo text": cpuinfo}}), &text.stdout, &[]);
        assert_eq!(wanted(&rows, "vm.swappiness"), level);
        assert_eq!((has_row(&rows, "vm.stat_interval"), has_row(&rows, "vm.dirty_bytes")), (is_epyc, true));
    }
    let questions = String::from_iter((0..7).map(|at| format!("v{at}=${{f:cpuinfo_check:m{at}:a:b}}\n")));
    import(&format!("[variables]\n{questions}")).exits(1).stderr_has("limit of 6");
}

#[test]
fn an_include_that_needs_a_command_is_given_its_result() {
    let sandbox = tree(&[
        ("etc/tuned/own/tuned.conf", "[main]\ninclude=base${f:exec:cat:/etc/my role}"),
        ("etc/tuned/base/tuned.conf", "[sysctl]\nvm.a=1"),
        ("etc/tuned/base-db/tuned.conf", "[sysctl]\nvm.a=2"),
    ]);
    sandbox
        .kerntune(&OWN)
        .exits(1)
        .stderr_has("tuned.conf:2:")
        .stderr_has("-e 'f:exec:cat:/etc/my role=RESULT'");
    for (result, value) in [("f:exec:cat:/etc/my role=-db", 2), ("f:exec=", 1)] {
        let outcome = sandbox.kerntune(&[&OWN[..], &["-e", result]].concat());
        assert_eq!(tunings(&outcome), json!([{"sysctl": {"vm.a": value}}]));
    }
}

#[test]
fn the_plugins_for_power_write_files() {
    let outcome = import(
        "[scsi_host]\nalpm=min_power\n[usb]\ndevices=1-1\nautosuspend=true\n[audio]\ndevices=snd_hda_intel\ntimeout=10\n\
         [video]\npanel_power_savings=3\nradeon_powersave=auto\n[uncore]\nmax_freq_khz=2000000\nmin_freq_khz=50%",
    );
    let sound = "/sys/module/snd_hda_intel/parameters/power_save";
    assert_eq!(
        tunings(&outcome),
        json!([
            {"sysfs": {"/sys/class/scsi_host/host*/link_power_management_policy": "min_power"}},
            {"sysfs": {"/sys/bus/usb/devices/1-1/power/autosuspend": 1}},
            {"sysfs": {format!("{sound}_controller"): "Y", sound: 10}},
            {"sysfs": {"/sys/class/drm/card*-*/amdgpu/panel_power_savings": 3}},
            {"sysfs": {"/sys/devices/system/cpu/intel_uncore_frequency/*/max_freq_khz": 2_000_000}},
        ])
    );
    outcome.stdout_has("left out [video] radeon_powersave").stdout_has("left out [uncore] min_freq_khz");
}

#[test]
fn a_script_gives_only_the_known_calls_that_always_run() {
    let script = "#!/bin/sh\n. /usr/lib/tuned/functions\nstart() {\n  if [ -e /x ]; then\n    setup_kvm_mod_low_latency\n  fi\n\
        \x20 disable_ksm\n  echo 1 >/sys/y\n  return 0\n}\nstop() {\n  setup_kvm_mod_low_latency\n}\nprocess $@\n";
    let profile = "[script]\nscript=${i:PROFILE_DIR}/run.sh";
    let outcome =
        tree(&[("etc/tuned/own/tuned.conf", profile), ("etc/tuned/own/run.sh", script)]).kerntune(&OWN);
    assert_eq!(tunings(&outcome), json!([{"sysfs": {"/sys/kernel/mm/ksm/run": 0}}]));
    outcome.stdout_has("left out [script] lines 4, 5, 8 of the script");
}

#[test]
fn a_platform_profile_is_a_file_that_gets_the_first_choice() {
    let outcome = import("[acpi]\nplatform_profile=low-power|quiet");
    assert_eq!(tunings(&outcome), json!([{"sysfs": {"/sys/firmware/acpi/platform_profile": "low-power"}}]));
    outcome.stderr_has("takes no fall-backs");
}

#[test]
fn nothing_is_run_and_all_that_is_left_out_has_its_line() {
    let profile = "[variables]\nx=${f:exec:touch:ran}\n[script]\nscript=run.sh\n[sysctl]\nvm.a=${x}\nvm.b=${y}\nvm.c=1\n\
        [sysfs]\n/etc/passwd=x\n[mounts]\ndisable_barriers=1\n[bootloader]\ncmdline=nosmt isolcpus=${x}\n[net]\nring=big 1\n";
    let sandbox = tree(&[("etc/tuned/own/tuned.conf", profile)]);
    sandbox.write_executable("etc/tuned/own/run.sh", "#!/bin/sh\ntouch ran\n");
    let outcome = sandbox.kerntune(&OWN);
    assert_eq!(tunings(&outcome), json!([{"sysctl": {"vm.c": 1}}, {"cmdline": ["nosmt"]}]));
    for line in [4, 6, 7, 10, 12, 14, 16] {
        let place = format!("own/tuned.conf:{line}:");
        outcome.stderr_has(&place).stdout_has(&format!("# {place}"));
    }
    assert!(!sandbox.path("ran").exists() && !sandbox.path("etc/tuned/own/ran").exists());
}

#[test]
fn what_cannot_be_read_is_refused_and_limits_hold() {
    import("[main]\ninclude=absent\n").exits(1).stderr_has("no profile `absent`").stderr_has("tuned.conf:2:");
    import("[main]\ninclude=own\n").exits(1).stderr_has("no profile `own`");
    import("[sysctl]\nvm.a 1\n").exits(1).stderr_has("tuned.conf:2:");
    import("").succeeds().stderr_has("the playbook is empty");
    import("vm.a=1\n").exits(1).stderr_has("tuned.conf:1:");
    import(&"\n".repeat(10_001)).exits(1).stderr_has("limit of 10000 lines");
    let bomb: String = (1..40).map(|n| format!("v{n}=${{v{0}}}${{v{0}}}\n", n - 1)).collect();
    import(&format!("[variables]\nv0=x\n{bomb}[sysctl]\nvm.a=${{v39}}\n"))
        .succeeds()
        .stderr_has("limit of 64 KiB");
    let sandbox = Sandbox::new();
    for level in 0..20 {
        sandbox.write(&format!("p{level}/tuned.conf"), format!("[main]\ninclude=p{}\n", level + 1));
    }
    sandbox.kerntune(&["import", "tuned", "p0"]).exits(1).stderr_has("limit of 16");
    sandbox.kerntune(&["import", "tuned", "."]).exits(1).stderr_has("there is no ./tuned.conf");
}

#[track_caller]
fn wanted<'r>(rows: &'r [Value], name: &str) -> &'r Value {
    &rows.iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no row for {name}"))["wanted"][0]
}

#[test]
fn text_that_looks_like_a_template_stays_text() {
    let outcome = import(
        "[{{ a }}]\ntype=sysctl\nkernel.core_pattern={{ 6*7 }}{%p\n[b]\ntype=sysctl\n\
        kernel.domainname={{ 6*7 }}${f:cpulist_invert:1-7}\n[c]\ntype=sysctl\ncpuinfo_regex=\\{{2}|\"\nvm.a=1",
    );
    let rows = rows_on(&isolation::eight_cpus(), &outcome.succeeds().stdout, &[]);
    assert_eq!(wanted(&rows, "kernel.core_pattern"), "{{ 6*7 }}{%p");
    assert_eq!(wanted(&rows, "kernel.domainname"), "{{ 6*7 }}0");
    assert!(!has_row(&rows, "vm.a"));
}

#[test]
#[ignore = "needs Debian's tuned package, unpacked: tests/run"]
fn every_profile_of_debians_package_imports_validates_and_plans() {
    let profiles = tuned_package().join("usr/lib/tuned");
    let sandbox = Sandbox::new();
    let import = |name: &str, more: &[&str]| {
        sandbox.kerntune(&[&["import", "tuned", profiles.join(name).to_str().unwrap()], more].concat())
    };
    let mut plans = std::collections::BTreeMap::new();
    for entry in profiles.read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if profiles.join(&name).join("tuned.conf").exists() {
            let file = format!("{name}.yaml");
            sandbox.write(&file, &import(&name, &[]).succeeds().stdout);
            assert_eq!(sandbox.kerntune(&["validate", &file]).succeeds().stderr, "", "{name}");
            let rows = rows_on(&isolation::eight_cpus(), &sandbox.read(&file), &[]);
            let is_blocked = |row: &&Value| row["state"] == "blocked" && row["reason_code"] != "unreadable";
            assert_eq!(rows.iter().find(is_blocked), None, "{name}");
            plans.insert(name, rows);
        }
    }
    assert!(plans.len() >= 36, "{:?}", plans.keys());
    for (profile, name, value) in [
        ("throughput-performance", "read_ahead_kb", ">= 4096"),
        ("throughput-performance", "net.core.somaxconn", ">= 2048"),
        ("virtual-guest", "vm.swappiness", "30"),
        ("network-latency", "thp", "never"),
        ("network-latency", "skew_tick", "1"),
        ("network-throughput", "net.ipv4.tcp_rmem", "4096 87380 16777216"),
        ("balanced", "governor", "conservative or powersave"),
        ("postgresql", "vm.dirty_bytes", "536870912"),
        ("postgresql", "/sys/kernel/debug/sched/migration_cost_ns", "50000000"),
        ("openshift-node", "vm.swappiness", "30"),
    ] {
        assert_eq!(wanted(&plans[profile], name), value, "{profile} {name}");
    }
    assert!(plans["postgresql"].iter().all(|row| row["name"] != "vm.dirty_ratio"));
    assert_eq!(tunings(&import("latency-performance", &[]))[0]["idle"], json!({"max_latency_us": 3}));

    import("intel-sst", &[]).stderr_has("left out [bootloader] -intel_pstate=disable");
}
