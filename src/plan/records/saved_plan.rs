//! A plan in a file, for `apply` to carry out later. It holds no variable, secret or host file.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::versioned;
use crate::base::secret;
use crate::mechanism::Setting;
use crate::playbook::desired::{Desired, Expect, Requirement, Rollout, Tuning};

/// The file that `plan --out` writes.
#[derive(Serialize, Deserialize)]
pub struct SavedPlan {
    pub playbook: String,
    /// Read again only for secret values, and for the variables that a hook names.
    pub playbook_path: PathBuf,
    pub commit: Option<String>,
    pub rollout: Rollout,
    /// The further playbooks of a plan of several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<SavedPlaybook>,
    /// The plan was made with `--reboot`, so `apply` needs that flag too.
    #[serde(default)]
    pub reboot: bool,
    pub access: SavedAccess,
    /// What is asked of the hosts. Hosts that are asked the same share an item.
    pub desired: Vec<Desired>,
    pub hosts: Vec<SavedHost>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedPlaybook {
    pub name: String,
    pub path: PathBuf,
    pub rollout: Rollout,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub become_method: Option<String>,
    /// The project's ansible.cfg, which the apply uses wherever it runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ansible_config: Option<PathBuf>,
    /// Whether `--ssh-common-args` was given. Its text may hold a secret.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_ssh_args: bool,
}

/// One host of a saved plan.
#[derive(Serialize, Deserialize)]
pub struct SavedHost {
    pub name: String,
    /// None if it was planned from a snapshot.
    pub address: Option<String>,
    /// An index into `desired`, and the plan's fingerprint. None if the host could not be read.
    pub planned: Option<(usize, String)>,
    /// The indices of what further playbooks ask of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub more: Vec<usize>,
}

/// Builds a plan's `desired`.
#[derive(Default)]
pub struct DistinctDesired<'d> {
    pub masked: Vec<Desired>,
    /// Hosts whose templates give the same results share their tunings, so most are known by those addresses.
    by_addresses: HashMap<(&'d str, Vec<*const Tuning>), usize>,
    by_digest: HashMap<[u8; 32], usize>,
}

impl<'d> DistinctDesired<'d> {
    pub fn index_of(&mut self, desired: &'d Desired) -> usize {
        let addresses = desired.tunings.iter().map(Arc::as_ptr).collect();
        *self.by_addresses.entry((&desired.owner, addresses)).or_insert_with(|| {
            let masked = without_secrets(desired);
            let digest = Sha256::digest(serde_json::to_vec(&masked).unwrap_or_default());
            *self.by_digest.entry(digest.into()).or_insert_with(|| {
                self.masked.push(masked);
                self.masked.len() - 1
            })
        })
    }
}

/// `desired` with its secret values masked.
fn without_secrets(desired: &Desired) -> Desired {
    let mut masked = desired.clone();
    for tuning in &mut masked.tunings {
        if tuning.requirements.iter().any(|requirement| masked_setting(&requirement.setting).is_some()) {
            for Requirement { setting, .. } in &mut Arc::make_mut(tuning).requirements {
                *setting = masked_setting(setting).unwrap_or_else(|| setting.clone());
            }
        }
        if tuning.expects.iter().any(|expect| secret::is_secret_key(&expect.file)) {
            for Expect { file, equals, .. } in &mut Arc::make_mut(tuning).expects {
                *equals = secret::shown_value(file, equals).into();
            }
        }
    }
    masked
}

/// `None` if it holds no secret.
fn masked_setting(setting: &Setting) -> Option<Setting> {
    let mut record = serde_json::to_value(setting).ok()?;
    secret::mask_record(&mut record).then(|| serde_json::from_value(record).ok())?
}

fn is_masked(setting: &Setting) -> bool {
    setting.wanted().contains(secret::MASK)
}

pub fn has_masks(desired: &Desired) -> bool {
    desired.requirements().any(|requirement| is_masked(&requirement.setting))
        || desired
            .tunings
            .iter()
            .flat_map(|tuning| &tuning.expects)
            .any(|expect| expect.equals == secret::MASK)
}

/// `saved` with the secret values of `rendered`, which is what its playbook asks today. Fails with the name of a
/// setting that the playbook no longer has.
pub fn with_secrets(saved: &Desired, rendered: &Desired) -> Result<Desired, String> {
    let mut whole = saved.clone();
    let mut secrets = Vec::from_iter(rendered.requirements().map(|requirement| &requirement.setting));
    let requirements = whole.tunings.iter_mut().flat_map(|tuning| &mut Arc::make_mut(tuning).requirements);
    for Requirement { label, setting, .. } in requirements.filter(|it| is_masked(&it.setting)) {
        let is_it = |real: &&Setting| masked_setting(real).as_ref().unwrap_or(real) == setting;
        *setting = secrets.remove(secrets.iter().position(is_it).ok_or(&*label)?).clone();
    }
    let expects = whole.tunings.iter_mut().flat_map(|tuning| &mut Arc::make_mut(tuning).expects);
    for Expect { file, equals, .. } in expects.filter(|expect| expect.equals == secret::MASK) {
        let mut real = rendered.tunings.iter().flat_map(|tuning| &tuning.expects);
        equals.clone_from(&real.find(|real| real.file == *file).ok_or(&*file)?.equals);
    }
    Ok(whole)
}

impl SavedHost {
    pub fn desired(&self) -> impl Iterator<Item = usize> {
        self.planned.iter().map(|(index, _)| *index).chain(self.more.iter().copied())
    }
}

impl SavedPlan {
    /// Release 0.1.0 would pass over the keys that it does not know, and write a mask to a host.
    const FORMAT_WITH_NEWER_KEYS: u32 = 2;

    pub fn playbooks(&self) -> Vec<SavedPlaybook> {
        let (name, path, rollout) = (self.playbook.clone(), self.playbook_path.clone(), self.rollout.clone());
        [SavedPlaybook { name, path, rollout }].into_iter().chain(self.others.iter().cloned()).collect()
    }

    /// Whether `text` is a saved plan rather than a playbook.
    pub fn is_one(text: &str) -> bool {
        text.trim_start().strip_prefix('{').is_some_and(|rest| {
            rest.contains("\"playbook_path\"") || rest.trim_start().starts_with("\"format\"")
        })
    }

    pub fn parse(file: &str, text: &str) -> Result<Self, String> {
        let plan: Self = versioned::parse(file, text, versioned::newest_format())?;
        let is_whole = plan.hosts.iter().flat_map(SavedHost::desired).all(|index| index < plan.desired.len());
        if is_whole { Ok(plan) } else { Err(format!("{file} is damaged: a host's settings are missing")) }
    }

    pub fn text(&self) -> String {
        let tunings = self.desired.iter().flat_map(|desired| &desired.tunings);
        let formats =
            tunings.flat_map(|tuning| &tuning.requirements).map(|it| it.setting.mechanism().record_format);
        let has_newer_keys = !self.others.is_empty()
            || self.access.become_method.is_some()
            || self.access.ansible_config.is_some()
            || self.access.had_ssh_args
            || self.rollout.soak.is_some()
            || !self.rollout.leading_batches.is_empty()
            || self.desired.iter().any(|desired| !desired.formerly.is_empty() || has_masks(desired));
        let formats = formats.chain(has_newer_keys.then_some(Self::FORMAT_WITH_NEWER_KEYS));
        versioned::pretty(self, versioned::oldest_format_for(formats))
    }
}
