//! Tests through the binary that need no root and no host. One module a topic.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../support/mod.rs"]
mod support;

mod audit;
mod audit_playbook;
mod diff;
mod editor;
mod example;
mod formats;
mod import;
mod init;
mod install;
mod inventory;
mod kconfig;
mod limits;
mod manual;
mod measure;
mod plans;
mod playbooks;
mod reports;
mod repository;
mod saved_files;
mod schemas;
mod symptoms;
mod tuned;
