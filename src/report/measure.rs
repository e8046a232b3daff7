//! What `measure` is about to compare, and what came of it.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::style::View;
use super::style::{BAD, BOLD, CHANGE, DIM, GOOD, PLAIN, TextTable, paint, paragraph};
use super::{count, names};
use crate::analysis::measure::pool::LikeHosts;
use crate::analysis::measure::variants::Contrast;
use crate::analysis::measure::{BenchmarkVerdict, Estimate, Sample, Variant};
use crate::mechanism::Impact;
use crate::plan::or_unset;
use crate::plan::outcome::Outcome;
use crate::playbook::benchmark::Better;
use crate::script::shell::quote;

const PLOT_WIDTH: usize = 41;

/// What `kerntune measure --format json` prints.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Measure")]
pub struct Report {
    /// The version of this JSON.
    pub format: u32,
    pub playbook: String,
    /// What the values count. None for a regex.
    pub unit: Option<&'static str>,
    pub better: Better,
    pub hosts: Vec<HostMeasure>,
    /// One verdict for each set of like hosts. `--keep-if-better` acts on these.
    pub pools: Vec<LikeHosts>,
}

/// The measurement of one host.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "Host")]
pub struct HostMeasure {
    pub name: String,
    /// The settings that were compared.
    pub settings: Vec<Contrast>,
    /// The runs that counted, in their order.
    pub samples: Vec<Sample>,
    /// None unless all the runs were made.
    pub estimate: Option<Estimate>,
    /// From this host's runs alone.
    pub verdict: Option<BenchmarkVerdict>,
    /// Some version of the playbook was applied before the measurement, which leaves it so.
    pub was_applied: bool,
    /// The applied version's settings that this one lacks. Neither side had them.
    pub dropped: Vec<String>,
    /// With `--keep-if-better`: the playbook is now applied.
    pub kept: bool,
    /// How the measurement failed, if it did.
    pub failure: Option<Outcome>,
    /// What went wrong, and the optional values that the kernel refused.
    pub details: Vec<String>,
}

/// The settings that will be switched. Hosts with the same ones are shown once.
pub fn preview(hosts: &[HostMeasure], view: View) -> String {
    let mut groups = indexmap::IndexMap::<_, Vec<&str>>::new();
    for host in hosts.iter().filter(|host| !host.settings.is_empty()) {
        groups.entry((&host.settings, &host.dropped)).or_default().push(&host.name);
    }
    let mut text = String::new();
    for ((settings, dropped), hosts) in groups {
        text += &format!("{}\n", paint(BOLD, &names::compress(hosts, view.most(6))));
        text += &contrast_table(settings.iter());
        text += &dropped_line(dropped, view);
    }
    text
}

pub(super) fn dropped_line(dropped: &[String], view: View) -> String {
    let line =
        format!("Every run also goes without these, which an applied version has: {}", dropped.join("; "));
    if dropped.is_empty() { String::new() } else { paragraph(CHANGE, 2, &line, view.width) }
}

pub(super) fn contrast_table<'c>(contrasts: impl Iterator<Item = &'c Contrast>) -> String {
    let heading = ["", "without", "with", ""].map(String::from);
    let lines = Vec::from_iter(contrasts.map(cells));
    let table = TextTable::fitting(lines.iter().chain([&heading]));
    let lines = lines.iter().map(|line| table.line(line, [PLAIN, PLAIN, CHANGE, CHANGE]));
    table.line(&heading, [DIM; 4]) + &String::from_iter(lines)
}

fn cells(contrast: &Contrast) -> [String; 4] {
    let impact = match contrast.impact {
        Some(Impact::Reboot) => "reboot",
        Some(Impact::Disruptive) => "disruptive",
        Some(Impact::LinkReset) => "link reset",
        _ => "",
    };
    [contrast.setting.clone(), or_unset(&contrast.without), or_unset(&contrast.with), impact.into()]
}

fn verdict_words(verdict: BenchmarkVerdict) -> String {
    match verdict {
        BenchmarkVerdict::Better => paint(GOOD, "better with the playbook"),
        BenchmarkVerdict::Worse => paint(BAD, "worse with the playbook"),
        BenchmarkVerdict::NoDifferenceShown => "no difference shown".into(),
    }
}

/// `95% interval 1.020x to 1.100x`
pub(super) fn interval(estimate: &Estimate) -> String {
    format!("95% interval {} to {}", ratio(estimate.low), ratio(estimate.high))
}

/// The verdict of several like hosts, with the spread of their own ratios.
pub fn render_pool(pool: &LikeHosts, hosts: &[HostMeasure], view: View) -> String {
    if pool.hosts.len() < 2 {
        return String::new();
    }
    let members = HashSet::<_>::from_iter(&pool.hosts);
    let own = hosts.iter().filter(|host| members.contains(&host.name)).filter_map(|host| host.estimate);
    let spread = Scale::around(own.map(|estimate| estimate.ratio));
    let names = names::compress(pool.hosts.iter().map(String::as_str), view.most(6));
    let heading = paint(BOLD, &format!("{names} together"));
    let line = format!(
        "{}, {}, from {}. Their own ratios go from {} to {}.",
        ratio(pool.estimate.ratio),
        interval(&pool.estimate),
        count(pool.hosts.len(), "like host"),
        ratio(spread.least),
        ratio(spread.most)
    );
    format!("\n{heading}  {}\n{}", verdict_words(pool.verdict), paragraph(PLAIN, 2, &line, view.width))
}

impl HostMeasure {
    pub fn render(&self, playbook: &str, unit: Option<&str>, better: Better, view: View) -> String {
        let verdict = self.verdict.map(verdict_words).or(self.failure.map(|it| paint(BAD, it.words())));
        let mut text = format!("\n{}  {}\n", paint(BOLD, &self.name), verdict.unwrap_or_default());
        if let Some(estimate) = &self.estimate {
            text += &self.plot(estimate, unit);
            let direction = if better == Better::Higher { "Higher" } else { "Lower" };
            let standing = match self.was_applied {
                true => format!(
                    "The playbook is still applied there, as it was before; `kerntune rollback --playbook {} -l {}` \
                     takes it back.",
                    quote(playbook),
                    quote(&self.name)
                ),
                false => "The host is back on its own settings.".into(),
            };
            let runs = count(self.samples.len(), "run");
            let line = format!("{}, from {runs}. {direction} is better. {standing}", interval(estimate));
            text += &paragraph(PLAIN, 2, &line, view.width);
        }
        text + &self.detail_lines(view)
    }

    /// What `--keep-if-better` came to, on a host whose pool is better.
    pub fn render_keeping(&self, view: View) -> String {
        let outcome = match self.kept {
            true => paint(GOOD, "The playbook is now applied."),
            false => paint(BAD, "The playbook was not applied:"),
        };
        format!("{}  {outcome}\n{}", paint(BOLD, &self.name), self.detail_lines(view))
    }

    fn detail_lines(&self, view: View) -> String {
        self.details.iter().map(|detail| paragraph(PLAIN, 2, detail, view.width)).collect()
    }

    /// Each side's runs on a shared scale, and the interval against a ratio of 1.
    fn plot(&self, estimate: &Estimate, unit: Option<&str>) -> String {
        let values = Scale::around(self.samples.iter().map(|sample| sample.value));
        let side = |side: Variant, typical: f64| {
            let mut runs = [0; PLOT_WIDTH];
            for sample in self.samples.iter().filter(|sample| sample.side == side) {
                runs[values.column(sample.value)] += 1;
            }
            let dot = |runs: u32| match runs {
                0 => ' ',
                1 => 'o',
                _ => char::from_digit(runs, 10).unwrap_or('#'),
            };
            [side.word().into(), quantity(typical, unit), format!("|{}|", String::from_iter(runs.map(dot)))]
        };

        let ratios = Scale::around([1.0, estimate.low, estimate.high].map(f64::ln));
        let [low, middle, high] =
            [estimate.low, estimate.ratio, estimate.high].map(|ratio| ratios.column(ratio.ln()));
        let mut bar = [' '; PLOT_WIDTH];
        bar[low..=high].fill('-');
        (bar[low], bar[high]) = ('[', ']');
        bar[ratios.column(0.0)] = '|';
        bar[middle] = '*';

        let (least, most) = (quantity(values.least, None), quantity(values.most, None));
        let lines = [
            side(Variant::Without, estimate.without),
            side(Variant::With, estimate.with),
            [
                String::new(),
                String::new(),
                format!(" {least}{most:>0$}", PLOT_WIDTH.saturating_sub(least.len())),
            ],
            ["ratio".into(), ratio(estimate.ratio), format!(" {}", String::from_iter(bar).trim_end())],
            [String::new(), String::new(), format!(" {:1$}1x", "", ratios.column(0.0))],
        ];
        let table = TextTable::fitting(&lines);
        let styles = [PLAIN, PLAIN, DIM, PLAIN, DIM];
        lines.iter().zip(styles).map(|(line, style)| table.line(line, [PLAIN, BOLD, style])).collect()
    }
}

struct Scale {
    least: f64,
    most: f64,
}

impl Scale {
    fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let widen =
            |scale: Self, value: f64| Self { least: scale.least.min(value), most: scale.most.max(value) };
        values.into_iter().fold(Self { least: f64::MAX, most: f64::MIN }, widen)
    }

    fn column(&self, value: f64) -> usize {
        let share =
            if self.most > self.least { (value - self.least) / (self.most - self.least) } else { 0.5 };
        ((share * (PLOT_WIDTH - 1) as f64).round() as usize).min(PLOT_WIDTH - 1)
    }
}

/// A value with its prefix and unit: `13.86 Gbit/s`, `13864 tps`, `0.1400`.
pub(super) fn quantity(value: f64, unit: Option<&str>) -> String {
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M")];
    let (size, prefix) = prefixes.into_iter().find(|(size, _)| value >= size * 0.99995).unwrap_or((1.0, ""));
    format!("{} {prefix}{}", figure(value / size), unit.unwrap_or_default()).trim_end().into()
}

pub(super) fn ratio(ratio: f64) -> String {
    figure(ratio) + "x"
}

/// A number with at least four significant digits.
fn figure(value: f64) -> String {
    if !(1e-4..1e7).contains(&value) {
        return format!("{value:.3e}");
    }
    format!("{value:.0$}", (3.0 - (value * 1.00005).log10().floor()).max(0.0) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(values: &[f64]) -> String {
        let variants =
            [Variant::Without, Variant::With, Variant::With, Variant::Without].repeat(2).into_iter();
        let samples: Vec<_> =
            variants.zip(values.iter().cycle()).map(|(side, &value)| Sample { side, value }).collect();
        let estimate = Estimate::of(&samples);
        let verdict = estimate.map(|estimate| estimate.verdict(Better::Higher));
        let host = HostMeasure { name: "h1".into(), samples, estimate, verdict, ..HostMeasure::default() };
        let text = host.render("a", Some("bit/s"), Better::Higher, View { width: 100, verbose: false });
        anstream::adapter::strip_str(&text).to_string()
    }

    #[test]
    fn the_plot_puts_runs_and_interval_in_their_places() {
        let text = render(&[1e9, 2e9, 2e9, 1e9]);
        assert!(text.contains(&format!("without  1.000 Gbit/s  |4{:40}|", "")), "{text}");
        assert!(text.contains(&format!("with     2.000 Gbit/s  |{:40}4|", "")), "{text}");
        assert!(text.contains(&format!("ratio    2.000x         |{:39}*", "")), "{text}");
    }

    #[test]
    fn equal_and_extreme_results_still_plot() {
        for values in [[5.0; 4], [1e-300, 1e300, 1e-300, 1e300]] {
            assert!(render(&values).contains("no difference shown"));
        }
    }
}
