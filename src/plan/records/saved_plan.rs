//! A plan in a file, for `apply` to carry out later. It holds no variable, password or host file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::versioned;
use crate::playbook::desired::{Desired, Rollout};

/// The file that `plan --out` writes.
#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    pub playbook: String,
    /// Read again only for the variables that a hook names.
    pub playbook_path: PathBuf,
    pub commit: Option<String>,
    pub rollout: Rollout,
    /// The plan was made with `--reboot`, so `apply` needs that flag too.
    #[serde(default)]
    pub reboot: bool,
    pub access: SavedAccess,
    /// What is asked of the hosts. Hosts that are asked the same share an item.
    pub desired: Vec<Desired>,
    pub hosts: Vec<SavedHost>,
}

/// The flags that reached the hosts. Those given to `apply` win.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedAccess {
    pub inventory: Vec<String>,
    pub local: bool,
    pub user: Option<String>,
    pub private_key: Option<PathBuf>,
    pub ssh_config: Option<PathBuf>,
    pub sudo: bool,
}

/// One host of a saved plan.
#[derive(Serialize, Deserialize)]
pub struct SavedHost {
    pub name: String,
    /// None if it was planned from a snapshot.
    pub address: Option<String>,
    /// An index into `desired`, and the plan's fingerprint. None if the host could not be read.
    pub planned: Option<(usize, String)>,
}

impl SavedPlan {
    /// Whether `text` is a saved plan rather than a playbook.
    pub fn is_one(text: &str) -> bool {
        text.trim_start().strip_prefix('{').is_some_and(|rest| {
            rest.contains("\"playbook_path\"") || rest.trim_start().starts_with("\"format\"")
        })
    }

    pub fn parse(file: &str, text: &str) -> Result<Self, String> {
        let plan: Self = versioned::parse(file, text, versioned::newest_format())?;
        let is_whole =
            plan.hosts.iter().flat_map(|host| &host.planned).all(|(index, _)| *index < plan.desired.len());
        if is_whole { Ok(plan) } else { Err(format!("{file} is damaged: a host's settings are missing")) }
    }

    pub fn text(&self) -> String {
        let tunings = self.desired.iter().flat_map(|desired| &desired.tunings);
        let formats =
            tunings.flat_map(|tuning| &tuning.requirements).map(|it| it.setting.mechanism().record_format);
        versioned::pretty(self, versioned::oldest_format_for(formats))
    }
}
