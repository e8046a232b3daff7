//! The keys of `ethtool -G`, `-L`, `-C` and `-A`, as its command line takes them.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::playbook::sections::shape::{COUNT, Count, Switch, fixed_keys, spelled};
use Takes::{Number, NumberOrMax, OnOff};

/// The type of value that an ethtool key takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    OnOff,
    Number,
    NumberOrMax,
}

/// A key, what it takes, and its description.
pub type Key = (&'static str, Takes, &'static str);

pub const RINGS: &[Key] = &[
    ("rx", NumberOrMax, "Entries in the receive ring."),
    ("rx-mini", NumberOrMax, "Entries in the receive ring for small frames."),
    ("rx-jumbo", NumberOrMax, "Entries in the receive ring for jumbo frames."),
    ("tx", NumberOrMax, "Entries in the transmit ring."),
    ("rx-buf-len", Number, "Bytes in each receive buffer."),
    ("tcp-data-split", OnOff, "Receives TCP headers and data into separate buffers."),
    ("cqe-size", Number, "Bytes in each completion queue event."),
    ("tx-push", OnOff, "Pushes transmit descriptors to the device."),
    ("rx-push", OnOff, "Pushes receive descriptors to the device."),
    ("tx-push-buf-len", Number, "The most bytes of a packet that are pushed to the device."),
];

pub const CHANNELS: &[Key] = &[
    ("rx", NumberOrMax, "Channels that only receive."),
    ("tx", NumberOrMax, "Channels that only transmit."),
    ("other", NumberOrMax, "Channels for other work, such as link interrupts."),
    ("combined", NumberOrMax, "Channels that receive and transmit."),
];

pub const COALESCE: &[Key] = &[
    ("adaptive-rx", OnOff, "Lets the driver fit receive coalescing to the load."),
    ("adaptive-tx", OnOff, "Lets the driver fit transmit coalescing to the load."),
    ("rx-usecs", Number, "Microseconds to delay a receive interrupt."),
    ("rx-frames", Number, "The most frames received before an interrupt."),
    ("rx-usecs-irq", Number, "`rx-usecs` while an interrupt is being served."),
    ("rx-frames-irq", Number, "`rx-frames` while an interrupt is being served."),
    ("tx-usecs", Number, "Microseconds to delay a transmit interrupt."),
    ("tx-frames", Number, "The most frames sent before an interrupt."),
    ("tx-usecs-irq", Number, "`tx-usecs` while an interrupt is being served."),
    ("tx-frames-irq", Number, "`tx-frames` while an interrupt is being served."),
    ("stats-block-usecs", Number, "Microseconds between updates of the statistics."),
    ("pkt-rate-low", Number, "Packets a second below which the `-low` values hold."),
    ("rx-usecs-low", Number, "`rx-usecs` at a low packet rate."),
    ("rx-frames-low", Number, "`rx-frames` at a low packet rate."),
    ("tx-usecs-low", Number, "`tx-usecs` at a low packet rate."),
    ("tx-frames-low", Number, "`tx-frames` at a low packet rate."),
    ("pkt-rate-high", Number, "Packets a second above which the `-high` values hold."),
    ("rx-usecs-high", Number, "`rx-usecs` at a high packet rate."),
    ("rx-frames-high", Number, "`rx-frames` at a high packet rate."),
    ("tx-usecs-high", Number, "`tx-usecs` at a high packet rate."),
    ("tx-frames-high", Number, "`tx-frames` at a high packet rate."),
    ("sample-interval", Number, "Seconds between samples of the packet rate."),
    ("cqe-mode-rx", OnOff, "Restarts the receive timer at each completion."),
    ("cqe-mode-tx", OnOff, "Restarts the transmit timer at each completion."),
    ("tx-aggr-max-bytes", Number, "The most bytes in a block of aggregated frames."),
    ("tx-aggr-max-frames", Number, "The most frames in a block of aggregated frames."),
    ("tx-aggr-time-usecs", Number, "Microseconds to wait for more frames to aggregate."),
];

pub const PAUSE: &[Key] = &[
    ("autoneg", OnOff, "Negotiates pause frames with the link partner."),
    ("rx", OnOff, "Obeys pause frames."),
    ("tx", OnOff, "Sends pause frames."),
];

pub fn schema(keys: &[Key], generator: &mut SchemaGenerator) -> Schema {
    let property = |&(key, takes, description): &Key| {
        let mut schema = match takes {
            OnOff => Switch::json_schema(generator),
            Number => Count::json_schema(generator),
            NumberOrMax => spelled(&format!("{COUNT}|[Mm][Aa][Xx]"), "a whole number or `max`"),
        };
        schema.insert("description".into(), description.into());
        (key.to_owned(), schema.into())
    };
    let mut schema =
        json_schema!({ "properties": keys.iter().map(property).collect::<serde_json::Map<_, _>>() });
    fixed_keys(&mut schema);
    schema
}
