//! Who keeps a module from loading at boot, and who loads it. modprobe.d(5), modules-load.d(5)

use super::probe::{LISTS, OPTIONS};
use crate::base::refusal::Refusal;
use crate::boot::Cmdline;
use crate::mechanism::shared::boot_setters::drop_ins;
use crate::script::probe::Snapshot;

/// kmod reads this parameter as it does a `blacklist` line, in the initramfs too.
pub const BY_MODPROBE: &str = "modprobe.blacklist";
/// The kernel refuses these modules, whoever asks. kernel/module/main.c, blacklisted
pub const BY_KERNEL: &str = "module_blacklist";

/// Each module that a `blacklist` line names, with its file.
pub fn blacklisted(snapshot: &Snapshot) -> Result<Vec<(String, &str)>, Refusal> {
    names_in(OPTIONS, snapshot, |line| match line.split_once(char::is_whitespace)? {
        ("blacklist", rest) => rest.split_whitespace().next(),
        _ => None,
    })
}

/// Each module that modules-load.d lists, with its file.
pub fn listed(snapshot: &Snapshot) -> Result<Vec<(String, &str)>, Refusal> {
    names_in(LISTS, snapshot, |line| line.split_whitespace().next())
}

fn names_in<'s>(
    pattern: &str,
    snapshot: &'s Snapshot,
    name_in: fn(&str) -> Option<&str>,
) -> Result<Vec<(String, &'s str)>, Refusal> {
    let files = drop_ins::read(pattern, snapshot)?.into_iter();
    let names =
        |(file, text)| drop_ins::lines(text).filter_map(name_in).map(move |it| (it.replace('-', "_"), file));
    Ok(files.flat_map(names).collect())
}

/// Whether a command line has the module in the list of this key.
pub fn is_on(line: &Cmdline, key: &str, module: &str) -> bool {
    let lists = line.tokens().iter().filter(|token| token.key() == key).filter_map(|token| token.value());
    lists.flat_map(|list| list.split(',')).any(|name| name.replace('-', "_") == module)
}
