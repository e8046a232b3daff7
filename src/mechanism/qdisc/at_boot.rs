//! Who else gives a NIC a qdisc at boot. Network managers and their hooks come after kerntune's udev rule, and so win.

use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::nic_command::TC_QDISC;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter};
use crate::mechanism::shared::network_config::network_manager::Profiles;
use crate::mechanism::shared::network_config::networkd::Networks;
use crate::mechanism::shared::network_config::{manager_queries, queue_commands};
use crate::mechanism::shared::nic::NicSelector;
use crate::script::probe::Query;

/// The sections of a .network file that add a qdisc. systemd.network(5)
const NETWORKD_SECTIONS: &[&str] = &[
    "BFIFO",
    "BandMultiQueueing",
    "CAKE",
    "ClassfulMultiQueueing",
    "ControlledDelay",
    "DeficitRoundRobinScheduler",
    "EnhancedTransmissionSelection",
    "FairQueueing",
    "FairQueueingControlledDelay",
    "FlowQueuePIE",
    "GenericRandomEarlyDetection",
    "HeavyHitterFilter",
    "HierarchyTokenBucket",
    "NetworkEmulator",
    "PFIFO",
    "PFIFOFast",
    "PFIFOHeadDrop",
    "PIE",
    "QuickFairQueueing",
    "StochasticFairBlue",
    "StochasticFairnessQueueing",
    "TokenBucketFilter",
    "TrivialLinkEqualizer",
];

pub fn queries(selector: &NicSelector) -> Vec<Query> {
    [selector.queries_with_drivers(), manager_queries(), queue_commands::queries()].concat()
}

pub fn setters(name: &str, replayed: Option<&str>, host: &HostState) -> BootSetters {
    let mut setters = BootSetters::replaying(replayed);
    let Some(nic) = host.nic(name) else { return setters };
    let (networks, profiles) = (Networks::of(host), Profiles::of(host));
    let unreadable = networks.unreadable.as_ref().or(profiles.0.unreadable.as_ref());
    setters.warnings.extend(unreadable.map(|why| format!("This may differ at boot: cannot read {why}.")));

    let mut add = |(applies, setter): (Applies, Setter)| setters.add_later(applies, setter);
    for (applies, network) in networks.of_nic(nic, host.snapshot) {
        for (section, file) in network.sections.iter().filter(|it| NETWORKD_SECTIONS.contains(&it.0.as_str()))
        {
            add((applies, Setter::new(&format!("its [{section}] qdisc"), file)));
        }
    }
    // Even an empty `tc` setting removes the qdiscs that it does not list. nm-settings(5)
    for (applies, profile) in profiles.of_nic(nic).filter(|(_, profile)| profile.has_section("tc")) {
        add((applies, profile.setter("the qdiscs of its [tc] section")));
    }
    queue_commands::add_to(&mut setters, name, host, |flag| flag == TC_QDISC, "root");
    setters
}
