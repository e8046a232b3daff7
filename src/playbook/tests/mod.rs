//! Playbooks, from their text to their requirements.

mod documents;
mod excerpts;
mod sections;
mod templates;

use std::path::Path;

use super::*;
use crate::base::yaml::Var;
use crate::inventory::{Inventory, parse_vars};
use crate::mechanism::kernel_file::SysctlRule;
use crate::mechanism::{DesiredValue, Setting};
use crate::playbook::desired::Desired;

fn vars(yaml: &str) -> Vars {
    parse_vars("vars.yaml", yaml).unwrap()
}

fn shared(extra: &str) -> Arc<SharedVars> {
    Arc::new(SharedVars { extra: vars(extra), ..SharedVars::default() })
}

fn x86() -> Facts {
    Facts {
        arch: Some("x86_64".into()),
        kernel: Some("6.8.0-31-generic".into()),
        cpus: Some(8),
        ..Facts::default()
    }
}

fn host(name: &str, yaml: &str) -> Host {
    Host { name: name.into(), groups: vec!["web".into(), "prod".into()], vars: vars(yaml), unread: vec![] }
}

fn inventory() -> Inventory {
    let mut inventory = Inventory::default();
    for (host, group) in [("web1.example.org", "web"), ("db1", "db"), ("other", "rest")] {
        inventory.add_host(host, &[group.into()]);
    }
    inventory
}

/// Each as `line:column message (help)`.
fn listed(diagnostics: &Diagnostics) -> Vec<String> {
    let line = |diagnostic: &Diagnostic| {
        let Origin { line, column, .. } = diagnostic.origin.clone().unwrap_or_default();
        let help = diagnostic.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
        format!("{line}:{column} {}{help}", diagnostic.message)
    };
    diagnostics.sorted().into_iter().map(line).collect()
}

/// The first file is the top one.
fn load(files: &[(&str, &str)]) -> Result<Playbook, Vec<String>> {
    let read = |path: &Path| {
        let file = files.iter().find(|(name, _)| Path::new(name) == path);
        let (_, text) = file.ok_or_else(|| Diagnostic::error("no such file"))?;
        Ok(Contents { identity: path.into(), text: (*text).into() })
    };
    let mut diagnostics = Diagnostics::default();
    Playbook::load(Path::new(files[0].0), &read, &mut diagnostics).ok_or_else(|| listed(&diagnostics))
}

fn desired(playbook: &Playbook, host: &Host, extra: &str) -> Result<Desired, Vec<String>> {
    let (extra, mut diagnostics) = (shared(extra), Diagnostics::default());
    let per_host = playbook.bind(&inventory(), &extra).map_err(|errors| listed(&errors))?;
    let desired = per_host.desired(Scope { host, shared: &extra, facts: &x86() }, &mut diagnostics);
    if diagnostics.has_errors() { Err(listed(&diagnostics)) } else { Ok(desired) }
}

/// One tuning, written as the inside of a flow mapping, for a host with these variables.
fn one_tuning(tuning: &str, host_vars: &str) -> Result<Desired, Vec<String>> {
    let playbook = load(&[("site.yaml", &format!("name: site\ntunings: [{{{tuning}}}]"))])?;
    desired(&playbook, &host("web1.example.org", host_vars), "")
}

fn settings(desired: &Desired) -> Vec<Setting> {
    desired
        .tunings
        .iter()
        .flat_map(|tuning| &tuning.requirements)
        .map(|requirement| requirement.setting.clone())
        .collect()
}

/// The sysctls as `path=value`.
fn sysctls(desired: &Desired) -> Vec<String> {
    let shown = |setting| match setting {
        Setting::Sysctl(SysctlRule { path, value: DesiredValue::Exactly(value) }) => {
            format!("{path}={value}")
        }
        other => format!("{other:?}"),
    };
    settings(desired).into_iter().map(shown).collect()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Vec<String>>, cause: &str) {
    let errors = result.err().unwrap_or_default();
    assert!(errors.len() == 1 && errors[0].contains(cause), "wanted `{cause}`, got {errors:?}");
}
