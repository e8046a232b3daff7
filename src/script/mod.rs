//! The scripts that run on a host: probes that read it, and steps that change it.

pub mod probe;
pub mod shell;
pub mod step;
