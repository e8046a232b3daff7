use serde_json::json;

use super::browser::Browser;
use super::{AUDIT, HOSTILE, PLAN, hostile_site, render, thousand_hosts};

#[test]
#[ignore = "needs chromium: tests/run"]
fn a_thousand_hosts_can_be_filtered_and_opened_by_keyboard() {
    let page = render(&thousand_hosts(), PLAN, "html", 4);
    let mut browser = Browser::start();
    browser.open(&page, "");
    assert_eq!(browser.text("#count"), "1,000 hosts in 1,000 rows, page 1 of 20; 10 of 10 settings");
    assert!(browser.text("tbody tr").starts_with("!h0999! - → 0~ 1 → 0~ 1 → 0✓ 0"));

    browser.press("/ h 0 0 0");
    assert_eq!(browser.text("#count"), "10 hosts in 10 rows; 4 of 10 settings");
    browser.press("Tab k 3");
    assert_eq!(browser.text("#count"), "10 hosts in 3 rows; 1 of 10 settings");
    browser.press("Tab Tab Tab ArrowDown ArrowDown ArrowRight Enter");
    let detail = browser.text("#detail");
    assert!(
        detail.contains("2 hosts: to changeLive1Next boot0Wanted0") && detail.ends_with("h0008h0009"),
        "{detail}"
    );
    assert_eq!(browser.eval("location.hash"), "#hosts=h000&columns=k3&row=h0008&column=3");
    browser.press("Escape");
    assert_eq!(browser.text("#detail h2"), "By setting");

    browser.open(&page, "status=blocked&host=h0999");
    assert_eq!(browser.text("#count"), "1 host in 1 row; 8 of 10 settings");
    assert!(browser.text("#detail article").contains("this kernel has no such key"));

    let backgrounds = ["light", "dark"].map(|scheme| {
        let features = json!([{"name": "prefers-color-scheme", "value": scheme}]);
        browser.call("Emulation.setEmulatedMedia", json!({"features": features}));
        browser.eval("getComputedStyle(document.body).backgroundColor")
    });
    assert_eq!(backgrounds, ["rgb(255, 255, 255)", "rgb(18, 21, 26)"]);
    assert!(browser.complaints.is_empty(), "{:?}", browser.complaints);
}

#[test]
#[ignore = "needs chromium and git: tests/run"]
fn disruptive_changes_come_first_in_colours_of_their_own_under_the_date_and_commit() {
    let sandbox = super::text::unlike_hosts(50);
    let commit = "git init -q; git add site.yaml; git -c user.name=T -c user.email=t@example.com commit -qm T; git rev-parse HEAD";
    let commit =
        crate::support::run(sandbox.command("sh").args(["-ec", commit])).succeeds().stdout[..12].to_owned();
    let mut browser = Browser::start();
    let screen = json!({"width": 1400, "height": 900, "deviceScaleFactor": 1, "mobile": false});
    browser.call("Emulation.setDeviceMetricsOverride", screen);
    browser.open(&render(&sandbox, PLAN, "html", 0), "");

    let header = browser.text("header p");
    assert!(header.contains(&format!(" UTC, at commit {commit}.")) && header.contains("Made 20"), "{header}");
    assert!(browser.text("thead tr").starts_with("Hostscmdline auditethtool rings.rx"));
    let colours = browser.eval(
        "[[1, 1], [2, 2], [3, 3]].map(([row, column]) => map.rows[row].cells[column])
            .filter(cell => cell.className && cell.getBoundingClientRect().right < scroller.clientWidth)
            .map(cell => getComputedStyle(cell).backgroundColor)",
    );
    let colours =
        std::collections::BTreeSet::from_iter(colours.as_array().unwrap().iter().map(ToString::to_string));
    assert_eq!(colours.len(), 3, "{colours:?}");
}

#[test]
#[ignore = "needs chromium: tests/run"]
fn hostile_text_stays_text_in_a_browser() {
    let sandbox = hostile_site();
    let mut browser = Browser::start();
    for command in [PLAN, AUDIT] {
        browser.open(&render(&sandbox, command, "html", 0), "");
        browser.eval("document.querySelector('tbody th').click()");
        assert!(browser.text("#detail h2").contains("<i>@team|`h`"));
        let detail = browser.text("#detail");
        assert!(detail.contains(HOSTILE) && detail.contains("javascript:alert(1)"), "{detail}");
        assert_eq!(browser.eval("document.querySelectorAll('img, i, script').length"), 2);
        assert_eq!(
            browser.eval("[...document.links].map(link => link.href)"),
            json!(["https://good.example/a?b=c"])
        );
        assert!(browser.complaints.is_empty(), "{:?}", browser.complaints);
    }
    // The policy holds even if markup did get in.
    let inject =
        "document.body.append(Object.assign(document.createElement('script'), {text: 'ran = true'}))";
    assert_eq!(browser.eval(&format!("{inject}; typeof ran")), "undefined");
}
