//! `sysctl`: files under /proc/sys.

use super::shape::{Map, Text, section};
use super::value::ValueOrBounds;
use super::{Lowering, Section, check_path};
use crate::base::diagnostic::{Diagnostic, closest};
use crate::mechanism::Setting;
use crate::mechanism::kernel_file::SysctlRule;
use crate::mechanism::kernel_file::sysctl_key;

section! {
    /// Sysctl keys and their values, set in this order. Keys are written as in sysctl.d: with dots or
    /// slashes, and with wildcards if you like.
    pub struct Sysctl(Map<ValueOrBounds>);
}

impl Section for Sysctl {
    fn lower(self, lowering: &mut Lowering) {
        for (key, value) in self.0.0 {
            if let (Some(path), Some(value)) = (lowering.check(path(&key)), value.lower(lowering)) {
                const ROOTS: [&str; 10] =
                    ["abi", "crypto", "debug", "dev", "fs", "kernel", "net", "sunrpc", "user", "vm"];
                let root = path.split('/').next().unwrap_or_default();
                if let Some(known) = closest(root, ROOTS).filter(|known| *known != root) {
                    let warning = Diagnostic::warning(format!("no known sysctl starts with `{root}`"));
                    lowering
                        .diagnostics
                        .push(warning.at(&key.origin).help(format!("did you mean `{known}`?")));
                }
                lowering.require(sysctl_key(&path), &key.origin, Setting::Sysctl(SysctlRule { path, value }));
            }
        }
    }
}

fn path(key: &Text) -> Result<String, Diagnostic> {
    let name = key.line()?;
    let name = name.strip_prefix("/proc/sys/").unwrap_or(name);
    if name.starts_with(['-', '#']) {
        let error = key.error(format!("a sysctl key cannot start with `{}`", &name[..1]));
        return Err(error.help("to skip a key that a host lacks, put `optional: true` on its tuning"));
    }
    let path = match name.chars().find(|c| matches!(c, '.' | '/')) {
        Some('.') => sysctl_key(name),
        Some(_) => name.into(),
        None => return Err(key.error(format!("`{name}` is not a whole sysctl key, like `vm.swappiness`"))),
    };
    check_path(&path, key).map(|()| path)
}
