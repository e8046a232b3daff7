//! Snapshots with a made-up sample: tests/symptoms/quiet.yaml, with some changes.

use std::fmt::Write;
use std::fs;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::checkout;
use crate::support::overlay::example_state;

/// Where every counter starts. In hexadecimal it has letters, so that a wrong base shows.
pub const START: u64 = 0xabc0;

static QUIET: LazyLock<Value> = LazyLock::new(|| read("quiet.yaml"));
static GUEST: LazyLock<Value> = LazyLock::new(|| example_state("web1").unwrap());

pub fn read(name: &str) -> Value {
    serde_yaml::from_str(&fs::read_to_string(checkout(&format!("tests/symptoms/{name}"))).unwrap()).unwrap()
}

pub fn state(changes: &Value) -> Value {
    let mut state = GUEST.clone();
    for (key, usual) in QUIET["settings"].as_object().unwrap() {
        let value = changes.get(key).unwrap_or(usual).to_string().replace('"', "");
        state["files"][format!("/proc/sys/{}", key.replace('.', "/"))] = json!(value + "\n");
    }
    for (edge, uptime) in [("start", "500.25"), ("end", "503.25")] {
        let mut record = |source: &str, text: String| {
            state["outputs"][format!("sample {edge} {source}")] =
                json!({"text": format!("{uptime}\n{text}")});
        };
        record("files", files(changes, edge == "end"));
        for list in QUIET["lists"].as_str().unwrap().split(' ') {
            let rows = changes[list].as_array().into_iter().flatten();
            record(list, rows.map(|row| row_at(row.as_str().unwrap(), edge == "end")).collect());
        }
    }
    state
}

/// Replaces some text of what a source printed at one edge: `end files`.
#[track_caller]
pub fn edit(state: &mut Value, output: &str, from: &str, to: &str) {
    let text = &mut state["outputs"][format!("sample {output}")]["text"];
    assert!(text.as_str().unwrap().contains(from), "{text}");
    *text = json!(text.as_str().unwrap().replacen(from, to, 1));
}

/// At the start, a row's numbers are all 0, apart from its count of CPUs.
fn row_at(row: &str, is_end: bool) -> String {
    let zeroed = |word: &str| match word.split_once('=') {
        Some((key, value)) if !is_end && !["name", "cpus"].contains(&key) && value.parse::<u64>().is_ok() => {
            format!("{key}=0")
        }
        _ => word.into(),
    };
    format!("0 {}\n", Vec::from_iter(row.split(' ').map(zeroed)).join(" "))
}

fn files(changes: &Value, is_end: bool) -> String {
    let names = |table: &str| QUIET["counters"][table].as_str().unwrap();
    let rise = |key: &str| if is_end { changes[key].as_u64().unwrap_or(0) } else { 0 };
    let value = |table: &str, name: &str| {
        let key = format!("{table}.{name}");
        match QUIET["levels"].get(&key) {
            Some(usual) => changes.get(&key).unwrap_or(usual).as_u64().unwrap(),
            None if key == "cpu0.idle" && is_end => {
                START + 300 - rise("cpu0.user") - rise("cpu0.softirq") - rise("cpu0.steal")
            }
            None => START + rise(&key),
        }
    };
    let row = |table: &str, spell: fn(u64) -> String| {
        Vec::from_iter(names(table).split(' ').map(|name| spell(value(table, name)))).join(" ")
    };
    let (decimal, hex) = (|number: u64| number.to_string(), |number: u64| format!("{number:08x}"));
    let mut text = String::new();
    let mut line = |path: &str, line: String| writeln!(text, "/proc/{path}:{line}").unwrap();
    line("sys/kernel/random/boot_id", "first-boot".into());
    line("stat", format!("cpu0 {}", row("cpu0", decimal)));
    line("stat", format!("cpu1 0 0 0 {} 0 0 0 0", if is_end { 300 } else { 0 }));
    for (path, table) in [("snmp", "Ip"), ("snmp", "Tcp"), ("snmp", "Udp"), ("netstat", "TcpExt")] {
        line(&format!("net/{path}"), format!("{table}: {}", names(table)));
        line(&format!("net/{path}"), format!("{table}: {}", row(table, decimal)));
    }
    names("vm").split(' ').for_each(|name| line("vmstat", format!("{name} {}", value("vm", name))));
    names("memory")
        .split(' ')
        .for_each(|name| line("meminfo", format!("{name}: {} kB", value("memory", name))));
    line("net/softnet_stat", format!("{} 00000000 00000000 00000000", row("softnet", hex)));
    line("net/softnet_stat", format!("{}00000001", "00000000 ".repeat(12)));
    for (path, table) in [("net/stat/nf_conntrack", "conntrack"), ("net/stat/arp_cache", "arp")] {
        line(path, names(table).into());
        line(path, row(table, hex));
        line(
            path,
            format!("{}{}", hex(value(table, "entries")), " 0".repeat(names(table).split(' ').count() - 1)),
        );
    }
    line("net/sockstat", "TCP: inuse 200 orphan 0 tw 5000 alloc 200 mem 50".into());
    line("net/sockstat", "FRAG: inuse 0 memory 0".into());
    line("net/dev", format!("  eth0: 0 {} 0 0 0 0 0 0 0 0 0", START + rise("packets")));
    text + "grep: /proc/net/stat/ndisc_cache: No such file or directory\n"
}
