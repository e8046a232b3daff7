//! `kerntune validate`: checks playbooks without contacting a host.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::selection::InventoryArgs;
use super::{CommandResult, Exit, Format, print, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, Severity, printable};
use crate::cli::files::{playbook_dir, read_playbook};
use crate::inventory::Vars;
use crate::playbook::{self, Limit};

/// The arguments of `kerntune validate`.
#[derive(clap::Args)]
pub struct Args {
    /// Playbook files, or builtin:NAME
    #[arg(required = true, value_name = "PLAYBOOK")]
    playbooks: Vec<PathBuf>,

    #[command(flatten)]
    selection: InventoryArgs,

    /// How to report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

/// What `kerntune validate --format json` prints.
#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// The version of this layout: 1.
    format: u32,
    /// There is no error. There may be warnings.
    valid: bool,
    /// In file order.
    diagnostics: Vec<ReportedDiagnostic>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Finding")]
struct ReportedDiagnostic {
    /// `error` or `warning`.
    severity: &'static str,
    #[serde(flatten)]
    remark: PlacedMessage,
    /// How to mend it.
    help: Option<String>,
    /// Other places that have a part in it.
    related: Vec<PlacedMessage>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Remark")]
struct PlacedMessage {
    /// What is wrong, or what this place has to do with it.
    message: String,
    /// Null if it has no place in a file.
    file: Option<String>,
    /// Counts from 1.
    line: Option<usize>,
    /// Counts characters from 1.
    column: Option<usize>,
}

pub fn run(args: Args) -> CommandResult {
    let mut all = Diagnostics::default();
    let mut passed = String::new();
    match args.selection.extra() {
        Err(errors) => all.extend(errors),
        Ok(extra) => {
            for path in &args.playbooks {
                let found = check(path, &args.selection, &extra);
                if !found.has_errors() {
                    passed += &format!("{}: valid\n", printable(&path.to_string_lossy()));
                }
                all.extend(found);
            }
        }
    }
    match args.format {
        Format::Text => {
            show(&all);
            print(&passed)?;
        }
        Format::Json => {
            let diagnostics = all.sorted().into_iter().map(ReportedDiagnostic::from).collect();
            print(&format!(
                "{:#}\n",
                serde_json::json!(Report { format: 1, valid: !all.has_errors(), diagnostics })
            ))?;
        }
    }
    Ok(if all.has_errors() { Exit::Failed } else { Exit::Success })
}

fn check(path: &Path, selection: &InventoryArgs, extra: &Vars) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    let inventory = selection.has_sources().then(|| selection.load(playbook_dir(path), &mut diagnostics));
    // Skip the checks against an inventory that has errors, as they would report false ones.
    let found = match inventory.filter(|_| !diagnostics.has_errors()) {
        Some(inventory) => {
            let limit: Limit = &|hosts| selection.limit(&inventory, hosts);
            playbook::validate(path, &read_playbook, Some((&inventory, limit)), extra)
        }
        None => playbook::validate(path, &read_playbook, None, extra),
    };
    diagnostics.extend(found);
    diagnostics
}

impl From<&Diagnostic> for ReportedDiagnostic {
    fn from(diagnostic: &Diagnostic) -> Self {
        let remark = |message: &str, origin: Option<&Origin>| PlacedMessage {
            message: message.into(),
            file: origin.map(|origin| origin.file.to_string()),
            line: origin.map(|origin| origin.line),
            column: origin.map(|origin| origin.column),
        };
        Self {
            severity: if diagnostic.severity == Severity::Error { "error" } else { "warning" },
            remark: remark(&diagnostic.message, diagnostic.origin.as_ref()),
            help: diagnostic.help.clone(),
            related: diagnostic.related.iter().map(|(origin, label)| remark(label, Some(origin))).collect(),
        }
    }
}
