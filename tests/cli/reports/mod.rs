//! Plans and audits as Markdown and as HTML.

mod browser;
mod markdown;
mod page;
mod text;

use serde_json::{Map, Value, json};

use crate::support::Sandbox;

/// Tries to end every element and span that it may find itself in.
const HOSTILE: &str = "</script></summary><img src=x onerror=alert(1)> <!-- a|b c\\|d `e`` @octocat #12 \
                       [f](https://evil.example) www.evil.example **g** $style$ &amp;";

fn save(sandbox: &Sandbox, file: &str, host: &str, mut files: Map<String, Value>) {
    files.insert("/proc/sys/kernel/arch".into(), "x86_64\n".into());
    files.insert("/proc/sys/kernel/osrelease".into(), "6.12.9\n".into());
    let everything: Vec<_> = (1..9).map(|depth| "/*".repeat(depth)).collect();
    let outputs = json!({"is root": {"text": ""}});
    let state = json!({"read": everything, "names": ["/.dockerenv"], "files": files, "outputs": outputs});
    let snapshot = json!({"format": 1, "host": host, "groups": [], "state": state});
    sandbox.write(&format!("hosts/{file}.json"), snapshot.to_string());
}

/// Hosts `h0000` to `h0999`, no two alike: `net.k3` is wrong where bit 3 of the number is set. The last host
/// lacks `net.k0`, which blocks it.
fn thousand_hosts() -> Sandbox {
    let sandbox = Sandbox::new();
    for number in 0..1000 {
        let keys = (0..10).filter(|bit| (number, *bit) != (999, 0));
        let files =
            keys.map(|bit| (format!("/proc/sys/net/k{bit}"), format!("{}\n", (number >> bit) & 1).into()));
        let mut files: Map<_, _> = files.collect();
        files.insert(
            "/etc/sysctl.d/a.conf".into(),
            (0..10).map(|bit| format!("net.k{bit} = 0\n")).collect::<String>().into(),
        );
        let host = format!("h{number:04}");
        save(&sandbox, &host, &host, files);
    }
    let wanted: Map<_, _> = (0..10).map(|bit| (format!("net.k{bit}"), 0.into())).collect();
    sandbox.write("site.yaml", json!({"name": "site", "tunings": [{"sysctl": wanted}]}).to_string());
    sandbox
}

fn hostile_site() -> Sandbox {
    let sandbox = Sandbox::new();
    let unruly = format!("{HOSTILE}\u{1b}[2J\u{202e}\n\n# heading\n");
    let files = json!({
        "/proc/sys/kernel/core_pattern": unruly.replace('\n', "\r"),
        "/proc/sys/kernel/poweroff_cmd": unruly,
        "/etc/os-release": format!("ID='{HOSTILE}'"),
    });
    save(&sandbox, "one", "<i>@team|`h`", files.as_object().unwrap().clone());
    let tunings = json!([
        {"name": HOSTILE, "why": "javascript:alert(1)", "tradeoff": unruly, "effect": unruly, "advice": unruly,
         "sysctl": {"kernel.core_pattern": "|/bin/`x`"}},
        {"name": "Several lines", "optional": true, "sysctl": {"kernel.poweroff_cmd": "x"}},
        {"name": "Sourced", "why": "https://good.example/a?b=c", "advice": "Read it."},
    ]);
    sandbox.write("site.yaml", json!({"name": "site", "tunings": tunings}).to_string());
    sandbox
}

const PLAN: &[&str] = &["plan", "site.yaml"];
const AUDIT: &[&str] = &["audit", "--catalog", "site.yaml"];

fn render(sandbox: &Sandbox, command: &[&str], format: &str, code: i32) -> String {
    let outcome = sandbox.kerntune(&[command, &["--snapshots", "hosts", "--format", format]].concat());
    outcome.exits(code).stdout.clone()
}

#[test]
fn no_format_passes_on_a_control_character() {
    let sandbox = hostile_site();
    for (command, format) in
        [PLAN, AUDIT].into_iter().flat_map(|it| ["text", "markdown", "html"].map(|format| (it, format)))
    {
        let text = render(&sandbox, command, format, 0);
        assert!(text.contains("octocat") && !text.contains(['\u{1b}', '\u{202e}']), "{text}");
    }
}
