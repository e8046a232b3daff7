//! A group of features, such as `tso`, and its members. ethtool shows a group as on if any member is.

use super::output::Field;
use crate::mechanism::Value;

/// The value of a group that has some members on and others off.
pub const PARTLY_ON: &str = "partly on";

/// The members that do their group's work for IPv4 and IPv6.
const MAIN_MEMBERS: &[&str] = &[
    "tx-checksum-ipv4",
    "tx-checksum-ipv6",
    "tx-checksum-ip-generic",
    "tx-scatter-gather",
    "tx-tcp-segmentation",
    "tx-tcp6-segmentation",
];

pub fn members<'f>(group: &'f str, fields: &'f [Field]) -> impl Iterator<Item = &'f Field> {
    fields.iter().filter(move |field| field.parent.as_deref() == Some(group))
}

/// Whether any of a group's main members is on.
pub fn is_at_work(group: &str, fields: &[Field]) -> bool {
    members(group, fields).any(|member| member.value == "on" && MAIN_MEMBERS.contains(&member.key.as_str()))
}

/// The features that keep `key` from being on: itself, or those of its members that could be on and are not.
pub fn lacking<'f>(key: &str, fields: &'f [Field]) -> Vec<&'f Field> {
    let is_group = members(key, fields).next().is_some();
    let has_generic = fields.iter().any(|field| field.key == "tx-checksum-ip-generic" && field.value == "on");
    let is_changeable = |member: &Field| match member.key.as_str() {
        _ if member.fixed => false,
        // netdev_fix_features drops these in favour of the generic checksum, which covers both.
        "tx-checksum-ipv4" | "tx-checksum-ipv6" if has_generic => false,
        // A bond, a bridge or a VLAN offers members that the devices below it lack, and holds them back for good.
        key => member.requested.is_none() || MAIN_MEMBERS.contains(&key),
    };
    let counts = |field: &&Field| match is_group {
        true => field.parent.as_deref() == Some(key) && is_changeable(field),
        false => field.key == key,
    };
    fields.iter().filter(counts).filter(|field| field.value == "off").collect()
}

/// A key's value. A group is off if no member is on, and on if every changeable member is.
pub fn state<'f>(field: &'f Field, fields: &'f [Field]) -> &'f str {
    match members(&field.key, fields).next() {
        None => &field.value,
        Some(_) if members(&field.key, fields).all(|member| member.value == "off") => "off",
        Some(_) if lacking(&field.key, fields).is_empty() => "on",
        Some(_) => PARTLY_ON,
    }
}

/// A key's value with what was asked of the kernel for it, which is what an undo must ask again: each changeable
/// member of a group, or a feature that is held back.
pub fn restorable(field: &Field, fields: &[Field]) -> Value {
    let asked_for = |it: &Field| (it.key.clone(), it.requested.as_ref().unwrap_or(&it.value).clone());
    let changeable = members(&field.key, fields).filter(|member| !member.fixed);
    let held_back = Some(field).filter(|field| field.requested.is_some());
    Value { text: state(field, fields).into(), parts: changeable.chain(held_back).map(asked_for).collect() }
}
