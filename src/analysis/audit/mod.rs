//! The catalog of known losses of performance. Each entry is a playbook, and is checked by planning it.

mod bad_values;
mod facts_read;
mod judge;

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

pub use facts_read::Fact;
use judge::Judge;

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::facts::{Backports, Facts, FactsUsed};
use crate::inventory::{Host, Inventory, SharedVars};
use crate::plan::{self, Goal, Row};
use crate::playbook::desired::{Desired, Tuning};
use crate::playbook::{
    BUILTIN_PREFIX, PerHost, Playbook, Reason, RenderedTuning, Scope, Skipped, TemplateFacts, builtins,
};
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
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum CheckResult<F = Finding> {
    Found(F),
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
    pub fn check(&'e self, host: &'e Host, snapshot: &Snapshot) -> Vec<Check<'e>> {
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
    pub fn select(&'e self, host: &'e Host, mut facts: Facts) -> HostCatalog<'e> {
        // An audit reports on the kernel that runs, although an entry's fix is for the one that will boot.
        facts.next_kernel = facts.kernel.clone();
        let scope = |facts| Scope { host, shared: self.shared, facts };
        let has_backports = facts.backports.is_some_and(|backports| backports != Backports::None);
        let upstream = has_backports.then(|| as_upstream(&facts));
        let (converted, converted_upstream) = (TemplateFacts::of(&facts), OnceCell::new());
        let mut entries = vec![];
        for (entry, per_host) in &self.entries {
            let mut diagnostics = Diagnostics::default();
            let (mut desired, mut skipped) = per_host.explain(scope(&facts), &converted, &mut diagnostics);
            let mut in_doubt = vec![];
            // A tuning that only backports rule out is checked as on an upstream kernel, to see whether they matter.
            if let Some(upstream) = &upstream
                && skipped.iter().any(|it| is_ruled_out_by_backports(&entry.playbook, it))
            {
                in_doubt = Vec::from_iter(skipped.iter().map(|it| it.tuning.origin.clone()));
                let converted = converted_upstream.get_or_init(|| TemplateFacts::of(upstream));
                (desired, skipped) = per_host.explain(scope(upstream), converted, &mut diagnostics);
            }
            entries.push(Selected { entry, per_host, desired, skipped, in_doubt, diagnostics });
        }
        HostCatalog { entries, host, shared: self.shared, facts }
    }
}

fn as_upstream(facts: &Facts) -> Facts {
    Facts { backports: Some(Backports::None), ..facts.clone() }
}

fn is_ruled_out_by_backports(playbook: &Playbook, skipped: &Skipped) -> bool {
    let Reason::When(failed) = &skipped.reason else { return false };
    let conditions = playbook.conditions(&skipped.tuning);
    conditions.iter().any(|(text, used)| text == failed && used.names.contains("backports"))
}

/// The catalog as it applies to one host.
pub struct HostCatalog<'e> {
    entries: Vec<Selected<'e>>,
    host: &'e Host,
    shared: &'e Arc<SharedVars>,
    facts: Facts,
}

struct Selected<'e> {
    entry: &'e CatalogEntry,
    per_host: &'e PerHost<'e>,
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

    fn selected(&self, entry: &CatalogEntry) -> Option<&Selected<'e>> {
        self.entries.iter().find(|selected| std::ptr::eq(selected.entry, entry))
    }

    /// Those of an entry's tunings that apply to the host.
    pub fn tunings_of(&self, entry: &CatalogEntry) -> &[Arc<Tuning>] {
        self.selected(entry).map_or(&[], |selected| &selected.desired.tunings)
    }

    /// The body of one of those.
    pub fn rendered(&self, entry: &CatalogEntry, tuning: &Arc<Tuning>) -> Option<RenderedTuning> {
        let Selected { per_host, desired, in_doubt, .. } = self.selected(entry)?;
        let facts = if in_doubt.is_empty() { &self.facts } else { &as_upstream(&self.facts) };
        let bodies = per_host.rendered(Scope { host: self.host, shared: self.shared, facts });
        desired.tunings.iter().zip(bodies).find(|(own, _)| Arc::ptr_eq(own, tuning)).map(|(_, body)| body)
    }

    pub fn check(&self, snapshot: &Snapshot) -> Vec<Check<'e>> {
        let judge = Judge::new(snapshot, &self.facts);
        self.entries.iter().flat_map(|selected| judge.entry(selected)).collect()
    }
}

fn goal(desired: Desired) -> Goal {
    Goal::to_have(desired, false)
}
