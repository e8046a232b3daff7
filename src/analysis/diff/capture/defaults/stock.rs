//! The values that stock kernels have when nothing tunes them. `generate.rs` writes the table.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::mechanism::kconfig::Kernel;
use crate::mechanism::shared::observation::Area;

/// The kernels that were read, in the order of the table's columns.
pub const SERIES: [(u32, u32); 5] = [(5, 10), (6, 1), (6, 12), (6, 18), (7, 3)];
/// In the column of a kernel that does not have the setting.
pub const LACKS_IT: &str = "~";

/// By area, device and name: one value for all series that have the setting, or a value for each series.
static TABLE: LazyLock<HashMap<[&str; 3], Vec<&str>>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let mut cells = line.split('|');
        Some(([cells.next()?, cells.next()?, cells.next()?], cells.collect()))
    };
    include_str!("stock.txt").lines().filter(|line| !line.starts_with('#')).filter_map(row).collect()
});

/// The stock kernels that bear on one kernel: its own series, or else the ones before and after it.
pub struct StockValues {
    /// The first and the last of them, as indices of `SERIES`.
    span: Option<(usize, usize)>,
}

impl StockValues {
    pub fn around(kernel: Kernel) -> Self {
        let before = SERIES.iter().rposition(|&series| kernel.is_at_least(series));
        let after = SERIES.iter().position(|&(major, minor)| kernel.is_before((major, minor + 1)));
        // A vendor may have backported any later change.
        let after = after.map(|after| if kernel.has_backports() { SERIES.len() - 1 } else { after });
        Self { span: before.zip(after) }
    }

    pub fn has_any(&self) -> bool {
        self.span.is_some()
    }

    /// The value, if those of the kernels that have the setting agree on it.
    pub fn value(&self, area: Area, device: &str, name: &str) -> Option<&'static str> {
        let (first, last) = self.span?;
        let area = area.word();
        let values = HashMap::<[&str; 3], _>::get(&TABLE, &[&area, device, name])?;
        let columns = if values.len() == 1 { values } else { values.get(first..=last)? };
        let mut known = columns.iter().copied().filter(|value| *value != LACKS_IT);
        known.next().filter(|value| known.all(|other| other == *value))
    }
}
