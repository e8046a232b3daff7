//! Paths in the user's home directory.

/// Expands a leading `~/` from $HOME, for a path that no shell has expanded.
pub fn expand_home(path: &str) -> String {
    match (path.strip_prefix("~/"), std::env::var("HOME")) {
        (Some(rest), Ok(home)) => format!("{home}/{rest}"),
        _ => path.to_owned(),
    }
}
