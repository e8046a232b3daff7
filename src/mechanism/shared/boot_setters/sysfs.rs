//! What else writes to sysfs at boot: tmpfiles.d, and Debian's sysfsutils after it.

use super::{Setter, drop_ins};
use crate::base::refusal::Refusal;
use crate::mechanism::shared::host::HostState;
use crate::mechanism::shared::spelling;
use crate::script::probe::{Query, Snapshot};

const TMPFILES: &str = "tmpfiles.d/*.conf";
const SYSFSUTILS: [&str; 2] = ["/etc/sysfs.conf", "/etc/sysfs.d/*.conf"];

pub fn queries() -> Vec<Query> {
    [drop_ins::queries(TMPFILES), SYSFSUTILS.map(Query::read).into()].concat()
}

/// Patterns and what is written to them, the winner first.
fn read(snapshot: &Snapshot) -> Result<Vec<(String, Setter)>, Refusal> {
    let mut writes = vec![];
    for file in SYSFSUTILS.iter().flat_map(|pattern| snapshot.seen(pattern)) {
        for (_, key, value) in drop_ins::ini(snapshot.file(file).known()?.unwrap_or_default()) {
            let value = value.split('#').next().unwrap_or(value).trim();
            writes.insert(0, (format!("/sys/{key}"), Setter::new(value, file)));
        }
    }
    for (file, text) in drop_ins::read(TMPFILES, snapshot)? {
        for line in drop_ins::lines(text).filter(|line| line.starts_with('w')) {
            if let [_, pattern, _mode, _user, _group, _age, value @ ..] =
                &line.split_whitespace().collect::<Vec<_>>()[..]
            {
                writes.push(((*pattern).into(), Setter::new(&value.join(" "), file)));
            }
        }
    }
    Ok(writes)
}

/// The last line of tmpfiles.d or sysfsutils that writes this file at boot.
pub fn setter(path: &str, host: &HostState) -> Result<Option<Setter>, Refusal> {
    let writes = host.parsed(|| read(host.snapshot));
    let mut writes = writes.as_ref().as_ref().map_err(Clone::clone)?.iter();
    Ok(writes.find(|(pattern, _)| spelling::names(pattern, path)).map(|(_, setter)| setter.clone()))
}
