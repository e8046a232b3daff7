//! Comparing hosts. A snapshot becomes a profile, which holds only what two hosts can be expected to share.

pub mod capture;
#[cfg(test)]
mod coverage;
mod facts;
mod memory;
pub mod outliers;
mod profile;

pub use profile::{Difference, Profile, differences};

pub use crate::mechanism::shared::observation::{Area, Observed};
