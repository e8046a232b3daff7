//! What all mechanisms are built from. Nothing here names a particular one.

pub mod boot_setters;
pub mod conflict;
pub mod desired_value;
pub mod expansion;
pub mod guard;
pub mod host;
pub mod knob;
pub mod network_config;
pub mod nic;
pub mod observation;
pub mod pci_devices;
pub mod persist;
pub mod schedule;
pub mod spelling;
pub mod ssh_connection;
pub mod stored_knob;
pub mod syntax;
pub mod traits;
pub mod vital_devices;
