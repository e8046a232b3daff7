//! Turns a playbook's requirements into the settings to plan on one host: it applies overrides, and replaces each
//! rule by its expansion.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::builder::PlanBuilder;
use super::records::ledger::Claim;
use super::row::{Row, State};
use crate::base::diagnostic::Diagnostic;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::base::secret;
use crate::mechanism::shared::conflict::disagree;
use crate::mechanism::shared::expansion::{Expansion, ExpansionContext, ParameterProof, Substitute};
use crate::mechanism::shared::persist::{BootFiles, OwnedRule};
use crate::mechanism::{Impact, Running, Setting};
use crate::playbook::desired::{Desired, Requirement, Tuning};

/// A setting to plan on this host, with the line of the playbook that it comes from.
#[derive(Clone)]
pub struct SettingRequest<'d> {
    /// Its place in the document.
    pub position: usize,
    /// The name of the playbook that asks for it.
    pub owner: Arc<str>,
    pub tuning: &'d Arc<Tuning>,
    pub requirement: &'d Requirement,
    pub setting: Cow<'d, Setting>,
    pub label: Cow<'d, str>,
    pub note: Option<String>,
    pub proof: ParameterProof,
    /// The cost of a setting whose knobs an earlier stage of the run brings.
    pub later: Option<Impact>,
}

impl SettingRequest<'_> {
    pub fn row(&self, state: State) -> Row {
        Row {
            wanted: vec![self.setting.wanted()],
            source: Some(self.requirement.origin.place()),
            notes: self.note.iter().cloned().collect(),
            tuning: Some(self.tuning.clone()),
            playbook: Some(self.owner.clone()),
            ..Row::new(&self.requirement.section, &self.label, state)
        }
    }

    pub fn refused(&self, refusal: Refusal) -> Row {
        let mut row = self.row(State::Blocked);
        row.running = match refusal.code {
            ReasonCode::Unreadable => Running::Unreadable,
            ReasonCode::NeedsRebuild => Running::Wrong,
            _ => Running::Lacking,
        };
        row.refuse(refusal);
        row
    }

    pub fn claim(&self, pinned: Option<String>) -> Claim {
        let setting = self.setting.clone().into_owned();
        let optional = self.tuning.optional && BootFiles::of(&[OwnedRule::of(&setting)]).needs_replay();
        Claim {
            section: self.requirement.section.clone(),
            label: self.label.to_string(),
            setting,
            pinned,
            optional,
        }
    }

    pub fn conflict(&self, earlier: &Self) -> Diagnostic {
        Diagnostic::error(format!("two tunings disagree about {} {}", self.requirement.section, self.label))
            .at(&self.requirement.origin)
            .also(
                &earlier.requirement.origin,
                format!(
                    "{} is wanted as {} here",
                    earlier.label,
                    secret::shown_value(&earlier.label, &earlier.setting.wanted())
                ),
            )
            .help("give the later tuning `override: true` to let it win")
    }

    pub fn substituted(&self, Substitute { setting, label, note, proof }: Substitute) -> Self {
        let label = label.map_or_else(|| self.label.clone(), Cow::Owned);
        Self { setting: Cow::Owned(setting), label, note, proof, owner: self.owner.clone(), ..*self }
    }
}

/// The requests of all playbooks, in their order.
pub fn requests<'d>(playbooks: &'d [Desired], builder: &mut PlanBuilder) -> Vec<SettingRequest<'d>> {
    let (mut requests, mut first_position) = (vec![], 0);
    for desired in playbooks {
        requests.extend(requests_of(desired, first_position, builder));
        first_position += desired.requirements().count();
    }
    requests
}

fn requests_of<'d>(
    desired: &'d Desired,
    first_position: usize,
    builder: &mut PlanBuilder,
) -> Vec<SettingRequest<'d>> {
    let owner = Arc::<str>::from(desired.owner.as_str());
    let requirements =
        desired.tunings.iter().flat_map(|tuning| tuning.requirements.iter().map(move |it| (tuning, it)));
    let request =
        |(position, (tuning, requirement)): (usize, (&'d Arc<Tuning>, &'d Requirement))| SettingRequest {
            position,
            owner: owner.clone(),
            tuning,
            requirement,
            setting: Cow::Borrowed(&requirement.setting),
            label: Cow::Borrowed(&requirement.label),
            note: None,
            proof: ParameterProof::default(),
            later: None,
        };
    let requests = apply_overrides((first_position..).zip(requirements).map(request).collect(), builder);

    let requested: Vec<&Setting> = requests.iter().map(|request| &*request.setting).collect();
    let owned: Vec<_> = builder.before.claims.iter().map(|(_, claim)| &claim.setting).collect();
    let context = ExpansionContext { host: builder.host, requested: &requested, owned: &owned };
    let (mut expanded, mut has_substitutes) = (vec![], false);
    for request in &requests {
        match request.setting.expand(&context) {
            Expansion::Unchanged => expanded.push(request.clone()),
            Expansion::Into(substitutes) => {
                has_substitutes = true;
                expanded.extend(substitutes.into_iter().map(|substitute| request.substituted(substitute)));
            }
            Expansion::Later { note, impact } => {
                expanded.push(SettingRequest { note: Some(note), later: Some(impact), ..request.clone() });
            }
            Expansion::Met { note } => {
                let row = request.row(State::InSync);
                let (live, next_boot) = (row.wanted.clone(), row.wanted.clone());
                builder.add(request.position, [Row { live, next_boot, notes: vec![note], ..row }]);
            }
            Expansion::MetAtNextBoot { note, live, running } => {
                let row = Row { impact: Some(Impact::Reboot), running, ..request.row(State::AwaitingReboot) };
                let (live, next_boot) = (Vec::from_iter(live), row.wanted.clone());
                builder.add(request.position, [Row { live, next_boot, notes: vec![note], ..row }]);
            }
            Expansion::Refused { refusal, live, running } => {
                let row = Row { live: Vec::from_iter(live), running, ..request.refused(refusal) };
                builder.add(request.position, [row]);
            }
        }
    }
    if has_substitutes { apply_overrides(expanded, builder) } else { expanded }
}

/// Drops requests that are repeated or overridden, whatever they select on this host.
fn apply_overrides<'d>(
    requests: Vec<SettingRequest<'d>>,
    builder: &mut PlanBuilder,
) -> Vec<SettingRequest<'d>> {
    let mut by_subject = HashMap::<_, Vec<usize>>::with_capacity(requests.len());
    for (index, request) in requests.iter().enumerate() {
        let kept = by_subject.entry(request.setting.demand().subject).or_default();
        kept.retain(|&earlier| {
            let disagrees = disagree(&requests[earlier].setting, &request.setting);
            if disagrees && !request.tuning.overrides {
                builder.conflicts.push(request.conflict(&requests[earlier]));
            }
            !disagrees
        });
        match kept.iter().position(|&earlier| requests[earlier].setting == request.setting) {
            // Keep the later of two equal requests if it overrides, since order decides, or if the earlier is
            // optional.
            Some(same) if request.tuning.overrides || requests[kept[same]].tuning.optional => {
                kept.remove(same);
                kept.push(index);
            }
            Some(_) => {}
            None => kept.push(index),
        }
    }
    let mut is_kept = vec![false; requests.len()];
    by_subject.into_values().flatten().for_each(|index| is_kept[index] = true);
    requests.into_iter().zip(is_kept).filter_map(|(request, is_kept)| is_kept.then_some(request)).collect()
}
