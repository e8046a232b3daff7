//! Input past a limit is refused with the limit named. See docs/reference/limits.md.

use crate::support::Sandbox;

#[test]
fn a_playbook_past_a_limit_is_refused() {
    let tuning = |text: &str| format!("tunings: [{{{text}}}]");
    for (body, cause) in [
        (format!("vars: {{a: {}{}}}", "[".repeat(70), "]".repeat(70)), "limit of 64"),
        (format!("include: [{}]", "builtin:debug-kernel,".repeat(1000)), "limit of 1000"),
        (tuning(&format!("sysctl: {{vm.a: {}}}", "1".repeat(4096))), "limit of 4095 bytes"),
        (tuning(&format!("cmdline: {}", "psi=1 ".repeat(257))), "limit of 256"),
        (tuning("sysctl: {vm.a: {at_least: 99999999999TiB}}"), "not a whole number or a size"),
        (tuning("idle: {max_latency_us: 4294967296}"), "found `4294967296`"),
        ("rollout: {batch: 101%}".into(), "found `101%`"),
        ("rollout: {canary: 18446744073709551616}".into(), "found `18446744073709551616`"),
        ("rollout: {reboot_timeout: 25h}".into(), "between 1s and 24h"),
        ("rollout: {confirm_within: 18446744073709551615s 1000000000ns}".into(), "is not a time"),
    ] {
        let sandbox = Sandbox::with(&[("site.yaml", &format!("name: site\n{body}\n"))]);
        sandbox.kerntune(&["validate", "site.yaml"]).exits(1).stderr_has(cause);
    }
}

#[test]
fn an_inventory_past_a_limit_is_refused() {
    for (text, cause) in [
        ("w[0:18446744073709551615]".into(), "more than 100000 hosts"),
        (format!("{}[1:99999]", "w".repeat(100_000)), "limit of 255 bytes"),
        (format!("w[{0}1:{0}2]", "0".repeat(70_000)), "limit of 255 bytes"),
        (format!("{{\"_meta\": {}", "[".repeat(10_000)), "recursion limit"),
    ] {
        Sandbox::with(&[("hosts", &text)])
            .kerntune(&["inventory", "--list", "-i", "hosts"])
            .exits(1)
            .stderr_has(cause);
    }
}

#[test]
fn an_endless_or_huge_file_is_refused() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.path("a.json")).unwrap().set_len(1 << 30).unwrap();
    for command in [
        "validate /dev/zero",
        "inventory --list -i /dev/zero",
        "inventory --list -i a, -e @/dev/zero",
        "facts --snapshots a.json",
    ] {
        sandbox.kerntune(&Vec::from_iter(command.split(' '))).exits(1).stderr_has("256 MiB");
    }
}
