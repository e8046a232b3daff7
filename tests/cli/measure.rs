//! The `measure` key, as far as it is checked without a host.

use crate::support::{Sandbox, checkout};

#[test]
fn the_examples_are_valid() {
    for example in std::fs::read_dir(checkout("examples/measure")).unwrap() {
        let path = example.unwrap().path();
        Sandbox::new().kerntune(&["validate", path.to_str().unwrap()]).succeeds().never_says("warning");
    }
}

#[test]
fn a_wrong_key_is_named_with_its_line() {
    for (measure, error) in [
        ("{command: x}", "`parse` is missing"),
        ("{parse: uperf}", "`command` is missing"),
        ("{command: '', parse: uperf}", "cannot be empty"),
        ("{command: '{{ x', parse: uperf}", "invalid template: unexpected end of input"),
        ("{command: x, parse: iperf}", "expected uperf, pgbench, iperf3"),
        ("{command: x, parse: {regex: '[0-9]+'}}", "needs one group"),
        ("{command: x, parse: {regex: '(a'}}", "unclosed group"),
        ("{command: x, parse: uperf, better: more}", "expected higher or lower"),
        ("{command: x, parse: uperf, rounds: 1}", "from 2 to 100"),
        ("{command: x, parse: uperf, rounds: '{{ 1000 }}'}", "from 2 to 100"),
        ("{command: x, parse: uperf, timeout: 0s}", "between 1s and 24h"),
    ] {
        let sandbox = Sandbox::with(&[("a.yaml", &format!("name: a\nmeasure: {measure}\n"))]);
        sandbox.kerntune(&["validate", "a.yaml"]).exits(1).stderr_has(error).stderr_has("a.yaml:2");
    }
}

#[test]
fn measuring_takes_a_benchmark_and_real_hosts() {
    let sandbox = Sandbox::with(&[("a.yaml", "name: a\n"), ("empty.ini", "[none]\n")]);
    sandbox.kerntune(&["measure", "a.yaml", "-i", "empty.ini"]).exits(1).stderr_has("has no `measure` key");
    sandbox.kerntune(&["measure", "a.yaml", "--snapshots", "."]).exits(1).stderr_has("needs real hosts");
}
