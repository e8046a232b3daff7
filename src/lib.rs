//! Plans and applies kernel, NIC and idle tuning across a Linux fleet.
//!
//! The command line is the interface; [`run`] is the only documented item.

// A module imports only from those above it. The blank lines keep rustfmt from sorting them.
mod base;

mod script;

mod boot;

mod facts;

mod tuned;

mod mechanism;

mod side_effects;

mod inventory;

mod playbook;

mod plan;

mod analysis;

mod engine;

mod report;

mod cli;

#[cfg(any(fuzzing, test))]
pub mod fuzz;

pub use cli::run;

/// The names in the registry of mechanisms, so that the tests on real hosts can miss none.
#[doc(hidden)]
pub fn mechanism_names() -> impl Iterator<Item = &'static str> {
    mechanism::MECHANISMS.iter().map(|mechanism| mechanism.name)
}
