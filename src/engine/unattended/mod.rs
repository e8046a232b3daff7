//! Leaves a new command line on trial for the next boot, with a script by which the host judges that boot itself.

mod units;

use std::time::Duration;

use crate::boot::{Boot, Trial, Update};
use crate::mechanism::HostState;
use crate::mechanism::cmdline::effect_checks;
use crate::plan::Actions;
use crate::plan::records::ledger::{Ledger, LineOnTrial};
use crate::script::shell::{Call, Library, Script};
use crate::script::step::run::trial_marker;
use crate::script::step::waiting::{WAITING, WITHDRAWN, WaitingStep};
use crate::script::step::{BOOT, FILES, Step, TrialStep, Undoable, private_mode};
use crate::side_effects::SSH_PATH;

static NETWORK: Library = Library { source: include_str!("network.sh"), needs: &[&WAITING, &SSH_PATH] };
static JUDGE: Library = Library { source: include_str!("judge.sh"), needs: &[&NETWORK, &BOOT] };

/// `actions` with a trial for the run `id` in place of the edits to the loader's files, which the host makes later.
pub fn on_trial(actions: Actions, id: &str, limit: Duration, host: &HostState) -> Result<Actions, String> {
    let boot = host.boot()?;
    let edits = actions.after.claims.edits();
    let update = boot.update_for_trial(&edits, &actions.before.boot)?;
    let trial = boot.trial(&update.result, &trial_marker(id), limit)?;

    let kept = actions.after.with_line_of(&update);
    let waiting = Ledger {
        boot: actions.before.boot.clone(),
        trial: Some(LineOnTrial::new(id, actions.before.booted_claims(), &update)),
        ..kept.clone()
    };
    let mut verbs = Verbs::default();
    verbs.add_entry_points(id, limit);
    verbs.add_arming(id, &trial);
    verbs.add_disarming(id, &trial);
    verbs.add_keeping(boot, &update, &trial);
    // What the host already runs with is not on trial, and another playbook's old mistake must not fail this one.
    let running = host.running_cmdline()?;
    let tried = Vec::from_iter(edits.iter().copied().filter(|edit| !edit.holds_in(running)));
    verbs.always_on("check-effects", effect_checks(&tried, &update.result, host));
    let claims = serde_json::to_string(&waiting.claims.boot_only()).unwrap_or_default();
    verbs.always_on("withdraw-running", [write(WITHDRAWN, &claims)]);
    // A rollback of everything leaves only the history, once its line is kept.
    let forget = kept.text().is_none().then(|| kept.step(waiting.text().as_deref()).forward());
    verbs.on("forget", [forget.unwrap_or_else(|| FILES.call_bare("false"))]);

    let install = Step::Waiting(WaitingStep::Install { run: id.into(), script: verbs.text() });
    let retire = actions.retire.clone().map(Step::Waiting);
    let files = actions.files.iter().cloned().chain(retire).chain([install]).collect();
    Ok(Actions { files, boot: None, retire: None, after: waiting, ..actions })
}

fn write(path: &str, text: &str) -> Call {
    JUDGE.call("kt_write_own", [path, text].into_iter().chain(private_mode(path, text)))
}

/// A script that runs only the calls of the verb that it is started with.
#[derive(Default)]
struct Verbs(Script);

impl Verbs {
    fn on(&mut self, verb: &str, calls: impl IntoIterator<Item = Call>) {
        self.0.extend(calls.into_iter().map(|call| JUDGE.call("kt_on", [verb]).around(call)));
    }

    /// Like `on`, but goes on past a call that fails.
    fn always_on(&mut self, verb: &str, calls: impl IntoIterator<Item = Call>) {
        self.0.extend(calls.into_iter().map(|call| JUDGE.call("kt_always_on", [verb]).around(call)));
    }

    fn text(mut self) -> String {
        self.0.push(JUDGE.call_bare("kt_verb_end"));
        format!("# Written by kerntune, to try a command line at the next boot.\n{}", self.0.text())
    }

    fn add_entry_points(&mut self, id: &str, limit: Duration) {
        self.on("judge", [JUDGE.call("kt_trial_judge", [id, &limit.as_secs().to_string()])]);
        self.on("review", [JUDGE.call("kt_trial_review", [id])]);
        for verb in ["follow", "shutdown"] {
            self.on(verb, [JUDGE.call("kt_trial_follow", [id])]);
        }
        self.on("note-network", [NETWORK.call_bare("kt_note_network")]);
    }

    /// The units are on the disk before the loader is told, so that no trial boot goes unjudged.
    fn add_arming(&mut self, id: &str, trial: &Trial) {
        self.on("arm", units::units(id).map(|(path, text)| write(path, &text)));
        self.on("arm", units::LINKS.map(|(link, unit)| FILES.call("kt_link", [link, unit])));
        self.on("arm", units::HOOKS.map(|path| JUDGE.call("kt_write_hook", [path, &units::hook()])));
        self.on("arm", [FILES.call_bare("kt_sync_names"), JUDGE.call_bare("kt_trial_start_unit")]);
        self.on("arm", trial.files.iter().filter_map(|file| Some(write(&file.path, file.after.as_ref()?))));
        self.on("arm", trial.steps.iter().map(TrialStep::call));
        self.on("arm", trial.baseline.iter().map(|path| JUDGE.call("kt_restore_baseline", [path])));
        self.on("arm", trial.follow.clone());
        self.on("arm", trial.baseline.iter().map(|path| JUDGE.call("kt_save_baseline", [path])));

        self.on("select", trial.steps.iter().map(TrialStep::call));
        self.on("repoint", trial.follow.clone());
        self.on("is-armed", trial.is_armed.clone());
        self.on("is-there", trial.files.iter().map(|file| FILES.call("test", ["-e", &file.path])));
    }

    /// The units go only once the loader is disarmed, so that the next boot tries again if that fails.
    fn add_disarming(&mut self, id: &str, trial: &Trial) {
        let remove = |path: &str| JUDGE.call("kt_remove_own", [path]);
        self.always_on("disarm", trial.steps.iter().rev().map(TrialStep::undo));
        self.always_on("disarm", trial.files.iter().map(|file| remove(&file.path)));
        self.on("disarm", units::HOOKS.map(remove));
        self.on("disarm", units::LINKS.map(|(link, _)| remove(link)));
        self.on("disarm", units::units(id).map(|(path, _)| remove(path)));
        let last =
            [FILES.call_bare("kt_sync_names"), JUDGE.call("kt_remove_if_empty", [units::EMERGENCY_WANTS])];
        self.on("disarm", last);
    }

    fn add_keeping(&mut self, boot: &Boot, update: &Update, trial: &Trial) {
        self.on("keep", boot.keep_calls(update));
        self.always_on("unkeep", boot.unkeep_calls(update));
        self.always_on("withdraw-running", trial.template.clone().map(|edit| Step::File(edit).forward()));
    }
}
