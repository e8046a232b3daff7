//! Reads and writes the files on the controller.

pub mod ansible_config;
pub mod catalog;
pub mod git;
pub mod inventory;
mod playbook;
mod text;
pub mod vars;
mod walk;

pub use playbook::{load_playbook, playbook_dir, read_playbook};
pub use text::{is_program, read_bytes, read_text};
