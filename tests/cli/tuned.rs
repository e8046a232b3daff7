//! Plans for a host that runs one of TuneD's own profiles. The rules of its loader are checked in tests/plans.

use serde_json::{Value, json};

use crate::support::overlay::{example_state, overlaid, snapshot_text};
use crate::support::{Sandbox, tuned_files};

/// A guest with four CPUs to steer to, a cpufreq driver, and TuneD's profiles.
struct TunedHost(Value);

impl TunedHost {
    fn new() -> Self {
        let profiles: Value = tuned_files().into_iter().collect();
        let hardware = json!({
            "remove": {"outputs": ["irqbalance"]},
            "files": {
                "/sys/devices/system/cpu/{online,present}": "0-3",
                "/sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_governor": "userspace",
                "/sys/devices/system/cpu/cpu{0,1}/cpufreq/scaling_available_governors": "userspace powersave performance",
                "/sys/devices/system/cpu/cpu{0,1}/power/energy_perf_bias": "6",
                "/sys/devices/system/cpu/intel_pstate/min_perf_pct": "20",
            },
            "outputs": {"steering irqs enp0s6": "0-3\n0-3"},
        });
        Self(overlaid(&overlaid(&example_state("web1").unwrap(), &hardware), &json!({"files": profiles})))
    }

    fn with(&self, path: &str, text: &str) -> Self {
        Self(overlaid(&self.0, &json!({"files": {path: text}})))
    }

    fn running(&self, profile: &str) -> Self {
        self.with("/etc/tuned/active_profile", profile)
    }

    /// The plan's row for a tuning with one setting.
    #[track_caller]
    fn row(&self, sections: &str) -> Value {
        let sandbox = Sandbox::with(&[
            ("hosts/host.json", &snapshot_text("host", &self.0)),
            ("site.yaml", &format!("name: site\ntunings: [{{name: Test, {sections}}}]")),
        ]);
        let plan =
            sandbox.kerntune(&["plan", "site.yaml", "--snapshots", "hosts", "--format", "json"]).json();
        plan["hosts"][0]["settings"][0].clone()
    }

    #[track_caller]
    fn blocks(&self, sections: &str, reason: &str) {
        let row = self.row(sections);
        assert!(row["state"] == "blocked" && row["reason"].as_str().unwrap().contains(reason), "{row:#}");
    }

    #[track_caller]
    fn is_quiet_about(&self, sections: &str) {
        let row = self.row(sections);
        assert!(row["state"] == "to_change" && !row["notes"].to_string().contains("TuneD"), "{row:#}");
    }
}

#[test]
#[ignore = "needs Debian's tuned package, unpacked: tests/run"]
fn bounds_fall_backs_and_includes_are_worked_out() {
    let host = TunedHost::new();
    let guest = host.running("virtual-guest");
    guest.blocks("disk: [{match: {name: vda}, read_ahead_kb: 256}]", "virtual-guest sets 4096");
    guest.is_quiet_about("disk: [{match: {name: vda}, read_ahead_kb: 8192}]");
    host.running("balanced").blocks("cpu: {governor: performance}", "balanced sets powersave");
    host.running("openshift-node").blocks("cpu: {governor: powersave}", "openshift-node sets performance");
    let fast = host.running("throughput-performance");
    fast.blocks("sysfs: {/sys/devices/system/cpu/intel_pstate/min_perf_pct: 30}", "sets 100");
    fast.blocks("sysfs: {/sys/devices/system/cpu/cpu*/power/energy_perf_bias: 8}", "sets 0");
}

#[test]
#[ignore = "needs Debian's tuned package, unpacked: tests/run"]
fn interrupts_stay_off_the_cpus_that_are_isolated() {
    let steering = "ethtool: [{match: {name: enp0s6}, steering: {irqs: '1'}}]";
    let host = TunedHost::new().running("cpu-partitioning");
    let variables = "/etc/tuned/cpu-partitioning-variables.conf";
    host.with(variables, "isolated_cores=1,3").blocks(steering, "from CPUs 1 to 0,2");
    host.with(variables, "isolated_cores=2-3").is_quiet_about(steering);
}

#[test]
#[ignore = "needs Debian's tuned package, unpacked: tests/run"]
fn sysctl_d_is_applied_again() {
    let pool = "memory: {hugepages: {size: 2MiB, count: 100}}";
    let host = TunedHost::new().with("/etc/sysctl.d/10-db.conf", "vm.nr_hugepages = 10");
    host.running("virtual-guest").blocks(pool, "10-db.conf (which TuneD applies) sets 10");
    host.running("balanced").is_quiet_about(pool);
    host.running("virtual-guest").is_quiet_about("sysctl: {vm.swappiness: 5}");
}

#[test]
#[ignore = "needs Debian's tuned package, unpacked: tests/run"]
fn only_the_sections_that_apply_count() {
    let thp = "memory: {thp: madvise}";
    let host = TunedHost::new().running("throughput-performance");
    host.is_quiet_about(thp);
    host.with("/etc/tuned/post_loaded_profile", "network-latency").blocks(thp, "sets never");
    let child = |vm: &str| {
        let profile = format!("[main]\ninclude=network-latency\n[vm]\n{vm}");
        host.running("site").with("/etc/tuned/site/tuned.conf", &profile)
    };
    child("").blocks(thp, "site sets never");
    child("enabled=false").is_quiet_about(thp);
    child("drop=transparent_hugepages").is_quiet_about(thp);
}
