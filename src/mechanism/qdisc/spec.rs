//! One qdisc with its parameters, compared by value.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Map, Value as Json, json};

use super::kinds::{Kind, QdiscParameter, Unnamed};
use super::units::ParameterUnit;

/// The packet scheduler's clock. include/net/pkt_sched.h, PSCHED_SHIFT
const TICKS_A_SECOND: u64 = 1_000_000_000 / 64;

/// A kind, and those of its parameters that are not at a fixed default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Qdisc {
    pub kind: &'static Kind,
    values: BTreeMap<&'static str, u64>,
}

/// What a device contributes to its qdiscs' defaults.
#[derive(Clone, Copy, Default)]
pub struct DeviceSizes {
    pub frame: u64,
    pub txqueuelen: u64,
}

impl Qdisc {
    pub fn new(kind: &'static Kind) -> Self {
        Self { kind, values: BTreeMap::new() }
    }

    pub fn set(&mut self, parameter: &QdiscParameter, value: u64) {
        if parameter.unnamed != Unnamed::Fixed(value) {
            self.values.insert(parameter.name, value);
        }
    }

    /// Reads what `Display` or `text_on` wrote.
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split([' ', '(', ')']).filter(|word| !word.is_empty());
        let mut qdisc = Self::new(Kind::named(words.next()?)?);
        while let Some(name) = words.next() {
            let parameter = qdisc.kind.parameter(name)?;
            qdisc.set(parameter, parameter.unit.parse(words.next()?)?);
        }
        Some(qdisc)
    }

    /// Reads the `options` of `tc -raw -json`. Also returns the first option in use that it could not keep.
    pub fn from_tc(kind: &'static Kind, options: &Map<String, Json>) -> (Self, Option<String>) {
        let (mut qdisc, mut lost) = (Self::new(kind), None);
        // tc shows `ecn` only while it is on.
        if let Some(ecn) = kind.parameter("ecn").filter(|_| !options.contains_key("ecn")) {
            qdisc.set(ecn, 0);
        }
        for (key, value) in options {
            let key = key.trim();
            let is_its_key = |it: &&QdiscParameter| {
                it.name == key || matches!(it.unit, ParameterUnit::Switch(off) if off == key)
            };
            match kind.parameters.iter().find(is_its_key).and_then(|it| Some((it, number(it, key, value)?))) {
                Some((parameter, number)) => qdisc.set(parameter, number),
                None if kind.derived.contains(&key) || is_at_rest(key, value) => {}
                None => lost = lost.or(Some(key.into())),
            }
        }
        qdisc.values.extend(exact_burst(options).map(|bytes| ("burst", bytes)));
        (qdisc, lost)
    }

    /// Whether `live` is this qdisc. A default that comes from the device may be any value, as the MTU may have
    /// changed since the qdisc was made.
    pub fn is_met_by(&self, live: &Self) -> bool {
        let is_met = |parameter: &QdiscParameter| match (self.value(parameter), live.value(parameter)) {
            (Some(wanted), Some(live)) => wanted.abs_diff(live) <= self.rounding(parameter),
            (None, Some(_)) => parameter.unnamed.is_from_device(),
            (wanted, None) => wanted.is_none(),
        };
        self.kind == live.kind && self.kind.parameters.iter().all(is_met)
    }

    /// The kind and its parameters, as tc takes them.
    pub fn tc_arguments(&self) -> String {
        let argument = |(parameter, value): (&QdiscParameter, u64)| match (parameter.unit, value) {
            (ParameterUnit::Switch(off), 0) => format!(" {off}"),
            (ParameterUnit::Switch(_), _) => format!(" {}", parameter.name),
            _ => spelt((parameter, value)),
        };
        self.kind.name.to_owned() + &String::from_iter(self.named().map(argument))
    }

    /// As `Display`, with the defaults that come from the device in brackets.
    pub fn text_on(&self, device: DeviceSizes) -> String {
        let is_from_device = |&(parameter, value): &(&QdiscParameter, u64)| match parameter.unnamed {
            Unnamed::Frames(count) => value == count * device.frame,
            Unnamed::QueueOfPackets => value == device.txqueuelen,
            Unnamed::QueueOfFrames => value == device.txqueuelen.saturating_mul(device.frame),
            Unnamed::Unset | Unnamed::Fixed(_) => false,
        };
        let (from_device, own): (Vec<_>, Vec<_>) = self.named().partition(is_from_device);
        let [from_device, own] = [from_device, own].map(|all| String::from_iter(all.into_iter().map(spelt)));
        match from_device.trim_start() {
            "" => format!("{}{own}", self.kind.name),
            from_device => format!("{}{own} ({from_device})", self.kind.name),
        }
    }

    fn named(&self) -> impl Iterator<Item = (&'static QdiscParameter, u64)> {
        self.kind
            .parameters
            .iter()
            .filter_map(|parameter| Some((parameter, *self.values.get(parameter.name)?)))
    }

    fn value(&self, parameter: &QdiscParameter) -> Option<u64> {
        let fixed = if let Unnamed::Fixed(value) = parameter.unnamed { Some(value) } else { None };
        self.values.get(parameter.name).copied().or(fixed)
    }

    /// How far the value that is read back may be from the one that was set.
    fn rounding(&self, parameter: &QdiscParameter) -> u64 {
        match (parameter.unit, parameter.name) {
            (ParameterUnit::CodelTime, _) => 2,
            (_, "burst") => self.values.get("rate").map_or(0, |rate| rate / TICKS_A_SECOND + 1),
            _ => 0,
        }
    }
}

impl fmt::Display for Qdisc {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.kind.name, String::from_iter(self.named().map(spelt)))
    }
}

fn spelt((parameter, value): (&QdiscParameter, u64)) -> String {
    format!(" {} {}", parameter.name, parameter.unit.spell(value))
}

fn number(parameter: &QdiscParameter, key: &str, value: &Json) -> Option<u64> {
    match parameter.unit {
        ParameterUnit::Switch(_) => Some(u64::from(key == parameter.name && *value != false)),
        // 5 ms reads back as 4999 us. One more always gives the kernel the same step.
        ParameterUnit::CodelTime => value.as_u64().map(|time| time.saturating_add(u64::from(time % 10 == 9))),
        _ => value.as_u64(),
    }
}

/// tbf keeps its burst as the ticks that it takes to send. tc rounds those down to microseconds for `burst`, which would
/// then shrink with each restore. The middle of the tick does not.
fn exact_burst(options: &Map<String, Json>) -> Option<u64> {
    let ticks = u32::from_str_radix(options.get("burst_raw")?.as_str()?, 16).ok()?;
    let doubled = (2 * u128::from(ticks) + 1) * u128::from(options.get("rate")?.as_u64()?);
    (doubled / u128::from(TICKS_A_SECOND)).div_ceil(2).try_into().ok()
}

/// Whether an option that kerntune does not set is as a new qdisc has it. Linux 6.7 gave fq its bands.
fn is_at_rest(key: &str, value: &Json) -> bool {
    match key {
        "priomap" => *value == json!([1, 2, 2, 2, 1, 2, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1]),
        "weights" => *value == json!([589_824, 196_608, 65_536]),
        _ => *value == 0 || *value == false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: &str, options: &str) -> (Qdisc, Option<String>) {
        Qdisc::from_tc(Kind::named(kind).unwrap(), &serde_json::from_str(options).unwrap())
    }

    #[test]
    fn what_tc_shows_is_given_back_to_it() {
        let (fq, lost) = read(
            "fq",
            r#"{"limit":10000,"buckets":2048,"pacing":false,"bands":3,"weights ":[589824,196608,65536],"quantum":3028,
                "maxrate":1543209,"horizon_cap":null,"offload_horizon":0}"#,
        );
        assert_eq!(lost, None);
        assert_eq!(
            fq.tc_arguments(),
            "fq buckets 2048 nopacing quantum 3028 maxrate 12345672bit horizon_cap"
        );
        let text = fq.text_on(DeviceSizes { frame: 1514, txqueuelen: 1000 });
        assert_eq!(text, "fq buckets 2048 pacing off maxrate 12345672bit horizon_drop off (quantum 3028)");
        assert_eq!(Qdisc::parse(&text), Some(fq));

        let (fq_codel, _) = read("fq_codel", r#"{"target":2999,"interval":99999}"#);
        assert_eq!(fq_codel.tc_arguments(), "fq_codel target 3ms noecn");
        assert_eq!(read("fq", r#"{"weights ":[1,2,3]}"#).1.as_deref(), Some("weights"));
    }

    #[test]
    fn a_parameter_that_is_left_out_must_be_at_its_default() {
        for (wanted, live, is_met) in [
            ("fq", "fq (quantum 3028)", true),
            ("fq limit 10000 maxrate 20000Mbit", "fq maxrate 20Gbit", true),
            ("fq", "fq maxrate 1Mbit", false),
            ("fq maxrate 1Mbit", "fq", false),
            ("fq quantum 9000", "fq (quantum 3028)", false),
            ("fq_codel target 1234us", "fq_codel target 1233us", true),
            ("fq_codel", "fq_codel ecn off", false),
            ("pfifo", "bfifo", false),
        ] {
            let [a, b] = [wanted, live].map(|text| Qdisc::parse(text).unwrap());
            assert_eq!(a.is_met_by(&b), is_met, "{wanted} and {live}");
        }
    }
}
