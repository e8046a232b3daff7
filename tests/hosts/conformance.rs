//! What every mechanism in the registry must do. Its cases are in its folder, and lab/cases.rs describes them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, slice, thread};

use serde_json::Value;

use crate::lab::{Case, Conformance, Fleet, Host, Shell};
use crate::support::{Outcome, checkout};

/// A case under test, with a host to tune and an untuned twin.
struct Trial<'t> {
    case: &'t Case,
    fleet: &'t Fleet,
    host: Host<'t>,
    twin: Host<'t>,
    first_value: String,
}

impl<'t> Trial<'t> {
    fn prepare(case: &'t Case, fleet: &'t Fleet) -> Self {
        let cases = slice::from_ref(case);
        fleet.hosts().for_each(|host| Case::furnish(cases, host));
        fleet.files.write("site.yaml", format!("name: site\ntunings: {}\n", Case::tunings(cases)));
        let (host, twin) = (fleet.host(1), fleet.host(2));
        let first_value = host.furnish(&case.read);
        assert_ne!(first_value, case.expected, "the host has the value before it is tuned");
        assert_eq!(twin.furnish(&case.read), first_value, "the twins differ");
        Self { case, fleet, host, twin, first_value }
    }

    #[track_caller]
    fn plan(&self) -> Outcome {
        self.fleet.kerntune(&["plan", "site.yaml", "--detailed-exitcode", "-l", "h1"])
    }

    /// Runs a command that changes `host`, and boots the host if the case needs that.
    #[track_caller]
    fn change(&self, host: Host, command: &[&str]) {
        self.fleet.kerntune(&[command, &["--yes", "-l", &host.name()]].concat()).succeeds();
        if self.case.needs_reboot {
            host.furnish("boot");
        }
    }

    #[track_caller]
    fn assert_reads(&self, host: Host, value: &str, when: &str) {
        assert_eq!(host.furnish(&self.case.read), value, "{when}");
    }

    fn is_applied_once(&self) {
        self.plan().exits(2);
        self.assert_reads(self.host, &self.first_value, "after a plan");
        self.change(self.host, &["apply", "site.yaml"]);
        self.assert_reads(self.host, &self.case.expected, "after an apply");
        let stored = settings_in(&self.host.read("/var/lib/kerntune/ledger.json"));
        assert_eq!(Vec::from_iter(stored).join(" "), self.case.stored_as, "in the ledger");

        self.plan().exits(0);
        let times = self.host.file_times();
        self.fleet.kerntune(&["apply", "site.yaml", "--yes", "-l", "h1"]).succeeds();
        assert_eq!(self.host.file_times(), times, "a second apply wrote files");
    }

    fn drift_is_seen_and_a_boot_ends_it(&self) {
        self.host.furnish(&self.case.drift);
        self.assert_reads(self.host, &self.first_value, "after the drift");
        if self.case.needs_reboot && !self.case.is_partly_live {
            // The boot entry is still right, so the host only awaits a reboot. It has drifted once that is wrong too.
            self.plan().exits(3);
            self.host.sh("cp /usr/local/share/grub.cfg /boot/grub");
            self.plan().exits(2);
            self.host.sh("grub-mkconfig -o /boot/grub/grub.cfg");
        } else {
            self.plan().exits(2);
        }
        self.host.furnish("boot");
        self.assert_reads(self.host, &self.case.expected, "after a boot");
    }

    fn diff_sees_it(&self) {
        let diff = self.fleet.kerntune(&["diff", "h1", "h2", "--detailed-exitcode", "--format", "json"]);
        let report = diff.exits(2).json();
        // A line about a whole device or module has no name.
        let is_named = |it: &Value| it[if it["name"] == "" { "device" } else { "name" }] == self.case.diff;
        assert!(
            report["differences"].as_array().unwrap().iter().any(is_named),
            "no {}\n{diff}",
            self.case.diff
        );
    }

    fn capture_gives_it_to_the_twin(&self) {
        let capture = self.fleet.kerntune(&["capture", "h1", "--against", "h2"]);
        self.fleet.files.write("captured.yaml", &capture.succeeds().stdout);
        self.change(self.twin, &["apply", "captured.yaml"]);
        self.assert_reads(self.twin, &self.case.expected, &format!("on the twin, after {capture}"));
    }

    fn is_rolled_back(&self) {
        assert_ne!(self.host.our_files(), "");
        self.change(self.host, &["rollback"]);
        if self.case.outlasts_a_rollback {
            self.assert_reads(self.host, &self.case.expected, "between a rollback and a boot");
            self.host.furnish(&format!("{}\nboot", self.case.drift));
        }
        self.assert_reads(self.host, &self.first_value, "after a rollback");
        assert_eq!(self.host.our_files(), "", "a rollback left files");
    }
}

fn conforms(case: &Case) {
    let fleet = Fleet::up(2);
    let trial = Trial::prepare(case, &fleet);
    trial.is_applied_once();
    trial.drift_is_seen_and_a_boot_ends_it();
    trial.diff_sees_it();
    trial.capture_gives_it_to_the_twin();
    trial.is_rolled_back();
}

#[test]
#[ignore = "needs root: tests/run"]
fn every_mechanism_conforms() {
    let filter = std::env::var("KERNTUNE_CASE").unwrap_or_default();
    let mut cases = vec![];
    for mechanism in kerntune::mechanism_names() {
        let named = |case: Case| (format!("{mechanism}: {}", case.name), case);
        cases.extend(Conformance::of(mechanism).cases.into_iter().map(named));
    }
    cases.retain(|(name, _)| name.contains(&filter));
    assert!(!cases.is_empty(), "no case has {filter:?} in its name");

    // A thread has its case's name, which a panic prints.
    let failed = thread::scope(|scope| {
        let threads = Vec::from_iter(cases.iter().map(|(name, case)| {
            (name, thread::Builder::new().name(name.clone()).spawn_scoped(scope, || conforms(case)).unwrap())
        }));
        Vec::from_iter(
            threads.into_iter().filter_map(|(name, thread)| thread.join().is_err().then_some(name)),
        )
    });
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}

/// The variants of `Setting` that a ledger's playbooks own.
fn settings_in(ledger: &str) -> BTreeSet<String> {
    let ledger: Value = serde_json::from_str(ledger).unwrap();
    let claims = ledger["claims"].as_object().unwrap().values().flat_map(|claims| claims.as_array().unwrap());
    claims.flat_map(|claim| claim["setting"].as_object().unwrap().keys().cloned()).collect()
}

fn ledgers_under(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        fs::read_dir(path).unwrap().flat_map(|entry| ledgers_under(&entry.unwrap().path())).collect()
    } else {
        Vec::from_iter(path.ends_with("ledger.json").then(|| path.into()))
    }
}

#[test]
fn every_mechanism_has_a_stored_sample_or_is_newer_than_the_last_release() {
    let formats = checkout("tests/formats");
    let version = |name: &String| name.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>();
    let releases =
        fs::read_dir(&formats).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let last_release = releases.max_by_key(version).unwrap();
    let ledgers = ledgers_under(&formats).into_iter().map(|path| fs::read_to_string(path).unwrap());
    let sampled = BTreeSet::from_iter(ledgers.flat_map(|ledger| settings_in(&ledger)));

    for mechanism in kerntune::mechanism_names() {
        let Conformance { newer_than, cases } = Conformance::of(mechanism);
        if let Some(release) = newer_than {
            assert_eq!(
                release, last_release,
                "{mechanism} has been released: add a sample, and drop newer_than"
            );
            continue;
        }
        for setting in cases.iter().flat_map(|case| case.stored_as.split(' ')) {
            assert!(sampled.contains(setting), "{mechanism}: no ledger in tests/formats holds `{setting}`");
        }
    }
}
