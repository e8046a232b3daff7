//! The names that Ansible's facts have, and what kerntune calls the same things.

use super::TemplateError;
use crate::facts;
use crate::inventory::is_connection_variable;

/// Ansible's facts, less `ansible_`, that kerntune has under another name.
const EQUIVALENTS: &[(&str, &str)] = &[
    ("architecture machine", "facts.arch"),
    ("processor_vcpus processor_nproc", "facts.cpus"),
    ("memtotal_mb memory_mb", "facts.memory_bytes // 1048576"),
    ("distribution os_family", "facts.distro"),
    ("distribution_version distribution_major_version", "facts.distro_version"),
    ("virtualization_type virtualization_role", "facts.virt"),
    ("interfaces default_ipv4 default_ipv6", "facts.nics"),
    ("processor", "facts.cpu_vendor"),
    ("hostname fqdn nodename", "inventory_hostname"),
];

/// The error for reading `name` while it is undefined, if Ansible may have a value for it.
pub fn refusal(name: &str) -> Option<TemplateError> {
    if ["play_hosts", "role_name", "role_path", "vars"].contains(&name) {
        return Some(TemplateError::ansible_fact(name));
    }
    let fact = name.strip_prefix("ansible_").filter(|_| !is_connection_variable(name))?;
    let equivalent = EQUIVALENTS.iter().find(|(names, _)| names.split(' ').any(|known| known == fact));
    let same_name = facts::NAMES.contains(&fact).then(|| format!("facts.{fact}"));
    Some(TemplateError::ansible_fact(name).help(match equivalent.map(|(_, ours)| (*ours).into()).or(same_name) {
        Some(ours) => format!("did you mean `{ours}`?"),
        None => "`kerntune facts` shows what `facts` has; a variable of your own needs a value or another name".into(),
    }))
}
