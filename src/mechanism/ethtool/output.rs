//! Asks ethtool for a NIC's settings, and parses its text. Its JSON lacks private flags and channels, and is new for
//! the rest.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::group::NicGroup;
use crate::base::refusal::ReasonCode;
use crate::mechanism::HostState;
use crate::mechanism::shared::nic::{NicSelector, SELECTION_PROBE, flags_query};
use crate::script::probe::{Query, Reading, Snapshot, not_in_snapshot};
use crate::script::shell::Library;

pub static ETHTOOL_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&SELECTION_PROBE] };

/// Runs `ethtool FLAG` for each NIC that the selector may match.
pub fn query(selector: &NicSelector, flag: &str) -> Query {
    Query::Call(
        ETHTOOL_PROBE.call("kt_probe_nics", selector.probe_arguments().into_iter().chain([flag.into()])),
    )
}

/// What selecting the NICs and `fields_of` read.
pub fn queries(selector: &NicSelector, group: NicGroup) -> Vec<Query> {
    [selector.queries(), vec![query(selector, group.flags()[0])]].concat()
}

/// What reading the RSS tables of the selector's NICs takes.
pub fn table_queries(selector: &NicSelector) -> Vec<Query> {
    vec![query(selector, "-x"), flags_query()]
}

/// The fields of each command's output. A plan asks for them several times for each setting.
#[derive(Default)]
struct ParsedOutputs(RefCell<HashMap<String, Rc<[Field]>>>);

pub fn fields_of(name: &str, group: NicGroup, host: &HostState) -> Reading<Rc<[Field]>> {
    let command = group.show_command(name);
    let parsed = host.parsed(ParsedOutputs::default);
    shown_by_ethtool(&command, name, host.snapshot)
        .map(|text| parsed.0.borrow_mut().entry(command).or_insert_with(|| parse(group, text).into()).clone())
}

/// A command's output. `Unsupported` if the device lacks all that it shows, and `Unset` if there is no such device.
pub fn shown_by_ethtool<'s>(command: &str, name: &str, snapshot: &'s Snapshot) -> Reading<&'s str> {
    match snapshot.output(command) {
        None if snapshot.seen(&format!("/sys/class/net/{name}/address")).is_empty() => Reading::Unset,
        None => Reading::Unreadable(not_in_snapshot(&format!("`{command}`"))),
        Some(output) if output.status == 0 => Reading::Value(&output.text),
        Some(output) if output.status == 127 => {
            Reading::Unreadable(ReasonCode::Unreadable.because("ethtool is not installed"))
        }
        Some(output) if output.text.contains("not supported") || output.text.contains("No private flags") => {
            Reading::Unsupported
        }
        Some(output) => {
            let said = output.text.trim();
            Reading::Unreadable(
                ReasonCode::Unreadable.because(format!("`{command}` failed: {said}")).caused_by(said),
            )
        }
    }
}

/// One key and its value in ethtool's output.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field {
    pub key: String,
    pub value: String,
    pub maximum: Option<u64>,
    pub fixed: bool,
    /// What was asked for, where the kernel holds it back.
    pub requested: Option<String>,
    /// The feature group that this is a member of.
    pub parent: Option<String>,
    /// Its line in the output, counted from 0.
    pub line: usize,
}

/// The fields that a device supports: `n/a` is left out.
fn parse(group: NicGroup, text: &str) -> Vec<Field> {
    let mut fields: Vec<Field> = vec![];
    let mut maximums = vec![];
    let (mut in_maximums, mut last_parent) = (false, String::new());
    for (number, line) in text.lines().enumerate() {
        for (label, rest) in split_line(line) {
            let key = key_of(group, &label);
            let value = rest.split_whitespace().next().unwrap_or_default();
            match (key.as_str(), value) {
                ("pre-set-maximums", _) => in_maximums = true,
                ("current-hardware-settings", _) => in_maximums = false,
                (_, "" | "n/a") => {}
                _ if key.ends_with("-negotiated") => {}
                _ if in_maximums => maximums.push((key, value.parse().ok())),
                _ => {
                    let is_member = line.starts_with(char::is_whitespace);
                    if !is_member {
                        last_parent.clone_from(&key);
                    }
                    fields.push(Field {
                        value: value.into(),
                        maximum: maximums
                            .iter()
                            .find(|(name, _)| *name == key)
                            .and_then(|(_, maximum)| *maximum),
                        fixed: rest.contains("[fixed]"),
                        requested: rest
                            .split_once("[requested ")
                            .map(|(_, state)| state.trim_end_matches(']').into()),
                        parent: is_member.then(|| last_parent.clone()),
                        line: number,
                        key,
                    });
                }
            }
        }
    }
    fields
}

/// `Adaptive RX: on  TX: off` is two fields on one line.
fn split_line(line: &str) -> Vec<(String, &str)> {
    // Some versions leave out the colon after `tx-aggr-time-usecs`.
    let Some((label, rest)) = line.split_once(':').or_else(|| line.split_once('\t')) else { return vec![] };
    match (label.strip_suffix(" RX"), rest.split_once("TX:")) {
        (Some(stem), Some((rx, tx))) => vec![(label.into(), rx), (format!("{stem} TX"), tx)],
        _ => vec![(label.trim().into(), rest.trim())],
    }
}

fn key_of(group: NicGroup, label: &str) -> String {
    if matches!(group, NicGroup::PrivateFlags | NicGroup::Features) {
        return group.canonical(label).into();
    }
    // ethtool prints `rx-frame-low`, and takes `rx-frames-low`.
    let key = label.to_ascii_lowercase().replace(' ', "-").replace("-frame-", "-frames-");
    key.replace("autonegotiate", "autoneg").replace("buff-len", "buf-len")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(text: &str, group: NicGroup) -> Vec<Field> {
        let section = text.split("$ ethtool ").find(|section| section.starts_with(group.flags()[0])).unwrap();
        parse(group, section)
    }

    fn find<'e>(fields: &'e [Field], key: &str) -> &'e Field {
        fields.iter().find(|field| field.key == key).unwrap_or_else(|| panic!("no {key} in {fields:?}"))
    }

    #[test]
    fn old_and_new_ethtool_are_read_alike() {
        for text in [
            include_str!("../../../tests/samples/ethtool-6.1/igb.txt"),
            include_str!("../../../tests/samples/ethtool-6.14/igb.txt"),
        ] {
            let rings = sample(text, NicGroup::Rings);
            assert_eq!((find(&rings, "rx").value.as_str(), find(&rings, "rx").maximum), ("256", Some(4096)));
            assert!(rings.iter().all(|field| field.key != "rx-jumbo"));
            let features = sample(text, NicGroup::Features);
            assert!(find(&features, "lro").fixed && !find(&features, "gro").fixed);
            assert_eq!(find(&features, "tx-tcp6-segmentation").parent.as_deref(), Some("tso"));
            assert_eq!(find(&sample(text, NicGroup::Channels), "combined").maximum, Some(8));
            assert_eq!(find(&sample(text, NicGroup::Coalesce), "rx-usecs").value, "3");
            assert_eq!(find(&sample(text, NicGroup::Pause), "autoneg").value, "on");
            assert_eq!(sample(text, NicGroup::PrivateFlags)[0].key, "legacy-rx");
        }
    }

    #[test]
    fn each_driver_offers_only_what_it_supports() {
        let keys = |text, group| sample(text, group).into_iter().map(|field| field.key).collect::<Vec<_>>();
        let virtio = include_str!("../../../tests/samples/ethtool-6.14/virtio_net.txt");
        let coalesce = ["adaptive-rx", "rx-usecs", "rx-frames", "tx-usecs", "tx-frames"];
        assert_eq!(keys(virtio, NicGroup::Coalesce), coalesce);
        let vmxnet3 = include_str!("../../../tests/samples/ethtool-6.14/vmxnet3.txt");
        assert_eq!(find(&sample(vmxnet3, NicGroup::Rings), "rx-jumbo").maximum, Some(4096));
        assert_eq!(keys(vmxnet3, NicGroup::Channels), ["other", "combined"]);
    }

    #[test]
    fn two_fields_on_a_line_and_padded_flags_are_split() {
        let coalesce =
            parse(NicGroup::Coalesce, "Adaptive RX: on  TX: off\nrx-frame-low: 2\ntx-aggr-time-usecs\t9\n");
        let pairs: Vec<_> = coalesce.iter().map(|field| format!("{}={}", field.key, field.value)).collect();
        assert_eq!(pairs, ["adaptive-rx=on", "adaptive-tx=off", "rx-frames-low=2", "tx-aggr-time-usecs=9"]);
        let flags = parse(NicGroup::PrivateFlags, "Private flags for ens1:\nrx_striding_rq     : off\n");
        assert_eq!((flags[0].key.as_str(), flags[0].value.as_str()), ("rx_striding_rq", "off"));
    }
}
