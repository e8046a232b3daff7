mod config;
mod escalation;
mod host_keys;
mod logins;
mod network;
mod scripts;
mod server;
mod variables;

use std::time::{Duration, Instant};

use super::*;
use crate::playbook::HostVariable;
use server::{ChildGuard, PASSWORD, Server};

const BOTH: [TransportChoice; 2] = [TransportChoice::Ssh2, TransportChoice::Openssh];
const PATIENCE: Duration = Duration::from_secs(60);

type Connected = Result<Box<dyn Connection>, Error>;

fn soon() -> Instant {
    Instant::now() + PATIENCE
}

fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = soon();
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

fn target(name: &str, options: &Options, variables: &[(&str, &str)]) -> Result<Target, String> {
    let find = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
    let target = Target::new(name, options, &|name| match find(name) {
        Some("!vault") => Err(format!("{name} is a vault value")),
        value => Ok(value.map(|text| HostVariable { text: text.into(), origin: None, is_secret: false })),
    });
    target.map_err(|error| match error {
        TargetError::Variable(message) => message,
        TargetError::Default(error) => error.message,
    })
}

fn flags(defaults: &[(&'static str, &str)]) -> Vec<ConnectionDefault> {
    defaults.iter().map(|(variable, text)| ConnectionDefault::of_flag("the flag", variable, *text)).collect()
}

/// Connects `count` hosts with the same variables at once, as one run does.
fn connect_all(options: &Options, variables: &[(&str, &str)], count: usize) -> Vec<Connected> {
    let dialer = &Dialer::new(options);
    let connect =
        |number| dialer.connect(&target(&format!("h{number}"), options, variables).unwrap(), false, soon());
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..count).map(|number| scope.spawn(move || connect(number))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn connect(options: &Options, variables: &[(&str, &str)]) -> Connected {
    Dialer::new(options).connect(&target("lab", options, variables).unwrap(), false, soon())
}

fn local() -> Box<dyn Connection> {
    connect(&Options { local: true, ..Options::default() }, &[]).unwrap()
}

#[track_caller]
fn output(connection: &mut dyn Connection, script: &str) -> String {
    let finished = connection.run(script.as_bytes(), soon()).unwrap();
    assert_eq!((finished.status, &*finished.stderr), (0, ""), "{script}");
    String::from_utf8(finished.stdout).unwrap().trim_end().into()
}

/// Checks that the connection works, and which transport it is.
#[track_caller]
fn assert_works(connected: Connected, description: &str) {
    let mut connection = connected.unwrap();
    assert_eq!(output(&mut *connection, "echo $((6 * 7))"), "42");
    assert!(connection.describe().contains(description), "{}", connection.describe());
}

#[track_caller]
fn unreachable(connected: Connected) -> String {
    match connected.map(|connection| connection.describe()) {
        Err(Error::Unreachable(message)) => message,
        other => panic!("expected an unreachable host, got {other:?}"),
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in: {text}");
}
