//! The `devices` option of a section. tuned/hardware/device_matcher.py

use crate::base::glob;

/// A section's `devices` option: the patterns to take, and those to leave out.
#[derive(Clone)]
pub struct Devices {
    pub names: Vec<String>,
    pub except: Vec<String>,
}

impl Devices {
    pub fn parse(text: &str) -> Self {
        let words = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty());
        let mut devices = Self { names: vec![], except: vec![] };
        for word in words {
            match word.strip_prefix('!') {
                Some(name) => devices.except.push(name.into()),
                None => devices.names.push(word.into()),
            }
        }
        if devices.names.is_empty() {
            devices.names.push("*".into());
        }
        devices
    }

    pub fn is_all(&self) -> bool {
        self.names == ["*"] && self.except.is_empty()
    }

    pub fn has(&self, device: &str) -> bool {
        let any = |patterns: &[String]| patterns.iter().any(|pattern| glob::matches(pattern, device));
        any(&self.names) && !any(&self.except)
    }
}
