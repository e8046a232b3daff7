//! How a record holds a knob. One that is also a file under /sys is stored as that file, as format 1 has it, and is
//! read back as its own mechanism's knob. So restoring it has its true cost, whichever release recorded it.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::spelling;
use crate::mechanism::Knob;

pub fn serialize<S: Serializer>(knob: &Knob, record: S) -> Result<S::Ok, S::Error> {
    match knob.sysfs_path() {
        Some(path) => serde_json::json!({ "file": path }).serialize(record),
        None => knob.serialize(record),
    }
}

pub fn deserialize<'de, D: Deserializer<'de>>(record: D) -> Result<Knob, D::Error> {
    let knob = Knob::deserialize(record)?;
    let own = if let Knob::File(file) = &knob { spelling::knob_spelt_as(&file.0) } else { None };
    Ok(own.unwrap_or(knob))
}

/// The oldest format that can hold the knob. Format 1 would misread the parts of a value that is stored as a file's.
pub fn record_format(knob: &Knob, has_parts: bool) -> u32 {
    if knob.sysfs_path().is_some() && !has_parts { 1 } else { knob.mechanism().record_format }
}
