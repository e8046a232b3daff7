//! Reads and writes the files on the controller.

pub mod catalog;
pub mod git;
pub mod inventory;
mod playbook;
mod text;

pub use playbook::{load_playbook, playbook_dir, read_playbook};
pub use text::read_text;
