use regex::Regex;

use super::{AUDIT, PLAN, hostile_site, render, thousand_hosts};
use crate::support::run;

#[test]
fn a_thousand_unlike_hosts_fit_one_comment() {
    let sandbox = thousand_hosts();
    let (plan, audit) = (render(&sandbox, PLAN, "markdown", 4), render(&sandbox, AUDIT, "markdown", 0));
    for text in [&plan, &audit] {
        assert!(text.len() <= 60_000, "{} bytes", text.len());
        assert_eq!(text.matches("<details").count(), text.matches("</details>").count());
    }
    for expected in [
        "**1000 hosts: 1 in sync, 998 to change, 1 blocked**",
        "| `sysctl net.k1` | `1` | `0` | live, drifted | 499 |",
        "Left out to fit a comment:",
        "<code>h0999</code> 1 host, x86_64, blocked",
    ] {
        assert!(plan.contains(expected), "no {expected} in {plan}");
    }
    assert!(audit.contains("999 hosts, <code>h[0001:0999]</code>") && audit.contains(" more.\n"), "{audit}");
}

#[test]
#[ignore = "needs cmark-gfm: tests/run"]
fn hostile_text_stays_text_in_githubs_renderer() {
    let sandbox = hostile_site();
    for (command, cells) in [(PLAN, 12), (AUDIT, 6)] {
        sandbox.write("report.md", render(&sandbox, command, "markdown", 0));
        let options = "--unsafe -e table -e autolink -e strikethrough report.md";
        let html = run(sandbox.command("cmark-gfm").args(options.split(' '))).succeeds().stdout.clone();
        assert_eq!(html.matches("<td>").count(), cells, "{html}");
        assert!(html.contains("&lt;!-- a|b c\\|d `e`` @octocat #12 [f](https://evil.example)"), "{html}");

        let link = "<a href=\"https://good.example/a?b=c\">https://good.example/a?b=c</a>";
        assert!(html.contains(link), "{html}");
        let ours = "<code>[^<]*</code>|</?(h3|p|strong|b|br|ul|li|table|thead|tbody|tr|th|td|summary|details( open)?)>";
        let rest = Regex::new(ours).unwrap().replace_all(&html.replace(link, ""), "").into_owned();
        assert!(!rest.contains(['<', '@', '#', '$', '|']) && !rest.contains("evil"), "{rest}");
    }
}
