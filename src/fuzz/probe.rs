//! Fuzzes a host's answers: they are laid over a small host, which is then planned. A part `stdout` is a
//! probe's raw output.

use std::sync::LazyLock;

use super::parts::{self, part, parts};
use super::{assert_printable, boot, sample, samples};
use crate::base::diagnostic::Diagnostics;
use crate::facts::{Facts, FactsUsed};
use crate::inventory::Inventory;
use crate::plan::records::ledger;
use crate::plan::{self, Goal, HostPlan, Operation};
use crate::playbook::desired::Rollout;
use crate::playbook::{Playbook, Scope};
use crate::report::plan::{HostReport, Report, platform};
use crate::report::plan_text;
use crate::report::style::View;
use crate::script::probe::{Snapshot, decode};
use crate::script::shell::bytes;
use crate::script::step::run::HISTORY;

const KERNEL: &str = ">>> /proc/sys/kernel/osrelease\n6.1.0-59-amd64\n>>> $is root\n>>> /run/systemd/system\n\
    >>> /etc/os-release\nID=debian\nVERSION_ID=\"12\"\n>>> /proc/meminfo\nMemTotal: 2048 kB\n\
    >>> /sys/devices/system/cpu/present\n0-3,8\n>>> /sys/devices/system/node/online\n0\n\
    >>> $kconfig\nCONFIG_HZ=250\nCONFIG_IOMMU_DEFAULT_DMA_STRICT=y\n# CONFIG_IOMMU_DEFAULT_DMA_LAZY is not set\n";
const TUNABLES: &str = ">>> /proc/sys/vm/swappiness\n60\n>>> /proc/sys/net/ipv4/tcp_rmem\n4096\t87380\t6291456\n\
    >>> /proc/sys/net/core/rmem_max\n212992\n>>> /sys/kernel/mm/transparent_hugepage/enabled\n[always] never\n\
    >>> /sys/devices/virtual/workqueue/cpumask\n0,000000ff\n>>> /sys/module/nvme/initstate\nlive\n\
    >>> /sys/module/nvme/parameters/poll_queues\n0\n";
const NIC: &str = ">>> @/sys/class/net/eth0/device\n../0000:00:06.0\n>>> @/sys/class/net/eth0/device/driver\n../igb\n\
    >>> /sys/class/net/eth0/address\n52:54:00:12:34:56\n>>> /sys/class/net/eth0/device/vendor\n0x8086\n\
    >>> /sys/class/net/eth0/device/device\n0x10c9\n";
const AT_BOOT: &str = ">>> /etc/sysctl.d/10-a.conf\n# note\n-vm.swappiness = 1\nnet.core.*=5\n\
    >>> /etc/modprobe.d/a.conf\noptions nvme \\\n poll_queues=\"1\"\n\
    >>> /etc/tmpfiles.d/a.conf\nw /sys/kernel/mm/*/enabled - - - - always\n\
    >>> /etc/sysfs.conf\nkernel/mm/transparent_hugepage/enabled = always\n\
    >>> /etc/systemd/network/10-a.link\n[Match]\nDriver=igb\n[Link]\nRxBufferSize=512\n\
    >>> /etc/tuned/active_profile\na\n>>> /etc/tuned/a/tuned.conf\n[main]\ninclude=b\n[sysctl]\nvm.swappiness=>5\n";

static PLAYBOOK: LazyLock<Playbook> = LazyLock::new(|| {
    let mut diagnostics = Diagnostics::default();
    let playbook = Playbook::from_text("site.yaml", &sample("src/fuzz/every-section.yaml"), &mut diagnostics);
    playbook.unwrap_or_else(|| panic!("{}", diagnostics.render()))
});

pub static HOST: LazyLock<Snapshot> = LazyLock::new(|| {
    let ethtool = ethtool(&sample("tests/samples/ethtool-6.1/igb.txt")).concat();
    let mut snapshot = parts::snapshot(&[KERNEL, TUNABLES, NIC, &ethtool, &idle(), &boot::debian()].concat());
    let goal = goal(&PLAYBOOK, &snapshot, true).unwrap();
    plan::needs(&goal, &snapshot).iter().for_each(|query| snapshot.mark_answered(query));
    snapshot
});

fn ethtool(sample: &str) -> Vec<String> {
    let commands = sample.split("$ ").filter_map(|command| command.split_once(" DEV\n"));
    commands.map(|(command, output)| part(&format!("${command} eth0"), output)).collect()
}

fn idle() -> String {
    let tree = sample("tests/samples/x86_64/cpuidle-tree.txt");
    let is_read = |path: &str| ["name", "latency", "disable"].iter().any(|name| path.ends_with(name));
    let files = tree.lines().filter_map(|line| line.split_once(':'));
    let files =
        files.filter(|(path, _)| !path.contains("/state") || (path.contains("cpu0") && is_read(path)));
    files.map(|(path, value)| part(path, &format!("{value}\n"))).collect()
}

pub fn seeds() -> Vec<String> {
    let stdout = "banner\n@ begin\n@ paths\nw /proc/sys/vm/swappiness\nr /etc/sysctl.conf\nr /etc/sysctl.conf\n\
        d /sys/a:b\nx /boot/*\n@ modes\n644:0:/proc/sys/vm/swappiness\n444:4:/etc/sysctl.conf\n@ contents\n\
        grep: /proc/sys/vm/swappiness: I/O error\n/etc/sysctl.conf:a=1\n/etc/sysctl.conf:a=1\n\
        @ paths\nd /sys/class/net/eth1\n@ links\nlrwx 1 /sys/class/net/eth1 -> ../x\n\
        @ output uname -m\nx86_64\n\n@ status 0\n@ end\n";
    let on = |arch: &str, name: &str, path: &str| part("$uname -m", arch) + &part(name, &sample(path));
    let applied = converge(&PLAYBOOK, &HOST, false).unwrap();
    let run = r#"{"id": "1", "kind": "apply", "started": "", "operator": "", "playbook": "site"}"#;
    let journal = applied.journal_header(serde_json::from_str(run).unwrap(), &Rollout::default()).line();
    let ledger = part(
        ledger::PATH,
        &applied.actions.after.text().unwrap_or_else(|| panic!("{:?}", applied.reasons())),
    );
    let history =
        part(&format!("{HISTORY}/1.outcome"), "applied\n") + &part(&format!("{HISTORY}/1.journal"), &journal);
    let mut seeds: Vec<String> = [KERNEL, TUNABLES, NIC, AT_BOOT].map(String::from).into();
    seeds.extend([
        idle(),
        part("stdout", stdout),
        history + &ledger,
        ledger,
        on("s390x", "/proc/sysinfo", "tests/samples/s390x/proc-sysinfo.txt"),
        on("ppc64le", "$cpuinfo", "tests/samples/ppc64le/proc-cpuinfo.txt"),
    ]);
    seeds.extend(samples("tests/samples/ethtool-6.14", "i*.txt").iter().flat_map(|sample| ethtool(sample)));
    seeds
}

pub fn check(data: &[u8]) -> bool {
    let text = bytes::to_text(data);
    let mut snapshot = HOST.clone();
    parts::add(&text, &mut snapshot);
    for (_, stdout) in parts(&text).filter(|(name, _)| *name == "stdout") {
        if decode(stdout, "@", &mut snapshot).is_err() {
            return false;
        }
    }
    if snapshot.exists(ledger::PATH) {
        let scope = if snapshot.exists(HISTORY) {
            plan::RollbackScope::Run("1".into())
        } else {
            plan::RollbackScope::All
        };
        planned(&Goal::new(Operation::Rollback(scope), false, &Default::default()), &snapshot);
    }
    converge(&PLAYBOOK, &snapshot, data.len().is_multiple_of(2)).is_some()
}

fn goal(playbook: &Playbook, snapshot: &Snapshot, may_reboot: bool) -> Option<Goal> {
    let (mut inventory, mut diagnostics) = (Inventory::default(), Diagnostics::default());
    inventory.add_host("web1", &["web".into()]);
    let (host, facts) = (inventory.host("web1")?, Facts::of(snapshot, &FactsUsed::everything()));
    let scope = Scope { host: &host, shared: &Default::default(), facts: &facts };
    let desired = playbook.bind(&inventory, &Default::default()).ok()?.desired(scope, &mut diagnostics);
    assert_printable(&diagnostics.render());
    (!diagnostics.has_errors()).then_some(Goal::to_have(desired, may_reboot))
}

pub fn converge(playbook: &Playbook, snapshot: &Snapshot, may_reboot: bool) -> Option<HostPlan> {
    Some(planned(&goal(playbook, snapshot, may_reboot)?, snapshot))
}

fn planned(goal: &Goal, snapshot: &Snapshot) -> HostPlan {
    let plan = plan::plan(goal, snapshot);
    if let Some(text) = &plan.actions.after.text() {
        assert_eq!(
            ledger::Ledger::parse(text).as_ref(),
            Ok(&plan.actions.after),
            "the ledger does not read back"
        );
    }
    let platform = platform(&Facts::of(snapshot, &FactsUsed::default()), None);
    let report = Report::new("site", vec![HostReport::of("web1", platform, plan.clone())], vec![]);
    assert_printable(&plan_text::render(&report, View { width: 60, verbose: true }));
    plan
}
