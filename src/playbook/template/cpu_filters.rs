//! Filters for lists and masks of CPUs.

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, Value};

use super::filters::items;
use super::value::{defined, invalid, text};
use crate::base::cpu_set::CpuSet;

pub const NAMES: &str = "cpu_list cpu_mask cpu_numbers cpus_except from_cpu_mask";

/// Enough for a list of nodes' lists of cores.
const MAX_DEPTH: usize = 4;

pub fn add(environment: &mut Environment) {
    environment.add_filter("cpu_list", |value: &Value| cpus(value).map(|cpus| cpus.to_string()));
    environment.add_filter("cpu_mask", |value: &Value| cpus(value).map(|cpus| cpus.mask()));
    environment.add_filter("cpu_numbers", |value: &Value| cpus(value).map(|cpus| Vec::from_iter(cpus.0)));
    environment.add_filter("cpus_except", |all: &Value, others: &Value| -> Result<String, Error> {
        Ok(CpuSet(&cpus(all)?.0 - &cpus(others)?.0).to_string())
    });
    environment.add_filter("from_cpu_mask", |mask: &Value| -> Result<String, Error> {
        let cpus = CpuSet::from_mask(&text(mask)?).map(|cpus| cpus.to_string());
        cpus.ok_or_else(|| {
            invalid("expected a mask of CPUs in groups of up to 8 hex digits, like 01,000000f0")
        })
    });
}

fn cpus(value: &Value) -> Result<CpuSet, Error> {
    let mut cpus = CpuSet::default();
    gather(value, 0, &mut cpus).map(|()| cpus)
}

fn gather(value: &Value, depth: usize, cpus: &mut CpuSet) -> Result<(), Error> {
    let unfit = || invalid("expected CPUs below 8192: a number, text like 0-3,8, or a list of those");
    match defined(value)?.kind() {
        // Taken as empty, a fact that could not be read would give the wrong CPUs.
        ValueKind::None => {
            Err(invalid("these CPUs are none: a fact could not be read, or a variable is empty"))
        }
        ValueKind::Seq | ValueKind::Iterable if depth < MAX_DEPTH => {
            items(value)?.iter().try_for_each(|item| gather(item, depth + 1, cpus))
        }
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => Err(unfit()),
        _ => {
            let list = text(value)?;
            if !list.trim().is_empty() {
                cpus.0.extend(CpuSet::from_typed_list(&list).ok_or_else(unfit)?.0);
            }
            Ok(())
        }
    }
}
