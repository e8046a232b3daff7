//! Says what the NICs really get from a sysctl under `conf`, which is often not the value that was written.

use std::collections::BTreeMap;

use super::blends::{Blend, ScopedKey, forwarding};
use super::knob::FileKnob;
use super::rules::SysctlRule;
use crate::base::kernel_value::integer;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::{DesiredValue, HostState, Resolved, Setting};

/// The host's sysctls once the plan is applied.
struct PlannedSysctls<'o, 's> {
    host: &'o HostState<'s>,
    kept: BTreeMap<String, i128>,
    /// The new value of `ip_forward`, which every NIC then gets.
    forwards: Option<i128>,
}

/// Notes on each wanted key the NICs that will not have its value.
pub fn add_notes(resolutions: &mut Resolutions, host: &HostState) {
    let is_scoped = |it: &Resolved| FileKnob::path_of(&it.knob).and_then(ScopedKey::of).is_some();
    if !resolutions.wanted.iter().any(|resolved| is_scoped(resolved)) {
        return;
    }
    let allowed = || resolutions.all().filter(|resolved| resolved.refusal.is_none());
    let kept = allowed().filter_map(|it| Some((it.knob.to_string(), integer(&it.target)?))).collect();
    let is_switched =
        |it: &&Resolved| !it.live_is_right && it.id == FileKnob::at("/proc/sys/net/ipv4/ip_forward");
    let forwards = allowed().find(is_switched).and_then(|it| integer(&it.target));
    let planned = PlannedSysctls { host, kept, forwards };
    for resolved in &mut resolutions.wanted {
        let key = FileKnob::path_of(&resolved.knob).and_then(ScopedKey::of);
        let notes = key.zip(integer(&resolved.target)).map(|(key, wanted)| planned.notes(&key, wanted));
        resolved.notes.extend(notes.unwrap_or_default());
    }
}

impl PlannedSysctls<'_, '_> {
    fn value(&self, path: &str) -> Option<i128> {
        self.kept.get(path).copied().or_else(|| integer(self.host.snapshot.value(path)?))
    }

    fn value_at_boot(&self, path: &str) -> Option<i128> {
        self.kept.get(path).copied().or_else(|| {
            let (key, value) = (path.trim_start_matches("/proc/sys/"), DesiredValue::Exactly(String::new()));
            let setting = Setting::Sysctl(SysctlRule { path: key.into(), value });
            integer(&FileKnob::at(path).boot_setters(&setting, None, self.host).ok()?.winner()?.value)
        })
    }

    fn blend(&self, key: &ScopedKey, nic: &str) -> Blend {
        let forwards = || self.forwards.or_else(|| self.value(&forwarding(nic))).is_some_and(|on| on != 0);
        if key.depends_on_forwarding() && forwards() { Blend::Both } else { key.blend }
    }

    fn notes(&self, key: &ScopedKey, wanted: i128) -> Vec<String> {
        let all = self.value(&key.at("all")).unwrap_or(wanted);
        if !["all", "default"].contains(&key.scope) {
            let (blend, named) = (self.blend(key, key.scope), key.key_at("all"));
            let gets = blend.of(all, wanted);
            let note = || format!("The NIC gets {gets}, as {}. Set {named} too.", blend.words());
            return Vec::from_iter((gets != blend.of(wanted, wanted)).then(note));
        }
        if key.scope == "default" && self.kept.contains_key(&key.at("all")) {
            return vec![];
        }
        let mut missed = BTreeMap::<_, Vec<&str>>::new();
        for path in self.host.snapshot.seen(&key.at("*")) {
            let Some(nic) = path.rsplit('/').nth(1).filter(|nic| !["all", "default", "lo"].contains(nic))
            else {
                continue;
            };
            let blend = self.blend(key, nic);
            let other =
                |own: Option<i128>| Some(blend.of(all, own?)).filter(|it| *it != blend.of(wanted, wanted));
            let now = other(self.value(path)).map(|gets| (gets, ""));
            let later = || other(self.value_at_boot(path)).map(|gets| (gets, " from the next boot"));
            if let Some((gets, when)) = now.or_else(later) {
                missed.entry((when, gets, blend.words())).or_default().push(nic);
            }
        }
        let note = |((when, gets, how), nics): ((&str, i128, &str), Vec<&str>)| {
            let why = if key.scope == "all" { how } else { "`default` is for NICs that appear later" };
            let more =
                nics.len().checked_sub(4).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
            let names = nics[..nics.len().min(4)].join(", ") + &more.unwrap_or_default();
            let verb = match (when.is_empty(), nics.len()) {
                (true, 1) => "stays at",
                (true, _) => "stay at",
                (false, _) => "will be at",
            };
            // An IPv4 key follows `default` until the NIC gets an address. net/ipv4/devinet.c, inet_set_ifa
            let may_follow = when.is_empty() && key.at(key.scope).contains("/ipv4/conf/default/");
            let when = if may_follow { " where there is an IPv4 address" } else { when };
            format!("{names} {verb} {gets}{when}, as {why}. Set {} too.", key.key_at("*"))
        };
        missed.into_iter().map(note).collect()
    }
}
