//! What a plan can say of side effects before any change: the known ones, and those that would lose the host.

use std::collections::{BTreeMap, BTreeSet};

use super::lockout::{self, HAZARDS, Intended};
use super::neighbour::{Neighbour, name_of};
use super::neighbourhood::turns_lro_off;
use super::routing::{self, IpEntry, Routing};
use super::ssh_path;
use crate::base::glob;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::mechanism::kernel_file::resets::{self, InterfaceKey, Reset};
use crate::mechanism::kernel_file::{FileKnob, table};
use crate::mechanism::shared::knob::Resolutions;
use crate::mechanism::{HostState, Knob, Resolved};
use crate::script::probe::{Query, Snapshot};

const IPV6_ADDRESSES: &str = "/proc/net/if_inet6";

/// How many names a note gives before it only counts.
const MOST_NAMES: usize = 4;

/// What a forecast for the files of this canonical pattern reads.
pub fn queries(pattern: &str) -> Vec<Query> {
    let resets = ["0", "performance"].into_iter().flat_map(|value| resets::of(pattern, value));
    let mut queries =
        Vec::from_iter(resets.filter(|it| it.value.is_some()).map(|it| Query::Read(it.pattern)));
    if HAZARDS.iter().any(|hazard| may_overlap(hazard, pattern)) {
        queries.extend(network_queries());
        queries.extend(lockout::files_read(pattern).into_iter().map(Query::Read));
    }
    queries
}

/// What a full snapshot needs, so that a plan from it can forecast and take back side effects.
pub fn snapshot_queries() -> Vec<Query> {
    let files = resets::frequency_settings().into_iter().chain(["/sys/block/*/queue/iosched/*".into()]);
    files.map(Query::Read).chain(network_queries()).collect()
}

fn network_queries() -> Vec<Query> {
    [routing::queries(), vec![routing::learnt_routes_query(), ssh_path::query(), Query::read(IPV6_ADDRESSES)]]
        .concat()
}

fn may_overlap(a: &str, b: &str) -> bool {
    let meet =
        |(a, b)| glob::matches(a, b) || glob::matches(b, a) || (glob::is_pattern(a) && glob::is_pattern(b));
    a.split('/').count() == b.split('/').count() && a.split('/').zip(b.split('/')).all(meet)
}

/// The values of the kernel files among these knobs.
fn intended<'k>(values: impl Iterator<Item = (&'k Knob, &'k str)>) -> Intended {
    values.filter_map(|(knob, value)| Some((FileKnob::path_of(knob)?.into(), value.into()))).collect()
}

/// What the wanted values would do at a boot.
#[derive(Default)]
pub struct BootForecast {
    /// The knobs that another setting resets. They are right only if kerntune's own file sets them after that.
    pub reset: BTreeSet<Knob>,
    /// The knobs that are right now, and that would cut SSH off if they were stored.
    pub refusals: BTreeMap<Knob, Refusal>,
}

/// Adds notes to the wanted knobs that have known side effects, and refuses those that would cut SSH off.
pub fn foresee(together: &mut Resolutions, host: &HostState) -> BootForecast {
    let has_effects = |knob: &Knob| {
        FileKnob::path_of(knob).is_some_and(|path| {
            resets::is_of_ip(path) || !resets::of(path, "").is_empty() || path.ends_with("/flags")
        })
    };
    if !together.all().any(|resolved| has_effects(&resolved.id)) {
        return BootForecast::default();
    }
    let intended =
        intended(together.all().filter(|it| it.refusal.is_none()).map(|it| (&it.id, it.target.as_str())));
    for resolved in together.wanted.iter_mut().filter(|it| !it.live_is_right && it.refusal.is_none()) {
        match of_change(&resolved.id, &resolved.target, &intended, host) {
            Ok(notes) => resolved.notes.extend(notes),
            Err(refusal) => resolved.refuse(refusal),
        }
    }

    let sysctls = || intended.iter().filter(|(path, _)| path.starts_with("/proc/sys/"));
    let resets = Vec::from_iter(sysctls().flat_map(|(path, value)| resets::at_boot(path, value)));
    let is_reset = |(path, wanted): &(&String, &String)| {
        resets.iter().any(|(pattern, value)| glob::matches_path(pattern, path) && value != *wanted)
    };
    let refusal = |it: &&mut Resolved| {
        Some((it.id.clone(), lockout::check_stored(FileKnob::path_of(&it.id)?, &it.target, &intended, host)?))
    };
    BootForecast {
        reset: sysctls().filter(is_reset).map(|(path, _)| FileKnob::at(path)).collect(),
        refusals: together.wanted.iter().filter(|it| it.live_is_right).filter_map(refusal).collect(),
    }
}

/// The reasons not to restore knobs. `restores` and `staying` hold identities, with the values that they will have.
pub fn refusals_of_restores<'k>(
    restores: &'k [(Knob, String)],
    staying: impl Iterator<Item = (&'k Knob, &'k str)>,
    host: &HostState,
) -> Vec<(&'k Knob, Refusal)> {
    let intended = intended(staying.chain(restores.iter().map(|(knob, value)| (knob, value.as_str()))));
    restores
        .iter()
        .filter_map(|(knob, value)| {
            Some((knob, knob.obstacle(host).or_else(|| of_change(knob, value, &intended, host).err())?))
        })
        .collect()
}

fn of_change(
    knob: &Knob,
    value: &str,
    intended: &Intended,
    host: &HostState,
) -> Result<Vec<String>, Refusal> {
    let Some(path) = FileKnob::path_of(knob) else { return Ok(vec![]) };
    let mut notes = Vec::from_iter(lockout::check(path, value, intended, host)?);
    notes.extend(
        resets::of(path, value).iter().filter_map(|reset| describe(path, reset, intended, host.snapshot)),
    );
    if turns_lro_off(path) && value != "0" {
        notes.push("It also turns LRO off on each NIC that forwards.".into());
    }
    match InterfaceKey::of(path).filter(|key| key.family == "ipv6" && key.scope != "default") {
        Some(key) if key.key == "disable_ipv6" && value != "0" => notes.extend(removals(key, host)?),
        Some(key) => notes.extend(ended_advertisements(key, value, intended, host.snapshot)),
        None => {}
    }
    Ok(notes)
}

/// Names the files that a reset moves. Those that are kept at a value are set again, and so do not count.
fn describe(cause: &str, reset: &Reset, intended: &Intended, snapshot: &Snapshot) -> Option<String> {
    let name = |path: &str| {
        if path.starts_with("/sys/") { path.rsplit('/').next().unwrap_or(path).into() } else { name_of(path) }
    };
    let Some(value) = &reset.value else {
        let is_left_to_the_kernel =
            reset.pattern.ends_with("/nr_requests") && !intended.contains_key(&reset.pattern);
        return is_left_to_the_kernel.then(|| "It also resets the queue's nr_requests.".into());
    };
    let is_moved = |path: &&str| {
        let differs = snapshot.value(path).is_some_and(|now| now != value);
        differs && table::canonical(path) != cause && !intended.contains_key(*path)
    };
    let moved = Vec::from_iter(snapshot.seen(&reset.pattern).into_iter().filter(is_moved));
    let scopes = Vec::from_iter(moved.iter().filter_map(|path| Some(InterfaceKey::of(path)?.scope.into())));
    Some(match moved[..] {
        [] => return None,
        [path] => format!("It also sets {} from {} to {value}.", name(path), snapshot.value(path)?),
        _ if scopes.is_empty() => {
            format!("It also sets {} to {value}.", listed(moved.into_iter().map(name).collect()))
        }
        _ => format!("It also sets {} to {value}, for {}.", name(&reset.pattern), listed(scopes)),
    })
}

/// Names the addresses and routes that turning IPv6 off removes.
fn removals(key: InterfaceKey, host: &HostState) -> Result<Vec<String>, Refusal> {
    let is_in_scope = |interface: &str| key.interface().is_none_or(|own| own == interface);
    let Some(routing) = Routing::of(host) else {
        // The fourth field of a line is the scope, and the last the interface.
        let mut lines = host
            .snapshot
            .value(IPV6_ADDRESSES)
            .unwrap_or_default()
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace()));
        let has_global =
            lines.any(|fields| matches!(fields[..], [_, _, _, "00", _, interface] if is_in_scope(interface)));
        if has_global && Routing::was_asked_for(host.snapshot) {
            let why = "it removes IPv6 addresses, and an undo needs `ip` from iproute2 to put them back";
            return Err(ReasonCode::Unsafe.because(why));
        }
        return Ok(vec!["It removes the IPv6 addresses and routes.".into()]);
    };
    let is_automatic = |name: &str| name.starts_with("::1/") || name.starts_with("fe80:");
    // A route stays for as long as one of its next hops does.
    let is_removed = |IpEntry { object, attributes, .. }: &&IpEntry| {
        let is_cut_off = Neighbour::Ip(object.clone()).interfaces(Some(attributes)).all(is_in_scope);
        object.is_ipv6 && is_cut_off && !is_automatic(&object.name)
    };
    let (fixed, leased): (Vec<_>, Vec<_>) =
        routing.entries.iter().filter(is_removed).partition(|it| it.is_static);
    if let Some(entry) = fixed.iter().find(|entry| !entry.can_be_made_again()) {
        let why =
            format!("it removes {}, which an undo could not make again; delete that first", entry.object);
        return Err(ReasonCode::Unsafe.because(why));
    }
    let [fixed, mut leased] =
        [fixed, leased].map(|it| Vec::from_iter(it.iter().map(|entry| entry.object.to_string())));
    let learnt = routing::learnt_routes(host.snapshot).filter(|route| is_in_scope(route.interface));
    leased.extend(learnt.map(|route| format!("route {} dev {}", route.destination, route.interface)));
    let notes = [
        (fixed, "An undo puts back what is static."),
        (leased, "What a daemon or a router provides is not put back by an undo."),
    ];
    let notes = notes.into_iter().filter(|(names, _)| !names.is_empty());
    Ok(notes.map(|(names, fate)| format!("It removes {}. {fate}", listed(names))).collect())
}

/// Names the interfaces that lose the routes which the kernel has learnt from advertisements.
fn ended_advertisements(
    key: InterfaceKey,
    value: &str,
    intended: &Intended,
    snapshot: &Snapshot,
) -> Option<String> {
    let loses_them = |interface: &&str| {
        let accept_ra = InterfaceKey { scope: interface, key: "accept_ra", ..key }.path();
        let (now, then) = (snapshot.value(&accept_ra), intended.get(&accept_ra).map(String::as_str));
        match key.key {
            "forwarding" => value != "0" && now == Some("1") && then != Some("2"),
            "accept_ra" | "accept_ra_defrtr" => value == "0" && now != Some("0") && key.scope == *interface,
            _ => false,
        }
    };
    let routes = routing::learnt_routes(snapshot).filter(|route| route.is_advertised);
    let interfaces = BTreeSet::from_iter(routes.map(|route| route.interface).filter(loses_them));
    (!interfaces.is_empty()).then(|| {
        let interfaces = listed(interfaces.into_iter().map(Into::into).collect());
        format!("It ends the routes that routers advertise on {interfaces}. After an undo they return with the next advertisement.")
    })
}

/// `a, b and c`, or `a, b, c, d and 7 more`.
fn listed(mut names: Vec<String>) -> String {
    let last = match names.len().checked_sub(MOST_NAMES) {
        Some(more @ 2..) => {
            names.truncate(MOST_NAMES);
            format!("{more} more")
        }
        _ => names.pop().unwrap_or_default(),
    };
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}
