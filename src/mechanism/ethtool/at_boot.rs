//! Who else gives a NIC ethtool settings at boot. systemd's .link files come before kerntune's udev rule, and network
//! managers, their hooks and TuneD after it.

use super::group::NicGroup::{self, Channels, Coalesce, Features, Pause, Rings};
use super::network_files::{self, NetworkFiles, normalise};
use super::overlap::{Overlap, Overlaps};
use crate::facts::Nic;
use crate::mechanism::HostState;
use crate::mechanism::shared::boot_setters::applies::Applies;
use crate::mechanism::shared::boot_setters::nic_command::NicCommand;
use crate::mechanism::shared::boot_setters::{BootSetters, Setter, suspects, tuned};
use crate::mechanism::shared::network_config::hooks::{self, NetworkHooks};
use crate::mechanism::shared::nic::link_file;
use crate::script::probe::{Query, Snapshot};

/// systemd.link(5)
const LINK_KEYS: &[(&str, NicGroup, &str)] = &[
    ("ReceiveChecksumOffload", Features, "rx"),
    ("TransmitChecksumOffload", Features, "tx"),
    ("TCPSegmentationOffload", Features, "tx-tcp-segmentation"),
    ("TCP6SegmentationOffload", Features, "tx-tcp6-segmentation"),
    ("GenericSegmentationOffload", Features, "gso"),
    ("GenericReceiveOffload", Features, "gro"),
    ("GenericReceiveOffloadHardware", Features, "rx-gro-hw"),
    ("LargeReceiveOffload", Features, "lro"),
    ("NTupleFilter", Features, "ntuple"),
    ("RxChannels", Channels, "rx"),
    ("TxChannels", Channels, "tx"),
    ("OtherChannels", Channels, "other"),
    ("CombinedChannels", Channels, "combined"),
    ("RxBufferSize", Rings, "rx"),
    ("RxMiniBufferSize", Rings, "rx-mini"),
    ("RxJumboBufferSize", Rings, "rx-jumbo"),
    ("TxBufferSize", Rings, "tx"),
    ("RxFlowControl", Pause, "rx"),
    ("TxFlowControl", Pause, "tx"),
    ("AutoNegotiationFlowControl", Pause, "autoneg"),
    ("UseAdaptiveRxCoalesce", Coalesce, "adaptive-rx"),
    ("UseAdaptiveTxCoalesce", Coalesce, "adaptive-tx"),
    ("RxMaxCoalescedFrames", Coalesce, "rx-frames"),
    ("TxMaxCoalescedFrames", Coalesce, "tx-frames"),
];

pub fn queries() -> Vec<Query> {
    let own = vec![hooks::query(), suspects::query(), tuned::query()];
    [link_file::queries(), network_files::queries(), own].concat()
}

pub fn setters(
    name: &str,
    group: NicGroup,
    key: &str,
    replayed: Option<&str>,
    host: &HostState,
) -> BootSetters {
    let mut setters = BootSetters::replaying(replayed);
    let Some(nic) = host.nic(name) else { return setters };
    let overlaps = Overlaps::of(nic, group, key, host);
    setters.before = from_link_file(nic, group, &overlaps, host.snapshot);
    let (files, hooks) = (host.parsed(|| NetworkFiles::read(host)), NetworkHooks::of(host));
    let unreadable = files.unreadable.as_ref().or(hooks.unreadable.as_ref());
    setters.warnings.extend(unreadable.map(|why| format!("This may differ at boot: cannot read {why}.")));

    let is_of_group = |flag: Option<&str>| flag.and_then(NicGroup::set_by) == Some(group);
    let by_files = files.assignments.iter().filter(|it| it.group == group).filter_map(|it| {
        let is_named = it.nic.as_ref().map(|named| named == name || Some(named) == nic.mac.as_ref());
        Some((it.key.as_str(), (Applies::given([is_named])?.max(it.applies), it.setter.clone())))
    });
    let by_hooks = hooks.assignments(name, is_of_group).map(|(key, it)| (group.canonical(key), it));
    overlaps.add_later(&mut setters, by_files.chain(by_hooks));
    setters.tuned = super::by_tuned::writes(name, group, key, host);

    let is_parsed = |file: &str, command: &NicCommand| {
        hooks.accounts_for(file, command, name) || (files.paths.contains(file) && !command.is_open)
    };
    let sets_it =
        |key: &str| matches!(overlaps.with(group.canonical(key)), Some(Overlap::Whole | Overlap::Member));
    suspects::add_to(&mut setters, host, |mention| {
        let command = mention.command_for(name, is_parsed).filter(|it| is_of_group(it.flag.as_deref()));
        command.is_some_and(|command| command.is_open || command.keys().any(sets_it))
    });
    setters
}

fn from_link_file(nic: &Nic, group: NicGroup, overlaps: &Overlaps, snapshot: &Snapshot) -> Option<Setter> {
    let sets_it = |key| overlaps.with(key) == Some(Overlap::Whole);
    let mut keys = LINK_KEYS.iter().filter(|(_, link_group, key)| *link_group == group && sets_it(key));
    keys.find_map(|(link_key, _, key)| {
        let setter = link_file::setter(nic, link_key, snapshot)?;
        Some(Setter { value: normalise(group, key, &setter.value), ..setter })
    })
}
