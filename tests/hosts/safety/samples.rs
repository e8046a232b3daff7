//! Stored formats on real hosts. tests/cli/formats.rs opens the kept samples, and CONTRIBUTING.md has the rules.

use super::*;
use crate::samples::writer;
use crate::support::run;

/// Makes a sample of each format. With `KERNTUNE_SAMPLES=NAME` they are kept, in tests/formats/NAME.
#[test]
#[ignore = "needs root: tests/run"]
fn make_samples() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    // A sample holds none of the distribution's own files, and little of the machine that it was made on.
    host.sh("rm -rf /usr/lib/tmpfiles.d /etc/tmpfiles.d /etc/default/* /etc/systemd/system.conf");
    furnish(host);
    host.replace_file("/proc/cpuinfo", "processor\t: 0\n");
    host.replace_directory("/sys/block", &[]);
    host.sh("[ ! -e /proc/config.gz ] || mount --bind /dev/null /proc/config.gz");
    host.replace_file("/proc/sys/kernel/osrelease", "6.1.0-59-amd64\n");
    let copy = shared(&fleet, "writer");
    run(fleet.files.command("cp").args([&writer(), &copy])).succeeds();
    let on_host =
        |args: &[&str]| host.sh(&format!("cd {}; {copy} {} --local", shared(&fleet, ""), args.join(" ")));
    playbook(
        &fleet,
        "passing",
        "take_over: [tuned], link: [{match: {name: eth0}, mtu: 1400, peer: 192.0.2.254}]",
        "",
    );
    on_host(&["apply", "passing.yaml", "--yes"]);
    on_host(&["rollback", "--yes"]);
    playbook(&fleet, "site", &format!("{}, cmdline: psi=1", ttl(70)), "");
    on_host(&["apply", "site.yaml", "--yes"]);
    every_mechanism(&fleet, "batch: 25%, per: {rack: 1}, health: {remote: 'true'}");
    on_host(&["apply", "site.yaml", "--yes"]);
    playbook(&fleet, "other", "sysctl: {net.core.somaxconn: 1000}", "");
    on_host(&["apply", "other.yaml", "--yes"]);
    on_host(&["rollback", "--yes"]);
    on_host(&["snapshot", "--out", "snapshots"]);
    on_host(&["plan", "site.yaml", "--out", "plan.json"]);

    let samples = match std::env::var("KERNTUNE_SAMPLES") {
        Ok(name) => checkout("tests/formats").join(name),
        Err(_) => fleet.files.path("samples"),
    };
    fs::create_dir_all(&samples).unwrap();
    fs::create_dir(samples.join("history")).expect("kept samples are never replaced");
    for (name, file) in [
        ("site.yaml", "site.yaml"),
        ("snapshot.json", "snapshots/localhost.json"),
        ("plan.json", "plan.json"),
    ] {
        let text = fleet
            .files
            .read(file)
            .replace(&shared(&fleet, ""), "")
            .replace(fleet.path("").trim_end_matches('/'), "/lab");
        fs::write(samples.join(name), text).unwrap();
    }
    for config in
        fs::read_dir(fleet.files.path("snapshots/kconfig")).into_iter().flatten().map(Result::unwrap)
    {
        fs::create_dir_all(samples.join("kconfig")).unwrap();
        fs::copy(config.path(), samples.join("kconfig").join(config.file_name())).unwrap();
    }
    for name in host.sh("cd /var/lib/kerntune; echo ledger.json history/*").split(' ') {
        let text = host.read(&format!("/var/lib/kerntune/{name}")) + "\n";
        assert!(
            text.starts_with("{\"format\":") || text.starts_with("{\n  \"format\": ") || !text.contains('{')
        );
        fs::write(samples.join(name), text).unwrap();
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn newer_records_are_refused_and_never_overwritten() {
    let fleet = Fleet::up(1);
    let host = fleet.host(1);
    playbook(&fleet, "site", &ttl(70), "");
    apply(&fleet, "site.yaml", &[]).succeeds();
    playbook(&fleet, "site", &ttl(80), "");
    let journal = host.sh("echo /var/lib/kerntune/history/*.journal");
    let (applying, undoing) = (["apply", "site.yaml", "--yes"], ["rollback", "--all", "--yes"]);

    for (file, commands) in [(LEDGER, [&applying[..], &undoing]), (&journal, [&["history"], &undoing])] {
        let good = host.read(file) + "\n";
        let newer = good.replacen("1,", "99,", 1);
        host.write(file, &newer);
        for command in commands {
            fleet.kerntune(command).exits(4).stdout_has(file).stdout_has("from a newer kerntune");
            assert_eq!([host.read(file), host.read(TTL)], [newer.trim_end(), "70"]);
        }
        host.write(file, good);
    }
}
