//! A seeded campaign of faults in every command that changes a host. See docs/contributing/faults.md.

mod draw;
mod log;
mod selection;
mod stage;
mod subject;
mod tally;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use self::draw::{Action, Blow, Fault, Kind, ONE_OF_EACH, Scene};
use self::log::{Entry, Fate, Log};
use self::selection::Selection;
use self::stage::Stage;
use self::subject::Subject;
use crate::lab::Shell;
use crate::support::unpacked;

const SEED: u32 = 4;
/// A host spends most of a fault waiting for a timer.
const HOSTS_FOR_A_CORE: usize = 8;

/// Runs `work`, and gives the message of its panic.
fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|panic| panic.downcast_ref::<String>().cloned().unwrap_or_default())
}

/// Injects the faults of one scene. A failure leaves its host in an unknown state, so the next fault gets a new host.
fn play(mut faults: &[Fault], report: &impl Fn(&Fault, Result<Fate, String>)) {
    while let [Fault { scene, .. }, ..] = faults {
        let mut stage = match caught(|| Stage::set(Subject::new(scene), scene)) {
            Ok(stage) => stage,
            Err(why) => return faults.iter().for_each(|fault| report(fault, Err(why.clone()))),
        };
        let mut is_sound = true;
        while let ([fault, rest @ ..], true) = (faults, is_sound) {
            let result = caught(|| stage.suffer(fault));
            (faults, is_sound) = (rest, result.is_ok());
            report(fault, result);
        }
    }
}

fn inject(faults: impl Iterator<Item = Fault>, report: impl Fn(&Fault, Result<Fate, String>) + Sync) {
    let mut scenes = BTreeMap::<_, Vec<_>>::new();
    faults.for_each(|fault| scenes.entry(fault.scene.number).or_default().push(fault));
    let hosts = scenes.len().min(HOSTS_FOR_A_CORE * std::thread::available_parallelism().unwrap().get());
    let scenes = Mutex::new(scenes.into_values());
    let next = || scenes.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..hosts {
            scope.spawn(|| {
                while let Some(faults) = next() {
                    play(&faults, &report);
                }
            });
        }
    });
}

#[test]
#[ignore = "needs root: tests/run"]
fn after_any_fault_a_host_is_wholly_old_or_wholly_new() {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let seed = Some(variable("KERNTUNE_FAULTS_SEED")).filter(|seed| !seed.is_empty());
    let seed = seed.map_or(SEED, |seed| seed.parse().expect("KERNTUNE_FAULTS_SEED must be a number"));
    let log = Log(unpacked(&format!("faults/seed-{seed}")));
    let mut entries = log.read();
    entries.retain(|_, entry| entry.fate != Fate::Failed);
    let selection = Selection::parse(&variable("KERNTUNE_FAULTS"))
        .expect("KERNTUNE_FAULTS must be like 100, 2000..3000 or @17,2040")
        .given(&entries.keys().copied().collect());
    let numbers = BTreeSet::from_iter(selection.numbers());
    entries.retain(|number, _| selection.resumes() && numbers.contains(number));
    let due = Vec::from_iter(numbers.iter().filter(|number| !entries.contains_key(number)));
    println!("{selection:?}: {} faults to inject, and {} have passed before", due.len(), entries.len());

    let entries = Mutex::new(entries);
    inject(due.into_iter().map(|&number| Fault::draw(seed, number)), |fault, result| {
        let Fault { number, kind, ref scene, .. } = *fault;
        let mechanisms = Vec::from_iter(scene.cases().map(|case| case.mechanism.to_owned()));
        let failure = result.as_ref().err().map(|why| format!("{fault:?}\n{mechanisms:?}\n{why}"));
        let entry =
            Entry { number, action: scene.action, kind, mechanisms, fate: result.unwrap_or(Fate::Failed) };
        failure.iter().for_each(|_| println!("failed: {fault:?}"));
        if !matches!(selection, Selection::Sample(_)) {
            log.append(&entry, failure.as_deref());
        }
        entries.lock().unwrap().insert(number, entry);
    });

    let entries = Vec::from_iter(entries.into_inner().unwrap().into_values());
    println!("{}", tally::table(&entries));
    assert_eq!(entries.len(), numbers.len());
    let failed =
        Vec::from_iter(entries.iter().filter(|it| it.fate == Fate::Failed).map(|it| it.number.to_string()));
    assert!(
        failed.is_empty(),
        "KERNTUNE_FAULTS=@{} reruns those that failed; see {:?}",
        failed.join(","),
        log.0
    );
    if (0..ONE_OF_EACH).all(|number| numbers.contains(&number)) {
        assert_eq!(tally::missed(&entries), [""; 0], "no fault has hit these");
    }
}

#[test]
#[ignore = "needs root: tests/run"]
fn an_undo_that_only_pretends_is_found_out() {
    let cases = vec![super::CASES.iter().position(|case| case.mechanism == "ethtool").unwrap()];
    let scene = Scene {
        number: 0,
        action: Action::Apply,
        cases,
        has_earlier_version: false,
        is_applied: false,
        takes_back_all: false,
    };
    let subject = Subject::new(&scene);
    subject.host().stand_in(
        "ethtool",
        r#"case ${FAULTS-}:$* in ?*:-K*' on'*) ;; *) exec /usr/sbin/ethtool "$@" ;; esac"#,
    );
    let mut stage = Stage::set(subject, &scene);
    let blows = vec![(Blow::KillController, 0.6)];
    let fault =
        Fault { number: 0, scene: scene.clone(), kind: Kind::KilledController, blows, is_taken_over: false };
    let why = caught(|| stage.suffer(&fault)).unwrap_err();
    assert!(why.contains("not as the exit code says") && why.contains("+ features: off off"), "{why}");
}
