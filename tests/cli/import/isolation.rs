//! Profiles that isolate CPUs.

use serde_json::{Value, json};

use super::{THP_WHEN, import, playbook, rows_on, tunings, wanted};
use crate::support::{Outcome, Sandbox, tuned_package};

/// Two sockets of two cores with SMT, on the example's x86 guest.
pub fn eight_cpus() -> Value {
    let cpu = "/sys/devices/system/cpu";
    let mut files = json!({
        format!("{cpu}/{{online,present,possible}}"): "0-7",
        "/sys/devices/system/node/node0/cpulist": "0-7",
    });
    for core in 0..4 {
        let topology = format!("{cpu}/cpu{{{core},{}}}/topology", core + 4);
        files[format!("{topology}/thread_siblings_list")] = format!("{core},{}", core + 4).into();
        files[format!("{topology}/physical_package_id")] = (core / 2).to_string().into();
    }
    let read = [
        format!("{cpu}/cpu*/topology/{{thread_siblings_list,physical_package_id}}"),
        "/sys/devices/system/node/node*/cpulist".into(),
    ];
    json!({"files": files, "read": read})
}

#[track_caller]
fn section(outcome: &Outcome, name: &str) -> Value {
    tunings(outcome)
        .as_array()
        .unwrap()
        .iter()
        .find_map(|tuning| tuning.get(name))
        .cloned()
        .unwrap_or_default()
}

#[test]
fn cpus_that_depend_on_the_host_are_worked_out_on_it() {
    let outcome = import(
        "[variables]\nisolated_cores=${f:calc_isolated_cores:1}\nrest=${f:cpulist_invert:${isolated_cores}}\n\
         [bootloader]\ncmdline=a.rest=${rest} a.others=${f:cpulist_invert:1-6,^3} a.online=${f:cpulist_online:6-9}\n\
         \x20 a.mask=${f:cpulist2hex:${isolated_cores}} a.count=${f:check_net_queue_count:${queues}}",
    );
    let rows = rows_on(&eight_cpus(), &outcome.succeeds().stdout, &[]);
    for (name, value) in [
        ("a.rest", "0,2,4,6"),
        ("a.others", "0,3,7"),
        ("a.online", "6-7"),
        ("a.mask", "000000aa"),
        ("a.count", "4"),
    ] {
        assert_eq!(wanted(&rows, name), value);
    }
}

#[test]
fn lines_that_disagree_with_the_isolation_are_named() {
    let outcome = import(
        "[scheduler]\nisolated_cores=2-7\n[systemd]\ncpu_affinity=0\n[irqbalance]\nbanned_cpus=2,3,4-7\n\
         [bootloader]\ncmdline=nohz_full=2-7 rcu_nocbs=1-7 isolcpus=nohz,domain,4-7 quiet",
    );
    let isolation = json!({"cpus": "2-7", "no_load_balancing": "4-7"});
    assert_eq!(tunings(&outcome), json!([{"isolation": isolation}, {"cmdline": ["quiet"]}]));
    outcome.stdout_has("left out [systemd]").stdout_has("left out [bootloader] rcu_nocbs=1-7");
    outcome.never_says("left out [irqbalance]").never_says("left out [bootloader] nohz_full");
}

#[test]
fn tuned_is_not_taken_over_where_that_would_end_an_isolation() {
    for cpus in ["${unset}", "0-1"] {
        let outcome = import(&format!("[scheduler]\nisolated_cores={cpus}\n[sysctl]\nvm.a=1"));
        assert_eq!(playbook(&outcome).get("take_over"), None);
        outcome.stdout_has("left out [scheduler] isolated_cores").stdout_has("left out `take_over: [tuned]`");
    }
}

#[test]
#[ignore = "needs Debian's tuned package, unpacked: tests/run"]
fn debians_profiles_keep_their_isolation() {
    let import = |name: &str, given: &[&str]| {
        let profile = tuned_package().join("usr/lib/tuned").join(name);
        let given = given.iter().flat_map(|assignment| ["-e", assignment]);
        Sandbox::new().kerntune(&Vec::from_iter(
            ["import", "tuned", profile.to_str().unwrap()].into_iter().chain(given),
        ))
    };
    let partitioning = import("cpu-partitioning", &["isolated_cores=1"]);
    assert_eq!(playbook(&partitioning)["take_over"], json!(["tuned"]));
    assert_eq!(section(&partitioning, "isolation"), json!({"cpus": 1}));
    assert_eq!(
        section(&partitioning, "cmdline"),
        json!(["skew_tick=1", "intel_pstate=disable", "nosoftlockup"])
    );
    assert_eq!(section(&partitioning, "modules")["kvm_intel"], json!({"ple_gap": 0}));
    assert!(
        tunings(&partitioning)
            .as_array()
            .unwrap()
            .contains(&json!({"when": THP_WHEN, "memory": {"thp": "never"}}))
    );
    let left_out = partitioning.stderr.lines().filter_map(|line| line.strip_prefix("warning: left out "));
    assert_eq!(
        Vec::from_iter(left_out.filter_map(|line| line.split([':', '=']).next())),
        ["[scheduler] ps_blacklist", "[bootloader] initrd_add_dir", "[bootloader] tuned.non_isolcpus"]
    );

    let unbalanced = import("cpu-partitioning", &["isolated_cores=2-7", "no_balance_cores=5,6"]);
    assert_eq!(section(&unbalanced, "isolation"), json!({"cpus": "2-7", "no_load_balancing": "5-6"}));
    for name in ["realtime", "realtime-virtual-guest", "realtime-virtual-host"] {
        let realtime = import(name, &["isolated_cores=2-3"]);
        assert_eq!(section(&realtime, "isolation"), json!({"cpus": "2-3", "no_load_balancing": true}));
        let line = json!(["skew_tick=1", "intel_pstate=disable", "nosoftlockup", "tsc=reliable"]);
        assert_eq!(section(&realtime, "cmdline"), line);
    }
    let by_default = rows_on(&eight_cpus(), &import("cpu-partitioning", &[]).succeeds().stdout, &[]);
    assert_eq!(wanted(&by_default, "nohz_full"), "1,3,5,7");
}
