//! A kernel's build options.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr, Value, serializing_for_value};
use serde::{Serialize, Serializer};

use super::FACTS;
use crate::base::sharing::RecentResults;
use crate::script::probe::{Query, Snapshot};

type KernelConfig = BTreeMap<String, String>;

pub fn query() -> Query {
    Query::Call(FACTS.call_bare("kt_facts_kconfig"))
}

/// Asks for the config of a kernel that is installed and does not run.
pub fn installed_query(release: &str) -> Query {
    Query::Call(FACTS.call("kt_facts_kconfig_of", [release]))
}

/// Whether this is the key of what `query` or `installed_query` records.
pub fn is_output(key: &str) -> bool {
    key.split(' ').next() == Some("kconfig")
}

/// A fleet has far fewer kernels than hosts, and a config has thousands of options.
fn parse_once(text: &str) -> Arc<KernelConfig> {
    static PARSED: RecentResults<String, Arc<KernelConfig>> = RecentResults::new();
    PARSED.get(|known| known == text, || (text.into(), parse(text).into()))
}

pub fn read_installed(snapshot: &Snapshot, release: &str) -> Option<Arc<KernelConfig>> {
    Some(parse_once(snapshot.success(&format!("kconfig {release}"))?)).filter(|config| !config.is_empty())
}

pub fn read(snapshot: &Snapshot, release: Option<&str>) -> Result<Arc<KernelConfig>, String> {
    let release = release.unwrap_or("RELEASE");
    match snapshot.output("kconfig") {
        Some(output) if output.status == 0 => Some(parse_once(&output.text))
            .filter(|config| !config.is_empty())
            .ok_or_else(|| "the kernel's config holds no options".into()),
        Some(output) => {
            let why = output.text.trim().lines().next_back().unwrap_or("it holds no options");
            Err(format!("cannot read the kernel's config: {why}"))
        }
        None if snapshot.answers(&query()) => Err(format!(
            "the kernel's config is not in /proc/config.gz, /boot/config-{release} or /lib/modules/{release}/config"
        )),
        None => Err("the kernel's config is not in the snapshot".into()),
    }
}

/// The options of a .config, without `CONFIG_` and quotes, and with `n` for "is not set".
pub fn parse(text: &str) -> KernelConfig {
    let option = |line: &str| match line.strip_prefix("CONFIG_") {
        Some(rest) => rest.split_once('=').map(|(name, value)| (name.into(), unquote(value))),
        None => Some((line.strip_prefix("# CONFIG_")?.strip_suffix(" is not set")?.into(), "n".into())),
    };
    text.trim_start_matches('\u{feff}').lines().filter_map(|line| option(line.trim())).collect()
}

fn unquote(value: &str) -> String {
    let Some(inner) = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return value.into();
    };
    let mut chars = inner.chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) })).collect()
}

/// Serialises the kernel's config: as a plain map in JSON, and as a [`TemplateConfig`] for a template.
pub fn serialize<S: Serializer>(
    config: &Option<Arc<KernelConfig>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match config {
        Some(config) if serializing_for_value() => {
            Value::from_object(TemplateConfig(config.clone())).serialize(serializer)
        }
        _ => config.serialize(serializer),
    }
}

/// The kernel's config as a template sees it. Names work with or without `CONFIG_`, and an option that the
/// config leaves out is `n`. It is an iterable and not a map, so that `in` means "is set"; on a map it would
/// be true of every name.
#[derive(Debug)]
struct TemplateConfig(Arc<KernelConfig>);

impl Object for TemplateConfig {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        let value = self.0.get(name.strip_prefix("CONFIG_").unwrap_or(name));
        Some(super::text_or_number(value.map_or("n", String::as_str)))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let set = self.0.iter().filter(|(_, value)| *value != "n");
        let names = set.flat_map(|(name, _)| [name.clone(), format!("CONFIG_{name}")]);
        Enumerator::Values(names.map(Value::from).collect())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }
}
