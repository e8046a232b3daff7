//! What one line asks for, or why a playbook cannot have it.

use serde_json::json;

use super::history::{self, Fate};
use super::lines::Line;
use crate::base::diagnostic::{Diagnostic, Diagnostics};
use crate::base::{glob, secret};
use crate::mechanism::kernel_file::resets::InterfaceKey;
use crate::mechanism::kernel_file::{actions, path_of_key, sysctl_key, sysctl_path, table};
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::playbook::imported;

/// A value for one key, or for the keys of one pattern.
#[derive(Clone)]
pub struct Assignment<'l> {
    pub line: &'l Line,
    /// Relative to /proc/sys.
    pub path: String,
    pub value: String,
    /// The comment after the value.
    pub remark: String,
    pub is_optional: bool,
    /// The line as it is written sets nothing on today's kernels.
    pub is_repaired: bool,
    /// How the playbook differs from the line.
    pub changes: Vec<String>,
}

impl Line {
    /// The key's file, relative to /proc/sys.
    pub fn path(&self) -> String {
        let path = path_of_key(self.key.strip_prefix("/proc/sys/").unwrap_or(&self.key));
        path.strip_prefix("/proc/sys/").unwrap_or(&path).into()
    }

    pub fn leave_out(&self, why: &str, notes: &mut Diagnostics) {
        notes.push(Diagnostic::warning(format!("left out {}: {why}", self.key)).at(&self.origin));
    }
}

impl<'l> Assignment<'l> {
    pub fn of(line: &'l Line, value: &str) -> Result<Self, String> {
        let mut this = Self {
            line,
            path: line.path(),
            value: value.into(),
            remark: String::new(),
            is_optional: line.may_fail,
            is_repaired: false,
            changes: vec![],
        };
        this.settle_key()?;
        this.settle_value()?;
        let value = if this.is_secret() { "0" } else { &this.value };
        imported::check(&json!({ "sysctl": { this.key(): value } }))?;
        Ok(this)
    }

    pub fn key(&self) -> String {
        sysctl_key(&self.path)
    }

    pub fn file(&self) -> String {
        sysctl_path(&self.path)
    }

    pub fn is_pattern(&self) -> bool {
        glob::is_pattern(&self.path)
    }

    pub fn is_secret(&self) -> bool {
        secret::is_secret_key(&self.path) || secret::holds_secret(&self.value)
    }

    fn settle_key(&mut self) -> Result<(), String> {
        if let Some(path) = history::new_path(&self.path) {
            self.repair(path, "Linux has renamed it");
        } else if let Some(path) = with_dotted_interface(&self.path) {
            self.repair(path, "a dot in an interface's name is written as a slash");
        }
        let file = self.file();
        if actions::known(&file).is_some() {
            return Err("a write to it is an action, not a setting".into());
        }
        let interface = InterfaceKey::of(&file).and_then(InterfaceKey::interface);
        match (history::fate(&self.path), interface.filter(|name| *name != "lo" && !glob::is_pattern(name))) {
            (Some(Fate::Dropped(why)), _) => return Err((*why).into()),
            (Some(Fate::Uncommon(why)), _) => self.make_optional(why),
            (None, Some(name)) => self.make_optional(&format!("a host may have no {name}")),
            (None, None) => {}
        }
        Ok(())
    }

    fn repair(&mut self, path: String, why: &str) {
        (self.path, self.is_repaired) = (path, true);
        self.changes.push(format!("{why}, so the line set nothing, and the playbook sets {}", self.key()));
    }

    fn make_optional(&mut self, why: &str) {
        if !std::mem::replace(&mut self.is_optional, true) {
            self.changes.push(format!("it is `optional`, since {why}"));
        }
    }

    /// sysctl has no quotes and no comments after a value: it hands both to the kernel.
    fn settle_value(&mut self) -> Result<(), String> {
        let syntax = table::syntax(&self.file());
        let is_number = self.value.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        let starts_comment =
            |at: &usize| is_number || self.value[..*at].chars().next_back().is_none_or(char::is_whitespace);
        let comment = self.value.match_indices(['#', ';']).map(|(at, _)| at).find(starts_comment);
        if syntax == ValueSyntax::Text {
            let note =
                "the kernel takes what looks like a comment as part of this value, and so does the playbook";
            self.changes.extend(comment.map(|_| note.into()));
            return Ok(());
        }
        let (value, remark) = self.value.split_at(comment.unwrap_or(self.value.len()));
        // The kernel stops at a comment only where a space parts it from the numbers.
        let is_passed_over =
            is_number && syntax == ValueSyntax::Numbers && value.ends_with(char::is_whitespace);
        let value = value.trim();
        let unquoted = ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
        if unquoted.is_some() {
            self.changes.push("sysctl hands quotes to the kernel, and the playbook leaves them off".into());
        } else if comment.is_some() && !is_passed_over {
            self.changes
                .push("sysctl hands the comment to the kernel, and the playbook leaves it off".into());
        }
        self.remark = imported::without_secret(remark.trim_start_matches(['#', ';']).trim());
        self.value = Vec::from_iter(unquoted.unwrap_or(value).split_whitespace()).join(" ");
        if self.value.is_empty() && syntax != ValueSyntax::List {
            return Err("it has no value".into());
        }
        Ok(())
    }
}

/// The path that `net.ipv4.conf.eth0.100.rp_filter` was meant for.
fn with_dotted_interface(path: &str) -> Option<String> {
    match Vec::from_iter(path.split('/')).as_slice() {
        ["net", family, table @ ("conf" | "neigh"), name @ .., key]
            if name.len() > 1 && !name.contains(&"") =>
        {
            Some(format!("net/{family}/{table}/{}/{key}", name.join(".")))
        }
        _ => None,
    }
}
