//! Hosts that install the .deb and tune themselves, as examples/ansible has it.

use crate::lab::{Fleet, Shell};
use crate::support::{BINARY, checkout, run};

const BACKLOG: &str = "/proc/sys/net/core/somaxconn";

#[test]
#[ignore = "needs root, dpkg-dev and Ansible: tests/run"]
fn the_deb_serves_a_timer_and_ansible_pull() {
    let fleet = Fleet::up(3);
    let (host, files) = (fleet.host(1), fleet.files.root().display());
    let on_all = |script: &str| Vec::from_iter(fleet.hosts().map(|host| host.sh(script)));
    let backlogs = || Vec::from_iter(fleet.hosts().map(|host| host.read(BACKLOG)));
    let mut build = fleet.files.command(checkout("packaging/deb.sh"));
    let package = run(build.arg(BINARY).env("DPKG_DEB_COMPRESSOR_TYPE", "none")).succeeds().stdout.clone();
    on_all(&format!("rm -f /etc/dpkg/dpkg.cfg.d/*; cd {files}; dpkg --no-triggers -i {package}"));
    assert!(host.sh("dpkg-query -Wf '${Depends}' kerntune").contains("libc6 (>= "));
    assert_eq!(host.sh("dpkg --verify kerntune"), "");
    assert!(host.sh("man kerntune-apply").contains("EXAMPLES"));
    host.sh("cd /usr/share; ls bash-completion/completions/kerntune doc/kerntune/copyright kerntune/schemas/plan*");

    run(fleet.files.command("cp").arg("-R").arg(checkout("examples/ansible")).arg("origin")).succeeds();
    let commit = |inventory: &str| {
        fleet.files.write("origin/inventory.ini", inventory);
        host.sh(&format!(
            "cd {files}/origin; git init -q; git add .; git -c user.name=t -c user.email=t commit -qm t"
        ));
    };
    commit("h1 backlog=9000");
    on_all(&format!("git clone -q {files}/origin /srv/tuning"));
    commit("h1 backlog=9001\nh2 backlog=20000");

    // There is no systemd here, so the unit's commands are run by hand.
    let unit = fleet.files.read("origin/pull/tuning-pull.service");
    let values = |key| unit.lines().filter_map(|line| line.strip_prefix(key)).collect::<Vec<_>>().join("\n");
    let service = format!("cd {}\n{}", values("WorkingDirectory="), values("ExecStart="));
    on_all(&service);
    // h3 is not in the inventory, and gets the playbook's own value.
    assert_eq!(backlogs(), ["9001", "20000", "8192"]);

    // Each host tries a commit for itself: h1 undoes it, and that stops no other.
    let site = fleet.files.read("origin/tuning/site.yaml");
    let rollout = "rollout: {max_failures: 0, health: {remote: 'test $(hostname) != h1'}}";
    fleet.files.write("origin/tuning/site.yaml", format!("{site}{rollout}"));
    commit("h[1:3] backlog=21000");
    run(&mut host.shell(&service)).exits(1).stdout_has("rolled back");
    fleet.hosts().skip(1).for_each(|host| drop(host.sh(&service)));
    assert_eq!(backlogs(), ["9001", "21000", "21000"]);
    fleet.files.write("origin/tuning/site.yaml", site);

    // The host cannot see home directories, where Ansible's Python environment may be.
    let find =
        "environment=$(command -v ansible-pull); environment=${environment%/bin/*}; echo \"$environment\"";
    let copy = format!("{find}; cp -al \"$environment\" python || cp -aT \"$environment\" python");
    let environment = run(fleet.files.command("sh").args(["-ec", &copy])).succeeds().stdout.trim().to_owned();
    commit("h1 backlog=9002 ansible_connection=local\nh2 backlog=22000\nh3 backlog=23000");
    for host in fleet.hosts().take(2) {
        let said = host.sh(&format!(
            "mkdir -p '{environment}'; mount --bind {files}/python '{environment}'
            export PATH='{environment}/bin':$PATH LC_ALL=C.UTF-8
            ansible-doc kerntune.core.apply
            ansible-pull -U {files}/origin -i inventory.ini"
        ));
        assert!(
            said.contains("reboot_required") && said.contains(&format!("changed: [{}]", host.name())),
            "{said}"
        );
    }
    assert_eq!(backlogs(), ["9002", "22000", "21000"]);
}
