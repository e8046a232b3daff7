//! Turns sysctl.conf and the files of sysctl.d into a playbook.

mod assignment;
mod history;
mod lines;
mod winners;

use std::sync::Arc;

use serde_json::{Value, json};

use super::imported::{self, Draft, DraftTuning, Import, merge, scheduler};
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::glob;
use crate::mechanism::kernel_file::table;
use assignment::Assignment;
use lines::Paragraph;

const MAX_KEYS: usize = 10_000;
/// Each pattern is compared with every key.
const MAX_PATTERNS: usize = 256;

const HEADING: [&str; 2] = [
    "Imported from sysctl files. While a host still has them they keep these values, and kerntune owns none.",
    "To hand over, delete them from the host and then apply: the running values stay.",
];

/// `files` are names and texts, in the order in which a host reads them.
pub fn sysctl(name: &str, files: &[(String, String)], mut notes: Diagnostics) -> Result<Import, Diagnostic> {
    let mut lines = vec![];
    for (file, text) in files {
        lines.extend(lines::read(file, text, &mut notes)?);
    }
    let patterns = lines.iter().filter(|line| glob::is_pattern(&line.key));
    for (past, what, limit) in [
        (lines.get(MAX_KEYS), "keys", MAX_KEYS),
        (patterns.into_iter().nth(MAX_PATTERNS), "patterns", MAX_PATTERNS),
    ] {
        if let Some(line) = past {
            return Err(Diagnostic::error(format!("there are more {what} than the limit of {limit}"))
                .at(&line.origin));
        }
    }
    let mut assignments = vec![];
    for line in &lines {
        match line.value.as_ref().map(|value| Assignment::of(line, value)) {
            Some(Ok(assignment)) => assignments.push(assignment),
            Some(Err(why)) => line.leave_out(&why, &mut notes),
            None => {}
        }
    }
    let assignments = winners::last_of_each(assignments, &mut notes);
    let mut assignments = winners::spare_exempt(assignments, &lines, &mut notes);
    // A key that is named beats every pattern, wherever it stands. In a playbook the later tuning wins.
    assignments.sort_by_key(|assignment| !assignment.is_pattern());
    let tunings = tunings(assignments, &mut notes);
    Draft { name: name.into(), heading: HEADING.map(Into::into).into(), tunings, ..Draft::default() }
        .finish(notes)
}

/// Lines of one paragraph that need the same keys beside their sections.
struct CommentedGroup {
    paragraph: Arc<Paragraph>,
    keys: Vec<String>,
    /// `why`, `when`, `optional`, `override` and `modules_load`.
    head: Value,
    sections: Value,
}

fn tunings(assignments: Vec<Assignment>, notes: &mut Diagnostics) -> Vec<DraftTuning> {
    let (mut groups, mut patterns) = (Vec::<CommentedGroup>::new(), Vec::<Assignment>::new());
    for mut assignment in assignments {
        let (line, key) = (assignment.line, assignment.key());
        let overrides = patterns.iter().any(|earlier| may_disagree(earlier, &assignment));
        for (head, sections) in convert(&mut assignment, overrides) {
            match groups
                .last_mut()
                .filter(|last| Arc::ptr_eq(&last.paragraph, &line.paragraph) && last.head == head)
            {
                Some(group) => {
                    group.keys.push(key.clone());
                    merge(&mut group.sections, sections);
                }
                None => groups.push(CommentedGroup {
                    paragraph: line.paragraph.clone(),
                    keys: vec![key.clone()],
                    head,
                    sections,
                }),
            }
        }
        let note = |change| Diagnostic::warning(format!("changed {}: {change}", line.key)).at(&line.origin);
        notes.0.extend(assignment.changes.iter().map(note));
        patterns.extend(Some(assignment).filter(Assignment::is_pattern));
    }
    let mut headed = std::collections::HashSet::new();
    let tuning = |CommentedGroup { paragraph, keys, head, sections }| {
        let more = if keys.len() > 1 { format!(" and {} more", keys.len() - 1) } else { String::new() };
        let mut keys = json!({ "name": format!("{}{more}", keys[0]) });
        merge(&mut keys, head);
        merge(&mut keys, sections);
        let comments =
            if headed.insert(Arc::as_ptr(&paragraph)) { paragraph.headings.clone() } else { vec![] };
        DraftTuning { comments, keys }
    };
    groups.into_iter().map(tuning).collect()
}

fn may_disagree(pattern: &Assignment, later: &Assignment) -> bool {
    let may_meet = |(a, b): (&str, &str)| {
        (glob::is_pattern(a) && glob::is_pattern(b)) || glob::matches(a, b) || glob::matches(b, a)
    };
    pattern.value != later.value && pattern.path.split('/').zip(later.path.split('/')).all(may_meet)
}

/// The head and the sections of each tuning that the line needs.
fn convert(assignment: &mut Assignment, overrides: bool) -> Vec<(Value, Value)> {
    let (key, mut value, mut conditions) = (assignment.key(), Value::from(&*assignment.value), vec![]);
    if assignment.is_secret() {
        let variable = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let variable = format!("sysctl_{variable}");
        value = imported::template(&variable).into();
        // A remark on a secret is often its earlier value.
        assignment.remark.clear();
        conditions.push(format!("{variable} is defined"));
        assignment.changes.push(format!(
            "its value is secret, so it is set only where you define `{variable}`, as in a vault"
        ));
    }
    let module = table::row(&assignment.file()).module;
    assignment.changes.extend(module.map(|module| match assignment.line.may_fail {
        true => format!("it is set only where {module} is loaded; add `modules_load` to load that"),
        false => format!("it needs {module}, so the playbook loads that module, now and at each boot"),
    }));
    let mut variants = vec![(None, json!({ "sysctl": { &key: value } }))];
    if let Some(name) = key.strip_prefix("kernel.").filter(|name| scheduler::has_moved(name)) {
        let why = "from Linux 5.13 the line sets nothing, and the playbook sets its file in debugfs, if there is one";
        assignment.changes.push(why.into());
        assignment.is_optional = true;
        variants =
            scheduler::on_each_kernel(name, &value).into_iter().map(|(when, it)| (Some(when), it)).collect();
    }
    let why = match (&*assignment.line.paragraph.why, &*assignment.remark) {
        ("", only) | (only, "") => only.to_owned(),
        (above, after) => format!("{above} ({after})"),
    };
    let head = |when: Option<&str>| {
        let mut head = if why.is_empty() { json!({}) } else { json!({ "why": why }) };
        merge(
            &mut head,
            imported::when(&Vec::from_iter(conditions.iter().cloned().chain(when.map(Into::into)))),
        );
        for (name, _) in
            [("optional", assignment.is_optional), ("override", overrides)].iter().filter(|it| it.1)
        {
            head[name] = true.into();
        }
        if let Some(module) = module.filter(|_| !assignment.line.may_fail) {
            head["modules_load"] = json!([module]);
        }
        head
    };
    variants.into_iter().map(|(when, sections)| (head(when), sections)).collect()
}
