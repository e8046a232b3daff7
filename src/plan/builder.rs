//! A plan while it is being made, and the last stage, which works out the files.

use std::collections::BTreeMap;

use super::records::ledger::{self, Claim, Claims, Ledger, Original, Staged};
use super::records::versioned;
use super::row::{Row, State};
use super::{Actions, HostPlan, boot_params};
use crate::base::diagnostic::Diagnostic;
use crate::mechanism::{self, Change, HostState, Impact, Knob, Resolved, persist};
use crate::script::probe::Snapshot;
use crate::script::step::run::{HOLDER, SEQUENCE, describe_holder};
use crate::script::step::{OWED, Refresh, Step};

/// A claim in the ledger, at a knob that it selects today.
pub struct Owned<'a> {
    pub owner: &'a str,
    pub claim: &'a Claim,
    pub instance: Resolved,
}

/// Who owns each knob. Of one playbook's claims, the last wins.
pub fn ownership<'a>(claims: &'a Claims, host: &HostState) -> BTreeMap<Knob, Vec<Owned<'a>>> {
    let mut owned = BTreeMap::<_, Vec<Owned>>::new();
    for (owner, claim) in claims.iter() {
        for instance in mechanism::resolve(&claim.setting, host).unwrap_or_default() {
            let holders = owned.entry(instance.knob.clone()).or_default();
            holders.retain(|earlier| earlier.owner != owner);
            holders.push(Owned { owner, claim, instance });
        }
    }
    owned
}

pub struct PlanBuilder<'a, 's> {
    pub host: &'a HostState<'s>,
    pub before: &'a Ledger,
    pub owned: BTreeMap<Knob, Vec<Owned<'a>>>,
    pub may_reboot: bool,
    /// A rollback leaves alone what someone else has changed since.
    pub is_rollback: bool,
    pub claims: Claims,
    pub originals: Vec<Original>,
    pub changes: Vec<Change>,
    pub conflicts: Vec<Diagnostic>,
    pub undoes: Vec<String>,
    rows: Vec<(usize, Row)>,
}

/// Rows that belong to no line of the playbook follow those that do.
pub const LAST: usize = usize::MAX;

impl<'a, 's> PlanBuilder<'a, 's> {
    pub fn new(host: &'a HostState<'s>, before: &'a Ledger, may_reboot: bool) -> Self {
        Self {
            host,
            before,
            owned: ownership(&before.claims, host),
            may_reboot,
            is_rollback: false,
            claims: before.claims.clone(),
            originals: before.originals.clone(),
            changes: vec![],
            conflicts: vec![],
            undoes: vec![],
            rows: vec![],
        }
    }

    pub fn add(&mut self, position: usize, rows: impl IntoIterator<Item = Row>) {
        self.rows.extend(rows.into_iter().map(|row| (position, row)));
    }

    /// To skip an owned setting would give it up, and a failed read is no reason to.
    pub fn block_unreadable_claims(&mut self, owner: &str) {
        let claims = self.before.claims.of(owner);
        for (_, row) in self.rows.iter_mut().filter(|(_, row)| row.state == State::Skipped) {
            let is_owned = claims.iter().any(|claim| claim.section == row.section && claim.label == row.name);
            if is_owned && row.reason.as_deref().is_some_and(Snapshot::means_unknown) {
                row.state = State::Blocked;
            }
        }
    }

    pub fn is_blocked(&self) -> bool {
        self.rows.iter().any(|(_, row)| row.state == State::Blocked)
    }

    /// `owner` is the playbook being applied: only its claims on the command line call for a look at the loader.
    pub fn finish(mut self, owner: Option<&str>) -> HostPlan {
        let (host, before) = (self.host, self.before);
        let mut plan = HostPlan::default();
        let mut after =
            Ledger { claims: self.claims.clone(), originals: self.originals.clone(), ..before.clone() };
        let mut files = self.own_files(&mut after).unwrap_or_else(|why| {
            plan.blockers.push(why);
            vec![]
        });

        let boot = boot_params::update(&mut self, owner);
        if let Some(update) = &boot {
            after.boot = update.memory.clone();
            let booted = before
                .staged
                .as_ref()
                .map_or_else(|| before.claims.boot_only(), |staged| staged.booted.clone());
            let is_staged = booted.edits() != after.claims.edits();
            after.staged =
                host.boot_id().filter(|_| is_staged).map(|id| Staged { boot_id: id.into(), booted });
        }
        if self.is_rollback && after.claims == Claims::default() {
            after.staged = None;
        }

        let settings = self.claims.iter().map(|(_, claim)| &claim.setting);
        self.changes.extend(mechanism::interplay::follow_ups(&self.changes, settings, host));
        let mut actions = Actions {
            changes: std::mem::take(&mut self.changes),
            boot,
            ledger_text: host.snapshot.file(ledger::PATH).value().map(Into::into),
            before: before.clone(),
            after,
            undoes: std::mem::take(&mut self.undoes),
            sequence: host.snapshot.value(SEQUENCE).and_then(|text| text.parse().ok()).unwrap_or(0) + 1,
            is_locked: host.snapshot.value(HOLDER).is_some_and(|line| !line.is_empty()),
            ..Actions::default()
        };
        files.extend(self.owed(&files, &actions));
        actions.files = files;
        self.explain(&actions);
        self.rows.sort_by_key(|(position, _)| *position);
        plan.rows = self.rows.into_iter().map(|(_, row)| row).collect();
        plan.conflicts = self.conflicts;
        plan.notes = notes(&plan.rows, &actions, host);
        actions.needs_reboot = plan.rows.iter().any(|row| row.impact == Some(Impact::Reboot));
        plan.boot = boot_params::boot_plan(&actions, self.may_reboot, host);
        if self.may_reboot
            && actions.needs_reboot
            && (host.facts().is_container() || !(host.runs_systemd() || host.boot().is_ok()))
        {
            plan.blockers.push(
                "it needs a reboot, and is a container or has no boot of its own that kerntune knows".into(),
            );
        }
        plan.actions = actions;
        plan
    }

    fn own_files(&mut self, after: &mut Ledger) -> Result<Vec<Step>, String> {
        let mut files = persist::render(&after.claims.kept());
        files.retain(|(path, wanted)| {
            let is_foreign = |now: &str| {
                Some(now) != wanted.as_deref()
                    && self.before.written.get(*path) != Some(&versioned::digest(now))
            };
            let is_edited = self.is_rollback && self.host.snapshot.file(path).value().is_some_and(is_foreign);
            if is_edited && after.claims != self.before.claims {
                let reason = Some("someone has edited it since, so it is left as it is".into());
                self.add(LAST, [Row { reason, ..Row::new("file", path, State::Skipped) }]);
            }
            !is_edited
        });
        after
            .written
            .retain(|path, _| after.claims != Claims::default() && !files.iter().any(|file| file.0 == path));
        after.written.extend(
            files.iter().filter_map(|(path, text)| Some(((*path).into(), versioned::digest(text.as_ref()?)))),
        );
        persist::steps(&files, self.host)
    }

    /// The refreshes that an earlier run began, and that this one would not otherwise do.
    fn owed(&self, files: &[Step], actions: &Actions) -> Vec<Step> {
        let snapshot = self.host.snapshot;
        let markers = snapshot.seen(&format!("{OWED}*"));
        let owed = markers
            .into_iter()
            .filter_map(|path| serde_json::from_str::<Refresh>(snapshot.value(path)?).ok());
        let planned = [files, &actions.boot_steps()].concat();
        owed.map(Step::Refresh).filter(|step| !planned.contains(step)).collect()
    }

    /// Nothing may be done that the plan does not show.
    fn explain(&mut self, actions: &Actions) {
        let is_explained = self.rows.iter().any(|(_, row)| row.state.is_change()) || self.is_blocked();
        let describe = |step: &Step| match step {
            Step::File(edit) if edit.after.is_none() => Some((edit.path.clone(), "No playbook needs it.")),
            Step::File(edit) => Some((edit.path.clone(), "It does not hold what the playbooks own.")),
            Step::Link { path, .. } => Some((path.clone(), "It does not match its unit.")),
            Step::Refresh(refresh) => {
                Some((format!("refresh {}", refresh.name()), "Its files changed since it last ran."))
            }
            _ => None,
        };
        let steps = [actions.files.as_slice(), &actions.boot_steps()].concat();
        for (name, note) in steps.iter().filter(|_| !is_explained).filter_map(describe) {
            self.add(LAST, [Row { notes: vec![note.into()], ..Row::new("file", &name, State::ToPersist) }]);
        }
        if let Some(holder) = self.host.snapshot.value(HOLDER).filter(|_| actions.is_locked) {
            let note = "It is still going, or it was cut off; then an apply or a rollback undoes it first.";
            self.add(
                LAST,
                [Row {
                    notes: vec![note.into()],
                    ..Row::new("lock", &describe_holder(holder), State::ToRestore)
                }],
            );
        }
    }
}

fn notes(rows: &[Row], actions: &Actions, host: &HostState) -> Vec<String> {
    let mut notes = vec![];
    if !host.runs_systemd() && actions.after.written.keys().any(|path| path == persist::REPLAY_SCRIPT) {
        notes.push(format!(
            "systemd is not running, so at boot something else must run {}.",
            persist::REPLAY_SCRIPT
        ));
    } else if !host.runs_systemd() && !actions.after.written.is_empty() {
        notes.push("systemd is not running, so at boot something else must read kerntune's files.".into());
    }
    if actions.before.claims != actions.after.claims && !rows.iter().any(|row| row.state.is_change()) {
        notes.push("No value changes: only the record of which playbooks own these settings does.".into());
    }
    notes
}
