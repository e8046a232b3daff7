//! One line for each setting of a fleet, with its values, its hosts and its cost.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::names;
use super::row_text::{columns, effect, sign};
use super::style::{BOLD, DIM, PLAIN, View, heading, paint, shown_width};
use crate::mechanism::Impact;
use crate::plan::{Row, State};

/// A setting's name may take this many columns without pushing the values of the others along.
const NAME_COLUMNS: usize = 38;

/// A setting, on all the hosts where it has the same sign and cost.
pub struct SettingLine<'r> {
    pub row: Row,
    pub hosts: Vec<&'r str>,
    /// Every value, of which `row` holds only the first few.
    live: BTreeSet<&'r String>,
    wanted: BTreeSet<&'r String>,
}

impl SettingLine<'_> {
    /// The sign already says that a value is restored, so the cost leaves that out.
    fn cost(&self) -> String {
        let words = if self.row.state == State::Blocked { "blocked".into() } else { effect(&self.row) };
        format!("{} {}", sign(self.row.state).0, words.trim_end_matches(", restore"))
    }
}

/// The settings that are not in sync, the most disruptive first. `hosts` gives each host's name and rows.
pub fn lines<'r>(
    hosts: impl Iterator<Item = (&'r str, impl Iterator<Item = &'r Row>)>,
) -> Vec<SettingLine<'r>> {
    let mut lines = IndexMap::<_, SettingLine>::new();
    for (host, rows) in hosts {
        for row in rows.filter(|row| row.state != State::InSync) {
            // A value that is only stored, or only set, joins the line of the hosts that get both.
            let state = match row.state {
                State::ToPersist | State::Drifted => State::ToChange,
                state => state,
            };
            let key = (&row.section, &row.name, state, row.impact.filter(|impact| *impact != Impact::Live));
            let first = || SettingLine {
                row: Row { devices: vec![], ..row.clone() },
                hosts: vec![],
                live: BTreeSet::new(),
                wanted: BTreeSet::new(),
            };
            let line = lines.entry(key).or_insert_with(first);
            line.row.absorb_host(row);
            line.live.extend(&row.live);
            line.wanted.extend(&row.wanted);
            if line.row.state != row.state {
                line.row.state = state;
            }
            if line.hosts.last() != Some(&host) {
                line.hosts.push(host);
            }
        }
    }
    let mut lines = Vec::from_iter(lines.into_values());
    for SettingLine { row, live, wanted, .. } in &mut lines {
        [(&mut row.live, live), (&mut row.wanted, wanted)]
            .into_iter()
            .for_each(|(shown, all)| summarise(shown, all));
    }
    lines.sort_by_key(|SettingLine { row, hosts, .. }| {
        (!row.state.is_change(), Reverse(row.impact), row.state == State::Skipped, Reverse(hosts.len()))
    });
    lines
}

/// Puts a count in place of more values than a line can show, and their range, so that an outlier shows.
fn summarise(shown: &mut Vec<String>, all: &BTreeSet<&String>) {
    if all.len() <= 3 {
        return;
    }
    let numbers: Option<BTreeSet<i128>> = all.iter().map(|value| value.parse().ok()).collect();
    let range = numbers.and_then(|numbers| Some(format!("{} to {}", numbers.first()?, numbers.last()?)));
    let range = range.unwrap_or_else(|| format!("such as {}", shown[0]));
    *shown = vec![format!("{} values, {range}", all.len())];
}

pub fn render(lines: &[SettingLine], view: View) -> String {
    let name = |line: &SettingLine| format!("{} {}", line.row.section, line.row.name);
    let cost = |line: &SettingLine| line.cost();
    let widest = |cell: &dyn Fn(&SettingLine) -> String, most: usize| {
        lines.iter().map(|line| shown_width(&cell(line))).filter(|width| *width <= most).max().unwrap_or(0)
    };
    let (cost_width, name_width) =
        (widest(&cost, usize::MAX), widest(&name, NAME_COLUMNS).max("setting".len()));
    let padded =
        |text: String, width: usize| format!("{text}{:1$}", "", width.saturating_sub(shown_width(&text)));
    let titles = format!("  {:cost_width$}  hosts  {:name_width$}  live -> wanted", "", "setting");
    let mut text = if lines.is_empty() { String::new() } else { paint(DIM, &titles) + "\n" };
    for line in lines {
        let [_, live, _, wanted] = columns(&line.row);
        let values = if live == wanted || line.row.live.is_empty() && line.row.reason.is_some() {
            wanted
        } else {
            format!("{live} -> {wanted}")
        };
        let (cost, hosts) = (padded(cost(line), cost_width), format!("{:5}", line.hosts.len()));
        let fits = |name: &str, more: &str| {
            [&cost, &hosts, name, &values, more]
                .iter()
                .filter(|it| !it.is_empty())
                .map(|it| shown_width(it) + 2)
                .sum::<usize>()
                <= view.width
        };
        let name =
            Some(padded(name(line), name_width)).filter(|it| fits(it, "")).unwrap_or_else(|| name(line));
        let names = names::compress(line.hosts.iter().copied(), 2);
        let names = if fits(&name, &names) { names } else { String::new() };
        let colour = if line.row.impact > Some(Impact::Live) {
            sign(line.row.state).1.bold()
        } else {
            sign(line.row.state).1
        };
        text += &heading(
            &[(colour, &cost), (PLAIN, &hosts), (PLAIN, &name), (BOLD, &values), (DIM, &names)],
            view.width,
        );
    }
    text
}
