//! Finds the SSH connection that a script runs under.

use crate::script::shell::Library;

/// `kt_find_connection`.
pub static SSH_CONNECTION: Library = Library { source: include_str!("ssh_connection.sh"), needs: &[] };
