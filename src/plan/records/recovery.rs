//! Reads a host's ledger, and rebuilds a lost or damaged one. The journal of each run that wrote it has its whole text.

use super::history::{HISTORY_PROBE, History, journal_count};
use super::ledger::{Claim, Ledger, PATH};
use super::versioned;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::boot::drop_in_edits;
use crate::mechanism::HostState;
use crate::mechanism::shared::persist::{BootFiles, foreign};
use crate::script::probe::{Query, Snapshot};
use crate::script::step::run::SEQUENCE;
use crate::script::step::waiting::TrialState;
use crate::script::step::{FileEdit, Step};

pub fn copies_query() -> Query {
    Query::Call(HISTORY_PROBE.call_bare("kt_probe_ledger_copies"))
}

/// A reset can leave a file that has only its length.
fn is_blank(text: &str) -> bool {
    text.trim_matches(['\0', ' ', '\n']).is_empty()
}

/// What rebuilding reads. Nothing on a host whose ledger is whole, or that has had no run.
pub fn queries(ledger: &Result<Ledger, Refusal>, snapshot: &Snapshot) -> Vec<Query> {
    let is_whole = snapshot.value(PATH).is_some_and(|text| !is_blank(text))
        && ledger.as_ref().is_ok_and(|ledger| ledger.rebuilt_from.is_none());
    let has_runs = snapshot.exists(SEQUENCE) || snapshot.exists(PATH) || journal_count(snapshot) > 0;
    if is_whole || !has_runs { vec![] } else { vec![History::query(), copies_query()] }
}

/// The newest runs that wrote the ledger, each with its trial and that step.
fn copies(snapshot: &Snapshot) -> impl Iterator<Item = (&str, Option<TrialState>, Option<FileEdit>)> {
    let mut lines = snapshot.output("ledger copies").into_iter().flat_map(|output| output.text.lines());
    std::iter::from_fn(move || {
        let (run, trial) = (lines.next()?, TrialState::parse(lines.next()?));
        let step = serde_json::Deserializer::from_str(lines.next()?).into_iter().next();
        Some((run, trial, if let Some(Ok(Step::File(edit))) = step { Some(edit) } else { None }))
    })
}

/// The run that last wrote the ledger.
pub fn last_writer(snapshot: &Snapshot) -> Option<&str> {
    copies(snapshot).next().map(|(run, ..)| run)
}

impl Ledger {
    /// The ledger as it stands after the reboots and verdicts since it was written. Empty on a host that has none.
    pub fn read(host: &HostState) -> Result<Self, Refusal> {
        let text = host.snapshot.file(PATH).known()?.filter(|text| !is_blank(text));
        let needs_root = || History::read(host.snapshot).is_err_and(|why| why.code == ReasonCode::NeedsRoot);
        let Some(text) = text else {
            if needs_root() && foreign::stores_anything(host.snapshot) {
                return Err(ReasonCode::NeedsRoot.because(format!("{PATH} is lost: add -b to rebuild it")));
            }
            return Ok(rebuild(host).unwrap_or_default());
        };
        versioned::refuse_newer(PATH, text).map_err(|why| ReasonCode::BadRecord.because(why))?;
        match Self::parse(text) {
            Ok(ledger) => Ok(ledger.brought_up_to_date(TrialState::read(host.snapshot), host)),
            Err(Refusal { code, message, .. }) => rebuild(host).ok_or_else(|| {
                code.because(match needs_root() {
                    true => {
                        format!("{message}. Add -b to rebuild it")
                    }
                    false => format!(
                        "{message}, and no journal can rebuild it. Move it away, and apply all of the host's \
                         playbooks in one command"
                    ),
                })
            }),
        }
    }
}

fn rebuild(host: &HostState) -> Option<Ledger> {
    let history = History::read(host.snapshot).ok()?;
    let parsed = |(age, (run, trial, edit)): (usize, (_, _, Option<FileEdit>))| {
        Some((age, run, trial, edit?.after.as_deref().map(Ledger::parse).transpose().ok()?))
    };
    let (age, run, trial, ledger): (_, &str, Option<TrialState>, _) =
        copies(host.snapshot).enumerate().find_map(parsed)?;
    let mut ledger = ledger.unwrap_or_default().brought_up_to_date(trial, host);
    let may_be_stale = age > 0
        || history.damaged.iter().any(|damaged| damaged.id.as_str() > run)
        || history.find(run).is_none_or(|run| history.has_gap_after(run));
    if may_be_stale {
        forget_unstored(&mut ledger, host);
    }
    let is_needed = ledger != Ledger::default() || host.snapshot.exists(PATH);
    is_needed.then(|| Ledger { rebuilt_from: Some(run.into()), ..ledger })
}

/// Drops the claims that the host no longer stores, so that none comes back which a lost run took away.
fn forget_unstored(ledger: &mut Ledger, host: &HostState) {
    let is_stored = |claim: &Claim| match claim.edit() {
        Some(edit) => {
            drop_in_edits(host.snapshot).contains(edit)
                || host.running_cmdline().is_ok_and(|running| edit.holds_in(running))
        }
        None => BootFiles::of(&[claim.rule()]).render().iter().all(|(path, text)| {
            let now = host.snapshot.value(path).unwrap_or_default();
            text.as_ref().is_none_or(|text| foreign::has_settings_of(path, now, text))
        }),
    };
    ledger.claims.retain(is_stored);
    let claims = &ledger.claims;
    ledger
        .originals
        .retain(|it| claims.iter().any(|(_, claim)| claim.section == it.section && claim.label == it.label));
    if claims.owners().next().is_none() {
        *ledger = Ledger::default();
    }
}
