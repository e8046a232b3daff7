//! The catalog of known losses of performance. An entry is a playbook, and checking it is planning it.

mod facts_read;
mod judge;

use std::path::Path;
use std::sync::Arc;

pub use facts_read::Fact;
use judge::Judge;

use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::facts::{Facts, FactsUsed};
use crate::inventory::{Host, Inventory, Vars};
use crate::plan::{self, Goal, Operation, Row};
use crate::playbook::desired::{Desired, Tuning};
use crate::playbook::{BUILTIN_PREFIX, PerHost, Playbook, Scope, Skipped, builtins};
use crate::script::probe::{Query, Snapshot};

pub struct CatalogEntry {
    /// What a playbook includes to get the fix: `builtin:NAME`, or a path.
    pub include: String,
    pub playbook: Playbook,
}

/// What one tuning of an entry comes to on one host.
pub struct Check<'e> {
    pub entry: &'e CatalogEntry,
    /// Has the effect, its source, the tradeoff and any advice.
    pub tuning: Arc<Tuning>,
    pub outcome: Outcome,
}

pub enum Outcome {
    Found(Finding),
    /// What could not be read or worked out.
    Unchecked(String),
    /// Why there is nothing to report: a condition is false, or the values are right.
    Passed(String),
}

#[derive(Clone)]
pub struct Finding {
    /// The settings that are wrong now. Empty if there is only advice.
    pub rows: Vec<Row>,
    /// The facts that the tuning's conditions read, and the build options that it names.
    pub facts: Vec<Fact>,
    /// Why an apply of the entry would not mend it as things stand.
    pub obstacles: Vec<String>,
}

/// The entries that are compiled in, by name.
pub fn builtin() -> Result<Vec<CatalogEntry>, Diagnostics> {
    let mut diagnostics = Diagnostics::default();
    let no_file = |path: &Path| Err(Diagnostic::error(format!("{} is not built in", path.display())));
    let mut entries = vec![];
    // A starter is a choice, and to go without one is no regression.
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
    extra: &'e Vars,
}

impl<'e> Catalog<'e> {
    /// `extra` is `-e`.
    pub fn bind(
        entries: &'e [CatalogEntry],
        inventory: &Inventory,
        extra: &'e Vars,
    ) -> Result<Self, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let mut per_host = vec![];
        for entry in entries {
            match entry.playbook.bind(inventory, extra) {
                Ok(playbook) => per_host.push((entry, playbook)),
                Err(errors) => diagnostics.extend(errors),
            }
        }
        if diagnostics.has_errors() { Err(diagnostics) } else { Ok(Self { entries: per_host, extra }) }
    }

    /// Every tuning of every entry, against a snapshot that has all that it will get.
    pub fn check(&self, host: &Host, snapshot: &Snapshot) -> Vec<Check<'e>> {
        self.select(host, Facts::of(snapshot, &self.facts_used(host))).check(snapshot)
    }

    pub fn facts_used(&self, host: &Host) -> FactsUsed {
        let mut all = FactsUsed::default();
        for (_, per_host) in &self.entries {
            let used = per_host.facts_used(host, self.extra);
            all.all |= used.all;
            all.names.extend(used.names);
        }
        all
    }

    /// Works out which tunings apply, so that only their settings need reading.
    pub fn select(&self, host: &Host, facts: Facts) -> HostCatalog<'e> {
        let mut entries = vec![];
        for (entry, per_host) in &self.entries {
            let mut diagnostics = Diagnostics::default();
            let scope = Scope { host, extra: self.extra, facts: &facts };
            let (desired, skipped) = per_host.explain(scope, &mut diagnostics);
            entries.push(Selected { entry, desired, skipped, diagnostics });
        }
        HostCatalog { entries, facts }
    }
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
    diagnostics: Diagnostics,
}

impl<'e> HostCatalog<'e> {
    /// What `check` reads beyond the facts, for all entries at once.
    pub fn needs(&self, snapshot: &Snapshot) -> Vec<Query> {
        let tunings = self.entries.iter().flat_map(|selected| &selected.desired.tunings).cloned().collect();
        plan::needs(&goal(Desired { tunings, ..Desired::default() }), snapshot)
    }

    pub fn check(&self, snapshot: &Snapshot) -> Vec<Check<'e>> {
        let judge = Judge::new(snapshot, &self.facts);
        self.entries.iter().flat_map(|selected| judge.entry(selected)).collect()
    }
}

fn goal(desired: Desired) -> Goal {
    Goal { operation: Operation::Converge(desired), may_reboot: false }
}
