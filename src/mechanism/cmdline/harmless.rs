//! Which changes to the command line are known not to stop a boot or cut a host off.

use super::outlook::{BootOutlook, added_token, module_file, stored_line};
use super::table::{self, Values};
use super::{cpu_list, huge_pages, values};
use crate::base::glob::matches_any;
use crate::base::kernel_value::switch;
use crate::boot::{Edit, Token};
use crate::mechanism::HostState;

/// Whether `edit` may be stored on a host that has no fall-back. `Absent` asks about taking its key away, or putting
/// an older value back.
pub fn is_harmless(edit: &Edit, host: &HostState) -> bool {
    is_harmless_among(edit, &[], host)
}

/// The same, for an edit that is made along with `others`. Huge pages that are harmless alone may not be together.
pub fn is_harmless_among(edit: &Edit, others: &[&Edit], host: &HostState) -> bool {
    let stored = stored_line(host);
    let line = stored.edited(others).edited(&[edit]);
    let boot = BootOutlook::next(host, &line);
    let token = added_token(edit);
    if token.as_ref().is_some_and(|token| is_taken_live(token, host)) {
        return true;
    }
    let Some(row) = table::find(&edit.key(), boot.kernel.arch()) else { return false };
    let is_in =
        |listed: &str, token: &Token| !listed.is_empty() && matches_any(listed, token.value().unwrap_or(""));

    // The host may need a value that it runs with, and that the edit takes away.
    let running = host.running_cmdline().unwrap_or(&stored);
    let left = running.edited(&[edit]);
    let mut dropped = running.tokens().iter().filter(|token| !left.tokens().contains(token));
    if !dropped.all(|token| is_in(row.removable, token)) {
        return false;
    }
    let Some(token) = token else {
        // Without its `default_hugepagesz`, a count is of pages of another size.
        return !row.removable.is_empty()
            && (row.values != Values::PageSize || huge_pages::leave_ample_memory(boot));
    };
    let fits_the_host = match row.values {
        // With `maxcpus` or `nosmt` the other CPUs may stay offline, and a kernel with none for housekeeping can crash.
        Values::Cpus | Values::Isolation if ["isolcpus", "nohz_full"].contains(&token.key()) => {
            let cpus = cpu_list::named_by(token.key(), token.value().unwrap_or_default(), boot);
            cpu_list::of_host(cpu_list::PRESENT, boot).is_some()
                && cpus.is_some_and(|cpus| !cpus.0.contains(&0))
        }
        Values::Cpus | Values::Isolation => cpu_list::of_host(cpu_list::PRESENT, boot).is_some(),
        Values::PageSize | Values::Pool => huge_pages::leave_ample_memory(boot),
        _ => true,
    };
    is_in(row.harmless, &token) && fits_the_host && values::check(edit, boot).is_ok()
}

/// Whether the token gives a module's parameter the value that the host runs with now.
fn is_taken_live(token: &Token, host: &HostState) -> bool {
    let live = module_file(token.key()).and_then(|file| host.snapshot.value(&file));
    live.zip(token.value()).is_some_and(|(live, value)| {
        live == value || (["Y", "N"].contains(&live) && switch(live) == switch(value))
    })
}
