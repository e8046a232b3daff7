//! No secret is shown, saved on the controller, or left readable on a host.

use super::*;

const KEY_FILE: &str = "/proc/sys/net/ipv4/tcp_fastopen_key";
const KEYS: [&str; 2] = ["5ec2e701-5ec2e702-5ec2e703-5ec2e704", "5ec2e705-5ec2e706-5ec2e707-5ec2e708"];
/// What every secret of these tests holds.
const TELLTALE: &str = "5ec2e7";

/// The files with a secret that others than root can read.
fn exposed(host: Host) -> String {
    host.sh(&format!(
        "find /etc /boot /var/lib/kerntune /run -type d ! -perm -001 -prune -o -type f -perm -004 \
            -exec grep -ls {TELLTALE} {{}} + || :"
    ))
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_secret_setting_is_masked_everywhere_and_only_root_can_read_it() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let [first, second] = KEYS.map(|key| format!("key={key}"));
    playbook(
        &fleet,
        "site",
        "sysctl: {net.ipv4.tcp_fastopen_key: '{{ key }}', net.ipv4.ip_default_ttl: 70}, \
         expect: {file: /proc/sys/net/ipv4/tcp_fastopen_key, equals: '{{ key }}'}",
        "",
    );
    apply(&fleet, "site.yaml", &["-v", "-e", &first]).succeeds().stdout_has("***").never_says(TELLTALE);
    apply(&fleet, "site.yaml", &["-e", &format!("key={TELLTALE}-short")]).exits(1).never_says(TELLTALE);
    for format in ["text", "json", "markdown", "html", "prometheus"] {
        let plan = ["plan", "site.yaml", "-v", "-e", &second, "--out", "plan.json", "--format", format];
        fleet.kerntune(&plan).succeeds().never_says(TELLTALE);
    }
    assert!(!fleet.files.read("plan.json").contains(TELLTALE));
    assert_eq!(run(fleet.files.command("stat").args(["-c", "%a", "plan.json"])).stdout, "600\n");
    apply(&fleet, "plan.json", &[]).exits(1).stderr_has("give its -e options again");
    apply(&fleet, "plan.json", &["-e", &second, "--format", "json"]).succeeds().never_says(TELLTALE);
    assert!(host.read(KEY_FILE) == KEYS[1] && host.read(SYSCTL_FILE).contains(KEYS[1]));

    playbook(&fleet, "rival", &format!("sysctl: {{net.ipv4.tcp_fastopen_key: {}}}", KEYS[0]), "");
    apply(&fleet, "rival.yaml", &[]).exits(4).never_says(TELLTALE);
    fleet.kerntune(&["snapshot", "--out", "saved"]).succeeds();
    host.sh(&format!("rm {LEDGER}"));
    fleet.kerntune(&["snapshot", "--out", "lost"]).succeeds();
    for directory in ["saved", "lost"] {
        assert!(!fleet.files.read(&format!("{directory}/h1.json")).contains(TELLTALE), "{directory}");
    }
    for command in
        [&["history", "-v"][..], &["status", "-v"], &["status", "--format", "json"], &["rollback", "-yv"]]
    {
        fleet.kerntune(command).succeeds().never_says(TELLTALE);
        assert_eq!(exposed(host), "");
    }
    assert_eq!(host.read(KEY_FILE), KEYS[0]);
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_zeros_that_stand_for_no_key_are_never_written_back() {
    let fleet = Fleet::up(1);
    let sections = format!("sysctl: {{net.ipv4.tcp_fastopen_key: {}}}", KEYS[0]);
    playbook(&fleet, "site", &sections, "");
    apply(&fleet, "site.yaml", &[]).succeeds().stdout_has("one-way");
    rollback(&fleet, &[]).succeeds().stdout_has("awaiting a reboot");
    assert!(fleet.host(1).read(KEY_FILE) == KEYS[0] && !fleet.host(1).exists(SYSCTL_FILE));
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_secret_that_an_earlier_release_left_readable_is_hidden_by_the_next_apply() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    applied(&fleet, "site", &format!("sysctl: {{net.ipv4.tcp_fastopen_key: {}}}", KEYS[0]), "all");
    host.sh(&format!("chmod 644 {SYSCTL_FILE} {LEDGER}"));
    fleet.kerntune(&["plan", "site.yaml", "--detailed-exitcode"]).exits(2).stdout_has("holds a secret");
    apply(&fleet, "site.yaml", &[]).succeeds();
    assert_eq!(exposed(host), "");

    applied(&fleet, "site", &ttl(70), "all");
    assert_eq!(host.sh(&format!("stat -c %a {SYSCTL_FILE} {LEDGER}")), "644\n644");
}

#[test]
#[ignore = "needs root: tests/run"]
fn a_boot_file_keeps_its_secrets_and_a_snapshot_has_none() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    let line = format!(
        "root=/dev/vda1 rd.iscsi.password={TELLTALE}a netroot=iscsi:user:{TELLTALE}b@192.0.2.9::::iqn.x"
    );
    let entry = format!("# Ask {TELLTALE}c\ntitle Linux\nlinux /vmlinuz\noptions {line}\n");
    let files = [
        ("/boot/loader/entries/linux.conf", entry.clone()),
        ("/etc/kernel/cmdline", format!("{line}\n")),
        (
            "/etc/sysctl.d/50-keys.conf",
            format!(
                "net.ipv6.conf.default.stable_secret = {TELLTALE}::1\nnet.ipv4.tcp_fastopen_key={}\n",
                KEYS[0]
            ),
        ),
        (
            "/etc/modprobe.d/login.conf",
            format!("options a x=1 password={TELLTALE}d\ninstall a /bin/login {TELLTALE}e\n"),
        ),
        (
            "/etc/tmpfiles.d/keys.conf",
            format!("w {KEY_FILE} - - - - {}\nf /run/x - - - - {TELLTALE}f\n", KEYS[0]),
        ),
    ];
    for (path, text) in &files {
        host.write(path, text);
        host.sh(&format!("chmod 600 {path}"));
    }
    host.write("/boot/loader/loader.conf", "default linux.conf\n");
    host.write("/boot/vmlinuz", "");
    let variable = "LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f";
    host.write(&format!("/sys/firmware/efi/efivars/{variable}"), "systemd-boot 252");
    host.replace_file("/proc/cmdline", &format!("{line}\n"));

    playbook(&fleet, "site", "cmdline: psi=1", "trial: off");
    fleet.kerntune(&["snapshot", "--out", "saved"]).succeeds();
    let offline = ["plan", "site.yaml", "-v", "--snapshots", "saved", "--out", "plan.json"];
    fleet.kerntune(&offline).succeeds().never_says(TELLTALE);
    apply(&fleet, "plan.json", &["-v"]).succeeds().never_says(TELLTALE);
    assert_eq!(host.read(files[0].0), format!("{} psi=1", entry.trim_end()));
    assert_eq!(exposed(host), "");

    fleet.kerntune(&["snapshot", "--out", "after"]).succeeds();
    for file in ["saved/h1.json", "after/h1.json", "plan.json"] {
        let text = fleet.files.read(file);
        assert!(!text.contains(TELLTALE), "{file}: {:?}", text.lines().find(|line| line.contains(TELLTALE)));
    }
    for command in
        [&["facts"][..], &["history", "-v"], &["status", "-v"], &["capture", "h1"], &["rollback", "-yv"]]
    {
        fleet.kerntune(command).succeeds().never_says(TELLTALE);
    }
    assert!(files.iter().all(|(path, text)| host.read(path) == text.trim_end()));
}
