//! The one thread that writes progress to standard error: bars on a terminal, and plain lines elsewhere.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::base::diagnostic::printable;
use crate::engine::Event;
use crate::report::count;

/// The most hosts that get a progress line of their own. The others count only in the total.
const MOST_HOST_LINES: usize = 8;
const TICK: Duration = Duration::from_millis(120);

pub fn start(verbose: bool) -> Sender<Event> {
    let (sender, events) = channel();
    let is_terminal =
        std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
    std::thread::spawn(move || {
        let mut bars = is_terminal.then(Bars::default);
        for event in events {
            match (event, &mut bars) {
                (Event::Detail(_), _) if !verbose => {}
                (event, Some(bars)) => bars.show(event),
                (event, None) => plain(event),
            }
        }
    });
    sender
}

fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line.trim_end()));
}

fn plain(event: Event) {
    match event {
        Event::Begin { title, hosts, .. } => say(&format!("{title} {}", count(hosts, "host"))),
        Event::Busy { host, activity: text } | Event::Done { host, ending: Some(text) } => {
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

    fn show(&mut self, event: Event) {
        match event {
            Event::Begin { title, hosts } => {
                let bar = ProgressBar::new(hosts as u64).with_prefix(title);
                self.total =
                    Some(self.add(bar, "{prefix:.bold} [{bar:24}] {pos}/{len} hosts  {elapsed:.dim}"));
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
                self.total.iter().for_each(|total| total.inc(1));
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
