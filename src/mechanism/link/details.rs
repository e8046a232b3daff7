//! The numbers of a link that are not in sysfs, and that `ip -d link` shows.

use std::collections::BTreeMap;

use super::LINK_PROBE;
use crate::base::refusal::ReasonCode;
use crate::mechanism::HostState;
use crate::script::probe::{Query, Reading, not_in_snapshot};
use crate::script::shell::Library;

/// `kt_read_link_detail`
pub static READ_DETAIL: Library = Library { source: include_str!("detail.sh"), needs: &[] };

/// Each interface's keys and values, with spaces between them.
struct Details(BTreeMap<String, String>);

pub fn query() -> Query {
    Query::Call(LINK_PROBE.call_bare("kt_probe_link_details"))
}

/// `Unsupported` if the kernel or its ip is too old to have the key.
pub fn number(nic: &str, key: &str, host: &HostState) -> Reading<u32> {
    let output = match host.snapshot.output("link details") {
        _ if host.nic(nic).is_none() => return Reading::Unset,
        None => return Reading::Unreadable(not_in_snapshot("`ip -d link`")),
        Some(output) if output.status != 0 => {
            return Reading::Unreadable(ReasonCode::Unreadable.because("it takes ip from iproute2"));
        }
        Some(output) => output,
    };
    let details = host.parsed(|| {
        let lines = output.text.lines().filter_map(|line| line.split_once(' '));
        Details(lines.map(|(nic, words)| (nic.into(), words.into())).collect())
    });
    let value = details.0.get(nic).and_then(|words| words.split(' ').skip_while(|word| *word != key).nth(1));
    value.and_then(|value| value.parse().ok()).map_or(Reading::Unsupported, Reading::Value)
}
