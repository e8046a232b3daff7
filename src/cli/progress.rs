//! The one thread that writes progress to standard error: bars on a terminal, and plain lines elsewhere.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::base::diagnostic::printable;
use crate::engine::Event;
use crate::report::count;

/// The most hosts that get a progress line of their own. The others count only in the total.
const MOST_HOST_LINES: usize = 8;
const TICK: Duration = Duration::from_millis(120);
/// From this many hosts on, the time left is estimated, and a log is told the count now and then.
const LARGE_FLEET: usize = 100;
const LOG_EVERY: Duration = Duration::from_secs(10);

pub fn start(verbose: bool) -> Sender<Event> {
    let (sender, events) = channel();
    let is_terminal =
        std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
    std::thread::spawn(move || {
        let (mut bars, mut tally) = (is_terminal.then(Bars::default), HostTally::new("", 0, Instant::now()));
        loop {
            // A log must get its line even while no host answers.
            let event = match events.recv_timeout(LOG_EVERY / 10) {
                Ok(event) => Some(event),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            let now = Instant::now();
            match &event {
                Some(Event::Begin { title, hosts }) => tally = HostTally::new(title, *hosts, now),
                Some(Event::Done { has_failed, .. }) => tally.add(*has_failed),
                Some(Event::ClearProgress(_)) => tally = HostTally::new("", 0, now),
                _ => {}
            }
            match (event.filter(|event| verbose || !matches!(event, Event::Detail(_))), &mut bars) {
                (Some(event), Some(bars)) => bars.show(event, &tally.remarks(now)),
                (None, Some(_)) => {}
                (event, None) => {
                    event.into_iter().for_each(plain);
                    tally.log_line(now).inspect(|line| say(line));
                }
            }
        }
    });
    sender
}

/// How far the work on a fleet has come.
struct HostTally {
    title: &'static str,
    hosts: usize,
    done: usize,
    failed: usize,
    began: Instant,
    logged: Instant,
}

impl HostTally {
    fn new(title: &'static str, hosts: usize, now: Instant) -> Self {
        Self { title, hosts, done: 0, failed: 0, began: now, logged: now }
    }

    fn add(&mut self, has_failed: bool) {
        self.done += 1;
        self.failed += usize::from(has_failed);
    }

    /// What follows the count: `, 3 failed, about 6m left`.
    fn remarks(&self, now: Instant) -> String {
        let mut remarks = if self.failed > 0 { format!(", {} failed", self.failed) } else { String::new() };
        // The first few hosts say little about the pace.
        if self.hosts >= LARGE_FLEET && (self.hosts / 50..self.hosts).contains(&self.done) {
            let seconds =
                (now - self.began).as_secs_f64() * (self.hosts - self.done) as f64 / self.done as f64;
            remarks += &match seconds.ceil() {
                seconds @ ..100.0 => format!(", about {seconds}s left"),
                seconds => format!(", about {}m left", (seconds / 60.0).round()),
            };
        }
        remarks
    }

    /// A line for a log, if one is due.
    fn log_line(&mut self, now: Instant) -> Option<String> {
        (self.hosts >= LARGE_FLEET && now - self.logged >= LOG_EVERY).then(|| {
            self.logged = now;
            format!("{} {}/{} hosts{}", self.title, self.done, self.hosts, self.remarks(now))
        })
    }
}

fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line.trim_end()));
}

fn plain(event: Event) {
    match event {
        Event::Begin { title, hosts, .. } => say(&format!("{title} {}", count(hosts, "host"))),
        Event::Busy { host, activity: text } | Event::Done { host, ending: Some(text), .. } => {
            say(&format!("{host}: {text}"))
        }
        Event::Done { ending: None, .. } => {}
        Event::Say(line) | Event::Detail(line) => say(&line),
        Event::ClearProgress(done) => drop(done),
    }
}

#[derive(Default)]
struct Bars {
    all: MultiProgress,
    total: Option<ProgressBar>,
    hosts: BTreeMap<String, ProgressBar>,
}

impl Bars {
    fn add(&self, bar: ProgressBar, template: &str) -> ProgressBar {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = self.all.add(bar.with_style(style.progress_chars("=> ")));
        bar.enable_steady_tick(TICK);
        bar
    }

    fn show(&mut self, event: Event, remarks: &str) {
        match event {
            Event::Begin { title, hosts } => {
                let bar = ProgressBar::new(hosts as u64).with_prefix(title);
                self.total =
                    Some(self.add(bar, "{prefix:.bold} [{bar:24}] {pos}/{len} hosts{msg}  {elapsed:.dim}"));
            }
            Event::Busy { host, activity } => {
                if !self.hosts.contains_key(&host) && self.hosts.len() < MOST_HOST_LINES {
                    let bar = ProgressBar::new_spinner().with_prefix(printable(&host));
                    self.hosts.insert(host.clone(), self.add(bar, "  {spinner} {prefix}  {wide_msg:.dim}"));
                }
                self.hosts.get(&host).inspect(|bar| bar.set_message(activity));
            }
            Event::Done { host, .. } => {
                self.hosts.remove(&host).inspect(|bar| {
                    bar.finish_and_clear();
                    self.all.remove(bar);
                });
                if let Some(total) = &self.total {
                    total.inc(1);
                    total.set_message(remarks.to_owned());
                }
            }
            Event::Say(line) | Event::Detail(line) => self.all.suspend(|| say(&line)),
            Event::ClearProgress(done) => {
                std::mem::take(&mut self.hosts)
                    .into_values()
                    .chain(self.total.take())
                    .for_each(|bar| bar.finish_and_clear());
                let _ = self.all.clear();
                drop(done);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a log gets of hosts that each take `pace`, and of which every 400th fails.
    fn log(hosts: usize, pace: Duration) -> Vec<String> {
        let began = Instant::now();
        let mut tally = HostTally::new("Reading", hosts, began);
        let line = |done: u32| {
            tally.add(done.is_multiple_of(400));
            tally.log_line(began + pace * done)
        };
        (1..=hosts as u32).filter_map(line).collect()
    }

    #[test]
    fn a_large_fleet_logs_its_count_failures_and_time_left_every_ten_seconds() {
        let lines = log(10_000, Duration::from_micros(62_500));
        assert_eq!(lines.len(), 62);
        assert_eq!(lines[0], "Reading 160/10000 hosts");
        assert_eq!(lines[1], "Reading 320/10000 hosts, about 10m left");
        assert_eq!(lines[61], "Reading 9920/10000 hosts, 24 failed, about 5s left");
    }

    #[test]
    fn a_small_or_quick_fleet_logs_no_count() {
        assert!(
            log(99, Duration::from_secs(60)).is_empty() && log(10_000, Duration::from_micros(900)).is_empty()
        );
    }
}
