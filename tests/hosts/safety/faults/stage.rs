//! A scene on one host: its old state, its new one, and the judgement of what a fault leaves.

use std::collections::BTreeSet;

use serde_json::Value;

use super::draw::{Action, Blow, Fault, Scene};
use super::log::Fate;
use super::subject::{KSM_SLEEP, Subject};
use crate::lab::Case;
use crate::safety::{BACKLOG, LEDGER, TTL};
use crate::support::Outcome;

const KILLED: i32 = 137;
/// The records of a run that is over, which the timer may still have to remove.
const LEFTOVERS: [&str; 2] = ["/kerntune/pending", "/kerntune-recover.service"];
const REST_OF_PLAYBOOK: &str = "rollout: {confirm_within: 30s}
measure: {command: echo 7, parse: {regex: '(7)'}, rounds: 4, warmup: 0}";

pub struct Stage<'a> {
    subject: Subject,
    scene: &'a Scene,
    /// The run that applied the playbook, for a rollback.
    applied_by: String,
    old: String,
    new: String,
    new_ledger: Value,
    /// How many points a run with no fault has.
    points: usize,
    /// The host's running values are known to be the old ones.
    is_live_old: bool,
}

impl<'a> Stage<'a> {
    /// Sets the scene up on a new host, and rehearses the command with no fault.
    pub fn set(subject: Subject, scene: &'a Scene) -> Self {
        let site = format!("name: site\ntunings: {}\n{REST_OF_PLAYBOOK}", Case::tunings(scene.cases()));
        subject.fleet.files.write("site.yaml", site);
        if scene.has_earlier_version {
            let line = if scene.cases().any(|case| case.needs_reboot) { ", cmdline: psi=1" } else { "" };
            let sysctls = "net.ipv4.ip_default_ttl: 70, net.core.somaxconn: 1000";
            let tuning = format!("{{name: Old, sysctl: {{{sysctls}}}, sysfs: {{{KSM_SLEEP}: 50}}{line}}}");
            subject.fleet.files.write("old/site.yaml", format!("name: site\ntunings: [{tuning}]"));
            subject.kerntune(&["apply", "old/site.yaml", "--yes"]).succeeds();
        }
        subject.keep_files("unapplied");
        let (applied_by, old, new, new_ledger) = Default::default();
        let mut stage =
            Self { subject, scene, applied_by, old, new, new_ledger, points: 0, is_live_old: false };
        stage.put_back_old_state();
        if scene.action == Action::SavedPlan {
            stage.subject.kerntune(&["plan", "site.yaml", "--out", "plan.json"]).succeeds();
        }
        stage.old = stage.subject.state();
        stage.rehearse();
        stage
    }

    fn writes_of_unapplied_values(&self) -> String {
        let [ttl, backlog, sleep] =
            if self.scene.has_earlier_version { [70, 1000, 50] } else { [64, 4096, 20] };
        let drift = Case::script(self.scene.cases(), |case| case.drift.clone());
        format!("{drift}echo {ttl} >{TTL}; echo {backlog} >{BACKLOG}; echo {sleep} >{KSM_SLEEP}")
    }

    fn put_back_old_state(&mut self) {
        self.subject.arm(&[]);
        if std::mem::take(&mut self.is_live_old) {
            return self.subject.put_back(if self.scene.is_applied { "applied" } else { "unapplied" }, "");
        }
        self.subject.put_back("unapplied", &self.writes_of_unapplied_values());
        if self.scene.is_applied {
            let run = self.subject.kerntune(&["apply", "site.yaml", "--yes", "--format", "json"]);
            self.applied_by = run.succeeds().json()["run"].as_str().unwrap().into();
            self.subject.keep_files("applied");
            self.subject.await_logins();
        }
    }

    fn command(&self, more: &[&str]) -> Outcome {
        let words: &[&str] = match self.scene.action {
            Action::Apply => &["apply", "site.yaml"],
            Action::Rollback if self.scene.takes_back_all => &["rollback", "--all"],
            Action::Rollback => &["rollback", "--run", &self.applied_by],
            Action::Measure => &["measure", "site.yaml"],
            Action::Bisect => &["bisect", "site.yaml"],
            Action::SavedPlan => &["apply", "plan.json"],
        };
        self.subject.kerntune(&[words, &["--yes"], more].concat())
    }

    /// Learns the new state, and checks it against what the cases expect.
    fn rehearse(&mut self) {
        self.subject.arm(&[]);
        self.command(&[]).succeeds();
        self.subject.await_logins();
        let calls = self.subject.calls();
        for name in ["write", "sync", "answer", "end"] {
            assert!(calls.iter().any(|call| call == name), "inject.sh has met no {name}: {calls:?}");
        }
        (self.points, self.new, self.new_ledger) = (calls.len(), self.subject.state(), self.ledger());

        if self.scene.action.is_benchmark() {
            assert!(self.old == self.new, "not as it was found\n{}", difference(&self.old, &self.new));
            return self.is_live_old = true;
        }
        let (with, without) =
            if self.scene.is_applied { (&self.old, &self.new) } else { (&self.new, &self.old) };
        for case in self.scene.cases() {
            let sign = match case.needs_reboot && !case.is_partly_live {
                true => with.lines().find(|line| line.ends_with(" /boot/grub/grub.cfg")).unwrap().into(),
                false => format!("{}: {}", case.name, case.expected),
            };
            let shows = |state: &str| state.lines().any(|line| line == sign);
            let stays = self.scene.is_applied && case.outlasts_a_rollback;
            assert!(shows(with) && shows(without) == stays, "{sign} in\n{}", difference(without, with));
        }
    }

    /// Injects `fault`, and panics unless the host ends well.
    pub fn suffer(&mut self, fault: &Fault) -> Fate {
        let pick = |share: f64, points: usize| (share * points as f64) as usize;
        let first = 1 + pick(fault.blows[0].1, self.points);
        // What follows a fault is mostly its undo, which is shorter than the way there.
        let second = fault.blows.get(1).map(|&(blow, share)| (pick(share, (first / 2).clamp(8, 60)), blow));
        let mut blows = Vec::from_iter([(first, fault.blows[0].0)].into_iter().chain(second));
        // A run may end before a blow's point. That too must end well, and the next try aims elsewhere.
        for _ in 0..12 {
            let (fate, struck, points) = self.run_with(fault, &blows);
            match struck[..] {
                _ if struck.len() == blows.len() => return fate,
                [first] if points > first + 1 && blows[1].0 > 0 => {
                    blows[1].0 = pick(fault.blows[1].1, blows[1].0.min(points - first - 1))
                }
                // Nothing has followed it, as at the very start of a run or at its end.
                [first] if first < self.points / 2 => blows[0].0 = first + 4,
                _ => blows[0].0 = (blows[0].0.min(points) * 9 / 10).max(1),
            }
        }
        panic!("it never struck: {blows:?}");
    }

    /// Also returns the points at which blows struck, and how many there were.
    fn run_with(&mut self, fault: &Fault, blows: &[(usize, Blow)]) -> (Fate, Vec<usize>, usize) {
        self.put_back_old_state();
        self.subject.arm(blows);
        let more: &[&str] = if blows[0].1 == Blow::CutLink { &["--timeout", "10"] } else { &[] };
        let mut runs = vec![self.command(more)];
        if runs[0].code == KILLED && fault.is_taken_over {
            self.subject.await_logins();
            runs.push(self.command(&[]));
        }
        self.check_claimed_undo(&runs[runs.len() - 1], blows);
        self.subject.settle(blows);
        let (struck, calls) = (self.subject.struck(), self.subject.calls());
        let now = self.subject.state();

        let story = |problem: &str, now: &str| {
            let at = Vec::from_iter(struck.iter().map(|&point| (point, calls.get(point - 1))));
            let runs = String::from_iter(runs.iter().map(|run| format!("{run}\n")));
            let [old, new] = [&self.old, &self.new].map(|state| difference(state, now));
            format!(
                "{problem}\nstruck at {at:?} of {}\n{runs}--- from old\n{old}--- from new\n{new}",
                calls.join(" ")
            )
        };
        let (code, was_killed) = (runs[runs.len() - 1].code, runs[0].code == KILLED);
        assert!([0, 1, 4, KILLED].contains(&code), "{}", story("an unknown exit code", &now));
        let hit = Vec::from_iter(blows.iter().take(struck.len()).map(|(_, blow)| *blow));
        // Nothing is in the way of a run that follows one killed controller.
        assert!(runs.len() == 1 || hit.len() > 1 || code == 0, "{}", story("the next run failed", &now));
        let fate = if now == self.old && (code != 0 || self.scene.action.is_benchmark()) {
            Fate::Old
        } else if now == self.new
            && (code == 0 || was_killed || says(&runs, "if the commit reached the host"))
        {
            Fate::New
        } else {
            assert!(
                code != 0 && (self.meets_a_limit(&hit, &runs) || self.has_only_begun(&hit, &calls, &now)),
                "{}",
                story("not as the exit code says", &now)
            );
            self.subject.arm(&[]);
            let (again, now) = (self.command(&[]), self.subject.state());
            let is_of_ledger = |line: &str| line.ends_with(LEDGER);
            let is_whole = again.code == 0
                && difference(&self.new, &now).lines().all(is_of_ledger)
                && self.ledger() == self.new_ledger;
            assert!(is_whole, "{}", story(&format!("not whole after it was repeated\n{again}"), &now));
            Fate::Repeated
        };
        self.is_live_old = fate == Fate::Old;
        (fate, struck, calls.len())
    }

    /// A host that is called rolled back must be old at once, before its timer runs or its disks have room again.
    fn check_claimed_undo(&self, run: &Outcome, blows: &[(usize, Blow)]) {
        let is_claimed =
            self.scene.action != Action::Rollback && run.stdout.lines().any(|line| line == "h1  rolled back");
        if is_claimed && blows.iter().all(|(_, blow)| *blow != Blow::CutLink) {
            let is_leftover = |line: &&str| LEFTOVERS.iter().any(|name| line.contains(name));
            let difference = difference(&self.old, &self.subject.state());
            let wrong = Vec::from_iter(difference.lines().filter(|line| !is_leftover(line))).join("\n");
            assert!(wrong.is_empty(), "called rolled back too soon, after {blows:?}\n{run}\n{wrong}");
        }
    }

    /// The ledger less its side effects: a repeated rollback has not looked at what the first one changed.
    fn ledger(&self) -> Value {
        let text = std::fs::read(self.subject.host().root().join(&LEDGER[1..])).unwrap_or(b"{}".into());
        let mut ledger: Value = serde_json::from_slice(&text).unwrap();
        ledger.as_object_mut().unwrap().shift_remove("side_effects");
        ledger
    }

    /// Whether the manual lets these blows leave a host in part.
    fn meets_a_limit(&self, blows: &[Blow], runs: &[Outcome]) -> bool {
        let can_fail_a_step =
            blows.iter().any(|blow| matches!(blow, Blow::FailCommand | Blow::FillDisks { .. }));
        self.scene.action == Action::Rollback
            && can_fail_a_step
            && says(runs, "the same command tries these again")
    }

    /// Whether a run met two kills before its timer started, and has left only its own records.
    fn has_only_begun(&self, blows: &[Blow], calls: &[String], now: &str) -> bool {
        let is_record = |line: &str| line.contains("/kerntune/pending/") && !line.contains("/undo.");
        let is_kill =
            |blow: &&Blow| matches!(blow, Blow::KillController | Blow::KillScript | Blow::KillLogin);
        blows.iter().filter(is_kill).count() == 2
            && !calls.iter().any(|call| call == "sync")
            && difference(&self.old, now).lines().all(is_record)
    }
}

/// Whether a run has printed `words`, on one line or several.
fn says(runs: &[Outcome], words: &str) -> bool {
    let said = runs.iter().flat_map(|run| run.stdout.split_whitespace());
    Vec::from_iter(said).join(" ").contains(words)
}

/// The lines that only one of two states has.
fn difference(before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|state| BTreeSet::from_iter(state.lines()));
    let gone = before.difference(&after).map(|line| format!("- {line}\n"));
    gone.chain(after.difference(&before).map(|line| format!("+ {line}\n"))).collect()
}
