//! Reads enough of ssh's options and files to say which lines apply to a host.
//!
//! Whatever this cannot be sure of is an `Err` with the reason, and is left to `ssh -G`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::printable;
use crate::base::glob;

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_FILES: usize = 10_000;

/// A keyword in lower case, and the rest of its line.
pub type ConfigLine = (String, String);

/// Splits ssh's arguments into flags and their values.
pub fn split_options(words: &[String]) -> Result<Vec<(char, &str)>, String> {
    let mut options = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let flags = word.strip_prefix('-').filter(|flags| !flags.is_empty() && !flags.starts_with('-'));
        let flags = flags.ok_or("one of its words is neither an option of ssh nor an option's value")?;
        for (at, flag) in flags.char_indices() {
            if "fGMNnOQsVW".contains(flag) {
                return Err(format!("with -{flag}, ssh cannot run kerntune's shell"));
            } else if "BbcDEeFIiJLlmoPpRSw".contains(flag) {
                let value = Some(&flags[at + 1..]).filter(|rest| !rest.is_empty());
                let value = value.or_else(|| words.next().map(String::as_str));
                options.push((flag, value.ok_or_else(|| format!("-{flag} needs a value"))?));
                break;
            }
            options.push((flag, ""));
        }
    }
    Ok(options)
}

/// The file that `-F` names, and the other arguments as the lines that they stand for.
pub fn read_args(words: &[String]) -> Result<(Option<&str>, Vec<ConfigLine>), String> {
    let (mut file, mut lines) = (None, Vec::new());
    for (flag, value) in split_options(words)? {
        let line = |keyword: &str, value: &str| Some((keyword.to_owned(), value.to_owned()));
        lines.extend(match flag {
            'F' => {
                file = Some(value);
                None
            }
            'o' => split_line(value),
            'i' => line("identityfile", &format!("\"{value}\"")),
            'l' => line("user", &format!("\"{value}\"")),
            'p' => line("port", value),
            'J' => line("proxyjump", value),
            '4' => line("addressfamily", "inet"),
            '6' => line("addressfamily", "inet6"),
            'A' => line("forwardagent", "yes"),
            'C' | 'q' | 'v' | 'T' | 't' | 'x' => None,
            _ => return Err(format!("the ssh option -{}", flag.escape_default())),
        });
    }
    Ok((file, lines))
}

fn split_line(line: &str) -> Option<ConfigLine> {
    let line = Some(line.trim()).filter(|line| !line.is_empty() && !line.starts_with('#'))?;
    let (keyword, rest) = line.split_at(line.find([' ', '\t', '=']).unwrap_or(line.len()));
    let rest = rest.trim_start();
    Some((keyword.to_lowercase(), rest.strip_prefix('=').unwrap_or(rest).trim_start().into()))
}

/// Splits a value into words. `None` if it has a backslash, for which ssh's rules differ from the shell's.
pub fn words(value: &str) -> Option<Vec<String>> {
    shlex::split(value).filter(|_| !value.contains('\\'))
}

/// True if one of the patterns matches and no `!pattern` does. Only `*` and `?` are special.
pub fn matches_list<'a>(patterns: impl IntoIterator<Item = &'a str>, name: &str) -> bool {
    let matches = |pattern: &str| match pattern.contains(['*', '?']) {
        true => glob::matches(&pattern.replace('[', "[[]"), name),
        false => pattern == name,
    };
    let mut found = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(negated) if matches(negated) => return false,
            Some(_) => {}
            None => found |= matches(pattern),
        }
    }
    found
}

enum Directive {
    Host(Vec<String>),
    MatchAll,
    MatchFinal,
    Include(Vec<Directive>),
    Set(ConfigLine),
}

/// The ssh_config files, parsed, with their includes.
#[derive(Default)]
pub struct SshConfig {
    items: Vec<Directive>,
    pub files: Vec<PathBuf>,
    /// `Match final` makes ssh read everything again, for the real host name.
    pub second_pass: bool,
}

impl SshConfig {
    pub fn load(file: Option<&str>, home: &Path) -> Result<Self, String> {
        let (user, system) = (home.join(".ssh"), PathBuf::from("/etc/ssh"));
        let roots = match file {
            Some("none") => vec![],
            Some(file) => {
                fs::metadata(file).map_err(|error| format!("{}: {error}", printable(file)))?;
                vec![(file.into(), user)]
            }
            None => vec![(user.join("config"), user), (system.join("ssh_config"), system)],
        };
        let mut config = Self::default();
        for (path, base) in roots {
            let items = config.read(&path, &base, home, 0)?;
            config.items.extend([Directive::MatchAll, Directive::Include(items)]);
        }
        Ok(config)
    }

    fn read(
        &mut self,
        path: &Path,
        base: &Path,
        home: &Path,
        depth: usize,
    ) -> Result<Vec<Directive>, String> {
        let place = printable(&path.display().to_string());
        let Ok(metadata) = fs::metadata(path) else { return Ok(vec![]) };
        if depth > MAX_INCLUDE_DEPTH || self.files.len() > MAX_FILES {
            return Err(format!("too many Include lines lead to {place}"));
        } else if !metadata.is_file() && path != Path::new("/dev/null") {
            return Err(format!("{place} is not a regular file"));
        }
        let text = fs::read(path).map_err(|error| format!("{place}: {error}"))?;
        self.files.push(path.into());
        let mut items = Vec::new();
        for (index, line) in String::from_utf8_lossy(&text).lines().enumerate() {
            let Some((keyword, value)) = split_line(line) else { continue };
            let unsure = || format!("the `{}` line at {place}:{}", printable(&keyword), index + 1);
            match keyword.as_str() {
                "host" => items.push(Directive::Host(words(&value).ok_or_else(unsure)?)),
                "match" if value == "all" => items.push(Directive::MatchAll),
                "match" if value == "final all" => {
                    self.second_pass = true;
                    items.push(Directive::MatchFinal);
                }
                "include" => {
                    for pattern in words(&value).ok_or_else(unsure)? {
                        for path in included(&pattern, base, home).ok_or_else(unsure)? {
                            items.push(Directive::Include(self.read(&path, base, home, depth + 1)?));
                        }
                    }
                }
                "match" => return Err(unsure()),
                _ if !keyword.chars().all(|c| c.is_ascii_alphanumeric()) => return Err(unsure()),
                _ => items.push(Directive::Set((keyword, value))),
            }
        }
        Ok(items)
    }

    /// Appends the lines that apply to `host`, in order.
    pub fn select(&self, host: &str, second_pass: bool, lines: &mut Vec<ConfigLine>) {
        select(&self.items, host, second_pass, lines);
    }
}

fn select(items: &[Directive], host: &str, second_pass: bool, lines: &mut Vec<ConfigLine>) {
    let mut active = true;
    for item in items {
        match item {
            Directive::Host(patterns) => active = matches_list(patterns.iter().map(String::as_str), host),
            Directive::MatchAll => active = true,
            Directive::MatchFinal => active = second_pass,
            Directive::Include(items) if active => select(items, host, second_pass, lines),
            Directive::Set(line) if active => lines.push(line.clone()),
            Directive::Include(_) | Directive::Set(_) => {}
        }
    }
}

fn included(pattern: &str, base: &Path, home: &Path) -> Option<Vec<PathBuf>> {
    let path = pattern.strip_prefix("~/").map_or_else(|| base.join(pattern), |rest| home.join(rest));
    let (directory, name) = (path.parent()?, path.file_name()?.to_str()?);
    if path.to_str()?.contains(['%', '$', '~']) || glob::is_pattern(directory.to_str()?) {
        return None;
    } else if !glob::is_pattern(name) {
        return Some(vec![path]);
    }
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let matching = entries.filter(|entry| glob::matches_path(name, &entry.file_name().to_string_lossy()));
    let mut paths: Vec<_> = matching.map(|entry| entry.path()).collect();
    paths.sort();
    Some(paths)
}
