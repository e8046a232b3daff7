//! The sections and menus of a zipl.conf.

use crate::boot::host::lines;
use crate::boot::line::{Slot, Syntax, unquoted};

/// A `[section]` or a `:menu` of zipl.conf.
#[derive(Debug, Default)]
pub struct ZiplSection<'a> {
    /// A menu's name starts with `:`.
    pub name: &'a str,
    /// Where the line after the heading starts.
    pub start: usize,
    pub settings: Vec<ZiplSetting<'a>>,
}

/// One `key = value` line of zipl.conf.
#[derive(Debug)]
pub struct ZiplSetting<'a> {
    pub key: &'a str,
    pub value: &'a str,
    pub slot: Slot,
}

impl<'a> ZiplSection<'a> {
    pub fn setting(&self, key: &str) -> Option<&ZiplSetting<'a>> {
        self.settings.iter().find(|setting| setting.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.setting(key).map(|setting| setting.value)
    }
}

pub fn parse(text: &str) -> Vec<ZiplSection<'_>> {
    let mut sections: Vec<ZiplSection> = vec![];
    for (start, whole) in lines(text) {
        let (line, end) = (whole.trim(), text.len().min(start + whole.len() + 1));
        let heading = line.strip_prefix('[').and_then(|rest| rest.split(']').next());
        if let Some(name) = heading.or(Some(line).filter(|line| line.starts_with(':'))) {
            sections.push(ZiplSection { name, start: end, settings: vec![] });
        } else if let Some(section) =
            sections.last_mut().filter(|_| !line.is_empty() && !line.starts_with('#'))
        {
            let (key, rest) = whole.split_once('=').unwrap_or((whole, ""));
            let (at, written) = (start + whole.len() - rest.trim_start().len(), rest.trim());
            let slot = Slot { value: at..at + written.len(), whole: start..end };
            section.settings.push(ZiplSetting {
                key: key.trim(),
                value: unquoted(Syntax::Zipl, written).1,
                slot,
            });
        }
    }
    sections
}
