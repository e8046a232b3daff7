//! What a rollback has taken out of a host's files, and the running kernel keeps until a reboot.
//!
//! No claim is left to show it, so it has a record of its own. That is under /run, and goes with the boot.

use serde::{Deserialize, Serialize};

use super::builder::{LAST, PlanBuilder};
use super::row::{Row, State};
use crate::mechanism::{HostState, Impact};
use crate::script::step::{FileEdit, Step};

pub const PATH: &str = "/run/kerntune-until-reboot.json";

#[derive(Default, Serialize, Deserialize)]
struct Lingering {
    boot_id: String,
    settings: Vec<LingeringSetting>,
}

#[derive(Serialize, Deserialize)]
struct LingeringSetting {
    section: String,
    name: String,
    playbook: Option<String>,
    live: Vec<String>,
    wanted: Vec<String>,
}

/// The recorded settings for which `is_known` is false, given their section and name.
pub fn rows(host: &HostState, is_known: impl Fn(&str, &str) -> bool) -> Vec<Row> {
    let record = host.snapshot.value(PATH).and_then(|text| serde_json::from_str::<Lingering>(text).ok());
    let settings =
        record.filter(|record| Some(&*record.boot_id) == host.boot_id()).unwrap_or_default().settings;
    let row = |LingeringSetting { section, name, playbook, live, wanted }| Row {
        live,
        next_boot: wanted.clone(),
        wanted,
        impact: Some(Impact::Reboot),
        playbook: playbook.map(Into::into),
        notes: vec!["It was rolled back, and the running kernel keeps it until a reboot.".into()],
        ..Row::new(&section, &name, State::AwaitingReboot)
    };
    settings.into_iter().filter(|it| !is_known(&it.section, &it.name)).map(row).collect()
}

/// Adds the rows of earlier rollbacks to a rollback's plan, and returns the step that records its own too.
pub fn plan(builder: &mut PlanBuilder) -> Option<Step> {
    let is_claimed = |section: &str, name: &str| {
        builder.claims.iter().any(|(_, claim)| claim.section == section && claim.label == name)
    };
    let is_listed = |section: &str, name: &str| {
        builder.rows.iter().any(|(_, it)| it.section == section && it.name == name)
    };
    let earlier = rows(builder.host, |section, name| is_claimed(section, name) || is_listed(section, name));
    let own = builder.rows.iter().map(|(_, row)| row);
    let own = Vec::from_iter(
        own.filter(|row| row.impact == Some(Impact::Reboot) && !is_claimed(&row.section, &row.name)),
    );
    let setting = |row: &Row| {
        let Row { section, name, playbook, live, wanted, .. } = row.clone().masked();
        LingeringSetting { section, name, playbook: playbook.as_deref().map(Into::into), live, wanted }
    };
    let settings = earlier.iter().chain(own.iter().copied()).map(setting).collect();
    let record = Lingering { boot_id: builder.host.boot_id().unwrap_or_default().into(), settings };
    let step = own.iter().any(|row| row.state.is_change()).then(|| {
        let before = builder.host.snapshot.file(PATH).value().map(Into::into);
        Step::File(FileEdit { path: PATH.into(), before, after: serde_json::to_string(&record).ok() })
    });
    builder.add(LAST, earlier);
    step
}
