//! A fault at every point of a run that uses every mechanism. `faults.sh` injects them from outside.

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use super::*;

const SEED: u64 = 4;
const HOSTS: usize = 12;
/// Fewer faults than this means that `faults.sh` misses some of a run's commands.
const AT_LEAST: usize = 350;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Fails,
    ConnectionCut,
    ControllerKilled,
    ScriptKilled,
    LoginKilled,
}

#[derive(Clone, Copy, Debug)]
struct Fault {
    point: usize,
    kind: Kind,
    /// After a killed controller: the next apply recovers the host, rather than its own timer.
    applies_again: bool,
}

/// A host, and the states that it may end in.
struct Subject<'f> {
    fleet: &'f Fleet,
    host: Host<'f>,
    old: String,
    new: String,
    /// The commands of a run with no fault.
    calls: Vec<String>,
}

impl<'f> Subject<'f> {
    fn prepare(fleet: &'f Fleet, host: Host<'f>) -> Self {
        furnish(host);
        // With this, a run also installs the unit that would undo it at boot.
        host.sh("mkdir -p /run/systemd/system");
        apply(fleet, "old/site.yaml", &["-l", &host.name()]).succeeds();
        host.sh(&format!("tar -cf /run/old.tar --ignore-failed-read {PLACES} 2>/dev/null"));

        let mut subject = Self { fleet, host, old: state(host), new: String::new(), calls: vec![] };
        subject.write("faults.sh", include_str!("faults.sh"));
        let directory = shared(fleet, &host.name());
        host.stand_in(
            "sh",
            &format!(
                "[ $# = 0 ] || exec /bin/sh \"$@\"
                export FAULTS={directory} FAULT_LOGIN=$$ FAULT_SSHD=$PPID
                . $FAULTS/faults.sh
                . /dev/stdin"
            ),
        );
        subject.arm("0 None");
        subject.start(60).wait().succeeds();
        subject.new = state(host);
        subject.calls = fleet.files.read(&format!("{}/calls", host.name())).lines().map(Into::into).collect();
        subject
    }

    fn write(&self, name: &str, text: &str) {
        self.fleet.files.write(&format!("{}/{name}", self.host.name()), text);
    }

    fn file(&self, name: &str) -> std::path::PathBuf {
        self.fleet.files.path(&self.host.name()).join(name)
    }

    fn arm(&self, plan: &str) {
        let _ = fs::remove_file(self.file("fired"));
        let _ = fs::remove_dir_all(self.file("taken"));
        fs::create_dir(self.file("taken")).unwrap();
        for (name, text) in [("plan", plan), ("count", "0"), ("calls", ""), ("hold", "")] {
            self.write(name, text);
        }
    }

    fn start(&self, window: u64) -> crate::support::Running {
        let window = format!("window={window}s");
        self.fleet.spawn(&["apply", "site.yaml", "--yes", "-l", &self.host.name(), "-e", &window])
    }

    fn put_back_old_state(&self) {
        let drift = Case::script(&CASES, |case| case.drift.clone());
        self.host.furnish(&format!(
            "rm -rf {PLACES}; tar -C / -xf /run/old.tar
            {drift}echo 70 >{TTL}; echo 1000 >{BACKLOG}"
        ));
    }

    /// Whether the host ended on the new settings.
    fn suffer(&self, fault: Fault) -> bool {
        // On a busy machine a short window may end the run before its fault. That too must end well.
        for window in [4, 10, 30, 90] {
            let is_new = self.run_with(fault, window);
            if self.file("fired").exists() {
                return is_new;
            }
        }
        panic!("{fault:?} was never reached");
    }

    fn run_with(&self, fault: Fault, window: u64) -> bool {
        self.put_back_old_state();
        self.arm(&format!("{} {:?}", fault.point, fault.kind));
        let mut running = self.start(window);
        if fault.kind == Kind::ControllerKilled {
            wait_until("the fault", PATIENCE, || self.file("fired").exists() || running.has_ended());
        }
        let mut run = if fault.kind == Kind::ControllerKilled { running.kill() } else { running.wait() };
        fs::remove_file(self.file("hold")).unwrap();
        if fault.applies_again {
            // The dead run's last script holds the lock until it ends.
            wait_until("the next apply gets the lock", PATIENCE, || {
                run = self.start(60).wait();
                run.code != 4
            });
            run.succeeds();
        }
        // A script that has yet to take the lock may still be about to.
        self.host.sh(&format!(
            "for _ in $(seq {PATIENCE}0); do
                [ -e {PENDING} ] || pgrep -f '^/bin/sh /usr/local/sbin/sh$' >/dev/null || exit 0
                sleep 0.2
            done; exit 1"
        ));

        let now = state(self.host);
        let context = format!("{fault:?}, at {}\n{run}\n--- now\n{now}", self.calls[fault.point - 1]);
        match run.code {
            0 => assert!(now == self.new, "not all new after {context}\n--- new\n{}", self.new),
            1 => assert!(now == self.old, "not all old after {context}\n--- old\n{}", self.old),
            137 => {
                assert!(now == self.old || now == self.new, "mixed after {context}\n--- old\n{}", self.old)
            }
            _ => panic!("unexpected exit code after {context}"),
        }
        now == self.new
    }
}

fn every_fault(points: usize) -> Vec<Fault> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut faults = vec![];
    for point in 1..=points {
        let killed = if random.bool() { Kind::ScriptKilled } else { Kind::LoginKilled };
        for kind in [Kind::Fails, Kind::ConnectionCut, Kind::ControllerKilled, killed] {
            faults.push(Fault {
                point,
                kind,
                applies_again: kind == Kind::ControllerKilled && random.bool(),
            });
        }
    }
    random.shuffle(&mut faults);
    faults
}

/// How many of the shuffled faults to inject, from `KERNTUNE_FAULTS`. Without it, all are injected.
fn sample_size() -> Option<usize> {
    let size = std::env::var("KERNTUNE_FAULTS").ok().filter(|size| !size.is_empty())?;
    Some(size.parse::<NonZeroUsize>().expect("KERNTUNE_FAULTS must be a positive number").get())
}

#[test]
#[ignore = "needs root: tests/run"]
fn after_any_fault_a_host_is_wholly_old_or_wholly_new() {
    // Preparing a host costs about as much as a few faults, so a small sample gets fewer hosts.
    let fleet = Fleet::up(sample_size().map_or(HOSTS, |size| size.div_ceil(5).min(HOSTS)));
    // The run under test then replaces files, creates others, and restores a setting that was dropped.
    let old = "sysctl: {net.ipv4.ip_default_ttl: 70, net.core.somaxconn: 1000}, cmdline: psi=1";
    fleet.files.write("old/site.yaml", format!("name: site\ntunings: [{{name: Old, {old}}}]\n"));
    every_mechanism(&fleet, "confirm_within: '{{ window }}'");
    let subjects: Vec<_> = std::thread::scope(|scope| {
        let fleet = &fleet;
        let threads: Vec<_> =
            fleet.hosts().map(|host| scope.spawn(move || Subject::prepare(fleet, host))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });

    let first = &subjects[0];
    let live = CASES.iter().filter(|case| !case.needs_reboot);
    let values = live.map(|case| format!("{}: {}\n", case.name, case.expected));
    let files = ["/etc/modprobe.d/zz-kerntune.conf", "multi-user.target.wants/kerntune.service"];
    for sign in values.chain(files.map(String::from)) {
        assert!(first.new.contains(&sign) && !first.old.contains(&sign), "{sign} in\n{}", first.new);
    }
    first.host.sh("grep -q preempt=full /boot/grub/grub.cfg; ! grep psi=1 /boot/grub/grub.cfg");
    for tool in ["printf", "echo", "cp", "ethtool", "grub-mkconfig", "ip", "ln", "mv", "rm", "setsid", "sync"]
    {
        assert!(first.calls.iter().any(|call| call == tool), "no {tool} in {:?}", first.calls);
    }
    assert!(subjects.iter().all(|subject| subject.calls.len() == first.calls.len()));

    let mut faults = every_fault(first.calls.len());
    assert!(faults.len() >= AT_LEAST, "only {} faults", faults.len());
    faults.truncate(sample_size().unwrap_or(usize::MAX));
    let count = faults.len();
    let (waiting, endings) = (Mutex::new(faults), Mutex::new(BTreeMap::<_, usize>::new()));
    let next = || waiting.lock().unwrap().pop();
    std::thread::scope(|scope| {
        for subject in &subjects {
            scope.spawn(|| {
                while let Some(fault) = next() {
                    let ending = if subject.suffer(fault) { "new" } else { "old" };
                    *endings.lock().unwrap().entry((fault.kind, ending)).or_default() += 1;
                }
            });
        }
    });

    let endings = endings.into_inner().unwrap();
    println!("{count} faults at {} points: {endings:?}", first.calls.len());
    assert_eq!(endings.values().sum::<usize>(), count);
}
