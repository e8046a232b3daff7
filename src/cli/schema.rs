//! `kerntune schema`: prints a JSON Schema.

use clap::builder::PossibleValuesParser;
use serde_json::Value;

use super::{CommandResult, Exit, print};
use crate::report;

type Generate = fn() -> Value;

/// Each is also published as schemas/NAME.schema.json.
const SCHEMAS: &[(&str, Generate)] = &[
    ("playbook", crate::playbook::schema),
    ("validate", of::<super::validate::Report>),
    ("plan", of::<report::plan::Report>),
    ("apply", of::<report::run::Report>),
    ("status", of::<report::status::Report>),
    ("history", of::<report::history::Report>),
    ("audit", of::<report::audit::Report>),
    ("diff", of::<report::diff::Report>),
    ("outliers", of::<report::diff::FleetReport>),
    ("measure", of::<report::measure::Report>),
    ("facts", of::<super::facts::Report>),
    ("snapshot", of::<super::snapshot::Report>),
];

/// The arguments of `kerntune schema`.
#[derive(clap::Args)]
pub struct Args {
    /// `playbook`, or a command whose JSON output to describe
    #[arg(default_value = "playbook", value_parser = PossibleValuesParser::new(SCHEMAS.iter().map(|(name, _)| name)))]
    name: String,
}

pub fn run(args: Args) -> CommandResult {
    for (_, generate) in SCHEMAS.iter().filter(|(name, _)| *name == args.name) {
        print(&format!("{:#}\n", generate()))?;
    }
    Ok(Exit::Success)
}

/// The schema of what `T` is written as.
fn of<T: schemars::JsonSchema>() -> Value {
    schemars::generate::SchemaSettings::draft07()
        .for_serialize()
        .into_generator()
        .into_root_schema_for::<T>()
        .into()
}
