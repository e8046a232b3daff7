//! `kerntune validate`: checks playbooks without contacting a host.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::repository::{NamedBy, Repository, Thoroughness};
use super::selection::InventoryArgs;
use super::{CommandResult, Exit, Format, print, show};
use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin, Severity, printable};
use crate::cli::files::{playbook_dir, read_playbook};
use crate::inventory::SharedVars;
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
    match Repository::open(&args.selection.variables, None, &mut all) {
        Err(errors) => all.extend(errors),
        Ok(_) if all.has_errors() => {}
        Ok(repository) => {
            let mut loaded = HashMap::new();
            for path in &args.playbooks {
                let directory = playbook_dir(path);
                let (shared, problems) = loaded
                    .entry(directory)
                    .or_insert_with(|| variables(&repository, &args.selection, directory));
                let limit: Limit = &|inventory, hosts| args.selection.limit(inventory, hosts);
                let mut found = playbook::validate(path, &read_playbook, shared, limit);
                found.extend(problems.clone());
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

/// The variables of the playbooks in one directory, and what is wrong with the inventory.
fn variables(
    repository: &Repository,
    selection: &InventoryArgs,
    directory: Option<&Path>,
) -> (Arc<SharedVars>, Diagnostics) {
    let (sources, mut problems) = (repository.sources(selection), Diagnostics::default());
    let is_wanted = !sources.paths.is_empty() && sources.named_by != NamedBy::Machine;
    let inventory = is_wanted
        .then(|| repository.inventory(&sources.paths, Thoroughness::Whole, directory, &mut problems));
    // Skip the checks against an inventory that has errors, as they would report false ones.
    (repository.shared(inventory.filter(|_| !problems.has_errors()).map(Arc::new), directory), problems)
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
