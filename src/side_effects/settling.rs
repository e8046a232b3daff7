//! One live stage, from the look before its changes until their neighbourhood is as it should be.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use indexmap::IndexMap;

use super::attribution::Causes;
use super::look::Look;
use super::neighbour::Neighbour;
use super::neighbourhood::Neighbourhood;
use super::record::{Moved, SideEffects, Survey};
use super::routing::IpKind;
use super::watch::Watch;
use crate::mechanism::ethtool::NicGroup;
use crate::mechanism::kernel_file::FileKnob;
use crate::mechanism::kernel_file::resets::InterfaceKey;
use crate::mechanism::shared::schedule;
use crate::mechanism::{Change, HostState, Knob, LiveStep, Value};
use crate::script::probe::{Query, Snapshot};
use crate::script::shell::Call;

/// A correction for all interfaces can spoil one for a single interface, so there are several passes.
const MOST_PASSES: usize = 4;
/// The passes that also try to keep other neighbours as they were. The later ones leave the last word to what is wanted.
const KEEPING_PASSES: usize = 2;

/// What a stage must do about its neighbours, besides noting what moves.
#[derive(Clone, Debug, Default)]
pub struct Aim {
    /// Earlier side effects to take back, each from the value that the plan saw.
    pub put_backs: Vec<Moved>,
    /// The changes that only take earlier ones back, and so must move nothing else.
    pub restores: Vec<Survey>,
    /// Earlier side effects whose cause is not certain. If one of the restores moves them, that was it.
    pub uncertain: BTreeSet<Neighbour>,
    /// The knobs that are right and must stay so, each with the playbook that wants it.
    pub held: BTreeMap<Knob, String>,
}

impl Aim {
    /// The aim of a stage that takes back the changes of the one which had these effects.
    pub fn reversing(effects: &SideEffects) -> Self {
        let put_backs = effects.moved.iter().map(Moved::reversed).collect();
        Self { put_backs, restores: effects.surveys.clone(), ..Self::default() }
    }

    pub fn holding(mut self, held: BTreeMap<Knob, String>) -> Self {
        self.put_backs.retain(|moved| moved.neighbour.knob().is_none_or(|knob| !held.contains_key(knob)));
        Self { held, ..self }
    }
}

/// What to run before the next look.
#[derive(Default)]
pub struct Corrections {
    pub steps: Vec<LiveStep>,
    pub calls: Vec<Call>,
    /// A route is tried again. Its source address may first need a second to prove itself unique.
    pub needs_patience: bool,
}

/// How a stage left its neighbourhood.
#[derive(Default)]
pub struct Settled {
    /// Everything that has another value now, put-backs included.
    pub side_effects: SideEffects,
    /// What had to be set and was not, each with the words for that.
    pub unmet: Vec<(Neighbour, String)>,
}

pub struct Settling<'a> {
    aim: &'a Aim,
    /// By the identities of their knobs.
    changes: BTreeMap<Knob, &'a Change>,
    causes: Causes,
    neighbourhood: Neighbourhood,
    /// The NICs whose queues a steering change sets.
    steered: BTreeSet<&'a str>,
    before: (Snapshot, Look),
    passes: usize,
}

impl<'a> Settling<'a> {
    pub fn new(changes: &'a [Change], aim: &'a Aim, host: &HostState) -> Self {
        let steered = changes.iter().filter_map(|change| match &change.knob {
            Knob::Steering(knob) => Some(knob.name.as_str()),
            _ => None,
        });
        let by_identity =
            BTreeMap::from_iter(changes.iter().map(|change| (change.knob.identity(host), change)));
        let (mut causes, mut neighbourhood) = (Causes::default(), Neighbourhood::default());
        by_identity.iter().for_each(|(knob, change)| causes.add(knob, &change.to.text, host));
        causes.neighbourhoods().for_each(|around| neighbourhood.absorb(around.clone()));
        for put_back in &aim.put_backs {
            neighbourhood
                .absorb(put_back.neighbour.knob().map(|it| Neighbourhood::of(it, host)).unwrap_or_default());
            neighbourhood.absorb(Neighbourhood::holding(&put_back.neighbour));
        }
        let before = (Snapshot::default(), Look::of(&Snapshot::default()));
        Self {
            aim,
            changes: by_identity,
            causes,
            neighbourhood,
            steered: steered.collect(),
            before,
            passes: 0,
        }
    }

    /// What each look reads. `None` if the changes have no neighbours.
    pub fn queries(&self) -> Option<Vec<Query>> {
        (!self.neighbourhood.is_empty()).then(|| self.neighbourhood.queries())
    }

    pub fn reading_time(&self, host: &HostState) -> Duration {
        self.neighbourhood.reading_time(host)
    }

    /// Takes the look before the changes.
    pub fn begin(&mut self, snapshot: Snapshot, watch: &mut Watch) {
        let look = Look::of(&snapshot);
        watch.begin_stage(&self.neighbourhood, &look);
        self.before = (snapshot, look);
    }

    /// Takes a look after the changes. `None` once there is nothing left to try.
    pub fn corrections(&mut self, snapshot: &Snapshot, watch: &mut Watch) -> Option<Corrections> {
        let (now, host) = (Look::of(snapshot), HostState::new(snapshot));
        watch.note(&self.before.1, &now, &self.aim.put_backs);
        self.passes += 1;
        let mut changes =
            Vec::from_iter(self.reset_changes(&host).chain(self.reset_held(&host).map(|it| it.0)));
        let mut targets = IndexMap::<_, _>::from_iter(self.open_put_backs(&now));
        if self.passes <= KEEPING_PASSES {
            let kept = self.moved(&now).filter(|neighbour| self.must_be_kept(neighbour, snapshot));
            targets.extend(kept.map(|neighbour| (neighbour, self.before.1.value(neighbour))));
        }

        let mut corrections = Corrections::default();
        for (neighbour, target) in targets {
            if let Neighbour::Ip(object) = neighbour {
                corrections.calls.push(object.call(target));
                corrections.needs_patience |= self.passes > 1 && object.kind == IpKind::Route;
            }
            let change = now.value(neighbour).zip(target).and_then(|(from, to)| neighbour.change(from, to));
            changes.extend(change.filter(|change| change.from != change.to));
        }
        corrections.steps = schedule::steps(&changes);
        let has_work = !corrections.steps.is_empty() || !corrections.calls.is_empty();
        (has_work && self.passes <= MOST_PASSES).then_some(corrections)
    }

    /// Takes the last look.
    pub fn finish(self, snapshot: &Snapshot) -> Settled {
        let (before, now) = (&self.before.1, Look::of(snapshot));
        let put_backs = BTreeMap::from_iter(self.aim.put_backs.iter().map(|it| (&it.neighbour, &it.causes)));
        let gained = before.gained_by(&now).filter(|it| put_backs.contains_key(it) || it.may_be_added());
        let moved =
            before.moved_by(&now).chain(gained).filter(|it| !self.is_changed(it)).map(|neighbour| Moved {
                neighbour: neighbour.clone(),
                before: before.value(neighbour).map(Into::into),
                after: now.value(neighbour).map(Into::into),
                causes: put_backs
                    .get(neighbour)
                    .map_or_else(|| self.causes.of(neighbour), |causes| (*causes).clone()),
            });

        let is_per_interface = before.seen.keys().any(|neighbour| neighbour.interface().is_some());
        let interfaces = if is_per_interface { before.interfaces.clone() } else { BTreeSet::new() };
        let survey =
            Some(Survey { causes: self.causes.all(), interfaces }).filter(|it| !it.causes.is_empty());

        let host = HostState::new(snapshot);
        let unset = self.reset_held(&host).map(|(change, owner)| {
            let (neighbour, [now, was]) = (Neighbour::Knob(change.knob), [change.from.text, change.to.text]);
            let why =
                format!("{neighbour} went to {now} as a side effect, and the playbook {owner} wants {was}");
            (neighbour, why)
        });
        let not_back = self.open_put_backs(&now).map(|(neighbour, target)| {
            let [now, target] = [now.value(neighbour), target].map(|value| neighbour.shown(value));
            (neighbour.clone(), format!("{neighbour} could not be put back: it is {now}, and was {target}"))
        });
        Settled {
            side_effects: SideEffects { moved: moved.collect(), surveys: Vec::from_iter(survey) },
            unmet: unset.chain(not_back).collect(),
        }
    }

    /// The changes that do not read back, and that a later one may have reset, or that may need a put-back. Nothing resets a NIC's rings or
    /// channels once they are set, and trying those again would only cost another link reset.
    fn reset_changes<'s>(&'s self, host: &'s HostState) -> impl Iterator<Item = Change> {
        self.changes.iter().filter_map(|(id, change)| {
            let now = id.read(host).value().filter(|now| !is_reached(change, now))?;
            let is_last =
                matches!(id, Knob::Nic(knob) if [NicGroup::Rings, NicGroup::Channels].contains(&knob.group));
            // If the kernel refused it in this order, it would at boot too, so a second try would prove nothing.
            let is_refused =
                change.is_optional() && now.text == change.from.text && !self.causes.is_known_to_move(id);
            (!is_last && !is_refused && (!self.aim.put_backs.is_empty() || self.causes.could_move(id)))
                .then(|| Change { from: now, peer: None, ..(*change).clone() })
        })
    }

    /// The changes that set the held knobs again, each with its playbook.
    fn reset_held<'s>(&'s self, host: &'s HostState) -> impl Iterator<Item = (Change, &'s str)> {
        let before = HostState::new(&self.before.0);
        self.aim.held.iter().filter(|(id, _)| !self.changes.contains_key(id)).filter_map(
            move |(id, owner)| {
                let (was, now) = (id.read(&before).value()?, id.read(host).value()?);
                // A feature may have been off only because it was held back. Now it must be asked for.
                let was = if matches!(id, Knob::Nic(_)) { Value::plain(was.text) } else { was };
                (!id.same(&was.text, &now.text)).then(|| (Change::new(id.clone(), now, was), owner.as_str()))
            },
        )
    }

    /// The put-backs that are not done, with their targets. A knob that is not there, such as a setting of another
    /// I/O scheduler, has no value to put back. A feature is done once it is asked for, even if it is held back.
    fn open_put_backs<'s>(&'s self, now: &'s Look) -> impl Iterator<Item = (&'s Neighbour, Option<&'s str>)> {
        let is_open = |Moved { neighbour, before, after, .. }: &&Moved| {
            let differs = match (neighbour, now.value(neighbour), after.as_deref()) {
                (Neighbour::Ip(_), now, target) => now != target,
                (_, Some(now), Some(target)) => {
                    neighbour.change(now, target).is_some_and(|it| it.from != it.to)
                }
                _ => false,
            };
            differs && now.would_show(neighbour) && self.before.1.value(neighbour) == before.as_deref()
        };
        self.aim.put_backs.iter().filter(is_open).map(|it| (&it.neighbour, it.after.as_deref()))
    }

    /// The neighbours that have moved, and that have no value of their own to reach.
    fn moved<'s>(&'s self, now: &'s Look) -> impl Iterator<Item = &'s Neighbour> {
        let put_back = BTreeSet::from_iter(self.aim.put_backs.iter().map(|it| &it.neighbour));
        let is_held = |knob: &Knob| self.aim.held.contains_key(knob);
        self.before
            .1
            .moved_by(now)
            .filter(move |it| !put_back.contains(it) && !self.is_changed(it) && !self.is_part_of(it, is_held))
    }

    fn is_changed(&self, neighbour: &Neighbour) -> bool {
        let is_queue =
            neighbour.knob().and_then(FileKnob::path_of).is_some_and(|path| path.contains("/queues/"));
        self.is_part_of(neighbour, |knob| self.changes.contains_key(knob))
            || (is_queue && neighbour.interface().is_some_and(|nic| self.steered.contains(nic)))
    }

    fn is_part_of(&self, neighbour: &Neighbour, test: impl Fn(&Knob) -> bool) -> bool {
        let group = self.before.1.seen.get(neighbour).and_then(|sighting| sighting.group.as_ref());
        neighbour.knob().into_iter().chain(group).any(test)
    }

    /// Nobody means a change to remove a static address or route, unless it turns IPv6 off there. Any other neighbour
    /// is kept only if restores alone moved it.
    fn must_be_kept(&self, neighbour: &Neighbour, snapshot: &Snapshot) -> bool {
        if let Neighbour::Ip(object) = neighbour {
            let is_switched_off = |scope| {
                let switch = InterfaceKey { family: "ipv6", table: "conf", scope, key: "disable_ipv6" };
                snapshot.value(&switch.path()).is_some_and(|value| value != "0")
            };
            let is_off =
                object.is_ipv6 && neighbour.interfaces(self.before.1.value(neighbour)).any(is_switched_off);
            return !is_off;
        }
        let covers = |survey: &Survey, cause| {
            survey.causes.contains(cause)
                && neighbour.interface().is_none_or(|it| survey.interfaces.contains(it))
        };
        let causes = self.causes.of(neighbour);
        !self.aim.uncertain.contains(neighbour)
            && causes.iter().all(|cause| self.aim.restores.iter().any(|survey| covers(survey, cause)))
    }
}

fn is_reached(Change { knob, to, is_restore, .. }: &Change, now: &Value) -> bool {
    if *is_restore { knob.is_back_at(to, now) } else { knob.same(&to.text, &now.text) }
}
