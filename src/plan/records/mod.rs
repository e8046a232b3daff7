//! The formats that kerntune stores, which every later release must open.

pub mod fingerprint;
pub mod full_snapshot;
pub mod history;
pub mod journal;
pub mod ledger;
pub mod recovery;
pub mod retention;
pub mod saved_plan;
mod snapshot_layout;
pub mod versioned;
