//! `kerntune facts`: prints what each host is.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::hosts::PatternArgs;
use super::{CommandResult, Format, print, print_json};
use crate::base::cpu_set::CpuSet;
use crate::base::diagnostic::Diagnostics;
use crate::engine::HostReader;
use crate::facts::{Facts, FactsUsed};
use crate::report::FORMAT;
use crate::report::style::{BAD, BOLD, DIM, PLAIN, TextTable, paint, paragraph};

/// What `kerntune facts --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FleetFacts")]
pub struct Report {
    /// The version of this JSON.
    format: u32,
    hosts: Vec<HostFacts>,
}

#[derive(Serialize, JsonSchema)]
struct HostFacts {
    name: String,
    /// Why there are no facts.
    error: Option<String>,
    facts: Option<Facts>,
}

pub fn run(args: PatternArgs) -> CommandResult {
    let site = args.hosts.open(None, Diagnostics::default())?;
    let machines = site.select(&args.pattern)?;
    let read = site.engine.read_all(&machines, |machine| {
        HostReader::open(&site.engine, machine)?.facts(&FactsUsed::everything())
    });
    let exit = site.exit_after_reading(&read);
    let hosts = machines.iter().zip(read).map(|(machine, facts)| HostFacts {
        name: machine.host.name.clone(),
        error: facts.as_ref().err().map(|error| error.to_string()),
        facts: facts.ok(),
    });
    let report = Report { format: FORMAT, hosts: hosts.collect() };
    match args.format {
        Format::Text => print(
            &report.hosts.iter().map(|host| render(host, site.view().width)).collect::<Vec<_>>().join("\n"),
        ),
        Format::Json => print_json(&report),
    }?;
    Ok(exit)
}

fn render(host: &HostFacts, width: usize) -> String {
    let mut lines = vec![];
    let facts = serde_json::to_value(&host.facts).unwrap_or_default();
    for (name, value) in facts.as_object().into_iter().flatten() {
        match value {
            Value::Object(options) => {
                lines.push([name.clone(), format!("{} options (--format json lists them)", options.len())])
            }
            Value::String(text) if text.contains('\n') => {
                lines.push([name.clone(), format!("{} lines (--format json has them)", text.lines().count())])
            }
            Value::Array(cores) if cores.iter().any(Value::is_array) => {
                lines.push([name.clone(), Vec::from_iter(cores.iter().map(cpu_list)).join(" ")])
            }
            Value::Array(items) if items.iter().any(Value::is_object) => {
                let labels = [name.as_str()].into_iter().chain(std::iter::repeat(""));
                lines.extend(labels.zip(items).map(|(label, item)| [label.into(), words(item)]));
            }
            value => lines.push([name.clone(), words(value)]),
        }
    }
    let table = TextTable::fitting(&lines);
    let error = host.error.iter().map(|error| paragraph(BAD, 2, error, width));
    [paint(BOLD, &host.name) + "\n"]
        .into_iter()
        .chain(error)
        .chain(lines.iter().map(|line| table.line(line, [DIM, PLAIN])))
        .collect()
}

fn cpu_list(numbers: &Value) -> String {
    CpuSet(serde_json::from_value(numbers.clone()).unwrap_or_default()).to_string()
}

fn words(value: &Value) -> String {
    let join = |parts: &mut dyn Iterator<Item = &Value>| {
        parts.filter(|part| !part.is_null()).map(words).collect::<Vec<_>>().join(" ")
    };
    match value {
        Value::Null => "none".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => join(&mut items.iter()),
        Value::Object(fields) if fields.contains_key("cpus") => {
            format!("{}: {}", value["id"], cpu_list(&value["cpus"]))
        }
        Value::Object(fields) => join(&mut fields.values()),
        other => other.to_string(),
    }
}
