//! Changes that a host refuses because of something that ethtool's output does not show.

use super::drivers;
use super::group::NicGroup;
use super::output::ETHTOOL_PROBE;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::HostState;
use crate::mechanism::shared::nic;
use crate::script::probe::Query;

const DATA_SPLIT: &str = "tcp-data-split";
/// The probe's key for the line of ethtool's help that names `DATA_SPLIT`.
const DATA_SPLIT_HELP: &str = "ethtool's help on tcp-data-split";
/// VIRTIO_NET_F_NOTF_COAL, as a place in a virtio device's `features`.
const VIRTIO_COALESCING: usize = 53;

pub fn snapshot_queries() -> Vec<Query> {
    NicGroup::ALL.into_iter().flat_map(|group| queries(group, DATA_SPLIT)).collect()
}

pub fn queries(group: NicGroup, key: &str) -> Vec<Query> {
    match group {
        NicGroup::Channels => vec![Query::list(rdma_drivers("*"))],
        NicGroup::Coalesce => vec![Query::read(virtio_features("*")), nic::flags_query()],
        NicGroup::Rings if key == DATA_SPLIT => {
            vec![Query::Call(
                ETHTOOL_PROBE.call("kt_record", [DATA_SPLIT_HELP, "kt_ethtool_help", DATA_SPLIT]),
            )]
        }
        _ => vec![],
    }
}

/// Why the host would refuse to change a key from one value to another.
pub fn refusal(
    name: &str,
    group: NicGroup,
    key: &str,
    [from, to]: [&str; 2],
    host: &HostState,
) -> Option<Refusal> {
    let snapshot = host.snapshot;
    match (drivers::name_of(name, host), group) {
        // ice_set_channels
        ("ice", NicGroup::Channels) if !snapshot.seen(&rdma_drivers(name)).is_empty() => {
            Some(ReasonCode::Conflict.because(
                "ice changes no channels while irdma is bound to it; if RDMA is not used, unload and blacklist irdma",
            ))
        }
        ("virtio_net", NicGroup::Coalesce) => {
            virtio_coalescing(name, key, from, to, host).map(|why| ReasonCode::OutOfRange.because(why))
        }
        (_, NicGroup::Rings) if key == DATA_SPLIT && snapshot.output(DATA_SPLIT_HELP)?.status == 1 => {
            Some(ReasonCode::Unsupported.because("this host's ethtool can only show it; install a newer one"))
        }
        _ => None,
    }
}

/// virtnet_set_coalesce
fn virtio_coalescing(name: &str, key: &str, from: &str, to: &str, host: &HostState) -> Option<String> {
    let offered = host.snapshot.value(&virtio_features(name))?.as_bytes().get(VIRTIO_COALESCING)?;
    let is_up = !nic::is_down(name, host.snapshot);
    match key {
        "tx-frames" if is_up && [from, to].contains(&"0") => {
            Some("virtio_net changes it to or from 0 only while the link is down".into())
        }
        "tx-frames" if !is_up && ["0", "1"].contains(&to) => None,
        _ => {
            (*offered == b'0').then(|| format!("its hypervisor offers no coalescing, so it stays at {from}"))
        }
    }
}

/// The driver of the auxiliary device through which ice offers RDMA. ice_plug_aux_dev
fn rdma_drivers(nic: &str) -> String {
    format!("/sys/class/net/{nic}/device/ice.[ri]*/driver")
}

fn virtio_features(nic: &str) -> String {
    format!("/sys/class/net/{nic}/device/features")
}
