//! The hosts of tests/catalog, whose README describes the files.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::checkout;
use crate::support::overlay::{example_state, overlaid};

/// A lab guest as it boots without `iommu.strict=1`.
pub fn stock(arch: &str) -> Value {
    let host = match arch {
        "x86_64" => "web1",
        "s390x" => "z1",
        "ppc64le" => "nested1",
        other => panic!("there is no {other} guest"),
    };
    let text = example_state(host).unwrap().to_string();
    serde_json::from_str(&text.replace(" iommu.strict=1", "").replace(r#""DMA\n""#, r#""DMA-FQ\n""#)).unwrap()
}

fn read(name: &str) -> Value {
    let text = fs::read_to_string(checkout(&format!("tests/catalog/{name}.json")));
    serde_json::from_str(&text.unwrap_or_else(|_| panic!("tests/catalog has no {name}.json"))).unwrap()
}

/// The entries that have a case.
pub fn cases() -> Vec<String> {
    let files = fs::read_dir(checkout("tests/catalog")).unwrap().flatten();
    let mut names = Vec::from_iter(
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned())),
    );
    names.sort();
    names
}

/// A lab guest with some of tests/catalog/hosts laid over it.
pub fn layered<'l>(arch: &str, layers: impl IntoIterator<Item = &'l str>) -> Value {
    layers.into_iter().fold(stock(arch), |state, layer| overlaid(&state, &read(&format!("hosts/{layer}"))))
}

/// `state` with the fault that `entry` looks for.
pub fn with_fault(state: &Value, entry: &str) -> Value {
    overlaid(state, &read(entry)["flagged"])
}

pub fn flagged(entry: &str) -> Value {
    let case = read(entry);
    let layers = case["layers"].as_array().into_iter().flatten().map(|layer| layer.as_str().unwrap());
    with_fault(&layered(case["base"].as_str().unwrap(), layers), entry)
}

/// The entries that must flag the case of `entry`: itself, and those that no host with its fault can escape.
pub fn expected(entry: &str) -> BTreeSet<String> {
    let also: Option<Vec<String>> = serde_json::from_value(read(entry)["also"].take()).unwrap();
    also.into_iter().flatten().chain([entry.into()]).collect()
}

pub fn near_miss(entry: &str, flagged: &Value) -> Value {
    overlaid(flagged, &read(entry)["near_miss"])
}
