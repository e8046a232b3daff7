//! The lines that a probe takes from other programs' configuration files.

use indexmap::IndexMap;

use crate::script::probe::PROBE;
use crate::script::shell::Library;

/// `kt_grep_files` and `kt_grep_commands`, which print such lines.
pub static CONFIG_LINES: Library = Library { source: include_str!("config_lines.sh"), needs: &[&PROBE] };

/// The output of `grep -H`, by file.
#[derive(Default)]
pub struct ConfigLines {
    pub files: IndexMap<String, String>,
    /// grep's first complaint.
    pub unreadable: Option<String>,
}

impl ConfigLines {
    pub fn parse(output: &str) -> Self {
        let mut lines = Self::default();
        for (file, line) in output.lines().filter_map(|line| line.split_once(':')) {
            if file == "grep" {
                lines.unreadable.get_or_insert(line.trim().into());
            } else {
                lines.files.entry(file.into()).or_default().extend([line, "\n"]);
            }
        }
        lines
    }
}
