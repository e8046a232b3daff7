//! The settings of Ansible's that say how to reach a host.

use super::{AnsibleConfig, ConfigValue};
use crate::base::diagnostic::Diagnostic;

/// Each connection variable, and the settings that give it a default. Of two that mean the same, the first wins.
const SETTINGS: &[(&str, &str)] = &[
    ("ansible_connection", "ANSIBLE_TRANSPORT defaults.transport"),
    ("ansible_paramiko_user", "ANSIBLE_PARAMIKO_REMOTE_USER paramiko_connection.remote_user"),
    ("ansible_paramiko_port", "ANSIBLE_REMOTE_PARAMIKO_PORT paramiko_connection.remote_port"),
    (
        "ansible_paramiko_private_key_file",
        "ANSIBLE_PARAMIKO_PRIVATE_KEY_FILE paramiko_connection.private_key_file",
    ),
    ("ansible_paramiko_proxy_command", "ANSIBLE_PARAMIKO_PROXY_COMMAND paramiko_connection.proxy_command"),
    ("ansible_user", "ANSIBLE_REMOTE_USER defaults.remote_user"),
    ("ansible_port", "ANSIBLE_REMOTE_PORT defaults.remote_port"),
    ("ansible_private_key_file", "ANSIBLE_PRIVATE_KEY_FILE defaults.private_key_file"),
    ("ansible_private_key", "ANSIBLE_PRIVATE_KEY"),
    ("ansible_ssh_pkcs11_provider", "ANSIBLE_PKCS11_PROVIDER ssh_connection.pkcs11_provider"),
    ("ansible_timeout", "ANSIBLE_SSH_TIMEOUT ANSIBLE_TIMEOUT ssh_connection.timeout defaults.timeout"),
    (
        "ansible_host_key_checking",
        "ANSIBLE_SSH_HOST_KEY_CHECKING ANSIBLE_HOST_KEY_CHECKING ssh_connection.host_key_checking \
         defaults.host_key_checking",
    ),
    ("ansible_ssh_args", "ANSIBLE_SSH_ARGS ssh_connection.ssh_args"),
    ("ansible_ssh_common_args", "ANSIBLE_SSH_COMMON_ARGS ssh_connection.ssh_common_args"),
    ("ansible_ssh_extra_args", "ANSIBLE_SSH_EXTRA_ARGS ssh_connection.ssh_extra_args"),
    ("ansible_ssh_executable", "ANSIBLE_SSH_EXECUTABLE ssh_connection.ssh_executable"),
    ("ansible_become", "ANSIBLE_BECOME privilege_escalation.become"),
    ("ansible_become_method", "ANSIBLE_BECOME_METHOD privilege_escalation.become_method"),
    ("ansible_sudo_user", "ANSIBLE_SUDO_USER sudo_become_plugin.user"),
    ("ansible_sudo_exe", "ANSIBLE_SUDO_EXE sudo_become_plugin.executable"),
    ("ansible_sudo_flags", "ANSIBLE_SUDO_FLAGS sudo_become_plugin.flags"),
    ("ansible_sudo_pass", "ANSIBLE_SUDO_PASS sudo_become_plugin.password"),
    ("ansible_su_user", "ANSIBLE_SU_USER su_become_plugin.user"),
    ("ansible_su_exe", "ANSIBLE_SU_EXE su_become_plugin.executable"),
    ("ansible_su_flags", "ANSIBLE_SU_FLAGS su_become_plugin.flags"),
    ("ansible_su_pass", "ANSIBLE_SU_PASS su_become_plugin.password"),
    ("ansible_doas_user", "ANSIBLE_DOAS_USER doas_become_plugin.user"),
    ("ansible_doas_exe", "ANSIBLE_DOAS_EXE doas_become_plugin.executable"),
    ("ansible_doas_flags", "ANSIBLE_DOAS_FLAGS doas_become_plugin.flags"),
    ("ansible_doas_pass", "ANSIBLE_DOAS_PASS doas_become_plugin.password"),
    ("ansible_become_user", "ANSIBLE_BECOME_USER privilege_escalation.become_user"),
    ("ansible_become_exe", "ANSIBLE_BECOME_EXE privilege_escalation.become_exe"),
    ("ansible_become_flags", "ANSIBLE_BECOME_FLAGS privilege_escalation.become_flags"),
    ("ansible_become_password", "ANSIBLE_BECOME_PASS"),
];

/// The value of a connection variable for hosts that do not set it.
#[derive(Clone)]
pub struct ConnectionDefault {
    pub variable: &'static str,
    pub value: ConfigValue,
}

impl ConnectionDefault {
    pub fn of_flag(flag: &str, variable: &'static str, text: impl Into<String>) -> Self {
        Self { variable, value: ConfigValue { text: text.into(), name: flag.into(), origin: None } }
    }

    pub fn turns_host_key_checking_off(&self) -> bool {
        let words = self.value.text.to_lowercase().replace(['=', '"', '\''], " ");
        let words = Vec::from_iter(words.split_whitespace());
        let is_off = |pair: &[&str]| {
            pair[0].ends_with("stricthostkeychecking") && ["no", "off", "false"].contains(&pair[1])
        };
        match self.variable {
            "ansible_host_key_checking" => words == ["false"],
            name => name.ends_with("_args") && words.windows(2).any(is_off),
        }
    }
}

impl AnsibleConfig {
    /// The defaults, from the highest precedence to the lowest: the environment's, then the file's.
    pub fn connection_defaults(&self) -> Result<Vec<ConnectionDefault>, Diagnostic> {
        let mut defaults = vec![];
        for &(variable, names) in SETTINGS {
            let Some(mut value) = self.get(names) else { continue };
            if ["ansible_become", "ansible_host_key_checking"].contains(&variable) {
                value.text = value.switch()?.to_string();
            } else if variable == "ansible_private_key_file"
                && let Some(path) = self.path(names)
            {
                value.text = path.to_string_lossy().into();
            }
            defaults.push(ConnectionDefault { variable, value });
        }
        defaults.sort_by_key(|default| default.value.origin.is_some());
        match self.get("ANSIBLE_SSH_AGENT connection.ssh_agent") {
            Some(agent) if !["none", "auto"].contains(&agent.text.as_str()) => Err(agent
                .error("names an agent, which kerntune would not use")
                .help("set SSH_AUTH_SOCK to it")),
            _ => Ok(defaults),
        }
    }
}
