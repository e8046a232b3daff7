//! From what a playbook wants to what this host must be given: overrides settled, and kconfig options and
//! module parameters turned into the settings that serve here.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::builder::PlanBuilder;
use super::records::ledger::Claim;
use super::row::{Row, Running, State};
use crate::base::diagnostic::Diagnostic;
use crate::boot::Edit;
use crate::mechanism::kconfig::{self, Route};
use crate::mechanism::kernel_file::{self, module};
use crate::mechanism::want::conflict::{disagree, subject};
use crate::mechanism::want::{DesiredValue, Setting};
use crate::mechanism::{self, HostState, Resolved};
use crate::playbook::desired::{Desired, Requirement, Tuning};
use crate::script::probe::Snapshot;

#[derive(Clone)]
pub struct Entry<'d> {
    /// Its place in the document.
    pub position: usize,
    pub tuning: &'d Arc<Tuning>,
    pub requirement: &'d Requirement,
    pub setting: Cow<'d, Setting>,
    pub label: Cow<'d, str>,
    pub note: Option<String>,
    /// For a module's parameter on the command line, what the running module says.
    pub evidence: Option<Resolved>,
    /// What it means that the running command line lacks this setting. A kernel may be built to behave alike.
    pub without_parameter: Running,
}

impl Entry<'_> {
    pub fn row(&self, state: State) -> Row {
        Row {
            wanted: vec![wanted_text(&self.setting)],
            source: Some(self.requirement.origin.to_string()),
            notes: self.note.iter().cloned().collect(),
            tuning: Some(self.tuning.clone()),
            ..Row::new(&self.requirement.section, &self.label, state)
        }
    }

    pub fn refused(&self, reason: String) -> Row {
        let mut row = self.row(State::Blocked);
        row.running = if Snapshot::means_unknown(&reason) { Running::Unreadable } else { Running::Lacking };
        row.refuse(reason);
        row
    }

    pub fn claim(&self, pinned: Option<String>) -> Claim {
        let setting = self.setting.clone().into_owned();
        Claim { section: self.requirement.section.clone(), label: self.label.to_string(), setting, pinned }
    }

    pub fn conflict(&self, earlier: &Self) -> Diagnostic {
        let value = |entry: &Self| wanted_text(&entry.setting);
        Diagnostic::error(format!("two tunings disagree about {} {}", self.requirement.section, self.label))
            .at(&self.requirement.origin)
            .also(
                &earlier.requirement.origin,
                format!("{} is wanted as {} here", earlier.label, value(earlier)),
            )
            .help("give the later tuning `override: true` to let it win")
    }
}

pub fn wanted_text(setting: &Setting) -> String {
    let list = |bounds: &[i64]| bounds.iter().map(i64::to_string).collect::<Vec<_>>().join(" ");
    let text = |wanted: &DesiredValue| match wanted {
        DesiredValue::Exactly(value) => value.clone(),
        DesiredValue::FirstOf(choices) => choices.join(" or "),
        DesiredValue::Between { at_least, at_most } if at_most.is_empty() => format!(">= {}", list(at_least)),
        DesiredValue::Between { at_least, at_most } if at_least.is_empty() => format!("<= {}", list(at_most)),
        DesiredValue::Between { at_least, at_most } => format!("{} to {}", list(at_least), list(at_most)),
    };
    match setting {
        Setting::File(rule) => mechanism::Knob::File(rule.pattern.clone()).shown(&text(&rule.value)).into(),
        Setting::Sysctl { value, .. } => text(value),
        Setting::Module { value, .. } | Setting::Kconfig { value, .. } => value.clone(),
        Setting::Nic(rule) => rule.value.clone(),
        Setting::Steering(rule) => mechanism::steering::wanted(rule),
        Setting::Boot(edit) => edit.shown(),
    }
}

pub fn entries<'d>(desired: &'d Desired, builder: &mut PlanBuilder) -> Vec<Entry<'d>> {
    let requirements = desired
        .tunings
        .iter()
        .flat_map(|tuning| tuning.requirements.iter().map(move |requirement| (tuning, requirement)));
    let entry = |(position, (tuning, requirement)): (usize, (&'d Arc<Tuning>, &'d Requirement))| Entry {
        position,
        tuning,
        requirement,
        setting: Cow::Borrowed(&requirement.setting),
        label: Cow::Borrowed(&requirement.label),
        note: None,
        evidence: None,
        without_parameter: Running::Wrong,
    };
    let entries = settle(requirements.enumerate().map(entry).collect(), builder);
    if !entries.iter().any(|entry| matches!(*entry.setting, Setting::Kconfig { .. } | Setting::Module { .. }))
    {
        return entries;
    }
    let mut concrete = vec![];
    for entry in &entries {
        match &*entry.setting {
            Setting::Kconfig { option, value } if is_implied(option, value, &entries) => {}
            Setting::Kconfig { option, value } => concrete.extend(for_kconfig(entry, option, value, builder)),
            Setting::Module { module, parameter, value } => {
                concrete.push(for_module(entry.clone(), module, parameter, value, builder));
            }
            _ => concrete.push(entry.clone()),
        }
    }
    settle(concrete, builder)
}

/// Drops what is repeated or overridden, whatever it selects on this host.
fn settle<'d>(entries: Vec<Entry<'d>>, builder: &mut PlanBuilder) -> Vec<Entry<'d>> {
    let mut by_subject = HashMap::<_, Vec<usize>>::with_capacity(entries.len());
    for (index, entry) in entries.iter().enumerate() {
        let settled = by_subject.entry(subject(&entry.setting)).or_default();
        settled.retain(|&earlier| {
            let disagrees = disagree(&entries[earlier].setting, &entry.setting);
            if disagrees && !entry.tuning.overrides {
                builder.conflicts.push(entry.conflict(&entries[earlier]));
            }
            !disagrees
        });
        match settled.iter().position(|&earlier| entries[earlier].setting == entry.setting) {
            // An override must come after what it overrides, and what is required must not stay optional.
            Some(same) if entry.tuning.overrides || entries[settled[same]].tuning.optional => {
                settled.remove(same);
                settled.push(index);
            }
            Some(_) => {}
            None => settled.push(index),
        }
    }
    let mut is_kept = vec![false; entries.len()];
    by_subject.into_values().flatten().for_each(|index| is_kept[index] = true);
    entries.into_iter().zip(is_kept).filter_map(|(entry, is_kept)| is_kept.then_some(entry)).collect()
}

/// Choosing one member of a Kconfig choice already turns its siblings off.
fn is_implied(option: &str, value: &str, entries: &[Entry]) -> bool {
    let options = entries.iter().filter_map(|entry| match &*entry.setting {
        Setting::Kconfig { option, value } => Some((option.as_str(), value.as_str())),
        _ => None,
    });
    kconfig::is_implied(option, value, options)
}

fn for_kconfig<'d>(
    entry: &Entry<'d>,
    option: &str,
    value: &str,
    builder: &mut PlanBuilder,
) -> Vec<Entry<'d>> {
    let host = builder.host;
    let cmdlines = [host.running_cmdline().ok(), host.next_cmdline().ok().map(|next| &next.cmdline)];
    let built_with =
        host.facts().kconfig.as_ref().map(|config| config.get(option).map_or("n", String::as_str));
    let settings = match kconfig::route(
        option,
        value,
        host.facts(),
        &cmdlines.into_iter().flatten().collect::<Vec<_>>(),
    ) {
        Route::Equivalent(settings) if !settings.is_empty() => settings,
        Route::Built | Route::Equivalent(_) => {
            let mut settings = kconfig::possible_equivalents(option, value);
            settings.retain(|setting| is_overridden_at_run_time(setting, builder));
            if settings.is_empty() {
                let (live, next_boot) = (vec![value.into()], vec![value.into()]);
                let notes = vec!["Met by the running kernel.".into()];
                builder.add(entry.position, [Row { live, next_boot, notes, ..entry.row(State::InSync) }]);
            }
            settings
        }
        Route::Rebuild(why) => {
            let rebuild = format!("it needs a rebuild: {why}. `kerntune kconfig` writes the build input");
            let mut row = entry.refused(if built_with.is_some() { rebuild } else { why });
            row.running = if built_with.is_some() { Running::Wrong } else { Running::Unreadable };
            builder
                .add(entry.position, [Row { live: built_with.map(Into::into).into_iter().collect(), ..row }]);
            vec![]
        }
    };
    let equivalent = |setting: Setting| Entry {
        label: Cow::Owned(match &setting {
            Setting::Boot(edit) => edit.key(),
            Setting::Sysctl { path, .. } => kernel_file::sysctl_key(path),
            Setting::File(rule) => rule.pattern.clone(),
            _ => entry.label.to_string(),
        }),
        note: Some(format!("The equivalent of CONFIG_{option}={value}.")),
        without_parameter: without_parameter(option, value, &setting, host),
        setting: Cow::Owned(setting),
        ..entry.clone()
    };
    settings.into_iter().map(equivalent).collect()
}

/// An equivalent is also asked for when only the next boot needs it, or when the kernel's config is unknown.
fn without_parameter(option: &str, value: &str, equivalent: &Setting, host: &HostState) -> Running {
    let (Setting::Boot(edit), Ok(running)) = (equivalent, host.running_cmdline()) else {
        return Running::Wrong;
    };
    match kconfig::route(option, value, host.facts(), &[running]) {
        Route::Built => Running::Right,
        Route::Equivalent(settings) if !settings.contains(equivalent) => Running::Right,
        _ if host.facts().kconfig.is_none() && edit.shown_in(running).is_none() => Running::Unreadable,
        _ => Running::Wrong,
    }
}

/// Whether a file's value, now or at boot, is not the default that the kernel was built with.
fn is_overridden_at_run_time(setting: &Setting, builder: &PlanBuilder) -> bool {
    let differs = |instance: &Resolved| {
        let order =
            mechanism::next_boot::order(&instance.knob, setting, None, builder.host).unwrap_or_default();
        !instance.live_is_right || order.winner().is_some_and(|winner| !instance.accepts(&winner.value))
    };
    builder.before.claims.has(setting)
        || mechanism::resolve(setting, builder.host).unwrap_or_default().iter().any(differs)
}

/// The command line reaches a module that is built in, or loaded from the initramfs; modprobe.d does not.
fn for_module<'d>(
    mut entry: Entry<'d>,
    name: &str,
    parameter: &str,
    value: &str,
    builder: &PlanBuilder,
) -> Entry<'d> {
    let (host, path) = (builder.host, module::path(name, parameter));
    let quote = if value.contains(char::is_whitespace) { "\"" } else { "" };
    let edit = Edit::present(&format!("{name}.{parameter}={quote}{value}{quote}")).unwrap_or_default().pop();
    let (Ok(instance), Some(edit)) = (module::resolve(name, parameter, value, host), edit) else {
        return entry;
    };
    if module::is_live(&path, host.snapshot) {
        return entry;
    }
    let is_on_cmdline = builder.before.claims.edits().iter().any(|owned| owned.key() == edit.key());
    let may_load_early = !instance.live_is_right || is_on_cmdline;
    if module::is_built_in(name, host.snapshot) || (may_load_early && host.boot().is_ok()) {
        entry.evidence = host.snapshot.exists(&path).then_some(instance);
        entry.setting = Cow::Owned(Setting::Boot(edit));
    } else if may_load_early {
        entry.note = Some(format!("If {name} loads from the initramfs, rebuild that before the reboot."));
    } else if !host.snapshot.exists(&path) {
        entry.note =
            Some(format!("It takes effect when {name} is next loaded, and cannot be read back now."));
    }
    entry
}
