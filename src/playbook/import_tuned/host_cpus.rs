//! Turns the CPUs that only a host can name into templates.

use serde_json::Value;

use crate::playbook::imported::template;
use crate::tuned::{CpuForm, CpuSource, HostCpus};

pub fn with_templates(value: Value) -> Value {
    let text = |text: &str| HostCpus::replace_in(text, |cpus, form| template(&expression(cpus, form)));
    match value {
        Value::String(string) => text(&string).into(),
        Value::Array(items) => items.into_iter().map(with_templates).collect(),
        Value::Object(entries) => {
            entries.into_iter().map(|(key, it)| (text(&key), with_templates(it))).collect()
        }
        other => other,
    }
}

/// For a note.
pub fn in_words(text: &str) -> String {
    HostCpus::replace_in(text, |cpus, _| cpus.to_string())
}

fn expression(cpus: &HostCpus, form: CpuForm) -> String {
    let set = match (&cpus.source, cpus.is_inverted) {
        (CpuSource::Listed(cpus), true) => format!(r#"facts.cores | cpus_except("{cpus}")"#),
        (CpuSource::Listed(cpus), false) => {
            format!(r#"facts.cores | flatten | intersect("{cpus}" | cpu_numbers)"#)
        }
        // A core is kept if its first thread is, because `isolation` takes whole cores.
        (CpuSource::RestOfSockets(kept), is_inverted) => {
            let firsts =
                format!(r#"facts.sockets | map(attribute="cpus") | map("batch", {kept}) | map("first")"#);
            let filter = if is_inverted { "selectattr" } else { "rejectattr" };
            format!(r#"facts.cores | {filter}("0", "in", {firsts} | flatten)"#)
        }
    };
    match form {
        CpuForm::List => format!("{set} | cpu_list"),
        CpuForm::Mask => format!("{set} | cpu_mask"),
        CpuForm::Count => format!("{set} | cpu_numbers | length"),
    }
}
