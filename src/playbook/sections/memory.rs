//! `memory`: huge pages.

use super::shape::{List, Text, items, mapping, require};
use super::value::{ValueOrBounds, parse_size};
use super::{Lowering, Section};
use crate::base::diagnostic::Diagnostic;
use crate::mechanism::DesiredValue;

const THP: &str = "/sys/kernel/mm/transparent_hugepage";

mapping! {
    /// Huge pages, transparent and reserved.
    pub struct Memory {
        /// Which programs get transparent huge pages: `always`, `madvise` (those that ask) or `never`.
        thp: Text,
        /// When a page fault waits for a huge page to be made: `always`, `defer`, `defer+madvise`, `madvise`
        /// or `never`.
        thp_defrag: Text,
        /// Pools of reserved huge pages. Only programs that ask for them can use this memory.
        hugepages: List<Pool>,
    }
}

mapping! {
    #[schemars(transform = require(&["size", "count"]))]
    pub struct Pool {
        /// The size of a page: `2MiB`, `1GiB`.
        size: Text,
        /// How many pages. It may be `{at_least: N}`.
        count: ValueOrBounds,
        /// A NUMA node's number, or `each` for so many on every node. Without it, the count is the host's total.
        node: Text,
    }
}

impl Section for Memory {
    fn lower(self, lowering: &mut Lowering) {
        let modes: [(_, _, _, &[&str]); 2] = [
            ("thp", "enabled", self.thp, &["always", "madvise", "never"]),
            (
                "thp_defrag",
                "defrag",
                self.thp_defrag,
                &["always", "defer", "defer+madvise", "madvise", "never"],
            ),
        ];
        for (label, file, mode, choices) in modes {
            if let Some(mode) = mode
                && let Some(value) = lowering.check(one_of(&mode, choices))
            {
                lowering.file(label, &mode.origin, format!("{THP}/{file}"), value);
            }
        }
        for pool in items(self.hugepages) {
            pool.lower(lowering);
        }
    }
}

fn one_of(mode: &Text, choices: &[&str]) -> Result<DesiredValue, Diagnostic> {
    match mode.line()?.to_lowercase() {
        text if choices.contains(&text.as_str()) => Ok(DesiredValue::Exactly(text)),
        text => Err(mode.error(format!("`{text}` is not one of: {}", choices.join(", ")))),
    }
}

impl Pool {
    fn lower(self, lowering: &mut Lowering) -> Option<()> {
        let (size, count) = (self.size?, self.count?);
        let kb = lowering.check(kilobytes(&size))?;
        let (origin, count) = count.lower_count(lowering)?;
        let (directory, place) = match &self.node {
            None => ("/sys/kernel/mm".into(), String::new()),
            Some(node) if node.text.eq_ignore_ascii_case("each") => {
                ("/sys/devices/system/node/node[0-9]*".into(), " on each node".into())
            }
            Some(node) => {
                let error = |_| node.error(format!("`{}` is not a NUMA node's number or `each`", node.text));
                let number: u16 = lowering.check(node.text.parse().map_err(error))?;
                (format!("/sys/devices/system/node/node{number}"), format!(" on node {number}"))
            }
        };
        let name = match kb.trailing_zeros() {
            20.. => format!("{}GiB", kb >> 20),
            10.. => format!("{}MiB", kb >> 10),
            _ => format!("{kb}KiB"),
        };
        let path = format!("{directory}/hugepages/hugepages-{kb}kB/nr_hugepages");
        lowering.file(&format!("{name} pages{place}"), &origin, path, count);
        Some(())
    }
}

fn kilobytes(size: &Text) -> Result<u64, Diagnostic> {
    let bytes = parse_size(&size.line()?.replace(' ', "")).and_then(|bytes| u64::try_from(bytes).ok());
    match bytes {
        Some(bytes) if bytes.is_power_of_two() && bytes >= 16 << 10 => Ok(bytes >> 10),
        _ => Err(size
            .error(format!("`{}` is not a huge page's size", size.text))
            .help("write it like `2MiB` or `1GiB`")),
    }
}
