//! The published schemas and the reference follow from the types. `KERNTUNE_UPDATE=1` writes them anew.

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, checkout};

fn assert_current(path: &str, text: &str) {
    if std::env::var_os("KERNTUNE_UPDATE").is_some() {
        fs::write(checkout(path), text).unwrap();
    }
    let is_current = fs::read_to_string(checkout(path)).is_ok_and(|stored| stored == text);
    assert!(is_current, "{path} is stale: run `KERNTUNE_UPDATE=1 cargo test --test cli schemas`");
}

#[test]
fn the_published_schemas_are_current() {
    let sandbox = Sandbox::new();
    let refusal = sandbox.kerntune(&["schema", "?"]).stderr;
    let names = refusal.split_once("[possible values: ").unwrap().1.split_once(']').unwrap().0;
    for name in names.split(',').map(str::trim) {
        assert_current(
            &format!("schemas/{name}.schema.json"),
            &sandbox.kerntune(&["schema", name]).succeeds().stdout,
        );
    }
}

#[test]
fn the_reference_is_current() {
    let mut page = String::from(
        "# Playbook reference\n\n\
         Every key of a playbook. This page is generated from [the schema](../../schemas/playbook.schema.json) by\n\
         `KERNTUNE_UPDATE=1 cargo test --test cli schemas`. [Playbooks](../concepts/playbooks.md) explains how the keys work together.\n",
    );
    let mut tables = Vec::new();
    describe("", &Sandbox::new().kerntune(&["schema"]).succeeds().json(), &mut tables);
    for Table { headings, rows } in tables {
        page += &format!("\n## {}\n\n", headings[0]);
        if headings.len() > 1 {
            page += &format!("Also for {}.\n\n", headings[1..].join(", "));
        }
        page += &format!("| key | takes | meaning |\n| --- | --- | --- |\n{rows}");
    }
    assert_current("docs/reference/keys.md", &page);
}

/// The mapping with fixed keys that a value is, or holds, and what that adds to its path.
fn mapping(schema: &Value) -> Option<(&'static str, &Value)> {
    [("[]", &schema["items"]), ("", schema), (".KEY", &schema["additionalProperties"])]
        .into_iter()
        .find(|(_, schema)| schema["properties"].is_object())
}

/// The keys of a mapping. Mappings with the same keys, such as the hooks, share one table.
struct Table {
    headings: Vec<String>,
    rows: String,
}

fn describe(path: &str, schema: &Value, tables: &mut Vec<Table>) {
    let keys = schema["properties"].as_object().unwrap();
    let heading = if path.is_empty() { "Top level".into() } else { format!("`{path}`") };
    let mut rows = String::new();
    for (key, value) in keys {
        let description =
            value["description"].as_str().unwrap_or_else(|| panic!("{path}.{key} has no description"));
        let message = value.get("errorMessage").unwrap_or(&value["patternErrorMessage"]);
        let takes = message.as_str().unwrap().trim_start_matches("expected ");
        let is_required =
            schema["required"].as_array().is_some_and(|keys| keys.contains(&key.as_str().into()));
        rows += &format!(
            "| `{key}`{} | {takes} | {description} |\n",
            if is_required { " (required)" } else { "" }
        );
    }
    match tables.iter_mut().find(|table| table.rows == rows) {
        Some(table) => table.headings.push(heading),
        None => tables.push(Table { headings: vec![heading], rows }),
    }
    for (key, value) in keys {
        if let Some((step, inner)) = mapping(value) {
            describe(format!("{path}.{key}{step}").trim_start_matches('.'), inner, tables);
        }
    }
}
