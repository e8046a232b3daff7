//! The kernel command line. Its parameters are judged as one line, in plan/boot_params.rs, and the bootloaders'
//! files are edited by the `boot` module, so this mechanism has no knobs and no live steps.

mod assessment;
mod cpu_list;
mod evidence;
mod harmless;
mod huge_pages;
mod outlook;
mod table;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;

pub use assessment::assess;
pub use evidence::effect_checks;
pub use harmless::{is_harmless, is_harmless_among};

use super::shared::conflict::{Demand, DemandedValue, DeviceFilter};
use super::shared::expansion::{Expansion, ExpansionContext};
use super::shared::observation::{Area, Observed, Observer, Place, SettingKey};
use super::{HostState, Mechanism, Resolved, Rule};
use crate::base::glob::matches_any;
use crate::base::refusal::Refusal;
use crate::boot::{Edit, Token};
use crate::script::probe::{Query, Snapshot};

pub static MECHANISM: Mechanism = Mechanism {
    name: "cmdline",
    record_format: 1,
    snapshot_queries: || [HostState::boot_queries(), evidence::snapshot_queries()].concat(),
    observe,
    refuse_clashes: |_, _| {},
    steps: |_| vec![],
    persist: |_, _| {},
    sysfs_files: &[],
};

/// Boot parameters that name a disk, an address or a host. `diff` leaves them out, and secrets too.
const BOOT_KEYS: &str = "\
    root resume resume_offset initrd ostree nfsroot netroot ip ifname nameserver bootif hostname cryptdevice \
    cryptopts dasd zfcp.device netconsole systemd.machine_id systemd.hostname \
    rd.lvm.lv rd.lvm.vg rd.dasd rd.zfcp rd.znet rd.route rd.iscsi.* *uuid *luks*";

impl Rule for Edit {
    fn mechanism(&self) -> &'static Mechanism {
        &MECHANISM
    }

    fn demand(&self) -> Demand<'_> {
        Demand { subject: self.key(), devices: DeviceFilter::NONE, value: DemandedValue::Parameter(self) }
    }

    fn wanted(&self) -> String {
        self.shown()
    }

    fn queries(&self, _: &Snapshot) -> Vec<Query> {
        [HostState::boot_queries(), evidence::queries(self)].concat()
    }

    fn expand(&self, _: &ExpansionContext) -> Expansion {
        Expansion::Unchanged
    }

    fn resolve(&self, _: &HostState) -> Result<Vec<Resolved>, Refusal> {
        Ok(vec![])
    }

    fn awaits_devices(&self) -> Option<String> {
        None
    }
}

fn is_host_specific(token: &Token) -> bool {
    let names_a_place = |value: &str| value.contains("://") || value.contains("UUID=");
    matches_any(BOOT_KEYS, &token.key().to_ascii_lowercase())
        || crate::base::secret::holds_secret(token.text())
        || token.value().is_some_and(names_a_place)
}

fn observe(observer: &mut Observer) {
    let cmdline = match observer.host.running_cmdline() {
        Ok(cmdline) => cmdline,
        Err(why) => return observer.add_unknown(Area::Cmdline, SettingKey::default(), why),
    };
    let mut keys = BTreeMap::<&str, (Vec<&str>, Vec<String>)>::new();
    for token in cmdline.tokens().iter().filter(|token| !is_host_specific(token)) {
        // A count of huge pages goes with the size before it.
        let (values, tokens) = keys.entry(token.family()).or_default();
        values.push(token.value().unwrap_or("set"));
        tokens.push(token.text().into());
    }
    for (key, (mut values, mut tokens)) in keys {
        values.dedup();
        tokens.dedup();
        observer.add(
            Area::Cmdline,
            SettingKey::new("", key),
            Observed::Value(values.join(" ")),
            Place::Tokens(tokens),
        );
    }
}
