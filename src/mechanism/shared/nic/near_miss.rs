//! What a selector that matches nothing may have been meant to say.

use super::driver::Driver;
use crate::base::diagnostic::closest;
use crate::base::glob;
use crate::mechanism::{HostState, Setting};

/// The shortest start that two drivers' names must share to be taken for one family: `mlx5` and `mlx5_core`.
const FAMILY: usize = 4;

/// A sentence that suggests a driver or a name which the host has.
pub fn suggestion(setting: &Setting, host: &HostState) -> Option<String> {
    let selector = super::selector_of(setting)?;
    let nics = || host.nics().iter().filter(|nic| nic.name != "lo");
    let names: Vec<_> = nics().map(|nic| nic.name.as_str()).collect();
    let drivers: Vec<_> = nics().flat_map(|nic| Driver::of(nic, host.snapshot).names()).collect();
    let suggest =
        |noun: &str, patterns: &[String], known: &[&str], like: fn(&str, &[&str]) -> Option<String>| {
            let is_found = |pattern: &String| known.iter().any(|it| glob::matches(pattern, it));
            let mut missing = patterns.iter().filter(|_| !patterns.iter().any(is_found));
            missing.find_map(|pattern| {
                Some(format!("No NIC has the {noun} {pattern}; did you mean {}?", like(pattern, known)?))
            })
        };
    suggest("driver", &selector.driver, &drivers, similar_driver)
        .or_else(|| suggest("name", &selector.name, &names, similar_pattern))
}

fn similar_driver(pattern: &str, drivers: &[&str]) -> Option<String> {
    let stem = pattern.trim_matches('*').to_lowercase();
    let is_of_family = |driver: &&str| {
        driver.starts_with(&stem) || stem.get(..FAMILY).is_some_and(|family| driver.starts_with(family))
    };
    closest(&stem, drivers.iter().copied())
        .or_else(|| drivers.iter().copied().find(is_of_family))
        .map(Into::into)
}

/// `enp*` for `ens*`, on a host with enp0s3.
fn similar_pattern(pattern: &str, names: &[&str]) -> Option<String> {
    let stem = pattern.split(['*', '?', '[']).next().filter(|stem| stem.len() > 2)?;
    let start = closest(stem, names.iter().filter_map(|name| name.get(..stem.len())))?;
    Some(format!("{start}*"))
}
