//! Follows the tutorial, the safety page's example and the README's line for a real inventory, on two hosts.

use std::fs;

use crate::lab::Fleet;
use crate::support::checkout;
use crate::support::transcript::{blocks, follow, replay};

#[test]
#[ignore = "needs root: tests/run"]
fn the_tutorial_works_as_it_is_written() {
    let fleet = Fleet::up(2);
    let inventory = fs::read_to_string(fleet.path("inventory.ini")).unwrap();
    let inventory =
        inventory.replace("[fleet", "[web").replace("\nh1 ", "\nweb1 ").replace("\nh2 ", "\nweb2 ");
    let page = fs::read_to_string(checkout("docs/guides/tutorial.md")).unwrap();
    for (language, text) in blocks(&page) {
        match language {
            "ini" => drop(fleet.files.write("inventory.ini", &inventory)),
            "yaml" => drop(fleet.files.write(text.lines().next().unwrap().trim_start_matches("# "), text)),
            _ => {
                if text.contains("drifted") {
                    fleet.sh(2, "sysctl net.core.somaxconn=128");
                }
                replay(text, || fleet.controller("sh"));
            }
        }
    }
    assert_eq!(
        fleet.hosts().map(|host| host.sysctl("net.core.somaxconn")).collect::<Vec<_>>(),
        ["4096", "4096"]
    );

    let readme = fs::read_to_string(checkout("README.md")).unwrap();
    let command = readme.lines().find(|line| line.contains("-i inventory.ini")).unwrap();
    fleet.files.write("examples/local.yaml", fs::read(checkout("examples/local.yaml")).unwrap());
    replay(&format!("$ {}\n2 hosts: 2 to change; 2 settings skipped on 2 hosts", command.trim()), || {
        fleet.controller("sh")
    });
}

#[test]
#[ignore = "needs root: tests/run"]
fn the_safety_pages_example_is_undone_as_it_shows() {
    let fleet = Fleet::up(2);
    let values = || fleet.hosts().map(|host| host.sysctl("net.core.somaxconn")).collect::<Vec<_>>();
    let before = values();
    let page = fs::read_to_string(checkout("docs/concepts/safety.md")).unwrap();
    fleet.files.write("inventory.ini", fs::read(fleet.path("inventory.ini")).unwrap());
    follow(&page, &fleet.files, || fleet.controller("sh"));
    assert_eq!(fleet.sh(1, "cat /var/lib/kerntune/history/sequence").trim(), "1");
    assert_eq!(values(), before);
}
