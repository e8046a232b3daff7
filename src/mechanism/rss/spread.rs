//! A NIC's indirection table, as the share of flows that each queue gets.
//!
//! The kernel marks a table that a user has set, and then refuses to take its queues away. ethtool does not show that
//! mark. So an even table over all queues counts as the default, and is set as `default`, which clears the mark.

use std::collections::BTreeMap;
use std::fmt;

use crate::mechanism::HostState;
use crate::mechanism::ethtool::shown_by_ethtool;
use crate::mechanism::shared::nic::is_down;
use crate::script::probe::Reading;

/// How flows are shared out. Its text is the knob's value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spread {
    /// Evenly over however many queues the NIC has: a playbook's `all`.
    Default,
    /// Evenly over all the NIC's queues, of which there are so many.
    All(u32),
    /// Evenly over so many queues, from the first on.
    First(u32),
    /// Each queue's entries in the table.
    Weights(Vec<u32>),
    /// The table of a link that is down, which some drivers fill only when it comes up. It reads as all on one queue.
    Unfilled,
}

/// What `ethtool -x` shows.
pub struct Table {
    /// The receive queues that the NIC has.
    pub queues: u32,
    pub spread: Spread,
}

impl Table {
    pub fn read(nic: &str, host: &HostState) -> Reading<Self> {
        match shown_by_ethtool(&format!("ethtool -x {nic}"), nic, host.snapshot)
            .map(|text| Self::parse(text, is_down(nic, host.snapshot)))
        {
            Reading::Value(table) => table.map_or(Reading::Unsupported, Reading::Value),
            Reading::Unreadable(why) => Reading::Unreadable(why),
            Reading::Unset => Reading::Unset,
            Reading::Unsupported => Reading::Unsupported,
        }
    }

    fn parse(text: &str, is_down: bool) -> Option<Self> {
        let (_, rest) = text.split_once(" with ")?;
        let queues: u32 = rest.split(' ').next()?.parse().ok()?;
        let mut entries = BTreeMap::<u16, u32>::new();
        for line in rest.lines().skip(1).take_while(|line| !line.starts_with("RSS")) {
            for queue in line.split_once(':')?.1.split_whitespace() {
                *entries.entry(queue.parse().ok()?).or_default() += 1;
            }
        }
        let last = *entries.keys().next_back()?;
        let weights = Vec::from_iter((0..=last).map(|queue| entries.get(&queue).copied().unwrap_or(0)));
        let (least, most, used) = (*weights.iter().min()?, *weights.iter().max()?, u32::from(last) + 1);
        let spread = match least > 0 && most - least <= 1 {
            // The table of a link that is down may still be the one for more channels.
            _ if used > queues => Spread::All(queues),
            true if used == queues => Spread::All(queues),
            true if used == 1 && is_down => Spread::Unfilled,
            true => Spread::First(used),
            false => Spread::Weights(weights),
        };
        Some(Self { queues, spread })
    }
}

impl Spread {
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(' ') {
            None if text == "all" => Some(Self::Default),
            None => text.parse().ok().map(Self::First),
            Some(("all", count)) => count.parse().ok().map(Self::All),
            Some(("weights", weights)) => {
                weights.split(' ').map(|it| it.parse().ok()).collect::<Option<_>>().map(Self::Weights)
            }
            Some(_) => (text == Self::Unfilled.to_string()).then_some(Self::Unfilled),
        }
    }

    pub fn is_default(&self) -> bool {
        matches!(self, Self::Default | Self::All(_) | Self::Unfilled)
    }

    /// How many queues the NIC must have for it.
    pub fn reach(&self) -> u32 {
        match self {
            Self::All(count) | Self::First(count) => *count,
            Self::Weights(weights) => weights.len() as u32,
            Self::Default | Self::Unfilled => 1,
        }
    }

    /// Whether `live` is this spread, which is a playbook's or an earlier one.
    pub fn is_met_by(&self, live: &Self) -> bool {
        match (self, live) {
            (Self::Default, _) => live.is_default(),
            (Self::First(count), Self::All(_) | Self::Unfilled) => *count == live.reach(),
            _ => self == live || (self.is_default() && matches!(live, Self::All(_))),
        }
    }

    /// The arguments of `ethtool -X`.
    pub fn arguments(&self) -> Vec<String> {
        match self {
            Self::Default | Self::All(_) | Self::Unfilled => vec!["default".into()],
            Self::First(count) => vec!["equal".into(), count.to_string()],
            Self::Weights(weights) => {
                ["weight".into()].into_iter().chain(weights.iter().map(u32::to_string)).collect()
            }
        }
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Default => f.write_str("all"),
            Self::All(count) => write!(f, "all {count}"),
            Self::First(count) => write!(f, "{count}"),
            Self::Weights(weights) => {
                write!(f, "weights {}", Vec::from_iter(weights.iter().map(u32::to_string)).join(" "))
            }
            Self::Unfilled => f.write_str("1 while down"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_read_by_each_queues_share() {
        let read = |rows: &str, is_down| {
            let text = format!(
                "RX flow hash indirection table for eth0 with 3 RX ring(s):\n{rows}\nRSS hash key:\n01:02\n"
            );
            Table::parse(&text, is_down).map(|table| table.spread)
        };
        for (rows, is_down, text) in [
            ("  0: 0 1 2 0\n  4: 1 2 0 1", false, "all 3"),
            ("  0: 0 0 0 1\n  4: 1 1 2 2", false, "all 3"),
            ("  0: 0 1 0 1", false, "2"),
            ("  0: 0 0 0 0", false, "1"),
            ("  0: 0 0 0 0", true, "1 while down"),
            ("  0: 1 2 1 2", false, "weights 0 2 2"),
        ] {
            let spread = read(rows, is_down);
            assert_eq!(
                (spread.as_ref().unwrap().to_string().as_str(), &spread),
                (text, &Spread::parse(text))
            );
        }
        let is_all = |live| Spread::parse("all").unwrap().is_met_by(&Spread::parse(live).unwrap());
        assert_eq!(["all 3", "1 while down", "1", "weights 0 2"].map(is_all), [true, true, false, false]);
        assert_eq!(read("Operation not supported", false), None);
    }
}
