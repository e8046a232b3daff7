//! `optional`, for a write that only the kernel can refuse.

use super::*;

#[test]
#[ignore = "needs root: tests/run"]
fn an_optional_write_that_the_kernel_refuses_is_skipped_and_the_rest_is_applied() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let sysctls =
        |ttl: u32| format!("sysctl: {{net.ipv4.ip_default_ttl: {ttl}, net.ipv4.tcp_fin_timeout: 31}}");
    let optional = |ttl| format!("optional: true, {}", sysctls(ttl));
    apply(&fleet, "site", &sysctls(999)).exits(1).stdout_has("the kernel refused '999'");

    let file = fleet.playbook("site", &optional(999));
    let run = fleet.kerntune(&["apply", &file, "--yes", "--format", "json"]).succeeds().json();
    let row = &run["hosts"][0]["settings"][0];
    assert_eq!([&row["state"], &row["reason_code"]], ["skipped", "refused"]);
    assert_eq!(
        [host.sysctl("net.ipv4.ip_default_ttl"), host.sysctl("net.ipv4.tcp_fin_timeout")],
        ["64", "31"]
    );
    assert_eq!(host.sh("grep -v '^#' /etc/sysctl.d/zz-kerntune.conf"), "net.ipv4.tcp_fin_timeout = 31");
    fleet.plan(&file).exits(0).stdout_has("The kernel refused this value");
    fleet.plan(&fleet.playbook("site", &sysctls(999))).exits(2);

    // A value that was owned goes back to its original, as it does when the plan itself skips the setting.
    apply(&fleet, "site", &optional(70)).succeeds();
    assert_eq!(host.sysctl("net.ipv4.ip_default_ttl"), "70");
    apply(&fleet, "site", &optional(999)).succeeds();
    assert_eq!(host.sysctl("net.ipv4.ip_default_ttl"), "64");
    fleet.plan("site.yaml").exits(0);

    roll_back(&fleet, &["--all"]).succeeds();
    assert_eq!((host.our_files(), host.sysctl("net.ipv4.tcp_fin_timeout")), (String::new(), "60".into()));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_refused_write_has_no_row_in_a_rollback() {
    let fleet = Fleet::up(1);
    let keys = "net.ipv4.ip_default_ttl: 999, net.ipv4.tcp_syn_retries: 999, net.ipv4.tcp_fin_timeout: 31";
    apply(&fleet, "site", &format!("optional: true, sysctl: {{{keys}}}"))
        .succeeds()
        .stdout_has("2 settings skipped");
    let rollback = roll_back(&fleet, &[]);
    assert_eq!(rollback.succeeds().stdout.matches("restore").count(), 1, "{rollback}");
}
