//! `import tuned`, and the starter playbooks.

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, checkout, tuned_package};

/// The sections of each tuning, with its `when`.
#[track_caller]
fn tunings(outcome: &Outcome) -> Value {
    let playbook: Value = serde_yaml::from_str(&outcome.succeeds().stdout).unwrap();
    let mut tunings = playbook["tunings"].clone();
    for tuning in tunings.as_array_mut().unwrap() {
        assert_eq!(tuning["optional"], true);
        tuning
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["name", "optional", "override"].contains(&key.as_str()));
    }
    tunings
}

fn import(profile: &str) -> Outcome {
    Sandbox::with(&[("own/tuned.conf", profile)]).kerntune(&["import", "tuned", "own"])
}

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
            {"memory": {"thp": "never"}},
            {"sysctl": sysctl},
            {"sysfs": {"/sys/kernel/mm/ksm/run": "010"}},
            {"ethtool": [net], "link": [{"match": {"name": "ens*"}, "mtu": 9000, "txqueuelen": 10000}]},
            {"disk": [{"match": {"name": "*"}, "read_ahead_kb": {"at_least": 4096}}]},
            {"modules": {"nvme": {"poll_queues": 2}}},
            {"cmdline": ["nosmt", "skew_tick=1"]},
        ])
    );
    outcome.stderr_has("its fall-back, 7").stderr_has("does not load or reload");
}

#[test]
fn includes_merge_as_in_tuned_and_a_cycle_ends() {
    let base = "[main]\ninclude=own\n[variables]\ninclude=/etc/tuned/site.conf\n\
        [sysctl]\nvm.a=${level}\nvm.b=1\nvm.c=1\nvm.dirty_ratio=40\n[vm]\ntransparent_hugepage.defrag=never\n[cpu]\nboost=1";
    let own = "[main]\ninclude=own, -absent\n[sysctl]\ndrop=vm.c\nvm.b=${f:kb2s:${level}}\nvm.dirty_bytes=8192\n\
        [vm]\nreplace=true\ntransparent_hugepages=madvise\n[cpu]\nenabled=false";
    let sandbox = Sandbox::with(&[
        ("usr/lib/tuned/own/tuned.conf", base),
        ("etc/tuned/own/tuned.conf", own),
        ("etc/tuned/site.conf", "level=3"),
    ]);
    let outcome = sandbox.kerntune(&["import", "tuned", "etc/tuned/own/"]);
    let sysctl = json!({"vm.a": 3, "vm.b": 6, "vm.dirty_bytes": 8192});
    assert_eq!(tunings(&outcome), json!([{"sysctl": sysctl}, {"memory": {"thp": "madvise"}}]));
    outcome.stderr_has("`absent`").stderr_has("vm.dirty_bytes comes later");
    let given = sandbox.kerntune(&["import", "tuned", "etc/tuned/own/tuned.conf", "-e", "level=5"]);
    assert_eq!(tunings(&given)[0]["sysctl"]["vm.b"], 10);
}

#[test]
fn a_profile_overrides_the_one_that_it_includes() {
    let base = "[variables]\na=1\nb=2\n[vm]\ndirty_bytes=40%\n[bootloader]\ncmdline_base=psi=1 audit=0";
    let own = "[main]\ninclude=base\n[variables]\nprepend=true\nb=${a}0\n\
        [sysctl]\nvm.dirty_bytes=8192\nvm.b=${b}\n[bootloader]\ncmdline_own=psi=0";
    let sandbox = Sandbox::with(&[("base/tuned.conf", base), ("own/tuned.conf", own)]);
    let outcome = sandbox.kerntune(&["import", "tuned", "own"]);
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
         [amd]\ntype=sysctl\ncpuinfo_regex=AMD\nvm.c=1\n[scheduler]\nsched_min_granularity_ns=9\n",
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
fn what_would_win_over_tuned_and_loses_to_the_playbook_is_named() {
    import("[sysctl]\nvm.swappiness=10").stderr_has("TuneD lets /etc/sysctl.d and /etc/sysctl.conf win");
    // Only a [sysctl] section applies sysctl.d again.
    assert_eq!(import("[vm]\ndirty_bytes=8192").succeeds().stderr, "");

    let thp = "[vm]\ntransparent_hugepages=never\n";
    import(thp).stderr_has("TuneD skips it on a host that boots with `transparent_hugepage=`");
    let with_parameter = format!("{thp}[bootloader]\ncmdline=transparent_hugepage=madvise\n");
    assert_eq!(tunings(&import(&with_parameter)), json!([{"cmdline": ["transparent_hugepage=madvise"]}]));
    let taken_back = import(&format!("{with_parameter}cmdline_b=-transparent_hugepage=madvise"));
    assert_eq!(tunings(&taken_back), json!([{"memory": {"thp": "never"}}]));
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
        [sysfs]\n/etc/passwd=x\n[audio]\ntimeout=1\n[bootloader]\ncmdline=nosmt isolcpus=${x}\n[net]\nring=big 1\n";
    let sandbox = Sandbox::with(&[("own/tuned.conf", profile)]);
    sandbox.write_executable("own/run.sh", "#!/bin/sh\ntouch ran\n");
    let outcome = sandbox.kerntune(&["import", "tuned", "own"]);
    assert_eq!(tunings(&outcome), json!([{"sysctl": {"vm.c": 1}}, {"cmdline": ["nosmt"]}]));
    for line in [4, 6, 7, 10, 12, 14, 16] {
        outcome.stderr_has(&format!("own/tuned.conf:{line}:"));
    }
    assert!(!sandbox.path("ran").exists() && !sandbox.path("own/ran").exists());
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

/// Every row of the plan for the example site's hosts, none of which may be blocked.
#[track_caller]
fn plan(sandbox: &Sandbox, playbook: &str, more: &[&str]) -> Vec<Value> {
    let snapshots = checkout("examples/site/snapshots");
    let arguments =
        [&["plan", playbook, "--format", "json", "--snapshots", snapshots.to_str().unwrap()], more];
    let plan = sandbox.kerntune(&arguments.concat()).succeeds().json();
    plan["hosts"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|host| host["settings"].as_array().unwrap().clone())
        .collect()
}

#[track_caller]
fn wanted<'r>(rows: &'r [Value], name: &str) -> &'r Value {
    &rows.iter().find(|row| row["name"] == name).unwrap_or_else(|| panic!("no row for {name}"))["wanted"][0]
}

#[test]
fn text_that_looks_like_a_template_stays_text() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "own.yaml",
        &import("[{{ a }}]\ntype=sysctl\nkernel.core_pattern={{ 6*7 }}{%p\n").succeeds().stdout,
    );
    assert_eq!(wanted(&plan(&sandbox, "own.yaml", &[]), "kernel.core_pattern"), "{{ 6*7 }}{%p");
}

#[test]
fn starters_plan_with_their_variables_and_stay_out_of_an_audit() {
    let sandbox = Sandbox::new();
    for (starter, variable, name, value) in [
        ("low-latency", "busy_poll_us=100", "net.core.busy_poll", "100"),
        ("throughput-100g", "socket_buffer_bytes=9000000", "net.ipv4.tcp_rmem", ">= 4096 4096 9000000"),
        ("database", "huge_pages=4", "2MiB pages", ">= 4"),
        ("kvm-host", "halt_poll_ns=1", "thp", "always"),
    ] {
        let only = ["-l", "web1.example", "-e", variable];
        assert_eq!(wanted(&plan(&sandbox, &format!("builtin:{starter}"), &only), name), value);
    }
    plan(&sandbox, "builtin:kvm-guest", &["-e", "dedicated_cpus=true"]);
    let snapshots = checkout("examples/site/snapshots");
    sandbox.kerntune(&["audit", "--snapshots", snapshots.to_str().unwrap()]).never_says("builtin:database");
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
            plans.insert(name, plan(&sandbox, &file, &["-l", "web1.example"]));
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
    import("realtime", &[]).stderr_has("give `-e isolated_cores=VALUE`").stderr_has("runs no script");
    let realtime = tunings(&import("realtime", &["-e", "isolated_cores=2-3"]));
    let line = realtime.as_array().unwrap().iter().find_map(|tuning| tuning.get("cmdline")).unwrap();
    let tokens = [
        "skew_tick=1",
        "isolcpus=managed_irq,domain,2-3",
        "intel_pstate=disable",
        "nosoftlockup",
        "tsc=reliable",
    ];
    assert_eq!(*line, json!(tokens));
}
