//! What is read from a host for its qdiscs.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::at_boot;
use crate::base::refusal::{ReasonCode, Refusal};
use crate::facts::{self, FactsUsed};
use crate::mechanism::kernel_file::loadable_query;
use crate::mechanism::link::{LinkAttribute, details};
use crate::mechanism::shared::nic::NicSelector;
use crate::script::probe::{PROBE, Query, Snapshot, not_in_snapshot};
use crate::script::shell::Library;

/// `kt_has_filters`
pub static FILTERS: Library = Library { source: include_str!("filters.sh"), needs: &[] };
static QDISC_PROBE: Library = Library { source: include_str!("probe.sh"), needs: &[&PROBE, &FILTERS] };

/// The queues that are in use.
pub fn queues_pattern(nic: &str) -> String {
    format!("/sys/class/net/{nic}/queues/tx-*")
}

/// What reading the qdiscs of the selector's NICs takes.
pub fn live_queries(selector: &NicSelector) -> Vec<Query> {
    let mut queries = selector.queries();
    queries.extend([
        Query::Call(QDISC_PROBE.call_bare("kt_probe_qdisc_trees")),
        details::query(),
        Query::List(queues_pattern("*")),
        Query::Read(LinkAttribute::Mtu.path("*")),
        Query::Read(LinkAttribute::Txqueuelen.path("*")),
        loadable_query(),
    ]);
    queries
}

pub fn queries(selector: &NicSelector, snapshot: &Snapshot) -> Vec<Query> {
    // With no list of modules, only the kernel's config tells which qdiscs it has.
    let lacks_list = snapshot.output("algorithms in modules").is_some_and(|list| list.status != 0);
    let config = if lacks_list { facts::queries(&FactsUsed::named(&["kconfig"])) } else { vec![] };
    [live_queries(selector), at_boot::queries(selector), config].concat()
}

pub fn snapshot_queries() -> Vec<Query> {
    queries(&NicSelector::default(), &Snapshot::default())
}

/// One qdisc, as tc lists it.
#[derive(Debug, Deserialize)]
pub struct Attached {
    pub kind: String,
    pub handle: String,
    dev: String,
    /// `None` at the root.
    pub parent: Option<String>,
    /// `None` if tc printed no JSON for them.
    #[serde(skip)]
    pub options: Option<Map<String, Json>>,
}

/// The egress qdiscs of each interface that has any.
pub struct Trees(pub Result<BTreeMap<String, Vec<Attached>>, Refusal>);

impl Trees {
    pub fn read(snapshot: &Snapshot) -> Self {
        let unreadable = |why: String| Err(ReasonCode::Unreadable.because(why));
        Self(match snapshot.output("qdisc trees") {
            None => Err(not_in_snapshot("`tc qdisc show`")),
            Some(output) if output.status == 127 => unreadable("tc is not installed".into()),
            Some(output) => parse(&output.text).filter(|_| output.status == 0).map_or_else(
                || {
                    let said = output.text.lines().next().unwrap_or_default();
                    unreadable(format!(
                        "it takes a tc with JSON output, and `tc -json qdisc show` said: {said}"
                    ))
                },
                Ok,
            ),
        })
    }
}

/// Each qdisc is parsed alone, because an older tc prints the options of some kinds as plain text within its JSON.
fn parse(text: &str) -> Option<BTreeMap<String, Vec<Attached>>> {
    const START: &str = r#"{"kind":"#;
    let mut trees = BTreeMap::<_, Vec<_>>::new();
    for entry in text.trim().strip_prefix('[')?.split(START).skip(1) {
        let (head, options) = entry.split_once(r#","options":"#)?;
        let attached: Attached = serde_json::from_str(&format!("{START}{head}}}")).ok()?;
        let options = serde_json::Deserializer::from_str(options).into_iter().next().and_then(Result::ok);
        if !["ingress", "clsact"].contains(&attached.kind.as_str()) {
            trees.entry(attached.dev.clone()).or_default().push(Attached { options, ..attached });
        }
    }
    Some(trees)
}
