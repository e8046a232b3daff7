//! Random applies, renames, hand changes, rollbacks and damage over two playbooks, against a model of the host.
//!
//! KERNTUNE_SEEDS=N tries that many histories.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

/// The last key is asked for with a lower bound, and the others with an exact value.
const KEYS: [&str; 3] = ["net.ipv4.ip_default_ttl", "net.ipv4.tcp_fin_timeout", "net.core.somaxconn"];
const BOUNDED: usize = 2;
const VALUES: [[u32; 2]; 3] = [[70, 80], [20, 30], [5000, 9000]];
const STEPS: usize = 30;

/// What a playbook asks of each key.
type Wants = [Option<u32>; 3];

#[derive(Clone, Debug, Default, PartialEq)]
struct Owner {
    /// How often it has been renamed.
    generation: usize,
    wants: Wants,
}

/// An apply that is in force.
struct AppliedRun {
    id: String,
    /// Each of its playbooks, before and after.
    owners: BTreeMap<usize, (Owner, Owner)>,
    /// Each changed key, from and to.
    changes: BTreeMap<usize, (u32, u32)>,
    originals_before: Wants,
    is_damaged: bool,
}

struct Model<'f> {
    fleet: &'f Fleet,
    live: [u32; 3],
    originals: Wants,
    owners: [Owner; 2],
    runs: Vec<AppliedRun>,
    is_last_undone: bool,
    is_ledger_lost: bool,
    comments: usize,
}

fn name(playbook: usize, owner: &Owner) -> String {
    format!("{}{}", ["base", "web"][playbook], owner.generation)
}

fn path(key: usize) -> String {
    format!("/proc/sys/{}", KEYS[key].replace('.', "/"))
}

fn holds(key: usize, wanted: u32, value: u32) -> bool {
    if key == BOUNDED { value >= wanted } else { value == wanted }
}

/// The highest value that any owner asks. Owners of an exact value agree.
fn demand(owners: &[Owner; 2], key: usize) -> Option<u32> {
    owners.iter().filter_map(|owner| owner.wants[key]).max()
}

impl Model<'_> {
    fn host(&self) -> Host<'_> {
        self.fleet.host(1)
    }

    fn write_playbook(&self, playbook: usize, owner: &Owner, rollout: &str) -> String {
        let value =
            |key, value| if key == BOUNDED { format!("{{at_least: {value}}}") } else { format!("{value}") };
        let keys = (0..3).filter_map(|key| Some(format!("{}: {}", KEYS[key], value(key, owner.wants[key]?))));
        let former =
            (0..owner.generation).map(|generation| name(playbook, &Owner { generation, ..owner.clone() }));
        let (keys, former) = (Vec::from_iter(keys).join(", "), Vec::from_iter(former).join(", "));
        let text = format!(
            "name: {}\nformerly: [{former}]\ntunings: [{{sysctl: {{{keys}}}}}]\nrollout: {{{rollout}}}",
            name(playbook, owner)
        );
        self.fleet.files.write(&format!("{playbook}.yaml"), text);
        format!("{playbook}.yaml")
    }

    /// The live values once `applied` have become `after`, or in a rollback, once they have given everything up.
    fn live_after(&self, after: &[Owner; 2], applied: &[usize], is_rollback: bool) -> [u32; 3] {
        std::array::from_fn(|key| {
            let (live, wanted) = (self.live[key], demand(after, key));
            let own =
                |owners: &[Owner; 2]| Vec::from_iter(applied.iter().filter_map(|&it| owners[it].wants[key]));
            let is_untouched = own(&self.owners).iter().all(|&wanted| holds(key, wanted, live));
            match (&own(&self.owners)[..], &own(after)[..], self.originals[key]) {
                (_, asked @ [_, ..], _) if asked.iter().any(|&it| !holds(key, it, live)) => wanted.unwrap(),
                ([_, ..], [], Some(original)) if is_untouched || !is_rollback => match wanted {
                    None => original,
                    Some(bound) if key == BOUNDED => original.max(bound),
                    Some(_) => live,
                },
                _ => live,
            }
        })
    }

    fn settle(&mut self, owners: [Owner; 2], live: [u32; 3]) {
        for key in 0..3 {
            self.originals[key] = demand(&owners, key).map(|_| self.originals[key].unwrap_or(self.live[key]));
        }
        (self.owners, self.live, self.is_last_undone, self.is_ledger_lost) = (owners, live, false, false);
    }

    fn apply(&mut self, random: &mut Rng) -> String {
        let applied = [vec![0], vec![1], vec![0, 1]][random.usize(..3)].clone();
        let mut after = self.owners.clone();
        for &playbook in &applied {
            after[playbook].generation += usize::from(random.u8(..6) == 0);
            for (wanted, values) in after[playbook].wants.iter_mut().zip(VALUES) {
                if random.bool() {
                    *wanted = [None, Some(values[0]), Some(values[1])][random.usize(..3)];
                }
            }
        }
        let live = self.live_after(&after, &applied, false);
        let fails = live != self.live && random.u8(..6) == 0;
        let rollout = if fails { "health: {remote: 'false'}" } else { "" };
        let files = Vec::from_iter(applied.iter().map(|&it| self.write_playbook(it, &after[it], rollout)));
        let files = files.iter().map(String::as_str);
        let run = self
            .fleet
            .kerntune(&Vec::from_iter(["apply", "-y", "--format", "json"].into_iter().chain(files)));
        let step = format!("apply {applied:?} as {after:?}, failing: {fails}");

        if (0..BOUNDED).any(|key| after[0].wants[key].zip(after[1].wants[key]).is_some_and(|(a, b)| a != b)) {
            run.exits(4);
        } else if fails {
            run.exits(1);
            self.is_last_undone = true;
        } else if let Some(id) = run.succeeds().json()["run"].as_str() {
            self.runs.push(AppliedRun {
                id: id.into(),
                owners: applied
                    .iter()
                    .map(|&it| (it, (self.owners[it].clone(), after[it].clone())))
                    .collect(),
                changes: (0..3)
                    .filter(|&key| live[key] != self.live[key])
                    .map(|key| (key, (self.live[key], live[key])))
                    .collect(),
                originals_before: self.originals,
                is_damaged: false,
            });
            self.settle(after, live);
        } else {
            assert_eq!(
                (live, after.map(|it| it.wants)),
                (self.live, self.owners.clone().map(|it| it.wants)),
                "{step}"
            );
        }
        step
    }

    fn roll_back_last(&mut self) -> String {
        let run = rollback(self.fleet, &[]);
        match self.runs.last() {
            _ if self.is_last_undone => drop(run.succeeds().stdout_has("was undone")),
            None => drop(run.succeeds().stderr_has("no run to take back")),
            Some(last) if last.is_damaged => return format!("rollback, refused: {}", run.exits(4).code),
            Some(last) => {
                run.succeeds().stdout_has(&last.id);
                let AppliedRun { owners, changes, originals_before, .. } = self.runs.pop().unwrap();
                let (mut before, mut live) = (self.owners.clone(), self.live);
                owners.into_iter().for_each(|(playbook, (owner, _))| before[playbook] = owner);
                for key in 0..3 {
                    let is_given_up = demand(&before, key).is_none();
                    live[key] = match (changes.get(&key), demand(&self.owners, key), self.originals[key]) {
                        (Some(&(from, to)), ..) if live[key] == to => from,
                        (None, Some(wanted), Some(original))
                            if is_given_up && holds(key, wanted, live[key]) =>
                        {
                            original
                        }
                        _ => live[key],
                    };
                    self.originals[key] = self.originals[key].or(originals_before[key]);
                }
                self.settle(before, live);
            }
        }
        "rollback".into()
    }

    fn roll_back_everything(&mut self) -> String {
        let is_run =
            rollback(self.fleet, &["--all", "--format", "json"]).succeeds().json()["run"].is_string();
        let after = self.owners.clone().map(|owner| Owner { wants: Wants::default(), ..owner });
        let is_still_undone = self.is_last_undone && !is_run;
        self.settle(after.clone(), self.live_after(&after, &[0, 1], true));
        (self.runs, self.is_last_undone) = (vec![], is_still_undone);
        "rollback --all".into()
    }

    /// Leaves out what the model does not follow: a damaged run, and a run of both playbooks that is split.
    fn roll_back_playbook(&mut self, playbook: usize) -> String {
        let is_simple = |run: &AppliedRun| run.owners.len() == 1 && !run.is_damaged;
        if self.owners[playbook].wants == Wants::default() || !self.runs.iter().all(is_simple) {
            return self.roll_back_everything();
        }
        let name = name(playbook, &self.owners[playbook]);
        rollback(self.fleet, &["--playbook", &name]).succeeds();
        let mut after = self.owners.clone();
        after[playbook].wants = Wants::default();
        self.settle(after.clone(), self.live_after(&after, &[playbook], true));
        self.runs.retain(|run| !run.owners.contains_key(&playbook));
        format!("rollback --playbook {name}")
    }

    fn change_by_hand(&mut self, random: &mut Rng) -> String {
        let key = random.usize(..3);
        self.live[key] = random.u32(100..120);
        let mut script = format!("echo {} >{}", self.live[key], path(key));
        if random.bool() && self.host().exists(SYSCTL_FILE) {
            self.comments += 1;
            script += &format!("; echo '# by hand {}' >>{SYSCTL_FILE}", self.comments);
        }
        self.host().sh(&script);
        script
    }

    fn damage(&mut self, random: &mut Rng) -> String {
        let changes_claims =
            |run: &AppliedRun| run.owners.values().any(|(before, after)| before.wants != after.wants);
        // The ledger is rebuilt from the last run that wrote it, so one with a later writer is picked.
        let script = match &mut self.runs[..] {
            [oldest, .., newest] if random.bool() && changes_claims(newest) => {
                oldest.is_damaged = true;
                format!("truncate -s {} {HISTORY}/{}.journal", random.usize(20..400), oldest.id)
            }
            _ if self.originals == Wants::default() => return "nothing to damage".into(),
            _ => {
                self.is_ledger_lost = true;
                format!("{} {LEDGER}", ["rm -f", "truncate -s 0", "truncate -s 100"][random.usize(..3)])
            }
        };
        self.host().sh(&script);
        script
    }

    /// Reads the host without kerntune, and then asks `status`.
    fn check(&self, story: &[String]) {
        let (host, story) = (self.host(), story.join("\n"));
        let live = host.sh(&format!("cat {}", Vec::from_iter((0..3).map(path)).join(" ")));
        assert_eq!(
            Vec::from_iter(live.lines().map(|value| value.parse::<u32>().unwrap())),
            self.live,
            "{story}"
        );

        let file = host.sh(&format!("cat {SYSCTL_FILE} 2>/dev/null || :"));
        for (key, name) in KEYS.iter().enumerate() {
            let stored =
                file.lines().filter_map(|line| line.strip_prefix(&format!("{name} = "))?.parse().ok());
            match (demand(&self.owners, key), &Vec::from_iter(stored)[..]) {
                (None, []) => {}
                (Some(wanted), &[stored]) if holds(key, wanted, stored) => {}
                (wanted, stored) => {
                    panic!("{name} is stored as {stored:?}, and wanted as {wanted:?}\n{story}")
                }
            }
        }
        assert_eq!(file.matches("# by hand").count(), self.comments, "{story}");

        let has_drifted =
            (0..3).any(|key| demand(&self.owners, key).is_some_and(|it| !holds(key, it, self.live[key])));
        let status = self.fleet.kerntune(&["status", "--detailed-exitcode"]);
        assert_eq!(status.code, if has_drifted || self.is_ledger_lost { 2 } else { 0 }, "{status}\n{story}");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn any_history_leaves_the_values_that_the_model_has() {
    for seed in 0..std::env::var("KERNTUNE_SEEDS").map_or(3, |seeds| seeds.parse().unwrap()) {
        let (fleet, mut random) = (Fleet::up(1), Rng::with_seed(seed));
        let mut model = Model {
            fleet: &fleet,
            live: std::array::from_fn(|key| fleet.host(1).read(&path(key)).parse().unwrap()),
            originals: Wants::default(),
            owners: Default::default(),
            runs: vec![],
            is_last_undone: false,
            is_ledger_lost: false,
            comments: 0,
        };
        let mut story = vec![format!("seed {seed}")];
        for _ in 0..STEPS {
            println!("{}", story[story.len() - 1]);
            story.push(match random.u8(..20) {
                0..10 => model.apply(&mut random),
                10..14 => model.roll_back_last(),
                14 => model.roll_back_playbook(random.usize(..2)),
                15..18 => model.change_by_hand(&mut random),
                _ => model.damage(&mut random),
            });
            model.check(&story);
        }
    }
}
