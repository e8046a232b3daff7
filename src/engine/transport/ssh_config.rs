//! Reads enough of ssh's options and files to say which lines apply to a host.
//!
//! Whatever this cannot be sure of is an `Err` with the reason, and is left to `ssh -G`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::name_index::NameIndex;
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

/// A `Host` or `Match` line.
#[derive(Clone)]
enum BlockHeading {
    Host(Arc<[String]>),
    MatchAll,
    MatchFinal,
}

/// Lines in a row that apply to the same hosts.
struct ConfigBlock {
    /// The headings above the `Include` lines that led here, and then its own.
    headings: Vec<BlockHeading>,
    lines: Vec<ConfigLine>,
}

/// The ssh_config files, parsed, with their includes.
#[derive(Default)]
pub struct SshConfig {
    blocks: NameIndex<ConfigBlock>,
    pub files: HashSet<PathBuf>,
    /// How many times a file was read. Includes may lead to one again and again.
    reads: usize,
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
            config.read(&path, &base, home, &[])?;
        }
        Ok(config)
    }

    /// Adds a file's blocks. `outer` are the headings under which it is included.
    fn read(&mut self, path: &Path, base: &Path, home: &Path, outer: &[BlockHeading]) -> Result<(), String> {
        let place = printable(&path.display().to_string());
        let Ok(metadata) = fs::metadata(path) else { return Ok(()) };
        if outer.len() > MAX_INCLUDE_DEPTH || self.reads > MAX_FILES {
            return Err(format!("too many Include lines lead to {place}"));
        } else if !metadata.is_file() && path != Path::new("/dev/null") {
            return Err(format!("{place} is not a regular file"));
        }
        let text = fs::read(path).map_err(|error| format!("{place}: {error}"))?;
        self.files.insert(path.into());
        self.reads += 1;
        let under = |heading| [outer, &[heading]].concat();
        let (mut headings, mut lines) = (under(BlockHeading::MatchAll), vec![]);
        for (index, line) in String::from_utf8_lossy(&text).lines().enumerate() {
            let Some((keyword, value)) = split_line(line) else { continue };
            let unsure = || format!("the `{}` line at {place}:{}", printable(&keyword), index + 1);
            if ["host", "match", "include"].contains(&keyword.as_str()) {
                self.add(&headings, std::mem::take(&mut lines));
            }
            match keyword.as_str() {
                "host" => headings = under(BlockHeading::Host(words(&value).ok_or_else(unsure)?.into())),
                "match" if value == "all" => headings = under(BlockHeading::MatchAll),
                "match" if value == "final all" => {
                    self.second_pass = true;
                    headings = under(BlockHeading::MatchFinal);
                }
                "include" => {
                    for pattern in words(&value).ok_or_else(unsure)? {
                        for path in included(&pattern, base, home).ok_or_else(unsure)? {
                            self.read(&path, base, home, &headings)?;
                        }
                    }
                }
                "match" => return Err(unsure()),
                _ if !keyword.chars().all(|c| c.is_ascii_alphanumeric()) => return Err(unsure()),
                _ => lines.push((keyword, value)),
            }
        }
        self.add(&headings, lines);
        Ok(())
    }

    fn add(&mut self, headings: &[BlockHeading], lines: Vec<ConfigLine>) {
        let lists = headings.iter().rev().filter_map(|heading| match heading {
            BlockHeading::Host(patterns) => Some(&**patterns),
            BlockHeading::MatchAll | BlockHeading::MatchFinal => None,
        });
        if !lines.is_empty() {
            self.blocks.push(lists, ConfigBlock { headings: headings.into(), lines });
        }
    }

    /// Appends the lines that apply to `host`, in order.
    pub fn select(&self, host: &str, second_pass: bool, lines: &mut Vec<ConfigLine>) {
        let applies = |heading: &BlockHeading| match heading {
            BlockHeading::Host(patterns) => matches_list(patterns.iter().map(String::as_str), host),
            BlockHeading::MatchAll => true,
            BlockHeading::MatchFinal => second_pass,
        };
        let blocks = self.blocks.candidates(host).filter(|block| block.headings.iter().all(applies));
        lines.extend(blocks.flat_map(|block| &block.lines).cloned());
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
