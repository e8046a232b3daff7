//! The sections of a tuning. Each lowers its YAML to requirements, and looks at no host.

mod cmdline;
mod cpu;
mod disk;
mod ethtool;
mod idle;
mod isolation;
mod kconfig;
mod link;
mod memory;
mod modules;
mod pci;
mod selectors;
pub mod shape;
mod sysctl;
mod sysfs;
mod take_over;
mod value;

use schemars::{Schema, SchemaGenerator};

use crate::base::diagnostic::{Diagnostic, Diagnostics, Origin};
use crate::base::yaml::Node;
use crate::mechanism::kernel_file::FileRule;
use crate::mechanism::{DesiredValue, Setting};
use crate::playbook::desired::Requirement;
pub use modules::check_empty_modules;
use shape::{Shape, Text};
pub use take_over::TakeOver;
pub use value::parse_size;

/// Every section. The schema and the reference follow from this list.
pub const SECTIONS: &[SectionEntry] = &[
    SectionEntry::of::<cmdline::CmdlineSection>("cmdline"),
    SectionEntry::of::<kconfig::Kconfig>("kconfig"),
    SectionEntry::of::<ethtool::Ethtool>("ethtool"),
    SectionEntry::of::<link::LinkSection>("link"),
    SectionEntry::of::<pci::Pci>("pci"),
    SectionEntry::of::<isolation::Isolation>("isolation"),
    SectionEntry::of::<idle::Idle>("idle"),
    SectionEntry::of::<cpu::Cpu>("cpu"),
    SectionEntry::of::<memory::Memory>("memory"),
    SectionEntry::of::<disk::Disk>("disk"),
    SectionEntry::of::<sysctl::Sysctl>("sysctl"),
    SectionEntry::of::<sysfs::Sysfs>("sysfs"),
    SectionEntry::of::<modules::Modules>("modules"),
    SectionEntry::of::<modules::ModulesLoad>("modules_load"),
    SectionEntry::of::<modules::ModulesBlacklist>("modules_blacklist"),
    SectionEntry::of::<TakeOver>("take_over"),
];

/// A section's key in a tuning, with its schema and the function that turns it into requirements.
pub struct SectionEntry {
    pub key: &'static str,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    lower: fn(&Node, &mut Lowering),
}

impl SectionEntry {
    const fn of<S: Section>(key: &'static str) -> Self {
        Self {
            key,
            schema: S::json_schema,
            lower: |node, lowering| S::read(node).into_iter().for_each(|section| section.lower(lowering)),
        }
    }
}

trait Section: Shape {
    fn lower(self, lowering: &mut Lowering);
}

/// The requirements of a tuning's sections, in document order. It skips values that do not fit the schema, and
/// templates that are not yet rendered.
pub fn lower(tuning: &Node, diagnostics: &mut Diagnostics) -> Vec<Requirement> {
    let mut lowering = Lowering { section: "", requirements: vec![], diagnostics };
    for (key, section) in tuning.entries() {
        if let Some(entry) = SECTIONS.iter().find(|entry| key.text() == Some(entry.key)) {
            lowering.section = entry.key;
            (entry.lower)(section, &mut lowering);
        }
    }
    lowering.requirements
}

struct Lowering<'a> {
    section: &'static str,
    requirements: Vec<Requirement>,
    diagnostics: &'a mut Diagnostics,
}

impl Lowering<'_> {
    fn require(&mut self, label: impl Into<String>, origin: &Origin, setting: Setting) {
        let (section, origin) = (self.section.into(), origin.clone());
        self.requirements.push(Requirement { section, label: label.into(), setting, origin });
    }

    /// Requires a value in the files that match `pattern`. A host with no such file is blocked.
    fn file(&mut self, label: &str, origin: &Origin, pattern: String, value: DesiredValue) {
        self.require(
            label,
            origin,
            Setting::File(FileRule { pattern, guards: vec![], value, must_match: true }),
        );
    }

    /// Reports the error, if there is one.
    fn check<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.diagnostics.push(error)).ok()
    }

    /// Runs `lower`, and sorts the requirements that it adds by their place in the playbook.
    fn in_document_order(&mut self, lower: impl FnOnce(&mut Self)) {
        let start = self.requirements.len();
        lower(self);
        self.requirements[start..].sort_by_key(|it| (it.origin.line, it.origin.column));
    }
}

/// A name of letters, digits and `others`, that no command could take for an option or a parent directory.
fn checked_name<'a>(name: &'a Text, what: &str, others: &str) -> Result<&'a str, Diagnostic> {
    let text = name.line()?;
    let odd = text.chars().find(|&c| !c.is_ascii_alphanumeric() && !others.contains(c));
    match (odd, text.chars().next()) {
        (Some(c), _) => Err(name.error(format!("`{text}` is not {what}: it holds `{c}`"))),
        (_, Some(c @ ('-' | '.'))) => {
            Err(name.error(format!("`{text}` is not {what}: it starts with `{c}`")))
        }
        (_, None) => Err(name.error(format!("{what} cannot be empty"))),
        _ => Ok(text),
    }
}

/// Checks a path or a pattern of paths, less its leading slash.
pub fn check_path(relative: &str, written: &Text) -> Result<(), Diagnostic> {
    // Some shells let `.*` and `.?` match `..`.
    let leaves =
        |part: &str| part == "." || (part.starts_with('.') && crate::base::glob::matches(part, ".."));
    let fault = if relative.split('/').any(leaves) {
        "a path cannot hold `.` or `..`"
    } else if relative.split('/').any(str::is_empty) {
        "a part of it is empty"
    } else if relative.contains("**") {
        "`**` is not supported; write one `*` for each directory"
    } else if relative.contains("[[:") || relative.contains("[^") {
        "shells differ on `[[:digit:]]` and `[^0]`; write `[0-9]` and `[!0]`"
    } else if relative.contains(['{', '}']) {
        "braces are not expanded; the wildcards are `*`, `?` and `[...]`"
    } else if relative.contains([' ', '\t', '\\', '"', '\'', '`', '$', '=', ';', '|', '&', '<', '>']) {
        "a path cannot hold spaces, quotes or the shell's operators; `?` matches any one character"
    } else {
        return Ok(());
    };
    Err(written.error(format!("`{}`: {fault}", written.text)))
}
