//! Reading one host, or its saved snapshot.

use std::net::IpAddr;
use std::time::Duration;

use super::session::{JOURNALS_AT_ONCE, Session};
use super::{Access, Engine, Event, Machine, reboot};
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret;
use crate::engine::snapshot_files;
use crate::engine::transport::{self, Target};
use crate::facts::{self, Facts, FactsUsed};
use crate::mechanism::HostState;
use crate::plan::records::history::History;
use crate::plan::records::journal::{Header, RunKind};
use crate::plan::records::ledger;
use crate::plan::{self, Goal, HostPlan};
use crate::script::probe::{Query, Snapshot};
use crate::script::step::presence::Presence;
use crate::script::step::run::{self, Answer, HOLDER, SEQUENCE};
use crate::script::step::waiting::{self, TRIAL_HOME, TrialState};

/// The time limit for undoing a dead run, which may regenerate a bootloader's configuration.
const RECOVERY_LIMIT: Duration = Duration::from_secs(600);
/// How long a run that replaces a trial waits for the host to judge that trial's boot.
const VERDICT_LIMIT: Duration = Duration::from_secs(240);

impl From<transport::Error> for Refusal {
    fn from(error: transport::Error) -> Self {
        match error {
            transport::Error::Privilege(why) => ReasonCode::NeedsRoot.because(why),
            transport::Error::Unreachable(why) | transport::Error::Lost(why) => {
                ReasonCode::Unreachable.because(why)
            }
        }
    }
}

/// Gives a failed login a cause without the host's name and address, so that hosts which fail alike share one line.
fn alike_on_all_hosts(refusal: Refusal, machine: &Machine, target: &Target) -> Refusal {
    let address = target.address();
    let is_the_host = |word: &str| {
        word == machine.host.name
            || word.parse::<IpAddr>().is_ok()
            || (word.len() > 1 && address.split(['@', ':']).any(|it| it == word) && word.contains('.'))
    };
    let is_between_words = |c: char| !(c.is_alphanumeric() || "._-".contains(c));
    let general = |piece: &str| {
        let word = piece.trim_end_matches(is_between_words);
        if is_the_host(word) { format!("HOST{}", &piece[word.len()..]) } else { piece.into() }
    };
    let cause = String::from_iter(refusal.message.split_inclusive(is_between_words).map(general));
    refusal.caused_by(cause)
}

fn locked_by(holder: &str) -> Refusal {
    ReasonCode::Locked.because(format!("{holder} holds its lock"))
}

/// Builds up one host's snapshot, asking the host only for what is not in it yet.
pub struct HostReader<'e> {
    /// `None` for a saved snapshot, to which nothing can be added.
    pub(super) session: Option<Session<'e>>,
    pub snapshot: Snapshot,
}

impl<'e> HostReader<'e> {
    pub fn open(engine: &'e Engine, machine: &'e Machine) -> Result<Self, Refusal> {
        Self::connect(engine, machine).inspect_err(|_| engine.note_unanswered(&machine.host.name))
    }

    fn connect(engine: &'e Engine, machine: &'e Machine) -> Result<Self, Refusal> {
        let (session, snapshot) = match &machine.access {
            Access::Live(target) => {
                if let Some(why) = target.mistaken_identity() {
                    return Err(alike_on_all_hosts(ReasonCode::Unsafe.because(why), machine, target));
                }
                let session = Session::open(engine, &machine.host.name, target);
                (
                    Some(session.map_err(|error| alike_on_all_hosts(error.into(), machine, target))?),
                    Snapshot::default(),
                )
            }
            Access::Snapshot(path) => {
                (None, snapshot_files::read(path).map_err(|why| ReasonCode::BadRecord.because(why))?)
            }
            Access::Missing(why) => return Err(why.clone()),
        };
        Ok(Self { session, snapshot })
    }

    /// Whether the host is the machine that kerntune runs on.
    pub fn is_local(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.target.is_local())
    }

    /// Reads what is not in the snapshot yet, in one round trip.
    pub fn read(&mut self, mut queries: Vec<Query>) -> Result<(), Refusal> {
        if self.session.is_none() {
            return Ok(());
        }
        queries.retain(|query| !self.snapshot.answers(query));
        if queries.is_empty() { Ok(()) } else { self.probe(queries, 1) }
    }

    /// One round trip, which may take this many of the engine's `timeouts`.
    fn probe(&mut self, queries: Vec<Query>, timeouts: u32) -> Result<(), Refusal> {
        let Some(session) = &mut self.session else { return Ok(()) };
        let answered = session.probe(queries, &mut self.snapshot, session.engine.timeout * timeouts);
        Ok(answered.inspect_err(|_| session.engine.note_unanswered(session.name))?)
    }

    /// Reads everything that a saved snapshot holds, which takes a slow host longer than a plan does.
    pub fn read_everything(&mut self) -> Result<(), Refusal> {
        if self.session.is_none() {
            return Ok(());
        }
        self.probe(plan::needs::everything(), 4)?;
        let of_next_kernel = HostState::new(&self.snapshot).next_kernel_queries();
        self.read(of_next_kernel)
    }

    /// Reads the facts that are used, and in the same round trip what every plan reads.
    pub fn facts(&mut self, used: &FactsUsed) -> Result<Facts, Refusal> {
        if *used != FactsUsed::default() {
            self.read([facts::queries(used), plan::basics()].concat())?;
        }
        Ok(Facts::of(&self.snapshot, used))
    }

    pub fn read_for(&mut self, goal: &Goal) -> Result<(), Refusal> {
        if self.session.is_none() {
            return Ok(());
        }
        if !plan::basics().iter().all(|query| self.snapshot.answers(query)) {
            self.read(plan::needs(goal, &self.snapshot))?;
        }
        for _ in 0..plan::needs::MOST_ROUNDS {
            let queries = plan::needs(goal, &self.snapshot);
            let is_last = !plan::needs::reads_records(&queries);
            self.read(queries)?;
            if is_last {
                break;
            }
        }
        Ok(())
    }

    /// Whether a run has begun or ended since the snapshot's first reading, which then mixes two states.
    pub fn has_met_a_run(&mut self) -> Result<bool, Refusal> {
        let Some(session) = &mut self.session else { return Ok(false) };
        let (records, mut now) = ([ledger::PATH, HOLDER, SEQUENCE], Snapshot::default());
        session.probe(records.map(Query::read).into(), &mut now, session.engine.timeout)?;
        Ok(records.iter().any(|path| now.value(path) != self.snapshot.value(path)))
    }

    pub fn history(&mut self) -> Result<History, Refusal> {
        self.read(vec![History::query(), Query::read(SEQUENCE)])?;
        History::read(&self.snapshot)
    }

    /// Reads the journals of `runs` a few at a time, and hands each over.
    pub fn each_journal(
        &mut self,
        runs: &[&str],
        mut take: impl FnMut(Result<Header, String>),
    ) -> Result<(), Refusal> {
        let Some(session) = &mut self.session else { return Ok(()) };
        for runs in runs.chunks(JOURNALS_AT_ONCE) {
            session.journals(runs)?.into_iter().for_each(&mut take);
        }
        Ok(())
    }

    /// Whether a run that holds the lock, or has this host as its canary, would split a fleet with a run for `goal`.
    pub fn is_held_by_rival(&mut self, goal: &Goal) -> bool {
        let own = Vec::from_iter(goal.operation.owners().map(String::from));
        let holder = self.snapshot.value(HOLDER).map(|line| run::run_of_holder(line).to_owned());
        let holder = holder.and_then(|run| {
            let stamp = self.history().ok()?.find(&run)?.stamp.clone();
            let playbooks =
                stamp.playbooks().filter(|_| stamp.kind != RunKind::Rollback).map(String::from).collect();
            Some(Presence::RollingOut { run, playbooks })
        });
        Presence::all(&self.snapshot).chain(holder).any(|other| other.is_rival_of(&own))
    }

    pub fn plan(&mut self, goal: &Goal) -> Result<HostPlan, Refusal> {
        self.read_for(goal)?;
        Ok(plan::plan(goal, &self.snapshot))
    }

    /// Plans in order to change the host: a dead run is undone first, and a live one refuses us.
    pub fn plan_to_apply(&mut self, goal: &Goal) -> Result<HostPlan, Refusal> {
        let mut plan = self.plan(goal)?;
        if plan.actions.is_locked {
            self.take_over()?;
            plan = self.plan(goal)?;
        }
        if plan.actions.retire.is_some() || (goal.may_reboot && plan.actions.needs_reboot) {
            self.await_verdict()?;
            plan = self.plan(goal)?;
        }
        if plan.actions.is_locked {
            let holder = run::describe_holder(self.snapshot.value(HOLDER).unwrap_or_default());
            return Err(locked_by(&holder));
        } else if let Some(run) = Presence::undraining(&self.snapshot) {
            return Err(ReasonCode::Locked.because(format!("run {run} is still undraining it")));
        }
        Ok(plan)
    }

    /// If the host is judging an unattended trial, lets it finish, and forgets what was read before.
    fn await_verdict(&mut self) -> Result<(), Refusal> {
        let state = TrialState::read(&self.snapshot);
        let is_judging =
            state.is_some_and(|state| state.is_running(&self.snapshot)) && self.snapshot.exists(TRIAL_HOME);
        if let Some(session) = self.session.as_mut().filter(|_| is_judging) {
            session.report("waiting for it to judge its trial boot");
            session.run(&waiting::await_verdict(VERDICT_LIMIT), VERDICT_LIMIT + session.engine.timeout)?;
            self.snapshot = Snapshot::default();
        }
        Ok(())
    }

    /// If a run holds the lock and is dead, undoes it, and forgets what was read before.
    pub fn take_over(&mut self) -> Result<(), Refusal> {
        let holder = self.snapshot.value(HOLDER).filter(|holder| !holder.is_empty());
        let (Some(holder), Some(session)) = (holder, &mut self.session) else { return Ok(()) };
        let finished = session.run(&run::take_over(), RECOVERY_LIMIT)?;
        match Answer::parse(&finished.stdout) {
            Answer::Locked(holder) => return Err(locked_by(&holder)),
            Answer::Over(run::Ending::Undone(_) | run::Ending::PartlyUndone(_)) => {
                let (name, run) = (session.name, run::describe_holder(holder));
                session.engine.tell(Event::Say(format!(
                    "{name}: undid {run}, which was cut off. {}",
                    secret::mask_recorded(finished.stderr.trim())
                )));
                let marker = run::trial_marker(run::run_of_holder(holder));
                if run::is_on_trial(&self.snapshot, &marker) {
                    reboot::await_fall_back(session, &marker, RECOVERY_LIMIT)
                        .map_err(|why| ReasonCode::Unreachable.because(why))?;
                }
            }
            Answer::Failed(_) if !finished.stderr.trim().is_empty() => {
                let cause =
                    secret::mask_recorded(finished.stderr.trim().lines().next_back().unwrap_or_default());
                let run = run::describe_holder(holder);
                return Err(ReasonCode::Locked.because(format!("the undo of {run} cannot finish: {cause}")));
            }
            _ => {}
        }
        self.snapshot = Snapshot::default();
        Ok(())
    }
}
