//! The catalog of known losses of performance. Each entry is a playbook, and is checked by planning it.

mod bad_values;
mod facts_read;
mod judge;

use std::path::Path;
use std::sync::Arc;

pub use facts_read::Fact;
use judge::Judge;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::facts::{Backports, Facts, FactsUsed};
use crate::inventory::{Host, Inventory, SharedVars};
use crate::plan::{self, Goal, Row};
use crate::playbook::desired::{Desired, Tuning};
use crate::playbook::{BUILTIN_PREFIX, PerHost, Playbook, Reason, Scope, Skipped, builtins};
use crate::script::probe::{Query, Snapshot};

/// One playbook of the catalog: a known loss of performance, and its fix.
pub struct CatalogEntry {
    /// What a playbook includes to get the fix: `builtin:NAME`, or a path.
    pub include: String,
    pub playbook: Playbook,
}

/// The check of one tuning of an entry on one host.
pub struct Check<'e> {
    pub entry: &'e CatalogEntry,
    /// The tuning, which carries the effect, its source, the tradeoff and any advice.
    pub tuning: Arc<Tuning>,
    pub outcome: CheckResult,
}

/// The result of checking one tuning on one host.
pub enum CheckResult {
    Found(Finding),
    /// What could not be read or worked out.
    Unchecked(String),
    /// Why the host does not show whether it has the loss. Unlike `Unchecked`, no access would change that.
    CannotTell(String),
    /// Why there is nothing to report: a condition is false, or the values are right.
    Passed(String),
}

/// The evidence that a host has a known loss.
#[derive(Clone)]
pub struct Finding {
    /// The settings that are wrong now. Empty if there is only advice.
    pub rows: Vec<Row>,
    /// The facts that the tuning's conditions read, and the build options that it names.
    pub facts: Vec<Fact>,
    /// What would block an apply of the entry now.
    pub obstacles: Vec<String>,
}

/// The entries that are compiled in, by name.
pub fn builtin() -> Result<Vec<CatalogEntry>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let no_file = |path: &Path| Err(Diagnostic::error(format!("{} is not built in", path.display())));
    let mut entries = vec![];
    // Starter playbooks are optional tuning, so a host without one has no finding.
    for builtin in builtins().iter().filter(|builtin| !builtin.path.starts_with("starters/")) {
        let include = format!("{BUILTIN_PREFIX}{}", builtin.name);
        let playbook = Playbook::load(Path::new(&include), &no_file, &mut diagnostics);
        entries.extend(playbook.map(|playbook| CatalogEntry { include, playbook }));
    }
    if diagnostics.has_errors() { Err(diagnostics) } else { Ok(entries) }
}

/// Entries whose host patterns are resolved against an inventory.
pub struct Catalog<'e> {
    entries: Vec<(&'e CatalogEntry, PerHost<'e>)>,
    shared: &'e Arc<SharedVars>,
}

impl<'e> Catalog<'e> {
    /// Resolves each entry's host patterns.
    pub fn bind(
        entries: &'e [CatalogEntry],
        inventory: &Inventory,
        shared: &'e Arc<SharedVars>,
    ) -> Result<Self, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let mut per_host = vec![];
        for entry in entries {
            match entry.playbook.bind(inventory, shared) {
                Ok(playbook) => per_host.push((entry, playbook)),
                Err(errors) => diagnostics.extend(errors),
            }
        }
        if diagnostics.has_errors() { Err(diagnostics) } else { Ok(Self { entries: per_host, shared }) }
    }

    /// Checks every tuning of every entry, for a host of which nothing more can be read.
    pub fn check(&self, host: &Host, snapshot: &Snapshot) -> Vec<Check<'e>> {
        self.select(host, Facts::of(snapshot, &self.facts_used(host))).check(snapshot)
    }

    pub fn facts_used(&self, host: &Host) -> FactsUsed {
        let mut all = FactsUsed::default();
        for (_, per_host) in &self.entries {
            let used = per_host.facts_used(host, self.shared);
            all.all |= used.all;
            all.names.extend(used.names);
        }
        all
    }

    /// Works out which tunings apply, so that only their settings need reading.
    pub fn select(&self, host: &Host, mut facts: Facts) -> HostCatalog<'e> {
        // An audit reports on the kernel that runs, although an entry's fix is for the one that will boot.
        facts.next_kernel = facts.kernel.clone();
        let scope = |facts| Scope { host, shared: self.shared, facts };
        let has_backports = facts.backports.is_some_and(|backports| backports != Backports::None);
        let as_upstream = has_backports.then(|| Facts { backports: Some(Backports::None), ..facts.clone() });
        let mut entries = vec![];
        for (entry, per_host) in &self.entries {
            let mut diagnostics = Diagnostics::default();
            let (mut desired, mut skipped) = per_host.explain(scope(&facts), &mut diagnostics);
            let mut in_doubt = vec![];
            // A tuning that only backports rule out is checked as on an upstream kernel, to see whether they matter.
            if let Some(upstream) = &as_upstream
                && skipped.iter().any(|it| is_ruled_out_by_backports(&entry.playbook, it))
            {
                in_doubt = Vec::from_iter(skipped.iter().map(|it| it.tuning.origin.clone()));
                (desired, skipped) = per_host.explain(scope(upstream), &mut diagnostics);
            }
            entries.push(Selected { entry, desired, skipped, in_doubt, diagnostics });
        }
        HostCatalog { entries, facts }
    }
}

fn is_ruled_out_by_backports(playbook: &Playbook, skipped: &Skipped) -> bool {
    let Reason::When(failed) = &skipped.reason else { return false };
    let conditions = playbook.conditions(&skipped.tuning);
    conditions.iter().any(|(text, used)| text == failed && used.names.contains("backports"))
}

/// The catalog as it applies to one host.
pub struct HostCatalog<'e> {
    entries: Vec<Selected<'e>>,
    facts: Facts,
}

struct Selected<'e> {
    entry: &'e CatalogEntry,
    desired: Desired,
    skipped: Vec<Skipped>,
    /// The tunings that apply only if the kernel has no backports.
    in_doubt: Vec<Origin>,
    diagnostics: Diagnostics,
}

impl<'e> HostCatalog<'e> {
    /// The queries that `check` needs besides the facts, for all entries at once.
    pub fn needs(&self, snapshot: &Snapshot) -> Vec<Query> {
        let tunings = self.entries.iter().flat_map(|selected| &selected.desired.tunings).cloned().collect();
        plan::needs(&goal(Desired { tunings, ..Desired::default() }), snapshot)
    }

    /// Those of an entry's tunings that apply to the host.
    pub fn tunings_of(&self, entry: &CatalogEntry) -> &[Arc<Tuning>] {
        let selected = self.entries.iter().find(|selected| std::ptr::eq(selected.entry, entry));
        selected.map_or(&[], |selected| &selected.desired.tunings)
    }

    pub fn check(&self, snapshot: &Snapshot) -> Vec<Check<'e>> {
        let judge = Judge::new(snapshot, &self.facts);
        self.entries.iter().flat_map(|selected| judge.entry(selected)).collect()
    }
}

fn goal(desired: Desired) -> Goal {
    Goal::to_have(desired, false)
}
