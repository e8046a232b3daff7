//! TuneD's files, as Python's configparser reads them for it. tuned/profiles/loader.py

use indexmap::IndexMap;

/// A tuned.conf, or tuned-main.conf.
#[derive(Default)]
pub struct Conf {
    /// What stands before the first header is in the section with no name.
    pub sections: IndexMap<String, ConfSection>,
    /// The lines that are no header, option or comment.
    pub stray: Vec<usize>,
}

/// One section of such a file.
#[derive(Default)]
pub struct ConfSection {
    pub line: usize,
    /// Each option's value and line. One that is repeated keeps its place and takes the later value.
    pub options: IndexMap<String, (String, usize)>,
}

impl Conf {
    pub fn parse(text: &str) -> Self {
        let mut conf = Self::default();
        let mut section = "";
        // The last option and its indentation: deeper lines continue it.
        let mut open: Option<(&str, usize)> = None;
        for (whole, number) in text.lines().zip(1..) {
            let line = without_comment(whole).trim();
            let indent = whole.len() - whole.trim_start().len();
            if line.is_empty() || line.starts_with(';') {
                continue;
            }
            if let Some((key, _)) = open.filter(|(_, depth)| indent > *depth) {
                if let Some((value, _)) = conf.section(section, number).options.get_mut(key) {
                    value.extend(["\n", line]);
                }
            } else if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                (section, open) = (name, None);
                conf.section(section, number);
            } else if let Some((key, value)) = line.split_once('=').filter(|(key, _)| !key.is_empty()) {
                open = Some((key.trim(), indent));
                conf.section(section, number)
                    .options
                    .insert(key.trim().into(), (value.trim().into(), number));
            } else {
                conf.stray.push(number);
            }
        }
        conf
    }

    fn section(&mut self, name: &str, line: usize) -> &mut ConfSection {
        self.sections.entry(name.into()).or_insert_with(|| ConfSection { line, ..ConfSection::default() })
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&str> {
        Some(&self.sections.get(section)?.options.get(key)?.0)
    }
}

/// A `#` starts a comment unless it is inside a word.
fn without_comment(line: &str) -> &str {
    let starts_word = |at: &usize| line[..*at].chars().next_back().is_none_or(char::is_whitespace);
    line.match_indices('#').map(|(at, _)| at).find(starts_word).map_or(line, |at| &line[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_continuations_and_repeats_are_read_as_python_reads_them() {
        let conf =
            Conf::parse("[a] # x\nk = 1 # c\nj=a#b;c\n  more\n; no\n[b]\n  i=>2\n  h=\nodd\n[a]\nk=2\n");
        let mut options = vec![];
        for (name, section) in &conf.sections {
            options.extend(section.options.iter().map(|(key, (value, _))| (&**name, &**key, &**value)));
        }
        assert_eq!(options, [("a", "k", "2"), ("a", "j", "a#b;c\nmore"), ("b", "i", ">2"), ("b", "h", "")]);
        assert_eq!(conf.stray, [9]);
    }
}
