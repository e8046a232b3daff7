//! `sysfs`: files under /sys.

use super::shape::{Map, Text, section};
use super::value::ValueOrBounds;
use super::{Lowering, Section, check_path};
use crate::base::diagnostic::Diagnostic;
use crate::base::glob;
use crate::mechanism::Setting;
use crate::mechanism::kernel_file::FileRule;

section! {
    /// Files under /sys and their values, set in this order. A plain path must exist. One with wildcards may
    /// match nothing today, and still applies to a device that appears later.
    pub struct Sysfs(Map<ValueOrBounds>);
}

impl Section for Sysfs {
    fn lower(self, lowering: &mut Lowering) {
        for (key, value) in self.0.0 {
            if let (Some(path), Some(value)) = (lowering.check(path(&key)), value.lower(lowering)) {
                let rule = FileRule {
                    pattern: path.into(),
                    guards: vec![],
                    value,
                    must_match: !glob::is_pattern(path),
                };
                lowering.require(path, &key.origin, Setting::File(rule));
            }
        }
    }
}

fn path(key: &Text) -> Result<&str, Diagnostic> {
    let path = key.line()?;
    let outside = || key.error(format!("`{path}` is not under /sys"));
    match path.strip_prefix("/sys/") {
        Some(relative) => check_path(relative, key).map(|()| path),
        None if path.starts_with("/proc/sys/") => Err(outside().help("move it to `sysctl`")),
        None => Err(outside().help("write the whole path, starting with /sys/")),
    }
}
