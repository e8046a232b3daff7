//! Fuzzes inventories. The input's first line is both a host pattern and a value for `-e`, and the rest is an
//! inventory in any format.

use std::collections::BTreeSet;

use super::assert_printable;
use crate::base::diagnostic::Diagnostics;
use crate::base::text::decode_text;
use crate::inventory::{Inventory, Secrets, Vars, parse_extra};

pub fn seeds() -> Vec<String> {
    let seeds = [
        "web:&prod:!db\nsolo:2222 a=1 b='x y' # note\n[web]\nw[01:03].x cpus=1,2 m=\"{'a': [0x1, 2.5e3, None]}\"\n\
         [db]\n[2001:db8::1]:22\nd[a:c]\n[prod:children]\nweb\ndb\n[prod:vars]\nansible_group_priority=2\nk = r'\\x41'\n",
        "~w.*,db[0:1],a*\n---\nall:\n  vars: &v {a: off, b: 0010, c: !unsafe '{{ x }}', d: 1:30.5}\n  children:\n    \
         web:\n      hosts:\n        w[1:3:2]: {<<: *v, e: [1, ~]}\n    db:\n      hosts: {d1: , 'd2:22': }\n",
        "web[-1]\n{\"_meta\": {\"hostvars\": {\"w\": {\"a\": 1e3, \"v\": {\"__ansible_vault\": \"x\"}}}},\n\
         \"all\": {\"children\": [\"web\"]}, \"web\": {\"hosts\": [\"w\"], \"vars\": {\"b\": true}}}",
        "a=1 b=\"c d\"\nweb1,web2:2222,\n",
    ];
    seeds.map(String::from).into()
}

fn read(text: &str) -> Option<Inventory> {
    let (mut inventory, mut problems) = (Inventory::default(), Diagnostics::default());
    inventory.begin_source(Some("hosts".as_ref()), Some(".".as_ref()));
    if text.trim_end().ends_with(',') {
        inventory.read_host_list(text, &mut problems);
    } else {
        inventory.read_file("hosts", text, &mut problems);
    }
    inventory.finish();
    assert_printable(&problems.render());
    (!problems.has_errors()).then_some(inventory)
}

pub fn check(data: &[u8]) -> bool {
    let Ok(text) = decode_text("hosts", data) else { return false };
    let (pattern, text) = text.split_once('\n').unwrap_or(("all", &text));
    let extra = parse_extra(pattern).unwrap_or_else(|_| Vars::new());
    let Some(inventory) = read(text) else { return false };
    let Ok(all) = inventory.select("all") else { return false };
    match inventory.select(pattern) {
        Ok(hosts) => assert_eq!(BTreeSet::from_iter(&hosts).len(), hosts.len(), "a host is selected twice"),
        Err(problem) => assert_printable(&problem.render()),
    }
    let some = &all[..all.len().min(20)];
    for name in some {
        assert!(inventory.host(name).is_some(), "{name} is selected and unknown");
    }
    let Ok(listing) = inventory.listing(some, &extra, Secrets::Mask).map(|it| it.to_string()) else {
        return false;
    };
    if let Some(again) = read(&listing) {
        assert!(some.iter().all(|name| again.has_host(name)), "a host is lost in {listing}");
    }
    true
}
