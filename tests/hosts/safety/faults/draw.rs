//! What fault number N is. It follows from the seed and N alone.
//!
//! Faults come in acts of 150, each with five scenes that take turns. The first 30 have every command, kind and mechanism.

use std::fmt;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use crate::lab::Case;
use crate::safety::CASES;

pub const CAMPAIGN: usize = 10_000;
/// So many faults from the start have every kind in every command.
pub const ONE_OF_EACH: usize = Action::ALL.len() * Kind::ALL.len();
const ACT: usize = 5 * ONE_OF_EACH;

/// The command under test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Action {
    Apply,
    Rollback,
    Measure,
    Bisect,
    SavedPlan,
}

impl Action {
    pub const ALL: [Self; 5] = [Self::Apply, Self::Rollback, Self::Measure, Self::Bisect, Self::SavedPlan];

    /// It switches settings back and forth, and leaves the host as it found it.
    pub fn is_benchmark(self) -> bool {
        matches!(self, Self::Measure | Self::Bisect)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    FailingCommand,
    CutLink,
    KilledController,
    KilledScript,
    FullDisk,
    TwoAtOnce,
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::FailingCommand,
        Self::CutLink,
        Self::KilledController,
        Self::KilledScript,
        Self::FullDisk,
        Self::TwoAtOnce,
    ];
}

/// One thing that inject.sh does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blow {
    FailCommand,
    CutConnection,
    /// No new connection works either, until the controller has given up.
    CutLink,
    KillController,
    KillScript,
    /// Kills every process of the login.
    KillLogin,
    FillDisks {
        disks: &'static str,
        /// Leaves room for a write to get part of the way.
        free_pages: u8,
        /// Takes each block that comes free later, as a busy log would.
        is_greedy: bool,
    },
}

impl Blow {
    fn draw(kind: Kind, random: &mut Rng) -> Self {
        match kind {
            Kind::CutLink => Self::CutConnection,
            Kind::KilledController => Self::KillController,
            Kind::KilledScript if random.bool() => Self::KillScript,
            Kind::KilledScript => Self::KillLogin,
            Kind::FullDisk => Self::FillDisks {
                disks: ["/var/lib", "/etc", "/etc /boot", "/etc /boot /var/lib"][random.usize(..4)],
                free_pages: [0, 0, 1, 3][random.usize(..4)],
                is_greedy: random.u8(..3) == 0,
            },
            Kind::FailingCommand | Kind::TwoAtOnce => Self::FailCommand,
        }
    }
}

/// As inject.sh reads it.
impl fmt::Display for Blow {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::FillDisks { disks, free_pages, is_greedy } => {
                write!(f, "FillDisks {free_pages} {is_greedy} {disks}")
            }
            _ => write!(f, "{self:?}"),
        }
    }
}

/// A command, its playbook, and the host that it finds. Many faults share one, since setting it up takes several runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    pub number: usize,
    pub action: Action,
    /// Indices into `CASES`.
    pub cases: Vec<usize>,
    /// The host has had an earlier version of the playbook, so a run also replaces files and restores settings.
    pub has_earlier_version: bool,
    /// The playbook is applied before the command.
    pub is_applied: bool,
    /// A rollback takes back everything, and not one run.
    pub takes_back_all: bool,
}

impl Scene {
    fn draw(seed: u32, act: usize, place_in_act: usize) -> Self {
        let number = act * Action::ALL.len() + place_in_act;
        let mut random = random_for(seed, 1, number);
        // A benchmark costs several runs, so only every third act has them.
        let action = match Action::ALL[place_in_act] {
            action if act.is_multiple_of(3) => action,
            Action::Measure => Action::Apply,
            Action::Bisect => [Action::Rollback, Action::SavedPlan][act % 3 - 1],
            action => action,
        };
        let is_switchable =
            |case: &Case| !case.needs_reboot && !["load", "take_over"].contains(&&*case.stored_as);
        let mut cases = Vec::from_iter(
            (0..CASES.len()).filter(|&it| !action.is_benchmark() || is_switchable(&CASES[it])),
        );
        if act == 0 {
            cases = dealt_to(action, seed);
        } else if action.is_benchmark() || number % 56 != 11 {
            // A run's cost grows with its settings, so few scenes have them all. The first case goes round.
            let round = if action.is_benchmark() { act / 3 } else { act };
            let more = (random.u8(..4) == 0).then(|| cases[random.usize(..cases.len())]);
            cases = [cases[(round + 3 * place_in_act) % cases.len()]].into_iter().chain(more).collect();
        }
        cases.sort_unstable();
        cases.dedup();
        Self {
            number,
            action,
            cases,
            has_earlier_version: random.bool(),
            is_applied: action == Action::Rollback || action.is_benchmark() && random.u8(..4) == 0,
            takes_back_all: action == Action::Rollback && random.bool(),
        }
    }

    pub fn cases(&self) -> impl Iterator<Item = &'static Case> {
        self.cases.iter().map(|&index| &CASES[index])
    }
}

/// The first act's share of all cases. The benchmarks take a kernel file each, and one command takes all that need GRUB.
fn dealt_to(action: Action, seed: u32) -> Vec<usize> {
    let mut random = random_for(seed, 0, CAMPAIGN);
    let owner = |case: &Case| match &*case.stored_as {
        "sysctl" => Action::Measure,
        "file" => Action::Bisect,
        _ if case.needs_reboot => Action::Apply,
        _ if random.bool() => Action::Rollback,
        _ => Action::SavedPlan,
    };
    CASES
        .iter()
        .map(owner)
        .enumerate()
        .filter(|(_, owner)| *owner == action)
        .map(|(index, _)| index)
        .collect()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub number: usize,
    pub scene: Scene,
    pub kind: Kind,
    /// Each with how far, from 0 to 1, it comes into the run. A second one comes that far into what follows the first.
    pub blows: Vec<(Blow, f64)>,
    /// After a killed controller the command is run again, and recovers the host before the host's timer does.
    pub is_taken_over: bool,
}

impl Fault {
    pub fn draw(seed: u32, number: usize) -> Self {
        let scene = Scene::draw(seed, number / ACT, number % Action::ALL.len());
        let action = scene.action;
        let turn = number % ACT / Action::ALL.len();
        let kind = Kind::ALL[turn % Kind::ALL.len()];
        let mut random = random_for(seed, 0, number);
        let is_taken_over = random.bool();

        // A benchmark's later runs repeat its first ones, and cost more to reach.
        let place = random.f64().powi(if action.is_benchmark() { 3 } else { 1 });
        let mut blows = match kind {
            Kind::TwoAtOnce => {
                let [first, second] = two_blows(&mut random, is_taken_over);
                vec![(first, place), (second, random.f64())]
            }
            // The controller tries for most of a minute, so small samples have none of these.
            Kind::CutLink if number % ACT >= ACT - ONE_OF_EACH => vec![(Blow::CutLink, place)],
            _ => vec![(Blow::draw(kind, &mut random), place)],
        };
        for (blow, _) in &mut blows {
            if let (Blow::FillDisks { disks, .. }, true) = (blow, action.is_benchmark()) {
                // It writes nowhere else.
                *disks = "/var/lib";
            }
        }
        Self { number, scene, kind, blows, is_taken_over }
    }
}

/// Two blows of which the second still has something to hit.
fn two_blows(random: &mut Rng, is_taken_over: bool) -> [Blow; 2] {
    loop {
        let blows = [(); 2].map(|()| Blow::draw(Kind::ALL[random.usize(..5)], random));
        match blows {
            [Blow::FillDisks { .. }, Blow::FillDisks { .. }] => {}
            [Blow::KillController, Blow::KillController | Blow::CutConnection | Blow::KillLogin]
                if !is_taken_over => {}
            _ => return blows,
        }
    }
}

fn random_for(seed: u32, purpose: u8, index: usize) -> Rng {
    Rng::with_seed(u64::from(seed) << 32 | u64::from(purpose) << 24 | index as u64).fork()
}

#[test]
fn the_campaign_has_every_kind_for_each_mechanism_that_a_command_can_change() {
    let mut met = std::collections::BTreeSet::new();
    for fault in (0..CAMPAIGN).map(|number| Fault::draw(super::SEED, number)) {
        met.extend(fault.scene.cases().map(|case| (fault.scene.action, fault.kind, case.mechanism)));
    }
    for (action, kind) in Action::ALL.into_iter().flat_map(|action| Kind::ALL.map(|kind| (action, kind))) {
        let missed = kerntune::mechanism_names().filter(|name| !met.contains(&(action, kind, name)));
        let mut missed = Vec::from_iter(missed);
        missed.sort_unstable();
        let unswitchable = ["cmdline", "daemon", "isolation", "kconfig", "modules"];
        assert_eq!(missed, unswitchable[..if action.is_benchmark() { 5 } else { 0 }], "{action:?}, {kind:?}");
    }
}
