//! Counts skipped settings, since a host can be in sync, or changed, without them.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::count;
use crate::plan::{Row, State};

#[derive(Default, Serialize, JsonSchema)]
pub struct Skips {
    /// How many different settings are skipped, on any host.
    pub settings: usize,
    /// How many hosts skip at least one.
    pub hosts: usize,
}

impl Skips {
    /// Takes the rows of each host.
    pub fn among<'r>(hosts: impl Iterator<Item = &'r [Arc<Row>]>) -> Self {
        let skipped = |rows: &'r [Arc<Row>]| rows.iter().filter(|row| row.state == State::Skipped);
        let (mut settings, mut with_skips) = (BTreeSet::new(), 0);
        for rows in hosts.filter(|rows| skipped(rows).next().is_some()) {
            settings.extend(skipped(rows).map(|row| (&row.section, &row.name, &row.source)));
            with_skips += 1;
        }
        Self { settings: settings.len(), hosts: with_skips }
    }

    /// `2 settings skipped on 40 hosts`, if any is.
    pub fn words(&self) -> Option<String> {
        (self.settings > 0)
            .then(|| format!("{} skipped on {}", count(self.settings, "setting"), count(self.hosts, "host")))
    }
}
