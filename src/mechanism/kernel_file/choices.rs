//! Files that take one of a few words: which those are on a host, and which of a playbook's list it gets.

use super::paths::{beside, knob_path};
use super::table::{self, ValueCheck};
use super::{cpufreq, loadable, readout};
use crate::base::refusal::ReasonCode;
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::shared::syntax::ValueSyntax;
use crate::mechanism::{DesiredValue, HostState, Resolved};
use crate::script::probe::{Query, Reading, Snapshot};

const CONGESTION: &str = "/proc/sys/net/ipv4/tcp_congestion_control";
const ALLOWED: &str = "/proc/sys/net/ipv4/tcp_allowed_congestion_control";
/// Only the first network namespace has this file. net/core/sysctl_net_core.c
const IN_FIRST_NAMESPACE: &str = "/proc/sys/net/core/netdev_max_backlog";

/// What the choices of this pattern's files are read from.
pub fn queries(pattern: &str) -> Vec<Query> {
    let menu = table::row(pattern).choices.map(|name| Query::Read(beside(pattern, name)));
    let namespace =
        [ALLOWED, IN_FIRST_NAMESPACE].into_iter().filter(|_| pattern == CONGESTION).map(Query::read);
    menu.into_iter().chain(namespace).collect()
}

/// A container may choose only among the algorithms that its host allows. net/ipv4/tcp_cong.c,
/// tcp_set_default_congestion_control
fn allowed_in_namespace<'s>(path: &str, snapshot: &'s Snapshot) -> Option<&'s str> {
    (path == CONGESTION && snapshot.file(IN_FIRST_NAMESPACE) == Reading::Unset)
        .then(|| snapshot.value(ALLOWED))?
}

/// The values that a file lists, in itself or in its file of choices, or that the table has for it.
fn offered<'s>(path: &str, snapshot: &'s Snapshot) -> Option<Vec<&'s str>> {
    let row = table::row(path);
    if row.check == Some(ValueCheck::EnergyPreference) {
        return cpufreq::preferences(path, snapshot);
    }
    let listed = row.choices.and_then(|name| snapshot.value(&beside(path, name)));
    let listed = allowed_in_namespace(path, snapshot).or(listed);
    listed
        .map(|text| text.split_whitespace().collect())
        .or_else(|| (!row.takes.is_empty()).then(|| row.takes.to_vec()))
        .or_else(|| readout::menu_in(path, snapshot.value(path)?))
}

/// Of a list of choices, the first that the file offers. If it offers none, the first, so that the refusal says why.
pub fn choose(path: &str, choices: &[String], snapshot: &Snapshot) -> String {
    let offered = offered(path, snapshot).unwrap_or_default();
    let choice = choices.iter().find(|choice| offered.contains(&choice.as_str())).or(choices.first());
    cpufreq::forced_choice(path, choices, snapshot).or(choice.cloned()).unwrap_or_default()
}

/// What a file makes of a word.
enum Acceptance {
    Taken,
    /// With the words that it takes.
    Refused(Vec<String>),
    /// It is not listed, and the kernel's modules are not known.
    Unknown,
}

fn acceptance(path: &str, word: &str, host: &HostState) -> Acceptance {
    let (syntax, snapshot) = (table::syntax(path), host.snapshot);
    let is_closed =
        cpufreq::picks_frequencies(path, snapshot) || allowed_in_namespace(path, snapshot).is_some();
    let family = loadable::family(path).filter(|_| !is_closed);
    let unlisted = || family.map(|it| it.in_every_kernel.to_vec()).filter(|names| !names.is_empty());
    let Some(offered) = offered(path, snapshot).or_else(unlisted) else { return Acceptance::Taken };
    let is_offered = |word: &str| {
        let word = DesiredValue::Exactly(word.into());
        offered.iter().any(|choice| syntax.accepts(&word, choice))
    };
    if is_offered(word) || (syntax == ValueSyntax::Words && word.split_whitespace().all(is_offered)) {
        return Acceptance::Taken;
    }
    match family.map_or_else(|| Some(Default::default()), |family| family.on(host)) {
        None => Acceptance::Unknown,
        Some(in_modules) if in_modules.contains(word) => Acceptance::Taken,
        Some(in_modules) => {
            let more = in_modules.into_iter().filter(|name| !offered.contains(&name.as_str()));
            Acceptance::Refused(offered.iter().map(|&name| name.into()).chain(more).collect())
        }
    }
}

/// Whether the file is known neither to offer the word, nor to load a module for it.
pub fn is_refused(path: &str, word: &str, host: &HostState) -> bool {
    !is_raw_preference(path, word) && matches!(acceptance(path, word, host), Acceptance::Refused(_))
}

fn is_raw_preference(path: &str, word: &str) -> bool {
    table::row(path).check == Some(ValueCheck::EnergyPreference) && word.parse::<u8>().is_ok()
}

/// Refuses a word that the file would not take, with those that it would.
pub fn check(path: &str, resolved: &mut Resolved, host: &HostState) {
    let target = &resolved.target;
    if is_raw_preference(path, target) {
        return resolved.refuse(cpufreq::refuse_raw_preference(path, target, host.snapshot));
    }
    match acceptance(path, target, host) {
        Acceptance::Taken => {}
        Acceptance::Refused(words) => {
            let how_many = if table::syntax(path) == ValueSyntax::Words { "any" } else { "one" };
            let why = format!("it takes {how_many} of: {}", words.join(", "));
            resolved.refuse(ReasonCode::InvalidValue.because(why));
        }
        Acceptance::Unknown => {
            let note =
                format!("Whether this kernel has {target} is not known. If it has not, the run is undone.");
            resolved.notes.push(note);
        }
    }
}

/// Takes back the refusal to allow an algorithm that an earlier setting loads, by making it the default.
pub fn allow_loaded_algorithm(resolutions: &mut Resolutions, host: &HostState) {
    let mut loaded = None;
    for resolved in &mut resolutions.wanted {
        match knob_path(&resolved.id) {
            CONGESTION if resolved.refusal.is_none() => loaded = Some(resolved.target.clone()),
            ALLOWED if loaded.is_some() => {
                let is_there = |word| loaded.as_deref() == Some(word) || !is_refused(ALLOWED, word, host);
                let is_whole = resolved.target.split_whitespace().all(is_there);
                resolved.refusal.take_if(|refusal| is_whole && refusal.code == ReasonCode::InvalidValue);
            }
            _ => {}
        }
    }
}
