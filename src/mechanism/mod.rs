//! The mechanisms by which kerntune tunes a host. Each has a folder with its rules, knobs, steps and shell.
//!
//! This file is the only one that lists them. Its enums are the stored format, so a variant's name never changes.
//! Each enum derefs to a trait, and the rest of kerntune calls that. docs/contributing/adding-a-mechanism.md has
//! the recipe.

pub mod cmdline;
pub mod daemon;
pub mod ethtool;
pub mod isolation;
pub mod kconfig;
pub mod kernel_file;
pub mod link;
pub mod modules;
pub mod pci;
pub mod qdisc;
pub mod rss;
pub mod shared;
pub mod sriov;
pub mod steering;

use std::ops::Deref;

use serde::{Deserialize, Serialize};

pub use shared::desired_value::DesiredValue;
pub use shared::host::HostState;
pub use shared::knob::{Change, Impact, Resolved, Running, Value};
pub use shared::traits::{KernelAction, Mechanism, Rule, Tunable};

use crate::boot::Edit;

/// The registry. It drives snapshots, `diff`, `capture`, the files for the next boot, and the tests that every
/// mechanism must pass. The replay script restores settings in this order.
pub static MECHANISMS: &[&Mechanism] = &[
    &cmdline::MECHANISM,
    &kconfig::MECHANISM,
    &daemon::MECHANISM,
    &modules::MECHANISM,
    &sriov::MECHANISM,
    &pci::MECHANISM,
    &kernel_file::MECHANISM,
    &link::MECHANISM,
    &ethtool::MECHANISM,
    &rss::MECHANISM,
    &qdisc::MECHANISM,
    &steering::MECHANISM,
    &isolation::MECHANISM,
];

/// Declares a stored enum whose variants all implement one trait, and derefs it to that trait.
macro_rules! stored_enum {
    ($(#[$meta:meta])* $name:ident: $behaviour:ident { $($variant:ident($inner:ty),)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $name {
            $($variant($inner),)+
        }

        impl Deref for $name {
            type Target = dyn $behaviour;

            fn deref(&self) -> &Self::Target {
                match self {
                    $(Self::$variant(inner) => inner,)+
                }
            }
        }
    };
}

stored_enum! {
    /// A selector and a value. It never holds today's matches, since the host stores it and replays it at hot-plug.
    #[derive(PartialOrd, Ord)]
    Setting: Rule {
        Sysctl(kernel_file::SysctlRule),
        File(kernel_file::FileRule),
        Module(kernel_file::ModuleRule),
        Nic(ethtool::EthtoolRule),
        Steering(steering::SteeringRule),
        Boot(Edit),
        Kconfig(kconfig::KconfigRule),
        Link(link::LinkRule),
        Qdisc(qdisc::QdiscRule),
        Rss(rss::RssRule),
        Vfs(sriov::VfsRule),
        Pci(pci::PciRule),
        Load(modules::LoadRule),
        TakeOver(daemon::TakeOverRule),
        Isolation(isolation::IsolationRule),
        Housekeeping(isolation::HousekeepingRule),
        OnCpus(isolation::OnCpusRule),
    }
}

stored_enum! {
    /// One value of one device in a running kernel. Boot parameters are judged as a whole line, and have none.
    #[derive(PartialOrd, Ord, Hash)]
    Knob: Tunable {
        File(kernel_file::FileKnob),
        Nic(ethtool::EthtoolKnob),
        Steering(steering::SteeringKnob),
        Link(link::LinkKnob),
        Qdisc(qdisc::QdiscKnob),
        Rss(rss::RssKnob),
        Vfs(sriov::VfsKnob),
        Pci(pci::PciKnob),
        Module(modules::ModuleKnob),
        Daemon(daemon::DaemonKnob),
        Housekeeping(isolation::HousekeepingKnob),
    }
}

stored_enum! {
    /// A step that changes the running kernel, with what it needs to be undone.
    LiveStep: KernelAction {
        Write(kernel_file::WriteFile),
        Ethtool(ethtool::RunEthtool),
        Steer(steering::Steer),
        SetLinks(link::SetLinks),
        PingPeer(link::PingPeer),
        SetQdisc(qdisc::SetQdisc),
        SetRss(rss::SetRss),
        SetVfs(sriov::SetVfs),
        BindDriver(pci::BindDriver),
        LoadModule(modules::LoadModule),
        StopDaemon(daemon::StopDaemon),
        Confine(isolation::Confine),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_folder_is_in_the_registry() {
        let folders = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/mechanism")).unwrap();
        let mut folders: Vec<_> =
            folders.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        folders.retain(|name| !["mod.rs", "shared"].contains(&name.as_str()));
        folders.sort();
        let mut registered: Vec<_> = super::MECHANISMS.iter().map(|mechanism| mechanism.name).collect();
        registered.sort_unstable();
        assert_eq!(folders, registered);
    }
}
