//! The settings of Ansible's that say which files are inventories, and how variables combine.

use regex::Regex;

use super::{AnsibleConfig, ConfigValue};
use crate::base::diagnostic::{Diagnostic, Diagnostics, printable};
use crate::inventory::HashBehaviour;

const IGNORED_NAMES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];
const IGNORED_SUFFIXES: &str = "~, .bak, .cfg, .md, .orig, .pyc, .pyo, .retry, .rpm, .rst, .swp, .txt";
const STATIC_PLUGINS: &str = "host_list, script, auto, yaml, ini, toml";

/// Settings that would change variables, with the only value that kerntune can honour.
const FIXED: &[(&str, &str)] = &[
    (
        "ANSIBLE_PRECEDENCE defaults.precedence",
        "all_inventory, groups_inventory, all_plugins_inventory, all_plugins_play, groups_plugins_inventory, \
         groups_plugins_play",
    ),
    ("ANSIBLE_VARS_ENABLED defaults.vars_plugins_enabled", "host_group_vars"),
    ("ANSIBLE_RUN_VARS_PLUGINS defaults.run_vars_plugins", "demand"),
    ("ANSIBLE_YAML_FILENAME_EXT defaults.yaml_valid_extensions", ".yml, .yaml, .json"),
    ("ANSIBLE_INVENTORY_PLUGIN_EXTS inventory_plugin_yaml.yaml_valid_extensions", ".yml, .yaml, .json"),
];

/// Which files of a directory are inventories, and which of them only Ansible can read.
pub struct SourceRules {
    ignored_suffixes: Vec<String>,
    ignored_patterns: Vec<Regex>,
    enabled_plugins: Vec<String>,
    /// `force_valid_group_names`, if it has Ansible rename groups.
    pub renames_groups: Option<ConfigValue>,
    /// Whether inventory plugins see the variables of `-e`.
    pub plugins_use_extra_vars: bool,
}

impl SourceRules {
    pub fn ignores(&self, name: &str) -> bool {
        IGNORED_NAMES.contains(&name)
            || self.ignored_suffixes.iter().any(|suffix| name.ends_with(suffix))
            || self.ignored_patterns.iter().any(|pattern| pattern.is_match(name))
    }

    pub fn enables(&self, plugin: &str) -> bool {
        self.enabled_plugins.iter().any(|enabled| enabled == plugin)
    }

    /// Whether a plugin is enabled that may claim a file of any kind.
    pub fn has_other_plugins(&self) -> bool {
        self.enabled_plugins.iter().any(|plugin| !STATIC_PLUGINS.split(", ").any(|known| known == plugin))
    }
}

fn short_name(plugin: &str) -> &str {
    plugin.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.")
}

impl AnsibleConfig {
    pub fn source_rules(&self) -> Result<SourceRules, Diagnostic> {
        let list = |names: &str, default: &str| -> Vec<String> {
            let value = self.get(names);
            let items = value.as_ref().map_or(default.split(", ").collect(), |it| Vec::from_iter(it.items()));
            items.into_iter().map(|item| short_name(item).into()).collect()
        };
        let patterns = self.get(
            "ANSIBLE_INVENTORY_IGNORE_REGEX inventory.ignore_patterns defaults.inventory_ignore_patterns",
        );
        let compile = |value: &ConfigValue| -> Result<Vec<_>, _> {
            let refuse =
                |item| value.error(&format!("has `{}`, which kerntune cannot match", printable(item)));
            value.items().map(|item| Regex::new(item).map_err(|_| refuse(item))).collect()
        };
        let renaming = self.get("ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS defaults.force_valid_group_names");
        Ok(SourceRules {
            ignored_suffixes: list(
                "ANSIBLE_INVENTORY_IGNORE inventory.ignore_extensions defaults.inventory_ignore_extensions",
                IGNORED_SUFFIXES,
            ),
            ignored_patterns: patterns.as_ref().map(compile).transpose()?.unwrap_or_default(),
            enabled_plugins: list("ANSIBLE_INVENTORY_ENABLED inventory.enable_plugins", STATIC_PLUGINS),
            renames_groups: renaming.filter(|value| !["never", "ignore"].contains(&value.text.as_str())),
            plugins_use_extra_vars: self
                .is_on("ANSIBLE_INVENTORY_USE_EXTRA_VARS inventory_plugins.use_extra_vars")?,
        })
    }

    pub fn hash_behaviour(&self) -> Result<HashBehaviour, Diagnostic> {
        match self.get("ANSIBLE_HASH_BEHAVIOUR defaults.hash_behaviour") {
            Some(value) if value.text == "merge" => Ok(HashBehaviour::Merge),
            Some(value) if value.text != "replace" => {
                Err(value.error(&format!("is `{}`; expected replace or merge", printable(&value.text))))
            }
            _ => Ok(HashBehaviour::Replace),
        }
    }

    /// An error for each setting under which Ansible would find other variables than kerntune does.
    pub fn unsupported(&self) -> Diagnostics {
        let refuse =
            |(names, only): &(&str, &str)| {
                let (value, mut only_items) = (self.get(names)?, Vec::from_iter(only.split(", ")));
                let mut items = Vec::from_iter(value.items().map(short_name));
                if names.contains("extensions") {
                    items.sort_unstable();
                    only_items.sort_unstable();
                }
                if items == only_items {
                    return None;
                }
                let error = value.error("changes the hosts' variables in a way that kerntune cannot follow");
                Some(error.help(format!(
                    "kerntune supports only `{only}`; the Ansible collection has no such limit"
                )))
            };
        Diagnostics(FIXED.iter().filter_map(refuse).collect())
    }
}
