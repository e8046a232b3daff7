//! Tells a difference in tuning from one that follows from the sizes of two hosts' memory.

/// Whether two values are no further apart than the hosts' memory. Between hosts of different sizes, rounding
/// to a power of two can double that.
pub fn memory_explains([one, other]: [&str; 2], memory: [Option<u64>; 2]) -> bool {
    const SLACK: f64 = 1.05;
    let spread = |a: f64, b: f64| a.max(b).max(1.0) / a.min(b).max(1.0);
    let [Some(a), Some(b)] = memory else { return one == other };
    let sizes = spread(a as f64, b as f64);
    let allowed = if sizes < SLACK { sizes * SLACK } else { sizes * SLACK * 2.0 };
    let is_near = |(a, b): (&str, &str)| match (a.parse(), b.parse()) {
        (Ok(a), Ok(b)) => spread(a, b) <= allowed,
        _ => a == b,
    };
    one.split(' ').count() == other.split(' ').count() && one.split(' ').zip(other.split(' ')).all(is_near)
}
