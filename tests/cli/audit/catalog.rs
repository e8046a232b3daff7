//! The built-in entries: what each finds, what it leaves alone, and that its fix plans.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::hosts::{cases, expected, flagged, layered, near_miss, stock, with_fault};
use super::{audit, entries, evidence, report, site};
use crate::support::checkout;
use crate::support::overlay::overlaid;

fn x86(layers: &str) -> Value {
    layered("x86_64", layers.split(' '))
}

fn with_files(state: &Value, files: Value) -> Value {
    overlaid(state, &json!({ "files": files }))
}

fn found(report: &Value, host: &str) -> BTreeSet<String> {
    entries(report, "findings", host).into_iter().map(Into::into).collect()
}

fn set(names: &str) -> BTreeSet<String> {
    names.split_whitespace().map(Into::into).collect()
}

#[test]
fn every_entry_flags_its_case_and_not_its_near_miss() {
    let names = cases();
    let mut hosts = vec![];
    for name in &names {
        let flagged = flagged(name);
        hosts.extend([(format!("near-{name}"), near_miss(name, &flagged)), (name.clone(), flagged)]);
    }
    let report = report(&site(&hosts), &[]);
    let mut faults = vec![];
    for name in &names {
        let (own, near) = (found(&report, name), found(&report, &format!("near-{name}")));
        if own != expected(name) || !near.is_empty() {
            faults.push(format!("{name}: its case has {own:?}, and its near miss {near:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(report["unchecked"], json!([]));
    for finding in report["findings"].as_array().unwrap() {
        assert!(["effect", "why", "tradeoff"].iter().all(|key| finding[key].is_string()), "{finding}");
        assert_eq!(finding["groups"][0]["obstacles"], json!([]), "{finding}");
    }

    let all = super::report(&site(&[("any", stock("x86_64"))]), &["-v"]);
    assert_eq!(
        BTreeSet::from_iter(entries(&all, "passed", "any")),
        names.iter().map(String::as_str).collect()
    );
}

#[test]
fn every_entry_has_its_harm_rated_and_is_in_the_manual() {
    let manual = fs::read_to_string(checkout("docs/concepts/catalog.md")).unwrap();
    for name in cases() {
        let read = |folder| fs::read_to_string(checkout(&format!("playbooks/{folder}{name}.yaml")));
        let text = read("catalog/").or_else(|_| read("")).unwrap();
        assert_eq!(text.matches("    harm: ").count(), text.matches("  - name: ").count(), "{name}");
        let harm = text.split("harm: ").nth(1).unwrap().lines().next().unwrap();
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{name}` |")));
        assert!(row.is_some_and(|row| row.contains(&format!("| {harm} |"))), "{name}: {row:?}");
    }
}

#[test]
fn most_entries_fire_on_x86_under_a_common_distribution() {
    let is_common = |name: &&String| {
        let host = flagged(name);
        let file = |path: &str| host["files"][path].as_str().unwrap().trim().to_owned();
        let (system, release) = (file("/etc/os-release"), file("/proc/sys/kernel/osrelease"));
        let runs = |id: &str, mark: &str| system.lines().any(|line| line == id) && release.contains(mark);
        file("/proc/sys/kernel/arch") == "x86_64"
            && (runs("ID=rhel", ".el9") || runs("ID=ubuntu", "-generic") || runs("ID=debian", "-amd64"))
    };
    let names = cases();
    assert!(names.len() >= 45 && names.iter().filter(is_common).count() >= 30);
}

#[test]
fn every_fix_plans_on_its_case_alone_and_with_all_the_others() {
    let names = cases();
    let sandbox = site(&Vec::from_iter(names.iter().map(|name| (name, flagged(name)))));
    let report = report(&sandbox, &[]);
    let fixes = report["findings"].as_array().unwrap().iter().filter(|finding| finding["has_fix"] == true);
    let fixes = Vec::from_iter(fixes.map(|finding| finding["entry"].as_str().unwrap()));
    for name in &fixes {
        sandbox
            .write(&format!("{name}.yaml"), format!("name: {name}\nhosts: {name}\ninclude: builtin:{name}"));
    }
    let includes = |form: &dyn Fn(&str) -> String| json!(Vec::from_iter(fixes.iter().map(|name| form(name))));
    sandbox.write("own.yaml", format!("name: own\ninclude: {}", includes(&|name| format!("{name}.yaml"))));
    sandbox.write("all.yaml", format!("name: all\ninclude: {}", includes(&|name| format!("builtin:{name}"))));

    let (mut faults, mut planned) = (vec![], 0);
    for playbook in ["own.yaml", "all.yaml"] {
        let plan = sandbox.kerntune(&["plan", playbook, "--snapshots", "hosts", "--format", "json"]).json();
        for host in plan["hosts"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| fixes.contains(&it["name"].as_str().unwrap()))
        {
            let (name, rows) = (&host["name"], host["settings"].as_array().unwrap());
            let blocked = Vec::from_iter(rows.iter().filter(|row| row["state"] == "blocked"));
            if !blocked.is_empty() || host["status"] == "blocked" {
                faults.push(format!("{playbook} is blocked on {name}: {}", json!(blocked)));
            } else if !rows.iter().any(|row| row["impact"].is_string()) {
                faults.push(format!("{playbook} changes nothing on {name}"));
            }
            planned += 1;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(planned, 2 * fixes.len());
}

#[test]
fn stock_servers_and_guests_have_no_finding() {
    let layers = ["server", "server epyc", "vm"]
        .map(|machine| ["", " rhel9", " ubuntu24"].map(|os| format!("{machine}{os}")));
    let mut hosts =
        Vec::from_iter(layers.as_flattened().iter().map(|layers| (layers.replace(' ', "-"), x86(layers))));
    hosts
        .push(("sapphire-ubuntu24".into(), with_fault(&x86("server ubuntu24"), "intel-sapphire-rapids-epp")));
    hosts.push(("sapphire-rhel9".into(), with_fault(&x86("server rhel9"), "intel-sapphire-rapids-epp")));
    audit(&site(&hosts), &["--detailed-exitcode"]).succeeds().stdout_has("No findings. 11 hosts");
}

#[test]
fn a_mistuned_server_has_a_finding_for_each_fault_and_the_worst_come_first() {
    let host = with_fault(&x86("server rhel9 mistuned"), "nic-single-channel");
    let report = report(&site(&[("bad", host)]), &[]);
    let faults = "x86-lazy-iommu clocksource-slow debug-slab init-on-free cpu-powersave-governor cpu-boost-off \
                  nic-single-channel nic-receive-offload nic-segmentation-offload nic-receive-checksum nvme-scheduler \
                  tcp-window-scaling tcp-selective-ack";
    assert_eq!(found(&report, "bad"), set(faults));
    let mut harms = Vec::from_iter(report["findings"].as_array().unwrap().iter().map(|it| &it["harm"]));
    harms.dedup();
    assert_eq!(harms, ["high", "medium", "low"]);
}

#[test]
fn a_kernel_that_hides_its_fixes_is_neither_flagged_nor_called_plainly_clean() {
    let sapphire = with_fault(&x86("server rhel9"), "intel-sapphire-rapids-epp");
    let tuned =
        json!({"/sys/devices/system/cpu/cpu{0,1}/cpufreq/energy_performance_preference": "performance"});
    let sandbox = site(&[
        ("epyc", x86("server epyc rhel9")),
        ("ice-lake", x86("server rhel9")),
        ("sapphire-tuned", with_files(&sapphire, tuned)),
        ("sapphire", sapphire),
    ]);
    let report = report(&sandbox, &[]);
    for (host, expected) in [
        ("epyc", "amd-zen-idle-wait"),
        ("ice-lake", ""),
        ("sapphire", "intel-sapphire-rapids-epp"),
        ("sapphire-tuned", ""),
    ] {
        assert_eq!(entries(&report, "cannot_tell", host).join(" "), expected, "{host}");
    }
    for format in ["text", "markdown", "html"] {
        audit(&sandbox, &["--detailed-exitcode", "--format", format])
            .succeeds()
            .stdout_has("4 hosts: 2 clean as far as can be told, 2 clean")
            .stdout_has("does not show whether its distribution has backported");
    }
}

#[test]
fn an_older_snapshot_of_ubuntu_leaves_its_stable_level_unchecked() {
    let old =
        overlaid(&flagged("tcp-receive-window"), &json!({"remove": {"files": ["/proc/version_signature"]}}));
    let report = report(&site(&[("old", old)]), &[]);
    assert_eq!(entries(&report, "unchecked", "old"), ["tcp-receive-window"]);
}

#[test]
fn a_loss_is_found_however_it_was_turned_on() {
    let built = |state: &Value, option: &str| {
        let config = state["outputs"]["kconfig"]["text"].as_str().unwrap();
        overlaid(state, &json!({"outputs": {"kconfig": format!("{config}CONFIG_{option}=y")}}))
    };
    let booted = |state: &Value, parameter: &str| {
        with_files(state, json!({"/proc/cmdline": format!("root=/dev/vda1 {parameter}")}))
    };
    let server = x86("server");
    let lazy_arm = overlaid(
        &flagged("arm64-lazy-iommu"),
        &json!({"outputs": {"kconfig": "CONFIG_IOMMU_API=y\nCONFIG_ARM64_LSE_ATOMICS=y\nCONFIG_IOMMU_DEFAULT_DMA_LAZY=y"}}),
    );
    let old_z = with_files(&stock("s390x"), json!({"/proc/sys/kernel/osrelease": "5.15.160"}));
    let old_z = overlaid(&old_z, &json!({"outputs": {"kconfig": "CONFIG_IOMMU_API=y"}}));
    let no_groups = json!({"remove": {"paths": ["/sys/kernel/iommu_groups"]}});
    let clock = |current: &str, offered: &str| {
        let file = |name| format!("/sys/devices/system/clocksource/clocksource0/{name}_clocksource");
        with_files(&x86("vm"), json!({file("current"): current, file("available"): offered}))
    };
    let shaped = |bytes_a_second: u64| {
        let rate = json!({"\"rate\":125000,": format!("\"rate\":{bytes_a_second},")});
        overlaid(&flagged("nic-shaper"), &json!({"replace": {"qdisc trees": rate}}))
    };
    let tbf_built_in = overlaid(
        &built(&flagged("nic-shaper"), "NET_SCH_TBF"),
        &json!({"replace": {"kconfig": {"CONFIG_NET_SCH_TBF=m": ""}}, "remove": {"paths": ["/sys/module/sch_tbf"]}}),
    );
    let poisonable = x86("server rhel9");
    let hosts = [
        (shaped(12_499_875), "nic-shaper"),
        (shaped(12_499_999), "nic-shaper"),
        (shaped(12_500_000), ""),
        (shaped(12_500_001), ""),
        (shaped(117_187_500), ""),
        (tbf_built_in, "nic-shaper"),
        (booted(&server, "swiotlb=65536,force"), "swiotlb-forced"),
        (booted(&server, "swiotlb=65536,noforce"), ""),
        (booted(&poisonable, "page_poison=Y"), "debug-page-poison"),
        (booted(&poisonable, "page_poison=on"), "debug-page-poison"),
        (booted(&poisonable, "page_poison=off"), ""),
        (booted(&server, "workqueue.power_efficient"), "workqueue-power-efficient"),
        (booted(&server, "workqueue.power_efficient=N"), ""),
        (clock("acpi_pm", "hyperv_clocksource_tsc_page acpi_pm"), "clocksource-slow"),
        (clock("jiffies", "tsc jiffies"), "clocksource-slow"),
        (clock("hyperv_clocksource_tsc_page", "hyperv_clocksource_tsc_page tsc acpi_pm"), ""),
        (booted(&server, "slub_debug=F,dentry"), ""),
        (booted(&server, "slub_debug=,dentry"), ""),
        (booted(&server, "slub_debug=FZ;-,zs_handle"), "debug-slab"),
        (
            with_files(&server, json!({"/sys/block/nvme0n1/queue/scheduler": "none [kyber]"})),
            "nvme-scheduler",
        ),
        (built(&server, "PROVE_LOCKING"), "debug-kernel"),
        (built(&server, "SLUB_DEBUG_ON"), "debug-slab"),
        (booted(&server, "slab_debug"), "debug-slab"),
        (
            built(&built(&server, "DEBUG_PAGEALLOC"), "DEBUG_PAGEALLOC_ENABLE_DEFAULT"),
            "debug-page-allocation",
        ),
        (
            booted(&built(&built(&server, "DEBUG_KMEMLEAK"), "DEBUG_KMEMLEAK_DEFAULT_OFF"), "kmemleak=on"),
            "debug-kmemleak",
        ),
        (built(&server, "INIT_ON_FREE_DEFAULT_ON"), "init-on-free"),
        (booted(&server, "intel_iommu=on,strict"), "x86-lazy-iommu"),
        (booted(&lazy_arm, "iommu.strict=1"), "arm64-lazy-iommu"),
        (overlaid(&flagged("arm64-lazy-iommu"), &no_groups), ""),
        (booted(&old_z, "s390_iommu=strict"), "s390x-early-strict-iommu"),
        (booted(&flagged("s390x-lazy-iommu"), "iommu.passthrough=1"), ""),
        (
            with_files(&x86("server epyc"), json!({"/proc/sys/kernel/osrelease": "5.4.280"})),
            "amd-zen-idle-wait",
        ),
    ];
    let named = Vec::from_iter(
        hosts.iter().enumerate().map(|(number, (state, _))| (format!("h{number}"), state.clone())),
    );
    let report = report(&site(&named), &[]);
    let actual = Vec::from_iter(named.iter().map(|(name, _)| entries(&report, "findings", name).join(" ")));
    assert_eq!(actual, hosts.map(|(_, entry)| entry));
}

#[test]
fn only_the_nic_with_the_bad_value_is_named() {
    // The server's igb has 2 of its 8 channels, which the fix would change too.
    let report = report(&site(&[("one", flagged("nic-single-channel"))]), &[]);
    let setting = &evidence(&report, "one")["settings"][0];
    assert_eq!(
        json!([setting["devices"], setting["live"], setting["wanted"]]),
        json!([["eth9"], ["1"], ["64"]])
    );
}
