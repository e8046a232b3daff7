//! The part of a value that says who places a NIC's interrupts.

use crate::mechanism::Value;

/// `steering` has placed them.
pub const RESERVED: &str = "reserved";
/// `isolation` has placed them.
pub const CONFINED: &str = "confined";

pub fn is_placed_as(placement: &str, value: &Value) -> bool {
    value.parts.iter().any(|(name, _)| name == placement)
}
