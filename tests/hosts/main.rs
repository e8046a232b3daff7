//! Tests on real hosts: namespaces with their own sshd, and emulated guests. One module a topic.
//!
//! All need root, so all are ignored and `tests/run` runs them. Those that boot a guest go
//! under `guest::`, which it runs one at a time.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod lab;
#[path = "../support/mod.rs"]
mod support;

mod ansible;
mod audit;
mod bisect;
mod coalescing;
mod conformance;
mod converge;
mod cpu_isolation;
mod diff;
mod guest;
mod initramfs;
mod isolation;
mod kernel_files;
mod link;
mod loaders;
mod measure;
mod mlx5;
mod modules;
mod next_boot;
mod nic_drivers;
mod nic_features;
mod nic_queues;
mod nic_selection;
mod other_setters;
mod pci;
mod pull;
mod qdisc;
mod replay;
mod repository;
mod rss;
mod safety;
mod same_knob;
mod samples;
mod sections;
mod side_effects;
mod slices;
mod sriov;
mod stages;
mod steering;
mod symptoms;
mod tuned;
mod tutorial;
mod upgrade;
